"""Large gradients of broadcast operands, which are summed a slab at a time."""

from pathlib import Path

import numpy as np
import pytest

import opweave as ow
from opweave._testing.targets import TARGETS, to_tensor
from runtime_support import assert_same, on_threads, output_of

HERE = Path(__file__).parent


def summed_like(array, shape):
    added = array.ndim - len(shape)
    axes = [axis for axis in range(array.ndim) if axis < added or shape[axis - added] == 1]
    return array.sum(tuple(axes)).reshape(shape)


@pytest.mark.parametrize(
    ("first", "second"),
    [((901, 1), (1, 777)), ((3, 500, 401), (401,)), ((700_001,), ()), ((5, 1, 900), (333, 1))],
)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_each_operand_gets_its_own_sum(first, second, order, dtype):
    rng, shape = np.random.default_rng(0), np.broadcast_shapes(first, second)
    x, y, cotangent = (
        np.asarray(rng.integers(-1, 2, s), dtype, order=order) for s in (first, second, shape)
    )
    for op, slopes in [(ow.multiply, (y, x)), (ow.add, (1, 1))]:
        found = ow.vjp(op, x, y)[1](cotangent)
        for gradient, operand, slope in zip(found, (x, y), slopes, strict=True):
            expected = summed_like(np.float64(cotangent) * slope, operand.shape).astype(dtype)
            np.testing.assert_array_equal(gradient, expected, strict=True)


@pytest.mark.parametrize("device", TARGETS)
def test_a_row_op_is_cut_between_its_rows(device):
    rng = np.random.default_rng(0)
    x, weight, cotangent = (rng.standard_normal(s) for s in [(2, 801, 1000), 1000, (2, 801, 1000)])
    standard = x / np.sqrt(np.mean(x * x, -1, keepdims=True))
    weighted = cotangent * weight
    across = weighted - standard * np.mean(weighted * standard, -1, keepdims=True)

    _, pullback = ow.vjp(ow.rms_norm, *(ow.asarray(a, device=device) for a in (x, weight)), eps=0)
    gradients = pullback(ow.asarray(cotangent, device=device))
    for_x, for_weight = (np.asarray(gradient.to_device("cpu")) for gradient in gradients)
    np.testing.assert_allclose(for_x, across * standard / x, 0, 1e-12)
    np.testing.assert_allclose(for_weight, (cotangent * standard).sum((0, 1)), 0, 1e-11)


@pytest.mark.parametrize("bias_shape", [(256,), (700, 1), (), (700, 256)])
@pytest.mark.parametrize("layout", ["dense", "transposed", "repeated", "float32"])
@pytest.mark.parametrize("device", TARGETS)
def test_a_cotangent_that_is_passed_on_is_summed_and_left_alone(bias_shape, layout, device):
    rng = np.random.default_rng(0)
    x, weight, bias = (rng.standard_normal(s) for s in [(700, 256), 256, bias_shape])
    whole = rng.integers(-9, 9, x.shape).astype(float)
    cotangent = {
        "dense": whole,
        "transposed": np.asfortranarray(whole),
        "repeated": np.broadcast_to(whole[:1], x.shape),
        "float32": whole.astype(np.float32),
    }[layout]
    given = to_tensor(cotangent.copy("K") if cotangent.flags.writeable else cotangent, device)
    _, pullback = ow.vjp(ow.layer_norm, *(ow.asarray(a, device=device) for a in (x, weight, bias)))
    assert_same(pullback(given)[2].to_device("cpu"), summed_like(cotangent, bias_shape), float)
    assert_same(given.to_device("cpu"), cotangent)


ROWS_AND_WEIGHTS = {
    "one for each position": ((1501, 200), (200,), -1),
    "long rows": ((70, 9001), (9001,), -1),
    "one for each channel": ((9, 4, 8, 1100), (4, 8, 1), (2, 3)),
    "short channels": ((21, 32, 3, 196), (32, 3, 1), (2, 3)),
    "channels of several blocks": ((5, 3, 2, 15_000), (3, 2, 1), (2, 3)),
    "one for each row": ((700, 513), (700, 1), -1),
    "one for all": ((300, 1024), (), -1),
    "one for each head": ((200, 6, 256), (6, 256), -1),
    "one for each example": ((3, 700, 128), (3, 1, 128), -1),
}


