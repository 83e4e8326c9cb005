"""One kernel of an op: its formula as a graph, between what the runtime loads and what it stores.

Conversions at a formula's edges are left to the runtime, which does them for every op. So the half
dtypes share the float32 code, and integer division the float64 code.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from .builder import Builder
from .dtypes import BOOL, COMPLEX64, COMPLEX128, DType, Kind
from .entries import Entry
from .formula import Entries, Scope, Typing, evaluate_op
from .graph import ROW_ACTIONS, Action, Level, Node, walk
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
    name: str  # As in add_float32.
    dtype: DType
    loads: Mapping[Node, str]  # For each input in order, what is loaded, and its C++ name.
    attributes: tuple[Node, ...]  # In the runtime's order. For rows, the count is the last.
    stores: tuple[Node, ...]
    results: tuple[DType, ...]
    names: Mapping[Node, str]  # The author's.
    uses_rows: bool
    needs_elements: bool

    @cached_property
    def nodes(self) -> list[Node]:
        """All that it computes, inputs first."""
        return walk(self.stores, self.loads.__contains__)

    @property
    def passes(self) -> list[Pass]:
        """Each fold is in the first pass that can have it, and the stores are in the last."""
        folds = [node for node in self.nodes if node.action is Action.FOLD]
        full = [(n, node) for n, node in enumerate(self.stores) if node.level == Level.ELEMENT]
        count = max([fold.passes for fold in folds] + [n.passes + 1 for _, n in full], default=0)
        return [
            Pass([fold for fold in folds if fold.passes == number], full * (number == count))
            for number in range(1, count + 1)
        ]

    @property
    def per_row(self) -> tuple[bool, ...]:
        """For each output, whether it drops the axis."""
        return tuple(self.uses_rows and node.level < Level.ELEMENT for node in self.stores)

    def new_namer(self) -> Namer:
        namer = Namer()
        namer.reserve([*self.loads.values(), *(node.label for node in self.attributes)])
        return namer


def lower(
    entry: Entry, dtype: DType, entries: Entries, operand_dtypes: Sequence[DType] = ()
) -> Lowered:
    """`operand_dtypes` is for the kernels whose operands are not all `dtype`."""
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

    outputs = evaluate_op(Typing(builder, entries), entry, dtype, scope)
    typed = [builder.settle(output, entry.promoted(dtype)) for output in outputs]
    stores = tuple(_as_stored(graph.cast(output.node, output.dtype)) for output in typed)
    nodes = walk(stores)
    uses_rows = bool(signature.first(Type.PER_ROW)) or any(
        node.action in ROW_ACTIONS or node is builder.count for node in nodes
    )
    return Lowered(
        name="_".join(map(str, [entry.name, *(operand_dtypes or [dtype])])),
        dtype=dtype,
        loads={_as_loaded(node, nodes, stores): node.label for node in operands},
        attributes=(*attributes, *[builder.count] * uses_rows),
        stores=stores,
        results=tuple(output.dtype for output in typed),
        names=graph.names,
        uses_rows=uses_rows,
        needs_elements=not graph.extremes.isdisjoint(nodes),
    )


def _as_loaded(operand: Node, nodes: list[Node], stores: tuple[Node, ...]) -> Node:
    """The operand, or its widening if the formula reads nothing else of it."""
    match [node for node in nodes if operand in node.inputs]:
        case [Node(action=Action.CAST) as cast] if operand not in stores:
            if operand.dtype.is_exact and cast.dtype.kind == Kind.FLOAT:
                return cast
            if (operand.dtype, cast.dtype) == (COMPLEX64, COMPLEX128):
                return cast
    return operand


def _as_stored(result: Node) -> Node:
    if result.action is Action.CAST:
        (source,) = result.inputs
        if result.dtype.is_half or (source.dtype, result.dtype) == (COMPLEX128, COMPLEX64):
            return source
    return result
