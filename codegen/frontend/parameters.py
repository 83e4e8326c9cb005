"""The values that a formula's parameters have as it starts."""

from ..ir.builder import Builder
from ..ir.dtypes import BOOL
from ..ir.graph import Level
from ..ir.kernel import ScalarGraph, Variant
from ..ir.names import Namer
from ..ir.signature import ATTRIBUTE_DTYPES, Signature, Type
from ..ir.values import Maybe, Origin, Typed, Value
from .inlining import Scope


def parameter_values(
    builder: Builder, signature: Signature, variant: Variant
) -> tuple[ScalarGraph, Scope]:
    """With them, a graph that has no outputs yet."""
    graph, dtype = builder.graph, variant.dtype
    unpromoted = dict(zip(signature.operands, variant.unpromoted, strict=False))
    own_dtypes = dict.fromkeys(range(len(signature.inputs)), dtype) | dict(variant.own)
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
        node = graph.attribute(passed_as or dtype, parameter.cpp_name)
        attributes.append(node)
        values[parameter.name] = builder.numbers.of(node) if passed_as else builder.loaded(node)

    scope: Scope = dict(values)
    namer = Namer(signature.names)
    for parameter in signature.flagged:
        attributes.append(graph.attribute(BOOL, namer.fresh(f"has_{parameter.name}")))
        scope[parameter.name] = Maybe(values[parameter.name], attributes[-1])
    return ScalarGraph(variant, dtype, builder, tuple(operands), tuple(attributes), ()), scope
