"""What the generated tests of views, joins and `clip` cannot see: sharing, promotion and errors."""

import numpy as np
import pytest

import opweave as ow
from opweave._testing.targets import to_array
from runtime_support import assert_same, each_device, needs_cuda

VIEWS = [
    ow.flip,
    ow.matrix_transpose,
    lambda x: ow.expand_dims(x, (0, 2)),
    lambda x: ow.moveaxis(x, 0, -1),
    lambda x: ow.squeeze(x, 1),
    lambda x: ow.unstack(x)[1],
    lambda x: ow.broadcast_arrays(x, x[0])[0],
]
COPIES = [
    lambda x: ow.concat([x]),
    lambda x: ow.stack([x]),
    lambda x: ow.roll(x, 0),
    lambda x: ow.tile(x, ()),
    lambda x: ow.diff(x, n=0),
    lambda x: ow.meshgrid(x[0, 0])[0],
    lambda x: ow.tril(x, k=9),
]


@pytest.mark.parametrize("function", VIEWS + COPIES)
def test_which_results_share_memory(function):
    array = np.zeros((4, 1, 6))[::2, :, ::-2]
    function(ow.asarray(array))[...] = 1
    assert array.any() == (function in VIEWS)


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_of_read_only_memory_is_read_only(view):
    with pytest.raises(ValueError, match="read-only"):
        view(ow.broadcast_to(ow.zeros(3), (2, 1, 3)))[...] = 1


def test_joining_promotes_and_takes_numpy_arrays():
    signed, unsigned = ow.asarray([-1], dtype=ow.int8), np.array([255], np.uint8)
    assert_same(ow.concat((signed, unsigned)), [-1, 255], "int16")
    assert_same(ow.stack([signed, unsigned], axis=-1), [[-1, 255]], "int16")
    assert_same(ow.diff(signed, prepend=unsigned, append=4), [-256, 5], "int16")


@pytest.mark.parametrize("longest", [5_000, 150_000])
def test_threads_join_uneven_pieces(longest):
    """The longer ones make a result that is written around the cache."""
    random = np.random.default_rng(0)
    lengths = [0, 1, *random.integers(0, longest, 300), 0]
    memory = np.frombuffer(random.bytes(sum(lengths)), np.uint8)
    pieces = np.split(memory, np.cumsum(lengths)[:-1])
    assert_same(ow.concat(pieces), memory)


@pytest.mark.xdist_group("large")
def test_joining_and_flipping_past_2_to_the_31():
    long, end = ow.asarray(np.zeros(2**31, np.uint8)), ow.asarray([5, 6, 7], dtype=ow.uint8)
    long[-1] = 4
    joined = ow.concat([long, end])
    assert joined[2**31 - 2 :].tolist() == [0, 4, 5, 6, 7]
    assert ow.flip(joined)[: 2**31 + 1 : 2**31].tolist() == [7, 0]


def test_shifts_of_one_axis_add_up_without_overflow():
    shifts = (2**63 - 1, 2**63 - 1, -(2**63))
    assert_same(ow.roll(ow.arange(7), shifts, axis=0), np.roll(np.arange(7), sum(shifts) % 7))


def test_the_most_dimensions_can_be_tiled():
    assert ow.tile(ow.ones((1,) * 63 + (2,)), (3,) + (1,) * 63).shape == (3, *[1] * 62, 2)


def test_more_differences_than_elements_leave_none():
    assert_same(ow.diff(ow.arange(3), n=2**62), [], "int64")


@each_device
@pytest.mark.parametrize(
    ("dtype", "low", "high", "expected"),
    [
        ("uint8", -1, 300, [0, 7, 100]),
        ("uint8", 300, None, [255, 255, 255]),
        ("int8", None, -(2**70), [-128, -128, -128]),
        ("uint8", np.int64(-1), np.uint16(50), [0, 7, 50]),
        ("int8", np.array([-300, 8, 0]), np.array([1, 256, 2**64 - 1], np.uint64), [0, 8, 100]),
        ("float32", np.array([0.5]), np.float64(8), [0.5, 7, 8]),
        ("float16", np.array([1]), 1e300, [1, 7, 100]),
    ],
)
def test_clip_keeps_the_dtype_of_x(device, dtype, low, high, expected):
    x = ow.asarray([0, 7, 100], dtype=dtype, device=device)
    limits = [ow.asarray(v, device=device) if type(v) is np.ndarray else v for v in (low, high)]
    assert_same(ow.asarray(to_array(ow.clip(x, *limits))), expected, dtype)
    assert_same(ow.asarray(to_array(ow.vjp(ow.clip, x, *limits)[0])), expected, dtype)


