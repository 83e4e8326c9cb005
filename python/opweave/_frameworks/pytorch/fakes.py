"""The shapes, dtypes and strides of an op's results, for tensors that have no data."""

from collections.abc import Sequence
from typing import Any

import torch

from ... import _core
from ..._calls import Calls
from ..._core import Tensor
from ..._gradients import run_composition
from ..._operation import DType, Operation, Parameter, as_tuple
from .schemas import SYMBOLS, sample_of
from .tensors import MEMORY, TORCH_DTYPES, our_dtype


def fake_results(op: Operation, arguments: Sequence[Any], device: torch.device) -> list[Any]:
    """The op is run on ones, so that it picks the dtypes and refuses bad arguments by itself."""
    pairs = zip(op.parameters, arguments, strict=True)
    samples = [_sample(p, a, op.is_formula) for p, a in pairs]
    tried = as_tuple(_Trial().run(op, tuple(samples)))
    shapes = _shapes(op, arguments) if op.is_formula else [result.shape for result in tried]
    return [
        torch.empty_permuted(
            shape or result.shape,  # A running total makes a 0-D tensor 1-D.
            axis_order(op, arguments, number, shape or result.shape),
            dtype=TORCH_DTYPES[result.dtype],
            device=device,
        )
        for number, (result, shape) in enumerate(zip(tried, shapes, strict=True))
    ]


def axis_order(op: Operation, arguments: Sequence[Any], output: int, shape: Any) -> list[int]:
    """From the largest stride to the smallest: that of a formula's first full-sized input."""
    order = list(range(len(shape)))
    if not op.is_formula or op.per_row[output]:
        return order
    inputs = [argument for argument in arguments if isinstance(argument, torch.Tensor)]
    if all(tensor.is_contiguous() for tensor in inputs):
        return order
    for tensor in inputs:
        strides = tensor.stride()
        if tensor.shape == tuple(shape) and all(strides[a] != 0 or shape[a] == 1 for a in order):
            return sorted(order, key=lambda axis: -strides[axis])
    return order


class _Trial(Calls):
    """Tries opweave's own native ops on two sets of values, since those may decide a shape."""

    def run(self, op: Operation, arguments: tuple[Any, ...]) -> Any:
        if op.composition:
            return run_composition(op, self, arguments)
        if op.form != "native" or op.package != "opweave":
            return super().run(op, arguments)
        # A tensor that is no operand may hold positions, and 0 is the one that always fits.
        equal = tuple(_all_zeros(a) if isinstance(a, Tensor) else a for a in arguments)
        pairs = zip(op.parameters, equal, strict=True)
        unequal = tuple(_varied(a) if p.promotes and isinstance(a, Tensor) else a for p, a in pairs)
        others, results = super().run(op, equal), super().run(op, unequal)
        if [r.shape for r in as_tuple(others)] != [r.shape for r in as_tuple(results)]:
            raise NotImplementedError(
                f"{op.name}: the shape of its result depends on the data, so it cannot be in a "
                "graph or take meta tensors; use torch.compile without fullgraph=True"
            )
        # A pack's native op, which may be the next step, is promised ones.
        ones = tuple(_ones(result.shape, result.dtype) for result in as_tuple(results))
        return ones if op.output_count > 1 else ones[0]


def _ones(shape: Sequence[int], dtype: DType) -> Tensor:
    return _core.broadcast_to(_core.ones((), dtype=dtype), shape)


def _all_zeros(tensor: Tensor) -> Tensor:
    return _core.broadcast_to(_core.zeros((), dtype=tensor.dtype), tensor.shape)


def _varied(tensor: Tensor) -> Tensor:
    """Zeros, but for ones at the start of the first axis that has more than one element."""
    for axis, length in enumerate(tensor.shape):
        if length > 1:
            line = _core.zeros((length, *[1] * (tensor.ndim - axis - 1)), dtype=tensor.dtype)
            line[0] = True
            return _core.broadcast_to(line, tensor.shape)
    return tensor


def _sample(parameter: Parameter, argument: Any, is_formula: bool) -> Any:
    """A formula needs only one element. Any other op works out its shapes from the real ones."""

    def lengths(shape: Sequence[Any]) -> list[int]:
        return [1 if is_formula else int(length) for length in shape]

    if isinstance(argument, torch.Tensor):
        # With lengths of 1, a per-row tensor could seem to have kept its axes.
        shape = () if parameter.kind == "per_row" else argument.shape
        return _ones(lengths(shape), our_dtype(argument.dtype))
    if parameter.kind == "shape" and argument is not None:
        return lengths(argument)
    if parameter.kind == "device":
        return "cpu"
    if isinstance(argument, SYMBOLS):
        sample = sample_of(argument)
        return sample if is_formula else type(sample)(argument)
    return MEMORY.to_attribute(parameter.kind, argument)


def _shapes(op: Operation, arguments: Sequence[Any]) -> list[list[Any]]:
    """As csrc/core/row_shapes.cpp has them, but on lengths that may be symbols."""
    pairs = list(zip(op.parameters, arguments, strict=True))
    named = {parameter.name: argument for parameter, argument in pairs}

    def shapes_of(*kinds: str) -> list[Any]:
        return [a.shape for p, a in pairs if p.kind in kinds and a is not None]

    stated = [a for p, a in pairs if p.kind == "shape"]
    full = list(stated[0] if stated else torch.broadcast_shapes((), *shapes_of("operand", "fixed")))
    if op.form == "map":
        return [full] * op.output_count

    has_initial = op.takes_initial and named["include_initial"]
    full = full or [1] * has_initial
    axis = next((a for p, a in pairs if p.kind in ("axis", "axes")), -1)
    listed = range(len(full)) if axis is None else axis if isinstance(axis, list) else [axis]
    from_end = {number % len(full) - len(full) for number in listed if full}
    kept = [full[number] for number in range(-len(full), 0) if number not in from_end]
    for shape in shapes_of("per_row"):
        if from_end and kept and len(shape) == len(full) and _keeps_axes(shape, full, from_end):
            cause = f"an operand with one value for each row has shape {tuple(shape)}"
            raise ValueError(f"{op.name}: {cause}; drop the axis of length 1, as squeeze does")
    rows = list(torch.broadcast_shapes(kept, *shapes_of("per_row")))

    def with_axes(length_of: Any) -> list[Any]:
        shape = list(rows)
        for number in sorted(from_end, reverse=True):
            shape.insert(len(shape) + number + 1, length_of(number))
        return shape

    reduced = with_axes(lambda _: 1) if named.get("keepdims") else rows
    whole = with_axes(lambda number: full[number] + 1 if has_initial else full[number])
    return [reduced if per_row else whole for per_row in op.per_row]


def _keeps_axes(per_row: Sequence[Any], full: Sequence[Any], from_end: set[int]) -> bool:
    return all(
        per_row[axis] == 1 or (axis not in from_end and per_row[axis] == full[axis])
        for axis in range(-len(full), 0)
    )
