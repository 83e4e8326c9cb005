"""Guesses how long each loop is. Lengths are not known until a call, and only speed is at stake."""

import math
from collections.abc import Iterable

from ..graph import Action, Node, walk
from .equations import Role, System
from .positions import is_tame
from .simplify import literal_range

WINDOW, _FROM_DATA, LONG = 4, 16, 256


def _names_in(*roots: Node) -> set[Node]:
    return {node for node in walk(roots) if node.action is Action.ATTRIBUTE}


def windows_of(system: System) -> frozenset[Node]:
    """In `x[t - k]`, the lengths that bound `k` are short if those of `t` are those of the axis.

    They are also short if `t` goes over an output, as in `y[t] = sum(x[t + k] ...)` with `y[n]`.
    """
    outputs = (tensor for tensor in system.tensors.values() if tensor.role is Role.OUTPUT)
    of_outputs = _names_in(*(length for tensor in outputs for length in tensor.shape))
    windows: set[Node] = set()
    for equation in system.equations:
        for tensor, subscripts in equation.uses:
            for subscript, length in zip(subscripts, system.tensors[tensor].shape, strict=True):
                counters = system.space.free(subscript) if is_tame(subscript) else ()
                ranges = [_names_in(*counter.inputs) for counter in counters]
                for long_names in _names_in(length), of_outputs:
                    apart = [names for names in ranges if names.isdisjoint(long_names)]
                    if len(apart) < len(ranges):
                        windows.update(*apart)
                        break
    return frozenset(windows)


def likely_extent(system: System, counter: Node) -> int:
    if (values := literal_range(counter)) is not None:
        return max(min(len(values), LONG), 1)
    if not is_tame(counter):
        return _FROM_DATA
    low, high = counter.inputs
    extent = system.space.positions.apply("subtract", high, low)
    is_window = not system.space.free(extent) and _names_in(extent) <= system.windows
    return WINDOW if is_window else LONG


def likely_turns(system: System, counters: Iterable[Node]) -> int:
    return math.prod(likely_extent(system, counter) for counter in counters)