@pytest.mark.parametrize("case", ROWS_AND_WEIGHTS)
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("has_rare_rows", [False, True])
def test_a_row_kernel_adds_each_term_of_a_weight_once(case, dtype, has_rare_rows):
    shape, own, axis = ROWS_AND_WEIGHTS[case]
    rng = np.random.default_rng(0)
    x, weight, bias = (rng.standard_normal(s).astype(dtype) for s in (shape, own, own))
    cotangent = rng.integers(-2, 3, shape).astype(dtype)
    if has_rare_rows:  # Their ordinary terms are finite, or in the last case may not be.
        x[0] += 200
        x[-1] *= np.finfo(dtype).max / 8

    def gradients(*operands):
        result, pullback = ow.vjp(ow.layer_norm, *operands, axis=axis)
        return result, *pullback(cotangent.astype(result.dtype))

    found = []
    for count in (1, 2, 5):
        with on_threads(count):
            found.append(gradients(x, weight, bias))
    assert len({b"".join(array.tobytes() for array in each) for each in found}) == 1

    wide = [np.broadcast_to(operand, shape).astype(float) for operand in (x, weight, bias)]
    for ours, unsummed in zip(found[0], gradients(*wide), strict=True):
        expected, size = (summed_like(each, ours.shape) for each in (unsummed, unsummed**2))
        error = 200 * np.finfo(np.result_type(dtype, np.float32)).eps * (np.sqrt(size) + 1)
        assert (abs(ours - expected) <= error + np.finfo(dtype).eps * abs(expected)).all()


@pytest.mark.parametrize("wanted", [(0,), (1,), (2,), (0, 2), (1, 2)])
@pytest.mark.parametrize("case", ["one for each position", "one for each channel"])
def test_a_gradient_does_not_depend_on_which_others_are_wanted(case, wanted):
    shape, own, axis = ROWS_AND_WEIGHTS[case]
    rng = np.random.default_rng(0)
    *operands, cotangent = (ow.asarray(rng.standard_normal(s)) for s in (shape, own, own, shape))

    def loss(*operands):
        return ow.sum(ow.layer_norm(*operands, axis=axis) * cotangent)

    every = ow.grad(loss, (0, 1, 2))(*operands)
    for number, gradient in zip(wanted, ow.grad(loss, wanted)(*operands), strict=True):
        np.testing.assert_allclose(gradient, every[number], 0, 1e-11)


def test_the_sums_have_the_same_bits_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    x, y, cotangent = (rng.standard_normal(s, np.float32) for s in [(999, 1), 1001, (999, 1001)])
    _, pullback = ow.vjp(ow.hypot, x, y)
    found = []
    for count in (1, 2, 5):
        with on_threads(count):
            found.append([gradient.tobytes() for gradient in pullback(cotangent)])
    assert found[0] == found[1] == found[2]


def test_suffix_and_scatter_sums_are_cut_with_their_kernels():
    mixed = ow.load(HERE / "moved_reads.yaml").mixed
    rng, shape = np.random.default_rng(0), (500, 40, 9)
    x, weight, cotangent = (rng.standard_normal(s) for s in [(500, 1, 9), (shape[1], 1), shape])
    start = rng.integers(0, 9, (500, 9))

    def gradients(*operands):
        return ow.vjp(mixed, *operands, start, axis=1)[1](cotangent)[:2]

    whole = gradients(*(np.broadcast_to(operand, shape).copy() for operand in (x, weight)))
    for found, unsummed, operand in zip(gradients(x, weight), whole, (x, weight), strict=True):
        np.testing.assert_allclose(found, summed_like(unsummed, operand.shape), 1e-10, 1e-10)


@pytest.mark.counts_memory
@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ('ow.multiply, ones((8192, 1), "float32"), ones((1, 8192), "float32")', 8192),
        # The sum of the squares of 1 to 8192, twice.
        ("odd.running_total, ones((1, 8192)), ones((8192,))", 8192 * 8193 * 16385 // 3),
    ],
    ids=["one kernel", "a suffix sum between two"],
)
def test_an_outer_product_takes_no_memory_of_its_size(odd, call, expected):
    code = f"""
        import opweave as ow
        def kilobytes(name):
            lines = open("/proc/self/status").read().splitlines()
            return next(int(line.split()[1]) for line in lines if line.startswith(name))
        def ones(shape, dtype="float64"):
            return ow.ones(shape, dtype=dtype)
        odd = ow.load({str(HERE)!r})
        result, pullback = ow.vjp({call})
        result[...] = 1
        before = kilobytes("VmRSS")
        for_x, for_y = pullback(result)
        print(for_x.mean().item(), for_y.max().item(), kilobytes("VmHWM") - before < 16_000)
    """
    cache = Path(odd.__path__[0]).parents[1]
    assert output_of(code, OPWEAVE_CACHE_DIR=str(cache)) == f"{expected}.0 {expected}.0 True"
