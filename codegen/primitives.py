"""What formulas are made of, besides operators and other ops."""

import math
from dataclasses import dataclass

from .dtypes import INT64, UINT64, DType, Kind


@dataclass(frozen=True)
class Reduction:
    combine: str  # A function in csrc/math.
    identity: int

    def result_dtype(self, dtype: DType) -> DType:
        if dtype.kind > Kind.INTEGER:
            return dtype
        return UINT64 if dtype.kind == Kind.INTEGER and not dtype.signed else INT64


REDUCTIONS = {"sum": Reduction(combine="add", identity=0)}
CONSTANTS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}
# For these, the nearest known name would be a misleading suggestion.
PLANNED = frozenset(
    ("all", "any", "argmax", "argmin", "complex", "index", "max", "mean", "min", "prod", "where")
)
