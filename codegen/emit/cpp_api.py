"""The filters that spell an op's parameters and arguments in the C++ API."""

import itertools
import re

from ..ir.names import cpp_dtype
from ..ir.program import Shaping
from ..ir.signature import ATTRIBUTE_DTYPES, AXIS_TYPES, Parameter, Type
from ..spec.entries import Promotion
from .model import Op
from .text import WIDTH, quoted

__all__ = [
    "cpp_function",
    "cpp_headers",
    "cpp_parameters",
    "cpp_result",
    "formula_call",
    "native_arguments",
    "promoting",
]


def cpp_result(op: Op) -> str:
    count = op.signature.output_count
    if op.signature.returns_list:
        return "Tensors"
    return "Tensor" if count == 1 else f"std::array<Tensor, {count}>"


def cpp_headers(ops: list[Op]) -> list[str]:
    """The files of csrc/ops that the definitions of these ops need."""
    headers = {op.entry.header for op in ops if op.entry.native}
    headers |= {"parameters" for op in ops if op.kernel and op.signature.first(Type.LITERAL)}
    headers |= {"shape_rules" for op in ops if op.shape_rule}
    terms = (term for op in ops if op.composition for term in op.composition.terms)
    headers |= {"checked" for term in terms if isinstance(term, Shaping)}
    return sorted(headers | {"limit" for op in ops if op.entry.promote is Promotion.FIRST})


def cpp_function(head: str, statement: str) -> str:
    line = f"{head} {{ {statement} }}"
    return line if len(line) <= WIDTH else f"{head} {{\n  {statement}\n}}"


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
        count = op.signature.output_count
        out = "const Tensor* out" if count == 1 else f"std::array<const Tensor*, {count}> out"
        parts.append(f"{out} = {'nullptr' if count == 1 else '{}'}" if defaults else out)
    return parts


def promoting(op: Op) -> list[str]:
    """The arguments of `result_type`. An absent operand is `false`, which changes no dtype."""
    return [p.cpp_name + ".value_or(false)" * p.optional for p in op.signature.operands]


def native_arguments(op: Op) -> list[str]:
    """A native function gets tensors, with numbers in the promoted dtype and on their device."""
    operands = promoting(op)

    def argument(parameter: Parameter) -> str:
        name = parameter.cpp_name
        if parameter.type != Type.OPERAND or op.entry.promote is Promotion.EXACT:
            return name
        if len(operands) > 1 or parameter.optional:
            return f"tensor_among({name}, {_braced(operands)})"
        return f"{name}.to_tensor()"

    return list(map(argument, op.signature.parameters))


def formula_call(op: Op) -> list[str]:
    """The fields of the runtime's FormulaCall, in its order."""
    signature = op.signature
    sources = [_source(op, parameter) for parameter in signature.inputs]
    attributes = [_attribute(parameter) for parameter in signature.attributes]
    attributes += [
        _braced([f"{p.cpp_name}.has_value()", "DType::bool_"]) for p in signature.flagged
    ]
    shape, device = signature.first(Type.SHAPE), signature.first(Type.DEVICE)
    axis = signature.first(*AXIS_TYPES)
    fields = {
        "sources": sources and _braced(sources),
        "attributes": attributes and _braced(attributes),
        "shape": shape and f"&{shape.cpp_name}",
        "dtype": signature.named("dtype") and "dtype",
        "device": device and device.cpp_name,
        "axes": axis and axis.cpp_name,
        "keepdims": signature.named("keepdims") and "keepdims",
        "include_initial": op.takes_initial and "include_initial",
        "outs": "&out" if signature.output_count == 1 else "out.data()",
    }
    # A long list is broken between its items.
    written = ", ".join(f".{name} = {value}" for name, value in fields.items() if value)
    return re.split(r", (?=[.*])" if "*Limit" in written else r', (?=\.|\{(?!"))', written)


def _source(op: Op, parameter: Parameter) -> str:
    if op.entry.promote is Promotion.FIRST and parameter in op.signature.operands[1:]:
        return f"*Limit({parameter.cpp_name}, {_braced(promoting(op))})"
    if parameter.dtype is None:
        return parameter.cpp_name
    return _braced([parameter.cpp_name, cpp_dtype(parameter.dtype), f'"{parameter.name}"'])


def _attribute(parameter: Parameter) -> str:
    if parameter.choices:
        words = _braced(list(map(quoted, parameter.choices)))
        place = f"check_choice({quoted(parameter.name)}, {parameter.cpp_name}, {words})"
        return _braced([place, "DType::int64"])
    if parameter.type == Type.SEED:
        return _braced([f"{parameter.cpp_name}.value()", "DType::uint64"])
    value = parameter.cpp_name + ".value_or(0)" * parameter.optional
    dtype = ATTRIBUTE_DTYPES.get(parameter.type)
    return _braced([value, cpp_dtype(dtype)] if dtype else [value])


def _braced(items: list[str]) -> str:
    return f"{{{', '.join(items)}}}"
