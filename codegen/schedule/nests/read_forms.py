"""Gives the common cases of an awkward subscript reads that vectorise."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...ir.graph import Action, Node, walk
from ...ir.indexed.equations import Equation, System
from ...ir.indexed.facts import Facts
from ...ir.indexed.simplify import all_of, simplest
from ...ir.indexed.space import COMBINING, Space, tested_inputs, totals_in
from .access import literal_slope, slope_of
from .instructions import STRIP

_STRIDES = (2, 1)
_FEWEST_ENDS = 3  # With fewer tests, a second form saves too little.


def straightened(facts: Facts, read: Node, lanes: Node) -> Node:
    """A read whose last subscript is clipped or wraps, as a choice between straight ones."""
    space = facts.space
    if not read.inputs or any(lanes in space.free(at) for at in read.inputs[:-1]):
        return read
    apply, position = space.positions.apply, read.inputs[-1]

    def at(atom: Node, value: Node) -> Node:
        moved = space.replace([position], {atom: value})
        return space.read(read.label, read.dtype, (*read.inputs[:-1], *moved))

    for atom in walk([position], lambda node: node.action is not Action.POSITION):
        varying = [source for source in atom.inputs if lanes in space.free(source)]
        if atom.action is not Action.POSITION or len(varying) != 1:
            continue
        (moving,), slope = varying, literal_slope(space, varying[0], lanes)
        fixed = atom.inputs[atom.inputs[0] is moving] if len(atom.inputs) > 1 else moving
        if atom.label in ("minimum", "maximum") and slope in (1, -1):
            sides = (moving, fixed) if atom.label == "minimum" else (fixed, moving)
            inner = straightened(facts, at(atom, moving), lanes)
            return space.where(space.compare("less_equal", *sides), inner, at(atom, fixed))
        is_wrap = atom.label == "remainder" and moving is atom.inputs[0] and slope == 1
        if is_wrap and facts.is_inside(lanes, fixed):
            ahead = apply("add", lanes, apply("remainder", apply("subtract", moving, lanes), fixed))
            wrapped = at(atom, apply("subtract", ahead, fixed))
            return space.where(space.compare("less", ahead, fixed), at(atom, ahead), wrapped)
    return read


def with_interior(facts: Facts, equation: Equation, lanes: Node | None) -> Equation:
    """With a case that has no tests, for the usual turn, at which no read is near an edge."""
    space, inner = facts.space, facts.of(equation)

    def is_usual(test: Node) -> bool:
        if space.tests_positions(test):
            return _is_edge(space, test, equation.counters)
        is_outer = space.free(test) <= {*equation.counters} - {lanes}
        return is_outer and len(space.positions.inequalities(test)) == 1 and inner.is_safe(test)

    choices = [n for n in walk([equation.value]) if n.label == "where" and tested_inputs(n)]
    guards = [choice.inputs[0] for choice in choices if not inner.is_safe(choice.inputs[1])]
    usual = all_of(inner, filter(is_usual, (t for guard in guards for t in space.conjuncts(guard))))
    if usual is space.true or guards == [*equation.value.inputs[:1]]:
        return equation
    interior = simplest(equation.value, inner.assuming(usual))
    # Elsewhere, a choice that makes all the same tests is sure to fail them.
    tests = {*space.conjuncts(usual)}
    failing = {
        choice
        for choice in choices
        if tests <= {*space.conjuncts(choice.inputs[0])} and inner.is_safe(choice.inputs[0])
    }
    (edge,) = space.rewrite(
        [equation.value], lambda old, new: new.inputs[2] if old in failing else new
    )
    return replace(equation, value=space.where(usual, interior, edge))


def with_whole_windows(facts: Facts, equation: Equation) -> Equation:
    """With a case that has no tests, where a written-out total leaves out none of its terms."""
    space = facts.space

    def split(value: Node, known: Facts) -> Node:
        if value.label == "where" and tested_inputs(value) and not space.free(value.inputs[0]):
            test, *sides = value.inputs
            cases = (known.assuming(test), known.assuming(test, outcome=False))
            return space.where(test, *map(split, sides, cases))
        nodes = walk([value], lambda node: node.action is Action.TOTAL)
        filters = (node.inputs[0] for node in nodes if _is_filter(space, node))
        tests = dict.fromkeys(test for each in filters for test in space.conjuncts(each))
        ends = [test for test in tests if space.tests_positions(test) and test.label != "equal"]
        if len(ends) < _FEWEST_ENDS:
            return value
        whole = all_of(known, ends)
        interior = space.conjuncts(value.inputs[0]) if value.label == "where" else ()
        if interior and {*space.conjuncts(whole)}.issubset(interior):
            return value  # Its interior is that case.
        return space.where(whole, simplest(value, known.assuming(whole)), value)

    return replace(equation, value=split(equation.value, facts.of(equation)))


def _is_filter(space: Space, node: Node) -> bool:
    if node.label != "where" or not tested_inputs(node):
        return False
    return any(node.inputs[-1] is space.identity(kind, node.dtype) for kind in COMBINING)


def _is_edge(space: Space, test: Node, counters: Sequence[Node]) -> bool:
    linear = space.positions.linear
    gaps = [
        form - end
        for form in space.positions.inequalities(test)
        for c in counters
        for end in (linear(c) - linear(c.inputs[0]), linear(c.inputs[1]) - linear(c))
    ]
    return test.label != "equal" and any(not gap.terms for gap in gaps)


def with_literal_cases(
    system: System, equation: Equation, lanes: Node | None, mark: str
) -> list[Equation]:
    """With a case for each likely value of the `int` parameters that its inner loops go by."""
    space = system.space
    totals = [*totals_in(equation.roots)]
    counters = [total.inputs[1] for total in totals]
    in_lanes = [total.inputs[1] for total in totals if total.label.endswith(mark)]
    stride = _stride_in(space, equation, [*in_lanes, lanes] if lanes else in_lanes)
    likely = [{stride: value} for value in _STRIDES if stride]
    ends = walk(counters, lambda node: node in equation.counters)
    defaults = {node: system.defaults[node] for node in ends if node in system.defaults}
    if defaults and not equation.update and max(defaults.values()) <= STRIP:
        own = {stride: system.defaults[stride]} if stride in system.defaults and stride else {}
        usual = [defaults | own]
        if own and max(defaults.values()) > 2:  # The other window that is often strided.
            pairs = {node: min(size, 2) for node, size in defaults.items()}
            usual.append(pairs | dict.fromkeys(own, 2))
        likely[:0] = usual

    def case(values: Mapping[Node, int]) -> tuple[Node, Equation]:
        literals = {node: space.integer(value) for node, value in values.items()}

        def change(roots: Sequence[Node]) -> list[Node]:  # Its ranges stay, so that loops fuse.
            return space.rewrite(
                roots, lambda old, new: literals.get(old, new), equation.counters.__contains__
            )

        tests = (space.compare("equal", *pair) for pair in literals.items())
        return space.all_of(tests), equation.mapped(change)

    cases = [*map(case, likely)]
    if not cases or not equation.update:
        value = equation.value
        for test, special in reversed(cases):
            value = space.where(test, special.value, value)
        return [replace(equation, value=value)]
    cases.append((space.all_of(space.negate(test) for test, _ in cases), equation))
    return [replace(each, condition=space.all_of([test, each.condition])) for test, each in cases]


def _stride_in(space: Space, equation: Equation, lanes: Sequence[Node]) -> Node | None:
    """A parameter that is the distance between neighbouring lanes in memory."""
    lasts = (subscripts[-1] for _, subscripts in equation.uses if subscripts)
    slopes = (slope_of(space, at, counter) for at in lasts for counter in lanes)
    return next((slope for slope in slopes if slope and slope.action is Action.ATTRIBUTE), None)
