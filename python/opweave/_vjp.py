"""opweave.vjp: runs an op, and keeps a tape of its calls to go back through."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core, _frameworks
from ._abi import operation_of
from ._calls import Calls
from ._checked import Key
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
    None for an attribute or for an integer or bool argument, and a list of those for a list.
    It keeps copies of the arguments.

    >>> product, pullback = vjp(multiply, asarray([1.0, 2.0]), 3)
    >>> pullback(ones(2))
    (Tensor([3., 3.], dtype=float64), None)
    """
    operation = operation_of(op)
    if operation is None:
        raise TypeError(f"vjp takes an op of opweave or of a pack, not {op!r}")
    check_differentiable(operation, ())
    positional = (args,) if operation.parameters[0].is_variadic else args
    pullback = Pullback(operation, operation.bind(positional, attrs), len(positional))
    outputs = pullback.outputs()
    return outputs if operation.returns_tuple else outputs[0], pullback


class _Call(NamedTuple):
    op: Operation
    arguments: tuple[Any, ...]
    results: tuple[Tensor, ...]


class _View(NamedTuple):
    tensor: Tensor
    key: Key
    result: Tensor


class _Tape(Calls):
    """Tensors are known by their ids, which the steps keep in use."""

    def __init__(self, varied: Sequence[Tensor]) -> None:
        self.steps: list[_Call | _View] = []
        self.varied = set(map(id, varied))

    def run(self, op: Operation, arguments: tuple[Any, ...]) -> Any:
        arguments = op.seeded(arguments, _core._next_seed)
        if is_transparent(op):
            return run_composition(op, self, arguments)
        results = op.run(*arguments)
        if not self.varied.isdisjoint(map(id, op.flattened(arguments))):
            self.steps.append(_Call(op, arguments, as_tuple(results)))
            self.varied.update(id(r) for r in as_tuple(results) if r.dtype.kind not in "biu")
        return results

    def view(self, array: Any, key: Key) -> Any:
        result = array[key]
        if id(array) in self.varied:
            self.steps.append(_View(array, key, result))
            self.varied.add(id(result))
        return result

    def rewind(self, totals: dict[int, Tensor]) -> None:
        """`totals` holds the results' cotangents by id, and is left with the arguments'."""
        own: dict[int, Tensor] = {}  # The total made last, which further views add to in place.
        for step in reversed(self.steps):
            if isinstance(step, _Call):
                self._rewind_call(*step, totals)
            elif (cotangent := totals.pop(id(step.result), None)) is not None:
                key = id(step.tensor)
                total = totals.get(key)
                if total is None:
                    total = _core.zeros_like(step.tensor)
                elif own.get(key) is not total:
                    total = _core.asarray(total, copy=True)
                total[step.key] += cotangent
                totals[key] = total
                own = {key: total}

    def _rewind_call(
        self,
        op: Operation,
        arguments: tuple[Any, ...],
        results: tuple[Tensor, ...],
        totals: dict[int, Tensor],
    ) -> None:
        cotangents = [totals.pop(id(result), None) for result in results]
        if all(cotangent is None for cotangent in cotangents):
            return
        for parameter, argument in zip(op.parameters, arguments, strict=True):
            if parameter.kind == "scalar" and id(argument) in self.varied:
                cause = f"'{parameter.name}' is an attribute, which has no gradient"
                raise NotImplementedError(f"{op.name}: {cause}")
        flat = op.flattened(arguments)
        wanted = [id(argument) in self.varied for argument in flat]
        gradients = pull_back(op, arguments, results, cotangents, wanted)
        for argument, gradient in zip(flat, gradients, strict=True):
            _accumulate(totals, argument, gradient)

    def read_again(self) -> list[Any]:
        """What `rewind` reads, beside the op's own arguments."""
        calls = [step for step in self.steps if isinstance(step, _Call)]
        results = [t for call in calls if not call.op.gradient.kernels for t in call.results]
        return results + [a for call in calls for a in call.op.flattened(call.arguments)]


def _accumulate(totals: dict[int, Tensor], tensor: Tensor, share: Tensor | None) -> None:
    if share is not None:
        totals[id(tensor)] = totals[id(tensor)] + share if id(tensor) in totals else share


class Pullback:
    def __init__(self, op: Operation, given: tuple[Any, ...], count: int) -> None:
        """The first `count` arguments are differentiated."""
        self.op = op
        self.count = count
        self.framework = _frameworks.framework_of(op, op.flattened(given))
        self.given = self.framework.seeded(op, given)
        self.flat_given = op.flattened(self.given)
        self.framework.check_untracked(op, self.flat_given)
        with self.framework.stream_of(self.flat_given):
            self.arguments = self._imported()
            check_differentiable(op, op.flattened(self.arguments))
            pairs = zip(op.parameters[:count], self.arguments, strict=False)
            candidates = [a if p.is_array or p.kind == "tensors" else None for p, a in pairs]
            self.varied = [a if _is_floating(a) else None for a in op.flattened(candidates)]
            self.tape = _Tape([tensor for tensor in self.varied if tensor is not None])
            self.results = as_tuple(self.tape.run(op, self.arguments))
        check_differentiable(op, self.results)

    def outputs(self) -> tuple[Any, ...]:
        # The caller may have written to its own results by the time that rules read them.
        kinds = [self.framework] * len(self.results)
        with self.framework.stream_of(self.flat_given):
            return self._exported(self.results, kinds, self.tape.read_again())

    def __call__(self, *cotangents: Any) -> tuple[Any, ...]:
        _frameworks.framework_of(self.op, (*self.flat_given, *cotangents))
        with self.framework.stream_of(self.flat_given):
            totals: dict[int, Tensor] = {}
            seeds = self._read(cotangents)
            for result, seed in zip(self.results, seeds, strict=True):
                _accumulate(totals, result, seed)
            self.tape.rewind(totals)
            gradients = [
                tensor if tensor is None else _total_or_zeros(totals, tensor)
                for tensor in self.varied
            ]
            given = self.flat_given[: len(gradients)]
            kinds = [_frameworks.owner_of(argument) or self.framework for argument in given]
            exported = self._exported(gradients, kinds, seeds)
        if self.op.parameters[0].is_variadic:
            return exported
        return tuple(self.op.regrouped(exported, self.arguments[: self.count]))

    def _imported(self) -> tuple[Any, ...]:
        """Each array and float as a Tensor of its own, which no later write can change."""
        parameters, arguments = self.op.parameters, self.framework.imported(self.op, self.given)
        arrays = [
            argument for argument in self.op.flattened(arguments) if isinstance(argument, Tensor)
        ]
        device = arrays[0].device if arrays else "cpu"
        pairs = list(zip(parameters, arguments, strict=True))
        operands = [a for p, a in pairs if p.promotes and a is not None]

        def separate(parameter: Parameter, argument: Any) -> Any:
            if isinstance(argument, Tensor):
                return _core._snapshot(argument)
            if isinstance(argument, list | tuple):  # Also a shape or axes may hold tensors.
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
        taken, exported = [*self.op.flattened(self.arguments), *others], []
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
