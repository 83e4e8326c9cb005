"""Applies casts, primitives and reductions to values, choosing their dtypes."""

from collections.abc import Callable, Sequence
from functools import cache

from . import dtypes
from .dtypes import BOOL, INT64, UINT64, DType, Kind
from .graph import Action, Graph, Level, Node, walk
from .marks import Contribution, Marks, NoGradientError
from .primitives import PAIRWISE, PRIMITIVES, Gives, Reduction, Total
from .values import MisuseError, Number, Typed, Value, common_dtype

# Integer literals in these are worked out in the precision that they meet, so 10 * 2**62 * x fits.
_ARITHMETIC = ("add", "subtract", "multiply", "negative")


class Builder:
    def __init__(self) -> None:
        self.graph = Graph()
        self.count = self.graph.node(Action.ATTRIBUTE, INT64, "count")
        self.marks = Marks(self.graph)
        self.row_uses = 0  # How often a formula has worked along the row.

    def loaded(self, node: Node) -> Typed:
        return Typed(self.graph.cast(node, node.dtype.computed_as), node.dtype)

    def number(self, node: Node, *, stands_alone: bool = False) -> Number:
        return Number(node.dtype.kind, lambda to: self.graph.cast(node, to), None, stands_alone)

    def literal(self, number: complex) -> Number:
        kind = dtypes.KIND_OF_NUMBER[type(number)]
        return Number(kind, lambda dtype: self.constant(number, dtype), number)

    def constant(self, number: complex, dtype: DType) -> Node:
        is_integer = isinstance(number, int) and dtype.kind == Kind.INTEGER
        if is_integer and not dtype.holds_integer(int(number.real)):
            raise MisuseError(f"{number} does not fit {dtype}")
        return self.graph.node(Action.CONSTANT, dtype, repr(number))

    def convert(self, value: Value, dtype: DType) -> Typed:
        """Promote without rounding to a half dtype: that happens once, in the store."""
        if isinstance(value, Number):
            return Typed(value.in_dtype(dtype.computed_as), dtype)
        if value.dtype is dtype and value.node.dtype is dtype.computed_as:
            return value
        return Typed(self.graph.cast(value.node, dtype.computed_as), dtype)

    def settle(self, value: Value, fallback: DType = BOOL) -> Typed:
        return self.convert(value, common_dtype([value], fallback))

    def cast(self, value: Value, dtype: DType) -> Typed:
        if value.kind == Kind.COMPLEX and dtype.kind in (Kind.INTEGER, Kind.FLOAT):
            raise MisuseError("a complex value cannot be cast to a real dtype; use real()")
        past_int64 = isinstance(value, Number) and _exact_dtype(value, INT64) is UINT64
        source = self.settle(value, UINT64 if past_int64 else BOOL)
        return self.loaded(self.graph.cast(source.node, dtype))

    def dtype_for(self, name: str, values: Sequence[Value]) -> DType:
        """The dtype in which a primitive would work on these values."""
        dtype, takes = common_dtype(values), PRIMITIVES[name].takes
        if name == "divide" and dtype.kind == Kind.INTEGER:
            return dtypes.FLOAT64
        return dtypes.as_float(dtype) if takes == dtypes.FLOATS else dtype

    def apply(self, name: str, *values: Value, written: str = "") -> Value:
        if name == "where":
            return self._where(*values)
        primitive, dtype = PRIMITIVES[name], self.dtype_for(name, values)
        if dtype not in primitive.takes:
            hint = "; cast it first" if dtype is BOOL else ""
            raise MisuseError(f"{written or f'{name}()'} does not take {dtype}{hint}")
        if name == "positive":
            return values[0]
        if name == "pow" and (power := self._small_power(*values)):
            return power
        if primitive.gives is Gives.BOOL:
            return self._test(name, values, dtype)

        def in_dtype(working: DType) -> Node:
            inputs = [self.convert(value, working).node for value in values]
            if primitive.keeps_half and working.is_half:
                inputs = [self.graph.cast(node, working) for node in inputs]
            result = _result_dtype(primitive.gives, inputs[0].dtype)
            return self.loaded(self.graph.node(Action.APPLY, result, name, *inputs)).node

        result = _result_dtype(primitive.gives, dtype)
        if any(isinstance(value, Typed) for value in values):
            return Typed(in_dtype(dtype), result)
        return self._deferred(in_dtype, dtype.kind, result.kind, values, name in _ARITHMETIC)

    def _deferred(
        self,
        compute: Callable[[DType], Node],
        working: Kind,
        result: Kind,
        numbers: Sequence[Value],
        is_arithmetic: bool = False,
    ) -> Number:
        """A result of numbers alone, to be computed once its precision is known."""
        stands_alone = result <= Kind.INTEGER and any(
            isinstance(number, Number) and number.stands_alone for number in numbers
        )
        follows = working == Kind.INTEGER and is_arithmetic and not stands_alone

        @cache
        def in_dtype(precision: DType) -> Node:
            node = compute(precision if follows else dtypes.of_kind(working, precision))
            return self.graph.cast(node, precision)

        return Number(result, in_dtype, None, stands_alone)

    def _where(self, condition: Value, *choices: Value) -> Value:
        if condition.kind != Kind.BOOL:
            raise MisuseError("the condition of where() must be bool; compare it, or use bool()")

        def in_dtype(dtype: DType) -> Node:
            test = self.convert(condition, BOOL).node
            inputs = [self.convert(choice, dtype).node for choice in choices]
            return self.graph.node(Action.APPLY, dtype.computed_as, "where", test, *inputs)

        dtype = common_dtype(choices)
        if any(isinstance(choice, Typed) for choice in choices):
            return Typed(in_dtype(dtype), dtype)
        return self._deferred(in_dtype, dtype.kind, dtype.kind, choices)

    def _small_power(self, base: Value, exponent: Value) -> Value | None:
        if not isinstance(exponent, Number) or type(exponent.literal) is not int:
            return None
        if exponent.literal not in (2, 3) or base.kind == Kind.BOOL:
            return None
        square = self.apply("multiply", base, base)
        return square if exponent.literal == 2 else self.apply("multiply", square, base)

    def _test(self, name: str, values: Sequence[Value], dtype: DType) -> Value:
        """Integers are compared exactly, whatever their dtypes."""
        types = [dtype] * len(values)
        if len(values) == 2 and all(value.kind <= Kind.INTEGER for value in values):
            own = [_exact_dtype(value, dtype) for value in values]
            common = dtypes.promote(*own)
            types = [common if common.is_exact else INT64 if one.signed else UINT64 for one in own]
        inputs = [self.convert(*pair).node for pair in zip(values, types, strict=True)]
        node = self.graph.node(Action.APPLY, BOOL, name, *inputs)
        if any(isinstance(value, Typed) for value in values):
            return Typed(node, BOOL)
        return self.number(node, stands_alone=True)

    def reduce(self, rule: Reduction, value: Typed, initial: Value | None = None) -> Value:
        if value.dtype not in rule.takes:
            raise MisuseError(f"{value.dtype} has no order, and so no extreme")
        self.row_uses += 1
        if initial is not None:
            # An empty row folds to the end of its dtype's range, which must not beat `initial`.
            value = self.convert(value, self.dtype_for(PAIRWISE[rule.fold], [value, initial]))
        if rule.total is Total.TRUTH:
            value = self.cast(value, BOOL)
        elif rule.total is Total.MEAN and value.dtype.is_exact:
            value = self.cast(value, dtypes.FLOAT64)

        dtype = INT64 if rule.total is Total.POSITION else value.dtype
        if rule.total is Total.WIDE and dtype.is_exact:
            dtype = UINT64 if dtype in dtypes.UNSIGNED else INT64
        action = Action.SCAN if rule.is_running else Action.FOLD
        total = Typed(self.graph.node(action, dtype.computed_as, rule.fold, value.node), dtype)

        if initial is not None:
            return self.apply(PAIRWISE[rule.fold], total, initial)
        if rule.finds_extreme:
            self.graph.extremes.add(total.node)
        return self._averaged(total) if rule.total is Total.MEAN else total

    def _averaged(self, total: Value) -> Value:
        if total.kind != Kind.COMPLEX:
            return self.apply("divide", total, self.number(self.count))
        # A complex division would let a NaN in one part spoil the other.
        parts = [self._averaged(self.apply(part, total)) for part in ("real", "imag")]
        return self.apply("complex", *parts)

    def length(self) -> Number:
        self.row_uses += 1
        return self.number(self.count, stands_alone=True)

    def index(self) -> Number:
        self.row_uses += 1
        return self.number(self.graph.node(Action.INDEX, INT64), stands_alone=True)

    def pick(self, value: Typed, position: Value) -> Value:
        """`value[position]`."""
        if position.kind != Kind.INTEGER:
            raise MisuseError("a position along the axis must be an integer")
        at = self.cast(position, INT64)
        picked = self._read_at(value, at)
        if self.marks.are_on and value.node.level == Level.ELEMENT:
            (picked,) = self.marks.mark(
                [picked],
                [value.node],
                lambda cotangents, _: self._put_back(self.settle(cotangents[0]), at),
                mixes_elements=True,
            )
        missing = self.literal(False if value.dtype.is_exact else float("nan"))
        return self._where(self._is_inside(at), picked, missing)

    def _is_inside(self, position: Value) -> Value:
        is_from_start = self.apply("less_equal", self.literal(0), position)
        return self.apply("bitwise_and", is_from_start, self.apply("less", position, self.length()))

    def _read_at(self, value: Typed, position: Typed) -> Typed:
        return Typed(self._moved(*self.marks.removed([value.node, position.node])), value.dtype)

    def _put_back(self, cotangent: Typed, position: Typed) -> Contribution:
        """The gradient of reading at `position`, if no element can be read twice."""
        zero = self.literal(0)
        if position.node.level < Level.ELEMENT:
            is_there = self.apply("equal", self.index(), position)
            return Contribution(self._where(is_there, cotangent, zero), Level.ELEMENT)
        reader = Typed(self._inverse(position.node, self.settle(self.index()).node), INT64)
        returned = self._where(self._is_inside(reader), self._read_at(cotangent, reader), zero)
        return Contribution(returned, Level.ELEMENT)

    def _inverse(self, position: Node, value: Node) -> Node:
        """The index at which `position` has this value."""
        if position.action is Action.INDEX:
            return value
        varying = [source for source in position.inputs if source.level == Level.ELEMENT]
        if position.label not in ("add", "subtract") or len(varying) != 1:
            raise NoGradientError("it reads at positions that are not a shift or a reversal")
        left, right = position.inputs
        if position.label == "add":
            undone = ("subtract", value, right if left in varying else left)
        else:
            undone = ("add", value, right) if left in varying else ("subtract", left, value)
        return self._inverse(varying[0], self.graph.node(Action.APPLY, INT64, *undone))

    def _moved(self, root: Node, position: Node) -> Node:
        """The same expression at another position, for which only its operands are read there."""
        moved: dict[Node, Node] = {}
        for node in walk([root], lambda n: n.level < Level.ELEMENT or n.action is Action.SCAN):
            if node.level < Level.ELEMENT:
                moved[node] = node
            elif node.action is Action.OPERAND:
                moved[node] = self.graph.node(Action.GATHER, node.dtype, "", node, position)
            elif node.action is Action.INDEX:
                moved[node] = position
            elif node.action is Action.SCAN:
                moved[node] = self._searched(node, position)
            else:
                inputs = [moved[source] for source in node.inputs]
                if node.action is Action.GATHER:
                    inputs[0] = node.inputs[0]
                moved[node] = self.graph.node(node.action, node.dtype, node.label, *inputs)
        return moved[root]

    def _searched(self, scan: Node, position: Node) -> Node:
        """A running total is not in memory, so a pass along the row picks it up."""
        if position.level == Level.ELEMENT:
            raise MisuseError("a running total can be read only at one position for each row")
        is_there = self.apply("equal", self.index(), Typed(position, INT64))
        term = self.settle(self._where(is_there, Typed(scan, scan.dtype), self.literal(0)))
        return self.graph.node(Action.FOLD, scan.dtype, "sum", term.node)


def _result_dtype(gives: Gives, dtype: DType) -> DType:
    if gives is Gives.SAME:
        return dtype
    return dtypes.of_kind(Kind.FLOAT if gives is Gives.REAL else Kind.COMPLEX, dtype)


def _exact_dtype(value: Value, wanted: DType) -> DType:
    """A dtype that holds an integer value for certain: `wanted`, if that does."""
    if isinstance(value, Typed):
        return value.dtype
    if value.kind == Kind.BOOL:
        return BOOL
    if not isinstance(value.literal, int):
        return INT64
    return next(dtype for dtype in (wanted, INT64, UINT64) if dtype.holds_integer(value.literal))
