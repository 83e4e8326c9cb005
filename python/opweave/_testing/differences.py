"""Derivatives by finite differences in long double, each with an estimate of its error.

A chain is a series of steps that grow by one factor. No single step suits every point: a short one
drowns in rounding, and a long one passes a bend or a pole.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from .dtypes import Array

_GROWTH = 7.3  # With a whole number, a periodic function could look the same at every step.
_AGREEMENT = 1e-3  # Of the first three quotients of a chain, without which it tells nothing.


def chain(x: Array, unit: Array, shortest: float, count: int) -> Array:
    """Steps along a new first axis, such that `x + step` and `x - step` are exact."""
    steps = np.multiply.outer(shortest * _GROWTH ** np.arange(count), unit)
    return np.asarray((np.abs(x) + steps) - np.abs(x))


@dataclass(frozen=True)
class Slope:
    value: Array
    error: Array  # Infinite where nothing is known. At a kink, it spans the one-sided slopes.
    size: Array  # The sum of the sizes of its terms.
    is_kink: Array

    def where(self, condition: Array, other: "Slope") -> "Slope":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Slope(*(np.where(condition, mine, theirs) for mine, theirs in pairs))

    def may_yield_to(self, other: "Slope") -> Array:
        """Where the two agree. A kink does not: its error is no doubt that could be lessened."""
        agree = np.abs(self.value - other.value) <= self.error + other.error
        return np.asarray(agree & ~self.is_kink)


def sharpest(slopes: list[Slope]) -> list[Slope]:
    """Each, or the one with the least error where they agree. Else any of them may be right."""
    best = reduce(lambda a, b: a.where(a.error <= b.error, b), slopes)
    return [best.where(slope.may_yield_to(best) | np.isinf(slope.error), slope) for slope in slopes]


@dataclass(frozen=True)
class Samples:
    """A sum's terms, which lie along the last axis, around some points."""

    steps: Array
    centre: Array
    below: Array  # A step below each point, for each step.
    above: Array
    epsilon: float  # Of the precision in which the terms were computed.
    leverage: Array  # How far the sum moves if every input moves by its own size.

    @cached_property
    def slope(self) -> Slope:
        """From the shortest step up, for as long as each estimate agrees with the best so far."""
        best, *longer = self._estimates()
        is_sound = is_resolved = self._is_resolved() & np.isfinite(best.error)
        for estimate in longer:
            is_sound = is_sound & best.may_yield_to(estimate) & np.isfinite(estimate.error)
            best = estimate.where(is_sound & (estimate.error < best.error), best)
        zero = np.zeros_like(best.value)
        return best.where(is_resolved, Slope(zero, zero + np.inf, zero, zero != 0))

    @cached_property
    def is_flat(self) -> Array:
        return np.asarray(((self.above[0] == self.centre) & (self.below[0] == self.centre)).all(-1))

    @cached_property
    def is_undefined_around(self) -> Array:
        return np.asarray(np.isnan(self.above[0]).any(-1) & np.isnan(self.below[0]).any(-1))

    @cached_property
    def pole(self) -> Array:
        """The steepest slope seen, where it grows without bound on each side that has one, else 0.

        The point itself is left out, so that a jump does not look like a pole.
        """
        sides = []
        for terms, direction in (self.above, 1), (self.below, -1):
            slopes = np.diff(terms[:6], axis=0).sum(-1) / np.diff(
                direction * self.steps[:6], axis=0
            )
            growth = slopes[:-1] / slopes[1:]
            is_steady = (growth > 1.2) & (np.abs(growth / growth[0] - 1) < 0.05)
            is_steep = np.abs(slopes[0]) > 100 * self._noise[0]
            steepest = np.where(is_steady.all(0) & is_steep, slopes[0], 0)
            sides.append(np.where(np.isnan(terms[0]).any(-1), np.nan, steepest))
        low, high = np.fmin(*sides), np.fmax(*sides)
        return np.where(low > 0, low, np.where(high < 0, high, 0))

    @cached_property
    def _quotients(self) -> Array:
        return np.asarray((self.above - self.below).sum(-1) / (2 * self.steps))

    @cached_property
    def _sizes(self) -> Array:
        return np.asarray(np.fmax(np.abs(self.above), np.abs(self.below)).sum(-1))

    @cached_property
    def _noise(self) -> Array:
        """What rounding may add to each quotient."""
        underflow = 0 if self.epsilon < np.finfo(float).eps else np.finfo(float).smallest_normal
        sizes = self._sizes + self.leverage + underflow
        return np.asarray(4 * self.epsilon * sizes / self.steps)

    def _is_resolved(self) -> Array:
        first = self._quotients[:3]
        gaps = np.abs(first[1:] - first[0])
        agree = (gaps <= _AGREEMENT * np.abs(first[0]) + 2 * self._noise[0]).all(0)
        # The sine of a huge angle is all noise, and would pass for flat.
        is_drowned = self.epsilon * self.leverage > 1e-7 * np.fmax.reduce(self._sizes)
        return np.asarray(agree & (self.is_flat | ~is_drowned))

    def _estimates(self) -> list[Slope]:
        steps, quotients = self.steps, self._quotients
        growth = steps[1:] / steps[:-1]
        # Richardson's extrapolation removes the error that grows with the step's square.
        values = quotients[:-1] - np.diff(quotients, axis=0) / (growth**2 - 1)
        changes = np.abs(np.diff(values, axis=0))
        # The one-sided slopes of a smooth function part in proportion to the step.
        bends = ((self.above - self.centre) + (self.below - self.centre)).sum(-1) / steps
        kinks = 0.55 * np.abs(growth * bends[:-1] - bends[1:]) / (growth - 1)
        sizes = np.abs(self.above - self.below).sum(-1) / (2 * steps)
        estimates = []
        for k in range(len(steps) - 3):
            smooth = self._noise[k] + 2 * (changes[k] + changes[k + 1])
            is_kink = kinks[k] > 4 * smooth + 1e-6 * sizes[k]
            estimates.append(Slope(values[k], smooth + kinks[k], sizes[k], is_kink))
        return estimates
