"""opweave.grad, value_and_grad, vjp and jvp."""

from .api import grad, jvp, value_and_grad, vjp

__all__ = ["grad", "jvp", "value_and_grad", "vjp"]
