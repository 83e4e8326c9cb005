"""Gives NumPy's inexact steps the errors that a kernel's might have, to see what follows."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from .dtypes import Array

# IEEE 754 leaves no doubt about these.
_CORRECTLY_ROUNDED = {
    *("add", "subtract", "multiply", "divide", "negative", "sqrt", "fma", "abs", "copysign"),
    *("floor", "ceil", "trunc", "round", "nextafter", "binade", "floor_divide", "remainder"),
    *("maximum", "minimum", "max", "min", "real", "imag"),
}
_MOST_ULPS = 4

_seed: ContextVar[int | None] = ContextVar("seed", default=None)


@contextmanager
def shaking(seed: int) -> Iterator[None]:
    token = _seed.set(seed)
    try:
        yield
    finally:
        _seed.reset(token)


def shaken(name: str, result: Array) -> Array:
    """Equal results stay equal, so that an iteration can still come to rest."""
    if (seed := _seed.get()) is None or name in _CORRECTLY_ROUNDED or result.dtype.kind != "f":
        return result
    digits = np.ldexp(np.frexp(np.nan_to_num(np.abs(result)))[0], 53).astype(np.uint64)
    scrambled = digits % 1_000_003 * (7919 * seed + 104_729) % 65_521
    ulps = (scrambled % (2 * _MOST_ULPS + 1)).astype(result.dtype) - _MOST_ULPS
    return np.asarray(result * (1 + ulps * np.finfo(result.dtype).eps))
