"""Loops, choices and assertions against plain Python."""

import math

import numpy as np
import pytest
from scipy import special

import opweave as ow
from opweave._testing.targets import to_array, to_tensor
from runtime_support import each_device

pytestmark = pytest.mark.xdist_group("language")


@each_device
def test_each_element_makes_its_own_turns(language, device):
    def collatz(n, limit):
        for turn in range(min(limit, 200) if n > 0 else 0):
            if n == 1:
                return turn, n
            n = 3 * n + 1 if n % 2 else n // 2
        return 0, n

    n, limit = np.arange(-3, 130), np.array([[-1], [0], [7], [2**62]])
    found = language.collatz(to_tensor(n, device), to_tensor(limit, device))
    np.testing.assert_array_equal(list(map(to_array, found)), np.vectorize(collatz)(n, limit))


@pytest.mark.parametrize("steps", [-1, 0, 1, 300])
def test_mandelbrot(loop_ops, steps):
    def escape(re, im):
        x, y = re, im
        for taken in range(steps):
            if x * x + y * y > 4:
                return taken
            x, y = x * x - y * y + re, 2 * x * y + im
        return max(steps, 0)

    re, im = np.linspace(-2.2, 0.7, 67), np.linspace(-1.2, 1.2, 11)[:, None]
    assert loop_ops.mandelbrot(re, im, steps).tolist() == np.vectorize(escape)(re, im).tolist()


def test_keplers_equation_holds_and_so_does_its_derivative(loop_ops):
    mean, eccentricity = np.random.default_rng(0).uniform(0, [[6], [0.8]], (2, 70))
    anomaly, pullback = ow.vjp(loop_ops.kepler, mean, eccentricity)
    np.testing.assert_allclose(anomaly - eccentricity * np.sin(anomaly), mean, atol=1e-14)
    slope = 1 / (1 - eccentricity * np.cos(anomaly))
    np.testing.assert_allclose(pullback(np.ones(70)), [slope, slope * np.sin(anomaly)], atol=1e-12)


def test_lambert_w_stops_where_it_has_converged(loop_ops):
    x = np.logspace(-8, 2, 70)
    w, pullback = ow.vjp(loop_ops.lambert_w, x, steps=10**15)
    np.testing.assert_allclose(w, special.lambertw(x).real, rtol=1e-14)
    np.testing.assert_allclose(pullback(np.ones(70))[0], w / (x * (1 + w)), rtol=1e-14)


def test_a_carried_integer_that_leaves_64_bits_is_still_right_beside_a_float(language):
    x = np.array([-2.0, 0.5, 30.0])
    expected = sum(x**k / float(math.factorial(k)) for k in range(40))
    np.testing.assert_allclose(language.series(x, 40), expected, rtol=1e-13)


def test_a_loop_that_reads_a_tensor(language):
    coefficients, t = np.random.default_rng(0).normal(size=(5, 23)), np.linspace(-1, 1, 5)
    value, pullback = ow.vjp(language.horner, coefficients, t)
    np.testing.assert_allclose(value, list(map(np.polyval, coefficients, t)))
    for_coefficients, for_t = pullback(np.ones(5))
    np.testing.assert_allclose(for_coefficients, np.vander(t, 23))
    np.testing.assert_allclose(for_t, list(map(np.polyval, map(np.polyder, coefficients), t)))


@each_device
def test_a_loop_with_totals_in_both_kinds_of_formula(language, device):
    x = np.random.default_rng(0).random((40, 19))
    descending = -np.sort(-x)
    level = ((descending.cumsum(-1) - 1) / np.arange(1, 20)).max(-1, keepdims=True)
    for op, dtype, error in (language.threshold, "d", 1e-11), (language.sparsemax, "f", 2e-5):
        found = to_array(op(to_tensor(x.astype(dtype), device)))
        np.testing.assert_allclose(found, np.maximum(x - level, 0), atol=error)


def test_the_side_that_is_ruled_out_raises_nothing(language):
    empty = np.zeros((2, 0), np.float32)
    assert language.reduced(empty, "sum", scale=-1).tolist() == [0, 0]
    with pytest.raises(ValueError, match="rows are empty"):
        language.reduced(empty, "max")
    with pytest.raises(ValueError, match="mode must be 'sum' or 'max'"):
        language.reduced(empty, "mean")


@each_device
def test_a_failed_assertion_leaves_out_untouched(language, device):
    x, out = (to_tensor(np.ones(shape, np.float32), device) for shape in [(2, 3), 2])
    with pytest.raises(ValueError, match=r"^reduced: a maximum needs a positive scale$"):
        language.reduced(x, "max", scale=0, out=out)
    assert to_array(out).tolist() == [1, 1]
    assert language.reduced(x[:0], "max", scale=0).shape == (0,)


def test_a_loop_refuses_a_number_only_if_a_turn_needs_it(language):
    x = np.ones(1, np.uint8)
    assert language.capped(x) == 21
    assert language.capped(x, caps=True, steps=0) == 1
    assert language.capped(x, 7, caps=True) == 7
    with pytest.raises(OverflowError, match="'limit' is out of range for uint8"):
        language.capped(x, caps=True)


def test_an_extreme_of_what_a_loop_carries(language):
    x = np.array([[3.0, 5.0], [0.5, 0.25]])
    assert language.settled(x).tolist() == [[0.375, 0.625], [0.5, 0.25]]
    assert language.settled(x, "sum").tolist() == [[0.1875, 0.3125], [0.5, 0.25]]


def test_an_assertion_in_a_loop_counts_only_if_a_turn_is_made(language):
    x, end = np.ones(1, np.float32), np.int32(4)
    assert language.strides(x, end, rounds=0, rate=0).tolist() == [3]
    with pytest.raises(ValueError, match="the rate must not be 0"):
        language.strides(x, end, rounds=1, rate=0)
