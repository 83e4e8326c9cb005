"""Loops that are not unrolled.

A LOOP node's inputs are its number of turns, what it starts from, and all else that its body reads.
The body is kept apart, under the node's label, so other passes take a loop for any function of its
inputs. A RESULT node is one of the values that it ends with.

Each element goes through a LOOP by itself. The turns of a ROW_LOOP go along the row. Its gradient
is another, which runs in reverse and can RECALL what a state was before a turn, from its HISTORY.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from .dtypes import FLOAT64
from .graph import LOOPS, Action, Body, Graph, Node, walk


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
