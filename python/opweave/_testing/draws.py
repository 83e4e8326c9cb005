"""Random numbers, made as the manual's page on them says."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from .dtypes import Array, DType

_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
_PARITY = 0x1BD11BDA
_QUARTER_TURN = np.arccos(np.longdouble(0))


def threefry(key: Array, counter: Array) -> Array:
    """Threefry-2x32-20 on integers of 64 bits, whose low half is the first word."""
    shape = np.broadcast_shapes(np.shape(key), np.shape(counter))
    keys = [*_words(key)]
    keys.append(keys[0] ^ keys[1] ^ _PARITY)
    first, second = (word + part for word, part in zip(_words(counter), keys, strict=False))
    for number in range(20):
        rotation = _ROTATIONS[number % 8]
        first = first + second
        second = (second << rotation | second >> (32 - rotation)) ^ first
        if number % 4 == 3:
            group = number // 4 + 1
            first, second = first + keys[group % 3], second + keys[(group + 1) % 3] + group
    return np.reshape(second.astype(np.uint64) << 32 | first, shape)


def _words(integers: Array) -> tuple[Array, Array]:
    # NumPy warns where a scalar wraps, but not where an array does.
    bits = np.atleast_1d(integers).astype(np.uint64)
    return bits.astype(np.uint32), (bits >> 32).astype(np.uint32)


class RepeatingSeed(int):
    """For copies of a call that lie end to end, each of which draws what the call does."""

    period: int

    def __new__(cls, seed: int, period: int) -> "RepeatingSeed":
        made = super().__new__(cls, seed)
        made.period = period
        return made


@dataclass(frozen=True)
class Stream:
    key: Array
    positions: Array

    @staticmethod
    def of(seed: int, positions: Array) -> "Stream":
        if isinstance(seed, RepeatingSeed):
            positions = positions % seed.period
        return Stream(np.asarray(seed % 2**64, np.uint64), positions)

    def at(self, mention: int, counters: Sequence[Array]) -> "Stream":
        return Stream(reduce(threefry, [np.asarray(mention), *counters], self.key), self.positions)

    def bits(self) -> Array:
        return threefry(self.key, self.positions)

    def uniform(self, dtype: DType) -> Array:
        digits = np.finfo(dtype).nmant + 1
        return np.asarray(np.ldexp((self.bits() >> (64 - digits)).astype(dtype), -digits))

    def normal(self, dtype: DType) -> Array:
        """In long double, from fractions that are rounded to `dtype`."""
        bits = self.bits()
        further = threefry(self.key, ~self.positions) if dtype == np.float64 else None

        def fraction(shift: int) -> Array:
            def leading(integers: Array) -> Array:
                return np.asarray((integers >> shift) % 2**31, dtype)

            rest = 0.5 if further is None else (leading(further) + 0.5) / 2**31
            return np.asarray((leading(bits) + rest) / 2**31, np.longdouble)

        size = np.sqrt(-2 * np.log(fraction(33))) * np.sin(fraction(1) * _QUARTER_TURN)
        return np.asarray(np.where(bits % 2 == 1, -size, size))
