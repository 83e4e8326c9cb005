"""An op's signature as a torch.library schema, and its arguments in the types that this takes."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ... import _core
from ..._operation import DType, Operation, Parameter
from .tensors import TORCH_DTYPES, our_dtype

# Which build of a pack is meant: by default the latest. In a graph, it keeps the compiler's caches
# from serving an edited pack with code that was made for the old one.
BUILD = "opweave_build"
SYMBOLS = (torch.SymInt, torch.SymFloat, torch.SymBool)
_SAMPLES = {torch.SymInt: 1, torch.SymFloat: 1.0, torch.SymBool: True}
_TYPES = {
    "float": "float",
    "int": "SymInt",
    "bool": "bool",
    "scalar": "Scalar",
    "shape": "SymInt[]",
    "dtype": "ScalarType",
    "device": "Device",
    "axis": "int?",
    "axes": "int[1]?",
}


def forward_schema(op: Operation) -> str:
    """Nothing is keyword-only, so only the parameters after the last required one have defaults."""
    required = max((n + 1 for n, p in enumerate(op.parameters) if p.is_required), default=0)
    declared = [
        _declaration(parameter) + f"={parameter.default}" * (number >= required)
        for number, parameter in enumerate(op.parameters)
    ]
    results = ", ".join(["Tensor"] * op.output_count)
    return f'({", ".join([*declared, "*"])}, str {BUILD}="") -> ({results})'


def backward_schema(op: Operation) -> str:
    own = "Tensor[] opweave_results, Tensor?[] opweave_cotangents, bool[] opweave_wanted"
    return f"({', '.join([own, *map(_declaration, op.parameters)])}, *, str {BUILD}) -> Tensor[]"


def _declaration(parameter: Parameter) -> str:
    written = "Tensor" if parameter.is_array else _TYPES[parameter.kind]
    is_optional = not parameter.is_required and parameter.default is None
    return f"{written.removesuffix('?') + '?' if is_optional else written} {parameter.name}"


def sample_of(number: Any) -> Any:
    """A stand-in for a symbolic number, where its value cannot matter."""
    return _SAMPLES.get(type(number), number)


def result_type(operands: Sequence[Any]) -> DType:
    samples = [
        our_dtype(x.dtype).type(0) if isinstance(x, torch.Tensor) else sample_of(x)
        for x in operands
    ]
    return _core._result_type(tuple(samples))


def number_as_tensor(number: Any, dtype: DType, device: torch.device) -> torch.Tensor:
    if not isinstance(number, SYMBOLS):
        number = _core.full((), number, dtype=dtype).item()  # Rounded or refused by our rules.
    return torch.full((), number, dtype=TORCH_DTYPES[dtype], device=device)


def conformed(op: Operation, arguments: Sequence[Any], device: torch.device) -> list[Any]:
    pairs = list(zip(op.parameters, arguments, strict=True))
    promoted = result_type([a for p, a in pairs if p.promotes and a is not None])

    def conform(parameter: Parameter, argument: Any) -> Any:
        if argument is None or (parameter.is_array and isinstance(argument, torch.Tensor)):
            return argument
        if not parameter.is_array:
            return _attribute(parameter.kind, argument)
        if parameter.promotes:
            return number_as_tensor(argument, promoted, device)
        # A number of too high a kind for its fixed dtype gets another, which the op then refuses.
        fixed = [] if parameter.dtype is None else [parameter.dtype.type(0)]
        return number_as_tensor(argument, result_type([*fixed, argument]), device)

    return [conform(*pair) for pair in pairs]


def _attribute(kind: str, value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        value = value.item() if kind == "scalar" else value.tolist()
    elif isinstance(value, np.generic):
        value = value.item()
    if kind == "dtype" and not isinstance(value, torch.dtype):
        return TORCH_DTYPES[_core.zeros((), dtype=value).dtype]
    if kind == "device":
        return torch.device(value)
    if kind in ("shape", "axes"):
        lengths = value if isinstance(value, Sequence) else [value]
        return list(lengths if kind == "shape" else map(operator.index, lengths))
    return value
