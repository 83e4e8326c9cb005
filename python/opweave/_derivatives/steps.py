"""The steps that a trace follows: a call of an op, a view, and a formula's fused gradient."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._calls import Calls, is_transparent, run_composition
from .._checked import Key
from .._operation import Operation, as_tuple
from . import linear
from .arrays import Placed, added, call, fitted, is_inexact, spread, zeros_like
from .traces import Step, Tracer, Tracing, Values

if TYPE_CHECKING:
    from .unfused import Unfused


class Differentiating(Tracing):
    def run(self, op: Operation, arguments: tuple[Any, ...]) -> Any:
        flat = op.flattened(arguments)
        if not any(type(value) is Tracer for value in flat):
            return self.base.run(op, arguments)
        arguments = op.seeded(arguments, _core._next_seed)
        if is_transparent(op):
            return run_composition(op, self, arguments)
        results = self.apply(OpStep(op, arguments), op.flattened(arguments))
        return tuple(results) if op.returns_tuple else results[0]

    def view(self, array: Any, key: Key) -> Any:
        return self.apply(_ViewStep(key), [array])[0]

    def gradients(
        self, op: Operation, arguments: Values, cotangents: Values, wanted: Sequence[bool]
    ) -> Values:
        return self.apply(GradientStep(op, tuple(wanted)), [*arguments, *cotangents])


class OpStep(Step):
    """Its inputs are the op's arguments, with the items of a list in its place."""

    def __init__(self, op: Operation, arguments: Values) -> None:
        """Only the lengths of the lists among `arguments` are kept."""
        self.op, self.reads_outputs = op, op.reads_results
        self.like = [
            range(len(a)) if n in op.list_numbers else None for n, a in enumerate(arguments)
        ]

    def arguments(self, inputs: Values) -> tuple[Any, ...]:
        return tuple(self.op.regrouped(inputs, self.like) if self.op.list_numbers else inputs)

    def run(self, calls: Calls, inputs: Values) -> Values:
        return as_tuple(calls.run(self.op, self.arguments(inputs)))

    def varies(self, output: int, varied: Sequence[bool]) -> bool:
        if sources := self.op.gradient.sources:
            return any(varied[n] for n in (*sources[output], *self.op.attribute_numbers))
        return True

    def pull_back(
        self,
        calls: Tracing,
        inputs: Values,
        outputs: Values,
        cotangents: Values,
        wanted: Sequence[bool],
    ) -> Values:
        op = self.op
        self._check(calls, inputs, wanted)
        if op.gradient.kernels:
            return calls.gradients(op, inputs, cotangents, wanted)
        if op.gradient.recomputes or is_transparent(op):
            return calls.vjp(partial(self._call_by_call, calls), inputs, wanted)[1].once(cotangents)
        gradients = [None] * len(inputs)
        for number, value in self._by_rules(calls, inputs, outputs, cotangents, wanted):
            gradients[number] = fitted(calls, value, inputs[number])
        return gradients

    def push_forward(
        self, calls: Tracing, inputs: Values, outputs: Values, tangents: Values
    ) -> Values:
        op, varied = self.op, [tangent is not None for tangent in tangents]
        self._check(calls, inputs, varied)
        if op.gradient.recomputes:
            return calls.jvp(partial(self._call_by_call, calls), inputs, tangents)[1]
        if op.gradient.kernels:
            if self._is_diagonal(calls, outputs, [t for t in tangents if t is not None]):
                along = partial(self._along_diagonal, calls, inputs, outputs, tangents)
                return list(map(along, range(len(outputs))))
            if (formula := _unfused(calls, op, inputs)).is_linear_along(tangents):
                return linear.derivative(calls, op, inputs, tangents)
            if not formula.has_gradient_graph:
                return calls.jvp(formula.results, inputs, tangents)[1]

        # The gradient is linear in the cotangents, so its own gradient is the derivative.
        def gradients(cotangents: Values) -> Values:
            return self.pull_back(calls, inputs, outputs, cotangents, varied)

        # Not at zeros, where a gradient takes an element for unused.
        ones = [
            call(calls, "ones_like", o) if is_inexact(calls.dtype(o)) else None for o in outputs
        ]
        return calls.vjp(gradients, ones, [each is not None for each in ones])[1].once(tangents)

    def _call_by_call(self, calls: Calls, inputs: Values) -> Values:
        return as_tuple(run_composition(self.op, calls, self.arguments(inputs)))

    def _check(self, calls: Calls, inputs: Values, varied: Sequence[bool]) -> None:
        op = self.op
        op.check_differentiable()
        if (why := op.gradient.complex_obstacle) and self._is_complex(calls, inputs, varied):
            raise NotImplementedError(f"{op.name} has no gradient for complex values: {why}")
        for parameter, is_varied in zip(op.parameters, self.arguments(varied), strict=True):
            if is_varied and not parameter.can_vary:
                cause = f"'{parameter.name}' is an attribute, which has no gradient"
                raise NotImplementedError(f"{op.name}: {cause}; use stop_gradient, or an operand")

    def _is_complex(self, calls: Calls, inputs: Values, varied: Sequence[bool]) -> bool:
        triples = zip(self.op.parameters, inputs, varied, strict=True)
        given = [(p, a, is_varied) for p, a, is_varied in triples if a is not None]
        dtypes = [calls.dtype(a) for p, a, is_varied in given if p.promotes or is_varied]
        dtypes += [np.dtype(a) for p, a, _ in given if p.kind == "dtype"]
        return any(dtype.kind == "c" for dtype in dtypes)

    def _by_rules(
        self, calls: Calls, inputs: Values, outputs: Values, cotangents: Values, wanted: Values
    ) -> Iterator[tuple[int, Any]]:
        """The value of each rule, with the number of the wanted input that it is for."""
        op, outputs = self.op, outputs or [None]  # An adapter need not keep what no rule reads.
        pairs = zip(outputs, cotangents, strict=True)
        filled = [zeros_like(calls, output) if c is None else c for output, c in pairs]
        results = (tuple(outputs), tuple(filled)) if op.returns_list else (*outputs, *filled)
        for parameter, place in zip(op.parameters, self.arguments(range(len(inputs))), strict=True):
            numbers = place if parameter.kind == "tensors" else [place]
            rule = op.gradient.rules.get(parameter.name)
            if rule is None or not any(wanted[number] for number in numbers):
                continue
            value = rule(calls, *self.arguments(inputs), *results)
            values = value if isinstance(value, list | tuple) else [value] * len(numbers)
            if len(values) != len(numbers):
                counts = f"{len(values)} gradient(s) for {len(numbers)} tensor(s)"
                raise ValueError(f"{op.name}: the rule for '{parameter.name}' gives {counts}")
            yield from (pair for pair in zip(numbers, values, strict=True) if wanted[pair[0]])

    def _is_diagonal(self, calls: Calls, outputs: Values, tangents: Values) -> bool:
        """If so, the derivative is its own transpose, and the fused gradient computes it."""
        dtypes = set(filter(is_inexact, map(calls.dtype, (*outputs, *tangents))))
        return self.op.form == "map" and len(dtypes) == 1 and dtypes.pop().kind != "c"

    def _along_diagonal(
        self, calls: Calls, inputs: Values, outputs: Values, tangents: Values, number: int
    ) -> Any:
        output, total = outputs[number], None
        shape, device = calls.shape(output), calls.device(output)
        for source, tangent in enumerate(tangents if is_inexact(calls.dtype(output)) else ()):
            if tangent is not None:
                arguments, cotangents = list(inputs), [None] * len(outputs)
                arguments[source] = spread(calls, inputs[source], shape, device)
                cotangents[number] = spread(calls, tangent, shape, device)
                wanted = [n == source for n in range(len(inputs))]
                gradients = calls.gradients(self.op, arguments, cotangents, wanted)
                total = added(calls, total, gradients[source])
        return total


