"""One formula's graphs, as the runtime asks for them when it runs a derivative as separate ops.

A built package keeps its spec for this, so no build pays for derivatives that few programs take.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from .autodiff.reverse import Sweep, is_zero
from .compiler import own_entries
from .frontend.formula_kernel import evaluate_variant
from .frontend.library import Library
from .frontend.primitive_rules import primitive_rules
from .ir import dtypes
from .ir.decisions import truths
from .ir.graph import Graph, Node, walk
from .ir.kernel import ScalarGraph, Variant
from .ir.signature import Signature
from .problems import Report
from .spec.reader import read_spec


@dataclass(frozen=True, eq=False)
class Formula:
    signature: Signature
    graph: ScalarGraph


@dataclass(frozen=True, eq=False)
class GradientGraph:
    """Its nodes keep their marks, and so it can be differentiated by the same rules."""

    formula: Formula
    cotangents: Mapping[int, Node]  # By output.
    gradients: Mapping[int, Node]  # By input.
    row_sums: Mapping[Node, tuple[str, Sequence[Node]]]  # By operand: its Builtin, and its inputs.


@cache
def formula_of(spec: bytes | None, name: str, dtype: str, own: tuple[str, ...]) -> Formula:
    """Without a spec it is opweave's op. `own` has each input's dtype before promotion."""
    library = _library_of(spec)
    entry = library[name]
    assert entry
    given = tuple(enumerate(dtypes.BY_NAME[each] for each in own))
    variant = Variant(entry.promoted(dtypes.BY_NAME[dtype]), own=given)
    return Formula(entry.signature, evaluate_variant(entry, library, variant))


@cache
def gradient_of(formula: Formula, outputs: tuple[int, ...]) -> GradientGraph:
    """For cotangents of just these outputs."""
    forward, builder = formula.graph, formula.graph.builder
    graph, results = builder.graph, {n: forward.outputs[n].node for n in outputs}
    cotangents = {n: graph.operand(r.dtype, f"grad#{n}", r.level) for n, r in results.items()}
    inputs = {n: node for n, node in enumerate(forward.operands) if not node.dtype.is_exact}
    seeds = [(results[number], cotangents[number]) for number in outputs]
    found = Sweep(builder, primitive_rules()).run(seeds, [*inputs.values()])

    linear = [*cotangents.values(), *builder.row_sums]
    gradients = dict(zip(inputs, _without_zero_tests(graph, found, linear), strict=True))
    row_sums = {
        operand: (each.name, _without_zero_tests(graph, each.inputs, linear))
        for operand, each in list(builder.row_sums.items())
    }
    return GradientGraph(formula, cotangents, gradients, row_sums)


def _without_zero_tests(graph: Graph, roots: Sequence[Node], linear: Sequence[Node]) -> list[Node]:
    """A gradient skips a cotangent of 0 to keep out NaN. Its slope there is not 0, though."""
    (true, false), varying, outcomes = truths(graph), set(linear), {}
    for node in walk(roots):
        if varying.isdisjoint(node.inputs):
            continue
        if not node.dtype.is_exact:
            varying.add(node)
        elif node.label in ("equal", "not_equal") and any(map(is_zero, node.inputs)):
            outcomes[node] = false if node.label == "equal" else true
    return graph.substituted(roots, outcomes)


@cache
def _library_of(spec: bytes | None) -> Library:
    if spec is None:
        return Library(own_entries())
    return Library(read_spec(spec, Report())[1], _library_of(None))
