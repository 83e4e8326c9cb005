"""The gradients of one call of a formula, from its fused kernels."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core
from ._core import Tensor
from ._operation import Operation


def pull_back_kernels(
    op: Operation,
    arguments: Sequence[Any],
    cotangents: Sequence[Tensor | None],
    wanted: Sequence[bool],
) -> list[Tensor | None]:
    """For each `wanted` argument, a gradient of its shape and dtype. None stands for zeros.

    Two gradients may be one object, and otherwise share no memory.
    """
    inputs = kernel_inputs(op, arguments, cotangents)
    return _core._pulled_back(_kernel_runs(op), inputs, _kernel_outputs(op), arguments, wanted)


def kernel_inputs(op: Operation, arguments: Sequence[Any], cotangents: Sequence[Any]) -> list[Any]:
    """The arguments of the gradient's first kernel, for any arrays that take subscripts."""
    inputs = list(arguments)
    if _has_row_settings(op):
        rows = _Rows(op, arguments)
        cotangents = list(map(rows.prepared, cotangents, range(op.output_count)))
        inputs = rows.kernel_arguments()
    for number in op.gradient.cotangents:
        inputs.append(0 if cotangents[number] is None else cotangents[number])
    return inputs


@functools.cache
def _kernel_runs(op: Operation) -> tuple[Callable[..., Any], ...]:
    return tuple(kernel.run for kernel in op.gradient.kernels)


@functools.cache
def _kernel_outputs(op: Operation) -> tuple[int | None, ...]:
    """For each parameter, the number of its gradient among the last kernel's results."""
    return tuple(op.gradient.outputs.get(parameter.name) for parameter in op.parameters)


@functools.cache
def _has_row_settings(op: Operation) -> bool:
    has_parameter = any(p.kind in ("axis", "axes") or p.name == "keepdims" for p in op.parameters)
    return op.form == "rows" and (has_parameter or op.takes_initial)


class _Rows:
    """Its kernels know neither keepdims nor include_initial.

    A PerRow input can add dimensions. Cotangents and sums then have those too, and in a
    kernel they would shift an axis that is counted from the start.
    """

    def __init__(self, op: Operation, arguments: Sequence[Any]) -> None:
        self.op = op
        self.arguments: dict[str, Any] = {}
        self.axis_name = None
        ndim = per_row_ndim = 0  # The axes are counted in the first.
        for parameter, argument in zip(op.parameters, arguments, strict=True):
            self.arguments[parameter.name] = argument
            if parameter.kind in ("operand", "fixed"):
                ndim = max(ndim, getattr(argument, "ndim", 0))
            elif parameter.kind == "per_row":
                per_row_ndim = max(per_row_ndim, getattr(argument, "ndim", 0))
            elif parameter.kind == "shape":
                ndim = max(ndim, len(_listed(argument)))
            elif parameter.kind in ("axis", "axes"):
                self.axis_name = parameter.name
        self.keepdims = self.arguments.pop("keepdims", False)
        self.has_initial = op.takes_initial and self.arguments["include_initial"]
        # Of the kernels before the last, one with a single output writes a suffix sum's terms.
        if op.takes_initial or any(k.output_count == 1 for k in op.gradient.kernels[:-1]):
            ndim = max(ndim, 1)  # A running total makes a 0-D tensor 1-D.
        axis = self.arguments[self.axis_name] if self.axis_name else -1
        listed = range(ndim) if axis is None else _listed(axis)
        self.axes = [n - ndim if n >= 0 else n for n in listed]  # Counted from the end.
        self.has_grown = per_row_ndim > max(ndim - len(self.axes), 0)

    def prepared(self, cotangent: Any, output: int) -> Any:
        if cotangent is None:
            return None
        if self.op.per_row[output]:
            return self._along(cotangent, 0) if self.keepdims else cotangent
        return self._along(cotangent, slice(1, None)) if self.has_initial else cotangent

    def kernel_arguments(self) -> list[Any]:
        arguments = self.arguments
        if self.has_initial:
            arguments = arguments | {"include_initial": False}
        if self.axis_name and self.has_grown:
            arguments = arguments | {self.axis_name: self.axes}
        return list(arguments.values())

    def _along(self, tensor: Any, part: int | slice) -> Any:
        every = range(-tensor.ndim, 0)
        return tensor[tuple(part if axis in self.axes else slice(None) for axis in every)]


def _listed(integers: Any) -> list[int]:
    """A Shape or Axes argument, in any form that an op has taken."""
    if isinstance(integers, Tensor):
        integers = integers.tolist()
    return [int(number) for number in np.ravel(integers)]
