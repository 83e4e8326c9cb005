"""Gradients at poles, kinks, infinities and the ends of the range."""

import numpy as np
import pytest
from mpmath import mp

import opweave as ow

inf, nan = np.inf, np.nan


def gradients(op, *arguments, **attributes):
    result, pullback = ow.vjp(op, *arguments, **attributes)
    return [g.tolist() for g in pullback(ow.ones_like(result)) if g is not None]


@pytest.mark.parametrize(
    ("op", "arguments", "expected"),
    [
        (ow.cosh, [[1e-8, -1e-30]], [[1e-8, -1e-30]]),
        (ow.tanh, [[20, -inf]], [[4 * np.exp(-40), 0]]),
        (ow.acosh, [[-1.1, 0.5, 1, 1e30]], [[nan, nan, inf, 1e-30]]),
        (ow.asinh, [[1e30, 0, -inf]], [[1e-30, 1, 0]]),
        (ow.atanh, [[2, 1, -1]], [[nan, inf, inf]]),
        (ow.log, [[-1, 0, -0.0]], [[nan, inf, inf]]),
        (
            ow.hypot,
            [[0, 3e38, inf, 1e-45], [0, 3e38, 1, 0]],
            [[0, 0.5**0.5, 1, 1], [0, 0.5**0.5, 0, 0]],
        ),
        (ow.atan2, [[0, 1e-30, inf], [0, 1e-30, inf]], [[0, 5e29, 0], [0, -5e29, 0]]),
        (
            ow.logaddexp,
            [[-inf, 1, inf, 1e8], [-inf, inf, inf, 1e8]],
            [[0, 0, 0.5, 0.5], [0, 1, 0.5, 0.5]],
        ),
        (ow.silu, [[-inf, inf]], [[0, 1]]),
        (ow.gelu, [[-inf, inf, 3e38]], [[0, 1, 1]]),
        (ow.relu, [[-1, -0.0, 0, 1]], [[0, 0, 0, 1]]),
        (ow.clip, [[0, 1, 2, 3], [1] * 4, [2] * 4], [[0, 1, 1, 0], [1, 0, 0, 0], [0, 0, 0, 1]]),
        (ow.clip, [[0, 3], [2, 2], [1, 1]], [[0, 0], [0, 0], [1, 1]]),
        (ow.logsumexp, [[-inf, -inf]], [[0, 0]]),
        (ow.logsumexp, [[1, inf]], [[0, 1]]),
        (ow.logsumexp, [[inf, inf]], [[0.5, 0.5]]),
        (ow.prod, [[0, 2, 3]], [[6, 0, 0]]),
        (ow.prod, [[0, 0, 3]], [[0, 0, 0]]),
        (ow.prod, [[0, inf]], [[inf, 0]]),
        (ow.prod, [[inf, -2]], [[-2, inf]]),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_special_points(put, op, arguments, expected, dtype):
    found = gradients(op, *(put(argument, dtype) for argument in arguments))
    np.testing.assert_allclose(found, expected, 1e-6)


@pytest.mark.parametrize(
    ("dtype", "size"),
    [("float32", 1e-25), ("float32", 1e25), ("float64", 1e-200), ("float64", 1e200)],
)
def test_products_that_leave_the_range(put, dtype, size):
    x = put([size, -2 * size], dtype)
    np.testing.assert_allclose(gradients(ow.prod, x), [[-2 * size, size]], 1e-6)
    _, pullback = ow.vjp(ow.cumulative_prod, x)
    np.testing.assert_allclose(pullback(put([0, 1], dtype))[0].tolist(), [-2 * size, size], 1e-6)


@pytest.mark.parametrize("scale", [1e-25, 1e20, 5e37])
@pytest.mark.parametrize("op", [ow.layer_norm, ow.rms_norm])
def test_a_norm_has_the_same_slopes_at_every_scale(put, op, scale):
    x, cotangent = np.array([1.0, -2.0, 3.0, 6.0]), [1.0, 4.0, -2.0, 0.5]
    (expected,) = ow.vjp(op, x, eps=0)[1](np.array(cotangent))
    (found,) = ow.vjp(op, put(x * scale), eps=0)[1](put(cotangent))
    np.testing.assert_allclose(np.array(found.tolist()) * scale, expected, 0, 2e-6)


@pytest.mark.parametrize("dtype", [ow.float16, ow.bfloat16])
def test_a_broadcast_gradient_is_summed_before_it_is_rounded(put, dtype):
    x, weight = put([[1, 0, 0, 0], [-1, 0, 0, 0]], dtype), put(np.ones(4), dtype)
    _, for_weight = ow.vjp(ow.rms_norm, x, weight)[1](put(np.full((2, 4), 40000), dtype))
    assert (for_weight.dtype, for_weight.tolist()) == (dtype, [0] * 4)

    # Each product has bits that no half holds, and only those do not cancel.
    step = float(ow.finfo(dtype).eps)
    _, pullback = ow.vjp(ow.multiply, put([1 + step, 1], dtype), put(1, dtype))
    assert pullback(put([1 + step, -1 - 2 * step], dtype))[1].item() == step**2


def test_a_pullback_is_of_the_arguments_as_they_were(put):
    for w in (put([3.0]), np.array([3.0], np.float32)):
        _, pullback = ow.vjp(ow.square, w)
        w -= 1
        assert pullback(w - 1)[0].tolist() == [6]


def test_that_includes_attributes_and_broadcast_views():
    axes, row = [0], np.array([1.0, 2.0])
    _, pullback = ow.vjp(ow.prod, np.broadcast_to(row, (2, 2)), axis=axes)
    axes[0], row[:] = 1, 9
    assert pullback(np.ones(2))[0].tolist() == [[1, 2], [1, 2]]


def test_the_latest_of_equal_running_extremes_gets_the_gradient(put):
    for op, sign in (ow.cumulative_max, 1), (ow.cumulative_min, -1):
        _, pullback = ow.vjp(op, put(sign * np.array([1, 0, 1, 1, 0, np.nan, 9, np.nan])))
        assert pullback(put(2 ** np.arange(8)))[0].tolist() == [3, 0, 4, 24, 0, 96, 0, 128]


def test_a_gradient_goes_through_running_extremes_of_a_running_total(pack, put):
    (fall, trough), pullback = ow.vjp(pack.drawdown, put([2, -1, -3, 5, -2]))
    assert (fall.tolist(), trough.item()) == ([0, 1, 4, 0, 2], -1)
    assert pullback(put(np.ones(5)), put(10))[0].tolist() == [0, 8, -1, 0, -1]


@pytest.mark.parametrize("order", [0, 1, 2, 7])
def test_each_derivative_of_digamma_has_the_next(pack, put, order):
    x = [-7.3, -0.2, 1e-3, 0.9, 2.5, 40.0]
    result, pullback = ow.vjp(pack.digamma, put(x, "float64"), order=order)
    for found, n in (result, order), (pullback(ow.ones_like(result))[0], order + 1):
        np.testing.assert_allclose(found.tolist(), [float(mp.psi(n, v)) for v in x], rtol=2e-15)
