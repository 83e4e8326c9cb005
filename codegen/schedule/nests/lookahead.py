"""Asks the cache early for the arguments that a stage goes through once, row after row.

The processor keeps ahead of only one such stream, and of none across a page's end.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from ...ir.graph import Node
from ...ir.indexed.equations import Role, System
from ...ir.indexed.extents import LONG, likely_extent
from ...ir.indexed.positions import is_tame
from .access import literal_slope
from .instructions import Block, EachLane, For, If, Prefetch, blocks_of, uses_in

_LONGEST_STEP = 4
_ROWS_AHEAD = 4


def add_lookahead(system: System, block: Block) -> None:
    _Lookahead(system).add_to(block, (), set())


class _Lookahead:
    def __init__(self, system: System) -> None:
        self.system = system
        self.space = system.space

    def add_to(self, block: Block, loops: Sequence[For], fetched: set[Hashable]) -> None:
        """`loops` are those around the block. It adds to `fetched` the streams that it covers."""
        if streams := self._streams(block, loops):
            block[:0] = [use for stream, use in streams.items() if stream not in fetched]
            fetched.update(streams)
        for instruction in block:
            if isinstance(instruction, If):
                sides = fetched.copy(), fetched.copy()
                self.add_to(instruction.then, loops, sides[0])
                self.add_to(instruction.otherwise, loops, sides[1])
                fetched.update(*sides)
            elif not isinstance(instruction, EachLane):
                own = (
                    [instruction] if isinstance(instruction, For) and instruction.step == 1 else []
                )
                for each in blocks_of(instruction):
                    self.add_to(each, (*loops, *own), fetched)

    def _streams(self, block: Block, loops: Sequence[For]) -> dict[Hashable, Prefetch]:
        """Of each, the use that is furthest on. A stencil's others follow in its wake."""
        lanes = next((loop.counter for loop in loops if loop.width), None)
        if lanes is None:
            return {}
        uses = [use for use in self._uses(block, lanes) if self._is_new(use, loops)]
        if loops[-1].width:
            uses = [use for use in uses if self._is_in_order(use, loops)]
        else:
            is_long = likely_extent(self.system, loops[-1].counter) >= LONG
            uses = [self._rows_on(use, loops[-1]) for use in uses if is_long and use.step == 1]
        uses.sort(key=lambda use: [self.space.positions.linear(p).constant for p in use.subscripts])
        return {(use.tensor, *map(self._track, use.subscripts[:-1])): use for use in uses}

    def _rows_on(self, use: Prefetch, loop: For) -> Prefetch:
        """For a strip that goes down the rows."""
        turns = self.space.integer(-_ROWS_AHEAD if loop.is_reversed else _ROWS_AHEAD)
        later = {loop.counter: self.space.positions.apply("add", loop.counter, turns)}
        return Prefetch(use.tensor, (*self.space.substitute(use.subscripts, later),))

    def _track(self, position: Node) -> Hashable:
        """The same for two subscripts of which one goes where the other has been."""
        form = self.space.positions.linear(position)
        steps = [step for atom, step in form.terms.items() if self.space.free(atom)]
        return form.constant % steps[0] if steps else position

    def _uses(self, block: Block, lanes: Node) -> Iterator[Prefetch]:
        """Not those in a case for the whole call, which has its own."""
        space = self.space
        for instruction in block:
            match instruction:
                case EachLane():
                    for name, at in uses_in(instruction):
                        step = literal_slope(space, at[-1], lanes) if at else None
                        if step and 0 < step <= _LONGEST_STEP and all(map(is_tame, at)):
                            yield Prefetch(name, at, step, is_ahead=True)
                case For(counter, body=body):
                    start = {counter: counter.inputs[0]}
                    for use in self._uses(body, lanes):
                        if all(counter not in space.free(at) for at in use.subscripts[:-1]):
                            at = (*space.substitute(use.subscripts, start),)
                            yield replace(use, subscripts=at)
                case If(test, limits, then, otherwise) if limits or space.free(test):
                    yield from self._uses([*then, *otherwise], lanes)

    def _is_new(self, use: Prefetch, loops: Sequence[For]) -> bool:
        """Whether it is an argument's, and each turn of the loops has another row of it."""
        *rows, last = map(self.space.free, use.subscripts)
        outer = {loop.counter for loop in loops if not loop.width}
        is_argument = self.system.tensors[use.tensor].role is not Role.LOCAL
        is_known = last <= {loop.counter for loop in loops}
        return is_argument and is_known and frozenset[Node]().union(*rows) == outer

    def _is_in_order(self, use: Prefetch, loops: Sequence[For]) -> bool:
        """Whether each strip's elements follow those of the one before."""
        rows = [free for free in map(self.space.free, use.subscripts[:-1]) if free]
        is_forward = not any(loop.is_reversed for loop in loops)
        return is_forward and (not rows or loops[-2].counter in rows[-1])
