"""An op's signature as a torch.library schema, and its arguments in the types that this takes."""

import functools
import itertools
import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ... import _core
from ..._operation import DType, Operation, Parameter, names_read_by
from .tensors import TORCH_DTYPES, our_dtype

# Which build of a pack is meant: the latest, unless it names one that is loaded. In a graph, it
# keeps the compiler's caches from serving an edited pack with code that was made for the old one.
BUILD = "opweave_build"
SYMBOLS = (torch.SymInt, torch.SymFloat, torch.SymBool)
# The dispatcher takes 64 arguments, and the backward schema has four of its own.
_MOST_PARAMETERS = 60
_NUMBERS = ("float", "scalar")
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
    "tensors": "Tensor[]",
    "literal": "str",
    "seed": "Tensor?",
    "number_tensor": "Tensor",
    "axis_pairs": "int[]",  # A count, or the first list and then the second.
}


@functools.cache
def with_tensors_for_numbers(op: Operation) -> Operation | None:
    """The op's signature with 0-D tensors for `float` and `Scalar` attributes, if it has some.

    The compiler makes a constant of any other number. A composition may branch on one.
    """
    parameters = tuple(
        replace(p, kind="number_tensor", is_required=True) if p.kind in _NUMBERS else p
        for p in op.parameters
    )
    is_of_use = parameters != op.parameters and op.form != "composed"
    return replace(op, parameters=parameters) if is_of_use else None


def has_changing_number(op: Operation, arguments: Sequence[Any]) -> bool:
    """Whether the call needs the signature of `with_tensors_for_numbers`, and can have it."""
    pairs = zip(op.parameters, arguments, strict=True)
    numbers = {p.name: argument for p, argument in pairs if p.kind in _NUMBERS}
    if not any(isinstance(value, torch.SymFloat | torch.Tensor) for value in numbers.values()):
        return False
    return not numbers.keys() & {*names_read_by(op.shape_rule), *names_read_by(op.dtype_rule)}


def forward_schema(op: Operation) -> str:
    """Nothing is keyword-only, so only the parameters after the last required one have defaults."""
    required = max((n + 1 for n, p in enumerate(_slots(op)) if _lacks_default(p)), default=0)
    declared = [
        _declaration(parameter) + f"={_default(parameter)!r}" * (number >= required)
        for number, parameter in enumerate(_slots(op))
    ]
    declared = _list_declarations(op) or declared
    results = "Tensor[]" if op.returns_list else f"({', '.join(['Tensor'] * op.output_count)})"
    return f'({", ".join([*declared, "*"])}, str {BUILD}="") -> {results}'


def backward_schema(op: Operation) -> str:
    own = "Tensor[] opweave_results, Tensor?[] opweave_cotangents, bool[] opweave_wanted"
    declared = _list_declarations(op) or map(_declaration, _slots(op))
    return f"({', '.join([own, *declared])}, *, str {BUILD}) -> Tensor[]"


def to_schema(op: Operation, arguments: Sequence[Any]) -> Sequence[Any]:
    """One argument for each parameter, as the op's schemas take them."""
    values: list[Any] = []
    for parameter, argument in zip(op.parameters, arguments, strict=True):
        if parameter.kind == "counts":
            values += [argument, None] if isinstance(argument, torch.Tensor) else [None, argument]
        elif parameter.kind == "axis_pairs" and argument is not None:
            values.append(_joined_pairs(op, parameter, argument))
        else:
            values.append(argument)
    return [[values[number] for number in numbers] for numbers in _lists(op).values()] or values


def from_schema(op: Operation, given: Sequence[Any]) -> list[Any]:
    """The reverse. The dispatcher leaves out what equals its default."""
    if lists := _lists(op):
        numbers, listed = (itertools.chain(*each) for each in (lists.values(), given))
        by_number = dict(zip(numbers, listed, strict=True))
        given = [by_number[number] for number in range(len(by_number))]
    values = itertools.chain(given, map(_default, _slots(op)[len(given) :]))
    arguments = []
    for parameter in op.parameters:
        value = next(values)
        if parameter.kind == "counts":
            count = next(values)
            value = count if value is None else value
        elif parameter.kind == "axis_pairs" and value is not None:
            half = len(value) // 2
            value = value[0] if len(value) == 1 else (value[:half], value[half:])
        arguments.append(value)
    return arguments


def _joined_pairs(op: Operation, parameter: Parameter, pairs: Any) -> list[int]:
    if not isinstance(pairs, Sequence):
        return [operator.index(pairs)]
    lists = [_attribute("axes", axes) for axes in pairs]
    if len(lists) != 2 or len(lists[0]) != len(lists[1]):
        expected = "an int or two sequences of as many axes"
        raise ValueError(f"{op.name}: argument '{parameter.name}' must be {expected}")
    return [*lists[0], *lists[1]]


