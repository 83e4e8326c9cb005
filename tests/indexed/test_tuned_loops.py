"""The loops that exist only for speed give the same results as the plain ones."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from opweave._testing.targets import ISAS, running_on
from runtime_support import on_threads

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("dtype", ["int8", "int16", "float32", "float64"])
def test_overlapping_vectors_cover_a_row_of_any_length(examples, isa, dtype):
    for width in [*range(3, 140), 515, 531]:
        x = RNG.uniform(-100, 100, (5, width)).astype(dtype)
        expected = sliding_window_view(x, (3, 3))[::2, ::2].max((2, 3))
        with running_on(isa):
            np.testing.assert_array_equal(examples.window_max(x), expected)


@pytest.mark.parametrize("width", [32, 64, 128])
def test_a_row_of_a_likely_width_has_the_bits_of_any_other(examples, width):
    table, weight = RNG.standard_normal((50, 300), np.float32), RNG.random(3000, np.float32)
    ids, targets = RNG.integers(0, 50, (2, 3000))
    for op, others in [
        (examples.bag_sum, (ids, np.array([0, 0, 5, 100, 3000]))),
        (examples.propagate, (weight, ids, targets)),
    ]:
        expected = op(table, *others)[:, :width]
        np.testing.assert_array_equal(op(table[:, :width], *others), expected)


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_that_sift_a_scatter_miss_no_update_and_no_fault(examples, threads):
    x, weight = np.ones((5000, 16), np.float32), np.ones(50_000, np.float32)
    sources = np.zeros(50_000, np.int64)
    targets = np.where(RNG.random(50_000) < 0.002, 4999, RNG.integers(0, 5, 50_000))
    with on_threads(threads):
        counts = examples.propagate(x, weight, sources, targets)[:, 0]
        np.testing.assert_array_equal(counts, np.bincount(targets))
        for place, outside in (0, -1), (30_001, 5000), (-1, 2**63 - 1):
            wrong = targets.copy()
            wrong[place] = outside
            with pytest.raises(IndexError):
                examples.propagate(x, weight, sources, wrong)


@pytest.mark.parametrize("block", [32, 20])
@pytest.mark.parametrize("threads", [1, 3])
def test_tiles_keep_each_turn_its_own_extremes(nests, threads, block):
    x = RNG.standard_normal((9001, block), np.float32)
    x[1:5, 7] = np.nan, -np.nan, np.inf, -np.inf
    x[5:7] = [[np.inf], [-np.inf]]
    with on_threads(threads), np.errstate(invalid="ignore"):
        y, low = nests.block_ranges(x.ravel(), block=block)
        np.testing.assert_array_equal(y, (x.max(1, keepdims=True) - x).ravel())
    np.testing.assert_array_equal(low, x.min(1))
