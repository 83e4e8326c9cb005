"""What a composition does with numbers, lists and subscripts: what Python does, but in 64 bits.

csrc/ops/checked.h and shape_rules.h are the same for opweave's own ops, with the same messages.
Built packs call the methods of `Checks`, so their names and meanings are part of the ABI.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn, Protocol

import numpy as np

Integer = Any  # An int, or a compiler's symbol for one.
Float = Any  # A float or an int, or a compiler's symbol for one.
Items = tuple[Any, ...]  # Of integers or of arrays.
# An integer or a slice for every axis, with any None between them, and perhaps a final `...`.
Key = tuple[Any, ...]

_MOST_DIMENSIONS = 64
_MOST_ITEMS = 1 << 24


class Arrays(Protocol):
    symbols: tuple[type, ...]

    def is_array(self, value: object) -> bool: ...

    def shape(self, operand: Any) -> tuple[int, ...]: ...

    def view(self, array: Any, key: Key) -> Any: ...


class Span(NamedTuple):
    start: Integer
    length: Integer
    step: Integer


def span_of(part: slice, length: Integer) -> Span:
    """The positions that a slice takes of so many. `slice.indices` would make ints of symbols."""
    if part.start is part.stop is part.step is None:
        return Span(0, length, 1)
    step = 1 if part.step is None else part.step
    low, high = (0, length) if step > 0 else (-1, length - 1)

    def placed(end: Integer | None, fallback: Integer) -> Integer:
        if end is None:
            return fallback
        return max(end + length, low) if end < 0 else min(end, high)

    start = placed(part.start, low if step > 0 else high)
    stop = placed(part.stop, high if step > 0 else low)
    return Span(start, _count_between(start, stop, step), step)


def _count_between(start: Integer, stop: Integer, step: Integer) -> Integer:
    distance, stride = (stop - start, step) if step > 0 else (start - stop, -step)
    return (distance + stride - 1) // stride if distance > 0 else 0


@dataclass(frozen=True, slots=True)
class _Subscripted:
    read: Callable[[Any], Any]

    def __getitem__(self, key: Any) -> Any:
        return self.read(key)


@dataclass(frozen=True, slots=True)
class Checks:
    """Its errors have the name of the op."""

    op: str
    arrays: Arrays

    def refuse(self, *parts: object, error: type[Exception] = ValueError) -> NoReturn:
        raise error(f"{self.op}: {''.join(map(str, parts))}") from None

    # Arguments

    def integer(self, parameter: str, value: Any) -> Integer:
        if isinstance(value, self.arrays.symbols):
            return value
        try:
            return self._fitting(operator.index(value))
        except TypeError:
            cause = f"argument '{parameter}' takes integers, not {type(value).__name__}"
            self.refuse(cause, error=TypeError)

    def integers(self, parameter: str, value: Any) -> Items:
        plain = value.tolist() if hasattr(value, "tolist") else value
        listed = plain if isinstance(plain, Sequence) else [plain]
        return tuple(self.integer(parameter, item) for item in listed)

    def word(self, parameter: str, value: Any, *choices: str) -> None:
        if value not in choices:
            self.refuse(f"{parameter} must be {' or '.join(map(repr, choices))}, not {value!r}")

    def same_dtype(self, a: Any, b: Any) -> bool:
        return bool(np.dtype(a) == np.dtype(b))

    # Integers

    def add(self, a: Integer, b: Integer) -> Integer:
        return self._fitting(a + b)

    def subtract(self, a: Integer, b: Integer) -> Integer:
        return self._fitting(a - b)

    def multiply(self, a: Integer, b: Integer) -> Integer:
        return self._fitting(a * b)

    def quotient(self, a: Integer, b: Integer) -> Integer:
        return self._fitting(a // self._divisor(b))

    def remainder(self, a: Integer, b: Integer) -> Integer:
        return a % self._divisor(b)

    def power(self, base: Integer, exponent: Integer) -> Integer:
        if exponent < 0:
            self.refuse("an integer has no negative power")
        # Past 64 only its parity can matter, and a huge one would take for ever.
        return self._fitting(base ** min(int(exponent), 64 + int(exponent) % 2))

    def sum(self, items: Items) -> Integer:
        return self._fitting(sum(items))

    def prod(self, items: Items) -> Integer:
        return functools.reduce(self.multiply, items, 1)

    def min(self, items: Items) -> Integer:
        return min(self._not_empty(items))

    def max(self, items: Items) -> Integer:
        return max(self._not_empty(items))

    def axis_index(self, axis: Integer, ndim: Integer) -> Integer:
        if not -ndim <= axis < ndim:
            cause = f"axis {axis} is out of range for a {ndim}-D tensor"
            self.refuse(cause, error=np.exceptions.AxisError)
        return axis + ndim if axis < 0 else axis

    def paired_axes(self, pairs: Any, side: int) -> Items:
        if isinstance(pairs, Sequence):
            return self.integers("axes", self.exactly(tuple(pairs), 2)[side])
        if not 0 <= (count := self.integer("axes", pairs)) <= _MOST_DIMENSIONS:
            self.refuse(f"cannot pair {count} axes")
        return self.range(count) if side else self.range(-count, 0)

    def _fitting(self, number: Integer) -> Integer:
        if type(number) is int and not -(2**63) <= number < 2**63:
            self.refuse("an integer does not fit in 64 bits", error=OverflowError)
        return number

    def _divisor(self, number: Integer) -> Integer:
        return number if number != 0 else self.refuse("an integer is divided by zero")

    def _not_empty(self, items: Items) -> Items:
        return items or self.refuse("there is no least or greatest of no integers")

    # Floats. As in a tensor, they give an infinity or NaN where Python would raise.

    def float_add(self, a: Float, b: Float) -> Float:
        return self._on_floats(operator.add, a, b)

    def float_subtract(self, a: Float, b: Float) -> Float:
        return self._on_floats(operator.sub, a, b)

    def float_multiply(self, a: Float, b: Float) -> Float:
        return self._on_floats(operator.mul, a, b)

    def float_divide(self, a: Float, b: Float) -> Float:
        return self._on_floats(operator.truediv, a, b, is_ordinary=b != 0)

    def float_power(self, base: Float, exponent: Float) -> Float:
        return self._on_floats(operator.pow, base, exponent, is_ordinary=base > 0)

    def _on_floats(
        self, function: Callable[..., Any], *numbers: Float, is_ordinary: bool = True
    ) -> Float:
        floats = [n * 1.0 if self._is_symbol(n) else float(n) for n in numbers]
        if any(map(self._is_symbol, floats)) and is_ordinary:
            return function(*floats)
        with np.errstate(all="ignore"):
            return float(function(*(np.float64(float(number)) for number in floats)))

    def _is_symbol(self, number: Float) -> bool:
        return isinstance(number, self.arrays.symbols)

    # Lists

    def length(self, items: Items) -> int:
        return len(items)

    def each(self, items: Iterable[Any]) -> Items:
        return tuple(items)

    def range(self, start: Integer, stop: Integer | None = None, step: Integer = 1) -> Items:
        """A compiler is held to the number of items, and not to their values."""
        start, stop = (0, start) if stop is None else (start, stop)
        self._check_step(step)
        return tuple(
            start + i * step for i in range(self._count(_count_between(start, stop, step)))
        )

    def repeated(self, items: Items, times: Integer) -> Items:
        if times <= 0 or not items:
            return ()
        self._count(times * len(items))
        return tuple(items) * int(times)

    def exactly(self, items: Items, count: int) -> Items:
        if len(items) != count:
            self.refuse(f"expected {count} item(s), not {len(items)}")
        return items

    def at_least(self, items: Items, count: int) -> Items:
        if len(items) < count:
            self.refuse(f"expected at least {count} item(s), not {len(items)}")
        return items

    def _count(self, count: Integer) -> int:
        if count > _MOST_ITEMS:
            self.refuse(f"a list can have at most {_MOST_ITEMS} items")
        return int(count)

    def _check_step(self, step: Integer | None) -> None:
        if step is not None and step == 0:
            self.refuse("a step cannot be zero")

    # For shape rules

    def all(self, tests: Items) -> bool:
        return all(tests)

    def broadcasts_to(self, shape: Items, wider: Items) -> bool:
        pairs = zip(reversed(shape), reversed(wider), strict=False)
        return len(shape) <= len(wider) and all(own == 1 or own == other for own, other in pairs)

    def axis_indices(self, axes: Any, ndim: int) -> Items:
        if not 0 <= ndim <= _MOST_DIMENSIONS:
            self.refuse(f"a tensor has at most {_MOST_DIMENSIONS} dimensions, not {ndim}")
        listed = self.range(ndim) if axes is None else self.integers("axis", axes)
        indices: list[int] = []
        for index in (int(self.axis_index(axis, ndim)) for axis in listed):
            if index in indices:
                self.refuse(f"axis {index} is repeated in {listed}")
            indices.append(index)
        return tuple(indices)

    def without(self, shape: Items, axes: Items) -> Items:
        dropped = self.axis_indices(axes, len(shape))
        return tuple(length for axis, length in enumerate(shape) if axis not in dropped)

    def inserted(self, shape: Items, axes: Items, lengths: Items) -> Items:
        self.exactly(lengths, len(axes))
        ndim, old = len(shape) + len(axes), iter(shape)
        new = dict(zip(self.axis_indices(axes, ndim), lengths, strict=True))
        return tuple(new[axis] if axis in new else next(old) for axis in range(ndim))

    def replaced(self, shape: Items, axis: Integer, lengths: Items) -> Items:
        index = int(self.axis_index(axis, len(shape)))
        return (*shape[:index], *lengths, *shape[index + 1 :])

    def known_count(self, counts: Any) -> Integer | None:
        return None if self.arrays.is_array(counts) else self.integer("counts", counts)

    def steps(self, start: Float, stop: Float, step: Float) -> Integer:
        if step == 0:
            self.refuse("step cannot be zero")
        span = stop - start
        count = span / step
        if isinstance(count, float) and not count < 2**63:
            self.refuse(f"cannot count from {start} to {stop} in steps of {step}")
        if not (span > 0 if step > 0 else span < 0):
            return 0
        if start % 1 != 0 or step % 1 != 0:
            return max(math.ceil(count), 1)  # The quotient can underflow.
        end = math.ceil(stop) if step > 0 else math.floor(stop)
        return _count_between(math.ceil(start), end, math.ceil(step))

    def window_counts(self, lengths: Items, kernel: Items, stride: Items, dilation: Items) -> Items:
        named = {"stride": stride, "dilation": dilation, "the kernel's lengths": kernel}
        for name, given in named.items():
            if len(given) != len(lengths) or any(each < 1 for each in given):
                self.refuse(f"{name} must be {len(lengths)} integer(s) of at least 1, not {given}")
        room = [
            n - self.multiply(k - 1, d) for n, k, d in zip(lengths, kernel, dilation, strict=True)
        ]
        if any(each < 1 for each in room):
            self.refuse(f"a kernel of {kernel} with dilation {dilation} is larger than {lengths}")
        return tuple((each - 1) // step + 1 for each, step in zip(room, stride, strict=True))

    # Subscripts

    def items(self, items: Items) -> _Subscripted:
        return _Subscripted(functools.partial(self._look_up, items))

    def view(self, array: Any) -> _Subscripted:
        shape = self.arrays.shape(array)
        return _Subscripted(lambda key: self.arrays.view(array, self._whole_key(shape, key)))

    def _look_up(self, items: Items, index: Any) -> Any:
        if isinstance(index, slice):
            self._check_step(index.step)
            return tuple(items[index])
        if not -len(items) <= index < len(items):
            self.refuse(f"index {index} is out of range for {len(items)} item(s)", error=IndexError)
        return items[index]

    def _whole_key(self, shape: Items, key: Any) -> Key:
        given = key if type(key) is tuple else (key,)
        named = sum(index is not None and index is not ... for index in given)
        if named > len(shape):
            cause = f"{named} indices are too many for a {len(shape)}-D tensor"
            self.refuse(cause, error=IndexError)
        gap = next((n for n, index in enumerate(given) if index is ...), len(given))
        whole = (*given[:gap], *[slice(None)] * (len(shape) - named), *given[gap + 1 :])
        for axis, index in enumerate(index for index in whole if index is not None):
            if isinstance(index, slice):
                self._check_step(index.step)
            elif not -shape[axis] <= index < shape[axis]:
                cause = f"index {index} is out of range for axis {axis} of length {shape[axis]}"
                self.refuse(cause, error=IndexError)
        return (*whole, ...) if gap < len(given) else whole
