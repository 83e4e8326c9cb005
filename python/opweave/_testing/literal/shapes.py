"""The shapes that an indexed signature states, and the lengths that a call gives their names."""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..description import Arguments, Op
from ..values import Shape

Lengths = Mapping[str, int]

_OPERATORS: dict[type[ast.AST], Callable[..., int]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul},
    **{ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod},
}
_FUNCTIONS: dict[str, Callable[..., int]] = {"maximum": max, "minimum": min}


@dataclass(frozen=True)
class Dimensions:
    """Of one tensor. An axis has several parts if it is split, and each part takes a subscript."""

    axes: tuple[tuple[ast.expr, ...], ...] = ()
    is_batched: bool = True

    @property
    def parts(self) -> list[ast.expr]:
        return [part for axis in self.axes for part in axis]

    @property
    def names(self) -> list[str]:
        return [name for part in self.parts for name in names_in(part)]

    def shape(self, lengths: Lengths) -> Shape:
        return tuple(math.prod(length_of(part, lengths) for part in axis) for axis in self.axes)

    def split_shape(self, lengths: Lengths) -> Shape:
        return tuple(length_of(part, lengths) for part in self.parts)


@dataclass(frozen=True)
class Shapes:
    operands: Mapping[str, Dimensions]
    outputs: Mapping[str, Dimensions]


def shapes_of(op: Op) -> Shapes:
    return _parsed(op.indexed_signature, (*op.promoted, *op.fixed))


def dimensions_in(node: ast.expr | None, source: str = "") -> Dimensions:
    """Those of an annotation or an output in the signature `source`, or of a declaration."""
    match node:
        case ast.BinOp(given, ast.BitOr()):
            return dimensions_in(given, source)
        case ast.Subscript(ast.Name("Tensor")) | ast.Name() | None:
            return Dimensions()
        case ast.Subscript(_, listed):
            # Only the text tells `y[(2, D)]`, which has one axis, from `y[2, D]`.
            node = ast.parse(f"[{ast.get_source_segment(source, listed)}]", mode="eval").body
    items = items_of(node)
    axes = tuple(tuple(items_of(item)) for item in items if not _is_ellipsis(item))
    return Dimensions(axes, is_batched=len(axes) < len(items))


def items_of(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.Tuple | ast.List) else [node]


def _is_ellipsis(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is ...


def names_in(node: ast.expr) -> list[str]:
    found = (part.id for part in ast.walk(node) if isinstance(part, ast.Name))
    return [name for name in found if name not in _FUNCTIONS]


def length_of(node: ast.expr, lengths: Lengths) -> int:
    try:
        length = _integer(node, lengths)
    except ZeroDivisionError:
        raise ValueError(f"the length `{ast.unparse(node)}` divides by zero") from None
    if length < 0:
        raise ValueError(f"the length `{ast.unparse(node)}` is {length}")
    return length


def lengths_in(op: Op, arguments: Arguments) -> dict[str, int]:
    """The value of each name in the signature. `arguments` has every parameter."""
    operands = shapes_of(op).operands
    lengths = {name: int(arguments[name] or 0) for name in op.named("int")}
    axes: list[tuple[tuple[ast.expr, ...], int]] = []
    for name, stated in operands.items():
        if arguments[name] is not None:
            shape = np.shape(arguments[name])
            extra = len(shape) - len(stated.axes)
            if extra < 0 or (extra and not stated.is_batched):
                raise ValueError(f"{name} has {len(shape)} axes")
            axes += zip(stated.axes, shape[extra:], strict=True)

    # An axis that is not split comes first, since a quotient is only for what nothing else fixes.
    for _ in axes:
        for parts, size in sorted(axes, key=lambda axis: len(axis[0])):
            unknown = [part for part in parts if not lengths.keys() >= {*names_in(part)}]
            if len(unknown) == 1 and isinstance(unknown[0], ast.Name):
                divisor = math.prod(length_of(p, lengths) for p in parts if p not in unknown)
                if divisor == 0:
                    raise ValueError(f"{unknown[0].id} is a quotient by zero")
                lengths[unknown[0].id] = size // divisor
    lengths = {name: 0 for stated in operands.values() for name in stated.names} | lengths
    for parts, size in axes:
        if math.prod(length_of(part, lengths) for part in parts) != size:
            raise ValueError(f"an axis of {size} is not {' * '.join(map(ast.unparse, parts))}")
    return lengths


def batch_of(array: object, stated: Dimensions) -> Shape:
    shape = np.shape(np.asarray(array))
    return shape[: max(len(shape) - len(stated.axes), 0)]


@cache
def _parsed(text: str, operands: tuple[str, ...]) -> Shapes:
    source = f"def op{text}: ..."
    [function] = ast.parse(source).body
    assert isinstance(function, ast.FunctionDef) and function.returns
    parameters = [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]
    outputs = items_of(function.returns)
    return Shapes(
        {p.arg: dimensions_in(p.annotation, source) for p in parameters if p.arg in operands},
        {
            ast.unparse(output).partition("[")[0]: dimensions_in(output, source)
            for output in outputs
        },
    )


def _integer(node: ast.expr, lengths: Lengths) -> int:
    match node:
        case ast.Name(name):
            return lengths[name]
        case ast.BinOp(left, op, right):
            return _OPERATORS[type(op)](_integer(left, lengths), _integer(right, lengths))
        case ast.Call(ast.Name(name), operands):
            return _FUNCTIONS[name](*(_integer(operand, lengths) for operand in operands))
    return int(ast.literal_eval(node))