@dataclass(frozen=True)
class GradientStep(Step):
    """Its inputs are a formula's arguments, and then a cotangent for each output.

    It has an output for each argument, which is None unless that is wanted.
    """

    op: Operation
    wanted: tuple[bool, ...]

    def run(self, calls: Calls, inputs: Values) -> Values:
        count = len(self.wanted)
        return calls.gradients(self.op, inputs[:count], inputs[count:], self.wanted)

    def pull_back(
        self,
        calls: Tracing,
        inputs: Values,
        outputs: Values,
        cotangents: Values,
        wanted: Sequence[bool],
    ) -> Values:
        if self._is_linear_along(calls, inputs, cotangents):
            return linear.pulled_through_gradients(calls, self.op, inputs, cotangents, wanted)
        # A gradient that has no cotangent need not be computed.
        used = GradientStep(self.op, tuple(cotangent is not None for cotangent in cotangents))
        function, idle = partial(used._as_separate_ops, calls), self._idle(calls, inputs)
        _, back = calls.vjp(function, idle.spread(inputs), wanted)
        return idle.gathered(back.once(idle.spread(cotangents)), inputs)

    def push_forward(
        self, calls: Tracing, inputs: Values, outputs: Values, tangents: Values
    ) -> Values:
        if self._is_linear_along(calls, inputs, tangents[: len(self.wanted)]):
            return linear.pushed_through_gradients(calls, self.op, inputs, tangents, self.wanted)
        function, idle = partial(self._as_separate_ops, calls), self._idle(calls, inputs)
        found = calls.jvp(function, idle.spread(inputs), idle.spread(tangents))[1]
        return idle.gathered(found, inputs)

    def _is_linear_along(self, calls: Tracing, inputs: Values, directions: Values) -> bool:
        op, arguments = self.op, inputs[: len(self.wanted)]
        return op.form == "indexed" and _unfused(calls, op, arguments).is_linear_along(directions)

    def _idle(self, calls: Tracing, inputs: Values) -> "_Idle":
        return _Idle(calls, self.op, inputs[len(self.wanted) :])

    def _as_separate_ops(self, calls: Tracing, inputs: Values) -> Values:
        arguments, cotangents = inputs[: len(self.wanted)], inputs[len(self.wanted) :]
        return _unfused(calls, self.op, arguments).gradients(arguments, cotangents, self.wanted)


