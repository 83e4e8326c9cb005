"""The checked model: all that the templates see."""

import ast
import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from .compose import Composition
from .dtypes import DType
from .entries import Entry
from .formula import ATTRIBUTE_DTYPES
from .kernels import Kernels
from .names import cpp_name
from .operators import Operator
from .signature import AXIS_TYPES, Parameter, Signature, Type


@dataclass(frozen=True)
class Op:
    entry: Entry
    dtypes: tuple[DType, ...]
    reference: tuple[str, ...]
    kernels: Kernels | None = None
    composition: Composition | None = None

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def cpp_name(self) -> str:
        return cpp_name(self.name)

    @property
    def signature(self) -> Signature:
        return self.entry.signature

    @property
    def operator(self) -> Operator | None:
        return self.entry.operator

    @property
    def has_out(self) -> bool:
        return self.entry.native is None

    @property
    def needs_python(self) -> bool:
        """Whether it takes a Python object, and so has no place in the C++ API."""
        return self.signature.first(Type.OBJECT) is not None

    @property
    def summary(self) -> str:
        return " ".join(self.entry.doc.partition("\n\n")[0].split())

    @property
    def definitions(self) -> dict[str, list[DType]]:
        """Each formula or composition as written, with the dtypes that use it."""
        by_text: dict[str, list[DType]] = {}
        for dtype in self.dtypes:
            if program := (self.entry.formula or {}).get(dtype, self.entry.compose):
                by_text.setdefault(program.text, []).append(dtype)
        return by_text

    def definitions_for(self, dtypes: tuple[DType, ...]) -> list[str]:
        return [text for text, users in self.definitions.items() if set(users) & set(dtypes)]

    @property
    def reference_text(self) -> str:
        return ast.unparse(self.entry.reference) if self.entry.reference else ""

    @property
    def parameter_types(self) -> list[str]:
        return [f'"{p.name}": "{p.type}"' for p in self.signature.parameters]

    @property
    def tolerance_items(self) -> list[str]:
        stated = self.entry.tolerance
        return [f'"{dtype}": {stated[dtype]:g}' for dtype in self.dtypes if dtype in stated]

    @property
    def tolerances(self) -> dict[float, list[DType]]:
        by_ulps: dict[float, list[DType]] = {}
        for dtype in self.dtypes:
            by_ulps.setdefault(self.entry.tolerance.get(dtype, 0), []).append(dtype)
        return by_ulps

    @property
    def samples(self) -> list[str]:
        return [", ".join(map(ast.unparse, sample)) for sample in self.entry.samples]

    @property
    def array_parameters(self) -> list[str]:
        """The names that a sample can use."""
        sampled = {keyword.arg for sample in self.entry.samples for keyword in sample}
        arrays = self.signature.of_type(Type.OPERAND, Type.TENSOR, Type.OBJECT)
        return [parameter.name for parameter in arrays if parameter.name not in sampled]

    def python_parameters(self, *, typed: bool = False, out: bool = True) -> list[str]:
        signature = self.signature
        parts = [_python_parameter(parameter, typed) for parameter in signature.parameters]
        if out and self.has_out:
            parts.append("out: Tensor | None = None" if typed else "out=None")
        if len(parts) > signature.positional_count:
            parts.insert(signature.positional_count, "*")
        if signature.positional_only_count:
            parts.insert(signature.positional_only_count, "/")
        return parts

    def cpp_parameters(self, *, defaults: bool = False) -> list[str]:
        parameters = self.signature.parameters
        # C++ allows defaults only after the last required parameter.
        trailing = set(itertools.takewhile(lambda p: p.default, reversed(parameters)))
        parts = [
            f"{p.cpp_declaration} = {p.default.cpp}"
            if defaults and p.default and p in trailing
            else p.cpp_declaration
            for p in parameters
        ]
        if self.has_out:
            parts.append("const Tensor* out = nullptr" if defaults else "const Tensor* out")
        return parts

    @property
    def native_arguments(self) -> list[str]:
        """A native function gets tensors, with numbers already in the promoted dtype."""
        operands = [parameter.cpp_name for parameter in self.signature.operands]
        promoted = f"result_type({{{', '.join(operands)}}})" if len(operands) > 1 else ""
        return [
            f"{p.cpp_name}.to_tensor({promoted})" if p.type == Type.OPERAND else p.cpp_name
            for p in self.signature.parameters
        ]

    @property
    def formula_call(self) -> list[str]:
        """The fields of the runtime's FormulaCall, in its order."""
        signature = self.signature
        operands = [f"&{parameter.cpp_name}" for parameter in signature.operands]
        attributes = [
            f"{{{p.cpp_name}, DType::{cpp_name(ATTRIBUTE_DTYPES[p.type].name)}}}"
            if p.type in ATTRIBUTE_DTYPES
            else f"{{{p.cpp_name}}}"
            for p in signature.attributes
        ]
        shape, device = signature.first(Type.SHAPE), signature.first(Type.DEVICE)
        axis = signature.first(*AXIS_TYPES)
        fields = {
            "operands": operands and f"{{{', '.join(operands)}}}",
            "attributes": attributes and f"{{{', '.join(attributes)}}}",
            "shape": shape and f"&{shape.cpp_name}",
            "dtype": signature.named("dtype") and "dtype",
            "device": device and device.cpp_name,
            "axes": axis and axis.cpp_name,
            "keepdims": signature.named("keepdims") and "keepdims",
            "out": "out",
        }
        return [f".{name} = {value}" for name, value in fields.items() if value]


def _python_parameter(parameter: Parameter, typed: bool) -> str:
    if not typed:
        return f"{parameter.name}={parameter.default}" if parameter.default else parameter.name
    annotated = f"{parameter.name}: {parameter.type.stub}{' | None' * parameter.optional}"
    return f"{annotated} = {parameter.default}" if parameter.default else annotated


@dataclass(frozen=True)
class Spec:
    package: str
    ops: tuple[Op, ...]

    @cached_property
    def groups(self) -> Mapping[str, list[Op]]:
        groups: dict[str, list[Op]] = {}
        for op in self.ops:
            groups.setdefault(op.entry.group, []).append(op)
        return groups

    @property
    def operator_ops(self) -> list[Op]:
        return [op for op in self.ops if op.operator]
