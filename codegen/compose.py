"""Checks a composition and writes it as calls to the C++ API."""

import ast
from collections.abc import Callable
from dataclasses import dataclass

from . import dtypes
from .entries import Entry
from .formula import Entries
from .names import Namer, cpp_name
from .operators import Operator, split_operation
from .problems import AlreadyReportedError, unknown
from .program import Program
from .signature import AXIS_TYPES, NUMBER_TYPES, Default, Parameter, Type

_TENSOR_TYPES = (Type.OPERAND, Type.TENSOR)
_LITERAL_TYPES = {bool: Type.BOOL, int: Type.INT, float: Type.FLOAT}
_PROPERTIES = {"shape": Type.SHAPE, "dtype": Type.DTYPE, "device": Type.DEVICE, "size": Type.INT}

# What C++ converts by itself, beyond a type to the same type.
_ALSO_ACCEPTS = {
    Type.OPERAND: (Type.TENSOR, *NUMBER_TYPES),
    Type.SCALAR: NUMBER_TYPES,
    Type.FLOAT: (Type.INT,),
    Type.AXIS: (Type.INT,),
    Type.AXES: (Type.INT, Type.AXIS, Type.SHAPE),
}


@dataclass(frozen=True)
class Composition:
    statements: tuple[str, ...]
    calls: tuple[tuple[str, ast.expr], ...]  # Each callee, and where it is called.


@dataclass(frozen=True)
class _Value:
    cpp: str
    type: Type | None  # None for the literal None.
    optional: bool = False

    def __str__(self) -> str:
        return f"{self.type} or None" if self.optional else str(self.type)


def compose(entry: Entry, program: Program, entries: Entries, package: str) -> Composition:
    return _Composer(entry, program, entries, package).run()


def operator_owner(operator: Operator, entries: Entries) -> Entry | None:
    return next((op for op in entries.values() if op and op.operator == operator), None)


