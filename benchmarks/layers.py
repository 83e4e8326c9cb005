"""Times the memory-bound functions of opweave.nn and opweave.optim beside PyTorch's, in float32.

Both get PyTorch's tensors, and go backward through its autograd. A whole run rewrites the manual's
figures.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from timeit import Timer
from typing import Any

import figures
import torch
from turns import repeated, take_turns

import opweave as ow

# Activations of a transformer, 2048 by 1024, and of a convolutional network, 8 by 64 by 56 by 56.
CALLS = [
    *(f"nn.{name}(x)" for name in ("relu", "gelu", "silu", "leaky_relu", "elu", "softplus")),
    "nn.hardswish(x)",
    "nn.mish(x)",
    "nn.gelu(x, approximate='tanh')",
    "nn.logsigmoid(x)",
    "nn.glu(x)",
    "nn.prelu(images, gain)",
    "nn.softmax(x, -1)",
    "nn.log_softmax(x, -1)",
    "nn.layer_norm(x, (1024,), weight, bias)",
    "nn.rms_norm(x, (1024,), weight)",
    "nn.normalize(x)",
    "nn.group_norm(images, 8, gain, shift)",
    "nn.batch_norm(images, mean, variance, gain, shift)",
    "nn.batch_norm(images, mean, variance, gain, shift, True)",
    "nn.cross_entropy(x, labels)",
    "nn.mse_loss(x, target)",
    "nn.smooth_l1_loss(x, target)",
    "nn.binary_cross_entropy_with_logits(x, target)",
    "nn.cosine_similarity(x, target)",
    "nn.embedding(labels, x)",
    "nn.dropout(x, 0.1)",
    "nn.max_pool2d(images, 3, 2, 1)",
    "nn.avg_pool2d(images, 2)",
    "nn.adaptive_avg_pool2d(images, 1)",
    "nn.interpolate(images, scale_factor=2)",
    "nn.interpolate(images, scale_factor=2, mode='bilinear')",
    "nn.pad(images, (1, 1, 1, 1))",
    "nn.pixel_shuffle(images, 2)",
]
VARIED = ("x", "weight", "bias", "images", "gain", "shift")
# Each one's number of states, whether it counts its steps, and PyTorch's fastest form of it.
OPTIMIZERS: dict[str, tuple[int, bool, Callable[[Any], Any]]] = {
    "sgd": (1, False, lambda p: torch.optim.SGD(p, lr=1e-3, momentum=0.9, fused=True)),
    "adam": (2, True, lambda p: torch.optim.Adam(p, fused=True)),
    "adamw": (2, True, lambda p: torch.optim.AdamW(p, fused=True)),
    "rmsprop": (1, False, torch.optim.RMSprop),
    "adagrad": (1, True, lambda p: torch.optim.Adagrad(p, fused=True)),
}

Calls = dict[str, Callable[[], Any]]  # By library. Each returns the tensors to compare.
Rows = Iterator[tuple[str, str, Callable[[], Calls]]]  # A group, a name, and what makes the calls.


def operands(scale: int = 1, device: str = "cpu") -> dict[str, torch.Tensor]:
    torch.manual_seed(0)
    made = {
        "x": torch.randn(2048 * scale, 1024),
        "target": torch.rand(2048 * scale, 1024),
        "labels": torch.randint(1024, (2048 * scale,)),
        "images": torch.randn(8 * scale, 64, 56, 56),
        **{name: torch.randn(1024) for name in ("weight", "bias")},
        **{name: torch.rand(64) + 0.5 for name in ("gain", "shift", "mean", "variance")},
    }
    return {name: tensor.to(device) for name, tensor in made.items()}


def layer_call(
    statement: str, nn: Any, backward: bool, given: dict[str, torch.Tensor]
) -> Callable[[], Any]:
    code = compile(statement, "", "eval")
    names = {"nn": nn} | {name: given[name].clone() for name in code.co_names if name in given}
    if not backward:
        return lambda: [eval(code, names)]
    varied = [names[name].requires_grad_() for name in VARIED if name in code.co_names]
    result = eval(code, names)
    torch.manual_seed(1)
    cotangent = torch.randn(result.shape, device=result.device)
    return lambda: torch.autograd.grad(eval(code, names), varied, cotangent)


def optimizer_calls(name: str) -> Calls:
    count, counts_steps, make = OPTIMIZERS[name]
    ours, theirs, gradient = operands()["x"], operands()["x"], operands()["target"]
    theirs.grad, optimizer = gradient, make([theirs])
    states, op = [torch.zeros_like(ours) for _ in range(count)], getattr(ow.optim, name)
    given = ours, gradient, *states, *[1] * counts_steps
    settings = {"momentum": 0.9} if name == "sgd" else {}
    return {
        "opweave": lambda: op(*given, **settings, out=(ours, *states))[:1],
        "PyTorch": lambda: optimizer.step() or [theirs],
    }


def layer_rows(statements: list[str], given: dict[str, torch.Tensor]) -> Rows:
    libraries = {"opweave": ow.nn, "PyTorch": torch.nn.functional}

    def calls(statement: str, backward: bool) -> Calls:
        return {name: layer_call(statement, nn, backward, given) for name, nn in libraries.items()}

    for group, backward in ("Forward", False), ("Forward and backward", True):
        for statement in statements:
            yield group, statement.removeprefix("nn."), partial(calls, statement, backward)


def rows_to_time() -> Rows:
    yield from layer_rows(CALLS, operands())
    for name in OPTIMIZERS:
        yield "Optimizer steps", name, partial(optimizer_calls, name)


def check(name: str, calls: Calls) -> None:
    for ours, theirs in zip(*(call() for call in calls.values()), strict=True):
        is_random = "dropout" in name
        assert is_random or (ours - theirs).abs().max() <= 1e-3 * theirs.abs().max(), name


def compare(name: str, calls: Calls) -> figures.Row:
    check(name, calls)
    return figures.Row(name, take_turns({k: repeated(Timer(call)) for k, call in calls.items()}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", metavar="TEXT", help="those whose names have it")
    chosen = parser.parse_args().rows
    groups: dict[str, list[figures.Row]] = {}
    for group, name, prepare in rows_to_time():
        if not chosen or any(text in name for text in chosen):
            figures.record(groups, group, compare(name, prepare()))
    print(figures.summary(groups))
    if not chosen:
        figures.publish("layers", groups)


if __name__ == "__main__":
    main()
