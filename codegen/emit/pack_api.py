"""The filters that spell an op's record in the table, and a pack's functions and stubs."""

import json

from ..autodiff.gradient import outputs_of
from ..ir.names import Namer, cpp_dtype
from ..ir.program import Variable
from ..ir.signature import INPUT_TYPES, NON_FORMULA_TYPES, Default, Parameter, Type
from .model import Op, Spec
from .text import WIDTH, quoted

__all__ = [
    "calls_opweave",
    "foreign_parameters",
    "gradient_facts",
    "native_parameters",
    "native_types",
    "parameter_record",
    "plain_tests",
    "shape_facts",
    "stub_parameters",
    "stub_result",
]

_LATER_TYPES = (*NON_FORMULA_TYPES, Type.LITERAL, Type.SEED)
_NATIVE_TYPES = {
    **dict.fromkeys((Type.OPERAND, Type.TENSOR, Type.SCALAR, Type.COUNTS), "Array"),
    Type.TENSORS: "Arrays",
    Type.LITERAL: "std::string_view",
    Type.DEVICE: "std::string_view",
    Type.AXIS_PAIRS: "AxisPairs",
    Type.FLOAT: "double",
    Type.INT: "int64_t",
    Type.SEED: "int64_t",
    Type.BOOL: "bool",
    Type.SHAPE: "Shape",
    Type.DTYPE: "DType",
    Type.AXIS: "std::optional<int64_t>",
    Type.AXES: "std::optional<Shape>",
}
_STUB_TYPES = {
    **dict.fromkeys(INPUT_TYPES, "_AnyArray | complex | _Sequence[_Any]"),
    Type.SCALAR: "_AnyArray | complex",
    Type.TENSOR: "_AnyArray | _Sequence[_Any]",
    Type.FLOAT: "float",
    Type.INT: "_SupportsIndex",
    Type.BOOL: "bool",
    Type.SHAPE: "_Shape",
    Type.DTYPE: "_Any",
    Type.DEVICE: "_Any",
    Type.AXIS: "_SupportsIndex | None",
    Type.AXES: "_Axes",
    Type.TENSORS: "_Sequence[_AnyArray]",
    Type.AXIS_PAIRS: "_AxisPairs",
    Type.COUNTS: "_AnyArray | _SupportsIndex",
    Type.SEED: "_AnyArray | _SupportsIndex | None",
}
# Around the type that a built-in op's first overload has.
_FOREIGN_TYPES = {
    **dict.fromkeys((*INPUT_TYPES, Type.TENSOR), "_Array | {}"),
    **dict.fromkeys((Type.SCALAR, Type.COUNTS, Type.SEED), "Array | {}"),
    Type.TENSORS: "Sequence[_Array | TensorLike]",
    Type.DTYPE: "ForeignDType | {}",
    Type.DEVICE: "builtins.object",
}


def parameter_record(parameter: Parameter, form: str) -> str:
    kind, traits = parameter.type, _traits(parameter, form)
    fields = [
        quoted(parameter.name),
        f"Type::{kind.name.lower()}{'_' * (kind in (Type.FLOAT, Type.INT, Type.BOOL))}",
    ]
    if parameter.default or parameter.dtype or traits:
        fields.append(quoted(parameter.default) if parameter.default else "nullptr")
    if parameter.dtype:
        fields += ["true", cpp_dtype(parameter.dtype)]
    if traits:
        fields.append(f"Traits{{{', '.join(traits)}}}")
    line = f"{{{', '.join(fields)}}}"
    fits = len(f"    {line}}};") <= WIDTH
    return line if fits else f"{{{', '.join(fields[:-1])},\n     {fields[-1]}}}"


def _traits(parameter: Parameter, form: str) -> list[str]:
    is_new_to_native = form == "native" and parameter.type in (Type.SCALAR, Type.DEVICE)
    flags = {
        "has_later_type": parameter.type in _LATER_TYPES or is_new_to_native,
        "takes_none": parameter.optional and parameter.default != Default(None),
        "is_variadic": parameter.is_variadic,
    }
    words = "".join(f"{word} " for word in parameter.choices)
    choices = [f".choices = {quoted(words)}"] * bool(words)
    return [f".{name} = true" for name, is_set in flags.items() if is_set] + choices


def native_types(op: Op) -> list[str]:
    return [
        f"std::optional<{_NATIVE_TYPES[p.type]}>" if p.optional else _NATIVE_TYPES[p.type]
        for p in op.signature.parameters
    ]


def native_parameters(op: Op) -> list[str]:
    pairs = zip(native_types(op), op.signature.parameters, strict=True)
    given = [f"{kind} {parameter.cpp_name}" for kind, parameter in pairs]
    namer = Namer(op.signature.names)
    if op.signature.returns_list:
        return [*given, f"Results& {namer.fresh('results')}"]
    return given + [f"Result& {namer.fresh(name)}" for name in op.signature.result_names]


