"""The operators that an op can claim, and that formulas and compositions can use."""

import ast
from dataclasses import dataclass


@dataclass(frozen=True)
class Operator:
    symbol: str
    arity: int
    syntax: type[ast.AST]
    method: str  # As in __add__.
    slot: str  # As in Py_nb_add.
    primitive: str  # The function in csrc/math.


OPERATORS = (
    Operator("+", 2, ast.Add, "add", "add", "add"),
    Operator("-", 2, ast.Sub, "sub", "subtract", "subtract"),
    Operator("*", 2, ast.Mult, "mul", "multiply", "multiply"),
    Operator("/", 2, ast.Div, "truediv", "true_divide", "divide"),
    Operator("-", 1, ast.USub, "neg", "negative", "negative"),
)
BY_SYNTAX = {operator.syntax: operator for operator in OPERATORS}
BY_SYMBOL = {(operator.symbol, operator.arity): operator for operator in OPERATORS}


def split_operation(node: ast.expr) -> tuple[Operator, list[ast.expr]] | None:
    """The operator and operands of `node`, if it applies one of ours."""
    match node:
        case ast.BinOp(left, op, right) if type(op) in BY_SYNTAX:
            return BY_SYNTAX[type(op)], [left, right]
        case ast.UnaryOp(op, operand) if type(op) in BY_SYNTAX:
            return BY_SYNTAX[type(op)], [operand]
    return None
