"""The rules for dtypes, stated with NumPy and so independently of the generator's."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

import ml_dtypes
import numpy as np

Array = np.ndarray[Any, Any]
DType = np.dtype[Any]

# What Python's numbers become by themselves, in the order of their kinds.
BOOL, INT64, FLOAT64, COMPLEX128 = DEFAULTS = tuple(map(np.dtype, "?ldD"))
_BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
FLOATS = frozenset((*map(np.dtype, "efd"), _BFLOAT16))


def kind(dtype: DType) -> int:
    return {"b": 0, "i": 1, "u": 1, "c": 3}.get(dtype.kind, 2)


def is_exact(dtype: DType) -> bool:
    return dtype.kind in "biu"


def is_half(dtype: DType) -> bool:
    return not is_exact(dtype) and dtype.itemsize == 2


def computed_as(dtype: DType) -> DType:
    return np.dtype(np.float32) if is_half(dtype) else dtype


def wider(dtype: DType) -> DType:
    """A dtype in which rounding errors are negligible beside those of `dtype`."""
    if dtype.kind == "c":
        return np.dtype(np.clongdouble)
    return dtype if is_exact(dtype) else np.dtype("g" if dtype.itemsize >= 8 else "d")


def as_float(dtype: DType) -> DType:
    """What `promote: floats` makes of a dtype."""
    return np.promote_types(dtype, np.float16) if is_exact(dtype) else dtype


def promote(first: DType, second: DType) -> DType:
    """NumPy's promotion, which knows no bfloat16."""
    if _BFLOAT16 not in (first, second) or first == second:
        return np.promote_types(first, second)
    other = second if first == _BFLOAT16 else first
    return _BFLOAT16 if other.itemsize == 1 else np.promote_types(np.float32, other)


def common_dtype(typed: Iterable[DType], numbers: Iterable[DType] = ()) -> DType:
    """A number, given by its default dtype, changes only a lower kind."""
    dtype = reduce(promote, typed, BOOL)
    for number in numbers:
        if kind(number) > kind(dtype):
            dtype = number if is_exact(dtype) else promote(dtype, np.dtype(np.complex64))
    return dtype


def result_type(*operands: Any) -> DType:
    typed = [x.dtype for x in operands if hasattr(x, "dtype")]
    return common_dtype(typed, [np.dtype(type(x)) for x in operands if not hasattr(x, "dtype")])


def cast(array: Array, dtype: DType) -> Array:
    """As `astype` does: it rounds once, saturates a float to an integer, and makes NaN 0."""
    array = np.asarray(array)
    if array.dtype == dtype:
        return array
    array = array.astype(computed_as(array.dtype), copy=False)
    if is_half(dtype):
        return _to_float32_odd(array).astype(dtype)
    if dtype.kind not in "iu" or is_exact(array.dtype):
        return array.astype(dtype)
    limits = np.iinfo(dtype)
    wide = np.nan_to_num(array.astype(np.longdouble))
    return np.asarray(np.clip(wide, limits.min, limits.max)).astype(dtype)


def _to_float32_odd(array: Array) -> Array:
    """Rounded to an odd neighbour, a value rounds on to a half type as if it went straight."""
    near = array.astype(np.float32)
    if array.dtype == near.dtype:
        return near
    wide = array.astype(np.longdouble)
    is_even = near.view(np.uint32) % 2 == 0
    other = np.nextafter(near, np.where(wide > near, np.inf, -np.inf).astype(np.float32))
    return np.where(is_even & (wide != near), other, near)
