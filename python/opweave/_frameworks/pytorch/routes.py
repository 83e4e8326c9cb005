"""Chooses the way that a call takes, and gives its derivatives as further calls.

Plain eager tensors skip the dispatcher, whose round trips through Python would cost more than a
256 x 256 kernel. Whatever traces or intercepts calls sees the torch.library op.
"""

from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakValueDictionary

import torch

from ..._batching import batched, batched_gradients
from ..._calls import is_transparent, run_composition
from ..._derivatives import Differentiating, GradientStep, OpStep
from ..._operation import Operation, as_tuple
from ..builds import announced
from . import planned, shortcut
from .arrays import TorchArrays
from .autograd import Node, Values, follow, record, results_to_save
from .batches import Axes, one_by_one
from .library import Library, Routes, device_of
from .modes import (
    is_bare,
    is_followed,
    is_plain_eager,
    is_profiling,
    is_tracked,
    is_transformed,
    profiled,
)
from .tensors import MEMORY

Runner = Callable[[Operation, Values], Any]


def call(op: Operation, arguments: Values) -> Any:
    """With opweave's own rules for dtypes."""
    if op.seed_numbers:
        arguments = MEMORY.seeded(op, arguments)
    flat = op.flattened(arguments)
    if needs_gradient := is_tracked(flat):
        check_attributes(op, arguments)
    if is_bare(flat):
        if not needs_gradient:
            return _run_in_memory(op, arguments)
        if not op.is_formula and (results := planned.call(CallNode, op, arguments)) is not None:
            return results
        if not is_transparent(op):
            results = record(CallNode(op, arguments, _run_in_memory), flat)
            return results if op.returns_tuple else results[0]
    if is_transparent(op) or is_plain_eager(flat) or is_transformed(flat):
        return followed(op, arguments, _run)
    return LIBRARY.call(op, arguments)


def followed(op: Operation, arguments: Values, run: Runner) -> Any:
    """A call that autograd or torch.func follows. `run` makes it unseen by them."""
    if is_transparent(op):
        return _compose(op, arguments)
    results = follow(CallNode(op, arguments, run), op.flattened(arguments))
    return tuple(results) if op.returns_tuple else results[0]


def check_attributes(op: Operation, arguments: Values) -> None:
    for number in op.attribute_numbers:
        if getattr(arguments[number], "requires_grad", False):
            name = op.parameters[number].name
            cause = f"'{name}' requires grad, but it is an attribute, which has none"
            raise NotImplementedError(f"{op.name}: {cause}; detach it, or make it an operand")


def _run(op: Operation, arguments: Values) -> Any:
    way = _run_in_memory if is_plain_eager(op.flattened(arguments)) else LIBRARY.call
    return way(op, arguments)


def _run_in_memory(op: Operation, arguments: Values) -> Any:
    if not is_profiling():
        return MEMORY.run(op, arguments)
    with profiled(op.package, op.name):
        return MEMORY.run(op, arguments)


def _pull_back(
    op: Operation, arguments: Values, results: Values, cotangents: Values, wanted: Sequence[bool]
) -> Values:
    return CallNode(op, arguments).pull_back(op.flattened(arguments), results, cotangents, wanted)


def _pull_back_once(
    op: Operation, arguments: Values, results: Values, cotangents: Values, wanted: Sequence[bool]
) -> Values:
    """As one opaque call. The backward pass can be traced even if the forward pass was not."""
    if not is_plain_eager((*op.flattened(arguments), *cotangents)):
        return LIBRARY.pull_back(op, arguments, results, cotangents, wanted)
    with profiled(op.package, f"{op.name}_Gradient"):
        return MEMORY.pull_back(op, arguments, results, cotangents, wanted)


def _compose(op: Operation, arguments: Values) -> Any:
    calls = _Composing(device_of(op, arguments))
    is_eager = is_plain_eager(op.flattened(arguments))
    with profiled(op.package, op.name, is_eager):
        made = as_tuple(run_composition(op, calls, _with_our_attributes(op, arguments)))
        results = tuple(map(calls.unshared, made))
    return results if op.returns_tuple else results[0]


def _with_our_attributes(op: Operation, arguments: Values) -> list[Any]:
    ours = list(arguments)
    for number in op.attribute_numbers:
        ours[number] = MEMORY.to_attribute(op.parameters[number].kind, ours[number])
    return ours


class _TorchCalls(TorchArrays):
    """Autograd, torch.func and the compiler see each call."""

    def run(self, op: Operation, arguments: tuple[Any, ...]) -> Any:
        return call(op, arguments)

    def gradients(
        self, op: Operation, arguments: Values, cotangents: Values, wanted: Sequence[bool]
    ) -> Values:
        inputs = [*arguments, *cotangents]
        return follow(_GradientNode(op, wanted, inputs), inputs)


