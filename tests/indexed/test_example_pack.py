"""The indexed example pack against its plain PyTorch version."""

from functools import partial
from typing import NamedTuple

import numpy as np
import plain_indexed
import pytest
import simple_indexed
import torch
from torch.testing import assert_close

import opweave as ow
from runtime_support import FLOATS, HALVES, INTEGERS, needs_cuda, scattered

# One worker then builds the pack and imports PyTorch.
pytestmark = pytest.mark.xdist_group("pytorch")


class Case(NamedTuple):
    lengths: tuple[int, ...]  # As `plain_indexed.Samples` takes them.
    attributes: dict = {}  # noqa: RUF012


# The first of each op leaves a remainder after whole vectors. The others are corners.
CASES = {
    "silu_and_mul": [Case((37,)), Case((1,))],
    "rope": [Case((5, 19)), Case((1, 1))],
    "grouped_norm": [Case((6, 37), {"groups": 3}), Case((5, 1), {"groups": 1, "eps": 0.5})],
    "causal_conv1d": [Case((3, 37, 4)), Case((2, 3, 5)), Case((1, 1, 1))],
    "selective_scan": [Case((9, 19, 3)), Case((1, 1, 1))],
    "bag_sum": [Case((11, 19, 40, 7)), Case((1, 1, 2, 5))],
    "propagate": [Case((11, 19, 40)), Case((1, 1, 3))],
    "box_iou": [Case((7, 19)), Case((19, 1))],
    "nearest": [Case((19, 37)), Case((3, 1))],
    "window_max": [
        Case((8, 39)),
        Case((5, 19), {"size": 2, "stride": 1}),
        Case((7, 8), {"size": 2, "stride": 3}),
        Case((3, 3)),
    ],
    "sample_bilinear": [Case((5, 7, 19, 23)), Case((1, 1, 1, 37))],
    "heat_step": [Case((4, 5, 19)), Case((3, 3, 3), {"rate": 0.0625}), Case((1, 2, 5))],
    "gravity": [Case((37,)), Case((2,), {"softening": 2.0})],
    "quantize_blocks": [Case((96,)), Case((35,), {"block": 5})],
}
# Each has a dimension of length 0, in an operand or in a result.
EMPTY = {
    "silu_and_mul": [(0,)],
    "rope": [(0, 3), (3, 0)],
    "grouped_norm": [(0, 4)],
    "causal_conv1d": [(0, 5, 2), (2, 0, 2), (2, 5, 0)],
    "selective_scan": [(0, 3, 2), (4, 0, 2), (4, 3, 0)],
    "bag_sum": [(0, 3, 0, 2), (4, 0, 5, 2), (4, 3, 0, 2), (4, 3, 5, 0)],
    "propagate": [(0, 3, 0), (4, 0, 5), (4, 3, 0)],
    "box_iou": [(0, 3), (3, 0)],
    "nearest": [(0, 3)],
    "window_max": [(2, 7), (7, 1)],
    "sample_bilinear": [(0, 3, 2, 4), (3, 0, 2, 4), (3, 3, 0, 4), (3, 3, 2, 0)],
    "heat_step": [(0, 3, 4), (3, 0, 4), (3, 4, 0)],
    "gravity": [(0,)],
    "quantize_blocks": [(0,)],
}
BATCHED = [name for name in CASES if name not in ("bag_sum", "propagate", "heat_step", "gravity")]
NO_GRADIENT = {"quantize_blocks"}
# As shares of an element's size, plus as much of the largest element's for sums that cancel.
TOLERANCES = {"float64": 1e-13, "float32": 1e-5}
ROUNDING = {"float16": 2**-11, "bfloat16": 2**-8}

each_op = pytest.mark.parametrize("name", CASES)


def to_numpy(tensor):
    if tensor.dtype == torch.bfloat16:
        return to_numpy(tensor.float()).astype(ow.bfloat16)
    return tensor.detach().numpy().copy()


def to_torch(array):
    if torch.is_tensor(array):
        return array.detach()
    array = np.array(array.to_device("cpu") if isinstance(array, ow.Tensor) else array)
    if array.dtype == ow.bfloat16:
        return torch.from_numpy(array.astype(np.float32)).bfloat16()
    return torch.from_numpy(array)


def strided(kind, tensor, rng):
    """The same values, with the axes stepped and in another order in memory."""
    if kind != "torch":
        view = scattered(rng, to_numpy(tensor))
        return view if kind == "numpy" else ow.asarray(view)
    order = rng.permutation(tensor.ndim)
    memory = tensor.new_zeros([2 * tensor.shape[axis] for axis in order])
    view = memory[(slice(1, None, 2),) * tensor.ndim].permute(*np.argsort(order))
    return view.copy_(tensor)


CONVERSIONS = {
    "numpy": to_numpy,
    "torch": torch.clone,
    "opweave": lambda tensor: ow.asarray(to_numpy(tensor)),
    "cuda": lambda tensor: ow.asarray(to_numpy(tensor), device="cuda"),
}
each_kind = pytest.mark.parametrize("kind", ["numpy", "torch", "opweave"])


