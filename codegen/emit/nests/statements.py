"""Spells a stage's instructions as lines of C++."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import reduce

from ...ir.dtypes import BOOL, INT32, DType
from ...ir.graph import Action, Node
from ...ir.indexed.space import COMBINING, kind_of, name_of
from ...ir.names import Namer
from ...schedule.nests.access import literal_slope
from ...schedule.nests.instructions import (
    STRIP,
    Add,
    Assign,
    Block,
    Check,
    CheckLanes,
    Collect,
    Combine,
    Declare,
    EachLane,
    For,
    Foresee,
    If,
    Instruction,
    Let,
    Prefetch,
    Refuse,
    Reset,
    Sieve,
    Store,
    Tick,
    Totals,
    everything_in,
    final_ticks,
    operands_of,
)
from ...schedule.nests.strips import repeats
from ..functor import noun_for, type_of
from .expressions import Expressions, is_written_in_place

_CALLS_PER_LINE = 3
FOLDS = {"sum": "Sum", "prod": "Prod", "max": "Max", "min": "Min"}

Line = tuple[int, str]  # With its depth.


@dataclass(frozen=True)
class _Strip:
    counter: Node
    name: str
    origin: str
    span: str  # The lanes that are in use here.
    is_in_lane: bool = False
    has_likely_widths: bool = False


class Statements:
    BLOCKS = "Blocks"  # The class that keeps one long sum accurate.

    def __init__(self, expressions: Expressions, namer: Namer, body: Block) -> None:
        self.text = expressions
        self.space = expressions.plan.system.space
        self.namer = namer
        self.lines: list[Line] = []
        self.depth = 0
        self.strip: _Strip | None = None
        self.uses = Counter(node for each in everything_in(body) for node in operands_of(each))
        self.arrays: dict[str, str] = {}  # The array that each element is of.
        self.companions: dict[tuple[Node, str], str] = {}  # What else a total needs.
        self._block(body)

    def _line(self, text: str) -> None:
        self.lines.append((self.depth, text))

    @contextmanager
    def _braces(self, opening: str | None, closing: str | None = "}") -> Iterator[None]:
        if opening:
            self._line(f"{opening} {{")
        outer = self.text.names, self.namer, self.strip
        self.text.names, self.namer = self.text.names.new_child(), deepcopy(self.namer)
        self.depth += 1
        yield
        self.depth -= 1
        self.text.names, self.namer, self.strip = outer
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
                self._in_strip(instruction)

    # Variables

    def _variable(self, name: str, dtype: DType, *, is_strip: bool) -> str:
        """Declares it, and returns its element for the current lane."""
        if not is_strip:
            self._line(f"{self.text.spell(dtype)} {name};")
            return name
        assert self.strip
        self._line(f"alignas(64) {self._lane_type(dtype)} {name}[kStrip];")
        element = f"{name}[{self.strip.name} - {self.strip.origin}]"
        self.arrays[element] = name
        (self.text.flags.add if dtype is BOOL else self.text.flags.discard)(element)
        return element

    def _lane_type(self, dtype: DType) -> str:
        return "int32_t" if dtype is BOOL else self.text.spell(dtype)

    def _declare(self, declare: Declare) -> None:
        node, is_strip = declare.variable, declare.is_strip
        name = self._fresh(node)
        if not declare.has_array:
            self.text.names[node] = self._variable(name, node.dtype, is_strip=is_strip)
        if node.action is Action.TOTAL and node.label.startswith("arg"):
            best, dtype = self.namer.fresh(f"{name}_value"), node.inputs[0].dtype
            dtype = INT32 if dtype is BOOL else dtype
            self.companions[node, "best"] = self._variable(best, dtype, is_strip=is_strip)
        if declare.is_blocked:
            blocks = self.companions[node, "blocks"] = self.namer.fresh(f"{name}_blocks")
            self.companions[node, "sum"] = name if is_strip else self.text.names[node]
            element = self.text.spell(node.dtype)
            if is_strip and self.strip:
                lanes = f"{self.strip.span}, {self.strip.origin}"
                levels = self.namer.fresh(f"{name}_levels")
                self._line(f"Levels<{element}, kStrip> {levels};")
                self._line(f"StripBlocks {blocks}({levels}, {lanes});")
            else:
                self._line(f"{self.BLOCKS}<{element}> {blocks};")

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
        strip = self.strip
        if not strip or strip.is_in_lane or strip.counter not in self.space.free(end):
            return self.text.position(end)
        lanes, ends = [f"{strip.span}.begin", f"({strip.span}.end - 1)"], []
        if slope := literal_slope(self.space, end, strip.counter):
            del lanes[(slope > 0) == is_low]
        for lane in lanes:
            self.text.names[strip.counter] = lane
            ends.append(self.text.position(end))
        self.text.names[strip.counter] = strip.name
        return self._ends("least" if is_low else "greatest", ends)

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
        if loop.width:
            return self._strips(loop, low, high)
        if self.strip and self.strip.has_likely_widths and (ticks := final_ticks(loop)):
            return self._in_blocks(loop, ticks, low, high)
        turns = self._own_turns(loop, loop.sieve, low, high) if loop.sieve else None
        namer = deepcopy(self.namer)
        name = namer.fresh(name_of(loop.counter))
        end = namer.fresh(f"{name}_end")
        if turns:
            opening = f"for (int64_t {name}; {turns}.next({name});)"
        elif loop.step > 1:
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

    def _in_blocks(self, loop: For, ticks: list[Tick], low: str, high: str) -> None:
        """A block at a time, since totals stay in registers only in a loop that never carries."""
        namer = deepcopy(self.namer)
        name = namer.fresh(name_of(loop.counter))
        first, end = (namer.fresh(f"{name}_{part}") for part in ("first", "end"))
        sums = [
            (self.companions[t.variable, "blocks"], self.companions[t.variable, "sum"])
            for t in ticks
        ]
        block_end = self._ends(
            "least", [f"{each}.end_of_block({name}, {high})" for each, _ in sums]
        )
        with self._braces(f"for (int64_t {name} = {low}; {name} < {high};)"):
            self.namer = namer
            self.text.names[loop.counter] = name
            self._line(f"const int64_t {first} = {name};")
            with self._braces(f"for (const int64_t {end} = {block_end}; {name} < {end}; ++{name})"):
                self._block(loop.body[: -len(ticks)])
            for blocks, totals in sums:
                self._line(f"{blocks}.count({totals}, {name} - {first});")

    def _own_turns(self, loop: For, sieve: Sieve, low: str, high: str) -> str:
        """Declares them, and returns their name."""
        position, wish = self.text.position, name_of(loop.counter)
        turns = self.companions[loop.counter, "turns"] = self.namer.fresh(f"{wish}_turns")
        own = f"{{{position(sieve.begin)}, {position(sieve.end)}}}, {position(sieve.length)}"
        name = deepcopy(self.namer).fresh(wish)
        opening = f"OwnTurns {turns}({{{low}, {high}}}, {own}, [&](int64_t {name})"
        with self._braces(opening, "});"):
            self.text.names[loop.counter] = name
            self._line(f"return {self.text.of(sieve.position)};")
        return turns

    def _strips(self, loop: For, low: str, high: str) -> None:
        fault = self.namer.fresh("fault") if loop.likely_widths else None
        namer = deepcopy(self.namer)
        name = namer.fresh(name_of(loop.counter))
        span, origin = (namer.fresh(f"{name}{part}") for part in ("_strip", "0"))
        width = "kStrip" if loop.width == STRIP else loop.width
        is_single = not fault and low == "0" and high.isdigit() and 0 < int(high) <= loop.width
        if fault:
            call = f"in_strips<{width}, {', '.join(map(str, loop.likely_widths))}>({low}, {high}"
            opening = f"const Fault {fault} = {call}, [&](Span {span}) OPWEAVE_LAMBDA -> Fault {{"
        else:
            opening = f"for (const Span {span} : Strips<{width}>({low}, {high})) {{"
        self._line("{" if is_single else opening)
        with self._braces(None, "});" if fault else "}"):
            self.namer = namer
            self.strip = _Strip(loop.counter, name, origin, span, has_likely_widths=bool(fault))
            self.text.names[loop.counter], self.text.origins[loop.counter] = name, origin
            if is_single:
                self._line(f"const Span {span}{{0, {high}}};")
            self._line(f"[[maybe_unused]] const int64_t {origin} = {span}.begin;")
            self._block(loop.body)
            if fault:
                self._line("return {};")
        if fault:
            self._line(f"if ({fault}.number) return {fault};")

    def _if(self, branch: If) -> None:
        text, strip = self.text, self.strip
        tests = [text.term(branch.test, 1 if branch.limits else 0)] * (
            branch.test is not self.space.true
        )
        if strip and branch.splits_lanes:
            return self._split(branch, strip, tests)
        if strip:
            tests += [f"{strip.name} >= {text.position(low)}" for low in branch.limits.lows]
            tests += [f"{strip.name} < {text.position(high)}" for high in branch.limits.highs]
        with self._braces(f"if ({' && '.join(tests)})", "} else {" if branch.otherwise else "}"):
            self._block(branch.then)
        if branch.otherwise:
            with self._braces(None):
                self._block(branch.otherwise)

    def _split(self, branch: If, strip: _Strip, tests: list[str]) -> None:
        limits = [f".from({self.text.position(low)})" for low in branch.limits.lows]
        limits += [f".below({self.text.position(high)})" for high in branch.limits.highs]
        limits += [f".only_if({self.text.of(branch.test)})"] * len(tests)
        inner, outer = (self.namer.fresh(f"{strip.name}_{side}") for side in ("inside", "outside"))
        self._line(f"const Span {inner} = {strip.span}{''.join(limits)};")
        sides = [
            (f"if ({inner}.has_any())", inner, branch.then),
            (f"for (const Span {outer} : Around({strip.span}, {inner}))", outer, branch.otherwise),
        ]
        for opening, span, block in sides:
            if block:
                with self._braces(opening):
                    self.strip = replace(strip, span=span)
                    self._block(block)

    # Strips

    def _in_strip(self, instruction: Instruction) -> None:
        text, strip = self.text, self.strip
        assert strip
        match instruction:
            case EachLane():
                self._each_lane(instruction, strip)
            case Collect(add):
                self._line(f"{self.companions[add.variable, 'terms']} = {text.of(add.term)};")
            case Combine(add):
                terms = self.arrays[self.companions[add.variable, "terms"]]
                terms = f"{terms} + ({strip.span}.begin - {strip.origin})"
                count = f"{strip.span}.end - {strip.span}.begin"
                if add.kind in ("max", "min") and add.term.dtype is not BOOL:
                    name = text.names[add.variable]
                    self._line(f"extreme_across<{self._fold(add)}>({name}, {terms}, {count});")
                elif add.kind in COMBINING:
                    total = f"across<{self._fold(add)}>({terms}, {count})"
                    self._add(add, f"{total} != 0" if add.term.dtype is BOOL else total)
                else:
                    self._keep_first("across", add, terms, strip.span)
            case Prefetch(tensor, subscripts, step, is_ahead):
                text.names[strip.counter] = f"{strip.span}.begin"
                first = ", ".join(map(text.position, subscripts))
                text.names[strip.counter] = strip.name
                function = f"prefetch{'_ahead' * is_ahead}{f'<{step}>' * (step > 1)}"
                self._line(f"{function}({text.tensors[tensor]}, {strip.span}, {first});")
            case Foresee(later, counter, turns):
                name = text.names[later] = self.namer.fresh(name_of(later))
                self._line(
                    f"const int64_t {name} = {self.companions[counter, 'turns']}.later({turns});"
                )
            case CheckLanes(Check(position, length, number), is_straight):
                check = "check_ends" if is_straight else "check_each"
                at = f"[&](int64_t {strip.name}) {{ return {text.of(position)}; }}"
                arguments = f"{number}, {strip.span}, {text.position(length)}, {at}"
                fault = self.namer.fresh("fault")
                self._line(f"const Fault {fault} = {check}({arguments});")
                self._line(f"if ({fault}.number) return {fault};")

    def _each_lane(self, loop: EachLane, strip: _Strip) -> None:
        for each in loop.body:
            if isinstance(each, Collect):
                name = self.namer.fresh(f"{self.text.names[each.add.variable]}_terms")
                element = self._variable(name, each.add.term.dtype, is_strip=True)
                self.companions[each.add.variable, "terms"] = element
        name, span = strip.name, strip.span
        if repeats(first := loop.body[0]) and isinstance(first, Let):
            body = self.text.loops.name_of(first.node)
            opening = f"with_loop<{body}>({span}, [&](auto& path, int64_t {name}) OPWEAVE_LAMBDA"
            with self._braces(opening, "});"):
                self.strip = replace(strip, is_in_lane=True)
                return self._block(loop.body)

        if loop.shuffled:
            return self._in_whole_vectors(loop, strip)
        if not loop.has_rare_inputs:
            return self._lanes(loop, strip)
        with self._braces("with_rare_inputs([&](auto path)", "});"):
            self._lanes(loop, strip)
            self._line("return path;")

    def _lanes(self, loop: EachLane, strip: _Strip) -> None:
        name, span = strip.name, strip.span
        if loop.is_independent:
            self._line("OPWEAVE_ONE_VECTOR" if loop.shuffled else "OPWEAVE_INDEPENDENT")
        with self._braces(f"for (int64_t {name} = {span}.begin; {name} < {span}.end; ++{name})"):
            self.strip = replace(strip, is_in_lane=True)
            self._block(loop.body)

    def _in_whole_vectors(self, loop: EachLane, strip: _Strip) -> None:
        text, vector = self.text, self.namer.fresh(f"{strip.name}_vector")
        call = f"in_whole_vectors<{text.spell(loop.shuffled[0].dtype)}>({strip.span}"
        with self._braces(f"{call}, [&](auto {vector}) OPWEAVE_LAMBDA", "});"):
            text.names[strip.counter] = f"{vector}.begin"
            for read in loop.shuffled:
                name = self.namer.fresh(f"{text.tensors[read.label].rstrip('_')}_lanes")
                self._line(f"const EverySecond {name}({vector}, {text.computing(read)});")
                text.shuffled[read] = f"{name}({strip.name})"
            text.names[strip.counter] = strip.name
            self._lanes(loop, replace(strip, span=vector))
            text.shuffled.clear()
