"""Derive the constants and polynomials of csrc/math, and write csrc/math/coefficients.h."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import special_fits
from fits import Constant, Polynomial, both, literal, wrapped
from minimax import Function, Real
from mpmath import mp

HEADER = Path(__file__).resolve().parents[1] / "csrc" / "math" / "coefficients.h"
TWO_OVER_PI_WORDS = 20
BERNOULLI_COUNT = 10

TANH_SPLIT = mp.mpf(1)
ERF_SPLIT = mp.mpf(15) / 16
ERFC_SPLIT = mp.mpf(1) / 2
ERFC_CENTRE = mp.mpf(3)
ERFC_SHIFT = mp.mpf(5) / 8
# Beyond these, erf rounds to 1 and erfc to 0.
ERF_END = {"float": mp.mpf(4), "double": mp.mpf(6)}
ERFC_END = {"float": mp.mpf(10.125), "double": mp.mpf(27.25)}
NDTR_CENTRE = mp.mpf(4)  # A power of two, so that multiples are exact.
NDTR_END = {"float": mp.mpf(14.25), "double": mp.mpf(38.625)}

# Reduced arguments overshoot a little, since the multiple to remove comes from a rounded product.
EXP_REACH = mp.ln2 / 2 * 1.001
ANGLE_REACH = mp.pi / 4 * 1.01
LOG_REACH = (3 - 2 * mp.sqrt(2)) * 1.001


def odd_series(
    name: str, function: Function, reach: Real, terms: dict[str, int], shown: str = ""
) -> Polynomial:
    """The fit for an odd function whose slope at zero is one."""

    def ratio(z: Real) -> Real:
        return function(mp.sqrt(z)) / mp.sqrt(z)

    meaning = f"{shown or name}(x) = x + x^3 P(z), where z = x^2."
    return Polynomial(
        name, "z", meaning, lambda z: (ratio(z) - 1) / z, lambda z: z / ratio(z), 0, reach**2, terms
    )


def exp_series(name: str, terms: dict[str, int]) -> Polynomial:
    return Polynomial(
        name,
        "r",
        "exp(r) = 1 + r + r^2 P(r).",
        function=lambda r: (mp.expm1(r) - r) / r**2,
        weight=lambda r: r**2 / mp.exp(r),
        low=-EXP_REACH,
        high=EXP_REACH,
        terms=terms,
    )


def log_ratio(z: Real) -> Real:
    return 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z)


def log_series(name: str, terms: dict[str, int]) -> Polynomial:
    return Polynomial(
        name,
        "z",
        "log((1 + s) / (1 - s)) = 2 s + s^3 P(z), where z = s^2.",
        function=lambda z: (log_ratio(z) - 2) / z,
        weight=lambda z: z / log_ratio(z),
        low=0,
        high=LOG_REACH**2,
        terms=terms,
    )


def erf_ratio(z: Real) -> Real:
    return mp.erf(mp.sqrt(z)) / mp.sqrt(z)


def erfc_variable(x: Real) -> Real:
    return (x - ERFC_CENTRE) / (x + ERFC_CENTRE)


def flattened_erfc(q: Real) -> Real:
    x = ERFC_CENTRE * (1 + q) / (1 - q)
    return mp.erfc(x) * mp.exp(x * x) * (x + ERFC_SHIFT)


def flattened_ndtr(q: Real) -> Real:
    x = special_fits.uncentred(q, NDTR_CENTRE)
    return mp.ncdf(-x) * mp.exp(x * x / 2) * (x + NDTR_CENTRE)


CONSTANTS = [
    Constant("Ln2", mp.ln2, words=2),
    Constant("Log2E", 1 / mp.ln2, words=2),
    Constant("Log10E", 1 / mp.ln10, words=2),
    Constant("HalfPi", mp.pi / 2, words=3),
    Constant("TwoOverPi", 2 / mp.pi),
    Constant("SqrtHalf", mp.sqrt(0.5)),
    Constant("TwoThirds", mp.mpf(2) / 3, words=2),
    Constant("TanhSplit", TANH_SPLIT),
    Constant("ErfSplit", ERF_SPLIT),
    Constant("ErfEnd", ERF_END),
    Constant("ErfcSplit", ERFC_SPLIT),
    Constant("ErfcEnd", ERFC_END),
    Constant("ErfcCentre", ERFC_CENTRE),
    Constant("ErfcShift", ERFC_SHIFT),
    Constant("ErfcLevel", flattened_erfc(0), words=2),
    Constant("NdtrCentre", NDTR_CENTRE),
    Constant("NdtrEnd", NDTR_END),
    Constant("NdtrLevel", flattened_ndtr(0), words=2),
]

POLYNOMIALS = [
    exp_series("exp", both(5, 10)),
    exp_series("exp_for_float", {"double": 6}),
    Polynomial(
        "expm1",
        "r",
        "expm1(r) = r + r^2 / 2 + r^3 P(r).",
        function=lambda r: (mp.expm1(r) - r - r**2 / 2) / r**3,
        weight=lambda r: r**3 / mp.expm1(r),
        low=-EXP_REACH,
        high=EXP_REACH,
        terms=both(5, 10),
    ),
    odd_series("tanh", mp.tanh, TANH_SPLIT, both(7, 15)),
    log_series("log", both(3, 7)),
    log_series("log_for_float", {"double": 4}),
    Polynomial(
        "log_for_pow",
        "z",
        "log((1 + s) / (1 - s)) = 2 s + 2 s^3 / 3 + s^5 P(z), where z = s^2.",
        function=lambda z: (log_ratio(z) - 2 - 2 * z / 3) / z**2,
        weight=lambda z: z**2 / log_ratio(z),
        low=0,
        high=LOG_REACH**2,
        terms={"double": 8},
    ),
    odd_series("sin", mp.sin, ANGLE_REACH, both(3, 6)),
    Polynomial(
        "cos",
        "z",
        "cos(x) = 1 - z / 2 + z^2 P(z), where z = x^2.",
        function=lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2,
        weight=lambda z: z**2 / mp.cos(mp.sqrt(z)),
        low=0,
        high=ANGLE_REACH**2,
        terms=both(3, 6),
    ),
    odd_series("asin", mp.asin, mp.mpf(0.5), both(6, 13)),
    odd_series("atan", mp.atan, mp.mpf(0.5), both(6, 13)),
    Polynomial(
        "erf",
        "z",
        "erf(x) = x + x P(z), where z = x^2.",
        function=lambda z: erf_ratio(z) - 1,
        weight=lambda z: 1 / erf_ratio(z),
        low=0,
        high=ERF_SPLIT**2,
        terms=both(7, 13),
    ),
    Polynomial(
        "log_erfc",
        "u",
        "erf(x) = 1 - exp(P(u) - x^2), where u = x - kErfSplit.",
        function=lambda u: mp.log(mp.erfc(u + ERF_SPLIT)) + (u + ERF_SPLIT) ** 2,
        weight=lambda u: mp.erfc(u + ERF_SPLIT) / mp.erf(u + ERF_SPLIT),
        low=0,
        high={ctype: end - ERF_SPLIT for ctype, end in ERF_END.items()},
        terms=both(7, 18),
    ),
    Polynomial(
        "erfc",
        "q",
        "erfc(x) exp(x^2) (x + kErfcShift) = kErfcLevel + q P(q), where\n"
        "// q = (x - kErfcCentre) / (x + kErfcCentre).",
        function=lambda q: (flattened_erfc(q) - flattened_erfc(0)) / q,
        weight=lambda q: q / flattened_erfc(q),
        low=erfc_variable(ERFC_SPLIT),
        high={ctype: erfc_variable(end) for ctype, end in ERFC_END.items()},
        terms=both(9, 22),
    ),
    Polynomial(
        "ndtr",
        "q",
        "ndtr(-x) exp(x^2 / 2) (x + kNdtrCentre) = kNdtrLevel + q P(q), where\n"
        "// q = (x - kNdtrCentre) / (x + kNdtrCentre).",
        function=lambda q: (flattened_ndtr(q) - flattened_ndtr(0)) / q,
        weight=lambda q: q / flattened_ndtr(q),
        low=-mp.one,
        high={ctype: special_fits.centred(end, NDTR_CENTRE) for ctype, end in NDTR_END.items()},
        terms=both(9, 22),
    ),
]


def two_over_pi_table() -> Iterator[str]:
    with mp.workprec(64 * (TWO_OVER_PI_WORDS + 1)):
        words = [int(mp.ldexp(2 / mp.pi, 64 * n)) % 2**64 for n in range(TWO_OVER_PI_WORDS)]
    yield "// The binary digits of 2 / pi. The first word is its integer part."
    yield "OPWEAVE_TABLE uint64_t kTwoOverPiWords[] = {"
    yield from wrapped("    ", (f"{word:#018x}" for word in words), "};")


def bernoulli_table() -> Iterator[str]:
    ratios = (mp.bernoulli(2 * k) / mp.factorial(2 * k) for k in range(1, BERNOULLI_COUNT + 1))
    yield "// The Bernoulli number B(2 k) over (2 k)!, from k = 1."
    yield "OPWEAVE_TABLE double kBernoulliRatios[] = {"
    yield from wrapped("    ", (literal(ratio, "double") for ratio in ratios), "};")


def header_lines() -> Iterator[str]:
    yield "// Written by scripts/coefficients.py. Do not edit."
    yield from ("// clang-format off", "#pragma once", "", '#include "math/polynomial.h"', "")
    yield from ("namespace opweave::math::detail {", "")
    yield "// kNameLow is what rounding took from kName, and kNameLowest what it took from that."
    for constant in CONSTANTS + special_fits.CONSTANTS:
        yield from constant.lines()
    yield from ("", *two_over_pi_table(), "", *bernoulli_table(), "")
    yield "// Each function is the P of its comment. Errors are relative to the left-hand side."
    yield from ("namespace fit {", "")
    for polynomial in POLYNOMIALS + special_fits.POLYNOMIALS:
        yield from polynomial.lines()
    yield from ("}  // namespace fit", "}  // namespace opweave::math::detail")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the header would change")
    check = parser.parse_args().check
    text = "\n".join(header_lines()) + "\n"
    if not check:
        HEADER.write_text(text)
    elif HEADER.read_text() != text:
        sys.exit(f"{HEADER} is stale: run scripts/coefficients.py")


if __name__ == "__main__":
    main()
