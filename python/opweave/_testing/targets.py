"""Where a generated test runs: on each instruction set that this machine has, and on CUDA."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np

from .. import _core, cuda
from .._core import Tensor
from .dtypes import Array

ISAS: list[str] = _core._runtime_info()["available_isas"]
TARGETS = ["cpu"] + ["cuda"] * (cuda.device_count() > 0)


@contextmanager
def running_on(target: str) -> Iterator[str]:
    """Select the target's instruction set, if it is one, and give its device."""
    before = _core._runtime_info()["isa"]
    _core._select_isa(target if target in ISAS else before)
    try:
        yield "cpu" if target in ISAS else target
    finally:
        _core._select_isa(before)


@contextmanager
def quietly() -> Iterator[None]:
    """References meet infinities, NaN and empty rows on purpose."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


def to_tensor(array: Array, device: str) -> Tensor:
    """The array on `device` with the same strides, which `to_device` would not keep."""
    if device == "cpu" or array.size == 0:
        return _core.asarray(array, device=device)
    low, high = np.lib.array_utils.byte_bounds(array)
    span = {"version": 3, "typestr": "|u1", "shape": (high - low,), "data": (low, True)}
    memory = _core.asarray(SimpleNamespace(__array_interface__=span), device=device)
    interface = memory.__cuda_array_interface__
    interface |= {
        "typestr": array.dtype.str,
        "shape": array.shape,
        "strides": array.strides,
        "data": (interface["data"][0] + array.ctypes.data - low, not array.flags.writeable),
    }
    return _core.asarray(SimpleNamespace(__cuda_array_interface__=interface, memory=memory))


def to_array(tensor: Tensor) -> Array:
    return np.asarray(tensor.to_device("cpu"))
