"""Differentiates loops.

One that each element goes through by itself carries, beside each state, its slope by each input.
That needs no record of the turns, so memory does not grow with them, and a `break` works as it is.
In a loop along the row each element has a slope by every other, so there the turns are gone back
through.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce

from ..ir.decisions import truths
from ..ir.dtypes import BOOL, DType
from ..ir.graph import Action, Body, Graph, Node, walk
from ..ir.loops import Loop

# The slopes of a node of the body, by those of these leaves that it depends on.
Slopes = Callable[[Node, Sequence[Node]], Mapping[Node, Node]]
# The cotangents of those leaves that have one, given those of some nodes of the body.
Shares = Callable[[Sequence[tuple[Node, Node]], Sequence[Node]], Mapping[Node, Node]]


def with_slopes(
    graph: Graph, loop: Loop, active: set[Node], slopes_of: Slopes
) -> tuple[Loop, list[tuple[int, Node]]]:
    """The loop with further results, each the slope of a state by an input, and which those are."""
    body = loop.body
    fixed = [node for node in body.fixed if node in active]
    states = _varying(loop, active)
    nexts = dict(zip(body.states, body.nexts, strict=True))
    slopes = {s: _without_ones(graph, slopes_of(nexts[s], [*states, *fixed])) for s in states}
    starts = dict(zip(body.states, loop.starts, strict=True))

    inputs = {s: dict.fromkeys(n for n in (starts[s], *slopes[s]) if n in active) for s in states}
    for _ in states:
        for state in states:
            inputs[state] |= {n: None for other in slopes[state] for n in inputs.get(other, ())}
    carried = {(s, n): graph.variable(s.dtype, s.level) for s in states for n in inputs[s]}
    for (state, source), variable in carried.items():
        graph.names[variable] = f"{_name_of(graph, state)}_by_{_name_of(graph, source)}"

    def following(state: Node, source: Node) -> Node:
        terms = [
            product(graph, slope, carried[other, source], state.dtype)
            for other, slope in slopes[state].items()
            if (other, source) in carried
        ]
        terms += [graph.cast(slopes[state][source], state.dtype)] if source in slopes[state] else []
        zero = graph.node(Action.CONSTANT, state.dtype, "0")
        return reduce(lambda a, b: graph.node(Action.APPLY, a.dtype, "add", a, b), terms or [zero])

    firsts = (graph.node(Action.CONSTANT, s.dtype, str(int(n is starts[s]))) for s, n in carried)
    extended = Body(
        body.turn,
        (*body.states, *carried.values()),
        (*body.nexts, *(following(*pair) for pair in carried)),
        body.stop,
        len(body.states) + len(carried),
    )
    pairs = [(body.states.index(state), source) for state, source in carried]
    return Loop(loop.count, (*loop.starts, *firsts), extended), pairs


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
