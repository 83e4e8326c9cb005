"""Slower PyTorch versions of the ops whose fast ones, in plain_indexed.py, cut a corner.

These take empty inputs and every dtype, and split a gradient evenly among ties.
"""

import torch
from torch import Tensor
from torch.nn import functional


def grouped_norm(
    x: Tensor, weight: Tensor, bias: Tensor, *, groups: int, eps: float = 1e-5
) -> Tensor:
    grouped: Tensor = x.unflatten(-2, (groups, x.shape[-2] // groups))
    centred = grouped - grouped.mean((-2, -1), keepdim=True)
    normal = centred * torch.rsqrt(centred.square().mean((-2, -1), keepdim=True) + eps)
    return normal.flatten(-3, -2) * weight[:, None] + bias[:, None]


def causal_conv1d(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    taps, length = weight.shape[-1], x.shape[-1]
    past = functional.pad(x, (taps, 0))
    shifted = (weight[:, k, None] * past[..., k + 1 : k + 1 + length] for k in range(taps))
    return functional.silu(sum(shifted, bias[:, None].expand_as(x)))


def selective_scan(u: Tensor, step: Tensor, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    decay = torch.exp(step[..., None, :] * a)
    states = (step * u)[..., None, :] * b[..., None]
    for t in range(1, u.shape[-2]):
        states[..., t, :, :] += decay[..., t, :, :] * states[..., t - 1, :, :].clone()
    return (states * c[..., None]).sum(-2)


def bag_sum(table: Tensor, ids: Tensor, offsets: Tensor) -> Tensor:
    places = torch.arange(len(ids))
    in_bag = (offsets[:-1, None] <= places) & (places < offsets[1:, None])
    return in_bag.to(table.dtype) @ table[ids]


def box_iou(a: Tensor, b: Tensor) -> Tensor:
    a, b = a[..., :, None, :], b[..., None, :, :]
    sides = torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])
    shared = torch.maximum(sides, sides.new_zeros(())).prod(-1)
    area_a, area_b = ((boxes[..., 2:] - boxes[..., :2]).prod(-1) for boxes in (a, b))
    return shared / (area_a + area_b - shared)


def nearest(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    apart = (a[..., :, None, :] - b[..., None, :, :]).square().sum(-1)
    return apart.amin(-1), apart.argmin(-1)


def window_max(x: Tensor, *, size: int = 3, stride: int = 2) -> Tensor:
    rows, columns = (
        stride * torch.arange((length - size) // stride + 1)[:, None] + torch.arange(size)
        for length in x.shape[-2:]
    )
    # PyTorch cannot compare its wider unsigned integers, and flipping the top bit keeps the order.
    if x.dtype in (torch.uint16, torch.uint32, torch.uint64):
        top_bit = torch.iinfo(torch.int64).min
        signed = window_max(x.to(torch.int64) ^ top_bit, size=size, stride=stride)
        return (signed ^ top_bit).to(x.dtype)
    return x[..., rows[:, None, :, None], columns[None, :, None, :]].amax((-2, -1))


def sample_bilinear(image: Tensor, points: Tensor) -> Tensor:
    corner, fraction = points.floor().long(), points - points.floor()

    def shares(axis: int, length: int) -> Tensor:
        """The weight that each point gives to each row, or column, of the image."""
        sides = torch.arange(length) - corner[..., axis, None]
        share = 1 - (fraction[..., axis, None] - sides).abs()
        return torch.where((sides == 0) | (sides == 1), share, 0)

    height, width = image.shape[-3:-1]
    weights = shares(0, height)[..., :, None] * shares(1, width)[..., None, :]
    return weights.flatten(-2) @ image.flatten(-3, -2)
