"""How a read or a store moves through memory from one lane to the next."""

from collections.abc import Sequence
from enum import Enum, auto

from ...ir.dtypes import INT64
from ...ir.graph import Action, Node
from ...ir.indexed.equations import Equation, System
from ...ir.indexed.positions import literal_of
from ...ir.indexed.space import Space

_LONGEST_PACKED = 8


class Access(Enum):
    UNIFORM = auto()
    CONTIGUOUS = auto()
    STRIDED = auto()  # Along the last axis.
    ACROSS = auto()  # Along one other axis, a step at a time.
    SCATTERED = auto()


def slope_of(space: Space, node: Node, lanes: Node) -> Node | None:
    """What an integer grows by from lane to lane, if that is the same in all."""
    if node is lanes or lanes not in space.free(node):
        return space.integer(int(node is lanes))
    if node.action not in (Action.POSITION, Action.APPLY) or node.dtype is not INT64:
        return None
    if node.label not in ("add", "subtract", "negative", "multiply"):
        return None
    parts = []
    for source in node.inputs:
        is_factor = node.label == "multiply" and lanes not in space.free(source)
        if (part := source if is_factor else slope_of(space, source, lanes)) is None:
            return None
        parts.append(part)
    if node.label == "multiply" and all(lanes in space.free(source) for source in node.inputs):
        return None
    return space.positions.apply(node.label, *parts)


def literal_slope(space: Space, node: Node, lanes: Node) -> int | None:
    slope = slope_of(space, node, lanes)
    step = literal_of(slope) if slope else None
    return step if step is not None and abs(step) < 2**32 else None


def is_plain_position(node: Node) -> bool:
    """Whether it is arithmetic on positions that is cheap enough to write out at each use."""
    return node.action is Action.POSITION and node.label not in ("floor_divide", "remainder")


def access_of(space: Space, subscripts: Sequence[Node], lanes: Node) -> Access:
    match [subscript for subscript in subscripts if lanes in space.free(subscript)]:
        case []:
            return Access.UNIFORM
        case [only] if slope_of(space, only, lanes):
            is_unit = abs(literal_slope(space, only, lanes) or 0) == 1
            if only is subscripts[-1]:
                return Access.CONTIGUOUS if is_unit else Access.STRIDED
            return Access.ACROSS if is_unit else Access.SCATTERED
    return Access.SCATTERED


def packed_length(shape: Sequence[Node]) -> int:
    """That of a short, literal last axis, whose rows then lie without gaps. Otherwise 0."""
    length = literal_of(shape[-1]) if len(shape) > 1 else None
    return length if length and length <= _LONGEST_PACKED else 0


def access_in(system: System, tensor: str, subscripts: Sequence[Node], lanes: Node) -> Access:
    """As `access_of`, but across packed rows is only a stride."""
    access = access_of(system.space, subscripts, lanes)
    is_packed = access is Access.ACROSS and packed_length(system.tensors[tensor].shape)
    return Access.STRIDED if is_packed and lanes in system.space.free(subscripts[-2]) else access


def crossed_counters(system: System, equation: Equation, lanes: Node) -> set[Node]:
    """Those that go along the rows which the lanes go across, as in a transpose."""
    rows = (
        at[-1] for name, at in equation.uses if access_in(system, name, at, lanes) is Access.ACROSS
    )
    return {
        counter
        for row in rows
        for counter in equation.counters
        if counter in system.space.free(row)
    }


def are_lanes_apart(space: Space, subscripts: Sequence[Node], lanes: Node) -> bool:
    """Whether no two lanes have the same element."""
    return any(literal_slope(space, subscript, lanes) for subscript in subscripts)
