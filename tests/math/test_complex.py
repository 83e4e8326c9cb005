"""Complex functions against mpmath, where they are hard: on cuts, and at the ends of the range."""

import itertools

import mpmath
import numpy as np
import pytest
from described import OPS

import opweave as ow
from runtime_support import COMPLEX

IN_MPMATH = """sqrt exp expm1 log log1p log10 sign
    sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"""
TRUTHS = {name: getattr(mpmath, name) for name in IN_MPMATH.split()}
TRUTHS |= {"abs": abs, "log2": lambda z: mpmath.log(z, 2), "reciprocal": lambda z: 1 / z}
GROWING = {"exp": 1, "expm1": 1, "sinh": 1, "cosh": 1, "tanh": 1, "sin": 1j, "cos": 1j, "tan": 1j}

# Points on each cut, and the direction across it.
NEGATIVE_AXIS = ([-1e30, -2.5, -1, -0.25, -1e-30], 1j)
BEYOND_ONE = [-1e30, -2.5, -1 - 2**-20, 1 + 2**-20, 2.5, 1e30]
CUTS = {
    **dict.fromkeys(["sqrt", "log", "log2", "log10"], NEGATIVE_AXIS),
    **dict.fromkeys(["asin", "acos", "atanh"], (BEYOND_ONE, 1j)),
    **dict.fromkeys(["asinh", "atan"], ([1j * y for y in BEYOND_ONE], 1)),
    "log1p": (BEYOND_ONE[:3], 1j),
    "acosh": ([*BEYOND_ONE[:3], -0.25, 0.25, 1 - 2**-20], 1j),
}


def assert_within_bound(name, z, result, truth):
    """In units of the last place of the magnitude. A part beyond the range must be infinite."""
    limits = np.finfo(result.dtype)
    parts = [(result.real, mpmath.re(truth)), (result.imag, mpmath.im(truth))]
    ceiling = mpmath.ldexp(1, int(limits.maxexp))
    if any(abs(true) >= ceiling for _, true in parts):
        for got, true in parts:
            if abs(true) >= ceiling:
                assert got == mpmath.sign(true) * np.inf, (z, result)
            else:
                assert abs(float(got) - true) <= 16 * float(limits.eps) * abs(true), (z, result)
        return
    _, exponent = mpmath.frexp(max(abs(truth), float(limits.smallest_normal)))
    unit = mpmath.ldexp(float(limits.eps), exponent - 1)
    error = mpmath.hypot(*(min(max(float(got), -ceiling), ceiling) - true for got, true in parts))
    assert error <= OPS[name].tolerance[z.dtype.name].ulp * unit, (z, result, float(error / unit))


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("name", CUTS)
def test_the_sign_of_zero_picks_the_side_of_a_cut(name, dtype):
    points, across = CUTS[name]
    for side in (1, -1):
        z = np.array(points, dtype)
        (z.imag if across == 1j else z.real)[...] = side * 0.0
        with mpmath.workdps(200):
            for point, result in zip(z, np.asarray(getattr(ow, name)(ow.asarray(z))), strict=True):
                beside = mpmath.mpc(complex(point)) + side * across * mpmath.mpf("1e-80")
                assert_within_bound(name, point, result, TRUTHS[name](beside))


def hard_points(name, dtype):
    limits = np.finfo(dtype)
    tiny, largest, eps = map(float, (limits.smallest_subnormal, limits.max, limits.eps))
    sizes = [3 * tiny, tiny**0.5, 0.3, 1 - eps, 1, 7, 3e9, 2 * largest**0.5, 0.9 * largest]
    # Where the exponential overflows but its product with a sine does not.
    growths = [*sizes[:6], 30, np.log(largest) + 0.3, 1.5 * np.log(largest)]
    pairs = np.array(list(itertools.product(growths if name in GROWING else sizes, sizes)))
    random = np.random.default_rng(0)
    pairs *= random.choice([-1, 1], pairs.shape)
    if GROWING.get(name) == 1j:
        pairs = pairs[:, ::-1]
    circle = np.exp(1j * random.uniform(-np.pi, np.pi, 8))
    return np.concatenate([pairs.copy().view(complex)[:, 0], circle, circle - 1]).astype(dtype)


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("name", TRUTHS)
def test_extreme_parts_neither_overflow_nor_cancel(name, dtype):
    z = hard_points(name, dtype)
    for point, result in zip(z, np.asarray(getattr(ow, name)(ow.asarray(z))), strict=True):
        # mpmath's own formulas cancel, by up to the square of a part's size.
        exponents = np.frexp([point.real, point.imag])[1]
        with mpmath.workprec(120 + 2 * int(np.abs(exponents).max())):
            assert_within_bound(name, point, result, TRUTHS[name](mpmath.mpc(complex(point))))


@pytest.mark.parametrize(
    ("name", "z"),
    [
        ("log", 0.6 + 0.8j),
        ("log", 1 + 1e-100j),
        ("log1p", 1e-30 + 1e-10j),
        ("expm1", 1e-30 + 1e-10j),
        ("sqrt", -4 + 1e-200j),
        ("asin", 0.5 + 1e-200j),
        ("acos", 2 + 1e-200j),
        ("atanh", 1e-200 + 3j),
        ("atanh", 1e200 + 1j),
        ("tanh", 300 + 1j),
    ],
)
def test_a_part_far_smaller_than_the_other_is_accurate_too(name, z):
    result = complex(np.asarray(getattr(ow, name)(ow.asarray(z))))
    with mpmath.workprec(1600):
        truth = complex(TRUTHS[name](mpmath.mpc(z)))
    assert result.real == pytest.approx(truth.real, rel=1e-15, abs=0)
    assert result.imag == pytest.approx(truth.imag, rel=1e-15, abs=0)


@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_powers(dtype):
    def power(base, exponent):
        return complex(np.asarray(ow.asarray(base, dtype=dtype) ** exponent))

    assert power(1j, 2) == -1
    assert power(2 + 1j, 5) == -38 + 41j
    assert power(1 + 1j, -4) == -0.25
    assert power(1j, 127) == -1j
    assert power(0, 2.5) == power(0, 2) == power(0, 1 + 1j) == 0
    assert power(0, 0) == power(np.nan, 0) == 1
    assert power(complex(-4, 0.0), 0.5) == pytest.approx(2j)
    assert power(complex(-4, -0.0), 0.5) == pytest.approx(-2j)
    # The positive power overflows on the way to this one.
    assert power(2.0**100, -11) == 0
