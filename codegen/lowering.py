"""One kernel of an op: its formula as a graph, between what the runtime loads and what it stores.

Conversions at a formula's edges are left to the runtime, which does them for every op. So the half
dtypes share the float32 code, and integer division the float64 code.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from .builder import Builder
from .dtypes import BOOL, COMPLEX64, COMPLEX128, DType, Kind
from .entries import Entry
from .formula import run_formula
from .graph import ROW_ACTIONS, Action, Level, Node, walk
from .inlining import Scope, Typing, evaluate_op
from .library import Library
from .names import Namer
from .signature import ATTRIBUTE_DTYPES, Type
from .values import Maybe, Typed, Value


@dataclass(frozen=True)
class Pass:
    """One trip along a row. CUDA's launcher relies on both back ends making the same ones."""

    folds: Sequence[Node]
    stores: Sequence[tuple[int, Node]]  # Full-shape outputs, with their numbers.


@dataclass(frozen=True, eq=False)
class Lowered:
    dtype: DType
    loads: Mapping[Node, str]  # For each input in order, what is loaded, and its C++ name.
    attributes: tuple[Node, ...]  # In the runtime's order. For rows, the count is the last.
    stores: tuple[Node, ...]
    results: tuple[DType, ...]
    per_row: tuple[bool, ...]  # For each output, whether it drops the axis.
    names: Mapping[Node, str]  # The author's.
    uses_rows: bool
    needs_elements: bool
    name: str = ""  # As in add_float32.

    @cached_property
    def nodes(self) -> list[Node]:
        """All that it computes, inputs first."""
        return walk(self.stores, self.loads.__contains__)

    @property
    def passes(self) -> list[Pass]:
        """Each fold is in the first pass that can have it, and the stores are in the last."""
        folds = [node for node in self.nodes if node.action is Action.FOLD]
        full = self.numbered_stores(per_row=False)
        count = max([fold.passes for fold in folds] + [n.passes + 1 for _, n in full], default=0)
        return [
            Pass([fold for fold in folds if fold.passes == number], full * (number == count))
            for number in range(1, count + 1)
        ]

    def numbered_stores(self, *, per_row: bool) -> list[tuple[int, Node]]:
        return [store for store in enumerate(self.stores) if self.per_row[store[0]] == per_row]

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

    def uses_rows(self, roots: Iterable[Node]) -> bool:
        return any(operand.level == Level.ROW for operand in self.operands) or any(
            node.action in ROW_ACTIONS or node is self.builder.count for node in walk(roots)
        )

    def lowered(
        self, operands: Mapping[Node, str], outputs: Sequence[Typed], *, uses_rows: bool
    ) -> Lowered:
        graph = self.builder.graph
        stores = tuple(_as_stored(graph.cast(output.node, output.dtype)) for output in outputs)
        nodes = walk(stores)
        # Among several operands, a Python number could be zero only once it is promoted.
        as_bool = uses_rows and len(operands) == 1
        return Lowered(
            dtype=self.dtype,
            loads={
                _as_loaded(node, nodes, stores, as_bool=as_bool): name
                for node, name in operands.items()
            },
            attributes=(*self.attributes, *[self.builder.count] * uses_rows),
            stores=stores,
            results=tuple(output.dtype for output in outputs),
            per_row=tuple(uses_rows and node.level < Level.ELEMENT for node in stores),
            names=graph.names,
            uses_rows=uses_rows,
            needs_elements=not graph.extremes.isdisjoint(nodes),
        )


def lower(
    entry: Entry, dtype: DType, library: Library, operand_dtypes: Sequence[DType] = ()
) -> Lowered:
    """`operand_dtypes` is for the kernels whose operands are not all `dtype`."""
    formula = evaluate(entry, dtype, library, operand_dtypes)
    return formula.lowered(
        {node: node.label for node in formula.operands},
        formula.outputs,
        uses_rows=formula.uses_rows(output.node for output in formula.outputs),
    )


def evaluate(
    entry: Entry,
    dtype: DType,
    library: Library,
    operand_dtypes: Sequence[DType] = (),
    *,
    marked: bool = False,
) -> Evaluated:
    """`marked` prepares the graph to be differentiated."""
    builder = Builder()
    graph, signature = builder.graph, entry.signature
    own = dict(zip(signature.operands, operand_dtypes, strict=False))
    values: dict[str, Value] = {}
    operands, attributes = [], []
    for parameter in signature.inputs:
        stored = parameter.dtype or own.get(parameter, dtype)
        level = Level.ROW if parameter.type == Type.PER_ROW else Level.ELEMENT
        operands.append(graph.operand(stored.computed_as, parameter.cpp_name, level))
        values[parameter.name] = Typed(operands[-1], stored)
    for parameter in signature.attributes:
        passed_as = ATTRIBUTE_DTYPES.get(parameter.type)
        node = graph.node(Action.ATTRIBUTE, passed_as or dtype, parameter.cpp_name)
        attributes.append(node)
        values[parameter.name] = builder.number(node) if passed_as else builder.loaded(node)

    scope: Scope = dict(values)
    namer = Namer(signature.names)
    for parameter in signature.flagged:
        attributes.append(graph.node(Action.ATTRIBUTE, BOOL, namer.fresh(f"has_{parameter.name}")))
        scope[parameter.name] = Maybe(values[parameter.name], attributes[-1])

    builder.marks.are_on = marked
    outputs = evaluate_op(Typing(builder, run_formula), library, entry, dtype, scope)
    builder.marks.are_on = False
    return Evaluated(builder, dtype, operands, attributes, outputs)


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
