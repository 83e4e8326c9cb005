"""What the primitives and reductions of formulas do to values."""

import itertools
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .dtypes import (
    BOOL,
    FLOAT64,
    INT64,
    Array,
    DType,
    as_float,
    cast,
    computed_as,
    is_exact,
    is_half,
)
from .formula_values import (
    ANY_INTEGER,
    ELEMENT,
    ROW,
    UINT64,
    UNIFORM,
    Span,
    Value,
    as_number,
    holds,
    literal,
    meeting,
)
from .primitives import FOLDS, ON_FLOATS, PRIMITIVES, SCANS, TESTS
from .shaking import shaken

_RING: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
    "bitwise_invert": lambda value: -1 - value,
}
# On integer numbers, these have a span that follows from those of their operands.
_SPANNED: dict[str, Callable[..., Any]] = {**_RING, "maximum": max, "minimum": min}
# These can leave 64 bits, which working them out on floats shows.
_GROWING: dict[str, Callable[..., Any]] = {
    **_RING,
    "pow": np.power,
    "bitwise_left_shift": lambda value, shift: value * 2.0**shift,
}
_ALSO_ON_FLOATS = ("maximum", "minimum", "abs", "floor_divide", "remainder")
_MASKING = ("bitwise_and", "bitwise_or", "bitwise_xor")
_MODULAR = ("add", "subtract", "multiply", "bitwise_")


def _fault_of(*values: Value) -> Exception | None:
    return next((value.fault for value in values if value.fault), None)


