"""Reductions: result dtypes, special values, accuracy along every axis, and random layouts."""

import math

import numpy as np
import pytest

import opweave as ow
from opweave import asarray as A
from runtime_support import (
    COMPLEX,
    DTYPES,
    FLOATS,
    INTEGERS,
    SIGNED,
    UNSIGNED,
    assert_same,
    random_shape,
    scattered,
    small_integers,
)


def sum_dtype(dtype):
    return "uint64" if dtype in UNSIGNED else "int64" if dtype in ["bool", *SIGNED] else dtype


def exact_sum(x, **keywords):
    """Of small integers, which the widest floats add without error."""
    wide = x.astype(np.complex128 if x.dtype.name in COMPLEX else np.float64)
    with np.errstate(over="ignore"):
        return np.asarray(wide.sum(**keywords)).astype(sum_dtype(x.dtype.name))


def test_float32_counts_past_its_precision_along_the_outer_axis():
    x = ow.ones((2**24 + 1000, 2), dtype=ow.float32)
    assert_same(ow.sum(x, axis=0), [16778216, 16778216], "float32")


def test_small_integers_widen_before_they_are_added():
    assert_same(ow.sum(A([200, 200], dtype=ow.uint8)), 400, "uint64")
    assert_same(ow.sum(A([-128] * 1000, dtype=ow.int8)), -128_000, "int64")


def test_64_bit_sums_are_exact_and_wrap():
    assert ow.sum(A([2**62, 1, 2**61])).item() == 2**62 + 2**61 + 1
    assert ow.sum(A([2**63 - 1, 1])).item() == -(2**63)
    assert ow.sum(A([2**64 - 1, 3], dtype="uint64")).item() == 2


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((2**21,), 0), ((2**17, 17), 0), ((2**19, 3), 0), ((3, 2**19), 1), ((2**16, 16, 2), (0, 2))],
)
def test_the_error_does_not_grow_with_the_length(shape, axis):
    x = np.full(shape, 0.1, np.float32)
    expected = x.sum(axis, dtype=np.float64)
    np.testing.assert_allclose(ow.sum(A(x), axis=axis), expected, rtol=4 * 2.0**-23)


@pytest.mark.parametrize(("dtype", "expected"), [("float16", 5004), ("bfloat16", 4992)])
@pytest.mark.parametrize("columns", [1, 40])
def test_halves_add_in_float32_and_round_once(dtype, expected, columns):
    x = ow.ones((5003, columns), dtype=dtype)
    assert_same(ow.sum(x, axis=0), [expected] * columns, dtype)


def test_a_half_sum_may_pass_the_largest_half_on_the_way():
    assert ow.sum(A([60000, 60000, -60000], dtype="float16")).item() == 60000


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([1.5, 1.5], "int8", 2),
        ([100, 100], "int8", -56),
        ([300.0, math.nan], "uint8", 255),
        ([1, -1], "bool", True),
        ([0, 0], "bool", False),
        ([256] * 256, "bool", True),
        ([1 + 2**-12, -1], "float16", 0),
        ([2**62, 2**62], "float64", 2.0**63),
    ],
)
def test_dtype_converts_the_elements_first(values, dtype, expected):
    assert_same(ow.sum(A(values), dtype=dtype), expected, dtype)
    assert_same(ow.reduce_as(A(values), A(0), dtype=dtype), expected, dtype)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("position", [0, 500, 1002])
def test_nan_and_infinity_reach_the_total(dtype, position):
    x = np.ones((3, 1003), dtype)
    x[:, position] = [math.nan, math.inf, math.inf]
    x[2, 7] = -math.inf
    assert_same(ow.sum(A(x), axis=1), [math.nan, math.inf, math.nan], dtype)


@pytest.mark.parametrize(
    ("shape", "axis", "expected"),
    [((0, 2), 1, (0,)), ((2, 0), 1, (2,)), ((0, 0), None, ()), ((2**40, 0), None, ())],
)
def test_an_empty_sum_is_zero(shape, axis, expected):
    assert_same(ow.sum(ow.ones(shape), axis=axis), np.zeros(expected))


