"""sort and argsort, and the ops that work on sorted elements."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opweave as ow
from opweave._testing.targets import to_array
from runtime_support import FLOATS, INTEGERS, each_device, needs_cuda

REAL = ["bool", *INTEGERS, *FLOATS]


def any_bits(random, shape, dtype):
    """Every pattern, with many zeros and NaNs of both signs among floats."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return random.random(shape) < 0.5
    x = random.integers(0, 256**dtype.itemsize, shape, f"u{dtype.itemsize}").view(dtype)
    if dtype.kind in "iu":
        return x
    special = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf]).astype(dtype)
    return np.where(random.random(shape) < 0.1, random.choice(special, shape), x)


def check_sorts(x, device="cpu", axis=-1):
    with np.errstate(invalid="ignore"):
        keys = x if x.dtype.kind in "biu" else x.astype(np.float64)
    tensor = ow.asarray(x, device=device)
    for descending in (False, True):
        if descending:
            keys = -keys if keys.dtype.kind == "f" else ~keys
        order = np.argsort(keys, axis, stable=True)
        assert_array_equal(to_array(ow.argsort(tensor, axis=axis, descending=descending)), order)
        values = to_array(ow.sort(tensor, axis=axis, descending=descending))
        bits = f"u{x.itemsize}"
        assert values.dtype == x.dtype
        assert_array_equal(values.view(bits), np.take_along_axis(x, order, axis).view(bits))


@pytest.mark.parametrize("dtype", REAL)
def test_each_way_of_sorting_keeps_order_and_bits(dtype):
    random = np.random.default_rng(0)
    for shape in [(5, 1), (50, 2), (20, 32), (20, 33), (3, 700), (700, 40), (1, 40_001)]:
        x = any_bits(random, shape, dtype)
        check_sorts(x)
        check_sorts(random.choice(x.ravel()[:9], shape))


@needs_cuda
@pytest.mark.parametrize("dtype", ["int8", "bfloat16", "uint32", "float64"])
def test_each_number_of_merges_on_cuda(dtype):
    random = np.random.default_rng(1)
    for shape in [(5, 1), (9, 64), (9, 65), (3, 128), (3, 129), (2, 1100)]:
        check_sorts(any_bits(random, shape, dtype), "cuda")


