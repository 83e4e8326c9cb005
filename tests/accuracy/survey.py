"""The ways to find an op's worst error: over every input, over a sample, and over rows."""

from dataclasses import dataclass, replace

import numpy as np
from described import OPS

import opweave
from opweave._testing.accuracy import differs, has_wrong_zero, measure
from opweave._testing.comparison import follows_overflow
from opweave._testing.dtypes import is_exact, is_half
from opweave._testing.expected import precise_results, rounded_results, scales
from opweave._testing.values import Values
from opweave._testing.whole_range import draw

from .arbitrary import true_values

_CHUNK = 1 << 17  # Small enough to stay in the cache, and large enough to hide Python's overhead.
_SCREENED = 20  # Inputs tried against NumPy, for each that mpmath then judges.


@dataclass(frozen=True, order=True)
class Finding:
    """The worst of some inputs. The order is that of the errors."""

    share: float = 0  # Of the bound, which is broken above 1.
    ulps: float = 0
    at: str = ""
    count: int = 0
    oracle: str = "NumPy"

    def joined(self, other):
        return replace(max(self, other), count=self.count + other.count)


def operand_count(op):
    """How many operands it needs, or 0 if it needs anything else."""
    required = [name for name in op.parameters if op.is_required(name)]
    leading = op.named("operand")[: len(required)]
    return len(required) if required == leading == list(op.parameters)[: len(required)] else 0


def cases(form, *, bounded):
    """Each op's name and floating dtype that can be measured from its entry alone."""
    return [
        (op.name, dtype)
        for op in OPS.values()
        for dtype in op.dtypes
        if op.form == form and operand_count(op) and not is_exact(np.dtype(dtype))
        if not op.named("Seed")
        if not bounded or op.tolerance.get(dtype)
    ]


def sweepable(*dtypes):
    unary = [case for case in cases("map", bounded=False) if operand_count(OPS[case[0]]) == 1]
    return [(name, dtype) for name, dtype in unary if dtype in dtypes]


@np.errstate(all="ignore")
def sweep(name, dtype, patterns):
    """Every input whose bits are in the range `patterns`, and whose value is in the op's domain."""
    op, dtype = OPS[name], np.dtype(dtype)
    is_bounded = bool(op.tolerance.get(dtype.name))
    bits = np.dtype(f"u{dtype.itemsize}")
    steps = np.arange(min(_CHUNK, len(patterns)), dtype=bits) * bits.type(patterns.step)
    # What the reference rounds to is at most half a unit off: too many float32s to measure.
    worst = Finding(ulps=0.5 * is_bounded)
    for done in range(0, len(patterns), _CHUNK):
        x = (steps[: len(patterns) - done] + bits.type(patterns[done])).view(dtype)
        if domain := op.domain.get(dtype.name):
            x = x[(domain[0] <= x) & (x <= domain[1])]
        found = Finding()
        expected = (precise_results if is_bounded else rounded_results)(op, op.bind(x))
        for actual, truth in zip(_results(op, [x]), expected, strict=True):
            is_misrounded = differs(actual, truth.astype(actual.dtype, copy=False))
            suspects = np.arange(len(x)) if is_half(dtype) else np.flatnonzero(is_misrounded)
            if suspects.size:
                found = max(found, _worst(op, [x[suspects]], actual[suspects], truth[suspects]))
        worst = worst.joined(replace(found, count=len(x)))
    return worst


@np.errstate(all="ignore")
def sample(name, dtype, count, seed=0):
    """mpmath judges `count` inputs: half at random, and half that NumPy thinks the worst."""
    op, dtype = OPS[name], np.dtype(dtype)
    random = np.random.default_rng(seed)
    drawn = draw(random, dtype, operand_count(op), _SCREENED * count, op.domain.get(dtype.name))
    outputs = list(zip(_results(op, drawn), precise_results(op, op.bind(*drawn)), strict=True))

    actual, screen = outputs[0]
    suspects = np.argsort(_shares(op, dtype, actual, screen, _scale(op, drawn)))[-count // 2 :]
    chosen = np.union1d(suspects, np.arange(count // 2))
    operands = [operand[chosen] for operand in drawn]
    if (truth := true_values(op, operands)) is not None:
        return replace(_worst(op, operands, actual[chosen], truth), oracle="mpmath")
    return max(_worst(op, drawn, *output) for output in outputs)


@np.errstate(all="ignore")
def sample_rows(name, dtype, count):
    """Short and long rows, `count` elements of each length."""
    op, dtype = OPS[name], np.dtype(dtype)
    values, worst = Values(op, dtype), Finding()
    for length in (3, 100, 4096):
        shape = (count // length, length)
        operands = [values.array(shape) for _ in range(operand_count(op))]
        arguments = op.bind(*operands) | dict.fromkeys(op.named("Axis", "Axes"), -1)
        results = _as_arrays(op.call(arguments))
        expected = precise_results(op, arguments), scales(op, arguments, len(results))
        for actual, truth, scale in zip(results, *expected, strict=True):
            judged = ~follows_overflow(op, arguments, truth, actual.dtype)
            sizes = np.broadcast_to(scale, actual.shape)[judged]
            found = _worst(op, [], actual[judged], truth[judged], dtype, sizes)
            worst = worst.joined(replace(found, at=f"a row of {length}"))
    return worst


def _results(op, operands):
    return _as_arrays(op.function(*map(opweave.asarray, operands)))


def _as_arrays(results):
    return [np.asarray(result) for result in (results if isinstance(results, tuple) else [results])]


def _scale(op, operands):
    return scales(op, op.bind(*operands), 1)[0] if op.scale else None


def _shares(op, dtype, actual, truth, scale=None):
    bound = op.bound(dtype, actual.dtype)
    if is_exact(actual.dtype) or not bound:
        return np.where(differs(actual, truth.astype(actual.dtype)), np.inf, 0)
    shares = measure(actual, truth, scale).share_of(bound)
    if op.form == "map" and not bound.absolute:
        shares[has_wrong_zero(actual, truth)] = np.inf
    return shares


def _worst(op, operands, actual, truth, dtype=None, scale=None):
    scale = _scale(op, operands) if operands else scale
    shares = _shares(op, operands[0].dtype if operands else dtype, actual, truth, scale)
    i = np.argmax(shares)
    at_worst = (array[i, None] for array in (actual, truth, scale) if array is not None)
    ulps = shares[i] if is_exact(actual.dtype) else measure(*at_worst).ulps[0]
    at = ", ".join(str(operand[i]) for operand in operands)
    return Finding(float(shares[i]), float(ulps), at, len(actual))
