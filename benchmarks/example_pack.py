"""Times the ops of fused_ops beside PyTorch eager, torch.compile and jax.jit, in float32.

opweave is called on PyTorch tensors, and its backward pass runs through PyTorch's autograd. A
backward row includes the forward pass, as no library can do the one without the other.
"""

import argparse
import statistics
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import plain
import plain_jax
import torch
from operators import describe_machine
from turns import repeated, take_turns

import opweave
from opweave._bench.timing import duration

SHAPES = [(256, 256), (4096, 8192)]
LIBRARIES = ["opweave", "PyTorch", "torch.compile", "jax.jit"]
NO_GRADIENT = {"quantize"}

Op = Callable[..., Any]
Turn = Callable[[], Any]  # Returns the results, and then any gradients.


def torch_turn(op: Op, arguments: Sequence[torch.Tensor], cotangents: Sequence[Any]) -> Turn:
    if not cotangents:
        return lambda: op(*arguments)
    inputs = [tensor.detach().requires_grad_(tensor.is_floating_point()) for tensor in arguments]
    varied = [tensor for tensor in inputs if tensor.requires_grad]

    def turn() -> Any:
        results = op(*inputs)
        return results, torch.autograd.grad(results, varied, cotangents)

    return turn


def jax_turn(op: Op, arguments: Sequence[torch.Tensor], cotangents: Sequence[Any]) -> Turn:
    def with_gradients(inputs: list[Any], seeds: list[Any]) -> Any:
        results, pullback = jax.vjp(lambda *given: jax.tree.leaves(op(*given)), *inputs)
        return results, [g for g in pullback(seeds) if g.dtype != jax.dtypes.float0]

    inputs, seeds = ([jax.numpy.array(t.numpy()) for t in ts] for ts in (arguments, cotangents))
    compiled, given = (jax.jit(with_gradients), (inputs, seeds)) if seeds else (jax.jit(op), inputs)

    def turn() -> Any:
        results = compiled(*given)
        # One computation makes them all, and a wait for the whole tree would cost JAX more.
        last = results
        while isinstance(last, tuple | list):
            last = last[-1]
        last.block_until_ready()
        return results

    return turn


def check(turns: Sequence[Turn]) -> None:
    def arrays(turn: Turn) -> list[Any]:
        leaves = jax.tree.leaves(turn())
        return [x.detach() if torch.is_tensor(x) else torch.tensor(np.asarray(x)) for x in leaves]

    ours = arrays(turns[0])
    for peer in turns[1:]:
        for found, expected in zip(ours, arrays(peer), strict=True):
            # A quotient that is near a tie may be rounded to either integer.
            allowed = 1e-4 * float(expected.abs().max()) if found.is_floating_point() else 1
            torch.testing.assert_close(found, expected, rtol=0, atol=allowed)


def turns_for(op: Op, arguments: Sequence[torch.Tensor], backward: bool) -> list[Turn]:
    eager, name = getattr(plain, op.__name__), op.__name__
    cotangents = [torch.randn_like(r) for r in jax.tree.leaves(op(*arguments)) if backward]
    compiled = torch.compile(eager, fullgraph=True, dynamic=False)
    turns = [torch_turn(version, arguments, cotangents) for version in (op, eager, compiled)]
    return [*turns, jax_turn(getattr(plain_jax, name), arguments, cotangents)]


def measure(turns: Sequence[Turn]) -> list[float]:
    """A peer that takes seconds, and twice as long as another, is timed only once."""
    timers = {name: timeit.Timer(turn) for name, turn in zip(LIBRARIES, turns, strict=True)}
    once = {name: timer.timeit(1) for name, timer in timers.items()}
    limit = max(1, 2 * min(once[name] for name in LIBRARIES[1:]))
    close = {name: repeated(timers[name]) for name in LIBRARIES if once[name] <= limit}
    return list((once | take_turns(close)).values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=int, nargs=2, metavar=("ROWS", "COLUMNS"))
    parser.add_argument("--op", help="only this one")
    options = parser.parse_args()
    pack = opweave.load(Path(__file__).parents[1] / "examples" / "fused_ops" / "ops.yaml")
    print(f"{describe_machine()}, JAX {jax.__version__}\n")
    print(f"| Op | Pass | Shape | {' | '.join(LIBRARIES)} | Times as fast |")
    print("|---|---|---|--:|--:|--:|--:|--:|")

    ratios = {}
    for rows, columns in [options.shape] if options.shape else SHAPES:
        for name, arguments in plain.sample_arguments(rows, columns, torch.float32).items():
            for backward in [False] + [True] * (name not in NO_GRADIENT):
                if options.op not in (None, name):
                    continue
                turns = turns_for(getattr(pack, name), arguments, backward)
                check(turns)
                times = measure(turns)
                shape = f"{rows}\N{MULTIPLICATION SIGN}{columns}"
                row = f"`{name}`", "and backward" if backward else "forward", shape
                ratios[row] = min(times[1:]) / times[0]
                cells = [*row, *map(duration, times), f"{ratios[row]:.2f}"]
                print(f"| {' | '.join(cells)} |", flush=True)

    worst = min(ratios, key=ratios.__getitem__)
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios.values()):.2f}")
    print(f"Worst row: {ratios[worst]:.2f} ({', '.join(worst)})")


if __name__ == "__main__":
    main()
