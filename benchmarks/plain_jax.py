"""The ops of fused_ops, as one would write them in JAX."""

import jax
import jax.numpy as jnp
from jax import Array


def swiglu(gate: Array, up: Array) -> Array:
    gated: Array = jax.nn.silu(gate)
    return gated * up


def add_rms_norm(x: Array, residual: Array, weight: Array) -> tuple[Array, Array]:
    total = x + residual
    return total * jax.lax.rsqrt(jnp.mean(total**2, -1, keepdims=True) + 1e-6) * weight, total


def cross_entropy(logits: Array, target: Array) -> Array:
    chosen = jnp.take_along_axis(logits, target[:, None], -1, mode="clip")[:, 0]
    return jnp.where(target == -100, 0, jax.nn.logsumexp(logits, -1) - chosen)


def quantize(x: Array) -> tuple[Array, Array]:
    scale = jnp.max(jnp.abs(x), -1) / 127
    return jnp.round(x / jnp.where(scale == 0, 1, scale)[..., None]).astype(jnp.int8), scale


def kepler(mean_anomaly: Array, eccentricity: Array) -> tuple[Array, Array]:
    anomaly = mean_anomaly + eccentricity * jnp.sin(mean_anomaly)
    for _ in range(5):
        error = anomaly - eccentricity * jnp.sin(anomaly) - mean_anomaly
        anomaly -= error / (1 - eccentricity * jnp.cos(anomaly))
    return jnp.sin(anomaly), jnp.cos(anomaly)
