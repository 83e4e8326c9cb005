"""Special functions in long double, which neither NumPy nor SciPy has.

They are plain series, and share nothing with the kernels' fitted polynomials.
"""

import math
import statistics
from collections.abc import Callable
from fractions import Fraction
from functools import cache, partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval

from .dtypes import Array

_ONE = np.longdouble(1)
_PI = 4 * np.arctan(_ONE)
_SHIFT = 10  # From here on, the terms that _bernoulli gives are enough.
_HIGHEST_ORDER = 100
# The zero of digamma, as a double and what that leaves.
_DIGAMMA_ROOT = 1.4616321449683622, np.longdouble("9.5499954299656977152e-17")


def lgamma(x: Array) -> Array:
    size = np.abs(x)
    far = np.where(size < _SHIFT, size + _SHIFT, size)
    skipped = math.prod(np.where(size < _SHIFT, size + k, 1) for k in range(_SHIFT))
    series = polyval(far**-2, [b / (k * (k - 1)) for k, b in _bernoulli().items()]) / far
    result = (far - 0.5) * np.log(far) - far + np.log(2 * _PI) / 2 + series - np.log(skipped)
    for zero in (1, 2):
        near = (size - zero) * polyval(size - zero, _taylor_terms(zero * _ONE, -1))
        result = np.where(np.abs(size - zero) <= 0.5, near + 0, result)
    reflected = -np.log(np.abs(x * np.sin(_PI * (x - np.rint(x))) / _PI)) - result
    return np.where(np.isinf(x), np.inf, np.where(x < 0, reflected, result))


def digamma(x: Array) -> Array:
    result = _shifted_digamma(np.where(x < 0, 1 - x, x))
    root, root_low = _DIGAMMA_ROOT
    gap = x - root - root_low
    near = gap * polyval(gap, _taylor_terms(root_low + root, 0))
    reflected = np.where(x == np.rint(x), np.nan, result - _PI / np.tan(_PI * (x - np.rint(x))))
    return np.asarray(
        np.select([x == 0, x < 0, np.abs(gap) < 0.5], [-1 / x, reflected, near], result)
    )


def polygamma(order: Array, x: Array) -> Array:
    is_valid = (order == np.rint(order)) & (order >= 1) & (order <= _HIGHEST_ORDER)
    n = np.where(is_valid, order, 1)
    sign, r = (-1) ** (n + 1), x - np.rint(x)
    across = _zeta(n + 1, 1 - r) - _zeta(n + 1, 1 - x)
    reflected = r ** -(n + 1) + _zeta(n + 1, 1 + r) + sign * across
    direct = x ** -(n + 1) + _zeta(n + 1, x + 1)  # The sign of a zero counts.
    total = np.where(x < 0, np.where((r == 0) & (sign < 0), np.nan, reflected), direct)
    factorials = np.cumprod(np.arange(1, _HIGHEST_ORDER + 1) * _ONE)
    result = np.where(is_valid, sign * factorials[n.astype(int) - 1] * total, np.nan)
    return np.where(order == 0, digamma(x), result)


def erfinv(x: Array) -> Array:
    """One step of Newton's method from Python's quantile of the normal distribution."""
    size = np.where(np.abs(x) < 1, np.abs(x), 0)
    quantile = np.vectorize(statistics.NormalDist().inv_cdf, otypes=[np.longdouble])
    y = -quantile(((1 - size) / 2).astype(float)) / math.sqrt(2)
    slope = 2 / np.sqrt(_PI) * np.exp(-y * y)
    # These are erf(y) / slope and 2 erfc(y) / slope, each where it converges quickly.
    series = y * polyval(2 * y * y, 1 / np.cumprod(np.arange(1, 70, 2) * _ONE))
    fraction = np.zeros_like(y)
    for k in range(100, -1, -1):
        fraction = (k / 2 or 1) / (np.maximum(y, 1) + fraction)
    step = np.where(y < 1.75, size / slope - series, fraction / 2 - (1 - size) / slope)
    outside = np.where(np.abs(x) == 1, np.inf, np.nan)
    return np.asarray(np.copysign(np.where(np.abs(x) < 1, y + step, outside), x))


