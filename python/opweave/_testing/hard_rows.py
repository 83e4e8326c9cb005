"""The rows on which a plain formula cancels, overflows or underflows, though its result fits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from .definitions import goes_along_rows
from .description import Arguments, Op
from .dtypes import Array, DType, is_exact
from .inputs import Layout, calls_in
from .values import Shape

REMEDY = (
    "call `var`, `layer_norm`, `rms_norm` or `log_softmax`, which are right for any row, "
    "or state a `domain`"
)


@dataclass(frozen=True)
class _Sizes:
    huge: float  # Its square overflows.
    tiny: float  # Its square vanishes.
    offset: float  # Beside it, a spread of 1 keeps few digits.
    mild_offset: float  # Rounding a number of this size stays within the default tolerance.


_SIZES = {
    "float16": _Sizes(1e3, 1e-4, 200, 100),
    "bfloat16": _Sizes(1e20, 1e-25, 100, 100),
    "float32": _Sizes(1e20, 1e-25, 1e6, 100),
    "float64": _Sizes(1e160, 1e-170, 1e12, 1e4),
}


@dataclass(frozen=True)
class RowKind:
    name: str
    make: Callable[[np.random.Generator, Shape], Array]  # Rows lie along the last axis.
    # With a power of two, a mean in long double is exact enough to judge float64 by.
    lengths: tuple[int, ...] = (4, 1024)
    is_constant: bool = False
    is_tiny: bool = False
    has_infinities: bool = False


ORDINARY = RowKind("ordinary elements", lambda random, shape: random.standard_normal(shape))


def hard_kinds(op: Op, dtype: DType) -> list[RowKind]:
    if is_exact(dtype) or dtype.name in op.domain or not goes_along_rows(op, dtype):
        return []
    limits = ml_dtypes.finfo(dtype)
    sizes, largest = _SIZES[limits.dtype.name], float(limits.max)
    offsets = {sizes.mild_offset, sizes.mild_offset if op.has_default_tolerance else sizes.offset}
    kinds = [
        _equal(1.81, 1448),
        _equal(12345.678, 768),
        _equal(min(1e8, largest / 2), 2),
        _equal(sizes.huge, 7),
        RowKind("elements near 1", _near_one, lengths=(4, 8209)),
        *map(_offset, sorted(offsets)),
        _scaled(sizes.huge),
        _scaled(sizes.tiny),
        _outliers(sizes.huge, 4),
        _outliers(sizes.tiny, 4),
    ]
    if op.reference:
        # On these, even a mean may fit where its sum does not.
        kinds += [_scaled(largest / 2.01), _outliers(sizes.huge, 1024)]
    if dtype.kind != "c":
        kinds.append(with_infinities(-np.inf))
    return kinds


def with_infinities(infinity: float) -> RowKind:
    """Every third element, from the second on, and the whole of the last row."""

    def make(random: np.random.Generator, shape: Shape) -> Array:
        rows = _moderate(random, shape)
        rows[..., 1::3] = rows[-1] = infinity
        return rows

    return RowKind(f"elements masked by {infinity}", make, has_infinities=True)


def calls_on_rows(op: Op, dtype: DType, kind: RowKind, shape: Shape) -> Iterator[list[Arguments]]:
    """For each required operand, calls with every setting in which its rows are of that kind."""
    return _calls(op, dtype, kind, shape, -1)


def hard_calls(op: Op, dtype: DType, *, across: bool) -> Iterator[tuple[RowKind, Arguments]]:
    """With `across`, also rows along the first axis, for which kernels have other loops."""
    turns = np.random.default_rng(0)
    for kind in hard_kinds(op, dtype):
        for length in kind.lengths:
            shape = (3, *(1,) * (op.min_dimensions - 2), length)
            for axis in (-1, 0) if across and op.named("Axis", "Axes") else (-1,):
                for settings in _calls(op, dtype, kind, shape, axis):
                    for chosen in {0, int(turns.integers(len(settings)))}:
                        yield kind, settings[chosen]


def _calls(
    op: Op, dtype: DType, kind: RowKind, shape: Shape, axis: int
) -> Iterator[list[Arguments]]:
    operands = op.named("operand")
    layout = Layout(shape if axis == -1 else shape[::-1])
    for hard in [name for name in operands if op.is_required(name)] or operands[:1]:

        def draw(name: str, wanted: Shape, hard: str = hard) -> Array:
            random = np.random.default_rng(list(op.parameters).index(name))
            if name != hard:
                return np.broadcast_to(
                    _moderate(random, () if kind.is_constant else wanted), wanted
                )
            rows = kind.make(random, shape) * (0.6 + 0.8j if dtype.kind == "c" else 1)
            return rows if axis == -1 else rows.T

        calls = calls_in(op, dtype, layout, draw)
        if settings := [
            call for call in calls if op.axes(call, len(shape)) == (axis % len(shape),)
        ]:
            yield settings


def _moderate(random: np.random.Generator, shape: Shape) -> Array:
    """Of one sign, so that no sum of them cancels, and with a product that stays in range."""
    return np.asarray(2 ** random.uniform(-1, 1, shape))


def _near_one(random: np.random.Generator, shape: Shape) -> Array:
    return random.uniform(0.99, 1.01, shape)


def _equal(value: float, length: int) -> RowKind:
    name = f"equal elements ({value:.8g})"
    return RowKind(name, lambda _, shape: np.full(shape, value), (length,), is_constant=True)


def _offset(offset: float) -> RowKind:
    name = f"a large offset ({offset:g})"
    return RowKind(name, lambda random, shape: offset + random.standard_normal(shape))


def _scaled(size: float) -> RowKind:
    name = f"{'tiny' if size < 1 else 'huge'} elements ({size:.2g})"
    return RowKind(name, lambda random, shape: size * _moderate(random, shape), is_tiny=size < 1)


def _outliers(size: float, length: int) -> RowKind:
    def make(random: np.random.Generator, shape: Shape) -> Array:
        rows = _moderate(random, shape)
        rows[..., :2] *= size
        return rows

    return RowKind(f"two {'tiny' if size < 1 else 'huge'} elements ({size:g})", make, (length,))
