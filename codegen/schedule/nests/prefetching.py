"""Asks the cache early for rows whose positions come from data, which it cannot foresee."""

from collections.abc import Iterator, Sequence

from ...ir.graph import Action, Node, walk
from ...ir.indexed.equations import Role, System
from ...ir.indexed.space import tested_inputs
from ..costs import is_costly, takes_path
from .instructions import (
    Block,
    EachLane,
    For,
    If,
    Instruction,
    Let,
    Limits,
    Prefetch,
    blocks_of,
    uses_in,
)

_ROWS_AHEAD, _LEAST_TURNS_AHEAD = 24, 8
_PLAIN = (Action.APPLY, Action.CAST, Action.POSITION, Action.READ)


def add_prefetches(system: System, block: Block, loops: Sequence[For] = ()) -> None:
    """`loops` are those around the block."""
    for place, instruction in reversed([*enumerate(block)]):
        if isinstance(instruction, EachLane):
            block[place:place] = _prefetches(system, instruction, loops)
        else:
            inner = (*loops, instruction) if isinstance(instruction, For) else loops
            for each in _usual_blocks(system, instruction):
                add_prefetches(system, each, inner)


def _usual_blocks(system: System, instruction: Instruction) -> list[Block]:
    """Behind a filter, a later turn's row may be of no use, or be another thread's to write."""
    if isinstance(instruction, If) and system.space.free(instruction.test):
        return [instruction.then] if instruction.otherwise else []
    return blocks_of(instruction)


def _prefetches(system: System, body: EachLane, loops: Sequence[For]) -> Iterator[If]:
    space = system.space
    lanes = [each.counter for each in loops if each.width][-1]
    counters = {each.counter for each in loops}
    rows = [
        Prefetch(name, at)
        for name, at in uses_in(body)
        if system.tensors[name].role is not Role.LOCAL and len(at) > 1 and at[-1] is lanes
        if all(space.free(position) <= counters - {lanes} for position in at[:-1])
    ]
    for loop in reversed([each for each in loops if not each.width]):
        counter = loop.counter
        moving = [row for row in rows if any(counter in space.free(at) for at in row.subscripts)]
        rows = [row for row in rows if row not in moving]
        lengths = {row: _lengths_along(system, row, counter) for row in moving}
        if loop.is_reversed or not (foreseen := [row for row in moving if lengths[row]]):
            continue
        turns = max(_ROWS_AHEAD // len(foreseen), _LEAST_TURNS_AHEAD)
        later = space.positions.apply("add", counter, space.integer(turns))
        tests = (space.compare("less", later, end) for row in foreseen for end in lengths[row])
        yield If(space.all_of(tests), Limits(), _at_turn(system, foreseen, counter, later))


def _computed_from(system: System, roots: Sequence[Node], counter: Node) -> list[Node]:
    def is_given(node: Node) -> bool:
        return node is counter or counter not in system.space.free(node)

    return [node for node in walk(roots, is_given) if not is_given(node)]


def _lengths_along(system: System, row: Prefetch, counter: Node) -> list[Node]:
    """Of the axes that its positions are read along. None if reading ahead could fail otherwise."""
    lengths = []
    for node in _computed_from(system, row.subscripts, counter):
        if node.action not in _PLAIN or tested_inputs(node) or is_costly(node) or takes_path(node):
            return []
        if node.action is Action.READ:
            tensor = system.tensors[node.label]
            if tensor.role is not Role.INPUT or _computed_from(system, node.inputs, counter):
                return []
            lengths += [n for at, n in zip(node.inputs, tensor.shape, strict=True) if at is counter]
    return lengths


def _at_turn(system: System, rows: Sequence[Prefetch], counter: Node, turn: Node) -> Block:
    moved = [
        Prefetch(row.tensor, (*system.space.substitute(row.subscripts, {counter: turn}),))
        for row in rows
    ]
    positions = [at for row in moved for at in row.subscripts[:-1]]
    return [*map(Let, _computed_from(system, positions, counter)), *moved]
