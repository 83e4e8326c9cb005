"""JAX arrays and tracers."""

from .adapter import FRAMEWORK

__all__ = ["FRAMEWORK"]
