"""Types the expressions that only an indexed formula has: reads, abbreviations and generators."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from ...ir.bounds import ANY_INT64
from ...ir.dtypes import BOOL, INT64, SIGNED, UNSIGNED, DType
from ...ir.graph import Node
from ...ir.indexed.equations import Tensor
from ...ir.primitives import CONSTANTS, PAIRWISE
from ...ir.values import Maybe, Meaning, MisuseError, Number, Typed, Value
from ...problems import AlreadyReportedError, map_all
from ...spec.definition import read_target
from ..control import Typer, seeds_at
from ..inlining import Frame, Scope
from . import totals
from .builder import IndexedBuilder
from .clauses import Clause, over_items, over_range
from .totals import Terms

COUNTERS = "ijklmnopqrstuvwx"  # For messages.
_NARROW = (*SIGNED[:-1], *UNSIGNED[:-1])
_ALONG_ROWS = (
    "this works along a row, but an indexed formula has none; "
    "name the positions, as in `sum(x[i] for i in range(N))`"
)


@dataclass(frozen=True)
class Abbreviation:
    names: Sequence[str]
    value: ast.expr
    scope: Scope


class IndexedTyper(Typer):
    builder: IndexedBuilder

    def __init__(self, frame: Frame, scope: Scope, tensors: dict[str, Tensor]) -> None:
        """For each operand, the scope has a value with its dtype, which no read depends on."""
        super().__init__(frame, scope)
        self.space = self.builder.space
        self.tensors = tensors
        self.abbreviations: dict[str, Abbreviation] = {}
        self.defining: str | None = None  # An abbreviation.
        self._is_in_position = False

    def element(self, name: str, subscripts: Sequence[Node]) -> Value:
        """Of an output or a local tensor."""
        raise NotImplementedError

    def _unwrapped(self, node: ast.expr) -> Value:
        """Of a position. Narrow integers are read as int64, so that its arithmetic cannot wrap."""
        outer, self._is_in_position = self._is_in_position, True
        try:
            return self.value(node)
        finally:
            self._is_in_position = outer

    def _dispatch(self, node: ast.expr) -> Meaning:
        meaning = self._meaning_of(node)
        widens = self._is_in_position and isinstance(node, ast.Subscript | ast.Name)
        if widens and isinstance(meaning, Typed) and meaning.dtype in _NARROW:
            return self.builder.cast(meaning, INT64)
        return meaning

    def _meaning_of(self, node: ast.expr) -> Meaning:
        match node:
            case ast.Subscript(ast.Name(name)) if name in self.abbreviations:
                return self._expand(name, node)
            case ast.Subscript(ast.Name(name)) if name in self.tensors:
                return self._read(name, node)
            case ast.Subscript(ast.Name(name)) if name == self.defining:
                remedy = f"for a recurrence, declare it first, as in `{name}: [T]`"
                raise MisuseError(f"the abbreviation '{name}' cannot read itself; {remedy}")
            case ast.Subscript(value):
                self.value(value)
                cause = "only an operand, an output, a declared tensor or an abbreviation has them"
                raise MisuseError(f"`{ast.unparse(value)}` takes no subscripts; {cause}")
            case ast.Compare(ast.Name(name), [ast.Is() | ast.IsNot() as how], [ast.Constant(None)]):
                given = self._is_given(super()._look_up(name, node))
                return given if isinstance(how, ast.IsNot) else self._negate(given)
            case ast.GeneratorExp() | ast.ListComp():
                raise MisuseError(f"a generator must be the argument of {', '.join(totals.NAMES)}")
            case ast.Attribute(_, "shape" | "size") | ast.Call(ast.Name("len")):
                raise MisuseError("a length has the name that the signature gives it")
        row_uses = self.builder.row_uses
        meaning = super()._dispatch(node)
        if self.builder.row_uses != row_uses:
            self.builder.row_uses = row_uses
            raise MisuseError(_ALONG_ROWS)
        return meaning

    def _look_up(self, name: str, node: ast.expr) -> Meaning:
        if name in self.broken:
            raise AlreadyReportedError
        if name in self.abbreviations or (name in self.tensors and self.tensors[name].shape):
            raise MisuseError(f"'{name}' needs {self._subscripts_wanted(name)}")
        if name in self.tensors and name not in self.scope:
            return self.element(name, ())
        is_unknown = name not in (*self.scope, *self.unsure, *CONSTANTS)
        if self._is_in_position and is_unknown and len(name) == 1:  # No other name is near it.
            known = "the left of `=`, or a `for` around an update or in a generator"
            raise MisuseError(f"unknown name '{name}'; a position is named by {known}")
        meaning = super()._look_up(name, node)
        # Whoever uses an abbreviation may have tested for None.
        return meaning.value if self.defining and isinstance(meaning, Maybe) else meaning

    def _dtype_named(self, node: ast.expr) -> DType:
        match node:
            case ast.Attribute(ast.Name(name), "dtype") if name in self.tensors:
                given = self.scope.get(name) or self.element(name, ())
                return self._own_dtype(self._as_value(getattr(given, "value", given), node))
        return super()._dtype_named(node)

    # Reads

    def _subscripts_wanted(self, name: str) -> str:
        is_tensor = name in self.tensors
        count = len(self.tensors[name].shape if is_tensor else self.abbreviations[name].names)
        example = f"{name}[{', '.join(COUNTERS[:count])}]" if count else name
        return f"{count or 'no'} subscript{'s' * (count != 1)}, as in `{example}`"

    def written_subscripts(self, name: str, node: ast.Subscript, count: int) -> list[ast.expr]:
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        if any(isinstance(part, ast.Slice) for part in parts):
            raise self.error(node, "a formula has no slices; name the position, as in `x[i]`")
        if any(ast.unparse(part) == "..." for part in parts):
            raise self.error(node, "a formula never indexes the batch; leave `...` out")
        if len(parts) != count:
            cause = f"'{name}' takes {self._subscripts_wanted(name)}, not {len(parts)}"
            raise self.error(node, f"{cause}; a split axis takes one for each part, `...` none")
        return parts

    def subscript(self, node: ast.expr, length: Node) -> Node:
        value = self._unwrapped(node)
        position = self.position(node, value)
        # Only one that is written so: an abbreviation's subscript may have walked off the start.
        is_from_end = isinstance(node, ast.UnaryOp) and isinstance(node.operand, ast.Constant)
        if is_from_end and isinstance(value, Number) and value.bounds.high < 0:
            return self.space.positions.apply("add", length, position)
        return position

    def position(self, node: ast.expr, value: Value, what: str = "a subscript") -> Node:
        try:
            return self.builder.position(value, what)
        except MisuseError as misuse:
            raise self.error(node, str(misuse)) from None

    def _read(self, name: str, node: ast.Subscript) -> Value:
        if name in self.broken:
            raise AlreadyReportedError
        tensor = self.tensors[name]
        pairs = zip(
            self.written_subscripts(name, node, len(tensor.shape)), tensor.shape, strict=True
        )
        subscripts = map_all(lambda pair: self.subscript(*pair), pairs)
        if name not in self.scope:
            return self.element(name, subscripts)
        operand = self.scope[name]
        if isinstance(operand, Maybe):
            operand = operand.value if self.defining else self._as_value(operand, node.value)
        assert isinstance(operand, Typed)
        return Typed(self.space.read(name, tensor.dtype, subscripts), operand.dtype, operand.origin)

    def _expand(self, name: str, node: ast.Subscript) -> Meaning:
        abbreviation = self.abbreviations[name]
        parts = self.written_subscripts(name, node, len(abbreviation.names))
        values = map_all(self._unwrapped, parts)
        given = [self._as_counted(*pair) for pair in zip(parts, values, strict=True)]
        # An optional operand may have been tested here, and not where the abbreviation stands.
        tested = {
            key: self.scope[key]
            for key, meaning in abbreviation.scope.items()
            if isinstance(meaning, Maybe) and self.scope.get(key) is meaning.value
        }
        tested |= dict(zip(abbreviation.names, given, strict=True))
        with self.scoped(abbreviation.scope | tested):
            for part, value in zip(parts, given, strict=True):
                self.scope |= seeds_at(self.scope, self.position(part, value))
            return self.value(abbreviation.value)

    def _as_counted(self, node: ast.expr, value: Value) -> Number:
        bounds = value.bounds if isinstance(value, Number) else ANY_INT64
        return self.builder.counted(self.position(node, value), bounds)

    # Generators

    def _call(self, name: str, call: ast.Call) -> Meaning:
        match call:
            case ast.Call(_, [ast.GeneratorExp() | ast.ListComp() as generator]) if (
                name in totals.NAMES
            ):
                keywords = {keyword.arg: keyword.value for keyword in call.keywords}
                initial = keywords.pop("initial", None) if name in PAIRWISE else None
                if keywords:
                    takes = "only the keyword `initial`" if name in PAIRWISE else "no keyword"
                    raise MisuseError(f"over a generator, {name}() takes {takes}")
                start = self.value(initial) if initial else None
                return self._terms(generator, name).reduce(name, start)
        return super()._call(name, call)

    def _terms(self, generator: ast.GeneratorExp | ast.ListComp, reduction: str) -> Terms:
        clauses = []
        with self.scoped(dict(self.scope)):
            for written in generator.generators:
                clause = self.loop(written.target, written.iter)
                tests = [clause.condition]
                for test in written.ifs:
                    tests.append(self.truth(test))
                    self.scope = self.given_by(test, True)
                clauses.append(Clause(clause.counter, self.space.all_of(tests)))
            return Terms(self.builder, clauses, self.term(self.value(generator.elt), reduction))

    def truth(self, test: ast.expr) -> Node:
        return self.builder.cast(self.value(test), BOOL).node

    def loop(self, target: ast.expr, source: ast.expr) -> Clause:
        """Gives the name its value in the scope, for each turn of what it returns."""
        if isinstance(target, ast.Tuple | ast.List):
            raise self.error(target, "a loop has one name; write a `for` for each")
        name = self.new_name(target)
        match source:
            case ast.Call(ast.Name("range"), [_] | [_, _] | [_, _, _] as ends, []):
                clause, self.scope[name] = _, value = self._range(name, ends)
                self.scope |= seeds_at(self.scope, self.builder.position(value))
            case ast.Tuple([_, *_] as items) | ast.List([_, *_] as items):
                clause, self.scope[name] = over_items(
                    self.builder, name, map_all(self.value, items)
                )
                self.scope |= seeds_at(self.scope, clause.counter)
            case _:
                raise self.error(
                    source, "a loop goes over `range(...)`, or a tuple such as (-1, 1)"
                )
        return clause

    def new_name(self, target: ast.expr) -> str:
        name = read_target(target, self.definition.source)
        if name in self.tensors or name in self.abbreviations:
            raise self.error(target, f"'{name}' is the name of a tensor; choose another")
        return name

    def _range(self, name: str, written: list[ast.expr]) -> tuple[Clause, Value]:
        values = map_all(self._unwrapped, written)
        ends = [self.position(*pair, "a range's end") for pair in zip(written, values, strict=True)]
        low, high = ends[:2] if len(ends) > 1 else (self.space.integer(0), ends[0])
        step = getattr(values[2], "literal", None) if len(ends) > 2 else 1
        if not step:
            remedy = "count the turns, and multiply, as in `x[i * step]`"
            raise self.error(written[2], f"a range's step is a literal other than 0; {remedy}")
        clause, node = over_range(self.space, name, low, high, step)
        bounds = [value.bounds if isinstance(value, Number) else ANY_INT64 for value in values]
        return clause, self.builder.counted(node, *bounds)
