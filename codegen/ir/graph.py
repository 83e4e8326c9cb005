"""A typed formula, as a graph in which equal subexpressions are one node."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from functools import cached_property

from ..limits import MAX_NODES
from ..problems import GraphTooLargeError
from .dtypes import FLOAT32, INT64, DType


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
    GATHER = auto()  # An operand at an int64 position. Outside the row it is NaN, or 0.
    LOOP = auto()  # See loops.py for these.
    ROW_LOOP = auto()
    RESULT = auto()
    HISTORY = auto()
    RECALL = auto()
    VARIABLE = auto()  # What a loop's body is given.
    # Lowering removes these two, each of which stands for its first input.
    GUARD = auto()  # A call fails if its second input holds. See refusals.py.
    RARE = auto()  # A test that few rows pass. See rare_rows.py.
    CALL = auto()  # These two mark what has a gradient rule of its own. See marks.py.
    OUTPUT = auto()
    # These are for indexed formulas. See indexed/.
    COUNTER = auto()  # It runs from its first input to just below its second.
    POSITION = auto()  # As APPLY, for arithmetic on subscripts and lengths.
    READ = auto()  # The label names a tensor, and the inputs are its subscripts.
    TOTAL = auto()  # Of a term over a counter. The label starts with a Reduction of the runtime.


ROW_ACTIONS = (Action.FOLD, Action.SCAN, Action.INDEX, Action.GATHER, Action.ROW_LOOP)
LOOPS = (Action.LOOP, Action.ROW_LOOP)


@dataclass(eq=False, slots=True)  # Never changed, but a frozen one is slow to make.
class Node:
    action: Action
    dtype: DType
    label: str
    inputs: tuple["Node", ...]
    level: Level
    passes: int  # How many passes along the row must end before it is known.


@dataclass(frozen=True)
class Body:
    """A turn of a loop. Then the states have their next values, and it ends if `stop` holds."""

    turn: Node  # From 0.
    states: tuple[Node, ...]
    nexts: tuple[Node, ...]
    stop: Node
    result_count: int  # The later states only serve these.
    along_rows: bool = False  # Then a state keeps its value by itself, once `stop` has held.
    is_reversed: bool = False

    @property
    def can_break(self) -> bool:
        return self.stop.action is not Action.CONSTANT or self.stop.label != "False"

    @property
    def roots(self) -> tuple[Node, ...]:
        return *self.nexts, self.stop

    @cached_property
    def inner(self) -> dict[Node, None]:
        """What is computed at each turn, inputs first."""
        nodes, varying = walk(self.roots), {self.turn, *self.states}
        for node in nodes:
            if not varying.isdisjoint(node.inputs):
                varying.add(node)
        # A call's mark is no value, so it cannot be handed in.
        varying.update([node.inputs[1] for node in varying if node.action is Action.OUTPUT])
        return dict.fromkeys(node for node in nodes if node.inputs and node in varying)

    @cached_property
    def fixed(self) -> tuple[Node, ...]:
        """What it reads from outside, but for constants."""
        read = dict.fromkeys([*(n for node in self.inner for n in node.inputs), *self.roots])
        own = {self.turn, *self.states, *self.inner}
        return tuple(n for n in read if n not in own and n.action is not Action.CONSTANT)

    @property
    def parameters(self) -> tuple[Node, ...]:
        return self.turn, *self.states, *self.fixed

    @cached_property
    def digest(self) -> str:
        """The same for two bodies that compute the same, in any graph."""
        nodes = dict.fromkeys([*self.parameters, *walk(self.roots, self.is_outer)])
        numbers = {node: number for number, node in enumerate(nodes)}
        outline = [
            (n.action, n.label, n.dtype.name, *map(numbers.get, n.inputs))
            if n in self.inner or n.action is Action.CONSTANT
            else (n.dtype.name, n.level if self.along_rows else None)
            for n in nodes
        ]
        text = repr((outline, [*map(numbers.get, self.roots)], self.result_count, self.is_reversed))
        return hashlib.sha256(text.encode()).hexdigest()

    def is_outer(self, node: Node) -> bool:
        return node not in self.inner

    def with_roots(self, roots: Sequence[Node]) -> "Body":
        return replace(self, nexts=tuple(roots[:-1]), stop=roots[-1])


class Graph:
    def __init__(self) -> None:
        self._nodes: dict[tuple[object, ...], Node] = {}
        self.names: dict[Node, str] = {}  # The author's names, kept for readable C++.
        self.labels: set[str] = set()  # Of its operands and attributes.
        self.bodies: dict[str, Body] = {}  # Of its loops.
        self.count = self.attribute(INT64, "count")

    def operand(self, dtype: DType, name: str, level: Level) -> Node:
        self.labels.add(name)
        return Node(Action.OPERAND, dtype, name, (), level, 0)

    def variable(self, dtype: DType, level: Level) -> Node:
        return Node(Action.VARIABLE, dtype, "", (), level, 0)

    def attribute(self, dtype: DType, name: str) -> Node:
        self.labels.add(name)
        return self.node(Action.ATTRIBUTE, dtype, name)

    def node(self, action: Action, dtype: DType, label: str = "", *inputs: Node) -> Node:
        key = (action, dtype, label, inputs)
        if (node := self._nodes.get(key)) is None:
            if len(self._nodes) > MAX_NODES:
                raise GraphTooLargeError
            node = self._nodes[key] = Node(action, dtype, label, inputs, *_timing(action, inputs))
            if inputs and inputs[0].action is Action.ROW_LOOP:
                node.level = self.bodies[inputs[0].label].states[int(label)].level
        return node

    def cast(self, node: Node, dtype: DType) -> Node:
        if node.dtype is dtype:
            return node
        # A half that was only widened to float32 is still exactly that half.
        widened = node.action is Action.CAST and node.dtype is FLOAT32
        if widened and dtype.is_half and node.inputs[0].dtype is dtype:
            return node.inputs[0]
        return self.node(Action.CAST, dtype, "", node)

    def guard(self, node: Node, fails: Node, failure: str, message: str) -> Node:
        return self.node(Action.GUARD, node.dtype, f"{failure}:{message}", node, fails)

    def rebuilt(self, node: Node, inputs: Sequence[Node]) -> Node:
        is_same = tuple(inputs) == node.inputs
        return node if is_same else self.node(node.action, node.dtype, node.label, *inputs)

    def substituted(
        self,
        roots: Sequence[Node],
        values: Mapping[Node, Node],
        rebuild: Callable[["Graph", Node, list[Node]], Node] = rebuilt,
    ) -> list[Node]:
        new = dict(values)
        for node in walk(roots, values.__contains__):
            if node not in values:
                new[node] = rebuild(self, node, [new[source] for source in node.inputs])
            if node in self.names and new[node].inputs:
                self.names.setdefault(new[node], self.names[node])
        return [new[root] for root in roots]

    def without(self, action: Action, roots: Sequence[Node]) -> list[Node]:
        """The same values, with each node of this action replaced by its first input."""
        nodes = walk(roots)
        if all(node.action is not action for node in nodes):
            return list(roots)
        plain: dict[Node, Node] = {}
        for node in nodes:
            inputs = [plain[source] for source in node.inputs]
            plain[node] = inputs[0] if node.action is action else self.rebuilt(node, inputs)
            if node in self.names:
                self.names[plain[node]] = self.names[node]
        return [plain[root] for root in roots]


def _timing(action: Action, inputs: tuple[Node, ...]) -> tuple[Level, int]:
    """A new node's level and passes."""
    level, passes = Level.UNIFORM, 0
    for source in inputs:
        level = source.level if source.level > level else level
        passes = source.passes if source.passes > passes else passes
    if action in (Action.COUNTER, Action.READ):
        return Level.ELEMENT, passes
    if action in ROW_ACTIONS:
        if action is Action.FOLD:
            return Level.ROW, passes + 1
        level = max(Level.ROW, inputs[1].level) if action is Action.GATHER else Level.ELEMENT
    return inputs[0].level if action is Action.OUTPUT else level, passes


def walk(roots: Iterable[Node], is_leaf: Callable[[Node], bool] = lambda _: False) -> list[Node]:
    """The nodes that `roots` need, inputs first, without looking behind a leaf."""
    ordered: dict[Node, None] = {}
    # A stack of its own, since an unrolled loop is deeper than Python's.
    above: list[tuple[Node, Iterator[Node]]] = []
    siblings = iter(roots)
    while True:
        for node in siblings:
            if node not in ordered:
                if node.inputs and not is_leaf(node):
                    above.append((node, siblings))
                    siblings = iter(node.inputs)
                    break
                ordered[node] = None
        else:
            if not above:
                return list(ordered)
            node, siblings = above.pop()
            ordered[node] = None
