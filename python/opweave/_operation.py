"""What is known of an op at run time, whether it is built in or comes from a pack."""

import functools
import importlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from . import _core

DType: TypeAlias = np.dtype[Any]
# Generated from a key such as `compose` or `gradient`. Its first argument is a Calls.
Program: TypeAlias = Callable[..., Any]

# An operand promotes with the others, as does a per-row input that has no dtype of its own.
ARRAY_KINDS = ("operand", "fixed", "per_row", "tensor")
# The types that a call can hand to `run` without a further look.
OWN_TYPES = frozenset(
    (_core.Tensor, np.ndarray, type(None), bool, int, float, complex, str, tuple, list, type)
)


@dataclass(frozen=True)
class Parameter:
    name: str
    # One of ARRAY_KINDS, or float, int, bool, scalar, shape, dtype, device, axis, axes, object,
    # tensors, literal, axis_pairs, counts or seed.
    kind: str
    dtype: DType | None  # As in Tensor[bool] and PerRow[int64].
    is_required: bool
    default: bool | int | float | str | tuple[int, ...] | None
    takes_none: bool  # Not counting an axis or a seed, whose own type holds None.
    is_variadic: bool  # It is written `*name: Tensor`, and is given as one list.

    @functools.cached_property
    def is_array(self) -> bool:
        return self.kind in ARRAY_KINDS

    @property
    def can_vary(self) -> bool:
        """Whether a derivative can be taken by it. Any other is an attribute."""
        return self.is_array or self.kind in ("tensors", "object")

    @property
    def promotes(self) -> bool:
        return self.kind in ("operand", "per_row") and self.dtype is None


class Rank(NamedTuple):
    """Of an indexed op's operand."""

    axes: int  # Not counting those of the batch.
    has_batch: bool  # It is written with `...`.


@dataclass(frozen=True)
class Gradient:
    """A composed op may have none of these: its calls are differentiated instead."""

    obstacle: str | None = None  # Why there is none.
    kernels: tuple["Operation", ...] = ()  # Of a formula.
    cotangents: tuple[int, ...] = ()  # The outputs for which a kernel takes one.
    outputs: Mapping[str, int] = field(default_factory=dict)  # Of the last kernel, by parameter.
    # Empty, or for each output the numbers of the parameters that its gradient can reach.
    sources: tuple[tuple[int, ...], ...] = ()
    # By parameter. Each takes the op's arguments, then its results, then their cotangents.
    rules: Mapping[str, Program] = field(default_factory=dict)
    results_read: tuple[int, ...] = ()  # By the rules. A list of results is number 0.
    complex_obstacle: str | None = None  # Why a formula has one only for real calls.
    recomputes: bool = False  # A composition is run again, and its calls are followed only then.

    @property
    def is_of_calls(self) -> bool:
        """Whether the op has one of its own that calls other ops, and so may give views."""
        return bool(self.rules) or self.recomputes


