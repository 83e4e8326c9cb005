"""Lays out a stage's loops and stores, and finds the ranges that threads can share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import groupby

from ...ir.dtypes import INT64
from ...ir.graph import Action, Node, walk
from ...ir.indexed.equations import Equation, Role, System
from ...ir.indexed.facts import Facts
from ...ir.indexed.simplify import literal_range
from ...ir.indexed.space import Space, name_of
from .access import Access, access_of
from .admission import ends_of
from .effort import Effort, effort_of
from .extremes import share_extremes
from .fusion import Item, Loop, equations_in
from .instructions import (
    VECTOR,
    Assign,
    Block,
    Bound,
    Check,
    Declare,
    Fault,
    For,
    If,
    Limits,
    Refuse,
    Sieve,
    Store,
    Tick,
    everything_in,
    operands_of,
)
from .jamming import add_jams
from .limits import bounds_on
from .lookahead import add_lookahead
from .prefetching import add_prefetches, is_worth_sifting
from .streams import add_streams
from .strips import in_strips
from .teams import Team, share_totals
from .totals import ValuesWithTotals
from .values import certain_parts
from .whole_vectors import add_whole_vectors
from .widths import add_likely_widths

_WORTH_WRITING_TWICE = 32  # Up to this weight, a pass through an array would cost more.


class PartKind(Enum):
    LOOP = auto()
    TARGET = auto()  # An axis of a scatter's target. A thread makes the updates to its own range.
    LISTED = auto()  # A counter that a GPU reads from the sorted list of those updates.


class Lists(Enum):
    """How many of the next stage's updates each of a GPU's threads can list."""

    ONE = auto()
    MANY = auto()


@dataclass(frozen=True)
class Part:
    """A range of which a thread gets some, in whole steps."""

    length: Node
    begin: Node
    end: Node
    counter: Node | None = None
    step: int = 1
    kind: PartKind = PartKind.LOOP

    def holds(self, space: Space, least: Node, greatest: Node) -> list[Node]:
        """Tests that it has some position between those two."""
        is_from_begin = space.compare("less_equal", self.begin, greatest)
        return [is_from_begin, space.compare("less", least, self.end)]


@dataclass(frozen=True)
class Stage:
    targets: tuple[str, ...]
    tree: Sequence[Item]  # Its loops around its equations.
    parts: tuple[Part, ...]  # The CPU shares the first, and a GPU's neighbours differ in the last.
    body: Block
    doubts: tuple[Check | Refuse, ...]
    effort: Effort
    team: Team = field(default_factory=Team)
    lists: Lists | None = None


# The order matters: streams replace fetches ahead, and what follows likely widths depends on them.
_CPU_TUNINGS = (
    add_prefetches,
    add_lookahead,
    add_likely_widths,
    add_whole_vectors,
    add_streams,
    add_jams,
    share_extremes,
)


def lay_out(system: System, items: Sequence[Item], faults: list[Fault], *, for_gpu: bool) -> Stage:
    """It adds to `faults`."""
    equations = [*equations_in(*items)]
    only = equations[0] if len(equations) == 1 else None
    stage = (StageWriter if for_gpu else _CpuWriter)(system, faults, only).stage_of(items)
    if for_gpu:
        counters = [part.counter for part in stage.parts if part.counter]
        return replace(stage, team=share_totals(system, stage.body, counters))
    for tune in _CPU_TUNINGS:
        tune(system, stage.body)
    return stage


class StageWriter:
    """A list of `flags` says of some gradients that a call wants one of them."""

    def __init__(self, system: System, faults: list[Fault], only: Equation | None) -> None:
        self.system = system
        self.space = system.space
        self.only = only  # The stage's equation, if it has no other.
        self.values = ValuesWithTotals(Facts(system), faults)
        self.scopes = self.values.scopes
        self.parts: list[Part] = []
        self.sieve: Sieve | None = None  # One that has yet to find its loop.
        outputs = system.of_role(Role.OUTPUT)
        self.sources = {t.is_wanted: system.needed_for([t.name]) for t in outputs if t.is_wanted}
        self.fixed_tests = self._fixed_tests(only) if only else []

    def stage_of(self, items: Sequence[Item]) -> Stage:
        equations = [*equations_in(*items)]
        self.items(items, list(self.sources))
        return Stage(
            tuple(dict.fromkeys(equation.target for equation in equations)),
            items,
            tuple(self.ordered_parts()),
            self.scopes.current.block,
            tuple(self.values.doubts),
            effort_of(self.system, equations),
        )

    def ordered_parts(self) -> list[Part]:
        return self.parts

    def own_tests(self, equation: Equation) -> list[Node]:
        """That an update is this thread's to make."""
        return []

    def bounds_of(self, counter: Node) -> tuple[Bound, ...]:
        """Outside them, a loop has no such update."""
        return ()

    def _flags_of(self, *names: str) -> list[Node]:
        """Of the gradients that need any of these tensors."""
        return [flag for flag, sources in self.sources.items() if not sources.isdisjoint(names)]

    def _fixed_tests(self, equation: Equation) -> list[Node]:
        """Those that can rule out all its turns at once."""
        tests = self.space.conjuncts(equation.condition)
        shared = self.system.tensors[equation.target].is_shared
        if shared and self.space.is_identity(equation.value, "sum"):
            tests.append(self.space.negate(shared))
        facts = self.scopes.current.facts
        return [test for test in tests if not self.space.free(test) and facts.is_safe(test)]

    def items(self, items: Sequence[Item], flags: list[Node]) -> None:
        for is_loop, run in groupby(items, key=lambda item: isinstance(item, Loop)):
            some = list(run)
            if not is_loop:
                self._expect([*equations_in(*some)], flags)
                self._compute_together([*equations_in(*some)])
            for item in some:
                self._item(item, flags)

    def _item(self, item: Item, outer: list[Node]) -> None:
        flags = self._flags_of(*(equation.target for equation in equations_in(item)))
        tests = [self.space.any_of(flags)] * (flags != outer)
        tests += self.fixed_tests if len(self.scopes.open) == 1 else []

        def write(_: object = None) -> None:
            self._loop(item, flags) if isinstance(item, Loop) else self.write_equation(item)

        self.values.branch(tests, write) if tests else write()

    def _expect(self, equations: list[Equation], flags: list[Node]) -> None:
        """Of gradients that a call may not want, only what they share is computed for them all."""
        self.values.unwritten = [equation.target for equation in equations]
        parts: list[tuple[Node, object, bool]] = []
        uses: Counter[object] = Counter()
        for equation in equations:
            is_always = equation.condition is self.space.true and not equation.is_scatter
            nodes = certain_parts([equation.value if is_always else equation.condition])
            keys = [n.inputs[1].inputs if self._can_merge(n, flags) else n for n in nodes]
            is_wanted = self._flags_of(equation.target) == flags
            parts += [(node, key, is_wanted) for node, key in zip(nodes, keys, strict=True)]
            uses.update({*keys})
        certain = (node for node, key, is_wanted in parts if is_wanted or uses[key] > 1)
        self.scopes.current.certain |= dict.fromkeys(certain)

    def _can_merge(self, node: Node, flags: list[Node]) -> bool:
        """Whether it is a total that reads nothing which a call may have left unset."""
        if node.action is not Action.TOTAL:
            return False
        read = (self.system.tensors[n.label] for n in walk([node]) if n.action is Action.READ)
        return all({*flags} <= {*self._flags_of(t.name)} for t in read if t.role is Role.LOCAL)

    def _compute_together(self, equations: list[Equation]) -> None:
        """Stores that fill each other's gaps vectorise only if they are side by side."""
        lanes, certain = self.scopes.current.lanes, self.scopes.current.certain
        for equation in equations if len(equations) > 1 else ():
            is_ready = not any(read.label in self.values.unwritten for read in equation.reads)
            has_gaps = lanes and access_of(self.space, equation.subscripts, lanes) is Access.ACROSS
            if has_gaps and is_ready and equation.value in certain:
                self.values.need(equation.value)

    # Loops

    def part(self, name: str, length: Node, counter: Node | None = None) -> Part:
        begin, end = (self.space.graph.attribute(INT64, f"{name}#{n}") for n in ("begin", "end"))
        return Part(length, begin, end, counter)

    def _loop(self, item: Loop, flags: list[Node]) -> None:
        counter, scopes = item.counter, self.scopes
        low, high = counter.inputs
        part = self.part(counter.label, high, counter) if item.is_parallel else None
        limits = Limits((part.begin,), (part.end,)) if part else Limits((low,), (high,))
        loop = For(
            counter, limits, is_reversed=item.is_reversed, width=item.width, is_part=bool(part)
        )
        loop.bounds = () if part else self.bounds_of(counter)
        self.values.need(*operands_of(loop))
        if part and item.tile > 1:
            return self._tiles(item, part, flags)
        carried = self._carried(item)
        for earlier in carried:
            scopes.add(Declare(earlier))
            scopes.add(Assign(earlier, self.space.constant(0, earlier.dtype)))
        with scopes.loop(loop.body, counter, has_lanes=item.width > 0, test=self.space.true):
            scopes.current.known.update(carried)
            self.items(item.body, flags)
            for earlier, latest in carried.items():
                self.values.assign(earlier, latest)
        loop.sieve = self._sieve_for(loop)
        loop = in_strips(self.space, loop) if item.width else loop
        scopes.add(loop)
        if part:
            step = item.width if _counts_by_strip(loop.body) else VECTOR
            self.parts.insert(0, replace(part, step=step) if item.width else part)

    def _tiles(self, item: Loop, part: Part, flags: list[Node]) -> None:
        space, counter = self.space, item.counter
        first = space.counter(f"{name_of(counter)}_tile", part.begin, part.end)
        tiles = For(first, Limits((part.begin,), (part.end,)), step=item.tile)
        limits = Limits(
            (first,), (space.positions.apply("add", first, space.integer(item.tile)), part.end)
        )
        for _, run in groupby(item.body, key=lambda each: isinstance(each, Loop)):
            tiles.body.append(loop := For(counter, limits))
            with self.scopes.loop(loop.body, counter, has_lanes=False, test=space.true):
                self.items([*run], flags)
        self.scopes.add(tiles)
        self.parts.insert(0, part)

    def _sieve_for(self, loop: For) -> Sieve | None:
        """For the innermost loop that the position varies with, unless that could fail."""
        sieve, scope = self.sieve, self.scopes.current
        if not sieve or loop.counter not in self.space.free(sieve.position):
            return None
        self.sieve = None
        can_sift = not (scope.lanes or loop.is_reversed) and is_worth_sifting(
            scope.facts.within(loop.counter), sieve.position, loop.counter
        )
        return sieve if can_sift else None

    def _carried(self, loop: Loop) -> dict[Node, Node]:
        """Reads of the turn before, which a register can hold, each with the same of this turn."""
        space, scope = self.space, self.scopes.current
        equations = [item for item in loop.body if isinstance(item, Equation)]
        if len(equations) < len(loop.body) or loop.width or scope.lanes:
            return {}
        if not all(scope.facts.of(e).is_safe(root) for e in equations for root in e.roots):
            return {}
        step = space.integer(1 if loop.is_reversed else -1)
        plain = (equation for equation in equations if not equation.is_scatter)
        latest = [space.read(e.target, e.value.dtype, e.subscripts) for e in plain]
        before = {loop.counter: space.positions.apply("add", loop.counter, step)}
        pairs = zip(space.substitute(latest, before), latest, strict=True)
        reads = {read for equation in equations for read in equation.reads}
        return {old: new for old, new in pairs if old in reads and old is not new}

    # Stores

    def write_equation(self, equation: Equation) -> None:
        values, space = self.values, self.space

        def is_harmless(test: Node) -> bool:
            """To add 0 where the test fails."""
            is_inside = not self.scopes.current.facts.doubtful(equation.target, equation.subscripts)
            sides = [equation.value, *equation.subscripts]
            return equation.update == "sum" and is_inside and not values.should_branch(test, sides)

        def write(test: Node) -> None:
            values.need(*equation.subscripts)
            values.check(equation.target, equation.subscripts)
            value = space.filtered("sum", test, equation.value)
            if tests := self.own_tests(equation):
                values.branch(tests, lambda _: self._store(equation, value))
            else:
                self._store(equation, value)

        values.filtering(self.varying_tests(equation), is_harmless, write)
        values.unwritten.remove(equation.target)

    def varying_tests(self, equation: Equation) -> list[Node]:
        tests = self.space.conjuncts(equation.condition)
        return [test for test in tests if test not in self.fixed_tests]

    def _store(self, equation: Equation, value: Node) -> None:
        values, shared = self.values, self.system.tensors[equation.target].is_shared

        def store(value: Node, update: str) -> None:
            target = equation.target, equation.subscripts
            values.deliver(value, lambda side: self.scopes.add(Store(*target, side, update)))

        def add_or_store(value: Node) -> None:
            assert shared
            if values.weight_left(value) > _WORTH_WRITING_TWICE:
                values.expect(value)
                values.need(value)
            values.branch([shared], lambda _: store(value, "sum"), lambda: store(value, ""))

        if shared is None or equation.update or self.space.negate(shared) in self.fixed_tests:
            store(value, equation.update)
        else:
            values.each_side(value, add_or_store)


