"""Sees that each call which draws random numbers has a seed, and one of its own."""

import ast
from collections.abc import Mapping

from ...ir.signature import Parameter, Type
from ...spec.entries import Entry
from .evaluator import Evaluator
from .values import Value

_REMEDY = "give this op a `Seed` parameter for each call, or write a formula"


def spend(
    evaluator: Evaluator, callee: Entry, arguments: Mapping[Parameter, Value], node: ast.expr
) -> None:
    for parameter in callee.signature.of_type(Type.SEED):
        value = arguments.get(parameter)
        if value and value.seed:
            _spend_once(evaluator, value.seed, value.node)
        elif value is None or value.type is None or value.optional:
            # A framework draws a seed only for the outermost op, and its gradient needs that one.
            cause = f"{callee.name}() needs a seed for '{parameter.name}'"
            remedy = "give this op a `seed: Seed` and pass it on"
            raise evaluator.error(value.node if value else node, f"{cause}; {remedy}")


def _spend_once(evaluator: Evaluator, seed: str, node: ast.expr) -> None:
    if evaluator.is_repeating:
        cause = f"each turn of the comprehension would draw the same numbers from '{seed}'"
        raise evaluator.error(node, f"{cause}; {_REMEDY}")
    if seed in evaluator.spent_seeds:
        cause = f"a second call would draw the same numbers from '{seed}'"
        raise evaluator.error(node, f"{cause}; {_REMEDY}")
    evaluator.spent_seeds |= {seed}