@pytest.mark.parametrize("dtype", DTYPES)
def test_summing_no_axes_still_gives_a_new_tensor_of_the_sum_dtype(dtype):
    x = np.ones((2, 3), dtype)
    for result in (ow.sum(A(x), axis=()), ow.reduce_as(A(x), A(x))):
        assert_same(result, np.ones((2, 3), sum_dtype(dtype)))
        assert not np.shares_memory(result, x)


def test_the_last_of_64_axes_can_be_summed():
    x = ow.ones((2, *[1] * 62, 3))
    assert_same(ow.sum(x, axis=63), np.full((2, *[1] * 62), 3.0))
    assert_same(ow.sum(x), 6.0)


@pytest.mark.parametrize("axis", [0, 1])
def test_out_may_be_part_of_the_input(axis):
    x = np.arange(300 * 300).reshape(300, 300)
    expected, tensor = x.sum(axis), A(x)
    assert_same(ow.sum(tensor, axis=axis, out=tensor[-1, ::-1]), expected)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_a_wider_out_does_not_change_the_sum(dtype):
    x = A(np.random.default_rng(0).standard_normal((20, 5000), np.float32))
    expected = np.asarray(ow.sum(x, axis=1)).astype(dtype)
    assert_same(ow.sum(x, axis=1, out=ow.zeros(20, dtype=dtype)), expected)


@pytest.mark.parametrize("axis", [0, 1, None])
def test_alignment_does_not_change_the_sum(axis):
    x = np.random.default_rng(0).standard_normal((203, 2500), np.float32)
    unaligned = np.ndarray(x.shape, x.dtype, np.zeros(x.nbytes + 1, np.uint8), 1)
    unaligned[...] = x
    assert_same(ow.sum(A(unaligned), axis=axis), ow.sum(A(x), axis=axis))


@pytest.mark.parametrize("seed", range(16))
def test_sum_over_random_axes_of_random_layouts(seed):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        shape = random_shape(rng, 200_000)
        stored = [n if rng.random() < 0.9 else 1 for n in shape]
        x = np.broadcast_to(scattered(rng, small_integers(rng, stored, rng.choice(DTYPES))), shape)
        chosen = rng.permutation(x.ndim)[: rng.integers(x.ndim + 1)]
        axes = tuple(int(axis - x.ndim * rng.integers(2)) for axis in chosen)
        keywords = {"axis": axes, "keepdims": bool(rng.integers(2))}
        expected = exact_sum(x, **keywords)
        assert_same(ow.sum(A(x), **keywords), expected)

        out = scattered(rng, np.zeros_like(expected))
        assert_same(ow.sum(A(x), **keywords, out=A(out)), expected)
        out[...] = 0
        assert not out.base.any(), "wrote outside the view"


@pytest.mark.parametrize("dtype", DTYPES)
def test_reduce_as_undoes_random_broadcasts(dtype):
    rng = np.random.default_rng(DTYPES.index(dtype))
    for _ in range(15):
        x = scattered(rng, small_integers(rng, random_shape(rng, 50_000), dtype))
        added = rng.integers(x.ndim + 1)
        shape = [n if rng.random() < 0.5 else 1 for n in x.shape[added:]]
        axes = (*range(added), *(added + i for i, n in enumerate(shape) if n == 1))
        target = A(np.full(shape, np.nan, np.complex64))
        assert_same(ow.reduce_as(A(x), target), exact_sum(x, axis=axes).reshape(shape))


@pytest.mark.parametrize(
    ("shape", "target"), [((2, 3), (2,)), ((3,), (1, 3)), ((1,), (3,)), ((1,), (0,)), ((0,), (2,))]
)
def test_reduce_as_refuses_a_target_that_does_not_broadcast(shape, target):
    with pytest.raises(ValueError, match="does not broadcast"):
        ow.reduce_as(ow.ones(shape), ow.ones(target))


def orientations(row):
    """A tensor and an axis for each way to meet the row: alone, along, across and interleaved."""
    yield A(row), 0
    yield A(np.tile(row, (20, 1))), 1
    for columns in (3, 150):
        yield A(np.tile(row[:, None], columns)), 0


def assert_each_row_gives(op, row, expected, dtype):
    for x, axis in orientations(row):
        result = op(x, axis=axis)
        assert_same(result, np.full(result.shape, expected, dtype))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("length", "position"), [(4, 1), (35, 0), (35, 33), (2500, 1100)])
