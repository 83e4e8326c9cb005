"""Asks the cache early for rows whose positions come from data, which it cannot foresee."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce

from ...ir.graph import Action, Node, walk
from ...ir.indexed.equations import Role, System
from ...ir.indexed.extents import LONG, likely_extent
from ...ir.indexed.facts import Facts
from ...ir.indexed.positions import is_tame
from ...ir.indexed.space import tested_inputs
from ..costs import is_costly, takes_path
from .instructions import (
    Block,
    EachLane,
    For,
    Foresee,
    If,
    Instruction,
    Let,
    Limits,
    Prefetch,
    blocks_of,
    uses_in,
)

_ROWS_AHEAD, _LEAST_TURNS_AHEAD = 24, 8
_CACHED_ELEMENTS = 1 << 16  # A tensor of no more stays in the cache of a core.


def add_prefetches(system: System, block: Block, loops: Sequence[For] = ()) -> None:
    """`loops` are those around the block."""
    for place, instruction in reversed([*enumerate(block)]):
        if isinstance(instruction, EachLane):
            block[place:place] = _prefetches(system, instruction, loops)
        else:
            inner = (*loops, instruction) if isinstance(instruction, For) else loops
            for each in _usual_blocks(system, instruction, loops):
                add_prefetches(system, each, inner)


def is_worth_sifting(facts: Facts, position: Node, counter: Node) -> bool:
    """Whether a long loop's position is from data, and can be found cheaply before its turn."""
    system = facts.system
    nodes = [n for n in walk([position], is_tame) if not is_tame(n) and n.inputs]
    is_long = likely_extent(system, counter) >= LONG
    is_plain = bool(nodes) and all(_is_plain(system, node) for node in nodes)
    return is_long and is_plain and facts.is_safe(position)


def _is_plain(system: System, node: Node) -> bool:
    if node.action is Action.READ:
        return system.tensors[node.label].role is Role.INPUT
    is_arithmetic = node.action in (Action.APPLY, Action.CAST, Action.POSITION)
    return is_arithmetic and not (tested_inputs(node) or is_costly(node) or takes_path(node))


def _usual_blocks(system: System, instruction: Instruction, loops: Sequence[For]) -> list[Block]:
    """Behind a filter, a later turn's row may be of no use, or be another thread's to write."""
    if not isinstance(instruction, If) or not system.space.free(instruction.test):
        return blocks_of(instruction)
    is_sifted = any(loop.sieve and loop.sieve.test is instruction.test for loop in loops)
    return [instruction.then] if is_sifted or instruction.otherwise else []


def _prefetches(system: System, body: EachLane, loops: Sequence[For]) -> Iterator[Instruction]:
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
        if loop.sieve:
            later = space.counter("later", *counter.inputs)
            yield Foresee(later, counter, turns)
        tests = (space.compare("less", later, end) for row in foreseen for end in lengths[row])
        is_large = space.any_of(_is_large(system, row.tensor) for row in foreseen)
        ahead = _at_turn(system, foreseen, counter, later)
        yield If(space.all_of([is_large, *tests]), Limits(), ahead)


def _is_large(system: System, tensor: str) -> Node:
    space = system.space
    size = reduce(partial(space.apply, "multiply"), system.tensors[tensor].shape)
    return space.compare("less", space.integer(_CACHED_ELEMENTS), size)


def _computed_from(system: System, roots: Sequence[Node], counter: Node) -> list[Node]:
    def is_given(node: Node) -> bool:
        return node is counter or counter not in system.space.free(node)

    return [node for node in walk(roots, is_given) if not is_given(node)]


def _lengths_along(system: System, row: Prefetch, counter: Node) -> list[Node]:
    """Of the axes that its positions are read along. None if reading ahead could fail otherwise."""
    lengths = []
    for node in _computed_from(system, row.subscripts, counter):
        if not _is_plain(system, node):
            return []
        if node.action is Action.READ:
            tensor = system.tensors[node.label]
            if _computed_from(system, node.inputs, counter):
                return []
            lengths += [n for at, n in zip(node.inputs, tensor.shape, strict=True) if at is counter]
    return lengths


def _at_turn(system: System, rows: Sequence[Prefetch], counter: Node, turn: Node) -> Block:
    moved = [
        Prefetch(row.tensor, (*system.space.substitute(row.subscripts, {counter: turn}),))
        for row in rows
    ]
    positions = [at for row in moved for at in row.subscripts[:-1]]
    moving = turn if turn.action is Action.COUNTER else counter
    return [*map(Let, _computed_from(system, positions, moving)), *moved]