def gradient_facts(op: Op) -> list[str]:
    """The keyword arguments of `opweave._abi.define`, that describe the gradient."""
    gradient = op.gradient
    if gradient.obstacle:
        return [f"obstacle={quoted(gradient.obstacle)}"]
    if op.entry.recompute:
        return ["recomputes=True"]
    if gradient.program and op.kernel:
        kernels = ", ".join(f'_ops["{kernel.name}"]' for kernel in gradient.kernels)
        sources = gradient.sources
        are_partial = not all(sources) or any(own != sources[0] for own in sources)
        outputs = ", ".join(f'"{name}": {n}' for name, n in outputs_of(gradient.program).items())
        return [
            f"kernels=[{kernels}]",
            f"cotangents={list(gradient.cotangents)}",
            f"outputs={{{outputs}}}",
            *[f"sources={json.dumps(sources)}"] * are_partial,
            *(f"complex_obstacle={quoted(why)}" for why in [gradient.complex_obstacle] if why),
        ]
    rules = ", ".join(
        f'"{name}": _rule{n}_of_{op.flat_name}' for n, name in enumerate(gradient.rules, start=1)
    )
    read = {
        term.name
        for rule in gradient.rules.values()
        for term in rule.terms
        if isinstance(term, Variable) and term in rule.parameters
    }
    numbers = [n for n, name in enumerate(op.signature.result_names) if name in read]
    return [f"rules={{{rules}}}"] * bool(rules) + [f"results_read={numbers}"] * bool(numbers)


def shape_facts(op: Op) -> list[str]:
    """The keyword arguments of `opweave._abi.define` that say what shapes an op takes and gives."""
    if op.signature.is_indexed:
        shaped = ((p.name, p.dimensions) for p in op.signature.inputs if p.dimensions)
        ranks = (f'"{name}": {(len(own.axes), own.has_batch)}' for name, own in shaped)
        return [f"ranks={{{', '.join(ranks)}}}"]
    if op.kernel:
        return ["scans=True"] * bool(op.kernel.scans)
    rules = {"shape": op.shape_rule, "result_dtype": op.dtype_rule}
    return [f"{key}=_{key}_of_{op.flat_name}" for key, rule in rules.items() if rule]


def calls_opweave(spec: Spec) -> bool:
    listed = ((op.program, op.batched, *op.gradient.rules.values()) for op in spec.ops)
    programs = [program for own in listed for program in own if program]
    return any(call.callee.is_inherited for program in programs for call in program.calls)


def plain_tests(op: Op) -> str:
    """Whether a call can skip the frameworks' adapters. torch.compile can follow such a test."""
    others = Type.TENSOR, Type.SCALAR, Type.SHAPE, Type.COUNTS, Type.SEED
    arrays = op.signature.of_type(*INPUT_TYPES, *others)
    if not _first_array(op) or op.signature.first(Type.TENSORS):
        return ""
    tests = [f"_type({p.name}) in _PLAIN{'_SHAPES' * (p.type == Type.SHAPE)}" for p in arrays]
    tests += ["out is None"] * op.has_out
    if len(line := " and ".join(tests)) + len("    if :") <= WIDTH:
        return line
    return "(\n        " + "\n        and ".join(tests) + "\n    )"


def stub_parameters(op: Op) -> list[str]:
    """The first array's type is taken for that of the results."""
    types = {"*" * p.is_variadic + p.name: _stub_type(p) for p in op.signature.parameters}
    if first := _first_array(op):
        key = "*" * first.is_variadic + first.name
        types[key] = types[key].replace("_AnyArray", "_Array")
    types["out"] = f"{_one_or_tuple('_AnyArray', op, ' | None')} | None"
    return _typed_parameters(op, types)


def foreign_parameters(op: Op) -> list[str]:
    """A built-in op's second overload, for another library's arrays. Empty if it takes none."""
    if not _first_array(op):
        return []
    types = {
        "*" * p.is_variadic + p.name: _FOREIGN_TYPES.get(
            Type.TENSOR if p.is_variadic else p.type, "{}"
        ).format(p.stub_type)
        for p in op.signature.parameters
    }
    types["out"] = f"{_one_or_tuple('_Array', op, ' | None')} | None"
    return _typed_parameters(op, types)


def _typed_parameters(op: Op, types: dict[str, str]) -> list[str]:
    parts = []
    for part in op.python_parameters():
        name, _, default = part.partition("=")
        typed = f"{name}: {types[name]}" if name in types else name
        parts.append(f"{typed} = {default}" if default else typed)
    return parts


def stub_result(op: Op) -> str:
    item = "_Array" if _first_array(op) else "_Tensor"
    if op.signature.returns_list:
        return f"tuple[{item}, ...]"
    return f"{op.result_class}[{item}]" if op.result_class else _one_or_tuple(item, op)


def _stub_type(parameter: Parameter) -> str:
    if parameter.choices:
        return f"_{parameter.annotation}"
    written = "_AnyArray" if parameter.is_variadic else _STUB_TYPES[parameter.type]
    return written + " | None" * parameter.optional


def _first_array(op: Op) -> Parameter | None:
    signature = op.signature
    return signature.first(*INPUT_TYPES, Type.TENSOR) or signature.first(Type.TENSORS)


def _one_or_tuple(item: str, op: Op, in_tuple: str = "") -> str:
    items = ", ".join([item + in_tuple] * op.output_count)
    return f"tuple[{items}]" if op.output_count > 1 else item
