"""The common call, in as little Python as it can take: an op on real, plain tensors.

Between two kernels each line misses the cache, so on small tensors it costs more than they do.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import is_autocast_enabled, is_grad_enabled
from torch._C import _any_requires_grad, _from_dlpack

from ..._core import Tensor, _exported, _split_imported
from ..._gradients import pull_back_kernels
from ..._operation import Operation, as_tuple
from ..framework import apart_from
from . import autograd, planned
from .autograd import NodeMaker
from .gpu import from_tensor, visit
from .plain import BACKWARD_OBSTACLES, OBSTACLES, imported
from .tensors import MEMORY


def call(node_for: NodeMaker, op: Operation, arguments: tuple[Any, ...]) -> Any:
    """The results, or None if the call must take the general way. A backward pass may have to."""
    if op.list_numbers:
        return None
    for number in op.device_numbers:
        if arguments[number] is not None:
            return None
    values, gpu = imported(arguments, OBSTACLES)
    if values is None or (op.autocast and is_autocast_enabled("cpu" if gpu < 0 else "cuda")):
        return None
    if is_tracked := is_grad_enabled() and _any_requires_grad(*arguments):
        for number in op.attribute_numbers:
            if type(values[number]) is Tensor and arguments[number].requires_grad:
                return None
        if not op.gradient.kernels:
            is_planned = not (op.is_formula or op.seed_numbers)
            return planned.call(node_for, op, arguments, values) if is_planned else None
    if op.seed_numbers:
        arguments = op.seeded(arguments, lambda: MEMORY.next_seed(op).item())
        values = [a if v is None else v for v, a in zip(values, arguments, strict=True)]
    if is_tracked:
        return _recorder(node_for, op, gpu)(values, *arguments)
    if not op.is_formula:
        return _run_apart(op, values) if gpu < 0 else visit(gpu, _run_apart, op, values)
    results = op.run(*values) if gpu < 0 else visit(gpu, op.run, *values)
    return _exported(results, _from_dlpack, from_tensor)


def _run_apart(op: Operation, values: list[Any]) -> Any:
    return _exported(apart_from(values, op, op.run(*values)), _from_dlpack, from_tensor)


@functools.cache
def _recorder(node_for: NodeMaker, op: Operation, gpu: int) -> Callable[..., Any]:
    """It takes the imported arguments, and then the arguments themselves."""
    count, sources = len(op.parameters), op.gradient.sources
    pull_back = pull_back_kernels if gpu < 0 else functools.partial(visit, gpu, pull_back_kernels)

    def forward(ctx: Any, values: list[Any], *arguments: Any) -> Any:
        # What save_for_backward and set_materialize_grads do.
        ctx.to_save, ctx.others = _split_imported(arguments, values)
        ctx.materialize_grads = False
        made = op.run(*values) if gpu < 0 else visit(gpu, op.run, *values)
        results = _exported(made, _from_dlpack, from_tensor)
        if sources:
            needs = ctx.needs_input_grad[1:]
            pairs = zip(as_tuple(results), sources, strict=True)
            ctx.mark_non_differentiable(*(r for r, own in pairs if not any(needs[n] for n in own)))
        return results

    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> tuple[Any, ...]:
        given, wanted = ctx.saved_tensors + cotangents, ctx.needs_input_grad[1:]
        values, place = imported(given, BACKWARD_OBSTACLES)
        is_plain = values is not None and place == gpu
        inputs = values if values and is_plain else list(given)
        for number, value in ctx.others:
            inputs[number] = value
        arguments = inputs[:count]
        if is_plain:
            gradients = pull_back(op, arguments, inputs[count:], wanted)
            return None, *_exported(gradients, _from_dlpack, from_tensor)
        return None, *autograd.pull_back(node_for(op, arguments), arguments, (), cotangents, wanted)

    return autograd.lean_function(op.name, forward, backward)
