"""Tests of what is known before any element is read, and the choices and assertions on them."""

import ast
from dataclasses import replace

from ...ir.program import Assertion, Choice, Constant, Function, Operation, Term, Test
from ...ir.signature import AXIS_TYPES, Type
from ...problems import map_all
from ..guards import shown_given
from .evaluator import Evaluator, Given
from .values import TENSOR_TYPES, Value, terms

_WHEN_GIVEN: dict[Type | None, Type] = {Type.AXIS: Type.INT, Type.AXES: Type.SHAPE}
_CHOSEN_TYPES = (
    *(Type.TENSOR, Type.TENSORS, Type.SHAPE),
    *(Type.INT, Type.FLOAT, Type.BOOL, Type.DTYPE, Type.LITERAL),
)


def truth(evaluator: Evaluator, given: Given) -> Value:
    value = evaluator.one(given)
    if value.type in (*TENSOR_TYPES, Type.SCALAR):
        remedy = "use where(test, a, b), or test `is None`"
        raise evaluator.error(value.node, f"a test cannot depend on a tensor's elements; {remedy}")
    if value.type != Type.BOOL:
        raise evaluator.error(value.node, f"`{value.text}` is not bool; compare it")
    return evaluator.convert(value, Type.BOOL, "a test")


def negated(test: Value, node: ast.expr) -> Value:
    return Value(Test("not", (test.term,)), Type.BOOL, node)


def is_none(evaluator: Evaluator, subject: ast.expr, node: ast.expr) -> Value:
    value = evaluator.one(subject)
    if not _may_be_none(value):
        raise evaluator.error(subject, f"`{value.text}` is never None here; leave the test out")
    return Value(Operation(Function.IS_NONE, (value.term,)), Type.BOOL, node)


def connected(
    evaluator: Evaluator, connective: ast.boolop, parts: list[Given], node: ast.expr
) -> Value:
    """`and` or `or`. As in Python, a part can rely on those before it."""
    first, goes_on = truth(evaluator, parts[0]), isinstance(connective, ast.And)
    if len(parts) == 1:
        return first
    with evaluator.also_knowing(given_by(evaluator, first.node, goes_on)):
        rest = connected(evaluator, connective, parts[1:], node)
    return Value(Test("and" if goes_on else "or", (first.term, rest.term)), Type.BOOL, node)


def choice(evaluator: Evaluator, node: ast.IfExp) -> Value:
    test = truth(evaluator, node.test)
    spent_before = evaluator.spent_seeds

    def branch(taken: bool) -> Value:
        # Only one side is evaluated, so both may have the same seed.
        spent, evaluator.spent_seeds = evaluator.spent_seeds, spent_before
        with evaluator.also_knowing(given_by(evaluator, node.test, taken)):
            side = evaluator.one(node.body if taken else node.orelse)
        evaluator.spent_seeds |= spent
        return side

    sides = map_all(branch, [True, False])
    types = {Type.TENSOR if side.type == Type.OPERAND else side.type for side in sides}
    if types == {Type.TENSOR, None}:
        chosen, otherwise = (_optional_tensor(evaluator, side) for side in sides)
        return Value(Choice(test.term, chosen, otherwise), Type.TENSOR, node, optional=True)
    kind = next((kind for kind in _CHOSEN_TYPES if kind in types), None)
    if kind is None or (len(types) > 1 and kind not in (Type.TENSOR, Type.TENSORS, Type.INT)):
        cause = f"`if` cannot choose between {sides[0]} and {sides[1]}"
        raise evaluator.error(node, f"{cause}; give both sides one type, or choose between calls")
    sides = map_all(lambda side: evaluator.convert(side, kind, "each side of this `if`"), sides)
    is_ranked = all(side.has_given_rank for side in sides)
    words = tuple(dict.fromkeys(word for side in sides for word in side.words))
    return Value(
        Choice(test.term, *terms(sides)), kind, node, words=words, has_given_rank=is_ranked
    )


def _optional_tensor(evaluator: Evaluator, side: Value) -> Term:
    if side.type is None:
        return side.term
    tensor = evaluator.convert(side, Type.TENSOR, "the side of this `if` that is not None")
    return Operation(Function.OPTIONAL, (tensor.term,))


def assertion(evaluator: Evaluator, test: ast.expr, message: ast.expr) -> Assertion:
    def part(node: ast.expr) -> Term:
        match node:
            case ast.Constant(str(text)) if text.isprintable():
                return Constant(text)
            case ast.FormattedValue(shown, -1, None):
                value = evaluator.one(shown)
                if value.type in (Type.INT, Type.SHAPE, Type.LITERAL) and not value.optional:
                    return value.term
        cause = "a message is one line of text, and an f-string can show integers, shapes and words"
        raise evaluator.error(message, cause)

    holds = truth(evaluator, test)
    parts = message.values if isinstance(message, ast.JoinedStr) else [message]
    with evaluator.also_knowing(given_by(evaluator, test, False)):
        return Assertion(holds.term, tuple(map_all(part, parts)))


def _may_be_none(value: Value) -> bool:
    return value.optional or value.type in AXIS_TYPES


def given_by(evaluator: Evaluator, test: ast.expr, outcome: bool) -> dict[str, Value]:
    """The names that this outcome shows not to be None."""
    return {
        name: replace(
            value,
            term=Operation(Function.GIVEN, (value.term,)),
            type=_WHEN_GIVEN.get(value.type, value.type),
            optional=False,
        )
        for name in shown_given(test, outcome)
        if (value := evaluator.scope.get(name)) and _may_be_none(value)
    }
