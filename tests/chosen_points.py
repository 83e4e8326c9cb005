"""Holds an op to mpmath at chosen points."""

import math

import numpy as np
import pytest
from mpmath import mp

import opweave as ow

both_precisions = pytest.mark.parametrize("dtype", ["float32", "float64"])
REFERENCES = {
    "ndtr": mp.ncdf,
    "log2": lambda x: mp.log(x, 2),
    "pow": mp.power,
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "lgamma": lambda x: mp.loggamma(x).real,
    "i0": lambda x: mp.besseli(0, x),
    "i1": lambda x: mp.besseli(1, x),
}


def apply(name, dtype, *columns):
    return getattr(ow, name)(*(ow.asarray(np.array(column, dtype)) for column in columns))


def assert_accurate(name, dtype, *columns, ulp=1, compute=apply):
    """Compare with mpmath, taking infinity as the number that follows the largest."""
    info = np.finfo(dtype)
    columns = [np.array(column, dtype).tolist() for column in columns]
    results = np.asarray(compute(name, dtype, *columns)).tolist()
    reference = REFERENCES.get(name) or getattr(mp, name)
    overflow = mp.ldexp(1, info.maxexp)
    with mp.workprec(120):
        for result, *arguments in zip(results, *columns, strict=True):
            exact = reference(*map(mp.mpf, arguments))
            assert not math.isnan(result), arguments
            actual, exact = (max(-overflow, min(mp.mpf(x), overflow)) for x in (result, exact))
            exponent = min(mp.frexp(exact)[1], info.maxexp) - 1 if exact else info.minexp
            last_place = mp.ldexp(1, max(exponent, info.minexp) - info.nmant)
            assert abs(actual - exact) < ulp * last_place, arguments


def around(points, dtype, steps=4):
    """Each point with its nearest neighbours."""
    bits = np.array(points, dtype).view(f"i{np.dtype(dtype).itemsize}")
    return (bits[:, None] + np.arange(-steps, steps + 1, dtype=bits.dtype)).ravel().view(dtype)
