"""Has XLA call a formula, its gradient or a native op, through the handler in csrc/xla."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from ... import _core
from ..._gradients import kernel_inputs
from ..._operation import Operation
from .steps import Staged

_HANDLER = "opweave"


def custom_call(staged: Staged, arrays: Sequence[Any]) -> Sequence[Any]:
    _register_handler()
    op, arguments = staged.op, staged.arguments(arrays)
    callees: Sequence[Operation] = [op]
    wanted = ""
    if staged.wanted is not None:
        arguments = tuple(kernel_inputs(op, arguments, staged.inputs(arrays)[len(arguments) :]))
        callees = op.gradient.kernels
        names = (op.parameters[number].name for number in staged.given_outputs)
        wanted = " ".join(str(op.gradient.outputs[name]) for name in names)
    # A digest keeps a rebuilt pack apart from its earlier build, here and in JAX's caches.
    target = f"{op.package}.{staged}" + (f" {op.digest}" if op.spec else "")
    _core._xla_add_target(target, op.name, tuple(callee.run for callee in callees))
    results = [jax.ShapeDtypeStruct(each.shape, each.dtype) for each in staged.outlines(arrays)]
    buffers = [each for each in op.flattened(arguments) if isinstance(each, jax.Array)]
    return jax.ffi.ffi_call(_HANDLER, results)(
        *buffers, target=target, arguments=_written(callees[0], arguments), wanted=wanted
    )


def _written(op: Operation, arguments: Sequence[Any]) -> str:
    given, is_traced = [], []
    for parameter, value in zip(op.parameters, arguments, strict=True):
        is_array = isinstance(value, jax.Array)
        is_traced.append(is_array and not parameter.is_array and parameter.kind != "counts")
        if parameter.kind == "tensors":
            value = [_core.empty((), dtype=item.dtype) for item in value]
        elif is_array:  # A stand-in, whose type the op checks.
            value = np.zeros((), value.dtype)[()] if is_traced[-1] else _core.empty(())
        given.append(value)
    return _core._xla_arguments(op.run, given, is_traced)


@functools.cache
def _register_handler() -> None:
    for platform, handler in _core._xla_handlers().items():
        jax.ffi.register_ffi_target(_HANDLER, handler, platform=platform)
