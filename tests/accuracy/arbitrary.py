"""Runs an op's `reference` in arbitrary precision, with mpmath standing in for NumPy and SciPy.

mpmath has no signed zeros, so it is given only finite numbers that are not zero.
"""

import math
import operator
from types import FunctionType, SimpleNamespace

import ml_dtypes
import mpmath
import numpy as np
from mpmath import mp

_BITS = 128


def _real_or_nan(function):
    """Where mpmath would continue a real function into the complex plane."""

    def restricted(*arguments):
        result = function(*arguments)
        is_real = not any(isinstance(argument, mp.mpc) for argument in arguments)
        return mp.nan if is_real and isinstance(result, mp.mpc) else result

    return restricted


def _saturating(function):
    """mpmath overflows an int on the way to erfc(1e300), and takes long over exp(1e300)."""
    limit = 10**6
    return lambda x: function(x if isinstance(x, mp.mpc) else max(-limit, min(x, limit)))


def _logaddexp(x, y):
    return max(x, y) + mp.log1p(_exp(-abs(x - y)))


def _power(x, y):
    """By its logarithm, since mpmath would raise to a huge whole number by repeated squaring."""
    if isinstance(x, mp.mpc) or isinstance(y, mp.mpc):
        return mp.exp(y * mp.log(x))
    if x < 0:
        return _power(-x, y) * (1 if mp.isint(y / 2) else -1) if mp.isint(y) else mp.nan
    return _exp(y * mp.log(x))


def _with_fewer_bits(function):
    """For a slow function whose slope is never lost beside its value, unless `x` is large."""

    def quicker(x):
        if mp.isnan(x):
            return x
        with mpmath.workprec(min(mp.prec, 2 * _BITS + max(mp.mag(x), 0))):
            return function(x)

    return quicker


def _gammaln(x):
    return mp.inf if mp.isint(x) and x <= 0 else mp.loggamma(x).real


def _digamma(x):
    """mpmath would step up from a negative number one by one."""
    if x > 0:
        return mp.digamma(x)
    return mp.nan if mp.isint(x) else mp.digamma(1 - x) - mp.pi * mp.cospi(x) / mp.sinpi(x)


_exp, _erfc = _saturating(mp.exp), _saturating(mp.erfc)
_FUNCTIONS = {
    **{name: getattr(mp, name) for name in ("sin", "cos", "tan", "sqrt", "hypot", "sign")},
    **{name: getattr(mp, name) for name in ("log", "log10", "log1p", "conj", "isnan", "isinf")},
    **{name: _saturating(getattr(mp, name)) for name in ("exp", "expm1", "sinh", "cosh", "tanh")},
    **{
        prefix + name: getattr(mp, "a" + name)
        for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
        for prefix in ("a", "arc")
    },
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "abs": abs,
    "absolute": abs,
    "maximum": max,
    "minimum": min,
    "real": mp.re,
    "imag": mp.im,
    "isfinite": mp.isfinite,
    "iscomplexobj": lambda x: isinstance(x, mp.mpc),
    "result_type": lambda x: np.dtype(complex if isinstance(x, mp.mpc) else float),
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "exp2": _saturating(lambda x: mp.power(2, x)),
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "log2": lambda x: mp.log(x) / mp.ln2,
    "logaddexp": _logaddexp,
    "pow": _power,
    "power": _power,
    "where": lambda condition, chosen, other: chosen if condition else other,
}
_STAND_INS = {
    "np": SimpleNamespace(
        **{name: _real_or_nan(function) for name, function in _FUNCTIONS.items()},
        pi=mp.pi,
        inf=mp.inf,
        nan=mp.nan,
    ),
    "scipy": SimpleNamespace(
        special=SimpleNamespace(
            erf=_saturating(mp.erf),
            erfc=_erfc,
            erfinv=_with_fewer_bits(mp.erfinv),
            gammaln=_with_fewer_bits(_gammaln),
            digamma=_with_fewer_bits(_digamma),
            i0=_saturating(lambda x: mp.besseli(0, x)),
            i1=_saturating(lambda x: mp.besseli(1, x)),
            expit=lambda x: 1 / (1 + _exp(-x)),
            ndtr=lambda x: _erfc(-x / mp.sqrt(2)) / 2,
            log1p=_real_or_nan(mp.log1p),
            expm1=_saturating(mp.expm1),
        )
    ),
}


def true_values(op, operands):
    """The op's results in long double, or None if its reference asks for more than is here."""
    if op.reference is None or len(op.outputs) > 1:
        return None
    reference = FunctionType(op.reference.__code__, dict(_STAND_INS))
    results = []
    for numbers in zip(*(operand.tolist() for operand in operands), strict=True):
        with mpmath.workprec(_precision(numbers)):
            try:
                results.append(mp.convert(reference(**op.bind(*map(mp.convert, numbers)))))
            except ZeroDivisionError:
                results.append(mp.nan)
            except (AttributeError, TypeError):
                return None
    values = np.empty(len(results), np.clongdouble)
    values.real = [_long_double(result.real) for result in results]
    values.imag = [_long_double(result.imag) for result in results]
    return values if any(isinstance(result, mp.mpc) for result in results) else values.real


def true_slopes(op, numbers, moved=0):
    """The derivative for each operand, at numbers that are each `1 + moved` times those given."""
    reference = FunctionType(op.reference.__code__, dict(_STAND_INS))
    # A slope may be far smaller than the result, as in a tail or beside a minimum.
    with mpmath.workprec(_BITS + 5 * ml_dtypes.finfo(numbers.dtype).maxexp // 2):
        point = [mp.mpf(float(x)) * (1 + mp.mpf(float(m))) for x, m in np.broadcast(numbers, moved)]
        slopes = []
        for place, x in enumerate(point):
            step = mp.ldexp(min(abs(x), 1), -_BITS // 2 - 32)
            above, below = (
                reference(**op.bind(*point[:place], x + side, *point[place + 1 :]))
                for side in (step, -step)
            )
            slopes.append(_long_double(mp.convert(above - below) / (2 * step)))
    return np.array(slopes, np.longdouble)


def _precision(numbers):
    """mpmath's complex functions lose digits to cancellation, far from 1."""
    parts = [part for z in numbers if isinstance(z, complex) for part in (z.real, z.imag)]
    return _BITS + 2 * max((abs(math.frexp(part)[1]) for part in parts), default=0)


def _long_double(number):
    if not mp.isfinite(number):
        return float(number)
    fraction, exponent = mp.frexp(number)
    head = float(fraction)
    tail = float(fraction - head)
    return np.ldexp(np.longdouble(head) + tail, max(-16000, min(exponent, 16000)))
