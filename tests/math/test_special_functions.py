"""cbrt, exp2, erfinv, and the gamma and Bessel functions, where a random sample would miss."""

from math import inf, nan

import numpy as np
import pytest
from mpmath import mp

import opweave as ow
from chosen_points import REFERENCES, apply, around, assert_accurate, both_precisions
from opweave._testing import special_functions
from runtime_support import assert_same


@both_precisions
@pytest.mark.parametrize(
    ("name", "inputs", "results"),
    [
        ("exp2", [-0.0, inf, -inf, 1e30, -1e30], [1, inf, 0, inf, 0]),
        ("cbrt", [0, -0.0, inf, -inf], [0, -0.0, inf, -inf]),
        ("erfinv", [0, -0.0, 1, -1, 1.0001, -inf], [0, -0.0, inf, -inf, nan, nan]),
        ("lgamma", [1, 2, 0, -0.0, -1, -1e30, inf, -inf], [0, 0, *[inf] * 6]),
        ("digamma", [0, -0.0, -1, -1e30, inf, -inf], [-inf, inf, nan, nan, inf, nan]),
        ("i0", [0, -0.0, 1e30, inf, -inf], [1, 1, inf, inf, inf]),
        ("i1", [0, -0.0, -1e30, inf, -inf], [0, -0.0, -inf, inf, -inf]),
    ],
)
def test_zeros_poles_and_infinities(name, inputs, results, dtype):
    assert_same(apply(name, dtype, [*inputs, nan]), [*results, nan], dtype)


@both_precisions
def test_whole_powers_of_two_and_roots_of_cubes_are_exact(dtype):
    info = np.finfo(dtype)
    powers = np.arange(info.minexp - info.nmant, info.maxexp)
    assert_same(apply("exp2", dtype, powers), np.ldexp(1.0, powers), dtype)
    last = int(2 ** ((info.nmant + 1) / 3))
    for power in (0, -(-powers[0] // 3), (info.maxexp - info.nmant - 1) // 3):
        roots = np.arange(-last, last + 1)
        cubes = np.ldexp(roots**3, 3 * power)
        assert_same(apply("cbrt", dtype, cubes), np.ldexp(roots, power), dtype)


@both_precisions
@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("lgamma", [1, 2, 3, 2.0**23, 2.0**24, 2.0**52, 2.0**53, -0.5, -2.9999, -3.0001]),
        ("digamma", [1, 1.4616321449683623, 3, -2.9999, -3.0001]),
        ("i0", [2, -2]),
        ("i1", [2, -2]),
    ],
)
def test_positive_zeros_and_each_change_of_method(name, points, dtype):
    assert_accurate(name, dtype, around(points, dtype), ulp=1.5)


@both_precisions
def test_both_ends_of_the_range(dtype):
    info = np.finfo(dtype)
    tiny = around([5 * info.smallest_subnormal, info.tiny], dtype)
    for name in ("cbrt", "erfinv", "lgamma", "digamma", "i1"):
        assert_accurate(name, dtype, [*tiny, *-tiny], ulp=1.5)
    assert_accurate("erfinv", dtype, 1 - info.epsneg * np.arange(1, 9), ulp=1.5)


@both_precisions
@pytest.mark.parametrize("name", ["i0", "i1", "lgamma"])
def test_it_overflows_where_the_true_result_does(name, dtype):
    largest = float(np.finfo(dtype).max)
    low, high = mp.mpf(3), mp.mpf(largest)
    for _ in range(64):
        middle = mp.sqrt(low * high)
        low, high = (middle, high) if REFERENCES[name](middle) < largest else (low, middle)
    assert_accurate(name, dtype, around([float(low)], dtype), ulp=1.5)


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("lgamma", -12, 12),
        ("digamma", -12, 12),
        ("erfinv", -1, 1),
        ("i0", -40, 40),
        ("i1", -40, 40),
    ],
)
def test_the_generated_tests_know_more_digits_than_float64_has(name, low, high):
    x = np.random.default_rng(0).uniform(low, high, 50)
    found = getattr(special_functions, name)(x.astype(np.longdouble))
    with mp.workprec(100):
        for point, value in zip(x.tolist(), found, strict=True):
            truth = (REFERENCES.get(name) or getattr(mp, name))(mp.mpf(point))
            error = mp.mpf(float(value)) + float(value - float(value)) - truth
            assert abs(error) < 2.0**-56 * max(abs(truth), point < 0), point


@both_precisions
def test_slopes_that_a_plain_rule_would_lose(dtype):
    def slopes(op, x):
        result, pullback = ow.vjp(op, np.array(x, dtype))
        return pullback(np.ones_like(result))[0]

    info = np.finfo(dtype)
    assert slopes(ow.i1, [0, info.smallest_subnormal, -inf]).tolist() == [0.5, 0.5, inf]
    tail = (1 - np.geomspace(info.epsneg, 0.5, 30)).astype(dtype)
    with mp.workprec(100):
        expected = [float(mp.sqrt(mp.pi) / 2 * mp.exp(mp.erfinv(x) ** 2)) for x in tail.tolist()]
    np.testing.assert_allclose(slopes(ow.erfinv, tail), expected, rtol=4 * info.eps)
