"""The constants and polynomials of cbrt, erfinv, and the gamma and Bessel functions."""

from fits import Constant, Polynomial, both
from minimax import Function, Real
from mpmath import mp

GAMMA_SPLIT = mp.mpf(3)
BESSEL_SPLIT = mp.mpf(2)
BESSEL_SHIFT = mp.mpf(7)
# So that q goes from -1 to 1. On a lopsided interval, the terms would be large and cancel.
BESSEL_CENTRE = BESSEL_SHIFT + 2 * BESSEL_SPLIT
I1_OFFSET = mp.mpf(1.5)  # Makes the factor that is fitted nearly constant.
# Beyond this, i0 and i1 have overflowed.
BESSEL_END = {"float": mp.mpf(92), "double": mp.mpf(714)}
ERFINV_CENTRE = mp.mpf(8)
# -log(1 - x^2) for the last x below 1.
ERFINV_END = {"float": 23.01 * mp.ln2, "double": 52.01 * mp.ln2}
DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.5) - 1


def centred(x: Real, centre: Real) -> Real:
    """Takes the positive axis to the interval from -1 to 1."""
    return (x - centre) / (x + centre)


def uncentred(q: Real, centre: Real) -> Real:
    return centre * (1 + q) / (1 - q)


def about_level(
    name: str,
    meaning: str,
    factor: Function,
    ends: tuple[Real, Real | dict[str, Real]],
    terms: dict[str, int],
) -> Polynomial:
    """The fit for a factor that stays near its value at q = 0."""
    level = factor(mp.zero)
    return Polynomial(
        name, "q", meaning, lambda q: (factor(q) - level) / q, lambda q: q / level, *ends, terms
    )


def lgamma_factor(q: Real) -> Real:
    u = uncentred(q, 2) - 1
    return mp.loggamma(1 + u) / (u * q) if q else 4 * mp.digamma(2)


def digamma_factor(q: Real) -> Real:
    u = uncentred(q, 2) - 1
    return mp.digamma(1 + u) * (u + 3) / (u - DIGAMMA_ROOT)


def trigamma_factor(q: Real) -> Real:
    return mp.psi(1, uncentred(q, 2)) * uncentred(q, 2)


def far_series(
    name: str, meaning: str, rest: Function, power: int, terms: dict[str, int]
) -> Polynomial:
    """The fit for the `rest` of an asymptotic series, which starts with x to the -`power`."""
    return Polynomial(
        name,
        "z",
        f"{meaning}, where z = 1 / x^2.",
        function=lambda z: rest(1 / mp.sqrt(z)) / mp.sqrt(z) ** power,
        weight=lambda z: z,
        low=0,
        high=1 / GAMMA_SPLIT**2,
        terms=terms,
    )


def reflection(
    name: str, meaning: str, rest: Function, weight: Function, terms: dict[str, int]
) -> Polynomial:
    """The fit for what a pole at r = 0 leaves of a function with a period of 1."""
    meaning = f"{meaning}, where z = r^2."
    return Polynomial(
        name, "z", meaning, lambda z: rest(mp.sqrt(z)), weight, 0, mp.mpf(0.25), terms
    )


def erfinv_slope(q: Real) -> Real:
    w = uncentred(q, ERFINV_CENTRE)
    x = mp.sqrt(-mp.expm1(-w))
    return ((mp.erfinv(x) / x) ** 2 - mp.pi / 4) / w


def bessel_factor(order: int) -> Function:
    def factor(q: Real) -> Real:
        x = (BESSEL_CENTRE + q * BESSEL_SHIFT) / (1 - q)
        return mp.besseli(order, x) * mp.exp(-x) * mp.sqrt(x + order * I1_OFFSET)

    return factor


def bessel_tail(order: int, terms: dict[str, int]) -> Polynomial:
    root = "sqrt(x + kI1Offset)" if order else "sqrt(x)"
    return about_level(
        f"i{order}_tail",
        f"i{order}(x) exp(-x) {root} = kI{order}Level + q P(q), where\n"
        "// q = (x - kBesselCentre) / (x + kBesselShift).",
        bessel_factor(order),
        (
            -mp.one,
            {c: (end - BESSEL_CENTRE) / (end + BESSEL_SHIFT) for c, end in BESSEL_END.items()},
        ),
        terms,
    )


CONSTANTS = [
    Constant("CbrtTwo", mp.cbrt(2)),
    Constant("GammaSplit", GAMMA_SPLIT),
    Constant("LgammaLevel", lgamma_factor(mp.zero), words=2),
    Constant("StirlingLevel", mp.log(2 * mp.pi) / 2, words=2),
    Constant("DigammaRoot", DIGAMMA_ROOT, words=2),
    Constant("DigammaLevel", digamma_factor(mp.zero), words=2),
    Constant("CotangentLevel", mp.pi**2 / 3, words=2),
    Constant("ErfinvCentre", ERFINV_CENTRE),
    Constant("ErfinvLevel", erfinv_slope(mp.zero), words=2),
    Constant("BesselSplit", BESSEL_SPLIT),
    Constant("BesselCentre", BESSEL_CENTRE),
    Constant("BesselShift", BESSEL_SHIFT),
    Constant("BesselEnd", BESSEL_END),
    Constant("I0Level", bessel_factor(0)(mp.zero), words=2),
    Constant("I1Offset", I1_OFFSET),
    Constant("I1Level", bessel_factor(1)(mp.zero), words=2),
]

