"""An op's signature as a torch.library schema, and its arguments in the types that this takes."""

import functools
import itertools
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
# The dispatcher takes 64 arguments, and the backward schema has four of its own.
_MOST_PARAMETERS = 60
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
    declared = _list_declarations(op) or declared
    results = ", ".join(["Tensor"] * op.output_count)
    return f'({", ".join([*declared, "*"])}, str {BUILD}="") -> ({results})'


def backward_schema(op: Operation) -> str:
    own = "Tensor[] opweave_results, Tensor?[] opweave_cotangents, bool[] opweave_wanted"
    declared = _list_declarations(op) or map(_declaration, op.parameters)
    return f"({', '.join([own, *declared])}, *, str {BUILD}) -> Tensor[]"


def to_schema(op: Operation, arguments: Sequence[Any]) -> Sequence[Any]:
    """One argument for each parameter, as the op's schemas take them."""
    lists = _lists(op).values()
    return [[arguments[number] for number in numbers] for numbers in lists] or arguments


def from_schema(op: Operation, given: Sequence[Any]) -> list[Any]:
    """The reverse. The dispatcher leaves out what equals its default."""
    if not (lists := _lists(op)):
        return [*given, *(parameter.default for parameter in op.parameters[len(given) :])]
    numbers, values = (itertools.chain(*each) for each in (lists.values(), given))
    by_number = dict(zip(numbers, values, strict=True))
    return [by_number[number] for number in range(len(op.parameters))]


@functools.cache
def _lists(op: Operation) -> dict[str, list[int]]:
    """Too many parameters go in one list for each type. This has their numbers, or is empty."""
    lists: dict[str, list[int]] = {}
    if len(op.parameters) > _MOST_PARAMETERS:
        for number, parameter in enumerate(op.parameters):
            lists.setdefault(_type_of(parameter).replace("[1]", "[]"), []).append(number)
    return lists


def _list_declarations(op: Operation) -> list[str]:
    return [f"{kind}[] {op.parameters[first].name}" for kind, (first, *_) in _lists(op).items()]


def _declaration(parameter: Parameter) -> str:
    return f"{_type_of(parameter)} {parameter.name}"


def _type_of(parameter: Parameter) -> str:
    written = "Tensor" if parameter.is_array else _TYPES[parameter.kind]
    is_optional = not parameter.is_required and parameter.default is None
    return written.removesuffix("?") + "?" if is_optional else written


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
