"""Takes a maximum or minimum from the search for its position, which keeps the best term anyway."""

from collections import Counter

from ...ir.dtypes import BOOL
from ...ir.indexed.equations import System
from ...ir.indexed.simplify import may_be_negative_zero
from .instructions import Add, Block, Declare, EachLane, blocks_of, everything_in


def share_extremes(system: System, block: Block) -> None:
    for instruction in block:
        for inner in blocks_of(instruction):
            share_extremes(system, inner)
    declared = {each.variable: each for each in block if isinstance(each, Declare)}
    instructions = [*everything_in(block)] if len(declared) > 1 else []
    feeds = Counter(each.variable for each in instructions if isinstance(each, Add))
    for lanes in (each for each in instructions if isinstance(each, EachLane)):
        adds = [each for each in lanes.body if isinstance(each, Add) and each.variable in declared]
        only = {(add.kind, add.term): add for add in adds if feeds[add.variable] == 1}
        for extreme in only.values():
            search = only.get((f"arg{extreme.kind}", extreme.term))
            if search and _is_best_term(extreme):
                own, kept = declared[search.variable], declared[extreme.variable]
                own.extreme = extreme.variable
                lanes.body.remove(extreme)
                # The extreme is declared first, as the search then takes its name.
                first, second = sorted(map(block.index, (own, kept)))
                block[first], block[second] = kept, own


def _is_best_term(add: Add) -> bool:
    """A search takes the first of two zeros whatever their signs, and keeps bools as integers."""
    dtype = add.term.dtype
    return dtype is not BOOL and (dtype.is_exact or not may_be_negative_zero(add.term))
