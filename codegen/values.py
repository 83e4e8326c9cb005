"""The values of a formula, and how their dtypes combine."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from . import dtypes
from .dtypes import DType, Kind
from .graph import Node


@dataclass(unsafe_hash=True, slots=True)  # Never changed, but frozen ones are slow to make.
class Typed:
    """A value of a known dtype. For a half dtype, the node is float32."""

    node: Node
    dtype: DType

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


Value = Typed | Number


@dataclass(frozen=True)
class Maybe:
    """An optional parameter, which can be read once `is None` has ruled that out."""

    value: Value
    is_given: Node


# What a name or an expression can stand for. None is an argument that was left out.
Meaning = Value | Maybe | tuple[Value, ...] | None


class MisuseError(Exception):
    """A value has the wrong type. Whoever knows the place turns this into a SpecError."""


def common_dtype(values: Iterable[Value], fallback: DType = dtypes.BOOL) -> DType:
    """What the values promote to. Numbers that meet no typed value meet `fallback`."""
    dtype, numbers = None, []
    for value in values:
        if isinstance(value, Number):
            numbers.append(value)
        else:
            dtype = dtypes.promote(dtype, value.dtype) if dtype else value.dtype
    if dtype is None:
        dtype = dtypes.BOOL if any(number.stands_alone for number in numbers) else fallback
    for number in numbers:
        dtype = dtypes.promote_with_number(dtype, number.kind)
    return dtype
