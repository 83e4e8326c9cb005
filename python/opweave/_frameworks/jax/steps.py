"""A call of an op or of its fused gradient, as the parameter of a JAX primitive."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from ..._derivatives import GradientStep, OpStep
from ..._operation import Operation, Parameter, as_tuple
from ..._outlines import Outline, Outliner
from .arrays import is_number, narrow_dtype

_SAMPLES = {"float": 1.0, "int": 1}
_OUTLINER = Outliner()


@dataclass(frozen=True, repr=False)
class Staged:
    """Its inputs and outputs are those of `step`, and the primitive's are the arrays among them."""

    op: Operation
    wanted: tuple[bool, ...] | None  # None unless it is the gradient.
    narrows: bool  # A 64-bit result is stored in 32 bits.
    places: tuple[int, ...]  # Of the arrays among the inputs.
    spelling: str  # Of the other inputs, since 1 == 1.0 and 0.0 == -0.0.
    constants: tuple[Any, ...] = field(compare=False)
    step: OpStep | GradientStep = field(compare=False)

    def __repr__(self) -> str:
        return self.op.name + ("" if self.wanted is None else " gradient")

    @functools.cached_property
    def given_outputs(self) -> list[int]:
        """Those that a gradient has."""
        return [number for number, is_wanted in enumerate(self.wanted or ()) if is_wanted]

    def inputs(self, arrays: Iterable[Any]) -> list[Any]:
        return _placed(self.constants, self.places, arrays)

    def per_input(self, items: Iterable[Any]) -> list[Any]:
        """From an item for each array, with None for the other inputs."""
        return _placed([None] * len(self.constants), self.places, items)

    def per_output(self, items: Iterable[Any]) -> list[Any]:
        """From an item for each of the primitive's results, with None for the other outputs."""
        if self.wanted is None:
            return list(items)
        return _placed([None] * len(self.wanted), self.given_outputs, items)

    def per_result(self, outputs: Sequence[Any]) -> list[Any]:
        return list(outputs) if self.wanted is None else [outputs[n] for n in self.given_outputs]

    def arguments(self, arrays: Iterable[Any]) -> tuple[Any, ...]:
        """Those of the op."""
        inputs = self.inputs(arrays)
        if isinstance(self.step, OpStep):
            return self.step.arguments(inputs)
        return tuple(inputs[: len(self.op.parameters)])

    def outlines(self, arrays: Sequence[Any]) -> list[Outline]:
        arguments = self.arguments(Outline(each.shape, each.dtype) for each in arrays)
        if self.wanted is not None:
            return self.per_result(arguments)
        if self.op.composition:  # There an attribute promotes as a Python number does.
            pairs = zip(self.op.parameters, arguments, strict=True)
            arguments = tuple(_SAMPLES[p.kind] if is_number(p, a) else a for p, a in pairs)
        found = as_tuple(_OUTLINER.run(self.op, arguments))
        return [Outline(r.shape, narrow_dtype(r.dtype) if self.narrows else r.dtype) for r in found]


def staged_op(op: Operation, arguments: Sequence[Any], narrows: bool) -> tuple[Staged, list[Any]]:
    """With the arrays among its inputs."""
    return _staged(op, None, narrows, OpStep(op, arguments), op.flattened(arguments))


def staged_gradient(
    op: Operation, arguments: Sequence[Any], cotangents: Sequence[Any], wanted: Sequence[bool]
) -> tuple[Staged, list[Any]]:
    given = tuple(
        bool(is_wanted) and parameter.name in op.gradient.outputs and isinstance(value, jax.Array)
        for parameter, value, is_wanted in zip(op.parameters, arguments, wanted, strict=True)
    )
    return _staged(op, given, False, GradientStep(op, given), [*arguments, *cotangents])


def with_known_shapes(op: Operation, arguments: Sequence[Any]) -> tuple[Any, ...]:
    """No attribute that may decide a shape is an array, and the device is left to XLA."""
    given = list(arguments)
    for number in op.attribute_numbers:
        parameter, value = op.parameters[number], given[number]
        if parameter.kind == "device" and value is not None:
            given[number] = "cpu"
        if not isinstance(value, jax.Array) or parameter.kind in ("tensors", "object"):
            continue
        is_traced = isinstance(value, jax.core.Tracer)
        if parameter.kind == "counts" and (is_traced or value.ndim):
            continue
        if not is_traced and parameter.kind not in ("float", "seed"):
            given[number] = value.tolist()
        elif not _can_be_traced(op, parameter):
            remedy = "give it as a Python value, as with static_argnums"
            raise TypeError(f"{op.name}: argument '{parameter.name}' decides a shape; {remedy}")
        elif value.size != 1:
            found = f"an array of shape {value.shape}"
            raise TypeError(f"{op.name}: argument '{parameter.name}' must be a number, not {found}")
    return tuple(given)


def _can_be_traced(op: Operation, parameter: Parameter) -> bool:
    if parameter.kind == "int":
        return op.form != "indexed"  # There it may be a length.
    is_number = parameter.kind in ("float", "bool", "scalar", "seed")
    return is_number and parameter.name not in ("keepdims", "include_initial")


def _staged(
    op: Operation,
    wanted: tuple[bool, ...] | None,
    narrows: bool,
    step: OpStep | GradientStep,
    inputs: Sequence[Any],
) -> tuple[Staged, list[Any]]:
    places = tuple(n for n, value in enumerate(inputs) if isinstance(value, jax.Array))
    constants = tuple(None if n in places else _frozen(value) for n, value in enumerate(inputs))
    lengths = step.like if isinstance(step, OpStep) else None
    spelling = repr((lengths, constants, [*map(type, constants)]))
    staged = Staged(op, wanted, narrows, places, spelling, constants, step)
    return staged, [inputs[n] for n in places]


def _frozen(value: Any) -> Any:
    """The caller may change a list before the program is lowered."""
    if isinstance(value, np.ndarray | jax.Array):
        return _frozen(value.tolist())
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def _placed(others: Sequence[Any], places: Sequence[int], items: Iterable[Any]) -> list[Any]:
    merged = list(others)
    for place, item in zip(places, items, strict=True):
        merged[place] = item
    return merged
