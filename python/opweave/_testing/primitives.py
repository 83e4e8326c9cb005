"""The primitives and reductions of formulas, as functions of NumPy arrays of one dtype."""

import ctypes
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from . import special_functions
from .dtypes import Array, is_exact, wider

Function = Callable[..., Any]


def _rounded_once(function: Function) -> Function:
    """Computed in a wider dtype, and so as close as the kernels' own result can be."""

    def rounded(*arrays: Array) -> Array:
        dtype = arrays[0].dtype
        return np.asarray(function(*(array.astype(wider(dtype)) for array in arrays))).astype(dtype)

    return rounded


def _special(function: Function) -> Function:
    def rounded(*arrays: Array) -> Array:
        return np.asarray(function(*map(np.longdouble, arrays))).astype(arrays[0].dtype)

    return rounded


def _elementwise(function: Function, *arrays: Array) -> Array:
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays)).astype(arrays[0].dtype)


@cache
def _c_fma(code: str) -> Function:
    number = ctypes.c_float if code == "f" else ctypes.c_double
    prototype = ctypes.CFUNCTYPE(number, number, number, number)
    return prototype(("fmaf" if code == "f" else "fma", ctypes.CDLL(None)))


def _fma(x: Array, y: Array, z: Array) -> Array:
    """NumPy has none, so it is the C library's."""
    if x.dtype == np.longdouble:
        return np.asarray(x * y + z)
    return _elementwise(_c_fma(x.dtype.char), x, y, z)


def _binade(x: Array) -> Array:
    smallest = np.finfo(x.dtype).smallest_normal
    size = np.clip(np.nan_to_num(np.abs(x), nan=np.inf), smallest, 1 / smallest)
    return np.asarray(np.ldexp(x.dtype.type(0.5), np.frexp(size)[1]))


def _floor_divide(x: Array, y: Array) -> Array:
    if is_exact(x.dtype):
        return np.asarray(x // y)
    # Where the quotient is too large to have a fraction, or an operand is infinite, it stands.
    has_fraction = (np.abs(x / y) <= 2 / np.finfo(x.dtype).eps) & np.isfinite(y)
    return np.where(has_fraction, _rounded_once(np.floor_divide)(x, y), x / y)


def _power(x: Array, y: Array) -> Array:
    if not is_exact(x.dtype):
        return np.asarray(_rounded_once(np.power)(x, y))
    survives = (y >= 0) | (np.abs(x) == 1)
    return np.where(survives, np.power(x, np.where(y < 0, y & 1, y)), x.dtype.type(0))


def _multiply_high(x: Array, y: Array) -> Array:
    return _elementwise(lambda first, second: int(first) * int(second) >> 64, x, y)


def _extreme(choose: Function) -> Function:
    """As `choose`, with -0 below +0."""

    def chosen(x: Array, y: Array) -> Array:
        if is_exact(x.dtype):
            return np.asarray(choose(x, y))
        sign = choose(np.copysign(1, x), np.copysign(1, y))
        return np.where(x == y, np.copysign(x, sign), choose(x, y))

    return chosen


def _complex(real: Array, imag: Array) -> Array:
    shape = np.broadcast_shapes(real.shape, imag.shape)
    number = np.empty(shape, np.promote_types(real.dtype, np.complex64))
    number.real, number.imag = real, imag
    return number


def _from_numpy(names: str, wrap: Callable[[Function], Function] = lambda f: f) -> dict[str, Any]:
    return {name: wrap(getattr(np, name)) for name in names.split()}


# Bools and integers become floats first.
ON_FLOATS: dict[str, Function] = {
    **_from_numpy("copysign signbit floor ceil trunc nextafter sqrt"),
    **_from_numpy("exp expm1 log log1p log2 log10 sin cos tan tanh", _rounded_once),
    **_from_numpy("asin acos atan atan2 exp2 cbrt", _rounded_once),
    **{
        name: _special(getattr(special_functions, name))
        for name in ("ndtr", "erfinv", "lgamma", "digamma", "polygamma", "i0", "i1")
    },
    "round": np.rint,
    "fma": _fma,
    "binade": _binade,
    "complex": _complex,
    "erf": lambda x: _elementwise(math.erf, x),
    "erfc": lambda x: _elementwise(math.erfc, x),
}
ON_COMPLEX: dict[str, Function] = {
    **_from_numpy("add subtract multiply divide negative positive equal not_equal real imag"),
}
TESTS = _from_numpy("less less_equal greater greater_equal equal not_equal signbit")
PRIMITIVES: dict[str, Function] = {
    **ON_FLOATS,
    **ON_COMPLEX,
    **TESTS,
    **_from_numpy("abs remainder bitwise_and bitwise_or bitwise_xor bitwise_invert"),
    **_from_numpy("bitwise_left_shift bitwise_right_shift"),
    **_from_numpy("maximum minimum", _extreme),
    "floor_divide": _floor_divide,
    "pow": _power,
    "multiply_high": _multiply_high,
}


def _row_extreme(choose: np.ufunc) -> Function:
    """An empty row gives the far end of the dtype's range."""

    def extreme(rows: Array) -> Array:
        ends: Any = (-np.inf, np.inf) if rows.dtype.kind == "f" else (False, True)
        if rows.dtype.kind in "iu":
            ends = np.iinfo(rows.dtype).min, np.iinfo(rows.dtype).max
        found = choose.reduce(rows, -1, keepdims=True, initial=ends[choose is np.minimum])
        if is_exact(rows.dtype):
            return np.asarray(found)
        signs = np.where(rows == 0, np.copysign(1, rows), np.sign(rows))
        sign = choose.reduce(signs, -1, keepdims=True, initial=ends[choose is np.minimum])
        return np.asarray(np.where(found == 0, np.copysign(found, sign), found))

    return extreme


def _running_extreme(choose: np.ufunc) -> Function:
    def running(rows: Array) -> Array:
        found = choose.accumulate(rows, -1)
        if is_exact(rows.dtype):
            return np.asarray(found)
        return np.asarray(np.copysign(found, choose.accumulate(np.copysign(1, rows), -1)))

    return running


def _along_rows(function: Function) -> Function:
    return lambda rows: function(rows, axis=-1, keepdims=True)


def _position(function: Function) -> Function:
    """An op takes empty rows only if no result depends on this."""
    find = _along_rows(function)
    return lambda rows: find(rows if rows.shape[-1] else np.zeros((*rows.shape[:-1], 1)))


def _total(function: Function) -> Function:
    return lambda rows: (function if is_exact(rows.dtype) else _rounded_once(function))(rows)


FOLDS: dict[str, Function] = {
    **_from_numpy("sum prod", lambda function: _total(_along_rows(function))),
    **_from_numpy("any all", _along_rows),
    **_from_numpy("argmax argmin", _position),
    "max": _row_extreme(np.maximum),
    "min": _row_extreme(np.minimum),
}
SCANS: dict[str, Function] = {
    "cumulative_sum": _total(lambda rows: np.cumsum(rows, -1)),
    "cumulative_prod": _total(lambda rows: np.cumprod(rows, -1)),
    "cumulative_max": _running_extreme(np.maximum),
    "cumulative_min": _running_extreme(np.minimum),
}
