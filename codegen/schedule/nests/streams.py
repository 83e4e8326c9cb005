"""Finds the strips that set a whole run of an output, which then need not be read from memory."""

from ...ir.indexed.equations import Role, System
from .instructions import Block, EachLane, For, If, Prefetch, Store, Stream, Tick, everything_in


def add_streams(system: System, block: Block) -> None:
    """Each takes the place of a fetch ahead, which it still makes if the output is small."""
    touched = {read.label for equation in system.equations for read in equation.reads}
    touched |= {equation.target for equation in system.equations if equation.update}
    only_set = {tensor.name for tensor in system.of_role(Role.OUTPUT)} - touched
    for strips in everything_in(block):
        if not isinstance(strips, For) or not strips.width or _sums_in_registers(strips):
            continue
        for place, fetch in enumerate(strips.body):
            if isinstance(fetch, Prefetch) and fetch.is_ahead and fetch.tensor in only_set:
                stream = Stream(fetch.tensor, fetch.subscripts)
                if fetch.step == 1 and _fills(strips.body, stream):
                    strips.body[place] = stream


def _sums_in_registers(strips: For) -> bool:
    """Beside a stream, GCC keeps such totals in memory, which costs more than the stream saves."""
    has_long_sum = any(isinstance(each, Tick) for each in everything_in(strips.body))
    return has_long_sum and bool(strips.likely_widths)


def _fills(block: Block, stream: Stream) -> bool:
    """Whether every lane comes to a store of its element."""
    for instruction in block:
        match instruction:
            case Store(tensor, subscripts) if Stream(tensor, subscripts) == stream:
                return True
            case EachLane(body) if _fills(body, stream):
                return True
            case If(_, _, then, otherwise) if _fills(then, stream) and _fills(otherwise, stream):
                return True
    return False
