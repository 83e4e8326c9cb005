"""Takes a system through the passes, to a plan for the CPU and one for a GPU."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

from ...ir.dtypes import Kind
from ...ir.graph import Action, Node, walk
from ...ir.indexed.equations import Equation, System
from ...ir.indexed.facts import Facts
from ...ir.indexed.simplify import simplify
from ..trimming import with_loops_trimmed
from .admission import is_too_large, may_fail
from .fusion import fuse
from .gpu_scatters import lay_out_scatter
from .hoisting import hoist_totals
from .instructions import Block, Fault, Store, everything_in, operands_of
from .lanes import choose_lanes
from .ordering import fix_compared_sums
from .stages import Stage, lay_out
from .storage import Storage, plan_storage
from .tiling import tiled
from .totals import ValuesWithTotals


@dataclass(frozen=True)
class Plan:
    system: System
    storage: Mapping[str, Storage]  # Of the locals.
    stages: tuple[Stage, ...]

    @cached_property
    def one_way_floats(self) -> frozenset[str]:
        """The floating arguments that are only read or only set, and so may be narrower."""
        instructions = [each for stage in self.stages for each in everything_in(stage.body)]
        stores = [each for each in instructions if isinstance(each, Store)]
        nodes = walk(node for each in instructions for node in operands_of(each))
        read = {node.label for node in nodes if node.action is Action.READ}
        both = {store.tensor for store in stores if store.update or store.tensor in read}
        floats = {name for name, own in self.system.tensors.items() if own.dtype.kind == Kind.FLOAT}
        return frozenset(floats - both - {*self.storage})


@dataclass(frozen=True, eq=False)
class Nest:
    cpu: Plan
    cuda: Plan
    faults: tuple[Fault, ...]
    admission: Block  # Its faults are the runtime's Admission.


def schedule_nest(system: System) -> Nest:
    settled = system.with_equations(each.mapped(system.space.settled) for each in system.equations)
    trimmed = partial(with_loops_trimmed, system.space.graph)
    settled = settled.with_equations(each.mapped(trimmed) for each in settled.equations)
    system, faults = hoist_totals(fix_compared_sums(simplify(settled))), list[Fault]()
    cpu = _plan(*choose_lanes(system), faults, for_gpu=False)
    cuda = _plan(system, {}, faults, for_gpu=True)

    verdicts = [Fault("too_large", ""), Fault("may_fail", "")]
    doubts = [doubt for stage in cuda.stages for doubt in stage.doubts]
    host = ValuesWithTotals(Facts(system), verdicts)
    for test, verdict in zip(
        (is_too_large(system), may_fail(system, doubts)), verdicts, strict=True
    ):
        if test is not system.space.false:
            host.refuse(test, verdict)
    return Nest(cpu, cuda, tuple(faults), host.scopes.current.block)


def _plan(
    system: System, lanes: Mapping[Equation, Node], faults: list[Fault], *, for_gpu: bool
) -> Plan:
    trees = fuse(system, lanes, for_gpu=for_gpu)
    trees = trees if for_gpu else [[tiled(system, item) for item in tree] for tree in trees]
    stages: list[Stage] = []
    for tree in trees:
        scatter = lay_out_scatter(system, tree, faults) if for_gpu else []
        stages += scatter or [lay_out(system, tree, faults, for_gpu=for_gpu)]
    return Plan(system, plan_storage(system, trees, for_gpu=for_gpu), tuple(stages))
