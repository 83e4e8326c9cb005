"""Batches of examples, where one call cannot serve them or torch.func does not unwrap them."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .modes import is_autograd_batch

Values = Sequence[Any]
Axes = Sequence[int | None]
_LEVELS = range(63, 0, -1)  # Of torch.autograd's vmap, from the innermost that there can be.


def one_by_one(call: Callable[[Values], Values], inputs: Values, axes: Axes, size: int) -> Values:
    """With no example, one of zeros gives the results their shapes."""

    def examples(value: Any, axis: int | None) -> Values:
        if axis is None:
            return [value] * max(size, 1)
        parts: Values = value.unbind(axis) if size else [value.sum(axis, dtype=value.dtype)]
        return parts

    calls = zip(*map(examples, inputs, axes), strict=True)
    results = zip(*map(call, calls), strict=True)
    stacks = [None if each[0] is None else torch.stack(each) for each in results]
    return stacks if size else [None if stack is None else stack[:0] for stack in stacks]


def in_autograd_batch(batched: Callable[[Values, Axes, int], Values], inputs: Values) -> Values:
    """torch.autograd's vmap asks no Function for a rule, and does not tell a tensor's level."""
    numbers = [n for n, x in enumerate(inputs) if torch.is_tensor(x) and is_autograd_batch(x)]
    for level in _LEVELS:
        # At a level that it does not have, a tensor is given a batch of the size asked for.
        opened = {n: torch._remove_batch_dim(inputs[n], level, 0, 0) for n in numbers}
        if size := max(tensor.shape[0] for tensor in opened.values()):
            axes = [0 if n in opened and opened[n].shape[0] else None for n in range(len(inputs))]
            given = [x if axes[n] is None else opened[n] for n, x in enumerate(inputs)]
            outputs = batched(given, axes, size)
            return [None if x is None else torch._add_batch_dim(x, 0, level) for x in outputs]
    raise ValueError("a batch of gradients cannot be empty")
