"""The pickle format. Stored pickles name `opweave._pickling.restore`, so it must stay here.

Version 1 is the dtype's name, the shape, and the elements as row-major little-endian bytes.
"""

import math
import pickle
from typing import Any

import numpy as np

from . import _core
from ._core import Tensor

VERSION = 1


def reduce(tensor: Tensor, protocol: int) -> tuple[Any, ...]:
    elements = np.ascontiguousarray(tensor._numpy_view()).reshape(-1).view(np.uint8)
    # Protocol 5 can pass the memory on without another copy.
    data = pickle.PickleBuffer(elements.data) if protocol >= 5 else elements.tobytes()
    return restore, (VERSION, tensor.dtype.name, tensor.shape, data)


def restore(version: int, *fields: Any) -> Tensor:
    if version != VERSION:
        raise pickle.UnpicklingError(
            f"this tensor was pickled in format {version!r}, but this opweave reads only "
            f"format {VERSION}; upgrade opweave"
        )
    name, shape, data = fields
    dtype = np.dtype(name)
    elements = np.frombuffer(data, np.uint8)
    if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize != elements.size:
        raise pickle.UnpicklingError(f"{elements.size} bytes are not a {name} tensor of {shape}")
    return _core.asarray(elements.view(dtype).reshape(shape), copy=not elements.flags.writeable)
