"""Types a loop that is not unrolled."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from ..ir.bounds import Bounds, hull
from ..ir.builder import Builder
from ..ir.decisions import truths
from ..ir.dtypes import BOOL, INT64
from ..ir.graph import ROW_ACTIONS, Action, Body, Graph, Level, Node
from ..ir.loops import Loop
from ..ir.shifts import as_shift
from ..ir.values import MisuseError, Number, Value
from ..limits import LONGEST_UNROLLED_FOR_GRADIENT
from .carrying import Carried

_MOST_ROUNDS = 16

Values = Mapping[str, Value]
# Takes the values at its start, the counter, and perhaps a test on which the loop ends before it.
# Gives the values at its end, and whether the loop then stops.
Turn = Callable[[Values, Number, Value | None], tuple[Values, Value]]


@dataclass(frozen=True)
class Range:
    low: Number
    high: Number
    step: int

    def count(self, builder: Builder) -> Value:
        apply, one = builder.apply, builder.literal(1)
        first, last = (self.low, self.high) if self.step > 0 else (self.high, self.low)
        reach = last if first.literal == 0 else apply("subtract", last, first)
        if abs(self.step) == 1:
            return reach
        steps = apply(
            "floor_divide", apply("subtract", reach, one), builder.literal(abs(self.step))
        )
        return apply("add", steps, one)

    def at(self, builder: Builder, turn: Node) -> Number:
        value: Value = builder.numbers.of(turn)
        if self.step != 1:
            value = builder.apply("multiply", value, builder.literal(self.step))
        if self.low.literal != 0:
            value = builder.apply("add", self.low, value)
        assert isinstance(value, Number)
        first = self.low.bounds
        last = self.high.bounds.high - 1 if self.step > 0 else self.high.bounds.low + 1
        return builder.numbers.of(
            builder.numbers.low_bits(value), hull([first, Bounds(last, last)])
        )


class Repetition:
    def __init__(self, builder: Builder, span: Range) -> None:
        self.builder = builder
        self.graph = builder.graph
        self.span = span
        self.count = span.count(builder)
        self.count_node = builder.convert(self.count, INT64).node
        literal = self.count.literal if isinstance(self.count, Number) else None
        self.is_literal = literal is not None
        self.may_unroll = isinstance(literal, int) and literal <= LONGEST_UNROLLED_FOR_GRADIENT

    def run(self, starts: Values, type_turn: Turn) -> dict[str, Value]:
        """The values after the loop. One with no start is there only if the range is literal."""
        builder, turn = self.builder, self.turn()
        is_own_count = self.count_node.level > Level.UNIFORM
        is_over = builder.apply("less_equal", self.count, builder.numbers.of(turn))

        # A name keeps one type, so the body is typed until that settles. The first rounds have the
        # real values, in which a literal can still take any dtype.
        carried = {name: Carried.of(value) for name, value in starts.items()}
        values, has_variables = dict(starts), False
        for _ in range(_MOST_ROUNDS):
            given = {name: self.variables(name, carried[name]) for name in starts if has_variables}
            values |= {name: carried[name].value(builder, given[name]) for name in given}
            nexts, stop = type_turn(values, self.counter(turn), is_over if is_own_count else None)
            ends = builder.convert(stop, BOOL).node
            wider = {n: carried[n].widened(values[n], nexts[n], ends.level) for n in starts}
            if wider == carried and has_variables:
                break
            has_variables |= wider == carried
            carried, values = wider, {name: nexts[name] for name in starts}
        else:
            raise MisuseError("the dtypes that this loop carries keep changing; cast them")

        starts = dict(starts)
        for name, value in nexts.items() if self.is_literal else ():
            if name not in starts:
                starts[name] = builder.literal(False)
                carried[name] = Carried.of(value).widened(value, value, ends.level)
                given[name] = self.variables(name, carried[name])

        def nodes(values: Values) -> tuple[Node, ...]:
            return tuple(n for name in given for n in carried[name].nodes(builder, values[name]))

        states = tuple(node for variables in given.values() for node in variables)
        body = Body(turn, states, nodes(nexts), ends, len(states))
        most = builder.numbers.constant(2**63 - 1, INT64) if is_own_count else self.count_node
        results = self.results(Loop(most, nodes(starts), body))
        return {n: carried[n].value(builder, [results[v] for v in given[n]]) for n in given}

    def turn(self) -> Node:
        return self._named(self.graph.variable(INT64, Level.ROW), "turn")

    def counter(self, turn: Node) -> Number:
        return self.span.at(self.builder, turn)

    def variables(self, name: str, carried: Carried) -> list[Node]:
        return [self._named(self.graph.variable(d, carried.level), name) for d in carried.kept]

    def _named(self, variable: Node, name: str) -> Node:
        self.graph.names[variable] = name
        return variable

    def results(self, loop: Loop) -> dict[Node, Node]:
        """For each state. Those that are one for a row get a loop by themselves, and so stay so."""
        if any(node.action in ROW_ACTIONS for node in loop.body.inner):
            return dict(
                zip(loop.body.states, self._along_rows(loop).results(self.graph), strict=False)
            )
        results: dict[Node, Node] = {}
        for level in Level:
            if own := {n: s for n, s in enumerate(loop.body.states) if s.level == level}:
                results |= zip(own.values(), loop.pruned(own).results(self.graph), strict=True)
        return results

    def _along_rows(self, loop: Loop) -> Loop:
        graph, body = self.graph, replace(loop.body, along_rows=True)
        if self.may_unroll and any(_needs_row_sum(graph, node) for node in body.inner):
            raise MisuseError("it has a gradient only if it is unrolled")
        if not body.can_break:
            return replace(loop, body=body)
        has_left = self._named(graph.variable(BOOL, max(body.stop.level, Level.ROW)), "has_left")
        stop = graph.node(Action.APPLY, BOOL, "bitwise_or", has_left, body.stop)
        pairs = zip(body.states, body.nexts, strict=True)
        nexts = (graph.node(Action.APPLY, s.dtype, "where", has_left, s, n) for s, n in pairs)
        body = replace(body, states=(*body.states, has_left), nexts=(*nexts, stop), stop=stop)
        return Loop(loop.count, (*loop.starts, truths(graph)[1]), body)


def _needs_row_sum(graph: Graph, node: Node) -> bool:
    """For its gradient, which a loop's body cannot have."""
    if node.action is Action.GATHER and node.level == Level.ELEMENT:
        return as_shift(graph, node.inputs[1]) is None
    return node.action is Action.SCAN
