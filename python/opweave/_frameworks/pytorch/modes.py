"""What in PyTorch is following a call, which decides the way that it takes."""

import operator
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import _C
from torch.autograd import forward_ad

from .gpu import DEVICE_TYPES

PLAIN_TYPES = frozenset((torch.Tensor, torch.nn.Parameter))
_NUMBER_TYPES = frozenset((type(None), bool, int, float))
_UNNAMED = nullcontext()

is_transforming = _C._are_functorch_transforms_active
is_profiling = _C._autograd._profiler_enabled
# torch.autograd has a vmap of its own, for `is_grads_batched` and `vectorize`.
is_autograd_batch = _C._functorch.is_legacy_batchedtensor
# Each tells whether a mode or tracer is waiting to see every op.
INTERCEPTORS = (_C._len_torch_dispatch_stack, _C._is_torch_function_mode_enabled, _C._is_tracing)
_WATCHERS = (*INTERCEPTORS, is_transforming)


def is_plain_eager(values: Sequence[Any]) -> bool:
    """Whether the dispatcher can be skipped."""
    return not any(map(_needs_dispatcher, values)) and not any(map(operator.call, INTERCEPTORS))


def _needs_dispatcher(value: Any) -> bool:
    if type(value) in PLAIN_TYPES:
        return bool(value.is_meta)
    return isinstance(value, torch.Tensor) or (type(value) in DEVICE_TYPES and str(value) == "meta")


def is_bare(values: Sequence[Any]) -> bool:
    """Whether it is a plain eager call that nothing but the backward mode can be following."""
    for value in values:
        if type(value) in PLAIN_TYPES:
            if value.is_meta or not _C._has_storage(value):
                return False
        elif type(value) not in _NUMBER_TYPES and _needs_dispatcher(value):
            return False
    return forward_ad._current_level < 0 and not any(map(operator.call, _WATCHERS))


def has_saving_hooks() -> bool:
    """As inside `checkpoint`."""
    return _C._autograd._top_saved_tensors_default_hooks(False) is not None


def is_tracked(values: Sequence[Any]) -> bool:
    return torch.is_grad_enabled() and _C._any_requires_grad(*values)


def has_tangent(values: Sequence[Any]) -> bool:
    return forward_ad._current_level >= 0 and any(
        isinstance(value, torch.Tensor) and forward_ad.unpack_dual(value).tangent is not None
        for value in values
    )


def is_transformed(values: Sequence[Any]) -> bool:
    """Whether torch.func or a batch stands between the tensors and their memory."""
    if is_transforming():
        return True
    for value in values:
        # The pullback of torch.func.vjp has wrapped tensors after the transform has ended.
        if isinstance(value, torch.Tensor) and (
            is_autograd_batch(value) or _C._functorch.is_functorch_wrapped_tensor(value)
        ):
            return True
    return False


def is_followed(values: Sequence[Any]) -> bool:
    """Whether a call on them needs its derivatives or its rule for batches."""
    return is_tracked(values) or is_transformed(values) or has_tangent(values)


def profiled(package: str, name: str, is_eager: bool = True) -> AbstractContextManager[Any]:
    """Gives a call that skips the dispatcher the name that it would have there."""
    if not (is_profiling() and is_eager):
        return _UNNAMED
    return torch.profiler.record_function(f"{package}::{name.replace('.', '_')}")
