"""Sorts the statements of an indexed formula by what they define.

The generator has accepted the text, so nothing is checked.
"""

import ast
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache

from ..control import assigned_in
from ..description import Op
from ..dtypes import DType
from ..syntax import parse
from .shapes import Dimensions, dimensions_in, items_of, shapes_of

# On the way to an update: a loop, a test, or an assignment within a loop.
Clause = ast.For | ast.expr | ast.Assign


class Block(ast.expr):
    """A `for`, `if` or `assert` on values. It gives those of the names that it assigns."""

    _fields = ("line",)

    def __init__(self, line: ast.stmt) -> None:
        self.line, self.names = line, assigned_in(line)
        self.starts: dict[str, ast.expr] = {}  # Of those that have a value before it.


@dataclass(frozen=True, eq=False)
class Equation:
    subscripts: list[ast.expr]
    value: ast.expr
    output: int = 0  # Which one it takes, if the right side has several values.


@dataclass(frozen=True)
class Update:
    target: str
    clauses: tuple[Clause, ...]  # The outermost first.
    subscripts: list[ast.expr]
    fold: str
    value: ast.expr


@dataclass(frozen=True)
class Definition:
    """Of an output or a declared tensor."""

    dimensions: Dimensions
    equations: list[Equation] = field(default_factory=list)
    updates: list[Update] = field(default_factory=list)


class Statements:
    def __init__(self, text: str, outputs: Mapping[str, Dimensions], parameters: set[str]) -> None:
        self.tensors = {name: Definition(stated) for name, stated in outputs.items()}
        # A value for the batch element is an abbreviation with no subscripts.
        self.abbreviations: dict[str, Equation] = {}
        # A name that is assigned again gains a prime, so that each has one meaning.
        self._latest = {name: name for name in parameters}
        self.assertions: list[Block] = []
        for line in self._plain(deepcopy(parse(text))):
            self._add(self._renamed(line))

    def _plain(self, lines: list[ast.stmt], is_in_loop: bool = False) -> Iterator[ast.stmt]:
        """Whatever assigns only values becomes one assignment."""
        for line in lines:
            match line:
                case ast.AugAssign(ast.Name(name), op, value) if name not in self.tensors:
                    total = ast.BinOp(ast.Name(name, ast.Load()), op, value)
                    yield ast.Assign([ast.Name(name, ast.Store())], total)
                case ast.If() if is_in_loop:
                    yield line
                case ast.For() | ast.If() | ast.Assert() if not self._writes_elements(line):
                    block = Block(line)
                    if not is_in_loop and any(type(n) is ast.Assert for n in ast.walk(line)):
                        self.assertions.append(block)
                    names: list[ast.expr] = [ast.Name(name, ast.Store()) for name in block.names]
                    yield ast.Assign([ast.Tuple(names, ast.Store())], block)
                case _:
                    yield line

    def _writes_elements(self, line: ast.stmt) -> bool:
        named = (node for node in ast.walk(line) if isinstance(node, ast.Name | ast.Subscript))
        return any(type(n.ctx) is ast.Store and name_of(n) in self.tensors for n in named)

    def _renamed(self, line: ast.stmt) -> ast.stmt:
        latest = self._latest
        targets = items_of(line.targets[0]) if isinstance(line, ast.Assign) else []
        if isinstance(line, ast.Assign) and isinstance(block := line.value, Block):
            block.starts = {name: ast.Name(latest[name]) for name in block.names if name in latest}
            latest = {name: latest[name] for name in latest.keys() - block.names}
        for node in ast.walk(line):
            if isinstance(node, ast.Name) and node not in targets:
                node.id = latest.get(node.id, node.id)
        return line

    def _add(self, line: ast.stmt) -> None:
        match line:
            case ast.AnnAssign(ast.Name(name), annotation):
                self.tensors[name] = Definition(dimensions_in(annotation))
            case ast.Assign([ast.Tuple(targets)], value):
                for output, target in enumerate(targets):
                    self._define(target, value, output)
            case ast.Assign([target], value) if not self._update_in(line, ()):
                self._define(target, value)
            case _:
                self._add_updates([line], ())

    def _define(self, target: ast.expr, value: ast.expr, output: int = 0) -> None:
        name, equation = name_of(target), Equation(subscripts_of(target), value, output)
        if name in self.tensors:
            self.tensors[name].equations.append(equation)
            return
        if not equation.subscripts:
            self._latest[name] = f"{self._latest[name]}'" if name in self._latest else name
        self.abbreviations[self._latest.get(name, name)] = equation

    def _add_updates(self, lines: list[ast.stmt], clauses: tuple[Clause, ...]) -> None:
        for line in self._plain(lines, is_in_loop=True):
            match line:
                case ast.For(body=body):
                    self._add_updates(body, (*clauses, line))
                case ast.If(test, body, otherwise):
                    self._add_updates(body, (*clauses, test))
                    self._add_updates(otherwise, (*clauses, ast.UnaryOp(ast.Not(), test)))
                case _ if update := self._update_in(line, clauses):
                    self.tensors[update.target].updates.append(update)
                case ast.Assign():
                    clauses = (*clauses, line)
                case _:
                    raise NotImplementedError(f"NumPy cannot evaluate `{ast.unparse(line)}`")

    def _update_in(self, line: ast.stmt, clauses: tuple[Clause, ...]) -> Update | None:
        match line:
            case ast.AugAssign(target, op, value):
                value = ast.UnaryOp(ast.USub(), value) if isinstance(op, ast.Sub) else value
                return Update(name_of(target), clauses, subscripts_of(target), "sum", value)
            case ast.Assign([place], ast.BinOp(first, ast.Add(), second)):
                fold = "sum"
            case ast.Assign(
                [place], ast.Call(ast.Name("maximum" | "minimum" as f), [first, second])
            ):
                fold = f.removesuffix("imum")
            case _:
                return None
        for own, value in (first, second), (second, first):
            if ast.unparse(own) == ast.unparse(place) and name_of(place) in self.tensors:
                return Update(name_of(place), clauses, subscripts_of(place), fold, value)
        return None


def statements_of(op: Op, dtype: DType) -> Statements:
    outputs = tuple(shapes_of(op).outputs.items())
    return _parsed(op.formula[dtype.name], outputs, tuple(op.parameters))


def name_of(node: ast.expr) -> str:
    """Of the tensor in `x[i, j]`, or in `x`."""
    owner = node.value if isinstance(node, ast.Subscript) else node
    assert isinstance(owner, ast.Name)
    return owner.id


def subscripts_of(node: ast.expr) -> list[ast.expr]:
    return items_of(node.slice) if isinstance(node, ast.Subscript) else []


@cache
def _parsed(
    text: str, outputs: tuple[tuple[str, Dimensions], ...], parameters: tuple[str, ...]
) -> Statements:
    return Statements(text, dict(outputs), set(parameters))
