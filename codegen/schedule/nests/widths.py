"""Compiles a short strip again for the numbers of lanes that it is likely to have.

Its loops then need no counting and no tails, and its totals can stay in registers.
"""

from ...ir.graph import Node
from ...ir.indexed.equations import System
from ...ir.indexed.positions import literal_of
from .instructions import STRIP, VECTOR, Block, Combine, EachLane, For, If, Prefetch, everything_in

_USUAL_ROWS = (32, 64, 128)  # Of a table that is read or updated at positions from data.
_MOST_LOOPS, _MOST_INSTRUCTIONS = 4, 40
_ROOM_FOR_EDGES = 4  # With its edges, a strip that reads such rows may be so many times as long.


def default_extent(system: System, counter: Node) -> int:
    """How many turns it has if a literal or a parameter's default says so. Otherwise 0."""
    low, high = counter.inputs
    return (literal_of(high) or system.defaults.get(high, 0)) if literal_of(low) == 0 else 0


def add_likely_widths(system: System, block: Block) -> None:
    for loop in everything_in(block):
        if isinstance(loop, For) and loop.width == STRIP:
            loop.likely_widths = _likely_widths(system, loop)


def _likely_widths(system: System, loop: For) -> tuple[int, ...]:
    body = [*everything_in(loop.body)]
    has_rows = any(isinstance(each, Prefetch) and not each.is_ahead for each in body)
    edges = {id(i) for each in body if isinstance(each, If) for i in everything_in(each.otherwise)}
    usual = [each for each in body if id(each) not in edges] if has_rows else body
    is_short = _fits(usual, 1) and _fits(body, _ROOM_FOR_EDGES)
    if not is_short or literal_of(loop.counter.inputs[1]):
        return ()
    if default := default_extent(system, loop.counter):
        is_total = any(isinstance(each, Combine) for each in body)  # It has a literal case.
        return (default,) if VECTOR <= default < STRIP and not is_total else ()
    return _USUAL_ROWS if has_rows else ()


def _fits(instructions: Block, times: int) -> bool:
    loops = sum(isinstance(each, EachLane) for each in instructions)
    return loops <= times * _MOST_LOOPS and len(instructions) <= times * _MOST_INSTRUCTIONS
