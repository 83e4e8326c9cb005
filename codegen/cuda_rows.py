"""Writes a row formula as the functor of CUDA's row kernel (csrc/cuda/kernels/rows.cuh).

A thread holds each value in a small array, with an item for each of its rows or for each element
of its tile. No per-element value outlasts its pass: a later one computes it again.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

from .dtypes import DType
from .functor import Spell, takes_path, variable_name, write_statements
from .graph import ROW_ACTIONS, Action, Level, Node, walk
from .lowering import Lowered, Part, Pass


class Line(NamedTuple):
    depth: int
    text: str


@dataclass(frozen=True)
class RowFunctor:
    signature: str
    attributes: tuple[str, ...]
    scans: bool
    rows: str  # The name of its parameter.
    lines: tuple[Line, ...]


def write_row_functor(kernel: Lowered, spell: Spell) -> RowFunctor:
    return _Writer(kernel, spell).run()


class _Writer:
    def __init__(self, kernel: Lowered, spell: Spell) -> None:
        self.kernel = kernel
        self.spell = spell
        self.namer = kernel.new_namer()
        self.rows, self.tile, self.item = map(self.namer.fresh, ("rows", "tile", "i"))
        self.lines: list[Line] = []
        self.depth = 0
        self.arrays: dict[tuple[Node, Level], str] = {}  # Those in scope.
        self.reducers: dict[Node, str] = {}  # The object that works out each fold and scan.
        self.needed: Sequence[Node] = ()  # By the code in scope.

    def run(self) -> RowFunctor:
        kernel = self.kernel
        if any(map(takes_path, kernel.nodes)):
            self._write("math::FullPath path;")
        for part in kernel.parts:
            self._write_part(part, is_last=part is kernel.parts[-1])

        results, operands = (
            ", ".join(self.spell(node.dtype) for node in nodes)
            for nodes in (kernel.stores, kernel.loads)
        )
        return RowFunctor(
            signature=f"{f'Tuple<{results}>' if len(kernel.stores) > 1 else results}({operands})",
            attributes=tuple(f"{self.spell(n.dtype)} {n.label}" for n in kernel.attributes),
            scans=any(node.action is Action.SCAN for node in kernel.nodes),
            rows=self.rows,
            lines=tuple(self.lines),
        )

    def _write_part(self, part: Part, *, is_last: bool) -> None:
        if part.gate:
            self._write("")
            (is_rare,) = self._compute([part.gate], Level.ROW)
            self._write(f"if (!{self.rows}.keep_only({is_rare})) return;")
            # The CPU's program has its scans anew, and the launcher counts them from that.
            self.reducers = {
                n: name for n, name in self.reducers.items() if n.action is Action.FOLD
            }
        self.needed = part.nodes
        for one_pass in part.passes:
            reducers = self._write_pass(one_pass)
            ending = f"{self.rows}.end_pass({', '.join(reducers)})"
            if part.row_stores or one_pass is not part.passes[-1] or not is_last:
                self._write(f"if (!{ending}) return;")
            elif reducers:
                self._write(f"{ending};")
        self._compute([node for _, node in part.row_stores], Level.ROW)
        self._store(self.rows, part.row_stores, Level.ROW)

    def _write_pass(self, one_pass: Pass) -> list[str]:
        """Return the reducers that it declares."""

        def is_outside(node: Node) -> bool:
            return node.level == Level.ROW or node in self.kernel.loads

        terms = [fold.inputs[0] for fold in one_pass.folds]
        wanted = terms + [node for _, node in one_pass.stores]
        nodes = walk(wanted, is_outside)
        self._compute([node for node in nodes if node.level == Level.ROW], Level.ROW)

        if self.lines:
            self._write("")
        scans = [node for node in nodes if node.action is Action.SCAN]
        for scan in filter(self.reducers.__contains__, scans):
            self._write(f"{self.reducers[scan]}.restart();")
        new = [self._declare(n) for n in (*scans, *one_pass.folds) if n not in self.reducers]

        tile = self.tile
        loop = f"for (auto {tile} = {self.rows}.begin_pass(); {tile}.locate(); {tile}.next())"
        with self._block(loop):
            self.needed = [node for node in nodes if node.level == Level.ELEMENT]
            arrays = self._compute(wanted, Level.ELEMENT)
            for fold, array in zip(one_pass.folds, arrays, strict=False):
                self._write(f"{self.reducers[fold]}.add({tile}, {array});")
            self._store(tile, one_pass.stores, Level.ELEMENT)
        return new

    def _declare(self, node: Node) -> str:
        kind = node.action.name.lower()
        name = self.reducers[node] = self.namer.fresh(f"{node.label}_{kind}")
        reduction, dtype = _reduction(node)
        self._write(
            f"auto {name} = {self.rows}.{kind}(math::{reduction}<{self.spell(dtype)}>{{}});"
        )
        return name

    def _store(self, owner: str, stores: Sequence[tuple[int, Node]], level: Level) -> None:
        for number, node in stores:
            self._write(f"{owner}.template store<{number}>({self._array(node, level)});")

    def _array(self, node: Node, level: Level) -> str | None:
        return self.arrays.get((node, node.level)) or self.arrays.get((node, level))

    def _compute(self, wanted: Sequence[Node], level: Level) -> list[str | None]:
        """Write the code after which each wanted node is an array, and return their names."""

        def is_input(node: Node) -> bool:
            is_supplied = node.action in ROW_ACTIONS or node in self.kernel.loads
            return is_supplied or (node, node.level) in self.arrays

        for node in filter(is_input, walk(wanted, is_input)):
            if not self._array(node, level):
                source = self._supply(node)
                self._write(f"const auto {self._new_array(node, node.level)} = {source};")
        if missing := [node for node in dict.fromkeys(wanted) if not self._array(node, level)]:
            cone = walk(missing, is_input)
            given = {n: f"{self.arrays[n, n.level]}[{self.item}]" for n in cone if is_input(n)}
            # What later code reads too is kept, and so computed once.
            inside = {node for node in cone if node not in given and node.level == level}
            read_later = {s for node in self.needed if node not in inside for s in node.inputs}
            kept = [node for node in cone if node in inside and node in read_later]
            self._write_loop(given, list(dict.fromkeys(kept + missing)), level)
        return [self._array(node, level) for node in wanted]

    def _supply(self, node: Node) -> str:
        """The call that gives a value which is not plain arithmetic."""
        operands = list(self.kernel.loads)
        if node in operands:
            owner = self.tile if node.level == Level.ELEMENT else self.rows
            return f"{owner}.template load<{operands.index(node)}>()"
        if node.action is Action.FOLD:
            return f"{self.reducers[node]}.result()"
        if node.action is Action.INDEX:
            return f"{self.tile}.positions()"
        (array,) = self._compute(node.inputs[-1:], node.level)
        if node.action is Action.SCAN:
            return f"{self.reducers[node]}.next({array})"
        return f"{self.rows}.template gather<{operands.index(node.inputs[0])}>({array})"

    def _write_loop(self, given: dict[Node, str], results: list[Node], level: Level) -> None:
        kind, count = ("PerRow", "kRows") if level == Level.ROW else ("PerElement", "kItems")
        arrays = [self._new_array(node, level) for node in results]
        for node, array in zip(results, arrays, strict=True):
            self._write(f"cuda::{kind}<{self.spell(node.dtype)}, Rows> {array};")
        names = {node: name for node, name in self.kernel.names.items() if node not in results}
        i = self.item
        self._write("#pragma unroll")
        with self._block(f"for (int {i} = 0; {i} < Rows::{count}; ++{i})"):
            statements, values = write_statements(given, results, self.spell, names, self.namer)
            for statement in statements:
                self._write(statement)
            for array, value in zip(arrays, values, strict=True):
                self._write(f"{array}[{i}] = {value};")

    def _new_array(self, node: Node, level: Level) -> str:
        name = self.kernel.loads.get(node) or self.namer.fresh(variable_name(self.kernel, node))
        self.arrays[node, level] = name
        return name

    @contextmanager
    def _block(self, head: str) -> Iterator[None]:
        outer = self.arrays.copy(), deepcopy(self.namer), self.needed
        self._write(f"{head} {{")
        self.depth += 1
        yield
        self.depth -= 1
        self._write("}")
        self.arrays, self.namer, self.needed = outer

    def _write(self, text: str) -> None:
        self.lines.append(Line(self.depth, text))


def _reduction(node: Node) -> tuple[str, DType]:
    """The template in csrc/math for a fold or scan, and its argument."""
    if node.label.startswith("arg"):
        return f"Arg{node.label.removeprefix('arg').title()}", node.inputs[0].dtype
    if node.label == "prod" and not node.dtype.is_exact:
        return "ScaledProd", node.dtype
    return node.label.title(), node.dtype
