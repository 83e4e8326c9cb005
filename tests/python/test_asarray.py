"""`asarray` of numbers, nested sequences and arrays."""

import collections
import math

import numpy as np
import pytest

import opweave as ow
from opweave import asarray as A
from runtime_support import DTYPES, assert_same


@pytest.mark.parametrize(
    "source",
    [
        True,
        3,
        -0.0,
        2j,
        [],
        [[], []],
        [True, 2],
        [1, 2.5],
        [[1], (2j,)],
        [2**63 - 1, -(2**63)],
        range(5, 0, -2),
        [range(2), (3, 4)],
        np.float16(2),
        [np.int8(1), np.uint8(2)],
        [np.float32(1), 2.0],
        [np.arange(3, dtype="int8")[::-1], [1.5, 2, 3]],
        [np.zeros((0, 2), "int8")],
        collections.deque([1, 2]),
    ],
    ids=repr,
)
def test_shape_dtype_and_values_are_those_numpy_infers(source):
    assert_same(A(source), np.array(source))


def test_lists_may_hold_tensors():
    x = A([[1, 2], [3, 4]], dtype="int16")
    assert_same(A([x.T, x]), [[[1, 3], [2, 4]], [[1, 2], [3, 4]]], "int16")
    assert_same(A([x[0, 1], 0.5]), [2, 0.5])


@pytest.mark.parametrize(
    ("source", "dtype", "expected"),
    [
        ([2**64 - 1, 1.0], "uint64", [2**64 - 1, 1]),
        ([2**62 + 1, 0.0], "int64", [2**62 + 1, 0]),
        ([2**60 + 2**36 + 1], "float32", [2**60 + 2**37]),
        ([1 + 2**-8 + 2**-40], "bfloat16", [1 + 2**-7]),
        ([10**30], "float64", [1e30]),
    ],
)
def test_each_number_goes_straight_to_the_dtype(source, dtype, expected):
    assert A(source, dtype=dtype).tolist() == expected


@pytest.mark.parametrize(
    ("source", "dtype", "error"),
    [
        ([300], "uint8", OverflowError),
        (-1, "uint64", OverflowError),
        ([2**64], None, OverflowError),
        ([math.nan], "int32", ValueError),
        ([1j], "float64", TypeError),
        (np.array([1j]), "float64", TypeError),
    ],
)
def test_a_value_that_the_dtype_cannot_hold_is_refused(source, dtype, error):
    with pytest.raises(error):
        A(source, dtype=dtype)


@pytest.mark.parametrize(
    "source",
    [[[1], [1, 2]], [1, [2]], [[1], 2], [[], [1]], [[], 1], [[[]], []], [np.ones(2), np.ones(3)]],
    ids=repr,
)
def test_ragged_lists_are_refused(source):
    with pytest.raises(ValueError, match="differ in length"):
        A(source)


def test_a_list_that_holds_itself_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(ValueError, match="too deeply"):
        A(loop)


def test_a_list_emptied_while_it_is_read_keeps_its_first_contents():
    class Emptier:
        def __array__(self, dtype=None, copy=None):
            items.clear()
            return np.array(1.0)

    items = [Emptier(), *map(float, range(100))]
    assert_same(A(items), [1.0, *range(100)])


@pytest.mark.parametrize(
    "source",
    [
        None,
        "12",
        ["a"],
        [None],
        {1},
        {1: 2},
        np.array(["a"]),
        np.array([None]),
        np.zeros(1, "M8[s]"),
    ],
    ids=repr,
)
def test_what_is_not_numbers_is_refused(source):
    with pytest.raises(TypeError, match="asarray"):
        A(source)


@pytest.mark.parametrize(("copy", "shares"), [(None, True), (False, True), (True, False)])
@pytest.mark.parametrize("wrap", [np.asarray, A, memoryview])
def test_copy_decides_whether_memory_is_shared(wrap, copy, shares):
    x = np.arange(6.0)[::-2]
    result = A(wrap(x), copy=copy)
    assert_same(result, x)
    assert np.shares_memory(result, x) == shares


@pytest.mark.parametrize(
    ("source", "dtype"), [(1, None), ([1], None), (np.ones(2), "int8"), (np.ones(2, ">f8"), None)]
)
def test_copy_false_refuses_what_needs_a_copy(source, dtype):
    with pytest.raises(ValueError, match="copy=False"):
        A(source, dtype=dtype, copy=False)


@pytest.mark.parametrize("dtype", [name for name in DTYPES if name != "bfloat16"])
def test_big_endian_input_has_the_right_values(dtype):
    swapped = np.array([1, 0, 100], np.dtype(dtype).newbyteorder(">"))
    assert_same(A(swapped), [1, 0, 100], dtype)
    assert_same(A(memoryview(swapped)), [1, 0, 100], dtype)


def test_a_copy_of_a_read_only_broadcast_is_writable():
    copied = A(np.broadcast_to(1, (2, 2)), copy=True)
    copied[0, 0] = 5
    assert_same(copied, [[5, 1], [1, 1]])


def test_a_field_of_packed_records_is_used_in_place():
    records = np.zeros(100, [("flag", "u1"), ("value", "f8")])
    field = A(records["value"], copy=False)
    field += A(np.arange(100.0))
    assert records.tolist() == [(0, n) for n in range(100)]
    assert ow.sum(field).item() == 4950


def test_an_object_with_only_the_array_interface_is_shared():
    class Holder:
        array = np.arange(3)
        __array_interface__ = array.__array_interface__

    result = A(Holder())
    Holder.array[0] = 9
    assert_same(result, [9, 1, 2])


def test_strides_that_overflow_are_refused():
    with pytest.raises(ValueError, match="strides overflow"):
        ow.asarray(np.lib.stride_tricks.as_strided(np.ones(3), (3,), (2**62,)))
