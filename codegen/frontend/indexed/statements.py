"""Types the lines of an indexed formula: declarations, equations, abbreviations and scatters."""

import ast
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...ir.dtypes import BOOL, FLOAT64, INT64, DType, Kind
from ...ir.graph import Action, Node
from ...ir.indexed.dependence import are_apart
from ...ir.indexed.equations import Equation, Role, Tensor
from ...ir.indexed.positions import literal_of
from ...ir.values import MisuseError, Number, Seed, Typed, Value, common_dtype
from ...problems import Report
from ...spec.definition import For, read_statement
from ...spec.dimensions import read_dimensions
from ..control import seeds_at
from ..inlining import Frame, Scope
from ..loops import Range
from .expressions import COUNTERS, Abbreviation, IndexedTyper
from .loops import ReadsTensorsError, Recurrence, ScalarRepetition

_EXTREMES = {"maximum": "max", "minimum": "min"}
_LINES = (
    "each line of an indexed formula is `y[i] = ...`, `h: [N]`, `name = ...`, "
    "or a `for` around updates such as `y[ids[e]] += ...`"
)


@dataclass(frozen=True)
class Written:
    """An equation whose value is not yet in its target's dtype."""

    equation: Equation
    value: Value
    line: ast.stmt


@dataclass
class _Loops:
    """The `for` and `if` lines around a statement."""

    counters: list[Node] = field(default_factory=list)
    tests: list[Node] = field(default_factory=list)
    outer_names: set[str] | None = None  # Those known before the innermost. None outside.


