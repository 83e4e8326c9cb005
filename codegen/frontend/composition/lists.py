"""Tuples and lists, of integers or of tensors: making them, and Python's functions of them."""

import ast
from collections.abc import Callable
from dataclasses import replace

from ...ir.program import (
    Comprehension,
    Constant,
    Function,
    Items,
    Operation,
    Spread,
    Term,
    Variable,
)
from ...ir.signature import AXIS_TYPES, Type
from ...problems import map_all
from ...spec.definition import read_target
from . import conditions
from .evaluator import Evaluator, Given
from .values import LIST_TYPES, TENSOR_TYPES, Value, terms

# Where an op has the name too, these are meant only for integers.
_OF_INTEGERS = {
    "sum": Function.SUM,
    "prod": Function.PROD,
    "min": Function.MIN,
    "max": Function.MAX,
}
_USES = {
    **{name: f"{name}(integers)" for name in _OF_INTEGERS},
    "axis_index": "axis_index(axis, ndim)",
    "len": "len(items)",
    "range": "range(stop) or range(start, stop, step)",
    "tuple": "tuple(items)",
}
FUNCTIONS = tuple(_USES)


def as_list(evaluator: Evaluator, given: Given, place: str) -> Value:
    value = evaluator.one(given)
    if value.type in TENSOR_TYPES:
        cause = f"{place} takes a tuple or list, and '{value.text}' is a tensor"
        raise evaluator.error(value.node, f"{cause}; use its .shape, or unstack() it")
    if value.type not in (*LIST_TYPES, Type.AXES):
        raise evaluator.error(value.node, f"{place} takes a tuple or list, not {value}")
    return evaluator.convert(
        value, Type.TENSORS if value.type == Type.TENSORS else Type.SHAPE, place
    )


def item_of(listed: Value, term: Term, node: ast.expr) -> Value:
    if listed.type == Type.SHAPE:
        return Value(term, Type.INT, node)
    return Value(term, Type.TENSOR, node, has_given_rank=listed.has_given_rank)


def display(evaluator: Evaluator, items: list[ast.expr], node: ast.expr) -> Value:
    def read(item: ast.expr) -> tuple[Value, bool]:
        if isinstance(item, ast.Starred):
            return as_list(evaluator, item.value, "`*`"), True
        return evaluator.one(item), False

    return joined(evaluator, map_all(read, items), node)


def joined(evaluator: Evaluator, parts: list[tuple[Value, bool]], node: ast.expr) -> Value:
    """Each part is an item, or with True a list of them."""
    has_tensors = any(value.type in (*TENSOR_TYPES, Type.TENSORS) for value, _ in parts)
    kind, item_kind = (Type.TENSORS, Type.TENSOR) if has_tensors else (Type.SHAPE, Type.INT)
    place = "a list of tensors" if has_tensors else "a length or axis"

    def convert(part: tuple[Value, bool]) -> Value:
        value, is_list = part
        if not is_list and value.type in LIST_TYPES:
            remedy = f"for its items, write `*{value.text}`"
            raise evaluator.error(value.node, f"a list cannot hold a list; {remedy}")
        value = evaluator.convert(value, kind if is_list else item_kind, place)
        return replace(value, term=Spread(value.term)) if is_list else value

    values = map_all(convert, parts)
    items = tuple(item for term in terms(values) for item in _opened(term))
    integers = tuple(number for value in values for number in value.integers)
    is_ranked = has_tensors and any(value.has_given_rank for value in values)
    return Value(Items(kind, items), kind, node, integers=integers, has_given_rank=is_ranked)


def _opened(term: Term) -> tuple[Term, ...]:
    match term:
        case Spread(Items(_, items)):
            return items
    return (term,)


def comprehension(
    evaluator: Evaluator,
    element: ast.expr,
    clauses: list[ast.comprehension],
    node: ast.expr,
    as_list_of_one: Callable[[ast.expr], Value] | None = None,
) -> Value:
    clause, *inner = clauses
    if isinstance(clause.target, ast.Tuple):
        remedy = "go over `range(len(...))`, and read each list at that position"
        raise evaluator.error(clause.target, f"a `for` takes one name; {remedy}")
    variable = Variable(read_target(clause.target, evaluator.definition.source))
    source = as_list(evaluator, clause.iter, "`for`")
    turn = {variable.name: item_of(source, variable, clause.target)}
    with evaluator.also_knowing(turn), evaluator.repeating():
        test = (
            conditions.connected(evaluator, ast.And(), [*clause.ifs], node) if clause.ifs else None
        )
        if inner:
            listed = comprehension(evaluator, element, inner, node, as_list_of_one)
            item: Term = Spread(listed.term)
        else:
            listed = (
                as_list_of_one(element) if as_list_of_one else display(evaluator, [element], node)
            )
            assert isinstance(listed.term, Items)
            (item,) = listed.term.items
    assert listed.type
    term = Comprehension(listed.type, variable, source.term, test.term if test else None, item)
    return replace(listed, term=term, integers=())


def means_function(evaluator: Evaluator, name: str, first: Value | None, node: ast.Call) -> bool:
    """Whether a call to one of FUNCTIONS is not to an op of that name."""
    if name not in evaluator.library:
        return True
    is_in_pack = evaluator.library.parent is not None and name in evaluator.library.own
    if first is None or is_in_pack:
        return False
    return first.type in (Type.SHAPE, *AXIS_TYPES) or (
        first.type == Type.INT and node.args[1:] != []
    )


def function(evaluator: Evaluator, name: str, given: list[Given], node: ast.Call) -> Value:
    place = f"{name}()"

    def integers(arguments: list[Given]) -> tuple[Term, ...]:
        return terms(map_all(lambda each: evaluator.convert(each, Type.INT, place), arguments))

    match name, given if not node.keywords else None:
        case "tuple", [items]:
            return as_list(evaluator, items, place)
        case "len", [items]:
            length = Operation(Function.LENGTH, (as_list(evaluator, items, place).term,))
            return Value(length, Type.INT, node)
        case "range", [_] | [_, _] | [_, _, _]:
            if (ends := integers(given))[2:] == (Constant(0),):
                raise evaluator.error(node, "the step of a range cannot be zero")
            return Value(Operation(Function.RANGE, ends), Type.SHAPE, node)
        case "axis_index", [_, _]:
            return Value(Operation(Function.AXIS_INDEX, integers(given)), Type.INT, node)
        case "min" | "max", [_, _, *_]:
            listed: Term = Items(Type.SHAPE, integers(given))
            return Value(Operation(_OF_INTEGERS[name], (listed,)), Type.INT, node)
        case _, [items] if name in _OF_INTEGERS:
            listed = evaluator.convert(as_list(evaluator, items, place), Type.SHAPE, place).term
            return Value(Operation(_OF_INTEGERS[name], (listed,)), Type.INT, node)
    raise evaluator.error(node, f"expected {_USES[name]}")
