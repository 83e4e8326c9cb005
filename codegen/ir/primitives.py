"""What formulas are made of, besides other ops: the functions of csrc/math, and reductions."""

import math
from dataclasses import dataclass
from enum import Enum, auto

from .dtypes import ALL, BOOL, COMPLEX, FLOATS, INT64, SETS, UINT64, DType

_INTEGERS, _REAL, _NUMERIC = SETS["integers"], SETS["real"], SETS["numeric"]
_WIDE = (INT64, UINT64)
_NARROW = tuple(dtype for dtype in _INTEGERS if dtype not in _WIDE)
_BITS = (BOOL, *_INTEGERS)
_ORDERED = (BOOL, *_REAL)


class Gives(Enum):
    SAME = auto()
    BOOL = auto()
    REAL = auto()
    COMPLEX = auto()


@dataclass(frozen=True)
class Primitive:
    parameters: str
    takes: tuple[DType, ...]  # If only floats, then integers are converted, as NumPy does.
    meaning: str
    gives: Gives = Gives.SAME
    is_costly: bool = False  # Worth keeping from one pass along a row to the next.
    path_for: tuple[DType, ...] = ()  # These have rare, slow inputs. See csrc/math/paths.h.
    constant_helps: tuple[DType, ...] = ()  # These are quicker if the last operand is fixed.
    keeps_half: bool = False  # It works at a half dtype's own precision.
    # It tests no real operand by itself. GCC leaves a loop scalar that tests a fixed value.
    takes_fixed: bool = False
    is_modular: bool = False  # An integer operand may be off by 2**64.


def _approximated(parameters: str, meaning: str, *, path_for: tuple[DType, ...] = ()) -> Primitive:
    return Primitive(parameters, FLOATS, meaning, is_costly=True, path_for=path_for)


PRIMITIVES = {
    "add": Primitive("x, y", _NUMERIC, "`x + y`", takes_fixed=True, is_modular=True),
    "subtract": Primitive("x, y", _NUMERIC, "`x - y`", takes_fixed=True, is_modular=True),
    "multiply": Primitive("x, y", _NUMERIC, "`x * y`", takes_fixed=True, is_modular=True),
    "divide": Primitive("x, y", FLOATS + COMPLEX, "`x / y`", is_costly=True, takes_fixed=True),
    "negative": Primitive("x", _NUMERIC, "`-x`"),
    "positive": Primitive("x", _NUMERIC, "`+x`"),
    "floor_divide": Primitive(
        "x, y", _REAL, "`x // y`", is_costly=True, path_for=_WIDE, constant_helps=_NARROW
    ),
    "remainder": Primitive(
        "x, y", _REAL, "`x % y`", is_costly=True, path_for=_WIDE + FLOATS, constant_helps=_NARROW
    ),
    "pow": Primitive(
        "x, y", _REAL, "`x ** y`", is_costly=True, path_for=_INTEGERS, constant_helps=_REAL
    ),
    "less": Primitive("x, y", _ORDERED, "`x < y`", Gives.BOOL, takes_fixed=True),
    "less_equal": Primitive("x, y", _ORDERED, "`x <= y`", Gives.BOOL, takes_fixed=True),
    "equal": Primitive("x, y", ALL, "`x == y`", Gives.BOOL, takes_fixed=True),
    "not_equal": Primitive("x, y", ALL, "`x != y`", Gives.BOOL, takes_fixed=True),
    "bitwise_and": Primitive("x, y", _BITS, "`x & y`", is_modular=True),
    "bitwise_or": Primitive("x, y", _BITS, "`x | y`", is_modular=True),
    "bitwise_xor": Primitive("x, y", _BITS, "`x ^ y`", is_modular=True),
    "bitwise_invert": Primitive("x", _BITS, "`~x`"),
    "bitwise_left_shift": Primitive("x, y", _INTEGERS, "`x << y`", is_modular=True),
    "bitwise_right_shift": Primitive("x, y", _INTEGERS, "`x >> y`", is_modular=True),
    "multiply_high": Primitive("x, y", (UINT64,), "The upper 64 bits of the whole product"),
    "where": Primitive(
        "condition, x, y", ALL, "`x` where the bool `condition` holds, else `y`", takes_fixed=True
    ),
    "maximum": Primitive("x, y", _ORDERED, "The larger, or NaN if either is. -0 is below +0"),
    "minimum": Primitive("x, y", _ORDERED, "The smaller, likewise"),
    "abs": Primitive("x", _REAL, "The magnitude"),
    "copysign": Primitive("x, y", FLOATS, "The magnitude of `x` with the sign of `y`"),
    "signbit": Primitive("x", FLOATS, "Whether the sign bit is set", Gives.BOOL),
    "floor": Primitive("x", FLOATS, "Rounded down"),
    "ceil": Primitive("x", FLOATS, "Rounded up"),
    "trunc": Primitive("x", FLOATS, "Rounded toward zero"),
    "round": Primitive("x", FLOATS, "Rounded to the nearest integer, ties to even"),
    "nextafter": Primitive("x, y", FLOATS, "The float next to `x`, toward `y`", keeps_half=True),
    "binade": Primitive(
        "x",
        FLOATS,
        "The power of two at or below `abs(x)`, but never so far out as to be subnormal",
    ),
    "fma": Primitive("x, y, z", FLOATS, "`x * y + z`, rounded once", takes_fixed=True),
    "sqrt": Primitive("x", FLOATS, "The square root, correctly rounded", is_costly=True),
    "real": Primitive("z", COMPLEX, "The real part", Gives.REAL),
    "imag": Primitive("z", COMPLEX, "The imaginary part", Gives.REAL),
    "complex": Primitive("re, im", FLOATS, "The complex number with these parts", Gives.COMPLEX),
    "exp": _approximated("x", "e to the power `x`"),
    "exp2": _approximated("x", "2 to the power `x`"),
    "expm1": _approximated("x", "`exp(x) - 1`, accurate near 0"),
    "log": _approximated("x", "The natural logarithm"),
    "log1p": _approximated("x", "`log(1 + x)`, accurate near 0"),
    "log2": _approximated("x", "The logarithm to base 2"),
    "log10": _approximated("x", "The logarithm to base 10"),
    "sin": _approximated("x", "The sine", path_for=FLOATS),
    "cos": _approximated("x", "The cosine", path_for=FLOATS),
    "tan": _approximated("x", "The tangent", path_for=FLOATS),
    "asin": _approximated("x", "The inverse sine"),
    "acos": _approximated("x", "The inverse cosine"),
    "atan": _approximated("x", "The inverse tangent"),
    "atan2": _approximated("y, x", "The angle of the point (`x`, `y`)"),
    "tanh": _approximated("x", "The hyperbolic tangent"),
    "erf": _approximated("x", "The error function"),
    "erfc": _approximated("x", "`1 - erf(x)`, accurate for large `x`"),
    "ndtr": _approximated("x", "The standard normal distribution function, accurate in its tail"),
    "erfinv": _approximated("x", "The inverse of `erf`"),
    "cbrt": _approximated("x", "The real cube root"),
    "lgamma": _approximated("x", "The logarithm of the gamma function's magnitude"),
    "digamma": _approximated("x", "The derivative of `lgamma`"),
    "polygamma": _approximated(
        "order, x",
        "A derivative of `digamma`, of a whole order from 0 to 100. Only order 1 is vectorised",
        path_for=FLOATS,
    ),
    "i0": _approximated("x", "The modified Bessel function of the first kind and order 0"),
    "i1": _approximated("x", "The same, of order 1"),
}
# The IR gives each a key and a position. `takes` is here what it can give.
DRAWS = {
    "uniform": Primitive("seed", FLOATS, "A random number, at least 0 and below 1", is_costly=True),
    "normal": Primitive("seed", FLOATS, "A standard normal random number", is_costly=True),
    "random_bits": Primitive("seed", (UINT64,), "64 random bits", is_costly=True),
}
PRIMITIVES |= DRAWS