_NEAR = (centred(mp.one, 2), centred(1 + GAMMA_SPLIT, 2))
_NEAR_VARIABLE = "where q = (u - 1) / (u + 3)."

POLYNOMIALS = [
    Polynomial(
        "cbrt",
        "f",
        "cbrt(1 + f) = P(f), to half the precision.",
        function=lambda f: mp.cbrt(1 + f),
        weight=lambda f: 1 / mp.cbrt(1 + f),
        low=mp.sqrt(0.5) - 1,
        high=mp.sqrt(2) - 1,
        terms=both(5, 10),
    ),
    about_level(
        "lgamma",
        f"lgamma(1 + u) / (u q) = kLgammaLevel + q P(q), {_NEAR_VARIABLE}",
        lgamma_factor,
        _NEAR,
        both(9, 20),
    ),
    far_series(
        "lgamma_tail",
        "lgamma(x) = (x - 1/2) log(x) - x + kStirlingLevel + P(z) / x",
        lambda x: mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2,
        1,
        both(3, 11),
    ),
    reflection(
        "log_sine",
        "log(sin(pi r) / pi) = log(r) + z P(z)",
        lambda r: mp.log(mp.sincpi(r)) / r**2,
        lambda z: z,
        both(6, 14),
    ),
    about_level(
        "digamma",
        "digamma(1 + u) (u + 3) / (u - kDigammaRoot) = kDigammaLevel + q P(q),\n"
        f"// {_NEAR_VARIABLE}",
        digamma_factor,
        _NEAR,
        both(10, 22),
    ),
    far_series(
        "digamma_tail",
        "digamma(x) = log(x) - 1 / (2 x) + z P(z)",
        lambda x: mp.digamma(x) - mp.log(x) + 0.5 / x,
        2,
        both(4, 12),
    ),
    reflection(
        "cotangent",
        "pi cot(pi r) = 1 / r - r (kCotangentLevel + z P(z))",
        lambda r: ((1 / r - mp.pi * mp.cot(mp.pi * r)) / r - mp.pi**2 / 3) / r**2,
        lambda z: z**1.5,
        both(6, 14),
    ),
    Polynomial(
        "trigamma",
        "q",
        f"trigamma(1 + u) (1 + u) = P(q), {_NEAR_VARIABLE}",
        trigamma_factor,
        lambda q: 1,
        *_NEAR,
        both(10, 22),
    ),
    far_series(
        "trigamma_tail",
        "trigamma(x) x = 1 + 1 / (2 x) + z P(z)",
        lambda x: mp.psi(1, x) * x - 1 - 0.5 / x,
        2,
        both(4, 12),
    ),
    reflection(
        "cosecant",
        "(pi / sin(pi r))^2 = 1 / z + P(z)",
        lambda r: (mp.pi / mp.sinpi(r)) ** 2 - 1 / r**2,
        lambda z: mp.sinpi(mp.sqrt(z)) ** 2 / mp.pi**2,
        both(7, 15),
    ),
    about_level(
        "erfinv",
        "((erfinv(x) / x)^2 - pi / 4) / w = kErfinvLevel + q P(q), where w = -log(1 - x^2) and\n"
        "// q = (w - kErfinvCentre) / (w + kErfinvCentre).",
        erfinv_slope,
        (-mp.one, {ctype: centred(end, ERFINV_CENTRE) for ctype, end in ERFINV_END.items()}),
        both(13, 36),
    ),
    Polynomial(
        "i0",
        "y",
        "i0(x) = 1 + y + y^2 P(y), where y = x^2 / 4.",
        function=lambda y: (mp.hyp0f1(1, y) - 1 - y) / y**2,
        weight=lambda y: y**2 / mp.hyp0f1(1, y),
        low=0,
        high=BESSEL_SPLIT**2 / 4,
        terms=both(4, 8),
    ),
    Polynomial(
        "i1",
        "y",
        "i1(x) = (x / 2) (1 + y P(y)), where y = x^2 / 4.",
        function=lambda y: (mp.hyp0f1(2, y) - 1) / y,
        weight=lambda y: y / mp.hyp0f1(2, y),
        low=0,
        high=BESSEL_SPLIT**2 / 4,
        terms=both(5, 8),
    ),
    bessel_tail(0, both(15, 37)),
    bessel_tail(1, both(15, 37)),
]
