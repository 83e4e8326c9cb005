"""Runs a call on concrete arrays at once, and hands any other to JAX as primitives."""

from collections.abc import Sequence
from typing import Any

import jax

from ..._operation import Operation, as_tuple
from . import arrays
from .eager import Eager
from .primitives import CALLS


class _Jax(Eager):
    def call(self, op: Operation, arguments: Sequence[Any], out: Any) -> Any:
        if out is not None:
            raise TypeError(f"{op.name}: JAX arrays are immutable, so there can be no `out`")
        given = arrays.with_seeds_of_keys(op, self.seeded(op, arguments))
        given = arrays.with_weak_types_promoted(op, given)
        if not any(map(_needs_xla, op.flattened(given))):
            return self.run(op, arrays.with_numbers_read(op, given))
        narrows = not jax.enable_x64.value
        with jax.enable_x64():
            results = as_tuple(CALLS.run(op, given, narrows=narrows))
            if narrows:
                results = tuple(map(arrays.narrowed, results))
        return results if op.returns_tuple else results[0]


def _needs_xla(value: object) -> bool:
    if isinstance(value, jax.core.Tracer):
        return True
    return isinstance(value, jax.Array) and len(value.sharding.device_set) > 1


FRAMEWORK = _Jax()
