"""The one representation: programs of tensor statements, and the scalar graphs of their kernels."""
