"""An op's parameters: their types, and how they are read from a Python signature."""

import ast
import math
from dataclasses import dataclass
from enum import Enum

from .document import Text
from .names import check_name, cpp_name
from .problems import Report, error_at, unknown


class Type(Enum):
    """What a parameter holds: as written in a spec, in C++, and in the stubs."""

    OPERAND = ("", "Operand", "OperandLike")
    TENSOR = ("Tensor", "Tensor", "TensorLike")
    FLOAT = ("float", "double", "builtins.float")
    INT = ("int", "int64_t", "SupportsIndex")
    BOOL = ("bool", "bool", "builtins.bool")
    SCALAR = ("Scalar", "Scalar", "OperandLike")
    SHAPE = ("Shape", "Shape", "ShapeLike")
    DTYPE = ("DType", "DType", "DTypeLike")
    DEVICE = ("Device", "Device", "builtins.str")
    AXIS = ("Axis", "Axis", "SupportsIndex | None")
    AXES = ("Axes", "Axes", "AxesLike")
    OBJECT = ("object", "pybind11::handle", "builtins.object")

    def __init__(self, written: str, cpp: str, stub: str) -> None:
        self.written = written
        self.cpp = cpp
        self.stub = stub

    def __str__(self) -> str:
        return self.written or "operand"


NUMBER_TYPES = (Type.FLOAT, Type.INT, Type.BOOL, Type.SCALAR)
AXIS_TYPES = (Type.AXIS, Type.AXES)
_BY_ANNOTATION = {kind.written: kind for kind in Type if kind.written}
_PASSED_BY_REFERENCE = (Type.OPERAND, Type.TENSOR, Type.SCALAR, Type.SHAPE, Type.AXES)
_DEFAULT_TYPES: dict[Type, tuple[type, ...]] = {
    Type.FLOAT: (float, int),
    Type.INT: (int,),
    Type.BOOL: (bool,),
    Type.SCALAR: (bool, int, float),
    Type.AXIS: (int,),
    Type.AXES: (int,),
}


@dataclass(frozen=True)
class Default:
    value: bool | int | float | None

    def __str__(self) -> str:
        return repr(self.value)

    @property
    def cpp(self) -> str:
        return "std::nullopt" if self.value is None else repr(self.value).lower()


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Type
    default: Default | None = None

    @property
    def optional(self) -> bool:
        """Whether it may be None. An axis is not counted, since its own type holds None."""
        return self.default == Default(None) and self.type not in AXIS_TYPES

    @property
    def cpp_name(self) -> str:
        return cpp_name(self.name)

    @property
    def cpp_type(self) -> str:
        return f"std::optional<{self.type.cpp}>" if self.optional else self.type.cpp

    @property
    def cpp_declaration(self) -> str:
        by_reference = self.type in _PASSED_BY_REFERENCE
        return f"{f'const {self.cpp_type}&' if by_reference else self.cpp_type} {self.cpp_name}"


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Parameter, ...]
    positional_only_count: int
    positional_count: int
    line: int

    def of_type(self, *types: Type) -> tuple[Parameter, ...]:
        return tuple(parameter for parameter in self.parameters if parameter.type in types)

    def first(self, *types: Type) -> Parameter | None:
        return next(iter(self.of_type(*types)), None)

    def named(self, name: str) -> Parameter | None:
        return next((parameter for parameter in self.parameters if parameter.name == name), None)

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    @property
    def operands(self) -> tuple[Parameter, ...]:
        return self.of_type(Type.OPERAND)

    @property
    def attributes(self) -> tuple[Parameter, ...]:
        """The numbers that a formula can read."""
        return tuple(p for p in self.of_type(*NUMBER_TYPES) if p.name != "keepdims")

    def bind(self, call: ast.Call, source: Text) -> dict[str, ast.expr]:
        """Match the arguments of a call in a formula or composition to the parameters."""
        callee = ast.unparse(call.func)
        if len(call.args) > self.positional_count:
            limit = self.positional_count
            raise source.error(call, f"{callee}() takes at most {limit} positional argument(s)")
        bound = dict(zip(self.names, call.args, strict=False))
        keywords = self.names[self.positional_only_count :]
        for keyword in call.keywords:
            name = keyword.arg or "**"
            if name in self.names and name not in keywords:
                raise source.error(call, f"{callee}() takes '{name}' only by position")
            if name not in keywords:
                raise source.error(call, f"{callee}(): {unknown('keyword', name, keywords)}")
            if name in bound:
                raise source.error(call, f"{callee}() is given '{name}' twice")
            bound[name] = keyword.value
        for parameter in self.parameters:
            if parameter.name not in bound and parameter.default is None:
                raise source.error(call, f"{callee}() needs its argument '{parameter.name}'")
        return bound


