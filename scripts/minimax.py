"""Weighted minimax polynomials whose coefficients are floating-point numbers."""

import decimal
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import accumulate, groupby, repeat
from operator import mul
from typing import Any, NamedTuple, TypeAlias

from mpmath import mp

Real: TypeAlias = Any  # mpmath's numbers are untyped.
Function: TypeAlias = Callable[[Real], Real]
Vector: TypeAlias = Sequence[Decimal]

SAMPLES_PER_TERM = 24

# The algebra is done in Python's decimals, which are many times as quick as mpmath's numbers.
decimal.getcontext().prec = 100


class Sample(NamedTuple):
    powers: Vector  # Of the point, from the 0th.
    value: Decimal
    weight: Decimal

    def error(self, coefficients: Vector) -> Decimal:
        return (dot(coefficients, self.powers) - self.value) * self.weight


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
    samples = [
        Sample(
            list(accumulate(repeat(as_decimal(x), 2 * terms - 2), mul, initial=Decimal(1))),
            as_decimal(function(x)),
            as_decimal(abs(weight(x))),
        )
        for x in points
    ]

    # The error of the least-squares fit changes sign often enough to start the exchange.
    powers = list(zip(*(s.powers for s in samples), strict=True))
    squares, values = [s.weight**2 for s in samples], [s.weight**2 * s.value for s in samples]
    moments = [dot(squares, power) for power in powers]
    gram = [moments[row : row + terms] for row in range(terms)]
    best = remez(samples, solve(gram, [dot(values, power) for power in powers[:terms]]))

    coefficients = round_in_turn(best, gram, digits)
    worst = max(abs(sample.error(coefficients)) for sample in samples)
    return [as_binary(coefficient, digits) for coefficient in coefficients], mp.mpf(str(worst))


def remez(samples: Sequence[Sample], coefficients: Vector) -> Vector:
    """Level the peaks of the error until they are within one percent of each other."""
    terms = len(coefficients)
    while True:
        errors = [(sample.error(coefficients), sample) for sample in samples]
        runs = groupby(errors, key=lambda pair: pair[0] > 0)
        peaks = [max((abs(error), sample) for error, sample in run) for _, run in runs]
        while len(peaks) > terms + 1:
            peaks.pop(0 if peaks[0] < peaks[-1] else -1)
        if max(peaks)[0] < Decimal("1.01") * min(peaks)[0]:
            return coefficients
        rows = [
            [*sample.powers[:terms], (-1) ** index / sample.weight]
            for index, (_, sample) in enumerate(peaks)
        ]
        coefficients = solve(rows, [sample.value for _, sample in peaks])[:terms]


def round_in_turn(exact: Vector, gram: Sequence[Vector], digits: int) -> Vector:
    """Round from the lowest degree up, refitting the higher terms to absorb each rounding."""
    coefficients = list(exact)
    for degree in range(len(exact)):
        kept = as_decimal(as_binary(coefficients[degree], digits))
        lost, coefficients[degree] = coefficients[degree] - kept, kept
        higher = gram[degree + 1 :]
        shares = solve([row[degree + 1 :] for row in higher], [row[degree] for row in higher])
        for index, share in enumerate(shares, start=degree + 1):
            coefficients[index] += lost * share
    return coefficients


def solve(matrix: Sequence[Vector], right: Vector) -> Vector:
    """By Gaussian elimination, with the largest pivot of each column."""
    if not matrix:
        return []
    rows = sorted(zip(matrix, right, strict=True), key=lambda pair: abs(pair[0][0]))
    (pivot, *rest), value = rows.pop()
    smaller, values = [], []
    for (first, *others), other_value in rows:
        ratio = first / pivot
        smaller.append([other - ratio * own for other, own in zip(others, rest, strict=True)])
        values.append(other_value - ratio * value)
    later = solve(smaller, values)
    return [(value - dot(rest, later)) / pivot, *later]


def dot(first: Vector, second: Vector) -> Decimal:
    """Over the length of the shorter."""
    return sum(map(mul, first, second), Decimal())


def as_decimal(value: Real) -> Decimal:
    return Decimal(str(mp.mpf(value)))


def as_binary(value: Decimal, digits: int) -> Real:
    return rounded(mp.mpf(str(value)), digits)
