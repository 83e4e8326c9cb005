"""One kernel of an op: its formula as a graph, between what the runtime loads and what it stores.

Conversions at a formula's edges are left to the runtime, which does them for every op. So the half
dtypes share the float32 code, and integer division the float64 code.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from .builder import Builder
from .dtypes import BOOL, COMPLEX64, COMPLEX128, DType, Kind
from .entries import Entry
from .formula import run_formula
from .graph import ROW_ACTIONS, Action, Graph, Level, Node, walk
from .inlining import Scope, Typing, evaluate_op
from .library import Library
from .names import Namer
from .rare_rows import split_off_rare_rows
from .refusals import Refusal, split_off_refusals
from .signature import ATTRIBUTE_DTYPES, Type
from .values import Maybe, Origin, Typed, Value


@dataclass(frozen=True)
class Variant:
    """The operands that one of an op's kernels serves."""

    dtype: DType  # What they promote to.
    unpromoted: tuple[DType, ...] = ()  # For `promote: exact`, what it loads in place of that.
    own: tuple[tuple[int, DType], ...] = ()  # By input, what `.dtype` means in place of that.


@dataclass(frozen=True)
class Pass:
    """One trip along a row. CUDA's launcher relies on both back ends making the same ones."""

    number: int  # From 1. It can read the per-row values that take fewer passes.
    folds: Sequence[Node]
    stores: Sequence[tuple[int, Node]]  # Full-shape outputs, with their numbers.


@dataclass(frozen=True)
class Part:
    """Passes along a row, and then the stores of per-row outputs."""

    nodes: Sequence[Node]  # All that it reads or computes, inputs first.
    passes: Sequence[Pass]
    row_stores: Sequence[tuple[int, Node]]
    gate: Node | None = None  # If only rare rows need the part, whether a row is one.

    @cached_property
    def results(self) -> set[Node]:
        full = [store for one_pass in self.passes for store in one_pass.stores]
        return {node for _, node in (*full, *self.row_stores)}


@dataclass(frozen=True, eq=False)
class Lowered:
    dtype: DType
    loads: Mapping[Node, str]  # For each input in order, what is loaded, and its C++ name.
    attributes: tuple[Node, ...]  # In the runtime's order. For rows, the count is the last.
    stores: tuple[Node, ...]  # They still have their RARE nodes, which `parts` resolves.
    results: tuple[DType, ...]
    per_row: tuple[bool, ...]  # For each output, whether it drops the axis.
    graph: Graph
    uses_rows: bool
    refusals: tuple[Refusal, ...] = ()
    # By input, the dtype before promotion of each operand whose `.dtype` the formula reads.
    own_dtypes: Mapping[int, DType] = field(default_factory=dict)
    name: str = ""  # As in add_float32.

    @property
    def names(self) -> Mapping[Node, str]:
        return self.graph.names

    @cached_property
    def nodes(self) -> list[Node]:
        """All that it computes, inputs first."""
        return walk(self.stores, self.loads.__contains__)

    @cached_property
    def parts(self) -> list[Part]:
        """What a row formula does for every row, and then perhaps for rare ones."""
        split = split_off_rare_rows(self.graph, self.stores)
        tests = [split.is_rare] if split.is_rare else []
        ordinary = self._part(dict(enumerate(split.ordinary)), tests, set())
        changed = {n: node for n, node in enumerate(split.general) if node is not split.ordinary[n]}
        if not changed:
            return [ordinary]
        totals = {node for node in ordinary.nodes if node.action is Action.FOLD}
        return [ordinary, replace(self._part(changed, [], totals), gate=split.is_rare)]

    def _part(self, stores: Mapping[int, Node], others: list[Node], known: set[Node]) -> Part:
        """Each fold is in the first pass that can have it, and the stores are in the last."""
        nodes = walk([*stores.values(), *others], lambda n: n in self.loads or n in known)
        folds = [node for node in nodes if node.action is Action.FOLD and node not in known]
        full = [(number, node) for number, node in stores.items() if not self.per_row[number]]
        numbers = sorted({fold.passes for fold in folds})
        if full:
            last = max([*numbers, *(node.passes + 1 for _, node in full)])
            numbers = sorted({*numbers, last})
        passes = [
            Pass(n, [fold for fold in folds if fold.passes == n], full * (n == numbers[-1]))
            for n in numbers
        ]
        return Part(nodes, passes, [store for store in stores.items() if self.per_row[store[0]]])

    def storing(self, numbers: Sequence[int]) -> "Lowered":
        """The kernel with only these of its outputs."""
        return replace(
            self,
            stores=tuple(self.stores[number] for number in numbers),
            results=tuple(self.results[number] for number in numbers),
            per_row=tuple(self.per_row[number] for number in numbers),
        )

    def new_namer(self) -> Namer:
        namer = Namer()
        namer.reserve([*self.loads.values(), *(node.label for node in self.attributes)])
        return namer