def parse_signature(text: Text) -> Signature:
    if not text.value.startswith("("):
        raise error_at(text.line, 'a signature starts with its parentheses, as in "(x, /)"')
    match text.parse("signature", "def op{}: ..."):
        case [ast.FunctionDef(args=arguments, returns=None, body=[ast.Expr()])]:
            pass
        case [ast.FunctionDef(returns=ast.expr())]:
            raise error_at(
                text.line, "named outputs are not supported yet; the last line is the result"
            )
        case _:
            raise error_at(text.line, "bad signature: expected one list of parameters")
    if arguments.vararg or arguments.kwarg:
        raise error_at(text.line, "*args and **kwargs are not supported yet")

    positional = arguments.posonlyargs + arguments.args
    required = [None] * (len(positional) - len(arguments.defaults))
    defaults = [*required, *arguments.defaults, *arguments.kw_defaults]

    report = Report()
    parameters: dict[str, Parameter] = {}
    for argument, default in zip(positional + arguments.kwonlyargs, defaults, strict=True):
        with report.collecting():
            kind = _read_type(argument, text)
            value = _read_default(argument.arg, kind, default, text) if default else None
            parameters[argument.arg] = Parameter(argument.arg, kind, value)
    report.raise_if_any()
    return Signature(
        tuple(parameters.values()), len(arguments.posonlyargs), len(positional), text.line
    )


def _read_type(argument: ast.arg, text: Text) -> Type:
    name = argument.arg
    check_name(name, "parameter", text.line)
    if name == "out":
        raise text.error(argument, "leave `out` out of the signature; the generator adds it")
    if name == "np":
        raise text.error(argument, "a parameter cannot be named 'np', which references need")
    written = ast.unparse(argument.annotation) if argument.annotation else ""
    if isinstance(argument.annotation, ast.Subscript | ast.BinOp):
        raise text.error(argument, f"the parameter type `{written}` is not supported yet")
    if written and written not in _BY_ANNOTATION:
        raise text.error(argument, unknown("parameter type", written, _BY_ANNOTATION))
    kind = _BY_ANNOTATION.get(written, Type.OPERAND)
    if (kind == Type.DTYPE) != (name == "dtype"):
        raise text.error(argument, "a dtype parameter is written `dtype: DType`")
    if name == "keepdims" and kind != Type.BOOL:
        raise text.error(argument, "`keepdims` is written `keepdims: bool`")
    return kind


def _read_default(name: str, kind: Type, node: ast.expr, text: Text) -> Default:
    if kind in (Type.OPERAND, Type.TENSOR, Type.OBJECT):
        raise text.error(node, f"'{name}' is a tensor, so it cannot have a default")
    try:
        value = ast.literal_eval(node)
    except (ValueError, TypeError):
        value = ...
    fits = type(value) in _DEFAULT_TYPES.get(kind, ()) and (
        math.isfinite(value) if isinstance(value, float) else abs(value) < 2**63
    )
    if value is not None and not fits:
        raise text.error(node, f"`{ast.unparse(node)}` cannot be the default of '{name}: {kind}'")
    return Default(value)
