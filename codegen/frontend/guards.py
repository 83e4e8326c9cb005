"""What a test shows about the parameters that may be None."""

import ast
from functools import reduce


def shown_given(test: ast.expr, outcome: bool) -> set[str]:
    """The names that cannot be None if `test` has this outcome."""
    match test:
        case ast.Compare(ast.Name(name), [ast.Is() | ast.IsNot() as how], [ast.Constant(None)]):
            return {name} if isinstance(how, ast.IsNot) == outcome else set()
        case ast.UnaryOp(ast.Not(), operand):
            return shown_given(operand, not outcome)
        case ast.BoolOp(connective, parts) if isinstance(connective, ast.And) == outcome:
            return reduce(set.union, (shown_given(part, outcome) for part in parts))
    return set()
