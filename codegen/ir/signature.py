"""An op's parameters: their types and defaults, and what follows from those."""

import json
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from . import dtypes
from .dimensions import Dimensions
from .dtypes import DType
from .names import cpp_name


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
    SEED = ("Seed", "Seed", "SeedLike")
    # No parameter has these. A shape rule gives them, for a list of results.
    SHAPES = ("list[Shape]", "Shapes", "")
    DTYPES = ("list[DType]", "std::vector<DType>", "")

    def __init__(self, written: str, cpp: str, stub: str) -> None:
        self.written = written
        self.cpp = cpp
        self.stub = stub

    def __str__(self) -> str:
        return self.written or "operand"


INPUT_TYPES = (Type.OPERAND, Type.FIXED, Type.PER_ROW)
NUMBER_TYPES = (Type.FLOAT, Type.INT, Type.BOOL, Type.SCALAR)
AXIS_TYPES = (Type.AXIS, Type.AXES)
NON_FORMULA_TYPES = (Type.TENSORS, Type.AXIS_PAIRS, Type.COUNTS)
ATTRIBUTE_DTYPES = {Type.FLOAT: dtypes.FLOAT64, Type.INT: dtypes.INT64, Type.BOOL: dtypes.BOOL}
_PASSED_BY_REFERENCE = (
    *(*INPUT_TYPES, Type.TENSOR, Type.TENSORS),
    *(Type.SCALAR, Type.SHAPE, Type.AXES, Type.AXIS_PAIRS, Type.COUNTS),
)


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
    dimensions: Dimensions | None = None  # Of an indexed op's operand.

    @property
    def annotation(self) -> str:
        written = self.type.written.removesuffix("[]")
        if self.choices:
            return f"{written}{list(self.choices)}"
        return f"{written}[{self.dtype}]" if self.dtype else written

    @property
    def optional(self) -> bool:
        """Whether it may be None. An axis or a seed is not counted, whose own type holds None."""
        is_own = self.type in (*AXIS_TYPES, Type.SEED)
        return (self.takes_none or self.default == Default(None)) and not is_own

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
    output_dimensions: tuple[Dimensions, ...] = ()  # Of an indexed op.
    text: str = ""  # As it is written.

    @property
    def is_indexed(self) -> bool:
        return bool(self.output_dimensions)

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
        """Whether it takes or returns any number of tensors."""
        return self.returns_list or self.first(Type.TENSORS) is not None

    @cached_property
    def varied(self) -> tuple[Parameter, ...]:
        """Those that can have a gradient."""
        return self.of_type(*INPUT_TYPES, Type.TENSORS, Type.OBJECT)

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
        """The numbers that a kernel gets. For a word, that is its place among the choices."""
        numbers = self.of_type(*NUMBER_TYPES, Type.LITERAL, Type.SEED)
        return tuple(parameter for parameter in numbers if parameter.name != "keepdims")
