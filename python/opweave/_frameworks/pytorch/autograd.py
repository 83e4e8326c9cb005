"""Makes a step known to autograd and torch.func, with its derivatives and its rule for batches."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from ..._operation import Operation
from . import batches
from .modes import has_tangent, is_autograd_batch, is_tracked, is_transforming

Values = Sequence[Any]


class Node(ABC):
    """A function of inputs, of which some are tensors. It holds the others.

    Among derivatives, None stands for zeros.
    """

    name: str
    all_vary = True  # Whether each inexact output depends on each input. If not, `varies` tells.

    def __init__(self, inputs: Values) -> None:
        self.places: list[int] = []
        self.others = list(inputs)
        for place, value in enumerate(inputs):
            if isinstance(value, torch.Tensor):
                self.places.append(place)
                self.others[place] = None

    def placed(self, values: Values, among: Values) -> list[Any]:
        """`among`, with `values` in the places of the tensors."""
        whole = list(among)
        for number, place in enumerate(self.places):
            whole[place] = values[number]
        return whole

    def inputs(self, tensors: Values) -> list[Any]:
        return self.placed(tensors, self.others)

    def spread(self, values: Values) -> list[Any]:
        """From a value for each tensor to one for each input."""
        return self.placed(values, [None] * len(self.others))

    @abstractmethod
    def run(self, inputs: Values) -> Values:
        """Unseen by autograd."""

    def outputs_to_save(self, outputs: Values) -> Values:
        """What `pull_back` gets for them."""
        return ()

    def varies(self, output: int, varied: Sequence[bool]) -> bool:
        return True

    @abstractmethod
    def pull_back(
        self, inputs: Values, outputs: Values, cotangents: Values, wanted: Sequence[bool]
    ) -> Values: ...

    @abstractmethod
    def push_forward(self, inputs: Values, outputs: Values, tangents: Values) -> Values: ...

    @abstractmethod
    def batched(self, inputs: Values, axes: Sequence[int | None], size: Any) -> Values:
        """The outputs for a batch of examples, with the batch first."""


NodeMaker = Callable[[Operation, Values], Node]  # Of an op and its arguments.


def follow(node: Node, inputs: Values) -> Values:
    """The node's outputs, for whatever is following the inputs."""
    tensors = [inputs[place] for place in node.places]
    if not is_transforming():
        tensors = list(map(torch._C._functorch.unwrap_if_dead, tensors))
        inputs = node.inputs(tensors)
        if any(map(is_autograd_batch, tensors)):
            return batches.in_autograd_batch(node.batched, inputs)
        if not has_tangent(tensors):
            return record(node, inputs) if is_tracked(tensors) else node.run(inputs)
    outputs: Values = _function(node.name).apply(node, True, *tensors)
    return outputs


def record(node: Node, inputs: Values) -> Values:
    """For the backward mode alone. Function.apply would add only the handling of transforms."""
    apply = super(torch.autograd.Function, _function(node.name)).apply
    outputs: Values = apply(node, False, *map(inputs.__getitem__, node.places))
    return outputs


def results_to_save(op: Operation, results: Values) -> Values:
    """One of which the rules need only the shape is not held, and so can still be changed."""
    if not op.reads_results:
        return ()
    read = op.gradient.results_read
    return [
        result if (0 if op.returns_list else n) in read else result.new_empty(()).expand_as(result)
        for n, result in enumerate(results)
    ]


def lean_function(
    name: str, forward: Callable[..., Any], backward: Callable[..., Any]
) -> Callable[..., Any]:
    """Applies a Function, without the layers that only choose among ways to write or call one."""
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    function: Any = type(name, (torch.autograd.Function,), methods)
    function._backward_cls.apply = backward
    apply: Callable[..., Any] = super(torch.autograd.Function, function).apply
    return apply


class _Function(torch.autograd.Function):
    """It takes a Node, whether more than the backward mode may follow it, and its tensors."""

    @staticmethod
    def forward(node: Node, _: bool, *tensors: torch.Tensor) -> Any:
        return tuple(node.run(node.inputs(tensors)))

    @staticmethod
    def setup_context(ctx: Any, inputs: Values, outputs: Values) -> None:
        node, is_transformed, *tensors = inputs
        ctx.node = node
        ctx.save_for_backward(*tensors, *node.outputs_to_save(outputs))
        ctx.set_materialize_grads(False)
        if is_transformed:
            ctx.save_for_forward(*tensors, *outputs)
        elif node.all_vary:
            return
        varied = node.spread(
            [_is_inexact(x) if is_transformed else x.requires_grad for x in tensors]
        )
        ctx.varying = [
            _is_inexact(output) and (node.all_vary or node.varies(number, varied))
            for number, output in enumerate(outputs)
        ]
        pairs = zip(outputs, ctx.varying, strict=True)
        ctx.mark_non_differentiable(*(o for o, varies in pairs if o is not None and not varies))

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
    def vmap(info: Any, axes: Values, node: Node, _: bool, *tensors: torch.Tensor) -> Any:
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
