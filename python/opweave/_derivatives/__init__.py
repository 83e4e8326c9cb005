"""Derivatives of any order, as calls of ops on any kind of array.

A framework's adapter wraps its Calls in `Differentiating`, and asks a step for its derivatives.
It sees only ordinary ops and fused gradients, so it can differentiate those in turn.

A gradient is the transpose of the derivative, with no conjugate, as in JAX.
"""

from .steps import Differentiating, GradientStep, OpStep

__all__ = ["Differentiating", "GradientStep", "OpStep"]