class _Composer:
    def __init__(self, entry: Entry, program: Program, entries: Entries, package: str) -> None:
        self.entry = entry
        self.program = program
        self.entries = entries
        self.package = package
        self.error: Callable[[ast.AST, str], Exception] = program.source.error
        self.calls: list[tuple[str, ast.expr]] = []
        self.scope = {
            parameter.name: _Value(parameter.cpp_name, parameter.type, parameter.optional)
            for parameter in entry.signature.parameters
        }

    def run(self) -> Composition:
        if parameter := self.entry.signature.first(Type.OBJECT):
            raise self.error(self.program.result, f"only `native` takes '{parameter.name}: object'")
        namer = Namer(self.entry.signature.names)
        statements = []
        for name, expression in self.program.assignments:
            value = self.evaluate(expression)
            local = namer.fresh(name)
            statements.append(f"const auto {local} = {value.cpp};")
            self.scope[name] = _Value(local, value.type, value.optional)

        result = self.evaluate(self.program.result, out=True)
        if not self.calls or self.calls[-1][1] is not self.program.result:
            raise self.error(self.program.result, "a composition ends with a call to an op")
        return Composition((*statements, f"return {result.cpp};"), tuple(self.calls))

    def evaluate(self, node: ast.expr, *, out: bool = False) -> _Value:
        match node:
            case ast.Constant(None):
                return _Value("std::nullopt", None)
            case ast.Constant(int() | float() as number):
                return self._literal(number, node)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return self._literal(-number, node)
            case ast.Name(name):
                return self._look_up(name, node)
            case ast.Tuple(items) | ast.List(items):
                lengths = [self._convert(item, Type.INT, "a length or axis") for item in items]
                return _Value(f"Shape{{{', '.join(lengths)}}}", Type.SHAPE)
            case ast.Attribute(owner, name):
                return self._property(self.evaluate(owner), name, node)
            case ast.BoolOp(ast.Or(), [first, *others]):
                return self._first_given(self.evaluate(first), others, node)
            case ast.Call(ast.Name("result_type"), [_, *_] as arguments, []):
                operands = [
                    self._convert(item, Type.OPERAND, "result_type()") for item in arguments
                ]
                return _Value(f"result_type({{{', '.join(operands)}}})", Type.DTYPE)
            case ast.Call(ast.Name(name)):
                callee = self._callee(name, node)
                return self._call(
                    callee, callee.signature.bind(node, self.program.source), node, out
                )
        if operation := split_operation(node):
            operator, given = operation
            if (op := operator_owner(operator, self.entries)) is None:
                raise self.error(node, f"no op has `operator: {operator.symbol}`")
            return self._call(op, dict(zip(op.signature.names, given, strict=True)), node, out)
        raise self.error(node, f"`{ast.unparse(node)}` is not supported in a composition")

    def _literal(self, number: float, node: ast.expr) -> _Value:
        if not abs(number) < (2**63 if isinstance(number, int) else float("inf")):
            raise self.error(node, "this number is too large")
        return _Value(Default(number).cpp, _LITERAL_TYPES[type(number)])

    def _look_up(self, name: str, node: ast.expr) -> _Value:
        if name in self.scope:
            return self.scope[name]
        if name in dtypes.BY_NAME:
            return _Value(f"DType::{cpp_name(name)}", Type.DTYPE)
        raise self.error(node, unknown("name", name, [*self.scope, *dtypes.BY_NAME]))

    def _property(self, owner: _Value, name: str, node: ast.expr) -> _Value:
        if owner.type not in _TENSOR_TYPES:
            raise self.error(node, f"only a tensor has .{name}")
        if name not in _PROPERTIES:
            raise self.error(node, unknown("property", name, _PROPERTIES))
        return _Value(f"{owner.cpp}.{name}()", _PROPERTIES[name])

    def _first_given(self, first: _Value, others: list[ast.expr], node: ast.expr) -> _Value:
        if not others:
            return first
        if not first.optional or first.type not in (Type.DTYPE, Type.DEVICE):
            raise self.error(node, "`or` goes after a dtype or device that may be None")
        rest = self._first_given(self.evaluate(others[0]), others[1:], node)
        if rest.type != first.type or rest.optional:
            raise self.error(node, f"`or` must end with a {first.type}, not {rest}")
        return _Value(f"{first.cpp}.value_or({rest.cpp})", first.type)

    def _callee(self, name: str, node: ast.expr) -> Entry:
        if name not in self.entries:
            raise self.error(node, unknown("op", name, [*self.entries, "result_type"]))
        if (callee := self.entries[name]) is None:
            raise AlreadyReportedError
        return callee

    def _call(self, callee: Entry, given: dict[str, ast.expr], node: ast.expr, out: bool) -> _Value:
        arguments = [
            self._argument(callee, parameter, given.get(parameter.name))
            for parameter in callee.signature.parameters
        ]
        self.calls.append((callee.name, node))
        takes_out = "native" not in callee.lines
        arguments += ["out"] * (out and takes_out)
        call = f"{self.package}::{cpp_name(callee.name)}({', '.join(arguments)})"
        return _Value(f"deliver({call}, out)" if out and not takes_out else call, Type.TENSOR)

    def _argument(self, callee: Entry, parameter: Parameter, node: ast.expr | None) -> str:
        if node is None:
            assert parameter.default is not None
            return parameter.default.cpp
        place = f"'{parameter.name}' of {callee.name}()"
        takes_none = parameter.optional or parameter.type in AXIS_TYPES
        cpp = self._convert(node, parameter.type, place, takes_none)
        # With no operands, an op's dtypes constrain the dtype that it passes on.
        signature = self.entry.signature
        if parameter.type == Type.DTYPE and signature.named("dtype") and not signature.operands:
            return f"definitions::{cpp_name(self.entry.name)}.checked({cpp})"
        return cpp

    def _convert(self, node: ast.expr, wanted: Type, place: str, takes_none: bool = False) -> str:
        value = self.evaluate(node)
        if (value.optional or value.type is None) and not takes_none:
            raise self.error(node, f"{place} cannot be None; give a fallback with `or`")
        if value.type in (None, wanted, *_ALSO_ACCEPTS.get(wanted, ())):
            return value.cpp
        if not value.optional:
            if wanted == Type.TENSOR and value.type == Type.OPERAND:
                return f"{value.cpp}.to_tensor()"
            if wanted == Type.SHAPE and value.type == Type.INT:
                return f"Shape{{{value.cpp}}}"
            if wanted == Type.SCALAR and value.type in _TENSOR_TYPES:
                return f"Operand({value.cpp}).to_scalar()"
        raise self.error(node, f"{place} takes {wanted}, not {value}")
