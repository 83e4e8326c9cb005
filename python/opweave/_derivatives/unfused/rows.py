"""Elementwise and row formulas. A row's axes become one last axis, which a row's value keeps."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..._calls import Calls
from ..._dtypes import int64
from ..._operation import Operation
from ..._row_rule import keeps_axes, rows_of
from ...codegen.ir.graph import Action, Level, Node
from ...codegen.ir.marks import Picked
from ...codegen.on_demand import Formula
from ..arrays import call, positions_in, reshaped, spread
from .evaluator import Evaluator, dtype_of, identity_of, is_number
from .products import product, running_product


class RowLayout:
    """An elementwise formula has no axes, and nothing is moved."""

    def __init__(self, calls: Calls, op: Operation, arguments: Sequence[Any], device: str) -> None:
        self.calls, self.device, self.has_rows = calls, device, op.form == "rows"
        pairs, checks = list(zip(op.parameters, arguments, strict=True)), calls.checks_of(op.name)
        shapes = {
            number: calls.shape(argument) if p.is_array else checks.integers(p.name, argument)
            for number, (p, argument) in enumerate(pairs)
            if p.is_array or p.kind == "shape"
        }
        rows = rows_of(op, arguments, shapes, checks.integers)
        self.full, self.axes, self.lengths, self.rows = *rows, rows.lengths, rows.outer
        self.count = math.prod(self.lengths)
        self.keepdims = keeps_axes(op, arguments)
        self.has_initial = op.takes_initial and any(
            p.name == "include_initial" and a for p, a in pairs
        )

    @property
    def keeps_order(self) -> bool:
        return self.axes == self._last_axes

    def shape(self, per_row: bool = False) -> tuple[Any, ...]:
        """Of what is arranged."""
        return (*self.rows, 1 if per_row else self.count) if self.has_rows else self.rows

    def arranged(self, value: Any, per_row: bool = False) -> Any:
        calls = self.calls
        if not self.has_rows or is_number(value):
            return value
        if per_row:
            return reshaped(calls, value, (*calls.shape(value), 1))
        value = spread(calls, value, self.full, self.device)
        if not self.keeps_order:
            value = call(calls, "moveaxis", value, self.axes, self._last_axes)
        return reshaped(calls, value, self.shape())

    def restored(self, value: Any, per_row: bool = False) -> Any:
        calls = self.calls
        value = spread(calls, value, self.shape(per_row), self.device)
        value = reshaped(calls, value, self.rows if per_row else (*self.rows, *self.lengths))
        if per_row or self.keeps_order:
            return value
        return call(calls, "moveaxis", value, self._last_axes, self.axes)

    def arranged_output(self, value: Any, per_row: bool) -> Any:
        if per_row:
            return reshaped(self.calls, value, self.shape(per_row))
        return self.arranged(self._part(value, slice(1, None)) if self.has_initial else value)

    def restored_output(self, value: Any, per_row: bool) -> Any:
        calls, value = self.calls, self.restored(value, per_row)
        kept = [1 if n in self.axes else self.full[n] for n in range(-len(self.full), 0)]
        if self.has_initial:  # Only the derivatives are read, so any constant will do.
            initial = call(calls, "zeros", kept, dtype=calls.dtype(value), device=self.device)
            return call(calls, "concat", [initial, value], axis=self.axes[0])
        return reshaped(calls, value, kept) if per_row and self.keepdims else value

    @property
    def _last_axes(self) -> tuple[int, ...]:
        return tuple(range(-len(self.axes), 0))

    def _part(self, value: Any, part: slice) -> Any:
        every = range(-len(self.full), 0)
        return self.calls.view(value, tuple(part if n in self.axes else slice(None) for n in every))


class RowEvaluator(Evaluator):
    def __init__(self, calls: Calls, op: Operation, formula: Formula, layout: RowLayout) -> None:
        super().__init__(calls, op, formula, layout.device)
        self.layout = layout
        self.positions = formula.graph.positions
        self.row_sums: Mapping[Node, tuple[str, Sequence[Node]]] = {}
        self.values[self.builder.graph.count] = np.int64(layout.count)

    def needs(self, node: Node) -> Iterator[Node]:
        return iter(self.row_sums[node][1]) if node in self.row_sums else super().needs(node)

    def compute(self, node: Node) -> Any:
        calls, layout = self.calls, self.layout
        if node is self.positions:
            return layout.arranged(positions_in(calls, layout.full, self.device))
        if node in self.row_sums:
            return self._row_sum(self.row_sums[node][0], *map(self._whole_rows, self.needs(node)))
        match node.action:
            case Action.INDEX:
                return call(calls, "arange", layout.count, dtype=int64, device=self.device)
            case Action.FOLD:
                return self.as_dtype(self._fold(node), dtype_of(node))
            case Action.SCAN if node.label == "prod" and not node.dtype.is_exact:
                return running_product(calls, self._whole_rows(node.inputs[0]))
            case Action.SCAN:
                rows = self._whole_rows(node.inputs[0])
                return self.as_dtype(
                    self.call(f"cumulative_{node.label}", rows, axis=-1), dtype_of(node)
                )
            case Action.GATHER:
                return self._gathered(*node.inputs)
        return super().compute(node)

    def called(self, mark: Node) -> tuple[Any, ...]:
        if isinstance(origin := self.builder.marks.of(mark).origin, Picked):
            self.value(origin.position)
            return (self._gathered(mark.inputs[0], origin.position),)
        return super().called(mark)

    def call_inlined(self, callee: Operation, arguments: dict[str, Any]) -> tuple[Any, ...]:
        calls, layout, given = self.calls, self.layout, dict(arguments)
        if callee.seed_numbers and not layout.keeps_order:
            return super().call_inlined(callee, arguments)
        # A draw depends on the shape, and so does whatever goes along the row.
        needs_shape = callee.form == "rows" or callee.seed_numbers
        for parameter in callee.parameters:
            value, name = given.get(parameter.name), parameter.name
            if parameter.kind in ("axis", "axes"):
                given[name] = -1
            elif parameter.kind == "shape":
                given[name] = layout.shape()
            elif parameter.kind == "per_row" and calls.is_array(value):
                given[name] = layout.restored(value, per_row=True)
            elif parameter.is_array and needs_shape and value is not None:
                given[name] = spread(calls, value, layout.shape(), self.device)
        fixed = {"keepdims": True} | ({"include_initial": False} if callee.takes_initial else {})
        results = self.run(callee, given | fixed)
        pairs = zip(results, callee.per_row, strict=True)
        return tuple(reshaped(calls, r, layout.shape(True)) if drops else r for r, drops in pairs)

    def _whole_rows(self, node: Node) -> Any:
        return spread(self.calls, self.values[node], self.layout.shape(), self.device)

    def _fold(self, node: Node) -> Any:
        if self.layout.count == 0:
            return identity_of(node.label, node)
        rows = self._whole_rows(node.inputs[0])
        if node.label == "prod" and not node.dtype.is_exact:
            return product(self.calls, rows)
        return self.call(node.label, rows, axis=-1, keepdims=True)

    def _row_sum(self, name: str, terms: Any, positions: Any = None) -> Any:
        if name == "suffix_sum":
            total = self.call("cumulative_sum", self.call("flip", terms, axis=-1), axis=-1)
            return self.call("flip", total, axis=-1)
        within, is_inside = self._clipped(positions)
        zeros = self.call("zeros_like", terms)
        return self.call("scatter_add", zeros, within, self.call("where", is_inside, terms, 0))

    def _gathered(self, source: Node, position: Node) -> Any:
        missing = dtype_of(source).type(0 if source.dtype.is_exact else np.nan)
        if self.layout.count == 0:
            return missing
        shape = self.layout.shape(per_row=position.level < Level.ELEMENT)
        within, is_inside = self._clipped(
            spread(self.calls, self.values[position], shape, self.device)
        )
        found = self.call("take_along_axis", self._whole_rows(source), within)
        return self.call("where", is_inside, found, missing)

    def _clipped(self, positions: Any) -> tuple[Any, Any]:
        within = self.call("clip", positions, 0, self.layout.count - 1)
        return within, self.call("equal", within, positions)
