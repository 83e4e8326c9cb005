"""Evaluates an indexed formula with NumPy, as Python would with its loops written out.

It shares no code with the generator, and knows nothing of recurrences: an element is computed
when all that it reads has been.
"""

import ast
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arithmetic import Arithmetic
from ..control import Place
from ..description import Arguments, Op
from ..draws import Stream
from ..dtypes import BOOL, INT64, Array, DType
from ..evaluation import Formula, as_parameter, attributes_of, stored
from ..formula_values import ELEMENT, Value, attribute, meeting
from ..values import Shape
from .points import Points, check_size, spread, taken, turns_of
from .reductions import Reducer
from .shapes import batch_of, items_of, lengths_in, shapes_of
from .statements import Block, Definition, Equation, Update, name_of, statements_of, subscripts_of

_ARITHMETIC = ("+", "-", "*", "/", "//", "%", "**")
_NOWHERE = np.zeros(0, INT64)


@dataclass(frozen=True)
class Reading:
    results: tuple[Array, ...]  # They mean nothing if there are faults.
    faults: list[Exception]  # The op must raise one of these, if there are any.

    def results_or_raise(self) -> tuple[Array, ...]:
        if self.faults:
            raise self.faults[0]
        return self.results


def read(
    op: Op,
    arguments: Arguments,
    *,
    precise: bool = False,
    smooth: bool = False,
    reordering: int | None = None,
) -> Reading:
    """As `evaluate`. With a seed in `reordering`, sums err as they might in another order."""
    shapes, dtype = shapes_of(op), op.working_dtype(arguments)
    try:
        lengths = lengths_in(op, arguments)
        batch = np.broadcast_shapes(
            *(batch_of(arguments[name], stated) for name, stated in shapes.operands.items())
        )
        tensors = {
            name: _Tensor(definition, definition.dimensions.split_shape(lengths), math.prod(batch))
            for name, definition in statements_of(op, dtype).tensors.items()
        }
    except ValueError as fault:
        return Reading((), [fault])
    reducer = Reducer(Arithmetic((0,), precise, smooth), reordering)
    formula = _IndexedFormula(reducer, op, arguments, lengths, batch, tensors)
    results = tuple(
        stored(value, arguments, dtype, precise).reshape((*batch, *stated.shape(lengths)))
        for value, stated in zip(formula.outputs(), shapes.outputs.values(), strict=True)
    )
    return Reading(results, formula.faults)


@dataclass(frozen=True)
class _Operand:
    shape: Shape
    starts: Array  # Where each batch element's part of it begins.


class _Tensor:
    """An output or a declared tensor, for the whole batch, in row-major order."""

    def __init__(self, definition: Definition, shape: Shape, batch_size: int) -> None:
        check_size(batch_size * math.prod(shape))
        self.definition, self.shape = definition, shape
        self.starts = np.arange(batch_size) * math.prod(shape)
        self.is_known = np.zeros(batch_size * math.prod(shape), bool)
        self.elements: Value | None = None  # Until its dtype is known.


class _NotYetError(Exception):
    def __init__(self, tensor: _Tensor, places: Array) -> None:
        self.tensor, self.places = tensor, places


