"""The tensors that a function gets from `opweave.grad`, `vjp` or `jvp`."""

from . import members as members
from .calls import FRAMEWORK
from .memory import CALLS
from .tensor import TracedTensor, without_closed

__all__ = ["CALLS", "FRAMEWORK", "TracedTensor", "without_closed"]
