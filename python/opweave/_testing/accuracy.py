"""Compares results with a reference, exactly or in units in the last place."""

import ml_dtypes
import numpy as np

from .inputs import Array, is_exact


def assert_equal(actual: Array, expected: Array) -> None:
    """Equal bit for bit, but for a NaN's sign and payload."""
    if actual.dtype.kind == "c":
        assert_equal(actual.real, expected.real)
        assert_equal(actual.imag, expected.imag)
        return
    bits = f"u{actual.itemsize}"
    wrong = actual.view(bits) != expected.view(bits)
    if not is_exact(actual.dtype):
        wrong &= ~(np.isnan(actual) & np.isnan(expected))
    _assert_none(wrong, actual, expected, "differ; an op that rounds its own way needs `tolerance`")


def assert_within(actual: Array, precise: Array, ulps: float) -> None:
    """A complex number's unit is that of its magnitude."""
    rounded = precise.astype(actual.dtype)
    limits = ml_dtypes.finfo(actual.dtype)
    _, exponent = np.frexp(np.maximum(np.abs(precise), float(limits.smallest_normal)))
    unit = np.ldexp(np.longdouble(float(limits.eps)), exponent - 1)
    close = np.abs(actual.astype(precise.dtype) - precise) <= ulps * unit
    same = (actual == rounded) | (np.isnan(actual) & np.isnan(rounded))
    _assert_none(
        ~(same | (close & np.isfinite(precise))), actual, precise, f"are over {ulps} ULP off"
    )


def _assert_none(wrong: Array, actual: Array, expected: Array, complaint: str) -> None:
    if np.any(wrong):
        index = tuple(int(i) for i in np.argwhere(wrong)[0])
        raise AssertionError(
            f"{np.sum(wrong)} of {actual.size} elements {complaint}: "
            f"at {index}, {actual[index]!r} should be {expected[index]!r}"
        )
