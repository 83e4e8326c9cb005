"""What the statistics and the fused row ops make of infinite, empty and offset rows."""

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

import opweave as ow
from runtime_support import COMPLEX, FLOATS


def call(op, values, dtype, **options):
    result = np.asarray(op(ow.asarray(np.array(values, dtype)), **options))
    return result.astype(complex if result.dtype.kind == "c" else float)


@pytest.mark.parametrize("dtype", FLOATS)
def test_logsumexp_of_infinite_and_empty_rows(dtype):
    rows = [[-inf, -inf], [-inf, 3], [inf, 1000], [inf, inf], [inf, -inf], [inf, nan], [-inf, nan]]
    assert_array_equal(call(ow.logsumexp, rows, dtype, axis=1), [-inf, 3, inf, inf, inf, nan, nan])
    assert_array_equal(call(ow.logsumexp, [[], []], dtype, axis=1), [-inf, -inf])


@pytest.mark.parametrize("dtype", FLOATS)
def test_softmax_of_masked_and_large_rows(dtype):
    rows = [[-inf, -4096], [4096, 0], [-inf, -inf], [inf, 0], [nan, 0]]
    undefined = [[nan, nan]] * 3
    assert_array_equal(call(ow.softmax, rows, dtype), [[0, 1], [1, 0], *undefined])
    assert_array_equal(call(ow.log_softmax, rows, dtype), [[-inf, 0], [0, -4096], *undefined])


@pytest.mark.parametrize("op", [ow.softmax, ow.log_softmax, ow.rms_norm, ow.layer_norm])
def test_empty_rows_stay_empty(op):
    assert op(ow.zeros((2, 0))).shape == (2, 0)


@pytest.mark.parametrize("op", [ow.rms_norm, ow.layer_norm])
def test_a_norm_of_float16_may_pass_the_largest_half_on_the_way(op):
    assert_array_equal(call(op, [[60000, -60000], [0, 0]], "float16"), [[1, -1], [0, 0]])


@pytest.mark.parametrize("op", [ow.var, ow.std])
@pytest.mark.parametrize("dtype", ["int8", *FLOATS, *COMPLEX])
def test_a_spread_without_degrees_of_freedom_is_nan(op, dtype):
    assert call(op, [1, 3], dtype) == 1
    for values, correction in [([], 0), ([1], 1), ([1, 3], 2), ([1, 3], 2.5)]:
        assert np.isnan(call(op, values, dtype, correction=correction))


@pytest.mark.parametrize(
    ("dtype", "offset"), [("float32", 1e6), ("float64", 1e15), ("int64", 1e15)]
)
def test_a_large_offset_does_not_cancel_the_variance(dtype, offset):
    assert call(ow.var, offset + np.arange(4), dtype) == 1.25


def test_layer_norm_ignores_a_large_offset():
    assert_allclose(call(ow.layer_norm, [1e6 - 1, 1e6 + 1], "float32", eps=0), [-1, 1])


def test_the_mean_of_integers_does_not_wrap():
    assert call(ow.mean, [2**62] * 4, "int64") == 2.0**62


@pytest.mark.parametrize("dtype", COMPLEX)
def test_the_parts_of_a_complex_mean_are_independent(dtype):
    means = call(ow.mean, [[complex(nan, 1), 3j], [complex(1, inf), 3]], dtype, axis=1)
    assert_array_equal([means.real, means.imag], [[nan, 2], [2, inf]])
    empty = call(ow.mean, [], dtype)
    assert np.isnan(empty.real) and np.isnan(empty.imag)