@functools.cache
def _slots(op: Operation) -> tuple[Parameter, ...]:
    """The schema's parameters. It has no type for an int or a tensor, so Counts take two."""
    slots: list[Parameter] = []
    for p in op.parameters:
        if p.kind == "counts":
            slots.append(replace(p, kind="tensor", takes_none=True))
            slots.append(replace(p, name=f"opweave_{p.name}_int", kind="int", takes_none=True))
        else:
            slots.append(p)
    return tuple(slots)


def _lacks_default(parameter: Parameter) -> bool:
    """A schema cannot give a list as the default of what may be None."""
    is_list = isinstance(_default(parameter), list)
    if parameter.kind == "seed" and parameter.default is not None:
        return True  # Nor can it give a tensor.
    return parameter.is_required or (is_list and _type_of(parameter).endswith("?"))


def _default(parameter: Parameter) -> Any:
    default = parameter.default
    if parameter.kind == "axis_pairs" and default is not None:
        return [default]
    return list(default) if isinstance(default, tuple) else default


@functools.cache
def _lists(op: Operation) -> dict[str, list[int]]:
    """Too many parameters go in one list for each type. This has their numbers, or is empty."""
    lists: dict[str, list[int]] = {}
    if len(_slots(op)) > _MOST_PARAMETERS:
        for number, parameter in enumerate(_slots(op)):
            lists.setdefault(_type_of(parameter).replace("[1]", "[]"), []).append(number)
    return lists


def _list_declarations(op: Operation) -> list[str]:
    return [f"{kind}[] {_slots(op)[first].name}" for kind, (first, *_) in _lists(op).items()]


def _declaration(parameter: Parameter) -> str:
    return f"{_type_of(parameter)} {parameter.name}"


def _type_of(parameter: Parameter) -> str:
    written = "Tensor" if parameter.is_array else _TYPES[parameter.kind]
    return written + "?" * parameter.takes_none


def sample_of(number: Any) -> Any:
    """A stand-in for a symbolic number, where its value cannot matter."""
    return _SAMPLES.get(type(number), number)


def result_type(operands: Sequence[Any]) -> DType:
    return _core._result_type(tuple(map(_stand_in, operands)))


def _stand_in(x: Any) -> Any:
    return our_dtype(x.dtype).type(0) if isinstance(x, torch.Tensor) else sample_of(x)


def number_as_tensor(number: Any, dtype: DType, device: torch.device) -> torch.Tensor:
    if isinstance(number, torch.SymFloat):
        # The compiler keeps a float variable in arithmetic, but not in `full`.
        variable: Any = number
        wide: torch.Tensor = torch.ones((), dtype=torch.float64, device=device) * variable
        return wide.to(TORCH_DTYPES[dtype])
    if not isinstance(number, SYMBOLS):
        number = _core.full((), number, dtype=dtype).item()  # Rounded or refused by our rules.
    return torch.full((), number, dtype=TORCH_DTYPES[dtype], device=device)


def conformed(op: Operation, arguments: Sequence[Any], device: torch.device) -> list[Any]:
    if op.has_limits:
        arguments = _with_nearest_limits(op, arguments, device)
    pairs = list(zip(op.parameters, arguments, strict=True))
    promoted = result_type([a for p, a in pairs if p.promotes and a is not None])

    def conform(parameter: Parameter, argument: Any) -> Any:
        if argument is None or (parameter.is_array and isinstance(argument, torch.Tensor)):
            return argument
        if parameter.kind == "tensors":
            return list(argument) if isinstance(argument, tuple) else argument
        if not parameter.is_array:
            return _attribute(parameter.kind, argument)
        if parameter.promotes:
            return number_as_tensor(argument, promoted, device)
        # A number of too high a kind for its fixed dtype gets another, which the op then refuses.
        fixed = [] if parameter.dtype is None else [parameter.dtype.type(0)]
        return number_as_tensor(argument, result_type([*fixed, argument]), device)

    return [conform(*pair) for pair in pairs]


def _with_nearest_limits(
    op: Operation, arguments: Sequence[Any], device: torch.device
) -> list[Any]:
    """A number among them may not fit the promoted dtype, in which it is about to be a tensor."""
    given = list(arguments)
    numbers = [n for n, parameter in enumerate(op.parameters) if parameter.promotes]
    samples = (False if given[n] is None else _stand_in(given[n]) for n in numbers)
    nearest = _core._nearest_limits(tuple(samples)) if numbers else None
    for n, limit in zip(numbers[1:], nearest[1:], strict=True) if nearest else ():
        if isinstance(given[n], SYMBOLS):
            given[n] = number_as_tensor(given[n], result_type([given[n]]), device)
        elif given[n] is not None and not isinstance(given[n], torch.Tensor):
            given[n] = limit
    return given


def _attribute(kind: str, value: Any) -> Any:
    if kind in ("counts", "seed", "number_tensor") and isinstance(value, torch.Tensor):
        return value
    if kind == "number_tensor":
        return number_as_tensor(value, result_type([value]), torch.device("cpu"))
    if kind == "seed":
        bits: Any = value if isinstance(value, SYMBOLS) else _core._seed_bits(value)
        return torch.full((), bits, dtype=torch.int64, device="cpu")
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
