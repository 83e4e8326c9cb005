"""Inputs and gradients for comparing `opweave.nn` with PyTorch."""

import torch

GENERATOR = torch.Generator().manual_seed(0)


def normal(*shape):
    return torch.randn(shape, dtype=torch.float64, generator=GENERATOR)


def with_gradients(function, arguments, options):
    given = [
        x.clone().requires_grad_() if torch.is_tensor(x) and x.is_floating_point() else x
        for x in arguments
    ]
    result = function(*given, **options)
    weights = torch.arange(result.numel()).reshape(result.shape) % 7 - 2.5
    varied = [x for x in given if getattr(x, "requires_grad", False)]
    return result, torch.autograd.grad((result * weights).sum(), varied, materialize_grads=True)
