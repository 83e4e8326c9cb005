"""A kernel's graph for one dtype, between what the runtime loads and what it stores.

Conversions at a formula's edges are left to the runtime, which does them for every op. So the half
dtypes share the float32 code, and integer division the float64 code.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..ir.dtypes import BOOL, COMPLEX64, COMPLEX128, DType, Kind
from ..ir.graph import Action, Node, walk
from ..ir.kernel import Kernel, ScalarGraph
from ..ir.loops import everything_in
from ..ir.values import Typed
from .cases import Case, split_into_cases
from .nests.plan import Nest, schedule_nest
from .passes import split_into_parts
from .refusals import Refusal, split_off_refusals
from .row_steps import RowSchedule, schedule_rows
from .sequences import Repeat, Run, cut_at_loops, steps_in
from .trimming import with_loops_trimmed


@dataclass(frozen=True, eq=False)
class Lowered:
    graph: ScalarGraph
    loads: Mapping[Node, str]  # For each input in order, what is loaded, and its C++ name.
    attributes: tuple[Node, ...]  # In the runtime's order. For rows, the count is the last.
    stores: tuple[Node, ...]
    refusals: tuple[Refusal, ...]
    names: Mapping[Node, str]  # The author's.
    rows: RowSchedule | None  # None for a map, which is one loop.
    nest: Nest | None = None  # Of an indexed kernel, which needs none of the three fields above.
    # For some values of the attributes, one of these runs in its place.
    cases: tuple[tuple[Node, "Lowered"], ...] = ()
    # If a loop goes along the row: what runs before this kernel, and the slots that this one reads.
    steps: Sequence[Run | Repeat] = ()
    parts: Mapping[Run, "Lowered"] = field(default_factory=dict)
    slots: Sequence[int] = ()
    needs_one_axis: bool = False  # One of its cases or parts has a running total.

    @property
    def dtype(self) -> DType:
        return self.graph.variant.dtype

    @property
    def variants(self) -> list["Lowered"]:
        """All the kernels that it needs."""
        others = [*self.parts.values(), *(case for _, case in self.cases)]
        return [self, *(variant for other in others for variant in other.variants)]

    @cached_property
    def nodes(self) -> list[Node]:
        """All that it computes, inputs first."""
        return walk(self.stores, self.loads.__contains__)


def lower(kernel: Kernel) -> list[Lowered]:
    """One for each of its graphs."""
    # Integers that become floats share a graph, and halves a nest.
    done: dict[object, Lowered] = {}
    keys = [
        (graph.system.outline, *(n.dtype for n in graph.attributes))
        if graph.system
        else graph.outputs
        for graph in kernel.graphs
    ]
    for key, graph in zip(keys, kernel.graphs, strict=True):
        if key not in done:
            done[key] = _lower(kernel, graph)
    return [_serving(done[key], graph) for key, graph in zip(keys, kernel.graphs, strict=True)]


def _serving(lowered: Lowered, graph: ScalarGraph) -> Lowered:
    cases = tuple((test, replace(case, graph=graph)) for test, case in lowered.cases)
    return replace(lowered, graph=graph, cases=cases)


def _lower(kernel: Kernel, scalar: ScalarGraph) -> Lowered:
    if scalar.system:
        loaded, stored = (
            {n: n.label for n in scalar.operands},
            tuple(o.node for o in scalar.outputs),
        )
        return Lowered(
            scalar, loaded, scalar.attributes, stored, (), {}, None, schedule_nest(scalar.system)
        )
    graph = scalar.builder.graph
    unmarked = graph.without(Action.OUTPUT, [output.node for output in scalar.outputs])
    values, refusals = split_off_refusals(graph, with_loops_trimmed(graph, unmarked))
    *others, last = split_into_cases(graph, values)
    scans = any(node.action is Action.SCAN for node in everything_in(graph, values))

    def lowered(case: Case) -> Lowered:
        own = _lower_case(kernel, scalar, case.roots)
        return replace(own, refusals=tuple(refusals), needs_one_axis=scans)

    return replace(lowered(last), cases=tuple((case.condition, lowered(case)) for case in others))


def _lower_case(kernel: Kernel, scalar: ScalarGraph, values: Sequence[Node]) -> Lowered:
    if any(node.action is Action.ROW_LOOP for node in walk(values)):
        return _lower_sequence(kernel, scalar, values)
    stores = _stores(scalar, values)
    nodes = walk(stores)
    # Among several operands, a Python number could be zero only once it is promoted.
    as_bool = kernel.uses_rows and len(scalar.operands) == 1
    loads = {_as_loaded(n, nodes, stores, as_bool=as_bool): n.label for n in scalar.operands}
    return _between(scalar, loads, stores, kernel.per_row if kernel.uses_rows else None)


def _lower_sequence(kernel: Kernel, scalar: ScalarGraph, values: Sequence[Node]) -> Lowered:
    inputs = [*scalar.operands, *([scalar.positions] if scalar.positions else [])]
    steps, last = cut_at_loops(scalar.builder.graph, inputs, values, kernel.per_row)

    def lowered(own: ScalarGraph, run: Run) -> Lowered:
        own = replace(own, positions=own.positions if own.positions in run.operands else None)
        loads = {node: node.label for node in run.operands if node is not own.positions}
        part = _between(own, loads, _stores(own, run.results), run.per_row)
        return replace(part, slots=[run.operands[node] for node in part.loads])

    def as_part(run: Run) -> Lowered:
        outputs = tuple(Typed(node, node.dtype) for node in run.results)
        return lowered(replace(scalar, outputs=outputs, own_dtypes={}), run)

    parts = {step: as_part(step) for step in steps_in(steps) if isinstance(step, Run)}
    return replace(lowered(scalar, last), steps=steps, parts=parts)


def _stores(scalar: ScalarGraph, values: Sequence[Node]) -> tuple[Node, ...]:
    pairs = zip(values, scalar.results, strict=True)
    return tuple(_as_stored(scalar.builder.graph.cast(node, dtype)) for node, dtype in pairs)


def _between(
    scalar: ScalarGraph,
    loads: dict[Node, str],
    stores: tuple[Node, ...],
    per_row: Sequence[bool] | None,
) -> Lowered:
    """`per_row` is None for a map."""
    graph, attributes, rows = scalar.builder.graph, scalar.attributes, None
    if scalar.positions:
        loads[scalar.positions] = scalar.positions.label
    if per_row is not None:
        attributes += (graph.count,)
        rows = schedule_rows(loads, split_into_parts(graph, stores, per_row, loads))
    return Lowered(scalar, loads, attributes, stores, (), dict(graph.names), rows)


def _as_loaded(
    operand: Node, nodes: list[Node], stores: tuple[Node, ...], *, as_bool: bool
) -> Node:
    """The operand, or its widening or truth if the formula reads nothing else of it."""
    match [node for node in nodes if operand in node.inputs]:
        case [Node(action=Action.CAST) as cast] if operand not in stores:
            if operand.dtype.is_exact and cast.dtype.kind == Kind.FLOAT:
                return cast
            if (operand.dtype, cast.dtype) == (COMPLEX64, COMPLEX128):
                return cast
            if as_bool and cast.dtype == BOOL:
                return cast
    return operand


def _as_stored(result: Node) -> Node:
    if result.action is Action.CAST:
        (source,) = result.inputs
        if result.dtype.is_half or (source.dtype, result.dtype) == (COMPLEX128, COMPLEX64):
            return source
    return result
