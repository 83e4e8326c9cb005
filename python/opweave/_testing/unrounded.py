"""Arrays that pass from call to call with more digits than their dtypes have."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .description import Arguments
from .dtypes import Array, DType


@dataclass(frozen=True)
class Unrounded:
    """Stands for an array of `dtype`, with the digits that rounding to it would lose."""

    values: Array
    dtype: DType

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape)

    @property
    def size(self) -> int:
        return self.values.size

    @property
    def ndim(self) -> int:
        return self.values.ndim

    def astype(self, dtype: DType, copy: bool = True) -> Array:
        return self.values.astype(dtype, copy=copy)

    def __array__(self, dtype: DType | None = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype, copy=copy)


def each_unrounded(function: Callable[[Unrounded], Any], arguments: Arguments) -> Arguments:
    """Only the arguments that are or list such arrays, with `function` applied to each of those."""

    def changed(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(changed, value))
        return function(value) if isinstance(value, Unrounded) else value

    def holds_one(value: Any) -> bool:
        return any(map(holds_one, value)) if isinstance(value, list) else type(value) is Unrounded

    return {name: changed(value) for name, value in arguments.items() if holds_one(value)}
