"""The generated test of derivatives in calls that have complex operands or results.

They are held to finite differences of the op's own results, which another test holds to its
reference. Operands move along the real and the imaginary direction in turn, since an op need not be
holomorphic. The differences are one-sided, so that on a branch cut they follow the result's side.
"""

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np

from .._transforms import jvp, vjp
from .calling import REFUSALS
from .definitions import coarse_rounding, operands_reaching, stops_gradient
from .description import Arguments, Op
from .dtypes import Array, DType, is_exact
from .expected import Results
from .indexed import gradients as indexed
from .inputs import Layout, calls_in
from .pullbacks import Call, parameter_of
from .targets import quietly, to_array
from .values import Shape

Arrays = Sequence[Array]
Function = Callable[..., tuple[Any, ...]]

_LAYOUTS = [Layout((3, 4)), Layout((2, 1, 3), (2, 1)), Layout(())]
_RANGES = [(-2.0, 2.0), (0.1, 0.9)]  # Of each part. The first in which the op is finite serves.
_SETTINGS = 3  # Of a formula, in the first layout.
_HINT = "; a rule that is right only for real values needs another under `complex`"


def complex_derivatives_are_right(op: Op, target: str, orders: Collection[int] = (1, 2)) -> None:
    with quietly():
        checked = 0
        for dtype in _widest_of_each_kind(op):
            calls = (call for call in _calls(op, dtype, target) if call.has_complex_values)
            # On CUDA, each further call could need its kernels compiled.
            for number, call in enumerate(itertools.islice(calls, None if target == "cpu" else 1)):
                is_thorough = number == 0 and target == "cpu"
                for each in [call, *_special_points(call)] if is_thorough else [call]:
                    check = _Check(each)
                    checked += check.first_order() if 1 in orders else 0
                    checked += check.second_order() if 2 in orders and is_thorough else 0
                if is_thorough and 1 in orders:
                    _check_other_dtypes(call)
        assert checked, (
            f"no point was found at which to check the complex derivatives of {op.name}; "
            "state a `domain` in which it is finite and smooth, or write `gradient: none`"
        )


def always_gives_complex(op: Op, dtype: DType) -> bool:
    """If so, the tests of real gradients have no call to make."""
    with quietly():
        calls = _calls(op, dtype, "cpu")
        first = next(calls, None)
        return first is not None and first.is_complex and all(call.is_complex for call in calls)


class _ComplexCall(Call):
    """Complex arrays are among its operands and results."""

    def __init__(self, op: Op, dtype: DType, arguments: Arguments, device: str) -> None:
        super().__init__(op, dtype, arguments, device)
        self.operands = {name: x for name, x in self.arrays.items() if not is_exact(x.dtype)}

    def moved_to(self, operands: Arguments) -> "_ComplexCall":
        return _ComplexCall(self.op, self.dtype, self.arguments_with(operands), self.device)

    @property
    def has_complex_values(self) -> bool:
        return self.is_complex or any(x.dtype.kind == "c" for x in self.operands.values())

    @property
    def is_finite(self) -> bool:
        return self.op.leaves_unset or _are_finite(self.results)

    def _floating(self, results: Results) -> Results:
        pairs = zip(results, self.outputs, strict=True)
        return tuple(result for result, own in pairs if not is_exact(own.dtype))


def _widest_of_each_kind(op: Op) -> list[DType]:
    inexact = sorted((d for d in map(np.dtype, op.dtypes) if not is_exact(d)), key=_epsilon)
    return [*{dtype.kind == "c": dtype for dtype in reversed(inexact)}.values()]


