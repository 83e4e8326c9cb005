"""Follows a function's steps, in reverse or in forward mode. Traces nest, the latest innermost."""

import itertools
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .. import _core
from .._calls import Calls
from .._checked import Key
from .._operation import DType
from .arrays import Placed, added, call, is_inexact, total_of

# Among cotangents, tangents and gradients, None stands for zeros.
Values = Sequence[Any]
Function = Callable[[Values], Values]

_levels = itertools.count()
open_traces: set["Trace"] = set()  # Those whose functions have not returned, in any thread.


class Step(ABC):
    """A function of arrays with its derivatives. Some inputs may be no arrays."""

    reads_outputs = False  # Whether its derivatives need their elements.

    @abstractmethod
    def run(self, calls: Calls, inputs: Values) -> Values: ...

    def varies(self, output: int, varied: Sequence[bool]) -> bool:
        """Whether a derivative can pass to that output, from one of the inputs that are marked."""
        return True

    @abstractmethod
    def pull_back(
        self,
        calls: "Tracing",
        inputs: Values,
        outputs: Values,
        cotangents: Values,
        wanted: Sequence[bool],
    ) -> Values:
        """A gradient for each input."""

    @abstractmethod
    def push_forward(
        self, calls: "Tracing", inputs: Values, outputs: Values, tangents: Values
    ) -> Values:
        """A tangent for each output."""


@dataclass(frozen=True, eq=False, slots=True)
class Tracer:
    trace: "Trace"
    value: Any  # An array, or a Tracer of an earlier trace.
    tag: Any  # Its place on a tape, or its tangent.


def bare(value: Any) -> Any:
    while type(value) is Tracer:
        value = value.value
    return value


class Trace:
    def __init__(self) -> None:
        self.level = next(_levels)

    def split(self, values: Values) -> tuple[list[Any], list[Any]]:
        """What this trace's tracers hold, and their tags. Anything else has None."""
        owned = [type(value) is Tracer and value.trace is self for value in values]
        pairs = list(zip(values, owned, strict=True))
        return [v.value if own else v for v, own in pairs], [
            v.tag if own else None for v, own in pairs
        ]

    def joined(self, values: Values, tags: Values) -> list[Any]:
        pairs = zip(values, tags, strict=True)
        return [value if tag is None else Tracer(self, value, tag) for value, tag in pairs]

    def follow(self, function: Function, inputs: Values, tags: Values) -> tuple[Values, Values]:
        open_traces.add(self)
        try:
            return self.split(function(self.joined(inputs, tags)))
        finally:
            open_traces.remove(self)

    def apply(self, calls: "Tracing", step: Step, traced: Values) -> Values:
        inputs, tags = self.split(traced)
        outputs, varied = calls.apply(step, inputs), [tag is not None for tag in tags]
        varying = [
            output is not None and is_inexact(calls.dtype(output)) and step.varies(number, varied)
            for number, output in enumerate(outputs)
        ]
        if not any(varying):
            return outputs
        return self.joined(
            outputs, self.tags_of(calls, _Applied(step, inputs, tags, outputs), varying)
        )

    def tags_of(self, calls: "Tracing", applied: "_Applied", varying: Sequence[bool]) -> Values:
        raise NotImplementedError


class _Applied(NamedTuple):
    step: Step
    inputs: Values
    tags: Values  # Of the inputs.
    outputs: Values


class _Forward(Trace):
    def tags_of(self, calls: "Tracing", applied: _Applied, varying: Sequence[bool]) -> Values:
        tangents = applied.step.push_forward(calls, applied.inputs, applied.outputs, applied.tags)
        return [each if varies else None for each, varies in zip(tangents, varying, strict=True)]


class _Tape(Trace):
    def __init__(self) -> None:
        super().__init__()
        self.steps: list[tuple[_Applied, Values]] = []  # Each with the places of its outputs.
        self._places = itertools.count()

    def places_for(self, varying: Sequence[bool]) -> Values:
        return [next(self._places) if varies else None for varies in varying]

    def tags_of(self, calls: "Tracing", applied: _Applied, varying: Sequence[bool]) -> Values:
        places = self.places_for(varying)
        self.steps.append((applied, places))
        return places


