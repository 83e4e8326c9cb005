"""Evaluates a formula with NumPy, for an op that gives no `reference`.

It shares no code with the generator's typer, so that each finds the other's mistakes.
"""

import ast
import math
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _core
from .arithmetic import Arithmetic
from .constants import held
from .control import Control, Place
from .description import Arguments, Op
from .draws import Stream
from .dtypes import (
    BOOL,
    DEFAULTS,
    FLOAT64,
    Array,
    DType,
    as_float,
    cast,
    computed_as,
    is_exact,
    kind,
)
from .formula_values import ELEMENT, ROW, UINT64, Value, as_number, attribute, literal, meeting
from .primitives import FOLDS, ON_COMPLEX, ON_FLOATS, PRIMITIVES, SCANS
from .shaking import shaken
from .syntax import Interpreter, mentions_in, operator_owner

_CONSTANTS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}
_NUMBER_TYPES = {"bool": bool, "int": int, "float": float}
_UNARY = {"-": "negative", "+": "positive", "~": "bitwise_invert"}
_BINARY = {
    **{"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "//": "floor_divide"},
    **{"%": "remainder", "**": "pow", "&": "bitwise_and", "|": "bitwise_or", "^": "bitwise_xor"},
    **{"<<": "bitwise_left_shift", ">>": "bitwise_right_shift", "==": "equal", "!=": "not_equal"},
    **{"<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal"},
}


def evaluate(
    op: Op, arguments: Arguments, *, precise: bool = False, smooth: bool = False
) -> tuple[Array, ...]:
    """The operands have their dtypes already. It raises what the op must.

    If `precise`, floating results are long double. If `smooth`, casts between floats do not round.
    """
    dtype, rows = op.working_dtype(arguments), _Rows(op, arguments)
    arithmetic = Arithmetic(rows.shape, precise, smooth)
    scope = attributes_of(op, arguments, arithmetic)
    for name in (*op.promoted, *op.fixed):
        given = arguments[name]
        array = np.zeros((), op.fixed.get(name, dtype)) if given is None else given
        level = ROW if name in op.per_row else ELEMENT
        value = arithmetic.typed(rows.of(array, level == ELEMENT), array.dtype, level=level)
        scope[name] = as_parameter(op, name, given, replace(value, is_rounded=True))
    for name in op.named("Seed"):
        positions = np.arange(math.prod(rows.full)).reshape(rows.full)
        scope[name] = Stream.of(arguments[name], rows.of(positions, varies=True))

    outputs = Formula(arithmetic, op, dtype, scope).outputs()
    results = [rows.restored(stored(v, arguments, dtype, precise), v.varies) for v in outputs]
    for value in outputs:
        if value.fault and any(result.size for result in results):
            raise value.fault
    return tuple(results)


class _GivenWord(str):
    """Unlike a word in the text, it is known only at the call."""


def attributes_of(op: Op, arguments: Arguments, arithmetic: Arithmetic) -> Arguments:
    scope: Arguments = {name: _GivenWord(arguments[name]) for name in op.named("Literal[]")}
    for name in op.named("Scalar", *_NUMBER_TYPES):
        given, written = arguments[name], op.parameters[name]
        number = 0 if given is None else given
        if written == "Scalar":
            value = arithmetic.cast(literal(number), op.working_dtype(arguments))
        else:
            value = attribute(_NUMBER_TYPES[written](number))
        scope[name] = as_parameter(op, name, given, value)
    return scope


def as_parameter(op: Op, name: str, given: object, value: Value) -> Value:
    return replace(value, is_given=given is not None) if op.default(name) is None else value


def stored(output: Value, arguments: Arguments, dtype: DType, precise: bool) -> Array:
    """An output's elements, as a call in `dtype` returns them."""
    array = output.array
    if not (precise and not is_exact(output.dtype)):
        array = cast(array, output.dtype)
    if arguments.get("dtype") is not None and (not precise or is_exact(dtype)):
        array = cast(array, dtype)
    return array


class _Rows:
    """Moves the axes of a call's rows to the end, as one axis, and back."""

    def __init__(self, op: Op, arguments: Arguments) -> None:
        self.op, self.arguments = op, arguments
        self.full = op.shape(arguments)
        self.axes = op.axes(arguments, len(self.full)) if op.form == "rows" else ()
        self.kept = [axis for axis in range(len(self.full)) if axis not in self.axes]
        self.order = [*self.kept, *self.axes]
        length = math.prod(self.full[axis] for axis in self.axes)
        self.shape = (*(self.full[axis] for axis in self.kept), length)

    def of(self, array: Array, varies: bool) -> Array:
        if not varies:
            return np.broadcast_to(array, self.shape[:-1])[..., None]
        return np.broadcast_to(array, self.full).transpose(self.order).reshape(self.shape)

    def restored(self, array: Array, varies: bool) -> Array:
        if not varies:
            array = np.broadcast_to(array, (*self.shape[:-1], 1))[..., 0]
            return np.expand_dims(array, self.axes) if self.arguments.get("keepdims") else array
        lengths = [self.full[axis] for axis in self.order]
        array = np.broadcast_to(array, self.shape).reshape(lengths)
        if self.op.initial is not None and self.arguments["include_initial"]:
            identity = FOLDS[self.op.initial](array[..., :0].astype(computed_as(array.dtype)))
            array = np.concatenate([identity.astype(array.dtype), array], axis=-1)
        return array.transpose(np.argsort(self.order))


class Formula(Interpreter):
    """One op's formula. A name stands for a Value, a tuple of them, a word, a Stream or None."""

    def __init__(
        self,
        arithmetic: Arithmetic,
        op: Op,
        dtype: DType,
        scope: Arguments,
        callers: Hashable = (),
    ) -> None:
        """`callers` tells this call from others. It is None where a rule gives the gradient."""
        super().__init__(scope)
        self.arithmetic, self.op = arithmetic, op
        self.callers = None if op.rules else callers
        self.place = Place({}, np.ones((), BOOL))
        self.control = Control(self)
        self.dtype = as_float(dtype) if op.promote == "floats" else dtype
        operands = {name: scope[name] for name in op.promoted if scope[name] is not None}
        if op.promote == "exact" and all(is_exact(value.dtype) for value in operands.values()):
            self.dtype = dtype if is_exact(dtype) else DEFAULTS[1]
        else:
            self.scope |= {name: self._promoted(value) for name, value in operands.items()}

    def _promoted(self, operand: Value) -> Value:
        own = self.dtype if operand.is_number else operand.own_dtype or operand.dtype
        own = as_float(own) if self.op.promote == "floats" else own
        return replace(self.arithmetic.promote(operand, self.dtype), own_dtype=own)

    def outputs(self) -> tuple[Value, ...]:
        values = self.results(self.op.formula[self.dtype.name], self.op.outputs)
        settled = (self.arithmetic.settle(value, self.dtype) for value in values)
        return tuple(replace(v, fault=self.control.refusal or v.fault) for v in settled)

    def _run_lines(self, lines: list[ast.stmt]) -> Any:
        start = replace(self.place, names=self.scope)
        end = start.naming(self.control.run(lines, start))
        self.scope, self.place = end.names, end
        match lines[-1]:
            case ast.Expr(node) | ast.Assign([node]) | ast.AugAssign(node):
                return self.value_of(node)
        return None

    def value_in(self, place: Place, node: ast.expr) -> Any:
        self.scope, self.place = place.names, place
        return self.value_of(node)

    def counts_positions(self, loop: ast.For) -> bool:
        return False

    def value_of(self, node: ast.expr) -> Any:
        arithmetic = self.arithmetic
        match node:
            case ast.Constant(None | str() as word):
                return word
            case ast.Name(name) if isinstance(stream := self.scope.get(name), Stream):
                mentions = mentions_in(self.op.formula[self.dtype.name], name)
                return self._at_mention(stream, mentions.index((node.lineno, node.col_offset)))
            case ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant(int() | float())):
                return literal(ast.literal_eval(node))
            case ast.Name(name):
                return self.scope[name] if name in self.scope else literal(_CONSTANTS[name])
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                return tuple(map(self.value_of, items))
            case ast.Subscript(rows, position):
                settled = arithmetic.settle(self.value_of(rows), self.dtype)
                return arithmetic.pick(settled, self.value_of(position))
            case ast.Call(ast.Name(name)):
                return self._call(name, node)
            case ast.IfExp() | ast.BoolOp() | ast.UnaryOp(ast.Not()):
                return self._logic(node)
            case ast.Compare(subject, [ast.Is() | ast.IsNot() as test]):
                value, wanted = self.value_of(subject), isinstance(test, ast.IsNot)
                if value is None or value.is_given is None:
                    return replace(literal((value is not None) == wanted), stands_alone=True)
                return attribute(value.is_given == wanted, stands_alone=True)
            case ast.Compare(subject, [ast.In() | ast.NotIn() as test], [listed]):
                words = self.value_of(listed)
                words = [words] if isinstance(words, str) else words
                return _word_test(self.value_of(subject), words, isinstance(test, ast.In))
            case ast.Compare(left, [test, *tests], [middle, *others]) if tests:
                links: list[ast.expr] = [ast.Compare(left, [test], [middle])]
                return self._logic(
                    ast.BoolOp(ast.And(), [*links, ast.Compare(middle, tests, others)])
                )
        symbol, operands = self.operation(node)
        values = [self.value_of(operand) for operand in operands]
        if isinstance(values[0], str):
            return _word_test(values[0], values[1:], symbol == "==")
        return self._operate(symbol, values)

    def _at_mention(self, stream: Stream, mention: int) -> Stream:
        return stream.at(mention, self.place.counters)

    def _stream_at(self, key: Value, position: Value) -> Stream:
        cast = self.arithmetic.cast
        return Stream(cast(key, UINT64).array, cast(position, np.dtype("int64")).array)

    def _draw(self, name: str, stream: Stream) -> Value:
        if name == "random_bits":
            return self.arithmetic.typed(stream.bits(), UINT64, level=ELEMENT)
        dtype = FLOAT64 if is_exact(self.dtype) else self.dtype
        dtype = np.finfo(dtype).dtype if dtype.kind == "c" else dtype
        drawn = self.arithmetic.typed(getattr(stream, name)(computed_as(dtype)), dtype)
        array = shaken(name, drawn.array) if name == "normal" else drawn.array
        return replace(drawn, array=array, level=ELEMENT)

    def _here(self, name: str) -> Hashable:
        return None if self.callers is None else (self.callers, self.place.turns, name)

    def _operate(self, symbol: str, values: list[Value]) -> Any:
        name = (_UNARY if len(values) == 1 else _BINARY)[symbol]
        match name, *(value.literal for value in values):
            case "pow", int(base) | float(base), int(power):
                return literal(base**power)
        if not _takes(name, meeting(values)):
            owner = operator_owner(self.op, symbol, len(values))
            return self._inline(owner, owner.bind(*values))
        return self.arithmetic.apply(name, *values)

    def _logic(self, node: ast.expr) -> Any:
        """A test that is a literal leaves out what it rules out. Otherwise both sides count."""
        apply = self.arithmetic.apply
        match node:
            case ast.IfExp(condition, chosen, other):
                test = self.value_of(condition)
                if test.literal is not None:
                    return self.value_of(chosen if test.literal else other)
                test = self.arithmetic.cast(test, BOOL)
                return apply("where", test, self.value_of(chosen), self.value_of(other))
            case ast.BoolOp(connective, [head, *tail]):
                first, is_and = self.value_of(head), isinstance(connective, ast.And)
                if not tail or first.literal is (not is_and):
                    return first
                rest = self._logic(ast.BoolOp(connective, tail))
                name = "bitwise_and" if is_and else "bitwise_or"
                return rest if first.literal is not None else apply(name, first, rest)
        assert isinstance(node, ast.UnaryOp)
        truth = self.value_of(node.operand)
        if truth.literal is None:
            return apply("bitwise_invert", truth)
        return replace(literal(not truth.literal), stands_alone=True)

    def _call(self, name: str, call: ast.Call) -> Any:
        arithmetic = self.arithmetic
        if name == "astype":
            return arithmetic.cast(self.value_of(call.args[0]), self._dtype_named(call.args[1]))
        values, keywords = self.arguments_of(call)
        callee = self.op.spec.get(name)
        if "initial" in keywords and not (callee and "initial" in callee.parameters):
            row, initial = arithmetic.settle(values[0], self.dtype), keywords["initial"]
            extreme = arithmetic.reduce(name, arithmetic.promote(row, meeting([row, initial])))
            return arithmetic.apply(f"{name}imum", extreme, initial)
        if callee and callee.function is not self.op.function and not _is_primitive(callee, values):
            return self._inline(callee, _with_defaults(callee, values, keywords))
        if name == "where" or (name in PRIMITIVES and _takes(name, meeting(values))):
            return arithmetic.apply(name, *values)
        if name in ("mean", *FOLDS, *SCANS):
            return self._reduce(name, *values)
        if name in ("count", "index"):
            arithmetic.row_uses += 1
            return getattr(arithmetic, name)
        if name == "stop_gradient":
            here = self._here(f"{call.lineno}:{call.col_offset}")
            return held(here, *values) if here and not values[0].is_number else values[0]
        if callee:
            return self._inline(callee, _with_defaults(callee, values, keywords))
        if name in ("uniform", "normal", "random_bits"):
            stream = values[0] if len(values) == 1 else self._stream_at(*values)
            return self._draw(name, stream)
        if name == "rare":
            return arithmetic.settle(values[0]) if values[0].level == ROW else values[0]
        return arithmetic.cast(values[0], np.dtype(name))

    def _dtype_named(self, node: ast.expr) -> DType:
        if isinstance(node, ast.Attribute):
            value = self.value_of(node.value)
            return value.own_dtype or meeting([value])
        name = ast.unparse(node)
        return self.dtype if name == "dtype" else np.dtype(name)

    def terms_of(self, name: str, value: Value) -> Value:
        """In the dtype in which the reduction `name` takes them."""
        fallback = self.dtype
        if is_exact(fallback) and name.endswith(("sum", "prod")):
            fallback = np.sum(np.zeros(1, fallback)).dtype
        return self.arithmetic.settle(value, fallback)

    def _reduce(self, name: str, value: Value) -> Value:
        is_extreme = name in FOLDS and name.endswith(("max", "min"))
        reduce = self.arithmetic.extreme if is_extreme else self.arithmetic.reduce
        return reduce(name, self.terms_of(name, value))

    def _inline(self, callee: Op, arguments: Arguments) -> Any:
        operands = [arguments[name] for name in callee.promoted if arguments[name] is not None]
        if number := self._inline_as_number(callee, arguments, operands):
            return number
        outputs = self._outputs_of(callee, arguments, meeting(operands, self.dtype))
        return outputs if len(outputs) > 1 else outputs[0]

    def _inline_as_number(self, callee: Op, arguments: Arguments, numbers: list[Value]) -> Any:
        """An elementwise op makes a number of numbers, as an operator does."""
        widest, row_uses = meeting(numbers), self.arithmetic.row_uses
        is_taken = all(number.is_number for number in numbers) and widest.name in callee.dtypes
        if not is_taken or len(callee.outputs) > 1:
            return None
        (result,) = self._outputs_of(callee, arguments, widest)
        if self.arithmetic.row_uses != row_uses or result.dtype not in DEFAULTS:
            return None
        return as_number(result, numbers)

    def _outputs_of(self, callee: Op, arguments: Arguments, dtype: DType) -> tuple[Value, ...]:
        scope = dict(arguments)
        for name, value in arguments.items():
            written = callee.parameters[name]
            if not isinstance(value, Value):
                continue
            if written == "Scalar":
                scope[name] = self.arithmetic.cast(value, dtype)
            elif written in _NUMBER_TYPES:
                if written == "float" and is_exact(value.dtype) and value.literal is None:
                    value = as_number(self.arithmetic.promote(value, FLOAT64), [])
                scope[name] = replace(value, dtype=np.dtype(written), stands_alone=False)
            elif name in callee.fixed:
                scope[name] = self.arithmetic.promote(value, callee.fixed[name])
        return Formula(self.arithmetic, callee, dtype, scope, self._here(callee.name)).outputs()


