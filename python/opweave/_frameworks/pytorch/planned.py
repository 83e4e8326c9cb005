"""A plain eager call of a composition or a native op, as one autograd node that runs a plan.

Inside it a view is no copy, and a gradient that repeats one number takes no memory.
"""

import functools
import io
import pickle
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from ... import _core
from ..._calls import is_transparent
from ..._core import Tensor
from ..._operation import Operation
from ..._plans import Plan, Slot, plan_of
from . import autograd, gpu, plain
from .autograd import NodeMaker, Values
from .modes import has_saving_hooks, is_bare, profiled
from .tensors import MEMORY, exported, is_lazy, our_dtype

_MOST_PLANS = 1024
_SMALL_TYPES = (complex, range, np.generic, np.dtype, torch.Size, torch.dtype, torch.device)


def call(node_for: NodeMaker, op: Operation, arguments: Values, imported: Values = ()) -> Any:
    """The results, or None if this call can have no plan.

    `imported` may have the flat arguments already, with Tensors for PyTorch's.
    """
    # A checkpoint must save the same tensors in its second run, which a mode may send another way.
    if has_saving_hooks() and is_transparent(op):
        return None
    inputs = op.flattened(arguments)
    tensors, others = [], list(inputs)
    for place, value in enumerate(inputs):
        if isinstance(value, torch.Tensor):
            tensors.append((place, value.shape, value.dtype, value.device, value.requires_grad))
            others[place] = None
    attributes = _frozen(op.regrouped(others, arguments) if op.list_numbers else others)
    if attributes is None or (plan := _plan_for(op, tuple(tensors), attributes)) is None:
        return None
    with profiled(op.package, op.name):
        results = _recorder(node_for, op)((plan, imported), *inputs)
    return results if op.returns_tuple else results[0]


class _AttributePickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """It is asked about all but Python's own numbers, strings and containers."""
        if not (isinstance(value, _SMALL_TYPES) or callable(value)):
            raise pickle.PicklingError
        return NotImplemented


def _frozen(attributes: Values) -> bytes | None:
    """Unlike a tuple, a pickle tells 1 from True and 0.0 from -0.0, and has its own lists."""
    file = io.BytesIO()
    try:
        _AttributePickler(file).dump(attributes)
    except (pickle.PicklingError, AttributeError):
        return None
    return file.getvalue()


@functools.lru_cache(_MOST_PLANS)
def _plan_for(op: Operation, tensors: Values, attributes: bytes) -> Plan | None:
    arguments = MEMORY.imported(op, pickle.loads(attributes))
    inputs = list(op.flattened(arguments))
    varied = [False] * len(inputs)
    try:
        for place, shape, dtype, device, requires_grad in tensors:
            inputs[place] = Slot(tuple(shape), our_dtype(dtype), str(device), place)
            varied[place] = requires_grad
        plan = plan_of(op, op.regrouped(inputs, arguments), varied)
    except Exception:  # If the call is wrong, it says so better by itself.
        return None
    # Call by call, a backward pass from one output leaves the graph of another alone.
    return None if is_transparent(op) and sum(plan.varying) > 1 else plan


@functools.cache
def _recorder(node_for: NodeMaker, op: Operation) -> Callable[..., Any]:
    """It takes a plan with what is imported, and then the flat arguments."""

    def forward(ctx: Any, prepared: tuple[Plan, Values], *inputs: Any) -> Any:
        plan, imported = prepared
        tensors = [value if isinstance(value, torch.Tensor) else None for value in inputs]
        work = functools.partial(_run_forward, plan, tensors, imported)
        outputs, kept = gpu.as_guest(inputs, work)
        ctx.to_save = (*tensors, *autograd.results_to_save(op, outputs), *kept)
        ctx.plan, ctx.materialize_grads = plan, False
        if not all(plan.varying):
            pairs = zip(outputs, plan.varying, strict=True)
            ctx.mark_non_differentiable(*(output for output, varies in pairs if not varies))
        return tuple(outputs)

    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> tuple[Any, ...]:
        plan, saved = ctx.plan, ctx.saved_tensors
        given = saved + cotangents
        has_all = sum(cotangent is not None for cotangent in cotangents) == sum(plan.varying)
        if has_all and not torch.is_grad_enabled():
            imported = plain.imported(given, plain.OBSTACLES)[0] or ()
            if imported or is_bare(given):
                work = functools.partial(_run_backward, plan, given, imported)
                with profiled(op.package, f"{op.name}_Gradient"):
                    return None, *gpu.as_guest(given, work)
        pairs = zip(op.flattened(plan.arguments), saved, strict=False)
        inputs = [value if tensor is None else tensor for value, tensor in pairs]
        outputs = saved[len(inputs) :] if op.reads_results else ()  # It then keeps nothing else.
        node, wanted = node_for(op, op.regrouped(inputs, plan.arguments)), ctx.needs_input_grad[1:]
        return None, *autograd.pull_back(node, inputs, outputs, cotangents, wanted)

    return autograd.lean_function(op.name, forward, backward)


def _run_forward(plan: Plan, arrays: Values, imported: Values = ()) -> tuple[Values, Values]:
    """The outputs, and the tensors that are kept."""
    given = imported or [None if array is None else MEMORY.to_tensor(array) for array in arrays]
    made = list(zip(plan.forward.results, plan.forward(*given), strict=True))
    results: list[Tensor] = []
    for slot, tensor in made[: len(plan.varying)]:
        results.append(_apart(slot, tensor, given, results))
    outputs = exported(results)
    bases = [*zip(arrays, given, strict=True), *zip(outputs, results, strict=True)]
    return outputs, [_to_save(slot, tensor, bases) for slot, tensor in made[len(results) :]]


def _run_backward(plan: Plan, arrays: Values, imported: Values = ()) -> Values:
    pairs = zip(arrays, plan.backward.is_read, strict=True)
    given = imported or [MEMORY.to_tensor(array) if is_read else None for array, is_read in pairs]
    gradients = plan.backward(*given)
    distinct: dict[int, Tensor] = {}
    for slot, gradient in zip(plan.backward.results, gradients, strict=True):
        if gradient is not None and id(gradient) not in distinct:
            distinct[id(gradient)] = _apart(slot, gradient, given, [*distinct.values()])
    return [*exported([distinct.get(id(gradient)) for gradient in gradients])]


def _apart(slot: Slot, tensor: Tensor, given: Values, earlier: Values) -> Tensor:
    """It, or a copy if it is not dense or shares memory with one of those."""
    if slot.is_new and not any(_core._may_share(tensor, other) for other in earlier):
        return tensor
    return _core._unshared(tensor, [*given, *earlier])


def _to_save(slot: Slot, tensor: Tensor, bases: Sequence[tuple[Any, Any]]) -> Any:
    """Where it lies in a caller's tensor, PyTorch's view of that, which notices a change to it."""
    shared = [(a, base) for a, base in bases if a is not None and _core._may_share(tensor, base)]
    for array, base in shared:
        if not is_lazy(array) and (place := _core._place_within(tensor, base)):
            # A view of an output that was not detached would hold the node that holds it.
            offset = array.storage_offset() + place[0]
            return array.detach().as_strided(tensor.shape, place[1], offset)
    return MEMORY.from_tensor(_apart(slot, tensor, (), [base for _, base in shared]))
