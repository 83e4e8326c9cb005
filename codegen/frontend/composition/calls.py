"""A composition's calls to ops."""

import ast
from collections.abc import Mapping
from dataclasses import replace

from ...ir.program import (
    Builtin,
    Call,
    Callee,
    Constant,
    Fallback,
    Intrinsic,
    Property,
    Statement,
    Term,
    View,
)
from ...ir.signature import AXIS_TYPES, INPUT_TYPES, Parameter, Type
from ...problems import AlreadyReportedError, map_all, unknown
from ...spec.entries import Entry
from ...spec.signatures import bind
from .. import hints
from . import seeds
from .evaluator import Evaluator, Given
from .lists import FUNCTIONS
from .values import Value


def callee_named(evaluator: Evaluator, name: str, node: ast.expr) -> Entry:
    library = evaluator.library
    if name == evaluator.entry.name and library.parent and name in library.parent:
        library = library.parent
    if name not in library:
        if hint := hints.dotted_call(name, library.namespaces, evaluator.scope):
            raise evaluator.error(node, f"unknown op '{name}'; {hint}")
        raise evaluator.error(node, unknown("op", name, [*library, "result_type", *FUNCTIONS]))
    if (callee := library[name]) is None:
        raise AlreadyReportedError
    return callee


def arguments_of(evaluator: Evaluator, callee: Entry, node: ast.Call) -> dict[str, Given]:
    positional = node.args
    if callee.signature.is_variadic:
        positional = [ast.copy_location(ast.Tuple(positional), node)]
    elif starred := [argument for argument in positional if isinstance(argument, ast.Starred)]:
        raise evaluator.error(starred[0], f"{callee.name}() has no *args; write out each argument")
    written = ast.copy_location(ast.Call(node.func, positional, node.keywords), node)
    return {**bind(callee.signature, written, evaluator.definition.source)}


def call(
    evaluator: Evaluator, op: Entry, given: Mapping[str, Given], node: ast.expr, is_last: bool
) -> Value:
    signature = op.signature
    passed = [parameter for parameter in signature.parameters if parameter.name in given]
    values = map_all(lambda parameter: _argument(evaluator, op, parameter, given), passed)
    arguments = dict(zip(passed, values, strict=True))
    seeds.spend(evaluator, op, arguments, node)
    evaluator.calls.append((op, node))
    tensors = [
        v for p, v in arguments.items() if p.type in (*INPUT_TYPES, Type.TENSOR, Type.TENSORS)
    ]
    if tensors or any(map(_brings_dtype, values)):
        evaluator.limiting_callees.append(op)
    has_given_rank = any(tensor.has_given_rank for tensor in tensors)
    if has_given_rank:
        evaluator.ranked_callees.append(op)
        for axis in signature.of_type(*AXIS_TYPES):
            if axis in arguments:
                evaluator.fixed_axes += arguments[axis].integers
            elif axis.default and isinstance(axis.default.value, int):
                evaluator.fixed_axes.append(axis.default.value)

    is_inherited = evaluator.library.seen_from(op) is not evaluator.library
    callee = Callee(op.name, signature, is_inherited, op.has_out)
    term: Term = Call(callee, {p.name: value.term for p, value in arguments.items()})
    kind = Type.TENSORS if signature.returns_list else Type.TENSOR
    if not is_last and kind == Type.TENSOR and _may_be_on_numbers(evaluator, op, arguments):
        term = evaluator.beside_tensors(term)
    has_given_rank &= all(parameter.type != Type.SHAPE for parameter in passed)
    return Value(term, kind, node, count=signature.output_count, has_given_rank=has_given_rank)


def _brings_dtype(value: Value) -> bool:
    """Whether it is a dtype that is not spelled out, or a tensor in the place of a Scalar."""
    if value.type == Type.DTYPE:
        return not isinstance(value.term, Constant)
    return isinstance(value.term, Intrinsic) and value.term.kind == Builtin.AS_SCALAR


def _may_be_on_numbers(
    evaluator: Evaluator, callee: Entry, arguments: Mapping[Parameter, Value]
) -> bool:
    signature = callee.signature
    operands = [arguments[p] for p in signature.operands if p in arguments]
    follows_a_call = any(v.node is earlier for v in operands for _, earlier in evaluator.calls)
    has_view = any(isinstance(operand.term, View) for operand in operands)
    names_device = any(parameter.type == Type.DEVICE for parameter in arguments)
    is_placed = follows_a_call or has_view or names_device
    return bool(signature.operands) and signature.output_count == 1 and not is_placed


def _argument(
    evaluator: Evaluator, callee: Entry, parameter: Parameter, given: Mapping[str, Given]
) -> Value:
    place = f"'{parameter.name}' of {callee.name}()"
    # A seed that may be None has a message of its own.
    takes_none = parameter.optional or parameter.type in (*AXIS_TYPES, Type.SEED)
    value = evaluator.convert(given[parameter.name], parameter.type, place, takes_none)
    for word in (word for word in value.words if word not in parameter.choices):
        if isinstance(value.term, Constant):
            raise evaluator.error(value.node, unknown(parameter.name, word, parameter.choices))
        raise evaluator.error(value.node, f"'{value.text}' can be '{word}', which {place} cannot")
    if value.from_dtype and not evaluator.entry.signature.operands:
        return _checked_dtype(evaluator, value, given)
    return value


def _checked_dtype(evaluator: Evaluator, dtype: Value, given: Mapping[str, Given]) -> Value:
    """With no operands, an op's dtypes constrain the dtype that it passes on."""
    passed = [node.id for node in given.values() if isinstance(node, ast.Name)]
    tensors = [p for p in evaluator.entry.signature.of_type(Type.TENSOR) if p.name in passed]
    if not (dtype.optional and tensors):
        return replace(dtype, term=Intrinsic(Builtin.CHECKED, (dtype.term,)))
    # The callee would fall back on the tensor's dtype, and refuse it under its own name.
    own = Property(evaluator.parameters[tensors[0].name], "dtype")
    chosen = Fallback(evaluator.parameters["dtype"], own)
    if (check := Statement((), Intrinsic(Builtin.CHECKED, (chosen,)))) not in evaluator.checks:
        evaluator.checks.append(check)
    return dtype
