"""Indexing and assignment with masks and arrays of integers, and the ops built on them."""

import ctypes
import math
import random

import numpy as np
import pytest

import opweave as ow
from opweave import asarray as A
from runtime_support import DTYPES, INTEGERS, assert_same, needs_cuda, scattered

ONE_OF_EACH_SIZE = ["uint8", "int16", "float32", "int64", "complex128"]


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_cuda)])
def device(request):
    return request.param


def check(tensor, expected, device):
    assert tensor.device.startswith(device)
    assert_same(tensor.to_device("cpu"), expected)


def numbered(shape, dtype="int64"):
    return np.arange(1, math.prod(shape) + 1).astype(dtype).reshape(shape)


def placed(rng, array, device):
    """A tensor in new memory and some other layout."""
    if device == "cpu":
        return A(scattered(rng, array))
    order = rng.permutation(array.ndim)
    flips = (*(slice(None, None, int(step)) for step in rng.choice([1, -1], array.ndim)), ...)
    stored = A(array.transpose(order)[flips].copy(), device=device)
    return ow.permute_dims(stored[flips], np.argsort(order).tolist())


def random_key(rng, shape):
    """Any mixture of the kinds of index. Arrays may fail to broadcast."""
    together = rng.integers(1, 4, rng.integers(1, 3))
    key, axis = [], 0
    while axis < len(shape):
        length, kind, used = shape[axis], rng.random(), 1
        if kind < 0.35 and length:
            own = [n if rng.random() < 0.8 else 1 for n in together[rng.integers(len(together)) :]]
            key.append(rng.integers(-length, length, own))
        elif kind < 0.55:
            used = rng.integers(len(shape) - axis + 1)
            key.append(np.asarray(rng.random(shape[axis : axis + used]) < 0.6))
        elif kind < 0.7 and length:
            key.append(int(rng.integers(-length, length)))
        elif kind < 0.8 and not any(item is ... for item in key):
            used = rng.integers(len(shape) - axis + 1)
            key.append(...)
        else:
            key.append(slice(None, None, int(rng.choice([1, 1, -1, 2]))))
        axis += used
        key += [None] * (rng.random() < 0.15)
    return tuple(key)


def as_given(rng, key, device):
    """The key's arrays as tensors, lists or NumPy arrays."""

    def convert(array):
        kind = rng.random()
        if kind < 0.2 and array.size:
            return array.tolist()
        if device == "cpu" and array.dtype != bool:
            array = array.astype(rng.choice(INTEGERS[:4] if (array < 0).any() else INTEGERS))
        return array if kind < 0.4 else placed(rng, array, device)

    return tuple(convert(item) if isinstance(item, np.ndarray) else item for item in key)


def test_random_keys_get_and_set_what_numpy_does(device):
    rng = np.random.default_rng(0)
    compared = 0
    for _ in range(3000 if device == "cpu" else 150):
        shape = rng.choice(5, rng.integers(1, 5), p=[0.02, 0.18, 0.3, 0.3, 0.2]).tolist()
        x = numbered(shape, rng.choice(ONE_OF_EACH_SIZE) if device == "cpu" else "int64")
        key = random_key(rng, shape)
        tensor, given = placed(rng, x, device), as_given(rng, key, device)
        try:
            expected = x[key]
        except IndexError:
            with pytest.raises(IndexError, match="do not broadcast"):
                tensor[given]
            continue
        check(tensor[given], expected, device)

        value = 200 - numbered(expected.shape[rng.integers(expected.ndim + 1) :], x.dtype)
        tensor[given] = placed(rng, np.asarray(value), device)
        targets = np.arange(x.size).reshape(shape)[key]
        for target, item in zip(*map(np.ravel, np.broadcast_arrays(targets, value)), strict=True):
            x.flat[target] = item
        check(tensor, x, device)
        compared += 1
    assert compared > 100


@pytest.mark.parametrize("row_bytes", [*range(1, 10), 15, 16, 17, 31, 32, 33, 64, 65, 200])
def test_rows_of_any_size_move_whole(row_bytes, device):
    x, indices = numbered((9, row_bytes), "uint8"), [8, 0, -2, 3]
    tensor = A(x.copy(), device=device)
    check(tensor[indices], x[indices], device)
    x[indices] = x[:4].copy()
    tensor[indices] = tensor[:4]
    check(tensor, x, device)


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999, 1])
@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_masks_that_threads_share(share, dtype):
    rng = np.random.default_rng(1)
    x, mask = numbered((500_003,), dtype), rng.random(500_003) < share
    tensor = A(x.copy())
    assert_same(ow.nonzero(A(mask))[0], np.flatnonzero(mask))
    assert_same(tensor[A(mask)], x[mask])
    assert_same(tensor[::-1][A(mask)], x[::-1][mask])
    for value in x[mask][::-1], np.asarray(7, dtype):
        x[mask] = value
        tensor[A(mask)] = A(value)
        assert_same(tensor, x)


