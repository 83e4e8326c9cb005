"""Evaluates an op's own gradient rule with NumPy, where no derivative can judge it."""

import ast
from dataclasses import replace
from inspect import Parameter
from typing import Any

import numpy as np

from .description import Arguments, Op
from .dtypes import Array
from .expected import unrounded_results
from .pullbacks import Call, is_floating, parameter_of


class _Rule(Op):
    """It has parameters that the op's function has not."""

    def default(self, name: str) -> Any:
        return super().default(name) if name in self.signature.parameters else Parameter.empty


def is_zero_rule(op: Op, name: str) -> bool:
    match ast.parse(op.rules[name].strip()).body:
        case [ast.Expr(ast.Constant(number))]:
            return bool(number == 0)
    return False


def rule_gradient(call: Call, name: str) -> Array:
    op, shape, parameter = call.op, call.operands[name].shape, parameter_of(name)
    if is_zero_rule(op, parameter):
        return np.zeros(shape)
    if op.formula:
        return _summed_to(_of_formula(call, name), shape)
    added = _results_and_cotangents(call)
    types = dict.fromkeys(added, "list[Tensor]" if op.returns_list else "Tensor")
    rule = replace(_as_op(op, types), compose=op.rules[parameter])
    each = unrounded_results(rule, call.arguments | added)
    names = [other for other in call.arrays if parameter_of(other) == parameter]
    return _summed_to(each[names.index(name)], shape)


def _of_formula(call: Call, name: str) -> Array:
    """A term for each element, or for a per-row operand, for each row."""
    op, arguments, full = call.op, dict(call.arguments), call.op.shape(call.arguments)
    axes = op.axes(arguments, len(full)) if op.form == "rows" else ()
    kept = tuple(length for axis, length in enumerate(full) if axis not in axes)
    types = {}
    for added, array in _results_and_cotangents(call).items():
        if op.initial is not None and arguments["include_initial"]:
            array = np.delete(array, 0, axes[0])
        is_per_row = array.shape != full
        arguments[added] = array.reshape(kept) if is_per_row else array
        types[added] = f"{'PerRow' if is_per_row else 'Tensor'}[{array.dtype}]"
    rule = replace(_as_op(op, types), formula=dict.fromkeys(op.formula, op.rules[name]))
    [terms] = unrounded_results(rule, arguments)
    if name in op.per_row:
        return np.asarray(terms.sum(axes) if terms.shape == full else terms.reshape(kept))
    spread = terms if terms.shape == full else np.expand_dims(terms.reshape(kept), axes)
    return np.broadcast_to(spread, full)


def _results_and_cotangents(call: Call) -> Arguments:
    names, cotangents = call.op.outputs or ["result"], iter(call.cotangents)
    if call.op.returns_list:
        grads = [
            np.asarray(next(cotangents)).astype(x.dtype) if is_floating(x) else np.zeros_like(x)
            for x in call.outputs
        ]
        return {"result": list(call.outputs), "grad": grads}
    added: Arguments = dict(zip(names, call.outputs, strict=True))
    for name, output in zip(names, call.outputs, strict=True):
        if is_floating(output):
            cotangent = np.asarray(next(cotangents)).astype(output.dtype)
            added[f"grad_{name}" if len(names) > 1 else "grad"] = cotangent
    return added


def _as_op(op: Op, added: dict[str, str]) -> Op:
    """One with the `added` parameters and a single output, and as yet no definition."""
    parameters = {**op.parameters, **added}
    return _Rule(op.function, None, parameters, op.dtypes, form=op.form, spec=op.spec)


def _summed_to(terms: Array, shape: tuple[int, ...]) -> Array:
    terms = np.broadcast_to(terms, np.broadcast_shapes(terms.shape, shape))
    padded = (1,) * (terms.ndim - len(shape)) + shape
    axes = tuple(axis for axis, length in enumerate(padded) if length == 1)
    return np.asarray(terms.sum(axes)).reshape(shape)
