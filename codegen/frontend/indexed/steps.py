"""Writes out the totals over a recurrence's earlier steps, so that each has a literal distance."""

from collections.abc import Callable, Collection
from functools import cache, partial, reduce

from ...ir.graph import Action, Node, walk
from ...ir.indexed.equations import Equation
from ...ir.indexed.simplify import literal_range
from ...ir.indexed.space import COMBINING
from .builder import IndexedBuilder

MOST_STEPS = 32


def with_steps_written_out(
    builder: IndexedBuilder, equation: Equation, cycle: Collection[Equation]
) -> Equation:
    """One equation of the cycle. A mean or a logsumexp is made of simpler totals by now."""
    space, tensors = builder.space, {each.target for each in cycle}

    def is_over_steps(term: Node, counter: Node) -> bool:
        reads = (n for n in walk([term]) if n.action is Action.READ and n.label in tensors)
        moving = (space.free(subscript) for read in reads for subscript in read.inputs)
        return any(counter in free and not free.isdisjoint(equation.counters) for free in moving)

    @cache
    def unrolled(node: Node) -> Node:
        if node.action is not Action.TOTAL or node.label not in COMBINING:
            return node
        term, counter = node.inputs
        values = literal_range(counter) or ()
        if not 0 < len(values) <= MOST_STEPS or not is_over_steps(term, counter):
            return node
        terms = (_fixing(builder, counter, value)(term) for value in values)
        return reduce(partial(space.apply, COMBINING[node.label]), terms)

    rewritten = _rewriting(builder, unrolled)
    return equation.mapped(lambda roots: [*map(rewritten, roots)])


def _fixing(builder: IndexedBuilder, counter: Node, value: int) -> Callable[[Node], Node]:
    space = builder.space
    return _rewriting(
        builder,
        lambda node: space.integer(value) if node is counter else node,
        lambda node: node is counter or counter not in space.free(node),
    )


def _rewriting(
    builder: IndexedBuilder,
    change: Callable[[Node], Node],
    is_leaf: Callable[[Node], bool] = lambda _: False,
) -> Callable[[Node], Node]:
    """As `Space.rewrite`, but also in the gradient rule of each call that changes."""
    copied = cache(lambda call: builder.marks.copied(call, rewritten))

    def change_with_rule(old: Node, new: Node) -> Node:
        if old.action is Action.OUTPUT and new is not old:
            return builder.space.rebuilt(old, [new.inputs[0], copied(old.inputs[1])])
        return change(new)

    def rewritten(root: Node) -> Node:
        return builder.space.rewrite([root], change_with_rule, is_leaf)[0]

    return rewritten
