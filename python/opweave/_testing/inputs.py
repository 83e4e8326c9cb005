"""Makes the calls with which an op is tested, from the types of its parameters alone."""

import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import ml_dtypes
import numpy as np

from .._core import Tensor

Array = np.ndarray[Any, Any]
DType = np.dtype[Any]
Arguments = dict[str, Any]


@dataclass(frozen=True)
class Op:
    function: Callable[..., Tensor]
    reference: Callable[..., Any]
    parameters: Mapping[str, str]  # Each name, and its type in the spec.
    dtypes: Sequence[str]
    samples: Sequence[Callable[..., Arguments]] = ()
    min_dimensions: int = 0
    domain: tuple[float, float] | None = None
    tolerance: Mapping[str, float] = field(default_factory=dict)

    def named(self, *types: str) -> list[str]:
        return [name for name, written in self.parameters.items() if written in types]

    def evaluated_in(self, dtype: str) -> "Op":
        """For a reference made from the op's definition, which chooses its own precision.

        The checks widen the operands of a reference, but a definition can depend on their dtype.
        """
        signature = inspect.signature(self.reference)

        def reference(*positional: Any, **keywords: Any) -> Any:
            call = signature.bind(*positional, **keywords)
            for name in self.named("operand"):
                call.arguments[name] = call.arguments[name].astype(dtype)
            return self.reference(*call.args, **call.kwargs)

        return replace(self, reference=reference)

    def is_required(self, name: str) -> bool:
        return inspect.signature(self.function).parameters[name].default is inspect.Parameter.empty


@dataclass(frozen=True)
class Layout:
    """How the first array, and each other one, is cut from fresh memory."""

    first: tuple[int, ...]
    others: tuple[int, ...] | None = None
    view: Callable[[Array], Array] = lambda array: array
    other_view: Callable[[Array], Array] | None = None


LAYOUTS = {
    "empty": Layout((0, 3)),
    "0-D": Layout(()),
    "below a vector": Layout((3,)),
    "whole vectors": Layout((2, 64)),
    "odd": Layout((3, 5, 67)),
    "several tiles": Layout((8209,)),
    "broadcast together": Layout((4, 1, 37), (5, 1)),
    "broadcast view": Layout((1, 19), view=lambda array: np.broadcast_to(array, (6, 19))),
    "transposed": Layout((35, 18), view=lambda array: array.T),
    "one transposed": Layout((70, 70), view=lambda array: array.T, other_view=lambda array: array),
    "reversed": Layout((7, 41), view=lambda array: array[::-1, ::-1]),
    "with gaps": Layout((9, 80), view=lambda array: array[1::2, 1::3]),
}


def is_exact(dtype: DType) -> bool:
    return dtype.kind in "biu"


class Values:
    """Seeded elements of one dtype: its whole range and edge cases, unless the op asks for less."""

    def __init__(self, op: Op, dtype: DType) -> None:
        self.dtype = dtype
        self.domain = op.domain
        self.with_edges = op.domain is None and not op.tolerance.get(dtype.name)
        self.random = np.random.default_rng(0)

    def array(self, shape: tuple[int, ...]) -> Array:
        if self.dtype.kind == "b":
            return np.array(self.random.random(shape) < 0.5)
        if is_exact(self.dtype):
            return self._integers(shape)
        array = np.empty(shape, self.dtype)
        for part in (array.real, array.imag) if self.dtype.kind == "c" else (array,):
            part[...] = self._floats(shape, part.dtype)
        return array

    def number(self) -> Any:
        return self.array(()).item()

    def _integers(self, shape: tuple[int, ...]) -> Array:
        limits = np.iinfo(self.dtype)
        ends = self.domain or (limits.min, limits.max)
        low, high = (min(max(int(end), limits.min), limits.max) for end in ends)
        values = self.random.integers(low, high, shape, self.dtype, endpoint=True)
        return self._sprinkle(values, np.array([limits.min, limits.max, 0, 1], self.dtype))

    def _floats(self, shape: tuple[int, ...], dtype: DType) -> Array:
        if self.domain:
            return np.array(self.random.uniform(*self.domain, shape), dtype)
        values = self.random.standard_normal(shape) * 2.0 ** self.random.integers(-6, 6, shape)
        limits = ml_dtypes.finfo(dtype)
        edges = [0.0, -0.0, np.inf, -np.inf, np.nan, limits.max, limits.smallest_subnormal]
        return self._sprinkle(np.array(values, dtype), np.array(edges, dtype))

    def _sprinkle(self, values: Array, edges: Array) -> Array:
        chosen = self.random.random(values.shape) < (0.2 if self.with_edges else 0)
        return np.where(chosen, self.random.choice(edges, values.shape), values)


def calls(op: Op, dtype: DType) -> Iterator[tuple[str, Arguments]]:
    """Each layout's name with arguments in it, as NumPy arrays and plain values."""
    values = Values(op, dtype)
    sampled_from = inspect.signature(op.samples[0]).parameters if op.samples else op.parameters
    array_names = [name for name in op.named("operand", "Tensor", "object") if name in sampled_from]
    for label, layout in LAYOUTS.items():
        if len(layout.first) < op.min_dimensions:
            continue
        first = layout.view(values.array(layout.first))
        other_view = layout.other_view or layout.view
        others = (other_view(values.array(layout.others or layout.first)) for _ in array_names)
        arrays = dict(zip(array_names, itertools.chain([first], others), strict=False))
        for sample in [make(**arrays) for make in op.samples] or [{}]:
            for settings in _settings(op, {**arrays, **sample}, first.shape, values):
                yield label, settings

    operands = op.named("operand")
    shape = (2,) * (op.min_dimensions - 1) + (35,)
    for name in operands if len(operands) > 1 else ():
        arrays = {name: values.array(shape) for name in array_names}
        given = {**arrays, **(op.samples[0](**arrays) if op.samples else {}), name: values.number()}
        yield f"a number as {name}", next(_settings(op, given, shape, values))


def _settings(
    op: Op, given: Arguments, shape: tuple[int, ...], values: Values
) -> Iterator[Arguments]:
    """`given`, completed in each way that is worth trying."""
    axes: list[Any] = [None, *range(-len(shape), 0)]
    choices: dict[str, list[Any]] = {}
    for name, written in op.parameters.items():
        match written:
            case _ if name in given:
                pass
            case "Shape":
                choices[name] = [shape]
            case "Scalar":
                choices[name] = [values.number(), values.number()]
            case "DType" if op.is_required(name) or not op.named("operand", "Tensor", "object"):
                choices[name] = [values.dtype]
            case "Device" if op.is_required(name):
                choices[name] = ["cpu"]
            case "Axis":
                choices[name] = axes
            case "Axes":
                choices[name] = [*axes, (), tuple(range(0, len(shape), 2))]
            case "bool" if op.is_required(name) or name == "keepdims":
                choices[name] = [False, True]
            case "float" | "int" if op.is_required(name):
                choices[name] = [1.5 if written == "float" else 3]
    for combination in itertools.product(*choices.values()):
        yield {**given, **dict(zip(choices, combination, strict=True))}
