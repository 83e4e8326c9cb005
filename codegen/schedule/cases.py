"""Gives each side of a test on attributes a kernel of its own, where the other side is costly."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..ir.decisions import decided, truths
from ..ir.dtypes import BOOL
from ..ir.graph import LOOPS, ROW_ACTIONS, Action, Graph, Level, Node, walk
from .costs import is_costly
from .trimming import with_loops_trimmed

# Each is compiled by itself. Past this, both sides of a test are computed.
MOST_CASES = 12


@dataclass(frozen=True)
class Case:
    condition: Node  # On attributes. The first case whose condition holds is the one to run.
    roots: list[Node]


def split_into_cases(graph: Graph, roots: Sequence[Node]) -> list[Case]:
    cases, unsplit = [Case(truths(graph)[0], list(roots))], [0]
    while unsplit and len(cases) < MOST_CASES:
        place = unsplit.pop(0)
        if sides := _best_split(graph, cases[place]):
            cases[place : place + 1] = sides
            unsplit = [n + (n > place) for n in unsplit] + [place, place + 1]
    return cases


def _best_split(graph: Graph, case: Case) -> list[Case] | None:
    """The one that repeats the least, which in a chain of choices is the first."""
    whole = _cost(graph, case.roots)
    splits = (
        [_given(graph, case, test, outcome) for outcome in (True, False)]
        for test in (_tests_in(graph, case.roots) if whole else ())
    )
    costed = (([_cost(graph, side.roots) for side in sides], sides) for sides in splits)
    useful = [(sum(costs), sides) for costs, sides in costed if min(costs) < whole]
    return min(useful, key=lambda pair: pair[0])[1] if useful else None


def _tests_in(graph: Graph, roots: Sequence[Node]) -> list[Node]:
    """The runtime chooses before it knows the length of a row."""
    choosers = [n for n in walk(roots) if n.label == "where" or n.action in LOOPS]
    read = (node for chooser in choosers for node in chooser.inputs if node.dtype is BOOL)
    parts = walk(read, lambda node: not node.label.startswith("bitwise_"))
    return [
        test
        for test in parts
        if test.dtype is BOOL and test.level == Level.UNIFORM and test not in truths(graph)
        if not test.label.startswith("bitwise_") and graph.count not in walk([test])
    ]


def _given(graph: Graph, case: Case, test: Node, outcome: bool) -> Case:
    both = graph.node(Action.APPLY, BOOL, "bitwise_and", case.condition, test)
    roots = with_loops_trimmed(graph, decided(graph, case.roots, {test: outcome}))
    return Case(decided(graph, [both])[0] if outcome else case.condition, roots)


def _cost(graph: Graph, roots: Sequence[Node]) -> int:
    """In costly operations that are not done just once. In a loop, each operation is one."""
    nodes = [node for node in walk(roots) if node.level > Level.UNIFORM]
    bodies = (graph.bodies[node.label] for node in nodes if node.action in LOOPS)
    steps = sum(node.action in ROW_ACTIONS and node.action is not Action.INDEX for node in nodes)
    costly = sum(node.level == Level.ELEMENT and is_costly(node) for node in nodes)
    return steps + costly + sum(len(body.inner) for body in bodies)
