"""The norms that keep running statistics, which they change in place as PyTorch's do."""

import math
from typing import Any, Literal

from .. import _core
from .._namespaced import nn

__all__ = ["batch_norm", "instance_norm"]


def batch_norm(
    input: Any,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Any:
    """Apply `nn.channel_norm` by the running statistics, or in training by the batch's own.

    Training also moves the running ones in place, unless they are None.
    """
    _check("batch_norm", input, running_mean, running_var, are_needed=not training)
    if not training:
        return nn.channel_norm(input, running_mean, running_var, weight, bias, eps)
    if input.shape[0] * math.prod(input.shape[2:]) == 1:
        raise ValueError("nn.batch_norm: training needs more than one value for each channel")
    y = nn.channel_norm(input, None, None, weight, bias, eps)
    _track(input, running_mean, running_var, momentum, "batch")
    return y


def instance_norm(
    input: Any,
    running_mean: Any = None,
    running_var: Any = None,
    weight: Any = None,
    bias: Any = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Any:
    """Apply `nn.group_norm` to each channel alone, and move any running statistics in place.

    Without `use_input_stats`, apply `nn.channel_norm` by those.
    """
    _check("instance_norm", input, running_mean, running_var, are_needed=not use_input_stats)
    if not use_input_stats:
        return nn.channel_norm(input, running_mean, running_var, weight, bias, eps)
    if math.prod(input.shape[2:]) == 1:
        raise ValueError("nn.instance_norm: each channel of an example needs more than one value")
    y = nn.group_norm(input, max(input.shape[1], 1), weight, bias, eps)
    _track(input, running_mean, running_var, momentum, "instance")
    return y


def _check(function: str, input: Any, mean: Any, variance: Any, *, are_needed: bool) -> None:
    if getattr(input, "ndim", 0) < 2:
        raise ValueError(f"nn.{function}: input must be a tensor with a batch and channels")
    if (mean is None) != (variance is None) or (are_needed and mean is None):
        raise ValueError(f"nn.{function}: this call needs both running_mean and running_var")


def _track(
    input: Any, mean: Any, variance: Any, momentum: float, over: Literal["batch", "instance"]
) -> None:
    if mean is not None and 0 not in input.shape:
        held = _core.stop_gradient(input)
        nn.running_statistics(held, mean, variance, momentum, over=over, out=(mean, variance))