def sample(name, lengths, dtype="float32", batches=((2,),)):
    return getattr(plain_indexed.Samples(getattr(torch, dtype), batches), name)(*lengths)


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def cotangents_for(results):
    """Small whole numbers, which every dtype holds exactly."""
    floating = [r for r in map(to_torch, results) if r.is_floating_point()]
    return [(torch.arange(r.numel()).reshape(r.shape) * 3 % 7 - 2).to(r.dtype) for r in floating]


def by_autograd(op, operands, attributes):
    """The results, and then the floating operands' gradients."""
    operands = [x.detach().requires_grad_(x.is_floating_point()) for x in operands]
    results = as_tuple(op(*operands, **attributes))
    floating, varied = ([x for x in xs if x.is_floating_point()] for xs in (results, operands))
    seeds = cotangents_for(results)
    return [*results, *torch.autograd.grad(floating, varied, seeds, materialize_grads=True)]


def by_vjp(op, arrays, attributes, convert):
    results, pullback = ow.vjp(op, *arrays, **attributes)
    gradients = pullback(*map(convert, cotangents_for(as_tuple(results))))
    return [*as_tuple(results), *(gradient for gradient in gradients if gradient is not None)]


def has_gradient(name, operands):
    return name not in NO_GRADIENT and operands[0].is_floating_point()


def expected_of(name, operands, attributes):
    op = getattr(simple_indexed, name, getattr(plain_indexed, name))
    if has_gradient(name, operands):
        wide = [x.double() if x.is_floating_point() else x for x in operands]
        return by_autograd(op, wide, attributes)
    # Rounding to an integer depends on the precision, and halves are computed in float32.
    computed = [x.float() if name_of(x.dtype) in HALVES else x for x in operands]
    return as_tuple(op(*computed, **attributes))


def name_of(dtype):
    return str(dtype).removeprefix("torch.")


def assert_agree(arrays, expected, dtype):
    for found, exact in zip(map(to_torch, arrays), map(to_torch, expected), strict=True):
        if not exact.is_floating_point():
            assert (found.dtype, found.shape) == (exact.dtype, exact.shape)
            assert found.tolist() == exact.tolist()
            continue
        assert found.dtype == dtype
        computing = TOLERANCES.get(name_of(dtype), TOLERANCES["float32"])
        largest = exact.abs().max().item() if exact.numel() else 0
        smallest_step = torch.finfo(dtype).smallest_normal * torch.finfo(dtype).eps
        relative = computing + ROUNDING.get(name_of(dtype), 0)
        absolute = computing * largest + smallest_step
        assert_close(found.double(), exact.double(), rtol=relative, atol=absolute)


def check(pack, name, operands, attributes, kind="torch", convert=None):
    """Compare values and gradients, on arrays that `convert` makes of each tensor."""
    op, convert = getattr(pack, name), convert or CONVERSIONS[kind]
    arrays, expected = list(map(convert, operands)), expected_of(name, operands, attributes)
    found = as_tuple(op(*arrays, **attributes))
    assert_agree(found, expected[: len(found)], operands[0].dtype)
    if has_gradient(name, operands):
        differentiate = by_autograd if kind == "torch" else partial(by_vjp, convert=convert)
        with_gradients = differentiate(op, arrays, attributes)
        assert_agree(with_gradients, expected, operands[0].dtype)
        found = [*found, *with_gradients]
    assert {(type(x), x.device) for x in found} == {(type(arrays[0]), arrays[0].device)}


@each_kind
@pytest.mark.parametrize("dtype", FLOATS)
@each_op
def test_values_and_gradients(examples, name, dtype, kind):
    for lengths, attributes in CASES[name]:
        check(examples, name, sample(name, lengths, dtype), attributes, kind)


@each_kind
@pytest.mark.parametrize("dtype", INTEGERS)
def test_windows_of_integers(examples, dtype, kind):
    for lengths, attributes in CASES["window_max"]:
        check(examples, "window_max", sample("window_max", lengths, dtype), attributes, kind)


@each_op
def test_the_fast_plain_version_agrees(examples, name):
    lengths, attributes = CASES[name][0]
    operands = sample(name, lengths, "float64", [(2, 1), (3,)])

    def run(op):
        if has_gradient(name, operands):
            return by_autograd(op, operands, attributes)
        return op(*operands, **attributes)

    assert_agree(run(getattr(examples, name)), run(getattr(plain_indexed, name)), torch.float64)


@each_kind
@pytest.mark.parametrize("name", BATCHED)
def test_batches_broadcast(examples, name, kind):
    lengths, attributes = CASES[name][0]
    for batches in [()], [(2, 1), (3,), (), (1, 1)], [(), (1,), (2, 1, 2)], [(0,), (2, 1)]:
        check(examples, name, sample(name, lengths, batches=batches), attributes, kind)


@each_kind
@each_op
def test_strided_operands_and_cotangents(examples, name, kind):
    convert = partial(strided, kind, rng=np.random.default_rng(0))
    for lengths, attributes in 2 * CASES[name]:
        check(examples, name, sample(name, lengths), attributes, kind, convert)


