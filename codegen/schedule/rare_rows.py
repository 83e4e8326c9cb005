"""Splits a formula that uses `rare(test)` into what every row needs and what few rows do."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from ..ir.decisions import truths, with_inputs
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

    true, false = truths(graph)
    ordinary: dict[Node, Node] = {}
    # The tests that a node's ordinary form takes to be false. A branch that goes takes its own.
    assumed: dict[Node, dict[Node, None]] = {}
    for node in nodes:
        inputs, read = [ordinary[source] for source in node.inputs], list(node.inputs)
        own: dict[Node, None] = {}
        if node.action is Action.RARE:
            ordinary[node], own = false, {inputs[0]: None}
        else:
            ordinary[node] = with_inputs(graph, node, inputs)
            if node.label == "where" and inputs[0] in (true, false):
                read = [read[0], read[1 if inputs[0] is true else 2]]
        assumed[node] = {test: None for source in read for test in assumed[source]} | own
        if node in graph.names:
            graph.names.setdefault(ordinary[node], graph.names[node])

    tests = {test: None for root in roots for test in assumed[root]}
    is_rare = reduce(lambda a, b: graph.node(Action.APPLY, BOOL, "bitwise_or", a, b), tests)
    return Split([ordinary[root] for root in roots], is_rare, graph.without(Action.RARE, roots))
