"""opweave.vjp: runs an op, and keeps a tape of its calls to go back through."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core, _frameworks
from ._abi import operation_of
from ._calls import Calls
from ._core import Tensor
from ._frameworks.framework import Framework
from ._gradients import FLOATS, check_differentiable, is_transparent, pull_back, run_composition
from ._operation import Operation, Parameter, as_tuple


def vjp(
    op: Callable[..., Any], /, *args: Any, **attrs: Any
) -> tuple[Any, Callable[..., tuple[Any, ...]]]:
    """Return `op(*args, **attrs)`, and a function from its cotangents to the gradients of `args`.

    That function takes one cotangent for each output, or for each floating output. It returns a
    tuple with an entry for each of `args`: an array of that argument's kind, shape and dtype, or
    None for an attribute or for an integer or bool argument. It keeps copies of the arguments.

    >>> product, pullback = vjp(multiply, asarray([1.0, 2.0]), 3)
    >>> pullback(ones(2))
    (Tensor([3., 3.], dtype=float64), None)
    """
    operation = operation_of(op)
    if operation is None:
        raise TypeError(f"vjp takes an op of opweave or of a pack, not {op!r}")
    check_differentiable(operation, ())  # First, as such an op may take any number of arrays.
    pullback = Pullback(operation, operation.bind(args, attrs), len(args))
    outputs = pullback.outputs()
    return outputs if operation.output_count > 1 else outputs[0], pullback


class _Call(NamedTuple):
    op: Operation
    arguments: tuple[Any, ...]
    results: tuple[Tensor, ...]


class _Tape(Calls):
    """Tensors are known by their ids, which the calls keep in use."""

    def __init__(self, varied: Sequence[Tensor]) -> None:
        self.calls: list[_Call] = []
        self.varied = set(map(id, varied))

    def run(self, op: Operation, arguments: tuple[Any, ...]) -> Any:
        arguments = op.seeded(arguments, _core._next_seed)
        if is_transparent(op):
            return run_composition(op, self, arguments)
        results = op.run(*arguments)
        if not self.varied.isdisjoint(map(id, arguments)):
            self.calls.append(_Call(op, arguments, as_tuple(results)))
            self.varied.update(id(r) for r in as_tuple(results) if r.dtype.kind not in "biu")
        return results

    def rewind(self, totals: dict[int, Tensor]) -> None:
        """`totals` holds the results' cotangents by id, and is left with the arguments'."""
        for op, arguments, results in reversed(self.calls):
            cotangents = [totals.pop(id(result), None) for result in results]
            if all(cotangent is None for cotangent in cotangents):
                continue
            wanted = [id(argument) in self.varied for argument in arguments]
            for parameter, is_wanted in zip(op.parameters, wanted, strict=True):
                if is_wanted and parameter.kind == "scalar":
                    cause = f"'{parameter.name}' is an attribute, which has no gradient"
                    raise NotImplementedError(f"{op.name}: {cause}")
            gradients = pull_back(op, arguments, results, cotangents, wanted)
            for argument, gradient in zip(arguments, gradients, strict=True):
                _accumulate(totals, argument, gradient)


def _accumulate(totals: dict[int, Tensor], tensor: Tensor, share: Tensor | None) -> None:
    if share is not None:
        totals[id(tensor)] = totals[id(tensor)] + share if id(tensor) in totals else share


class Pullback:
    def __init__(self, op: Operation, given: tuple[Any, ...], count: int) -> None:
        """The first `count` arguments are differentiated."""
        self.op = op
        self.framework = _frameworks.framework_of(op, given)
        self.given = given = self.framework.seeded(op, given)
        self.framework.check_untracked(op, given)
        with self.framework.stream_of(given):
            self.arguments = self._imported()
            check_differentiable(op, self.arguments)
            self.varied = [
                argument if parameter.is_array and _is_floating(argument) else None
                for parameter, argument in zip(op.parameters[:count], self.arguments, strict=False)
            ]
            self.tape = _Tape([tensor for tensor in self.varied if tensor is not None])
            self.results = as_tuple(self.tape.run(op, self.arguments))
        check_differentiable(op, self.results)

    def outputs(self) -> tuple[Any, ...]:
        # Rules read results later, and the caller may have written to its own by then.
        kept = [t for call in self.tape.calls if not call.op.gradient.kernels for t in call.results]
        kept += [a for call in self.tape.calls[1:] for a in call.arguments]
        with self.framework.stream_of(self.given):
            return self._exported(self.results, [self.framework] * len(self.results), kept)

    def __call__(self, *cotangents: Any) -> tuple[Any, ...]:
        _frameworks.framework_of(self.op, (*self.given, *cotangents))
        with self.framework.stream_of(self.given):
            totals: dict[int, Tensor] = {}
            seeds = self._read(cotangents)
            for result, seed in zip(self.results, seeds, strict=True):
                _accumulate(totals, result, seed)
            self.tape.rewind(totals)
            gradients = [
                tensor if tensor is None else _total_or_zeros(totals, tensor)
                for tensor in self.varied
            ]
            kinds = [
                _frameworks.owner_of(a) or self.framework for a in self.given[: len(gradients)]
            ]
            return self._exported(gradients, kinds, seeds)

    def _imported(self) -> tuple[Any, ...]:
        """Each array and float as a Tensor of its own, which no later write can change."""
        parameters, arguments = self.op.parameters, self.framework.imported(self.op, self.given)
        arrays = [argument for argument in arguments if isinstance(argument, Tensor)]
        device = arrays[0].device if arrays else "cpu"
        pairs = list(zip(parameters, arguments, strict=True))
        operands = [a for p, a in pairs if p.promotes and a is not None]

        def separate(parameter: Parameter, argument: Any) -> Any:
            if isinstance(argument, Tensor):
                return _core._snapshot(argument)
            if isinstance(argument, list | tuple):  # A shape or axes, which may hold tensors.
                return tuple(separate(parameter, item) for item in argument)
            if not parameter.is_array or not _is_floating(argument):
                return argument
            dtype = getattr(argument, "dtype", None) or parameter.dtype
            if dtype is None or dtype not in FLOATS:
                dtype = _core._result_type(tuple(operands) if parameter.promotes else (argument,))
            return _core.asarray(argument, dtype=dtype, device=device)

        return tuple(separate(*pair) for pair in pairs)

    def _read(self, cotangents: tuple[Any, ...]) -> list[Tensor | None]:
        floating = [n for n, result in enumerate(self.results) if result.dtype in FLOATS]
        if len(cotangents) not in (len(self.results), len(floating)):
            expected = f"one cotangent for each of its {len(self.results)} output(s)"
            raise TypeError(f"{self.op.name}: the pullback takes {expected}, not {len(cotangents)}")
        numbers = floating if len(cotangents) == len(floating) else range(len(self.results))
        given = {n: c for n, c in zip(numbers, cotangents, strict=True) if n in floating}
        return [self._cotangent(n, given.get(n)) for n in range(len(self.results))]

    def _cotangent(self, number: int, given: Any) -> Tensor | None:
        if given is None:
            return None
        result, place = self.results[number], f"{self.op.name}: cotangent {number}"
        if owner := _frameworks.owner_of(given):
            owner.check_untracked(self.op, [given])
            cotangent = owner.to_tensor(given)
        elif isinstance(given, int | float | complex | np.generic):
            cotangent = _core.asarray(given, device=result.device)
        else:
            raise TypeError(f"{place} must be an array or None, not {type(given).__name__}")
        if cotangent.dtype.kind == "c":
            raise TypeError(f"{place} must be real, not {cotangent.dtype}")
        for what in ("shape", "device"):
            if (found := getattr(cotangent, what)) != (expected := getattr(result, what)):
                raise ValueError(f"{place} has {what} {found}, but its output has {expected}")
        return _core.astype(cotangent, result.dtype, copy=False)

    def _exported(
        self, tensors: Sequence[Tensor | None], kinds: Sequence[Framework], others: Sequence[Any]
    ) -> tuple[Any, ...]:
        """Each as an array of its kind, which shares memory with nothing else."""
        taken, exported = [*self.arguments, *others], []
        for tensor, kind in zip(tensors, kinds, strict=True):
            if tensor is not None:
                taken.append(_core._unshared(tensor, taken))
            exported.append(None if tensor is None else kind.from_tensor(taken[-1]))
        return tuple(exported)


def _is_floating(value: object) -> bool:
    if isinstance(value, Tensor | np.generic):
        return value.dtype in FLOATS
    return isinstance(value, float)


def _total_or_zeros(totals: dict[int, Tensor], tensor: Tensor) -> Tensor:
    return totals[id(tensor)] if id(tensor) in totals else _core.zeros_like(tensor)
