"""Chooses the way that a call on PyTorch tensors takes.

Plain eager tensors skip the dispatcher, whose round trips through Python would cost more than a
256 x 256 kernel. Whatever traces or intercepts calls sees the torch.library op.
"""

from collections.abc import Sequence
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch._C import _from_dlpack

from ..._calls import Calls, is_transparent, run_composition
from ..._checked import Key, span_of
from ..._core import _exported
from ..._gradients import pull_back_kernels
from ..._operation import DType, Operation, as_tuple
from ..framework import listed_outs
from . import library, shortcut
from .autograd import check_no_transform, checked_cotangents, is_tracked, record, record_call
from .schemas import SYMBOLS, number_as_tensor, result_type
from .tensors import DEVICE_TYPES, MEMORY, Memory, is_lazy


class _PyTorch(Memory):
    def shortcut(self, op: Operation, arguments: tuple[Any, ...]) -> Any:
        tensors = shortcut.imported(arguments) if op.is_formula else None
        if tensors is None:
            return None
        if op.seed_numbers:
            arguments = op.seeded(arguments, lambda: self.next_seed(op).item())
            tensors = [a if t is None else t for t, a in zip(tensors, arguments, strict=True)]
        if not is_tracked(arguments):
            return shortcut.run(op, tensors)
        _check_attributes(op, arguments)
        return record((op, shortcut.run, tensors, _pull_back), *arguments)

    def call(self, op: Operation, arguments: Sequence[Any], out: Any) -> Any:
        arguments = self.seeded(op, arguments)
        if out is not None:
            return self._call_into(op, arguments, out)
        flat = op.flattened(arguments)
        check_no_transform(op, flat)
        is_followed = is_tracked(flat)
        if is_followed:
            _check_attributes(op, arguments)
        if not _is_plain_eager(flat):
            if is_transparent(op):
                return _compose(op, arguments)
            return library.call(op, arguments)
        if not is_followed:
            return self.run(op, arguments)
        if is_transparent(op):
            return _compose(op, arguments)
        return record_call(op, self.run, arguments, _pull_back)

    def check_untracked(self, name: str, values: Sequence[Any]) -> None:
        if is_tracked(values) or torch._C._are_functorch_transforms_active():
            cause = "autograd cannot follow opweave.vjp; detach the tensors, or just call the op"
            raise RuntimeError(f"{name}: {cause}")

    def _call_into(self, op: Operation, arguments: Sequence[Any], out: Any) -> Any:
        outs = listed_outs(op, out, self)
        targets, everything = [o for o in outs if o is not None], (*op.flattened(arguments), *outs)
        check_no_transform(op, everything)
        if is_tracked(targets):
            raise RuntimeError(f"{op.name}: autograd cannot follow `out=`, which requires grad")
        if is_tracked(everything):
            # The backward pass needs them as they are now.
            copy = torch.clone if _is_plain_eager(everything) else library.kept_copy
            arguments = [copy(a) if _is_among(a, targets) else a for a in arguments]
        elif _is_plain_eager(everything) and not any(map(is_lazy, targets)):
            results = self.run_into(op, arguments, out)
            torch.autograd.graph.increment_version(targets)
            return results

        results = as_tuple(self.call(op, arguments, None))
        pairs = list(zip(outs, results, strict=True))
        for target, result in pairs:
            if target is not None:
                _check_out(op, target, result)
        written = [result if target is None else target.copy_(result) for target, result in pairs]
        return tuple(written) if op.output_count > 1 else written[0]


def _is_plain_eager(values: Sequence[Any]) -> bool:
    for value in values:
        if type(value) in shortcut.PLAIN_TYPES:
            if value.is_meta:
                return False
        elif isinstance(value, torch.Tensor) or (
            type(value) in DEVICE_TYPES and str(value) == "meta"
        ):
            return False
    return not shortcut.is_intercepted()


def _pull_back(op: Operation, arguments: Any, results: Any, cotangents: Any, wanted: Any) -> Any:
    """The backward pass can be traced even if the forward pass was not."""
    if op.gradient.kernels and (tensors := shortcut.imported((*arguments, *cotangents))):
        gradients = pull_back_kernels(op, tensors[: len(wanted)], tensors[len(wanted) :], wanted)
        return _exported(gradients, _from_dlpack)
    way = MEMORY.pull_back if _is_plain_eager(cotangents) else library.pull_back
    return way(op, arguments, results, checked_cotangents(op, cotangents), wanted)


