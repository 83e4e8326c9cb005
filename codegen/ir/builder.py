"""Applies casts, primitives and reductions to values, choosing their dtypes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from . import dtypes
from .bounds import LENGTH
from .dtypes import BOOL, INT64, UINT64, DType, Kind
from .graph import Action, Graph, Level, Node, walk
from .marks import Contribution, Marks, Picked
from .names import Namer
from .number_rules import Numbers
from .primitives import PAIRWISE, PRIMITIVES, Gives, Reduction, Total
from .shifts import as_shift
from .values import MisuseError, Number, Seed, Typed, Value, common_dtype

_MASKING = ("bitwise_and", "bitwise_or", "bitwise_xor")
_EMPTY_ROWS = "the rows are empty, so they have no largest or smallest element"
_SHRUNK = 2.0**-64  # No row is long enough for terms this much smaller to overflow their sum.


@dataclass(frozen=True)
class RowSum:
    """What no row kernel can add up. One kernel writes its inputs, and a later one reads it."""

    name: str  # That of its Builtin.
    inputs: tuple[Node, ...]


class Builder:
    def __init__(self) -> None:
        self.graph = Graph()
        self.numbers = Numbers(self.graph)
        self.literal = self.numbers.literal
        self.marks = Marks(self.graph)
        self.row_uses = 0  # How often a formula has worked along the row.
        self.dtypes_read: set[int] = set()  # The inputs whose `.dtype` it has read.
        self.row_sums: dict[Node, RowSum] = {}  # By the operand that each is.

    def loaded(self, node: Node) -> Typed:
        return Typed(self.graph.cast(node, node.dtype.computed_as), node.dtype)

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
        is_literal = isinstance(value, Number) and value.literal is not None
        if is_literal and dtype.is_half:
            typed = self.convert(value, dtype)
            if typed.node.action is Action.CONSTANT and dtypes.is_exact_in_halves(typed.node.label):
                return typed
        past_int64 = isinstance(value, Number) and _exact_dtype(value, INT64) is UINT64
        source = self.settle(value, UINT64 if past_int64 else BOOL)
        return self.loaded(self.graph.cast(source.node, dtype))

    def dtype_for(self, name: str, values: Sequence[Value]) -> DType:
        """The dtype in which a primitive would work on these values."""
        takes = PRIMITIVES[name].takes
        dtype = common_dtype(values, is_modular=PRIMITIVES[name].is_modular)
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

        result = _result_dtype(primitive.gives, dtype)
        numbers = [value for value in values if isinstance(value, Number)]
        if len(numbers) == len(values):
            working = dtypes.DEFAULTS[dtype.kind]
            return self.numbers.apply(name, numbers, working, dtypes.DEFAULTS[result.kind])
        inputs = [self._operand(name, value, dtype) for value in values]
        if primitive.keeps_half and dtype.is_half:
            inputs = [self.graph.cast(node, dtype) for node in inputs]
        computed = _result_dtype(primitive.gives, inputs[0].dtype)
        node = self.graph.node(Action.APPLY, computed, name, *inputs)
        return Typed(self.loaded(node).node, result)

    def _operand(self, primitive: str, value: Value, dtype: DType) -> Node:
        if primitive in _MASKING and isinstance(value, Number) and dtype.kind == Kind.INTEGER:
            only_clears = primitive == "bitwise_and" and not dtype.signed
            return self.numbers.as_mask(value, dtype, only_clears=only_clears)
        return self.convert(value, dtype).node

    def rare(self, test: Value) -> Value:
        if test.kind != Kind.BOOL:
            raise MisuseError("rare() takes a bool; compare its argument, or use bool()")
        node = self.convert(test, BOOL).node
        if node.level != Level.ROW:
            return test
        return Typed(self.graph.node(Action.RARE, BOOL, "", node), BOOL)

    def random_bits(self, key: Node, position: Node) -> Node:
        return self.graph.node(Action.APPLY, UINT64, "random_bits", key, position)

    def draw(self, name: str, seed: Seed, beside: DType) -> Typed:
        """A float has the precision of `beside`, or 64 bits if that is no float."""
        floating = dtypes.FLOAT64 if beside.is_exact else beside
        if floating.kind == Kind.COMPLEX:
            floating = dtypes.of_kind(Kind.FLOAT, floating)
        dtype = floating if floating in PRIMITIVES[name].takes else UINT64
        node = self.graph.node(Action.APPLY, dtype.computed_as, name, seed.key, seed.position)
        return Typed(node, dtype)

    def as_constant(self, value: Value) -> Value:
        if isinstance(value, Number) or value.dtype.is_exact or not self.marks.are_on:
            return value
        return self.marks.constant(value)

    def _where(self, condition: Value, *choices: Value) -> Value:
        if condition.kind != Kind.BOOL:
            raise MisuseError("the condition of where() must be bool; compare it, or use bool()")
        test = self.convert(condition, BOOL).node
        numbers = [choice for choice in choices if isinstance(choice, Number)]
        if len(numbers) == len(choices):
            return self.numbers.choice(test, numbers)
        dtype = common_dtype(choices)
        inputs = [self.convert(choice, dtype).node for choice in choices]
        return Typed(self.graph.node(Action.APPLY, inputs[0].dtype, "where", test, *inputs), dtype)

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
        if dtype.is_exact and any(
            isinstance(v, Number) and v.unchecked and v.may_wrap for v in values
        ):
            types = [dtypes.FLOAT64] * len(values)  # No call can refuse such a number beforehand.
        elif len(values) == 2 and all(value.kind <= Kind.INTEGER for value in values):
            own = [_exact_dtype(value, dtype) for value in values]
            common = dtypes.promote(*own)
            types = [common if common.is_exact else INT64 if one.signed else UINT64 for one in own]
        inputs = [self.convert(*pair).node for pair in zip(values, types, strict=True)]
        if dtype.is_half and any(_is_rounded(value, dtype) for value in values):
            inputs = [self._as_half(*pair, dtype) for pair in zip(values, inputs, strict=True)]
        node = self.graph.node(Action.APPLY, BOOL, name, *inputs)
        numbers = [value for value in values if isinstance(value, Number)]
        if len(numbers) < len(values):
            return Typed(node, BOOL)
        return self.numbers.of(node, is_counted=any(number.is_counted for number in numbers))

    def _as_half(self, value: Value, node: Node, half: DType) -> Node:
        """A number is rounded before a half is compared with it, or they might never be equal."""
        if value.is_counted if isinstance(value, Number) else node.level > Level.UNIFORM:
            return node
        if node.action is Action.CONSTANT and dtypes.is_exact_in_halves(node.label):
            return node
        return self.loaded(self.graph.cast(node, half)).node

    def reduce(self, rule: Reduction, value: Typed, initial: Value | None = None) -> Value:
        if value.dtype not in rule.takes:
            raise MisuseError(f"{value.dtype} has no order, and so no extreme")
        self.row_uses += 1
        if initial is not None:
            # An empty row folds to the end of its dtype's range, which must not beat `initial`.
            value = self.convert(value, self.dtype_for(PAIRWISE[rule.fold], [value, initial]))
        may_overflow = rule.total is Total.MEAN and not value.dtype.is_exact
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
        if rule.finds_extreme and not rule.is_running:
            is_empty = self.settle(self.apply("equal", self.length(), self.literal(0))).node
            return Typed(self.graph.guard(total.node, is_empty, "value", _EMPTY_ROWS), dtype)
        if may_overflow:
            return self._mean_in_range(value, total)
        return self._by_parts("divide", total, self.length()) if rule.total is Total.MEAN else total

    def _mean_in_range(self, value: Typed, total: Typed) -> Value:
        """A row whose sum overflows is added up again, in smaller terms."""
        shrunk = self.settle(self._by_parts("multiply", value, self.literal(_SHRUNK)))
        small = Typed(
            self.graph.node(Action.FOLD, total.node.dtype, "sum", shrunk.node), total.dtype
        )
        means = []
        for plain, part in zip(self._parts(total), self._parts(small), strict=True):
            fits = self.apply("less", self.apply("abs", plain), self.literal(float("inf")))
            careful = self.apply("divide", part, self.length())
            means.append(
                self._where(
                    self.rare(self.apply("bitwise_invert", fits)),
                    self.apply("divide", careful, self.literal(_SHRUNK)),
                    self.apply("divide", plain, self.length()),
                )
            )
        mean = self.apply("complex", *means) if len(means) > 1 else means[0]
        if not self.marks.are_on:
            return mean

        def rule(cotangents: Sequence[Value], _: int) -> Contribution:
            share = self._by_parts("divide", cotangents[0], self.length())
            return Contribution(share, Level.ELEMENT)

        return self.marks.mark([self.settle(mean)], [value.node], rule, mixes_elements=False)[0]

    def _parts(self, value: Value) -> list[Value]:
        is_complex = value.kind == Kind.COMPLEX
        return [self.apply(part, value) for part in ("real", "imag")] if is_complex else [value]

    def _by_parts(self, name: str, value: Value, real: Value) -> Value:
        """Complex arithmetic would let a NaN in one part spoil the other."""
        parts = [self.apply(name, part, real) for part in self._parts(value)]
        return self.apply("complex", *parts) if len(parts) > 1 else parts[0]

    def length(self) -> Number:
        self.row_uses += 1
        return self.numbers.of(self.graph.count, LENGTH, is_counted=True)

    def index(self) -> Number:
        self.row_uses += 1
        return self.numbers.of(self.graph.node(Action.INDEX, INT64), LENGTH, is_counted=True)

    def suffix_sum(self, value: Value) -> Value:
        return self._row_sum("suffix_sum", self.settle(value).node)

    def scatter_sum(self, terms: Value, positions: Value) -> Value:
        return self._row_sum("scatter_sum", self.settle(terms).node, self.settle(positions).node)

    def _row_sum(self, name: str, terms: Node, *others: Node) -> Typed:
        label = Namer(self.graph.labels).fresh(f"{name}{len(self.row_sums) + 1}")
        operand = self.graph.operand(terms.dtype, label, Level.ELEMENT)
        self.row_sums[operand] = RowSum(name, (terms, *others))
        return Typed(operand, operand.dtype)

    def pick(self, value: Typed, position: Value) -> Value:
        """`value[position]`."""
        if position.kind != Kind.INTEGER:
            raise MisuseError("a position along the axis must be an integer")
        at = self.cast(self._from_start(position), INT64)
        picked = self._read_at(value, at)
        if self.marks.are_on and value.node.level == Level.ELEMENT:
            (picked,) = self.marks.mark(
                [picked],
                [value.node],
                lambda cotangents, _: self._put_back(self.settle(cotangents[0]), at),
                mixes_elements=True,
                origin=Picked(at.node),
            )
        is_in_memory = value.node.action is Action.OPERAND and value.node.level == Level.ELEMENT
        # A gather itself gives what is missing. But a bool's byte must still become 0 or 1.
        if is_in_memory and value.dtype is not BOOL:
            self.row_uses += 1
            return picked
        missing = self.literal(False if value.dtype.is_exact else float("nan"))
        return self._where(self._is_inside(at), picked, missing)

    def _from_start(self, position: Value) -> Value:
        """A negative number counts from the end, unless it may have walked off the start."""
        if isinstance(position, Typed) or position.bounds.low >= 0:
            return position
        if position.is_counted and position.bounds.high >= 0:
            return position
        written = self.cast(position, INT64)
        from_end = self.apply("add", written, self.length())
        if position.bounds.high < 0:
            return from_end
        return self._where(self.apply("less", written, self.literal(0)), from_end, written)

    def _is_inside(self, position: Value) -> Value:
        is_from_start = self.apply("less_equal", self.literal(0), position)
        return self.apply("bitwise_and", is_from_start, self.apply("less", position, self.length()))

    def _read_at(self, value: Typed, position: Typed) -> Typed:
        return Typed(
            self._moved(*self.graph.without(Action.OUTPUT, [value.node, position.node])),
            value.dtype,
        )

    def _put_back(self, cotangent: Typed, position: Typed) -> Contribution:
        """The gradient of reading at `position`."""
        zero = self.literal(0)
        if position.node.level < Level.ELEMENT:
            is_there = self.apply("equal", self.index(), position)
            return Contribution(self._where(is_there, cotangent, zero), Level.ELEMENT)
        (plain,) = self.graph.without(Action.GUARD, [position.node])
        shift = as_shift(self.graph, plain)
        if shift is None or _follows_running_total(cotangent.node):
            return Contribution(self._row_sum("scatter_sum", cotangent.node, plain), Level.ELEMENT)
        # Each element is read at most once, so it can fetch the cotangent of its reader.
        start, index = Typed(shift.start, INT64), self.index()
        ends = (start, index) if shift.is_reversed else (index, start)
        reader = self.settle(self.apply("subtract", *ends))
        returned = self._where(self._is_inside(reader), self._read_at(cotangent, reader), zero)
        return Contribution(returned, Level.ELEMENT)

    def _moved(self, root: Node, position: Node) -> Node:
        """The same expression at another position, for which only its operands are read there."""
        moved: dict[Node, Node] = {}
        for node in walk([root], _ends_a_move):
            if node.level < Level.ELEMENT:
                moved[node] = node
            elif _is_in_memory(node):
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


# By primitive and then by parameter. A rule gets the parameters, `result` and its cotangent `grad`.
PrimitiveRules = Mapping[str, Mapping[str, Callable[[Builder, Mapping[str, Typed]], Value]]]


def _is_in_memory(node: Node) -> bool:
    """What a loop along the row carries is there too."""
    is_result = node.action is Action.RESULT and node.inputs[0].action is Action.ROW_LOOP
    return is_result or node.action in (Action.OPERAND, Action.VARIABLE)


def _ends_a_move(node: Node) -> bool:
    return node.level < Level.ELEMENT or node.action is Action.SCAN or _is_in_memory(node)


def _follows_running_total(node: Node) -> bool:
    """If so, it cannot be read at a position for each element."""
    varying = walk([node], lambda source: source.level < Level.ELEMENT)
    return any(source.action is Action.SCAN for source in varying)


def _result_dtype(gives: Gives, dtype: DType) -> DType:
    if gives is Gives.SAME:
        return dtype
    return dtypes.of_kind(Kind.FLOAT if gives is Gives.REAL else Kind.COMPLEX, dtype)


def _is_rounded(value: Value, half: DType) -> bool:
    """Whether it is an operand or a cast, and so exactly a half."""
    if isinstance(value, Number) or value.dtype is not half:
        return False
    is_cast = value.node.action is Action.CAST and value.node.inputs[0].dtype is half
    return is_cast or value.node.action is Action.OPERAND


def _exact_dtype(value: Value, wanted: DType) -> DType:
    """A dtype that holds an integer value for certain: `wanted`, if that does."""
    if isinstance(value, Typed):
        return value.dtype
    if value.kind == Kind.BOOL:
        return BOOL
    if not isinstance(value.literal, int):
        return INT64
    return next(dtype for dtype in (wanted, INT64, UINT64) if dtype.holds_integer(value.literal))