@pytest.mark.parametrize("size", [0, 1, 31, 32, 33, 64, 65, 8193])
def test_any_non_zero_byte_of_a_mask_is_true(size, device):
    memory = np.random.default_rng(size).choice(np.uint8([0, 1, 2, 128, 255]), size)
    check(ow.nonzero(A(memory.view(bool), device=device))[0], np.flatnonzero(memory), device)


@pytest.mark.parametrize(
    ("shape", "axis", "count"),
    [((1000,), 0, 90_001), ((50, 64), 0, 3001), ((301, 50), 1, 700), ((3, 40, 5), 1, 9001)],
    ids=["elements", "rows", "columns", "middle"],
)
def test_the_last_of_repeated_indices_wins(shape, axis, count, device):
    count //= 1 if device == "cpu" else 20
    length = shape[axis]
    indices = np.random.default_rng(2).integers(-length, length, count)
    key = (slice(None),) * axis + (indices,)
    x = numbered(shape)
    tensor, values = A(x.copy(), device=device), -numbered(x[key].shape)
    check(ow.take(tensor, A(indices, device=device), axis=axis), x[key], device)

    tensor[key] = A(values, device=device)
    for index, position in {index % length: i for i, index in enumerate(indices)}.items():
        np.moveaxis(x, axis, 0)[index] = np.moveaxis(values, axis, 0)[position]
    check(tensor, x, device)


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ([0, 1, 2], "index 2 is out of range for axis 0 of length 2"),
        ((None, 0, [0, -4]), "index -4 is out of range for axis 1 of length 3"),
        (([0, 1], [0, 3]), "index 3 is out of range for axis 1"),
        (([2], slice(0)), "index 2 is out of range"),
        ([0, -(2**63)], "index -9223372036854775808 is out of range"),
        (np.uint64([0, 2**64 - 1]), "index 18446744073709551615 is out of range"),
        ([2**70], "list is not an index"),
        (["a"], "list is not an index"),
        ([0.0], "not an array of float64"),
        (np.empty(0), "not an array of float64"),
        ([True, False, True], r"mask of shape \(3,\) does not fit axis 0 of length 2"),
        (np.ones((2, 3, 1), bool), "too many"),
        (([0, 1], [0, 1, 2]), "do not broadcast"),
    ],
    ids=str,
)
def test_a_bad_key_raises_and_writes_nothing(key, message, device):
    x = A(numbered((2, 3)), device=device)
    with pytest.raises(IndexError, match=message):
        x[key]
    with pytest.raises(IndexError, match=message):
        x[key] = 0
    check(x, numbered((2, 3)), device)


@pytest.mark.parametrize("position", [0, -1])
def test_every_thread_reports_a_bad_index(position):
    indices = np.zeros(200_000, np.int64)
    indices[position] = 5
    with pytest.raises(IndexError, match="take: index 5 is out of range"):
        ow.take(ow.ones(5), A(indices))


def test_empty_keys_and_axes(device):
    x = A(numbered((2, 3)), device=device)
    assert x[[]].shape == x[np.empty(0, bool)].shape == (0, 3)
    assert x[[], [9]].shape == x[np.empty((0, 3), bool)].shape == (0,)
    assert (x[True].shape, x[np.False_].shape, x[0, 0][True].shape) == ((1, 2, 3), (0, 2, 3), (1,))
    with pytest.raises(IndexError, match="of length 0"):
        x[:0][[0]]


def test_values_and_indices_may_overlap_the_target(device):
    x = A([1, 2, 3, 0], device=device)
    x[x] = x
    check(x, [0, 1, 2, 3], device)
    x[[True, True, True, False]] = x[::-1][:3]
    check(x, [3, 2, 1, 3], device)
    flags = A([True, False, True, True], device=device)
    flags[flags[::-1]] = [False, True, False]
    check(flags, [False, True, True, False], device)


@pytest.mark.parametrize("key", [[0, 1], [True, True], ([0], [0]), []], ids=str)
def test_read_only_targets_are_refused(key, device):
    source = A([1, 2], device=device)
    for target in ow.broadcast_to(source, (2, 2)), ow.broadcast_to(source[:, None], (2, 1)):
        with pytest.raises(ValueError, match="read-only"):
            target[key] = 0
    check(source, [1, 2], device)


@pytest.mark.parametrize("key", [[0, 1], [True, True, False]], ids=str)
def test_values_are_converted_or_refused(key):
    x = A([1, 2, 3], dtype="uint8")
    refused = {OverflowError: 300, TypeError: A([1j]), ValueError: A([1, 2, 3])}
    for error, value in refused.items():
        with pytest.raises(error):
            x[key] = value
    assert x.tolist() == [1, 2, 3]
    x[key] = A([[[7.5, 8.5]]])
    assert_same(x, [7, 8, 3], "uint8")


def test_a_result_is_a_copy_and_a_repeated_index_is_incremented_once():
    x = A([1, 2, 3])
    x[[0, 1, 2]][...] = 0
    x[x > 0][...] = 0
    x[[0, 0, 2]] += 10
    assert_same(x, [11, 2, 13])


@needs_cuda
def test_tensors_of_indices_do_not_move_between_devices():
    x = A([1, 2], device="cuda")
    for call in (
        lambda: x[A([0])],
        lambda: x[A([True, False])],
        lambda: A([1, 2])[x],
        lambda: ow.take(x, A([0])),
        lambda: ow.repeat(x, A([1, 2])),
    ):
        with pytest.raises(ValueError, match="both"):
            call()


