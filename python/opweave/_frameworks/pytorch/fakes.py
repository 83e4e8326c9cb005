"""The shapes, dtypes and strides of an op's results, for tensors that have no data."""

from collections.abc import Sequence
from typing import Any

import torch

from ..._operation import Operation, as_tuple
from ..._outlines import DependsOnDataError, Outline, Outliner
from ..._row_rule import Shape
from .schemas import SYMBOLS, sample_of
from .tensors import MEMORY, TORCH_DTYPES, our_dtype


class _SymbolicOutliner(Outliner):
    symbols = SYMBOLS

    def broadcast(self, *shapes: Sequence[Any]) -> Shape:
        return tuple(torch.broadcast_shapes((), *shapes))

    def stand_in(self, value: Any) -> Any:
        return sample_of(super().stand_in(value))


def fake_results(op: Operation, arguments: Sequence[Any], device: torch.device) -> list[Any]:
    try:
        outlines = outlines_of(op, arguments)
    except DependsOnDataError as error:
        remedy = "use torch.compile without fullgraph=True"
        cause = f"{error}, so it cannot be in a graph or take meta tensors; {remedy}"
        raise NotImplementedError(cause) from None
    return [
        torch.empty_permuted(
            outline.shape,
            axis_order(op, arguments, number, outline.shape),
            dtype=TORCH_DTYPES[outline.dtype],
            device=device,
        )
        for number, outline in enumerate(outlines)
    ]


def outlines_of(op: Operation, arguments: Sequence[Any]) -> tuple[Outline, ...]:
    pairs = zip(op.parameters, arguments, strict=True)
    outlined = tuple(_outline(MEMORY.to_attribute(p.kind, argument)) for p, argument in pairs)
    return as_tuple(_SymbolicOutliner().run(op, outlined))


def _outline(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_outline, value))
    if isinstance(value, torch.Tensor):
        return Outline(tuple(value.shape), our_dtype(value.dtype))
    return value


def axis_order(op: Operation, arguments: Sequence[Any], output: int, shape: Any) -> list[int]:
    """From the largest stride to the smallest: that of a formula's first full-sized input."""
    order = list(range(len(shape)))
    if op.form not in ("map", "rows") or op.per_row[output]:
        return order
    inputs = [argument for argument in arguments if isinstance(argument, torch.Tensor)]
    if all(tensor.is_contiguous() for tensor in inputs):
        return order
    for tensor in inputs:
        strides = tensor.stride()
        if tensor.shape == tuple(shape) and all(strides[a] != 0 or shape[a] == 1 for a in order):
            return sorted(order, key=lambda axis: -strides[axis])
    return order
