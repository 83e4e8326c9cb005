"""Further derivatives of a formula by operands in which it is linear, from its fused kernels.

Its derivative in a direction is the formula itself, with that direction in the operand's place.
A direction is None for an operand that does not vary.
"""

from collections.abc import Iterator, Sequence

from .._calls import Calls
from .._operation import Operation, as_tuple
from .arrays import added, fitted, is_inexact
from .traces import Values


def derivative(calls: Calls, op: Operation, arguments: Values, directions: Values) -> Values:
    """The tangent of each output."""
    totals: Values = [None] * op.output_count
    for _, replaced in _with_each_direction(arguments, directions):
        results = as_tuple(calls.run(op, tuple(replaced)))
        totals = _sums(calls, totals, [r if is_inexact(calls.dtype(r)) else None for r in results])
    return totals


def derivative_of_gradients(
    calls: Calls,
    op: Operation,
    arguments: Values,
    cotangents: Values,
    directions: Values,
    wanted: Sequence[bool],
) -> Values:
    """The tangent of each wanted gradient. That of an operand does not depend on the operand."""
    totals: Values = [None] * len(arguments)
    for number, replaced in _with_each_direction(arguments, directions):
        others = [is_wanted and other != number for other, is_wanted in enumerate(wanted)]
        if any(others):
            totals = _sums(calls, totals, calls.gradients(op, replaced, cotangents, others))
    return totals


def pulled_through_gradients(
    calls: Calls, op: Operation, inputs: Values, directions: Values, wanted: Sequence[bool]
) -> Values:
    """The gradient of a GradientStep, whose outputs have `directions` as their cotangents.

    Second derivatives are symmetric, so for the arguments it equals the forward mode.
    """
    count = len(directions)
    arguments, cotangents = inputs[:count], inputs[count:]
    found = derivative_of_gradients(calls, op, arguments, cotangents, directions, wanted[:count])
    if not any(wanted[count:]):
        return [*found, *[None] * len(cotangents)]
    results = derivative(calls, op, arguments, directions)
    triples = zip(results, cotangents, wanted[count:], strict=True)
    return [*found, *(fitted(calls, r, c) if w and r is not None else None for r, c, w in triples)]


def pushed_through_gradients(
    calls: Calls, op: Operation, inputs: Values, tangents: Values, wanted: Sequence[bool]
) -> Values:
    """The forward mode of a GradientStep, which is linear in its cotangents too."""
    count = len(wanted)
    arguments, cotangents = inputs[:count], inputs[count:]
    found = derivative_of_gradients(calls, op, arguments, cotangents, tangents[:count], wanted)
    if all(tangent is None for tangent in tangents[count:]):
        return found
    return _sums(calls, found, calls.gradients(op, arguments, tangents[count:], wanted))


def _with_each_direction(arguments: Values, directions: Values) -> Iterator[tuple[int, Values]]:
    for number, direction in enumerate(directions):
        if direction is not None:
            yield number, [*arguments[:number], direction, *arguments[number + 1 :]]


def _sums(calls: Calls, first: Values, second: Values) -> Values:
    return [added(calls, *pair) for pair in zip(first, second, strict=True)]
