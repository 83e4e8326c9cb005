"""What the checkers know of an op. The generator writes it from the op's entry."""

import importlib
import inspect
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from .._abi import operation_of
from ..codegen.ir.dtypes import SETS
from ..codegen.spec.tolerance import Bound
from .dtypes import Array, DType, as_float, is_half, result_type
from .special_functions import WithLongDouble

Arguments = dict[str, Any]
Item = TypeVar("Item")


@dataclass(frozen=True)
class Op:
    function: Callable[..., Any]
    reference: Callable[..., Any] | None  # Without one, NumPy evaluates the op's definition.
    parameters: Mapping[str, str]  # Each name, and its type in the spec.
    dtypes: Sequence[str]
    scale: Callable[..., Any] | None = None  # The size of the terms that can cancel in a result.
    formula: Mapping[str, str] = field(default_factory=dict)
    compose: str = ""
    rules: Mapping[str, str] = field(default_factory=dict)  # Its own, for each operand's gradient.
    complex_rules: Mapping[str, str] = field(default_factory=dict)  # Those of a complex formula.
    is_surrogate: bool = False  # Its rules are not meant to be the derivative.
    vouches_for_gradient: bool = False  # Its entry has rules or a bound for it.
    outputs: Sequence[str] = ()  # Their names, if the signature gives any.
    returns_list: bool = False
    leaves_unset: bool = False  # Its results' elements can be anything.
    depends_on_precision: bool = False  # Its reference gets halves as they are.
    namespace: str = ""
    operator: str = ""
    promote: str = ""
    form: str = ""  # Of a formula's kernels: "map", "rows" or "indexed".
    indexed_signature: str = ""  # As it is written, if it names dimensions.
    scans: Sequence[str] = ()  # The reductions that it keeps a running total of.
    initial: str | None = None  # The reduction whose identity `include_initial` puts first.
    min_dimensions: int = 0
    samples: Sequence[Callable[..., Arguments]] = ()
    domain: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    tolerance: Mapping[str, Bound] = field(default_factory=dict)
    has_default_tolerance: bool = False
    gradient_tolerance: Mapping[str, Bound] = field(default_factory=dict)
    spec: Mapping[str, "Op"] = field(default_factory=dict, repr=False)  # The ops that it can call.

    @property
    def name(self) -> str:
        return f"{self.namespace}.{self.function.__name__}".removeprefix(".")

    @property
    def fewest_axes(self) -> int:
        return max(self.min_dimensions, bool(self.scans))

    @cached_property
    def is_built_in(self) -> bool:
        operation = operation_of(self.function)
        return operation is not None and operation.package == "opweave"

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    def named(self, *types: str) -> list[str]:
        """The parameters of these types. `PerRow[]` stands for `PerRow` with any fixed dtype."""
        return [
            name
            for name, written in self.parameters.items()
            if {written, written.replace(written.partition("[")[2][:-1], "")} & {*types}
        ]

    @cached_property
    def promoted(self) -> list[str]:
        """The parameters that promote together."""
        return self.named("operand", "PerRow")

    @cached_property
    def fixed(self) -> dict[str, DType]:
        names = self.named("Tensor[]", "PerRow[]")
        return {name: np.dtype(self.parameters[name].partition("[")[2][:-1]) for name in names}

    @cached_property
    def per_row(self) -> list[str]:
        return self.named("PerRow", "PerRow[]")

    @cached_property
    def is_variadic(self) -> bool:
        return any(p.kind == p.VAR_POSITIONAL for p in self.signature.parameters.values())

    def as_tuple(self, returned: Any) -> tuple[Any, ...]:
        """What the op or its reference has returned, however many outputs it has."""
        return tuple(returned) if self.returns_list or len(self.outputs) > 1 else (returned,)

    def default(self, name: str) -> Any:
        return self.signature.parameters[name].default

    def is_required(self, name: str) -> bool:
        return self.default(name) is inspect.Parameter.empty

    def bind(self, *positional: Any, **keywords: Any) -> Arguments:
        """A value for every parameter. Any of them can be given by name."""
        given = dict(zip(self.parameters, positional, strict=False)) | keywords
        return {name: given.get(name, self.default(name)) for name in self.parameters}

    def call(self, arguments: Arguments) -> Any:
        positional = [
            arguments.get(name, parameter.default)
            for name, parameter in self.signature.parameters.items()
            if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL)
        ]
        by_name = list(self.signature.parameters)[len(positional) :]
        if self.is_variadic:
            [positional] = positional
        return self.function(*positional, **{n: arguments[n] for n in by_name if n in arguments})

    def shape(self, arguments: Arguments) -> tuple[int, ...]:
        """That which a formula works on."""
        shapes = [np.shape(arguments.get(name, 0)) for name in self.named("operand", "Tensor[]")]
        stated = [arguments.get(name, self.default(name)) for name in self.named("Shape")]
        return np.broadcast_shapes(*shapes, *stated)

    def axes(self, arguments: Arguments, dimensions: int) -> tuple[int, ...]:
        """Those that a row spans, in order."""
        name = next(iter(self.named("Axis", "Axes")), None)
        axis = arguments.get(name, self.default(name)) if name else -1
        every = tuple(range(dimensions))
        return every if axis is None else tuple(sorted(every[i] for i in np.ravel(axis)))

    def working_dtype(self, arguments: Arguments) -> DType:
        """The dtype in which the operands start."""
        if arguments.get("dtype") is not None and (self.formula or not self.promoted):
            dtype = np.dtype(arguments["dtype"])
        elif self.formula and self.named("DType") and not self.promoted:
            usual = [name for name in ("float64", "int64") if name in self.dtypes]
            dtype = np.dtype((usual or self.dtypes)[0])
        else:
            given = (arguments.get(name) for name in self.promoted)
            dtype = result_type(*(operand for operand in given if operand is not None))
        return as_float(dtype) if self.promote == "floats" else dtype

    def bound(self, dtype: DType, result: DType) -> Bound:
        """The error allowed in a floating `result` of a call in `dtype`."""
        stated = self.tolerance.get(dtype.name, Bound())
        is_unrounded = is_half(dtype) and not is_half(result)
        return self.tolerance.get("float32", stated) if is_unrounded else stated


class _LazySciPy:
    """Only a reference that uses SciPy needs it installed."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Tools such as pytest probe a module's globals.
            raise AttributeError(name)
        module = getattr(importlib.import_module("scipy"), name)
        return WithLongDouble(module) if name == "special" else module


scipy = _LazySciPy()


def by_dtype(by_set: Mapping[str, Item]) -> dict[str, Item]:
    """Each key is the names of dtypes and of sets."""
    return {
        d.name: item for key, item in by_set.items() for name in key.split() for d in SETS[name]
    }


def link(*ops: Op, parent: Mapping[str, Op] | None = None) -> dict[str, Op]:
    """The ops by name. Each can call the others, and those of a pack's `parent`."""
    inherited, spec = dict(parent or {}), dict[str, Op]()
    for op in ops:
        namesake = {op.name: inherited[op.name]} if op.name in inherited else {}
        spec[op.name] = replace(op, spec=ChainMap(namesake, spec, inherited))
    return spec


def map_arrays(function: Callable[[Array], Any], arguments: Arguments) -> Arguments:
    """Only the arguments that are arrays or lists of them, with `function` applied to each."""

    def holds_arrays(value: Any) -> bool:
        return isinstance(value, list) and any(isinstance(item, np.ndarray) for item in value)

    return {
        name: list(map(function, value)) if holds_arrays(value) else function(value)
        for name, value in arguments.items()
        if holds_arrays(value) or isinstance(value, np.ndarray)
    }
