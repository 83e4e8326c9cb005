"""The loops that exist only for speed give the same results as the plain ones."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from opweave._testing.targets import ISAS
from opweave.codegen.compiler import load_spec
from opweave.codegen.emit.model import Spec
from opweave.codegen.emit.render import render
from runtime_support import on_threads

RNG = np.random.default_rng(0)
STREAMED_BYTES = 16 << 20


@pytest.mark.xdist_group("twins")
@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("dtype", ["int8", "int16", "float32", "float64"])
def test_overlapping_vectors_cover_a_row_of_any_length(built_for, isa, dtype):
    for width in [*range(3, 140), 515, 531]:
        x = RNG.uniform(-100, 100, (5, width)).astype(dtype)
        expected = sliding_window_view(x, (3, 3))[::2, ::2].max((2, 3))
        np.testing.assert_array_equal(built_for("examples", isa).window_max(x), expected)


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


@pytest.mark.parametrize("threads", [2, 5])
def test_a_fault_is_that_of_the_earliest_piece(examples, threads):
    table, ids = np.ones((9, 64), np.float32), np.zeros(100_000, np.int64)
    ids[15_000], ids[80_001] = 11, 12
    with on_threads(threads):
        for _ in range(10):
            with pytest.raises(IndexError, match="11"):
                examples.bag_sum(table, ids, np.arange(0, 100_001, 10))


@pytest.mark.parametrize(
    ("op", "call"),
    [
        ("filtered", "repays_edges("),
        ("blurred", "in_groups("),
        ("framed", "is_odd_lanes.finish()"),
        ("best_matches", "keep_first_extreme<math::Max<float>>(max["),
        ("smoothed", "in_whole_vectors<"),
    ],
)
def test_each_op_has_the_loop_that_it_is_to_test(tuned_spec, op, call):
    spec = load_spec(tuned_spec)
    (code,) = render(Spec(spec.package, (*(o for o in spec.ops if o.name == op),)), "cpu").values()
    assert call in "".join(code.split())


def blocked_sum(terms):
    """In order, and 32 at a time, for fewer than 1,024 terms."""
    blocks = [sum(terms[first : first + 32]) for first in range(0, len(terms), 32)]
    return sum(blocks)


@pytest.mark.xdist_group("tuned")
@pytest.mark.parametrize("length", [5, 127, 128, 256, 700])
@pytest.mark.parametrize("isa", ISAS)
def test_jammed_turns_keep_their_order_up_to_the_edges(built_for, isa, length):
    tuned = built_for("tuned", isa)
    x = RNG.standard_normal((3, length), np.float32)
    for taps in [*range(1, 10), 31]:
        w = RNG.standard_normal(taps, np.float32)
        for pad in 0, taps // 2, taps - 1, -3, 140:
            padded = np.pad(x, ((0, 0), (200, 200)))[:, 200 - pad :]
            terms = [w[k] * padded[:, k : k + length] for k in range(taps)]
            np.testing.assert_array_equal(tuned.filtered(x, w, pad), sum(terms))


@pytest.mark.xdist_group("tuned")
@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize("window", [(1, 1), (2, 3), (7, 7), (5, 33), (1, 70)])
def test_jammed_sums_end_their_blocks_where_plain_ones_do(tuned, dtype, window):
    x, w = (RNG.uniform(-99, 99, shape).astype(dtype) for shape in [(9, 400), window])
    views = sliding_window_view(x, window)
    terms = [views[..., p, q] for p, q in np.ndindex(window)]
    y, size = tuned.blurred(x, w)
    np.testing.assert_array_equal(y, blocked_sum([*map(np.multiply, w.ravel(), terms)]))
    np.testing.assert_array_equal(size, blocked_sum([*map(np.abs, terms)]))


@pytest.mark.xdist_group("tuned")
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize(
    ("batch", "width"), [(1, 64), (3, 320), (1, 300), (2, 4197), (1, 2**24 + 7)]
)
@pytest.mark.parametrize("isa", ISAS)
def test_a_streamed_output_is_whole(built_for, isa, threads, dtype, batch, width):
    shape = batch, STREAMED_BYTES // (batch * width) + 1, width
    x = RNG.integers(0, 100, shape, np.uint8).astype(dtype)
    expected = x.copy()
    expected[..., 1:-1] = x[..., :-2] + x[..., 2:]
    with on_threads(threads):
        y, is_odd = built_for("tuned", isa).framed(x)
    assert np.array_equal(y, expected)
    assert np.array_equal(is_odd, x % 2 == 1)


@pytest.mark.xdist_group("tuned")
@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_an_extreme_beside_its_position(tuned, dtype):
    a, b = (RNG.integers(-9, 9, length).astype(dtype) for length in (300, 50))
    b[:2] = 1, -1
    if dtype == "float32":
        a[:4] = 0, np.nan, np.inf, -np.inf
    with np.errstate(invalid="ignore"):
        gaps, products = np.abs(a[:, None] - b), a[:, None] * b
    expected = gaps.argmax(1), gaps.max(1), products.argmin(1), products.min(1)
    found = tuned.best_matches(a, b)
    np.testing.assert_equal([each + 0 for each in found], [each + 0 for each in expected])
    assert dtype == "int32" or np.signbit(found[3][0])


@pytest.mark.xdist_group("tuned")
@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
def test_a_padded_stencil_covers_a_row_of_any_length(built_for, isa, dtype):
    for height, width in itertools.product([1, 2, 4], [*range(1, 70), 257, 258, 270]):
        x, w = (RNG.integers(-50, 50, shape).astype(dtype) for shape in [(height, width), (3, 3)])
        expected = (sliding_window_view(np.pad(x, 1), (3, 3)) * w).sum((2, 3))
        np.testing.assert_array_equal(built_for("tuned", isa).smoothed(x, w), expected)
