"""Products along the last axis, as multiplications, whose derivatives are right among zeros."""

from typing import Any

from ..._calls import Calls
from ..arrays import call


def running_product(calls: Calls, factors: Any) -> Any:
    shift, rest = 1, (slice(None),) * (len(calls.shape(factors)) - 1)
    while shift < calls.shape(factors)[-1]:
        head, later, earlier = (
            calls.view(factors, (*rest, part))
            for part in (slice(shift), slice(shift, None), slice(-shift))
        )
        factors = call(calls, "concat", [head, call(calls, "multiply", later, earlier)], axis=-1)
        shift *= 2
    return factors


def product(calls: Calls, factors: Any) -> Any:
    """The axis is kept, and must not be empty."""
    rest = (slice(None),) * (len(calls.shape(factors)) - 1)
    while (half := calls.shape(factors)[-1] // 2) > 0:
        first, second, odd = (
            calls.view(factors, (*rest, part))
            for part in (slice(half), slice(half, 2 * half), slice(2 * half, None))
        )
        factors = call(calls, "concat", [call(calls, "multiply", first, second), odd], axis=-1)
    return factors
