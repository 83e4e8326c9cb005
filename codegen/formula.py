"""Types a formula for one dtype, inlining the ops that it calls."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, reduce

from . import dtypes
from .dtypes import DType, Kind
from .entries import Entry
from .graph import Graph, Node, Step
from .operators import Operator, split_operation
from .primitives import CONSTANTS, PLANNED, REDUCTIONS
from .problems import AlreadyReportedError, Report, SpecError, error_at, map_all, unknown
from .program import Program
from .signature import AXIS_TYPES, Parameter, Type

Entries = Mapping[str, Entry | None]  # None stands for an entry too broken to read.

ATTRIBUTE_DTYPES = {Type.FLOAT: dtypes.FLOAT64, Type.INT: dtypes.INT64, Type.BOOL: dtypes.BOOL}
_LANGUAGE = "which has + - * /, casts, sum(), count() and calls to other formula ops"
_LITERAL_KINDS = {bool: Kind.BOOL, int: Kind.INTEGER, float: Kind.FLOAT}


@dataclass(frozen=True)
class Typed:
    """A value of a known dtype. For a half dtype, the node is float32."""

    node: Node
    dtype: DType


@dataclass(frozen=True)
class Number:
    """A literal or attribute, which takes the precision of whatever it meets."""

    kind: Kind
    in_dtype: Callable[[DType], Node]


Value = Typed | Number


@dataclass(frozen=True)
class TypedFormula:
    graph: Graph
    dtype: DType
    operands: tuple[Node, ...]
    result: Node


def type_formula(entry: Entry, dtype: DType, entries: Entries) -> TypedFormula:
    graph = Graph()
    operands = tuple(graph.node(Step.OPERAND, dtype, p.name) for p in entry.signature.operands)
    scope: dict[str, Value] = {node.label: _loaded(graph, node) for node in operands}
    for parameter in entry.signature.attributes:
        if passed_as := ATTRIBUTE_DTYPES.get(parameter.type):
            node = graph.node(Step.ATTRIBUTE, passed_as, parameter.name)
            scope[parameter.name] = _number_from(graph, node)
        else:
            scope[parameter.name] = _loaded(
                graph, graph.node(Step.ATTRIBUTE, dtype, parameter.name)
            )

    typer = _Typer(graph, entries, (entry,), dtype, scope)
    value = typer.run()
    if isinstance(value, Number):
        value = typer.convert(value, dtypes.promote_with_number(dtype, value.kind))
    return TypedFormula(graph, dtype, operands, graph.cast(value.node, value.dtype))


def _loaded(graph: Graph, node: Node) -> Typed:
    return Typed(graph.cast(node, node.dtype.computed_as), node.dtype)


def _number_from(graph: Graph, node: Node) -> Number:
    return Number(node.dtype.kind, lambda dtype: graph.cast(node, dtype))


def _common_dtype(values: list[Value], fallback: DType | None = None) -> DType:
    typed = [value.dtype for value in values if isinstance(value, Typed)]
    start = reduce(dtypes.promote, typed) if typed else fallback or dtypes.BOOL
    kinds = [value.kind for value in values if isinstance(value, Number)]
    return reduce(dtypes.promote_with_number, kinds, start)


class _Typer:
    """Evaluates one op's formula to graph nodes. `callers` ends with that op."""

    def __init__(
        self,
        graph: Graph,
        entries: Entries,
        callers: tuple[Entry, ...],
        dtype: DType,
        scope: dict[str, Value],
    ) -> None:
        self.graph = graph
        self.entries = entries
        self.callers = callers
        self.entry = callers[-1]
        self.dtype = dtype
        self.scope = scope
        self.broken: set[str] = set()  # Names whose assignment had a mistake.
        self.program = self._select_program()
        self.error = self.program.source.error

    def _select_program(self) -> Program:
        if self.entry.formula is None or (len(self.callers) > 1 and not self.entry.dtypes):
            raise AlreadyReportedError
        if self.dtype not in self.entry.formula:
            missing = [d.name for d in self.entry.dtypes or () if d not in self.entry.formula]
            raise error_at(self.entry.lines["formula"], f"no formula for {', '.join(missing)}")
        return self.entry.formula[self.dtype]

    def run(self) -> Value:
        report = Report()
        for name, expression in self.program.assignments:
            value = None
            with report.collecting():
                value = self.scope[name] = self.evaluate(expression)
                self.broken.discard(name)
            if value is None:
                self.broken.add(name)
            elif isinstance(value, Typed):
                self.graph.names.setdefault(value.node, name)
        with report.collecting():
            result = self.evaluate(self.program.result)
        report.raise_if_any()
        return result

    def convert(self, value: Value, dtype: DType) -> Typed:
        """Promote without rounding to a half dtype: that happens once, in the store."""
        if isinstance(value, Number):
            return Typed(value.in_dtype(dtype.computed_as), dtype)
        return Typed(self.graph.cast(value.node, dtype.computed_as), dtype)

    def evaluate(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(bool() | int() | float() as number):
                return self._literal(number, node)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return self._literal(-number, node)
            case ast.Name(name):
                return self._look_up(name, node)
            case ast.Call(ast.Name(name)):
                return self._call(name, node)
        if operation := split_operation(node):
            operator, operands = operation
            return self._operate(operator, map_all(self.evaluate, operands), node)
        raise self.error(node, f"`{ast.unparse(node)}` is not supported in a formula, {_LANGUAGE}")

    def _literal(self, number: float, node: ast.expr) -> Number:
        def in_dtype(dtype: DType) -> Node:
            exact = isinstance(number, int) and dtype.kind == Kind.INTEGER
            if exact and not dtype.holds_integer(int(number)):
                raise self.error(node, f"{number} does not fit {dtype}")
            return self.graph.node(Step.CONSTANT, dtype, repr(number))

        if isinstance(number, int) and not -(2**63) <= number < 2**64:
            raise self.error(node, "this integer needs more than 64 bits; write it as a float")
        return Number(_LITERAL_KINDS[type(number)], in_dtype)

    def _look_up(self, name: str, node: ast.expr) -> Value:
        if name in self.broken:
            raise AlreadyReportedError
        if name in self.scope:
            return self.scope[name]
        if name in CONSTANTS:
            return self._literal(CONSTANTS[name], node)
        if parameter := self.entry.signature.named(name):
            raise self.error(node, f"'{name}: {parameter.type}' is not a value in a formula")
        raise self.error(node, unknown("name", name, [*self.scope, *CONSTANTS]))

    def _operate(self, operator: Operator, values: list[Value], node: ast.expr) -> Value:
        dtype = _common_dtype(values)
        if dtype == dtypes.BOOL:
            raise self.error(node, f"`{operator.symbol}` does not take bool; cast it first")
        if operator.syntax is ast.Div and dtype.kind == Kind.INTEGER:
            dtype = dtypes.FLOAT64

        @cache
        def in_dtype(precision: DType) -> Node:
            inputs = [self.convert(value, precision).node for value in values]
            return self.graph.node(Step.APPLY, precision, operator.primitive, *inputs)

        if all(isinstance(value, Number) for value in values):
            return Number(dtype.kind, in_dtype)
        return Typed(in_dtype(dtype.computed_as), dtype)

    def _call(self, name: str, call: ast.Call) -> Value:
        if name in dtypes.BY_NAME:
            (value,) = self._arguments(call, "value")
            return self._cast(self.evaluate(value), dtypes.BY_NAME[name], call)
        if name == "astype":
            value, dtype = self._arguments(call, "value", "dtype")
            return self._cast(self.evaluate(value), self._dtype_named(dtype), call)
        if name in self.entries and name != self.entry.name:
            return self._inline(self.entries[name], call)
        if name in REDUCTIONS:
            (value,) = self._arguments(call, "value")
            return self._reduce(name, self.evaluate(value), call)
        if name == "count":
            self._arguments(call)
            return _number_from(self.graph, self.graph.node(Step.COUNT, dtypes.INT64))
        ops = [op for op in self.entries if op != self.entry.name]
        known = [*ops, *dtypes.BY_NAME, *REDUCTIONS, "astype", "count"]
        report = Report()
        cause = f"{name}() is not supported yet" if name in PLANNED else None
        report.add(
            self.program.source.line_of(call.lineno), cause or unknown("function", name, known)
        )
        with report.collecting():
            map_all(self.evaluate, call.args if cause is None else [])
        raise report.error()

    def _arguments(self, call: ast.Call, *names: str) -> list[ast.expr]:
        if len(call.args) != len(names) or call.keywords:
            raise self.error(call, f"expected {ast.unparse(call.func)}({', '.join(names)})")
        return call.args

    def _dtype_named(self, node: ast.expr) -> DType:
        match node:
            case ast.Name("dtype") if self.entry.signature.named("dtype"):
                return self.dtype
            case ast.Name(name) if name in dtypes.BY_NAME:
                return dtypes.BY_NAME[name]
            case ast.Attribute(value, "dtype"):
                return _common_dtype([self.evaluate(value)])
        raise self.error(node, unknown("dtype", ast.unparse(node), dtypes.BY_NAME))

    def _cast(self, value: Value, dtype: DType, call: ast.Call) -> Typed:
        source = self.convert(value, _common_dtype([value]))
        if source.dtype.kind == Kind.COMPLEX and dtype.kind in (Kind.INTEGER, Kind.FLOAT):
            raise self.error(call, "a complex value cannot be cast to a real dtype")
        return _loaded(self.graph, self.graph.cast(source.node, dtype))

    def _reduce(self, name: str, value: Value, call: ast.Call) -> Typed:
        dtype = REDUCTIONS[name].result_dtype(_common_dtype([value], self.dtype))
        source = self.convert(value, dtype).node
        if source.after_reduction:
            raise self.error(call, "a reduction cannot use count() or another reduction")
        return Typed(self.graph.node(Step.REDUCE, source.dtype, name, source), dtype)

    def _inline(self, callee: Entry | None, call: ast.Call) -> Value:
        if callee is None:
            raise AlreadyReportedError
        self._check_inlinable(callee, call)
        given = callee.signature.bind(call, self.program.source)
        values = [p.name for p in callee.signature.operands + callee.signature.attributes]
        passed = [name for name in given if name in values]
        scope = dict(
            zip(passed, map_all(self.evaluate, map(given.__getitem__, passed)), strict=True)
        )
        for parameter in callee.signature.parameters:
            is_value = parameter.name in values
            if parameter.name in given and not is_value:
                whose = "axis" if parameter.type in AXIS_TYPES else parameter.name
                raise self.error(call, f"{callee.name}() uses its caller's {whose} in a formula")
            if is_value and parameter.name not in given:
                if parameter.default is None or parameter.default.value is None:
                    raise AlreadyReportedError
                scope[parameter.name] = self._literal(parameter.default.value, call)

        operands = [parameter.name for parameter in callee.signature.operands]
        dtype = _common_dtype([scope[name] for name in operands], self.dtype)
        if callee.dtypes is not None and dtype not in callee.dtypes:
            raise self.error(call, f"{callee.name}() does not take {dtype}")
        scope.update({name: self.convert(scope[name], dtype) for name in operands})
        for parameter in callee.signature.attributes:
            scope[parameter.name] = self._attribute(parameter, scope[parameter.name], dtype, call)
        return _Typer(self.graph, self.entries, (*self.callers, callee), dtype, scope).run()

    def _attribute(self, parameter: Parameter, value: Value, dtype: DType, call: ast.Call) -> Value:
        """The value as the callee would see it in a call of its own."""
        if parameter.type == Type.SCALAR:
            return self._cast(value, dtype, call)
        kind = ATTRIBUTE_DTYPES[parameter.type].kind
        if isinstance(value, Typed) or value.kind > kind:
            place = f"'{parameter.name}' of {ast.unparse(call.func)}()"
            raise self.error(call, f"{place} takes a literal or attribute of type {parameter.type}")
        return Number(kind, value.in_dtype)

    def _check_inlinable(self, callee: Entry, call: ast.Call) -> None:
        if "formula" not in callee.lines or not callee.signature.operands:
            raise self.error(call, f"a formula cannot call {callee.name}(); use `compose`")
        names = [caller.name for caller in self.callers]
        if callee.name in names:
            raise circular_call_error(self.program, call, [*names, callee.name])


def circular_call_error(program: Program, call: ast.expr, chain: list[str]) -> SpecError:
    circle = chain[chain.index(chain[-1]) :]
    return program.source.error(call, f"ops call each other in a circle: {' -> '.join(circle)}")
