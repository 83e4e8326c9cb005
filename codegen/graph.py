"""A typed formula, as a graph in which equal subexpressions are one node."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum, auto

from .dtypes import FLOAT32, DType


class Level(IntEnum):
    """What a value varies with."""

    UNIFORM = 0
    ROW = 1
    ELEMENT = 2


class Action(IntEnum):  # Hashed far faster than a plain Enum.
    OPERAND = auto()  # The label is its C++ name, and so is an attribute's.
    ATTRIBUTE = auto()
    CONSTANT = auto()  # The label is its Python spelling.
    CAST = auto()
    APPLY = auto()  # The label names a primitive.
    FOLD = auto()  # The label is a Reduction of the runtime. A sum or product may widen integers.
    SCAN = auto()  # Likewise.
    INDEX = auto()
    GATHER = auto()  # An operand at an int64 position. Outside the row, the value is not used.
    CALL = auto()  # These two are only in a graph that is being differentiated. See marks.py.
    OUTPUT = auto()


ROW_ACTIONS = (Action.FOLD, Action.SCAN, Action.INDEX, Action.GATHER)


@dataclass(frozen=True, eq=False, slots=True)
class Node:
    action: Action
    dtype: DType
    label: str
    inputs: tuple["Node", ...]
    level: Level
    passes: int  # How many passes along the row must end before it is known.


class Graph:
    def __init__(self) -> None:
        self._nodes: dict[tuple[object, ...], Node] = {}
        self.names: dict[Node, str] = {}  # The author's names, kept for readable C++.
        self.extremes: set[Node] = set()  # The folds for which an empty row has no value.

    def operand(self, dtype: DType, name: str, level: Level) -> Node:
        return Node(Action.OPERAND, dtype, name, (), level, 0)

    def node(self, action: Action, dtype: DType, label: str = "", *inputs: Node) -> Node:
        key = (action, dtype, label, inputs)
        if (node := self._nodes.get(key)) is None:
            passes = max([source.passes for source in inputs], default=0) + (action is Action.FOLD)
            node = Node(action, dtype, label, inputs, _level(action, inputs), passes)
            self._nodes[key] = node
        return node

    def cast(self, node: Node, dtype: DType) -> Node:
        if node.dtype is dtype:
            return node
        # A half that was only widened to float32 is still exactly that half.
        widened = node.action is Action.CAST and node.dtype is FLOAT32
        if widened and dtype.is_half and node.inputs[0].dtype is dtype:
            return node.inputs[0]
        return self.node(Action.CAST, dtype, "", node)


def _level(action: Action, inputs: tuple[Node, ...]) -> Level:
    match action:
        case Action.FOLD:
            return Level.ROW
        case Action.SCAN | Action.INDEX:
            return Level.ELEMENT
        case Action.OUTPUT:
            return inputs[0].level
        case Action.GATHER:
            return max(Level.ROW, inputs[1].level)
    return max([source.level for source in inputs], default=Level.UNIFORM)


def walk(roots: Iterable[Node], is_leaf: Callable[[Node], bool] = lambda _: False) -> list[Node]:
    """The nodes that `roots` need, inputs first, without looking behind a leaf."""
    ordered: dict[Node, None] = {}
    # A stack of its own, since an unrolled loop is deeper than Python's.
    pending = [(root, False) for root in roots][::-1]
    while pending:
        node, inputs_are_done = pending.pop()
        if inputs_are_done:
            ordered[node] = None
        elif node not in ordered:
            pending.append((node, True))
            if node.inputs and not is_leaf(node):
                pending += [(source, False) for source in node.inputs[::-1]]
    return list(ordered)
