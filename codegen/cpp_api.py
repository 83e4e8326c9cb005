"""The filters that spell an op's parameters and arguments in the C++ API."""

import itertools

from .formula import ATTRIBUTE_DTYPES
from .model import Op
from .names import cpp_name
from .signature import AXIS_TYPES, Type

__all__ = ["cpp_parameters", "formula_call", "native_arguments"]


def cpp_parameters(op: Op, *, defaults: bool = False) -> list[str]:
    parameters = op.signature.parameters
    # C++ allows defaults only after the last required parameter.
    trailing = set(itertools.takewhile(lambda p: p.default, reversed(parameters)))
    parts = [
        f"{p.cpp_declaration} = {p.default.cpp}"
        if defaults and p.default and p in trailing
        else p.cpp_declaration
        for p in parameters
    ]
    if op.has_out:
        parts.append("const Tensor* out = nullptr" if defaults else "const Tensor* out")
    return parts


def native_arguments(op: Op) -> list[str]:
    """A native function gets tensors, with numbers already in the promoted dtype."""
    operands = [parameter.cpp_name for parameter in op.signature.operands]
    promoted = f"result_type({{{', '.join(operands)}}})" if len(operands) > 1 else ""
    return [
        f"{p.cpp_name}.to_tensor({promoted})" if p.type == Type.OPERAND else p.cpp_name
        for p in op.signature.parameters
    ]


def formula_call(op: Op) -> list[str]:
    """The fields of the runtime's FormulaCall, in its order."""
    signature = op.signature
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
