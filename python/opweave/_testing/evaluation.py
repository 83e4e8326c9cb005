"""Lets NumPy evaluate a formula or composition, for an op that gives no `reference`."""

import inspect
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import ml_dtypes
import numpy as np

from .inputs import Array, DType, is_exact

_DEFAULTS = {name: np.dtype(name) for name in ("bool", "int", "float", "complex")}
_BFLOAT16 = np.dtype(ml_dtypes.bfloat16)


def _kind(dtype: DType) -> int:
    return {"b": 0, "i": 1, "u": 1, "c": 3}.get(dtype.kind, 2)


def _is_half(dtype: DType) -> bool:
    return not is_exact(dtype) and dtype.itemsize == 2


def _promote(first: DType, second: DType) -> DType:
    """NumPy's promotion, which knows no bfloat16."""
    if _BFLOAT16 not in (first, second) or first == second:
        return np.promote_types(first, second)
    other = second if first == _BFLOAT16 else first
    return _BFLOAT16 if other.itemsize == 1 else np.promote_types(np.float32, other)


def _common_dtype(typed: Sequence[DType], numbers: Sequence[DType]) -> DType:
    dtype = reduce(_promote, typed, _DEFAULTS["bool"])
    for number in numbers:
        if _kind(number) > _kind(dtype):
            dtype = number if is_exact(dtype) else _promote(dtype, np.dtype(np.complex64))
    return dtype


@dataclass(frozen=True)
class Value:
    """A value in a formula. A number is only computed once its precision is known."""

    evaluation: "Evaluation"
    dtype: DType
    stored_as: Callable[[DType], Array]
    is_number: bool = False

    def __add__(self, other: "Value") -> "Value":
        return self.evaluation.apply(operator.add, self, other)

    def __sub__(self, other: "Value") -> "Value":
        return self.evaluation.apply(operator.sub, self, other)

    def __mul__(self, other: "Value") -> "Value":
        return self.evaluation.apply(operator.mul, self, other)

    def __truediv__(self, other: "Value") -> "Value":
        return self.evaluation.apply(operator.truediv, self, other)

    def __neg__(self) -> "Value":
        return self.evaluation.apply(operator.neg, self)


