"""Splits a formula that uses `rare(test)` into what every row needs and what few rows do."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from ..ir.dtypes import BOOL
from ..ir.graph import Action, Graph, Node, walk


@dataclass(frozen=True)
class Split:
    ordinary: list[Node]  # Each root, for the rows in which no rare test holds.
    is_rare: Node | None  # Whether a row is not one of those.
    general: list[Node]  # Each root, for any row.


def split_off_rare_rows(graph: Graph, roots: Sequence[Node]) -> Split:
    nodes = walk(roots)
    if not any(node.action is Action.RARE for node in nodes):
        return Split(list(roots), None, list(roots))

    true, false = (graph.node(Action.CONSTANT, BOOL, repr(truth)) for truth in (True, False))
    ordinary: dict[Node, Node] = {}
    # The tests that a node's ordinary form takes to be false. A branch that goes takes its own.
    assumed: dict[Node, dict[Node, None]] = {}
    for node in nodes:
        inputs, read = [ordinary[source] for source in node.inputs], list(node.inputs)
        own: dict[Node, None] = {}
        if node.action is Action.RARE:
            ordinary[node], own = false, {inputs[0]: None}
        elif node.action is Action.APPLY and node.label == "where" and inputs[0] in (true, false):
            taken = 1 if inputs[0] is true else 2
            ordinary[node], read = inputs[taken], [read[0], read[taken]]
        else:
            ordinary[node] = _decided(node, inputs, true, false) or graph.rebuilt(node, inputs)
        assumed[node] = {test: None for source in read for test in assumed[source]} | own
        if node in graph.names:
            graph.names.setdefault(ordinary[node], graph.names[node])

    tests = {test: None for root in roots for test in assumed[root]}
    is_rare = reduce(lambda a, b: graph.node(Action.APPLY, BOOL, "bitwise_or", a, b), tests)
    return Split([ordinary[root] for root in roots], is_rare, graph.without(Action.RARE, roots))


def _decided(node: Node, inputs: list[Node], true: Node, false: Node) -> Node | None:
    """What is left of logic on a known truth."""
    if node.action is not Action.APPLY or not {true, false} & {*inputs}:
        return None
    if node.label == "bitwise_invert":
        return false if inputs[0] is true else true
    if node.label not in ("bitwise_and", "bitwise_or"):
        return None
    deciding, neutral = (false, true) if node.label == "bitwise_and" else (true, false)
    return deciding if deciding in inputs else inputs[inputs[0] is neutral]
