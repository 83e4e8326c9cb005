"""The ops of indexed_ops, as one would write them in JAX for speed."""

import functools
from itertools import product

import jax
import jax.numpy as jnp
from jax import Array, lax


def silu_and_mul(x: Array) -> Array:
    gate, up = jnp.split(x, 2, -1)
    gated: Array = jax.nn.silu(gate)
    return gated * up


def rope(x: Array, cosine: Array, sine: Array) -> Array:
    first, second = jnp.split(x, 2, -1)
    return jnp.concatenate([first * cosine - second * sine, second * cosine + first * sine], -1)


def grouped_norm(x: Array, weight: Array, bias: Array, *, groups: int, eps: float = 1e-5) -> Array:
    grouped = x.reshape(*x.shape[:-2], groups, -1)
    centred = grouped - grouped.mean(-1, keepdims=True)
    normal = centred * lax.rsqrt(jnp.mean(centred**2, -1, keepdims=True) + eps)
    return normal.reshape(x.shape) * weight[:, None] + bias[:, None]


def causal_conv1d(x: Array, weight: Array, bias: Array) -> Array:
    # On the CPU, XLA runs shifted slices faster than a grouped convolution.
    taps, length = weight.shape[-1], x.shape[-1]
    past = jnp.pad(x, [(0, 0)] * (x.ndim - 1) + [(taps - 1, 0)])
    shifted = (weight[:, k, None] * past[..., k : k + length] for k in range(taps))
    y: Array = jax.nn.silu(sum(shifted, bias[:, None]))
    return y


def selective_scan(u: Array, step: Array, a: Array, b: Array, c: Array) -> Array:
    def advance(state: Array, inputs: list[Array]) -> tuple[Array, Array]:
        u_t, step_t, b_t, c_t = inputs
        decay = jnp.exp(step_t[..., None, :] * a)
        state = decay * state + (step_t * u_t)[..., None, :] * b_t[..., None]
        return state, (state * c_t[..., None]).sum(-2)

    batch = jnp.broadcast_shapes(*(x.shape[:-2] for x in (u, step, b)))
    by_time = [jnp.moveaxis(x, -2, 0) for x in (u, step, b, c)]
    # Computing a step again in the backward pass is cheaper than storing its intermediates.
    _, y = lax.scan(jax.checkpoint(advance), jnp.zeros((*batch, *a.shape), a.dtype), by_time)
    return jnp.moveaxis(y, 0, -2)


def bag_sum(table: Array, ids: Array, offsets: Array) -> Array:
    bags = len(offsets) - 1
    bag_of_id = jnp.repeat(jnp.arange(bags), jnp.diff(offsets), total_repeat_length=len(ids))
    return jax.ops.segment_sum(table[ids], bag_of_id, bags, indices_are_sorted=True)


def propagate(x: Array, weight: Array, source: Array, target: Array) -> Array:
    return jax.ops.segment_sum(weight[:, None] * x[source], target, len(x))


def box_iou(a: Array, b: Array) -> Array:
    left_a, top_a, right_a, bottom_a = jnp.unstack(a[..., :, None, :], axis=-1)
    left_b, top_b, right_b, bottom_b = jnp.unstack(b[..., None, :, :], axis=-1)
    width = jnp.maximum(jnp.minimum(right_a, right_b) - jnp.maximum(left_a, left_b), 0)
    height = jnp.maximum(jnp.minimum(bottom_a, bottom_b) - jnp.maximum(top_a, top_b), 0)
    area_a = (right_a - left_a) * (bottom_a - top_a)
    area_b = (right_b - left_b) * (bottom_b - top_b)
    shared = width * height
    return shared / (area_a + area_b - shared)


def nearest(a: Array, b: Array) -> tuple[Array, Array]:
    # With the distance computed again, the backward pass visits only the chosen pairs.
    x, y, z = (a[..., :, None, k] - b[..., None, :, k] for k in range(3))
    which = jnp.argmin(x * x + y * y + z * z, -1)
    candidates = jnp.broadcast_to(b, (*which.shape[:-1], *b.shape[-2:]))
    chosen = jnp.take_along_axis(candidates, which[..., None], -2)
    return jnp.square(a - chosen).sum(-1), which


def window_max(x: Array, *, size: int = 3, stride: int = 2) -> Array:
    # Shifted slices are the faster forward, and `reduce_window` has the faster gradient.
    def by_slices(x: Array) -> Array:
        rows, columns = (length - size + 1 for length in x.shape[-2:])
        shifts = product(range(size), repeat=2)
        shifted = (x[..., p : p + rows : stride, q : q + columns : stride] for p, q in shifts)
        return functools.reduce(jnp.maximum, shifted)

    def by_windows(x: Array) -> Array:
        batch = (1,) * (x.ndim - 2)
        window, strides = (*batch, size, size), (*batch, stride, stride)
        y: Array = lax.reduce_window(x, -jnp.inf, lax.max, window, strides, "VALID")
        return y

    pool = jax.custom_jvp(by_slices)
    pool.defjvp(lambda xs, tangents: (by_slices(*xs), jax.jvp(by_windows, xs, tangents)[1]))
    return pool(x)


@functools.partial(jnp.vectorize, signature="(h,w,c),(p,k)->(p,c)")
def sample_bilinear(image: Array, points: Array) -> Array:
    height, width, _ = image.shape
    corner = jnp.floor(points).astype(int)
    shares = 1 - (points - corner), points - corner

    def weighted(down: int, right: int) -> Array:
        row, column = corner[:, 0] + down, corner[:, 1] + right
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        weight = jnp.where(inside, shares[down][:, 0] * shares[right][:, 1], 0)
        return weight[:, None] * image[row.clip(0, height - 1), column.clip(0, width - 1)]

    return functools.reduce(jnp.add, (weighted(*side) for side in product((0, 1), repeat=2)))


def heat_step(u: Array, *, rate: float = 0.125) -> Array:
    around = u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1] + u[1:-1, :-2, 1:-1] + u[1:-1, 2:, 1:-1]
    around += u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:]
    return u + jnp.pad(rate * (around - 6 * u[1:-1, 1:-1, 1:-1]), 1)


def gravity(position: Array, mass: Array, *, softening: float = 0.1) -> Array:
    x, y, z = (column - column[:, None] for column in position.T)
    strength = mass * lax.rsqrt(x * x + y * y + z * z + softening**2) ** 3
    # XLA runs a matrix product about ten times as fast as three weighted sums.
    return strength @ position - strength.sum(-1, keepdims=True) * position


def quantize_blocks(x: Array, *, block: int = 32) -> tuple[Array, Array]:
    blocks = x.reshape(*x.shape[:-1], -1, block)
    scale = jnp.abs(blocks).max(-1) / 127
    q = jnp.round(blocks / jnp.where(scale > 0, scale, 1)[..., None])
    return q.astype(jnp.int8).reshape(x.shape), scale
