"""Constants and fitted polynomials, as lines of C++."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from minimax import Function, Real, fit, rounded
from mpmath import mp

DIGITS = {"float": 24, "double": 53}

mp.prec = 192


@dataclass(frozen=True)
class Constant:
    """A number as a sum of floating-point words, each the rounding of what the others left."""

    name: str
    value: Real | dict[str, Real]
    words: int = 1

    def split(self, ctype: str) -> Iterator[Real]:
        rest = self.value[ctype] if isinstance(self.value, dict) else self.value
        for _ in range(self.words):
            yield (word := rounded(rest, DIGITS[ctype]))
            rest -= word

    def lines(self) -> Iterator[str]:
        suffixes = ("", "Low", "Lowest")
        for suffix, single, double in zip(suffixes, *map(self.split, DIGITS), strict=False):
            value = literal(double, "double")
            if single != double:
                value = f"is_same<T, float> ? {literal(single, 'float')} : {value}"
            yield "template <Float T>"
            yield f"inline constexpr T k{self.name}{suffix} = {value};"


@dataclass(frozen=True)
class Polynomial:
    """A fit to `function`. `weight` turns its error into the relative error of what it serves."""

    name: str
    variable: str
    meaning: str
    function: Function
    weight: Function
    low: Real
    high: Real | dict[str, Real]
    terms: dict[str, int]

    def lines(self) -> Iterator[str]:
        yield f"// {self.meaning}"
        for ctype, terms in self.terms.items():
            high = self.high[ctype] if isinstance(self.high, dict) else self.high
            values, error = fit(self.function, self.weight, self.low, high, terms, DIGITS[ctype])
            yield (
                f"OPWEAVE_INLINE {ctype} {self.name}({ctype} {self.variable}) {{"
                f"  // Error 2^{float(mp.log(error, 2)):.1f}."
            )
            arguments = [self.variable, *(literal(value, ctype) for value in values)]
            yield from wrapped("  return polynomial(", arguments, ");")
            yield "}"
        yield ""


def literal(value: Real, ctype: str) -> str:
    mantissa, exponent = float(value).hex().split("p")
    return f"{mantissa.rstrip('0').rstrip('.')}p{exponent}{'f' if ctype == 'float' else ''}"


def wrapped(opening: str, items: Iterable[str], closing: str) -> list[str]:
    text = ", ".join(items) + closing
    return textwrap.wrap(
        text, 100, initial_indent=opening, subsequent_indent=" " * len(opening),
        break_on_hyphens=False,
    )  # fmt: skip


def both(single: int, double: int) -> dict[str, int]:
    return {"float": single, "double": double}
