"""An op's parameters: their types, and how they are read from a Python signature."""

import ast
import json
import math
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property

from . import dtypes
from .document import Text
from .dtypes import DType
from .names import check_name, cpp_name
from .problems import Report, error_at, unknown


class Type(Enum):
    """What a parameter holds: as written in a spec, in C++, and in the stubs."""

    OPERAND = ("", "Operand", "OperandLike")
    FIXED = ("Tensor[]", "Operand", "OperandLike")
    PER_ROW = ("PerRow", "Operand", "OperandLike")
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
    TENSORS = ("list[Tensor]", "Tensors", "Sequence[TensorLike]")
    LITERAL = ("Literal[]", "std::string_view", "builtins.str")
    AXIS_PAIRS = ("AxisPairs", "AxisPairs", "AxisPairsLike")
    COUNTS = ("Counts", "Operand", "OperandLike")

    def __init__(self, written: str, cpp: str, stub: str) -> None:
        self.written = written
        self.cpp = cpp
        self.stub = stub

    def __str__(self) -> str:
        return self.written or "operand"


INPUT_TYPES = (Type.OPERAND, Type.FIXED, Type.PER_ROW)
NUMBER_TYPES = (Type.FLOAT, Type.INT, Type.BOOL, Type.SCALAR)
AXIS_TYPES = (Type.AXIS, Type.AXES)
ATTRIBUTE_DTYPES = {Type.FLOAT: dtypes.FLOAT64, Type.INT: dtypes.INT64, Type.BOOL: dtypes.BOOL}
_BY_ANNOTATION = {kind.written: kind for kind in Type if kind.written.isidentifier()}
_PASSED_BY_REFERENCE = (
    *(*INPUT_TYPES, Type.TENSOR, Type.TENSORS),
    *(Type.SCALAR, Type.SHAPE, Type.AXES, Type.AXIS_PAIRS, Type.COUNTS),
)
_DEFAULT_TYPES: dict[Type, tuple[type, ...]] = {
    Type.FLOAT: (float, int),
    Type.INT: (int,),
    Type.BOOL: (bool,),
    Type.SCALAR: (bool, int, float),
    Type.AXIS: (int,),
    Type.AXES: (int, tuple),
    Type.SHAPE: (tuple,),
    Type.AXIS_PAIRS: (int,),
    Type.LITERAL: (str,),
}


