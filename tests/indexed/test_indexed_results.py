"""The rules for results, in indexed formulas: same bits, long sums, large offsets and memory."""

import itertools
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from plain_indexed import Samples

import opweave as ow
from opweave._operation import as_tuple
from opweave._testing.targets import ISAS, running_on
from runtime_support import each_device, on_threads, output_of

EXAMPLES = Path(__file__).parents[2] / "examples" / "indexed_ops" / "ops.yaml"
RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.standard_normal(shape, np.float32)


def host(tensor):
    return np.asarray(tensor.to_device("cpu"))


def assert_machine_does_not_matter(pack_for, name, operands, **attributes):
    def bits(isa):
        op = getattr(pack_for(isa), name)
        outputs = as_tuple(op(*operands, **attributes))
        floats = [np.cos(y * 37) for y in outputs if y.dtype.kind == "f"]
        has_gradient = name != "quantize_blocks"
        gradients = ow.vjp(op, *operands, **attributes)[1](*floats) if has_gradient else ()
        return [array.tobytes() for array in (*outputs, *gradients) if array is not None]

    with on_threads(1):
        expected = bits(ISAS[-1])
    for threads, isa in zip([2, 3, 7], itertools.cycle(ISAS)):
        with on_threads(threads), running_on(isa):
            assert bits(isa) == expected, f"with {threads} threads on {isa}"


@pytest.mark.xdist_group("twins")
@pytest.mark.parametrize(
    ("name", "batch", "lengths"),
    [
        ("rope", (5,), (301, 70)),
        ("grouped_norm", (5,), (12, 2001)),
        ("causal_conv1d", (), (2, 3001, 70)),
        ("causal_conv1d", (11,), (9, 700, 4)),
        ("selective_scan", (3,), (70, 300, 5)),
        ("bag_sum", (), (50, 70, 9000, 60)),
        ("propagate", (), (90, 70, 9000)),
        ("box_iou", (), (500, 700)),
        ("nearest", (), (700, 900)),
        ("window_max", (), (301, 701)),
        ("sample_bilinear", (2,), (9, 11, 20, 3000)),
        ("heat_step", (), (20, 30, 301)),
        ("gravity", (), (900,)),
        ("quantize_blocks", (), (32 * 9001,)),
    ],
)
def test_an_example_has_the_same_bits_on_any_machine(built_for, name, batch, lengths):
    operands = [x.numpy() for x in getattr(Samples(torch.float32, [batch]), name)(*lengths)]
    attributes = {"groups": 4} if name == "grouped_norm" else {}
    assert_machine_does_not_matter(partial(built_for, "examples"), name, operands, **attributes)


