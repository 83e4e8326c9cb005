"""The transcendental primitives at the points that a random sample would miss."""

import itertools
import math
import subprocess
import sys
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from mpmath import mp

import opweave as ow
from chosen_points import apply, around, assert_accurate, both_precisions
from runtime_support import assert_same

ROOT = Path(__file__).resolve().parents[2]


@cache
def hardest_angles(dtype):
    """For each exponent, the mantissa that comes nearest to a multiple of pi/2."""
    info = np.finfo(dtype)
    with mp.workprec(1400):
        one = 2**1300
        two_over_pi = int(2 / mp.pi * one)
    angles = []
    for exponent in range(-info.nmant, info.maxexp - info.nmant):
        # The best multipliers are the denominators of the continued fraction's convergents.
        divisor, rest = one, int(two_over_pi * Fraction(2) ** exponent) % one
        best, following = 0, 1
        while following < 2 ** (info.nmant + 1):
            best, following = following, divisor // rest * following + best
            divisor, rest = rest, divisor % rest
        angles.append(math.ldexp(best, exponent))
    return angles


def test_coefficients_are_what_the_script_derives():
    subprocess.run([sys.executable, "-B", ROOT / "scripts/coefficients.py", "--check"], check=True)


def test_the_search_finds_the_known_hardest_angle():
    assert math.ldexp(6381956970095103, 797) in hardest_angles("float64")


@both_precisions
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_nearest_to_multiples_of_half_pi(name, dtype):
    angles = np.array([*hardest_angles(dtype), float(np.finfo(dtype).max)])
    assert_accurate(name, dtype, angles * np.resize([1, 1, -1], angles.size))


@both_precisions
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_where_the_reduction_changes(name, dtype):
    odd_eighths = [(2 * k + 1) * math.pi / 4 for k in (0, 1, 2, 3, 83_000, 699_000_000_000)]
    assert_accurate(name, dtype, around([*odd_eighths, 2.0**17, 2.0**40], dtype))


@both_precisions
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_a_huge_angle_leaves_its_neighbours_alone(name, dtype):
    angles = np.random.default_rng(0).uniform(-1e5, 1e5, 100)
    angles[:4] = [0.0, -0.0, math.inf, math.nan]
    mixed = np.asarray(apply(name, dtype, np.insert(angles, 50, 1e30)))
    assert_same(apply(name, dtype, angles), np.delete(mixed, 50))


@both_precisions
@pytest.mark.parametrize("name", ["exp", "expm1"])
def test_exponentials_at_both_ends_of_the_range(name, dtype):
    info = np.finfo(dtype)
    overflow = [info.maxexp + step for step in (-0.5, 0, 0.25, 0.5, 1, 2)]
    underflow = [info.minexp, *(info.minexp - info.nmant + step for step in (1, 0, -1, -2))]
    saturation = [sign * (info.nmant + step) for sign in (1, -1) for step in (0.5, 1.5, 2, 2.5)]
    points = [power * math.log(2) for power in overflow + underflow + saturation]
    assert_accurate(name, dtype, around([*points, 105, -105, 750, -750, 1e9, -1e9], dtype))


@both_precisions
@pytest.mark.parametrize(
    ("name", "seams", "ulp"),
    [
        ("expm1", [2.0**-54, 2.0**-25, math.log(2) / 2, -math.log(2) / 2, -20, -40], 1),
        ("log", [0.5**0.5, 1, 2**0.5], 1),
        ("log1p", [0.5**0.5 - 1, 2**0.5 - 1, 2.0**-53, 2.0**-24, 2.0**24, 2.0**53, -0.999999], 1),
        ("tanh", [1, 9.01, 10, 19.06, 20], 1.25),
        ("asin", [0.5, -0.5, 1 - 2.0**-22], 1),
        ("acos", [0.5, -0.5, 1 - 2.0**-22, 2.0**-22 - 1], 1),
        ("atan", [0.5, 1, 2, 2.0**28, 2.0**57], 1),
        ("erf", [15 / 16, 3.92, 4, 5.92, 6], 1.25),
    ],
)
def test_both_sides_of_each_change_of_method(name, seams, ulp, dtype):
    assert_accurate(name, dtype, around(seams, dtype), ulp=ulp)


@both_precisions
@pytest.mark.parametrize(
    "name", ["expm1", "log", "log1p", "log2", "log10", "sin", "tan", "asin", "atan", "tanh", "erf"]
)
def test_subnormal_inputs(name, dtype):
    info = np.finfo(dtype)
    assert_accurate(name, dtype, around([5 * info.smallest_subnormal, info.tiny], dtype))


