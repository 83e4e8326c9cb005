"""Checks an op's gradient against finite differences, and its other dtypes against that."""

import itertools
from collections.abc import Iterator
from typing import Any
from unittest import SkipTest

import ml_dtypes
import numpy as np

from .._abi import operation_of
from .._gradients import FLOATS
from .._operation import as_tuple
from .._vjp import Pullback
from .description import Arguments, Op
from .dtypes import Array, DType
from .inputs import Layout, calls_in, row_length
from .targets import to_array, to_tensor

_LAYOUTS = [Layout((3, 4)), Layout((2, 1, 3), (2, 1)), Layout((5,)), Layout(())]
# Values come from the first two of these in which the op is finite.
_RANGES = [(-2.5, 2.5), (0.1, 0.9), (-0.9, 0.9), (1.1, 3.0), (-3.0, -1.1)]
_EPSILONS = {2: 8, 4: 1000}  # Allowed against the widest dtype, by the size of an element.


def gradient_is_right(op: Op, target: str, *, has_own_rule: bool = False) -> None:
    """With `has_own_rule`, an op may pass a gradient through where it is flat, as rounding may."""
    floats = [np.dtype(name) for name in op.dtypes if np.dtype(name) in FLOATS]
    widest, *narrower = sorted(floats, key=lambda dtype: -dtype.itemsize)
    turns, checked = itertools.cycle(narrower or [widest]), 0
    for call in _calls(op, widest):
        if target != "cpu":
            # Each further call would need a kernel compiled for it.
            return call.compare(narrower[0] if narrower else widest, target)
        checked += call.check_differences(has_own_rule)
        for dtype in narrower if call.is_first else [next(turns)]:
            call.compare(dtype, target)
    if not checked:
        raise SkipTest(f"{op.name} has no floating result, or needs a `domain` where it is finite")


def _calls(op: Op, dtype: DType) -> Iterator["_Call"]:
    random, domain = np.random.default_rng(0), op.domain.get(dtype.name, (-np.inf, np.inf))
    ranges = [(max(low, domain[0]), min(high, domain[1])) for low, high in _RANGES]
    ranges = [(low, high) for low, high in [*ranges, domain] if 0 < high - low < np.inf]
    deep = [Layout((2,) * op.min_dimensions)] * (op.min_dimensions > 3)
    count = itertools.count()
    for layout in (*_LAYOUTS, *deep):
        if len(layout.first) < max(op.min_dimensions, op.scans):
            continue
        for arguments in calls_in(op, dtype, layout):
            tries = (_Call(op, _redrawn(arguments, random, *ends), dtype) for ends in ranges)
            for call in itertools.islice((call for call in tries if call.is_finite()), 2):
                call.is_first = next(count) == 0
                yield call


def _redrawn(arguments: Arguments, random: np.random.Generator, *ends: float) -> Arguments:
    low, high = ends
    return {
        name: np.array(random.uniform(low, high, value.shape), value.dtype)
        if _is_floating(value)
        else value
        for name, value in arguments.items()
    }


