"""Runs ops and their gradients on the memory of PyTorch tensors, unseen by PyTorch."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from ... import _core
from ..._calls import Calls
from ..._core import Tensor
from ..._derivatives import Differentiating, OpStep
from ..._operation import DType, Operation, as_tuple
from ..framework import Framework
from . import gpu
from .gpu import TORCH_DTYPES as TORCH_DTYPES

_OUR_DTYPES: dict[torch.dtype, DType] = {theirs: ours for ours, theirs in TORCH_DTYPES.items()}


def our_dtype(dtype: torch.dtype) -> DType:
    if dtype not in _OUR_DTYPES:
        raise TypeError(f"opweave has no dtype for {dtype}")
    return _OUR_DTYPES[dtype]


def is_lazy(tensor: torch.Tensor) -> bool:
    """Whether its values are not those in its memory."""
    return tensor.is_neg() or tensor.is_conj() or tensor._is_zerotensor()


def exported(results: Any) -> Any:
    """A Tensor, or Tensors and Nones, as PyTorch's.

    Autograd adds in place to what it takes for unshared, so one that comes twice is one tensor.
    """
    return _core._exported(results, torch._C._from_dlpack, gpu.from_tensor)


class Memory(Framework):
    """Bare capsules are several times quicker than `__dlpack__`, and need no wait on one stream."""

    name = "PyTorch"
    array_types = (torch.Tensor,)
    conjugates_gradients = True

    def to_tensor(self, array: Any) -> Tensor:
        return _shared(array.detach().clone() if is_lazy(array) else array, False)

    def to_target(self, array: Any) -> Tensor:
        return _shared(array, True)

    def from_tensor(self, tensor: Tensor) -> Any:
        return gpu.from_tensor(tensor)

    def to_attribute(self, kind: str, value: Any) -> Any:
        if kind == "dtype" and isinstance(value, torch.dtype):
            return our_dtype(value)
        return str(value) if kind == "device" and isinstance(value, torch.device) else value

    def next_seed(self, op: Operation) -> Any:
        """On the CPU, whatever the device, so that reading it waits for nothing."""
        if gpu.is_capturing():
            cause = "a CUDA graph would draw the same numbers at each replay"
            raise RuntimeError(f"{op.name}: {cause}; give it a seed if that is meant")
        return torch.randint(2**63 - 1, (), device="cpu")

    def run(self, op: Operation, arguments: Sequence[Any]) -> Any:
        return gpu.as_guest(op.flattened(arguments), partial(super().run, op, arguments))

    def run_into(self, op: Operation, arguments: Sequence[Any], out: Any) -> Any:
        values = *op.flattened(arguments), *as_tuple(out)
        return gpu.as_guest(values, partial(super().run_into, op, arguments, out))

    def pull_back(
        self,
        op: Operation,
        arguments: Sequence[Any],
        results: Sequence[torch.Tensor],
        cotangents: Sequence[torch.Tensor | None],
        wanted: Sequence[bool],
    ) -> list[torch.Tensor | None]:
        """Two gradients may be one tensor, and otherwise share memory with nothing."""

        def work() -> list[torch.Tensor | None]:
            given = self.imported(op, arguments)
            inputs, outputs = op.flattened(given), list(map(self.to_tensor, results))
            seeds = [None if c is None else self.to_tensor(c) for c in cotangents]
            step, calls = OpStep(op, given), Differentiating(Calls())
            gradients = list(step.pull_back(calls, inputs, outputs, seeds, wanted))
            taken = [*inputs, *outputs, *seeds]
            for number, gradient in enumerate(() if op.is_formula else gradients):
                if gradient is not None:
                    taken.append(_core._unshared(gradient, taken))
                    gradients[number] = taken[-1]
            return [*exported(gradients)]

        return gpu.as_guest((*op.flattened(arguments), *cotangents), work)


def _shared(tensor: torch.Tensor, writable: bool) -> Tensor:
    try:
        shared = _core._from_capsule(torch._C._to_dlpack(tensor), writable)
    except (RuntimeError, BufferError) as error:
        our_dtype(tensor.dtype)
        taken = "dense CPU and CUDA tensors, and none that is sparse or nested"
        raise TypeError(f"opweave's ops take {taken}") from error
    _core._check_torch_memory(tensor, shared)
    return shared


MEMORY = Memory()
