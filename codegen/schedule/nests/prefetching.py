"""Asks the cache early for rows whose positions come from data, which it cannot foresee."""

from collections.abc import Iterator, Sequence

from ...ir.graph import Action, Node
from ...ir.indexed.equations import Role, System
from .instructions import (
    Block,
    EachLane,
    For,
    If,
    Instruction,
    Prefetch,
    Store,
    blocks_of,
    operands_of,
)

_TURNS_AHEAD = 24


def add_prefetches(system: System, block: Block, loops: Sequence[For] = ()) -> None:
    """`loops` are those around the block."""
    for place, instruction in reversed([*enumerate(block)]):
        if isinstance(instruction, EachLane):
            block[place:place] = _prefetches(system, instruction, loops)
        elif not _skips_turns(system, instruction):
            inner = (*loops, instruction) if isinstance(instruction, For) else loops
            for each in blocks_of(instruction):
                add_prefetches(system, each, inner)


def _skips_turns(system: System, instruction: Instruction) -> bool:
    """Then a later turn's row may be of no use, or be another thread's to write."""
    return isinstance(instruction, If) and bool(system.space.free(instruction.test))


def _prefetches(system: System, loop: EachLane, loops: Sequence[For]) -> Iterator[Prefetch]:
    space = system.space
    lanes = [each.counter for each in loops if each.width][-1]
    counters = {each.counter for each in loops if not each.width and not each.is_reversed}
    for name, subscripts in dict.fromkeys(_uses_in(loop)):
        tensor = system.tensors[name]
        if tensor.role is Role.LOCAL or len(subscripts) != 2 or subscripts[1] is not lanes:
            continue
        row = subscripts[0].inputs[0] if subscripts[0].action is Action.CAST else subscripts[0]
        if row.action is not Action.READ or lanes in space.free(row):
            continue
        ids = system.tensors[row.label]
        if ids.role is Role.INPUT and row.inputs and row.inputs[-1] in counters:
            turn = space.positions.apply("add", row.inputs[-1], space.integer(_TURNS_AHEAD))
            later = space.read(row.label, row.dtype, (*row.inputs[:-1], turn))
            yield Prefetch(name, later, ids.shape[-1])


def _uses_in(loop: EachLane) -> Iterator[tuple[str, tuple[Node, ...]]]:
    operands = (node for each in loop.body for node in operands_of(each))
    yield from ((node.label, node.inputs) for node in operands if node.action is Action.READ)
    yield from ((each.tensor, each.subscripts) for each in loop.body if isinstance(each, Store))
