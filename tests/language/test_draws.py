"""Each random number has the published bits, however the call is laid out or shared."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import opweave as ow
from opweave._testing.draws import threefry
from opweave._testing.targets import ISAS, running_on, to_array, to_tensor
from runtime_support import COMPILER, each_device, needs_cuda, on_threads, scattered

pytestmark = pytest.mark.xdist_group("language")

# The lines `threefry2x32 20` of Random123's kat_vectors: a counter, a key and the answer.
KNOWN_ANSWERS = [
    "00000000 00000000 00000000 00000000 6b200159 99ba4efe",
    "ffffffff ffffffff ffffffff ffffffff 1cb996fc bb002be7",
    "243f6a88 85a308d3 13198a2e 03707344 c4923a9c 483df7a0",
]
SEED = 2**63 + 12345


def integers_in(line):
    words = line.split()
    return [int(high + low, 16) for low, high in zip(words[::2], words[1::2], strict=True)]


def bits_for(shape, seed=SEED):
    key = threefry(np.uint64(seed), np.uint64(0))
    return threefry(key, np.arange(np.prod(shape, dtype=int)).reshape(shape))


def test_the_checkers_generator_gives_the_known_answers():
    for counter, key, answer in map(integers_in, KNOWN_ANSWERS):
        assert threefry(np.uint64(key), np.uint64(counter)) == answer


def test_the_kernels_generator_gives_the_known_answers(tmp_path):
    wrong = " + ".join(
        f"(opweave::math::random_bits({key}u, {counter}u) != {answer}u)"
        for counter, key, answer in map(integers_in, KNOWN_ANSWERS)
    )
    source = f'#include "math/random.h"\nint main() {{ return {wrong}; }}'
    include, program = f"-I{Path(__file__).parents[2] / 'csrc'}", tmp_path / "answers"
    command = [*COMPILER, "-std=c++20", include, "-xc++", "-", "-o", program]
    subprocess.run(command, input=source, text=True, check=True)
    assert subprocess.run([program]).returncode == 0


def check_every_form(language, x, axis, place=ow.asarray):
    expected = x ^ bits_for(x.shape)
    y, total = language.row_bits(place(x), axis=axis, seed=SEED)
    for found in y, language.bits(place(x), seed=SEED), language.indexed_bits(place(x), seed=SEED):
        np.testing.assert_array_equal(to_array(found), expected)
    np.testing.assert_array_equal(to_array(total), expected.sum(axis))


def some_axes(rng, count):
    return tuple(int(axis) for axis in np.flatnonzero(rng.random(count) < 0.5))


@pytest.mark.parametrize("isa", ISAS)
def test_any_layout_and_any_axes(language, isa):
    rng = np.random.default_rng(0)
    shapes = [(1,), (5000,), (3, 1025), (1025, 3), (130, 70), (4, 1, 33, 17), (2, 3) * 5, (3, 0)]
    with running_on(isa):
        for shape in shapes * 6:
            x = scattered(rng, rng.integers(0, 2**64, shape, np.uint64))
            check_every_form(language, x, some_axes(rng, x.ndim))
            check_every_form(language, np.broadcast_to(x[:1], shape), some_axes(rng, x.ndim))


@pytest.mark.parametrize("threads", [2, 3])
@pytest.mark.parametrize(("shape", "axis"), [((300_001,), 0), ((601, 500), 0), ((601, 500), 1)])
def test_any_number_of_threads(language, shape, axis, threads):
    with on_threads(threads):
        for order in "CF":
            check_every_form(language, np.ones(shape, np.uint64, order), axis)


@needs_cuda
@pytest.mark.parametrize(
    ("shape", "order", "axis"),
    [
        ((70, 52), "C", 1),
        ((70, 52), "C", 0),
        ((70, 52), "F", (0, 1)),
        ((3, 9002), "C", 1),  # Rows that are split.
        ((1032, 132), "C", 0),
        ((2, 3) * 5, "F", (0, 2, 4, 6, 8)),  # More dimensions than a kernel has.
        ((3, 0), "C", 1),
    ],
)
def test_on_cuda(language, shape, order, axis):
    x = np.ones(shape, np.uint64, order)
    check_every_form(language, x, axis, lambda array: to_tensor(array, "cuda"))


def test_any_out(language):
    rng = np.random.default_rng(0)
    for shape in [(37,), (65, 130), (3, 4, 50)] * 4:
        x = np.zeros(shape, np.uint64)
        for op in language.bits, language.indexed_bits:
            out = scattered(rng, x)
            op(x, seed=SEED, out=out)
            np.testing.assert_array_equal(out, bits_for(shape))
        out = scattered(rng, x.astype(float))
        ow.random.uniform(shape, seed=SEED, out=ow.asarray(out))
        np.testing.assert_array_equal(out, (bits_for(shape) >> 11) / 2**53)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_number_does_not_depend_on_the_length_of_the_call(dtype):
    for sampler in ow.random.uniform, ow.random.normal, ow.random.exponential:
        with on_threads(3):
            whole = np.asarray(sampler(200_003, dtype=dtype, seed=1))
        for length in 1, 15, 33, 4099, 200_003:
            assert np.array_equal(sampler(length, dtype=dtype, seed=1), whole[:length])


@each_device
@pytest.mark.parametrize("shape", [(1, 700), (900, 1), ()])
def test_a_gradient_that_is_summed_in_slabs_draws_the_same_mask(language, device, shape):
    x, w = np.ones((900, 700), np.float32), np.ones(shape, np.float32)
    y, pullback = ow.vjp(language.dropped, to_tensor(x, device), to_tensor(w, device), 0.5)
    for_x, for_w, _ = pullback(to_tensor(x, device))
    mask = 2.0 * (bits_for(x.shape, seed=5) >> 63)
    axes = tuple(axis for axis in (0, 1) if not shape or shape[axis] == 1)
    np.testing.assert_array_equal(to_array(y), mask)
    np.testing.assert_array_equal(to_array(for_x), mask)
    np.testing.assert_array_equal(to_array(for_w), mask.sum(axes).reshape(shape))


def test_a_row_gradient_that_is_summed_in_slabs_draws_the_same_mask(training_ops):
    x, weight = np.random.default_rng(0).normal(size=(2, 900, 400))

    def gradients(weight):
        op = training_ops.dropout_add_layer_norm
        return ow.vjp(op, x, 0.0, weight, 0.0, p=0.5, seed=3)[1](np.cos(x))

    for_x, _, for_weight, _ = gradients(weight[0])
    whole = gradients(np.tile(weight[0], (900, 1)))
    np.testing.assert_allclose(for_x, whole[0], atol=1e-12)
    np.testing.assert_allclose(for_weight, whole[2].sum(0), atol=1e-10)
