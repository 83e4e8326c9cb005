"""Puts a call on autograd's tape, and refuses every kind of derivative that it cannot give."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from ..._operation import Operation, as_tuple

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


def checked_cotangents(op: Operation, cotangents: Sequence[Any]) -> list[Any]:
    check_no_transform(op, cotangents)
    return [c.to_dense() if c is not None and c.is_sparse else c for c in cotangents]


def is_tracked(values: Sequence[Any]) -> bool:
    return torch.is_grad_enabled() and torch._C._any_requires_grad(*values)


class OpweaveOp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, how: tuple[Operation, Forward, Any, Backward], *arguments: Any) -> Any:
        op, forward, given, pull_back = how  # `given` is the arguments, as `forward` takes them.
        results = forward(op, given)
        saved: list[Any] = list(arguments)
        others = {}
        for number, argument in enumerate(arguments):
            if not isinstance(argument, torch.Tensor):
                saved[number], others[number] = None, argument
        if op.gradient.rules:
            saved += as_tuple(results)
        if op.gradient.sources:
            needs = ctx.needs_input_grad[1:]
            pairs = zip(as_tuple(results), op.gradient.sources, strict=True)
            ctx.mark_non_differentiable(*(r for r, own in pairs if not any(needs[n] for n in own)))
        ctx.call = op, pull_back, others
        ctx.save_for_backward(*saved)
        ctx.set_materialize_grads(False)
        return results

    @staticmethod
    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> tuple[Any, ...]:
        op, pull_back, others = ctx.call
        saved, wanted = ctx.saved_tensors, ctx.needs_input_grad[1:]
        arguments = list(saved[: len(wanted)])
        for number, argument in others.items():
            arguments[number] = argument
        call = op, arguments, saved[len(wanted) :], cotangents, wanted
        if torch.is_grad_enabled():
            return None, *_record_gradient(pull_back, call, *saved, *cotangents)
        return None, *pull_back(*call)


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


def record_call(op: Operation, forward: Forward, arguments: Sequence[Any], back: Backward) -> Any:
    """`record`, for an op that may take lists. Autograd sees only what is an argument by itself."""
    if not op.list_numbers:
        return record((op, forward, arguments, back), *arguments)
    # Only the lengths are kept, or the tensors would outlive autograd's hold on them.
    like = [range(len(a)) if n in op.list_numbers else None for n, a in enumerate(arguments)]

    def back_with_lists(op: Operation, flat: Sequence[Any], *others: Any) -> Any:
        return back(op, op.regrouped(flat, like), *others)

    return record((op, forward, arguments, back_with_lists), *op.flattened(arguments))


# Function.apply adds only the handling of transforms, which callers have refused by now.
record: Callable[..., Any] = super(torch.autograd.Function, OpweaveOp).apply
_record_gradient: Callable[..., Any] = OpweaveGradient.apply
