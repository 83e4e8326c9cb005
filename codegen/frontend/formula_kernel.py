"""A formula op as a program: one kernel, with a graph for each dtype."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial, reduce
from itertools import islice, product

from ..ir.builder import Builder
from ..ir.dtypes import FLOAT64, INT64, UINT64, DType, Kind, promote
from ..ir.graph import ROW_ACTIONS, Action, Level, walk
from ..ir.kernel import Kernel, ScalarGraph, Variant
from ..ir.program import Program, Run, Variable
from ..ir.signature import AXIS_TYPES, Type
from ..limits import MAX_ATTRIBUTES, MAX_MIXES, MAX_OPERANDS, MAX_OUTPUTS
from ..problems import Report, SpecError, error_at
from ..spec.entries import Entry, Promotion
from .control import run_formula
from .indexed.system import evaluate_indexed
from .inlining import Typing, evaluate_op
from .library import Library
from .parameters import parameter_values


def formula_program(entry: Entry, dtypes: Sequence[DType], library: Library) -> Program:
    signature, graphs = entry.signature, _graphs(entry, dtypes, library)
    kernel = Kernel(entry.name, signature, tuple(graphs), *_shape_of(entry, graphs))
    parameters = tuple(map(Variable, signature.names))
    return Program(entry.name, parameters, (), (Run(kernel, parameters),))


def _graphs(entry: Entry, dtypes: Sequence[DType], library: Library) -> list[ScalarGraph]:
    report = Report()
    _check_parameters(entry, dtypes, report)
    variants = [Variant(dtype) for dtype in dtypes]
    if entry.promote is Promotion.EXACT and not report.has_failed:
        variants += [Variant(INT64, (INT64, UINT64)), Variant(INT64, (UINT64, INT64))]
    evaluate_once = cache(partial(evaluate_variant, entry, library))

    def graph_for(variant: Variant) -> ScalarGraph:
        # The runtime converts the operands to what a kernel loads.
        graph = evaluate_once(replace(variant, dtype=entry.promoted(variant.dtype)))
        own = dict.fromkeys(graph.own_dtypes, variant.dtype) | dict(variant.own)
        return replace(graph, variant=variant, own_dtypes=own)

    graphs: list[ScalarGraph] = []
    failed: set[int] = set()
    for variant in variants:
        # One message for a formula is enough: the next dtype would mostly repeat it.
        definition = id((entry.formula or {}).get(entry.promoted(variant.dtype)))
        if definition not in failed:
            failed.add(definition)
            with report.collecting():
                graphs.append(graph_for(variant))
                failed.remove(definition)
    report.raise_if_any()
    for variant in islice(_mixes(entry, dtypes, graphs[: len(dtypes)]), MAX_MIXES):
        # A mix on which the formula makes no sense has no graph, and a call with it is refused.
        with suppress(SpecError):
            graphs.append(graph_for(variant))
    return graphs


def _mixes(
    entry: Entry, dtypes: Sequence[DType], unmixed: Sequence[ScalarGraph]
) -> Iterable[Variant]:
    """A variant for each other choice of dtypes for the operands whose `.dtype` is read."""
    # Floats first, in case there are more than the limit lets through.
    for graph in sorted(unmixed, key=lambda graph: graph.variant.dtype.kind != Kind.FLOAT):
        promoted = graph.variant.dtype
        narrower = [dtype for dtype in dtypes if promote(dtype, promoted) is promoted]
        narrower.sort(key=lambda dtype: -dtype.kind)
        for own in product(narrower, repeat=len(graph.own_dtypes)):
            has_others = len(own) < len(entry.signature.operands)
            if {*own} - {promoted} and (has_others or reduce(promote, own) is promoted):
                yield Variant(promoted, own=tuple(zip(graph.own_dtypes, own, strict=True)))


def evaluate_variant(entry: Entry, library: Library, variant: Variant) -> ScalarGraph:
    if entry.signature.is_indexed:
        graph = evaluate_indexed(entry, library, variant)
    else:
        graph, scope = parameter_values(Builder(), entry.signature, variant)
        typing = Typing(graph.builder, run_formula)
        graph = replace(
            graph, outputs=(*evaluate_op(typing, library, entry, variant.dtype, scope),)
        )
    own = dict(variant.own)
    read = {number: own.get(number, variant.dtype) for number in sorted(graph.builder.dtypes_read)}
    return replace(graph, own_dtypes=read)


def _shape_of(entry: Entry, graphs: Sequence[ScalarGraph]) -> tuple[bool, tuple[bool, ...]]:
    """Whether the formulas work along rows, and for each output whether it drops the axis."""
    signature, line = entry.signature, entry.lines["formula"]
    uses_rows, *others = set(map(_uses_rows, graphs))
    if others:
        raise error_at(line, "the formulas must all reduce, or none of them")
    per_row, *different = {
        tuple(uses_rows and output.node.level < Level.ELEMENT for output in graph.outputs)
        for graph in graphs
    }
    if different:
        raise error_at(line, "an output must drop the axis in all the formulas, or in none")
    has_axis = signature.first(*AXIS_TYPES) and not signature.is_indexed  # Or it is reported.
    if not uses_rows and (has_axis or signature.named("keepdims")):
        raise error_at(signature.line, "an axis or `keepdims` needs a formula that reduces")
    if entry.initial_parameter and uses_rows and not all(map(_is_one_scan, graphs)):
        cause = "`include_initial` needs a formula whose result is a running total"
        raise error_at(signature.line, cause)
    return uses_rows, per_row


def _uses_rows(graph: ScalarGraph) -> bool:
    count = graph.builder.graph.count
    return any(operand.level == Level.ROW for operand in graph.operands) or any(
        node.action in ROW_ACTIONS or node is count for node in walk(o.node for o in graph.outputs)
    )


def _is_one_scan(graph: ScalarGraph) -> bool:
    outputs = graph.builder.graph.without(Action.OUTPUT, [o.node for o in graph.outputs])
    return [node.action for node in outputs] == [Action.SCAN]


def _check_parameters(entry: Entry, dtypes: Sequence[DType], report: Report) -> None:
    signature = entry.signature
    for parameter in signature.parameters:
        if parameter.type in (Type.TENSOR, Type.OBJECT):
            report.add(signature.line, f"a formula cannot read '{parameter.name}'; leave it bare")
        elif parameter.optional and parameter.type == Type.SHAPE:
            report.add(signature.line, f"a formula's '{parameter.name}' cannot default to None")
    for types in (AXIS_TYPES, (Type.SHAPE,), (Type.DEVICE,)):
        if len(signature.of_type(*types)) > 1:
            report.add(signature.line, f"a formula takes at most one {types[0]}")

    required = [parameter for parameter in signature.parameters if not parameter.optional]
    has_shape = any(p.type in (Type.OPERAND, Type.FIXED, Type.SHAPE) for p in required)
    has_dtype = signature.named("dtype") or any(p in signature.operands for p in required)
    if signature.is_indexed:
        if signature.inputs and signature.first(Type.DEVICE):
            report.add(signature.line, "an indexed formula with operands has their device")
    elif not (has_shape and has_dtype):
        cause = "a formula needs operands (one bare and required), or a Shape and a dtype"
        report.add(signature.line, cause)

    for what, count, limit in [
        ("operands", len(signature.inputs), MAX_OPERANDS),
        ("outputs", signature.output_count, MAX_OUTPUTS),
        ("numeric parameters", len(signature.attributes), MAX_ATTRIBUTES),
    ]:
        if count > limit:
            report.add(signature.line, f"a formula has at most {limit} {what}")

    if entry.promote is Promotion.EXACT:
        is_binary = len(signature.operands) == len(signature.inputs) == 2 and not signature.flagged
        if not is_binary or not {INT64, UINT64, FLOAT64} <= set(dtypes):
            cause = "`promote: exact` needs two bare operands, and int64, uint64 and float64"
            report.add(entry.lines["promote"], cause)
