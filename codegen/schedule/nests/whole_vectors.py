"""Finds the loops over lanes that can end with an overlapping vector, and so need no scalar tail.

Those that read every second element do so by shuffling whole vectors.
"""

from ...ir.dtypes import BOOL, DType, Kind
from ...ir.graph import Action, Node
from ...ir.indexed.equations import Role, System
from ...ir.indexed.positions import is_tame, literal_of
from .access import Access, access_of, literal_slope
from .instructions import Block, EachLane, For, Let, Store, everything_in, uses_in
from .strips import can_repeat, repeats

_FEWEST_RUNS = 5  # Of elements, read or written. With fewer, a scalar turn is cheap.


def add_whole_vectors(system: System, block: Block) -> None:
    for strips in everything_in(block):
        if not isinstance(strips, For) or not strips.width:
            continue
        has_any_width = not (strips.likely_widths or literal_of(strips.counter.inputs[1]))
        for loop in everything_in(strips.body):
            if isinstance(loop, EachLane) and _can_overlap(loop):
                nodes = (each.node for each in loop.body if isinstance(each, Let))
                reads = [node for node in nodes if _is_every_second(system, node, strips.counter)]
                loop.shuffled = tuple(read for read in reads if read.dtype is reads[0].dtype)
                if reads:
                    loop.vector_of = reads[0].dtype
                elif has_any_width:
                    loop.vector_of = _dtype_of_stencil(system, loop, strips.counter)


def _dtype_of_stencil(system: System, loop: EachLane, lanes: Node) -> DType | None:
    """None unless it goes along many runs, and computes in one real dtype."""
    space = system.space
    runs = [(name, at) for name, at in uses_in(loop) if any(lanes in space.free(p) for p in at)]
    is_straight = all(access_of(space, at, lanes) is Access.CONTIGUOUS for _, at in runs)
    is_plain = all(isinstance(each, Let | Store) for each in loop.body)
    dtypes = {system.tensors[name].dtype for name, _ in runs}
    dtypes |= {each.node.dtype for each in loop.body if isinstance(each, Let)} - {BOOL}
    if len(runs) < _FEWEST_RUNS or not is_straight or not is_plain or len(dtypes) > 1:
        return None
    (dtype,) = dtypes
    return None if dtype is BOOL or dtype.kind == Kind.COMPLEX else dtype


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
