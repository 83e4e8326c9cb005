"""A composition or a native op under PyTorch's autograd is one node, which runs a kept plan."""

import gc
import weakref
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

import opweave as ow
from opweave._frameworks.pytorch import planned

pytestmark = pytest.mark.xdist_group("pytorch")


@pytest.fixture(params=["cpu", "cuda"])
def random(request):
    if request.param == "cuda":
        request.getfixturevalue("real_gpu")

    def make(*shape, dtype=torch.float64):
        generator = torch.Generator().manual_seed(sum(shape))
        made = torch.randn(shape, generator=generator, dtype=dtype)
        return made.to(request.param).requires_grad_()

    return make


@pytest.mark.parametrize(
    "statement",
    [
        "ow.nn.layer_norm(x, x.shape[-1:])",
        "ow.nn.softmax(x, dtype=torch.float32)",
        "ow.nn.cross_entropy(x, torch.zeros_like(x[:, 0], dtype=int), label_smoothing=0.5)",
        "ow.nn.conv2d(x, x, padding=1)",
        "ow.nn.scaled_dot_product_attention(x, x, x, is_causal=True)",
        "ow.nn.resize(x, 5)",
        "ow.stack([x, x], axis=np.int64(1))",
        "ow.linalg.cross(x, x)",
    ],
)
def test_a_composition_is_one_node(random, statement):
    x = random(2, 4, 3, 3)
    result = eval(statement, {"ow": ow, "np": np, "torch": torch, "x": x})
    assert all(node.variable is x for node, _ in result.grad_fn.next_functions if node)


def test_it_keeps_no_copy_of_an_argument(random):
    x, gain = random(2, 4, 3, 3), random(4)
    result = ow.nn.group_norm(x, 2, gain)
    saved = {each.data_ptr() for each in result.grad_fn.saved_tensors if each is not None}
    assert saved == {x.data_ptr(), gain.data_ptr()}


@pytest.mark.parametrize("mode", [nullcontext, lambda: FlopCounterMode(display=False)])
def test_a_result_that_no_rule_reads_can_be_changed_though_another_is_read(random, mode):
    x = random(1, 2, 4, 4)
    with mode():
        totals = [nn.max_pool2d(x, 2).relu_().sum() for nn in (ow.nn, torch.nn.functional)]
    assert_close(*(torch.autograd.grad(total, x) for total in totals))


@pytest.mark.parametrize("watched", ["forward", "backward"])
def test_a_mode_may_see_only_one_run_of_a_checkpoint(random, watched):
    x, target = random(3, 2), random(1, 6).detach().reshape(3, 2)
    modes = {"forward": nullcontext(), "backward": nullcontext()}
    modes[watched] = FlopCounterMode(display=False)
    with modes["forward"]:
        loss = checkpoint(ow.nn.cross_entropy, x, target, use_reentrant=False)
    with modes["backward"]:
        loss.backward()
    assert_close((x.grad,), torch.autograd.grad(torch.nn.functional.cross_entropy(x, target), x))


def test_no_plan_holds_a_tensor_that_is_in_a_shape(random):
    x, before = random(3, 4), planned._plan_for.cache_info()
    assert ow.reshape(x, (torch.tensor([4, 5])[0], 3)).shape == (4, 3)
    assert planned._plan_for.cache_info() == before


def test_a_wrong_call_has_its_usual_error(random):
    with pytest.raises(TypeError, match="concat: item 1 must be a tensor"):
        ow.concat([random(2), None])
    with pytest.raises(ValueError, match=r"nn\.mse_loss: reduction must be"):
        ow.nn.mse_loss(random(2), random(2), reduction="average")


def test_views_of_every_kind_are_kept_with_their_values(odd, random):
    x = random(3, 4)
    assert_close(odd.squared_halves(x), (x[:, 1:].flip(0, 1) * (x + 1).exp()[:, 1:]) ** 2)
    for given in x, random(4, 3).T, random(5, 9)[2:, 1::2]:
        assert gradcheck(odd.squared_halves, given)
    assert gradgradcheck(odd.squared_halves, x)


def test_a_change_to_a_result_that_the_gradient_reads_through_a_view_is_caught(odd, random):
    result = odd.flat_halve(random(2, 3))
    result.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def test_a_result_is_freed_with_no_backward_pass_or_collection(odd, random):
    gc.disable()
    try:
        result = weakref.ref(odd.flat_halve(random(2, 3)))
        assert result() is None
    finally:
        gc.enable()


def test_a_checkpoint_and_a_second_backward_pass_give_the_same_gradient(odd, random):
    x = random(3, 4)
    total = odd.squared_halves(x).sum()
    first, second = (torch.autograd.grad(total, x, retain_graph=True) for _ in range(2))
    again = checkpoint(odd.squared_halves, x, use_reentrant=False).sum()
    assert_close([second, torch.autograd.grad(again, x)], [first] * 2, rtol=0, atol=0)


def test_attributes_that_compare_equal_have_plans_of_their_own(random):
    x = random(2)
    signs = [ow.nn.pad(x, (1, 0), value=zero)[0].signbit().item() for zero in (0.0, -0.0)]
    assert signs == [False, True]
    shape = [1, 2]
    assert ow.reshape(x, shape).shape == (1, 2)
    shape.reverse()
    assert [ow.reshape(x, each).shape for each in (shape, [1, 2])] == [(2, 1), (1, 2)]
    with pytest.raises(TypeError):
        ow.reshape(x, [1.0, 2])


def test_a_plan_holds_no_seed(random):
    x = random(1, 8, 4)
    results = [ow.nn.scaled_dot_product_attention(x, x, x, dropout_p=0.5) for _ in range(2)]
    assert not torch.equal(*results)
    for result in results:
        plain, followed = (
            torch.autograd.grad(result.sum(), x, retain_graph=True, create_graph=creates)
            for creates in (False, True)
        )
        assert_close(plain, followed)


def test_complex_gradients_have_pytorchs_convention(random):
    z = random(2, 3, dtype=torch.complex128)
    assert gradcheck(lambda z: ow.tensordot(z, z.conj().T, axes=1), z)


def test_outputs_that_share_no_call_can_go_backward_in_turn(odd, random):
    x, y = random(3), random(3)
    for output in odd.both_ways(x, y):
        output.sum().backward()
    assert x.grad.tolist() == [3] * 3
