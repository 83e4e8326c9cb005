"""The common call, in as few Python steps as it can take: a formula on ordinary CPU tensors.

On small tensors these steps cost more than the kernels. Each function here returns None for any
other call, which then takes the general way.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import _C
from torch._C import _from_dlpack, _to_dlpack
from torch.autograd import forward_ad

from ... import _gradients
from ..._core import _from_capsule, _to_capsule
from ..._operation import Operation
from .tensors import exported_gradients

PLAIN_TYPES = frozenset((torch.Tensor, torch.nn.Parameter))
_ATTRIBUTE_TYPES = frozenset((type(None), bool, int, float, tuple))


def is_intercepted() -> bool:
    """Whether a mode or tracer is waiting to see each op."""
    return bool(
        _C._len_torch_dispatch_stack() or _C._is_torch_function_mode_enabled() or _C._is_tracing()
    )


def imported(values: Sequence[Any]) -> list[Any] | None:
    if is_intercepted() or _C._are_functorch_transforms_active() or forward_ad._current_level >= 0:
        return None
    tensors = []
    try:
        for value in values:
            if type(value) in PLAIN_TYPES:
                if not value.is_cpu or value.is_neg() or value.is_conj():
                    return None
                value = _from_capsule(_to_dlpack(value), False)
            elif type(value) not in _ATTRIBUTE_TYPES:
                return None
            tensors.append(value)
    except (RuntimeError, BufferError):  # It has no plain memory.
        return None
    return tensors


def run(op: Operation, tensors: Sequence[Any]) -> Any:
    results = op.run(*tensors)
    if op.output_count == 1:
        return _from_dlpack(_to_capsule(results))
    return tuple(map(_from_dlpack, map(_to_capsule, results)))


def pull_back(
    op: Operation, arguments: Sequence[Any], cotangents: Sequence[Any], wanted: Sequence[bool]
) -> list[torch.Tensor | None] | None:
    tensors = imported((*arguments, *cotangents)) if op.gradient.stages else None
    if tensors is None:
        return None
    count = len(arguments)
    return exported_gradients(
        _gradients.pull_back(op, tensors[:count], (), tensors[count:], wanted)
    )
