"""Loops that are not unrolled.

A LOOP node's inputs are its number of turns, what it starts from, and all else that its body reads.
The body is kept apart, under the node's label, so other passes take a loop for any function of its
inputs. A RESULT node is one of the values that it ends with.

Each element goes through a LOOP by itself. The turns of a ROW_LOOP go along the row. Its gradient
is another, which runs in reverse and can RECALL what a state was before a turn, from its HISTORY.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from .decisions import decided
from .dtypes import FLOAT64
from .graph import LOOPS, Action, Graph, Node, walk


@dataclass(frozen=True)
class Body:
    """One turn. Afterwards the states have their next values, and the loop ends if `stop` holds."""

    turn: Node  # From 0.
    states: tuple[Node, ...]
    nexts: tuple[Node, ...]
    stop: Node
    result_count: int  # The later states only serve these.
    along_rows: bool = False  # Then a state keeps its value by itself, once `stop` has held.
    is_reversed: bool = False

    @property
    def can_break(self) -> bool:
        return self.stop.action is not Action.CONSTANT or self.stop.label != "False"

    @property
    def roots(self) -> tuple[Node, ...]:
        return *self.nexts, self.stop

    @cached_property
    def inner(self) -> dict[Node, None]:
        """What is computed at each turn, inputs first."""
        nodes, varying = walk(self.roots), {self.turn, *self.states}
        for node in nodes:
            if not varying.isdisjoint(node.inputs):
                varying.add(node)
        # A call's mark is no value, so it cannot be handed in.
        varying.update([node.inputs[1] for node in varying if node.action is Action.OUTPUT])
        return dict.fromkeys(node for node in nodes if node.inputs and node in varying)

    @cached_property
    def fixed(self) -> tuple[Node, ...]:
        """What it reads from outside, but for constants."""
        read = dict.fromkeys([*(n for node in self.inner for n in node.inputs), *self.roots])
        own = {self.turn, *self.states, *self.inner}
        return tuple(n for n in read if n not in own and n.action is not Action.CONSTANT)

    @property
    def parameters(self) -> tuple[Node, ...]:
        return self.turn, *self.states, *self.fixed

    @cached_property
    def digest(self) -> str:
        """The same for two bodies that compute the same, in any graph."""
        nodes = dict.fromkeys([*self.parameters, *walk(self.roots, self.is_outer)])
        numbers = {node: number for number, node in enumerate(nodes)}
        outline = [
            (n.action, n.label, n.dtype.name, *map(numbers.get, n.inputs))
            if n in self.inner or n.action is Action.CONSTANT
            else (n.dtype.name, n.level if self.along_rows else None)
            for n in nodes
        ]
        text = repr((outline, [*map(numbers.get, self.roots)], self.result_count, self.is_reversed))
        return hashlib.sha256(text.encode()).hexdigest()

    def is_outer(self, node: Node) -> bool:
        return node not in self.inner

    def with_roots(self, roots: Sequence[Node]) -> "Body":
        return replace(self, nexts=tuple(roots[:-1]), stop=roots[-1])


@dataclass(frozen=True)
class Loop:
    """A LOOP node laid open: its body reads the nodes around it."""

    count: Node  # The same for every element. With less than 1, there is no turn.
    starts: tuple[Node, ...]
    body: Body

    def closed(self, graph: Graph) -> Node:
        body = self.body
        graph.bodies.setdefault(body.digest, body)
        action = Action.ROW_LOOP if body.along_rows else Action.LOOP
        return graph.node(action, FLOAT64, body.digest, self.count, *self.starts, *body.fixed)

    def results(self, graph: Graph) -> list[Node]:
        return results_of(graph, self.closed(graph))

    def pruned(self, wanted: Iterable[int]) -> "Loop":
        """With these states for results, and only those others that they need."""
        body, kept = self.body, list(wanted)
        result_count, numbers = len(kept), {state: n for n, state in enumerate(body.states)}
        while True:
            read = walk([*(body.nexts[n] for n in kept), body.stop], body.is_outer)
            if not (new := [numbers[n] for n in read if n in numbers and numbers[n] not in kept]):
                break
            kept += sorted(new)
        starts, states, nexts = (
            tuple(nodes[n] for n in kept) for nodes in (self.starts, body.states, body.nexts)
        )
        body = replace(body, states=states, nexts=nexts, result_count=result_count)
        return Loop(self.count, starts, body)


def opened(graph: Graph, node: Node) -> Loop:
    body, (count, *given) = graph.bodies[node.label], node.inputs
    starts, fixed = given[: len(body.states)], given[len(body.states) :]
    roots = graph.substituted(body.roots, dict(zip(body.fixed, fixed, strict=True)))
    return Loop(count, tuple(starts), body.with_roots(roots))


def results_of(graph: Graph, loop: Node) -> list[Node]:
    body = graph.bodies[loop.label]
    states = body.states[: body.result_count]
    return [graph.node(Action.RESULT, s.dtype, str(n), loop) for n, s in enumerate(states)]


def everything_in(
    graph: Graph, roots: Iterable[Node], is_leaf: Callable[[Node], bool] = lambda _: False
) -> Iterator[Node]:
    """As `walk`, with the nodes in the bodies of loops."""
    for node in walk(roots, is_leaf):
        yield node
        if node.action in LOOPS:
            body = graph.bodies[node.label]
            yield from everything_in(graph, body.roots, body.is_outer)


def with_loops_trimmed(graph: Graph, roots: Sequence[Node]) -> list[Node]:
    """Each body is without marks and decided tests, and carries only what the roots need."""
    nodes = walk(roots)
    if all(node.action not in LOOPS for node in nodes):
        return list(roots)
    needed = set(roots)
    ends: dict[Node, list[Node]] = defaultdict(list)  # What is read of each loop.
    trimmed: dict[Node, tuple[Loop, list[int]]] = {}
    for node in filter(needed.__contains__, reversed(nodes)):
        inputs = node.inputs
        if node.action in (Action.RESULT, Action.HISTORY):
            ends[inputs[0]].append(node)
        elif node.action in LOOPS:
            wanted = sorted({int(end.label) for end in ends[node]})
            loop = _trimmed(graph, opened(graph, node).pruned(wanted))
            trimmed[node] = loop, wanted
            inputs = (*walk([loop.count, *loop.starts, *loop.body.fixed]),)
        needed.update(inputs)

    new_ends: dict[Node, Node] = {}
    for old, (loop, wanted) in reversed(trimmed.items()):
        (new,) = graph.substituted([loop.closed(graph)], new_ends)
        for end in ends[old]:
            new_ends[end] = graph.node(
                end.action, end.dtype, str(wanted.index(int(end.label))), new
            )
    return graph.substituted(roots, new_ends)


def _trimmed(graph: Graph, loop: Loop) -> Loop:
    """What the body reads from outside is hidden meanwhile, so that it stays as it is."""
    body = loop.body
    stand_ins = {node: graph.variable(node.dtype, node.level) for node in body.fixed}
    roots = graph.without(Action.OUTPUT, graph.substituted(body.roots, stand_ins))
    roots = roots if body.along_rows else graph.without(Action.RARE, roots)
    roots = with_loops_trimmed(graph, decided(graph, roots))
    roots = graph.substituted(roots, {new: old for old, new in stand_ins.items()})
    return replace(loop, body=body.with_roots(roots)).pruned(range(body.result_count))
