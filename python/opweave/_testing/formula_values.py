"""The values of a formula as NumPy arrays, and the dtypes that they take when they meet.

An array has the row as its last axis, or broadcasts to one that does.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .dtypes import BOOL, DEFAULTS, FLOAT64, INT64, Array, DType, common_dtype, is_exact, kind

UNIFORM, ROW, ELEMENT = range(3)  # What a value varies with.
UINT64 = np.dtype(np.uint64)

Span = tuple[int, int]  # The least and the greatest that an integer can be.
ANY_INTEGER = (-(2**63), 2**63 - 1)


@dataclass(frozen=True)
class Value:
    array: Array  # A number's has 64 bits.
    dtype: DType
    level: int = UNIFORM
    fault: Exception | None = None  # What a call raises if a result depends on this value.
    is_given: bool | None = None  # Known only to the kernel, for an optional parameter.
    own_dtype: DType | None = None  # Before it was promoted.
    is_rounded: bool = False  # An operand or a cast, and not a half that is held unrounded.

    is_number: bool = False  # It takes a dtype only from what it meets.
    literal: Any = None
    stands_alone: bool = False  # It keeps its own dtype if it meets none.
    is_counted: bool = False
    span: Span = (0, 1)
    must_hold: Span = (0, 1)  # What an integer dtype that it meets has to hold, or else widen.
    unwrapped: Array | None = None  # As a float, if it may have wrapped.
    choice: tuple["Value", ...] = ()  # The test and the sides, if it chooses between numbers.

    @property
    def varies(self) -> bool:
        """Along the row."""
        return self.level == ELEMENT


def literal(number: Any) -> Value:
    span = (number, number) if isinstance(number, int) else (0, 1)
    return replace(attribute(number), literal=number, span=span)


def attribute(number: Any, *, stands_alone: bool = False) -> Value:
    array = np.asarray(number)
    span = ANY_INTEGER if array.dtype.kind in "iu" else (0, 1)
    dtype = DEFAULTS[kind(array.dtype)]
    return Value(array, dtype, is_number=True, stands_alone=stands_alone, span=span)


def as_number(value: Value, sources: Sequence[Value], span: Span = ANY_INTEGER) -> Value:
    """A 64-bit or bool value that was computed from numbers alone."""
    is_counted = any(source.is_counted for source in sources)
    stands_alone = is_exact(value.dtype) and any(source.stands_alone for source in sources)
    span = span if value.dtype.kind in "iu" else (0, 1)
    return replace(
        value,
        is_number=True,
        stands_alone=stands_alone or value.dtype == BOOL,
        is_counted=is_counted,
        span=span,
        must_hold=span if is_counted or value.level > UNIFORM else (0, 1),
    )


def meeting(values: Sequence[Value], fallback: DType = BOOL, *, is_modular: bool = False) -> DType:
    """The dtype that the values promote to. Numbers by themselves meet `fallback`."""
    typed = [value.dtype for value in values if not value.is_number]
    met = typed or ([] if any(value.stands_alone for value in values) else [fallback])
    dtype = common_dtype(met, [value.dtype for value in values if value.is_number])
    if dtype.kind not in "iu" or all(holds(dtype, *value.must_hold) for value in values):
        return dtype
    if typed and dtype == UINT64:
        return UINT64 if is_modular else FLOAT64
    return INT64


def holds(dtype: DType, *integers: int) -> bool:
    return all(np.iinfo(dtype).min <= integer <= np.iinfo(dtype).max for integer in integers)
