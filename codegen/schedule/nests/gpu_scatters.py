"""Lays out a scatter for a GPU. Each element of the target has a thread, which makes that
element's updates in their order. There are no atomics, so the bits are the same each time.

A thread solves for its updates if the positions are straight in the counters, as a window's are.
Otherwise one stage lists the updates, the runtime sorts them by position, and the next makes them.
"""

from collections.abc import Sequence
from dataclasses import replace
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
from .stages import Part, PartKind, Stage, StageWriter


def lay_out_scatter(system: System, items: Sequence[Item], faults: list[Fault]) -> list[Stage]:
    """None, unless the items are one scatter that threads can share. It adds to `faults`."""
    loops: list[Loop] = []
    inner = items
    while len(inner) == 1 and isinstance(inner[0], Loop) and not inner[0].is_reversed:
        loops.append(inner[0])
        inner = inner[0].body
    if len(inner) > 1 or not isinstance(equation := inner[0], Equation):
        return []
    positions = [equation.subscripts[axis] for axis in _scattered_axes(system, equation)]
    if not positions or any(read.label == equation.target for read in equation.reads):
        return []
    if all(_is_straight(system, position, loops) for position in positions):
        return [_Solver(system, faults, equation).stage_of(items)]

    listed, tests = _what_to_list(system, equation, loops)
    axes = [
        axis
        for axis, subscript in enumerate(equation.subscripts)
        if not system.space.free(subscript).isdisjoint(loop.counter for loop in listed)
    ]
    lister = _Lister(system, faults, equation, axes, listed)
    replayer = _Replayer(system, faults, equation, axes, listed)
    updates = replace(equation, condition=system.space.all_of(tests))
    fixed = len([*takewhile(lambda loop: _has_fixed_range(system, loop.counter), listed)])
    listing = lister.stage_of(_nested(listed, updates, fixed))
    return [
        replace(listing, lists="one" if fixed == len(listed) else "many"),
        replayer.stage_of(_nested(loops, equation, len(loops))),
    ]


def _nested(loops: Sequence[Loop], equation: Equation, parallel: int) -> list[Item]:
    """Threads share so many of the outermost."""
    item: Item = equation
    for depth, loop in reversed([*enumerate(loops)]):
        item = replace(loop, is_parallel=depth < parallel, body=(item,))
    return [item]


def _scattered_axes(system: System, equation: Equation) -> list[int]:
    return [
        axis
        for axis, subscript in enumerate(equation.subscripts)
        if subscript.action is not Action.COUNTER and system.space.free(subscript)
    ]


def _is_straight(system: System, position: Node, loops: Sequence[Loop]) -> bool:
    return is_tame(position) and all(slope_of(system.space, position, x.counter) for x in loops)


def _has_fixed_range(system: System, counter: Node) -> bool:
    low, high = counter.inputs
    is_plain = high.action in (Action.CONSTANT, Action.ATTRIBUTE) and is_tame(high)
    return literal_of(low) == 0 and (is_plain or high in system.axis_lengths)


def _what_to_list(
    system: System, equation: Equation, loops: Sequence[Loop]
) -> tuple[list[Loop], list[Node]]:
    """The loops whose turns are listed, and the tests that a listed turn has passed.

    The other loops go along whole rows of the target, and so do not multiply the list.
    """
    space, tests = system.space, system.space.conjuncts(equation.condition)
    positions = [s for s in equation.subscripts if s.action is not Action.COUNTER]
    serial = [loop.counter for loop in loops if not loop.is_parallel]
    needed = frozenset[Node]().union(*map(space.free, positions + serial))
    early = [*takewhile(lambda test: space.free(test) <= needed, tests)]
    facts = Facts(system).within(*equation.counters).assuming(space.all_of(early))
    if early != tests and not all(map(facts.is_safe, positions)):
        return [*loops], tests  # A later test may be what keeps a position's own reads inside.
    return [loop for loop in loops if loop.counter in needed], early


class _Solver(StageWriter):
    def __init__(self, system: System, faults: list[Fault], equation: Equation) -> None:
        super().__init__(system, faults, equation)
        shape = system.tensors[equation.target].shape
        self.equation = equation
        self.owned = {
            axis: replace(self.part(f"own{axis}", shape[axis]), kind=PartKind.TARGET)
            for axis in _scattered_axes(system, equation)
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
        listed: Sequence[Loop],
    ) -> None:
        super().__init__(system, faults, equation)
        shape = system.tensors[equation.target].shape
        self.lengths = {axis: shape[axis] for axis in axes}
        self.counters = tuple(loop.counter for loop in listed)


class _Lister(_ListWriter):
    def write_equation(self, equation: Equation) -> None:
        def write(_: Node) -> None:
            places = tuple((equation.subscripts[axis], n) for axis, n in self.lengths.items())
            self.values.need(*(node for place in places for node in place))
            self.scopes.add(Listing(places, self.counters))

        self.values.filtering(self.varying_tests(equation), lambda _: False, write)


class _Replayer(_ListWriter):
    def ordered_parts(self) -> list[Part]:
        one = self.space.integer(1)
        parts = {part.counter: part for part in self.parts}
        listed = [replace(parts.pop(c), length=one, kind=PartKind.LISTED) for c in self.counters]
        rows = [replace(self.part("row", n), kind=PartKind.TARGET) for n in self.lengths.values()]
        return [*listed, *rows, *parts.values()]
