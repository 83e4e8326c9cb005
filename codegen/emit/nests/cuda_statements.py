"""Spells what a GPU's stages have of their own. csrc/cuda/kernels/nest_work.cuh has the helpers."""

from contextlib import nullcontext
from copy import deepcopy

from ...ir.graph import Action, Node, walk
from ...ir.indexed.extents import WINDOW, likely_extent
from ...ir.indexed.space import COMBINING, kind_of, name_of
from ...ir.names import Namer
from ...schedule.nests.instructions import (
    Block,
    Check,
    For,
    Instruction,
    Listing,
    Refuse,
    Store,
    Totals,
    everything_in,
    final_ticks,
    operands_of,
)
from .expressions import Expressions
from .statements import FOLDS, Statements


class CudaStatements(Statements):
    BLOCKS = "RunBlocks"

    def __init__(self, expressions: Expressions, namer: Namer, body: Block) -> None:
        instructions = [*everything_in(body)]
        nodes = walk(node for each in instructions for node in operands_of(each))
        self.read = {node.label for node in nodes if node.action is Action.READ}
        self.has_team = any(isinstance(each, Totals) and each.is_shared for each in instructions)
        super().__init__(expressions, namer, body)

    def _instruction(self, instruction: Instruction) -> None:
        position = self.text.position
        match instruction:
            case Check(at, length, fault):
                place = f"{position(at)}, {position(length)}"
                self._line(f"if (work.is_outside({place})) return {{{fault}, {place}}};")
            case Listing(places, counters):
                rows = ", ".join(f"{{{position(at)}, {position(length)}}}" for at, length in places)
                self._line(f"work.list({{{rows}}}, {', '.join(map(position, counters))});")
            case Store(tensor) if self.has_team:
                call = "lead_and_show" if tensor in self.read else "lead"
                with self._braces(f"work.team.{call}([&]", "});"):
                    super()._instruction(instruction)
            case Totals(is_shared=True):
                self._shared_totals(instruction)
            case _:
                super()._instruction(instruction)

    def _shared_totals(self, totals: Totals) -> None:
        loops = [number for number, each in enumerate(totals.body) if isinstance(each, For)]
        first, end = loops[0], loops[-1] + 1
        self._block(totals.body[:first])
        if any(isinstance(each, Check | Refuse) for each in everything_in(totals.body)):
            fault = self.namer.fresh("fault")
            with self._braces(f"const Fault {fault} = work.team.any_fault([&]() -> Fault", "});"):
                self._block(totals.body[first:end])
                self._line("return {};")
            self._line(f"if ({fault}.number) return {fault};")
        else:
            self._block(totals.body[first:end])
        self._block(totals.body[end:])
        for total in totals.variables:
            self._combine(total)

    def _combine(self, total: Node) -> None:
        kind, name = kind_of(total), self.text.names[total]
        if kind in COMBINING:
            fold = f"math::{FOLDS[kind]}<{self.text.spell(total.dtype)}>"
            self._line(f"work.team.combine({fold}(), {name});")
        else:
            fold = f"math::{FOLDS[kind[3:]]}<{self._lane_type(total.inputs[0].dtype)}>"
            self._line(f"work.team.combine({fold}(), {self.companions[total, 'best']}, {name});")

    def _turns(self, loop: For, low: str, high: str) -> None:
        if loop.is_part:
            name = self.text.names[loop.counter] = self.namer.fresh(name_of(loop.counter))
            self._line(f"[[maybe_unused]] const int64_t {name} = {low};")
            self._block(loop.body)
        elif self._is_window(loop):
            self._window(loop, low, high)
        elif loop.is_shared or final_ticks(loop):
            self._runs(loop, low, high)
        else:
            super()._turns(loop, low, high)

    def _is_window(self, loop: For) -> bool:
        has_terms = not any(isinstance(each, Store | Listing) for each in everything_in(loop.body))
        return has_terms and likely_extent(self.text.plan.system, loop.counter) <= WINDOW

    def _window(self, loop: For, low: str, high: str) -> None:
        """Tests are then made in the loop, so that it can be unrolled."""
        position, limits = self.text.position, loop.limits
        if not loop.bounds and len(limits.nodes) == 2:
            return super()._turns(loop, low, high)
        span = self.namer.fresh(f"{name_of(loop.counter)}_window")
        namer = deepcopy(self.namer)
        name = namer.fresh(name_of(loop.counter))
        whole = ", ".join(map(position, loop.counter.inputs))
        self._line(f"const Span {span} = whole_if_short({{{whole}}}, {{{low}, {high}}});")
        ticks = final_ticks(loop)
        terms = loop.body[: len(loop.body) - len(ticks)]
        tests = [f"{name} >= {position(end)}" for end in limits.lows[1:]]
        tests += [f"{name} < {position(end)}" for end in limits.highs[1:]]
        with self._braces(f"for (int64_t {name} = {span}.begin; {name} < {span}.end; ++{name})"):
            self.namer = namer
            self.text.names[loop.counter] = name
            with self._braces(f"if ({' && '.join(tests)})") if tests else nullcontext():
                self._block(terms)
            self._block([*ticks])

    def _runs(self, loop: For, low: str, high: str) -> None:
        """A run at a time, since loads overlap only in a loop that never carries a sum."""
        ticks = final_ticks(loop)
        namer = deepcopy(self.namer)
        name = namer.fresh(name_of(loop.counter))
        run = namer.fresh(f"{name}_run")
        runs = f"{'work.team.runs' if loop.is_shared else 'Runs<1>'}({low}, {high})"
        with self._braces(f"for (const auto {run} : {runs})"):
            self.namer = namer
            self.text.names[loop.counter] = name
            with self._braces(f"for (const int64_t {name} : {run})"):
                self._block(loop.body[: len(loop.body) - len(ticks)])
            for tick in ticks:
                blocks, total = (self.companions[tick.variable, x] for x in ("blocks", "sum"))
                self._line(f"{blocks}.count({total}, {run}.turns);")
