"""The example pack against its plain PyTorch version."""

import gradient_penalty
import plain
import pytest
import torch
import transformer
from torch.testing import assert_close

pytestmark = pytest.mark.xdist_group("pytorch")

NAMES = list(plain.sample_arguments(1, 1, torch.float32))
TOLERANCES = {torch.float64: 1e-13, torch.float32: 1e-5, torch.float16: 2e-3, torch.bfloat16: 2e-2}


def varied(tensors):
    return [tensor.detach().requires_grad_(tensor.is_floating_point()) for tensor in tensors]


def results_and_gradients(op, arguments):
    arguments, results = varied(arguments), []
    outputs = op(*arguments)
    results += outputs if isinstance(outputs, tuple) else [outputs]
    weights = [torch.arange(r.numel()).reshape(r.shape) % 5 - 2.0 for r in results]
    total = sum((result * weight).sum() for result, weight in zip(results, weights, strict=True))
    return [*results, *torch.autograd.grad(total, [a for a in arguments if a.requires_grad])]


@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
@pytest.mark.parametrize("name", [name for name in NAMES if name != "quantize"])
def test_values_and_gradients(fused, name, dtype):
    arguments = plain.sample_arguments(19, 1100, dtype)[name]
    wide = [a.double() if a.is_floating_point() else a for a in arguments]
    ours = results_and_gradients(getattr(fused, name), arguments)
    for found, exact in zip(ours, results_and_gradients(getattr(plain, name), wide), strict=True):
        assert found.dtype == dtype
        allowed = TOLERANCES[dtype]
        assert_close(found.double(), exact, rtol=allowed, atol=allowed * exact.std().item() * 2)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_quantize(fused, dtype):
    [x] = plain.sample_arguments(19, 1100, dtype)["quantize"]
    x[3] = 0
    assert_close(fused.quantize(x), plain.quantize(x), rtol=0, atol=0)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")
@pytest.mark.parametrize("name", NAMES)
def test_gradcheck_and_opcheck(fused, name):
    arguments = plain.sample_arguments(2, 3, torch.float64)[name]
    if name != "quantize":
        arguments = varied(arguments)
        assert torch.autograd.gradcheck(getattr(fused, name), arguments)
    torch.library.opcheck(getattr(torch.ops.fused_ops, name).default, tuple(arguments))


def test_the_transformer_follows_the_plain_loss_curve(fused):
    ours, theirs = transformer.train(fused, 100), transformer.train(plain, 100)
    assert ours == pytest.approx(theirs, rel=1e-3)
    assert ours[-1] < ours[0] / 4


def test_the_gradient_penalty_follows_the_plain_loss_curve(fused):
    ours, theirs = gradient_penalty.train(fused, 30), gradient_penalty.train(plain, 30)
    assert ours == pytest.approx(theirs, rel=1e-4)
    assert ours[-1] < ours[0] / 2
