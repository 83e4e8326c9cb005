"""The shapes that an indexed op's signature gives its tensors."""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Computed:
    primitive: str
    left: "Length"
    right: "Length"


Length = int | str | Computed  # A name is an `int` parameter's, or one that the operands fix.


@dataclass(frozen=True)
class Dimensions:
    has_batch: bool
    axes: tuple[tuple[Length, ...], ...]  # A split axis has several lengths.

    @property
    def lengths(self) -> list[Length]:
        """One for each subscript."""
        return [length for axis in self.axes for length in axis]


ONE_PER_ELEMENT = Dimensions(has_batch=True, axes=())


def names_in(length: Length) -> Iterator[str]:
    if isinstance(length, Computed):
        yield from names_in(length.left)
        yield from names_in(length.right)
    elif isinstance(length, str):
        yield length
