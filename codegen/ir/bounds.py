"""The least and the greatest value that an integer number can have."""

import operator
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import NamedTuple

from .dtypes import INT64, DType


class Bounds(NamedTuple):
    low: int
    high: int

    def fit(self, dtype: DType) -> bool:
        return dtype.holds_integer(self.low) and dtype.holds_integer(self.high)


TRUTH = Bounds(0, 1)
ANY_INT64 = Bounds(-(2**63), 2**63 - 1)
LENGTH = Bounds(0, 2**48)  # No longer row could be walked in a day.
PAST_64_BITS = Bounds(-(2**65), 2**65)

# These take their extremes where their operands do.
_MONOTONIC: dict[str, Callable[..., int]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
    "bitwise_invert": operator.invert,
    "maximum": max,
    "minimum": min,
}
_ON_LITERALS: dict[str, Callable[..., int]] = _MONOTONIC | {
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "abs": abs,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "bitwise_left_shift": lambda value, shift: value << min(shift, 64),
    "bitwise_right_shift": operator.rshift,
}


def hull(parts: Iterable[Bounds]) -> Bounds:
    lows, highs = zip(*parts, strict=True)
    return Bounds(min(lows), max(highs))


def bounds_of(primitive: str, operands: Sequence[Bounds]) -> Bounds:
    if primitive in _MONOTONIC:
        corners = [_MONOTONIC[primitive](*ends) for ends in product(*operands)]
        return Bounds(max(min(corners), PAST_64_BITS.low), min(max(corners), PAST_64_BITS.high))
    if primitive in ("pow", "bitwise_left_shift"):
        return PAST_64_BITS
    return hull([ANY_INT64, *(ends for ends in operands if not ends.fit(INT64))])


def folded(primitive: str, literals: Sequence[int]) -> int | None:
    """What Python gives, if that is an integer of at most 64 bits."""
    try:
        result = _ON_LITERALS[primitive](*literals)
    except (KeyError, ZeroDivisionError, ValueError):
        return None
    return result if -(2**63) <= result < 2**64 else None
