"""Lets each part of a loop's body make several turns before the next part does.

A total across a few lanes is one long chain of operations, and what uses it must wait. The
processor overlaps the chains of several turns only if no such work lies between them.
"""

from dataclasses import replace

from ...ir.indexed.equations import Equation, System
from ...ir.indexed.space import totals_in
from .fusion import Item, Loop, equations_in
from .lanes import IN_LANES
from .widths import default_extent

_TILE = 16  # A power of two, as the rings of locals are.
_FEW_LANES = 128


def tiled(system: System, item: Item) -> Item:
    if isinstance(item, Equation) or item.width:
        return item
    if item.is_parallel and _waits_for_short_total(system, item):
        return replace(item, tile=_TILE)
    return replace(item, body=tuple(tiled(system, each) for each in item.body))


def _waits_for_short_total(system: System, loop: Loop) -> bool:
    awaited = set()
    for item in loop.body:
        if isinstance(item, Loop):
            if any(read.label in awaited for each in equations_in(item) for read in each.reads):
                return True
            continue
        counters = (t.inputs[1] for t in totals_in(item.roots) if t.label.endswith(IN_LANES))
        if any(0 < default_extent(system, counter) <= _FEW_LANES for counter in counters):
            awaited.add(item.target)
    return False
