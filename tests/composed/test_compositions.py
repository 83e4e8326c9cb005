"""Compositions that slice and work on shapes and lists, on each kind of array."""

import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from composition_cases import X, check_cases, check_devices
from described import OPS
from torch.testing import assert_close

import opweave as ow
from opweave._testing import (
    examples_run,
    gradient_is_right,
    higher_derivatives_are_right,
    link,
    matches_reference,
)
from opweave._testing.targets import TARGETS
from opweave.codegen.compiler import load_spec
from opweave.codegen.emit.render import render

pytestmark = [
    pytest.mark.xdist_group("pytorch"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning:torch"),
]
SPEC = load_spec(Path(__file__).with_name("ops.yaml").read_bytes())


def ours(ops, x):
    shuffled = ops.pixel_shuffle(x, 2)
    first, second = ops.split(ops.flatten(shuffled, 1, 2), x.shape[-1] + 1, -1)
    turned = ops.rotate_half(x.float()).double()
    return (
        first,
        second * 2,
        ops.glu(shuffled),
        turned,
        ops.tempered(x.detach().float())[0],
        ops.mirrored(x),
        ops.sliced(x, -2, None, -2),
    )


def theirs(x):
    shuffled = F.pixel_shuffle(x, 2)
    first, second = shuffled.flatten(1, 2).split(x.shape[-1] + 1, -1)
    low, high = x.float().tensor_split([x.shape[-1] // 2], -1)
    turned = torch.cat([-high, low], -1).double()
    n = x.shape[-1]
    tempered = x.detach().float() * (2 / n**0.5 + 0.5 / n + 0.25 * n)
    sliced = x.flip(-1)[None, ..., 1::2]
    return first, second * 2, F.glu(shuffled), turned, tempered, x.mT.flip(0), sliced


def with_gradient(function, shape):
    x = torch.linspace(-2, 2, int(np.prod(shape))).double().reshape(shape).clone().requires_grad_()
    results = function(x)
    weighted = (r.flatten() * torch.arange(r.numel()) for r in results)
    return results, torch.autograd.grad(sum(each.sum() for each in weighted), x)


@pytest.fixture(scope="module")
def described(composed):
    ops = []
    with patch.dict(sys.modules, composed=composed):
        for path, text in render(SPEC).items():
            if path.parent.name == "described" and path.stem != "__init__":
                exec(text, scope := {})
                ops += scope["OPS"]
    return link(*ops, parent=OPS)


@pytest.mark.parametrize("name", [op.name for op in SPEC.ops])
def test_the_generated_tests_pass(described, name):
    op = described[name]
    for dtype in op.dtypes:
        matches_reference(op, dtype, "cpu")
    if op.gradient_tolerance:
        gradient_is_right(op, "cpu")
        higher_derivatives_are_right(op, "cpu")


def test_an_example_can_name_a_namespace(described, composed):
    examples_run(described["nn.relu"], composed)


def test_they_fail_if_every_call_is_refused(described):
    op = replace(described["pixel_shuffle"], samples=[lambda x: {"factor": 3}])
    with pytest.raises(AssertionError, match="refuses every call"):
        matches_reference(op, "float64", "cpu")


def test_the_cases_on_tensors(composed):
    check_cases(composed, ow.asarray)


@pytest.mark.skipif("cuda" not in TARGETS, reason="needs a CUDA device")
def test_a_number_joins_an_optional_tensor_on_its_device(composed):
    check_devices(composed)


def test_the_cases_under_autograd(composed):
    def tracked(array):
        return torch.tensor(array, requires_grad=array.dtype.kind == "f")

    check_cases(composed, tracked, lambda result: result.detach().numpy())


def test_a_view_is_shared_with_numpy_but_not_with_pytorch(composed):
    assert all(np.shares_memory(part, X) for part in composed.split(X, 1))
    for requires_grad in False, True:
        x = torch.tensor(X, requires_grad=requires_grad)
        results = [composed.sliced(x), *composed.pairs(x, x, x, x)]
        assert len({each.untyped_storage().data_ptr() for each in [x, *results]}) == 7


def test_autograd_agrees_with_pytorchs_own(composed):
    shape = 2, 8, 3, 5
    assert_close(with_gradient(lambda x: ours(composed, x), shape), with_gradient(theirs, shape))


def test_one_graph_serves_all_sizes(composed):
    torch.compiler.reset()
    run = torch.compile(
        lambda x: ours(composed, x), fullgraph=True, dynamic=True, backend="aot_eager"
    )
    for stance, shape in ("default", (3, 8, 5, 7)), ("fail_on_recompile", (2, 12, 4, 10)):
        with torch.compiler.set_stance(stance):
            assert_close(with_gradient(run, shape), with_gradient(theirs, shape))


def test_meta_tensors_get_their_shapes(composed):
    x = torch.empty(2, 8, 3, 5, dtype=torch.float64, device="meta")
    assert [r.shape for r in ours(composed, x)] == [r.shape for r in theirs(x)]


@pytest.mark.filterwarnings("ignore:The .grad attribute of a Tensor that is not a leaf")
def test_opcheck(composed):
    x = torch.tensor(X, requires_grad=True)
    composed.split(x, 3)  # It registers the pack.
    torch.library.opcheck(torch.ops.composed.split.default, (x, 3, -1))


def test_vjp_takes_and_gives_lists(composed):
    parts, pullback = ow.vjp(composed.split, np.arange(3.0), 2)
    assert [part.tolist() for part in parts] == [[0, 1], [2]]
    assert pullback(None, np.array([5.0]))[0].tolist() == [0, 0, 5]

    given = [np.float32([1, 2]), np.array([3]), np.array([4.0])]
    [(low, whole, high)] = ow.vjp(ow.concat, given)[1](np.arange(4.0))
    assert (low.dtype, low.tolist(), whole, high.tolist()) == (np.float32, [0, 1], None, [3])

    _, pullback = ow.vjp(composed.pairs, np.array([2.0]), np.array([3.0, 4.0]))
    assert [each.tolist() for each in pullback(np.ones(2))] == [[7], [2, 2]]
