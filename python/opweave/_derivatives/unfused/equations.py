"""One equation of an indexed formula, for all values of its counters at once.

Every array has an axis for the batch, and then one for each counter. It has length 1 along those
that it does not vary with.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..._dtypes import int64
from ..._row_rule import broadcast_shapes
from ...codegen.autodiff.indexed.totals import Nest
from ...codegen.ir.graph import Action, Node, walk
from ...codegen.ir.indexed.equations import Equation
from ...codegen.ir.indexed.space import Space, kind_of, tested_inputs, totals_in
from ..arrays import call, reshaped, spread
from .evaluator import HOST, Evaluator, dtype_of, identity_of, is_number
from .products import product


@dataclass
class Piece:
    """The elements of a tensor that one equation gives. An array's first axis is the batch."""

    fixed: Mapping[int, int]  # By axis, the literal subscripts. The array lacks those axes.
    array: Any = None
    # While a recurrence is computed, it has instead an array for each step along this axis.
    step_axis: int | None = None
    steps: dict[int, Any] = field(default_factory=dict)


class Tensors(NamedTuple):
    shapes: Mapping[str, Sequence[int]]  # Without the batch.
    pieces: Mapping[str, list[Piece]]  # Those that are known so far.


class EquationEvaluator(Evaluator):
    def __init__(
        self,
        outer: Evaluator,
        space: Space,
        equation: Equation,
        tensors: Tensors,
        known: Mapping[Node, Any],
    ) -> None:
        """`outer` has the attributes and lengths, and `known` the step of a recurrence."""
        super().__init__(outer.calls, outer.op, outer.formula, outer.device)
        self.values.update({**outer.values, **known})
        self.outer, self.space, self.equation = outer, space, equation
        self.tensors, self.known = tensors, known
        self.axes = _axes_of(space, equation)
        self.rank = 1 + max(self.axes.values(), default=0)

    def needs(self, node: Node) -> Iterator[Node]:
        if node.action is Action.TOTAL:
            nest = self._nest(node)
            return iter((*nest.counters, *nest.tests, nest.term))
        return super().needs(node)

    def compute(self, node: Node) -> Any:
        match node.action:
            case Action.COUNTER:
                return self._counter(node)
            case Action.READ:
                return self._read(node)
            case Action.TOTAL:
                return self.as_dtype(self._total(node), dtype_of(node))
        return super().compute(node)

    def spread_over(self, value: Any, counters: Sequence[Node]) -> Any:
        shapes = [self.calls.shape(each) for each in (value, *map(self.value, counters))]
        return spread(self.calls, value, broadcast_shapes([1] * self.rank, *shapes), self.device)

    def where_valid(self, counters: Sequence[Node], tests: Sequence[Node]) -> Any:
        """A range that varies has the length of its longest, and ends within that."""
        conditions = [self.value(test) for test in tests]
        for counter in counters:
            low, high = map(self.value, counter.inputs)
            if not (is_number(low) and is_number(high)):
                conditions.append(self.call("less", self.value(counter), high))
        is_valid = np.True_
        for condition in conditions:
            is_valid = self.call("logical_and", is_valid, condition)
        return is_valid

    def chosen(self, test: Any, value: Any, other: Any) -> Any:
        if is_number(test):
            return value if test else other
        return self.call("where", test, value, other)

    def flat_positions(self, subscripts: Sequence[Any], shape: Sequence[int]) -> Any:
        """In an array of this shape. What is outside is never used, and is moved inside."""
        positions = self._along(0, shape[0]) if shape[0] != 1 else np.int64(0)
        for subscript, length in zip(subscripts, shape[1:], strict=True):
            within = self.call("clip", subscript, 0, length - 1)
            positions = self.call("add", self.call("multiply", positions, length), within)
        return positions

    # Counters

    def _along(self, axis: int, length: int) -> Any:
        numbers = call(self.calls, "arange", length, dtype=int64, device=self.device)
        return reshaped(self.calls, numbers, [length if n == axis else 1 for n in range(self.rank)])

    def _counter(self, counter: Node) -> Any:
        low = self.values[counter.inputs[0]]
        numbers = self._along(self.axes[counter], max(self._longest_range(counter), 0))
        return numbers if is_number(low) and low == 0 else self.call("add", numbers, low)

    def _longest_range(self, counter: Node) -> int:
        low, high = map(self.value, counter.inputs)
        lengths = self.call("subtract", high, low)
        if is_number(lengths) or self.calls.size(lengths) == 0:
            return int(lengths) if is_number(lengths) else 0
        if (longest := self.calls.known(self.call("max", lengths))) is not None:
            return int(longest)
        if all(node.action is not Action.READ for node in walk(counter.inputs)):
            outer = self.outer.nested({})
            outer.calls, outer.device = HOST, "cpu"
            on_host = EquationEvaluator(outer, self.space, self.equation, self.tensors, self.known)
            return on_host._longest_range(counter)
        return self._length_subscripted(counter)

    def _length_subscripted(self, counter: Node) -> int:
        """A range that comes from unknown data is within any axis that it always walks along."""

        def walks(subscript: Node) -> bool:
            moving = [side for side in subscript.inputs if counter in self.space.free(side)]
            is_shifted = subscript.label in ("add", "subtract") and len(moving) == 1
            return subscript is counter or (is_shifted and walks(moving[0]))

        for read in self._read_at_every_turn(counter):
            for subscript, length in zip(read.inputs, self.tensors.shapes[read.label], strict=True):
                if walks(subscript):
                    return length
        return self.count_of(self.value(counter.inputs[1]), "a range that comes from data")

    def _read_at_every_turn(self, counter: Node) -> list[Node]:
        """Or at none, if the loops within it are empty, and then it has no terms either."""
        space, equation = self.space, self.equation

        def is_steady(inner: Node) -> bool:
            return inner is counter or counter not in space.free(inner)

        def is_next_clause(total: Node) -> bool:
            term = total.inputs[0]
            is_alike = term.action is Action.TOTAL and term.label == total.label
            return is_alike and is_steady(term.inputs[1])

        if counter in equation.counters:
            is_regular = equation.condition is space.true and all(map(is_steady, equation.counters))
            terms = [equation.value, *equation.subscripts] if is_regular else []
        else:
            totals = [total for total in totals_in(equation.roots) if total.inputs[1] is counter]
            while totals and all(map(is_next_clause, totals)):
                totals = [total.inputs[0] for total in totals]
            terms = [total.inputs[0] for total in totals]
        always = walk(terms, lambda node: node.action is Action.TOTAL or bool(tested_inputs(node)))
        return [node for node in always if node.action is Action.READ]

    # Totals

    def _nest(self, total: Node) -> Nest:
        if not kind_of(total).startswith("arg"):
            return Nest.of(self.space, total)
        term, counter = total.inputs
        return Nest(self.space, total, (counter,), (self.space.true,), term)

    def _total(self, total: Node) -> Any:
        calls, nest, kind = self.calls, self._nest(total), kind_of(total)
        nothing = identity_of(kind.removeprefix("arg"), nest.term)
        is_valid = self.where_valid(nest.counters, nest.tests)
        terms = self.spread_over(
            self.chosen(is_valid, self.values[nest.term], nothing), nest.counters
        )
        axes = [self.axes[counter] for counter in nest.counters]
        if any(calls.shape(terms)[axis] == 0 for axis in axes):
            return identity_of(kind, total)
        if kind.startswith("arg"):
            found = self.call(kind, terms, axis=axes[0], keepdims=True)
            return self.call("add", found, self.values[nest.counters[0].inputs[0]])
        if kind != "prod" or total.dtype.is_exact:
            return self.call(kind, terms, axis=tuple(axes), keepdims=True)
        for axis in axes:
            last = product(calls, self.call("moveaxis", terms, axis, -1))
            terms = self.call("moveaxis", last, -1, axis)
        return terms

    # Reads

    def _read(self, read: Node) -> Any:
        """Where no piece has the element, it is not used."""
        subscripts, found = [self.values[node] for node in read.inputs], None
        for piece in self.tensors.pieces[read.label]:
            is_there = np.True_
            for axis, position in piece.fixed.items():
                is_there = self.call(
                    "logical_and", is_there, self.call("equal", subscripts[axis], position)
                )
            array = piece.array
            if piece.step_axis is not None:
                step = subscripts[piece.step_axis]
                array = piece.steps.get(int(step)) if is_number(step) else None
            if array is None or (is_number(is_there) and not is_there):
                continue
            left = [
                n for a, n in enumerate(read.inputs) if a not in (*piece.fixed, piece.step_axis)
            ]
            if (value := self._subscripted(array, left)) is not None:
                found = value if found is None else self.chosen(is_there, value, found)
        return dtype_of(read).type(0) if found is None else found

    def _subscripted(self, array: Any, subscripts: Sequence[Node]) -> Any:
        calls = self.calls
        if is_number(array):
            return array
        pairs = list(zip(subscripts, calls.shape(array)[1:], strict=True))
        key = [
            int(self.values[n]) if is_number(self.values[n]) else slice(None) for n in subscripts
        ]
        lowest = (0 if isinstance(index, slice) else index for index in key)
        if not all(0 <= low < length for low, (_, length) in zip(lowest, pairs, strict=True)):
            return None
        varying = [pair for pair in pairs if not is_number(self.values[pair[0]])]
        if len(varying) < len(pairs):
            array = calls.view(array, (slice(None), *key))
        nodes, shape = [node for node, _ in varying], calls.shape(array)
        if len(set(nodes)) == len(nodes) and all(self._spans(*pair) for pair in varying):
            return self._along_counters(array, nodes)
        positions = self.flat_positions([self.values[node] for node in nodes], shape)
        return self.call("take", array, self.spread_over(positions, ()))

    def _spans(self, subscript: Node, length: int) -> bool:
        ends = [self.values[end] for end in subscript.inputs] if subscript in self.axes else []
        return bool(ends) and all(map(is_number, ends)) and ends == [0, length]

    def _along_counters(self, array: Any, counters: Sequence[Node]) -> Any:
        calls, axes = self.calls, [0, *(self.axes[counter] for counter in counters)]
        lengths = dict(zip(axes, calls.shape(array), strict=True))
        if axes != sorted(axes):
            array = self.call("permute_dims", array, tuple(map(axes.index, sorted(axes))))
        return reshaped(calls, array, [lengths.get(axis, 1) for axis in range(self.rank)])


@cache
def _axes_of(space: Space, equation: Equation) -> dict[Node, int]:
    """The equation's own counters come first. Two that never meet can share an axis."""
    nodes = walk(equation.roots)
    meetings = {space.free(node) for node in nodes}
    totals = [node for node in nodes if node.action is Action.TOTAL]
    meetings |= {space.free(total.inputs[0]) | space.free(total.inputs[1]) for total in totals}
    meetings |= {frozenset(Nest.of(space, t).counters) | space.free(t) for t in totals}
    axes = {counter: axis for axis, counter in enumerate(equation.counters, start=1)}
    for counter in (n for n in nodes if n.action is Action.COUNTER and n not in axes):
        taken = {axes.get(other) for each in meetings if counter in each for other in each}
        axes[counter] = next(
            a for a in itertools.count(len(equation.counters) + 1) if a not in taken
        )
    return axes
