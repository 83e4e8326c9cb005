"""What is left of a graph once some of its tests are known."""

from collections.abc import Mapping, Sequence

from .dtypes import BOOL
from .graph import Action, Graph, Node


def truths(graph: Graph) -> tuple[Node, Node]:
    return graph.node(Action.CONSTANT, BOOL, "True"), graph.node(Action.CONSTANT, BOOL, "False")


def decided(graph: Graph, roots: Sequence[Node], outcomes: Mapping[Node, bool] = {}) -> list[Node]:
    true, false = truths(graph)
    known = {test: true if outcome else false for test, outcome in outcomes.items()}
    return graph.substituted(roots, known, with_inputs)


def with_inputs(graph: Graph, node: Node, inputs: list[Node]) -> Node:
    """The node on other inputs, without the logic that a known truth among them settles."""
    if node.action is not Action.APPLY or inputs[0].dtype is not BOOL:
        return graph.rebuilt(node, inputs)
    true, false = truths(graph)
    first, *others = inputs
    if node.label == "where" and (first in (true, false) or others[0] is others[1]):
        return others[first is false]
    if node.label == "bitwise_invert" and first in (true, false):
        return false if first is true else true
    if node.label in ("bitwise_and", "bitwise_or") and {true, false} & {*inputs}:
        deciding, neutral = (false, true) if node.label == "bitwise_and" else (true, false)
        return deciding if deciding in inputs else inputs[first is neutral]
    return graph.rebuilt(node, inputs)
