"""The rule for `vmap`: one call of an op that serves a whole batch of examples.

It works through any Calls. Where it gives None, the op must be called for each example. That is
also its answer to some calls that no example could make, so that the loop raises its error.
"""

import math
from collections.abc import Sequence
from typing import Any

from ._calls import Calls
from ._derivatives.arrays import call, reshaped, spread
from ._operation import Operation, Parameter, as_tuple
from ._row_rule import Shape, axis_number, keeps_axes, rows_of

_ALL = slice(None)


def batched(
    calls: Calls, op: Operation, arguments: Sequence[Any], axes: Sequence[int | None], size: Any
) -> tuple[Any, ...] | None:
    """The results for `size` examples, with the batch first.

    `axes` has the batch axis, or None, of each item of `op.flattened(arguments)`.
    """
    if not _can_batch(op, arguments, axes) or all(axis is None for axis in axes):
        return None
    if not op.is_formula:
        return _by_spec(calls, op, arguments, axes, size)
    batch = _Batch(calls, op, arguments, axes, size)
    if not batch.arrange():
        return None
    results = as_tuple(calls.run(op, tuple(batch.arguments)))
    return tuple(batch.restored_result(result, n) for n, result in enumerate(results))


def batched_gradients(
    calls: Calls,
    op: Operation,
    arguments: Sequence[Any],
    cotangents: Sequence[Any],
    wanted: Sequence[bool],
    axes: Sequence[int | None],
    size: Any,
) -> tuple[Any, ...] | None:
    """Each example's own `calls.gradients`. `axes` covers the arguments and then the cotangents."""
    own, of_cotangents = axes[: len(arguments)], axes[len(arguments) :]
    if not _can_batch(op, arguments, own):
        return None
    varied = [n for n, a in enumerate(arguments) if wanted[n] and calls.is_array(a)]
    if not varied:
        return (None,) * len(arguments)
    batch = _Batch(calls, op, arguments, own, size, varied)
    if not batch.arrange():
        return None
    arranged = [
        batch.arranged_cotangent(_leading(calls, cotangent, axis, size), number)
        for number, (cotangent, axis) in enumerate(zip(cotangents, of_cotangents, strict=True))
    ]
    gradients = calls.gradients(op, batch.arguments, arranged, wanted)
    return tuple(
        None if gradient is None else reshaped(calls, gradient, (size, *batch.shapes[number]))
        for number, gradient in enumerate(gradients)
    )


def _can_batch(op: Operation, arguments: Sequence[Any], axes: Sequence[int | None]) -> bool:
    # A draw depends on the element's position, and so would on the example's.
    pairs = zip(op.parameters, op.regrouped(axes, arguments), strict=True)
    return not op.seed_numbers and all(_holds_arrays(p) or axis is None for p, axis in pairs)


def _holds_arrays(parameter: Parameter) -> bool:
    return parameter.is_array or parameter.kind == "tensors"


def _leading(calls: Calls, value: Any, axis: int | None, size: Any) -> Any:
    """With the batch first, which an array that has none is broadcast to."""
    if not calls.is_array(value) or axis == 0:
        return value
    if axis is None:
        return call(calls, "broadcast_to", value, (size, *calls.shape(value)))
    return call(calls, "moveaxis", value, (axis,), (0,))


def _by_spec(
    calls: Calls, op: Operation, arguments: Sequence[Any], axes: Sequence[int | None], size: Any
) -> tuple[Any, ...] | None:
    if op.batched is None:
        return None
    given = list(arguments)
    for number, axis in enumerate(op.regrouped(axes, arguments)):
        if number in op.list_numbers:
            pairs = zip(given[number], axis, strict=True)
            given[number] = tuple(_leading(calls, item, own, size) for item, own in pairs)
        elif op.parameters[number].is_array and calls.is_array(value := given[number]):
            # A shared tensor is not broadcast: an adapter would copy a weight for each example.
            is_shared = axis is None
            given[number] = (
                _with_axes(calls, value, 0, 1) if is_shared else _leading(calls, value, axis, size)
            )
    results = op.batched(calls, *given)
    return tuple(
        spread(calls, result, (size, *calls.shape(result)[1:]), calls.device(result))
        for result in (results if op.returns_tuple else [results])
    )


