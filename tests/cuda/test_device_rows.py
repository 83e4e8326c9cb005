"""The row kernel on inputs that take many threads, blocks and launches."""

import numpy as np
import pytest
from devices import each_row_plan, gpu, host

import opweave as ow
from opweave._testing.targets import to_tensor
from runtime_support import needs_cuda

pytestmark = needs_cuda


def normal(shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def small_integers(shape):
    """As floats, whose sums are exact in any order."""
    return np.random.default_rng(0).integers(-9, 10, shape).astype(np.float32)


@each_row_plan
def test_dependent_reductions(shape, axis):
    x = normal(shape)
    weights = np.exp(x.astype(np.float64))
    expected = weights / weights.sum(axis, keepdims=True)
    np.testing.assert_allclose(host(ow.softmax(gpu(x), axis=axis)), expected, rtol=2e-6)


@each_row_plan
def test_scans(shape, axis):
    x = small_integers(shape)
    np.testing.assert_array_equal(host(ow.cumulative_sum(gpu(x), axis=axis)), x.cumsum(axis))


@each_row_plan
def test_running_extremes(shape, axis):
    x = small_integers(shape).cumsum(axis)
    found = host(ow.cumulative_min(gpu(x), axis=axis))
    np.testing.assert_array_equal(found, np.minimum.accumulate(x, axis))


@each_row_plan
def test_the_first_of_equal_extremes(shape, axis):
    x = np.minimum(np.round(normal(shape)), 3)
    np.testing.assert_array_equal(host(ow.argmax(gpu(x), axis=axis)), x.argmax(axis))


def test_positions_are_row_major_whatever_the_layout():
    for x in normal((40, 52)).T, normal((40, 52))[:, :50], normal((40, 64))[:, :48]:
        assert int(ow.argmax(to_tensor(x, "cuda"))) == x.argmax()


def test_a_long_scan_keeps_its_first_element_as_it_is():
    zeros = host(ow.cumulative_sum(gpu(np.full(40_000, -0.0, np.float32))))
    assert np.signbit(zeros).all()


def test_a_zero_hides_an_overflow_in_another_part_of_a_product():
    x = gpu(np.arange(40_000, dtype=np.float32))
    assert float(ow.prod(x)) == 0
    assert not host(ow.cumulative_prod(x)).any()


def test_operands_that_broadcast_along_or_across_split_rows():
    x = normal((600, 132))
    centred = x - x.mean(0, np.float64)
    weight, bias = normal((600, 1)), normal(132)
    expected = centred / np.sqrt(centred.var(0) + 1e-5) * weight + bias
    result = ow.layer_norm(gpu(x), gpu(weight), gpu(bias), axis=0)
    np.testing.assert_allclose(host(result), expected, atol=1e-5)


def test_odd_rows_in_place_with_operands_that_they_share():
    x, weight, bias = normal((7, 133)), normal(131), normal(132)[1:]
    memory = gpu(x)
    rows, inside = memory[:, 1:-1], x[:, 1:-1]
    ow.layer_norm(rows, gpu(weight), to_tensor(bias, "cuda"), out=rows)
    centred = inside - inside.mean(1, np.float64, keepdims=True)
    inside[...] = centred / np.sqrt(centred.var(1, keepdims=True) + 1e-5) * weight + bias
    np.testing.assert_allclose(host(memory), x, atol=1e-5)


@pytest.mark.parametrize(("count", "length"), [(33, 131), (300, 131), (2, 16_389), (2, 33_001)])
def test_odd_rows_of_two_operands_that_start_alike_or_not(count, length):
    x, gapped = normal((count, length)), normal((count, length + 5))[:, 5:]
    weights = np.exp(x.astype(np.float64))
    weights /= weights.sum(1, keepdims=True)
    expected = weights * (gapped - (weights * gapped).sum(1, keepdims=True))
    pullback = ow.vjp(ow.softmax, gpu(x))[1]
    for cotangent in gpu(gapped.copy()), to_tensor(gapped, "cuda"):
        np.testing.assert_allclose(host(pullback(cotangent)[0]), expected, atol=1e-6)


@pytest.mark.parametrize("length", [3, 67, 768, 1000, 1027])
def test_a_row_has_the_same_bits_in_a_small_call_and_a_large_one(length):
    x = gpu(normal((40_000 // length, length)))
    np.testing.assert_array_equal(host(ow.layer_norm(x[:2])), host(ow.layer_norm(x))[:2])


def test_every_position_in_odd_rows_is_found():
    assert ow.argmax(gpu(np.eye(67, dtype=np.float32)), axis=1).tolist() == list(range(67))


def test_full_outputs_with_more_dimensions_than_the_kernel_has():
    x, axes = normal((2,) * 11), tuple(range(0, 11, 2))
    expected = np.exp(x) / np.exp(x).sum(axes, keepdims=True)
    np.testing.assert_allclose(host(ow.softmax(gpu(x), axis=axes)), expected, rtol=2e-6)


@pytest.mark.parametrize(
    ("op", "length", "launches"),
    [
        ("softmax", 20_000, 1),
        ("softmax", 70_000, 5),
        ("sum", 70_000, 2),
        ("cumulative_sum", 70_000, 3),
    ],
)
def test_only_long_rows_take_several_launches(simulated, op, length, launches):
    x = gpu(normal(length))
    before = simulated.launches
    getattr(ow, op)(x)
    assert simulated.launches - before == launches
