"""The values that a formula's parameters have as it starts."""

from ..ir.builder import Builder
from ..ir.dtypes import BOOL, INT64, UINT64
from ..ir.graph import Level, Node
from ..ir.kernel import ScalarGraph, Variant
from ..ir.names import Namer
from ..ir.signature import ATTRIBUTE_DTYPES, Signature, Type
from ..ir.values import Maybe, Origin, Seed, Typed, Value, Word
from .inlining import Scope

_OTHERS = {Type.LITERAL: INT64, Type.SEED: UINT64}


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

    scope: Scope = dict(values)
    namer, positions = Namer(signature.names), None
    if signature.first(Type.SEED):
        positions = graph.operand(INT64, namer.fresh("position"), Level.ELEMENT)
    for parameter in signature.attributes:
        passed_as = ATTRIBUTE_DTYPES.get(parameter.type)
        node = graph.attribute(passed_as or _OTHERS.get(parameter.type, dtype), parameter.cpp_name)
        attributes.append(node)
        if parameter.choices:
            scope[parameter.name] = _word(builder, node, parameter.choices)
        elif positions and parameter.type == Type.SEED:
            scope[parameter.name] = Seed(node, positions)
        else:
            value = builder.numbers.of(node) if passed_as else builder.loaded(node)
            scope[parameter.name] = values[parameter.name] = value
    for parameter in signature.flagged:
        attributes.append(graph.attribute(BOOL, namer.fresh(f"has_{parameter.name}")))
        scope[parameter.name] = Maybe(values[parameter.name], attributes[-1])
    given = tuple(operands), tuple(attributes)
    return ScalarGraph(variant, dtype, builder, *given, (), positions=positions), scope


def _word(builder: Builder, node: Node, choices: tuple[str, ...]) -> Word:
    place = builder.numbers.of(node)
    tests = {w: builder.apply("equal", place, builder.literal(choices.index(w))) for w in choices}
    return Word(tests, choices)