def _check_attributes(op: Operation, arguments: Sequence[Any]) -> None:
    for number in op.attribute_numbers:
        if getattr(arguments[number], "requires_grad", False):
            name = op.parameters[number].name
            cause = f"'{name}' requires grad, but it is an attribute, which has none"
            raise NotImplementedError(f"{op.name}: {cause}; detach it, or make it an operand")


def _is_among(argument: Any, targets: Sequence[torch.Tensor]) -> bool:
    """Of other ways to share memory, autograd finds out by itself, and raises."""

    def base(tensor: torch.Tensor) -> torch.Tensor:
        return tensor if tensor._base is None else tensor._base

    return isinstance(argument, torch.Tensor) and any(base(argument) is base(t) for t in targets)


def _check_out(op: Operation, out: torch.Tensor, result: torch.Tensor) -> None:
    if result.requires_grad:
        remedy = "only an output with no gradient, as after stop_gradient(), can be written there"
        raise RuntimeError(f"{op.name}: autograd cannot follow `out=`; {remedy}")
    for what in ("shape", "device"):
        if (found := getattr(out, what)) != (expected := getattr(result, what)):
            raise ValueError(f"{op.name}: the result has {what} {expected}, but out has {found}")
    loses_sign = result.dtype.is_signed and not out.dtype.is_signed
    if loses_sign or not torch.can_cast(result.dtype, out.dtype):
        cause = f"the result has dtype {result.dtype}, which cannot be stored in {out.dtype}"
        raise TypeError(f"{op.name}: {cause}")


def _compose(op: Operation, arguments: Sequence[Any]) -> Any:
    pairs = zip(op.parameters, arguments, strict=True)
    ours = [MEMORY.to_attribute(parameter.kind, argument) for parameter, argument in pairs]
    calls = _TorchCalls(library.device_of(op, arguments))
    results = tuple(map(calls.unshared, as_tuple(run_composition(op, calls, ours))))
    return results if op.returns_tuple else results[0]


class _TorchCalls(Calls):
    """Autograd and the compiler see each call of a composition."""

    symbols = SYMBOLS

    def __init__(self, home: torch.device) -> None:
        self.home = home
        self.made: WeakValueDictionary[int, torch.Tensor] = WeakValueDictionary()  # By id.

    def run(self, op: Operation, arguments: tuple[Any, ...]) -> Any:
        results = FRAMEWORK.call(op, arguments, None)
        self.made.update({id(result): result for result in as_tuple(results)})
        return results

    def unshared(self, result: torch.Tensor) -> torch.Tensor:
        """An op's schema promises that no result is an argument, a view or another result."""
        if self.made.pop(id(result), None) is result:
            return result
        return result.clone(memory_format=torch.contiguous_format)

    def view(self, array: Any, key: Key) -> Any:
        """PyTorch's slices cannot go backwards."""
        lengths, forwards, flipped = iter(array.shape), list[Any](), []
        for index in (index for index in key if index is not ...):
            length = 1 if index is None else next(lengths)
            if isinstance(index, slice) and index.step is not None:
                start, count, step = span_of(index, length)
                last = start + (count - 1) * step
                if step < 0:
                    flipped.append(sum(i is None or isinstance(i, slice) for i in forwards))
                    start, last, step = last, start, -step
                index = slice(start, last + 1, step if count > 1 else 1) if count > 0 else slice(0)
            forwards.append(index)
        return array[tuple(forwards)].flip(flipped) if flipped else array[tuple(forwards)]

    def is_array(self, value: object) -> bool:
        return isinstance(value, torch.Tensor)

    def result_type(self, *operands: Any) -> DType:
        return result_type(operands)

    def number(self, value: Any, dtype: DType) -> Any:
        if isinstance(value, SYMBOLS):
            return number_as_tensor(value, dtype, self.home)
        return super().number(value, dtype)

    def as_array(self, operand: Any) -> Any:
        if self.is_array(operand):
            return operand
        return number_as_tensor(operand, self.dtype(operand), self.home)

    def moved(self, array: Any, device: str) -> Any:
        return array.to(device)


FRAMEWORK = _PyTorch()
