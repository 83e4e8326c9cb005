"""Finds the loops over lanes that can read every second element by shuffling whole vectors."""

from ...ir.dtypes import BOOL
from ...ir.graph import Action, Node
from ...ir.indexed.equations import Role, System
from ...ir.indexed.positions import is_tame
from .access import Access, access_of, literal_slope
from .instructions import Block, EachLane, For, Let, everything_in
from .strips import can_repeat, repeats


def add_whole_vectors(system: System, block: Block) -> None:
    for strips in everything_in(block):
        if not isinstance(strips, For) or not strips.width:
            continue
        for loop in everything_in(strips.body):
            if isinstance(loop, EachLane) and _can_overlap(loop):
                nodes = (each.node for each in loop.body if isinstance(each, Let))
                reads = [node for node in nodes if _is_every_second(system, node, strips.counter)]
                loop.shuffled = tuple(read for read in reads if read.dtype is reads[0].dtype)


def _can_overlap(loop: EachLane) -> bool:
    is_plain = loop.is_independent and not loop.has_rare_inputs and not repeats(loop.body[0])
    return is_plain and all(map(can_repeat, loop.body))


def _is_every_second(system: System, node: Node, lanes: Node) -> bool:
    # Of another tensor, some thread could be writing the elements in between.
    if node.action is not Action.READ or system.tensors[node.label].role is not Role.INPUT:
        return False
    if node.dtype is BOOL or not all(map(is_tame, node.inputs)):
        return False
    is_strided = access_of(system.space, node.inputs, lanes) is Access.STRIDED
    return is_strided and literal_slope(system.space, node.inputs[-1], lanes) == 2