class _CpuWriter(StageWriter):
    def ordered_parts(self) -> list[Part]:
        return sorted(self.parts, key=lambda part: (part.step > 1, part.kind is PartKind.TARGET))

    def bounds_of(self, counter: Node) -> tuple[Bound, ...]:
        """Some turn of the loops inside must pass each of a scatter's tests of positions.

        A window may lie mostly in padding. A loop that is as short as a literal, or as the axis of
        a tensor that it reads, would not repay the divisions.
        """
        space, equation, scope = self.space, self.only, self.scopes.current
        if not (equation and equation.is_scatter) or literal_range(counter) is not None:
            return ()
        if any(counter in read.inputs for read in equation.reads):
            return ()
        # Bounds cannot vary with lanes, and a turn that is skipped must not hide an error.
        if scope.lanes or not scope.facts.within(*equation.counters).is_safe(equation.condition):
            return ()
        tests = filter(space.tests_positions, space.conjuncts(equation.condition))
        bounds = list[Bound]()
        for margin in (form for test in tests for form in space.positions.inequalities(test)):
            node = space.positions.node_of(margin)
            if ends := ends_of(self.system, node, scope.counters | {counter}):
                can_pass = space.compare("less_equal", space.integer(0), ends[1])
                bounds += bounds_on(space, counter, can_pass)
        return tuple(bounds)

    def own_tests(self, equation: Equation) -> list[Node]:
        """Threads share a scatter by ranges of its target, which keeps the order of its updates."""
        space, shape = self.space, self.system.tensors[equation.target].shape
        for position, length in zip(equation.subscripts, shape, strict=True):
            if position.action is Action.COUNTER or not space.free(position):
                continue
            if not self.only or not self.scopes.current.lanes or self.scopes.varies(position):
                break
            self.parts.append(part := replace(self.part("own", length), kind=PartKind.TARGET))
            tests = part.holds(space, position, position)
            self.sieve = Sieve(position, length, part.begin, part.end, space.all_of(tests))
            return tests
        return []


def _counts_by_strip(body: Block) -> bool:
    """Whether the blocks of some sum depend on where a strip begins."""
    return any(
        isinstance(inner, Tick) and not inner.is_last
        for each in everything_in(body)
        if (isinstance(each, For) and (each.loose or each.bounds))
        or (isinstance(each, If) and each.splits_lanes)
        for inner in everything_in([each])
    )
