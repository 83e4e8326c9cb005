"""Differentiates loops.

One that each element goes through by itself carries, beside each state, its slope by each input.
That needs no record of the turns, so memory does not grow with them, and a `break` works as it is.
In a loop along the row each element has a slope by every other, so there the turns are gone back
through.

A slope is what a cotangent of 1 gives the input. A complex state has a second one, for a cotangent
of 1j, since a turn need not be holomorphic.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce

from ..ir.decisions import truths
from ..ir.dtypes import BOOL, DType, Kind, of_kind
from ..ir.graph import Action, Body, Graph, Node, walk
from ..ir.loops import Loop

_PARTS = {"1": "real", "1j": "imag"}  # By the spelling of each unit.

# The slopes of a node of the body for a unit, by those of these leaves that it depends on.
Slopes = Callable[[Node, Node, Sequence[Node]], Mapping[Node, Node]]
# The cotangents of those leaves that have one, given those of some nodes of the body.
Shares = Callable[[Sequence[tuple[Node, Node]], Sequence[Node]], Mapping[Node, Node]]


def with_slopes(
    graph: Graph, loop: Loop, active: set[Node], slopes_of: Slopes
) -> tuple[Loop, list[tuple[int, str, Node]]]:
    """The loop with further results, each a slope, and the state, unit and input of each."""
    body = loop.body
    fixed = [node for node in body.fixed if node in active]
    states = _varying(loop, active)
    nexts = dict(zip(body.states, body.nexts, strict=True))
    starts = dict(zip(body.states, loop.starts, strict=True))
    slopes = {
        (s, unit): _without_ones(
            graph, slopes_of(nexts[s], graph.node(Action.CONSTANT, s.dtype, unit), states + fixed)
        )
        for s in states
        for unit in _units(s)
    }

    read = {s: [node for unit in _units(s) for node in slopes[s, unit]] for s in states}
    inputs = {s: dict.fromkeys(n for n in (starts[s], *read[s]) if n in active) for s in states}
    for _ in states:
        for state in states:
            inputs[state] |= {n: None for other in read[state] for n in inputs.get(other, ())}
    carried = {
        (s, unit, n): graph.variable(_slope_dtype(s, n), s.level)
        for s, unit in slopes
        for n in inputs[s]
    }
    for (state, unit, source), variable in carried.items():
        name = _name_of(graph, state) + f"_{_PARTS[unit]}" * (state.dtype.kind == Kind.COMPLEX)
        graph.names[variable] = f"{name}_by_{_name_of(graph, source)}"

    def following(state: Node, unit: str, source: Node) -> Node:
        own, dtype = slopes[state, unit], _slope_dtype(state, source)
        terms = [
            product(graph, part_along(graph, slope, each), carried[other, each, source], dtype)
            for other, slope in own.items()
            for each in _units(other)
            if (other, each, source) in carried
        ]
        terms += [graph.cast(own[source], dtype)] if source in own else []
        zero = graph.node(Action.CONSTANT, dtype, "0")
        return reduce(lambda a, b: graph.node(Action.APPLY, a.dtype, "add", a, b), terms or [zero])

    firsts = (
        graph.node(Action.CONSTANT, variable.dtype, unit if source is starts[state] else "0")
        for (state, unit, source), variable in carried.items()
    )
    extended = Body(
        body.turn,
        (*body.states, *carried.values()),
        (*body.nexts, *(following(*key) for key in carried)),
        body.stop,
        len(body.states) + len(carried),
    )
    keys = [(body.states.index(state), unit, source) for state, unit, source in carried]
    return Loop(loop.count, (*loop.starts, *firsts), extended), keys


def part_along(graph: Graph, cotangent: Node, unit: str) -> Node:
    """The real number by which the cotangent has that unit."""
    if cotangent.dtype.kind != Kind.COMPLEX:
        return cotangent
    return graph.node(Action.APPLY, of_kind(Kind.FLOAT, cotangent.dtype), _PARTS[unit], cotangent)


def _units(node: Node) -> list[str]:
    return [*_PARTS] if node.dtype.kind == Kind.COMPLEX else ["1"]


def _slope_dtype(state: Node, source: Node) -> DType:
    return of_kind(source.dtype.kind, state.dtype)


def in_reverse(
    graph: Graph,
    loop: Loop,
    active: set[Node],
    cotangents: Mapping[int, Node],
    shares_of: Shares,
) -> list[tuple[Node, Node]]:
    """Each active input of a loop along the row, with its cotangent."""
    body, varying = loop.body, _varying(loop, active)
    numbers = {state: number for number, state in enumerate(body.states)}
    leaves = [*varying, *(each for each in body.fixed if each in active)]
    carried = {leaf: graph.variable(leaf.dtype, leaf.level) for leaf in leaves}
    for leaf, variable in carried.items():
        graph.names[variable] = f"grad_{_name_of(graph, leaf)}"
    shares = shares_of([(body.nexts[numbers[s]], carried[s]) for s in varying], leaves)

    starts, nexts = [], []
    for leaf in leaves:
        zero = graph.node(Action.CONSTANT, leaf.dtype, "0")
        share = shares.get(leaf, zero)
        starts.append(cotangents.get(numbers.get(leaf, -1), zero))
        total = graph.node(Action.APPLY, leaf.dtype, "add", carried[leaf], share)
        nexts.append(share if leaf in numbers else total)
    whole = loop.closed(graph)
    histories = {s: graph.node(Action.HISTORY, s.dtype, str(n), whole) for s, n in numbers.items()}
    recalled = {
        s: graph.node(Action.RECALL, s.dtype, "", h, body.turn) for s, h in histories.items()
    }
    states, nexts = tuple(carried.values()), graph.substituted(nexts, recalled)
    back = Body(body.turn, states, tuple(nexts), truths(graph)[1], result_count=len(states))
    back = replace(back, along_rows=True, is_reversed=True)
    ends = Loop(loop.count, tuple(starts), back).results(graph)
    sources = [loop.starts[numbers[leaf]] if leaf in numbers else leaf for leaf in leaves]
    return [(source, end) for source, end in zip(sources, ends, strict=True) if source in active]


def _name_of(graph: Graph, node: Node) -> str:
    return node.label if node.action is Action.OPERAND else graph.names.get(node, "input")


def product(graph: Graph, first: Node, second: Node, dtype: DType) -> Node:
    """0 if either is, since a path that is not taken counts for nothing, whatever lies on it."""
    zero = graph.node(Action.CONSTANT, dtype, "0")
    first, second = graph.cast(first, dtype), graph.cast(second, dtype)
    if _is_one(first):
        return second
    tests = (graph.node(Action.APPLY, BOOL, "equal", factor, zero) for factor in (first, second))
    is_zero = graph.node(Action.APPLY, BOOL, "bitwise_or", *tests)
    plain = graph.node(Action.APPLY, dtype, "multiply", first, second)
    return graph.node(Action.APPLY, dtype, "where", is_zero, zero, plain)


def _without_ones(graph: Graph, slopes: Mapping[Node, Node]) -> dict[Node, Node]:
    """The rules multiply by a cotangent, which for a slope is 1."""
    plain: dict[Node, Node] = {}
    for node in walk(slopes.values()):
        if node.label == "multiply" and _is_one(node.inputs[0]):
            plain[node] = graph.substituted(node.inputs[1:], plain)[0]
    return dict(zip(slopes, graph.substituted([*slopes.values()], plain), strict=True))


def _is_one(node: Node) -> bool:
    return node.action is Action.CONSTANT and node.label == "1"


def _varying(loop: Loop, active: set[Node]) -> list[Node]:
    """The states that depend smoothly on an active input."""
    body, varying = loop.body, set(active)
    for _ in body.states:
        for state, start, following in zip(body.states, loop.starts, body.nexts, strict=True):
            read = walk([following], lambda node: node.dtype.is_exact or body.is_outer(node))
            if not state.dtype.is_exact and not varying.isdisjoint([start, *read]):
                varying.add(state)
    return [state for state in body.states if state in varying]
