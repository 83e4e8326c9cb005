"""Does in the bodies of loops what lowering does around them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ..ir.decisions import decided
from ..ir.graph import LOOPS, Action, Graph, Node, walk
from ..ir.loops import Loop, opened
from .refusals import guarded_count, split_off_refusals


def with_loops_trimmed(graph: Graph, roots: Sequence[Node]) -> list[Node]:
    """Each body has no marks, guards or decided tests, and carries only what the roots need."""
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
    roots, refusals = split_off_refusals(graph, with_loops_trimmed(graph, decided(graph, roots)))
    count = guarded_count(graph, loop.count, refusals)
    count, *roots = graph.substituted([count, *roots], {new: old for old, new in stand_ins.items()})
    return replace(loop, count=count, body=body.with_roots(roots)).pruned(range(body.result_count))
