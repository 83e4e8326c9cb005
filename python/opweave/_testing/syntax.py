"""The statements and operators that formulas and compositions share."""

import ast
from collections.abc import Sequence
from functools import cache
from typing import Any

from ..codegen.spec.identifiers import with_dotted_calls
from .description import Op

_SYMBOLS: dict[type[ast.AST], str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%"},
    **{ast.Pow: "**", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<"},
    **{ast.RShift: ">>", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "=="},
    **{ast.NotEq: "!=", ast.USub: "-", ast.UAdd: "+", ast.Invert: "~", ast.MatMult: "@"},
}


@cache
def parse(text: str) -> list[ast.stmt]:
    return with_dotted_calls(ast.parse(text.strip()).body)


@cache
def mentions_in(text: str, name: str) -> list[tuple[int, int]]:
    """The line and column of each, in order."""
    nodes = (node for line in parse(text) for node in ast.walk(line))
    named = (node for node in nodes if isinstance(node, ast.Name) and node.id == name)
    return sorted((node.lineno, node.col_offset) for node in named)


def operator_owner(caller: Op, symbol: str, arity: int) -> Op:
    claimants = (op for op in caller.spec.values() if op.operator == symbol)
    return next(op for op in claimants if len(op.parameters) == arity)


class Interpreter:
    """Runs text that the generator has accepted, so it checks nothing."""

    def __init__(self, scope: dict[str, Any]) -> None:
        self.scope = dict(scope)

    def value_of(self, node: ast.expr) -> Any:
        raise NotImplementedError

    def results(self, text: str, outputs: Sequence[str]) -> tuple[Any, ...]:
        """The named `outputs`, unless the last line is the result."""
        lines = parse(text)
        last = self._run_lines(lines)
        if outputs and not isinstance(lines[-1], ast.Expr):
            return tuple(self.scope[name] for name in outputs)
        return last if isinstance(last, tuple) else (last,)

    def arguments_of(self, call: ast.Call) -> tuple[list[Any], dict[str, Any]]:
        keywords = {str(keyword.arg): self.value_of(keyword.value) for keyword in call.keywords}
        return list(map(self.value_of, call.args)), keywords

    def operation(self, node: ast.expr) -> tuple[str, list[ast.expr]]:
        match node:
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return _SYMBOLS[type(op)], [left, right]
            case ast.UnaryOp(op, operand):
                return _SYMBOLS[type(op)], [operand]
        raise NotImplementedError(f"NumPy cannot evaluate `{ast.unparse(node)}`; give a reference")

    def _run_lines(self, lines: list[ast.stmt]) -> Any:
        value = None
        for line in lines:
            match line:
                case ast.Expr(node):
                    value = self.value_of(node)
                case ast.Assert(test) if not self.value_of(test):
                    raise ValueError(f"`{ast.unparse(test)}` does not hold")
                case ast.Assign([target], node):
                    self._assign(target, value := self.value_of(node))
                case ast.AugAssign(target, op, node):
                    self._assign(target, value := self.value_of(ast.BinOp(target, op, node)))
        return value

    def _assign(self, target: ast.expr, value: Any) -> None:
        match target, value:
            case ast.Tuple(names), tuple(values):
                for name, part in zip(names, values, strict=True):
                    self._assign(name, part)
            case ast.Name(name), _:
                self.scope[name] = value
