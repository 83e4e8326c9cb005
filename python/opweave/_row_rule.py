"""Which axes of a call are its rows, by the runtime's own rule in csrc/core/row_rule.h."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from . import _core
from ._operation import Operation

Shape = tuple[Any, ...]  # Its lengths may be symbols.


class Rows(NamedTuple):
    full: Shape  # What all the operands broadcast to, per-row ones included.
    axes: tuple[int, ...]  # In order, and counted from the end.

    @property
    def lengths(self) -> Shape:
        return tuple(self.full[axis] for axis in self.axes)

    @property
    def outer(self) -> Shape:
        """That of a value for each row."""
        return tuple(self.full[axis] for axis in range(-len(self.full), 0) if axis not in self.axes)


def axis_number(op: Operation) -> int | None:
    return next((n for n, p in enumerate(op.parameters) if p.kind in ("axis", "axes")), None)


def keeps_axes(op: Operation, arguments: Sequence[Any]) -> bool:
    return any(p.name == "keepdims" and a for p, a in zip(op.parameters, arguments, strict=True))


def rows_of(
    op: Operation,
    arguments: Sequence[Any],
    shapes: Mapping[int, Shape],
    integers: Callable[[str, Any], Shape],
) -> Rows:
    """`shapes` has, by number, those of the arrays and the Shapes among the arguments.

    `integers` takes a parameter's name and its argument, and gives that as a tuple.
    """
    per_row = [shape for n, shape in shapes.items() if op.parameters[n].kind == "per_row"]
    others = [shape for n, shape in shapes.items() if op.parameters[n].kind != "per_row"]
    place = axis_number(op)
    axis = () if op.form != "rows" else -1 if place is None else arguments[place]
    axes = None if axis is None else tuple(map(int, integers("axis", axis)))
    elements = broadcast_shapes(*others)
    return Rows(*_core._row_rule(op.name, elements, per_row, axes, op.scans, broadcast_shapes))


def broadcast_shapes(*shapes: Sequence[Any]) -> Shape:
    """Whether they fit is left to the call."""
    columns = itertools.zip_longest(*map(reversed, shapes), fillvalue=1)
    return tuple(next((n for n in lengths if n != 1), 1) for lengths in columns)[::-1]
