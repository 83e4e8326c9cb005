"""Runs the lines of a formula as Python would for each element, but for all of them at once."""

import ast
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from .arithmetic import Arithmetic
from .carrying import Carried, advanced
from .dtypes import BOOL, INT64, Array, DType, is_exact
from .formula_values import ROW, UNIFORM, Value, as_number, literal

_MOST_UNROLLED = 8
_MOST_UNROLLED_ON_INTEGERS = 64

Names = dict[str, Any]


class FailedAssertionError(ValueError):
    """An `assert` of a formula refuses the call."""


@dataclass(frozen=True)
class Place:
    """What holds as a line is reached."""

    names: Names
    is_reached: Array  # For each element.
    counters: tuple[Array, ...] = ()  # Of the loops around the line, outermost first.
    turns: tuple[int, ...] = ()  # How many each of those has made.

    def only(self, mask: Array) -> "Place":
        return replace(self, is_reached=self.is_reached & mask)

    def naming(self, names: Names) -> "Place":
        return replace(self, names=self.names | names)

    def in_turn(self, turn: int, name: str, counter: Value) -> "Place":
        counters, turns = (*self.counters, counter.array), (*self.turns, turn)
        return Place(self.names | {name: counter}, self.is_reached, counters, turns)


class Expressions(Protocol):
    arithmetic: Arithmetic
    dtype: DType

    def value_in(self, place: Place, node: ast.expr) -> Any: ...

    def counts_positions(self, loop: ast.For) -> bool: ...


# The test on which a `break` is reached in a turn, and the names there.
_Exit = tuple[Value, Names]


def assigned_in(line: ast.stmt) -> list[str]:
    lines = [node for node in ast.walk(line) if isinstance(node, ast.stmt)]
    targets = [node.targets[0] for node in lines if isinstance(node, ast.Assign)]
    targets += [node.target for node in lines if isinstance(node, ast.AugAssign | ast.For)]
    parts = (part for target in targets for part in ast.walk(target))
    return sorted({part.id for part in parts if isinstance(part, ast.Name)} - {"_"})


