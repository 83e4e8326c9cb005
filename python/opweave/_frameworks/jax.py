"""JAX arrays. JAX has no current stream, so DLPack orders its work with ours in both directions."""

from collections.abc import Sequence
from typing import Any

import jax

from .. import _core
from .._core import Tensor
from .._operation import Operation
from .framework import Framework


class _Jax(Framework):
    name = "JAX"
    array_types = (jax.Array, jax.core.Tracer)

    def to_tensor(self, array: Any) -> Tensor:
        return _core.from_dlpack(array)

    def from_tensor(self, tensor: Tensor) -> Any:
        return jax.dlpack.from_dlpack(tensor)

    def check_untracked(self, op: Operation, values: Sequence[Any]) -> None:
        if any(isinstance(value, jax.core.Tracer) for value in values):
            raise TypeError(
                f"{op.name} takes concrete JAX arrays, not the tracers of jax.jit, jax.grad or "
                "jax.vmap; call it outside them, and use opweave.vjp for its gradient"
            )

    def call(self, op: Operation, arguments: Sequence[Any], out: Any) -> Any:
        self.check_untracked(op, arguments)
        if out is not None:
            raise TypeError(f"{op.name}: JAX arrays are immutable, so there can be no `out`")
        return self.run(op, arguments)


FRAMEWORK = _Jax()
