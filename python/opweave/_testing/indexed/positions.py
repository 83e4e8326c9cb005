"""Finds the operands whose elements become subscripts or bounds, and so cannot be just anything."""

import ast
from collections.abc import Iterable, Mapping

from ..description import Op
from ..dtypes import DType
from ..literal.shapes import Lengths, items_of, length_of, shapes_of
from ..literal.statements import Block, Update, name_of, statements_of, subscripts_of

Sources = frozenset[str]  # The operands that a value is computed from.
_Names = Mapping[str, Sources]

# Their results are in range whatever they are given.
_SAFE_CALLS = ("argmax", "argmin", "any", "all")
_SHORT_LOOP = 5


class Positions:
    def __init__(self, op: Op, dtype: DType) -> None:
        self._statements = statements_of(op, dtype)
        self._dimensions = dict(shapes_of(op).operands)
        self._held = {name: frozenset([name]) for name in self._dimensions}
        self._lengths: dict[str, set[ast.expr]] = {}  # Of the axes that each operand reaches.
        self._bounds: set[str] = set()
        self.offsets: set[str] = set()  # Each gives both ends of a range, so it should ascend.
        tensors = self._statements.tensors
        self._dimensions |= {name: tensor.dimensions for name, tensor in tensors.items()}
        for _ in range(len(tensors) + 1):  # Each round follows a value through one more of them.
            for name, tensor in tensors.items():
                found = [self._sources(equation.value, {}) for equation in tensor.equations]
                found += [self._of_update(update) for update in tensor.updates]
                self._held[name] = _union(found)

    @property
    def operands(self) -> list[str]:
        return sorted({*self._lengths, *self._bounds})

    def highest(self, name: str, lengths: Lengths) -> int:
        """That an element may be, if the formula uses it as it is."""
        reached = (length_of(length, lengths) for length in self._lengths.get(name, ()))
        return min(reached, default=_SHORT_LOOP) - (name not in self._bounds)

    def _sources(self, node: ast.AST, names: _Names) -> Sources:
        match node:
            case ast.Name(name) if name in names:
                return names[name]
            case ast.Name(name) | ast.Subscript(ast.Name(name)):
                subscripts = [self._sources(each, names) for each in subscripts_of(node)]
                if equation := self._statements.abbreviations.get(name):
                    own = map(name_of, equation.subscripts)
                    return self._sources(equation.value, dict(zip(own, subscripts, strict=True)))
                self._note(name, subscripts)
                return self._held.get(name, frozenset())
            case Block():
                return self._of_block(node, names)
            case ast.GeneratorExp(element, clauses) | ast.ListComp(element, clauses):
                for clause in clauses:
                    names = self._in_loop(clause.target, clause.iter, names)
                    for test in clause.ifs:
                        self._sources(test, names)
                return self._sources(element, names)
        found = _union(self._sources(child, names) for child in ast.iter_child_nodes(node))
        is_safe = isinstance(node, ast.Call) and ast.unparse(node.func) in _SAFE_CALLS
        return frozenset() if is_safe or isinstance(node, ast.Compare | ast.Attribute) else found

    def _of_block(self, block: Block, names: _Names) -> Sources:
        """Any of its values may flow into any other, but not into its counters."""
        found = _union(self._sources(start, names) for start in block.starts.values())
        loops = [node for node in ast.walk(block.line) if isinstance(node, ast.For)]
        for _ in range(2):
            inner: _Names = {**names, **dict.fromkeys(block.names, found)}
            for loop in loops:
                inner = self._in_loop(loop.target, loop.iter, inner)
            found |= self._sources(block.line, inner)
        return found

    def _in_loop(self, target: ast.expr, sequence: ast.expr, names: _Names) -> _Names:
        if not isinstance(sequence, ast.Call):
            return {**names, name_of(target): self._sources(sequence, names)}
        bounds = [self._sources(bound, names) for bound in sequence.args]
        self._bounds |= _union(bounds)
        if len(bounds) > 1:
            self.offsets |= bounds[0] & bounds[1]
        return {**names, name_of(target): _union(bounds)}

    def _of_update(self, update: Update) -> Sources:
        names: _Names = {}
        for clause in update.clauses:
            if isinstance(clause, ast.For):
                names = self._in_loop(clause.target, clause.iter, names)
            elif isinstance(clause, ast.Assign):
                assigned = map(name_of, items_of(clause.targets[0]))
                names = {**names, **dict.fromkeys(assigned, self._sources(clause.value, names))}
            else:
                self._sources(clause, names)
        self._note(update.target, [self._sources(each, names) for each in update.subscripts])
        return self._sources(update.value, names)

    def _note(self, name: str, subscripts: list[Sources]) -> None:
        for axis, sources in enumerate(subscripts):
            for source in sources:
                self._lengths.setdefault(source, set()).add(self._dimensions[name].parts[axis])


def _union(sets: Iterable[Sources]) -> Sources:
    return frozenset[str]().union(*sets)
