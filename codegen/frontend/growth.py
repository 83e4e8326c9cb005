"""Refuses a formula that is sure to grow too large, before any time goes into typing one."""

import ast
from collections.abc import Iterable, Sequence

from ..ir import dtypes
from ..ir.primitives import PAIRWISE
from ..limits import LONGEST_UNROLLED, MAX_EXPRESSIONS
from ..problems import LimitError
from ..spec.definition import Assignment, Definition, For, Line
from ..spec.entries import Entry

_NEVER_OPS = {"astype", *dtypes.BY_NAME, *PAIRWISE}


def too_many_expressions(entry: Entry) -> LimitError:
    cause = f"with loops unrolled and calls inlined, a formula has at most {MAX_EXPRESSIONS}"
    return LimitError(entry.lines["formula"], f"{cause} expressions")


def check_growth(entries: Iterable[Entry]) -> None:
    sizes = _Sizes({entry.name: entry for entry in entries if entry.formula})
    for entry in sizes.entries.values():
        try:
            if max(sizes.of_op(entry)) > MAX_EXPRESSIONS:
                raise too_many_expressions(entry)
        except RecursionError:
            raise LimitError(entry.line, f"op '{entry.name}' is nested too deeply") from None


class _Sizes:
    """Lower bounds: what typing may skip, such as a branch, is not counted."""

    def __init__(self, entries: dict[str, Entry]) -> None:
        self.entries = entries
        self.known: dict[str, list[int]] = {}

    def of_op(self, entry: Entry) -> list[int]:
        """The size of each formula that the op uses."""
        if entry.name not in self.known:
            self.known[entry.name] = [0]  # Its own name means a primitive, and circles are errors.
            formulas = entry.formula or {}
            used = (formulas.get(entry.promoted(dtype)) for dtype in entry.dtypes or ())
            definitions = {id(definition): definition for definition in used if definition}
            self.known[entry.name] = list(map(self._of_definition, definitions.values())) or [0]
        return self.known[entry.name]

    def _of_definition(self, definition: Definition) -> int:
        final = self._of_expression(definition.final) if definition.final else 0
        return self._of_statements(definition.statements) + final

    def _of_statements(self, statements: Sequence[Line]) -> int:
        return sum(map(self._of_statement, statements))

    def _of_statement(self, statement: Line) -> int:
        match statement:
            case Assignment(_, value):
                return self._of_expression(value)
            case For(_, (ast.Constant(int(low)), ast.Constant(int(high))), step, body):
                values = range(low, high, step)
                turns = 1 if values[LONGEST_UNROLLED:] else len(values)
                is_whole = all(isinstance(line, Assignment | For) for line in body)
                return turns * (1 + self._of_statements(body)) if is_whole else 0
        return 0

    def _of_expression(self, node: ast.expr) -> int:
        match node:
            case ast.BinOp(left, _, right) | ast.Subscript(left, right):
                return 1 + self._of_expression(left) + self._of_expression(right)
            case ast.Compare(left, _, _) | ast.UnaryOp(_, ast.Call() | ast.BinOp() as left):
                return 1 + self._of_expression(left)
            case ast.IfExp(_, body, other):
                return 1 + min(self._of_expression(body), self._of_expression(other))
            case ast.Call(ast.Name(name), arguments):
                if name in _NEVER_OPS:
                    return 1 + sum(map(self._of_expression, arguments[:1]))
                inlined = min(self.of_op(self.entries[name])) if name in self.entries else 0
                return 1 + inlined + sum(map(self._of_expression, arguments))
        return 1
