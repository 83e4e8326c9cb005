"""Lays out a stage's loops and stores, and finds the ranges that threads can share."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ...ir.dtypes import INT64
from ...ir.graph import Action, Node, walk
from ...ir.indexed.equations import Equation, Role, System
from ...ir.indexed.extents import likely_extent, likely_turns
from ...ir.indexed.facts import Facts
from ...ir.indexed.space import totals_in
from .fusion import Item, Loop, equations_in
from .instructions import Block, Check, Fault, For, If, Limits, Refuse, Store, Tick, everything_in
from .lanes import weight_of
from .storage import STRIP
from .strips import in_strips
from .values import Values, certain_parts

_VECTOR = 16
_WORTH_WRITING_TWICE = 32  # Up to this weight, a pass through an array would cost more.


@dataclass(frozen=True)
class Part:
    """A range of which a thread gets some, in whole steps."""

    length: Node
    begin: Node
    end: Node
    step: int = 1
    is_of_target: bool = False  # Each thread goes through all the updates, and makes its own.


@dataclass(frozen=True)
class Stage:
    targets: tuple[str, ...]
    parts: tuple[Part, ...]  # The best to share first.
    body: Block
    doubts: tuple[Check | Refuse, ...]
    # It takes about as long as going through memory of `cost` bytes times these lengths.
    turns: tuple[Node, ...]
    cost: int


class StageWriter:
    def __init__(self, system: System, faults: list[Fault], *, for_gpu: bool) -> None:
        self.system = system
        self.space = system.space
        self.for_gpu = for_gpu
        self.values = Values(Facts(system), faults)
        self.scopes = self.values.scopes
        self.parts: list[Part] = []
        self.is_alone = False  # The stage has one equation.
        gradients = [tensor for tensor in system.of_role(Role.OUTPUT) if tensor.is_wanted]
        self.all_flags = [tensor.is_wanted for tensor in gradients if tensor.is_wanted]
        self.sources = {t.is_wanted: system.needed_for([t.name]) for t in gradients}

    def stage(self, items: Sequence[Item]) -> Stage:
        equations = [*equations_in(*items)]
        self.is_alone = len(equations) == 1
        self._items(items, self.all_flags)
        parts = sorted(self.parts, key=lambda part: (part.step > 1, part.is_of_target))
        heaviest = max(map(self._work_of, equations), key=lambda work: work[0])
        return Stage(
            tuple(dict.fromkeys(equation.target for equation in equations)),
            tuple(parts),
            self.scopes.current.block,
            tuple(self.values.doubts),
            heaviest[1],
            heaviest[2] * len(equations),
        )

    def _flags_of(self, *names: str) -> list[Node]:
        """Of the gradients that need any of these tensors."""
        return [flag for flag in self.all_flags if not self.sources[flag].isdisjoint(names)]

    def _items(self, items: Sequence[Item], flags: list[Node]) -> None:
        """One of `flags` holds."""
        for is_loop, run in groupby(items, key=lambda item: isinstance(item, Loop)):
            some = list(run)
            if not is_loop:
                self._expect([*equations_in(*some)], flags)
            for item in some:
                own = self._flags_of(*(equation.target for equation in equations_in(item)))
                tests = [self.space.any_of(own)] * (own != flags)
                tests += (
                    self._fixed_tests(item) if self.is_alone and len(self.scopes.open) == 1 else []
                )
                write = self._loop if isinstance(item, Loop) else self._equation
                if tests:
                    self.values.branch(tests, lambda _, w=write, i=item, f=own: w(i, f))  # type: ignore[misc]
                else:
                    write(item, own)  # type: ignore[arg-type]

    def _fixed_tests(self, item: Item) -> list[Node]:
        """Those that can rule out all the turns at once."""
        (equation,) = equations_in(item)
        tests = self.space.conjuncts(equation.condition)
        shared = self.system.tensors[equation.target].is_shared
        if shared and self.space.is_identity(equation.value, "sum"):
            tests.append(self.space.negate(shared))
        facts = self.scopes.current.facts.root
        return [test for test in tests if not self.space.free(test) and facts.is_safe(test)]

    def _expect(self, equations: list[Equation], flags: list[Node]) -> None:
        """Of gradients that a call may not want, only what they share is computed for them all."""
        self.values.unwritten = {equation.target for equation in equations}
        uses: Counter[object] = Counter()
        parts = []
        for equation in equations:
            is_always = equation.condition is self.space.true and not equation.is_scatter
            own = certain_parts([equation.value if is_always else equation.condition])
            if self._flags_of(equation.target) == flags:
                self.scopes.current.certain |= dict.fromkeys(own)
            parts += own
            uses.update(
                {node.inputs[1].inputs if self._can_merge(node, flags) else node for node in own}
            )
        for node in parts:
            if uses[node.inputs[1].inputs if self._can_merge(node, flags) else node] > 1:
                self.scopes.current.certain[node] = None

    def _can_merge(self, node: Node, flags: list[Node]) -> bool:
        """Whether it is a total that reads nothing which a call may have left unset."""
        reads = (n.label for n in walk([node]) if n.action is Action.READ)
        locals_read = (name for name in reads if self.system.tensors[name].role is Role.LOCAL)
        return node.action is Action.TOTAL and all(
            {*flags} <= {*self._flags_of(n)} for n in locals_read
        )

    def _part(self, name: str, length: Node, *, is_of_target: bool = False) -> Part:
        ends = (self.space.graph.attribute(INT64, f"{name}#{end}") for end in ("begin", "end"))
        return Part(length, next(ends), next(ends), is_of_target=is_of_target)

    def _loop(self, item: Loop, flags: list[Node]) -> None:
        counter = item.counter
        low, high = counter.inputs
        part = self._part(counter.label, high) if item.is_parallel else None
        limits = Limits((part.begin,), (part.end,)) if part else Limits((low,), (high,))
        loop = For(counter, limits, is_reversed=item.is_reversed, has_lanes=item.has_lanes)
        self.values.need(*limits.nodes)
        with self.scopes.loop(loop.body, counter, has_lanes=item.has_lanes, test=self.space.true):
            self._items(item.body, flags)
        loop = in_strips(self.space, loop) if item.has_lanes else loop
        self.scopes.add(loop)
        if part:
            step = STRIP if _counts_by_strip(loop.body) else _VECTOR
            self.parts.insert(0, replace(part, step=step) if item.has_lanes else part)

    def _equation(self, equation: Equation, _: list[Node]) -> None:
        values, space = self.values, self.space

        def is_harmless(test: Node) -> bool:
            """To add 0 where the test fails."""
            facts = self.scopes.current.facts
            is_inside = not facts.doubtful(equation.target, equation.subscripts)
            sides = [equation.value, *equation.subscripts]
            return equation.update == "sum" and is_inside and not values.should_branch(test, sides)

        def write(test: Node) -> None:
            values.need(*equation.subscripts)
            values.check(equation.target, equation.subscripts)
            value = space.filtered("sum", test, equation.value)
            if tests := self._is_own(equation):
                values.branch(tests, lambda _: self._store(equation, value))
            else:
                self._store(equation, value)

        fixed = self._fixed_tests(equation) if self.is_alone else []
        tests = [test for test in space.conjuncts(equation.condition) if test not in fixed]
        values.filtering(tests, is_harmless, write)
        values.unwritten.discard(equation.target)

    def _is_own(self, equation: Equation) -> list[Node]:
        """Threads share a scatter by ranges of its target, which keeps the order of its updates."""
        shape = self.system.tensors[equation.target].shape
        for position, length in zip(equation.subscripts, shape, strict=True):
            if position.action in (Action.COUNTER, Action.CONSTANT) or not self.space.free(
                position
            ):
                continue
            has_work = self.for_gpu or (
                self.scopes.current.lanes and not self.scopes.varies(position)
            )
            if not self.is_alone or not has_work:
                break
            part = self._part(f"own#{len(self.parts)}", length, is_of_target=True)
            self.parts.append(part)
            compare = self.space.compare
            return [
                compare("less_equal", part.begin, position),
                compare("less", position, part.end),
            ]
        return []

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

        if shared is None or equation.update:
            store(value, equation.update)
        elif self.is_alone and self.space.is_identity(value, "sum"):
            store(value, "")
        else:
            values.each_side(value, add_or_store)

    def _work_of(self, equation: Equation) -> tuple[int, tuple[Node, ...], int]:
        """A guess at its turns, the lengths of its deepest loops, and what a turn of those costs."""
        system = self.system
        nests = [
            self.space.free(total.inputs[0]) | {total.inputs[1]}
            for total in totals_in(equation.roots)
        ]
        deepest = max(nests, key=lambda nest: likely_turns(system, nest), default=frozenset())
        counters = [n for n in walk(equation.roots) if n in deepest or n in equation.counters]
        lengths = {length for tensor in system.tensors.values() for length in tensor.shape}
        known = [c for c in counters if c.inputs[1] in lengths]
        guessed = math.prod(
            min(likely_extent(system, c), _VECTOR) for c in counters if c not in known
        )
        weight = max(sum(map(weight_of, walk(equation.roots))), 8)
        return likely_turns(system, counters), tuple(c.inputs[1] for c in known), guessed * weight


def _counts_by_strip(body: Block) -> bool:
    """Whether the blocks of some sum depend on where a strip begins."""
    return any(
        isinstance(inner, Tick) and not inner.is_last
        for each in everything_in(body)
        if (isinstance(each, For) and each.loose) or (isinstance(each, If) and each.splits_lanes)
        for inner in everything_in([each])
    )
