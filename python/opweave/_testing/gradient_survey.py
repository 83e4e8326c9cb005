"""Holds a gradient to its bound over the whole range, on hard rows, and where it is singular."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

import ml_dtypes
import numpy as np

from ..codegen.spec.tolerance import Bound
from . import whole_range
from .accuracy import measure
from .definitions import (
    coarse_rounding,
    goes_along_rows,
    has_loop,
    has_steps,
    is_elementwise,
    is_periodic,
)
from .description import Arguments, Op
from .differences import Samples, Slope, sharpest
from .dtypes import Array, DType, computed_as
from .hard_rows import ORDINARY, RowKind, calls_on_rows, hard_kinds, with_infinities
from .inputs import Layout, calls_in
from .pullbacks import Call, answered_call, parameter_of
from .values import Shape, edge_cases

SURROGATE_HINT = (
    "; mend the rule, or if it is not meant to be the derivative, add `surrogate: true`"
)
_DERIVED_HINT = "; write a `gradient` rule, or state a `gradient_tolerance` or a `domain`"

_POINT_COUNT = 1200
_POINT_COUNT_IN_LOOPS = 120  # NumPy makes every turn for each step of each difference.
_ROWS = (4, 6)
ARGUMENT_ULPS = 2  # An elementwise gradient may be that of arguments so far from the true ones.
_SHORTEST = 2.0**-30  # Of the steps that are the same for all elements.
_NUDGE = 2.0**-24
# Between these sizes, the shortest differences are shorter than a step or a period of the op.
_FINE_RANGE = (2.0**-12, 2.0**12)


def survey(op: Op, dtype: DType, device: str, left_out: set[str]) -> None:
    if op.leaves_unset or (coarse_rounding(op, dtype) and not op.is_built_in):
        return
    if is_elementwise(op, dtype):
        calls = _over_the_range(op, dtype, device)
    elif goes_along_rows(op, dtype):
        calls = _on_rows(op, dtype, device)
    else:
        return
    for call, kind in calls:
        is_narrowed = any(result.itemsize < dtype.itemsize for result in call.results)
        if call.results and not (call.is_complex or is_narrowed):
            _Survey(call, kind).check([n for n in call.operands if parameter_of(n) not in left_out])


def _over_the_range(op: Op, dtype: DType, device: str) -> Iterator[tuple[Call, RowKind | None]]:
    names, domain = op.named("operand", "Tensor[]"), op.domain.get(dtype.name)
    random = np.random.default_rng(0)
    count = _POINT_COUNT_IN_LOOPS if has_loop(op, dtype) and not op.is_built_in else _POINT_COUNT
    points = np.array(whole_range.draw(random, dtype, len(names), count, domain))
    if domain:
        special = random.uniform(*domain, (len(names), count // 4)).astype(dtype)
    else:
        # Every pair of edge cases, and each of them beside other numbers.
        edges = edge_cases(dtype)
        pairs = np.array(list(itertools.product(edges, repeat=min(len(names), 2)))).T
        grid = np.concatenate(
            [pairs, random.choice(edges, (len(names) - len(pairs), len(pairs.T)))]
        )
        some = points[:, : 100 * (len(names) - 1)]
        mixed = np.where(random.random(some.shape) < 0.5, random.choice(edges, some.shape), some)
        special = np.concatenate([grid, mixed], 1)
    columns = dict(zip(names, np.concatenate([special, points], 1), strict=True))

    def draw(name: str, shape: Shape) -> Array:
        if name in columns:
            return np.asarray(columns[name].astype(np.float64).reshape(shape))
        low, high = domain or (0.5, 2)
        return np.asarray(random.uniform(low, high, shape))

    shape = (len(columns[names[0]]), *(1,) * (op.min_dimensions - 1))
    for arguments in _some(list(calls_in(op, dtype, Layout(shape), draw)), 8, device, random):
        if batch := _as_batch(op, arguments, shape):
            yield Call(op, dtype, batch, device, is_batched=True), None


def _on_rows(op: Op, dtype: DType, device: str) -> Iterator[tuple[Call, RowKind | None]]:
    kinds, random = hard_kinds(op, dtype), np.random.default_rng(0)
    if kinds:
        # Rows are short here, so kinds that differ only in length are one.
        kinds = [ORDINARY, *{kind.name: kind for kind in kinds}.values(), with_infinities(np.inf)]
    elif domain := op.domain.get(dtype.name):
        kinds = [RowKind("elements of its domain", lambda r, shape: r.uniform(*domain, shape))]
    # A composition's rows may lie along any axis, so it takes an evaluation for each element.
    rows, length = (4, 4) if op.compose else _ROWS
    shape = (rows, *(1,) * (op.min_dimensions - 2), length)
    for kind in kinds:
        for settings in calls_on_rows(op, dtype, kind, shape):
            for arguments in _some(settings, 1 if op.compose else 3, device, random):
                if op.compose:
                    yield from ((c, kind) for c in answered_call(op, dtype, arguments, device))
                elif batch := _as_batch(op, arguments, shape):
                    yield Call(op, dtype, batch, device, is_batched=True), kind


def _some(
    settings: list[Arguments], count: int, device: str, random: np.random.Generator
) -> list[Arguments]:
    """The first, and on the CPU some others."""
    others = random.permutation(range(1, len(settings)))[: count - 1 if device == "cpu" else 0]
    return [settings[number] for number in (0, *others)] if settings else []


def _as_batch(op: Op, arguments: Arguments, shape: Shape) -> Arguments | None:
    """With nothing shared between the rows, unless a sample has given a tensor another shape."""
    arrays = {name: value for name, value in arguments.items() if isinstance(value, np.ndarray)}
    if op.named("Tensor", "Shape") or not arrays or op.shape(arguments) != shape:
        return None
    shapes = {name: shape[:-1] if name in op.per_row else shape for name in arrays}
    return arguments | {name: np.broadcast_to(arrays[name], shapes[name]).copy() for name in arrays}


class _Survey:
    """Its masks have the axes (case, element), or broadcast to them."""

    def __init__(self, call: Call, kind: RowKind | None) -> None:
        self.call, self.op, self.kind = call, call.op, kind
        # A derived gradient may overflow on the way, and has whatever its steps give at a kink.
        self.is_promised = self.op.is_built_in or self.op.vouches_for_gradient
        self.has_conventions = self.is_promised or self.op.reference is not None
        self.points = self._joined(*call.operands.values())
        self.truth = self._joined(*call.truth)

    def check(self, names: list[str]) -> None:
        if not self._is_judged.any():
            return
        chains = {name: self._chains(name, {}) for name in names}
        for name in names:
            self._check_slope(name, chains[name])
            if self.has_conventions:
                self._check_not_nan(name, chains[name][0])
            # From afar, the steps of `1 // x` look like a pole.
            if self.has_conventions and not (self.kind or has_steps(self.op, self.call.dtype)):
                self._check_poles(name, chains[name][0])
        if self.has_conventions and not self.kind and names == list(self.call.operands):
            self._check_outside_domain([relative for relative, *_ in chains.values()])

    def _check_slope(self, name: str, chains: list[Samples]) -> None:
        slopes = self._slopes(name, chains)
        is_judged = self._is_judged & self._results_fit & self._is_coarse_enough
        if not self.has_conventions:
            is_judged = is_judged & ~slopes[0].is_kink
        if {"max", "min"} & set(self.op.scans):
            # A tie is a kink in many results, whose cotangents of either sign can give anything.
            is_judged = is_judged & ~slopes[0].is_kink & ~self._has_tie
        if self.op.rules and not self.op.is_built_in:
            is_judged = is_judged & ~(chains[0].is_flat & (slopes[0].value == 0))
        wrong = is_judged & self._misses(name, slopes, 0)
        if wrong.any() and not self.kind:
            wrong &= self._misses(name, slopes, self._drift(name, slopes[0]))
        bound = self.op.gradient_tolerance[self.call.dtype.name]
        self._assert_none(wrong, name, f"not {bound} of the derivative,", slopes[0].value)

    def _misses(self, name: str, slopes: list[Slope], margin: Array | float) -> Array:
        found = self.call.by_case(self.call.gradients[name])
        bound = self.op.gradient_tolerance[self.call.dtype.name]
        if found.dtype != self.call.dtype:  # A fixed operand has digits that the op's dtype lacks.
            bound = replace(bound, relative=bound.relative + max(bound.ulp, 8) * self._epsilon)
        misses = np.ones(found.shape, bool)
        for slope in slopes:
            errors = measure(found, slope.value, slope.size.max(-1, keepdims=True))
            allowed = errors.allowed_by(bound) + slope.error + margin
            # The derivative may overflow before the cotangent, of at least 1/2, brings it back.
            overflows = found == (2 * slope.value).astype(found.dtype)
            is_right = (errors.distance <= allowed) | (np.isinf(found) & overflows)
            misses &= np.isfinite(slope.error) & ~is_right
        return misses

    def _drift(self, name: str, slope: Slope) -> Array:
        """How far the derivative moves if each argument is rounded a few times."""
        drift = np.zeros_like(slope.value)
        for other, operand in self.call.operands.items():
            nudged = {other: operand.astype(np.longdouble) * (1 + _NUDGE)}
            moved = self._slopes(name, self._chains(name, nudged))[0]
            change = np.abs(moved.value - slope.value) + moved.error + slope.error
            is_known = np.isfinite(change) & ~slope.is_kink
            drift += np.where(is_known, change * (ARGUMENT_ULPS * self._epsilon / _NUDGE), 0)
        return drift

    def _check_not_nan(self, name: str, samples: Samples) -> None:
        is_infinite = np.isinf(self._operand(name))
        has_neighbours = is_infinite | ~samples.is_undefined_around
        is_defined = ~np.isnan(self.truth).any(-1, keepdims=True) & has_neighbours
        wrong = self._is_judged & is_defined & np.isnan(self._found(name))
        self._assert_none(wrong, name, "though the result is not NaN")

    def _check_poles(self, name: str, samples: Samples) -> None:
        found, pole = self._found(name), samples.pole
        # A float64 may lie nearer to a pole than the shortest step does.
        is_steep = np.isinf(found) | ((self.call.dtype.itemsize == 8) & (abs(found) >= abs(pole)))
        is_right = is_steep & (np.sign(found) == np.sign(pole))
        is_defined = ~np.isnan(self.truth).any(-1, keepdims=True)
        wrong = self._is_judged & self._is_coarse_enough & is_defined & (pole != 0) & ~is_right
        self._assert_none(wrong, name, "at a pole, where it should be", np.copysign(np.inf, pole))

    def _check_outside_domain(self, chains: list[Samples]) -> None:
        is_outside = np.isnan(self.truth).all(-1, keepdims=True)
        is_outside &= np.isfinite(self.points).all(-1, keepdims=True)
        for samples in chains:
            is_outside &= samples.is_undefined_around
        # The reference may have overflowed on the way.
        is_outside &= np.isnan(self._joined(*self.call.results)).all(-1, keepdims=True)
        has_nan = np.isnan(self._joined(*self.call.gradients.values())).any(-1, keepdims=True)
        wrong = self._is_judged & is_outside & ~has_nan
        self._assert_none(wrong, next(iter(self.call.operands)), "not NaN, outside the domain")

    def _assert_none(
        self, wrong: Array, name: str, complaint: str, expected: Array | None = None
    ) -> None:
        for case, element in np.argwhere(wrong)[:1]:
            found = float(self._found(name)[case, element])
            value = "" if expected is None else f" {float(expected[case, element])}"
            place = f"{name}[{element}]" if self.kind else name
            rows = f", on rows with {self.kind.name}" if self.kind else ""
            raise AssertionError(
                f"the gradient of {place} is {found}, {complaint}{value}{rows}, "
                f"{self.call.describe(case)} ({np.sum(wrong)} such)"
                f"{SURROGATE_HINT if self.op.rules else _DERIVED_HINT}"
            )

    def _chains(self, name: str, nudged: Arguments) -> list[Samples]:
        """Steps in proportion to each element, and steps that are the same for all."""
        samples = partial(self.call.samples, name, nudged=nudged)
        chains = [samples(2.0**-44, 15, relative=True), samples(_SHORTEST, 13, relative=False)]
        if not self.op.is_built_in:
            # A definition that cancels, even in long double, looks flat over short steps.
            chains.append(samples(2.0**-14, 5, relative=False))
        return chains

    def _slopes(self, name: str, chains: list[Samples]) -> list[Slope]:
        """The estimates, of which any may be the right one."""
        slopes, size = [samples.slope for samples in chains], np.abs(self._operand(name))
        # A step across 0 may pass a bend that is too slight for the shorter steps to see.
        is_passed = (size != 0) & (size < _SHORTEST)
        return [a.where(is_passed, b) for a, b in zip(slopes, sharpest(slopes), strict=True)]

    def _operand(self, name: str) -> Array:
        return self._joined(self.call.operands[name])

    def _found(self, name: str) -> Array:
        return self._joined(self.call.gradients[name])

    def _joined(self, *arrays: Array) -> Array:
        return np.concatenate([self.call.by_case(a.astype(np.longdouble)) for a in arrays], -1)

    @property
    def _epsilon(self) -> float:
        return float(np.finfo(computed_as(self.call.dtype)).eps)

    @cached_property
    def _has_tie(self) -> Array:
        return np.asarray((np.diff(np.sort(np.abs(self.points))) == 0).any(-1, keepdims=True))

    @cached_property
    def _results_fit(self) -> Array:
        """Or the op goes along rows: a product that overflows has gradients that do not."""
        largest = min(float(ml_dtypes.finfo(result.dtype).max) for result in self.call.results)
        return np.asarray((np.abs(self.truth) <= largest).all(-1, keepdims=True) | bool(self.kind))

    @cached_property
    def _is_coarse_enough(self) -> Array:
        op, dtype, sizes = self.op, self.call.dtype, np.abs(self.points)
        is_stepped = has_steps(op, dtype) and not (self.kind and op.is_built_in)
        low = _FINE_RANGE[0] if is_stepped else 0
        high = _FINE_RANGE[1] if is_stepped or is_periodic(op, dtype) else np.inf
        is_within = (sizes == 0) | ((low <= sizes) & (sizes <= high))
        return np.asarray(is_within.all(-1, keepdims=True))

    @cached_property
    def _is_judged(self) -> Array:
        sizes = np.abs(self.points)
        if self.is_promised:
            return np.asarray(~np.isnan(sizes).any(-1, keepdims=True))
        reach = float(np.finfo(computed_as(self.call.dtype)).max) ** 0.25
        is_plain = (1 / reach <= sizes) & (sizes <= reach)
        if self.has_conventions:
            is_plain |= (sizes == 0) | np.isinf(sizes)
        else:
            # Kinks lie where operands are equal, and two of them may add up to look like none.
            is_plain &= not self.kind.is_constant if self.kind else ~self._has_tie
        return np.asarray(is_plain.all(-1, keepdims=True) & self._results_are_right())

    def _results_are_right(self) -> Array:
        """Also nearby, since a result that has cancelled may be right by chance."""
        call = self.call
        is_right = np.ones((call.count, 1), bool)
        for factor in 1, 0.99, 0.98, 0.97:
            moved = {n: (x * np.float64(factor)).astype(x.dtype) for n, x in call.operands.items()}
            near = call.with_operands(moved)
            for result, truth in zip(near.results, near.truth, strict=True):
                found, wanted = call.by_case(result), call.by_case(truth)
                largest = np.abs(wanted).max(
                    -1, where=np.isfinite(wanted), initial=0, keepdims=True
                )
                bound = self.op.bound(call.dtype, result.dtype) or Bound(1)
                shares = measure(found, wanted, largest).share_of(bound)
                is_right &= (shares <= 1).all(-1, keepdims=True)
        return is_right
