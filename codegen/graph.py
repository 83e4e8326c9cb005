"""A typed formula, as a graph in which equal subexpressions are one node."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from .dtypes import FLOAT32, DType


class Step(Enum):
    OPERAND = auto()  # One element of the operand named by the label.
    ATTRIBUTE = auto()
    CONSTANT = auto()  # The label is its Python spelling.
    COUNT = auto()
    CAST = auto()
    APPLY = auto()  # The label names a function in csrc/math.
    REDUCE = auto()  # The label names a reduction.


@dataclass(frozen=True, eq=False)
class Node:
    step: Step
    dtype: DType
    label: str
    inputs: tuple["Node", ...]
    per_element: bool  # It reads an operand other than through a reduction.
    after_reduction: bool


class Graph:
    def __init__(self) -> None:
        self._nodes: dict[tuple[object, ...], Node] = {}
        self.names: dict[Node, str] = {}  # The author's names, kept for readable C++.

    def node(self, step: Step, dtype: DType, label: str = "", *inputs: Node) -> Node:
        key = (step, dtype, label, inputs)
        if key not in self._nodes:
            reads_elements = step == Step.OPERAND or any(node.per_element for node in inputs)
            reduced = step in (Step.REDUCE, Step.COUNT) or any(n.after_reduction for n in inputs)
            per_element = reads_elements and step != Step.REDUCE
            self._nodes[key] = Node(step, dtype, label, inputs, per_element, reduced)
        return self._nodes[key]

    def cast(self, node: Node, dtype: DType) -> Node:
        # A half that was only widened to float32 is still exactly that half.
        widened = node.step == Step.CAST and node.dtype == FLOAT32
        if widened and dtype.is_half and node.inputs[0].dtype == dtype:
            return node.inputs[0]
        return node if node.dtype == dtype else self.node(Step.CAST, dtype, "", node)


def walk(root: Node, leaves: Iterable[Node] = ()) -> list[Node]:
    """The nodes that `root` needs, inputs first, without looking behind `leaves`."""
    stops = set(leaves)
    ordered: dict[Node, None] = {}

    def visit(node: Node) -> None:
        if node not in ordered:
            for source in () if node in stops else node.inputs:
                visit(source)
            ordered[node] = None

    visit(root)
    return list(ordered)
