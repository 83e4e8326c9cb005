"""`v[i]` as a shift, a reversal and a gather: its values, and its gradient at any position."""

from pathlib import Path

import numpy as np
import pytest
import torch

import opweave as ow
from opweave._testing.targets import to_tensor
from row_plans import PLANS, as_rows
from runtime_support import (
    assert_same,
    each_device,
    needs_cuda,
    on_threads,
    scattered,
    small_integers,
)

# One worker runs them all, so that the pack is built once.
pytestmark = pytest.mark.xdist_group("moved_reads")

SMALL = [((6, 40), 1), ((40, 12), 0), ((3, 4, 5), (2, 0)), ((4, 9), None), ((3, 0), 1)]


@pytest.fixture(scope="module")
def pack():
    return ow.load(Path(__file__).with_name("moved_reads.yaml"))


def host(tensor):
    return np.asarray(tensor.to_device("cpu"))


def in_order(x, axis):
    return tuple(range(x.ndim)) if axis is None else tuple(sorted(np.atleast_1d(axis)))


def read(rows, positions):
    positions = np.broadcast_to(positions, rows.shape)
    is_inside = (positions >= 0) & (positions < rows.shape[-1])
    found = np.take_along_axis(rows, np.where(is_inside, positions, 0), -1)
    return np.where(is_inside, found, np.array(0 if rows.dtype.kind == "i" else np.nan, rows.dtype))


def check_moved(pack, shape, axis, dtype, offsets, place):
    rng = np.random.default_rng(0)
    x = small_integers(rng, shape, dtype)
    axes = in_order(x, axis)
    rows = as_rows(x, axes)
    length, index = rows.shape[-1], np.arange(rows.shape[-1])
    start = np.asarray(rng.integers(-length - 1, 2 * length + 1, rows.shape[:-1]))
    at = rng.integers(-1, length + 1, shape)
    for by in offsets(length):
        found = pack.moved(*map(place, (x, start, at)), by=by, axis=axis)
        each = start[..., None]
        wanted = index + by, length - (index - by), each + index, each - index, as_rows(at, axes)
        for tensor, positions in zip(found, wanted, strict=True):
            assert_same(ow.asarray(as_rows(host(tensor), axes)), read(rows, positions))


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("dtype", ["int16", "float16", "float32", "complex128"])
def test_every_plan_of_the_cpu(pack, plan, dtype):
    rng = np.random.default_rng(1)

    def offsets(length):
        return -1, 2, 1 - length, length // 2, length, 2**63 - 2, -(2**63)

    check_moved(pack, *PLANS[plan], dtype, offsets, ow.asarray)
    with on_threads(3):
        check_moved(pack, *PLANS[plan], dtype, offsets, lambda x: ow.asarray(scattered(rng, x)))


@needs_cuda
@pytest.mark.parametrize(("shape", "axis"), SMALL[:-1])
@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_cuda(pack, shape, axis, dtype):
    check_moved(pack, shape, axis, dtype, lambda _: (-1, 3), lambda x: to_tensor(x, "cuda"))


@pytest.mark.parametrize("plan", PLANS)
def test_shifts_in_several_passes_and_into_their_own_operand(pack, plan):
    shape, axis = PLANS[plan]
    x = np.random.default_rng(0).standard_normal(shape, np.float32)
    rows = as_rows(x, axis)
    index = np.arange(rows.shape[-1])
    before = read(rows, index - 1)
    change = np.where(index > 0, rows - before, 0)
    from_peak = read(rows, change.argmax(-1, keepdims=True) + index)
    expected = change.max(-1, keepdims=True) + before + from_peak
    np.testing.assert_array_equal(as_rows(pack.from_peak(x, axis=axis), axis), expected)
    x = x.copy()
    np.testing.assert_array_equal(as_rows(pack.from_peak(x, axis=axis, out=x), axis), expected)


