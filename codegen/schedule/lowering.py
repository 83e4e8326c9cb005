"""A kernel's graph for one dtype, between what the runtime loads and what it stores.

Conversions at a formula's edges are left to the runtime, which does them for every op. So the half
dtypes share the float32 code, and integer division the float64 code.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from ..ir.dtypes import BOOL, COMPLEX64, COMPLEX128, DType, Kind
from ..ir.graph import Action, Node, walk
from ..ir.kernel import Kernel, ScalarGraph
from .cases import split_into_cases
from .nests.plan import Nest, schedule_nest
from .passes import split_into_parts
from .refusals import Refusal, split_off_refusals
from .row_steps import RowSchedule, schedule_rows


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

    @property
    def dtype(self) -> DType:
        return self.graph.variant.dtype

    @property
    def variants(self) -> list["Lowered"]:
        return [self, *(case for _, case in self.cases)]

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
    values, refusals = split_off_refusals(graph, unmarked)
    *others, last = split_into_cases(graph, values)
    whole = replace(_lower_case(kernel, scalar, last.roots), refusals=tuple(refusals))
    cases = (
        (case.condition, replace(_lower_case(kernel, scalar, case.roots), refusals=whole.refusals))
        for case in others
    )
    return replace(whole, cases=tuple(cases))


def _lower_case(kernel: Kernel, scalar: ScalarGraph, values: list[Node]) -> Lowered:
    graph = scalar.builder.graph
    pairs = zip(values, scalar.results, strict=True)
    stores = tuple(_as_stored(graph.cast(node, dtype)) for node, dtype in pairs)
    nodes = walk(stores)
    # Among several operands, a Python number could be zero only once it is promoted.
    as_bool = kernel.uses_rows and len(scalar.operands) == 1
    loads = {_as_loaded(n, nodes, stores, as_bool=as_bool): n.label for n in scalar.operands}
    if scalar.positions:
        loads[scalar.positions] = scalar.positions.label
    attributes, rows = scalar.attributes, None
    if kernel.uses_rows:
        attributes += (graph.count,)
        rows = schedule_rows(loads, split_into_parts(graph, stores, kernel.per_row, loads))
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
