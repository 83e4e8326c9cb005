"""The operators that an op can claim, and that formulas and compositions can use."""

import ast
from dataclasses import dataclass


@dataclass(frozen=True)
class Operator:
    symbol: str
    arity: int
    syntax: type[ast.AST] | None  # None for a built-in function.
    method: str  # As in __add__.
    slot: str  # As in Py_nb_add, or Py_LT for a comparison.
    primitive: str  # Empty if it does not work element by element.
    swaps_operands: bool = False

    @property
    def compares(self) -> bool:
        return self.syntax is not None and issubclass(self.syntax, ast.cmpop)

    @property
    def is_in_cpp(self) -> bool:
        return self.symbol not in ("//", "**", "@", "abs")


OPERATORS = (
    Operator("+", 2, ast.Add, "add", "add", "add"),
    Operator("-", 2, ast.Sub, "sub", "subtract", "subtract"),
    Operator("*", 2, ast.Mult, "mul", "multiply", "multiply"),
    Operator("/", 2, ast.Div, "truediv", "true_divide", "divide"),
    Operator("//", 2, ast.FloorDiv, "floordiv", "floor_divide", "floor_divide"),
    Operator("%", 2, ast.Mod, "mod", "remainder", "remainder"),
    Operator("**", 2, ast.Pow, "pow", "power", "pow"),
    Operator("@", 2, ast.MatMult, "matmul", "matrix_multiply", ""),
    Operator("&", 2, ast.BitAnd, "and", "and", "bitwise_and"),
    Operator("|", 2, ast.BitOr, "or", "or", "bitwise_or"),
    Operator("^", 2, ast.BitXor, "xor", "xor", "bitwise_xor"),
    Operator("<<", 2, ast.LShift, "lshift", "lshift", "bitwise_left_shift"),
    Operator(">>", 2, ast.RShift, "rshift", "rshift", "bitwise_right_shift"),
    Operator("<", 2, ast.Lt, "lt", "LT", "less"),
    Operator("<=", 2, ast.LtE, "le", "LE", "less_equal"),
    Operator(">", 2, ast.Gt, "gt", "GT", "less", swaps_operands=True),
    Operator(">=", 2, ast.GtE, "ge", "GE", "less_equal", swaps_operands=True),
    Operator("==", 2, ast.Eq, "eq", "EQ", "equal"),
    Operator("!=", 2, ast.NotEq, "ne", "NE", "not_equal"),
    Operator("-", 1, ast.USub, "neg", "negative", "negative"),
    Operator("+", 1, ast.UAdd, "pos", "positive", "positive"),
    Operator("~", 1, ast.Invert, "invert", "invert", "bitwise_invert"),
    Operator("abs", 1, None, "abs", "absolute", "abs"),
)
BY_SYNTAX = {operator.syntax: operator for operator in OPERATORS}
BY_SYMBOL = {(operator.symbol, operator.arity): operator for operator in OPERATORS}


def split_operation(
    node: ast.expr, *, elementwise: bool = True
) -> tuple[Operator, list[ast.expr]] | None:
    """The operator and operands of `node`, if it applies one of ours."""
    match node:
        case ast.BinOp(_, ast.MatMult()) if elementwise:
            return None
        case ast.BinOp(left, op, right) if type(op) in BY_SYNTAX:
            return BY_SYNTAX[type(op)], [left, right]
        case ast.Compare(left, [comparison], [right]) if type(comparison) in BY_SYNTAX:
            return BY_SYNTAX[type(comparison)], [left, right]
        case ast.UnaryOp(op, operand) if type(op) in BY_SYNTAX:
            return BY_SYNTAX[type(op)], [operand]
    return None