@each_kind
@each_op
def test_empty_dimensions(examples, name, kind):
    for lengths in EMPTY[name]:
        check(examples, name, sample(name, lengths), CASES[name][0].attributes, kind)


@each_kind
@each_op
def test_out(examples, name, kind):
    lengths, attributes = CASES[name][0]
    operands, op = sample(name, lengths), getattr(examples, name)
    arrays, fresh = list(map(CONVERSIONS[kind], operands)), as_tuple(op(*operands, **attributes))
    expected = expected_of(name, operands, attributes)[: len(fresh)]
    for convert in CONVERSIONS[kind], partial(strided, kind, rng=np.random.default_rng(0)):
        # Not zeros, which would hide a scatter that adds to what is there.
        outs = tuple(convert(torch.full_like(result, 99)) for result in fresh)
        returned = op(*arrays, **attributes, out=outs if len(outs) > 1 else outs[0])
        assert list(map(id, as_tuple(returned))) == list(map(id, outs))
        assert_agree(outs, expected, torch.float32)


@pytest.mark.parametrize("name", ["rope", "causal_conv1d", "propagate", "heat_step", "gravity"])
def test_out_may_be_an_operand(examples, name):
    operands = sample(name, CASES[name][0].lengths)
    expected = expected_of(name, operands, {})[:1]
    getattr(examples, name)(*operands, out=operands[0])
    assert_agree(operands[:1], expected, torch.float32)


@needs_cuda
@each_op
def test_on_cuda(examples, name):
    first = CASES[name][0]
    for lengths, attributes in [*CASES[name], (EMPTY[name][-1], first.attributes)]:
        check(examples, name, sample(name, lengths, batches=[(2, 1), (2,)]), attributes, "cuda")


def test_ties_share_the_gradient_evenly(examples):
    x = torch.tensor([[7.0, 1, 7], [7, 7, 2]])
    _, for_x = by_autograd(partial(examples.window_max, size=2, stride=1), [x], {})
    # The windows' cotangents are -2 and 1.
    assert_close(for_x, torch.tensor([[-2 / 3, 0, 1 / 2], [-2 / 3, -2 / 3 + 1 / 2, 0]]))

    a, b = torch.zeros(1, 3), torch.tensor([[5.0, 0, 0], [1, 0, 0], [0, 1, 0]])
    distance, which, for_a, for_b = by_autograd(examples.nearest, [a, b], {})
    assert (distance.tolist(), which.tolist(), for_a.tolist()) == ([1], [1], [[2, 2, 0]])
    assert for_b.tolist() == [[0, 0, 0], [-2, 0, 0], [0, -2, 0]]


def test_bags_may_leave_ids_out(examples):
    table, ids, _ = sample("bag_sum", (5, 3, 9, 1))
    check(examples, "bag_sum", [table, ids, torch.tensor([2, 2, 5, 7])], {})


def test_a_block_of_zeros_has_no_scale(examples):
    q, scale = examples.quantize_blocks(np.array([0.0, 0, -127, 3]), block=2)
    assert (q.tolist(), scale.tolist()) == ([0, 0, -127, 3], [0, 1])


def test_quantizing_has_no_gradient(examples):
    _, scale = examples.quantize_blocks(torch.ones(32, requires_grad=True))
    with pytest.raises(NotImplementedError, match="quantize_blocks has no gradient"):
        scale.sum().backward()


def test_the_least_of_nothing_is_refused_only_if_it_is_needed(examples):
    with pytest.raises(ValueError, match="nearest"):
        examples.nearest(np.ones((2, 3)), np.ones((0, 3)))
    with pytest.raises(ValueError, match="window_max"):
        examples.window_max(np.ones((4, 4)), size=0)
    distance, which = examples.nearest(np.ones((0, 3)), np.ones((0, 3)))
    assert distance.shape == which.shape == (0,)


def test_a_negative_length_is_refused(examples):
    with pytest.raises(ValueError, match="window_max"):
        examples.window_max(np.ones((1, 5)), size=3, stride=1)
    with pytest.raises(ValueError, match="bag_sum"):
        examples.bag_sum(np.ones((2, 3)), np.zeros(0, np.int64), np.zeros(0, np.int64))


@pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")
@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("causal_conv1d", (3, 9, 4), (3, 21, 4)),
        ("window_max", (7, 9), (12, 15)),
        ("bag_sum", (11, 3, 20, 4), (11, 3, 31, 7)),
    ],
)
def test_dynamic_lengths_need_one_graph(examples, name, first, second):
    op = getattr(examples, name)
    torch.compiler.reset()
    compiled = torch.compile(
        lambda *operands: op(*operands), fullgraph=True, backend="aot_eager", dynamic=True
    )
    for stance, lengths in ("default", first), ("fail_on_recompile", second):
        operands = sample(name, lengths)
        with torch.compiler.set_stance(stance):
            found = by_autograd(compiled, operands, {})
        assert_agree(found, expected_of(name, operands, {}), torch.float32)
