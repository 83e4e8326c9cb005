"""CuPy arrays."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cupy

from .. import _core, cuda
from .._core import Tensor
from .framework import Framework


class _CuPy(Framework):
    name = "CuPy"
    array_types = (cupy.ndarray,)

    def to_tensor(self, array: Any) -> Tensor:
        return _core.asarray(array)

    def from_tensor(self, tensor: Tensor) -> Any:
        return cupy.from_dlpack(tensor)

    @contextmanager
    def stream_of(self, arguments: Sequence[Any]) -> Iterator[None]:
        device = next(a.device for a in arguments if isinstance(a, cupy.ndarray))
        with cupy.cuda.Device(device.id):
            stream = cupy.cuda.get_current_stream()
            # We cannot use a thread's own default stream. DLPack orders it with the legacy one.
            handle = 0 if stream.ptr == cuda._PER_THREAD_STREAM else stream.ptr
            with cuda.Stream(f"cuda:{device.id}", handle=handle):
                yield


FRAMEWORK = _CuPy()
