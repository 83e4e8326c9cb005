"""Decides the tests that can be proved, and unrolls short literal ranges."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import takewhile

from ..dtypes import BOOL, INT64, Kind
from ..graph import Action, Node, walk
from .equations import Equation, System
from .facts import Facts
from .positions import literal_of
from .space import COMBINING, Space, kind_of, tested_inputs

_LONGEST_TOTAL = 8
_LONGEST_AXIS = 4
_MOST_COPIES = 16  # Of an equation.
_MOST_NODES = 2000  # In all the copies.


def literal_range(counter: Node) -> range | None:
    low, high = map(literal_of, counter.inputs)
    return None if low is None or high is None else range(low, high)


def is_unrolled(counter: Node) -> bool:
    """Whether a total over it is, unless its term is huge."""
    values = literal_range(counter)
    return values is not None and len(values) <= _LONGEST_TOTAL


def simplify(system: System) -> System:
    """Its totals must be closed."""
    facts = Facts(system)
    copies = (copy for each in system.equations for copy in _unrolled(system.space, each, 1))
    equations = (simplify_equation(equation, facts) for equation in copies)
    kept = (equation for equation in equations if equation.condition is not system.space.false)
    return system.with_equations(kept).without_dead()


def simplify_equation(equation: Equation, facts: Facts) -> Equation:
    condition = simplest(equation.condition, facts.within(*equation.counters))
    inner = facts.within(*equation.counters).assuming(condition)
    value, *subscripts = (simplest(node, inner) for node in (equation.value, *equation.subscripts))
    return replace(equation, condition=condition, value=value, subscripts=tuple(subscripts))


def _unrolled(space: Space, equation: Equation, copies: int) -> Iterator[Equation]:
    """One for each position along a short axis, so that they share what they have in common."""
    for counter in () if equation.is_scatter else reversed(equation.counters):
        values = literal_range(counter)
        if values is None or len(values) > _LONGEST_AXIS or counter not in equation.subscripts:
            continue
        copies *= len(values)
        if copies <= _MOST_COPIES and len(values) * len(walk(equation.roots)) <= _MOST_NODES:
            for value in values:
                fixed = partial(space.substitute, values={counter: space.integer(value)})
                yield from _unrolled(space, equation.mapped(fixed), copies)
            return
    yield equation


def simplest(root: Node, facts: Facts) -> Node:
    known, names = facts.simplest, facts.space.graph.names
    for node in walk([root], lambda node: node in known or facts.learns_in(node)):
        if node not in known:
            known[node] = _step(node, facts)
            if node in names and known[node].inputs:
                names.setdefault(known[node], names[node])
    return known[root]


def _step(node: Node, facts: Facts) -> Node:
    space = facts.space
    if node.action is Action.CONSTANT and node.dtype is BOOL:
        return space.false if node.label in ("False", "0") else space.true
    if node.action is Action.COUNTER or not node.inputs:
        return node
    if node.action is Action.TOTAL:
        return _total(node, facts)
    if tested_inputs(node):
        return _choice(node, facts)
    inputs = [simplest(source, facts) for source in node.inputs]
    if node.action is Action.GUARD and inputs[1] is space.false:
        return inputs[0]
    if node.action is Action.CAST and (literal := literal_of(inputs[0])) is not None:
        return space.constant(literal, node.dtype) if not node.dtype.is_exact else node
    if node.action is Action.APPLY and node.label == "add":
        return _combined(space, "sum", *inputs)
    if node.action is Action.APPLY and node.label == "bitwise_invert" and node.dtype is BOOL:
        return space.negate(inputs[0])
    is_square = node.action is Action.APPLY and node.label == "multiply" and inputs[0] is inputs[1]
    if is_square and inputs[0].label == "subtract" and inputs[0].dtype.kind == Kind.FLOAT:
        # A gradient has both orders of a distance between two points.
        inputs = [space.apply("subtract", *space.positions.in_order(inputs[0].inputs))] * 2
    node = space.rebuilt(node, inputs)
    if node.action is Action.POSITION and node.label in ("minimum", "maximum"):
        for first, second in (node.inputs, node.inputs[::-1]):
            if facts.proves(facts.linear(second) - facts.linear(first)):
                return first if node.label == "minimum" else second
    return _decided(node, facts) if node.dtype is BOOL else node


def _decided(test: Node, facts: Facts) -> Node:
    space = facts.space
    for claim, outcome in (test, space.true), (space.negate(test), space.false):
        forms = space.positions.inequalities(claim)
        if forms and all(map(facts.proves, forms)):
            return outcome
        if len(forms) > 1 and any(facts.proves(form * -1 - 1) for form in forms):
            return space.negate(outcome)
    return test


def _choice(node: Node, facts: Facts) -> Node:
    space, test = facts.space, simplest(node.inputs[0], facts)

    def side(source: Node, outcome: bool) -> Node:
        is_ruled_out = test is (space.false if outcome else space.true)
        return source if is_ruled_out else simplest(source, facts.assuming(test, outcome))

    sides = [side(source, outcome) for source, (_, outcome) in tested_inputs(node)]
    if node.label == "bitwise_and":
        return all_of(facts, [test, *sides])
    if node.label == "bitwise_or":
        return space.any_of([test, *sides])
    return space.where(test, *sides)


def all_of(facts: Facts, tests: Iterable[Node]) -> Node:
    """Without those on positions that the others imply, as far as no read relies on them."""
    space = facts.space
    kept = space.conjuncts(space.all_of(tests))
    leading = [*takewhile(space.tests_positions, kept)]
    for test in leading:
        others = facts.assuming(space.all_of(t for t in kept if t is not test and t in leading))
        if all(map(others.proves, space.positions.inequalities(test))):
            kept.remove(test)
    return space.all_of(kept)


def _total(total: Node, facts: Facts) -> Node:
    space, kind = facts.space, kind_of(total)
    low, high = (simplest(end, facts) for end in total.inputs[1].inputs)
    name = space.graph.names[total.inputs[1]]
    term, counter = space.opened(total, space.counter(name, low, high))
    values = literal_range(counter) or range(0)
    is_small = len(values) * len(walk([term])) <= _MOST_NODES
    if kind in COMBINING and is_unrolled(counter) and is_small:
        result = space.identity(kind, total.dtype)
        for value in values:
            (copy,) = space.substitute([term], {counter: space.integer(value)})
            result = _combined(space, kind, result, simplest(copy, facts))
        if kind == "sum" and total.dtype.kind == Kind.FLOAT and may_be_negative_zero(result):
            return space.apply("add", result, space.constant(0, total.dtype))  # As a loop starts.
        return result
    term = simplest(term, facts.within(counter))
    if kind in COMBINING and space.is_identity(term, kind):
        return term
    is_count = kind == "sum" and term.dtype is INT64 and counter not in space.free(term)
    if is_count and facts.is_safe(term):
        apply = space.positions.apply
        count = apply("subtract", apply("maximum", high, low), low)
        return simplest(apply("multiply", count, term), facts)
    if kind not in COMBINING:
        return space.closed(total.label, term, counter)
    # A test of positions that does not vary with the counter is made once.
    tests, inner = space.filter_of(kind, term)
    outer = [t for t in tests if counter not in space.free(t) and space.tests_positions(t)]
    if outer:
        term = space.filtered(kind, space.all_of(t for t in tests if t not in outer), inner)
    return space.filtered(kind, space.all_of(outer), space.closed(total.label, term, counter))


def may_be_negative_zero(root: Node) -> bool:
    never: set[Node] = set()
    for node in walk([root]):
        match node.action, node.label, node.inputs:
            case Action.CONSTANT, text, _ if not text.startswith("-"):
                never.add(node)
            case Action.APPLY, "add", terms if not never.isdisjoint(terms):
                never.add(node)
            case Action.APPLY, "where", (_, *sides) if never.issuperset(sides):
                never.add(node)
            case Action.APPLY, "multiply", (first, second) if first is second:
                never.add(node)
            case Action.APPLY, "abs", _:
                never.add(node)
            case Action.TOTAL, _, _ if kind_of(node) == "sum":
                never.add(node)
    return root not in never


def _combined(space: Space, kind: str, first: Node, second: Node) -> Node:
    identity = space.identity(kind, first.dtype)
    if identity in (first, second):
        return second if first is identity else first
    return space.apply(COMBINING[kind], first, second)
