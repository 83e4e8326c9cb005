"""How a GPU's threads share a large call: in teams, by a scatter's target, and by its shape."""

import numpy as np
import pytest

import opweave as ow
from opweave._jit import cache
from opweave._testing.targets import to_array, to_tensor
from runtime_support import needs_cuda

pytestmark = [needs_cuda, pytest.mark.usefixtures("as_large")]
RNG = np.random.default_rng(0)


def on_gpu(op, *arrays, **attributes):
    made = op(*(to_tensor(array, "cuda") for array in arrays), **attributes)
    return tuple(map(to_array, made)) if isinstance(made, tuple) else to_array(made)


def gradients(op, device, cotangent, x, *others):
    others = [to_tensor(array, device) for array in others]
    pullback = ow.vjp(lambda x: op(x, *others), to_tensor(x, device))[1]
    return to_array(pullback(to_tensor(cotangent, device))[0])


def whole_numbers(*shape):
    """As floats, whose sums are exact in any order."""
    return RNG.integers(-9, 10, shape).astype(np.float32)


def of_every_size(*shape):
    """Their sums show the order of their terms."""
    return (RNG.standard_normal(shape) * 10.0 ** RNG.integers(-4, 5, shape)).astype(np.float32)


@pytest.mark.parametrize("shape", [(37, 9), (5, 131), (3, 300), (1, 70_001)])
def test_teams_of_each_kind_add_every_term_once(nests, shape):
    x = whole_numbers(*shape)
    np.testing.assert_array_equal(on_gpu(nests.total, x, np.array(2, np.float32)), 2 * x.sum(1))


def test_a_team_sees_what_its_leader_stored(examples):
    x, weight = RNG.standard_normal((2, 2, 4, 300)), RNG.standard_normal(4)
    found = on_gpu(examples.grouped_norm, x, weight, weight, groups=2)
    np.testing.assert_allclose(found, examples.grouped_norm(x, weight, weight, groups=2), 1e-11)


def test_a_team_finds_the_first_of_equal_extremes(examples):
    a, b = whole_numbers(9, 3), np.tile(whole_numbers(100, 3), (3, 1))
    b[250, 0] = a[4, 1] = np.nan
    for rows in 200, 300:
        found = on_gpu(examples.nearest, a, b[:rows])
        np.testing.assert_array_equal(found, examples.nearest(a, b[:rows]))


@pytest.mark.parametrize("length", [40, 700])
def test_one_thread_of_a_team_finds_a_position_outside(nests, length):
    x, ids = whole_numbers(3, 5), RNG.integers(5, size=length)
    np.testing.assert_array_equal(on_gpu(nests.picked_total, x, ids), x[:, ids].sum(1))
    ids[-3] = 5
    with pytest.raises(IndexError, match="position 5 is outside 'x'"):
        on_gpu(nests.picked_total, x, ids)


def test_one_threads_long_sum_is_in_blocks(nests):
    x = np.full((2**17, 1), 0.1)
    found = on_gpu(nests.against_first, x, np.array([0, len(x)]))
    np.testing.assert_allclose(found, 0.1 * 0.1 * len(x), rtol=2e-15)


@pytest.mark.parametrize(("nodes", "edges"), [(7, 300), (255, 300), (256, 300), (65_536, 9_000)])
def test_listed_updates_keep_their_order(examples, nodes, edges):
    x, weight = of_every_size(nodes, 2), of_every_size(edges)
    source, target = RNG.integers(nodes, size=(2, edges))
    target[::3] = nodes - 1
    expected = np.zeros_like(x)
    np.add.at(expected, target, weight[:, None] * x[source])
    np.testing.assert_array_equal(on_gpu(examples.propagate, x, weight, source, target), expected)


def test_ranges_from_data_may_be_empty_or_overlap(examples):
    ids, offsets = RNG.integers(6, size=90), np.array([3, 40, 40, 10, 90, 0, 0])
    call = of_every_size(6, 5), np.zeros((6, 5), np.float32), ids, offsets
    expected = gradients(examples.bag_sum, "cpu", *call)
    np.testing.assert_array_equal(gradients(examples.bag_sum, "cuda", *call), expected)
    assert not gradients(examples.bag_sum, "cuda", *call[:3], np.full(7, 4)).any()


def test_uneven_groups_of_a_batch_share_a_scattered_gradient(nests):
    ids, cotangent = RNG.integers(11, size=(37, 5)), whole_numbers(37, 5, 3)
    expected = np.zeros((11, 3), np.float32)
    np.add.at(expected, ids, cotangent)
    np.testing.assert_array_equal(
        gradients(nests.lookup, "cuda", cotangent, expected, ids), expected
    )


@pytest.mark.parametrize(("stride", "gap"), [(2, 1), (1, 3), (0, 1), (3, 0), (-1, -2)])
def test_threads_solve_for_straight_updates_in_order(nests, stride, gap):
    x, start = of_every_size(9, 4), 20
    places = start + np.add.outer(np.arange(9) * stride, np.arange(4) * gap)
    expected = np.zeros(places.max() + 2, np.float32)
    np.add.at(expected, places, x)
    settings = {"stride": stride, "gap": gap, "start": start}
    found = on_gpu(nests.overlapped, x, length=len(expected), **settings)
    np.testing.assert_array_equal(found, expected)
    for length in int(places.max()), 0:
        with pytest.raises(IndexError, match=f"is outside 'y', on an axis of length {length}"):
            on_gpu(nests.overlapped, x, length=length, **settings)
    with pytest.raises(IndexError, match="position -1 is outside 'y'"):
        settings["start"] -= int(places.min()) + 1
        on_gpu(nests.overlapped, x, length=99, **settings)


def test_a_fault_ends_the_work_at_once(nests):
    x, counts = whole_numbers(5), np.arange(5)
    found = on_gpu(nests.spread_runs, x, counts[::-1].copy(), counts)
    np.testing.assert_array_equal(found, nests.spread_runs(x, counts[::-1].copy(), counts))
    with pytest.raises(IndexError, match="position 5 is outside 'counts'"):
        on_gpu(nests.spread_runs, x, np.array([0, 5]), counts)
    with pytest.raises(IndexError, match="position 5 is outside 'y'"):
        on_gpu(nests.spread_runs, x, np.array([0, 1]), counts << 40)


def test_the_gradient_of_segments_is_listed(nests):
    call = of_every_size(4), whole_numbers(50), np.array([3, 40, 10, 10, 49])
    expected = gradients(nests.segment_sums, "cpu", *call)
    np.testing.assert_array_equal(gradients(nests.segment_sums, "cuda", *call), expected)


@pytest.mark.parametrize("name", ["first_positive", "next_rows"])
def test_as_on_the_cpu(nests, name):
    op, x = getattr(nests, name), whole_numbers(7, 40) - 7
    np.testing.assert_array_equal(on_gpu(op, x), op(x))


def test_ever_new_shapes_stop_costing_compilations(nests, monkeypatch):
    compiled, compile_kernel = [], cache.cached_binary
    monkeypatch.setattr(cache, "cached_binary", lambda *a: compiled.append(a) or compile_kernel(*a))
    for length in range(40, 60):
        x = whole_numbers(length, length).astype(np.int32)
        np.testing.assert_array_equal(on_gpu(nests.lower, x, k=length % 3), np.tril(x, length % 3))
    assert 4 < sum("lower_int32" in expression for _, expression, _ in compiled) < 14