class _Idle:
    """The elements of an elementwise gradient whose cotangents are 0, as in a branch not taken.

    The kernel gives them 0 whatever their slope, and so must its derivatives. Only what is not
    finite is replaced, since a cotangent that is 0 here may not be nearby.
    """

    def __init__(self, calls: Calls, op: Operation, cotangents: Values) -> None:
        self.calls, self.op, self.mask = calls, op, None
        for cotangent in cotangents if op.form == "map" else ():
            if cotangent is not None:
                is_zero = call(calls, "equal", cotangent, 0)
                self.mask = (
                    is_zero if self.mask is None else call(calls, "logical_and", self.mask, is_zero)
                )

    def spread(self, values: Values) -> Values:
        """The operands among them, for each element. A sum would spread a NaN to others."""
        calls, values = self.calls, list(values)
        for number in self.op.array_numbers if self.mask is not None else ():
            if calls.is_array(values[number]):
                like = calls.shape(self.mask), calls.device(self.mask)
                values[number] = spread(calls, values[number], *like)
        return values

    def gathered(self, found: Values, inputs: Values) -> Values:
        if self.mask is None:
            return found
        pairs = zip(found, inputs, strict=False)
        return [
            None if each is None else fitted(self.calls, self._cleared(each), like)
            for each, like in pairs
        ]

    def _cleared(self, values: Any) -> Any:
        calls = self.calls
        is_lost = call(calls, "logical_not", call(calls, "isfinite", values))
        return call(calls, "where", call(calls, "logical_and", self.mask, is_lost), 0, values)


@dataclass(frozen=True)
class _ViewStep(Step):
    key: Key

    def run(self, calls: Calls, inputs: Values) -> Values:
        return [calls.view(inputs[0], self.key)]

    def pull_back(
        self,
        calls: Tracing,
        inputs: Values,
        outputs: Values,
        cotangents: Values,
        wanted: Sequence[bool],
    ) -> Values:
        return [Placed(self.key, cotangents[0])]

    def push_forward(
        self, calls: Tracing, inputs: Values, outputs: Values, tangents: Values
    ) -> Values:
        return self.run(calls, tangents)


def _unfused(calls: Tracing, op: Operation, arguments: Values) -> "Unfused":
    from .unfused import Unfused  # It imports the generator, which first derivatives do not need.

    return Unfused(calls, op, arguments)
