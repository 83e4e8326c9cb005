"""Splits a row kernel into its passes along the row."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..ir.graph import Action, Graph, Node, walk
from ..ir.shifts import as_shift
from .rare_rows import split_off_rare_rows


@dataclass(frozen=True)
class Pass:
    number: int  # From 1. It can read the per-row values that take fewer passes.
    folds: Sequence[Node]
    stores: Sequence[tuple[int, Node]]  # Full-shape outputs, with their numbers.


@dataclass(frozen=True)
class Part:
    """Passes along a row, and then the stores of per-row outputs."""

    nodes: Sequence[Node]  # All that it reads or computes, inputs first.
    passes: Sequence[Pass]
    row_stores: Sequence[tuple[int, Node]]
    gate: Node | None = None  # If only rare rows need the part, whether a row is one.

    @cached_property
    def results(self) -> set[Node]:
        full = [store for one_pass in self.passes for store in one_pass.stores]
        return {node for _, node in (*full, *self.row_stores)}


def split_into_parts(
    graph: Graph, stores: Sequence[Node], per_row: Sequence[bool], loads: Collection[Node]
) -> list[Part]:
    """What is done for every row, and then perhaps what is done for rare ones."""
    split = split_off_rare_rows(graph, _with_shifts(graph, stores))
    tests = [split.is_rare] if split.is_rare else []
    ordinary = _part(dict(enumerate(split.ordinary)), per_row, tests, {*loads})
    changed = {n: node for n, node in enumerate(split.general) if node is not split.ordinary[n]}
    if not changed:
        return [ordinary]
    totals = [node for node in ordinary.nodes if node.action is Action.FOLD]
    return [ordinary, replace(_part(changed, per_row, [], {*loads, *totals}), gate=split.is_rare)]


def _with_shifts(graph: Graph, roots: Sequence[Node]) -> list[Node]:
    """A gather that can move whole runs gets its step's name, the index, and where it starts."""
    new: dict[Node, Node] = {}
    for node in walk(roots):
        inputs = [new[source] for source in node.inputs]
        if node.action is Action.GATHER and (shift := as_shift(graph, inputs[1])):
            index = graph.node(Action.INDEX, shift.start.dtype)
            step = "reverse" if shift.is_reversed else "shift"
            new[node] = graph.node(Action.GATHER, node.dtype, step, inputs[0], index, shift.start)
        else:
            new[node] = graph.rebuilt(node, inputs)
        if node in graph.names:
            graph.names.setdefault(new[node], graph.names[node])
    return [new[root] for root in roots]


def _part(
    stores: Mapping[int, Node], per_row: Sequence[bool], others: list[Node], known: set[Node]
) -> Part:
    """Each fold is in the first pass that can have it, and the stores are in the last."""
    nodes = walk([*stores.values(), *others], known.__contains__)
    folds = [node for node in nodes if node.action is Action.FOLD and node not in known]
    full = [(number, node) for number, node in stores.items() if not per_row[number]]
    numbers = sorted({fold.passes for fold in folds})
    if full:
        last = max([*numbers, *(node.passes + 1 for _, node in full)])
        numbers = sorted({*numbers, last})
    passes = [
        Pass(n, [fold for fold in folds if fold.passes == n], full * (n == numbers[-1]))
        for n in numbers
    ]
    return Part(nodes, passes, [store for store in stores.items() if per_row[store[0]]])