class _Batch:
    """A formula's call on a batch. Operands broadcast from the end, so it goes before all axes."""

    def __init__(
        self,
        calls: Calls,
        op: Operation,
        arguments: Sequence[Any],
        axes: Sequence[int | None],
        size: Any,
        varied: Sequence[int] = (),
    ) -> None:
        """The `varied` arguments get a batch if they have none, as their gradients need one."""
        self.calls, self.op, self.size, self.varied = calls, op, size, varied
        self.arguments = list(arguments)
        self.batched = {n for n, axis in enumerate(axes) if axis is not None} | {*varied}
        self.shapes: dict[int, Shape] = {}  # In one example, of each array operand and each Shape.
        self.merged: Shape | None = None  # The lengths of a row whose axes have been made one.
        for number, parameter in enumerate(op.parameters):
            value = arguments[number]
            if number in self.batched:
                self.arguments[number] = _leading(calls, value, axes[number], size)
                self.shapes[number] = calls.shape(self.arguments[number])[1:]
            elif parameter.is_array and calls.is_array(value):
                self.shapes[number] = calls.shape(value)
            elif parameter.kind == "shape":
                self.shapes[number] = calls.checks_of(op.name).integers(parameter.name, value)

    def arrange(self) -> bool:
        """Make `arguments` those of the one call, if there is one."""
        if self.op.form == "rows":
            return self._arrange_rows()
        if self.op.form == "indexed":
            return self._arrange_indexed()
        rank = max(map(len, self.shapes.values()))
        for number in self.batched:
            self._pad(number, rank)
        return True

    def restored_result(self, result: Any, output: int) -> Any:
        if self.merged is None or self._drops_row(output):
            return result
        lengths = (1,) * len(self.merged) if self.op.per_row[output] else self.merged
        return reshaped(self.calls, result, (*self.calls.shape(result)[:-1], *lengths))

    def arranged_cotangent(self, cotangent: Any, output: int) -> Any:
        if cotangent is None or self.merged is None or self._drops_row(output):
            return cotangent
        shape = self.calls.shape(cotangent)
        first = len(shape) - len(self.merged)
        return reshaped(self.calls, cotangent, (*shape[:first], math.prod(shape[first:])))

    def _drops_row(self, output: int) -> bool:
        return self.op.per_row[output] and not keeps_axes(self.op, self.arguments)

    def _arrange_indexed(self) -> bool:
        ranks = {n: self.op.ranks[self.op.parameters[n].name] for n in self.shapes}
        further = {n: len(self.shapes[n]) - r.axes for n, r in ranks.items() if r.has_batch}
        if not self.batched <= further.keys() or min(further.values()) < 0:
            return False
        for number in self.batched:
            self._pad(number, max(further.values()) + ranks[number].axes)
        return True

    def _arrange_rows(self) -> bool:
        op, place = self.op, axis_number(self.op)
        rows = rows_of(op, self.arguments, self.shapes, self.calls.checks_of(op.name).integers)
        axes, outer = rows.axes, len(rows.outer)
        per_row = [n for n in self.shapes if op.parameters[n].kind == "per_row"]
        elements = [n for n in self.shapes if n not in per_row]
        for number in self.batched & {*per_row}:
            self._pad(number, outer)
        if all(len(self.shapes[n]) <= len(axes) and n not in self.batched for n in elements):
            return True  # The batch is all that tells one row from another.
        if place is not None and op.parameters[place].kind == "axes":
            self.arguments[place] = axes
        elif place is not None:
            self.arguments[place] = axes[0] if len(axes) == 1 else -1
            if len(axes) != 1:
                return self._merge(elements, rows.lengths, outer)
        # With too few axes among the elements, a per-row operand would seem to have kept one.
        for number in self.batched & {*elements} or elements[:1]:
            self._pad(number, outer + len(axes))
        return True

    def _merge(self, elements: Sequence[int], full: Shape, outer: int) -> bool:
        """An Axis can name one axis or all, so a row that is a whole example must become one."""
        count = math.prod(full)
        # The gradient of a broadcast operand must be summed before it is rounded.
        if any(math.prod(self.shapes[n]) != count for n in elements if n in self.varied):
            return False
        for number in elements:
            value, shape = self.arguments[number], self.shapes[number]
            batch = (self.size,) * (number in self.batched)
            if self.op.parameters[number].kind == "shape":
                self.arguments[number] = (count,)
                continue
            if number in self.batched:
                value = _with_axes(self.calls, value, 1, len(full) - len(shape))
            if (1,) * (len(full) - len(shape)) + shape != full:
                value = call(self.calls, "broadcast_to", value, (*batch, *full))
            self.arguments[number] = reshaped(self.calls, value, (*batch, *(1,) * outer, count))
        self.merged = full
        return True

    def _pad(self, number: int, rank: int) -> None:
        """Give an argument `rank` axes after the batch's, with lengths of 1 for the new ones."""
        shape, start = self.shapes[number], int(number in self.batched)
        missing = rank + 1 - start - len(shape)
        if self.op.parameters[number].kind == "shape":
            self.arguments[number] = (1,) * missing + shape
        else:
            self.arguments[number] = _with_axes(self.calls, self.arguments[number], start, missing)


def _with_axes(calls: Calls, array: Any, place: int, count: int) -> Any:
    """A view, and not a call of `reshape`, whose result an adapter would copy."""
    after = len(calls.shape(array)) - place
    return (
        calls.view(array, (_ALL,) * place + (None,) * count + (_ALL,) * after) if count else array
    )
