"""Reads the shapes in an indexed op's signature, and those that its formula declares."""

import ast
from collections.abc import Collection, Sequence

from ..ir.dimensions import Computed, Dimensions, Length, names_in
from ..ir.signature import Parameter, Type
from ..limits import MAX_LENGTH, MAX_SUBSCRIPTS
from ..problems import SpecError, map_all
from .document import Text
from .identifiers import check_name

_OPERATORS = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
}


def subscripts_of(node: ast.Subscript, text: Text) -> list[ast.expr]:
    """Python reads `y[(2, D)]` as `y[2, D]`, but here it is one axis."""
    if not isinstance(node.slice, ast.Tuple):
        return [node.slice]
    depth = 0
    for character in text.code_from(node.slice):
        depth += (character in "([") - (character in ")]")
        if depth < 0 or (depth == 0 and character == ","):
            return [node.slice] if depth < 0 and node.slice.elts else node.slice.elts
    raise AssertionError


def read_dimensions(items: Sequence[ast.expr], text: Text) -> Dimensions:
    has_batch = bool(items) and ast.unparse(items[0]) == "..."
    axes = map_all(lambda item: _read_axis(item, text), items[has_batch:])
    if sum(map(len, axes)) > MAX_SUBSCRIPTS:
        raise text.error(items[0], f"a tensor has at most {MAX_SUBSCRIPTS} subscripts")
    return Dimensions(has_batch, tuple(axes))


def _read_axis(node: ast.expr, text: Text) -> tuple[Length, ...]:
    parts = node.elts if isinstance(node, ast.Tuple) and node.elts else [node]
    return tuple(_read_length(part, text) for part in parts)


def _read_length(node: ast.expr, text: Text) -> Length:
    match node:
        case ast.Constant(int(number)) if not isinstance(number, bool) and number <= MAX_LENGTH:
            return number
        case ast.Name(name):
            try:
                check_name(name, "length", text.line)
            except SpecError as error:
                raise text.error(node, error.problems[0].cause) from None
            return name
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            sides = _read_length(left, text), _read_length(right, text)
            return Computed(_OPERATORS[type(op)], *sides)
        case ast.Call(ast.Name("minimum" | "maximum" as name), [left, right], []):
            return Computed(name, _read_length(left, text), _read_length(right, text))
        case ast.BinOp(op=ast.Div()):
            raise text.error(node, "a length is whole; divide with //")
        case ast.Constant(value) if value is ...:
            raise text.error(node, "`...` stands for the leading axes, so it comes first")
    cause = "a length is a whole number, a name, or + - * // %, minimum() and maximum() of those"
    raise text.error(node, cause)


def fixed_names(parameters: Sequence[Parameter]) -> list[str]:
    """The names that the operands' shapes give a value, in the order in which they are written."""
    given = {parameter.name for parameter in parameters}
    axes = [axis for p in parameters if p.dimensions for axis in p.dimensions.axes]
    known = set(given)
    for _ in axes:
        for axis in axes:
            match [length for length in axis if not known.issuperset(names_in(length))]:
                case [str(name)]:
                    known.add(name)
    written = (name for axis in axes for length in axis for name in names_in(length))
    return [name for name in dict.fromkeys(written) if name in known - given]


def check_lengths(
    shape: ast.expr, parameters: Sequence[Parameter], fixed: Collection[str], text: Text
) -> None:
    """`shape` is what is between the brackets."""
    functions = {node.func for node in ast.walk(shape) if isinstance(node, ast.Call)}
    by_name = {parameter.name: parameter for parameter in parameters}
    for node in ast.walk(shape):
        if not isinstance(node, ast.Name) or node in functions or node.id in fixed:
            continue
        parameter = by_name.get(node.id)
        if parameter is None:
            remedy = f"make it, by itself, the length of an operand's axis, or add `{node.id}: int`"
            raise text.error(node, f"nothing fixes the length '{node.id}'; {remedy}")
        if parameter.type != Type.INT or parameter.optional:
            remedy = f"write `{node.id}: int`, or choose another name for the length"
            raise text.error(node, f"the parameter '{node.id}' cannot be a length; {remedy}")
