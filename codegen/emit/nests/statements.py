"""Spells a stage's scalar instructions as lines of C++. Each back end adds its own."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import reduce

from ...ir.dtypes import BOOL, INT32, DType
from ...ir.graph import Action, Node
from ...ir.indexed.space import COMBINING, kind_of, name_of
from ...ir.names import Namer
from ...schedule.nests.instructions import (
    Add,
    Assign,
    Block,
    Check,
    Declare,
    For,
    If,
    Instruction,
    Let,
    Refuse,
    Reset,
    Store,
    Tick,
    Totals,
    everything_in,
    operands_of,
)
from ..functor import noun_for, type_of
from .expressions import Expressions, is_written_in_place

_CALLS_PER_LINE = 3
FOLDS = {"sum": "Sum", "prod": "Prod", "max": "Max", "min": "Min"}

Line = tuple[int, str]  # With its depth.


class Statements:
    BLOCKS = "Blocks"  # The class that keeps one long sum accurate.

    def __init__(self, expressions: Expressions, namer: Namer, body: Block) -> None:
        self.text = expressions
        self.space = expressions.plan.system.space
        self.namer = namer
        self.lines: list[Line] = []
        self.depth = 0
        self.uses = Counter(node for each in everything_in(body) for node in operands_of(each))
        self.companions: dict[tuple[Node, str], str] = {}  # What else a total needs.
        self._block(body)

    def _line(self, text: str) -> None:
        self.lines.append((self.depth, text))

    @contextmanager
    def _braces(self, opening: str | None, closing: str | None = "}") -> Iterator[None]:
        if opening:
            self._line(f"{opening} {{")
        outer = self.text.names, self.namer
        self.text.names, self.namer = self.text.names.new_child(), deepcopy(self.namer)
        self.depth += 1
        yield
        self.depth -= 1
        self.text.names, self.namer = outer
        if closing:
            self._line(closing)

    def _fresh(self, node: Node) -> str:
        if node.action is Action.READ:
            wish = f"{self.text.tensors[node.label].rstrip('_')}_element"
        else:
            wish = kind_of(node) if node.action is Action.TOTAL else noun_for(node)
        return self.namer.fresh(self.space.graph.names.get(node, wish))

    def _block(self, block: Block) -> None:
        used_here = Counter(node for each in block for node in operands_of(each))
        calls: dict[Node, int] = {}
        for instruction in block:
            if isinstance(instruction, Let) and (node := instruction.node) not in self.text.names:
                calls[node] = 1 + sum(calls.get(source, 0) for source in node.inputs)
                is_once = self.uses[node] == used_here[node] == 1 and calls[node] < _CALLS_PER_LINE
                if is_written_in_place(node):
                    calls[node] -= 1
                    continue
                is_once &= node.action not in (Action.LOOP, Action.RESULT)
                if is_once and node not in self.space.graph.names and not self._is_position(node):
                    continue
                calls[node] = 0
            self._instruction(instruction)

    def _is_position(self, node: Node) -> bool:
        """Its one user may be written in many places."""
        return node.dtype.is_exact and node.dtype is not BOOL

    def _instruction(self, instruction: Instruction) -> None:
        text = self.text
        match instruction:
            case Let(node) if node in text.names:
                self._line(f"{text.names[node]} = {text.computing(node)};")
            case Let(node):
                value, name = text.computing(node), self._fresh(node)
                self._line(f"{type_of(node, text.spell)} {name} = {value};")
                text.names[node] = name
            case Declare():
                self._declare(instruction)
            case Assign(variable, value):
                self._line(f"{text.names[variable]} = {text.of(value)};")
            case Reset(variable):
                self._reset(variable)
            case Add():
                self._add(instruction)
            case Tick(variable, is_last):
                blocks, total = (self.companions[variable, part] for part in ("blocks", "sum"))
                self._line(f"{blocks}.{'finish' if is_last else 'count'}({total});")
            case Check(position, length, fault):
                place = f"{text.position(position)}, {text.position(length)}"
                self._line(f"if (is_outside({place})) return {{{fault}, {place}}};")
            case Refuse(test, fault):
                self._line(f"if ({text.term(test)}) return {{{fault}}};")
            case Store(tensor, subscripts, value, update):
                element = text.element(tensor, subscripts)
                old = f"{element} != 0" if value.dtype is BOOL else element
                self._line(f"{element} = {self._combined(update, old, text.of(value))};")
            case For():
                self._for(instruction)
            case If():
                self._if(instruction)
            case Totals(_, body):
                self._block(body)
            case _:
                raise AssertionError(instruction)

    # Variables

    def _variable(self, name: str, dtype: DType, *, is_strip: bool) -> str:
        """Declares it, and returns its element for the current lane."""
        self._line(f"{self.text.spell(dtype)} {name};")
        return name

    def _lane_type(self, dtype: DType) -> str:
        return "int32_t" if dtype is BOOL else self.text.spell(dtype)

    def _declare(self, declare: Declare) -> None:
        node, is_strip = declare.variable, declare.is_strip
        name = self._fresh(node)
        if not declare.has_array:
            self.text.names[node] = self._variable(name, node.dtype, is_strip=is_strip)
        if declare.extreme:
            self.companions[node, "best"] = self.text.names[declare.extreme]
        elif node.action is Action.TOTAL and node.label.startswith("arg"):
            best, dtype = self.namer.fresh(f"{name}_value"), node.inputs[0].dtype
            dtype = INT32 if dtype is BOOL else dtype
            self.companions[node, "best"] = self._variable(best, dtype, is_strip=is_strip)
        if declare.is_blocked:
            self.companions[node, "blocks"] = self.namer.fresh(f"{name}_blocks")
            self._declare_blocks(declare, name)

    def _declare_blocks(self, declare: Declare, name: str) -> None:
        node = declare.variable
        self.companions[node, "sum"] = self.text.names[node]
        blocks = self.companions[node, "blocks"]
        self._line(f"{self.BLOCKS}<{self.text.spell(node.dtype)}> {blocks};")

    def _reset(self, total: Node) -> None:
        term, counter = total.inputs
        identity = self.text.of(self.space.identity(kind_of(total), term.dtype))
        if kind_of(total) not in COMBINING:
            self._line(f"{self.companions[total, 'best']} = {identity};")
            identity = self.text.position(counter.inputs[0])
        self._line(f"{self.text.names[total]} = {identity};")

    def _fold(self, add: Add) -> str:
        return f"math::{FOLDS[add.kind.removeprefix('arg')]}<{self._lane_type(add.term.dtype)}>"

    def _combined(self, kind: str, old: str, new: str) -> str:
        return f"math::{COMBINING[kind]}({old}, {new})" if kind else new

    def _add(self, add: Add, term: str | None = None) -> None:
        text, name = self.text, self.text.names[add.variable]
        term = term or text.of(add.term)
        if add.kind in COMBINING:
            self._line(f"{name} = {self._combined(add.kind, text.of(add.variable), term)};")
        elif add.counter:
            self._keep_first("extreme", add, term, text.of(add.counter))

    def _keep_first(self, how: str, add: Add, terms: str, where: str) -> None:
        kept = f"{self.companions[add.variable, 'best']}, {self.text.names[add.variable]}"
        self._line(f"keep_first_{how}<{self._fold(add)}>({kept}, {terms}, {where});")

    # Loops and branches

    def _ends(self, function: str, ends: Sequence[str]) -> str:
        return reduce(lambda first, second: f"{function}({first}, {second})", ends)

    def _loose(self, end: Node, *, is_low: bool) -> str:
        """At the lane that needs the most turns."""
        return self.text.position(end)

    def _bounded(self, loop: For, low: str, high: str) -> tuple[str, str]:
        """Declares the turns that its bounds leave, and returns their ends."""
        span = self.namer.fresh(f"{name_of(loop.counter)}_span")
        self._line(f"Span {span}{{{low}, {high}}};")
        for factor, rest in loop.bounds:
            terms = f"{self.text.position(factor)}, {self._loose(rest, is_low=False)}"
            self._line(f"{span} = where_not_negative({span}, {terms});")
        return f"{span}.begin", f"{span}.end"

    def _for(self, loop: For) -> None:
        position = self.text.position
        lows = [
            *map(position, loop.limits.lows),
            *(self._loose(n, is_low=True) for n in loop.loose.lows),
        ]
        highs = [
            *map(position, loop.limits.highs),
            *(self._loose(n, is_low=False) for n in loop.loose.highs),
        ]
        low, high = self._ends("greatest", lows), self._ends("least", highs)
        if loop.bounds:
            low, high = self._bounded(loop, low, high)
        self._turns(loop, low, high)

    def _turns(self, loop: For, low: str, high: str) -> None:
        namer = deepcopy(self.namer)
        name = namer.fresh(name_of(loop.counter))
        end = namer.fresh(f"{name}_end")
        if loop.step > 1:
            opening = f"for (int64_t {name} = {low}; {name} < {high}; {name} += {loop.step})"
        elif loop.is_reversed:
            opening = f"for (int64_t {name} = {high} - 1; {name} >= {low}; --{name})"
        elif "(" in high:
            opening = f"for (int64_t {name} = {low}, {end} = {high}; {name} < {end}; ++{name})"
        else:
            opening = f"for (int64_t {name} = {low}; {name} < {high}; ++{name})"
        with self._braces(opening):
            self.namer = namer
            self.text.names[loop.counter] = name
            self._block(loop.body)

    def _tests(self, branch: If) -> list[str]:
        is_tested = branch.test is not self.space.true
        return [self.text.term(branch.test, 1 if branch.limits else 0)] * is_tested

    def _if(self, branch: If) -> None:
        opening = f"if ({' && '.join(self._tests(branch))})"
        with self._braces(opening, "} else {" if branch.otherwise else "}"):
            self._block(branch.then)
        if branch.otherwise:
            with self._braces(None):
                self._block(branch.otherwise)
