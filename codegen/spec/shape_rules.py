"""Reads the keys with which a native op declares its results: `shape` and `result_dtype`."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from ..ir import dtypes
from ..problems import Report, error_at, unknown
from .document import Text, as_text

# opweave._shape_rules defines them.
FUNCTIONS = (
    *("abs", "all", "any", "enumerate", "len", "max", "min", "range", "sorted", "sum", "tuple"),
    *("zip", "axis_indices", "broadcast", "ceil", "prod", "replaced", "result_type"),
)
_PROPERTIES = ("shape", "ndim", "size", "dtype", "kind")
_SYNTAX = (
    *(ast.Assign, ast.Assert, ast.Expr, ast.Name, ast.Constant, ast.Attribute, ast.Call),
    *(ast.Tuple, ast.List, ast.Starred, ast.Subscript, ast.Slice, ast.ListComp, ast.GeneratorExp),
    *(ast.IfExp, ast.BoolOp, ast.Compare, ast.UnaryOp, ast.BinOp),
    *(ast.JoinedStr, ast.FormattedValue),
)


@dataclass(frozen=True)
class Rule:
    source: Text
    lines: tuple[ast.stmt, ...]  # Assignments and assertions, and then an expression.

    @property
    def text(self) -> str:
        return self.source.value.strip()

    def check_names(self, parameters: list[str], report: Report) -> None:
        known = {*parameters, *FUNCTIONS, *dtypes.BY_NAME}
        for line in self.lines:
            # A comprehension's names are good in its line, and an assignment's after its line.
            loops = [node.target for node in ast.walk(line) if isinstance(node, ast.comprehension)]
            counters = {name.id for loop in loops for name in _names(loop, ast.Store)}
            for name in _names(line, ast.Load):
                with report.collecting():
                    if name.id not in known | counters:
                        raise self.source.error(name, unknown("name", name.id, known))
            for call in (node for node in ast.walk(line) if isinstance(node, ast.Call)):
                if (function := ast.unparse(call.func)) in parameters:
                    with report.collecting():
                        raise self.source.error(call, f"a parameter hides {function}()")
            targets = line.targets if isinstance(line, ast.Assign) else []
            known |= {name.id for target in targets for name in _names(target, ast.Store)}


def read_rule(node: yaml.Node, key: str) -> Rule:
    source = as_text(node, f"`{key}`")
    lines = source.parse(f"`{key}`")
    if not lines:
        raise error_at(source.line, f"`{key}` is empty")
    for line in lines:
        if not isinstance(line, ast.Expr if line is lines[-1] else ast.Assign | ast.Assert):
            cause = f"each line of `{key}` is `name = value` or `assert`, and the last is its value"
            raise source.error(line, cause)
        for part in ast.walk(line):
            _check_syntax(part, source, key)
    match lines[-1]:
        case ast.Expr(ast.Constant(int() | float()) | ast.Attribute(_, "size" | "ndim") as number):
            wanted = f"a tuple, such as `({ast.unparse(number)},)`" if key == "shape" else "a dtype"
            raise source.error(number, f"`{key}` must give {wanted}, and not a number")
    return Rule(source, tuple(lines))


def _check_syntax(node: ast.AST, source: Text, key: str) -> None:
    match node:
        case ast.Attribute(_, name) if name not in _PROPERTIES:
            raise source.error(node, unknown("property", name, _PROPERTIES))
        case ast.Call(function) if ast.unparse(function) not in FUNCTIONS:
            raise source.error(node, unknown("function", ast.unparse(function), FUNCTIONS))
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            raise source.error(node, "only a name can be assigned to")
        case ast.Assert(_, None):
            raise source.error(node, 'an `assert` needs a message, as in `assert n > 0, "..."`')
        case ast.expr() if not isinstance(node, _SYNTAX):
            raise source.error(node, f"`{ast.unparse(node)}` is not supported in `{key}`")


def _names(tree: ast.AST, use: type[ast.expr_context]) -> Iterator[ast.Name]:
    return (n for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, use))
