"""Weighted minimax polynomials whose coefficients are floating-point numbers."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

from mpmath import mp

Real: TypeAlias = Any  # mpmath's numbers are untyped.
Function: TypeAlias = Callable[[Real], Real]

SAMPLES_PER_TERM = 24


class Sample(NamedTuple):
    x: Real
    value: Real
    weight: Real

    def error(self, coefficients: Sequence[Real]) -> Real:
        total = 0
        for coefficient in reversed(coefficients):
            total = total * self.x + coefficient
        return (total - self.value) * self.weight


def rounded(value: Real, digits: int) -> Real:
    with mp.workprec(digits):
        return +value


def fit(
    function: Function, weight: Function, low: Real, high: Real, terms: int, digits: int
) -> tuple[list[Real], Real]:
    """Return coefficients of `digits` bits, lowest degree first, and the worst weighted error."""
    count = SAMPLES_PER_TERM * terms
    nodes = (mp.cospi(mp.mpf(2 * i + 1) / (2 * count)) for i in range(count))
    points = ((low + high + (low - high) * node) / 2 for node in nodes)
    samples = [Sample(x, function(x), abs(weight(x))) for x in points]

    # The error of the least-squares fit changes sign often enough to start the exchange.
    moments = [mp.fsum(s.weight**2 * s.x**n for s in samples) for n in range(2 * terms - 1)]
    gram = mp.matrix([moments[row : row + terms] for row in range(terms)])
    right = [mp.fsum(s.weight**2 * s.x**n * s.value for s in samples) for n in range(terms)]
    best = remez(samples, list(mp.lu_solve(gram, right)))

    coefficients = round_in_turn(best, gram, digits)
    return coefficients, max(abs(sample.error(coefficients)) for sample in samples)


def remez(samples: Sequence[Sample], coefficients: list[Real]) -> list[Real]:
    """Level the peaks of the error until they are within one percent of each other."""
    terms = len(coefficients)
    while True:
        errors = [(sample.error(coefficients), sample) for sample in samples]
        runs = groupby(errors, key=lambda pair: pair[0] > 0)
        peaks = [max((abs(error), sample) for error, sample in run) for _, run in runs]
        while len(peaks) > terms + 1:
            peaks.pop(0 if peaks[0] < peaks[-1] else -1)
        if max(peaks)[0] < 1.01 * min(peaks)[0]:
            return coefficients
        rows = [
            [sample.x**n for n in range(terms)] + [(-1) ** index / sample.weight]
            for index, (_, sample) in enumerate(peaks)
        ]
        coefficients = list(mp.lu_solve(rows, [sample.value for _, sample in peaks]))[:terms]


def round_in_turn(exact: Sequence[Real], gram: Any, digits: int) -> list[Real]:
    """Round from the lowest degree up, refitting the higher terms to absorb each rounding."""
    coefficients = list(exact)
    for degree in range(len(exact) - 1):
        lost = coefficients[degree] - rounded(coefficients[degree], digits)
        higher = slice(degree + 1, len(exact))
        for index, share in enumerate(mp.lu_solve(gram[higher, higher], gram[higher, degree])):
            coefficients[degree + 1 + index] += lost * share
    return [rounded(coefficient, digits) for coefficient in coefficients]
