"""An indexed formula, one equation after another. A recurrence goes step by step."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._calls import Calls
from ..._operation import Operation
from ..._row_rule import broadcast_shapes
from ...codegen.ir.dimensions import Dimensions
from ...codegen.ir.graph import Action, Node, walk
from ...codegen.ir.indexed.dependence import among, dependences, steps_of, units, within_turn
from ...codegen.ir.indexed.equations import Equation, Role
from ...codegen.on_demand import Formula
from ..arrays import call, positions_in, reshaped, spread
from .equations import EquationEvaluator, Piece, Tensors
from .evaluator import Evaluator, identity_of, is_number


class SystemRun:
    def __init__(
        self, calls: Calls, op: Operation, formula: Formula, given: Mapping[Node, Any], device: str
    ) -> None:
        """`given` has the operands and attributes."""
        assert formula.graph.system
        self.calls, self.device, self.signature = calls, device, formula.signature
        self.system, self.space = formula.graph.system, formula.graph.system.space
        self.outer = Evaluator(calls, op, formula, device)
        self.outer.values.update(given)
        inputs = zip(self.signature.inputs, formula.graph.operands, strict=True)
        operands = {p.name: (given[node], p.dimensions) for p, node in inputs if p.dimensions}
        arrays = {name: pair for name, pair in operands.items() if not is_number(pair[0])}
        self._find_lengths(arrays)
        self.tensors = Tensors(
            {
                t.name: [int(self.outer.value(n)) for n in t.shape]
                for t in self.system.tensors.values()
            },
            defaultdict(list),
        )
        self.batch = broadcast_shapes(*(self._batch_of(*pair) for pair in arrays.values()))
        for tensor in self.system.of_role(Role.INPUT):
            if tensor.name not in operands:  # The positions, for a seed.
                array = positions_in(calls, [math.prod(self.batch)], device)
            else:
                array = self._by_subscripts(tensor.name, *operands[tensor.name])
            self.tensors.pieces[tensor.name].append(Piece({}, array))

    def outputs(self) -> list[Any]:
        equations = self.system.equations
        links = dependences(equations)
        for unit in units(equations, links):
            if among(unit, links):
                self._recur(unit)
            elif unit[0].update:
                self._update(unit[0])
            else:
                self._piece_of(unit[0]).array = self._defined(unit[0], {})
        pairs = zip(self.signature.outputs, self.signature.output_dimensions, strict=True)
        return [self._output(name, dimensions) for name, dimensions in pairs]

    # Shapes

    def _find_lengths(self, arrays: Mapping[str, tuple[Any, Dimensions]]) -> None:
        """As csrc/core/nest_rule.h does. The op has taken the call, so they agree."""
        values, axes = self.outer.values, []
        for name, (array, dimensions) in arrays.items():
            nodes, shape = iter(self.system.tensors[name].shape), self.calls.shape(array)
            own = zip(dimensions.axes, shape[len(shape) - len(dimensions.axes) :], strict=True)
            axes += [([next(nodes) for _ in parts], int(length)) for parts, length in own]

        def is_known(length: Node) -> bool:
            return all(n in values for n in walk([length]) if n.action is Action.ATTRIBUTE)

        for _ in axes:
            for parts, length in sorted(axes, key=lambda axis: len(axis[0])):
                match [part for part in parts if not is_known(part)]:
                    case [unknown] if unknown.action is Action.ATTRIBUTE:
                        others = math.prod(
                            int(self.outer.value(p)) for p in parts if p is not unknown
                        )
                        if others:
                            values[unknown] = np.int64(length // others)
        for unfixed in self.system.lengths:
            values.setdefault(unfixed, np.int64(0))

    def _batch_of(self, array: Any, dimensions: Dimensions) -> tuple[int, ...]:
        shape = self.calls.shape(array)
        return shape[: len(shape) - len(dimensions.axes)]

    def _by_subscripts(self, name: str, array: Any, dimensions: Dimensions) -> Any:
        """With an axis for the batch, of length 1 if that shares it, and one for each subscript."""
        if is_number(array):
            return array
        calls, own = self.calls, self._batch_of(array, dimensions)
        if math.prod(own) != 1:
            own, axes = self.batch, calls.shape(array)[len(own) :]
            array = spread(calls, array, (*own, *axes), self.device)
        return reshaped(calls, array, (math.prod(own), *self.tensors.shapes[name]))

    def _output(self, name: str, dimensions: Dimensions) -> Any:
        lengths, batch = iter(self.tensors.shapes[name]), self.batch if dimensions.has_batch else ()
        shape = [math.prod(next(lengths) for _ in parts) for parts in dimensions.axes]
        whole = (math.prod(batch), *self.tensors.shapes[name])
        spread_out = spread(self.calls, self._whole(name), whole, self.device)
        return reshaped(self.calls, spread_out, (*batch, *shape))

    # Equations

    def _evaluator(self, equation: Equation, known: dict[Node, Any]) -> EquationEvaluator:
        return EquationEvaluator(self.outer, self.space, equation, self.tensors, known)

    def _piece_of(self, equation: Equation) -> Piece:
        literals = (
            pair for pair in enumerate(equation.subscripts) if pair[1] not in equation.counters
        )
        piece = Piece({axis: int(self.outer.value(node)) for axis, node in literals})
        self.tensors.pieces[equation.target].append(piece)
        return piece

    def _defined(self, equation: Equation, known: dict[Node, Any]) -> Any:
        """With an axis for the batch, and one for each counter that is not `known`."""
        counters = [counter for counter in equation.counters if counter not in known]
        evaluator = self._evaluator(equation, known)
        value = evaluator.spread_over(evaluator.value(equation.value), counters)
        shape = self.calls.shape(value)
        return reshaped(
            self.calls, value, [shape[0], *(shape[evaluator.axes[c]] for c in counters)]
        )

    def _whole(self, name: str) -> Any:
        """From then on it is one piece."""
        pieces, tensor = self.tensors.pieces[name], self.system.tensors[name]
        if len(pieces) > 1 or pieces[0].fixed:
            counters = self.space.counters_over(tensor.shape)
            read = self.space.read(name, tensor.dtype, counters)
            copy = Equation(name, counters, read, counters, self.space.true)
            pieces[:] = [Piece({}, self._defined(copy, {}))]
        return pieces[0].array

    def _recur(self, cycle: Sequence[Equation]) -> None:
        calls, links = self.calls, dependences(self.system.equations)
        steps = steps_of(self.space, cycle, links)
        assert steps
        order = [unit[0] for unit in units(cycle, within_turn(self.space, steps, links))]
        pieces = {equation: self._piece_of(equation) for equation in order}
        for equation, piece in pieces.items():
            piece.step_axis = equation.subscripts.index(steps.counters[equation])
        turns = range(int(self.outer.value(steps.counters[order[0]].inputs[1])))
        for turn in turns if steps.direction >= 0 else reversed(turns):
            for equation, piece in pieces.items():
                piece.steps[turn] = self._defined(
                    equation, {steps.counters[equation]: np.int64(turn)}
                )
        for equation, piece in pieces.items():
            if turns:
                shape = broadcast_shapes(*map(calls.shape, piece.steps.values()))
                slabs = [spread(calls, piece.steps[turn], shape, self.device) for turn in turns]
                axis = 1 + equation.counters.index(steps.counters[equation])
                piece.array = call(calls, "stack", slabs, axis=axis)
            else:
                piece.array = self._defined(equation, {})
            piece.step_axis = None

    def _update(self, equation: Equation) -> None:
        calls, name, kind = self.calls, equation.target, equation.update
        before, evaluator = self._whole(name), self._evaluator(equation, {})
        if calls.size(before) == 0:
            return
        is_valid = evaluator.where_valid(equation.counters, [equation.condition])
        terms = evaluator.chosen(
            is_valid, evaluator.value(equation.value), identity_of(kind, equation.value)
        )
        subscripts = list(map(evaluator.value, equation.subscripts))
        shapes = [
            calls.shape(each)
            for each in (evaluator.spread_over(terms, equation.counters), *subscripts)
        ]
        (batch,) = broadcast_shapes(calls.shape(before)[:1], broadcast_shapes(*shapes)[:1])
        shape = (batch, *self.tensors.shapes[name])
        positions = evaluator.flat_positions(subscripts, shape)
        points = broadcast_shapes(*shapes, calls.shape(positions))
        flat = (
            reshaped(calls, spread(calls, each, lengths, self.device), [math.prod(lengths)])
            for each, lengths in [(before, shape), (positions, points), (terms, points)]
        )
        after = call(calls, "index_add", *flat) if kind == "sum" else self._extremes(kind, *flat)
        self.tensors.pieces[name][0].array = reshaped(calls, after, shape)

    def _extremes(self, kind: str, before: Any, positions: Any, terms: Any) -> Any:
        """The largest or smallest of what meets at each position. Ties share its derivative."""
        op, calls = self.outer.call, self.calls
        places = positions_in(calls, calls.shape(before), self.device)
        positions = call(calls, "concat", [places, positions])
        terms = call(calls, "concat", [before, terms])
        constants = op("stop_gradient", terms)
        by_value = op("argsort", constants, descending=kind == "min")
        order = op("take", by_value, op("argsort", op("take", positions, by_value)))
        ends = op("searchsorted", op("take", positions, order), places, side="right")
        best = op("take", constants, op("take", order, op("subtract", ends, 1)))
        if calls.dtype(best).kind in "biu":
            return best
        is_chosen, zeros = (
            op("equal", constants, op("take", best, positions)),
            op("zeros_like", best),
        )
        counts = op("index_add", zeros, positions, op("astype", is_chosen, calls.dtype(best)))
        moves = op("logical_and", is_chosen, op("isfinite", constants))
        changes = op(
            "index_add", zeros, positions, op("where", moves, op("subtract", terms, constants), 0)
        )
        return op("add", best, op("divide", changes, op("maximum", counts, 1)))
