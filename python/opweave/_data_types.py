"""What the Array API standard lets a program ask about dtypes."""

from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from . import _core, _dtypes
from ._typing import DTypeLike, OperandLike, TensorLike

__all__ = ["can_cast", "finfo", "iinfo", "isdtype", "result_type"]

DType = np.dtype[Any]

_ALL: frozenset[DType] = frozenset(getattr(_dtypes, name) for name in _dtypes.__all__)
# NumPy's letters for the dtypes of each kind.
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def result_type(*arrays_and_dtypes: OperandLike | DTypeLike) -> DType:
    """Return the dtype to which tensors, dtypes and numbers promote together.

    >>> result_type(int8, uint8, 1)
    dtype('int16')
    """
    if not arrays_and_dtypes:
        raise ValueError("result_type needs at least one tensor, dtype or number")
    return _core._result_type(tuple(map(_as_operand, arrays_and_dtypes)))


def can_cast(from_: TensorLike | DTypeLike, to: DTypeLike, /) -> bool:
    """Return whether `from_`, a tensor or dtype, promotes to the dtype `to`."""
    return result_type(_dtype_of(from_), _dtype_of(to)) == _dtype_of(to)


def isdtype(dtype: DTypeLike, kind: DTypeLike | tuple[DTypeLike, ...]) -> bool:
    """Return whether `dtype` is of a kind, which is a dtype, a name or a tuple of those.

    The names are 'bool', 'signed integer', 'unsigned integer', 'integral', 'real floating',
    'complex floating' and 'numeric'.
    """
    dtype = _any_dtype(dtype)
    if isinstance(kind, tuple):
        answers = [isdtype(dtype, item) for item in kind]  # All of them, to refuse any bad one.
        return any(answers)
    if isinstance(kind, str) and kind in _KINDS:
        return ("f" if dtype == _dtypes.bfloat16 else dtype.kind) in _KINDS[kind]
    if isinstance(kind, str) and kind not in _dtypes.__all__:
        raise ValueError(f"unknown kind {kind!r}; the kinds are {', '.join(map(repr, _KINDS))}")
    return dtype == _any_dtype(kind)


def finfo(type: TensorLike | DTypeLike, /) -> FloatInfo:
    """Return the limits of a floating dtype, or of the parts of a complex one."""
    dtype = _dtype_of(type)
    if not isdtype(dtype, ("real floating", "complex floating")):
        raise ValueError(f"finfo takes a floating or complex dtype, not {dtype}")
    limits = ml_dtypes.finfo(dtype)
    sizes = map(float, (limits.eps, limits.max, limits.min, limits.smallest_normal))
    eps, largest, lowest, smallest_normal = sizes
    return FloatInfo(limits.bits, eps, largest, lowest, smallest_normal, limits.dtype)


def iinfo(type: TensorLike | DTypeLike, /) -> IntegerInfo:
    """Return the limits of an integer dtype."""
    dtype = _dtype_of(type)
    if not isdtype(dtype, "integral"):
        raise ValueError(f"iinfo takes an integer dtype, not {dtype}")
    limits = np.iinfo(dtype)
    return IntegerInfo(limits.bits, limits.max, limits.min, dtype)


def _any_dtype(value: Any) -> DType:
    if value is None:  # NumPy would take it for float64.
        raise TypeError("expected a dtype, not None")
    dtype: DType = np.dtype(value)
    return dtype


def _dtype_of(value: Any) -> DType:
    is_array = isinstance(value, _core.Tensor | np.ndarray | np.generic)
    dtype = (value.dtype if is_array else _any_dtype(value)).newbyteorder("=")
    if dtype not in _ALL:
        raise TypeError(f"opweave has no dtype {dtype}")
    return dtype


def _as_operand(value: Any) -> Any:
    """A dtype promotes as a NumPy scalar of it does."""
    is_operand = isinstance(value, _core.Tensor | int | float | complex)
    return value if is_operand else _dtype_of(value).type(0)
