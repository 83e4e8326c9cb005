"""A call and its backward pass as two lists of steps, for arguments of given shapes and dtypes.

Following a composition takes longer than many of its kernels. A plan has followed it once, on
outlines, and so also knows which of its tensors the backward pass reads.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from . import _core
from ._calls import Calls
from ._checked import Key
from ._derivatives import Differentiating, OpStep
from ._derivatives.arrays import call
from ._gradients import kernel_inputs, run_kernels
from ._operation import Operation, as_tuple
from ._outlines import DependsOnDataError, Outline, Outliner

Values = Sequence[Any]


@dataclass(frozen=True)
class Slot(Outline):
    """Stands for a tensor of a plan."""

    device: str
    number: int
    is_new: bool = False  # A kernel has made it, so it is dense and lies in no earlier tensor.


class _Step(NamedTuple):
    function: Callable[..., Any]
    inputs: Values  # Slots and constants.
    outputs: Slot | Sequence[Slot | None]


class Routine:
    """Runs steps on Tensors, and lets go of each after its last use."""

    def __init__(self, parameters: Values, steps: Sequence[_Step], results: Values) -> None:
        self.results = results
        self._cells: list[Any] = []
        self._places: dict[int, int] = {}
        self._given = self._cells_for(parameters)
        wired = [(s.function, self._read(s.inputs), self._written(s.outputs)) for s in steps]
        self._returned = self._read(results)
        last_uses = {
            place: number
            for number, (_, reads, _) in enumerate([*wired, (None, self._returned, None)])
            for place in reads
        }
        self.is_read = [place in last_uses for place in range(len(parameters))]
        self._steps = [
            (function, reads, writes, [place for place in reads if last_uses[place] == number])
            for number, (function, reads, writes) in enumerate(wired)
        ]

    def __call__(self, *given: Any) -> list[Any]:
        cells = self._cells.copy()
        cells[self._given], read = given, cells.__getitem__
        for function, reads, writes, spent in self._steps:
            cells[writes] = function(*map(read, reads))
            for place in spent:
                cells[place] = None
        return [*map(read, self._returned)]

    def _cells_for(self, values: Values) -> slice:
        first = len(self._cells)
        self._cells += [None] * len(values)
        self._places |= {v.number: n for n, v in enumerate(values, first) if isinstance(v, Slot)}
        return slice(first, len(self._cells))

    def _written(self, outputs: Slot | Sequence[Slot | None]) -> Any:
        if isinstance(outputs, Slot):
            return self._cells_for([outputs]).start
        return self._cells_for(outputs)

    def _read(self, values: Values) -> list[int]:
        return [self._place_of(value) for value in values]

    def _place_of(self, value: Any) -> int:
        if isinstance(value, Slot):
            return self._places[value.number]
        self._cells.append(value)
        return len(self._cells) - 1


class Plan(NamedTuple):
    arguments: Values
    forward: Routine  # From the inputs to the outputs, and then the tensors that are kept.
    # To the gradients, from the inputs, the outputs if the op's own rules take them, the tensors
    # that are kept, and the cotangents.
    backward: Routine
    varying: Sequence[bool]  # For each output, whether it has a cotangent.


def plan_of(op: Operation, arguments: Values, varied: Sequence[bool]) -> Plan:
    """The arguments have Slots for tensors, each numbered by its place among the flat ones.

    Cotangents and gradients are the conjugates of opweave's. It raises if either pass would for
    these shapes, or if they do not settle the steps.
    """
    step, inputs = OpStep(op, arguments), op.flattened(arguments)
    _check_attributes(op, arguments)
    planner = _Planner(first_number=len(inputs))
    calls = Differentiating(planner)
    outputs, rewind = calls.vjp(partial(step.run, calls), inputs, varied)
    forward, planner.steps = planner.steps, []

    varying = [place is not None for place in rewind.places]
    cotangents = [planner.slot(output, output.device) for output in outputs]
    seeds = [planner.conjugate(c) if v else None for c, v in zip(cotangents, varying, strict=True)]
    gradients = list(map(planner.conjugate, rewind(seeds)))
    backward, read = _needed_for(gradients, planner.steps)

    given = [*inputs, *(outputs if op.reads_results else ())]
    read -= {*_slots_in(given)}
    kept = [slot for step in forward for slot in _slots_in(step.outputs) if slot in read]
    return Plan(
        arguments,
        Routine(inputs, forward, [*outputs, *kept]),
        Routine([*given, *kept, *cotangents], backward, gradients),
        varying,
    )


def _needed_for(results: Values, steps: Sequence[_Step]) -> tuple[list[_Step], set[Slot]]:
    """With all that those steps read."""
    needed, read = [], {*_slots_in(results)}
    for step in reversed(steps):
        if not read.isdisjoint(_slots_in(step.outputs)):
            needed.append(step)
            read.update(_slots_in(step.inputs))
    return needed[::-1], read


class _Planner(Outliner):
    def __init__(self, first_number: int) -> None:
        self.steps: list[_Step] = []
        self._numbers = itertools.count(first_number)

    def slot(self, like: Outline, device: str, is_new: bool = False) -> Slot:
        return Slot(like.shape, like.dtype, device, next(self._numbers), is_new)

    def conjugate(self, slot: Slot | None) -> Any:
        return call(self, "conj", slot) if slot and slot.dtype.kind == "c" else slot

    def run(self, op: Operation, arguments: tuple[Any, ...]) -> Any:
        _check_attributes(op, arguments)
        outlines, flat = as_tuple(Outliner().run(op, arguments)), op.flattened(arguments)
        device = _device_of(op, arguments)
        results = tuple(self.slot(outline, device, op.is_formula) for outline in outlines)
        function = op.run
        if op.list_numbers or not any(_slots_in(flat)):
            function = partial(_run_flat, OpStep(op, arguments))
        return self._added(function, flat, results if op.returns_tuple else results[0])

    def gradients(
        self, op: Operation, arguments: Values, cotangents: Values, wanted: Sequence[bool]
    ) -> Any:
        def function(*given: Any) -> Values:
            return run_kernels(op, [*given[len(wanted) :]], given[: len(wanted)], wanted)

        inputs = kernel_inputs(op, arguments, cotangents, self.view)
        gradients = [
            self.slot(argument, argument.device, is_new=True)
            if is_wanted and parameter.name in op.gradient.outputs
            else None
            for parameter, argument, is_wanted in zip(op.parameters, arguments, wanted, strict=True)
        ]
        return self._added(function, [*arguments, *inputs], gradients)

    def view(self, array: Any, key: Key) -> Any:
        part = self.slot(super().view(array, key), array.device)
        return self._added(Calls().view, [array, key], part)

    def added_to_views(self, total: Any, keys: Sequence[Key], parts: Values) -> Any:
        def function(total: Any, *parts: Any) -> Any:
            return Calls().added_to_views(total, keys, parts)

        return self._added(function, [total, *parts], self.slot(total, total.device, is_new=True))

    def device(self, operand: Any) -> str:
        return operand.device if isinstance(operand, Slot) else "cpu"

    def as_array(self, operand: Any) -> Any:
        if self.is_array(operand):
            return operand
        return self._added(_core.asarray, [operand], self.slot(super().as_array(operand), "cpu"))

    def moved(self, array: Any, device: str) -> Any:
        if array.device == device:
            return array
        return self._added(Calls().moved, [array, device], self.slot(array, device))

    def _added(self, function: Callable[..., Any], inputs: Values, outputs: Any) -> Any:
        self.steps.append(_Step(function, inputs, outputs))
        return outputs


def _run_flat(step: OpStep, *inputs: Any) -> Any:
    return Calls().run(step.op, step.arguments(inputs))


def _slots_in(given: Any) -> Iterator[Slot]:
    values = given if isinstance(given, list | tuple) else [given]
    return (value for value in values if isinstance(value, Slot))


def _check_attributes(op: Operation, arguments: Values) -> None:
    """A composition may read the value of a tensor that is an attribute, unless it is a seed."""
    for parameter, argument in zip(op.parameters, arguments, strict=True):
        is_read = op.composition and not parameter.can_vary and parameter.kind != "seed"
        if is_read and isinstance(argument, Slot):
            raise DependsOnDataError(op)


def _device_of(op: Operation, arguments: Values) -> str:
    pairs = [(p, a) for p, a in zip(op.parameters, arguments, strict=True) if a is not None]
    stated = ["cuda:0" if a == "cuda" else str(a) for p, a in pairs if p.kind == "device"]
    found = [slot.device for p, a in pairs if p.can_vary for slot in _slots_in(a)]
    return [*stated, *found, "cpu"][0]