class Total(Enum):
    """The dtype of a reduction's result."""

    SAME = auto()
    WIDE = auto()  # 64 bits for bools and integers.
    MEAN = auto()  # float64 for bools and integers, and the total is divided by the count.
    TRUTH = auto()  # Bool, and so are the elements.
    POSITION = auto()


@dataclass(frozen=True)
class Reduction:
    fold: str  # A Reduction in csrc/core/kernel.h.
    total: Total
    meaning: str
    is_running: bool = False

    @property
    def finds_extreme(self) -> bool:
        return self.total in (Total.SAME, Total.POSITION)

    @property
    def takes(self) -> tuple[DType, ...]:
        return _ORDERED if self.finds_extreme else ALL


REDUCTIONS = {
    "sum": Reduction("sum", Total.WIDE, "The sum"),
    "prod": Reduction("prod", Total.WIDE, "The product"),
    "mean": Reduction("sum", Total.MEAN, "The sum divided by `count()`"),
    "max": Reduction("max", Total.SAME, "The largest element, or NaN if there is one"),
    "min": Reduction("min", Total.SAME, "The smallest, likewise"),
    "any": Reduction("max", Total.TRUTH, "Whether some element is not zero"),
    "all": Reduction("min", Total.TRUTH, "Whether no element is zero"),
    "argmax": Reduction("argmax", Total.POSITION, "The position of the first largest, or NaN"),
    "argmin": Reduction("argmin", Total.POSITION, "The position of the first smallest, or NaN"),
    "cumulative_sum": Reduction("sum", Total.WIDE, "The sum so far", is_running=True),
    "cumulative_prod": Reduction("prod", Total.WIDE, "The product so far", is_running=True),
    "cumulative_max": Reduction("max", Total.SAME, "The largest element so far", is_running=True),
    "cumulative_min": Reduction("min", Total.SAME, "The smallest so far", is_running=True),
}
# The primitive that does to two values what a fold does to a row.
PAIRWISE = {"max": "maximum", "min": "minimum"}
CONSTANTS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}
