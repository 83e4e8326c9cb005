"""The gradients of one call of a formula, from its fused kernels."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core
from ._checked import Key
from ._core import Tensor
from ._operation import Operation
from ._row_rule import axis_number, rows_of

View = Callable[[Any, Key], Any]


def pull_back_kernels(
    op: Operation,
    arguments: Sequence[Any],
    cotangents: Sequence[Tensor | None],
    wanted: Sequence[bool],
) -> list[Tensor | None]:
    """For each `wanted` argument, a gradient of its shape and dtype. None stands for zeros.

    Two gradients may be one object, and otherwise share no memory.
    """
    return run_kernels(op, kernel_inputs(op, arguments, cotangents), arguments, wanted)


def run_kernels(
    op: Operation, inputs: list[Any], arguments: Sequence[Any], wanted: Sequence[bool]
) -> list[Tensor | None]:
    """As `pull_back_kernels`, from `inputs` that `kernel_inputs` has made."""
    return _core._pulled_back(_kernel_runs(op), inputs, _kernel_outputs(op), arguments, wanted)


def kernel_inputs(
    op: Operation,
    arguments: Sequence[Any],
    cotangents: Sequence[Any],
    view: View = operator.getitem,
) -> list[Any]:
    """The arguments of the gradient's first kernel, for any arrays."""
    inputs = list(arguments)
    if _has_row_settings(op):
        rows = _Rows(op, arguments, view)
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
    has_keepdims = any(parameter.name == "keepdims" for parameter in op.parameters)
    return op.form == "rows" and bool(has_keepdims or op.takes_initial or _shifting_axis(op))


@functools.cache
def _shifting_axis(op: Operation) -> str | None:
    """The name of its axis, if it has a PerRow input too."""
    place, has_per_row = axis_number(op), any(p.kind == "per_row" for p in op.parameters)
    return op.parameters[place].name if place is not None and has_per_row else None


def _is_from_end(axis: Any) -> bool:
    return type(axis) is int and axis < 0


class _Rows:
    """Its kernels know neither keepdims nor include_initial.

    A PerRow input can add dimensions. Cotangents and sums then have those too, and in a
    kernel they would shift an axis that is counted from the start.
    """

    def __init__(self, op: Operation, arguments: Sequence[Any], view: View) -> None:
        self.op = op
        self.view = view
        self.given = arguments
        self.arguments = {p.name: a for p, a in zip(op.parameters, arguments, strict=True)}
        self.keepdims = self.arguments.pop("keepdims", False)
        self.has_initial = op.takes_initial and self.arguments["include_initial"]

    @functools.cached_property
    def axes(self) -> tuple[int, ...]:
        shapes = {
            number: getattr(argument, "shape", ()) if p.is_array else _listed(p.name, argument)
            for number, (p, argument) in enumerate(zip(self.op.parameters, self.given, strict=True))
            if p.is_array or p.kind == "shape"
        }
        return rows_of(self.op, self.given, shapes, _listed).axes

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
        if (name := _shifting_axis(self.op)) and not _is_from_end(arguments[name]):
            arguments = arguments | {name: self.axes}
        return list(arguments.values())

    def _along(self, tensor: Any, part: int | slice) -> Any:
        every = range(-len(tensor.shape), 0)
        return self.view(tensor, tuple(part if n in self.axes else slice(None) for n in every))


def _listed(_: str, integers: Any) -> tuple[int, ...]:
    """A Shape or Axes argument, in any form that an op has taken."""
    if type(integers) is int:
        return (integers,)
    if isinstance(integers, Tensor):
        integers = integers.tolist()
    return tuple(int(number) for number in np.ravel(integers))
