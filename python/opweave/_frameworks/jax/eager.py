"""Concrete JAX arrays. JAX has no current stream, so DLPack orders its work with ours."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import jax

from ... import _core
from ..._core import Tensor
from ..._operation import Operation
from ..framework import Framework, InPlace

# The JAX device of the call in progress. JAX can have many on the CPU, where opweave has one.
_home: ContextVar[Any] = ContextVar("home", default=None)


@dataclass(frozen=True)
class _OnCpuDevice:
    """A CPU tensor, offered as if it were on one of JAX's numbered CPU devices."""

    tensor: Tensor
    number: int

    def __dlpack__(self, **keywords: Any) -> Any:
        return self.tensor.__dlpack__(**keywords)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.tensor.__dlpack_device__()[0], self.number


class Eager(Framework):
    name = "JAX"
    in_place = InPlace.NEVER
    array_types = (jax.Array, jax.core.Tracer)

    def to_tensor(self, array: Any) -> Tensor:
        return _core.from_dlpack(array)

    def from_tensor(self, tensor: Tensor) -> Any:
        tensor, home = _narrowed(tensor), _home.get()
        if home is not None and home.platform == tensor.device == "cpu":
            return jax.dlpack.from_dlpack(_OnCpuDevice(tensor, home.local_hardware_id))
        return jax.dlpack.from_dlpack(tensor)

    @contextmanager
    def stream_of(self, arguments: Sequence[Any]) -> Iterator[None]:
        token = _home.set(_device_of([a for a in arguments if isinstance(a, jax.Array)]))
        try:
            yield
        finally:
            _home.reset(token)

    def check_untracked(self, name: str, values: Sequence[Any]) -> None:
        if any(isinstance(value, jax.core.Tracer) for value in values):
            raise TypeError(
                f"{name}: opweave's own derivatives take concrete JAX arrays, not the tracers of "
                "jax.jit, jax.grad or jax.vmap; inside those, use jax.grad, jax.vjp or jax.jvp"
            )

    def next_seed(self, op: Operation) -> Any:
        raise TypeError(f"{op.name}: JAX has no generator of its own, so give the call a seed")


def _device_of(arrays: Sequence[jax.Array]) -> Any:
    """As in JAX, an array that was not put on a device follows those that were."""
    deciding = [array for array in arrays if array.committed] or arrays[:1]
    devices = {device for array in deciding for device in array.devices()}
    if len(devices) > 1:
        names = " and ".join(sorted(map(str, devices)))
        raise ValueError(f"the JAX arrays are on {names}; move them to one with jax.device_put")
    return next(iter(devices), None)


def _narrowed(tensor: Tensor) -> Tensor:
    dtype = jax.dtypes.canonicalize_dtype(tensor.dtype)
    return tensor if dtype == tensor.dtype else _core.astype(tensor, dtype)
