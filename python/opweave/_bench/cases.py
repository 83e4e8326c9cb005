"""The calls that are timed, made from an op's description alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from inspect import BoundArguments
from typing import Any

import numpy as np

from .. import _core
from .._testing.comparison import compare
from .._testing.description import Arguments, Op, map_arrays
from .._testing.dtypes import DType, is_exact
from .._testing.inputs import Layout, calls_in
from .._testing.values import Shape

# NumPy is slow to make a NaN or an infinity, so the first range that leads to neither is used.
_FLOAT_RANGES = [(-4.0, 4.0), (0.1, 4.0), (0.99, 1.01), (-0.9, 0.9), (1.1, 4.0)]
# Each can be a divisor, an exponent or a shift.
_INTEGER_RANGE = (1.0, 7.0)


@dataclass(frozen=True)
class Case:
    op: Op
    dtype: DType
    arguments: Arguments

    @property
    def label(self) -> str:
        axes = (f" {name}={self.arguments[name]}" for name in _axis_names(self.op, self.arguments))
        return self.op.name + "".join(axes)

    def ours(self) -> Callable[[], Any]:
        """With operands that opweave allocated, as the reference has NumPy's."""
        return self._bound(self.op.function, partial(_core.asarray, copy=True))

    def reference(self) -> Callable[[], Any]:
        assert self.op.reference is not None
        return self._bound(self.op.reference, np.asarray)

    def check(self) -> None:
        """Raise AssertionError unless the op is as near its reference as its entry says."""
        compare(self.op, self.dtype, self.arguments, self._arrays(self.ours()()))

    def is_finite(self) -> bool:
        return all(np.isfinite(array).all() for array in self._arrays(self.reference()()))

    def _arrays(self, returned: Any) -> tuple[Any, ...]:
        return tuple(map(np.asarray, self.op.as_tuple(returned)))

    def _bound(self, function: Callable[..., Any], load: Callable[..., Any]) -> Callable[[], Any]:
        values: Any = self.op.bind(**self.arguments) | map_arrays(load, self.arguments)
        if function is self.op.reference:
            return partial(function, *values.values())
        call = BoundArguments(self.op.signature, values)
        return partial(function, *call.args, **call.kwargs)


def cases(op: Op, dtype: DType, shape: Shape) -> list[Case]:
    """One for each axis that the op can work along, with every optional argument given."""
    if dtype.name in op.domain:
        return list(_cases(op, dtype, shape))
    ranges = [_INTEGER_RANGE] if is_exact(dtype) else _FLOAT_RANGES

    def within(bounds: tuple[float, float]) -> list[Case]:
        return list(_cases(replace(op, domain={dtype.name: bounds}), dtype, shape))

    finite = (tried for tried in map(within, ranges) if all(case.is_finite() for case in tried))
    return next(finite, None) or within(ranges[0])


def _cases(op: Op, dtype: DType, shape: Shape) -> Iterator[Case]:
    seen = []
    for arguments in calls_in(op, dtype, Layout(shape)):
        axes = [arguments[name] for name in _axis_names(op, arguments)]
        if axes not in seen and not any(isinstance(axis, tuple) for axis in axes):
            seen.append(axes)
            yield Case(op, dtype, arguments)


def _axis_names(op: Op, arguments: Arguments) -> list[str]:
    return [name for name in op.named("Axis", "Axes") if name in arguments]
