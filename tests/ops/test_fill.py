"""`fill_constant` and the ops made of it: exact values, refused values and forms of shape."""

import math

import numpy as np
import pytest

import opweave as ow
from opweave import asarray as A
from runtime_support import DTYPES, FLOATS, INTEGERS, assert_same, rounded, scattered


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (7, "int64"),
        (True, "bool"),
        (1j, "complex128"),
        (0.1, "float64"),
        (np.float32(0.1), "float32"),
        (np.uint64(2**64 - 1), "uint64"),
    ],
)
def test_the_value_decides_the_default_dtype(value, dtype):
    assert_same(ow.full(1, value), [value], dtype)


def test_full_like_keeps_every_bit_of_a_large_integer():
    assert ow.full_like(A([0]), 2**63 - 1).tolist() == [2**63 - 1]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_fill_up_to_their_limits_and_no_further(dtype):
    info = np.iinfo(dtype)
    for value in (info.min, info.max):
        assert ow.full(3, value, dtype=dtype).tolist() == [value] * 3
    for value in (info.min - 1, info.max + 1, float(info.max + 1), 10**30, math.inf, -math.inf):
        with pytest.raises(OverflowError, match=dtype):
            ow.full(1, value, dtype=dtype)


@pytest.mark.parametrize("value", [300, -1, 256.0, np.int64(300), A(300), A([-1], dtype="int8")])
@pytest.mark.parametrize("shape", [1, 0])
def test_uint8_refuses_a_value_outside_it_in_any_form(value, shape):
    with pytest.raises(OverflowError, match="uint8"):
        ow.full(shape, value, dtype=ow.uint8)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_refuse_nan(dtype):
    with pytest.raises(ValueError, match="NaN"):
        ow.full(1, math.nan, dtype=dtype)


@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [(2.9, "int8", 2), (-128.9, "int8", -128), (255.9, "uint8", 255), (-0.9, "uint8", 0)],
)
def test_integers_drop_a_fraction(value, dtype, expected):
    assert_same(ow.full(1, value, dtype=dtype), [expected], dtype)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "value",
    [
        -0.0,
        math.nan,
        -math.inf,
        1e300,
        5e-324,
        1 + 2**-11 + 2**-30,
        1 + 2**-8 + 2**-40,
        2**60 + 2**36 + 1,
        2**60 + 2**52 + 1,
        2**100 + 2**76 + 1,
        -(2**100 + 2**47 + 1),
    ],
)
def test_floats_round_the_value_once(value, dtype):
    assert_same(ow.full(70, value, dtype=dtype), [rounded(value, dtype)] * 70, dtype)


def test_an_integer_past_every_float_is_refused():
    with pytest.raises(OverflowError):
        ow.full(1, 10**400, dtype=ow.float64)


@pytest.mark.parametrize("value", [0, 0.0, -0.0, 0j, 2, 256, 2**64, 0.5, math.nan, 1j])
def test_bool_takes_the_truth_of_the_value(value):
    assert_same(ow.full(2, value, dtype=ow.bool), [bool(value)] * 2)


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
def test_real_dtypes_refuse_a_complex_value(dtype):
    with pytest.raises(TypeError, match="imaginary"):
        ow.full(1, 1 + 2j, dtype=dtype)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (3, (3,)),
        ((), ()),
        ([2, 0], (2, 0)),
        (np.uint8(3), (3,)),
        ((A(2), A([3], dtype="uint8"), np.int16(4), 5), (2, 3, 4, 5)),
        (A([2, 3], dtype="int32"), (2, 3)),
        (A([2, 9, 3])[::-2], (3, 2)),
        (A([], dtype="int64"), ()),
        (np.array([2, 3], ">i2"), (2, 3)),
        ((1,) * 64, (1,) * 64),
    ],
)
def test_forms_of_shape(shape, expected):
    assert_same(ow.fill_constant(shape, "int8", 5), np.full(expected, 5, np.int8))


@pytest.mark.parametrize("value", [A(2.5), A([[2.5]], dtype="bfloat16"), np.array([2.5])])
def test_the_value_may_be_a_one_element_tensor(value):
    assert_same(ow.fill_constant(2, "float32", value), [2.5, 2.5], "float32")


def test_the_value_may_be_an_element_of_out():
    out = A(np.arange(100_000.0))
    ow.fill_constant(out.shape, out.dtype, out[77], out=out)
    assert_same(out, np.full(100_000, 77.0))


@pytest.mark.parametrize("dtype", DTYPES)
def test_filling_a_view_sets_its_elements_and_no_others(dtype):
    rng = np.random.default_rng(0)
    for shape in [(), (5,), (33, 65), (3, 2, 2049)]:
        view = scattered(rng, np.zeros(shape, dtype))
        out = A(view)
        assert ow.ones(shape, dtype=dtype, out=out) is out
        assert_same(out, np.ones(shape, dtype))
        view[...] = 0
        assert not view.base.any()


@pytest.mark.parametrize("offset", [0, 1, 63])
def test_a_fill_large_enough_to_bypass_the_cache_stays_in_bounds(offset):
    size = (16 << 20) + 37
    memory = np.zeros(size + 128, np.uint8)
    ow.full(size, 9, dtype=ow.uint8, out=A(memory[offset : offset + size]))
    assert (memory[offset : offset + size] == 9).all()
    assert np.count_nonzero(memory) == size


def test_zeros_clears_a_reused_block():
    ow.ones(50_000)
    assert_same(ow.zeros(50_000), np.zeros(50_000))


def test_a_tensor_like_a_broadcast_view_has_its_own_elements():
    result = ow.zeros_like(ow.broadcast_to(A(1), (2, 2)))
    result[0, 1] = 5
    assert_same(result, [[0, 5], [0, 0]])


@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3), (2**31, 2**31)])
def test_numel_is_a_tensor_and_size_an_int(shape):
    x = ow.broadcast_to(A(True), shape)
    assert_same(ow.numel(x), math.prod(shape), "int64")
    assert type(x.size) is int
    assert x.size == math.prod(shape)
