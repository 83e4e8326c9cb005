"""Marks the parts of a graph whose gradient comes from a rule, and not from their own nodes.

An OUTPUT node stands for its first input. Its second is a CALL node, which has the arguments.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from .dtypes import FLOAT64, DType
from .graph import Action, Graph, Level, Node
from .values import Meaning, Typed, Value, changed, changed_value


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
class Inlined:
    """A call of an op."""

    name: str
    is_built_in: bool
    is_whole: bool  # It is the formula's own op.
    dtype: DType
    arguments: Mapping[str, Meaning]


@dataclass(frozen=True)
class Picked:
    """A read of the row at other positions."""

    position: Node


@dataclass(frozen=True)
class MarkedCall:
    rule: Rule
    outputs: Sequence[Typed]
    mixes_elements: bool
    origin: Inlined | Picked | None  # What can be run in its place, and has the same rule.


class Marks:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.are_on = True  # Until a gradient is built, which needs no marks of its own.
        self._calls: list[MarkedCall] = []

    def of(self, call: Node) -> MarkedCall:
        return self._calls[int(call.label)]

    def mark(
        self,
        results: Sequence[Typed],
        inputs: Sequence[Node],
        rule: Rule,
        *,
        mixes_elements: bool,
        origin: Inlined | Picked | None = None,
    ) -> list[Typed]:
        call = self.graph.node(Action.CALL, FLOAT64, str(len(self._calls)), *inputs)
        outputs = [
            replace(r, node=self.graph.node(Action.OUTPUT, r.node.dtype, str(number), r.node, call))
            for number, r in enumerate(results)
        ]
        self._calls.append(MarkedCall(rule, outputs, mixes_elements, origin))
        return outputs

    def copied(self, call: Node, change: Callable[[Node], Node]) -> Node:
        """For a copy of the call's outputs. Its rule has nodes of its own, which change too."""
        marked, origin = self.of(call), self.of(call).origin

        def rule(cotangents: Sequence[Value], number: int) -> Contribution:
            found = marked.rule(cotangents, number)
            return replace(found, value=changed_value(found.value, change))

        if isinstance(origin, Inlined):
            arguments = {name: changed(each, change) for name, each in origin.arguments.items()}
            origin = replace(origin, arguments=arguments)
        inputs = [*map(change, call.inputs)]
        self._calls.append(replace(marked, rule=rule, origin=origin))
        return self.graph.node(Action.CALL, FLOAT64, str(len(self._calls) - 1), *inputs)

    def constant(self, value: Typed) -> Typed:
        """Nothing goes back through it."""

        def rule(*_: object) -> Contribution:
            raise AssertionError("it has no arguments")

        return self.mark([value], [], rule, mixes_elements=False)[0]
