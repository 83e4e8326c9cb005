"""Moves a loop over lanes inward, past every loop and test that is the same for all of them.

What is left are short, straight loops, which a compiler vectorises. Each lane still computes what
it would have by itself. A value that passes from one such loop to another gets an array.
"""

from collections.abc import Iterator
from dataclasses import replace

from ...ir.dtypes import INT64
from ...ir.graph import Action, Node, walk
from ...ir.indexed.space import Space
from ..costs import takes_path
from .access import Access, access_of, are_lanes_apart, literal_slope, slope_of
from .instructions import (
    Add,
    Assign,
    Block,
    Check,
    CheckLanes,
    Collect,
    Combine,
    Declare,
    EachLane,
    For,
    If,
    Instruction,
    Let,
    Limits,
    Refuse,
    Reset,
    Store,
    Tick,
    Totals,
    blocks_of,
    everything_in,
    operands_of,
)

_SPLITS_OF_EDGE = 4  # With fewer, the lanes that are left may be most of a strip.


def in_strips(space: Space, loop: For) -> For:
    strips = _Strips(space, loop.counter)
    body = strips.distribute(loop.body)
    strips.give_arrays(body)
    return replace(loop, body=body)


class _Strips:
    def __init__(self, space: Space, lanes: Node) -> None:
        self.space = space
        self.lanes = lanes
        self.respelled: set[Node] = set()  # Cheaper to write again at each use than to keep.
        self.loops: list[EachLane] = []

    def _varies(self, *nodes: Node) -> bool:
        return any(self.lanes in self.space.free(node) for node in nodes)

    def _involves_lanes(self, instruction: Instruction) -> bool:
        match instruction:
            case Totals(variables, _):
                return self._varies(*variables)
            case Declare(variable):
                return self._varies(variable)
            case Store() | Add():
                return True
        inner = (each for block in blocks_of(instruction) for each in block)
        return self._varies(*operands_of(instruction)) or any(map(self._involves_lanes, inner))

    def _can_enter(self, instruction: Instruction) -> bool:
        """Whether all the lanes can go through it together."""
        match instruction:
            case For(_, limits):
                return not self._varies(*limits.nodes)
            case If(test):
                return not self._varies(test)
            case Totals(_, body):  # A strip's sums count their terms together.
                return not any(map(self._hides_tick, body))
        return False

    def _hides_tick(self, instruction: Instruction) -> bool:
        inner = [each for block in blocks_of(instruction) for each in block]
        if isinstance(instruction, Totals):
            return False
        if self._can_enter(instruction):
            return any(map(self._hides_tick, inner))
        return any(isinstance(each, Tick) for each in everything_in(inner))

    def distribute(self, block: Block) -> Block:
        done: Block = []
        loop, after = EachLane([]), list[Instruction]()

        def close() -> None:
            nonlocal loop
            if loop.body:
                self.loops.append(loop)
                done.extend([loop, *after])
            loop = EachLane([])
            after.clear()

        def join(instruction: Instruction) -> None:
            if not self._fits(loop, instruction):
                close()
            loop.body.append(instruction)
            loop.is_independent &= self._is_independent(instruction)
            loop.has_rare_inputs |= _has_rare_inputs(instruction)

        pending = list(reversed(block))
        while pending:
            instruction = pending.pop()
            match instruction:
                case Tick():
                    close()
                    done.append(instruction)
                case _ if not self._involves_lanes(instruction):
                    done.append(instruction)
                case Let(node) if self._is_respelled(node):
                    self.respelled.add(node)
                case Check(position):
                    is_straight = literal_slope(self.space, position, self.lanes) is not None
                    is_straight |= position.action is Action.POSITION and position in self.respelled
                    if not is_straight:
                        close()
                    done.append(CheckLanes(instruction, is_straight))
                case Totals(_, body) if self._can_enter(instruction):
                    pending += [
                        replace(i, is_strip=True) if isinstance(i, Declare) else i
                        for i in reversed(body)
                    ]
                case Declare(is_strip=True):
                    done.append(instruction)
                case For() if self._can_enter(instruction):
                    close()
                    done.append(replace(instruction, body=self.distribute(instruction.body)))
                case If(_, limits, then, otherwise) if self._can_enter(instruction):
                    close()
                    sides = self.distribute(then), self._other_lanes(otherwise, limits)
                    done.append(If(instruction.test, limits, *sides, splits_lanes=bool(limits)))
                case Add(variable) if not self._varies(variable):
                    join(Collect(instruction))
                    after.append(Combine(instruction))
                case _:
                    join(instruction)
        close()
        return done

    def _other_lanes(self, block: Block, limits: Limits) -> Block:
        """An edge has few lanes and many tests, each of which would start a loop of its own."""
        inner = [*everything_in(block)]
        splits = sum(isinstance(each, If) and bool(each.limits) for each in inner)
        if not limits or splits < _SPLITS_OF_EDGE or not all(map(self._is_straight, inner)):
            return self.distribute(block)
        self.loops.append(loop := EachLane(block, is_independent=False))
        return [loop]

    def _is_straight(self, instruction: Instruction) -> bool:
        is_loop = isinstance(instruction, For) or repeats(instruction)
        is_across = isinstance(instruction, Add) and not self._varies(instruction.variable)
        return not (is_loop or is_across or _has_rare_inputs(instruction))

    def _is_respelled(self, node: Node) -> bool:
        if node.action is not Action.READ:
            return slope_of(self.space, node, self.lanes) is not None
        # A position is read once, so that what is checked is what is used.
        is_contiguous = access_of(self.space, node.inputs, self.lanes) is Access.CONTIGUOUS
        return is_contiguous and node.dtype is not INT64

    def _is_independent(self, instruction: Instruction) -> bool:
        for each in everything_in([instruction]):
            match each:
                case Store(_, at) if not are_lanes_apart(self.space, at, self.lanes):
                    return False
                case Add(variable) if not self._varies(variable):
                    return False
        return True

    def _is_scalar(self, instruction: Instruction) -> bool:
        """Whether it would keep a whole loop from vectorising."""
        if isinstance(instruction, Store):
            return (
                access_of(self.space, instruction.subscripts, self.lanes) is not Access.CONTIGUOUS
            )
        return isinstance(instruction, For | If | Totals | Refuse)

    def _fits(self, loop: EachLane, instruction: Instruction) -> bool:
        if loop.body and (repeats(loop.body[0]) or repeats(instruction)):
            return isinstance(instruction, Let) and instruction.node.action is Action.RESULT
        is_rare = _has_rare_inputs(instruction)
        if (loop.has_rare_inputs or is_rare) and not all(
            map(can_repeat, [*loop.body, instruction])
        ):
            return False
        return not loop.body or self._is_scalar(instruction) == self._is_scalar(loop.body[-1])

    def give_arrays(self, body: Block) -> None:
        """To each value that is used outside the loop over lanes that computes it."""
        own = {id(loop) for loop in self.loops}
        passed: set[Node] = set()

        def visit(block: Block) -> None:
            for instruction in block:
                if id(instruction) in own:
                    inner = [*everything_in([instruction])]
                    defined = {_defined_by(each) for each in inner}
                    passed.update(
                        {node for each in inner for node in self._used_by(each)} - defined
                    )
                elif isinstance(instruction, CheckLanes):
                    passed.update(self._used_by(instruction))
                for each in () if id(instruction) in own else blocks_of(instruction):
                    visit(each)

        def declare(block: Block) -> None:
            for instruction in block.copy():
                if not isinstance(instruction, EachLane) or id(instruction) not in own:
                    for each in blocks_of(instruction):
                        declare(each)
                    continue
                place = next(n for n, each in enumerate(block) if each is instruction)
                arrays = [node for node in _defined_in(instruction.body) if node in passed]
                block[place:place] = [Declare(node, is_strip=True) for node in arrays]
                instruction.body = _without_declarations(instruction.body, passed)
                if not instruction.body:
                    del block[place + len(arrays)]

        visit(body)
        declare(body)

    def _used_by(self, instruction: Instruction) -> list[Node]:
        return walk(operands_of(instruction), lambda node: node not in self.respelled)