class _Composing(_TorchCalls):
    def __init__(self, home: torch.device) -> None:
        super().__init__(home)
        self.made: WeakValueDictionary[int, torch.Tensor] = WeakValueDictionary()  # By id.

    def run(self, op: Operation, arguments: tuple[Any, ...]) -> Any:
        if (results := shortcut.call(CallNode, op, arguments)) is None:
            results = call(op, arguments)
        self.made |= {id(result): result for result in as_tuple(results)}
        return results

    def unshared(self, result: torch.Tensor) -> torch.Tensor:
        """An op's schema promises that no result shares memory with an argument or another."""
        if self.made.pop(id(result), None) is result:
            return result
        return result.clone(memory_format=torch.contiguous_format)


class _StepNode(Node):
    op: Operation
    step: OpStep | GradientStep

    def calls(self, inputs: Values) -> _TorchCalls:
        """A tensor that is an attribute may be on the CPU, wherever the op runs."""
        devices = [inputs[place].device for place in self.places]
        return _TorchCalls(next((d for d in devices if d.type != "cpu"), torch.device("cpu")))

    def pull_back(
        self, inputs: Values, outputs: Values, cotangents: Values, wanted: Sequence[bool]
    ) -> Values:
        calls = Differentiating(self.calls(inputs))
        return self.step.pull_back(calls, inputs, outputs, cotangents, wanted)

    def push_forward(self, inputs: Values, outputs: Values, tangents: Values) -> Values:
        calls = Differentiating(self.calls(inputs))
        return self.step.push_forward(calls, inputs, outputs, tangents)

    def batched(self, inputs: Values, axes: Axes, size: Any) -> Values:
        calls = self.calls(inputs)
        if (outputs := self.at_once(calls, inputs, axes, size)) is not None:
            return outputs
        return one_by_one(lambda example: self.step.run(calls, example), inputs, axes, size)

    def at_once(self, calls: _TorchCalls, inputs: Values, axes: Axes, size: Any) -> Values | None:
        raise NotImplementedError


class CallNode(_StepNode):
    step: OpStep

    def __init__(self, op: Operation, arguments: Values, runner: Runner = _run) -> None:
        super().__init__(op.flattened(_with_our_attributes(op, arguments)))
        self.op, self.step, self.runner = op, OpStep(op, arguments), runner
        gradient = op.gradient
        self.name = op.name
        has_one = gradient.kernels or gradient.is_of_calls or gradient.obstacle
        self.all_vary = bool(has_one) and not gradient.sources

    def run(self, inputs: Values) -> Values:
        return as_tuple(self.runner(self.op, self.step.arguments(inputs)))

    def outputs_to_save(self, outputs: Values) -> Values:
        return results_to_save(self.op, outputs)

    def varies(self, output: int, varied: Sequence[bool]) -> bool:
        return bool(self.op.gradient.sources) and self.step.varies(output, varied)

    def pull_back(
        self, inputs: Values, outputs: Values, cotangents: Values, wanted: Sequence[bool]
    ) -> Values:
        values = *inputs, *outputs, *cotangents
        if is_tracked(values) if is_bare(values) else is_followed(values):
            return super().pull_back(inputs, outputs, cotangents, wanted)
        arguments = self.step.arguments(inputs)
        return _pull_back_once(self.op, arguments, outputs, cotangents, wanted)

    def at_once(self, calls: _TorchCalls, inputs: Values, axes: Axes, size: Any) -> Values | None:
        return batched(calls, self.op, self.step.arguments(inputs), axes, size)


class _GradientNode(_StepNode):
    """A formula's fused gradient, of its arguments and then its cotangents."""

    step: GradientStep

    def __init__(self, op: Operation, wanted: Sequence[bool], inputs: Values) -> None:
        super().__init__(inputs)
        self.op, self.step, self.count = op, GradientStep(op, tuple(wanted)), len(wanted)
        self.name = f"{op.name}_Gradient"

    def run(self, inputs: Values) -> Values:
        arguments, cotangents = inputs[: self.count], inputs[self.count :]
        gradients = _pull_back_once(self.op, arguments, (), cotangents, self.step.wanted)
        # Autograd gives a history to each output, so no two may be one tensor.
        return [
            g.clone() if g is not None and any(g is earlier for earlier in gradients[:n]) else g
            for n, g in enumerate(gradients)
        ]

    def at_once(self, calls: _TorchCalls, inputs: Values, axes: Axes, size: Any) -> Values | None:
        arguments, cotangents = inputs[: self.count], inputs[self.count :]
        wanted = self.step.wanted
        return batched_gradients(calls, self.op, arguments, cotangents, wanted, axes, size)


LIBRARY = Library(Routes(call, followed, _pull_back))
for _op in list(announced.values()):
    LIBRARY.publish(_op)