def _word_test(word: str, words: list[str], is_among: bool) -> Value:
    holds = (word in words) == is_among
    if any(isinstance(each, _GivenWord) for each in (word, *words)):
        return attribute(holds, stands_alone=True)
    return replace(literal(holds), stands_alone=True)


def _with_defaults(callee: Op, values: list[Value], keywords: Arguments) -> Arguments:
    return {
        name: literal(value) if isinstance(value, int | float) else value
        for name, value in callee.bind(*values, **keywords).items()
    }


def _is_primitive(callee: Op, values: list[Value]) -> bool:
    """On numbers, opweave's own op is the primitive of its name."""
    operands = values[1:] if callee.name == "where" else values
    is_builtin = getattr(_core, callee.name, None) is callee.function
    if not is_builtin or not all(value.is_number for value in operands):
        return False
    dtype = meeting(operands)
    is_taken = _takes(callee.name, dtype) and not (is_exact(dtype) and callee.name in ON_FLOATS)
    return callee.name == "where" or (callee.name in PRIMITIVES and is_taken)


def _takes(primitive: str, dtype: DType) -> bool:
    """Whether the primitive serves, and not an op that does the same for further dtypes."""
    if primitive in ("real", "imag") or kind(dtype) == 3:
        return kind(dtype) == 3 and primitive in ON_COMPLEX
    is_arithmetic = primitive in ("add", "subtract", "multiply", "divide", "negative", "positive")
    is_arithmetic |= primitive.endswith(("shift", "abs", "pow", "floor_divide", "remainder"))
    return dtype != BOOL or not is_arithmetic
