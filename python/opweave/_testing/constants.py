"""Holds the values of `stop_gradient` still while finite differences move the operands."""

from collections import Counter
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

from .formula_values import Value

Item = TypeVar("Item")


@dataclass
class _Record:
    values: dict[tuple[Hashable, int], Value] = field(default_factory=dict)
    visits: Counter[Hashable] = field(default_factory=Counter)


_record: ContextVar[_Record | None] = ContextVar("record", default=None)


def with_constants_of(base: Callable[[], object], moved: Callable[[], Item]) -> Item:
    """What `moved` gives if each `stop_gradient` has the value that it has in `base`."""
    record = _Record()
    token = _record.set(record)
    try:
        base()
        record.visits.clear()
        return moved()
    finally:
        _record.reset(token)


def are_held() -> bool:
    return _record.get() is not None


def held(place: Hashable, value: Value) -> Value:
    """`place` tells one use of `stop_gradient` from the others."""
    if (record := _record.get()) is None:
        return value
    record.visits[place] += 1
    first = record.values.setdefault((place, record.visits[place]), value)
    # Across a kink, an indexed formula goes through other points.
    return first if first.array.shape == value.array.shape else value