@dataclass(frozen=True)
class Default:
    value: bool | int | float | str | tuple[int, ...] | None

    def __str__(self) -> str:
        return repr(self.value)

    @property
    def cpp(self) -> str:
        if isinstance(self.value, tuple):
            return f"Shape{{{', '.join(map(str, self.value))}}}"
        return "std::nullopt" if self.value is None else json.dumps(self.value)


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Type
    default: Default | None = None
    dtype: DType | None = None  # As in Tensor[bool] and PerRow[int64].
    choices: tuple[str, ...] = ()  # Of a Literal.
    takes_none: bool = False  # It is written `T | None`.
    is_variadic: bool = False  # It is written `*name: Tensor`, and holds a list.

    @property
    def annotation(self) -> str:
        written = self.type.written.removesuffix("[]")
        if self.choices:
            return f"{written}{list(self.choices)}"
        return f"{written}[{self.dtype}]" if self.dtype else written

    @property
    def optional(self) -> bool:
        """Whether it may be None. An axis is not counted, since its own type holds None."""
        return (self.takes_none or self.default == Default(None)) and self.type not in AXIS_TYPES

    @property
    def fits_table(self) -> bool:
        """Whether the table of csrc/pack/abi.h can describe it, as kernels and packs need."""
        default = self.default.value if self.default else ...
        return not (
            self.type in (Type.TENSORS, Type.LITERAL, Type.AXIS_PAIRS, Type.COUNTS)
            or isinstance(default, tuple)
            or (self.optional and default is not None)
        )

    @property
    def stub_type(self) -> str:
        if self.is_variadic:
            return Type.TENSOR.stub
        return (self.annotation if self.choices else self.type.stub) + " | None" * self.optional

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
    outputs: tuple[str, ...] = ()  # Their names, if it gives any.
    returns_list: bool = False  # It is written `-> tuple[Tensor, ...]`.

    def of_type(self, *types: Type) -> tuple[Parameter, ...]:
        return tuple(parameter for parameter in self.parameters if parameter.type in types)

    def first(self, *types: Type) -> Parameter | None:
        return next(iter(self.of_type(*types)), None)

    def named(self, name: str) -> Parameter | None:
        return next((parameter for parameter in self.parameters if parameter.name == name), None)

    @cached_property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    @cached_property
    def output_count(self) -> int:
        return len(self.outputs) or 1

    @cached_property
    def is_variadic(self) -> bool:
        return any(parameter.is_variadic for parameter in self.parameters)

    @cached_property
    def has_lists(self) -> bool:
        """Whether it takes or returns any number of tensors, which gradients cannot follow."""
        return self.returns_list or self.first(Type.TENSORS) is not None

    @cached_property
    def result_names(self) -> tuple[str, ...]:
        """What a `gradient` calls the outputs."""
        return self.outputs or ("result",)

    @cached_property
    def cotangent_names(self) -> tuple[str, ...]:
        return (
            tuple(f"grad_{name}" for name in self.outputs) if self.output_count > 1 else ("grad",)
        )

    @cached_property
    def inputs(self) -> tuple[Parameter, ...]:
        """The tensors that a formula reads, in its kernel's order."""
        return self.of_type(*INPUT_TYPES)

    @cached_property
    def operands(self) -> tuple[Parameter, ...]:
        """The inputs that promote together."""
        return tuple(parameter for parameter in self.inputs if parameter.dtype is None)

    @cached_property
    def flagged(self) -> tuple[Parameter, ...]:
        """Those for which a kernel gets a further attribute: whether they were given."""
        return tuple(p for p in self.of_type(*INPUT_TYPES, *NUMBER_TYPES) if p.optional)

    @cached_property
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


def parameters_of(arguments: ast.arguments) -> list[tuple[ast.arg, ast.expr | None]]:
    """The named parameters, each with its default."""
    positional = arguments.posonlyargs + arguments.args
    required = [None] * (len(positional) - len(arguments.defaults))
    defaults = [*required, *arguments.defaults, *arguments.kw_defaults]
    return list(zip(positional + arguments.kwonlyargs, defaults, strict=True))


def parse_signature(text: Text) -> Signature:
    if not text.value.startswith("("):
        raise error_at(text.line, 'a signature starts with its parentheses, as in "(x, /)"')
    match text.parse("signature", "def op{}: ..."):
        case [ast.FunctionDef(args=arguments, returns=returns, body=[ast.Expr()])]:
            pass
        case _:
            raise error_at(text.line, "bad signature: expected one list of parameters")
    positional = arguments.posonlyargs + arguments.args
    counts = len(arguments.posonlyargs), len(positional)
    declared = parameters_of(arguments)
    if arguments.kwarg:
        raise error_at(text.line, "an op cannot take **kwargs")
    if arguments.vararg:
        annotation = arguments.vararg.annotation
        if positional or annotation is None or ast.unparse(annotation) != "Tensor":
            raise error_at(text.line, "*args comes first, and is written `*name: Tensor`")
        declared, counts = [(arguments.vararg, None), *declared], (1, 1)

    report = Report()
    parameters: list[Parameter] = []
    for argument, default in declared:
        with report.collecting():
            parameter = _read_parameter(argument, text)
            if argument is arguments.vararg:
                parameter = replace(parameter, type=Type.TENSORS, is_variadic=True)
            if default:
                parameter = replace(parameter, default=_read_default(parameter, default, text))
            parameters.append(parameter)
    returns_list = returns is not None and ast.unparse(returns) == "tuple[Tensor, ...]"
    with report.collecting():
        outputs = _read_outputs(returns, text) if returns and not returns_list else ()
    report.raise_if_any()
    return Signature(tuple(parameters), *counts, text.line, outputs, returns_list)