@dataclass(frozen=True)
class Rewind:
    """From the cotangents of a function's outputs to the gradients of its inputs."""

    calls: "Tracing"
    tape: _Tape
    inputs: Values
    sources: Values  # The places of the inputs, and then those of the outputs.
    places: Values

    def __call__(self, cotangents: Values) -> Values:
        return self._through(reversed(self.tape.steps), cotangents)

    def once(self, cotangents: Values) -> Values:
        """It lets go of each step's arrays as it passes, so it cannot be called again."""
        steps = self.tape.steps
        return self._through((steps.pop() for _ in range(len(steps))), cotangents)

    def _through(self, steps: Iterable[tuple[_Applied, Values]], cotangents: Values) -> Values:
        totals = _Totals(self.calls)
        totals.add(self.places, cotangents)
        for (step, inputs, sources, outputs), places in steps:
            seeds = totals.taken(places, outputs)
            if any(seed is not None for seed in seeds):
                wanted = [source is not None for source in sources]
                totals.add(sources, step.pull_back(self.calls, inputs, outputs, seeds, wanted))
        return totals.taken(self.sources, self.inputs)

    def read_again(self) -> list[Any]:
        return [
            value
            for (step, inputs, _, outputs), _ in self.tape.steps
            for value in (*inputs, *(outputs if step.reads_outputs else ()))
        ]


class _Totals:
    """The cotangents so far, by their places on a tape."""

    def __init__(self, calls: Calls) -> None:
        self.calls = calls
        self.whole: dict[int, Any] = {}
        self.placed: dict[int, list[Placed]] = defaultdict(list)

    def add(self, places: Values, shares: Values) -> None:
        for place, share in zip(places, shares, strict=True):
            if place is None or share is None:
                continue
            if isinstance(share, Placed):
                self.placed[place].append(share)
            else:
                self.whole[place] = self._sum_at(place, share)

    def _sum_at(self, place: int, share: Any) -> Any:
        total = self.whole.pop(place, None)
        if type(total) is type(share) is _core.Tensor:
            # Whoever else has the old object now counts as one more owner of its memory.
            total = total[...]
            if _core._can_hold_sum(total, share):
                return _core.add(total, share, out=total)
        return added(self.calls, total, share)

    def taken(self, places: Values, values: Values) -> list[Any]:
        for place, value in zip(places, values, strict=True):
            if placed := self.placed.pop(place, None):
                self.add([place], [total_of(self.calls, value, placed)])
        return [self.whole.pop(place, None) for place in places]


class Tracing(Calls):
    """Its arrays are those of `base`, and Tracers of them."""

    def __init__(self, base: Calls) -> None:
        self.base = base
        self.symbols = base.symbols

    def vjp(
        self, function: Function, inputs: Values, varied: Sequence[bool]
    ) -> tuple[Values, Rewind]:
        tape = _Tape()
        sources = tape.places_for(varied)
        outputs, places = tape.follow(function, inputs, sources)
        return outputs, Rewind(self, tape, inputs, sources, places)

    def jvp(self, function: Function, inputs: Values, tangents: Values) -> tuple[Values, Values]:
        """The outputs, and their tangents."""
        return _Forward().follow(function, inputs, tangents)

    def apply(self, step: Step, inputs: Values) -> Values:
        traces = (value.trace for value in inputs if type(value) is Tracer)
        latest = max(traces, key=lambda trace: trace.level, default=None)
        return step.run(self.base, inputs) if latest is None else latest.apply(self, step, inputs)

    def is_array(self, value: object) -> bool:
        return type(value) is Tracer or self.base.is_array(value)

    def shape(self, operand: Any) -> tuple[int, ...]:
        return self.base.shape(bare(operand))

    def device(self, operand: Any) -> str:
        return self.base.device(bare(operand))

    def result_type(self, *operands: Any) -> DType:
        return self.base.result_type(*map(bare, operands))

    def known(self, array: Any) -> Any:
        return self.base.known(bare(array))

    def added_to_views(self, total: Any, keys: Sequence[Key], parts: Values) -> Any:
        return self.base.added_to_views(total, keys, parts)

    def number(self, value: Any, dtype: DType) -> Any:
        return self.base.number(value, dtype)

    def as_array(self, operand: Any) -> Any:
        return operand if self.is_array(operand) else self.base.as_array(operand)

    def moved(self, array: Any, device: str) -> Any:
        if self.device(array) == device:
            return array
        return call(self, "astype", array, self.dtype(array), device=device)
