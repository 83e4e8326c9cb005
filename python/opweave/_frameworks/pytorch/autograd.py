"""Puts a call on autograd's tape, and refuses every kind of derivative that it cannot give."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from ..._gradients import as_tuple
from ..._operation import Operation

# An op and its arguments give its results.
Forward = Callable[[Operation, Sequence[Any]], Any]
# An op, its arguments, results, cotangents and which gradients are wanted give those gradients.
Backward = Callable[..., Sequence[torch.Tensor | None]]


def check_no_transform(op: Operation, values: Sequence[Any]) -> None:
    if torch._C._are_functorch_transforms_active():
        transforms = "the transforms of torch.func, such as vmap, grad and jvp"
        raise NotImplementedError(f"{op.name} does not run under {transforms}; use torch.autograd")
    if forward_ad._current_level >= 0:
        for value in values:
            if (
                isinstance(value, torch.Tensor)
                and forward_ad.unpack_dual(value).tangent is not None
            ):
                raise NotImplementedError(f"{op.name} has no forward-mode derivative")


def is_tracked(values: Sequence[Any]) -> bool:
    return torch.is_grad_enabled() and torch._C._any_requires_grad(*values)


class OpweaveOp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, how: tuple[Operation, Forward, Backward], *arguments: Any) -> Any:
        ctx.op, forward, ctx.pull_back = how
        results = forward(ctx.op, arguments)
        ctx.others = [None if isinstance(a, torch.Tensor) else a for a in arguments]
        tensors = [a if isinstance(a, torch.Tensor) else None for a in arguments]
        ctx.save_for_backward(*tensors, *(as_tuple(results) if ctx.op.gradient.rules else ()))
        ctx.set_materialize_grads(False)
        return results

    @staticmethod
    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> tuple[Any, ...]:
        op, saved, wanted = ctx.op, ctx.saved_tensors, ctx.needs_input_grad[1:]
        check_no_transform(op, cotangents)
        arguments = [a if t is None else t for a, t in zip(ctx.others, saved, strict=False)]
        dense = [c.to_dense() if c is not None and c.is_sparse else c for c in cotangents]
        call = op, arguments, saved[len(arguments) :], dense, wanted
        if torch.is_grad_enabled():
            return None, *OpweaveGradient.apply(ctx.pull_back, call, *saved, *cotangents)
        return None, *ctx.pull_back(*call)


class OpweaveGradient(torch.autograd.Function):
    """A gradient under create_graph=True.

    once_differentiable would not do: it lets a gradient pass for a constant unless a cotangent
    requires grad. This one depends on the op's arguments too.
    """

    @staticmethod
    def forward(ctx: Any, pull_back: Backward, call: tuple[Any, ...], *_: Any) -> Any:
        ctx.op = call[0]
        return tuple(pull_back(*call))

    @staticmethod
    def backward(ctx: Any, *_: Any) -> Any:
        raise NotImplementedError(f"{ctx.op.name} has no second derivative")


# Function.apply adds only the handling of transforms, which callers have refused by now.
record: Callable[..., Any] = super(torch.autograd.Function, OpweaveOp).apply
