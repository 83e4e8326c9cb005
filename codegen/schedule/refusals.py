"""The calls that a kernel refuses, which its attributes and the length of its rows decide.

A guard counts only where a result depends on it, so a branch that is ruled out refuses nothing.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from ..ir.decisions import truths
from ..ir.dtypes import BOOL, INT64
from ..ir.graph import LOOPS, Action, Graph, Level, Node, walk
from ..ir.loops import Loop, opened


@dataclass(frozen=True)
class Refusal:
    condition: Node
    failure: str  # A Failure of the runtime.
    message: str


def split_off_refusals(graph: Graph, roots: Sequence[Node]) -> tuple[list[Node], list[Refusal]]:
    """The roots without their guards, and what those guards refuse."""
    guarded: dict[Node, None] = {}  # Each node with a guard in it, inputs first.
    for node in walk(roots):
        if node.action is Action.GUARD or any(source in guarded for source in node.inputs):
            guarded[node] = None
    if not guarded:
        return list(roots), []

    logic = _Logic(graph)
    uses: dict[Node, list[Node]] = defaultdict(list, {root: [logic.always] for root in roots})
    conditions: dict[str, list[Node]] = defaultdict(list)
    for node in reversed(guarded):
        if not uses[node]:
            continue
        is_used = logic.any(uses[node])
        if node.action is Action.GUARD:
            conditions[node.label].append(logic.both(is_used, node.inputs[1]))
        for source, is_read in logic.reads(node):
            if source in guarded:
                uses[source].append(logic.both(is_used, is_read))

    labels = list(reversed(conditions))
    plain = graph.without(Action.GUARD, [*roots, *(logic.any(conditions[n]) for n in labels)])
    pairs = zip(plain[len(roots) :], labels, strict=True)
    return plain[: len(roots)], [Refusal(node, *label.split(":", 1)) for node, label in pairs]


def guarded_count(graph: Graph, count: Node, refusals: Sequence[Refusal]) -> Node:
    """A loop's count, which refuses for its body if there is a turn."""
    logic, guarded = _Logic(graph), count
    for refusal in refusals:
        fails = logic.both(logic.is_positive(count), refusal.condition)
        guarded = graph.guard(guarded, fails, refusal.failure, refusal.message)
    return guarded


class _Logic:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.always = truths(graph)[0]

    def reads(self, node: Node) -> list[tuple[Node, Node]]:
        """Each input, and the condition under which the node's value depends on it."""
        if node.action in LOOPS:
            return self._reads_of(opened(self.graph, node))
        first, *others = node.inputs
        if node.action is Action.GUARD:
            others = []
        conditions = [self.always] * len(others)
        if node.action is Action.APPLY and first.dtype is BOOL and first.level == Level.UNIFORM:
            opposite = self._apply("bitwise_invert", first)
            chosen = {"where": [first, opposite], "bitwise_and": [first], "bitwise_or": [opposite]}
            conditions = chosen.get(node.label, conditions)
        return [(first, self.always), *zip(others, conditions, strict=True)]

    def _reads_of(self, loop: Loop) -> list[tuple[Node, Node]]:
        body, runs = loop.body, self.is_positive(loop.count)
        uses: dict[Node, list[Node]] = defaultdict(list, {root: [runs] for root in body.roots})
        for node in filter(uses.__contains__, reversed(body.inner)):
            for source, is_read in self.reads(node):
                uses[source].append(self.both(self.any(uses[node]), is_read))
        given = [(node, self.always) for node in (loop.count, *loop.starts)]
        return given + [(node, self.any(uses[node])) for node in body.fixed if node in uses]

    def is_positive(self, count: Node) -> Node:
        return self._apply("less", self.graph.node(Action.CONSTANT, INT64, "0"), count)

    def both(self, first: Node, second: Node) -> Node:
        if self.always in (first, second):
            return second if first is self.always else first
        return self._apply("bitwise_and", first, second)

    def any(self, conditions: Sequence[Node]) -> Node:
        if self.always in conditions:
            return self.always
        return reduce(lambda a, b: self._apply("bitwise_or", a, b), dict.fromkeys(conditions))

    def _apply(self, primitive: str, *inputs: Node) -> Node:
        return self.graph.node(Action.APPLY, BOOL, primitive, *inputs)
