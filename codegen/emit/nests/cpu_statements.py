"""Spells what the CPU's stages have of their own. csrc/cpu/kernels/strips.h has the helpers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace

from ...ir.dtypes import BOOL, DType
from ...ir.graph import Node, walk
from ...ir.indexed.space import COMBINING, name_of
from ...ir.names import Namer
from ...schedule.nests.access import literal_slope
from ...schedule.nests.instructions import (
    STRIP,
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
    Limits,
    Prefetch,
    Sieve,
    Store,
    Stream,
    final_ticks,
    operands_of,
)
from ...schedule.nests.jamming import Turn, turn_of
from ...schedule.nests.strips import repeats
from ..functor import type_of
from .expressions import Expressions, is_written_in_place
from .statements import Statements


@dataclass(frozen=True)
class _Strip:
    counter: Node
    name: str
    origin: str
    span: str  # The lanes that are in use here.
    is_in_lane: bool = False
    has_likely_widths: bool = False
    streams: dict[Stream, str] = field(default_factory=dict)


class CpuStatements(Statements):
    def __init__(self, expressions: Expressions, namer: Namer, body: Block) -> None:
        self.strip: _Strip | None = None
        self.arrays: dict[str, str] = {}  # The array that each element is of.
        super().__init__(expressions, namer, body)

    @contextmanager
    def _braces(self, opening: str | None, closing: str | None = "}") -> Iterator[None]:
        outer = self.strip
        with super()._braces(opening, closing):
            yield
        self.strip = outer

    # Variables

    def _variable(self, name: str, dtype: DType, *, is_strip: bool) -> str:
        if not is_strip:
            return super()._variable(name, dtype, is_strip=False)
        assert self.strip
        self._line(f"alignas(64) {self._lane_type(dtype)} {name}[kStrip];")
        element = f"{name}[{self.strip.name} - {self.strip.origin}]"
        self.arrays[element] = name
        (self.text.flags.add if dtype is BOOL else self.text.flags.discard)(element)
        return element

    def _declare_blocks(self, declare: Declare, name: str) -> None:
        if not (declare.is_strip and self.strip):
            return super()._declare_blocks(declare, name)
        node, levels = declare.variable, self.namer.fresh(f"{name}_levels")
        self.companions[node, "sum"] = name
        lanes = f"{self.strip.span}, {self.strip.origin}"
        self._line(f"Levels<{self.text.spell(node.dtype)}, kStrip> {levels};")
        self._line(f"StripBlocks {self.companions[node, 'blocks']}({levels}, {lanes});")

    # Loops and branches

    def _loose(self, end: Node, *, is_low: bool) -> str:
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

    def _turns(self, loop: For, low: str, high: str) -> None:
        if loop.width:
            self._strips(loop, low, high)
        elif loop.sieve:
            self._sifted(loop, loop.sieve, low, high)
        elif self.strip and loop.is_jammed:
            self._jammed(loop, low, high, self.strip)
        elif self.strip and self.strip.has_likely_widths and (ticks := final_ticks(loop)):
            with self._in_blocks(loop, low, high) as block:
                self._over(block, loop.counter, loop.body[: -len(ticks)])
        else:
            super()._turns(loop, low, high)

    @contextmanager
    def _in_blocks(self, loop: For, low: str, high: str) -> Iterator[str]:
        """Gives each span of turns in which no sum carries, so that totals can be in registers."""
        ticks, namer = final_ticks(loop), deepcopy(self.namer)
        first, span = (namer.fresh(f"{name_of(loop.counter)}_{x}") for x in ("first", "block"))
        sums = [[self.companions[t.variable, part] for part in ("blocks", "sum")] for t in ticks]
        ends = [f"{each}.end_of_block({first}, {high})" for each, _ in sums] or [high]
        with self._braces(f"for (int64_t {first} = {low}; {first} < {high};)"):
            self.namer = namer
            self._line(f"const Span {span}{{{first}, {self._ends('least', ends)}}};")
            yield span
            for blocks, totals in sums:
                self._line(f"{blocks}.count({totals}, {span}.end - {first});")
            self._line(f"{first} = {span}.end;")

    def _over(self, span: str, counter: Node, body: Block) -> None:
        super()._turns(For(counter, Limits(), body), f"{span}.begin", f"{span}.end")

    def _sifted(self, loop: For, sieve: Sieve, low: str, high: str) -> None:
        position, wish = self.text.position, name_of(loop.counter)
        turns = self.companions[loop.counter, "turns"] = self.namer.fresh(f"{wish}_turns")
        own = f"{{{position(sieve.begin)}, {position(sieve.end)}}}, {position(sieve.length)}"
        namer = deepcopy(self.namer)
        name = namer.fresh(wish)
        opening = f"OwnTurns {turns}({{{low}, {high}}}, {own}, [&](int64_t {name})"
        with self._braces(opening, "});"):
            self.text.names[loop.counter] = name
            self._line(f"return {self.text.of(sieve.position)};")
        with self._braces(f"for (int64_t {name}; {turns}.next({name});)"):
            self.namer = namer
            self.text.names[loop.counter] = name
            self._block(loop.body)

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
            for stream in self.strip.streams.values():
                self._line(f"{stream}.finish();")
            if fault:
                self._line("return {};")
        if fault:
            self._line(f"if ({fault}.number) return {fault};")

    def _tests(self, branch: If) -> list[str]:
        tests, position = super()._tests(branch), self.text.position
        if self.strip:
            tests += [f"{self.strip.name} >= {position(low)}" for low in branch.limits.lows]
            tests += [f"{self.strip.name} < {position(high)}" for high in branch.limits.highs]
        return tests

    def _if(self, branch: If) -> None:
        if self.strip and branch.splits_lanes:
            return self._split(branch, self.strip)
        super()._if(branch)

    def _narrowing(self, branch: If) -> list[str]:
        """The calls that leave a span only the lanes which take its first side."""
        text = self.text
        return [
            *(f".from({text.position(low)})" for low in branch.limits.lows),
            *(f".below({text.position(high)})" for high in branch.limits.highs),
            *[f".only_if({text.of(branch.test)})"] * (branch.test is not self.space.true),
        ]

    def _split(self, branch: If, strip: _Strip) -> None:
        inner, outer = (self.namer.fresh(f"{strip.name}_{side}") for side in ("inside", "outside"))
        self._line(f"const Span {inner} = {strip.span}{''.join(self._narrowing(branch))};")
        sides = [
            (f"if ({inner}.has_any())", inner, branch.then),
            (f"for (const Span {outer} : Around({strip.span}, {inner}))", outer, branch.otherwise),
        ]
        for opening, span, block in sides:
            if block:
                with self._braces(opening):
                    self.strip = replace(strip, span=span)
                    self._block(block)

    # Jammed turns

    def _jammed(self, loop: For, low: str, high: str, strip: _Strip) -> None:
        turn = turn_of(loop)
        assert turn
        if not turn.edge:
            with self._in_blocks(loop, low, high) as block:
                return self._in_groups(loop.counter, turn, block, strip)
        choice = self._braces(f"if (repays_edges({strip.span}))", "} else {")
        with choice, self._in_blocks(loop, low, high) as block:
            self._with_edges(loop, turn, block, strip)
        with self._braces(None):
            super()._turns(loop, low, high)

    def _with_edges(self, loop: For, turn: Turn, turns: str, strip: _Strip) -> None:
        """The lanes that leave out some of these turns make them one by one."""
        assert turn.edge
        calls = []
        last = self.namer.fresh(f"{name_of(loop.counter)}_last")
        self._line(f"[[maybe_unused]] const int64_t {last} = {turns}.end - 1;")
        for end in f"{turns}.begin", last:
            self.text.names[loop.counter] = end
            calls += self._narrowing(turn.edge)
        del self.text.names[loop.counter]
        inner, outer = (self.namer.fresh(f"{strip.name}_{side}") for side in ("whole", "edge"))
        self._line(f"const Span {inner} = {strip.span}{''.join(dict.fromkeys(calls))};")
        with self._braces(f"if ({inner}.has_any())"):
            self._in_groups(loop.counter, turn, turns, replace(strip, span=inner))
        with self._braces(f"for (const Span {outer} : Around({strip.span}, {inner}))"):
            self.strip = replace(strip, span=outer)
            self._over(turns, loop.counter, [turn.edge])

    def _in_groups(self, counter: Node, turn: Turn, turns: str, strip: _Strip) -> None:
        namer = deepcopy(self.namer)
        name, group = (namer.fresh(f"{name_of(counter)}{part}") for part in ("", "_group"))

        def each_turn(body: Block) -> None:
            self._line("OPWEAVE_WHOLE_GROUP")
            ends = f"{name} = {group}.begin; {name} < {group}.end"
            with self._braces(f"for (int64_t {ends}; ++{name})"):
                self._block(body)

        with self._braces(f"in_groups({turns}, [&](Span {group}) OPWEAVE_LAMBDA", "});"):
            self.namer, names = namer, self.text.names
            names[counter] = name
            for node in (kept := _kept_for_lanes(turn)):
                array = self._fresh(node)
                self._line(f"{type_of(node, self.text.spell)} {array}[kMostJammed];")
                names[node] = f"{array}[{name} - {group}.begin]"
            if kept:
                each_turn([*turn.shared])
            with self._lanes_of(strip, "OPWEAVE_ONE_VECTOR"):
                elements = {each.variable: names[each.variable] for each in turn.additions}
                for total, element in elements.items():
                    own = self.text.names[total] = self.namer.fresh(f"{self.arrays[element]}_lane")
                    self._line(f"{self.text.spell(total.dtype)} {own} = {element};")
                each_turn(turn.lanes.body)
                for total, element in elements.items():
                    self._line(f"{element} = {self.text.names[total]};")

    # Strips

    def _instruction(self, instruction: Instruction) -> None:
        text, strip = self.text, self.strip
        if not strip:
            return super()._instruction(instruction)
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
                first = self._at_first_lane(subscripts, strip)
                function = f"prefetch{'_ahead' * is_ahead}{f'<{step}>' * (step > 1)}"
                self._line(f"{function}({text.tensors[tensor]}, {strip.span}, {first});")
            case Stream():
                self._stream(instruction, strip)
            case Store(name, where, value) if stream := strip.streams.get(Stream(name, where)):
                self._line(f"{stream}({strip.name}) = {text.of(value)};")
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
            case _:
                super()._instruction(instruction)

    def _at_first_lane(self, subscripts: Sequence[Node], strip: _Strip) -> str:
        self.text.names[strip.counter] = f"{strip.span}.begin"
        first = ", ".join(map(self.text.position, subscripts))
        self.text.names[strip.counter] = strip.name
        return first

    def _stream(self, stream: Stream, strip: _Strip) -> None:
        tensors, tensor = self.text.plan.system.tensors, self.text.tensors[stream.tensor]
        room, name = (self.namer.fresh(f"{tensor.rstrip('_')}_{x}") for x in ("room", "lanes"))
        self._line(f"alignas(64) {self.text.stored_type(stream.tensor)} {room}[kStrip];")
        is_wanted = f"work.streams({[*tensors].index(stream.tensor)})"
        place = f"{tensor}, {strip.span}, {self._at_first_lane(stream.subscripts, strip)}"
        self._line(f"const Stream {name}({is_wanted}, {room}, {place});")
        strip.streams[stream] = name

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

        if loop.vector_of:
            return self._in_whole_vectors(loop, loop.vector_of, strip)
        if not loop.has_rare_inputs:
            return self._lanes(loop, strip)
        with self._braces("with_rare_inputs([&](auto path)", "});"):
            self._lanes(loop, strip)
            self._line("return path;")

    def _lanes(self, loop: EachLane, strip: _Strip) -> None:
        hint = "OPWEAVE_ONE_VECTOR" if loop.vector_of else "OPWEAVE_INDEPENDENT"
        with self._lanes_of(strip, hint if loop.is_independent else None):
            self._block(loop.body)

    @contextmanager
    def _lanes_of(self, strip: _Strip, hint: str | None) -> Iterator[None]:
        name, span = strip.name, strip.span
        if hint:
            self._line(hint)
        with self._braces(f"for (int64_t {name} = {span}.begin; {name} < {span}.end; ++{name})"):
            self.strip = replace(strip, is_in_lane=True)
            yield

    def _in_whole_vectors(self, loop: EachLane, dtype: DType, strip: _Strip) -> None:
        text, vector = self.text, self.namer.fresh(f"{strip.name}_vector")
        call = f"in_whole_vectors<{text.spell(dtype)}>({strip.span}"
        with self._braces(f"{call}, [&](auto {vector}) OPWEAVE_LAMBDA", "});"):
            text.names[strip.counter] = f"{vector}.begin"
            for read in loop.shuffled:
                name = self.namer.fresh(f"{text.tensors[read.label].rstrip('_')}_lanes")
                self._line(f"const EverySecond {name}({vector}, {text.computing(read)});")
                text.shuffled[read] = f"{name}({strip.name})"
            text.names[strip.counter] = strip.name
            self._lanes(loop, replace(strip, span=vector))
            text.shuffled.clear()


def _kept_for_lanes(turn: Turn) -> list[Node]:
    shared = [each.node for each in turn.shared if not is_written_in_place(each.node)]
    used = walk((n for each in turn.lanes.body for n in operands_of(each)), shared.__contains__)
    return [node for node in shared if node in used]