def test_take_along_axis_broadcasts_both_ways(device):
    x, indices = numbered((1, 4, 3)), np.array([3, -1, 0, 2]).reshape(2, 2, 1)
    result = ow.take_along_axis(A(x, device=device), A(indices, device=device), axis=1)
    check(result, np.take_along_axis(x, indices, 1), device)


@pytest.mark.parametrize("repeats", [0, 3, [2], [0, 0, 0], [0, 300, 1], [1, 2, 0]], ids=str)
def test_repeat_along_a_middle_axis(repeats, device):
    x = numbered((2, 3, 2))
    given = A(repeats, device=device) if isinstance(repeats, list) else repeats
    check(ow.repeat(A(x, device=device), given, axis=1), np.repeat(x, repeats, 1), device)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ow.take(x, A([0.0])), TypeError, "must be integers"),
        (lambda x: ow.take(x, A([True])), TypeError, "must be integers"),
        (lambda x: ow.take(x, A([0]), axis=2), np.exceptions.AxisError, "axis 2"),
        (lambda x: ow.take_along_axis(x, A([0])), ValueError, "must be 2-D"),
        (lambda x: ow.take_along_axis(x, A([[0]] * 3)), ValueError, "do not broadcast"),
        (lambda x: ow.take_along_axis(x, A([[0], [3]])), IndexError, "index 3 .* axis 1"),
        (lambda x: ow.nonzero(x[0, 0]), ValueError, "0-D"),
        (lambda x: ow.repeat(x, -1), ValueError, "negative"),
        (lambda x: ow.repeat(x, A([1, -1]), axis=0), ValueError, "negative"),
        (lambda x: ow.repeat(x, 1.0), TypeError, "must be integers"),
        (lambda x: ow.repeat(x, A([1, 2]), axis=1), ValueError, "do not broadcast"),
        (lambda x: ow.repeat(x, 2**62), ValueError, "too large"),
        (lambda x: ow.repeat(x, A([2**63, 2**63], dtype="uint64"), axis=0), ValueError, "too long"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(ow.ones((2, 3)))


@pytest.mark.parametrize(
    "key", [np.str_("a"), np.array(["a"]), np.longdouble(1), np.array([1], object)], ids=repr
)
def test_a_key_of_a_foreign_dtype_is_an_index_error(key):
    with pytest.raises(IndexError):
        ow.ones(3)[key]


def test_the_sequence_protocol_wraps_a_negative_index_only_once():
    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.c_ssize_t)
    get_item = prototype(("PySequence_GetItem", ctypes.pythonapi))
    assert get_item(ow.arange(3), -3).item() == 0
    with pytest.raises(IndexError, match="index -5 is out of range"):
        get_item(ow.arange(3), -5)


@pytest.mark.parametrize(
    "index", [int, np.int8, np.array, A], ids=["int", "NumPy", "0-D", "tensor"]
)
def test_swapping_two_elements_loses_neither(index, device):
    line, square = A([1.0, 2.0, 3.0], device=device), A([[1, 2], [3, 4]], device=device)
    first, second = index(0), index(1)
    line[first], line[second] = line[second], line[first]
    square[first, second], square[1][0] = square[1][0], square[first, second]
    assert (line.tolist(), square.tolist()) == ([2, 1, 3], [[1, 3], [2, 4]])


def test_every_way_to_an_element_copies_it_but_an_ellipsis(device):
    x = A([1, 2], device=device)
    view = x[0, ...]
    elements = [x[0], view[()], next(iter(x)), [*reversed(x)][1], ow.unstack(x)[0], min(x)]
    x[0] += 4
    assert [element.item() for element in elements] == [1] * 6
    for element in elements:
        assert (element.shape, element.dtype, element.device) == ((), x.dtype, x.device)
        element += 1
    assert (x.tolist(), view.item(), x[()].shape) == ([5, 2], 5, (2,))


def test_shuffling_keeps_every_element(device):
    x, expected = ow.arange(20, device=device), list(range(20))
    for sequence in (x, expected):
        random.Random(0).shuffle(sequence)
    assert x.tolist() == expected


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_element_of_unaligned_read_only_memory_is_writable(dtype):
    memory = b"." + np.array([0, 1], dtype).tobytes()
    element = A(np.frombuffer(memory, dtype, offset=1))[-1]
    assert_same(element, 1, dtype)
    element[...] = 0
    assert_same(element, 0, dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_element_is_written_through_any_strides(dtype):
    array = scattered(np.random.default_rng(1), np.zeros((3, 4), dtype))
    x, expected = A(array), array.copy()
    for key, value in [((0, -1), np.ones((), dtype)), ((-3, 1), np.array(True)), ((2, 2), True)]:
        x[key], expected[key] = (A(value) if isinstance(value, np.ndarray) else value), value
    assert_same(x, expected)
    for key in (3, 0), (0, -5), (0, 2**70):
        with pytest.raises(IndexError):
            x[key] = x[0, 0]