def _calls(op: Op, dtype: DType, device: str) -> Iterator[_ComplexCall]:
    low, high = op.domain.get(dtype.name, (-np.inf, np.inf))
    ranges = [(max(start, low), min(end, high)) for start, end in _RANGES] + [(low, high)]
    ranges = [(start, end) for start, end in ranges if 0 < end - start < np.inf]
    if op.form == "indexed":
        for call in itertools.islice(indexed.ordinary_calls(op, dtype, ranges, "cpu"), 6):
            yield _ComplexCall(op, dtype, call.arguments, device)
        return
    for layout in (layout for layout in _LAYOUTS if len(layout.first) >= op.fewest_axes):
        draws = (partial(_draw, op, dtype, np.random.default_rng(0), ends) for ends in ranges)
        settings = [*zip(*(calls_in(op, dtype, layout, draw) for draw in draws), strict=False)]
        count = _SETTINGS if op.formula and layout is _LAYOUTS[0] else 1
        if dtype.kind != "c" and layout is _LAYOUTS[0]:
            count = max(count, len(op.samples))  # One of them may ask for a complex result.
        for in_each_range in settings[:: max(len(settings) // count, 1)]:
            yield from itertools.islice(_answered(op, dtype, in_each_range, device), 1)


def _answered(
    op: Op, dtype: DType, attempts: Sequence[Arguments], device: str
) -> Iterator[_ComplexCall]:
    for arguments in attempts:
        try:
            call = _ComplexCall(op, dtype, arguments, device)
        except REFUSALS:
            if not op.compose:  # A composition may refuse some shapes.
                raise
        else:
            yield from [call] * call.is_finite


def _draw(
    op: Op,
    dtype: DType,
    random: np.random.Generator,
    ends: tuple[float, float],
    name: str,
    shape: Shape,
) -> Array:
    re, im = random.uniform(*ends, (2, *shape))
    return np.asarray(re + 1j * im if op.fixed.get(name, dtype).kind == "c" else re)


def _special_points(call: _ComplexCall) -> Iterator[_ComplexCall]:
    """Careful formulas branch on the axes and at 0. The zeros have both signs."""

    def on_real_axis(z: Array) -> Array:
        return _from_parts(z.real, 0 * z.imag)

    def on_imaginary_axis(z: Array) -> Array:
        return _from_parts(0 * z.real, z.imag)

    def with_a_zero(z: Array) -> Array:
        return np.where(np.arange(z.size).reshape(z.shape) == 1, 0, z)

    low, high = call.op.domain.get(call.dtype.name, (-np.inf, np.inf))
    operands = {name: x for name, x in call.operands.items() if x.dtype.kind == "c"}
    if operands and low < 0 < high and (call.op.formula or not call.op.is_built_in):
        # At 0, a derived gradient may be 0 times a pole, as that of `z * z * sqrt(z)` is.
        for move in [on_real_axis, on_imaginary_axis] + [with_a_zero] * call.op.is_built_in:
            moved = call.moved_to({name: move(z) for name, z in operands.items()})
            yield from [moved] * moved.is_finite


def _check_other_dtypes(call: _ComplexCall) -> None:
    """The same values in a narrower dtype, and each operand as a real one among complex ones."""
    op = call.op
    promoted = {n: x for n, x in call.operands.items() if parameter_of(n) not in op.fixed}
    if call.dtype.kind == "c" and len(promoted) > 1:
        for name, z in promoted.items():
            if z.real.dtype.name in op.dtypes or (op.formula and not op.named("DType")):
                for mixed in _answered(
                    op, call.dtype, [call.arguments_with({name: z.real})], "cpu"
                ):
                    _Check(mixed).first_order()

    narrow = {"complex128": "complex64", "float64": "float32"}.get(call.dtype.name)
    if narrow not in op.dtypes:
        return
    rounded = call.moved_to({name: x.astype(narrow) for name, x in promoted.items()})
    exact = call.moved_to({n: rounded.operands[n].astype(x.dtype) for n, x in promoted.items()})
    found, expected = (_Check(each).gradients for each in (rounded, exact))
    share = max(1000 * _epsilon(np.dtype(narrow)), 16 * coarse_rounding(op, np.dtype(narrow)))
    for name, own, wide in zip(call.operands, found, expected, strict=True):
        allowed = (share + _stated(op, np.dtype(narrow))) * (1 + np.abs(wide).max(initial=0))
        # Random numbers depend on the precision.
        assert op.named("Seed") or (np.abs(own - wide) <= allowed).all(), (
            f"the gradient of {name} is {own} in {narrow}, but {wide} {_place(exact)}"
        )


class _Check:
    def __init__(self, call: _ComplexCall) -> None:
        self.call, self.random = call, np.random.default_rng(2)
        self.operands = list(call.operands.values())
        self.cotangents = list(map(self._drawn_like, call.results))
        self.is_by_choice = _is_by_choice(call.op, call.dtype)
        self.may_pass_where_flat = _may_pass_where_flat(call.op, call.dtype)
        own = (_epsilon(x.dtype) for x in (*self.operands, *call.results))
        self.step = max([coarse_rounding(call.op, call.dtype), *own]) ** (1 / 3) / 4
        self.share = 2 * self.step + _stated(call.op, call.dtype)
        self.gradients = self._run(self._pulled_back, [*self.operands, *self.cotangents])
        for (name, x), gradient in zip(call.operands.items(), self.gradients, strict=True):
            assert (gradient.shape, gradient.dtype) == (x.shape, x.dtype), (
                f"the gradient of {name} is {gradient.dtype} {gradient.shape} {_place(call)}"
            )

    def first_order(self) -> int:
        """Return how many slopes could be checked."""
        call = self.call
        if call.op.leaves_unset or not any(result.size for result in call.results):
            assert not any(g.any() for g in self.gradients), f"it should be 0 {_place(call)}"
            return 1
        return sum(
            self._along(call.function, self.operands, [number], unit, f"the derivative by {name}")
            for number, name in enumerate(call.operands)
            for unit in ((1, 1j) if self.operands[number].dtype.kind == "c" else (1,))
        )

    def second_order(self) -> int:
        if not (self.cotangents and _are_finite(self.gradients)):
            return 0
        point, what = [*self.operands, *self.cotangents], "a derivative of the gradient"
        every = range(len(point))
        return sum(self._along(self._pulled_back, point, every, unit, what) for unit in (1, 1j))

    def _pulled_back(self, *arrays: Any) -> tuple[Any, ...]:
        count = len(self.operands)
        return vjp(self.call.function, *arrays[:count])[1](arrays[count:])

    def _along(
        self, function: Function, point: Arrays, moving: Sequence[int], unit: complex, what: str
    ) -> int:
        """Hold forward mode to finite differences, and the gradient to its transpose."""
        call, direction = self.call, [np.zeros_like(x) for x in point]
        for number in (n for n in moving if unit == 1 or point[n].dtype.kind == "c"):
            # Away from the axes, so that a cut is left toward the side of its zero's sign.
            part = point[number].real if unit == 1 else point[number].imag
            direction[number] += unit * np.copysign(self.random.uniform(0.5, 1, part.shape), part)
        place = f"along the {'real' if unit == 1 else 'imaginary'} direction {_place(call)}"

        tangents = [*map(to_array, jvp(function, *map(call.placed, (point, direction)))[1])]
        found = _joined(tangents)
        slopes, allowed = self._slopes(function, point, direction)
        is_known = np.isfinite(slopes)
        if self.is_by_choice:
            slopes, is_known = found, is_known & np.isfinite(found)
        elif self.may_pass_where_flat:
            slopes = np.where(slopes == 0, found, slopes)
        # One value without a slope can spoil those that are computed with it.
        is_known &= np.isfinite(found) | is_known.all()
        for at in np.flatnonzero(is_known & ~(np.abs(found - slopes) <= allowed))[:1]:
            hint = _HINT * bool(call.op.complex_rules)
            complaint = f"{what} is {found[at]}, but finite differences give {slopes[at]}"
            raise AssertionError(f"{complaint}, {place}{hint}")

        masks = np.split(is_known, np.cumsum([tangent.size for tangent in tangents])[:-1])
        seeds = [
            np.where(mask.reshape(tangent.shape), self._drawn_like(tangent), 0)
            for mask, tangent in zip(masks, tangents, strict=True)
        ]
        pulled = [*map(to_array, vjp(function, *call.placed(point))[1](call.placed(seeds)))]
        left = (_joined(seeds) * slopes)[is_known].real.sum()
        right = (_joined(pulled) * _joined(direction))[_joined(direction) != 0].real.sum()
        if is_known.all() or np.isfinite(right):
            assert abs(left - right) <= allowed[is_known].sum() + self.share, (
                f"{what} gives {right} in reverse mode, but should give {left}, {place}"
            )
        return int(is_known.sum())

    def _slopes(self, function: Function, point: Arrays, direction: Arrays) -> tuple[Array, Array]:
        """With the error allowed in each. They are NaN at a kink, a pole or a lone value."""
        middle = _joined(self._run(function, point))

        def change(step: float) -> Array:
            # Adding 0 would lose the sign of a zero.
            moved = list(map(partial(_moved, step), point, direction))
            values = _joined(self._run(function, moved))
            return values - middle if values.shape == middle.shape else middle * np.nan

        def one_sided(step: float) -> Array:
            short, medium, long = (change(n * step) for n in (1, 2, 4))
            near, far = (4 * short - medium) / (2 * step), (4 * medium - long) / (4 * step)
            is_clear = np.abs(near - far) <= self.share * (1 + np.abs(middle) + np.abs(near))
            return np.where(is_clear, near, np.nan)

        ahead, behind = one_sided(self.step), one_sided(-self.step)
        allowed = 4 * self.share * (1 + np.abs(middle) + np.abs(np.nan_to_num(ahead)))
        return np.where(np.abs(ahead - behind) > allowed, np.nan, ahead), allowed

    def _run(self, function: Function, point: Arrays) -> Arrays:
        return [*map(to_array, function(*self.call.placed(point)))]

    def _drawn_like(self, like: Array) -> Array:
        re, im = self.random.uniform(-1, 1, (2, *like.shape))
        return np.asarray(re + 1j * im if like.dtype.kind == "c" else re).astype(like.dtype)


def _is_by_choice(op: Op, dtype: DType) -> bool:
    """Whether its gradient is not meant to be the derivative."""
    reached = operands_reaching(op, dtype, lambda callee: callee.is_surrogate)
    return (
        op.is_surrogate or stops_gradient(op, dtype) or bool(reached) or _has_zero_rule(op, dtype)
    )


def _has_zero_rule(op: Op, dtype: DType) -> bool:
    def has_one(each: Op) -> bool:
        rules = each.complex_rules if each.formula and dtype.kind == "c" else each.rules
        return not each.is_built_in and any(rule.strip() in ("0", "0.0") for rule in rules.values())

    return has_one(op) or bool(operands_reaching(op, dtype, has_one))


def _may_pass_where_flat(op: Op, dtype: DType) -> bool:
    """As a pack's rule for rounding does."""

    def has_rules(each: Op) -> bool:
        return not each.is_built_in and bool(each.rules or each.complex_rules)

    return has_rules(op) or bool(operands_reaching(op, dtype, has_rules))


def _stated(op: Op, dtype: DType) -> float:
    """What the entry allows, as a share of a gradient's size."""
    bound = op.gradient_tolerance.get(dtype.name)
    return bound.relative + bound.absolute + bound.ulp * _epsilon(dtype) if bound else 0


def _moved(step: float, x: Array, direction: Array) -> Array:
    def part(own: Array, way: Array) -> Array:
        return np.where(way == 0, own, own + step * way).astype(own.dtype)

    if x.dtype.kind != "c":
        return part(x, direction)
    return _from_parts(part(x.real, direction.real), part(x.imag, direction.imag))


def _from_parts(re: Array, im: Array) -> Array:
    z = np.array(re, np.result_type(re, np.complex64))
    z.imag = im
    return z


def _epsilon(dtype: DType) -> float:
    return float(ml_dtypes.finfo(dtype).eps)


def _are_finite(arrays: Arrays) -> bool:
    return all(np.isfinite(array).all() for array in arrays)


def _joined(arrays: Arrays) -> Array:
    return np.concatenate([[], *(array.astype(complex).ravel() for array in arrays)])


def _place(call: Call) -> str:
    given = (f"{n}={x.tolist() if type(x) is np.ndarray else x}" for n, x in call.arguments.items())
    return f"in {call.dtype} on {call.device}, for {', '.join(given)}"
