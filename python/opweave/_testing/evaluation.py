"""Lets NumPy evaluate a formula, for an op that gives no `reference`."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .inputs import Array


class Evaluation:
    """The parts of the formula language that depend on the call: its shape, axis and dtype."""

    def __init__(
        self,
        operands: Sequence[Array],
        axis: Any = -1,
        shape: tuple[int, ...] = (),
        keepdims: bool = False,
        dtype: Any = None,
    ) -> None:
        self.shape = np.broadcast_shapes(shape, *(operand.shape for operand in operands))
        self.dtype = np.result_type(*operands) if dtype is None else np.dtype(dtype)
        self._axis = axis
        self._keepdims = keepdims
        self._result_dtype = dtype
        self._reduced = False

    def load(self, value: Any) -> Array:
        return np.broadcast_to(np.asarray(value).astype(self.dtype), self.shape)

    def astype(self, value: Any, dtype: Any) -> Array:
        array = np.asarray(value)
        if np.dtype(dtype).kind not in "iu" or array.dtype.kind in "biu":
            return array.astype(dtype)
        limits = np.iinfo(dtype)
        wide = np.nan_to_num(array.astype(np.longdouble))
        return np.asarray(np.clip(wide, limits.min, limits.max)).astype(dtype)

    def sum(self, value: Any) -> Any:
        self._reduced = True
        return np.sum(np.broadcast_to(value, self.shape), axis=self._axis, keepdims=True)

    def count(self) -> int:
        return int(np.prod(np.array(self.shape, int)[self._axes()]))

    def inline(self, reference: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        parameters = inspect.signature(reference).parameters
        if "axis" not in parameters:
            return reference(*arguments, **keywords)
        self._reduced = True
        return np.expand_dims(reference(*arguments, **keywords, axis=self._axis), self._axes())

    def finish(self, value: Any) -> Array:
        result = np.asarray(value, self._result_dtype)
        if not self._reduced:
            return np.broadcast_to(result, self.shape)
        return result if self._keepdims else result.squeeze(tuple(self._axes()))

    def _axes(self) -> list[int]:
        every = list(range(len(self.shape)))
        return every if self._axis is None else [every[i] for i in np.ravel(self._axis)]
