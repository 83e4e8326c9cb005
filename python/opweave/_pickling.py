"""The pickle format. Stored pickles name `opweave._pickling.restore`, so it must stay here.

Version 1 is the dtype's name, the shape, the device, and the elements as row-major little-endian
bytes.
"""

import math
import pickle
from typing import Any

import numpy as np

from . import _core
from ._core import Tensor

VERSION = 1


def reduce(tensor: Tensor, protocol: int) -> tuple[Any, ...]:
    array = tensor.to_numpy()
    elements = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    # Protocol 5 can pass the memory on without another copy.
    data = pickle.PickleBuffer(elements.data) if protocol >= 5 else elements.tobytes()
    return restore, (VERSION, tensor.dtype.name, tensor.shape, tensor.device, data)


def restore(version: int, *fields: Any) -> Tensor:
    if version != VERSION:
        raise pickle.UnpicklingError(
            f"this tensor was pickled in format {version!r}, but this opweave reads only "
            f"format {VERSION}; upgrade opweave"
        )
    name, shape, device, data = fields
    dtype = np.dtype(name)
    elements = np.frombuffer(data, np.uint8)
    if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize != elements.size:
        raise pickle.UnpicklingError(f"{elements.size} bytes are not a {name} tensor of {shape}")
    copy = None if elements.flags.writeable else True
    return _core.asarray(elements.view(dtype).reshape(shape), device=device, copy=copy)
