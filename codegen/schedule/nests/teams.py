"""Finds the loops of totals that a team of a GPU's threads can share.

Every thread of a team runs the rest of the stage by itself, and gets the same values.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...ir.graph import Action, Node, walk
from ...ir.indexed.equations import System
from ...ir.indexed.extents import WINDOW, likely_extent
from .access import Access, access_of
from .instructions import Add, Block, For, If, Store, Totals, everything_in, operands_of
from .ordering import IN_ORDER


class Team(NamedTuple):
    lengths: tuple[Node, ...] = ()  # Of the loops that it shares.
    reads_along_rows: bool = False  # Threads that had a total each would read far apart.


def share_totals(system: System, body: Block, parallel: Sequence[Node]) -> Team:
    """Marks those totals and their loops. `parallel` has the counters that threads differ in."""
    loops = (each for each in everything_in(body) if isinstance(each, For))
    serial = [loop for loop in loops if not loop.is_part]
    # The whole team would repeat a loop that stores, such as a recurrence.
    if any(isinstance(each, Store) for loop in serial for each in everything_in(loop.body)):
        return Team()
    shared: list[For] = []
    for totals in _outermost_totals(body):
        is_ordered = any(IN_ORDER in total.label for total in totals.variables)
        if not is_ordered and (chosen := _loops_to_share(system, totals.body)):
            totals.is_shared = True
            shared += chosen
    for loop in shared:
        loop.is_shared = True
    return Team(
        tuple(dict.fromkeys(loop.counter.inputs[1] for loop in shared)),
        any(_reads_along_rows(system, loop, parallel) for loop in shared),
    )


def _outermost_totals(block: Block) -> Iterator[Totals]:
    for each in block:
        if isinstance(each, Totals):
            yield each
        elif isinstance(each, For):
            yield from _outermost_totals(each.body)
        elif isinstance(each, If):
            yield from _outermost_totals(each.then + each.otherwise)


def _terms_and_loops(block: Block) -> Iterator[Add | For]:
    """Those of the totals that the block is part of, and not of any within their terms."""
    for each in block:
        if isinstance(each, Add | For):
            yield each
        elif isinstance(each, If):
            yield from _terms_and_loops(each.then + each.otherwise)


def _loops_to_share(system: System, block: Block) -> list[For]:
    """The innermost long ones, with one around each term. Otherwise none."""
    chosen: list[For] = []
    for each in _terms_and_loops(block):
        if isinstance(each, Add):
            return []
        loops = _loops_to_share(system, each.body) or [each] * _is_long(system, each)
        if not loops:
            return []
        chosen += loops
    return chosen


def _is_long(system: System, loop: For) -> bool:
    """And of a length that the host knows. Bounds on both sides leave only a window."""
    is_window = len(loop.bounds) > 1 or min(map(len, (loop.limits.lows, loop.limits.highs))) > 1
    is_known = loop.counter.inputs[1] in system.axis_lengths
    return is_known and not is_window and likely_extent(system, loop.counter) > WINDOW


def _reads_along_rows(system: System, loop: For, parallel: Sequence[Node]) -> bool:
    space = system.space
    nodes = walk(node for each in everything_in(loop.body) for node in operands_of(each))
    return any(
        access_of(space, read.inputs, loop.counter) is Access.CONTIGUOUS
        and (not parallel or parallel[-1] in space.free(read) - space.free(read.inputs[-1]))
        for read in nodes
        if read.action is Action.READ
    )
