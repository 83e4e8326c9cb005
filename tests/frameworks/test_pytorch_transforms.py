"""Higher derivatives, forward mode and torch.func, on a pack's ops and on built-in ones."""

import plain
import pytest
import torch
from test_compile import compiled
from test_pytorch import random
from torch import func
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import opweave as ow

pytestmark = [
    pytest.mark.xdist_group("pytorch"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning:torch"),
]

CLASSES = torch.tensor([2, 0])
# Each takes the two packs, a 2 x 3 tensor and a row.
CALLS = {
    "map": lambda fused, _, x, w: fused.swiglu(x, w),
    "number": lambda fused, _, x, w: fused.swiglu(x, 2.0) * w,
    "rows": lambda fused, _, x, w: fused.add_rms_norm(x, x.flip(0), w),
    "own rule": lambda fused, _, x, w: fused.cross_entropy(x * w, CLASSES),
    "integer output": lambda _, odd, x, w: odd.weigh(x, w, axis=0, keepdims=True)[:2],
    "composed": lambda _, odd, x, w: odd.layer(x, w),
    "natives": lambda _, odd, x, w: odd.ranked_rows(x * w, torch.tensor([1, 1, 0])),
    "product": lambda *given: ow.matmul(ow.tanh(given[2]), given[3]),
    "whole view": lambda *given: ow.diff(given[2] * given[3], n=0),
    "list": lambda *given: ow.unstack(ow.square(ow.concat([given[2], given[3][None]]))),
}


@pytest.mark.parametrize("name", CALLS)
def test_every_mode_and_order(fused, odd, name):
    def call(*inputs):
        return CALLS[name](fused, odd, *inputs)

    inputs, checks = (random(2, 3), random(3)), {"fast_mode": True, "check_batched_grad": True}
    assert gradcheck(call, inputs, check_forward_ad=True, check_batched_forward_grad=True, **checks)
    assert gradgradcheck(call, inputs, check_fwd_over_rev=True, **checks)


def model(ops, x, w, classes=CLASSES):
    y, total = ops.add_rms_norm(x, x.sin(), w)
    return ops.cross_entropy(ops.swiglu(y, total), classes).sum()


def batch_of(x):
    return torch.stack([x, 2 * x, -x], 1)


TRANSFORMS = {
    "grad": lambda f, x, w: func.grad(f, (0, 1))(x, w),
    "vjp": lambda f, x, w: func.vjp(f, x, w)[1](x[0, 0]),
    "jvp": lambda f, x, w: func.jvp(f, (x, w), (x.cos(), w.cos())),
    "hessian": lambda f, x, w: func.hessian(f, (0, 1))(x, w),
    "forward twice": lambda f, x, w: func.jacfwd(func.jacfwd(f))(x, w),
    "reverse twice": lambda f, x, w: func.jacrev(func.jacrev(f))(x, w),
    "reverse of forward": lambda f, x, w: func.jacrev(func.jacfwd(f))(x, w),
    "vmap": lambda f, x, w: func.vmap(f, (1, None))(batch_of(x), w),
    "vmap twice": lambda f, x, w: func.vmap(func.vmap(f, (1, None)), (None, 1))(
        batch_of(x), batch_of(w)
    ),
    "each example's gradient": lambda f, x, w: func.vmap(func.grad(f, 1), (1, None))(
        batch_of(x), w
    ),
    "gradient of vmap": lambda f, x, w: func.grad(
        lambda w: func.vmap(f, (1, None))(batch_of(x), w).sum()
    )(w),
    "vectorized": lambda f, x, w: torch.autograd.functional.hessian(f, (x, w), vectorize=True),
}


class Composite:
    """Plain PyTorch, in ops that have every derivative."""

    swiglu, cross_entropy = staticmethod(plain.swiglu), staticmethod(plain.cross_entropy)

    @staticmethod
    def add_rms_norm(x, residual, weight):
        total = x + residual
        return total * weight / (total.square().mean(-1, keepdim=True) + 1e-6).sqrt(), total


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms_agree_with_plain_pytorch(fused, name):
    x, w = random(2, 3).detach(), random(3).detach()
    ours, theirs = (
        TRANSFORMS[name](lambda x, w, ops=ops: model(ops, x, w), x, w) for ops in (fused, Composite)
    )
    assert_close(ours, theirs)


def test_a_transform_in_a_compiled_function(fused):
    def gradients(x, w):
        return func.vmap(func.grad(lambda w, x: model(fused, x, w)), (None, 1))(w, x)

    inputs = batch_of(random(2, 3).detach()), random(3).detach()
    assert_close(compiled(gradients)(*inputs), gradients(*inputs))


def test_the_library_op_and_its_gradient_have_derivatives_too(fused):
    x, up, op = random(3), torch.tensor(2.0).double(), torch.ops.fused_ops.swiglu
    expected = func.hessian(lambda x: plain.swiglu(x, up).sum())(x)
    assert_close(func.hessian(lambda x: op(x, up).sum())(x), expected)
    assert gradcheck(op, (x, up), check_forward_ad=True, check_batched_grad=True)
    graph = make_fx(lambda x: torch.autograd.grad(fused.swiglu(x, up).sum(), x)[0])(x)
    assert_close(torch.autograd.functional.jacobian(graph, x), expected)


def test_a_batch_is_one_call_and_its_gradient_is_fused(fused):
    with torch.profiler.profile() as profile:
        func.vmap(func.grad(lambda x: fused.swiglu(x, 2.0).sum()))(random(5, 3))
    names = [event.name for event in profile.events() if event.name.startswith(("fused", "opw"))]
    assert [name for name in names if "broadcast" not in name and "reshape" not in name] == [
        "fused_ops::swiglu",
        "fused_ops::swiglu_Gradient",
    ]


def test_what_one_call_cannot_serve_is_looped_over(odd):
    x, factors = torch.ones(2), torch.tensor([1.0, 2, 3])
    scaled = func.vmap(lambda factor: odd.affine(x, factor=factor))
    assert_close(scaled(factors), factors[:, None] * x)
    assert scaled(factors[:0]).shape == (0, 2)


def test_draws_follow_the_randomness_of_vmap(odd):
    x = torch.zeros(2, 8)
    assert torch.equal(*func.vmap(odd.dither, randomness="same")(x))
    assert not torch.equal(*func.vmap(odd.dither, randomness="different")(x))
    with pytest.raises(RuntimeError, match="randomness"):
        func.vmap(odd.dither)(x)


def test_no_tangent_goes_missing(fused, odd):
    x = torch.ones(2)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, x)
        assert forward_ad.unpack_dual(odd.affine(dual, out=x + 0)).tangent.tolist() == [2, 2]
        assert ow.argmax(dual) == 0
        with pytest.raises(NotImplementedError, match="quantize has no gradient"):
            fused.quantize(dual)
        with pytest.raises(NotImplementedError, match="'factor' is an attribute"):
            odd.affine(x, factor=dual[0])


def test_complex_gradients_follow_pytorch():
    def call(z, x):
        return ow.matmul(ow.exp(z.conj()), x), ow.abs(ow.multiply(z, x))

    inputs, checks = (random(2, 3, dtype=torch.complex128), random(3)), {"fast_mode": True}
    assert gradcheck(call, inputs, check_forward_ad=True, check_batched_grad=True, **checks)
    assert gradgradcheck(call, inputs, **checks)
    ours, theirs = (
        func.grad(lambda z, f=f: f(z).abs().sum())(inputs[0]) for f in (ow.sin, torch.sin)
    )
    assert_close(ours, theirs)
    assert gradcheck(compiled(call), inputs, check_undefined_grad=False, **checks)


def test_a_result_that_no_rule_reads_can_be_changed_in_place():
    x = torch.tensor([[1.0, -2], [3, 0.5]], requires_grad=True)
    ours, theirs = (
        torch.autograd.grad(ops.matmul(x, x).add_(1).relu_().sum(), x) for ops in (ow, torch)
    )
    assert_close(ours, theirs)
