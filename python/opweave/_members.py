"""Gives Tensor the members that are clearer in Python, and those that the spec asks for."""

import math
import sys
from types import FunctionType, ModuleType
from typing import Any

from . import _aliases, _numpy, _pickling, _printing, cuda
from ._core import Tensor

# Code written for an earlier revision of the standard runs on the latest.
_API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def _namespace(tensor: Tensor, /, *, api_version: str | None = None) -> ModuleType:
    """The module that has the Array API standard's functions for this tensor: opweave."""
    if api_version is not None and api_version not in _API_VERSIONS:
        known = ", ".join(_API_VERSIONS)
        raise ValueError(f"the Array API version must be one of {known}, not {api_version!r}")
    return sys.modules["opweave"]


def _item_size(tensor: Tensor) -> int:
    """The number of bytes in an element."""
    return tensor.dtype.itemsize


def _byte_count(tensor: Tensor) -> int:
    """The number of bytes in all the elements."""
    return tensor.size * tensor.dtype.itemsize


def _size_in_memory(tensor: Tensor) -> int:
    """Dask decides by `sys.getsizeof` which chunks to move and which to spill."""
    lengths = tensor.shape
    if tensor.device == "cpu":  # An axis that is broadcast takes no room.
        strides = tensor._numpy_view().strides
        lengths = tuple(n if step else min(n, 1) for n, step in zip(lengths, strides, strict=True))
    return object.__sizeof__(tensor) + math.prod(lengths) * tensor.dtype.itemsize


def _rounded(tensor: Tensor, ndigits: int | None = None, /) -> Any:
    """Round the only element to a Python number, as for the scalar that NumPy's `sum` gives."""
    return round(tensor.item(), ndigits)


_MEMBERS = {
    "__array_namespace__": _namespace,
    "__array__": _numpy.to_array,
    "__repr__": _printing.represent,
    "__str__": _printing.to_text,
    "__format__": _printing.format_tensor,
    "__reduce_ex__": _pickling.reduce,
    "__sizeof__": _size_in_memory,
    "__round__": _rounded,
    "itemsize": property(_item_size),
    "nbytes": property(_byte_count),
    "to_device": cuda._to_device,
    "to_numpy": _numpy.to_numpy,
    "tolist": _numpy.to_list,
}

for _name, _member in (vars(_aliases.Members) | _MEMBERS).items():
    if isinstance(_member, FunctionType) and _name not in _MEMBERS:  # For Python's own errors.
        _member.__module__, _member.__qualname__ = "opweave", f"Tensor.{_name}"
    if isinstance(_member, FunctionType | property):
        setattr(Tensor, _name, _member)
