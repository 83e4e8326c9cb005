"""Holds the results of one call to the op's reference and bound."""

from dataclasses import dataclass, replace

import ml_dtypes
import numpy as np

from ..codegen.spec.tolerance import Bound
from .accuracy import assert_alike, assert_none, differs, has_wrong_zero, measure
from .definitions import coarse_rounding, has_steps
from .description import Arguments, Op
from .dtypes import Array, DType, computed_as, is_exact, wider
from .expected import Results, precise_results, rounded_results, scales, unrounded_results
from .hard_rows import REMEDY, RowKind
from .inputs import row_length
from .unsettled import less_unsettled

# The relative error granted to a reference that has no more precision than a float64 result.
_REFERENCE_ERROR = 1e-12


def compare(
    op: Op, dtype: DType, arguments: Arguments, results: Results, kind: RowKind | None = None
) -> None:
    """`kind` is that of the call's rows, if they are hard ones."""
    try:
        rounded = rounded_results(op, arguments)
    except ValueError:
        if not (op.form == "rows" and op.reference and row_length(op, arguments) == 0):
            raise
        # The reference takes a maximum on the way, so it is for the formula to say.
        return compare(replace(op, reference=None), dtype, arguments, results)
    if op.formula and op.promoted and arguments.get("dtype") is not None:
        dtype = np.dtype(arguments["dtype"])
    if not op.tolerance.get(dtype.name):
        precise = rounded
    elif kind and op.compose and not (op.reference or coarse_rounding(op, dtype)):
        precise = unrounded_results(op, arguments)
    else:
        precise = precise_results(op, arguments)
    sizes = scales(op, arguments, len(results))
    for number, output in enumerate(zip(results, rounded, precise, sizes, strict=True)):
        _Output(op, dtype, arguments, number, *output).check(kind)


@dataclass(frozen=True)
class _Output:
    op: Op
    dtype: DType  # Of the call.
    arguments: Arguments
    number: int
    actual: Array
    rounded: Array
    precise: Array
    scale: Array

    def check(self, kind: RowKind | None) -> None:
        assert_alike(self.actual, self.rounded)
        if self.op.leaves_unset:
            return
        bound = self.op.bound(self.dtype, self.actual.dtype)
        if is_exact(self.actual.dtype) or not bound:
            self._check_bits()
        elif kind:
            self._check_hard_rows(bound, kind)
        else:
            wrong = self._breaks(bound, self.precise, self.scale)
            if self.op.reference is None and wrong.any():
                # In its own precision, a definition may overflow or cancel on the way.
                wrong &= self._breaks(bound, self.rounded, self.scale)
            self._assert_none(wrong, self.precise, f"are not {bound}")

    def _assert_none(self, wrong: Array, expected: Array, complaint: str) -> None:
        wrong = less_unsettled(self.op, self.dtype, self.arguments, self.number, self.actual, wrong)
        assert_none(wrong, self.actual, expected, complaint)

    def _check_bits(self) -> None:
        wrong = differs(self.actual, self.rounded)
        # The sign of a row's zero can depend on the order of its terms.
        wrong &= self.op.form not in ("rows", "indexed") or self.actual != self.rounded
        hint = "; an op that rounds its own way needs `tolerance`"
        complaint = "differ" if is_exact(self.actual.dtype) else f"differ{hint}"
        self._assert_none(wrong, self.rounded, complaint)

    def _check_hard_rows(self, bound: Bound, kind: RowKind) -> None:
        op, limits, size = self.op, ml_dtypes.finfo(self.actual.dtype), np.abs(self.precise)
        fits = size <= float(limits.max)
        scale, allowed = self.scale, bound
        if op.has_default_tolerance:
            scale = np.maximum(scale, size.max(where=fits, initial=0))
        if op.reference is None:
            # A value near a tie of a cast may round either way.
            allowed = replace(bound, relative=bound.relative + 2 * coarse_rounding(op, self.dtype))
        wrong = self._breaks(allowed, self.precise, scale)
        if op.reference is None and has_steps(op, self.dtype):
            wrong &= self._breaks(allowed, self.rounded, scale)
        if kind.is_tiny and not self.actual.any():
            # An absolute term would let the whole result vanish.
            wrong |= size >= float(limits.smallest_normal)
        complaint = f"are not {bound}, on rows with {kind.name}; {REMEDY}"
        self._assert_none(wrong & (fits | kind.has_infinities), self.precise, complaint)

    def _breaks(self, bound: Bound, truth: Array, scale: Array) -> Array:
        is_coarse = truth.real.dtype == np.float64 != wider(self.actual.real.dtype)
        allowed = replace(bound, relative=bound.relative + is_coarse * _REFERENCE_ERROR)
        is_far = measure(self.actual, truth, scale).share_of(allowed) > 1
        is_signed = self.op.form == "map" and not bound.absolute
        wrong = is_far | (is_signed & has_wrong_zero(self.actual, truth))
        is_lost = follows_overflow(self.op, self.arguments, self.precise, self.actual.dtype)
        return np.asarray(wrong & ~is_lost)


def follows_overflow(op: Op, arguments: Arguments, precise: Array, dtype: DType) -> Array:
    """Where a running sum in `dtype` goes on from an element that overflowed."""
    if not ("sum" in op.scans and precise.ndim >= max(len(op.shape(arguments)), 1)):
        return np.zeros(precise.shape, bool)
    is_out = np.isfinite(precise) & (np.abs(precise) > np.finfo(computed_as(dtype)).max)
    [axis] = op.axes(arguments, precise.ndim)
    return np.asarray(np.cumsum(is_out, axis) > is_out)
