"""The builder for indexed formulas, in which integers that are counted can be subscripts."""

from collections.abc import Sequence

from ...ir.bounds import LENGTH, Bounds, hull
from ...ir.builder import Builder
from ...ir.dimensions import Computed, Length
from ...ir.dtypes import BOOL, INT64, UINT64, DType, Kind
from ...ir.graph import Action, Node
from ...ir.indexed.space import Space
from ...ir.values import MisuseError, Number, Typed, Value


class IndexedBuilder(Builder):
    def __init__(self) -> None:
        super().__init__()
        self.space = Space(self.graph)
        self.lengths: dict[str, Node] = {}  # And `int` parameters, by name.

    def length_node(self, length: Length) -> Node:
        if isinstance(length, Computed):
            sides = map(self.length_node, (length.left, length.right))
            return self.space.positions.apply(length.primitive, *sides)
        return self.lengths[length] if isinstance(length, str) else self.space.integer(length)

    def counted(self, node: Node, *ends: Bounds) -> Number:
        return self.numbers.of(node, hull([LENGTH, *ends]), is_counted=True)

    def position(self, value: Value, what: str = "a subscript") -> Node:
        if value.kind != Kind.INTEGER:
            cast = "int64(floor(...)), divide with //" if value.kind else "int64(...)"
            remedy = f"write {cast}, or give an operand that dtype, as in `ids: int64[N]`"
            raise MisuseError(f"{what} must be an integer; {remedy}")
        if isinstance(value, Number) and value.low_bits and value.literal is None:
            return self.space.positions.tamed(self.graph.cast(value.low_bits(), INT64))
        return self.space.positions.tamed(self.convert(value, INT64).node)

    def _test(self, name: str, values: Sequence[Value], dtype: DType) -> Value:
        """A test of a position is written as a subscript is, so that it can prove one in range."""
        numbers = [value for value in values if isinstance(value, Number)]
        if not any(number.is_counted for number in numbers) or not all(map(_is_int64, values)):
            return super()._test(name, values, dtype)
        node = self.graph.node(Action.APPLY, BOOL, name, *map(self.position, values))
        is_number = len(numbers) == len(values)
        return self.numbers.of(node, is_counted=True) if is_number else Typed(node, BOOL)


def _is_int64(value: Value) -> bool:
    if isinstance(value, Typed):
        return value.kind == Kind.INTEGER and value.dtype is not UINT64
    return value.kind == Kind.INTEGER and (value.literal is None or value.bounds.fit(INT64))
