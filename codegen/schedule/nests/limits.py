"""Turns tests of a counter into limits on its loop, so that the loop's body has none."""

from ...ir.graph import Node
from ...ir.indexed.positions import is_tame
from ...ir.indexed.space import Space
from .instructions import Limits


def limits_on(space: Space, counter: Node, test: Node) -> Limits:
    """Those that say the same as the test, or none."""
    positions, limits = space.positions, Limits()
    for form in positions.inequalities(test):
        factor, rest = form.terms.get(counter, 0), form.without(counter)
        is_apart = all(is_tame(atom) and counter not in space.free(atom) for atom in rest.terms)
        if not factor or not is_tame(counter) or not is_apart:
            return Limits()
        quotient = positions.node_of(rest)
        if abs(factor) > 1:
            quotient = positions.apply("floor_divide", quotient, space.integer(abs(factor)))
        if factor > 0:
            limits += Limits(lows=(positions.apply("negative", quotient),))
        else:
            limits += Limits(highs=(positions.apply("add", quotient, space.integer(1)),))
    return limits
