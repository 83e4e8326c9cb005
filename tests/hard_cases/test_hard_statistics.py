"""Statistics and norms of rows on which the textbook formulas cancel or leave the range."""

from fractions import Fraction
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import opweave as ow

RAMP = np.array([1.0, 2.0, 3.0, 4.0])


def host(tensor):
    return np.asarray(tensor.to_device("cpu")).astype(np.longdouble)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("count", "value"), [(768, 12345.678), (1448, 1.81), (100, 1e-3), (7, 1e-25), (50_001, -3e38)]
)
def test_equal_elements_have_no_spread(put, count, value, dtype):
    x = put(np.full(count, value), dtype)
    assert not host(ow.layer_norm(x)).any()
    for op in (ow.var, ow.std):
        result, pullback = ow.vjp(op, x)
        assert result.item() == 0
        assert not host(pullback(1.0)[0]).any()


@pytest.mark.parametrize(("dtype", "offset"), [("float32", 1e6), ("float64", 1e15)])
@pytest.mark.parametrize("axis", [0, 1])
def test_an_offset_changes_nothing(put, dtype, offset, axis):
    x = put(np.random.default_rng(0).standard_normal((768, 20)) + offset, dtype)
    spread, tolerance = host(x) - offset, 8 * np.finfo(dtype).eps
    np.testing.assert_allclose(host(ow.var(x, axis=axis)), spread.var(axis), tolerance)
    np.testing.assert_allclose(host(ow.std(x, axis=axis)), spread.std(axis), tolerance)
    standard = (spread - spread.mean(axis, keepdims=True)) / spread.std(axis, keepdims=True)
    found = host(ow.layer_norm(x, eps=0, axis=axis))
    np.testing.assert_allclose(found, standard, tolerance, tolerance)


def test_nor_does_one_of_complex_numbers_or_of_large_integers(put):
    z = put(RAMP * (3 + 4j) + 1e7j, "complex64")
    assert ow.var(z).item() == 31.25
    for dtype, offset in [("int64", 2**62), ("int64", -(2**63)), ("uint64", 2**64 - 9)]:
        x = put([offset + n for n in range(4)], dtype)
        assert (ow.var(x).item(), ow.std(x).item()) == (1.25, 1.25**0.5)
    assert ow.var(put([-(2**63), 2**63 - 1], "int64")).item() == 2.0**126


@pytest.mark.parametrize(
    ("dtype", "scale"),
    [
        *(("float32", scale) for scale in (1e20, 1e-25, 8e37, 2.0**-149)),
        *(("float64", scale) for scale in (1e200, 1e-200, 4e307)),
        *((ow.bfloat16, scale) for scale in (2.0**100, 2.0**-100)),
    ],
)
@pytest.mark.parametrize("signs", [1, [1, -1, -1, 1]])
def test_a_scale_does_not_overflow_on_the_way(put, dtype, scale, signs):
    x = put(RAMP * signs * scale, dtype)
    exact, limits = host(x), ml_dtypes.finfo(dtype)
    tolerance = {"rtol": 4 * float(limits.eps), "atol": float(limits.smallest_subnormal)}
    np.testing.assert_allclose(host(ow.std(x)), exact.std(), **tolerance)
    if signs == 1:
        np.testing.assert_allclose(host(ow.mean(x)), exact.mean(), **tolerance)
    for eps in (0, 1e-5):
        standard = (exact - exact.mean()) / np.sqrt(exact.var() + eps)
        np.testing.assert_allclose(
            host(ow.rms_norm(x, eps=eps)), exact / np.sqrt(np.mean(exact**2) + eps), **tolerance
        )
        if scale > 1e-40 or eps == 0:
            np.testing.assert_allclose(host(ow.layer_norm(x, eps=eps)), standard, **tolerance)


def test_a_variance_fits_though_its_squares_do_not(put):
    x = put([3e19] + [0] * 99)
    np.testing.assert_allclose(ow.var(x).item(), float(Fraction(9e38) * 99 / 100**2), 1e-6)
    assert ow.mean(put([3e38 + 1j, 3e38 + 2j], "complex64")).item() == np.complex64(3e38 + 1.5j)


def test_the_forms_that_skip_nan_are_as_careful(put):
    assert np.nanstd(put([1.81] * 1448 + [np.nan])).item() == 0
    assert np.nanmean(put([3e38, 3e38, np.nan])).item() == pytest.approx(3e38, 1e-6)
    for scale in (1e20, 1e-25):
        assert np.nanstd(put([*RAMP * scale, np.nan])).item() / scale == pytest.approx(1.25**0.5)
    x = put([*np.random.default_rng(0).standard_normal(768) + 1e6, np.nan])
    assert np.nanvar(x).item() == pytest.approx(float(np.nanvar(host(x))), 1e-6)


def test_the_example_loss_does_not_cancel(put):
    fused_ops = ow.load(Path(__file__).parents[2] / "examples/fused_ops")
    loss = fused_ops.cross_entropy(put([1e8, 1e8]), put(0, "int64"))
    assert loss.item() == pytest.approx(np.log(2), 1e-6)
    y, _ = fused_ops.add_rms_norm(put(RAMP * 1e20), 0, 1)
    np.testing.assert_allclose(host(y), RAMP / 7.5**0.5, 1e-6)


def test_masks_multiply_and_add_as_in_numpy(put):
    a, b = np.array([0, 0, 1, 1], bool), np.array([0, 1, 0, 1], bool)
    for operate in (np.multiply, np.add):
        found = getattr(ow, operate.__name__)(put(a, bool), put(b, bool))
        assert (found.dtype, found.tolist()) == (ow.bool, operate(a, b).tolist())
    assert (put(a, bool) * put(b, bool) / True).tolist() == [0, 0, 0, 1]


def test_a_half_keeps_the_sign_of_a_nan(put):
    nans = put(np.array([0x7E00, 0xFE00] * 9, np.uint16).view(np.float16), "float16")
    assert ow.signbit(nans).tolist() == [False, True] * 9
    assert ow.copysign(1, nans).tolist() == [1, -1] * 9
    assert ow.signbit(ow.copysign(nans, -1)).tolist() == [True] * 18


@pytest.mark.parametrize("shape", [(4,), (4, 3), (4, 70), (100_000,)])
@pytest.mark.parametrize(
    ("dtype", "power"), [("float32", 100), ("float64", 1000), ("complex128", 1000)]
)
def test_a_running_product_comes_back_into_range(put, dtype, power, shape):
    for large, lost in [(2.0**power, np.inf), (2.0**-power, 0)]:
        factors = np.resize([large, large, 1 / large, 1 / large], shape[::-1]).T
        expected = np.resize([large, lost, large, 1], shape[::-1]).T
        found = ow.cumulative_prod(put(factors.copy(), dtype), axis=0).to_device("cpu")
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("count", [1, 7, 400])
@pytest.mark.parametrize("axis", [0, 1])
def test_rare_rows_among_many_short_ones(put, count, axis):
    rows = np.resize(np.float32([1, 2, 6]), (20_000, 3))
    rare = np.linspace(0, len(rows) - 1, count).astype(int)
    rows[rare] += 1e7
    x = put(np.ascontiguousarray(np.moveaxis(rows, 1, axis)), "float32")
    np.testing.assert_allclose(host(ow.var(x, axis=axis)), 14 / 3, 1e-6)
    found = np.moveaxis(host(ow.layer_norm(x, eps=0, axis=axis)), axis, 1)
    np.testing.assert_allclose(found, np.resize([-2, -1, 3], rows.shape) / (14 / 3) ** 0.5, 1e-5)
