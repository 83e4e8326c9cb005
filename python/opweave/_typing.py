"""What the ops accept, for the stubs."""

from collections.abc import Sequence
from types import EllipsisType
from typing import Any, Protocol, SupportsIndex, TypeAlias

import numpy as np

from ._core import Tensor

TensorLike: TypeAlias = Tensor | np.ndarray[Any, Any]
OperandLike: TypeAlias = TensorLike | np.generic | complex
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | TensorLike
AxesLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
AxisPairsLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex | Sequence[SupportsIndex]]
SeedLike: TypeAlias = SupportsIndex | TensorLike | None
DTypeLike: TypeAlias = np.dtype[Any] | type | str
IndexItem: TypeAlias = SupportsIndex | slice | EllipsisType | TensorLike | Sequence[Any] | None
Index: TypeAlias = IndexItem | tuple[IndexItem, ...]


class Array(Protocol):
    """Of any kind that an op takes."""

    @property
    def shape(self) -> Any: ...
    @property
    def dtype(self) -> Any: ...


class ForeignDType(Protocol):
    """PyTorch's. The other libraries use NumPy's."""

    @property
    def is_floating_point(self) -> bool: ...