LENGTH = 60_000  # Enough for threads to share a row, and then a bucket of it.
PATTERNS = {
    "ascending": lambda random: np.arange(LENGTH) // 3,
    "strictly descending": lambda random: -np.arange(LENGTH) * 0.5,
    "descending with ties": lambda random: -np.arange(LENGTH) // 2,
    "ascending but for the last": lambda random: np.roll(np.arange(LENGTH) << 9, -1),
    "two ascending halves": lambda random: np.arange(LENGTH) % (LENGTH // 2),
    "few values": lambda random: random.integers(-3, 4, LENGTH),
    "just past the counters": lambda random: np.append(random.integers(0, 2**16, LENGTH), 2**16),
    "one far away": lambda random: np.append(random.integers(0, 2**20, LENGTH), -(2**63)),
    "every magnitude": lambda random: 1 << random.integers(0, 63, LENGTH),
    "normal": lambda random: random.standard_normal(LENGTH).astype(np.float32),
    "around zero": lambda random: random.choice([-5e-324, -0.0, 0.0, 5e-324], LENGTH),
    "only NaN": lambda random: random.choice([np.nan, -np.nan], LENGTH),
}


@pytest.mark.parametrize("pattern", PATTERNS.values(), ids=PATTERNS)
def test_long_rows(pattern):
    check_sorts(pattern(np.random.default_rng(2)))


@each_device
def test_every_axis_of_a_view(device):
    x = np.random.default_rng(3).integers(-9, 9, (70, 4, 6)).astype(np.float64)[::-1, :, ::2].T
    for axis in range(-3, 3):
        check_sorts(x, device, axis)


def test_unaligned_memory_and_any_true_byte():
    memory = np.random.default_rng(4).integers(0, 256, 401, np.uint8)
    check_sorts(memory[1:].view(np.int32))
    flags = ow.asarray(np.array([2, 0, 255, 1], np.uint8).view(bool))
    assert_array_equal(ow.argsort(flags), [1, 0, 2, 3])


def test_sort_copies_and_needs_its_axis():
    x = ow.asarray([1, 2])
    assert not np.shares_memory(ow.sort(x), x)
    for op in (ow.sort, ow.argsort):
        with pytest.raises(np.exceptions.AxisError):
            op(x, axis=1)
        with pytest.raises(np.exceptions.AxisError):
            op(x[0])


@each_device
@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted_at_every_length(device, side):
    pool = np.array([-np.inf, -1, -0.0, 0.0, 2, 2, 2, 3, np.inf, np.nan, np.nan])
    queries = np.append(pool, 2.5).reshape(3, 4)
    random = np.random.default_rng(5)
    for length in range(18):
        x = random.choice(pool, length)
        expected = np.searchsorted(np.sort(x), queries, side)
        x1, x2 = ow.asarray(x, device=device), ow.asarray(queries, device=device)
        assert_array_equal(to_array(ow.searchsorted(ow.sort(x1), x2, side=side)), expected)
        found = ow.searchsorted(x1, x2, side=side, sorter=ow.argsort(x1))
        assert_array_equal(to_array(found), expected)
    for number in (2, np.nan):
        found = ow.searchsorted(ow.sort(x1), number, side=side)
        assert found.shape == () and int(found) == np.searchsorted(np.sort(x), number, side)


def test_integers_of_any_sign_and_size_are_found_exactly():
    signed = ow.asarray([-1, 2**62, 2**62 + 2])
    unsigned = ow.asarray([2**62 + 1, 2**62 + 2, 2**64 - 1], dtype=ow.uint64)
    assert_array_equal(ow.searchsorted(signed, unsigned), [2, 2, 3])
    assert_array_equal(ow.isin(signed, unsigned), [False, False, True])
    small = ow.asarray([0, 44, 255], dtype=ow.uint8)
    assert [int(ow.searchsorted(small, number)) for number in (-1, 44.5, 300)] == [0, 2, 3]
    assert not ow.isin(300, small) and not ow.any(ow.isin(small, 300))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"x1": ow.zeros((2, 2))}, ValueError, "must be 1-D"),
        ({"x1": 3.0}, ValueError, "must be 1-D"),
        ({"side": "middle"}, ValueError, "side"),
        ({"sorter": ow.zeros(2)}, TypeError, "must hold integers"),
        ({"sorter": ow.asarray([0])}, ValueError, r"shape \(1,\)"),
        ({"sorter": ow.asarray([0, 2])}, IndexError, "2"),
    ],
)
def test_searchsorted_refuses(arguments, error, message):
    keywords = dict(arguments)
    with pytest.raises(error, match=message):
        ow.searchsorted(keywords.pop("x1", ow.zeros(2)), 1.0, **keywords)


def complex_grid(random, shape):
    """Few distinct parts, so that real parts tie and a NaN falls in either."""
    parts = random.choice([-1, -0.0, 0.0, 1, np.inf, np.nan], (*shape, 2))
    return parts.view(np.complex128)[..., 0]


@each_device
def test_isin_agrees_with_comparing_every_pair(device):
    random = np.random.default_rng(6)
    for count in (0, 1, 2, 7, 30):
        x, members = complex_grid(random, (5, 12)), complex_grid(random, (count, 1))
        for x1, x2 in [(x, members), (x.real, members.real), (x.real, members), (x, members.real)]:
            expected = np.any(x1[..., None] == x2.ravel(), axis=-1)
            tensors = ow.asarray(x1, device=device), ow.asarray(x2, device=device)
            assert_array_equal(to_array(ow.isin(*tensors)), expected)
            assert_array_equal(to_array(ow.isin(*tensors, invert=True)), ~expected)


@each_device
def test_isin_takes_a_number_on_either_side(device):
    x = ow.asarray([[1.0, 2.0]], device=device)
    assert to_array(ow.isin(x, 2)).tolist() == [[False, True]]
    assert to_array(ow.isin(2, x)).tolist() is True
    assert to_array(ow.isin(2, x[:0], invert=True)).tolist() is True


@each_device
@pytest.mark.parametrize("shape", [(), (0, 2), (9, 11)])
def test_unique_keeps_nans_apart_and_the_first_zero(device, shape):
    grid = complex_grid(np.random.default_rng(7), shape)
    for x in (grid, grid.real):
        expected = np.unique_all(x)
        tensor = ow.asarray(x, device=device)
        results = [ow.unique_all(tensor), ow.unique_counts(tensor), ow.unique_inverse(tensor)]
        fields = [item for result in results for item in result._asdict().items()]
        assert len(fields) == 8
        for name, result in [*fields, ("values", ow.unique_values(tensor))]:
            wanted = np.asarray(getattr(expected, name))
            assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype)
            assert to_array(result).tobytes() == wanted.tobytes(), name
