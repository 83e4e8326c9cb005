"""Autocast, and 0-D tensors beside halves."""

import plain
import pytest
import torch
from test_compile import compiled
from test_pytorch import random
from torch.testing import assert_close

import opweave as ow

pytestmark = [
    pytest.mark.xdist_group("pytorch"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning:torch"),
]


@pytest.mark.parametrize("wrap", [lambda function: function, compiled], ids=["eager", "compiled"])
def test_a_product_is_low_and_a_loss_is_float32(fused, wrap):
    def model(matmul, ops, x, w):
        with torch.autocast("cpu", torch.bfloat16):
            logits = ops.swiglu(matmul(x, w), 2)
            return logits, ops.cross_entropy(logits, torch.tensor([0, 3]))

    inputs = random(2, 3, dtype=torch.float32), random(3, 4, dtype=torch.float32)
    ours, theirs = wrap(model)(ow.matmul, fused, *inputs), model(torch.matmul, plain, *inputs)
    assert [result.dtype for result in ours] == [torch.bfloat16, torch.float32]
    ours, theirs = ((r, torch.autograd.grad(r[1].sum(), inputs)) for r in (ours, theirs))
    assert_close(ours, theirs, rtol=0.03, atol=0.03)


def test_what_autocast_casts_and_leaves(fused):
    x, half = torch.ones(2, 2), torch.ones(2, 2, dtype=torch.float16)
    with torch.autocast("cpu", torch.float16):
        assert ow.matmul(x, x).dtype == torch.float16
        assert torch.ops.fused_ops.cross_entropy(half, torch.tensor([0, 1])).dtype == torch.float32
        assert torch.func.vmap(ow.exp)(half).dtype == torch.float32
        assert ow.matmul(x.double(), x.double()).dtype == torch.float64
        assert ow.sum(x.int()).dtype == torch.int64
        assert ow.sum(half, dtype=torch.float16).dtype == torch.float16
        assert ow.exp(half, out=half + 0).dtype == torch.float16
    assert ow.exp(half).dtype == torch.float16


@pytest.mark.parametrize("wide", [torch.float32, torch.float64, torch.int64], ids=str)
def test_a_0d_tensor_does_not_widen_a_half(fused, wide):
    x, scale = random(3, dtype=torch.bfloat16), torch.tensor(3, dtype=wide)
    assert_close(fused.swiglu(x, scale), fused.swiglu(x, 3))
    assert ow.multiply(scale, x).dtype == torch.bfloat16
    assert fused.swiglu(x, scale[None]).dtype.itemsize >= 4


def test_the_0d_tensor_is_not_rounded_to_a_half():
    x = torch.tensor([1e-3, 0.5], dtype=torch.float16)
    assert_close(ow.multiply(x, torch.tensor(65536.0)), (x.float() * 65536).half())
    assert_close(ow.divide(x * 100, torch.tensor(100_000)), ((x * 100).float() / 100_000).half())


def test_the_0d_tensor_has_its_gradient_in_its_own_dtype(fused):
    x, scale = random(3, dtype=torch.bfloat16), torch.tensor(3.0, requires_grad=True)
    ours, theirs = (
        torch.autograd.grad(ops.swiglu(x, scale).sum(), scale) for ops in (fused, plain)
    )
    assert_close(ours, theirs, rtol=0.02, atol=0.02)
