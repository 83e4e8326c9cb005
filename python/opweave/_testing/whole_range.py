"""Seeded inputs from all over a dtype's range, and from where functions tend to go wrong."""

import ml_dtypes
import numpy as np

from .dtypes import Array, DType
from .values import random_bits

Domain = tuple[float, float] | None
Random = np.random.Generator


def draw(
    random: Random, dtype: DType, operand_count: int, count: int, domain: Domain
) -> list[Array]:
    """An array for each operand, of finite numbers whose parts are not zero."""
    is_complex = dtype.kind == "c"
    real = np.empty(0, dtype).real.dtype
    parts = _related_parts(random, real, operand_count * (1 + is_complex), count, domain)
    usable = np.all(np.isfinite(parts) & (parts != 0), axis=0)
    if domain:
        usable &= np.all((domain[0] <= parts) & (parts <= domain[1]), axis=0)
    parts = parts[:, usable]
    return list((parts[::2] + 1j * parts[1::2]).astype(dtype) if is_complex else parts)


def _related_parts(
    random: Random, dtype: DType, part_count: int, count: int, domain: Domain
) -> Array:
    first = _numbers(random, dtype, count, domain)
    parts = [random.permutation(first)]
    for _ in range(part_count - 1):
        previous = parts[-1].astype(np.float64)
        choices = [
            *(random.permutation(_numbers(random, dtype, count, domain)) for _ in range(3)),
            previous * _signed(random, 2 ** random.uniform(-4, 4, count)),
            previous * _near_one(random, dtype, count),
            # With the previous part, a point near the unit circle about 0, or about -1.
            np.sqrt(1 - previous**2) * _near_one(random, dtype, count),
            np.sqrt(-previous * (2 + previous)) * _near_one(random, dtype, count),
            # As its exponent, a power anywhere in the dtype's range.
            _logarithms(random, dtype, count) / np.log(np.abs(previous)),
        ]
        related = np.choose(
            random.integers(len(choices), size=count), [c.astype(dtype) for c in choices]
        )
        parts.append(np.where(np.isfinite(related), related, choices[0]))
    return np.array(parts)


def _numbers(random: Random, dtype: DType, count: int, domain: Domain) -> Array:
    limits = ml_dtypes.finfo(dtype)
    share = count // 10 + 1
    whole = np.ceil(2 ** random.uniform(0, 20, share))
    ends = np.array([limits.max, limits.smallest_normal, 1], np.float64)
    low, high = domain or (-4, 4)
    kinds = [
        random_bits(random, (2 * share,), dtype),
        random.uniform(low, high, 2 * share),
        _signed(random, 2 ** random.uniform(-30, 12, 2 * share)),
        _near_one(random, dtype, share),
        _signed(random, whole * random.choice([1, np.pi / 2], share)),
        _logarithms(random, dtype, share),
        _signed(random, random.choice(ends, share) * random.uniform(0, 1, share) ** 2),
    ]
    return np.concatenate([kind.astype(dtype) for kind in kinds])[:count]


def _signed(random: Random, sizes: Array) -> Array:
    return np.asarray(sizes * random.choice([-1, 1], len(sizes)))


def _near_one(random: Random, dtype: DType, count: int) -> Array:
    gaps = 2 ** random.uniform(-ml_dtypes.finfo(dtype).nmant, 0, count)
    return _signed(random, 1 + _signed(random, gaps))


def _logarithms(random: Random, dtype: DType, count: int) -> Array:
    """Of every number of the dtype, and of some that overflow and underflow."""
    reach = -np.log(float(ml_dtypes.finfo(dtype).smallest_subnormal)) + 2
    return random.uniform(-reach, reach, count)
