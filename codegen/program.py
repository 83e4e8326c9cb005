"""The shape that formulas and compositions share: assignments, then a result."""

import ast
from dataclasses import dataclass

from .document import Text
from .problems import error_at


@dataclass(frozen=True)
class Program:
    source: Text
    assignments: tuple[tuple[str, ast.expr], ...]
    result: ast.expr

    @property
    def text(self) -> str:
        return self.source.value.strip()


def parse_program(source: Text, what: str) -> Program:
    statements = source.parse(what)
    if not statements:
        raise error_at(source.line, f"the {what} is empty")

    assignments: list[tuple[str, ast.expr]] = []
    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Name(name) as target], value=value):
                assignments.append((name, value))
            case ast.AugAssign(target=ast.Name(name) as target, op=op, value=value):
                assignments.append((name, ast.copy_location(ast.BinOp(target, op, value), target)))
            case ast.Expr(value) if statement is statements[-1]:
                return Program(source, tuple(assignments), value)
            case _:
                raise source.error(
                    statement, f"each line of a {what} is `name = value`, or last, the result"
                )
    return Program(source, tuple(assignments[:-1]), assignments[-1][1])
