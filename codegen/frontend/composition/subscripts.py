"""Indexing a tensor, a tuple or a list, and unpacking the last two."""

import ast
from collections.abc import Iterator

from ...ir.program import (
    Constant,
    Function,
    Items,
    Lookup,
    Operation,
    Slice,
    Spread,
    Term,
    Variable,
    View,
)
from ...ir.signature import Type
from ...problems import map_all
from .evaluator import Evaluator
from .lists import as_list, item_of
from .values import LIST_TYPES, TENSOR_TYPES, Value

_NONE, _ELLIPSIS = Constant(None), Constant(...)


def subscript(evaluator: Evaluator, node: ast.Subscript) -> Value:
    base = evaluator.one(node.value)
    if base.type in TENSOR_TYPES:
        return _view(evaluator, evaluator.convert(base, Type.TENSOR, "what is indexed"), node)
    if base.type == Type.AXIS_PAIRS:
        return _paired_axes(evaluator, base, node)
    listed = as_list(evaluator, base, "a subscript")
    if isinstance(node.slice, ast.Slice):
        part = Lookup(listed.term, _slice(evaluator, node.slice))
        is_ranked = listed.has_given_rank and listed.type == Type.TENSORS
        return Value(part, listed.type, node, has_given_rank=is_ranked)
    index = evaluator.convert(node.slice, Type.INT, "the index of a tuple or list")
    if listed.type == Type.SHAPE and listed.has_given_rank:
        evaluator.fixed_axes += index.integers
    return item_of(listed, Lookup(listed.term, index.term), node)


def _paired_axes(evaluator: Evaluator, pairs: Value, node: ast.Subscript) -> Value:
    side = evaluator.convert(node.slice, Type.INT, "the index of AxisPairs").term
    if side not in (Constant(0), Constant(1)):
        raise evaluator.error(node.slice, "AxisPairs has two lists of axes: [0] and [1]")
    given = evaluator.convert(pairs, Type.AXIS_PAIRS, "what is indexed").term
    return Value(Operation(Function.PAIRED_AXES, (given, side)), Type.SHAPE, node)


def _view(evaluator: Evaluator, tensor: Value, node: ast.Subscript) -> Value:
    items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    key = tuple(map_all(lambda item: _key_item(evaluator, item), items))
    if key.count(_ELLIPSIS) > 1:
        raise evaluator.error(node, "an index can hold only one `...`")
    named = [item for item in key if item not in (_NONE, _ELLIPSIS)]
    if named and tensor.has_given_rank:
        evaluator.fixed_axes.append(len(named) - 1)
    is_ranked = tensor.has_given_rank and _NONE not in key
    return Value(View(tensor.term, key), Type.TENSOR, node, has_given_rank=is_ranked)


def _key_item(evaluator: Evaluator, item: ast.expr) -> Term:
    if isinstance(item, ast.Slice):
        return _slice(evaluator, item)
    if isinstance(item, ast.Constant) and (item.value is None or item.value is ...):
        return Constant(item.value)
    index = evaluator.one(item)
    if index.type in (*TENSOR_TYPES, *LIST_TYPES):
        cause = "an index is an integer, a slice, `...` or None"
        raise evaluator.error(item, f"{cause}; for several positions, give take() a tensor of them")
    return evaluator.convert(index, Type.INT, "an index").term


def _slice(evaluator: Evaluator, node: ast.Slice) -> Slice:
    def bound(part: ast.expr | None) -> Term:
        return evaluator.convert(part, Type.INT, "a slice", takes_none=True).term if part else _NONE

    start, stop, step = map_all(bound, [node.lower, node.upper, node.step])
    if node.step and step == Constant(0):
        raise evaluator.error(node.step, "the step of a slice cannot be zero")
    return Slice(start, stop, step)


def counted_items(evaluator: Evaluator, listed: Value, targets: tuple[str, ...]) -> Term:
    """`listed`, unless it has too few or too many items for the targets."""
    fewest = sum(not target.startswith("*") for target in targets)
    has_star = fewest < len(targets)
    match listed.term:
        case Items(_, items) if not any(isinstance(item, Spread) for item in items):
            if len(items) < fewest or (len(items) > fewest and not has_star):
                cause = f"this gives {len(items)} value(s), where {fewest} belong"
                raise evaluator.error(listed.node, cause)
            return listed.term
    if listed.type == Type.SHAPE and listed.has_given_rank and fewest:
        evaluator.fixed_axes.append(fewest - 1)
    return Operation(
        Function.AT_LEAST if has_star else Function.EXACTLY, (listed.term, Constant(fewest))
    )


def unpacked(listed: Value, held: Variable, targets: tuple[str, ...]) -> Iterator[Value]:
    """A value for each target, from the variable that holds the list."""
    behind_star = False
    for number, target in enumerate(targets):
        from_end = number - len(targets)
        if target.startswith("*"):
            behind_star = True
            rest = Slice(Constant(number or None), Constant(from_end + 1 or None), _NONE)
            yield Value(Lookup(held, rest), listed.type, listed.node)
        else:
            index = Constant(from_end if behind_star else number)
            yield item_of(listed, Lookup(held, index), listed.node)
