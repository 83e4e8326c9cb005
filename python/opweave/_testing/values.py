"""Seeded elements for an op's tensors."""

import itertools
from typing import Any

import ml_dtypes
import numpy as np

from .description import Op
from .dtypes import Array, DType, is_exact

Shape = tuple[int, ...]

# The share of edge cases and of zeros in each array in turn. Were they always frequent, every
# long row would have the same maximum, and were zeros always rare, the same `any`.
_MIXES = [(0.2, 0.0)]
_ROW_MIXES = [(0.0, 0.0), (0.01, 0.0), (0.0, 0.97), (0.2, 0.0), (0.0, 0.02)]


def random_bits(random: np.random.Generator, shape: Shape, dtype: DType) -> Array:
    """Every bit pattern is as likely, and so every exponent."""
    return random.integers(0, 256**dtype.itemsize, shape, f"u{dtype.itemsize}").view(dtype)


def edge_cases(dtype: DType) -> Array:
    limits = ml_dtypes.finfo(dtype)
    sizes = [0, 0.5, 1, 2, 2.5, np.inf, np.nan, limits.max, limits.smallest_subnormal]
    return np.concatenate([np.array(sizes, dtype), -np.array(sizes, dtype)])


class Values:
    """Elements of one dtype: its whole range and edge cases, unless the op asks for less."""

    def __init__(self, op: Op, dtype: DType, fixed: DType | None = None) -> None:
        """`fixed` is the dtype of a parameter that does not follow the op's `dtype`."""
        self.dtype = dtype if fixed is None else fixed
        self.domain = op.domain.get(dtype.name)
        self.random = np.random.default_rng(int(fixed is not None))
        # No bound on the rounding errors of a sum or a complex product holds over the whole range.
        is_bounded = op.form == "map" and self.dtype.kind != "c"
        self.is_tame = bool(op.tolerance.get(dtype.name)) and not is_bounded
        self._mixes = itertools.cycle(_ROW_MIXES if op.form == "rows" else _MIXES)

    def array(self, shape: Shape) -> Array:
        edges, zeros = (0.0, 0.0) if self.domain or self.is_tame else next(self._mixes)
        if self.dtype.kind == "b":
            return np.array(self.random.random(shape) >= (zeros or 0.5))
        array = np.empty(shape, self.dtype)
        for part in (array.real, array.imag) if self.dtype.kind == "c" else (array,):
            draw = self._integers if is_exact(part.dtype) else self._floats
            part[...] = draw(shape, part.dtype, edges)
        return self._mix(array, np.zeros((), self.dtype), zeros)

    def number(self) -> Any:
        return self.array(()).item()

    def positions(self, shape: Shape, length: int) -> Array:
        """Places in a row of `length`, and some outside it."""
        limits = np.iinfo(self.dtype)
        inside = self.random.integers(0, max(min(length, limits.max), 1), shape).astype(self.dtype)
        outside = [max(-1, limits.min), min(length, limits.max), limits.min, limits.max]
        return self._mix(inside, self.random.choice(np.array(outside, self.dtype), shape), 0.2)

    def _integers(self, shape: Shape, dtype: DType, edge_share: float) -> Array:
        limits = np.iinfo(dtype)
        ends = self.domain or (limits.min, limits.max)
        low, high = (min(max(int(end), limits.min), limits.max) for end in ends)
        values = self.random.integers(low, high, shape, dtype, endpoint=True)
        if self.domain:
            return values
        # Shifts, powers and quotients are only of interest with small operands.
        values = self._mix(
            values, values >> self.random.integers(0, limits.bits, shape, dtype), 0.6
        )
        edges = np.array([limits.min, limits.max, 0, 1, max(-1, limits.min)], dtype)
        return self._mix(values, self.random.choice(edges, shape), edge_share)

    def _floats(self, shape: Shape, dtype: DType, edge_share: float) -> Array:
        if self.domain:
            return np.array(self.random.uniform(*self.domain, shape), dtype)
        ordinary = self.random.standard_normal(shape) * 2.0 ** self.random.integers(-6, 6, shape)
        edges = edge_cases(dtype)
        anywhere = random_bits(self.random, shape, dtype)
        # NumPy and its C library treat a signalling NaN unlike a quiet one.
        with np.errstate(invalid="ignore"):
            anywhere = np.where(np.isnan(anywhere), edges[0], anywhere)
        values = self._mix(np.array(ordinary, dtype), anywhere, edge_share)
        return self._mix(values, self.random.choice(edges, shape), edge_share)

    def _mix(self, values: Array, others: Array, share: float) -> Array:
        return np.where(self.random.random(values.shape) < share, others, values)
