"""`astype` between every pair of dtypes, against exact arithmetic."""

import math
from functools import cache

import numpy as np
import pytest

import opweave as ow
from opweave import asarray as A
from opweave._testing.targets import ISAS, running_on
from runtime_support import (
    COMPLEX,
    DTYPES,
    FLOATS,
    HALVES,
    INTEGERS,
    assert_same,
    random_shape,
    rounded,
    scattered,
    small_integers,
)

POWERS = [2**bits for bits in (0, 7, 8, 15, 16, 24, 31, 32, 53, 62, 63, 64)]
# Each float format's first tie above a power of two. Its neighbours round wrongly in two steps.
TIES = [power + (power >> digits) for power in POWERS for digits in (8, 11, 24, 53)]
WHOLE = sorted({s * (n + d) for n in POWERS + TIES + [65520] for d in (-1, 0, 1) for s in (1, -1)})
FRACTIONS = [0.0, 0.5, 0.99, 1.5, 127.9, 255.9, 1e300, 5e-324, math.inf, math.nan] + [
    tie * (1 + nudge)
    for tie in (1 + 2**-8, 1 + 2**-11, 1 + 2**-24, 2**-25, 2**-134, 2**-150, 2.0**128 - 2**103)
    for nudge in (-(2**-50), 0, 2**-50)
]


def converted(value, dtype):
    if dtype == "bool":
        return bool(value)
    if dtype in COMPLEX:
        return complex(rounded(value.real, dtype), rounded(value.imag, dtype))
    if dtype in FLOATS:
        return rounded(value, dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    if isinstance(value, float):
        return 0 if math.isnan(value) else int(min(max(value, low), high))
    return (value - low) % (high - low + 1) + low


@cache
def hard_values(dtype):
    if dtype == "bool":
        return [False, True] * 35
    if dtype in INTEGERS:
        return [n for n in WHOLE if np.iinfo(dtype).min <= n <= np.iinfo(dtype).max] * 3
    reals = [rounded(x, dtype) for x in WHOLE + FRACTIONS + [-x for x in FRACTIONS]]
    if dtype in COMPLEX:
        return [0j, 1j, *map(complex, reals, reversed(reals))]
    return reals


@pytest.mark.parametrize("result", DTYPES)
@pytest.mark.parametrize("source", DTYPES)
def test_every_cast_rounds_once_saturates_or_wraps(source, result):
    values = hard_values(source)
    x = A(np.array(values, source))
    if source in COMPLEX and result in INTEGERS + FLOATS:
        with pytest.raises(TypeError, match="imaginary"):
            ow.astype(x, result)
        return
    expected = np.array([converted(value, result) for value in values], result)
    for target in ISAS:
        with running_on(target):
            assert_same(ow.astype(x, result), expected)
            assert_same(ow.astype(x[::-1], result), expected[::-1])


def test_float64_to_float16_does_not_round_through_float32():
    assert ow.astype(A([1 + 2**-11 + 2**-30]), ow.float16).item() == 1.0009765625


@pytest.mark.parametrize("target", ISAS)
@pytest.mark.parametrize("dtype", HALVES)
def test_every_half_widens_exactly(dtype, target):
    halves = np.arange(2**16, dtype=np.uint16).view(dtype)
    with np.errstate(invalid="ignore"), running_on(target):
        assert_same(ow.astype(A(halves), "float32"), halves.astype(np.float32))


@pytest.mark.parametrize("target", ISAS)
@pytest.mark.parametrize("source", ["float32", "float64"])
@pytest.mark.parametrize("dtype", HALVES)
def test_every_midpoint_of_halves_goes_to_even_and_its_neighbours_to_nearest(dtype, source, target):
    infinity = np.array(math.inf, dtype).view(np.uint16)
    bits = np.arange(infinity - 1, dtype=np.uint16)
    below, above = (b.view(dtype).astype(np.float64) for b in (bits, bits + 1))
    middle = ((below + above) / 2).astype(source)
    cases = [
        (np.nextafter(middle, 0), bits),
        (middle, bits + bits % 2),
        (np.nextafter(middle, math.inf), bits + 1),
    ]
    with running_on(target):
        for x, expected in cases:
            assert_same(ow.astype(A(x), dtype), expected.view(dtype))
            assert_same(ow.astype(A(-x), dtype), (expected | 0x8000).view(dtype))


@pytest.mark.parametrize("dtype", HALVES)
def test_a_nan_with_only_low_bits_does_not_become_infinity(dtype):
    nans = np.array([0x7F800001, 0xFF800001, 0x7FFFFFFF] * 7, np.uint32).view(np.float32)
    assert_same(ow.astype(A(nans), dtype), [math.nan] * 21, dtype)


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_any_nonzero_byte_of_a_bool_is_one(dtype):
    flags = np.array([0, 1, 2, 128, 255] * 20, np.uint8).view(bool)
    assert_same(ow.astype(A(flags), dtype), [0, 1, 1, 1, 1] * 20, dtype)


@pytest.mark.parametrize(
    ("dtype", "keywords", "shares"),
    [("int64", {}, False), ("int64", {"copy": False}, True), ("uint64", {"copy": False}, False)],
)
def test_memory_is_shared_only_on_request(dtype, keywords, shares):
    x = np.arange(4)
    assert np.shares_memory(ow.astype(A(x), dtype, **keywords), x) == shares


@pytest.mark.parametrize("seed", range(4))
def test_random_layouts(seed):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        source, result = str(rng.choice(INTEGERS + FLOATS)), str(rng.choice(DTYPES))
        x = scattered(rng, small_integers(rng, random_shape(rng, 100_000), source))
        assert_same(ow.astype(A(x), result), x.astype(np.float64).astype(result))