def i0(x: Array) -> Array:
    return _bessel(0, np.abs(x))


def i1(x: Array) -> Array:
    return np.asarray(np.copysign(_bessel(1, np.abs(x)), x))


def ndtr(x: Array) -> Array:
    """Only as precise as a double, but SciPy's tail magnifies the rounding of its argument."""
    exact = np.clip(x, -40, 40) / -np.sqrt(2 * _ONE)
    t = exact.astype(np.float64)
    drift = np.where(t > 0, (t - exact) * (t + exact), 0)
    return np.asarray(np.vectorize(math.erfc, [float])(t) * (1 + drift) / 2)


_BY_SCIPY_NAME = {"gammaln": lgamma} | {f.__name__: f for f in (digamma, erfinv, i0, i1, ndtr)}


class WithLongDouble:
    """Stands for `scipy.special`, so that a reference can judge the last digits of a float64."""

    def __init__(self, module: ModuleType) -> None:
        self.module = module

    def __getattr__(self, name: str) -> Any:
        function = getattr(self.module, name)
        return (
            partial(_either, _BY_SCIPY_NAME[name], function) if name in _BY_SCIPY_NAME else function
        )


def _either(ours: Callable[[Array], Array], theirs: Callable[[Any], Any], x: Any) -> Any:
    return ours(np.asarray(x)) if np.result_type(x) == np.longdouble else theirs(x)


def _bessel(order: int, x: Array) -> Array:
    k = np.arange(1, 50) * _ONE
    series = polyval(x * x / 4, [1, *np.cumprod(1 / (k * (k + order)))]) * (x / 2) ** order
    ratios = ((2 * k - 1) ** 2 - 4 * order**2) / (8 * k)
    asymptote = polyval(1 / x, [1, *np.cumprod(ratios)]) * np.exp(x) / np.sqrt(2 * _PI * x)
    return np.where(x < 24, series, np.where(x == np.inf, np.inf, asymptote))


def _shifted_digamma(x: Array) -> Array:
    far = x + _SHIFT
    series = polyval(far**-2, [0, *(b / k for k, b in _bernoulli().items())])
    return np.asarray(np.log(far) - 0.5 / far - series - sum(1 / (x + k) for k in range(_SHIFT)))


def _zeta(power: Array, x: Array) -> Array:
    """The sum of (x + k) ** -power over all k >= 0, by Euler and Maclaurin's formula."""
    count = _SHIFT + int(np.max(power, initial=0))
    far = x + count
    series, factor = 1 / (power - 1) + 0.5 / far, 1 / (power - 1)
    for k, number in _bernoulli().items():
        factor = factor * (power + k - 3) * (power + k - 2) / (k * (k - 1) * far * far)
        series = series + number * factor
    return np.asarray(series * far ** (1 - power) + sum((x + k) ** -power for k in range(count)))


@cache
def _taylor_terms(zero: np.longdouble, order: int) -> Array:
    """About a zero of lgamma (order -1) or of digamma (order 0), from the first power on."""
    powers = np.arange(2, 64) * _ONE
    terms = (-1) ** powers * _zeta(powers, np.asarray(zero))
    return terms if order == 0 else np.append(_shifted_digamma(np.asarray(zero)), terms / powers)


@cache
def _bernoulli() -> dict[int, np.longdouble]:
    """The even Bernoulli numbers, by their index."""
    numbers = [Fraction(1)]
    for n in range(1, 25):
        numbers.append(
            -sum((math.comb(n + 1, k) * b for k, b in enumerate(numbers)), Fraction()) / (n + 1)
        )
    return {k: _ONE * numbers[k].numerator / numbers[k].denominator for k in range(2, 25, 2)}
