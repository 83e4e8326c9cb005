"""Checks and times one call of a pack's op beside PyTorch eager, torch.compile and jax.jit."""

import timeit
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from types import ModuleType
from typing import Any

import jax
import numpy as np
import torch
from figures import fastest_peer
from turns import repeated, take_turns

Op = Callable[..., Any]
Turn = Callable[[], Any]  # Returns the results, and then any gradients.


@dataclass(frozen=True)
class Call:
    name: str
    shape: str  # As the table shows it.
    operands: Sequence[torch.Tensor]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    constants: Collection[int] = ()  # The places of floating operands that need no gradient.
    compiles: bool = True  # Whether torch.compile finishes in reasonable time.

    @property
    def varied(self) -> list[int]:
        """The places of the operands that get a gradient."""
        floating = [n for n, operand in enumerate(self.operands) if operand.is_floating_point()]
        return [n for n in floating if n not in self.constants]


def torch_turn(op: Op, call: Call, cotangents: Sequence[torch.Tensor]) -> Turn:
    op = partial(op, **call.attributes) if call.attributes else op
    inputs = [operand.detach() for operand in call.operands]
    if not cotangents:
        return lambda: op(*inputs)
    varied = [inputs[n].requires_grad_() for n in call.varied]

    def turn() -> Any:
        results = op(*inputs)
        tracked = [r for r in results if r.requires_grad] if type(results) is tuple else results
        return results, torch.autograd.grad(tracked, varied, cotangents)

    return turn


def jax_turn(op: Op, call: Call, cotangents: Sequence[torch.Tensor]) -> Turn:
    op = partial(op, **call.attributes)

    def with_gradients(inputs: list[Any], seeds: list[Any]) -> Any:
        def floating_results(*varied: Any) -> tuple[list[Any], Any]:
            replaced = dict(zip(call.varied, varied, strict=True))
            results = op(*(replaced.get(n, given) for n, given in enumerate(inputs)))
            return [r for r in jax.tree.leaves(results) if r.dtype.kind == "f"], results

        varied = [inputs[n] for n in call.varied]
        _, pullback, results = jax.vjp(floating_results, *varied, has_aux=True)
        return results, pullback(seeds)

    inputs, seeds = ([jax.numpy.array(t.numpy()) for t in ts] for ts in (call.operands, cotangents))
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


def cotangents_for(op: Op, call: Call) -> list[torch.Tensor]:
    results = jax.tree.leaves(op(*call.operands, **call.attributes))
    return [torch.randn(r.shape, device=r.device) for r in results if r.is_floating_point()]


def turns_for(call: Call, versions: Sequence[ModuleType], backward: bool) -> dict[str, Turn]:
    """`versions` are the pack, its plain PyTorch version and its plain JAX version."""
    ours, eager, in_jax = (getattr(version, call.name) for version in versions)
    cotangents = cotangents_for(ours, call) if backward else []
    on_torch = {"opweave": ours, "PyTorch": eager}
    if call.compiles:
        on_torch["torch.compile"] = torch.compile(eager, fullgraph=True, dynamic=False)
    turns = {library: torch_turn(op, call, cotangents) for library, op in on_torch.items()}
    return turns | {"jax.jit": jax_turn(in_jax, call, cotangents)}


def turns_in_jit(call: Call, versions: Sequence[ModuleType], backward: bool) -> dict[str, Turn]:
    """The pack's op and its plain JAX version, each inside jax.jit."""
    ours, _, in_jax = (getattr(version, call.name) for version in versions)
    cotangents = cotangents_for(ours, call) if backward else []
    ops = {"opweave": ours, "jax.jit": in_jax}
    return {library: jax_turn(op, call, cotangents) for library, op in ops.items()}


def check(turns: Mapping[str, Turn]) -> None:
    def arrays(turn: Turn) -> list[Any]:
        leaves = jax.tree.leaves(turn())
        return [x.detach() if torch.is_tensor(x) else torch.tensor(np.asarray(x)) for x in leaves]

    ours = arrays(turns["opweave"])
    for peer in list(turns)[1:]:
        for found, expected in zip(ours, arrays(turns[peer]), strict=True):
            if found.dtype == torch.int64:  # Positions, which JAX keeps in 32 bits.
                expected, allowed = expected.long(), 0.0
            elif found.dtype == torch.int32:
                allowed = 0.0
            elif found.is_floating_point():
                allowed = 1e-4 * float(expected.abs().max())
            else:  # A quotient that is near a tie may be rounded to either integer.
                allowed = 1
            explain = f"opweave and {peer} disagree. {{}}".format
            torch.testing.assert_close(found, expected, rtol=0, atol=allowed, msg=explain)


def measure(turns: Mapping[str, Turn]) -> dict[str, float]:
    """A peer that takes seconds, and twice as long as another, is timed only once."""
    timers = {name: timeit.Timer(turn) for name, turn in turns.items()}
    once = {name: timer.timeit(1) for name, timer in timers.items()}
    limit = max(1, 2 * fastest_peer(once))
    close = {name: repeated(timer) for name, timer in timers.items() if once[name] <= limit}
    return once | take_turns(close)
