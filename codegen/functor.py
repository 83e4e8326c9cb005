"""Writes one typed formula as a C++ functor."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from .dtypes import INT64, DType, Kind
from .entries import Entry
from .formula import ATTRIBUTE_DTYPES, TypedFormula
from .graph import Node, Step, walk
from .names import Namer, cpp_name
from .primitives import REDUCTIONS
from .problems import error_at

Spell = Callable[[DType], str]

_CALLS_PER_LINE = 3
_SPECIAL_CONSTANTS = {
    "inf": "math::infinity()",
    "-inf": "-math::infinity()",
    "nan": "math::not_a_number()",
    "True": "true",
    "False": "false",
    str(-(2**63)): f"{1 - 2**63} - 1",
}


@dataclass(frozen=True)
class Function:
    name: str
    returns: str
    parameters: tuple[str, ...]
    statements: tuple[str, ...]


@dataclass(frozen=True)
class Functor:
    signature: str
    attributes: tuple[str, ...]
    functions: tuple[Function, ...]


class FunctorWriter:
    """Conversions at a formula's edges are left to the runtime, which does them for every op.

    So the half dtypes share the float32 functor, and integer division the float64 one.
    """

    def __init__(self, entry: Entry, formula: TypedFormula) -> None:
        self._entry = entry
        self._names = formula.graph.names
        self.result_dtype = formula.result.dtype
        narrowed = formula.result.step == Step.CAST and formula.result.dtype.is_half
        self._result = formula.result.inputs[0] if narrowed else formula.result

        nodes = walk(self._result)
        self._operands = {node: _as_loaded(node, nodes) for node in formula.operands}
        self._scalar_dtype = formula.dtype
        self.reduction = self._find_reduction(nodes)

    def _find_reduction(self, nodes: list[Node]) -> Node | None:
        line = self._entry.lines["formula"]
        reductions = [node for node in nodes if node.step == Step.REDUCE]
        if len(reductions) > 1:
            raise error_at(line, "more than one reduction in a formula is not supported yet")
        if self._result.after_reduction and not (reductions and self._operands):
            raise error_at(line, "count() and reductions need an operand to reduce")
        if reductions and self._result.per_element:
            raise error_at(
                line, "a formula that reduces can use operands only inside the reduction"
            )
        return reductions[0] if reductions else None

    def outline(self) -> tuple[Functor, list[DType]]:
        """The functor with a blank for each type, and the types that fill the blanks."""
        types: list[DType] = []

        def blank(dtype: DType) -> str:
            types.append(dtype)
            return "?"

        return self._functor(blank), types

    def write(self, spellings: list[str]) -> Functor:
        remaining = iter(spellings)
        return self._functor(lambda _: next(remaining))

    def _functor(self, spell: Spell) -> Functor:
        mapped = self.reduction.inputs[0] if self.reduction else self._result
        operands = {loaded: cpp_name(node.label) for node, loaded in self._operands.items()}
        signature = f"{spell(mapped.dtype)}({', '.join(spell(node.dtype) for node in operands)})"
        attributes = tuple(
            f"{spell(ATTRIBUTE_DTYPES.get(number.type, self._scalar_dtype))} {number.cpp_name}"
            for number in self._entry.signature.attributes
        )
        functions = [self._function("map", operands, mapped, spell)]
        if self.reduction:
            functions += self._reduction_functions(self.reduction, spell)
        return Functor(signature, attributes, tuple(functions))

    def _reduction_functions(self, reduction: Node, spell: Spell) -> list[Function]:
        rule, dtype = REDUCTIONS[reduction.label], reduction.dtype
        identity = f"return math::cast<{spell(dtype)}>({rule.identity});"
        combine = f"return math::{rule.combine}(left, right);"
        pair = (f"{spell(dtype)} left", f"{spell(dtype)} right")
        counts = [node for node in walk(self._result) if node.step == Step.COUNT]
        count = counts[0] if counts else Node(Step.COUNT, INT64, "", (), False, True)
        return [
            Function("identity", spell(dtype), (), (identity,)),
            Function("combine", spell(dtype), pair, (combine,)),
            self._function("finish", {reduction: "total", count: "count"}, self._result, spell),
        ]

    def _function(self, name: str, given: dict[Node, str], result: Node, spell: Spell) -> Function:
        nodes = walk(result, leaves=given)
        parameters = tuple(
            f"{spell(node.dtype)} {parameter if node in nodes else f'/*{parameter}*/'}"
            for node, parameter in given.items()
        )
        computed = [node for node in nodes if node not in given]
        uses = Counter(source for node in computed for source in node.inputs)
        namer = Namer(self._entry.signature.names)
        text = dict(given)
        calls: Counter[Node] = Counter()
        statements: list[str] = []
        for node in computed:
            text[node] = _expression(node, [text[source] for source in node.inputs], spell)
            if not node.inputs:
                continue
            calls[node] = 1 + sum(calls[source] for source in node.inputs)
            deserves_name = node in self._names or uses[node] > 1 or calls[node] >= _CALLS_PER_LINE
            if deserves_name and node is not result:
                local = namer.fresh(self._names.get(node, "term"))
                statements.append(f"const {spell(node.dtype)} {local} = {text[node]};")
                text[node], calls[node] = local, 0
        statements.append(f"return {text[result]};")
        return Function(name, spell(result.dtype), parameters, tuple(statements))


def _as_loaded(operand: Node, nodes: list[Node]) -> Node:
    """The operand, or its cast to a floating dtype if the formula reads nothing else of it."""
    match [node for node in nodes if operand in node.inputs]:
        case [Node(step=Step.CAST) as cast] if cast.dtype.kind == Kind.FLOAT:
            return cast
    return operand


def _expression(node: Node, inputs: list[str], spell: Spell) -> str:
    match node.step:
        case Step.ATTRIBUTE:
            return cpp_name(node.label)
        case Step.CONSTANT:
            return f"math::cast<{spell(node.dtype)}>({_literal(node.label)})"
        case Step.CAST:
            return f"math::cast<{spell(node.dtype)}>({inputs[0]})"
        case _:
            return f"math::{node.label}({', '.join(inputs)})"


def _literal(spelling: str) -> str:
    if spelling.isdigit() and int(spelling) >= 2**63:
        return f"{spelling}u"
    return _SPECIAL_CONSTANTS.get(spelling, spelling)
