"""A pack's ops on PyTorch tensors, in eager mode."""

import pytest
import torch
from torch.autograd import gradcheck
from torch.testing import assert_close

import opweave as ow

pytestmark = pytest.mark.xdist_group("pytorch")


def random(*shape, dtype=torch.float64):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, generator=generator, dtype=dtype, requires_grad=True)


def test_memory_is_shared_both_ways(odd, address_spy):
    addresses, x = address_spy(odd, "affine"), random(4, 6).T[1:, ::2]
    result = odd.affine(x)
    assert addresses == [x.data_ptr(), result.data_ptr()]
    assert_close(result, 2 * x)


def test_numbers_are_operands_and_attributes_may_be_tensors(odd):
    x = torch.ones(2)
    assert_close(odd.affine(x, 0.5, factor=torch.tensor(3)), torch.full([2], 3.5))
    assert_close(odd.affine(4, x), torch.full([2], 9.0))
    assert odd.affine(x, ow.float64.type(1)).dtype == torch.float64


def test_lazy_tensors_are_read_and_written_by_their_values(odd):
    negated = torch.tensor([1 + 2j]).conj().imag
    assert odd.affine(negated).tolist() == [-4]
    assert odd.affine(torch.ones(1), out=negated).tolist() == [2]
    x = random(2)
    odd.affine(x).sgn().sum().backward()  # Its cotangent is a tensor of zeros with no memory.
    assert x.grad.tolist() == [0, 0]


def test_a_view_of_zeros_that_have_no_memory(odd):
    """Its address is null plus its offset."""
    assert odd.affine(torch._efficientzerotensor(4)[2:], 1).tolist() == [1, 1]
    x = random(2)
    torch.cat([torch.ones(2), odd.affine(x)]).sgn().sum().backward()
    assert x.grad.tolist() == [0, 0]


def test_a_sparse_cotangent(odd):
    x = random(2, 2)
    torch.nn.functional.embedding(torch.tensor([1]), odd.affine(x), sparse=True).sum().backward()
    assert x.grad.tolist() == [[0, 0], [2, 2]]


def test_bad_tensors_are_refused(odd):
    with pytest.raises(TypeError, match="sparse"):
        odd.affine(torch.ones(2).to_sparse())
    with pytest.raises(TypeError, match="float8"):
        odd.affine(torch.ones(2).to(torch.float8_e5m2))
    with pytest.raises(TypeError, match="cannot mix PyTorch and opweave"):
        odd.affine(torch.ones(2), ow.ones(2))


def test_meta_tensors_and_subclasses_keep_their_kind(odd):
    class Marked(torch.Tensor):
        pass

    y, total = odd.layer(torch.ones(2, 3, device="meta"), 1.5 * torch.ones(3, device="meta"))
    assert (y.shape, total.shape, total.is_meta) == ((2, 3), (3,), True)
    assert type(odd.affine(torch.ones(2).as_subclass(Marked), 1)) is Marked


def test_out_is_written_and_its_version_rises(fused):
    x, total = torch.ones(2, 3), torch.zeros(3, 2).T
    results = fused.add_rms_norm(x, x, 1, out=(None, total))
    assert results[1] is total
    assert (total.tolist(), total._version) == ([[2] * 3] * 2, 1)
    assert_close(results[0], x)
    with pytest.raises(ValueError, match="shape"):
        fused.swiglu(x, x, out=torch.ones(3))
    for arguments, out in ((random(2, 3), x), x), ((x, x), random(2, 3)):
        with pytest.raises(RuntimeError, match="autograd cannot follow `out=`"):
            fused.swiglu(*arguments, out=out)


def test_gradcheck(odd):
    x, row = random(2, 3), random(3)
    assert gradcheck(lambda x: odd.affine(x, x, keep=torch.arange(3) > 0), [x])
    assert gradcheck(lambda *args: odd.weigh(*args, axis=0, keepdims=True)[:2], [x, row])
    assert gradcheck(lambda x: odd.running(x, axis=0, include_initial=True), [x])
    assert gradcheck(odd.layer, [x, row])
    assert gradcheck(odd.flatten, [x])


def test_equal_gradients_do_not_share_memory(odd):
    x, shift = random(3), random(3)
    for _ in range(2):
        odd.layer(x, shift)[0].sum().backward()
    assert (x.grad.tolist(), shift.grad.tolist()) == ([6] * 3, [2] * 3)


def test_a_result_is_never_a_view_that_pytorch_does_not_know_of(odd):
    x = torch.ones(2, 2)
    odd.flatten(x).zero_()
    assert x.sum() == 4


def test_changes_to_what_the_gradient_reads_are_caught(odd):
    for op, pick in (odd.safe_root, lambda x, _: x), (odd.halve, lambda _, result: result):
        x = random(3) + 0
        result = op(x)
        pick(x, result).add_(1)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            result.sum().backward()


def test_out_respects_inference_mode(odd):
    x = torch.ones(2)
    with torch.inference_mode():
        out = torch.zeros(2)
        assert odd.affine(x, out=out).tolist() == [2, 2]
    with pytest.raises(RuntimeError, match="only in inference mode"):
        odd.affine(3 * x, out=out)
    assert out.tolist() == [2, 2]


def test_the_profiler_names_each_op(odd):
    x = random(2, 3)
    with torch.profiler.profile() as profile:
        result = odd.safe_root(x)
        result.sum().backward()
        odd.layer(x, x)
        odd.running(x.detach(), out=torch.empty_like(x))
        ow.sort(x)
    ops = "safe_root", "safe_root_Gradient", "layer", "affine", "running"
    names = {event.name for event in profile.events()}
    assert names >= {"opweave::sort", *(f"odd_ops::{op}" for op in ops)}
    assert result.grad_fn.name() == odd.safe_root(x).grad_fn.name() == "safe_rootBackward"


def test_no_gradient_goes_missing(fused, odd):
    x = random(3)
    _, scale = fused.quantize(x)
    with pytest.raises(NotImplementedError, match="quantize has no gradient"):
        (scale + x.sum()).backward()
    with pytest.raises(NotImplementedError, match="'factor' requires grad"):
        odd.affine(x, factor=random())
    with pytest.raises(NotImplementedError, match="value' requires grad"):
        odd.spread(x, random())


def test_vjp_takes_tensors_that_autograd_does_not_follow():
    x = torch.tensor([1.0, 2], dtype=torch.bfloat16)
    out, pullback = ow.vjp(ow.square, x)
    assert_close((out, *pullback(torch.ones(2))), (x * x, 2 * x))
    x += 1
    assert pullback(torch.ones(2))[0].tolist() == [2, 4]  # It has kept a copy.
    with pytest.raises(RuntimeError, match="autograd cannot follow"):
        ow.vjp(ow.square, random(2))


@pytest.mark.parametrize("bytes_left", [0, 36])
def test_a_view_of_freed_storage_is_refused(odd, bytes_left):
    view = torch.ones(10)[2:]
    view.untyped_storage().resize_(bytes_left)
    for call in odd.affine, odd.flatten, lambda out: odd.affine(torch.ones(8), out=out):
        with pytest.raises(ValueError, match="no memory for its elements"):
            call(view)


def test_an_offset_view_of_zeros_without_memory(odd):
    assert odd.affine(torch._efficientzerotensor(5)[2:], 1).tolist() == [1, 1, 1]
