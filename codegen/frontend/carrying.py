"""The type that a name keeps from one turn of a loop to the next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..ir import dtypes
from ..ir.bounds import PAST_64_BITS
from ..ir.builder import Builder
from ..ir.dtypes import FLOAT64, INT64, DType, Kind
from ..ir.graph import Level, Node
from ..ir.values import Number, Typed, Value, common_dtype


@dataclass(frozen=True)
class Carried:
    dtype: DType  # A number's has 64 bits.
    level: Level
    is_number: bool = False
    stands_alone: bool = False
    is_counted: bool = False
    may_wrap: bool = False  # Then a float goes along, for where the number meets one.

    @staticmethod
    def of(value: Value) -> "Carried":
        """It varies at least with the turn, so no call can check it beforehand."""
        if isinstance(value, Typed):
            return Carried(value.dtype, max(value.node.level, Level.ROW))
        dtype = dtypes.DEFAULTS[value.kind]
        level = value.in_dtype(FLOAT64 if value.kind == Kind.INTEGER else dtype).level
        may_wrap = value.kind == Kind.INTEGER and not value.bounds.fit(INT64)
        traits = value.stands_alone, value.is_counted, may_wrap
        return Carried(dtype, max(level, Level.ROW), True, *traits)

    def widened(self, value: Value, following: Value, level: Level) -> "Carried":
        """To hold what follows `value` too, in a loop whose end varies at that level."""
        other = Carried.of(following)
        level = max(self.level, other.level, level)
        if not (self.is_number and other.is_number):
            dtype = common_dtype([value, following])
            return Carried(dtype if self.is_number else dtypes.promote(self.dtype, dtype), level)
        dtype = dtypes.DEFAULTS[max(self.dtype.kind, other.dtype.kind)]
        return Carried(
            dtype,
            level,
            is_number=True,
            stands_alone=dtype.is_exact and (self.stands_alone or other.stands_alone),
            is_counted=self.is_counted or other.is_counted,
            may_wrap=dtype.is_exact and (self.may_wrap or other.may_wrap),
        )

    @property
    def kept(self) -> list[DType]:
        """For each of its variables."""
        return [self.dtype.computed_as] + [FLOAT64] * self.may_wrap

    def nodes(self, builder: Builder, value: Value) -> list[Node]:
        """What its variables hold for this value."""
        if not self.may_wrap:
            return [builder.convert(value, self.dtype).node]
        assert isinstance(value, Number)
        return [builder.numbers.low_bits(value), value.in_dtype(FLOAT64)]

    def value(self, builder: Builder, nodes: Sequence[Node]) -> Value:
        """The reverse."""
        if not self.is_number:
            return Typed(nodes[0], self.dtype)
        number = builder.numbers.of(nodes[0], is_counted=self.is_counted)
        number = replace(number, stands_alone=self.stands_alone)
        if not self.may_wrap:
            return number
        exactly, roughly = number.in_dtype, builder.numbers.of(nodes[1]).in_dtype
        return replace(
            number,
            in_dtype=lambda dtype: exactly(dtype) if dtype.is_exact else roughly(dtype),
            bounds=PAST_64_BITS,
        )
