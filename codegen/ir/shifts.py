"""Recognises positions along a row that are a shift or a reversal of `index()`."""

from dataclasses import dataclass

from .dtypes import INT64
from .graph import Action, Graph, Level, Node


@dataclass(frozen=True)
class Shift:
    """The positions `start + index()`, or `start - index()` if it is reversed."""

    start: Node  # The same for a whole row.
    is_reversed: bool


def as_shift(graph: Graph, position: Node) -> Shift | None:
    chain = [position]  # Down to the index.
    while (node := chain[-1]).action is not Action.INDEX:
        varying = [source for source in node.inputs if source.level == Level.ELEMENT]
        is_linear = node.action is Action.APPLY and node.label in ("add", "subtract", "negative")
        if not is_linear or len(varying) != 1:
            return None
        chain += varying

    start, is_reversed = graph.node(Action.CONSTANT, INT64, "0"), False
    for node in reversed(chain[:-1]):
        is_reversed ^= node.label != "add" and node.inputs[-1].level == Level.ELEMENT
        start = graph.rebuilt(node, [start if n.level == Level.ELEMENT else n for n in node.inputs])
    return Shift(start, is_reversed)
