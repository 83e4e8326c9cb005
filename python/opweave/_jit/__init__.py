"""Compiles CUDA kernels at first use. Nothing imports it until then."""
