"""A composition or a native op under PyTorch's autograd is one node, which runs a kept plan."""

import gc
import weakref

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import opweave as ow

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


def saved_by(function, *arguments):
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x):
        return function(*arguments), saved


def test_it_is_one_node_that_keeps_no_copy_of_an_argument(random):
    x, gain = random(2, 4, 3, 3), random(4)
    result, saved = saved_by(ow.nn.group_norm, x, 2, gain)
    leaves = [node.variable for node, _ in result.grad_fn.next_functions if node]
    assert list(map(id, leaves)) == [id(x), id(gain)]
    assert {each.data_ptr() for each in saved} == {x.data_ptr(), gain.data_ptr()}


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