class Control:
    def __init__(self, expressions: Expressions) -> None:
        self.expressions, self.arithmetic = expressions, expressions.arithmetic
        self.refusal: FailedAssertionError | None = None

    def run(self, lines: Sequence[ast.stmt], place: Place) -> Names:
        after = self._block(lines, place, literal(True), [])
        assert after
        return after.names

    def _block(
        self, lines: Sequence[ast.stmt], place: Place, test: Value, exits: list[_Exit]
    ) -> Place | None:
        """None if it is sure to `break`. `test` is that of the `if` lines since the turn began."""
        value_in = self.expressions.value_in
        for line in lines:
            match line:
                case ast.Assign([target], node):
                    place = place.naming(_unpacked(target, value_in(place, node)))
                case ast.AugAssign(target, op, node):
                    total = value_in(place, ast.BinOp(target, op, node))
                    place = place.naming(_unpacked(target, total))
                case ast.Assert(node):
                    if (place.is_reached & ~self._truth(place, node).array).any():
                        self.refusal = FailedAssertionError(f"`{ast.unparse(node)}` is false")
                case ast.For():
                    place = place.naming(self._loop(line, place))
                case ast.Break():
                    exits.append((test, place.names))
                    return None
                case ast.If():
                    if (after := self._branch(line, place, test, exits)) is None:
                        return None
                    place = after
        return place

    def _truth(self, place: Place, node: ast.expr) -> Value:
        value: Value = self.expressions.value_in(place, node)
        if value.literal is not None:
            return literal(bool(value.literal))
        return self.arithmetic.cast(value, BOOL)

    def _branch(self, line: ast.If, place: Place, outer: Value, exits: list[_Exit]) -> Place | None:
        test, apply = self._truth(place, line.test), self.arithmetic.apply
        if test.literal is not None:
            return self._block(line.body if test.literal else line.orelse, place, outer, exits)
        chosen, other = (
            self._block(lines, place.only(holds.array), apply("bitwise_and", outer, holds), exits)
            for lines, holds in ((line.body, test), (line.orelse, apply("bitwise_invert", test)))
        )
        if chosen is None or other is None:
            return chosen or other
        # What only one side assigns is read only if no word of a Literal leads to the other.
        names = other.names | chosen.names | self._merged([(test, chosen.names)], other.names)
        return replace(place, names=names, is_reached=chosen.is_reached | other.is_reached)

    def _merged(self, exits: Iterable[_Exit], last: Names) -> Names:
        """As they are at the first exit whose test holds. One that some path lacks is lost."""
        for test, names in reversed([*exits]):
            pairs = {name: (names[name], last[name]) for name in names.keys() & last.keys()}
            last = {
                name: first if first is second else self.arithmetic.apply("where", test, *pair)
                for name, pair in pairs.items()
                for first, second in [pair]
                if first is second or all(isinstance(each, Value) for each in pair)
            }
        return last

    def _loop(self, line: ast.For, place: Place) -> Names:
        assert isinstance(line.iter, ast.Call)
        ends = [self._end(place, node) for node in line.iter.args[:2]]
        start, end = ends if len(ends) == 2 else (literal(0), ends[0])
        step = ast.literal_eval(line.iter.args[2]) if len(line.iter.args) == 3 else 1
        is_literal = start.literal is not None and end.literal is not None
        most = _MOST_UNROLLED_ON_INTEGERS if is_exact(self.expressions.dtype) else _MOST_UNROLLED
        if is_literal and not (counters := range(start.literal, end.literal, step))[most:]:
            return self._unrolled(line, place, counters)

        is_counted = self.expressions.counts_positions(line)
        span = _Range(start, end, step, is_counted)
        before = {ast.unparse(line.target): start} | place.names
        starts = {name: before[name] for name in assigned_in(line) if name in before}
        types = self._first_types(line, place, span, starts)
        while True:
            known = dict(types)
            values = self._repeated(line, place, span, starts, types, keeps_all=is_literal)
            if types == known:
                return values

    def _first_types(
        self, line: ast.For, place: Place, span: "_Range", starts: Names
    ) -> dict[str, Carried]:
        """From a turn that no element makes, in which a literal can still take any dtype."""
        names, _, _ = self._turn(line, place.naming(starts).only(np.zeros((), BOOL)), span, 0)
        return {name: Carried.holding(value, names[name]) for name, value in starts.items()}

    def _turn(
        self, line: ast.For, place: Place, span: "_Range", turn: int
    ) -> tuple[Names, Array, int]:
        """The names after it, the elements that go on, and what the loop's end varies with."""
        exits: list[_Exit] = []
        inside = place.in_turn(turn, ast.unparse(line.target), span.counter(turn))
        after = self._block(line.body, inside, literal(True), exits)
        level = max([span.level, *(test.level for test, _ in exits)])
        if after is None:
            return self._merged(exits[:-1], exits[-1][1]), np.zeros((), BOOL), level
        return self._merged(exits, after.names), after.is_reached, level

    def _end(self, place: Place, node: ast.expr) -> Value:
        value: Value = self.expressions.value_in(place, node)
        return value if value.is_number else as_number(self.arithmetic.cast(value, INT64), [])

    def _unrolled(self, line: ast.For, place: Place, counters: range) -> Names:
        exits: list[_Exit] = []
        for turn, counter in enumerate(counters):
            inside = place.in_turn(turn, ast.unparse(line.target), literal(counter))
            if (after := self._block(line.body, inside, literal(True), exits)) is None:
                return self._merged(exits[:-1], exits[-1][1])
            place = replace(place, names=after.names, is_reached=after.is_reached)
        return self._merged(exits, place.names)

    def _repeated(
        self,
        line: ast.For,
        place: Place,
        span: "_Range",
        starts: Names,
        types: dict[str, Carried],
        *,
        keeps_all: bool,
    ) -> Names:
        """If a turn shows a type to be too narrow, it widens that and gives up.

        So there is a first turn even if no element makes it.
        """
        arithmetic = self.arithmetic
        values: Names = {
            name: carried.converted(arithmetic, starts.get(name, literal(False)))
            for name, carried in types.items()
        }
        is_running = place.is_reached
        for turn in itertools.count():
            is_running = is_running & span.has(turn)
            if turn and not is_running.any():
                break
            inside = place.naming({name: values[name] for name in starts}).only(is_running)
            names, goes_on, level = self._turn(line, inside, span, turn)
            if turn == 0:
                kept = [n for n in assigned_in(line) if isinstance(names.get(n), Value)]
                wider = {
                    name: Carried.holding((names | values)[name], names[name], level=level)
                    for name in (kept if keeps_all else starts)
                }
                if types | wider != types or span.is_empty_for_the_call:
                    types |= wider
                    break
            for name, value in values.items():
                following = types[name].converted(arithmetic, names[name])
                values[name] = advanced(is_running, following, value)
            is_running = goes_on
        return values


@dataclass(frozen=True)
class _Range:
    start: Value
    end: Value
    step: int
    is_counted: bool

    @property
    def level(self) -> int:
        return max(ROW, self.start.level, self.end.level)

    @property
    def is_empty_for_the_call(self) -> bool:
        """Then nothing in the loop is refused."""
        return self.start.level == self.end.level == UNIFORM and not self.has(0)

    def has(self, turn: int) -> Array:
        # Long double holds any 64-bit integer, and nothing wraps in it.
        counter = self.start.array.astype(np.longdouble) + turn * self.step
        return np.asarray(counter < self.end.array if self.step > 0 else counter > self.end.array)

    def counter(self, turn: int) -> Value:
        last = self.end.span[1] - 1 if self.step > 0 else self.end.span[0] + 1
        span = min(self.start.span[0], last), max(self.start.span[1], last)
        array = np.asarray(self.start.array.astype(INT64) + turn * self.step)
        value = Value(array, INT64, max(ROW, self.start.level), self.start.fault or self.end.fault)
        counter = as_number(value, [], span)
        return replace(counter, is_counted=self.is_counted, stands_alone=self.is_counted)


def _unpacked(target: ast.expr, value: Any) -> Names:
    if isinstance(target, ast.Tuple):
        return {ast.unparse(name): part for name, part in zip(target.elts, value, strict=True)}
    return {ast.unparse(target): value}
