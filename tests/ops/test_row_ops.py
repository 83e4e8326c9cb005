"""Hard cases of the scans and the fused row ops."""

import math

import numpy as np
import pytest

import opweave as ow
from opweave import asarray as A
from runtime_support import COMPLEX, FLOATS, assert_same

# A long axis that is the only one, and the outer one of a few and of many rows.
COLUMNS = [1, 3, 40]


def in_columns(values, columns, dtype):
    return np.repeat(np.asarray(values, dtype)[:, None], columns, 1)


@pytest.mark.parametrize("columns", [1, 2])
def test_a_running_sum_of_float32_counts_past_its_precision(columns):
    ones = ow.broadcast_to(A(1, dtype="float32"), (2**24 + 1000, columns))
    assert_same(ow.cumulative_sum(ones, axis=0)[-1], [16778216] * columns, "float32")


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize(("dtype", "rtol"), [("float32", 2.0**-23), ("float64", 2.0**-42)])
def test_the_error_of_a_running_sum_stays_small(columns, dtype, rtol):
    x = np.full((2**21 // columns, columns), 0.1, dtype)
    expected = np.arange(1, len(x) + 1) * float(x[0, 0])
    np.testing.assert_allclose(ow.cumulative_sum(A(x), axis=0)[:, -1], expected, rtol)


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_running_sum_of_weights_never_steps_down(columns, dtype):
    rng = np.random.default_rng(0)
    shape = (400_000 // columns, columns)
    weights = (rng.random(shape) * (rng.random(shape) < 0.3)).astype(dtype)
    steps = np.diff(np.asarray(ow.cumulative_sum(A(weights), axis=0)), axis=0)
    assert (steps >= 0).all()
    assert not steps[weights[1:] == 0].any()


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("dtype", FLOATS)
def test_a_running_sum_keeps_the_sign_of_zero(columns, dtype):
    x = np.full((600, columns), -0.0, dtype)
    assert_same(ow.cumulative_sum(A(x), axis=0), x)


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("dtype", COMPLEX)
def test_a_scan_starts_with_its_first_element_as_it_is(columns, dtype):
    x = in_columns([complex(math.inf, -0.0)] * 40, columns, dtype)
    for scan in (ow.cumulative_sum, ow.cumulative_prod):
        assert_same(scan(A(x), axis=0)[0], x[0])


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("dtype", ["float32", "float64", *COMPLEX])
def test_a_zero_outlasts_later_factors_that_overflow_by_themselves(columns, dtype):
    x = in_columns(np.arange(300_000 // columns), columns, dtype)
    assert_same(ow.cumulative_prod(A(x), axis=0), np.zeros_like(x))
    assert_same(ow.prod(A(x), axis=0), np.zeros_like(x[0]))


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize(("dtype", "power"), [("float32", 100), ("float64", 1000)])
def test_a_product_that_stays_in_range_is_kept(columns, dtype, power):
    large, small = 2.0**power, 2.0**-power
    x = in_columns([small, *[large, large, small, small] * (70_000 // columns), 3], columns, dtype)
    assert_same(ow.cumulative_prod(A(x), axis=0), np.cumprod(x, 0))
    assert_same(ow.prod(A(x), axis=0), [3 * small] * columns, dtype)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("length", [0, 1, 3000])
def test_include_initial_starts_with_the_identity(axis, length):
    x = np.moveaxis(np.full((length, 150), -1, np.int8), 0, axis)
    for name in ("cumulative_sum", "cumulative_prod"):
        keywords = {"axis": axis, "include_initial": True}
        assert_same(getattr(ow, name)(A(x), **keywords), getattr(np, name)(x, **keywords))


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [("bool", 0, 1), ("int8", -128, 127), ("uint64", 0, 2**64 - 1), ("bfloat16", -np.inf, np.inf)],
)
def test_a_running_extreme_starts_from_the_far_end_of_its_dtype(dtype, low, high):
    for length in (0, 1):
        x = ow.ones(length, dtype=dtype)
        assert_same(ow.cumulative_max(x, include_initial=True), [low, 1][: length + 1], dtype)
        assert_same(ow.cumulative_min(x, include_initial=True), [high, 1][: length + 1], dtype)


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("dtype", FLOATS)
def test_a_running_extreme_orders_the_zeros_and_keeps_a_nan(columns, dtype):
    x = in_columns([-math.inf, -0.0, 0.0, -0.0, -math.nan, math.inf], columns, dtype)
    expected = in_columns([-math.inf, -0.0, 0.0, 0.0, math.nan, math.nan], columns, dtype)
    assert_same(ow.cumulative_max(A(x), axis=0), expected)
    assert_same(ow.cumulative_min(A(-x), axis=0), -expected)


@pytest.mark.parametrize("op", [ow.softmax, ow.layer_norm, ow.cumulative_sum])
@pytest.mark.parametrize("axis", [0, 1])
def test_out_may_be_the_input_or_its_transpose(op, axis):
    values = np.random.default_rng(0).standard_normal((300, 300), np.float32)
    expected = op(A(values), axis=axis)
    for view in (lambda x: x, lambda x: x.T):
        x = A(values.copy())
        assert_same(op(x, axis=axis, out=view(x)), expected)


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_bad_row_spoils_only_itself(dtype):
    rows = [[0, -math.inf, 0], [1, math.nan, 1], [-math.inf] * 3, [60000, 0, -60000]]
    expected = np.array([[0.5, 0, 0.5], [math.nan] * 3, [math.nan] * 3, [1, 0, 0]] * 50, dtype)
    x = np.array(rows * 50, dtype)
    assert_same(ow.softmax(A(x)), expected)
    assert_same(ow.softmax(A(x.T.copy()), axis=0), expected.T)
