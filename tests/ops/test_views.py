"""Indexing, assignment, `reshape`, `permute_dims` and `broadcast_to`."""

import math

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import opweave as ow
from opweave import asarray as A
from runtime_support import assert_same, scattered


def random_array(rng):
    shape = rng.choice([0, 1, 2, 3, 4, 6], rng.integers(0, 5), p=[0.02, 0.18, 0.2, 0.2, 0.2, 0.2])
    return scattered(rng, np.arange(math.prod(shape), dtype=np.int32).reshape(shape))


def random_key(rng, shape):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def bound():
        return pick(None, None, int(rng.integers(-7, 8)), 10**30, -(10**30))

    key = [
        int(rng.integers(-length, length))
        if length and rng.random() < 0.3
        else slice(bound(), bound(), pick(None, 1, -1, 2, -2, 3, 2**62, -(10**30)))
        for length in shape
    ]
    start, stop = sorted(rng.integers(0, len(key) + 1, 2))
    key = pick(key, key[:start], [*key[:start], ..., *key[stop:]])
    for _ in range(rng.integers(3)):
        key.insert(rng.integers(len(key) + 1), None)
    return tuple(key)


def random_factors(rng, size):
    factors = []
    for _ in range(rng.integers(4)):
        factors.append(int(rng.choice([n for n in range(1, 13) if size % n == 0])))
        size //= factors[-1]
    return [int(n) for n in rng.permutation([*factors, size])]


@pytest.mark.parametrize("seed", range(4))
def test_random_indices_view_what_numpy_views(seed):
    rng = np.random.default_rng(seed)
    for _ in range(300):
        x = random_array(rng)
        key = random_key(rng, x.shape)
        ours, theirs = A(x)[key], x[key]
        x += 1
        assert_same(ours, theirs)


@pytest.mark.parametrize("seed", range(4))
def test_random_assignments_set_what_numpy_sets(seed):
    rng = np.random.default_rng(seed)
    for _ in range(200):
        x = random_array(rng)
        expected, key = x.copy(), random_key(rng, x.shape)
        shape = expected[key].shape
        value = rng.integers(-99, 0, shape[rng.integers(len(shape) + 1) :], np.int16)
        expected[key] = value
        A(x)[key] = A(value)
        np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize("seed", range(4))
def test_random_reshapes_copy_only_when_numpy_must(seed):
    rng = np.random.default_rng(seed)
    for _ in range(300):
        x = random_array(rng)
        if rng.random() < 0.2:
            x = np.broadcast_to(x, (2, 3, *x.shape))
        shape = random_factors(rng, x.size)
        expected = x.reshape(shape)
        if x.size and rng.random() < 0.5:
            shape[rng.integers(len(shape))] = -1
        result = ow.reshape(A(x), shape)
        assert_same(result, expected)
        assert not np.shares_memory(ow.reshape(A(x), shape, copy=True), x)
        if x.size == 0 or np.shares_memory(expected, x):
            assert np.shares_memory(result, x) == (x.size > 0)
            assert_same(ow.reshape(A(x), shape, copy=False), expected)
        else:
            with pytest.raises(ValueError, match="copy=False"):
                ow.reshape(A(x), shape, copy=False)


def test_random_permutations_are_views():
    rng = np.random.default_rng(0)
    for _ in range(100):
        x = random_array(rng)
        axes = [int(axis - x.ndim * rng.integers(2)) for axis in rng.permutation(x.ndim)]
        view = ow.permute_dims(A(x), axes)
        x += 1
        assert_same(view, x.transpose(axes))


@pytest.mark.parametrize("index", [np.int8(-1), np.uint64(2), np.array(2), A(2, dtype="uint8")])
def test_any_integer_scalar_is_an_index(index):
    assert_same(A([5, 6, 7])[index], 7)
    assert_same(A([5, 6, 7])[index:], [7])


@pytest.mark.parametrize(
    "key",
    [2, -3, 2**70, (0, 3), (0, 0, 0), (..., ...), 1.0, "a", A(0.0), {0}],
    ids=repr,
)
def test_a_bad_index_raises_index_error(key):
    x = ow.zeros((2, 3))
    with pytest.raises(IndexError):
        x[key]
    with pytest.raises(IndexError):
        x[key] = 1
    assert_same(x, np.zeros((2, 3)))


def test_a_step_of_zero_is_refused():
    with pytest.raises(ValueError, match="zero"):
        A([1, 2])[::0]


@pytest.mark.parametrize("size", [5, 200_000])
@pytest.mark.parametrize(
    ("to", "source"),
    [(np.s_[1:], np.s_[:-1]), (np.s_[:-1], np.s_[1:]), (np.s_[:], np.s_[::-1]), (..., ...)],
)
def test_assignment_from_an_overlapping_view(to, source, size):
    x, expected = A(np.arange(size)), np.arange(size)
    expected[to] = expected[source].copy()
    x[to] = x[source]
    assert_same(x, expected)


@pytest.mark.parametrize(
    ("value", "error"),
    [(300, OverflowError), (math.nan, ValueError), (1j, TypeError), (A([1, 2, 3]), ValueError)],
)
def test_a_refused_assignment_changes_nothing(value, error):
    x = A([1, 2], dtype="uint8")
    with pytest.raises(error):
        x[:] = value
    assert x.tolist() == [1, 2]


def test_augmented_assignment_to_a_slice_applies_once():
    x = A([1, 2, 3, 4])
    x[::2] += 10
    assert_same(x, [11, 2, 13, 4])


@pytest.mark.parametrize(
    "view_of",
    [lambda x: x, lambda x: x[0], lambda x: x.T, lambda x: ow.reshape(x, (2, 1, 3)), A],
    ids=["itself", "row", "transpose", "reshape", "asarray"],
)
def test_a_broadcast_view_cannot_be_written(view_of):
    source = A([1, 2, 3])
    view = view_of(ow.broadcast_to(source, (2, 3)))
    with pytest.raises(ValueError, match="read-only"):
        view[...] = 0
    with pytest.raises(ValueError, match="read-only"):
        view += 1
    assert source.tolist() == [1, 2, 3]


@pytest.mark.parametrize("strides", [(0, 8), (8, 8), (24, 4)])
def test_imported_elements_that_share_memory_cannot_be_written(strides):
    memory = np.arange(9)
    view = A(as_strided(memory, (3, 3), strides))
    with pytest.raises(ValueError, match="share memory"):
        view += 1
    assert memory.tolist() == list(range(9))


def test_a_view_keeps_its_memory_from_being_reused():
    view = ow.full(10_000, 7)[::-100]
    ow.zeros(10_000, dtype="int64")
    assert_same(view, [7] * 100)


@pytest.mark.parametrize("shape", [(), (3,), (2, 3, 4)])
def test_only_a_matrix_has_a_transpose(shape):
    with pytest.raises(ValueError, match="permute_dims"):
        _ = ow.ones(shape).T