class StatementTyper(IndexedTyper):
    def __init__(
        self,
        frame: Frame,
        scope: Scope,
        tensors: dict[str, Tensor],
        assumed: Mapping[str, DType],
        guess: Value,
    ) -> None:
        """A tensor that is read before it is defined has its `assumed` dtype, or is `guess`."""
        super().__init__(frame, scope, tensors)
        self.assumed = assumed
        self.guess = guess
        self.written: list[Written] = []
        self.declarations: dict[str, ast.stmt] = {}
        self.read_as: dict[str, set[DType | None]] = {}
        self.first_reads: dict[str, ast.stmt] = {}
        self.loops = _Loops()
        self.line = self.definition.last
        self.recurrences: list[tuple[Recurrence, ast.stmt]] = []  # Loops that carry values.
        self._is_repeating = False

    def type_lines(self, lines: Sequence[ast.stmt]) -> None:
        report = Report()
        for line in lines:
            self.line, was_sound = line, False
            with report.collecting():
                try:
                    self._statement(line)
                except MisuseError as misuse:
                    raise self.error(line, str(misuse)) from None
                was_sound = True
            self.broken.update(() if was_sound else _assigned_by(line))
        report.raise_if_any()

    def dtype_of(self, name: str) -> DType | None:
        values = [each.value for each in self.written if each.equation.target == name]
        dtype = common_dtype(values, self.dtype) if values else None
        return INT64 if dtype and dtype.kind == Kind.INTEGER and self._is_count(name) else dtype

    def kept_as(self, name: str, dtype: DType) -> DType:
        return FLOAT64 if dtype.kind == Kind.FLOAT and self._is_count(name) else dtype.computed_as

    def _is_count(self, name: str) -> bool:
        """Whether it adds up numbers, which would wrap or stall in the operands' dtype."""
        own = [each for each in self.written if each.equation.target == name]
        is_added = any(each.equation.update == "sum" for each in own)
        return is_added and all(isinstance(each.value, Number) for each in own)

    def element(self, name: str, subscripts: Sequence[Node]) -> Value:
        dtype = self.assumed.get(name) or self.dtype_of(name)
        if not self.defining:
            self.read_as.setdefault(name, set()).add(dtype)
            self.first_reads.setdefault(name, self.line)
        if dtype is None:
            return self.guess
        kept = self.space.read(name, self.kept_as(name, dtype), subscripts)
        return Typed(self.space.graph.cast(kept, dtype.computed_as), dtype)

    def _statement(self, line: ast.stmt) -> None:
        is_in_loop = self.loops.outer_names is not None
        match line:
            case ast.AnnAssign(target, ast.List(lengths), None) if not is_in_loop:
                self._declare(target, lengths)
            case ast.AugAssign(target, op, value) if self._is_element(target):
                if not isinstance(op, ast.Add | ast.Sub):
                    raise MisuseError("an update is `+=`, `-=` or `y[i] = maximum(y[i], ...)`")
                negated = ast.copy_location(ast.UnaryOp(ast.USub(), value), value)
                self._equation(target, value if isinstance(op, ast.Add) else negated, "sum")
            case ast.Assign([target], value) if self._is_element(target):
                # On a tensor's first line, `y[t] = y[t] + ...` is a slip and no update.
                is_first = all(w.equation.target not in _assigned_by(line) for w in self.written)
                is_plain = is_first and not is_in_loop
                self._equation(target, *((value, "") if is_plain else _as_update(target, value)))
            case ast.Assign([ast.Subscript() as target], value) if not is_in_loop:
                self._abbreviate(target, value)
            case ast.For(target, source, body, []) if self._has_elements(body):
                with self.scoped(dict(self.scope)):
                    clause = self.loop(target, source)
                    self._nested(body, [clause.counter], [clause.condition])
            case ast.If(test, body, otherwise) if is_in_loop:
                truth = self.truth(test)
                for lines, outcome in (body, True), (otherwise, False):
                    with self.scoped(self.given_by(test, outcome)):
                        self._nested(lines, tests=[self.space.passes([(truth, outcome)])])
            case ast.Assign([ast.Subscript(ast.Name(name))]) | ast.AugAssign(
                ast.Subscript(ast.Name(name))
            ):
                remedy = f"declare it first, as in `{name}: [N]`"
                raise MisuseError(f"only an output or a declared tensor can be updated; {remedy}")
            case ast.If() if self._has_elements([line]):
                raise MisuseError("an equation is not under `if`; write `y[i] = a if test else b`")
            case ast.Assign() | ast.AugAssign() | ast.For() | ast.If():
                self._assign_values(line)
            case ast.Assert() if not is_in_loop:
                self._assign_values(line)
            case ast.Break():
                raise MisuseError("a loop of updates has no `break`; put the updates under `if`")
            case _:
                raise MisuseError(_LINES)

    def _is_element(self, target: ast.expr) -> bool:
        match target:
            case ast.Subscript(ast.Name(name)) | ast.Name(name) if name in self.tensors:
                is_operand = self.tensors[name].role is Role.INPUT
                if is_operand and (isinstance(target, ast.Subscript) or self.tensors[name].shape):
                    raise self.error(
                        target, f"the operand '{name}' cannot be written; use an output"
                    )
                return not is_operand
        return False

    def _has_elements(self, lines: Sequence[ast.stmt]) -> bool:
        targets = (t for line in lines for t in _targets_in(line))
        return any(isinstance(t, ast.Subscript) or self._is_element(t) for t in targets)

    def _nested(
        self, lines: Sequence[ast.stmt], counters: Sequence[Node] = (), tests: Sequence[Node] = ()
    ) -> None:
        outer = self.loops
        self.loops = _Loops([*outer.counters, *counters], [*outer.tests, *tests], {*self.scope})
        try:
            self.type_lines(lines)
        finally:
            self.loops = outer

    def _assign_values(self, line: ast.stmt) -> None:
        for target in _targets_in(line):
            if isinstance(target, ast.Name) and target.id in self.abbreviations:
                self.new_name(target)
            elif ast.unparse(target) in (self.loops.outer_names or ()):
                remedy = "write a sum() over a generator, or a recurrence"
                raise self.error(target, f"a value cannot be carried out of a loop; {remedy}")
        report = Report()
        self.execute([read_statement(line, self.definition.source, "formula")], report)
        report.raise_if_any()

    def repeat(self, line: For, span: Range) -> None:
        was_repeating, self._is_repeating = self._is_repeating, True
        try:
            self._repeat(line, span, was_repeating or self.loops.outer_names is not None)
        finally:
            self._is_repeating = was_repeating

    def _repeat(self, line: For, span: Range, is_inner: bool) -> None:
        try:
            return self.carry_through(line, ScalarRepetition(self.builder, span))
        except ReadsTensorsError:
            if is_inner:
                remedy = "write a sum() over a generator, or a recurrence"
                raise MisuseError(f"an inner loop cannot carry what it reads; {remedy}") from None
        recurrence = Recurrence(self.builder, span)
        self.carry_through(line, recurrence)
        self.recurrences.append((recurrence, line.node))

    def _unused_name(self, target: ast.expr) -> str:
        name = self.new_name(target)
        if name in self.scope:
            raise self.error(target, f"'{name}' already has a value; choose another name")
        return name

    def _declare(self, target: ast.expr, written: list[ast.expr]) -> None:
        name = self._unused_name(target)
        dimensions = read_dimensions(written, self.definition.source)
        if dimensions.has_batch:
            raise MisuseError("a formula never indexes the batch; leave `...` out")
        for node in (node for item in written for node in ast.walk(item)):
            if isinstance(node, ast.Name) and node.id not in (*self.builder.lengths, *_EXTREMES):
                known = ", ".join(self.builder.lengths) or "none"
                raise self.error(node, f"'{node.id}' is not a length; the signature has {known}")
        shape = tuple(map(self.builder.length_node, dimensions.lengths))
        self.tensors[name] = Tensor(name, Role.LOCAL, BOOL, shape)
        self.declarations[name] = self.line

    def _abbreviate(self, target: ast.Subscript, value: ast.expr) -> None:
        name = self._unused_name(target.value)
        parts = target.slice.elts if isinstance(target.slice, ast.Tuple) else [target.slice]
        if len({p.id for p in parts if isinstance(p, ast.Name)}) != len(parts):
            remedy = f"for a tensor, declare it first, as in `{name}: [N, 2]`"
            raise self.error(target, f"an abbreviation's subscripts are different names; {remedy}")
        abbreviation = Abbreviation(list(map(self.new_name, parts)), value, dict(self.scope))
        # Typed once here, so that a mistake in it is found even if nothing uses it.
        anywhere = self.builder.counted(self.space.counter(name, *[self.space.integer(0)] * 2))
        self.defining = name
        try:
            with self.scoped(self.scope | dict.fromkeys(abbreviation.names, anywhere)):
                self.value(value)
        finally:
            self.defining = None
        self.abbreviations[name] = abbreviation

    def _equation(self, target: ast.expr, written: ast.expr, update: str) -> None:
        name = ast.unparse(target.value if isinstance(target, ast.Subscript) else target)
        shape = self.tensors[name].shape
        if not update and self.loops.outer_names is not None:
            own = ast.unparse(target)
            forms = f"`{own} += ...`, or `{own} = maximum({own}, ...)` or likewise with minimum"
            raise MisuseError(f"an update in a loop is {forms}; for an equation leave the loop out")
        parts: list[ast.expr] = []
        if isinstance(target, ast.Subscript):
            parts = self.written_subscripts(name, target, len(shape))
        elif shape:
            self._look_up(name, target)
        counters, zero = list(self.loops.counters), self.space.integer(0)
        with self.scoped(dict(self.scope)):
            for part, length in zip(parts, shape, strict=True):
                if isinstance(part, ast.Name) and part.id not in self.scope:
                    counters.append(self.space.counter(self.new_name(part), zero, length))
                    self.scope[part.id] = self.builder.counted(counters[-1])
            for part in () if update else parts:
                if self._has_new_name(part):
                    remedy = "shift the reads instead, as in `y[t] = x[t - 1]`"
                    raise self.error(part, f"on the left of `=`, a new name stands alone; {remedy}")
            subscripts = tuple(map(self.subscript, parts, shape))
            self._place_seeds(counters[len(self.loops.counters) :], subscripts, shape, update)
            value = self.value(written)
        condition = self.space.all_of(self.loops.tests)
        equation = Equation(name, subscripts, self.space.false, tuple(counters), condition, update)
        (self._check_update if update else self._check_equation)(equation, parts, value)
        self.written.append(Written(equation, value, self.line))

    def _place_seeds(
        self, new: Sequence[Node], subscripts: Sequence[Node], shape: Sequence[Node], update: str
    ) -> None:
        """An equation draws by its element's position. An update has loops, whose turns count."""
        for counter in new if update else ():
            self.scope |= seeds_at(self.scope, counter)
        for name, seed in () if update else self.scope.items():
            if isinstance(seed, Seed):
                position, apply = seed.position, self.space.apply
                for subscript, length in zip(subscripts, shape, strict=True):
                    position = apply("add", apply("multiply", position, length), subscript)
                self.scope[name] = replace(seed, position=position)

    def _has_new_name(self, subscript: ast.expr) -> bool:
        names = (node.id for node in ast.walk(subscript) if isinstance(node, ast.Name))
        return isinstance(subscript, ast.BinOp) and any(name not in self.scope for name in names)

    def _check_update(self, update: Equation, _: Sequence[ast.expr], value: Value) -> None:
        name = update.target
        kinds = {w.equation.update for w in self.written if w.equation.target == name}
        if kinds - {"", update.update}:
            raise MisuseError(
                f"the updates of '{name}' must be of one kind; declare a second tensor"
            )
        if read := self.first_reads.get(name):
            remedy = "declare a second tensor for what it holds until then"
            raise self.error(read, f"'{name}' is read here, before its last update; {remedy}")
        dtype = common_dtype([value], self.dtype)
        if dtype is BOOL and update.update == "sum":
            raise MisuseError("`+=` does not take bool; cast it first")
        if dtype.kind == Kind.COMPLEX and update.update != "sum":
            raise MisuseError(f"{dtype} has no order, and so no extreme")

    def _check_equation(self, new: Equation, parts: Sequence[ast.expr], _: Value) -> None:
        name = new.target
        for number, (part, node) in enumerate(zip(parts, new.subscripts, strict=True)):
            if node.action is Action.COUNTER and node not in new.subscripts[:number]:
                continue
            if isinstance(part, ast.Name):
                remedy = "choose a new one, and for a single position choose on the right"
                raise self.error(part, f"the name '{part.id}' is already taken; {remedy}")
            length, literal = literal_of(self.tensors[name].shape[number]), literal_of(node)
            if literal is None or length is None:
                cause = "on the left of `=`, a subscript is a new name, or a literal on an axis of"
                remedy = "choose on the right, as in `... if i == 0 else ...`, or update with `+=`"
                raise self.error(part, f"{cause} literal length; {remedy}")
            if not 0 <= literal < length:
                raise self.error(part, f"this axis of '{name}' has only {length} positions")
        for earlier in (w.equation for w in self.written if w.equation.target == name):
            if earlier.update:
                raise MisuseError(f"'{name}' has been updated; move this line above the updates")
            if not are_apart(earlier.subscripts, new.subscripts):
                remedy = "write one equation, and choose with `a if test else b`"
                raise MisuseError(
                    f"an earlier equation defines these elements of '{name}'; {remedy}"
                )

    def missing_element(self, name: str) -> str | None:
        """One that no equation defines, as it would be written."""
        own = [w.equation for w in self.written if w.equation.target == name]
        defined = [[*map(literal_of, each.subscripts)] for each in own if not each.update]
        if own and not defined:
            return None
        choices: list[Sequence[int | None]] = []
        for axis, length in enumerate(self.tensors[name].shape):
            used = [at for literals in defined if (at := literals[axis]) is not None]
            # One more than the equations name is enough to find a gap.
            choices.append(range(min(literal_of(length) or 0, max(used) + 2)) if used else [None])
        for place in itertools.product(*choices):
            if not any(all(a in (None, b) for a, b in zip(d, place, strict=True)) for d in defined):
                parts = [COUNTERS[n] if at is None else str(at) for n, at in enumerate(place)]
                return f"{name}[{', '.join(parts)}]" if parts else name
        return None

    def equation_of(self, written: Written, dtype: DType) -> Equation:
        try:
            value = self.asserted(self.builder.convert(written.value, dtype)).node
        except MisuseError as misuse:
            raise self.error(written.line, str(misuse)) from None
        kept = self.kept_as(written.equation.target, dtype)
        return replace(written.equation, value=self.space.graph.cast(value, kept))


def _as_update(target: ast.expr, value: ast.expr) -> tuple[ast.expr, str]:
    """`y[i] = maximum(y[i], v)` updates with `v`, and so does `y[i] = y[i] + v`."""
    match value:
        case ast.Call(ast.Name("maximum" | "minimum" as name), [first, second], []):
            update = _EXTREMES[name]
        case ast.BinOp(first, ast.Add(), second) if isinstance(target, ast.Subscript):
            update = "sum"
        case _:
            return value, ""
    others = [side for side in (first, second) if ast.unparse(side) != ast.unparse(target)]
    return (others[0], update) if len(others) == 1 else (value, "")


def _targets_in(line: ast.stmt) -> list[ast.expr]:
    targets: list[ast.expr] = []
    for node in ast.walk(line):
        match node:
            case ast.Assign([ast.Tuple(several)]) | ast.Assign(several):
                targets += several
            case ast.AugAssign(target) | ast.AnnAssign(target):
                targets.append(target)
    return targets


def _assigned_by(line: ast.stmt) -> list[str]:
    return [ast.unparse(t.value if isinstance(t, ast.Subscript) else t) for t in _targets_in(line)]
