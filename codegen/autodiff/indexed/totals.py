"""What share of a total's cotangent each of its terms gets."""

from collections.abc import Callable
from dataclasses import dataclass

from ...ir.dtypes import Kind
from ...ir.graph import Action, Node
from ...ir.indexed.space import Space

# Gets a name and a value that is the same for all the terms, and returns what stands for it.
Keep = Callable[[str, Node], Node]


@dataclass(frozen=True)
class Nest:
    """The totals that one generator's clauses make."""

    space: Space
    total: Node
    counters: tuple[Node, ...]
    tests: tuple[Node, ...]  # One for each counter.
    term: Node

    @property
    def kind(self) -> str:
        return self.total.label

    @staticmethod
    def of(space: Space, total: Node) -> "Nest":
        counters, tests, term = [], [], total
        while term.action is Action.TOTAL and term.label == total.label:
            term, counter = term.inputs
            counters.append(counter)
            tests.append(space.true)
            if term.label == "where" and term.inputs[2:] == (
                space.identity(total.label, term.dtype),
            ):
                tests[-1], term = term.inputs[:2]
            if total.label == "sum":  # An inner one may not vary with this counter.
                break
        return Nest(space, total, tuple(counters), tuple(tests), term)

    def over(self, kind: str, term: Node) -> Node:
        """Another total, with the same clauses."""
        for counter, test in zip(self.counters[::-1], self.tests[::-1], strict=True):
            term = self.space.total(kind, self.space.filtered(kind, test, term), counter)
        return term

    def count(self, test: Node) -> Node:
        one = self.space.constant(1, self.term.dtype)
        return self.over("sum", self.space.filtered("sum", test, one))

    @staticmethod
    def is_chosen(space: Space, term: Node, extreme: Node) -> Node:
        is_nan = space.compare("not_equal", term, term)
        return space.any_of([space.compare("equal", term, extreme), is_nan])


def share_of_term(nest: Nest, seed: Node, keep: Keep) -> tuple[Node, list[Node]]:
    """With the tests that a term must pass to get it."""
    space = nest.space
    if nest.kind == "sum":
        return seed, []
    if nest.kind == "prod":
        others = _among_zeros if nest.term.dtype.kind == Kind.COMPLEX else _product_of_others
        return space.apply("multiply", seed, others(nest, keep)), []
    is_chosen = Nest.is_chosen(space, nest.term, nest.total)
    return keep("share", space.apply("divide", seed, nest.count(is_chosen))), [is_chosen]


def _among_zeros(nest: Nest, keep: Keep) -> Node:
    """The product of the other terms, for those that have no order."""
    space, term = nest.space, nest.term
    zero, one = (space.constant(number, term.dtype) for number in (0, 1))
    is_zero = space.compare("equal", term, zero)
    factor = space.where(is_zero, one, term)
    rest, zeros = keep("others", nest.over("prod", factor)), keep("zeros", nest.count(is_zero))
    has_no_other = space.compare("equal", zeros, space.where(is_zero, one, zero))
    return space.where(has_no_other, space.apply("divide", rest, factor), zero)


def _product_of_others(nest: Nest, keep: Keep) -> Node:
    """A product that is 0 or out of range comes back without its most extreme factor."""
    space, apply, term = nest.space, nest.space.apply, nest.term
    zero, one = (space.constant(number, term.dtype) for number in (0, 1))
    size, sign = apply("abs", term), apply("copysign", one, term)
    is_large = space.compare("less_equal", one, apply("abs", nest.total))
    pivot = keep("pivot", space.where(is_large, nest.over("max", size), nest.over("min", size)))
    is_pivot = space.compare("equal", size, pivot)
    further_pivots = apply("pow", pivot, apply("subtract", nest.count(is_pivot), one))
    rest = nest.over("prod", space.where(is_pivot, sign, term))
    others = keep("others", apply("multiply", rest, further_pivots))
    ratio = space.where(is_pivot, sign, apply("divide", pivot, term))
    return space.where(space.compare("equal", ratio, zero), zero, apply("multiply", others, ratio))
