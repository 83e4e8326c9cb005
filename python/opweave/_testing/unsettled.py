"""Excuses the elements at which a loop magnifies rounding errors, or leaves on one."""

import numpy as np

from .definitions import has_loop
from .description import Arguments, Op
from .dtypes import Array, DType, is_exact
from .expected import rounded_results
from .shaking import shaking

_TRIES = 24
_MARGIN = 4  # Times the farthest that a try has moved an element.
_ASTRAY = 1e-3
_FEW = 16  # Fewer elements may all be unsettled by chance.


def less_unsettled(
    op: Op, dtype: DType, arguments: Arguments, output: int, actual: Array, wrong: Array
) -> Array:
    """The `wrong` elements that errors of a few ULP in the formula's functions do not explain."""
    # A reference or a stated bound is a promise about the true value.
    is_promised = op.reference or not (op.has_default_tolerance or is_exact(actual.dtype))
    if not wrong.any() or is_promised or not has_loop(op, dtype):
        return wrong
    plain = _results(op, arguments)
    expected = plain[output]
    error, left = np.abs(actual.astype(np.clongdouble) - expected), wrong
    for seed in range(_TRIES):
        with shaking(seed):
            others = _results(op, arguments)
        moved = others[output]
        is_explained = error <= _MARGIN * np.abs(moved - expected)
        is_explained |= np.isfinite(moved) != np.isfinite(expected)
        # A count of turns means nothing where the floats beside it have gone astray.
        for before, after in zip(plain, others, strict=True) if is_exact(actual.dtype) else ():
            if before.shape == actual.shape:
                is_explained |= np.abs(after - before) > _ASTRAY * np.abs(before)
        if not (left := left & ~is_explained).any():
            break
    assert np.sum(wrong & ~left) <= max(wrong.size / 2, _FEW), (
        f"most results of {op.name} differ, but its loop magnifies rounding errors too much to "
        "tell why; give it `samples` with fewer turns, or a `domain` in which it is stable"
    )
    return left


def _results(op: Op, arguments: Arguments) -> list[Array]:
    return [result.astype(np.clongdouble) for result in rounded_results(op, arguments)]
