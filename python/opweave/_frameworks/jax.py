"""JAX arrays. JAX has no current stream, so DLPack orders its work with ours in both directions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import jax

from .. import _core
from .._core import Tensor
from .._operation import Operation
from .framework import Framework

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


class _Jax(Framework):
    name = "JAX"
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
                f"{name} takes concrete JAX arrays, not the tracers of jax.jit, jax.grad or "
                "jax.vmap; call it outside them, and use opweave.vjp for its gradient"
            )

    def next_seed(self, op: Operation) -> Any:
        raise TypeError(f"{op.name}: JAX has no generator of its own, so give the call a seed")

    def call(self, op: Operation, arguments: Sequence[Any], out: Any) -> Any:
        self.check_untracked(op.name, op.flattened(arguments))
        if out is not None:
            raise TypeError(f"{op.name}: JAX arrays are immutable, so there can be no `out`")
        return self.run(op, self.seeded(op, arguments))


def _device_of(arrays: Sequence[jax.Array]) -> Any:
    """As in JAX, an array that was not put on a device follows those that were."""
    deciding = [array for array in arrays if array.committed] or arrays[:1]
    devices = {device for array in deciding for device in array.devices()}
    if len(devices) > 1:
        names = " and ".join(sorted(map(str, devices)))
        raise ValueError(f"the JAX arrays are on {names}; move them to one with jax.device_put")
    return next(iter(devices), None)


def _narrowed(tensor: Tensor) -> Tensor:
    """In the dtype that JAX would give it, which unchecked would wrap or overflow in silence."""
    dtype = jax.dtypes.canonicalize_dtype(tensor.dtype)
    if dtype == tensor.dtype:
        return tensor
    narrow = _core.astype(tensor, dtype)
    is_lost = narrow != tensor if dtype.kind in "iu" else _core.isinf(narrow) != _core.isinf(tensor)
    if _core.any(is_lost):
        raise OverflowError(
            f"a result of dtype {tensor.dtype} does not fit {dtype}, to which JAX narrows it; "
            'call jax.config.update("jax_enable_x64", True)'
        )
    return narrow


FRAMEWORK = _Jax()
