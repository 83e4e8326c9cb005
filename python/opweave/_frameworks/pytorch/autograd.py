"""Makes a step known to autograd and torch.func, with its derivatives and its rule for batches."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from . import batches
from .modes import has_tangent, is_autograd_batch, is_tracked, is_transforming

Values = Sequence[Any]


class Node(ABC):
    """A function of inputs, of which some are tensors. It holds the others.

    Among derivatives, None stands for zeros.
    """

    name: str
    keeps_outputs = False  # Whether its backward pass reads them.

    def __init__(self, inputs: Values) -> None:
        self.places = [n for n, value in enumerate(inputs) if isinstance(value, torch.Tensor)]
        self.others = self.placed([None] * len(self.places), inputs)

    def placed(self, values: Values, among: Values) -> list[Any]:
        """`among`, with `values` in the places of the tensors."""
        whole = list(among)
        for place, value in zip(self.places, values, strict=True):
            whole[place] = value
        return whole

    def inputs(self, tensors: Values) -> list[Any]:
        return self.placed(tensors, self.others)

    def spread(self, values: Values) -> list[Any]:
        """From a value for each tensor to one for each input."""
        return self.placed(values, [None] * len(self.others))

    @abstractmethod
    def run(self, inputs: Values) -> Values:
        """Unseen by autograd."""

    @abstractmethod
    def varies(self, output: int, varied: Sequence[bool]) -> bool: ...

    @abstractmethod
    def pull_back(
        self, inputs: Values, outputs: Values, cotangents: Values, wanted: Sequence[bool]
    ) -> Values: ...

    @abstractmethod
    def push_forward(self, inputs: Values, outputs: Values, tangents: Values) -> Values: ...

    @abstractmethod
    def batched(self, inputs: Values, axes: Sequence[int | None], size: Any) -> Values:
        """The outputs for a batch of examples, with the batch first."""


def follow(node: Node, inputs: Values) -> Values:
    """The node's outputs, for whatever is following the inputs."""
    tensors = [inputs[place] for place in node.places]
    outputs: Values
    if is_transforming():
        outputs = _function(node.name).apply(node, None, *tensors)
        return outputs
    tensors = list(map(torch._C._functorch.unwrap_if_dead, tensors))
    if any(map(is_autograd_batch, tensors)):
        return batches.in_autograd_batch(node.batched, node.inputs(tensors))
    is_dual = has_tangent(tensors)
    if not is_dual and not is_tracked(tensors):
        return node.run(node.inputs(tensors))
    varied = None if is_dual else [tensor.requires_grad for tensor in tensors]
    # Function.apply adds only what is done above, at several times the cost.
    outputs = super(torch.autograd.Function, _function(node.name)).apply(node, varied, *tensors)
    return outputs


class _Function(torch.autograd.Function):
    """It takes a Node, which of the tensors vary if that is known, and the tensors."""

    @staticmethod
    def forward(node: Node, _: Any, *tensors: torch.Tensor) -> Any:
        return tuple(node.run(node.inputs(tensors)))

    @staticmethod
    def setup_context(ctx: Any, inputs: Values, outputs: Values) -> None:
        node, varied, *tensors = inputs
        marks = node.spread(varied or [_is_inexact(tensor) for tensor in tensors])
        ctx.node = node
        ctx.varying = [_is_inexact(o) and node.varies(n, marks) for n, o in enumerate(outputs)]
        pairs = zip(outputs, ctx.varying, strict=True)
        ctx.mark_non_differentiable(*(o for o, varies in pairs if o is not None and not varies))
        ctx.save_for_backward(*tensors, *(outputs if node.keeps_outputs else ()))
        if varied is None:
            ctx.save_for_forward(*tensors, *outputs)
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> tuple[Any, ...]:
        node, saved = ctx.node, ctx.saved_tensors
        count = len(node.places)
        wanted = list(map(bool, node.spread(ctx.needs_input_grad[2:])))
        gradients = pull_back(node, node.inputs(saved[:count]), saved[count:], cotangents, wanted)
        return None, None, *(gradients[place] for place in node.places)

    @staticmethod
    def jvp(ctx: Any, _: None, __: None, *tangents: torch.Tensor | None) -> tuple[Any, ...]:
        if not any(ctx.varying):
            return (None,) * len(ctx.varying)
        node, count = ctx.node, len(tangents)
        # PyTorch has turned forward mode off, so an outer jvp would take the result for a constant.
        with forward_ad._set_fwd_grad_enabled(True):
            saved = ctx.saved_tensors
            primals = [forward_ad.unpack_dual(x, level=0).primal for x in saved[:count]]
            given = node.inputs(primals), saved[count:], node.spread(tangents)
            found = zip(saved[count:], node.push_forward(*given), ctx.varying, strict=True)
            return tuple(
                None if not varies else torch.zeros_like(output) if tangent is None else tangent
                for output, tangent, varies in found
            )

    @staticmethod
    def vmap(info: Any, axes: Values, node: Node, _: Any, *tensors: torch.Tensor) -> Any:
        outputs = node.batched(node.inputs(tensors), node.spread(axes[2:]), info.batch_size)
        return tuple(outputs), tuple(None if output is None else 0 for output in outputs)


def pull_back(
    node: Node, inputs: Values, outputs: Values, cotangents: Values, wanted: Sequence[bool]
) -> Values:
    """By PyTorch's convention, in which a gradient is the conjugate of opweave's."""
    if all(cotangent is None for cotangent in cotangents):
        return [None] * len(inputs)
    dense = [c.to_dense() if c is not None and c.is_sparse else c for c in cotangents]
    return _conjugated(node.pull_back(inputs, outputs, _conjugated(dense), wanted))


def _conjugated(tensors: Values) -> Values:
    return [x.conj().resolve_conj() if x is not None and x.is_complex() else x for x in tensors]


def _is_inexact(tensor: torch.Tensor | None) -> bool:
    return tensor is not None and (tensor.is_floating_point() or tensor.is_complex())


@functools.cache
def _function(name: str) -> Any:
    """The class gives its name to `grad_fn`, and so to profiles and error messages."""
    return type(name, (_Function,), {})
