"""The values of a formula, and how their dtypes combine."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from . import dtypes
from .bounds import TRUTH, Bounds
from .dtypes import DType, Kind
from .graph import Node


@dataclass(frozen=True)
class Origin:
    """What a value was before it was promoted, which is what its `.dtype` means."""

    dtype: DType
    operand: int | None = None  # An input of the kernel, whose caller then chooses that dtype.


@dataclass(unsafe_hash=True, slots=True)  # Never changed, but frozen ones are slow to make.
class Typed:
    """A value of a known dtype. For a half dtype, the node is float32."""

    node: Node
    dtype: DType
    origin: Origin | None = None

    @property
    def kind(self) -> Kind:
        return self.dtype.kind


@dataclass(unsafe_hash=True, slots=True)
class Number:
    """A literal, attribute or position, which takes the precision of whatever it meets."""

    kind: Kind
    in_dtype: Callable[[DType], Node]
    literal: complex | None = None
    # If it meets nothing, it is bool or int64, where a literal would take the op's dtype.
    stands_alone: bool = False
    is_counted: bool = False  # It comes from count() or index().
    bounds: Bounds = TRUTH  # Of an integer.
    # The values that a call cannot check beforehand, so that a dtype must widen to hold them.
    unchecked: Bounds | None = None
    low_bits: Callable[[], Node] | None = (
        None  # Of an integer that is computed or given: 64 of them.
    )

    @property
    def may_wrap(self) -> bool:
        """Whether it is an integer that 64 bits may not hold."""
        return not (self.bounds.fit(dtypes.INT64) or self.bounds.fit(dtypes.UINT64))


Value = Typed | Number


@dataclass(frozen=True)
class Maybe:
    """An optional parameter, which can be read once `is None` has ruled that out."""

    value: Value
    is_given: Node


@dataclass(frozen=True)
class Seed:
    key: Node  # Of a stream of random numbers.
    position: Node  # The current element's, in that stream.
    turns: tuple[Node, ...] = ()  # The counters of the loops around, as int64.


@dataclass(frozen=True)
class Word:
    """The value of a Literal."""

    tests: Mapping[str, Value]  # For each word that it can be, whether it is.
    choices: tuple[str, ...] = ()  # What its parameter lists.


# What a name or an expression can stand for. None is an argument that was left out.
Meaning = Value | Maybe | Seed | Word | tuple[Value, ...] | None


def changed(meaning: Meaning, change: Callable[[Node], Node]) -> Meaning:
    """The same, with `change` applied to every node that it has or can make."""
    match meaning:
        case Maybe(value, is_given):
            return Maybe(changed_value(value, change), change(is_given))
        case Seed(key, position, turns):
            return Seed(change(key), change(position), tuple(map(change, turns)))
        case Word(tests):
            return replace(meaning, tests={w: changed_value(t, change) for w, t in tests.items()})
        case tuple():
            return tuple(changed_value(item, change) for item in meaning)
    return meaning and changed_value(meaning, change)


def changed_value(value: Value, change: Callable[[Node], Node]) -> Value:
    if isinstance(value, Typed):
        return replace(value, node=change(value.node))
    in_dtype, low_bits = value.in_dtype, value.low_bits
    return replace(
        value,
        in_dtype=lambda dtype: change(in_dtype(dtype)),
        low_bits=(lambda: change(low_bits())) if low_bits else None,
    )


class MisuseError(Exception):
    """A value has the wrong type. Whoever knows the place turns this into a SpecError."""


def common_dtype(
    values: Iterable[Value], fallback: DType = dtypes.BOOL, *, is_modular: bool = False
) -> DType:
    """What the values promote to. Numbers that meet no typed value meet `fallback`.

    A result that `is_modular` is right in uint64 even if a number is negative.
    """
    typed, numbers = None, []
    for value in values:
        if isinstance(value, Number):
            numbers.append(value)
        else:
            typed = dtypes.promote(typed, value.dtype) if typed else value.dtype
    dtype = typed or (dtypes.BOOL if any(n.stands_alone for n in numbers) else fallback)
    for number in numbers:
        dtype = dtypes.promote_with_number(dtype, number.kind)
    if dtype.kind != Kind.INTEGER or all(n.unchecked.fit(dtype) for n in numbers if n.unchecked):
        return dtype
    if typed is not dtypes.UINT64:
        return dtypes.INT64
    return dtype if is_modular else dtypes.FLOAT64
