"""The one type that a name has throughout a loop that is not unrolled."""

from dataclasses import dataclass, replace

import numpy as np

from .arithmetic import Arithmetic
from .dtypes import DEFAULTS, FLOAT64, INT64, Array, DType, is_exact, kind
from .formula_values import ANY_INTEGER, ROW, Value, as_number, holds, meeting

_WRAPPED = (-(2**65), 2**65)


@dataclass(frozen=True)
class Carried:
    dtype: DType
    level: int
    is_number: bool
    is_counted: bool = False
    stands_alone: bool = False
    may_wrap: bool = False

    @staticmethod
    def holding(*values: Value, level: int = ROW) -> "Carried":
        level = max(level, *(value.level for value in values))
        if not all(value.is_number for value in values):
            return Carried(meeting(values), level, is_number=False)
        dtype = DEFAULTS[max(kind(value.dtype) for value in values)]
        return Carried(
            dtype,
            level,
            is_number=True,
            is_counted=any(value.is_counted for value in values),
            stands_alone=is_exact(dtype) and any(value.stands_alone for value in values),
            may_wrap=dtype == INT64 and not all(holds(INT64, *value.span) for value in values),
        )

    def converted(self, arithmetic: Arithmetic, value: Value) -> Value:
        if not self.is_number:
            promoted = arithmetic.promote(value, self.dtype)
            return Value(promoted.array, self.dtype, self.level, promoted.fault)
        if self.dtype == INT64:
            bits = arithmetic.typed(value.array, INT64, value, level=self.level)
        else:
            bits = replace(arithmetic.promote(value, self.dtype), level=self.level)
        return replace(
            as_number(bits, [], _WRAPPED if self.may_wrap else ANY_INTEGER),
            is_counted=self.is_counted,
            stands_alone=self.stands_alone,
            unwrapped=arithmetic.promote(value, FLOAT64).array if self.may_wrap else None,
        )


def advanced(is_running: Array, following: Value, value: Value) -> Value:
    """Both have one carried type. An element that has left the loop keeps its value."""
    array, unwrapped = np.where(is_running, following.array, value.array), None
    if following.unwrapped is not None and value.unwrapped is not None:
        unwrapped = np.where(is_running, following.unwrapped, value.unwrapped)
    return replace(
        following, array=array, unwrapped=unwrapped, fault=value.fault or following.fault
    )
