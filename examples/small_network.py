"""Trains a small network with opweave.grad alone, beside one with a hand-written NumPy gradient."""

from typing import Any

import numpy as np

import opweave as ow

Parameters = dict[str, Any]

RATE = 0.5


def spirals(count: int = 120) -> tuple[Any, Any]:
    """Points on three arms, and the arm of each."""
    labels, radii = np.arange(count) % 3, np.linspace(0.1, 1, count)
    angles = 4 * radii + 2 * np.pi / 3 * labels
    return np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=1), labels


def initial(width: int = 32) -> Parameters:
    random = np.random.default_rng(0)
    return {
        "first": 2 * random.standard_normal((2, width)),
        "bias": random.standard_normal(width),
        "second": random.standard_normal((width, 3)) / width,
    }


def loss(parameters: Parameters, points: Any, labels: Any) -> Any:
    hidden = ow.tanh(points @ parameters["first"] + parameters["bias"])
    scores = ow.log_softmax(hidden @ parameters["second"])
    return -ow.mean(scores[ow.arange(len(labels)), labels])


def by_hand(parameters: Parameters, points: Any, labels: Any) -> tuple[Any, Parameters]:
    hidden = np.tanh(points @ parameters["first"] + parameters["bias"])
    weights, chosen = np.exp(hidden @ parameters["second"]), np.eye(3)[labels]
    shares = weights / weights.sum(axis=1, keepdims=True)
    for_scores = (shares - chosen) / len(labels)
    for_sums = for_scores @ parameters["second"].T * (1 - hidden**2)
    gradients = {
        "first": points.T @ for_sums,
        "bias": for_sums.sum(axis=0),
        "second": hidden.T @ for_scores,
    }
    return -np.mean(np.log((shares * chosen).sum(axis=1))), gradients


def train(value_and_grad: Any, steps: int) -> list[float]:
    parameters, data, losses = initial(), spirals(), []
    for _ in range(steps):
        value, gradients = value_and_grad(parameters, *data)
        parameters = {name: parameters[name] - RATE * gradients[name] for name in parameters}
        losses.append(float(value))
    return losses


def main(steps: int = 200) -> tuple[list[float], list[float]]:
    ours, plain = train(ow.value_and_grad(loss), steps), train(by_hand, steps)
    for step in range(0, steps, 40):
        print(f"step {step:3}: loss {ours[step]:.6f}, by hand {plain[step]:.6f}")
    return ours, plain


if __name__ == "__main__":
    main()
