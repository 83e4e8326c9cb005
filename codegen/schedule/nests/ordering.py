"""Gives a sum the same bits wherever it is computed, if a formula compares it.

The order of a sum's terms depends on the loops around it. So `score[i, j] == best[i]` might never
hold, though `best` is the largest score, and a gradient would not find the term that a maximum
chose. Such a sum is added one term at a time, and in float64 in place of blocks.
"""

from collections import Counter
from collections.abc import Hashable

from ...ir.dtypes import BOOL, FLOAT32, FLOAT64
from ...ir.graph import Action, Level, Node, walk
from ...ir.indexed.equations import System
from ...ir.indexed.space import totals_in

IN_ORDER = "in order"  # In the label of such a total.


def fix_compared_sums(system: System) -> System:
    space, compared = system.space, set[Hashable]()
    uses = Counter(_likeness(t) for each in system.equations for t in totals_in(each.roots))
    for node in walk(root for equation in system.equations for root in equation.roots):
        is_test = node.action is Action.APPLY and node.dtype is BOOL and len({*node.inputs}) == 2
        if is_test and all(n.level > Level.UNIFORM and not n.dtype.is_exact for n in node.inputs):
            compared.update(key for key in map(_likeness, totals_in(node.inputs)) if uses[key] > 1)

    def change(old: Node, new: Node) -> Node:
        is_rounded = old.label in ("sum", "prod") and not old.dtype.is_exact
        if old.action is not Action.TOTAL or not is_rounded or _likeness(old) not in compared:
            return new
        term, counter = new.inputs
        wide = space.graph.cast(term, FLOAT64 if term.dtype is FLOAT32 else term.dtype)
        return space.graph.cast(space.total(f"{new.label} {IN_ORDER}", wide, counter), new.dtype)

    equations = (
        each.mapped(lambda roots: space.rewrite(roots, change)) for each in system.equations
    )
    return system.with_equations(equations) if compared else system


def _likeness(total: Node) -> Hashable:
    """Equal for two totals that are the same but for where they are taken."""
    reads = (node.label for node in walk(total.inputs[:1], _is_read) if _is_read(node))
    return total.label, frozenset(reads)


def _is_read(node: Node) -> bool:
    return node.action is Action.READ