def _read_outputs(returns: ast.expr, text: Text) -> tuple[str, ...]:
    names: list[str] = []
    for node in returns.elts if isinstance(returns, ast.Tuple) and returns.elts else [returns]:
        if not isinstance(node, ast.Name):
            raise text.error(node, "outputs are named, as in `-> (y, s)`")
        check_name(node.id, "output", text.line)
        if node.id in names:
            raise text.error(node, f"the output '{node.id}' is repeated")
        names.append(node.id)
    return tuple(names)


def _read_parameter(argument: ast.arg, text: Text) -> Parameter:
    name = argument.arg
    check_name(name, "parameter", text.line)
    if name == "out":
        raise text.error(argument, "leave `out` out of the signature; the generator adds it")
    if name == "np":
        raise text.error(argument, "a parameter cannot be named 'np', which references need")
    parameter = _read_annotation(name, argument.annotation, text)
    kind = parameter.type
    if parameter.takes_none and kind in (Type.TENSORS, Type.LITERAL, Type.OBJECT):
        raise text.error(argument, f"a {parameter.annotation} cannot be None")
    if (kind == Type.DTYPE) != (name == "dtype"):
        raise text.error(argument, "a dtype parameter is written `dtype: DType`")
    if name == "keepdims" and kind != Type.BOOL:
        raise text.error(argument, "`keepdims` is written `keepdims: bool`")
    return parameter


def _read_annotation(name: str, node: ast.expr | None, text: Text) -> Parameter:
    match node:
        case None:
            return Parameter(name, Type.OPERAND)
        case ast.BinOp(given, ast.BitOr(), ast.Constant(None)):
            return replace(_read_annotation(name, given, text), takes_none=True)
        case ast.Subscript(ast.Name("Tensor" | "PerRow" as generic), argument):
            dtype = ast.unparse(argument).lower()
            if dtype not in dtypes.BY_NAME:
                raise text.error(argument, unknown("dtype", dtype, dtypes.BY_NAME))
            kind = Type.FIXED if generic == "Tensor" else Type.PER_ROW
            return Parameter(name, kind, dtype=dtypes.BY_NAME[dtype])
        case ast.Subscript(ast.Name("list"), ast.Name("Tensor")):
            return Parameter(name, Type.TENSORS)
        case ast.Subscript(ast.Name("Literal"), listed):
            items = listed.elts if isinstance(listed, ast.Tuple) and listed.elts else [listed]
            return Parameter(name, Type.LITERAL, choices=tuple(_read_word(i, text) for i in items))
    written = ast.unparse(node)
    if written not in _BY_ANNOTATION:
        raise text.error(node, unknown("parameter type", written, _BY_ANNOTATION))
    return Parameter(name, _BY_ANNOTATION[written])


def _read_word(node: ast.expr, text: Text) -> str:
    match node:
        case ast.Constant(str(word)) if word.isascii() and word.replace("-", "_").isidentifier():
            return word
    raise text.error(node, "a Literal lists words, as in `Literal['left', 'right']`")


def _read_default(parameter: Parameter, node: ast.expr, text: Text) -> Default:
    name, kind = parameter.name, parameter.type
    if kind in (Type.TENSOR, Type.TENSORS, Type.OBJECT) and not parameter.takes_none:
        raise text.error(node, f"'{name}: {kind}' cannot have a default")
    try:
        value = ast.literal_eval(node)
    except (ValueError, TypeError):
        value = ...
    if kind == Type.OPERAND and type(value) in (bool, int, float):
        annotation = "Axis" if name == "axis" else type(value).__name__
        cause = f"a bare parameter's only default is None; write `{name}: {annotation} = {value}`"
        raise text.error(node, cause)
    fits = type(value) in _DEFAULT_TYPES.get(kind, ()) and _is_in_range(value, parameter)
    if not (kind != Type.LITERAL if value is None else fits):
        written = f"{name}: {parameter.annotation or kind}"
        raise text.error(node, f"`{ast.unparse(node)}` cannot be the default of '{written}'")
    return Default(value)


def _is_in_range(value: float | str | tuple[object, ...], parameter: Parameter) -> bool:
    if isinstance(value, tuple):
        return all(type(item) is int and _is_in_range(item, parameter) for item in value)
    if isinstance(value, str):
        return value in parameter.choices
    return math.isfinite(value) if isinstance(value, float) else abs(value) < 2**63
