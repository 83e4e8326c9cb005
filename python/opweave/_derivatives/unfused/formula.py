"""One call of a formula: its graph for these dtypes, with the arguments in place."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ..._operation import DType, Operation
from ...codegen.autodiff.indexed.linearity import is_linear_in
from ...codegen.ir.graph import LOOPS, Action, Node, walk
from ...codegen.ir.marks import Inlined
from ...codegen.ir.signature import Parameter, Type
from ...codegen.on_demand import Formula, GradientGraph, formula_of, gradient_of
from ..arrays import call, cast, fitted, is_inexact, loses_imaginary_part, reshaped
from ..traces import Tracing, Values
from .evaluator import dtype_of, is_number
from .rows import RowEvaluator, RowLayout
from .systems import SystemRun


class Unfused:
    """The arguments of its methods are those that it was made with, or Tracers of them."""

    def __init__(self, calls: Tracing, op: Operation, arguments: Values) -> None:
        self.calls, self.op = calls, op
        pairs = list(zip(op.parameters, arguments, strict=True))
        self.device = next(calls.device(a) for p, a in pairs if p.is_array and calls.is_array(a))
        self.stated = next(
            (np.dtype(a) for p, a in pairs if p.kind == "dtype" and a is not None), None
        )
        dtype = self.stated or self._promoted([a for p, a in pairs if p.promotes and a is not None])
        has_own = [calls.is_array(a) or is_number(a) for p, a in pairs if p.is_array]
        inputs = zip((a for p, a in pairs if p.is_array), has_own, strict=True)
        own = (calls.dtype(a) if has and not self.stated else dtype for a, has in inputs)
        self.formula = formula_of(op.spec, op.name, dtype.name, tuple(each.name for each in own))
        self.has_gradient_graph = _has_gradient_graph(self.formula)

    def is_linear_along(self, directions: Values) -> bool:
        """Whether it is an indexed formula, and linear in each operand that has a direction."""
        system, pairs = self.formula.graph.system, zip(self.op.parameters, directions, strict=True)
        names = [parameter.name for parameter, direction in pairs if direction is not None]
        if system is None or _calls_rule_of_pack(self.formula):
            return False
        return all(is_linear_in(system, name) for name in names)

    def results(self, arguments: Values) -> Values:
        graph = self.formula.graph
        if graph.system:
            values = self._values(arguments)
            found = SystemRun(self.calls, self.op, self.formula, values, self.device).outputs()
        else:
            evaluator = self._evaluator(arguments)
            found = [
                evaluator.layout.restored_output(evaluator.value(output.node), per_row)
                for output, per_row in zip(graph.outputs, self.op.per_row, strict=True)
            ]
        pairs = zip(found, graph.results, strict=True)
        return [
            cast(self.calls, result, self.stated or np.dtype(dtype.name)) for result, dtype in pairs
        ]

    def gradients(self, arguments: Values, cotangents: Values, wanted: Sequence[bool]) -> Values:
        calls, pairs = self.calls, zip(self.formula.graph.results, cotangents, strict=True)
        if not self.has_gradient_graph:
            return calls.vjp(self.results, arguments, wanted)[1].once(cotangents)
        used = tuple(
            n for n, (dtype, c) in enumerate(pairs) if c is not None and not dtype.is_exact
        )
        graph = gradient_of(self.formula, used)
        gradients = self._by_graph(graph, arguments, cotangents, wanted)
        pairs = zip(gradients, arguments, strict=True)
        return [None if each is None else fitted(calls, each, argument) for each, argument in pairs]

    def _by_graph(
        self, graph: GradientGraph, arguments: Values, cotangents: Values, wanted: Sequence[bool]
    ) -> Values:
        evaluator, parameters = self._evaluator(arguments), self.op.parameters
        evaluator.row_sums, layout = graph.row_sums, evaluator.layout
        for number, node in graph.cotangents.items():
            cotangent = _converted(self.calls, cotangents[number], dtype_of(node))
            evaluator.values[node] = layout.arranged_output(cotangent, self.op.per_row[number])
        gradients: list[Any] = [None] * len(arguments)
        for input_number, number in enumerate(n for n, p in enumerate(parameters) if p.is_array):
            if wanted[number] and input_number in graph.gradients:
                value = evaluator.value(graph.gradients[input_number])
                gradients[number] = layout.restored(value, parameters[number].kind == "per_row")
        return gradients

    def _promoted(self, operands: Values) -> DType:
        calls, op = self.calls, self.op
        if not operands:
            return next(
                (d for d in map(np.dtype, ("float64", "int64")) if d in op.dtypes), op.dtypes[0]
            )
        first = calls.dtype(operands[0])
        has_dtype = calls.is_array(operands[0]) or is_number(operands[0])
        # Limits take the dtype of a floating first operand.
        return (
            first
            if op.has_limits and has_dtype and is_inexact(first)
            else calls.result_type(*operands)
        )

    def _evaluator(self, arguments: Values) -> RowEvaluator:
        layout = RowLayout(self.calls, self.op, arguments, self.device)
        evaluator = RowEvaluator(self.calls, self.op, self.formula, layout)
        values, graph = self._values(arguments), self.formula.graph
        for parameter, node in zip(self.formula.signature.inputs, graph.operands, strict=True):
            values[node] = layout.arranged(values[node], parameter.type == Type.PER_ROW)
        evaluator.values.update(values)
        return evaluator

    def _values(self, arguments: Values) -> dict[Node, Any]:
        """Of the operands and attributes. What is absent is 0, as it is for a kernel."""
        signature, graph = self.formula.signature, self.formula.graph
        given = dict(zip(signature.parameters, arguments, strict=True))
        values = [given[parameter] for parameter in signature.inputs]
        values += [self._attribute(p, given[p]) for p in signature.attributes]
        values += [given[parameter] is not None for parameter in signature.flagged]
        return {
            node: _converted(self.calls, 0 if value is None else value, dtype_of(node))
            for node, value in zip((*graph.operands, *graph.attributes), values, strict=True)
        }

    def _attribute(self, parameter: Parameter, value: Any) -> Any:
        calls = self.calls
        if parameter.choices:
            return parameter.choices.index(value)
        if calls.is_array(value):
            if (known := calls.known(value)) is None:
                return calls.moved(reshaped(calls, value, ()), self.device)
            value = known
        is_plain_seed = parameter.type == Type.SEED and not isinstance(value, calls.symbols)
        return int(value) % 2**64 if is_plain_seed else value


def _converted(calls: Tracing, value: Any, dtype: DType) -> Any:
    if not calls.is_array(value):
        return calls.number(value, dtype)
    if loses_imaginary_part(calls.dtype(value), dtype):
        value = call(calls, "real", value)
    return cast(calls, value, dtype)


@cache
def _calls_rule_of_pack(formula: Formula) -> bool:
    """Such a rule need not be linear in its cotangent, as one that clips it is not."""
    graph = formula.graph
    assert graph.system
    nodes = walk(root for equation in graph.system.equations for root in equation.roots)
    origins = (graph.builder.marks.of(n).origin for n in nodes if n.action is Action.CALL)
    return any(isinstance(origin, Inlined) and not origin.is_built_in for origin in origins)


@cache
def _has_gradient_graph(formula: Formula) -> bool:
    """Otherwise a tape goes back through the formula's own ops.

    That ends at the ops that have a rule or are one primitive, so those need a graph. The graphs of
    loops, products, reads and inlined rules are right, but their derivatives are not everywhere.
    """
    graph = formula.graph
    if graph.system:
        return False
    for output in (output.node for output in graph.outputs):
        if output.action is Action.OUTPUT:
            origin = graph.builder.marks.of(output.inputs[1]).origin
            if isinstance(origin, Inlined) and origin.is_whole:
                return True
    return not any(
        node.action in (*LOOPS, Action.OUTPUT) or (node.label == "prod" and node.inputs)
        for node in walk(output.node for output in graph.outputs)
    )