def _is_floating(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype in FLOATS


def _epsilon(*arrays: Array) -> float:
    return max(float(ml_dtypes.finfo(array.dtype).eps) for array in arrays)


class _Call:
    def __init__(self, op: Op, arguments: Arguments, dtype: DType) -> None:
        self.op = op
        self.arguments = op.bind(**arguments)
        self.dtype = dtype
        self.is_first = False
        self.results = self._results(self.arguments)
        random = np.random.default_rng(1)
        # Eighths, which every dtype holds.
        self.cotangents = [np.array(random.integers(-16, 17, r.shape) / 8) for r in self.results]

    def is_finite(self) -> bool:
        return bool(self.results) and all(np.isfinite(result).all() for result in self.results)

    def check_differences(self, has_own_rule: bool) -> int:
        """Return how many elements were away from kinks, and so could be checked."""
        # A spread is flat in a row of one element, but its root has no slope there.
        is_lone = self.op.form == "rows" and row_length(self.op, self.arguments) == 1
        checked, may_be_flat = 0, has_own_rule or is_lone
        for name, gradient in self._gradients(self.arguments, "cpu").items():
            values = self.arguments[name]
            assert (gradient.shape, gradient.dtype) == (values.shape, values.dtype), name
            epsilon = _epsilon(values, *self.results)
            for index in np.ndindex(values.shape):
                step = epsilon ** (1 / 3) * max(abs(float(values[index])), 0.1)
                slopes, noise = self._slopes(name, index, step, epsilon)
                near, far = slopes[1:3].mean(), slopes[::3].mean()
                allowed = epsilon ** (1 / 3) * abs(near) + noise
                # At a kink the slopes on the two sides differ as much for short steps as for long.
                bend = (slopes[3] - slopes[0]) - 2 * (slopes[2] - slopes[1])
                if not max(abs(near - far), abs(bend)) <= allowed:
                    continue
                if may_be_flat and not slopes.any():
                    checked += 1
                    continue
                assert abs(float(gradient[index]) - near) <= 2 * allowed, (
                    f"the gradient of {name}{list(index)} is {gradient[index]}, but finite "
                    f"differences give {near}, for {self.arguments} and {self.cotangents}"
                )
                checked += 1
        return checked

    def compare(self, dtype: DType, device: str) -> None:
        """The gradients in `dtype` on `device`, with those of the same values in the widest."""
        varied = [
            n for n, v in self.arguments.items() if _is_floating(v) and n not in self.op.fixed
        ]
        narrow = self.arguments | {name: self.arguments[name].astype(dtype) for name in varied}
        wide = self.arguments | {name: narrow[name].astype(self.dtype) for name in varied}
        expected = self._gradients(wide, "cpu")
        results = self._results(narrow)
        if not all(np.isfinite(result).all() for result in results):
            return
        for name, found in self._gradients(narrow, device).items():
            assert (found.shape, found.dtype) == (narrow[name].shape, narrow[name].dtype), name
            reference = expected[name].astype(np.float64)
            fits = abs(reference) < float(ml_dtypes.finfo(found.dtype).max) / 8
            coarsest = min(found, *results, key=lambda array: array.itemsize)
            relative = _EPSILONS.get(coarsest.itemsize, 1e6) * _epsilon(found, *results)
            np.testing.assert_allclose(
                found.astype(np.float64)[fits],
                reference[fits],
                rtol=0,
                atol=relative * abs(reference[fits]).max(initial=1),
                err_msg=f"the gradient of {name} in {dtype} on {device}, for {narrow}",
            )

    def _results(self, arguments: Arguments) -> list[Array]:
        """The floating ones. A call with a complex result has no gradient, and so none."""
        results = [np.asarray(result) for result in as_tuple(self.op.call(arguments))]
        is_real = all(result.dtype.kind != "c" for result in results)
        return [result for result in results if is_real and result.dtype in FLOATS]

    def _gradients(self, arguments: Arguments, device: str) -> dict[str, Array]:
        def placed(value: Any) -> Any:
            return to_tensor(value, device) if isinstance(value, np.ndarray) else value

        operation = operation_of(self.op.function)
        assert operation
        try:
            pullback = Pullback(operation, tuple(map(placed, arguments.values())), len(arguments))
            gradients = zip(arguments, pullback(*map(placed, self.cotangents)), strict=True)
        except NotImplementedError as error:  # A step of a composition has no gradient.
            raise SkipTest(str(error)) from None
        return {
            n: to_array(g) for n, g in gradients if g is not None and _is_floating(arguments[n])
        }

    def _slopes(
        self, name: str, index: tuple[int, ...], step: float, epsilon: float
    ) -> tuple[Array, float]:
        """Over -2, -1, 1 and 2 steps, and what the rounding of the results may add to them."""
        values, slopes, moved_size = self.arguments[name], [], 0.0
        for steps in (-2, -1, 1, 2):
            moved = values.copy()
            moved[index] += steps * step
            change = 0.0
            after = self._results(self.arguments | {name: moved})
            for new, old, cotangent in zip(after, self.results, self.cotangents, strict=True):
                with np.errstate(all="ignore"):
                    change += float(np.vdot(np.float64(new) - np.float64(old), cotangent))
                moved_size += float(np.abs(np.float64(old)).sum()) + 1
            slopes.append(change / (float(moved[index]) - float(values[index])))
        return np.nan_to_num(
            slopes, posinf=np.nan, neginf=np.nan, nan=np.nan
        ), 4 * epsilon * moved_size / step
