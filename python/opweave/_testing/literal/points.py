"""The turns of a nest of loops, side by side, so that NumPy takes them all at once.

A value's array has an element for each point, or is one for all.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..dtypes import Array
from ..formula_values import Value

_MOST_POINTS = 1 << 21


class TooManyPointsError(Exception):
    """The call would take NumPy too much time and memory."""


@dataclass(frozen=True)
class Points:
    batch: Array  # The batch element of each, in row-major order.
    names: Mapping[str, Value] = field(default_factory=dict)
    counters: tuple[Array, ...] = ()  # Of the loops around each, which its random numbers follow.
    places: Array | None = None  # Of the elements that an equation defines.

    def __len__(self) -> int:
        return len(self.batch)

    def at(self, chosen: Array) -> "Points":
        return Points(
            self.batch[chosen],
            {name: taken(value, chosen) for name, value in self.names.items()},
            tuple(self.each(counter)[chosen] for counter in self.counters),
            None if self.places is None else self.places[chosen],
        )

    def naming(self, name: str, value: Value) -> "Points":
        return replace(self, names={**self.names, name: value})

    def counting(self, *counters: Array) -> "Points":
        return replace(self, counters=(*self.counters, *counters))

    def each(self, array: Array) -> Array:
        return np.broadcast_to(array, self.batch.shape)


def turns_of(counts: Array) -> tuple[Array, Array]:
    """For each turn of loops of these lengths: which loop it is of, and which turn."""
    check_size(counts.sum(dtype=float))
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]


def check_size(count: float) -> None:
    if count > _MOST_POINTS:
        raise TooManyPointsError(f"the formula has {count:.0f} points")


def taken(value: Value, chosen: Array) -> Value:
    return _mapped(value, lambda array: array[chosen])


def spread(value: Value, mask: Array) -> Value:
    """From the points where `mask` holds to all of them. The others get 0."""

    def filled(array: Array) -> Array:
        whole = np.zeros(mask.shape, array.dtype)
        whole[mask] = array
        return whole

    return _mapped(value, filled)


def _mapped(value: Value, function: Callable[[Array], Array]) -> Value:
    if not value.array.ndim:
        return value
    return replace(
        value,
        array=function(value.array),
        unwrapped=None if value.unwrapped is None else function(value.unwrapped),
        choice=tuple(_mapped(part, function) for part in value.choice),
    )
