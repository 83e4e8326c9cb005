"""The shape that formulas and compositions share: statements, then a result."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from ..problems import SpecError, error_at, map_all
from .document import Text
from .identifiers import check_name, with_dotted_calls

IGNORED = "_"


@dataclass(frozen=True)
class Assignment:
    targets: tuple[str, ...]
    value: ast.expr
    node: ast.stmt
    unpacks: bool = False  # In a composition, a target may then start with `*`.


@dataclass(frozen=True)
class For:
    counter: str
    ends: tuple[ast.expr, ast.expr]
    step: int
    body: tuple["Line", ...]
    node: ast.stmt


@dataclass(frozen=True)
class Branch:
    test: ast.expr
    then: tuple["Line", ...]
    otherwise: tuple["Line", ...]
    node: ast.stmt


@dataclass(frozen=True)
class Break:
    node: ast.stmt


@dataclass(frozen=True)
class Assertion:
    test: ast.expr
    message: ast.expr
    node: ast.stmt


Line = Assignment | For | Branch | Break | Assertion


def assigned_in(lines: Sequence[Line]) -> list[str]:
    names: list[str] = []
    for line in lines:
        match line:
            case Assignment(targets):
                names += targets
            case For(counter, body=body):
                names += [*assigned_in(body), counter]
            case Branch(_, then, otherwise):
                names += assigned_in(then + otherwise)
    return list(dict.fromkeys(names))


@dataclass(frozen=True)
class Definition:
    source: Text
    statements: tuple[Line, ...]
    final: ast.expr | None  # The last line, if that is an expression.
    last: ast.stmt
    mentions: tuple[ast.Name, ...]  # In the order of the text.
    indexed_lines: tuple[ast.stmt, ...] = ()  # An indexed formula has these, and no statements.

    @property
    def names(self) -> set[str]:
        return {mention.id for mention in self.mentions}

    @property
    def text(self) -> str:
        return self.source.value.strip()

    def split(self, outputs: tuple[str, ...]) -> tuple[tuple[Line, ...], ast.expr]:
        """The statements, and an expression for what an op with these named outputs returns."""
        if self.final:
            return self.statements, self.final
        if outputs:
            names: list[ast.expr] = [ast.Name(name) for name in outputs]
            result = ast.Tuple(names) if len(names) > 1 else names[0]
            return self.statements, ast.fix_missing_locations(ast.copy_location(result, self.last))
        *others, last = self.statements
        if not isinstance(last, Assignment):
            what = {For: "a loop", Branch: "`if`"}.get(type(last), "an assertion")
            raise self.source.error(self.last, f"after {what}, a last line must give the result")
        return tuple(others), last.value


def parse_definition(source: Text, what: str, *, is_indexed: bool = False) -> Definition:
    lines = with_dotted_calls(source.parse(what))
    if not lines:
        raise error_at(source.line, f"the {what} is empty")
    names = (node for line in lines for node in ast.walk(line) if isinstance(node, ast.Name))
    mentions = tuple(sorted(names, key=lambda node: (node.lineno, node.col_offset)))
    if is_indexed:
        return Definition(source, (), None, lines[-1], mentions, tuple(lines))
    final = lines[-1].value if isinstance(lines[-1], ast.Expr) else None
    statements = _read_statements(lines[:-1] if final else lines, source, what)
    return Definition(source, statements, final, lines[-1], mentions)


def _read_statements(lines: list[ast.stmt], source: Text, what: str) -> tuple[Line, ...]:
    return tuple(map_all(lambda line: read_statement(line, source, what), lines))


def read_statement(line: ast.stmt, source: Text, what: str) -> Line:
    match line:
        case ast.Assign([ast.Tuple([_, *_] as targets) | ast.List([_, *_] as targets)], value) if (
            what in ("composition", "shape rule")
        ):
            return Assignment(tuple(_read_starred(t, source) for t in targets), value, line, True)
        case ast.Assign([ast.Tuple([_, _, *_] as targets)], value):
            return Assignment(tuple(read_target(target, source) for target in targets), value, line)
        case ast.Assign([target], value):
            return Assignment((read_target(target, source),), value, line)
        case ast.AugAssign(target, op, value):
            operation = ast.copy_location(ast.BinOp(target, op, value), target)
            return Assignment((read_target(target, source),), operation, line)
        case ast.For(target, ast.Call(ast.Name("range"), [_, *_] as given, []), body, []):
            counter, lines = read_target(target, source), _read_statements(body, source, what)
            return For(counter, *_read_range(given, source), lines, line)
        case ast.For() | ast.While():
            cause = "a loop is `for _ in range(steps):`, which `if done: break` can leave early"
            raise source.error(line, cause)
        case ast.If(test, body, otherwise):
            sides = (_read_statements(side, source, what) for side in (body, otherwise))
            return Branch(test, next(sides), next(sides), line)
        case ast.Break():
            return Break(line)
        case ast.Continue():
            raise source.error(line, "there is no `continue`; put the rest of the loop under `if`")
        case ast.Assert(test, ast.expr() as message):
            return Assertion(test, message, line)
        case ast.Assert():
            raise source.error(line, 'an assertion needs a message, as in `assert n > 0, "..."`')
    raise source.error(line, f"each line of a {what} is `name = value`, or last, the result")


def _read_range(given: list[ast.expr], source: Text) -> tuple[tuple[ast.expr, ast.expr], int]:
    match given:
        case [high]:
            return (ast.copy_location(ast.Constant(0), high), high), 1
        case [low, high]:
            return (low, high), 1
        case [low, high, ast.Constant(int(step))] if 0 < step < 2**63:
            return (low, high), step
        case [low, high, ast.UnaryOp(ast.USub(), ast.Constant(int(step)))] if 0 < step < 2**63:
            return (low, high), -step
    raise source.error(given[2], "a range's step is a literal other than 0")


def _read_starred(target: ast.expr, source: Text) -> str:
    if isinstance(target, ast.Starred):
        return f"*{read_target(target.value, source)}"
    return read_target(target, source)


def read_target(target: ast.expr, source: Text) -> str:
    if not isinstance(target, ast.Name):
        is_element = isinstance(target, ast.Subscript)
        hint = "; for subscripts, give the signature shapes, as in `(x: [N]) -> y[N]`" * is_element
        raise source.error(target, f"only a name can be assigned to{hint}")
    try:
        if target.id != IGNORED:
            check_name(target.id, "name", source.line)
    except SpecError as error:
        raise source.error(target, error.problems[0].cause) from None
    return target.id
