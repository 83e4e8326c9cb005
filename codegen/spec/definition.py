"""The shape that formulas and compositions share: assignments and loops, then a result."""

import ast
from dataclasses import dataclass

from ..problems import SpecError, error_at, map_all
from .document import Text
from .identifiers import check_name, with_dotted_calls

IGNORED = "_"


@dataclass(frozen=True)
class Assignment:
    targets: tuple[str, ...]
    value: ast.expr
    # These two are for compositions.
    unpacks: bool = False  # A target may then start with `*`.
    message: ast.expr | None = (
        None  # With one, it is an assertion of the value, and has no targets.
    )


@dataclass(frozen=True)
class Loop:
    counter: str
    count: int
    body: tuple["Assignment | Loop", ...]
    node: ast.stmt


Line = Assignment | Loop


@dataclass(frozen=True)
class Definition:
    source: Text
    statements: tuple[Line, ...]
    final: ast.expr | None  # The last line, if that is an expression.
    last: ast.stmt
    names: frozenset[str]  # All that it mentions.
    indexed_lines: tuple[ast.stmt, ...] = ()  # An indexed formula has these, and no statements.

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
        if isinstance(last, Loop):
            raise self.source.error(self.last, "after a loop, a last line must give the result")
        if last.message:
            raise self.source.error(self.last, "after an assertion, a line must give the result")
        return tuple(others), last.value


def parse_definition(source: Text, what: str, *, is_indexed: bool = False) -> Definition:
    lines = with_dotted_calls(source.parse(what))
    if not lines:
        raise error_at(source.line, f"the {what} is empty")
    names = {node.id for line in lines for node in ast.walk(line) if isinstance(node, ast.Name)}
    if is_indexed:
        return Definition(source, (), None, lines[-1], frozenset(names), tuple(lines))
    final = lines[-1].value if isinstance(lines[-1], ast.Expr) else None
    statements = _read_statements(lines[:-1] if final else lines, source, what)
    return Definition(source, statements, final, lines[-1], frozenset(names))


def _read_statements(lines: list[ast.stmt], source: Text, what: str) -> tuple[Line, ...]:
    return tuple(map_all(lambda line: read_statement(line, source, what), lines))


def read_statement(line: ast.stmt, source: Text, what: str) -> Line:
    match line:
        case ast.Assert(test, message) if what == "composition":
            if message is None:
                raise source.error(
                    line, 'an assertion needs a message, as in `assert n > 0, "..."`'
                )
            return Assignment((), test, message=message)
        case ast.Assign([ast.Tuple([_, *_] as targets) | ast.List([_, *_] as targets)], value) if (
            what == "composition"
        ):
            return Assignment(tuple(_read_starred(t, source) for t in targets), value, unpacks=True)
        case ast.Assign([ast.Tuple([_, _, *_] as targets)], value):
            return Assignment(tuple(read_target(t, source) for t in targets), value, unpacks=True)
        case ast.Assign([target], value):
            return Assignment((read_target(target, source),), value)
        case ast.AugAssign(target, op, value):
            operation = ast.copy_location(ast.BinOp(target, op, value), target)
            return Assignment((read_target(target, source),), operation)
        case ast.For(target, ast.Call(ast.Name("range"), [ast.Constant(int(n))], []), body, []):
            return Loop(read_target(target, source), n, _read_statements(body, source, what), line)
        case ast.For():
            raise source.error(line, "a loop is `for _ in range(N):`, with a literal N")
        case ast.If():
            raise source.error(line, "choose with `where(test, a, b)` or `a if test else b`")
    raise source.error(line, f"each line of a {what} is `name = value`, or last, the result")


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