class Arithmetic:
    """Operations on rows of one shape.

    If `precise`, floats are kept in long double. If `smooth`, casts between them do not round.
    """

    def __init__(self, shape: tuple[int, ...], precise: bool, smooth: bool) -> None:
        self.shape = shape
        self.precise = precise
        self.smooth = smooth
        counted = [replace(literal(0), is_counted=True, stands_alone=True)]
        self.count = as_number(Value(np.asarray(shape[-1]), INT64), counted, (0, 2**48))
        self.index = as_number(Value(np.arange(shape[-1]), INT64, ELEMENT), counted, (0, 2**48))
        self.row_uses = 0

    def storage(self, dtype: DType) -> DType:
        if self.precise and not is_exact(dtype):
            return np.promote_types(computed_as(dtype), np.longdouble)
        return computed_as(dtype)

    def typed(self, array: Array, dtype: DType, *sources: Value, level: int = UNIFORM) -> Value:
        level = max([level, *(source.level for source in sources)])
        stored = np.asarray(array).astype(self.storage(dtype))
        return Value(stored, dtype, level, _fault_of(*sources))

    def promote(self, value: Value, dtype: DType) -> Value:
        """Unlike a cast, it does not round to a half dtype."""
        if value.choice:
            test, *sides = value.choice
            promoted = self._where(test, *(self._side(value, side, dtype) for side in sides))
        elif value.is_number:
            promoted = self._number_as(value, dtype)
        else:
            promoted = replace(self.typed(value.array, dtype, value), is_rounded=value.is_rounded)
        return replace(promoted, is_given=value.is_given)

    def _side(self, choice: Value, side: Value, dtype: DType) -> Value:
        is_checked = side.literal is None or choice.must_hold == (0, 1)
        return self.promote(side, dtype) if is_checked else self.typed(side.array, dtype)

    def _number_as(self, number: Value, dtype: DType) -> Value:
        if number.unwrapped is not None and not is_exact(dtype):
            return self.typed(number.unwrapped, dtype, number)
        converted = self.typed(number.array, dtype, number)
        is_checked = number.level == UNIFORM and not (number.is_counted and dtype == UINT64)
        if is_checked and dtype.kind in "iu" and not holds(dtype, _whole(number)):
            return replace(converted, fault=OverflowError(f"a number does not fit {dtype}"))
        return converted

    def _as_mask(self, name: str, value: Value, dtype: DType) -> Value:
        if not value.is_number or value.choice or value.must_hold != (0, 1) or value.level:
            return self.promote(value, dtype)
        span, only_clears = 256**dtype.itemsize, name == "bitwise_and" and dtype.kind == "u"
        fits = only_clears or -span <= _whole(value) < span + (span > 2**53) * 2**11
        return self.typed(value.array, dtype, value) if fits else self.promote(value, dtype)

    def settle(self, value: Value, fallback: DType = BOOL) -> Value:
        return self.promote(value, meeting([value], fallback))

    def cast(self, value: Value, dtype: DType) -> Value:
        source = self._exactly(value)
        is_kept = self.smooth and not is_exact(dtype)
        converted = self.typed(
            source.array if is_kept else cast(source.array, dtype), dtype, source
        )
        return replace(converted, is_given=value.is_given, is_rounded=not is_kept)

    def _exactly(self, value: Value) -> Value:
        """An integer literal may be too large for int64, its dtype as a number."""
        return value if isinstance(value.literal, int) else self.promote(value, value.dtype)

    def apply(self, name: str, *values: Value) -> Value:
        if name == "where":
            return self._choose(*values)
        if name == "positive":
            return values[0]
        if name == "pow" and type(power := values[1].literal) is int and power in (2, 3):
            square = self.apply("multiply", values[0], values[0])
            return square if power == 2 else self.apply("multiply", square, values[0])
        if name in TESTS:
            return self._test(name, values)
        combined = self._combine(name, values)
        first = values[0]
        if name in ("bitwise_and", "bitwise_or") and first.dtype == BOOL and first.level == UNIFORM:
            decides = bool(first.array) == (name == "bitwise_or") and combined.dtype == BOOL
            return replace(combined, fault=first.fault) if decides else combined
        return combined

    def _choose(self, test: Value, *sides: Value) -> Value:
        dtype = meeting(sides)
        if not all(side.is_number for side in sides):
            return self._where(test, *(self.promote(side, dtype) for side in sides))
        held = [side.must_hold if side.literal is None else side.span for side in sides]
        is_fixed = test.level == UNIFORM and all(side.must_hold == (0, 1) for side in sides)
        chosen = self._where(test, *(self.typed(side.array, dtype, side) for side in sides))
        return replace(
            as_number(chosen, sides, _hull([side.span for side in sides])),
            stands_alone=is_exact(dtype) and any(side.stands_alone for side in sides),
            must_hold=(0, 1) if is_fixed or dtype.kind != "i" else _hull(held),
            choice=(test, *sides),
        )

    def _where(self, test: Value, chosen: Value, other: Value) -> Value:
        array = np.where(test.array, chosen.array, other.array)
        result = self.typed(array, chosen.dtype, test, chosen, other)
        if test.level > UNIFORM:
            return result
        return replace(result, fault=_fault_of(test, chosen if test.array else other))

    def _test(self, name: str, values: Sequence[Value]) -> Value:
        dtype = as_float(meeting(values))
        if is_exact(meeting(values)) and any(
            _may_wrap(v) and v.must_hold != (0, 1) for v in values
        ):
            operands = [self.promote(value, FLOAT64) for value in values]
        elif len(values) == 2 and all(is_exact(value.dtype) for value in values):
            operands = [self._exactly(value) for value in values]
        else:
            operands = [self.promote(value, dtype) for value in values]
        if is_half(dtype) and any(value.is_rounded and value.dtype == dtype for value in values):
            pairs = zip(operands, values, strict=True)
            operands = [self.cast(o, dtype) if _is_plain_number(v) else o for o, v in pairs]
        truth = self.typed(TESTS[name](*(operand.array for operand in operands)), BOOL, *operands)
        return as_number(truth, values) if all(value.is_number for value in values) else truth

    def _combine(self, name: str, values: Sequence[Value]) -> Value:
        if name == "multiply_high":
            values = [self.promote(value, UINT64) for value in values]
        are_numbers = all(value.is_number for value in values)
        dtype = meeting(values, is_modular=name.startswith(_MODULAR))
        if is_exact(dtype) and (name in ON_FLOATS or name == "divide"):
            dtype = FLOAT64 if name == "divide" or are_numbers else as_float(dtype)
        if are_numbers and dtype == INT64:
            return self._on_integers(name, values)
        result = dtype
        if name == "complex":
            result = np.promote_types(computed_as(dtype), np.complex64)
        elif name in ("real", "imag"):
            result = np.finfo(dtype).dtype
        is_masking = name in _MASKING and dtype.kind in "iu"
        operands = [
            self._as_mask(name, v, dtype) if is_masking else self.promote(v, dtype) for v in values
        ]
        arrays = [operand.array for operand in operands]
        if name == "nextafter":
            arrays = [cast(array, dtype) for array in arrays]
        combined = self.typed(shaken(name, PRIMITIVES[name](*arrays)), result, *operands)
        return as_number(combined, values) if are_numbers else combined

    def _on_integers(self, name: str, numbers: Sequence[Value]) -> Value:
        literals = [number.literal for number in numbers if number.literal is not None]
        if len(literals) == len(numbers) and (whole := _in_python(name, literals)) is not None:
            return literal(whole)
        if name in _GROWING:
            operands = [self.typed(number.array, INT64, number) for number in numbers]
        else:
            working = INT64 if holds(INT64, *literals) else UINT64
            operands = [self.promote(number, working) for number in numbers]
        array = PRIMITIVES[name](*(operand.array for operand in operands))
        spans = [number.span for number in numbers]
        span = (-(2**65), 2**65) if name in _GROWING else _hull([ANY_INTEGER, *spans])
        if name in _SPANNED:
            corners = [_SPANNED[name](*corner) for corner in itertools.product(*spans)]
            span = min(corners), max(corners)
        value = as_number(
            replace(self.typed(array, array.dtype, *operands), dtype=INT64), numbers, span
        )
        if name in _GROWING and not holds(INT64, *span):
            function = _GROWING[name]
        elif name in _ALSO_ON_FLOATS and any(map(_may_wrap, numbers)):
            function = PRIMITIVES[name]
        else:
            return value
        floats = [self.promote(number, FLOAT64) for number in numbers]
        return replace(
            value,
            unwrapped=np.asarray(function(*(each.array for each in floats))),
            fault=_fault_of(*floats),
        )

    def reduce(self, name: str, value: Value) -> Value:
        if name == "mean":
            return self._mean(value)
        self.row_uses += 1
        total = shaken(name, (FOLDS | SCANS)[name](np.broadcast_to(value.array, self.shape)))
        dtype = total.dtype if is_exact(total.dtype) else value.dtype
        result = self.typed(total, dtype, value)
        return replace(result, level=ELEMENT if name in SCANS else ROW)

    def extreme(self, name: str, value: Value) -> Value:
        """One that has no initial value, and so none for an empty row."""
        found = self.reduce(name, value)
        return found if self.shape[-1] else replace(found, fault=ValueError("the rows are empty"))

    def _mean(self, value: Value) -> Value:
        if value.dtype.kind == "c":
            parts = (self._mean(self.apply(part, value)) for part in ("real", "imag"))
            return self.apply("complex", *parts)
        terms = self.cast(value, FLOAT64) if is_exact(value.dtype) else value
        plain = self.apply("divide", self.reduce("sum", terms), self.count)
        # A mean does not overflow on the way.
        rows = np.broadcast_to(terms.array, self.shape).astype(np.longdouble)
        wide = rows.sum(-1, keepdims=True) / self.shape[-1]
        return self.typed(np.where(np.isfinite(plain.array), plain.array, wide), plain.dtype, plain)

    def pick(self, value: Value, position: Value) -> Value:
        """`value[position]`."""
        self.row_uses += 1
        *kept, length = self.shape
        rows = np.broadcast_to(value.array, self.shape)
        missing = np.full((*kept, 1), 0 if is_exact(value.dtype) else np.nan, rows.dtype)
        place = self.cast(position, INT64)
        at = np.broadcast_to(place.array, (*kept, length if position.varies else 1))
        if position.is_number and (not position.is_counted or position.span[1] < 0):
            at = np.where(at < 0, at + length, at)
        at = np.where((at >= 0) & (at < length), at, length)
        picked = np.take_along_axis(np.concatenate([rows, missing], -1), at, -1)
        return replace(self.typed(picked, value.dtype, value, place), level=max(place.level, ROW))


def _whole(number: Value) -> int:
    """The value of an integer number that is the same throughout a call."""
    low_bits = int(number.array)
    if number.unwrapped is None:
        return low_bits
    turns = np.clip(np.nan_to_num(number.unwrapped - low_bits) / 2**64, -9, 9)
    return low_bits + 2**64 * int(np.rint(turns))


def _may_wrap(value: Value) -> bool:
    return not (holds(INT64, *value.span) or holds(UINT64, *value.span))


def _is_plain_number(value: Value) -> bool:
    return not value.is_counted if value.is_number else value.level == UNIFORM


def _hull(spans: Sequence[Span]) -> Span:
    return min(low for low, _ in spans), max(high for _, high in spans)


def _in_python(name: str, literals: Sequence[int]) -> int | None:
    """What Python makes of literals alone, unless that is an error or needs more than 64 bits."""
    if name == "pow" or (name.endswith("shift") and not 0 <= literals[1] < 4096):
        return None
    if name in ("floor_divide", "remainder") and literals[1] == 0:
        return None
    whole = int(getattr(np, name)(*(np.array([int(number)], object) for number in literals))[0])
    return whole if -(2**63) <= whole < 2**64 else None