@pytest.mark.xdist_group("twins")
@pytest.mark.parametrize("rows", [1, 5, 1000])
def test_a_gradient_that_the_batch_shares_has_the_same_bits_too(built_for, rows):
    length, packs = 300_000 // rows, partial(built_for, "nests")
    assert_machine_does_not_matter(packs, "norm", [normal(rows, length), *normal(2, length)])
    ids = RNG.integers(0, 50, (rows, length // 30))
    assert_machine_does_not_matter(packs, "lookup", [normal(50, 40), ids])


def test_long_sums_are_in_blocks(nests):
    count, tenth = 1 << 24, np.float32(0.1)
    exact, x = count * float(tenth), np.full(count, tenth)
    np.testing.assert_allclose(nests.total(x, 1.0), exact, rtol=1e-6)
    np.testing.assert_allclose(nests.column_sums(x.reshape(-1, 2)), exact / 2, rtol=1e-6)
    for rows in (x, x.reshape(-1, 2)):
        y, pullback = ow.vjp(nests.total, rows, np.float32(1))
        np.testing.assert_allclose(pullback(np.ones_like(y))[1], exact, rtol=1e-6)


def test_a_gradient_summed_over_many_steps_keeps_its_digits(nests):
    x, steps = np.full((1 << 20, 1), np.float32(0.1)), (1 << 20) - 1
    found = ow.vjp(nests.smooth, x, np.zeros(1, np.float32))[1](np.ones_like(x))[1]
    np.testing.assert_allclose(found, steps * float(x[0, 0]), rtol=1e-6)


@each_device
def test_a_sum_equals_itself_in_any_loop(nests, device):
    a, b = (ow.asarray(normal(count, 300), device=device) for count in (40, 50))
    (best, ties), pullback = ow.vjp(nests.closest_count, a, b)
    assert host(ties).tolist() == [1] * 40
    closest = np.square(host(a)[:, None] - host(b)).sum(-1).argmin(1)
    expected = 2 * (host(a) - host(b)[closest])
    np.testing.assert_allclose(host(pullback(ow.ones_like(best))[0]), expected, rtol=1e-6)


def test_rare_inputs_within_a_total_are_added_once(nests):
    angle = np.float32([0.5, 1e30, -3e9] * 20)
    expected = np.sin(np.float64(angle)) + np.sin(np.float64(2 * angle))
    np.testing.assert_allclose(nests.waves(angle), expected, atol=1e-6)


@pytest.mark.xdist_group("large")
def test_offsets_pass_31_bits(nests):
    table = np.zeros((2**21 + 1, 2**10), np.uint8)  # Pages that are never written cost nothing.
    table[-1, -3:] = 7, 8, 9
    assert nests.lookup(table, np.array([2**21]))[0, -4:].tolist() == [0, 7, 8, 9]
    step = table.size - 1
    assert nests.every_nth(table.ravel(), length=2, step=step).tolist() == [0, 9]


@pytest.mark.counts_memory
@pytest.mark.parametrize(
    ("call", "megabytes"),
    [
        # Each pairwise array would have 256 MB.
        ("nearest, floats(8192, 3), floats(8192, 3)", 8),
        ("gravity, floats(8192, 3), floats(8192)", 8),
        ("bag_sum, floats(100, 1024), np.zeros(65536, int), np.array([0, 9, 65536])", 8),
        # A sequence's states have 32 MB, and there are two threads.
        ("selective_scan, *floats(2, 6, 512, 128), floats(128, 128), *floats(2, 6, 512, 128)", 96),
    ],
)
def test_memory_follows_the_job(examples, call, megabytes):
    forward, backward = output_of(
        f"""
        import resource, opweave
        floats = lambda *shape: np.full(shape, -0.01, np.float32)
        peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        op, *operands = opweave.load({str(EXAMPLES)!r}).{call}
        start = peak()
        op(*operands)
        print(peak() - start)
        outputs, pullback = opweave.vjp(op, *operands)
        pullback(outputs[0] if isinstance(outputs, tuple) else outputs)
        print(peak() - start)
        """,
        OMP_NUM_THREADS="2",
        OPWEAVE_CACHE_DIR=str(Path(examples.__file__).parents[2]),
    ).split()
    assert int(forward) < 8 and int(backward) < megabytes


def test_a_total_of_each_lane_reaches_the_next_loop(nests):
    x = RNG.standard_normal((4, 3))
    found = ow.vjp(nests.against_first, x, np.array([1, 3, 4]))[1](np.ones((2, 3)))[0]
    np.testing.assert_allclose(found, [x[1:].sum(0), x[0], x[0], x[0]])


@pytest.mark.parametrize("k", [-(2**63), -1, 0, 2**63 - 1])
def test_a_clipped_parameter_can_be_any_integer(nests, k):
    x = np.ones((3, 40), np.int32)
    np.testing.assert_array_equal(nests.lower(x, k=k), np.tril(x, np.clip(k, -99, 99)))


def test_positions_and_counts_outgrow_narrow_integers(nests):
    counts = nests.histogram(np.full(300, 255, np.uint8))
    assert counts.dtype == np.int64 and counts.tolist() == [0] * 511 + [300]


@pytest.mark.parametrize("threads", [1, 3])
def test_halves_are_converted_in_slabs_to_the_same_results(examples, threads):
    x, cos, sin = (torch.randn(shape).bfloat16() for shape in [(3, 37, 500, 64), *[(500, 32)] * 2])

    def results(dtype):
        given = x.to(dtype).requires_grad_()
        y = examples.rope(given, cos.to(dtype), sin.to(dtype))
        return y.bfloat16(), torch.autograd.grad(y, given, x.to(dtype))[0].bfloat16()

    with on_threads(threads):
        assert all(map(torch.equal, results(torch.bfloat16), results(torch.float32)))


def test_a_float_count_does_not_stall(nests):
    count = 2**24 + 1000
    _, members = nests.mean_by_id(np.zeros(count, np.float32), np.zeros(count, np.uint8))
    assert members.dtype == np.float32 and members[0] == count
