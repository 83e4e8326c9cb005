"""The ops of indexed_ops, as one would write them in PyTorch for speed, and arguments for them.

Some of these refuse empty inputs or break ties their own way. simple_indexed.py has the others.
"""

import math
from collections.abc import Sequence
from itertools import cycle

import torch
from torch import Tensor
from torch.nn import functional


def silu_and_mul(x: Tensor) -> Tensor:
    gate, up = x.chunk(2, -1)
    return functional.silu(gate) * up


def rope(x: Tensor, cosine: Tensor, sine: Tensor) -> Tensor:
    first, second = x.chunk(2, -1)
    return torch.cat([first * cosine - second * sine, second * cosine + first * sine], -1)


def grouped_norm(
    x: Tensor, weight: Tensor, bias: Tensor, *, groups: int, eps: float = 1e-5
) -> Tensor:
    return functional.group_norm(_stacked(x, 2), groups, weight, bias, eps).reshape(x.shape)


def causal_conv1d(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    channels, taps = weight.shape
    y = functional.conv1d(_stacked(x, 2), weight[:, None], bias, padding=taps - 1, groups=channels)
    return functional.silu(y[..., : x.shape[-1]]).reshape(x.shape)


def selective_scan(u: Tensor, step: Tensor, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    # The gradient of `unbind` is one stack. That of a subscript is a whole array for each step.
    by_time = step[..., None, :], (step * u)[..., None, :], b[..., None], c[..., None]
    state, outputs = torch.zeros_like(a), []
    for step_t, input_t, b_t, c_t in zip(*(x.unbind(-3) for x in by_time), strict=True):
        state = torch.addcmul(b_t * input_t, torch.exp(step_t * a), state)
        outputs.append((state * c_t).sum(-2))
    return torch.stack(outputs, -2)


def bag_sum(table: Tensor, ids: Tensor, offsets: Tensor) -> Tensor:
    return functional.embedding_bag(ids, table, offsets, mode="sum", include_last_offset=True)


def propagate(x: Tensor, weight: Tensor, source: Tensor, target: Tensor) -> Tensor:
    return torch.zeros_like(x).index_add_(0, target, weight[:, None] * x.index_select(0, source))


def box_iou(a: Tensor, b: Tensor) -> Tensor:
    left_a, top_a, right_a, bottom_a = _columns(a[..., :, None, :])
    left_b, top_b, right_b, bottom_b = _columns(b[..., None, :, :])
    width = (torch.minimum(right_a, right_b) - torch.maximum(left_a, left_b)).relu()
    height = (torch.minimum(bottom_a, bottom_b) - torch.maximum(top_a, top_b)).relu()
    area_a = (right_a - left_a) * (bottom_a - top_a)
    area_b = (right_b - left_b) * (bottom_b - top_b)
    shared = width * height
    return shared / (area_a + area_b - shared)


def nearest(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    # The search is outside autograd, so that the backward pass visits only the chosen pairs.
    pairs = zip(_columns(a[..., :, None, :]), _columns(b[..., None, :, :]), strict=True)
    x, y, z = (ours.detach() - theirs.detach() for ours, theirs in pairs)
    which = (x * x + y * y + z * z).argmin(-1)
    chosen = b.expand(*which.shape[:-1], -1, -1).gather(
        -2, which[..., None].expand(*which.shape, 3)
    )
    return (a - chosen).square().sum(-1), which


def window_max(x: Tensor, *, size: int = 3, stride: int = 2) -> Tensor:
    y: Tensor = functional.max_pool2d(_stacked(x, 2), size, stride)
    return y.reshape(*x.shape[:-2], *y.shape[-2:])


def sample_bilinear(image: Tensor, points: Tensor) -> Tensor:
    batch = torch.broadcast_shapes(image.shape[:-3], points.shape[:-2])
    height, width, channels = image.shape[-3:]
    images = _stacked(image.expand(*batch, -1, -1, -1), 3).permute(0, 3, 1, 2)
    rows, columns = _stacked(points.expand(*batch, -1, -1), 2).unbind(-1)
    grid = torch.stack([(2 * columns + 1) / width - 1, (2 * rows + 1) / height - 1], -1)
    y = functional.grid_sample(images, grid[:, None], align_corners=False)
    return y[:, :, 0].mT.reshape(*batch, points.shape[-2], channels)


def heat_step(u: Tensor, *, rate: float = 0.125) -> Tensor:
    around = u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1] + u[1:-1, :-2, 1:-1] + u[1:-1, 2:, 1:-1]
    around = around + u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:]
    v = u.clone()
    v[1:-1, 1:-1, 1:-1] += rate * (around - 6 * u[1:-1, 1:-1, 1:-1])
    return v


def gravity(position: Tensor, mass: Tensor, *, softening: float = 0.1) -> Tensor:
    x, y, z = (column - column[:, None] for column in _columns(position))
    strength = mass * torch.rsqrt(x * x + y * y + z * z + softening**2) ** 3
    return torch.stack([(strength * gap).sum(-1) for gap in (x, y, z)], -1)


def quantize_blocks(x: Tensor, *, block: int = 32) -> tuple[Tensor, Tensor]:
    blocks = x.unflatten(-1, (x.shape[-1] // block, block))
    scale = blocks.abs().amax(-1) / 127
    divisor = torch.where(scale > 0, scale, 1)
    return (blocks / divisor[..., None]).round().to(torch.int8).flatten(-2), scale


def _stacked(x: Tensor, rank: int) -> Tensor:
    """`x` with exactly one batch dimension before its last `rank`."""
    return x.reshape(math.prod(x.shape[:-rank]), *x.shape[-rank:])


def _columns(points: Tensor) -> tuple[Tensor, ...]:
    """Each coordinate as a contiguous array, so that loops over pairs of points vectorise."""
    return points.movedim(-1, 0).contiguous().unbind()


class Samples:
    """Seeded operands. The method named after an op takes the lengths of its dimensions.

    Operands that have batch dimensions take the shapes in `batches` by turns.
    """

    def __init__(self, dtype: torch.dtype, batches: Sequence[Sequence[int]] = ((),)) -> None:
        self._dtype = dtype
        self._batches = cycle(batches)
        self._random = torch.Generator().manual_seed(0)

    def silu_and_mul(self, half: int) -> list[Tensor]:
        return [self._normal(*self._batched(2 * half))]

    def rope(self, length: int, half: int) -> list[Tensor]:
        angle = self._uniform(-math.pi, math.pi, length, half)
        return [self._normal(*self._batched(length, 2 * half)), angle.cos(), angle.sin()]

    def grouped_norm(self, channels: int, pixels: int) -> list[Tensor]:
        x = 1 + self._normal(*self._batched(channels, pixels))
        return [x, self._uniform(0.5, 2, channels), self._normal(channels)]

    def causal_conv1d(self, channels: int, length: int, taps: int) -> list[Tensor]:
        x = self._normal(*self._batched(channels, length))
        return [x, self._uniform(-1, 1, channels, taps), self._normal(channels)]

    def selective_scan(self, length: int, channels: int, states: int) -> list[Tensor]:
        u = self._normal(*self._batched(length, channels))
        step = self._uniform(0.01, 0.5, *self._batched(length, channels))
        b, c = (self._normal(*self._batched(length, states)) for _ in range(2))
        return [u, step, self._uniform(-2, -0.1, states, channels), b, c]

    def bag_sum(self, rows: int, features: int, ids: int, bags: int) -> list[Tensor]:
        offsets = self._positions(ids + 1, bags + 1).sort().values
        offsets[0], offsets[-1] = 0, ids
        return [self._normal(rows, features), self._positions(rows, ids), offsets]

    def propagate(self, nodes: int, features: int, edges: int) -> list[Tensor]:
        source, target = (self._positions(nodes, edges) for _ in range(2))
        return [self._normal(nodes, features), self._normal(edges), source, target]

    def box_iou(self, count_a: int, count_b: int) -> list[Tensor]:
        def boxes(count: int, shift: float) -> Tensor:
            # Corners lie on grids that `shift` keeps apart, so no edge of `a` meets one of `b`.
            corner, side = (
                self._positions(1024, *shape, 2) for shape in [self._batched(count)] * 2
            )
            return ((torch.cat([corner, corner + side + 128], -1) + shift) / 1024).to(self._dtype)

        return [boxes(count_a, 0), boxes(count_b, 0.5)]

    def nearest(self, count_a: int, count_b: int) -> list[Tensor]:
        return [self._normal(*self._batched(count, 3)) for count in (count_a, count_b)]

    def window_max(self, height: int, width: int) -> list[Tensor]:
        """Floats are distinct as far as the dtype allows, since libraries differ on ties."""
        shape = self._batched(height, width)
        ranks = torch.randperm(math.prod(shape), generator=self._random).reshape(shape)
        centred = ranks - ranks.numel() // 2
        return [(centred / 64 if self._dtype.is_floating_point else centred).to(self._dtype)]

    def sample_bilinear(self, height: int, width: int, channels: int, count: int) -> list[Tensor]:
        """Some points are outside the image. They avoid whole numbers, where the slope jumps."""
        image = self._normal(*self._batched(height, width, channels))
        shape = self._batched(count)
        corner = torch.stack(
            [self._positions(side + 3, *shape) - 2 for side in (height, width)], -1
        )
        return [image, corner + self._uniform(0.05, 0.95, *shape, 2)]

    def heat_step(self, depth: int, height: int, width: int) -> list[Tensor]:
        return [self._normal(depth, height, width)]

    def gravity(self, bodies: int) -> list[Tensor]:
        return [self._normal(bodies, 3), self._uniform(0.5, 1.5, bodies)]

    def quantize_blocks(self, length: int) -> list[Tensor]:
        return [self._normal(*self._batched(length))]

    def _batched(self, *shape: int) -> tuple[int, ...]:
        return *next(self._batches), *shape

    def _normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self._random, dtype=self._dtype)

    def _uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(shape, dtype=self._dtype).uniform_(low, high, generator=self._random)

    def _positions(self, length: int, *shape: int) -> Tensor:
        return torch.randint(max(length, 1), shape, generator=self._random)
