"""Writes out a total of a recurrence's earlier steps, so that each has a literal distance."""

from collections.abc import Callable, Collection
from functools import cache, partial, reduce

from ...ir.graph import Action, Node, walk
from ...ir.indexed.equations import Equation
from ...ir.indexed.simplify import literal_range
from ...ir.indexed.space import COMBINING
from .builder import IndexedBuilder

_MOST_STEPS = 32


def with_steps_written_out(builder: IndexedBuilder, equation: Equation) -> Equation:
    space = builder.space

    def is_over_steps(total: Node) -> bool:
        term, counter = total.inputs
        own = (n for n in walk([term]) if n.action is Action.READ and n.label == equation.target)
        pairs = (
            pair for read in own for pair in zip(read.inputs, equation.subscripts, strict=False)
        )
        return any({counter, written} <= space.free(used) for used, written in pairs)

    def unroll(kinds: Collection[str], _: Node, node: Node) -> Node:
        # In pairs, an extreme's ties would not split its gradient evenly. A constant has none.
        if node.action is Action.OUTPUT and not node.inputs[1].inputs:
            (value,) = space.rewrite(node.inputs[:1], partial(unroll, COMBINING))
            return space.rebuilt(node, [value, node.inputs[1]])
        if node.action is not Action.TOTAL or node.label not in kinds:
            return node
        term, counter = node.inputs
        values = literal_range(counter) or ()
        if not 0 < len(values) <= _MOST_STEPS or not is_over_steps(node):
            return node
        terms = (_fixing(builder, counter, value)(term) for value in values)
        return reduce(partial(space.apply, COMBINING[node.label]), terms)

    return equation.mapped(lambda roots: space.rewrite(roots, partial(unroll, ("sum", "prod"))))


def _fixing(builder: IndexedBuilder, counter: Node, value: int) -> Callable[[Node], Node]:
    """As `Space.substitute`, but also in the gradient rules of the calls that it copies."""
    space = builder.space
    copied = cache(lambda call: builder.marks.copied(call, fixed))

    def change(old: Node, new: Node) -> Node:
        if old.action is Action.OUTPUT and counter in space.free(old):
            return space.rebuilt(old, [new.inputs[0], copied(old.inputs[1])])
        return space.integer(value) if old is counter else new

    def is_leaf(node: Node) -> bool:
        return node is counter or counter not in space.free(node)

    def fixed(root: Node) -> Node:
        return space.rewrite([root], change, is_leaf)[0]

    return fixed
