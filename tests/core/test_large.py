"""Tensors of more than 2**31 elements, where a 32-bit index or offset would wrap."""

import numpy as np
import pytest

import opweave as ow
from runtime_support import assert_same

# One worker runs them all, so that their memory is never needed twice at once.
pytestmark = pytest.mark.xdist_group("large")

COLUMNS = 2**30 + 1
SIZE = 2 * COLUMNS
MARKS = {0: 2, COLUMNS: 3, 2**31 - 1: 5, 2**31: 7, SIZE - 1: 11}
TOTAL = SIZE + sum(MARKS.values()) - len(MARKS)


@pytest.fixture(scope="module")
def marked():
    """Ones, but for the marks."""
    x = np.ones(SIZE, np.uint8)
    x[list(MARKS)] = list(MARKS.values())
    x.flags.writeable = False
    return ow.asarray(x.reshape(2, COLUMNS))


def exceptions_to(value, tensor):
    """The first few elements that differ from `value` in each piece, by flat index."""
    flat, step = np.asarray(tensor).reshape(-1), 1 << 20
    return {
        start + int(index): flat[start + index].item()
        for start in range(0, flat.size, step)
        for index in np.flatnonzero(flat[start : start + step] != value)[:8]
    }


@pytest.mark.parametrize("size", [2**31 - 2, SIZE])
def test_fill_sets_every_element(size):
    x = ow.full(size, 9, dtype=ow.uint8)
    assert x.shape == (size,)
    assert exceptions_to(9, x) == {}


def test_adding_a_scalar_and_then_subtracting_in_place(marked):
    result = marked + 1
    assert result.size == 2147483650
    assert exceptions_to(2, result) == {index: mark + 1 for index, mark in MARKS.items()}
    result -= marked
    assert exceptions_to(1, result) == {}


def test_arithmetic_on_a_reversed_view(marked):
    result = -ow.reshape(marked, -1)[::-1]
    assert exceptions_to(255, result) == {SIZE - 1 - i: 256 - mark for i, mark in MARKS.items()}


def test_cast(marked):
    result = ow.astype(marked, ow.int16)
    assert result.dtype == np.int16
    assert exceptions_to(1, result) == MARKS


def test_sum_of_everything(marked):
    assert_same(ow.sum(marked), TOTAL, "uint64")


def test_sum_along_the_outer_axis(marked):
    columns = ow.sum(marked, axis=0, dtype=ow.uint8)
    assert exceptions_to(2, columns) == {0: 5, COLUMNS - 3: 6, COLUMNS - 2: 8, COLUMNS - 1: 12}


def test_sum_with_more_results_than_an_int32_counts(marked):
    result = ow.sum(ow.reshape(marked, (1, -1)), axis=0, dtype=ow.uint8)
    assert exceptions_to(1, result) == MARKS


def test_reduce_as(marked):
    first = COLUMNS + MARKS[0] - 1
    assert_same(ow.reduce_as(marked, ow.zeros((2, 1))), [[first], [TOTAL - first]], "uint64")


def test_argmax_of_bytes_with_only_the_last_set():
    x = np.zeros(2**31 + 1, np.uint8)
    x[-1] = 1
    assert_same(ow.argmax(ow.asarray(x)), 2147483648, "int64")
    assert_same(ow.argmax(ow.asarray(x.view(bool))), 2147483648, "int64")


def test_extremes_and_counts(marked):
    assert_same(ow.argmax(marked), SIZE - 1, "int64")
    assert_same(ow.max(marked, axis=1), [2, 11], "uint8")
    assert_same(ow.count_nonzero(marked), SIZE, "int64")
    assert_same(ow.argmax(ow.reshape(marked, (-1, 2)), axis=0), [2**30, 2**30], "int64")


def test_a_scan_of_one_row(marked):
    result = ow.cumulative_prod(ow.reshape(marked, -1), dtype=ow.uint8)
    running = np.cumprod(list(MARKS.values()), dtype=np.uint8)
    for start, end, value in zip(MARKS, [*list(MARKS)[1:], SIZE], running, strict=True):
        assert exceptions_to(value, result[start:end]) == {}


def test_a_row_op_on_one_row():
    # The mean square is 2.5, and with `eps` its root is 2.
    halves = ow.broadcast_to(ow.asarray([[1], [2]], dtype=ow.float16), (2, COLUMNS))
    result = np.asarray(ow.rms_norm(halves, axis=None, eps=1.5))
    for half, value in zip(result, np.float16([0.5, 1]), strict=True):
        assert exceptions_to(value.view(np.uint16), half.view(np.uint16)) == {}


def test_numel(marked):
    assert_same(ow.numel(marked), SIZE, "int64")


def test_a_small_view_whose_byte_offsets_pass_2_to_the_31(marked):
    flat = ow.reshape(marked, -1)
    view = flat[:: 2**31]
    assert flat[2**31].item() == 7
    assert_same(view * view[::-1], [14, 14], "uint8")
    assert_same(ow.sum(view), 9, "uint64")
    assert_same(ow.astype(marked[:, -2:].T, ow.float32), [[1, 7], [1, 11]], "float32")
    assert np.from_dlpack(view).tolist() == memoryview(view).tolist() == [2, 7]


def test_indices_and_masks_that_reach_past_2_to_the_31(marked):
    flat, mask = ow.reshape(marked, -1), np.zeros(SIZE, bool)
    mask[list(MARKS)] = True
    positions = ow.asarray(list(MARKS))
    assert_same(ow.take(flat, positions), list(MARKS.values()), "uint8")
    assert_same(marked[positions // COLUMNS, positions % COLUMNS], list(MARKS.values()), "uint8")
    assert_same(flat[mask], list(MARKS.values()), "uint8")
    assert_same(ow.nonzero(mask)[0], list(MARKS))
    ow.asarray(mask)[positions[-2:]] = False
    assert mask[list(MARKS)].tolist() == [True, True, True, False, False]
