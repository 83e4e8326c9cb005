"""Finds the sums that can make several turns in one pass over the lanes: unroll and jam.

With a cheap term, loading and storing each lane's total is most of a turn. Extremes gain nothing.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile

from ...ir.dtypes import BOOL
from ...ir.graph import Node
from ...ir.indexed.equations import System
from ..costs import is_costly
from .access import is_plain_position, slope_of
from .instructions import (
    Add,
    Block,
    EachLane,
    For,
    If,
    Instruction,
    Let,
    everything_in,
    final_ticks,
)

_MOST_INSTRUCTIONS = 10


@dataclass(frozen=True)
class Turn:
    edge: If | None  # What leaves some lanes out of it.
    shared: list[Let]  # By all the lanes.
    lanes: EachLane

    @cached_property
    def additions(self) -> list[Add]:
        return [each for each in self.lanes.body if isinstance(each, Add)]


def add_jams(system: System, block: Block) -> None:
    for strips in everything_in(block):
        # With a likely width, the totals are in registers as it is.
        if isinstance(strips, For) and strips.width and not strips.likely_widths:
            for loop in everything_in(strips.body):
                if isinstance(loop, For) and (turn := turn_of(loop)):
                    loop.is_jammed = _is_cheap(turn) and _is_straight(system, loop.counter, turn)


def turn_of(loop: For) -> Turn | None:
    """None unless it is a plain loop around one pass over the lanes."""
    if loop.step > 1 or loop.is_reversed or loop.sieve or loop.width:
        return None
    body, edge = loop.body[: len(loop.body) - len(final_ticks(loop))], None
    match [*dropwhile(_needs_no_line, body)]:
        case [If(splits_lanes=True, otherwise=[]) as branch]:
            body, edge = branch.then, branch
    shared = [each for each in body if isinstance(each, Let)]
    match body[len(shared) :]:
        case [EachLane(is_independent=True, has_rare_inputs=False) as lanes]:
            return Turn(edge, shared, lanes)
    return None


def _needs_no_line(instruction: Instruction) -> bool:
    return isinstance(instruction, Let) and is_plain_position(instruction.node)


def _is_cheap(turn: Turn) -> bool:
    body = turn.lanes.body
    values = [each for each in body if isinstance(each, Let) and not is_costly(each.node)]
    terms = [a for a in turn.additions if a.kind == "sum" and a.variable.dtype is not BOOL]
    is_plain = bool(terms) and len(values) + len(terms) == len(body) <= _MOST_INSTRUCTIONS
    # A test that all the lanes share would stay in the vector loop, once for each turn.
    return is_plain and all(each.node.dtype is not BOOL for each in turn.shared)


def _is_straight(system: System, counter: Node, turn: Turn) -> bool:
    """Whether the lanes that make the first turn and the last make all those between."""
    if not turn.edge:
        return True
    space = system.space
    is_affine = all(slope_of(space, end, counter) for end in turn.edge.limits.nodes)
    return is_affine and counter not in space.free(turn.edge.test)
