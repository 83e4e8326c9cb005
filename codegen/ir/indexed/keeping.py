"""Finds the totals in an equation that can be tensors of their own, no larger than its target."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..graph import Action, Node, walk
from .equations import Equation, Role, System, Tensor
from .facts import Facts
from .positions import literal_of
from .space import Space, Test, tested_inputs


@dataclass(frozen=True)
class Place:
    """Where a value can be computed ahead: for these counters, if the condition holds."""

    counters: tuple[Node, ...]
    condition: Node


@dataclass(frozen=True)
class _Path:
    tests: tuple[Test, ...]  # Those that every use of a node lies behind.
    is_certain: bool  # If they pass, it is used.


def keepable_totals(system: System, equation: Equation, facts: Facts) -> dict[Node, Place]:
    """Inner ones first."""
    space = system.space
    axes = [
        c
        for c in equation.counters
        if literal_of(c.inputs[0]) == 0 and c.inputs[1] in system.axis_lengths
    ]
    places = {}
    for node, path in _paths(space, equation).items():
        if node.action is not Action.TOTAL or not (free := space.free(node)) <= {*axes}:
            continue
        if _is_count(node):
            continue
        tests = space.conjuncts(space.passes(path.tests))
        own = [test for test in tests if space.tests_positions(test) and space.free(test) <= free]
        if facts.within(*(c for c in axes if c in free)).assuming(space.all_of(own)).is_safe(node):
            tests = own
        elif path.is_certain and all(len(space.free(c)) == 1 for c in equation.counters):
            # It could fail, so it is computed only if the equation would have come to it.
            others = (c for c in equation.counters if c not in free)
            tests = [*(space.compare("less", *counter.inputs) for counter in others), *tests]
        else:
            continue
        free = free.union(*map(space.free, tests))
        # A scatter's counters can be many more than any tensor's elements.
        is_small = not equation.update or len(free) <= len(equation.subscripts) - 1 or len(free) < 2
        if free <= {*axes} and is_small:
            places[node] = Place(tuple(c for c in axes if c in free), space.all_of(tests))
    return dict(reversed(places.items()))


def _is_count(node: Node) -> bool:
    """Of terms that no test picks, which needs no loop."""
    is_sum = node.action is Action.TOTAL and node.label == "sum" and node.dtype.is_exact
    return _is_count(node.inputs[0]) if is_sum else literal_of(node) is not None


def _paths(space: Space, equation: Equation) -> dict[Node, _Path]:
    """Users first."""
    paths = {equation.value: _Path(((equation.condition, True),), is_certain=True)}
    ordered = {}
    for node in reversed(walk([equation.value])):
        if node not in paths:
            continue
        path = ordered[node] = paths[node]
        uses = [(source, path) for source in node.inputs]
        if tested := tested_inputs(node):
            uses[1:] = [(s, _Path((*path.tests, test), path.is_certain)) for s, test in tested]
        elif node.action is Action.TOTAL:
            uses = [(node.inputs[0], _Path(path.tests, is_certain=False))]
        elif node.action is Action.COUNTER:
            uses = []
        for source, use in uses:
            paths[source] = _either(paths.get(source, use), use)
    return ordered


def _either(first: _Path, second: _Path) -> _Path:
    common = common_start([first.tests, second.tests])
    return _Path(common, any(p.is_certain and p.tests == common for p in (first, second)))


def common_start(lists: Sequence[tuple[Test, ...]]) -> tuple[Test, ...]:
    count = 0
    while all(len(each) > count and each[count] == lists[0][count] for each in lists):
        count += 1
    return lists[0][:count]


def keep(space: Space, name: str, value: Node, place: Place) -> tuple[Tensor, Equation, Node]:
    """A new local tensor, its equation, and the read that stands for the value."""
    shape = tuple(counter.inputs[1] for counter in place.counters)
    tensor = Tensor(space.namer.fresh(name), Role.LOCAL, value.dtype, shape)
    kept = space.where(place.condition, value, space.constant(0, value.dtype))
    equation = Equation(tensor.name, place.counters, kept, place.counters, space.true)
    return tensor, equation, space.read(tensor.name, value.dtype, place.counters)