class Evaluation:
    """One call of a formula. For the dtypes named in `precise`, it computes in long double."""

    pi, inf, nan = math.pi, math.inf, math.nan

    def __init__(
        self,
        operands: Sequence[Array],
        axis: Any = -1,
        shape: Any = (),
        keepdims: bool = False,
        dtype: Any = None,
        precise: str = "",
    ) -> None:
        self._shape = np.broadcast_shapes(shape, *(operand.shape for operand in operands))
        self._dtype = self.result_type(*operands) if dtype is None else np.dtype(dtype)
        self._axis = axis
        self._keepdims = keepdims
        self._dtype_is_given = dtype is not None
        self._precise = self._dtype.name in precise.split()
        self._reduced = False

    def operand(self, array: Array) -> Value:
        return self._typed(_cast(array, self._dtype), self._dtype)

    def number(self, number: Any) -> Value:
        array = np.asarray(number)
        dtype = list(_DEFAULTS.values())[_kind(array.dtype)]
        return Value(self, dtype, array.astype, is_number=True)

    def attribute(self, value: Value, written: str) -> Value:
        return Value(self, _DEFAULTS[written], value.stored_as, is_number=True)

    def common_dtype(self, *values: Value) -> DType:
        typed = [value.dtype for value in values if not value.is_number]
        numbers = [value.dtype for value in values if value.is_number]
        return _common_dtype(typed or [self._dtype], numbers)

    def promote(self, value: Value, dtype: DType) -> Value:
        return self._typed(value.stored_as(self._storage(dtype)), dtype)

    def astype(self, value: Value, dtype: Any) -> Value:
        dtype = np.dtype(dtype)
        # A plain integer may be too large for int64, its dtype as a number.
        exact = value.is_number and is_exact(value.dtype) and dtype.kind in "iu"
        source = value.stored_as(dtype if exact else self._storage(value.dtype))
        return self._typed(_cast(source, dtype), dtype)

    def apply(self, function: Callable[..., Any], *values: Value) -> Value:
        typed = [value.dtype for value in values if not value.is_number]
        dtype = _common_dtype(typed, [value.dtype for value in values if value.is_number])
        if function is operator.truediv and is_exact(dtype):
            dtype = _DEFAULTS["float"]

        def stored_as(storage: DType) -> Array:
            return np.asarray(function(*(value.stored_as(storage) for value in values)))

        if typed:
            return self._typed(stored_as(self._storage(dtype)), dtype)
        return Value(self, dtype, stored_as, is_number=True)

    def sum(self, value: Value) -> Value:
        self._reduced = True
        dtype = self.common_dtype(value)
        if is_exact(dtype):
            dtype = np.dtype(np.uint64 if dtype.kind == "u" else np.int64)
        terms = np.broadcast_to(value.stored_as(self._storage(dtype)), self._shape)
        return self._typed(np.sum(terms, axis=self._axes(), keepdims=True), dtype)

    def count(self) -> Value:
        return self.number(math.prod(self._shape[axis] for axis in self._axes()))

    def finish(self, value: Value) -> Array:
        dtype = self.common_dtype(value)
        result = _cast(value.stored_as(self._storage(dtype)), dtype)
        if self._dtype_is_given:
            result = _cast(result, self._dtype)
        if not self._reduced:
            return np.broadcast_to(result, self._shape)
        return result if self._keepdims else result.squeeze(self._axes())

    def _typed(self, array: Array, dtype: DType) -> Value:
        return Value(self, dtype, np.asarray(array).astype(self._storage(dtype)).astype)

    def _storage(self, dtype: DType) -> DType:
        if self._precise and not is_exact(dtype):
            return np.dtype(np.clongdouble if dtype.kind == "c" else np.longdouble)
        return np.dtype(np.float32) if _is_half(dtype) else dtype

    def _axes(self) -> tuple[int, ...]:
        every = tuple(range(len(self._shape)))
        return every if self._axis is None else tuple(every[i] for i in np.ravel(self._axis))

    # What compositions are made of.

    @staticmethod
    def named(name: str) -> DType:
        return np.dtype(name)

    @staticmethod
    def first_given(*choices: Any) -> Any:
        return next(choice for choice in choices if choice is not None)

    @staticmethod
    def result_type(*operands: Any) -> DType:
        typed = [x.dtype for x in operands if hasattr(x, "dtype")]
        return _common_dtype(
            typed, [np.dtype(type(x)) for x in operands if not hasattr(x, "dtype")]
        )

    @staticmethod
    def derived_step(reference: Callable[..., Any], operands: str, /, **arguments: Any) -> Array:
        """Call a reference with its operands promoted together, as the op's own would be."""
        dtype = Evaluation.result_type(*(arguments[name] for name in operands.split()))
        promoted = {name: np.asarray(arguments[name]).astype(dtype) for name in operands.split()}
        return _call_by_name(reference, arguments | promoted)

    @staticmethod
    def step(reference: Callable[..., Any], operands: str, /, **arguments: Any) -> Array:
        """The same for a written reference, which would compute halves in their own precision."""
        result = Evaluation.derived_step(reference, operands, **arguments)
        dtype = Evaluation.result_type(*(arguments[name] for name in operands.split()))
        if not _is_half(dtype):
            return result
        widened = {
            name: np.asarray(arguments[name]).astype(dtype).astype(np.float32)
            for name in operands.split()
        }
        return _call_by_name(reference, arguments | widened).astype(result.dtype)


def _call_by_name(function: Callable[..., Any], arguments: dict[str, Any]) -> Array:
    """Also for parameters that are positional only."""
    call = inspect.signature(function).bind_partial()
    call.arguments.update(arguments)
    call.apply_defaults()
    return np.asarray(function(*call.args, **call.kwargs))


def _cast(array: Array, dtype: DType) -> Array:
    """As `astype` does: a float saturates on its way to an integer, and NaN becomes 0."""
    if dtype.kind not in "iu" or is_exact(array.dtype):
        return np.asarray(array).astype(dtype)
    limits = np.iinfo(dtype)
    wide = np.nan_to_num(array.astype(np.longdouble))
    return np.asarray(np.clip(wide, limits.min, limits.max)).astype(dtype)