@each_device
@pytest.mark.parametrize(("shape", "axis"), [*SMALL, ((), None)])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_the_gradient_adds_up_repeats_and_skips_what_is_outside(pack, device, shape, axis, dtype):
    rng = np.random.default_rng(0)
    x, grad = (small_integers(rng, shape, dtype) for _ in range(2))
    axes = in_order(x, axis)
    length = int(np.prod([shape[n] for n in axes]))
    at = np.asarray(rng.integers(-2, length + 2, shape))
    is_inside = (at >= 0) & (at < length)

    _, pullback = ow.vjp(pack.taken, to_tensor(x, device), to_tensor(at, device), axis=axis)
    found = host(pullback(to_tensor(np.where(is_inside, grad, np.nan).astype(dtype), device))[0])

    def rows(array):
        return torch.tensor(as_rows(array, axes) if x.size > 1 else array.reshape(-1))

    sums = torch.zeros_like(rows(x)).scatter_add(-1, rows(at * is_inside), rows(grad * is_inside))
    assert found.shape == shape
    torch.testing.assert_close(rows(found), sums, rtol=0, atol=0)


@each_device
@pytest.mark.parametrize("axis", [0, 1])
def test_the_gradient_of_computed_positions_is_pytorchs(pack, device, axis):
    rng, shape = np.random.default_rng(0), (7, 10)
    x, weight, grad = (rng.standard_normal(each) for each in (shape, shape[1:], shape))
    length, start = shape[axis], rng.integers(0, 99, shape[1 - axis])
    _, pullback = ow.vjp(pack.mixed, *(to_tensor(a, device) for a in (x, weight, start)), axis=axis)
    found = pullback(to_tensor(grad, device))

    x, weight = (torch.tensor(a, requires_grad=True) for a in (x, weight))
    index = torch.arange(length)
    halved = (x * weight).index_select(axis, index // 2)
    turned = x.gather(axis, ((index + torch.tensor(start)[:, None]) % length).movedim(1, axis))
    ((halved * turned).cumsum(axis) * x.flip(axis)).backward(torch.tensor(grad))
    for ours, theirs in zip(found, (x.grad, weight.grad), strict=False):
        np.testing.assert_allclose(host(ours), theirs, rtol=1e-12, atol=1e-12)


def test_pytorch_gets_the_gradient_of_a_broadcast_operand(pack):
    x = torch.randn(9, requires_grad=True)
    at = torch.randint(9, (5, 9))
    (found,), (expected,) = (
        torch.autograd.grad(y.square().sum(), x) for y in (pack.taken(x, at), x[at])
    )
    torch.testing.assert_close(found, expected)


def test_a_dtype_argument_does_not_round_the_positions(pack):
    x = (np.arange(5000) % 7).astype(np.float32)
    at = np.arange(x.size)[::-1]
    found, *_ = ow.vjp(pack.taken_as, x, 2, at, ow.float16)[1](x.astype(np.float16))
    np.testing.assert_array_equal(found, 2 * x[::-1], strict=True)


def gradient_of_taken(pack, shape, device):
    rng = np.random.default_rng(0)
    x, at = rng.standard_normal(shape), rng.integers(0, 5, shape)
    x, at = to_tensor(x, device), to_tensor(at, device)
    return host(ow.vjp(pack.taken, x, at)[1](x)[0]).tobytes()


def test_the_bits_of_a_gradient_do_not_depend_on_threads(pack):
    with on_threads(1):
        alone = gradient_of_taken(pack, (7, 50_000), "cpu")
    with on_threads(3):
        assert gradient_of_taken(pack, (7, 50_000), "cpu") == alone


@needs_cuda
def test_nor_on_the_device(pack):
    assert gradient_of_taken(pack, (3, 300), "cuda") == gradient_of_taken(pack, (3, 300), "cpu")


def test_many_terms_at_one_position_keep_their_precision(pack):
    x = np.full(1 << 20, 0.1, np.float32)
    found, _ = ow.vjp(pack.taken, x, np.zeros(x.shape, np.int64))[1](x)
    assert found[0] == x[0] * x.size and not found[1:].any()
