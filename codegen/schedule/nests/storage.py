"""Decides how much of each local tensor is in memory at once."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...ir.graph import Node
from ...ir.indexed.equations import Equation, Role, System, Tensor
from .fusion import Item, Loop, equations_in
from .instructions import STRIP


@dataclass(frozen=True)
class Storage:
    """An axis is whole, or holds one strip of lanes, or is a ring of its last few positions."""

    shape: tuple[Node, ...]
    rings: dict[int, int]  # By axis, a power of two.
    strips: dict[int, Node]  # By axis, the counter of the lanes.
    is_per_thread: bool  # Otherwise there is one for each element of the batch that is under way.


def plan_storage(
    system: System, stages: Sequence[Sequence[Item]], *, for_gpu: bool
) -> dict[str, Storage]:
    return {t.name: _storage_of(system, t, stages, for_gpu) for t in system.of_role(Role.LOCAL)}


def _storage_of(
    system: System, tensor: Tensor, stages: Sequence[Sequence[Item]], for_gpu: bool
) -> Storage:
    space, shape = system.space, list(tensor.shape)
    items: Sequence[Item] = [item for stage in stages for item in stage]
    uses = [use for equation in equations_in(*items) for use in _uses(equation, tensor.name)]
    rings, strips, is_per_thread = {}, {}, False
    while True:
        match [item for item in items if any(_uses(e, tensor.name) for e in equations_in(item))]:
            case [Loop() as loop]:
                items = loop.body
            case _:
                break
        by_axis = [
            {space.positions.distance(at, loop.counter) for at in ats}
            for ats in zip(*uses, strict=True)
        ]
        axis = next((axis for axis, found in enumerate(by_axis) if None not in found), None)
        if axis is None:
            break
        distances = [distance or 0 for distance in by_axis[axis]]
        reach = max(distances) - min(distances)
        if reach > STRIP:
            break
        if loop.width:
            strips[axis], shape[axis] = loop.counter, space.integer(STRIP)
        elif not (for_gpu and loop.is_parallel):  # There, threads next to each other share lines.
            rings[axis] = 1 << (reach + loop.tile - 1).bit_length()
            shape[axis] = space.integer(rings[axis])
        is_per_thread |= loop.is_parallel and not for_gpu
        if reach:  # The next turn needs all that the inner loops have written.
            break
    return Storage(tuple(shape), rings, strips, is_per_thread)


def _uses(equation: Equation, name: str) -> list[tuple[Node, ...]]:
    return [subscripts for tensor, subscripts in equation.uses if tensor == name]