@dataclass(eq=False, repr=False)
class Operation:
    package: str  # As its spec has it.
    module: str  # Where it is imported from. No two packs in a process have the same.
    digest: str  # Of the pack's content.
    name: str
    form: Literal["map", "rows", "indexed", "composed", "native"]
    parameters: tuple[Parameter, ...]
    positional_only_count: int
    positional_count: int
    dtypes: tuple[DType, ...]
    output_count: int
    # Takes every parameter by position, and then perhaps `out`. Its arrays are Tensors or NumPy's,
    # and it returns NumPy's if it is given those and no Tensor.
    run: Callable[..., Any]
    # Takes the op and the arguments of a `call` that may hold another library's arrays.
    call_foreign: Callable[["Operation", tuple[Any, ...]], Any]

    spec: bytes | None  # A pack's, from which higher derivatives are derived.
    siblings: Mapping[str, "Operation"]  # The ops of its spec.

    # These are for formulas.
    per_row: tuple[bool, ...] = ()  # For each output, whether it drops the reduced axes.
    takes_initial: bool = False  # Its `include_initial` makes the axis one longer.
    has_limits: bool = False  # It has `promote: first`.
    is_sequence: bool = False  # It has a loop along the row, which the host drives.
    scans: bool = False  # It keeps a running total, and so takes exactly one axis.
    ranks: Mapping[str, Rank] = field(default_factory=dict)  # By parameter, if it is indexed.

    returns_list: bool = False  # It returns a tuple of any length.

    # These three are for native ops.
    keeps_dtypes: bool = False  # It has `promote: exact`.
    # Its `shape` and `result_dtype`, which take only the parameters that they read.
    shape_rule: Program | None = None  # With none, its shapes depend on its data.
    dtype_rule: Program | None = None

    autocast: str | None = None  # "float32" or "low".
    composition: Program | None = None  # Takes every parameter by position.
    batched: Program | None = None  # Likewise, with a batch axis first in each tensor.
    gradient: Gradient = Gradient()

    list_numbers: tuple[int, ...] = field(
        init=False
    )  # Of the parameters that are lists of tensors.

    def __post_init__(self) -> None:
        self.list_numbers = tuple(n for n, p in enumerate(self.parameters) if p.kind == "tensors")

    def __repr__(self) -> str:
        return f"<op {self.module}.{self.name}>"

    @functools.cached_property
    def is_formula(self) -> bool:
        return self.form in ("map", "rows", "indexed")

    @functools.cached_property
    def has_out(self) -> bool:
        return self.form != "native" and not self.returns_list

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters)

    @functools.cached_property
    def array_numbers(self) -> tuple[int, ...]:
        return tuple(n for n, parameter in enumerate(self.parameters) if parameter.is_array)

    @functools.cached_property
    def attribute_numbers(self) -> tuple[int, ...]:
        return tuple(n for n, parameter in enumerate(self.parameters) if not parameter.is_array)

    @functools.cached_property
    def seed_numbers(self) -> tuple[int, ...]:
        return tuple(n for n, parameter in enumerate(self.parameters) if parameter.kind == "seed")

    @functools.cached_property
    def device_numbers(self) -> tuple[int, ...]:
        return tuple(n for n, parameter in enumerate(self.parameters) if parameter.kind == "device")

    @property
    def reads_results(self) -> bool:
        """Whether its gradient needs them. An output that has no cotangent gets zeros like it."""
        gradient = self.gradient
        return bool(gradient.results_read or (gradient.rules and self.returns_tuple))

    def check_differentiable(self) -> None:
        if self.gradient.obstacle:
            raise NotImplementedError(f"{self.name} has no gradient: {self.gradient.obstacle}")

    def seeded(self, arguments: Sequence[Any], next_seed: Callable[[], Any]) -> tuple[Any, ...]:
        """With a seed in the place of each None, so that a gradient can draw the same numbers."""
        if not self.seed_numbers:
            return tuple(arguments)
        return tuple(
            next_seed() if argument is None and number in self.seed_numbers else argument
            for number, argument in enumerate(arguments)
        )

    @functools.cached_property
    def returns_tuple(self) -> bool:
        return self.returns_list or self.output_count > 1

    def flattened(self, arguments: Sequence[Any]) -> Sequence[Any]:
        """A call's arguments, with the items of each list of tensors in its place."""
        if not self.list_numbers:
            return arguments
        flat: list[Any] = []
        for number, argument in enumerate(arguments):
            is_list = number in self.list_numbers and isinstance(argument, list | tuple)
            flat += argument if is_list else [argument]
        return flat

    def regrouped(self, flat: Iterable[Any], like: Sequence[Any]) -> list[Any]:
        """The reverse of `flattened(like)`, for anything that goes with each of its items."""
        items = iter(flat)
        return [
            [next(items) for _ in argument] if number in self.list_numbers else next(items)
            for number, argument in enumerate(like)
        ]

    def call(self, *arguments: Any) -> Any:
        """What a pack's function does with its parameters and `out`, on any kind of array."""
        for argument in arguments:
            if type(argument) not in OWN_TYPES:
                return self.call_foreign(self, arguments)
        try:
            return self.run(*arguments)
        except TypeError:
            # Looking for lists only now costs other calls nothing.
            if not self._has_list_as_array(arguments):
                raise
        return self.call_foreign(self, arguments)

    def call_with_lists(self, *arguments: Any) -> Any:
        """`call`, for an op that takes a list of tensors."""
        if OWN_TYPES.issuperset(map(type, self.flattened(arguments))):
            return self.call(*arguments)
        return self.call_foreign(self, arguments)

    def _has_list_as_array(self, arguments: Sequence[Any]) -> bool:
        return any(type(arguments[number]) in (list, tuple) for number in self.array_numbers)

    @functools.cached_property
    def _defaults_after(self) -> dict[int, tuple[Any, ...]]:
        """For each number of positional arguments that is a whole call."""
        rests = {count: self.parameters[count:] for count in range(self.positional_count + 1)}
        whole = {n: rest for n, rest in rests.items() if not any(p.is_required for p in rest)}
        return {count: tuple(p.default for p in rest) for count, rest in whole.items()}

    def bind(self, positional: Sequence[Any], keywords: Mapping[str, Any]) -> tuple[Any, ...]:
        """A call's arguments in the order of the parameters, with the defaults filled in."""
        if not keywords and (defaults := self._defaults_after.get(len(positional))) is not None:
            return (*positional, *defaults)
        if len(positional) > self.positional_count:
            limit = f"at most {self.positional_count} positional argument(s)"
            raise TypeError(f"{self.name}: takes {limit}, not {len(positional)}")
        names = self.names
        for name in keywords:
            if name not in names:
                raise TypeError(f"{self.name}: unexpected keyword argument '{name}'")
            if name in names[: self.positional_only_count]:
                raise TypeError(f"{self.name}: argument '{name}' can only be given by position")
            if name in names[: len(positional)]:
                raise TypeError(f"{self.name}: argument '{name}' is given twice")
        arguments = list(positional)
        for parameter in self.parameters[len(positional) :]:
            if parameter.is_required and parameter.name not in keywords:
                raise TypeError(f"{self.name}: missing argument '{parameter.name}'")
            arguments.append(keywords.get(parameter.name, parameter.default))
        return tuple(arguments)


def as_tuple(results: Any) -> tuple[Any, ...]:
    """What an op has returned, however many outputs it has."""
    return results if type(results) is tuple else (results,)


def names_read_by(rule: Program | None) -> tuple[str, ...]:
    """Of the parameters of a shape rule."""
    return rule.__code__.co_varnames[1 : rule.__code__.co_argcount] if rule else ()


_builtins: dict[str, Operation] = {}


def builtins() -> dict[str, Operation]:
    """opweave's own ops, which are described at first need."""
    if not _builtins:  # Even an import that is done takes as long as a small op.
        _builtins.update(importlib.import_module("opweave._operations")._ops)
    return _builtins