def test_a_floating_limit_is_not_truncated_for_integers():
    assert_same(ow.clip(ow.asarray([0, 7], dtype=ow.uint8), 0.5, 300), [0.5, 7.0])


X = ow.zeros((2, 3))
HUGE = ow.broadcast_to(ow.zeros(1, dtype=ow.bool), (2**62,))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ow.concat([]), ValueError, "at least one"),
        (lambda: ow.concat(X), TypeError, "a list or tuple of tensors"),
        (lambda: ow.concat([X, 1]), TypeError, "item 1 must be a tensor"),
        (lambda: ow.concat([X, X.T]), ValueError, "may differ only in the length of axis 0"),
        (lambda: ow.concat([X, X[0]], axis=1), ValueError, "may differ only"),
        (lambda: ow.concat([X[0, 0]]), IndexError, "out of range"),
        (lambda: ow.concat([HUGE] * 4), ValueError, "too large"),
        (lambda: ow.stack([X, X[:1]]), ValueError, "differ"),
        (lambda: ow.stack([X], axis=3), IndexError, "out of range"),
        (lambda: ow.unstack(X, axis=2), IndexError, "out of range"),
        (lambda: ow.expand_dims(X, (0, -4)), ValueError, "repeated"),
        (lambda: ow.expand_dims(X, tuple(range(70))), ValueError, "at most 64"),
        (lambda: ow.squeeze(X, 0), ValueError, "does not have length 1"),
        (lambda: ow.moveaxis(X, (0, 1), 0), ValueError, "as many axes"),
        (lambda: ow.moveaxis(X, (0, 1), (0, 0)), ValueError, "repeated"),
        (lambda: ow.matrix_transpose(X[0]), ValueError, "expected matrices"),
        (lambda: ow.roll(X, (1, 2, 3), axis=(0, 1)), ValueError, "does not match"),
        (lambda: ow.roll(X, (), axis=(0, 1)), ValueError, "does not match"),
        (lambda: ow.tile(X, (-1,)), ValueError, "negative"),
        (lambda: ow.tile(HUGE, (4,)), ValueError, "too large"),
        (lambda: ow.diff(X, n=-1), ValueError, "negative"),
        (lambda: ow.broadcast_arrays(X, X.T), ValueError, "do not broadcast"),
        (lambda: ow.broadcast_shapes((2,), (3,)), ValueError, "do not broadcast"),
        (lambda: ow.broadcast_shapes((-1,)), ValueError, "negative"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


@needs_cuda
def test_joining_moves_nothing_between_devices():
    for join in (ow.concat, ow.stack, lambda arrays: ow.meshgrid(*arrays)):
        with pytest.raises(ValueError, match="device"):
            join([ow.zeros(2), ow.zeros(2, device="cuda")])
    assert to_array(ow.diff(ow.arange(3, device="cuda"), prepend=5)).tolist() == [-5, 1, 1]


def test_the_gradient_of_clip_sees_the_limit_that_clip_does():
    x, low = ow.asarray([0.1, 2, 3], dtype=ow.float32), ow.asarray([0.1, 0.1, 5])
    result, pullback = ow.vjp(ow.clip, x, low)
    of_x, of_low = pullback(ow.ones_like(result))
    assert_same(result, [0.1, 2, 5], "float32")
    assert_same(of_x, [1, 1, 0], "float32")
    assert_same(of_low, [0, 0, 1], "float64")


def test_empty_results_take_no_memory_and_are_still_checked():
    assert ow.repeat(ow.zeros((0, 2)), ow.asarray([2**40, 1]), axis=1).shape == (0, 2**40 + 1)
    with pytest.raises(ValueError, match="negative"):
        ow.repeat(ow.zeros((0, 2)), ow.asarray([-1, 1]), axis=1)
    with pytest.raises(IndexError, match="axis 5"):
        ow.roll(ow.ones(2), (), axis=5)
    with pytest.raises(MemoryError, match="cannot make"):
        ow.unstack(ow.zeros((2**61, 0), dtype=ow.int8))
