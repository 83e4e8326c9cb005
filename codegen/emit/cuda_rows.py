"""Writes a row kernel's steps as the functor of CUDA's row kernel (csrc/cuda/kernels/rows.cuh).

A thread holds each value in a small array, with an item for each of its rows or for each element
of its tile. No per-element value outlasts its pass: a later one repeats its step.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

from ..ir.dtypes import DType
from ..ir.graph import Level, Node
from ..schedule.costs import takes_path
from ..schedule.lowering import Lowered
from ..schedule.row_steps import RowVariable, Step, StepKind
from .functor import LoopBodies, LoopBody, Spell, name_variables, new_namer, write_statements

_GATHERS = (StepKind.GATHER, StepKind.SHIFT, StepKind.REVERSE)


class IndentedLine(NamedTuple):
    depth: int
    text: str


@dataclass(frozen=True)
class RowFunctor:
    signature: str
    attributes: tuple[str, ...]
    scans: bool
    rows: str  # The name of its parameter.
    lines: tuple[IndentedLine, ...]
    loops: tuple[LoopBody, ...]


def write_row_functor(kernel: Lowered, spell: Spell) -> RowFunctor:
    return _Writer(kernel, spell).run()


class _Writer:
    def __init__(self, kernel: Lowered, spell: Spell) -> None:
        assert kernel.rows
        self.kernel = kernel
        self.schedule = kernel.rows
        self.spell = spell
        self.loops = LoopBodies(kernel.graph.builder.graph, spell)
        self.namer = new_namer(kernel)
        self.rows, self.tile, self.item = map(self.namer.fresh, ("rows", "tile", "i"))
        self.names = name_variables(kernel, self.namer)
        self.operands = list(self.names)[: len(kernel.loads)]
        self.lines: list[IndentedLine] = []
        self.depth = 0
        self.reducers: dict[RowVariable, str] = {}  # The object that works out each fold and scan.
        self.unread = set(self.operands)  # Those, and the folds, that are not yet arrays in scope.

    def run(self) -> RowFunctor:
        kernel = self.kernel
        if any(map(takes_path, kernel.nodes)):
            self._write("math::FullPath path;")
        for one_pass in self.schedule.passes:
            if one_pass.gate:
                self._write("")
                self._write(f"if (!{self.rows}.keep_only({self._read(one_pass.gate)})) return;")
            if one_pass.level == Level.ELEMENT:
                self._write_pass(one_pass.steps, is_last=one_pass is self.schedule.passes[-1])
            else:
                for step in one_pass.steps:
                    self._write_step(step, Level.ROW)

        results, operands = (
            ", ".join(self.spell(node.dtype) for node in nodes)
            for nodes in (kernel.stores, kernel.loads)
        )
        return RowFunctor(
            signature=f"{f'Tuple<{results}>' if len(kernel.stores) > 1 else results}({operands})",
            attributes=tuple(f"{self.spell(n.dtype)} {n.label}" for n in kernel.attributes),
            scans=any(step.kind is StepKind.SCAN for step in self.schedule.steps),
            rows=self.rows,
            lines=tuple(self.lines),
            loops=self.loops.written,
        )

    def _write_pass(self, steps: Sequence[Step], *, is_last: bool) -> None:
        for variable in (v for step in steps for v in step.inputs if v.level == Level.ROW):
            self._read(variable)
        if self.lines and self.lines[-1].text:
            self._write("")
        scans, folds = ([s for s in steps if s.kind is k] for k in (StepKind.SCAN, StepKind.FOLD))
        for scan in (scan for scan in scans if scan.is_repeat):
            self._write(f"{self.reducers[scan.outputs[0]]}.restart();")
        new = [self._declare(step.outputs[0]) for step in scans + folds if not step.is_repeat]

        tile = self.tile
        loop = f"for (auto {tile} = {self.rows}.begin_pass(); {tile}.locate(); {tile}.next())"
        with self._block(loop):
            for step in steps:
                self._write_step(step, Level.ELEMENT)
        self.unread.update(fold.outputs[0] for fold in folds)
        ending = f"{self.rows}.end_pass({', '.join(new)})"
        if not is_last:
            self._write(f"if (!{ending}) return;")
        elif new:
            self._write(f"{ending};")

    def _declare(self, variable: RowVariable) -> str:
        node = variable.node
        kind = node.action.name.lower()
        name = self.reducers[variable] = self.namer.fresh(f"{node.label}_{kind}")
        reduction, dtype = _reduction(node)
        self._write(
            f"auto {name} = {self.rows}.{kind}(math::{reduction}<{self.spell(dtype)}>{{}});"
        )
        return name

    def _read(self, variable: RowVariable) -> str:
        """Its array. An operand is loaded, and a fold asked for its result, when first read."""
        if variable in self.unread:
            self.unread.remove(variable)
            if variable in self.reducers:
                self._define(variable, f"{self.reducers[variable]}.result()")
            else:
                owner = self.tile if variable.level == Level.ELEMENT else self.rows
                self._define(variable, f"{owner}.template load<{self.operands.index(variable)}>()")
        return self.names[variable]

    def _define(self, variable: RowVariable, value: str) -> None:
        self._write(f"const auto {self.names[variable]} = {value};")

    def _write_step(self, step: Step, level: Level) -> None:
        match step.kind, step.inputs, step.outputs:
            case StepKind.MAP, _, _:
                self._write_loop(step, level)
            case StepKind.STORE, [value], _:
                owner = self.tile if level == Level.ELEMENT else self.rows
                self._write(f"{owner}.template store<{step.number}>({self._read(value)});")
            case StepKind.FOLD, [terms], [total]:
                self._write(f"{self.reducers[total]}.add({self.tile}, {self._read(terms)});")
            case StepKind.SCAN, [terms], [totals]:
                self._define(totals, f"{self.reducers[totals]}.next({self._read(terms)})")
            case StepKind.INDEX, _, [positions]:
                self._define(positions, f"{self.tile}.positions()")
            case StepKind.GATHER, [operand, positions], [values]:
                gather = f"{self.rows}.template gather<{self.operands.index(operand)}>"
                self._define(values, f"{gather}({self._read(positions)})")
            case StepKind.SHIFT | StepKind.REVERSE, [operand, start], [values]:
                move = f"{self.rows}.template {step.kind}<{self.operands.index(operand)}>"
                self._define(values, f"{move}({self.tile}, {self._read(start)})")

    def _write_loop(self, step: Step, level: Level) -> None:
        kind, count = ("PerRow", "kRows") if level == Level.ROW else ("PerElement", "kItems")
        i, results = self.item, [variable.node for variable in step.outputs]
        given = {variable.node: f"{self._read(variable)}[{i}]" for variable in step.inputs}
        for variable in step.outputs:
            self._write(
                f"cuda::{kind}<{self.spell(variable.node.dtype)}, Rows> {self.names[variable]};"
            )
        names = {node: name for node, name in self.kernel.names.items() if node not in results}
        self._write("#pragma unroll")
        with self._block(f"for (int {i} = 0; {i} < Rows::{count}; ++{i})"):
            statements, values = write_statements(given, results, self.loops, names, self.namer)
            for statement in statements:
                self._write(statement)
            for variable, value in zip(step.outputs, values, strict=True):
                self._write(f"{self.names[variable]}[{i}] = {value};")

    @contextmanager
    def _block(self, head: str) -> Iterator[None]:
        outer = self.unread.copy(), deepcopy(self.namer)
        self._write(f"{head} {{")
        self.depth += 1
        yield
        self.depth -= 1
        self._write("}")
        self.unread, self.namer = outer

    def _write(self, text: str) -> None:
        self.lines.append(IndentedLine(self.depth, text))


def _reduction(node: Node) -> tuple[str, DType]:
    """The template in csrc/math for a fold or scan, and its argument."""
    if node.label.startswith("arg"):
        return f"Arg{node.label.removeprefix('arg').title()}", node.inputs[0].dtype
    if node.label == "prod" and not node.dtype.is_exact:
        return "ScaledProd", node.dtype
    return node.label.title(), node.dtype