@pytest.mark.parametrize("nan", [math.nan, -math.nan])
def test_the_first_nan_is_the_extreme(dtype, length, position, nan):
    row = np.resize(np.array([3, math.inf, -math.inf, 5], dtype), length)
    row[[position, -1]] = nan
    for extreme, where in [(ow.max, ow.argmax), (ow.min, ow.argmin)]:
        assert_each_row_gives(extreme, row, math.nan, dtype)
        assert_each_row_gives(where, row, position, "int64")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("length", "position"), [(2, 1), (35, 0), (35, 34), (2500, 1100)])
def test_minus_zero_is_below_zero_but_ties_with_it_for_a_position(dtype, length, position):
    row = np.zeros(length, dtype)
    row[position] = -0.0
    for values in (row, -row):
        assert_each_row_gives(ow.max, values, 0.0, dtype)
        assert_each_row_gives(ow.min, values, -0.0, dtype)
        assert_each_row_gives(ow.argmax, values, 0, "int64")
        assert_each_row_gives(ow.argmin, values, 0, "int64")
    assert_each_row_gives(ow.max, -abs(row), -0.0, dtype)
    assert_each_row_gives(ow.sum, -abs(row), 0.0, dtype)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float32"])
def test_a_row_of_the_least_extreme_value_has_it_first(dtype):
    ends = {"bool": (False, True), "float32": (-math.inf, math.inf)}
    lowest, highest = ends.get(dtype) or (np.iinfo(dtype).min, np.iinfo(dtype).max)
    assert_each_row_gives(ow.argmax, np.full(3000, lowest, dtype), 0, "int64")
    assert_each_row_gives(ow.argmin, np.full(3000, highest, dtype), 0, "int64")


def test_a_position_among_all_axes_is_row_major_in_any_layout():
    rng = np.random.default_rng(0)
    for _ in range(60):
        x = scattered(rng, rng.integers(0, 200, rng.integers(1, 14, rng.integers(1, 5)), np.int16))
        assert_same(ow.argmax(A(x)), np.argmax(x))


@pytest.mark.parametrize("op", [ow.max, ow.min, ow.argmax, ow.argmin])
def test_only_an_empty_row_has_no_extreme(op):
    assert op(ow.zeros((0, 2)), axis=1).shape == (0,)
    with pytest.raises(ValueError, match=op.__name__):
        op(ow.zeros((2, 0)), axis=1)


@pytest.mark.parametrize(
    ("factors", "expected"),
    [
        ([5e-324, 2.0**1000], 2.0**-74),
        ([2.0**-1000, 2.0**-74], 5e-324),
        ([2.0**1023, 1.5], 1.5 * 2.0**1023),
        ([-1e300, 1e300], -math.inf),
        ([-1e-300, 1e-300], -0.0),
        ([-0.0, 3], -0.0),
        ([math.inf, -2], -math.inf),
        ([math.inf, 0], math.nan),
    ],
)
def test_products_at_the_ends_of_the_range(factors, expected):
    assert_each_row_gives(ow.prod, np.array([*factors, *[1] * 100]), expected, "float64")


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
def test_any_one_bit_makes_an_element_true_but_a_float_sign(dtype):
    size = np.dtype(dtype).itemsize
    rng = np.random.default_rng(0)
    bits = (np.uint64(1) << rng.integers(0, 8 * size, 999, np.uint64)).astype(f"u{size}")
    bits[rng.random(999) < 0.5] = 0
    expected = (bits << 1 if dtype in FLOATS else bits) != 0
    x = A(bits.view(dtype))
    assert np.asarray(ow.astype(x, ow.bool)).tobytes() == expected.tobytes()
    assert np.asarray(ow.any(x, axis=())).tobytes() == expected.tobytes()
    assert_same(ow.count_nonzero(x), expected.sum())


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_a_mean_rounds_each_64_bit_integer_once(dtype):
    rng, info = np.random.default_rng(0), np.iinfo(dtype)
    x = rng.integers(info.min, info.max, 999, dtype) >> rng.integers(0, 64, 999, dtype)
    x[:4] = [info.min, info.max, 0, 2**53 + 1]
    assert_same(ow.mean(A(x), axis=()), [float(int(value)) for value in x])
