"""The ops of fused_ops, as one would write them in PyTorch."""

import torch
from torch import Tensor
from torch.nn import functional


def swiglu(gate: Tensor, up: Tensor) -> Tensor:
    return functional.silu(gate) * up


def add_rms_norm(
    x: Tensor, residual: Tensor, weight: Tensor, *, eps: float = 1e-6
) -> tuple[Tensor, Tensor]:
    total = x + residual
    return functional.rms_norm(total, weight.shape, weight, eps), total


def cross_entropy(logits: Tensor, target: Tensor, *, ignore_index: int = -100) -> Tensor:
    return functional.cross_entropy(logits, target, ignore_index=ignore_index, reduction="none")


def quantize(x: Tensor) -> tuple[Tensor, Tensor]:
    scale = x.abs().amax(-1) / 127
    divisor = torch.where(scale == 0, 1, scale)
    return (x / divisor[..., None]).round().to(torch.int8), scale


def kepler(mean_anomaly: Tensor, eccentricity: Tensor) -> tuple[Tensor, Tensor]:
    anomaly = mean_anomaly + eccentricity * mean_anomaly.sin()
    for _ in range(5):
        error = anomaly - eccentricity * anomaly.sin() - mean_anomaly
        anomaly = anomaly - error / (1 - eccentricity * anomaly.cos())
    return anomaly.sin(), anomaly.cos()


def sample_arguments(rows: int, columns: int, dtype: torch.dtype) -> dict[str, list[Tensor]]:
    """Seeded arguments for each op."""
    random = torch.Generator().manual_seed(0)
    x, y = (torch.randn(rows, columns, generator=random, dtype=dtype) for _ in range(2))
    target = torch.randint(columns, (rows,), generator=random)
    target[::8] = -100
    return {
        "swiglu": [x, y],
        "add_rms_norm": [x, y, 1 + torch.rand(columns, generator=random, dtype=dtype)],
        "cross_entropy": [x, target],
        "quantize": [x],
        "kepler": [x, 0.8 * torch.rand(rows, columns, generator=random, dtype=dtype)],
    }
