"""Marks the parts of a graph whose gradient comes from a rule, and not from their own nodes.

An OUTPUT node stands for its first input. Its second is a CALL node, which has the arguments.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from .dtypes import FLOAT64
from .graph import Action, Graph, Level, Node
from .values import Typed, Value


class NoGradientError(Exception):
    """Says why an op has none. That is no mistake in the spec."""


@dataclass(frozen=True)
class Contribution:
    """To an argument's gradient: one for each element, or one for each row."""

    value: Value
    level: Level


# From a cotangent for each output, and the number of an argument.
Rule = Callable[[Sequence[Value], int], Contribution]


@dataclass(frozen=True)
class MarkedCall:
    rule: Rule
    outputs: Sequence[Typed]
    mixes_elements: bool


class Marks:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.are_on = True  # Until a gradient is built, which needs no marks of its own.
        self.calls: dict[Node, MarkedCall] = {}

    def mark(
        self, results: Sequence[Typed], inputs: Sequence[Node], rule: Rule, *, mixes_elements: bool
    ) -> list[Typed]:
        call = self.graph.node(Action.CALL, FLOAT64, str(len(self.calls)), *inputs)
        outputs = [
            replace(r, node=self.graph.node(Action.OUTPUT, r.node.dtype, str(number), r.node, call))
            for number, r in enumerate(results)
        ]
        self.calls[call] = MarkedCall(rule, outputs, mixes_elements)
        return outputs

    def constant(self, value: Typed) -> Typed:
        """Nothing goes back through it."""

        def rule(*_: object) -> Contribution:
            raise AssertionError("it has no arguments")

        return self.mark([value], [], rule, mixes_elements=False)[0]
