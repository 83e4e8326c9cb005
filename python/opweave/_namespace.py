"""The parts of the Array API namespace that concern neither tensors nor dtypes."""

import itertools
import operator
from collections.abc import Sequence
from math import e, inf, nan, pi
from typing import Any, Final, SupportsIndex

from . import _core, _dtypes, cuda
from ._data_types import DType, isdtype

__all__ = [
    "__array_api_version__",
    "__array_namespace_info__",
    "broadcast_shapes",
    "e",
    "inf",
    "nan",
    "newaxis",
    "pi",
]

__array_api_version__: Final = "2025.12"
newaxis: Final = None

_MAX_DIMENSIONS = 64  # As in csrc/core/shape.h.
_NOT_IN_STANDARD = ("float16", "bfloat16")


def broadcast_shapes(*shapes: Sequence[SupportsIndex]) -> tuple[int, ...]:
    """Return the shape that tensors of these shapes broadcast to.

    >>> broadcast_shapes((2, 1), (3,))
    (2, 3)
    """
    reversed_shapes = [[*map(operator.index, shape)][::-1] for shape in shapes]
    result = []
    for lengths in itertools.zip_longest(*reversed_shapes, fillvalue=1):
        if min(lengths) < 0:
            raise ValueError(f"one of the shapes {shapes} has a negative length")
        if len(stretched := set(lengths) - {1}) > 1:
            raise ValueError(f"the shapes {shapes} do not broadcast together")
        result.append(max(stretched, default=1))
    return tuple(reversed(result))


class NamespaceInfo:
    """What opweave can do. Every device has the same dtypes."""

    def capabilities(self) -> dict[str, Any]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _MAX_DIMENSIONS,
        }

    def default_device(self) -> str:
        return "cpu"

    def devices(self) -> tuple[str, ...]:
        return ("cpu", *(f"cuda:{index}" for index in range(cuda.device_count())))

    def default_dtypes(self, *, device: str | None = None) -> dict[str, DType]:
        _check_device(device)
        return {
            "real floating": _dtypes.float64,
            "complex floating": _dtypes.complex128,
            "integral": _dtypes.int64,
            "indexing": _dtypes.int64,
        }

    def dtypes(
        self, *, device: str | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """Only those of the standard, which forbids listing others."""
        _check_device(device)
        named = {n: getattr(_dtypes, n) for n in _dtypes.__all__ if n not in _NOT_IN_STANDARD}
        return {n: dtype for n, dtype in named.items() if kind is None or isdtype(dtype, kind)}


def __array_namespace_info__() -> NamespaceInfo:
    """Return an object that tells opweave's capabilities, devices and dtypes."""
    return NamespaceInfo()


def _check_device(device: str | None) -> None:
    _core.empty(0, device=device)
