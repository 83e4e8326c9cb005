"""The common call, in as little Python as it can take: a formula on real, plain CPU tensors.

Between two kernels each line misses the cache, so on small tensors it costs more than they do.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import _C, is_grad_enabled
from torch._C import _any_requires_grad, _from_dlpack
from torch.autograd import forward_ad

from ..._core import Tensor, _exported, _plain_torch_values
from ..._gradients import pull_back_kernels
from ..._operation import Operation, as_tuple
from . import autograd, routes
from .modes import PLAIN_TYPES, is_profiling, is_transforming
from .tensors import MEMORY

_EXCHANGE_API = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)


def call(op: Operation, arguments: tuple[Any, ...]) -> Any:
    """The results, or None if the call must take the general way."""
    if not op.is_formula or (op.autocast and torch.is_autocast_enabled("cpu")):
        return None
    if (values := _imported(arguments)) is None:
        return None
    is_tracked = is_grad_enabled() and _any_requires_grad(*arguments)
    if is_tracked and not op.gradient.kernels:
        return None
    if op.seed_numbers:
        arguments = op.seeded(arguments, lambda: MEMORY.next_seed(op).item())
        values = [a if v is None else v for v, a in zip(values, arguments, strict=True)]
    if is_tracked:
        return _recorder(op)(values, *arguments)
    return _exported(op.run(*values), _from_dlpack)


def _imported(values: tuple[Any, ...]) -> list[Any] | None:
    """With Tensors for PyTorch's, if they are plain and nothing is watching."""
    if (
        _C._len_torch_dispatch_stack()
        or _C._is_torch_function_mode_enabled()
        or _C._is_tracing()
        or is_transforming()
        or is_profiling()
        or forward_ad._current_level >= 0
    ):
        return None
    return _plain_torch_values(values, PLAIN_TYPES, _EXCHANGE_API)


@functools.cache
def _recorder(op: Operation) -> Callable[..., Any]:
    """It takes the imported arguments, and then the arguments themselves."""
    count, sources = len(op.parameters), op.gradient.sources

    def forward(ctx: Any, values: list[Any], *arguments: Any) -> Any:
        saved, others = list(arguments), {}
        for number, value in enumerate(values):
            if type(value) is not Tensor:
                saved[number], others[number] = None, value
        routes.check_attributes(op, arguments)
        results = _exported(op.run(*values), _from_dlpack)
        if sources:
            needs = ctx.needs_input_grad[1:]
            pairs = zip(as_tuple(results), sources, strict=True)
            ctx.mark_non_differentiable(*(r for r, own in pairs if not any(needs[n] for n in own)))
        ctx.others = others
        ctx.save_for_backward(*saved)
        ctx.set_materialize_grads(False)
        return results

    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> tuple[Any, ...]:
        arguments, wanted = list(ctx.saved_tensors), ctx.needs_input_grad[1:]
        for number, value in ctx.others.items():
            arguments[number] = value
        if not is_grad_enabled() and (values := _imported((*arguments, *cotangents))):
            gradients = pull_back_kernels(op, values[:count], values[count:], wanted)
            return None, *_exported(gradients, _from_dlpack)
        node = routes.CallNode(op, arguments)
        return None, *autograd.pull_back(node, arguments, (), cotangents, wanted)

    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    function: Any = type(op.name, (torch.autograd.Function,), methods)
    # Function.apply adds only the handling of transforms, which do not come this way.
    apply: Callable[..., Any] = super(torch.autograd.Function, function).apply
    return apply
