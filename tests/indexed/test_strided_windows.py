"""A window's guard narrows its loop, whatever the factors of its subscript turn out to be."""

import itertools
import os
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pytest

import opweave as ow
from opweave._testing.targets import to_array, to_tensor
from runtime_support import each_device, on_threads, output_of

pytestmark = pytest.mark.xdist_group("windows")

SPEC = Path(__file__).with_name("windows.yaml")
RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def windows() -> ModuleType:
    return ow.load(SPEC)


def taps(length: int, count: int, size: int, stride: int, gap: int, pad: int) -> Any:
    """How often each window has each element."""
    positions = np.add.outer(np.arange(count) * stride, np.arange(size) * gap) - pad
    return (positions[..., None] == np.arange(length)).sum(1)


def value_and_gradient(op: Any, x: Any, cotangent: Any, device: str, *others: int) -> list[Any]:
    y, pullback = ow.vjp(lambda x: op(x, *others), to_tensor(x, device))
    return [to_array(each) for each in (y, *pullback(to_tensor(cotangent, device)))]


@each_device
def test_factors_of_any_sign(windows: ModuleType, device: str) -> None:
    x = RNG.integers(1, 1000, 23).astype(float)
    for stride, gap, pad in itertools.product(range(-3, 4), range(-3, 4), (-30, -7, 0, 4)):
        found = windows.padded_sum(to_tensor(x, device), 9, 6, stride, gap, pad)
        np.testing.assert_array_equal(to_array(found), taps(23, 9, 6, stride, gap, pad) @ x)


@each_device
@pytest.mark.parametrize(("size", "stride"), [(1, 1), (3, 2), (2, 5), (40, 3), (4, 0)])
def test_a_mean_and_its_gradient(windows: ModuleType, device: str, size: int, stride: int) -> None:
    x, cotangent = RNG.standard_normal(700), RNG.standard_normal(130)
    y, slope = value_and_gradient(windows.window_mean, x, cotangent, device, 130, size, stride)
    weights = taps(700, 130, size, stride, 1, 0) / size
    np.testing.assert_allclose(y, weights @ x, atol=1e-13)
    np.testing.assert_allclose(slope, cotangent @ weights, atol=1e-13)


@each_device
@pytest.mark.parametrize(("size", "stride", "pad"), [(3, 2, 1), (5, 3, 4), (12, -1, 0), (2, 0, 1)])
def test_a_padded_mean_and_its_gradient(
    windows: ModuleType, device: str, size: int, stride: int, pad: int
) -> None:
    n = 140 if stride == 2 else 10
    x, cotangent = RNG.standard_normal((11, 300)), RNG.standard_normal((4, n))
    y, slope = value_and_gradient(
        windows.padded_mean, x, cotangent, device, 4, n, size, stride, pad
    )
    down, across = (taps(*lengths, size, stride, 1, pad) for lengths in ((11, 4), (300, n)))
    down, across = (each / each.sum(1, keepdims=True) for each in (down, across))
    np.testing.assert_allclose(y, down @ x @ across.T, atol=1e-13)
    np.testing.assert_allclose(slope, down.T @ cotangent @ across, atol=1e-13)


def test_the_threads_do_not_change_a_gradient(windows: ModuleType) -> None:
    x, cotangent, found = np.zeros(400_000), RNG.standard_normal(130_000), []
    for threads in 1, 3:
        with on_threads(threads):
            found += value_and_gradient(windows.window_mean, x, cotangent, "cpu", 130_000, 99, 3)[
                1:
            ]
    np.testing.assert_array_equal(*found)


@each_device
def test_a_narrowed_scatter_loses_no_update_and_no_error(windows, device):
    x = RNG.integers(1, 99, 7).astype(float)
    for size, stride, gap, pad in itertools.product((1, 4, 300), *[(-3, -1, 0, 1, 2, 5)] * 3):
        found = windows.spread(to_tensor(x, device), 9, size, stride, gap, pad)
        assert to_array(found).tolist() == (x @ taps(9, 7, size, stride, gap, pad)).tolist()
    with pytest.raises(IndexError, match="spread_from_zero"):
        to_array(windows.spread_from_zero(to_tensor(x, device), 7, 4, 2))


@pytest.mark.usefixtures("windows")
def test_no_turn_is_spent_outside_the_windows() -> None:
    """Otherwise each of these would take 2**40 turns or more."""
    code = f"""
        import opweave as ow
        windows, n = ow.load({str(SPEC)!r}), 2**20
        def total_slope(op, x, *others):
            return float(ow.sum(ow.grad(lambda x: ow.sum(op(x, *others)))(x)))
        assert total_slope(windows.window_mean, ow.ones(2 * n), n, 2, 2) == n
        assert total_slope(windows.padded_mean, ow.ones((2, 2 * n)), 1, n, 2, 2, 0) == n
        assert total_slope(windows.padded_mean, ow.ones((4, 4)), 2, 2, 2**40, 1, 2**39) == 4
        assert windows.spread(ow.ones(2), 3, 2**41, 1, 1, 2**40).tolist() == [2, 2, 2]
        assert windows.spread_from_zero(ow.ones(2), 3, 2**40 + 2, 2**40).tolist() == [2, 2, 1]
        print(windows.padded_sum(ow.ones(6), 2, 2**42, 1, 2, 2**41).tolist())
    """
    cache = os.environ.get("OPWEAVE_CACHE_DIR", "")
    assert output_of(code, OPWEAVE_CACHE_DIR=cache) == "[3.0, 3.0]"


@each_device
@pytest.mark.parametrize("size", [3, 4])
def test_a_sum_of_negative_zeros_is_positive_in_every_window(windows, device, size):
    sums = to_array(windows.short_sum(to_tensor(np.full(70, -0.0), device), size))
    assert sums.tobytes() == np.zeros(70).tobytes()
