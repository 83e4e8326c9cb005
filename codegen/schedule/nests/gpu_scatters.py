"""Lays out a scatter for a GPU. Each element of the target has a thread, which makes that
element's updates in their order. There are no atomics, so the bits are the same each time.

A thread solves for its updates if the positions are straight in the counters, as a window's are.
Otherwise one stage lists the updates, the runtime sorts them by position, and the next makes them.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile

from ...ir.graph import Action, Node
from ...ir.indexed.equations import Equation, System
from ...ir.indexed.facts import Facts
from ...ir.indexed.positions import is_tame, literal_of
from .access import slope_of
from .admission import ends_of
from .fusion import Item, Loop
from .instructions import Bound, Fault, Listing
from .limits import bounds_on
from .stages import Lists, Part, PartKind, Stage, StageWriter


def lay_out_scatter(system: System, items: Sequence[Item], faults: list[Fault]) -> list[Stage]:
    """No stages, unless the items are one scatter that threads can share. It adds to `faults`."""
    loops: list[Loop] = []
    while len(items) == 1 and isinstance(items[0], Loop) and not items[0].is_reversed:
        loops.append(items[0])
        items = items[0].body
    if len(items) > 1 or not isinstance(equation := items[0], Equation) or not equation.update:
        return []
    whole = {loop.counter for loop in loops if loop.is_parallel} & {*equation.subscripts}
    scattered = [
        axis
        for axis, subscript in enumerate(equation.subscripts)
        if subscript not in whole and system.space.free(subscript)
    ]
    if not scattered or any(read.label == equation.target for read in equation.reads):
        return []
    positions = [equation.subscripts[axis] for axis in scattered]
    if all(_is_straight(system, position, loops) for position in positions):
        solver = _Solver(system, faults, equation, scattered)
        return [solver.stage_of(_nested(loops, equation, whole))]

    listed, tests = _what_to_list(system, equation, positions, loops, whole)
    counters = [loop.counter for loop in listed]
    axes = [n for n, at in enumerate(equation.subscripts) if system.space.free(at) & {*counters}]
    updates = replace(equation, condition=system.space.all_of(tests))
    is_checked = tests == system.space.conjuncts(equation.condition)
    lister = _Lister(system, faults, equation, axes, counters, is_checked)
    fixed = [*takewhile(partial(_has_fixed_range, system), counters)]
    listing = lister.stage_of(_nested(listed, updates, fixed))
    replayer = _Replayer(system, faults, equation, axes, counters)
    return [
        replace(listing, lists=Lists.ONE if fixed == counters else Lists.MANY),
        replayer.stage_of(_nested(loops, equation, [loop.counter for loop in loops])),
    ]


def _nested(loops: Sequence[Loop], equation: Equation, parallel: Collection[Node]) -> list[Item]:
    """Threads share the loops of the `parallel` counters."""
    item: Item = equation
    for loop in reversed(loops):
        item = replace(loop, is_parallel=loop.counter in parallel, body=(item,))
    return [item]


def _is_straight(system: System, position: Node, loops: Sequence[Loop]) -> bool:
    return is_tame(position) and all(slope_of(system.space, position, x.counter) for x in loops)


def _has_fixed_range(system: System, counter: Node) -> bool:
    low, high = counter.inputs
    is_plain = high.action in (Action.CONSTANT, Action.ATTRIBUTE) and is_tame(high)
    return literal_of(low) == 0 and (is_plain or high in system.axis_lengths)


def _what_to_list(
    system: System,
    equation: Equation,
    positions: Sequence[Node],
    loops: Sequence[Loop],
    whole: Collection[Node],
) -> tuple[list[Loop], list[Node]]:
    """The loops whose turns are listed, and the tests that a listed turn has passed.

    The others are of `whole` counters, which go along rows of the target.
    """
    space, tests = system.space, system.space.conjuncts(equation.condition)
    serial = [loop.counter for loop in loops if loop.counter not in whole]
    needed = frozenset[Node]().union(*map(space.free, [*positions, *serial]))
    early = [*takewhile(lambda test: space.free(test) <= needed, tests)]
    facts = Facts(system).within(*equation.counters).assuming(space.all_of(early))
    # A later test may be what keeps a read inside, or what ends a range from data in time.
    if early != tests and not (all(map(facts.is_safe, positions)) and all(map(is_tame, serial))):
        return [*loops], tests
    return [loop for loop in loops if loop.counter in needed], early


class _Solver(StageWriter):
    def __init__(
        self, system: System, faults: list[Fault], equation: Equation, axes: Sequence[int]
    ) -> None:
        super().__init__(system, faults, equation)
        shape = system.tensors[equation.target].shape
        self.equation = equation
        self.owned = {
            axis: replace(self.part(f"own{axis}", shape[axis]), kind=PartKind.TARGET)
            for axis in axes
        }
        self.parts += self.owned.values()

    def own_tests(self, equation: Equation) -> list[Node]:
        positions = ((equation.subscripts[axis], part) for axis, part in self.owned.items())
        return [test for at, part in positions for test in part.holds(self.space, at, at)]

    def bounds_of(self, counter: Node) -> tuple[Bound, ...]:
        """Some turn of the loops inside must give each position that the thread owns."""
        fixed, bounds = self.scopes.current.counters | {counter}, list[Bound]()
        for axis, part in self.owned.items():
            if ends := ends_of(self.system, self.equation.subscripts[axis], fixed):
                for test in part.holds(self.space, *ends):
                    bounds += bounds_on(self.space, counter, test)
        return tuple(bounds)

    def ordered_parts(self) -> list[Part]:
        axes = {part: axis for axis, part in self.owned.items()}
        subscripts = self.equation.subscripts
        axes |= {part: subscripts.index(part.counter) for part in self.parts if part.counter}
        return sorted(self.parts, key=axes.__getitem__)


class _ListWriter(StageWriter):
    """Updates that differ only outside `axes` of the target share a row of it."""

    def __init__(
        self,
        system: System,
        faults: list[Fault],
        equation: Equation,
        axes: Sequence[int],
        counters: Sequence[Node],
        is_checked: bool = True,
    ) -> None:
        super().__init__(system, faults, equation)
        shape = system.tensors[equation.target].shape
        self.lengths = {axis: shape[axis] for axis in axes}
        self.counters = tuple(counters)
        self.is_checked = is_checked  # Otherwise a later test may excuse a position outside.


class _Lister(_ListWriter):
    def write_equation(self, equation: Equation) -> None:
        def write(_: Node) -> None:
            places = tuple((equation.subscripts[axis], n) for axis, n in self.lengths.items())
            self.values.need(*(node for place in places for node in place))
            if self.is_checked:
                is_inside = self.scopes.current.facts.is_inside
                self.values.check_each(equation.target, [x for x in places if not is_inside(*x)])
            self.scopes.add(Listing(places, self.counters))

        self.values.filtering(self.varying_tests(equation), lambda _: False, write)


class _Replayer(_ListWriter):
    def ordered_parts(self) -> list[Part]:
        one = self.space.integer(1)
        parts = {part.counter: part for part in self.parts}
        listed = [replace(parts.pop(c), length=one, kind=PartKind.LISTED) for c in self.counters]
        rows = [replace(self.part("row", n), kind=PartKind.TARGET) for n in self.lengths.values()]
        return [*listed, *rows, *parts.values()]
