"""The shape that formulas and compositions share: assignments, then a result."""

import ast
from dataclasses import dataclass

from .document import Text
from .names import check_name
from .problems import Report, error_at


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

    report = Report()
    steps: list[tuple[str, ast.expr]] = []
    for statement in statements:
        with report.collecting():
            match statement:
                case ast.Expr(value) if statement is statements[-1]:
                    steps.append(("", value))
                case _:
                    name, value = _read_assignment(statement, source, what)
                    check_name(name, "name", source.line_of(statement.lineno))
                    steps.append((name, value))
    report.raise_if_any()
    return Program(source, tuple(steps[:-1]), steps[-1][1])


def _read_assignment(statement: ast.stmt, source: Text, what: str) -> tuple[str, ast.expr]:
    match statement:
        case ast.Assign(targets=[ast.Name(name)], value=value):
            return name, value
        case ast.AugAssign(target=ast.Name(name) as target, op=op, value=value):
            return name, ast.copy_location(ast.BinOp(target, op, value), target)
        case ast.Assign(targets=[ast.Tuple()]):
            raise source.error(statement, "several outputs are not supported yet")
    raise source.error(statement, f"each line of a {what} is `name = value`, or last, the result")
