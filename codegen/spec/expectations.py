"""Checks `reference`, `scale` and `samples`, so that their mistakes do not wait for the tests."""

import ast
import builtins

from ..ir.signature import Type
from ..problems import Report, unknown
from .entries import Entry

# A PerRow is not among them, since its shape depends on the axis that a sample may set.
_ARRAY_TYPES = (Type.OPERAND, Type.FIXED, Type.TENSOR, Type.TENSORS, Type.OBJECT)


def unsampled_arrays(entry: Entry) -> list[str]:
    """The tensors that the tests make themselves, and so the names that a sample can use."""
    keywords = [keyword for sample in entry.samples for keyword in sample]
    sampled = {keyword.arg for keyword in keywords}
    # One that a sample makes from itself, as in `x=x[None]`, has to be there first.
    sampled -= {keyword.arg for keyword in keywords if keyword.arg in _names_in(keyword.value)}
    arrays = entry.signature.of_type(*_ARRAY_TYPES)
    return [parameter.name for parameter in arrays if parameter.name not in sampled]


def _names_in(expression: ast.expr) -> set[str]:
    return {node.id for node in ast.walk(expression) if isinstance(node, ast.Name)}


def check_expectations(entry: Entry, report: Report) -> None:
    names = entry.signature.names
    for key, expression in ("reference", entry.reference), ("scale", entry.scale):
        if expression is not None:
            _check_names(expression, names, entry.lines[key], report)

    made = unsampled_arrays(entry)
    arrays = entry.signature.of_type(*_ARRAY_TYPES)
    for sample in entry.samples:
        line = entry.lines["samples"]
        for keyword in sample:
            _check_names(keyword.value, made, line, report)
            if keyword.arg not in names:
                report.add(line, unknown("parameter", keyword.arg or "**", names))
        given = [keyword.arg for keyword in sample]
        for name in (array.name for array in arrays if array.name not in (*made, *given)):
            report.add(line, f"one sample gives the tensor '{name}', so every sample must")


def _check_names(expression: ast.expr, given: list[str], line: int, report: Report) -> None:
    known = {"np", "scipy", *given}
    used = set()
    for node in ast.walk(expression):
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name):
                known.add(name)
            case ast.Name(name):
                used.add(name)
    for name in used - known - set(dir(builtins)):
        report.add(line, unknown("name", name, known))
