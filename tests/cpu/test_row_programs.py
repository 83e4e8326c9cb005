"""Gathers, positions, per-row operands and chained scans, in every plan of the CPU's engine."""

from pathlib import Path

import numpy as np
import pytest

import opweave as ow
from opweave import asarray as A
from row_plans import ONE_AXIS, PLANS, as_rows
from runtime_support import assert_same, on_threads, scattered

# One worker runs them all, so that the pack is built once.
pytestmark = pytest.mark.xdist_group("row_programs")


@pytest.fixture(scope="module")
def pack():
    return ow.load(Path(__file__).with_name("row_programs.yaml"))


@pytest.fixture(params=[1, 3], ids="{} threads".format)
def threads(request):
    with on_threads(request.param):
        yield


@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize(("dtype", "index"), [("float16", "int32"), ("float32", "int64")])
def test_positions_count_through_the_reduced_axes_in_row_major_order(pack, plan, dtype, index):
    rng, (shape, axis) = np.random.default_rng(0), PLANS[plan]
    x = rng.integers(-99, 99, shape).astype(dtype)
    rows = as_rows(x, axis)
    length = rows.shape[-1]
    pick = np.asarray(rng.integers(-1, length + 1, rows.shape[:-1], index))
    found = np.take_along_axis(rows, pick[..., None] % length, -1)
    first = np.where(((pick >= 0) & (pick < length))[..., None], found, np.nan)

    for operands in ((x, pick), (scattered(rng, x), scattered(rng, pick))):
        change, picked, weighted = pack.positions(*map(A, operands), axis=axis)
        assert_same(A(as_rows(np.asarray(change), axis)), np.append(first, np.diff(rows), -1))
        assert_same(picked, first[..., 0])
        assert_same(weighted, rows.astype(np.int64) @ np.arange(length) + pick)


@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize("plan", ONE_AXIS)
def test_scans_that_depend_on_each_other(pack, plan):
    rng, (shape, axis) = np.random.default_rng(0), PLANS[plan]
    x = rng.integers(-99, 99, shape, np.int32)
    once = np.cumsum(x, axis)
    for layout in (x, scattered(rng, x)):
        twice, total = pack.chained(A(layout), axis=axis)
        assert_same(twice, np.cumsum(once - once.max(axis, keepdims=True, initial=0), axis))
        assert_same(total, np.cumsum(once ^ 5, axis).sum(axis))


@pytest.mark.parametrize(("row", "low", "high"), [([], 1000, -np.inf), ([3, -7], -7, 3)])
def test_an_initial_value_may_be_wider_than_the_row(pack, row, low, high):
    found = pack.bounds(A(row, dtype=ow.int8))
    assert_same(found[0], np.array(low, np.int16))
    assert_same(found[1], np.array(high, np.float64))


@pytest.mark.parametrize("scale", [0.5, 0.1, 1e5, np.full(999, 0.1, "float32"), np.float16(3)])
def test_a_float32_operand_beside_halves_keeps_its_precision(pack, scale):
    x = np.linspace(-0.5, 0.5, 999).astype(np.float16)
    assert_same(pack.scaled(A(x), scale), x.astype(np.float32) * np.float32(scale), np.float16)


@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize("shape", [(301, 192), (40, 300), (5, 20_000)])
def test_positions_can_be_stored(pack, shape):
    x = np.random.default_rng(0).integers(0, 99, shape).astype(np.float32)
    position, last = pack.numbered(A(x))
    assert_same(position, np.broadcast_to(np.arange(shape[1]), shape))
    assert_same(last, shape[1] - 1 - x[:, ::-1].argmax(1))


@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize("row", [0, 1020, 2047])
def test_a_rare_row_that_is_found_late_is_summed_once(pack, row):
    x = np.ones((2048, 256))
    x[row, 0] = 200
    _, pullback = ow.vjp(pack.doubled_if_high, x, np.ones(256))
    np.testing.assert_array_equal(pullback(np.ones_like(x))[1], x.sum(0) + x[row])
