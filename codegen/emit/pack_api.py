"""The filters that spell an op's record in the table, and a pack's functions and stubs."""

from ..autodiff.gradient import has_cotangent, outputs_of
from ..ir.names import Namer, cpp_dtype
from ..ir.signature import INPUT_TYPES, Parameter, Type
from .model import Op, Spec
from .text import WIDTH, quoted

__all__ = [
    "calls_opweave",
    "gradient_facts",
    "native_parameters",
    "native_types",
    "parameter_record",
    "plain_tests",
    "stub_parameters",
    "stub_result",
]

_NATIVE_TYPES = {
    Type.OPERAND: "Array",
    Type.TENSOR: "Array",
    Type.FLOAT: "double",
    Type.INT: "int64_t",
    Type.BOOL: "bool",
    Type.SHAPE: "Shape",
    Type.DTYPE: "DType",
    Type.AXIS: "std::optional<int64_t>",
    Type.AXES: "std::optional<Shape>",
}
_STUB_TYPES = {
    **dict.fromkeys((*INPUT_TYPES, Type.SCALAR), "_AnyArray | complex"),
    Type.TENSOR: "_AnyArray",
    Type.FLOAT: "float",
    Type.INT: "_SupportsIndex",
    Type.BOOL: "bool",
    Type.SHAPE: "_Shape",
    Type.DTYPE: "_Any",
    Type.DEVICE: "_Any",
    Type.AXIS: "_SupportsIndex | None",
    Type.AXES: "_Axes",
}


def parameter_record(parameter: Parameter) -> str:
    # The runtime passes an object on unread, to opweave's own binding.
    kind = parameter.type if parameter.fits_table else Type.OBJECT
    fields = [
        quoted(parameter.name),
        f"Type::{kind.name.lower()}{'_' * (kind in (Type.FLOAT, Type.INT, Type.BOOL))}",
    ]
    if parameter.default or parameter.dtype:
        fields.append(quoted(parameter.default) if parameter.default else "nullptr")
    if parameter.dtype:
        fields += ["true", cpp_dtype(parameter.dtype)]
    return f"{{{', '.join(fields)}}}"


def native_types(op: Op) -> list[str]:
    return [
        f"std::optional<{_NATIVE_TYPES[p.type]}>" if p.optional else _NATIVE_TYPES[p.type]
        for p in op.signature.parameters
    ]


def native_parameters(op: Op) -> list[str]:
    pairs = zip(native_types(op), op.signature.parameters, strict=True)
    result = Namer(op.signature.names).fresh("result")
    return [f"{kind} {parameter.cpp_name}" for kind, parameter in pairs] + [f"Result& {result}"]


def gradient_facts(op: Op) -> list[str]:
    """The keyword arguments of `opweave._abi.define`, but for `composition`."""
    gradient = op.gradient
    if gradient.obstacle:
        return [f"obstacle={quoted(gradient.obstacle)}"]
    if gradient.program and op.kernel:
        kernels = ", ".join(f'_ops["{kernel.name}"]' for kernel in gradient.kernels)
        taken = has_cotangent(op.kernel.kernel)
        outputs = ", ".join(f'"{name}": {n}' for name, n in outputs_of(gradient.program).items())
        return [
            f"kernels=[{kernels}]",
            f"cotangents={[number for number, is_taken in enumerate(taken) if is_taken]}",
            f"outputs={{{outputs}}}",
        ]
    rules = ", ".join(
        f'"{name}": _rule{n}_of_{op.name}' for n, name in enumerate(gradient.rules, start=1)
    )
    return [f"rules={{{rules}}}"] if rules else []


def calls_opweave(spec: Spec) -> bool:
    programs = [p for op in spec.ops for p in (op.program, *op.gradient.rules.values()) if p]
    return any(call.callee.is_inherited for program in programs for call in program.calls)


def plain_tests(op: Op) -> str:
    """Whether a call can skip the frameworks' adapters. torch.compile can follow such a test."""
    arrays = op.signature.of_type(*INPUT_TYPES, Type.TENSOR, Type.SCALAR, Type.SHAPE)
    if not _first_array(op):
        return ""
    tests = [f"_type({p.name}) in _PLAIN" for p in arrays] + ["out is None"] * op.has_out
    if len(line := " and ".join(tests)) + len("    if :") <= WIDTH:
        return line
    return "(\n        " + "\n        and ".join(tests) + "\n    )"


def stub_parameters(op: Op) -> list[str]:
    """The first array's type is taken for that of the results."""
    types = {p.name: _STUB_TYPES[p.type] + " | None" * p.optional for p in op.signature.parameters}
    if first := _first_array(op):
        types[first.name] = types[first.name].replace("_AnyArray", "_Array")
    types["out"] = f"{_one_or_tuple('_AnyArray', op, ' | None')} | None"
    parts = []
    for part in op.python_parameters():
        name, _, default = part.partition("=")
        typed = f"{name}: {types[name]}" if name in types else name
        parts.append(f"{typed} = {default}" if default else typed)
    return parts


def stub_result(op: Op) -> str:
    return _one_or_tuple("_Array" if _first_array(op) else "_Tensor", op)


def _first_array(op: Op) -> Parameter | None:
    return op.signature.first(*INPUT_TYPES, Type.TENSOR)


def _one_or_tuple(item: str, op: Op, in_tuple: str = "") -> str:
    items = ", ".join([item + in_tuple] * op.output_count)
    return f"tuple[{items}]" if op.output_count > 1 else item