@both_precisions
def test_logarithms_of_powers_of_the_base_are_exact(dtype):
    info = np.finfo(dtype)
    twos = range(info.minexp - info.nmant, info.maxexp)
    assert_same(apply("log2", dtype, [2.0**n for n in twos]), twos, dtype)
    tens = range(math.ceil(math.log10(info.tiny)), math.ceil(math.log10(info.max)))
    assert_same(apply("log10", dtype, [float(f"1e{n}") for n in tens]), tens, dtype)


@both_precisions
def test_representable_powers_are_exact(dtype):
    info = np.finfo(dtype)
    limit = 2 ** (info.nmant + 1)
    cases = [(x, n, x**n) for x in range(-99, 100) for n in range(54) if abs(x**n) <= limit]
    cases += [(x**root, n / root, x**n) for x in range(1, 60) for root in (2, 4) for n in (1, 3)]
    cases += [(2, n, 2.0**n) for n in range(info.minexp - info.nmant, info.maxexp)]
    cases += [(x, 1, x) for x in (info.max, -info.max, info.smallest_subnormal, math.pi)]
    bases, exponents, powers = zip(*cases, strict=True)
    assert_same(apply("pow", dtype, bases, exponents), powers, dtype)


@both_precisions
def test_a_square_equals_the_product(dtype):
    x = np.random.default_rng(0).normal(size=1000).astype(dtype)
    assert_same(apply("pow", dtype, x, np.full(x.size, 2)), x * x)


@both_precisions
def test_powers_that_magnify_the_error_of_the_logarithm(dtype):
    info = np.finfo(dtype)
    bases = around([1, 1.001, 0.5**0.5, 2**0.5], dtype, steps=20).astype(float)
    bases = bases[bases != 1]
    for power in (info.maxexp, info.maxexp - 1, info.minexp, info.minexp - info.nmant):
        assert_accurate("pow", dtype, bases, power / np.log2(bases))


@both_precisions
def test_the_sign_of_a_power_with_a_huge_exponent(dtype):
    info = np.finfo(dtype)
    last_odd = 2 ** (info.nmant + 1) - 1
    exponents = [last_odd, -last_odd, last_odd + 1, info.max, last_odd / 2, info.smallest_subnormal]
    assert_same(apply("pow", dtype, [-1] * 6, exponents), [-1, -1, 1, 1, np.nan, np.nan], dtype)


@both_precisions
def test_atan2_at_every_pair_of_extreme_sizes(dtype):
    info = np.finfo(dtype)
    small = [info.smallest_subnormal * n for n in (1, 3, 1001)] + [info.tiny * 1.3]
    sizes = [*small, 1e-5, 1.7, 2.0**28, 3e8, 2.0**57, 2e17, info.max / 1.5, info.max]
    y, x = zip(*itertools.product(sizes, sizes + [-size for size in sizes]), strict=True)
    assert_accurate("atan2", dtype, y, x)


def apply_primitive(name, dtype, column):
    return np.asarray(getattr(ow.primitives, name)(np.array(column, dtype)))


@both_precisions
def test_erfc_over_its_whole_range(dtype):
    seams = around([0.5, -0.5, 3, 9.2, 10.05, 10.125, 26.55, 27.22, 27.25, -6, 1e-30], dtype)
    sample = np.random.default_rng(0).uniform([-6, 0, 0], [2, 10, 28], (300, 3)).ravel()
    assert_accurate("erfc", dtype, [*seams, *sample], compute=apply_primitive)
    limits = apply_primitive("erfc", dtype, [0.0, -0.0, 1e30, math.inf, -1e30, -math.inf, math.nan])
    np.testing.assert_array_equal(limits, [1, 1, 0, 0, 2, 2, math.nan])


@both_precisions
def test_ndtr_over_its_whole_range(dtype):
    seams = around([-4, 4, -12.9, -14.1, -14.25, -37.5, -38.4, -38.625, 1e-30, -1e-30], dtype)
    sample = np.random.default_rng(0).uniform([-2, -14, -39], [9, 0, 0], (300, 3)).ravel()
    assert_accurate("ndtr", dtype, [*seams, *sample], ulp=3, compute=apply_primitive)
    limits = apply_primitive("ndtr", dtype, [0.0, -0.0, 1e30, math.inf, -1e30, -math.inf, math.nan])
    np.testing.assert_array_equal(limits, [0.5, 0.5, 1, 1, 0, 0, math.nan])
