"""Runs a formula's lines: assignments, choices, assertions and loops."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce

from ..ir.dtypes import BOOL, INT64, Kind
from ..ir.graph import Action, Level, Node
from ..ir.values import MisuseError, Number, Seed, Typed, Value
from ..limits import LONGEST_UNROLLED, LONGEST_UNROLLED_ON_INTEGERS
from ..problems import LimitError, Report, SpecError, map_all
from ..spec.definition import IGNORED, Assertion, Assignment, Branch, Break, For, Line, assigned_in
from .formula import ExpressionTyper
from .inlining import Frame, Scope
from .loops import Range, Repetition, Values

# Where each fails, and its message.
Assertions = list[tuple[Node, str]]
# Where a `break` is reached, and the scope there.
Exit = tuple[Value, Scope]


def run_formula(frame: Frame, scope: Scope) -> list[Value]:
    return Typer(frame, scope).run()


class Typer(ExpressionTyper):
    def __init__(self, frame: Frame, scope: Scope) -> None:
        super().__init__(frame, scope)
        self.is_reached: Value = self._truth_of(True)  # By the tests around the current line.
        self.exits: list[Exit] = []  # Of the innermost loop.
        self.assertions: Assertions = []

    def run(self) -> list[Value]:
        names = self.frame.outputs
        statements, result = self.definition.split(names)
        report = Report()
        self.execute(statements, report)
        for name in () if self.definition.final else names:
            if self.entry and name not in {*self.scope, *self.broken, *self.unsure}:
                report.add(
                    self.entry.signature.line, f"the formula never assigns the output '{name}'"
                )
                self.broken.add(name)
        with report.collecting():
            outputs = self._several(result, len(names) or 1, "the signature names")
        report.raise_if_any()
        return [self.asserted(value) for value in outputs] if self.assertions else outputs

    def asserted(self, value: Value) -> Typed:
        typed = self.builder.settle(value, self.dtype)
        for fails, message in self.assertions:
            typed = replace(typed, node=self.graph.guard(typed.node, fails, "value", message))
        return typed

    def execute(self, lines: Sequence[Line], report: Report) -> bool:
        """Returns whether they can end without a `break`."""
        for line in lines:
            goes_on, failed = True, set(assigned_in([line]))
            with report.collecting():
                try:
                    goes_on = self._execute(line)
                except MisuseError as misuse:
                    raise self.error(line.node, str(misuse)) from None
                failed.clear()
            self.broken |= failed
            if not goes_on:
                return False
        return True

    def _block(self, lines: Sequence[Line]) -> bool:
        report = Report()
        goes_on = self.execute(lines, report)
        report.raise_if_any()
        return goes_on

    def _execute(self, line: Line) -> bool:
        match line:
            case Assignment(targets, written):
                values = self._several(written, len(targets), "this line assigns")
                for name, value in zip(targets, values, strict=True):
                    self._assign(name, value)
            case Assertion(test, ast.Constant(str(message))):
                fails = self._both(self.is_reached, self._negate(self._condition(test)))
                node = self.builder.convert(fails, BOOL).node
                if node.level != Level.UNIFORM or self.exits:
                    raise MisuseError("`assert` can test only attributes, before the kernel runs")
                self.assertions.append((node, message))
                self.scope |= self.given_by(test, True)
            case Assertion(_, text):
                raise self.error(text, "in a formula, an assertion's message is a plain text")
            case Branch():
                return self._branch(line)
            case For():
                self._loop(line)
            case Break():
                self.exits.append((self.is_reached, dict(self.scope)))
                return False
        return True

    def _assign(self, name: str, value: Value) -> None:
        self.scope[name] = value
        self.broken.discard(name)
        if (
            isinstance(value, Typed)
            and name != IGNORED
            and value.node.action is not Action.VARIABLE
        ):
            self.graph.names[value.node] = name

    def _several(self, node: ast.expr, count: int, who: str) -> list[Value]:
        meaning = self._evaluate(node)
        values = list(meaning) if isinstance(meaning, tuple) else [self._as_value(meaning, node)]
        if len(values) != count:
            raise self.error(node, f"this gives {len(values)} value(s), but {who} {count}")
        return values

    # Choices

    def _both(self, first: Value, second: Value) -> Value:
        if isinstance(first, Number) and first.literal:
            return second
        return self.builder.apply("bitwise_and", first, second)

    def _branch(self, branch: Branch) -> bool:
        test, before, outer = self._condition(branch.test), self.scope, self.is_reached
        known = test.literal if isinstance(test, Number) else None
        ends = []
        try:
            for outcome, lines in (True, branch.then), (False, branch.otherwise):
                if known in (None, outcome):
                    self.scope = before
                    self.scope = self.given_by(branch.test, outcome)
                    holds = test if outcome else self._negate(test)
                    self.is_reached = self._both(outer, holds) if known is None else outer
                    ends += [self.scope] if self._block(lines) else []
        finally:
            self.scope, self.is_reached = before, outer
        if ends:
            self._merge([(test, end) for end in ends[:-1]], ends[-1], branch)
        return bool(ends)

    def _merge(self, exits: Sequence[Exit], last: Scope, line: For | Branch) -> None:
        """Each name that the line assigns gets its value at the first exit that is taken."""
        for name in assigned_in([line]):
            meanings = [scope.get(name) for _, scope in exits] + [last.get(name)]
            values = [meaning for meaning in meanings if isinstance(meaning, Typed | Number)]
            if len(values) < len(meanings):
                if any(meaning is not self.scope.get(name) for meaning in meanings):
                    self._forget(name, line)
                continue
            value = values.pop()
            for (test, _), other in reversed([*zip(exits, values, strict=True)]):
                if other is not value:
                    value = self.builder.apply("where", test, other, value)
            self._assign(name, value)

    def _forget(self, name: str, line: For | Branch) -> None:
        self.scope.pop(name, None)
        number = self.definition.source.place_of(line.node)[0]
        self.unsure[name] = f"'{name}' may have no value here; give it one before line {number}"

    # Loops

    def _loop(self, line: For) -> None:
        low, high = map_all(self._end, line.ends)
        span = Range(low, high, line.step)
        if not (isinstance(low.literal, int) and isinstance(high.literal, int)):
            return self.repeat(line, span)
        values = range(low.literal, high.literal, line.step)
        if not values[LONGEST_UNROLLED_ON_INTEGERS if self.dtype.is_exact else LONGEST_UNROLLED :]:
            return self._unroll(line, values)
        before = set(self.broken), [*self.assertions]
        try:
            return self.repeat(line, span)
        except (SpecError, MisuseError) as obstacle:
            # Some bodies make sense only with a literal for the counter.
            self.broken, self.assertions = before
            try:
                return self._unroll(line, values)
            except LimitError:
                raise obstacle from None

    def _end(self, node: ast.expr) -> Number:
        value = self.value(node)
        if value.kind != Kind.INTEGER:
            raise self.error(node, "a range's end must be an integer; cast it, as in int64(v)")
        if isinstance(value, Number):
            return value
        return self.builder.numbers.of(self.builder.cast(value, INT64).node)

    @contextmanager
    def _inside_loop(self) -> Iterator[None]:
        outer, self.exits = self.exits, []
        try:
            with self.scoped(dict(self.scope)):
                yield
        finally:
            self.exits = outer

    def _unroll(self, line: For, values: range) -> None:
        outer = self.scope
        with self._inside_loop():
            for value in values:
                self._spend()
                self.scope[line.counter] = counter = self._literal(value, line.node)
                self.scope |= seeds_at(outer, self.builder.numbers.low_bits(counter))
                if not self._block(line.body):
                    self.scope = self.exits.pop()[1]
                    break
            exits, last = self.exits, self.scope
        self._merge(exits, last, line)

    def repeat(self, line: For, span: Range) -> None:
        self.carry_through(line, Repetition(self.builder, span))

    def carry_through(self, line: For, repetition: Repetition) -> None:
        names = [name for name in assigned_in([line]) if name != IGNORED]
        before, starts = {line.counter: repetition.span.low} | self.scope, dict[str, Value]()
        for name in filter(before.__contains__, names):
            if not isinstance(value := before[name], Typed | Number):
                raise MisuseError(f"the loop assigns '{name}', which is no plain value before it")
            starts[name] = value
        earlier = [*self.assertions]
        results = repetition.run(starts, partial(self._turn, line, earlier))
        self._only_if_a_turn_is_made(len(earlier), repetition.count)
        for name in names:
            self._assign(name, results[name]) if name in results else self._forget(name, line)

    def _only_if_a_turn_is_made(self, first: int, count: Value) -> None:
        """For the assertions from the `first` on."""
        for number, (fails, message) in enumerate(self.assertions[first:], first):
            is_made = self.builder.apply("less", self.builder.literal(0), count)
            both = self._both(is_made, Typed(fails, BOOL))
            self.assertions[number] = self.builder.convert(both, BOOL).node, message

    def _turn(
        self, line: For, assertions: Assertions, values: Values, counter: Number, ends: Value | None
    ) -> tuple[Values, Value]:
        self.assertions = [*assertions]
        with self._inside_loop():
            self.scope |= values
            self.exits += [(ends, dict(self.scope))] if ends else []
            self.scope[line.counter] = counter
            self.scope |= seeds_at(self.scope, self.builder.numbers.low_bits(counter))
            goes_on = self._block(line.body)
            last = self.scope if goes_on else self.exits.pop()[1]
            tests = [test for test, _ in self.exits]
            if self.builder.convert(self.is_reached, BOOL).node.level > Level.UNIFORM:
                tests.append(self._negate(self.is_reached))  # Such an element might never leave.
            if not (goes_on and tests):
                tests = [self._truth_of(not goes_on)]
            self._merge(self.exits, dict(last), line)
            after = {name: self.scope.get(name) for name in assigned_in([line]) if name != IGNORED}
        nexts = {name: value for name, value in after.items() if isinstance(value, Typed | Number)}
        return nexts, reduce(partial(self.builder.apply, "bitwise_or"), tests)


def seeds_at(scope: Scope, turn: Node) -> Scope:
    """The seeds as a turn of a loop has them."""
    seeds = {name: seed for name, seed in scope.items() if isinstance(seed, Seed)}
    return {name: replace(seed, turns=(*seed.turns, turn)) for name, seed in seeds.items()}