@dataclass(frozen=True)
class Evaluated:
    """An op's formula for one dtype."""

    builder: Builder
    dtype: DType
    operands: Sequence[Node]
    attributes: Sequence[Node]
    outputs: Sequence[Typed]
    own_dtypes: Mapping[int, DType]

    def uses_rows(self, roots: Iterable[Node]) -> bool:
        return any(operand.level == Level.ROW for operand in self.operands) or any(
            node.action in ROW_ACTIONS or node is self.builder.graph.count for node in walk(roots)
        )

    def lowered(
        self, operands: Mapping[Node, str], outputs: Sequence[Typed], *, uses_rows: bool
    ) -> Lowered:
        graph = self.builder.graph
        values, refusals = split_off_refusals(graph, [output.node for output in outputs])
        pairs = zip(values, outputs, strict=True)
        stores = tuple(_as_stored(graph.cast(node, output.dtype)) for node, output in pairs)
        nodes = walk(stores)
        # Among several operands, a Python number could be zero only once it is promoted.
        as_bool = uses_rows and len(operands) == 1
        return Lowered(
            dtype=self.dtype,
            loads={
                _as_loaded(node, nodes, stores, as_bool=as_bool): name
                for node, name in operands.items()
            },
            attributes=(*self.attributes, *[graph.count] * uses_rows),
            stores=stores,
            results=tuple(output.dtype for output in outputs),
            per_row=tuple(uses_rows and node.level < Level.ELEMENT for node in stores),
            graph=graph,
            uses_rows=uses_rows,
            refusals=tuple(refusals),
            own_dtypes=self.own_dtypes,
        )


def lower(entry: Entry, variant: Variant, library: Library) -> Lowered:
    formula = evaluate(entry, variant, library)
    return formula.lowered(
        {node: node.label for node in formula.operands},
        formula.outputs,
        uses_rows=formula.uses_rows(output.node for output in formula.outputs),
    )


def evaluate(
    entry: Entry, variant: Variant, library: Library, *, marked: bool = False
) -> Evaluated:
    """`marked` prepares the graph to be differentiated."""
    builder = Builder(has_guards=not marked)
    graph, signature, dtype = builder.graph, entry.signature, variant.dtype
    unpromoted = dict(zip(signature.operands, variant.unpromoted, strict=False))
    own_dtypes = {number: dtype for number in range(len(signature.inputs))} | dict(variant.own)
    values: dict[str, Value] = {}
    operands, attributes = [], []
    for number, parameter in enumerate(signature.inputs):
        stored = parameter.dtype or unpromoted.get(parameter, dtype)
        level = Level.ROW if parameter.type == Type.PER_ROW else Level.ELEMENT
        operands.append(graph.operand(stored.computed_as, parameter.cpp_name, level))
        is_mixed = parameter in signature.operands and len(signature.operands) > 1
        origin = Origin(own_dtypes[number], number) if is_mixed else None
        values[parameter.name] = Typed(operands[-1], stored, origin)
    for parameter in signature.attributes:
        passed_as = ATTRIBUTE_DTYPES.get(parameter.type)
        node = graph.node(Action.ATTRIBUTE, passed_as or dtype, parameter.cpp_name)
        attributes.append(node)
        values[parameter.name] = builder.numbers.of(node) if passed_as else builder.loaded(node)

    scope: Scope = dict(values)
    namer = Namer(signature.names)
    for parameter in signature.flagged:
        attributes.append(graph.node(Action.ATTRIBUTE, BOOL, namer.fresh(f"has_{parameter.name}")))
        scope[parameter.name] = Maybe(values[parameter.name], attributes[-1])

    builder.marks.are_on = marked
    outputs = evaluate_op(Typing(builder, run_formula), library, entry, dtype, scope)
    builder.marks.are_on = False
    read = {number: own_dtypes[number] for number in sorted(builder.dtypes_read)}
    return Evaluated(builder, dtype, operands, attributes, outputs, read)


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