def repeats(instruction: Instruction) -> bool:
    """Such a loop has an EachLane for just itself and its results."""
    return isinstance(instruction, Let) and instruction.node.action is Action.LOOP


def can_repeat(instruction: Instruction) -> bool:
    """Whether it does no harm to run it twice for a lane."""
    if isinstance(instruction, Store):
        return not instruction.update
    return isinstance(instruction, Let | Declare | Assign | Reset | Collect)


def _has_rare_inputs(instruction: Instruction) -> bool:
    return isinstance(instruction, Let) and takes_path(instruction.node)


def _defined_by(instruction: Instruction) -> Node | None:
    match instruction:
        case Let(node) | Declare(node):
            return node
    return None


def _defined_in(block: Block) -> Iterator[Node]:
    """What is still known at its end."""
    for instruction in block:
        if isinstance(instruction, Totals):
            yield from _defined_in(instruction.body)
        elif node := _defined_by(instruction):
            yield node


def _without_declarations(block: Block, variables: set[Node]) -> Block:
    """A total keeps its declaration for what else it needs, such as its blocks."""
    kept: Block = []
    for each in block:
        if isinstance(each, Totals):
            kept.append(replace(each, body=_without_declarations(each.body, variables)))
        elif not isinstance(each, Declare) or each.variable not in variables:
            kept.append(each)
        elif each.variable.action is Action.TOTAL:
            kept.append(replace(each, has_array=True))
    return kept
