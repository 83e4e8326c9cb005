"""What the host can tell from a call's lengths and attributes, before any kernel runs."""

import math
from collections.abc import Iterable, Sequence
from functools import cache, partial, reduce
from itertools import permutations

from ...ir.dtypes import BOOL, FLOAT64
from ...ir.graph import Action, Level, Node, walk
from ...ir.indexed.equations import System
from ...ir.indexed.facts import Facts
from ...ir.indexed.positions import LARGEST, is_tame, literal_of
from ...ir.indexed.simplify import simplest
from ...limits import MAX_LENGTH
from .instructions import Check, Refuse


def is_too_large(system: System) -> Node:
    """Whether arithmetic on some position could wrap."""
    space, apply = system.space, system.space.apply
    nodes = walk(root for equation in system.equations for root in equation.roots)
    tests = (n for n in nodes if n.dtype is BOOL and any(space.free(side) for side in n.inputs))
    tame = [n for n in nodes if n.action in (Action.POSITION, Action.COUNTER) and is_tame(n)]
    tame += [side for test in tests if all(map(is_tame, test.inputs)) for side in test.inputs]
    inner = {source for node in tame for source in node.inputs}

    @cache
    def size_of(node: Node) -> tuple[float, Node]:
        """A bound on it and on its parts: for all calls, and for this one."""
        if (literal := literal_of(node)) is not None:
            return max(abs(literal), 1), space.constant(float(max(abs(literal), 1)), FLOAT64)
        if node.action is Action.ATTRIBUTE:
            size = apply(
                "add", apply("abs", space.graph.cast(node, FLOAT64)), size_of(space.integer(1))[1]
            )
            return MAX_LENGTH if node in system.lengths else math.inf, size
        bounds, sizes = zip(*map(size_of, _clipped_to(node) or node.inputs), strict=True)
        if node.label == "multiply":
            return math.prod(bounds), apply("multiply", *sizes)
        return sum(bounds), reduce(partial(apply, "add"), sizes)

    outermost = [size_of(node) for node in tame if node not in inner]
    sizes = dict.fromkeys(size for bound, size in outermost if bound >= LARGEST)
    if not sizes:
        return space.false
    largest = reduce(partial(apply, "maximum"), sizes)
    return space.compare("less_equal", space.constant(float(LARGEST), FLOAT64), largest)


def _clipped_to(node: Node) -> tuple[Node, Node] | None:
    """The ends, if it clips a parameter, which can then be any integer."""
    for inner, high in permutations(node.inputs) if node.label == "minimum" else ():
        for value, low in permutations(inner.inputs) if inner.label == "maximum" else ():
            if value.action is Action.ATTRIBUTE:
                return low, high
    return None


def may_fail(system: System, doubts: Iterable[Check | Refuse]) -> Node:
    """False only if no check can fail, whatever the data. Then nobody need wait to hear."""
    space, tests = system.space, []
    for doubt in doubts:
        if isinstance(doubt, Refuse):
            is_known = doubt.test.level == Level.UNIFORM and Facts(system).is_safe(doubt.test)
            tests.append(doubt.test if is_known else space.true)
        elif ends := ends_of(system, doubt.position):
            tests.append(space.compare("less", ends[0], space.integer(0)))
            tests.append(space.compare("less_equal", doubt.length, ends[1]))
        else:
            return space.true
    return simplest(space.any_of(tests), Facts(system))


def ends_of(
    system: System, node: Node, fixed: frozenset[Node] = frozenset()
) -> Sequence[Node] | None:
    """The least and the greatest that it can be, for given values of the `fixed` counters."""
    space, apply = system.space, system.space.positions.apply
    if not is_tame(node):
        return None
    if space.free(node) <= fixed:
        return node, node
    match node.label, *(ends_of(system, source, fixed) for source in node.inputs):
        case _, [low, _], [_, high] if node.action is Action.COUNTER:
            return low, apply("subtract", high, space.integer(1))
        case "negative", [low, high]:
            return apply("negative", high), apply("negative", low)
        case "subtract", [low, high], [least, most]:
            return apply("subtract", low, most), apply("subtract", high, least)
        case "add" | "minimum" | "maximum" as name, [low, high], [least, most]:
            return apply(name, low, least), apply(name, high, most)
        case "remainder", _, [least, most]:
            low = apply("minimum", apply("add", least, space.integer(1)), space.integer(0))
            return low, apply(
                "maximum", apply("subtract", most, space.integer(1)), space.integer(0)
            )
        case "multiply" | "floor_divide" as name, [*lefts], [*rights]:
            if name == "multiply" or rights[0] is rights[1]:
                corners = [*dict.fromkeys(apply(name, a, b) for a in lefts for b in rights)]
                return [reduce(partial(apply, end), corners) for end in ("minimum", "maximum")]
    return None