class _IndexedFormula(Formula):
    """It goes on past a fault, with zeros, since the op may meet any of several first."""

    def __init__(
        self,
        reducer: Reducer,
        op: Op,
        arguments: Arguments,
        lengths: dict[str, int],
        batch: Shape,
        tensors: dict[str, _Tensor],
    ) -> None:
        arithmetic, dtype = reducer.arithmetic, op.working_dtype(arguments)
        counts = {n: replace(arithmetic.count, array=np.asarray(v)) for n, v in lengths.items()}
        scope = counts | attributes_of(op, arguments, arithmetic)
        scope |= {name: Stream.of(arguments[name], _NOWHERE) for name in op.named("Seed")}
        self.operands = {}
        for name, stated in shapes_of(op).operands.items():
            given = arguments[name]
            array = np.zeros(0, op.fixed.get(name, dtype)) if given is None else given
            elements = arithmetic.typed(np.ravel(array), array.dtype, level=ELEMENT)
            scope[name] = as_parameter(op, name, given, replace(elements, is_rounded=True))
            shape = () if given is None else stated.split_shape(lengths)
            own = batch_of(given, stated)
            starts = np.arange(math.prod(own)).reshape(own) * math.prod(shape)
            self.operands[name] = _Operand(shape, np.broadcast_to(starts, batch).ravel())
        super().__init__(arithmetic, op, dtype, scope)
        self.reducer, self.tensors, self.batch_size = reducer, tensors, math.prod(batch)
        self.statements = statements_of(op, dtype)
        self.points = Points(_NOWHERE)
        self.faults: list[Exception] = []
        self._is_in_position = False
        self._remembered: dict[tuple[ast.expr, bytes], Any] = {}

    def outputs(self) -> tuple[Value, ...]:
        self._find_dtypes()
        for tensor in self.tensors.values():
            self._complete(tensor)
        for block in self.statements.assertions:
            self._value_at(Points(np.arange(self.batch_size)), block)
        self.faults += filter(None, [self.control.refusal])
        found = (self.tensors[name].elements for name in shapes_of(self.op).outputs)
        return tuple(elements for elements in found if elements)

    def value_of(self, node: ast.expr) -> Any:
        value = self._as_written(node)
        is_read = isinstance(node, ast.Name | ast.Subscript) and isinstance(value, Value)
        if (
            self._is_in_position
            and is_read
            and value.dtype.kind in "iu"
            and value.dtype.itemsize < 8
        ):
            return self.arithmetic.cast(value, INT64)
        return value

    def _as_written(self, node: ast.expr) -> Any:
        match node:
            case Block():
                return self._block(node)
            case ast.Name(name) if name in self.points.names:
                return self.points.names[name]
            case ast.Name(name) | ast.Subscript(ast.Name(name)):
                if name in self.statements.abbreviations:
                    return self._abbreviation(name, subscripts_of(node))
                if name in self.tensors:
                    return self._element_of_tensor(node)
                if name in self.operands:
                    return self._element_of_operand(node)
            case ast.Compare(ast.Name(name), [ast.Is() | ast.IsNot()]) if name in self.operands:
                with self._at(Points(_NOWHERE)):
                    return super().value_of(node)
            case ast.Call(ast.Name(name), [ast.GeneratorExp() | ast.ListComp() as terms], keywords):
                return self._reduction(name, terms, [keyword.value for keyword in keywords])
            case ast.Call(ast.Name("where"), [test, chosen, other]):
                return self._choice(self.value_of(test), chosen, other)
        return super().value_of(node)

    def _operate(self, symbol: str, values: list[Value]) -> Any:
        is_guessing = any(tensor.elements is None for tensor in self.tensors.values())
        if is_guessing and symbol in _ARITHMETIC:
            # A tensor that is read before its dtype is known has turned out to be no bool.
            values = [attribute(0) if v.is_number and v.dtype == BOOL else v for v in values]
        return super()._operate(symbol, values)

    def _dtype_named(self, node: ast.expr) -> DType:
        with self._at(self.points.at(_NOWHERE)):
            return super()._dtype_named(node)

    @contextmanager
    def _at(self, points: Points) -> Iterator[None]:
        before, self.points = self.points, points
        try:
            yield
        finally:
            self.points = before

    def _value_at(self, points: Points, node: ast.expr) -> Any:
        with self._at(points):
            return self.value_of(node)

    def _integers(self, node: ast.expr) -> Array:
        outer, self._is_in_position = self._is_in_position, True
        try:
            return self.points.each(self.arithmetic.cast(self.value_of(node), INT64).array)
        finally:
            self._is_in_position = outer

    def _subscript(self, positions: Array) -> Value:
        return replace(self.arithmetic.index, array=positions)

    def _truths(self, test: Value) -> Array:
        return self.points.each(self.arithmetic.cast(test, BOOL).array)

    # Choices.

    def _logic(self, node: ast.expr) -> Any:
        match node:
            case ast.IfExp(condition, chosen, other):
                test = self.value_of(condition)
                if test.literal is not None:
                    return self.value_of(chosen if test.literal else other)
                return self._choice(test, chosen, other)
            case ast.BoolOp(connective, [head, *tail]) if tail:
                first, is_and = self.value_of(head), isinstance(connective, ast.And)
                if first.literal is (not is_and):
                    return first
                rest = self._only_where(self._truths(first) == is_and, ast.BoolOp(connective, tail))
                name = "bitwise_and" if is_and else "bitwise_or"
                return self.arithmetic.apply(name, first, rest) if first.literal is None else rest
        return super()._logic(node)

    def _choice(self, test: Value, chosen: ast.expr, other: ast.expr) -> Value:
        holds = self._truths(test)
        sides = self._only_where(holds, chosen), self._only_where(~holds, other)
        return self.arithmetic.apply("where", self.arithmetic.cast(test, BOOL), *sides)

    def _only_where(self, mask: Array, node: ast.expr) -> Value:
        return spread(self._value_at(self.points.at(mask), node), mask)

    # Lines that assign values.

    def _block(self, block: Block) -> tuple[Value | None, ...]:
        outer, self._is_in_position = (self.place, self._is_in_position), False
        try:
            starts = {name: self.value_of(node) for name, node in block.starts.items()}
            place = Place({**self.points.names, **starts}, np.ones(len(self.points), BOOL))
            return tuple(map(self.control.run([block.line], place).get, block.names))
        finally:
            self.place, self._is_in_position = outer

    def value_in(self, place: Place, node: ast.expr) -> Any:
        """A line that an element does not reach reads nothing."""
        self.place, mask = place, self.points.each(place.is_reached)
        points = replace(self.points, names=place.names).counting(*place.counters)
        value = self._value_at(points.at(mask), node)
        if isinstance(value, tuple):
            return tuple(spread(part, mask) for part in value)
        return spread(value, mask)

    def counts_positions(self, loop: ast.For) -> bool:
        named = (node for line in loop.body for node in ast.walk(line))
        return any(isinstance(node, ast.Subscript | ast.GeneratorExp) for node in named)

    def _at_mention(self, stream: Stream, mention: int) -> Stream:
        points = self.points
        positions = points.batch if points.places is None else points.places
        return replace(stream, positions=positions).at(mention, points.counters)

    # Reads.

    def _places(self, name: str, subscripts: list[ast.expr]) -> tuple[Array, Array]:
        """Which points lie inside the tensor, and the places of those in its elements."""
        tensor = self.tensors.get(name) or self.operands[name]
        places, is_inside = np.zeros(len(self.points), INT64), np.ones(len(self.points), bool)
        # A read for its dtype alone may have no subscripts, and an absent operand has no shape.
        for subscript, length in zip(subscripts, tensor.shape, strict=False):
            positions = self._integers(subscript) + length * _is_negative_literal(subscript)
            is_inside &= (positions >= 0) & (positions < length)
            places = places * length + positions
        if not is_inside.all():
            self.faults.append(IndexError(f"a position is outside {name}"))
        return is_inside, (tensor.starts[self.points.batch] + places)[is_inside]

    def _element_of_operand(self, node: ast.expr) -> Value:
        is_inside, places = self._places(name_of(node), subscripts_of(node))
        return spread(taken(self.scope[name_of(node)], places), is_inside)

    def _element_of_tensor(self, node: ast.expr) -> Value:
        tensor = self.tensors[name_of(node)]
        if tensor.elements is None:
            return attribute(False)  # A number of the lowest kind leaves the dtype to the rest.
        is_inside, places = self._places(name_of(node), subscripts_of(node))
        if len(missing := places[~tensor.is_known[places]]):
            raise _NotYetError(tensor, np.unique(missing))
        return spread(taken(tensor.elements, places), is_inside)

    def _abbreviation(self, name: str, subscripts: list[ast.expr]) -> Value:
        equation = self.statements.abbreviations[name]
        if subscripts:
            pairs = zip(equation.subscripts, subscripts, strict=True)
            names = {name_of(own): self._subscript(self._integers(given)) for own, given in pairs}
            counters = tuple(value.array for value in names.values())
            return self._right_side(equation, Points(self.points.batch, names, counters))
        batch, owners = np.unique(self.points.batch, return_inverse=True)
        if (key := (equation.value, batch.tobytes())) not in self._remembered:
            self._remembered[key] = self._value_at(Points(batch), equation.value)
        value = self._remembered[key]
        return taken(value[equation.output] if isinstance(value, tuple) else value, owners)

    def _right_side(self, equation: Equation, points: Points) -> Value:
        value: Value | tuple[Value, ...] = self._value_at(points, equation.value)
        return value[equation.output] if isinstance(value, tuple) else value

    # Loops.

    def _loop(self, target: ast.expr, sequence: ast.expr) -> tuple[Points, Array]:
        """The turns of a loop at each point, and the point that each turn is of."""
        if isinstance(sequence, ast.Call):
            bounds = [self._integers(bound) for bound in sequence.args[:2]]
            start, stop = bounds if len(bounds) == 2 else (np.zeros_like(bounds[0]), bounds[0])
            step = ast.literal_eval(sequence.args[2]) if len(sequence.args) == 3 else 1
            owners, turns = turns_of(np.maximum(-((start - stop) // step), 0))
            turns = start[owners] + step * turns
            counter = self._subscript(turns)
        else:
            items = [self.value_of(item) for item in items_of(sequence)]
            owners, turns = turns_of(np.full(len(self.points), len(items)))
            *others, counter = (taken(item, owners) for item in items)
            for turn, item in enumerate(others):
                is_turn = Value(turns == turn, BOOL, ELEMENT)
                counter = self.arithmetic.apply("where", is_turn, item, counter)
        return self.points.at(owners).naming(name_of(target), counter).counting(turns), owners

    def _reduction(
        self, name: str, generator: ast.GeneratorExp | ast.ListComp, initial: list[ast.expr]
    ) -> Value:
        arithmetic, owners = self.arithmetic, np.arange(len(self.points))
        with self._at(self.points):
            for clause in generator.generators:
                self.points, inner = self._loop(clause.target, clause.iter)
                owners = owners[inner]
                for test in clause.ifs:
                    holds = self._truths(self.value_of(test))
                    self.points, owners = self.points.at(holds), owners[holds]
            terms = self.terms_of(name, self.value_of(generator.elt))
            terms = replace(terms, array=self.points.each(terms.array))
        counts = np.bincount(owners, minlength=len(self.points))
        if initial:
            start = self.value_of(initial[0])
            terms = arithmetic.promote(terms, meeting([terms, start]))
            return arithmetic.apply(f"{name}imum", self.reducer.reduce(name, terms, counts), start)
        if name.endswith(("max", "min")) and not counts.all():
            self.faults.append(ValueError(f"{name} of nothing"))
        return self.reducer.reduce(name, terms, counts)

    # Tensors.

    def _find_dtypes(self) -> None:
        """By evaluating each definition at no points, until what a recurrence reads is settled."""
        is_settled = False
        while not is_settled:
            is_settled = True
            for tensor in self.tensors.values():
                self._remembered.clear()
                dtype = self._dtype_of(tensor)
                if tensor.elements is None or tensor.elements.dtype != dtype:
                    zeros = np.zeros(tensor.is_known.shape, BOOL)
                    tensor.elements = self.arithmetic.typed(zeros, dtype, level=ELEMENT)
                    is_settled = False
        self._remembered.clear()

    def _dtype_of(self, tensor: _Tensor) -> DType:
        definition = tensor.definition
        values = [self._equation(tensor, each, _NOWHERE)[1] for each in definition.equations]
        values += [self._update(each, _NOWHERE)[1] for each in definition.updates]
        dtype = meeting(values, self.dtype)
        is_added = any(update.fold == "sum" for update in definition.updates)
        is_count = is_added and dtype.kind in "iu" and all(value.is_number for value in values)
        return INT64 if is_count else dtype

    def _complete(self, tensor: _Tensor) -> None:
        """A stack stands in for recursion, which would go as deep as a recurrence is long."""
        wanted = [(tensor, np.arange(len(tensor.is_known)))]
        element_count = sum(len(each.is_known) for each in self.tensors.values())
        while wanted:
            assert len(wanted) <= element_count + 1, "an element depends on itself"
            tensor, places = wanted[-1]
            try:
                self._compute(tensor, places[~tensor.is_known[places]])
                wanted.pop()
            except _NotYetError as missing:
                wanted.append((missing.tensor, missing.places))

    def _compute(self, tensor: _Tensor, places: Array) -> None:
        definition = tensor.definition
        assert tensor.elements
        if definition.updates:
            if tensor.is_known.any():
                return
            places = np.arange(len(tensor.is_known))
        for equation in definition.equations:
            covered, value = self._equation(tensor, equation, places)
            tensor.elements.array[covered] = self._as_elements(tensor, value, len(covered))
            tensor.is_known[covered] = not definition.updates
        if definition.updates:
            tensor.elements.array[:] = self._scattered(tensor)
            tensor.is_known[:] = True

    def _as_elements(self, tensor: _Tensor, value: Value, count: int) -> Array:
        assert tensor.elements
        value = self.arithmetic.promote(value, tensor.elements.dtype)
        if value.fault and count:
            self.faults.append(value.fault)
        return np.broadcast_to(value.array, count)

    def _equation(self, tensor: _Tensor, equation: Equation, places: Array) -> tuple[Array, Value]:
        """Those of the places that it covers, and its value there."""
        batch, *positions = np.unravel_index(places, (self.batch_size, *tensor.shape))
        names, is_covered = {}, np.ones(len(places), bool)
        for subscript, along, size in zip(
            equation.subscripts, positions, tensor.shape, strict=True
        ):
            if isinstance(subscript, ast.Name):
                names[subscript.id] = self._subscript(along)
            else:
                wanted = ast.literal_eval(subscript)
                is_covered &= along == wanted + size * (wanted < 0)
        points = Points(batch, names, places=places).at(is_covered)
        return places[is_covered], self._right_side(equation, points)

    def _update(self, update: Update, batch: Array) -> tuple[Array, Value]:
        """The places that it changes, in order, and what it brings to each."""
        shape = self.tensors[update.target].shape
        with self._at(Points(batch)):
            for clause in update.clauses:
                if isinstance(clause, ast.For):
                    self.points, _ = self._loop(clause.target, clause.iter)
                elif isinstance(clause, ast.Assign):
                    values = self.value_of(clause.value)
                    values = values if isinstance(values, tuple) else (values,)
                    for target, value in zip(items_of(clause.targets[0]), values, strict=True):
                        if value is not None:
                            self.points = self.points.naming(name_of(target), value)
                else:
                    self.points = self.points.at(self._truths(self.value_of(clause)))
            for subscript, length in zip(update.subscripts, shape, strict=True):
                if isinstance(subscript, ast.Name) and not self._is_bound(subscript.id):
                    whole_axis = ast.Call(ast.Name("range"), [ast.Constant(length)], [])
                    self.points, _ = self._loop(subscript, whole_axis)
            is_inside, places = self._places(update.target, update.subscripts)
            return places, taken(self.value_of(update.value), is_inside)

    def _is_bound(self, name: str) -> bool:
        scopes = self.points.names, self.scope, self.tensors, self.statements.abbreviations
        return any(name in scope for scope in scopes)

    def _scattered(self, tensor: _Tensor) -> Array:
        assert tensor.elements
        places, terms = [np.arange(len(tensor.is_known))], [tensor.elements.array]
        for update in tensor.definition.updates:
            changed, value = self._update(update, np.arange(self.batch_size))
            places.append(changed)
            terms.append(self._as_elements(tensor, value, len(changed)))
        owners = np.concatenate(places)
        in_order = np.concatenate(terms)[np.argsort(owners, kind="stable")]
        return self.reducer.fold(tensor.definition.updates[0].fold, in_order, np.bincount(owners))


def _is_negative_literal(node: ast.expr) -> bool:
    match node:
        case ast.UnaryOp(ast.USub(), ast.Constant(int(size))):
            return size > 0
    return False
