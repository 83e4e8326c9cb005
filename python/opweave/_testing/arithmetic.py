"""The values of a formula as NumPy arrays, and the dtypes that they take when they meet.

An array has the row as its last axis, or broadcasts to one that does.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from .dtypes import (
    BOOL,
    DEFAULTS,
    FLOAT64,
    INT64,
    Array,
    DType,
    as_float,
    cast,
    common_dtype,
    computed_as,
    is_exact,
    kind,
)
from .primitives import FOLDS, ON_FLOATS, PRIMITIVES, SCANS, TESTS

# On integer numbers alone, these are worked out in whatever dtype the result meets.
_RING = ("add", "subtract", "multiply", "negative", "positive")


@dataclass(frozen=True)
class Value:
    dtype: DType
    stored_as: Callable[[DType], Array]
    varies: bool = False  # Along the row.
    is_number: bool = False  # It is computed only when it meets a precision.
    is_counted: bool = False  # A number that keeps its own dtype if it meets none.
    literal: Any = None
    is_given: bool | None = None  # Known only to the kernel, for an optional parameter.


def literal(number: Any) -> Value:
    return replace(attribute(number), literal=number)


def attribute(number: Any, *, is_counted: bool = False, varies: bool = False) -> Value:
    array = np.asarray(number)
    return Value(DEFAULTS[kind(array.dtype)], array.astype, varies, True, is_counted)


def meeting(values: Sequence[Value], fallback: DType = BOOL) -> DType:
    """The dtype that the values promote to. Numbers by themselves meet `fallback`."""
    typed = [value.dtype for value in values if not value.is_number]
    if not typed and not any(value.is_counted for value in values):
        typed = [fallback]
    return common_dtype(typed, [value.dtype for value in values if value.is_number])


def in_precision(dtype: DType, precision: DType) -> DType:
    """The dtype of a number's kind that is as precise as what the number meets."""
    if is_exact(dtype) or is_exact(precision):
        return dtype
    real = np.finfo(precision).dtype
    return np.promote_types(real, np.complex64) if dtype.kind == "c" else real


class Arithmetic:
    """Operations on rows of one shape. If `precise`, floats are kept in long double."""

    def __init__(self, shape: tuple[int, ...], precise: bool) -> None:
        self.shape = shape
        self.precise = precise
        self.count = attribute(shape[-1], is_counted=True)
        self.index = attribute(np.arange(shape[-1]), is_counted=True, varies=True)
        self.row_uses = 0

    def storage(self, dtype: DType) -> DType:
        if self.precise and not is_exact(dtype):
            return np.promote_types(computed_as(dtype), np.longdouble)
        return computed_as(dtype)

    def array(self, value: Value, dtype: DType) -> Array:
        return value.stored_as(self.storage(dtype))

    def typed(self, array: Array, dtype: DType, varies: bool) -> Value:
        return Value(dtype, np.asarray(array).astype(self.storage(dtype)).astype, varies)

    def promote(self, value: Value, dtype: DType) -> Value:
        """Unlike a cast, it does not round to a half dtype."""
        promoted = self.typed(self.array(value, dtype), dtype, value.varies)
        return replace(promoted, is_given=value.is_given)

    def settle(self, value: Value, fallback: DType = BOOL) -> Value:
        return self.promote(value, meeting([value], fallback))

    def cast(self, value: Value, dtype: DType) -> Value:
        source = self._exactly(value, value.dtype)
        return replace(
            self.typed(cast(source, dtype), dtype, value.varies), is_given=value.is_given
        )

    def _exactly(self, value: Value, dtype: DType) -> Array:
        """An integer literal may be too large for int64, its dtype as a number."""
        is_whole = isinstance(value.literal, int) and is_exact(dtype)
        return np.asarray(value.literal) if is_whole else self.array(value, dtype)

    def apply(self, name: str, *values: Value) -> Value:
        if name == "where":
            test = values[0].stored_as(BOOL)
            chosen = self._combine(lambda *pair: np.where(test, *pair), values[1:], name)
            return replace(chosen, varies=any(value.varies for value in values))
        if name == "positive":
            return values[0]
        if name == "pow" and type(power := values[1].literal) is int and power in (2, 3):
            square = self.apply("multiply", values[0], values[0])
            return square if power == 2 else self.apply("multiply", square, values[0])
        if name in TESTS:
            return self._test(name, values)
        return self._combine(PRIMITIVES[name], values, name)

    def _test(self, name: str, values: Sequence[Value]) -> Value:
        dtype = meeting(values)
        if len(values) == 2 and all(is_exact(value.dtype) for value in values):
            arrays = [self._exactly(value, value.dtype) for value in values]
        else:
            arrays = [self.array(value, as_float(dtype)) for value in values]
        truth, varies = TESTS[name](*arrays), any(value.varies for value in values)
        if all(value.is_number for value in values):
            return attribute(truth, is_counted=True, varies=varies)
        return self.typed(truth, BOOL, varies)

    def _combine(self, function: Callable[..., Any], values: Sequence[Value], name: str) -> Value:
        dtype = meeting(values)
        if is_exact(dtype) and (name in ON_FLOATS or name == "divide"):
            dtype = FLOAT64 if name == "divide" else as_float(dtype)
        result = dtype
        if name == "complex":
            result = np.promote_types(computed_as(dtype), np.complex64)
        elif name in ("real", "imag"):
            result = np.finfo(dtype).dtype
        varies = any(value.varies for value in values)

        def computed_in(working: DType) -> Array:
            arrays = [self.array(value, working) for value in values]
            if name == "nextafter":
                arrays = [cast(array, working) for array in arrays]
            return np.asarray(function(*arrays))

        if not all(value.is_number for value in values):
            return self.typed(computed_in(dtype), result, varies)
        is_counted = is_exact(result) and any(value.is_counted for value in values)
        follows = name in _RING and is_exact(dtype) and not is_counted

        @cache
        def stored_as(storage: DType) -> Array:
            working = storage if follows else in_precision(DEFAULTS[kind(dtype)], storage)
            return computed_in(working).astype(storage)

        return Value(DEFAULTS[kind(result)], stored_as, varies, True, is_counted)

    def reduce(self, name: str, value: Value) -> Value:
        if name == "mean":
            return self._mean(value)
        self.row_uses += 1
        rows = np.broadcast_to(self.array(value, value.dtype), self.shape)
        total = (FOLDS | SCANS)[name](rows)
        return self.typed(
            total, total.dtype if is_exact(total.dtype) else value.dtype, name in SCANS
        )

    def _mean(self, value: Value) -> Value:
        if value.dtype.kind == "c":
            parts = (self._mean(self.apply(part, value)) for part in ("real", "imag"))
            return self.apply("complex", *parts)
        terms = self.cast(value, FLOAT64) if is_exact(value.dtype) else value
        return self.apply("divide", self.reduce("sum", terms), self.count)

    def pick(self, value: Value, position: Value) -> Value:
        """`value[position]`."""
        self.row_uses += 1
        *kept, length = self.shape
        rows = np.broadcast_to(self.array(value, value.dtype), self.shape)
        missing = np.full((*kept, 1), 0 if is_exact(value.dtype) else np.nan, rows.dtype)
        at = self.array(self.cast(position, INT64), INT64)
        at = np.broadcast_to(at, (*kept, length if position.varies else 1))
        at = np.where((at >= 0) & (at < length), at, length)
        picked = np.take_along_axis(np.concatenate([rows, missing], -1), at, -1)
        return self.typed(picked, value.dtype, position.varies)
