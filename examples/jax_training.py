"""Trains a gated network twice in JAX, with the ops of fused_ops and with plain JAX.

The loss is written for one example. `vmap` gives each example's gradient, which is clipped before
the mean is taken, and `jit` compiles the whole step.
"""

from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import opweave

FEATURES, WIDTH, HIDDEN, CLASSES, BATCH = 8, 16, 32, 4, 64

Weights = dict[str, Array]


class Plain:
    """The three ops, as one would write them in JAX."""

    @staticmethod
    def add_rms_norm(x: Array, residual: Array, weight: Array) -> tuple[Array, Array]:
        total = x + residual
        return total * jax.lax.rsqrt(jnp.mean(total**2) + 1e-6) * weight, total

    @staticmethod
    def swiglu(gate: Array, up: Array) -> Array:
        return gate * jax.lax.logistic(gate) * up

    @staticmethod
    def cross_entropy(logits: Array, target: Array) -> Array:
        return -jax.nn.log_softmax(logits)[target]


def loss_of_one(ops: Any, weights: Weights, features: Array, label: Array) -> Array:
    x, stream = ops.add_rms_norm(features @ weights["embed"], weights["bias"], weights["norms"][0])
    x = ops.swiglu(x @ weights["gate"], x @ weights["up"]) @ weights["down"]
    x, _ = ops.add_rms_norm(x, stream, weights["norms"][1])
    loss: Array = ops.cross_entropy(x @ weights["head"], label)
    return loss


@partial(jax.jit, static_argnums=0)
def step(ops: Any, weights: Weights, features: Array, labels: Array) -> tuple[Weights, Array]:
    for_each = jax.vmap(jax.value_and_grad(partial(loss_of_one, ops)), in_axes=(None, 0, 0))
    losses, gradients = for_each(weights, features, labels)
    squares = sum((each**2).reshape(BATCH, -1).sum(1) for each in gradients.values())
    shares = jnp.minimum(1, jax.lax.rsqrt(squares)) / BATCH
    moved = {name: w - jnp.tensordot(shares, gradients[name], 1) for name, w in weights.items()}
    return moved, losses.mean()


def train(ops: Any, steps: int) -> list[float]:
    """The loss at each step. An example's class is the place of the largest of four features."""
    random = np.random.default_rng(0)
    shapes = {"embed": (FEATURES, WIDTH), "gate": (WIDTH, HIDDEN), "up": (WIDTH, HIDDEN)}
    shapes |= {"down": (HIDDEN, WIDTH), "head": (WIDTH, CLASSES)}
    first = {name: random.normal(0, shape[0] ** -0.5, shape) for name, shape in shapes.items()}
    weights = jax.device_put(first | {"bias": np.zeros(WIDTH), "norms": np.ones((2, WIDTH))})
    losses = []
    for _ in range(steps):
        features = random.normal(size=(BATCH, FEATURES))
        weights, loss = step(ops, weights, features, features[:, :CLASSES].argmax(1))
        losses.append(float(loss))
    return losses


def main() -> None:
    fused_ops = opweave.load(Path(__file__).parent / "fused_ops" / "ops.yaml")
    print("step   fused_ops         JAX")
    for number, pair in enumerate(zip(train(fused_ops, 61), train(Plain, 61), strict=True)):
        if number % 10 == 0:
            print(f"{number:4} {pair[0]:11.6f} {pair[1]:11.6f}")


if __name__ == "__main__":
    main()
