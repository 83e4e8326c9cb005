"""The generated test of forward mode and of second derivatives.

Both are held to the fused gradient, which another test holds to the op's reference: forward mode as
its transpose, and second derivatives as its finite differences.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import ml_dtypes
import numpy as np

from .._transforms import jvp, vjp
from .definitions import coarse_rounding
from .description import Op
from .dtypes import Array
from .gradients import is_plain_derivative, sample_calls
from .pullbacks import Call
from .targets import quietly, to_array

Arrays = Sequence[Array]

_STEP = 2.0**-23
_HINT = "; a `gradient` must be smooth where its op is, which `abs(x)` is not at 0"


def higher_derivatives_are_right(op: Op, target: str) -> None:
    with quietly():
        is_smooth, checked = is_plain_derivative(op), 0
        for number, call in enumerate(sample_calls(op, target)):
            for each in [call, *_special_points(call)] if number == 0 else [call]:
                checked += _Check(each, is_smooth).run()
        assert checked, f"no point was found at which to check the derivatives of {op.name}"


def _special_points(call: Call) -> Iterator[Call]:
    """Careful rules branch at zeros and at ties, where most ops are as smooth as anywhere."""
    low, high = call.op.domain.get(call.dtype.name, (-np.inf, np.inf))
    for value in (0.0, 0.5) if call.op.formula else ():
        special = {name: np.full_like(x, value) for name, x in call.operands.items()}
        if low < value < high and call.op.is_built_in:
            moved = call.with_operands(special)
            if all(np.isfinite(x).all() for x in (*moved.results, *moved.gradients.values())):
                yield moved


class _Check:
    def __init__(self, call: Call, is_smooth: bool) -> None:
        self.call, self.random = call, np.random.default_rng(2)
        self.operands = list(call.operands.values())
        pairs = zip(call.cotangents, call.results, strict=True)
        self.cotangents = [np.asarray(each, result.dtype) for each, result in pairs]
        dtypes = [array.dtype for array in (*self.operands, *call.results)]
        own = max((float(ml_dtypes.finfo(dtype).eps) for dtype in dtypes), default=0)
        self.epsilon = max(own, coarse_rounding(call.op, call.dtype))
        self.has_differences = is_smooth and self.epsilon < 1e-10

    def run(self) -> bool:
        """Whether there was anything to check."""
        call = self.call
        if not all(np.isfinite(gradient).all() for gradient in call.gradients.values()):
            return False
        directions = self._like(self.operands)
        tangents = _arrays(jvp(call.function, *map(call.placed, (self.operands, directions)))[1])
        for tangent, result in zip(tangents, call.results, strict=True):
            assert (tangent.shape, tangent.dtype) == (result.shape, result.dtype)
        gradients = list(call.gradients.values())
        self._hold_transposed(tangents, self.cotangents, gradients, directions, "forward mode")

        if self._is_at_kink():
            return True
        # A cotangent of 0 is where a gradient takes shortcuts.
        zeros = [np.zeros_like(cotangent) for cotangent in self.cotangents]
        for cotangents in self.cotangents, zeros:
            self._check_second([*self.operands, *cotangents])
        return True

    def _gradients(self, *arrays: Any) -> tuple[Any, ...]:
        count = len(self.operands)
        return vjp(self.call.function, *arrays[:count])[1](arrays[count:])

    def _check_second(self, point: Arrays) -> None:
        placed, directions, seeds = self.call.placed, self._like(point), self._like(self.operands)
        forward = _arrays(jvp(self._gradients, placed(point), placed(directions))[1])
        reverse = _arrays(vjp(self._gradients, *placed(point))[1](placed(seeds)))
        if self.has_differences:
            self._hold_to_differences(forward, point, directions)
        if all(np.isfinite(each).all() for each in forward):
            self._hold_transposed(forward, seeds, reverse, directions, "the second derivative")

    def _around(self, point: Arrays, directions: Arrays) -> Array:
        """The gradients a step back, at the point, and a step on."""

        def at(step: float) -> Array:
            moved = (
                np.asarray(x + step * d, x.dtype) for x, d in zip(point, directions, strict=True)
            )
            return _joined(_arrays(self._gradients(*self.call.placed(moved))))

        return np.stack([at(-_STEP), at(0), at(_STEP)])

    def _is_at_kink(self) -> bool:
        point = [*self.operands, *self.cotangents]
        gradients = self._around(point, self._like(point))
        jump = np.abs(np.diff(gradients, axis=0)).max(initial=0)
        return not jump < 1e-3 * (1 + np.abs(gradients[1]).max(initial=0))

    def _hold_to_differences(self, found: Arrays, point: Arrays, directions: Arrays) -> None:
        below, middle, above = self._around(point, directions)
        size = 1 + np.abs(middle).max(initial=0)
        slopes, expected = _joined(found), (above - below) / (2 * _STEP)
        curvature = np.abs(above - 2 * middle + below) / _STEP
        allowed = 10 * curvature + 1e-6 * (size + np.abs(expected).max(initial=0))
        for place in np.flatnonzero(~(np.abs(slopes - expected) <= allowed))[:1]:
            raise AssertionError(
                f"a derivative of the gradient is {slopes[place]}, but finite differences give "
                f"{expected[place]}, {self.call.describe(0)}{_HINT}"
            )

    def _hold_transposed(
        self, pushed: Arrays, seeds: Arrays, pulled: Arrays, directions: Arrays, what: str
    ) -> None:
        left, right = _terms(pushed, seeds), _terms(pulled, directions)
        size = np.abs(left).sum() + np.abs(right).sum()
        allowed = max(1e-9, 200 * self.epsilon) * (size + 1e-3)
        assert abs(left.sum() - right.sum()) <= allowed, (
            f"{what} gives {left.sum()} along a direction, but its transpose {right.sum()}, "
            f"{self.call.describe(0)}"
        )

    def _like(self, arrays: Arrays) -> Arrays:
        return [np.asarray(self.random.uniform(-1, 1, x.shape), x.dtype) for x in arrays]


def _arrays(tensors: Sequence[Any]) -> Arrays:
    return list(map(to_array, tensors))


def _joined(arrays: Arrays) -> Array:
    return np.concatenate([[], *(array.astype(float).ravel() for array in arrays)])


def _terms(arrays: Arrays, weights: Arrays) -> Array:
    """A weight of 0 leaves out what it weighs."""
    flat = _joined(weights)
    return np.where(flat == 0, 0, _joined(arrays) * flat)
