"""PyTorch's two rules for halves: autocast, and that a 0-D tensor does not widen one."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..._operation import Operation, as_tuple
from ..._outlines import DependsOnDataError
from .fakes import outlines_of
from .tensors import TORCH_DTYPES, our_dtype

_DEVICE_TYPES = ("cpu", "cuda")
_HALVES = (torch.float16, torch.bfloat16)
_AUTOCAST_DTYPES = (*_HALVES, torch.float32)


def autocast(op: Operation, arguments: Sequence[Any]) -> Sequence[Any]:
    """As in PyTorch, float64 stays, and so does a call that names its dtype."""
    if not (op.autocast and any(map(torch.is_autocast_enabled, _DEVICE_TYPES))):
        return arguments
    pairs = zip(op.parameters, arguments, strict=True)
    if any(p.kind == "dtype" and a is not None for p, a in pairs):
        return arguments

    def cast(x: Any) -> Any:
        if not isinstance(x, torch.Tensor) or x.dtype not in _AUTOCAST_DTYPES:
            return x
        kind = x.device.type
        if kind not in _DEVICE_TYPES or not torch.is_autocast_enabled(kind):
            return x
        dtype = torch.get_autocast_dtype(kind) if op.autocast == "low" else torch.float32
        return x.to(dtype) if our_dtype(dtype) in op.dtypes else x

    return _with_operands(op, arguments, cast)


def call_keeping_halves(op: Operation, arguments: Sequence[Any], call: Callable[..., Any]) -> Any:
    """Where the operands with dimensions are halves, a real 0-D tensor does not widen the results.

    It is not rounded to a half either, which a loss scale or a count would overflow.
    """
    half = _half_beside_scalars(op, arguments)
    if half is None:
        return call(op, arguments)

    def with_scalars_as(dtype: torch.dtype) -> list[Any]:
        pairs = zip(op.parameters, arguments, strict=True)
        return [a.to(dtype) if p.promotes and _is_scalar(a) else a for p, a in pairs]

    narrow = with_scalars_as(half)
    if our_dtype(torch.float32) not in op.dtypes:
        return call(op, narrow)
    try:
        dtypes = [TORCH_DTYPES[outline.dtype] for outline in outlines_of(op, narrow)]
    except DependsOnDataError:
        return call(op, narrow)
    results = as_tuple(call(op, with_scalars_as(torch.float32)))
    rounded = tuple(result.to(dtype) for result, dtype in zip(results, dtypes, strict=True))
    return rounded if op.returns_tuple else rounded[0]


def _half_beside_scalars(op: Operation, arguments: Sequence[Any]) -> torch.dtype | None:
    for argument in arguments:
        if isinstance(argument, torch.Tensor) and argument.dtype in _HALVES:
            break
    else:
        return None
    pairs = zip(op.parameters, arguments, strict=True)
    operands = [a for p, a in pairs if p.promotes and isinstance(a, torch.Tensor)]
    half, *others = {x.dtype for x in operands if x.ndim and x.dtype != torch.bool} or [None]
    if others or half not in _HALVES or our_dtype(half) not in op.dtypes or op.keeps_dtypes:
        return None
    return half if any(_is_scalar(x) and x.dtype != half for x in operands) else None


def _is_scalar(x: Any) -> bool:
    return isinstance(x, torch.Tensor) and x.ndim == 0 and not x.is_complex()


def _with_operands(
    op: Operation, arguments: Sequence[Any], change: Callable[[Any], Any]
) -> list[Any]:
    changed = list(arguments)
    for number, (parameter, argument) in enumerate(zip(op.parameters, arguments, strict=True)):
        if parameter.is_array and parameter.dtype is None:
            changed[number] = change(argument)
        elif parameter.kind == "tensors" and isinstance(argument, list | tuple):
            changed[number] = list(map(change, argument))
    return changed
