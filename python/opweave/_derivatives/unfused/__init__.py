"""Runs a formula, or its gradient, as separate ops. Those have derivatives, so it has them too."""

from .formula import Unfused

__all__ = ["Unfused"]
