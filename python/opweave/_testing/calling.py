"""Calls an op with NumPy arrays, and checks what holds of a call whatever the op computes."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .._abi import operation_of
from .._core import Tensor
from .._operation import as_tuple
from .._outlines import DependsOnDataError, Outline, Outliner
from .accuracy import assert_equal
from .description import Arguments, Op, map_arrays
from .expected import Results
from .targets import to_array, to_tensor

REFUSALS = (ValueError, IndexError, OverflowError, ZeroDivisionError)


@contextmanager
def noting(label: str, arguments: Arguments) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"{label}; arguments: {arguments | map_arrays(np.shape, arguments)}")
        raise


def tensors_of(op: Op, arguments: Arguments, device: str) -> tuple[Tensor, ...]:
    tensors = map_arrays(lambda array: to_tensor(array, device), arguments)
    place = {n: device for n in op.named("Device") if arguments.get(n) or not tensors}
    returned = op.call(arguments | tensors | place)
    results = op.as_tuple(returned)
    assert isinstance(returned, tuple | Tensor) and all(isinstance(r, Tensor) for r in results)
    assert getattr(returned, "_fields", tuple(op.outputs)) == tuple(op.outputs)
    expected = device if tensors or place or "out" in arguments else "cpu"
    assert all(result.device.startswith(expected) for result in results), "on the wrong device"
    return results


def results_of(op: Op, arguments: Arguments, device: str) -> Results:
    return tuple(map(to_array, tensors_of(op, arguments, device)))


def check_out(op: Op, arguments: Arguments, device: str, expected: Results) -> None:
    """The same bits reach a strided `out`, and the memory between its elements stays."""
    memories = [to_tensor(np.ones((*array.shape, 2), array.dtype), device) for array in expected]
    outs = tuple(memory[..., 1] for memory in memories)
    returned = tensors_of(op, arguments | {"out": outs if len(outs) > 1 else outs[0]}, device)
    assert all(result is out for result, out in zip(returned, outs, strict=True))
    for written, array in zip(map(to_array, memories), expected, strict=True):
        assert_equal(written[..., 1], array, "change with `out`")
        assert np.all(written[..., 0] == 1), "the op wrote outside `out`"


def check_shape_rule(op: Op, arguments: Arguments, results: Results) -> None:
    operation = operation_of(op.function)
    if operation is None:  # A stand-in for the op.
        return
    outlines = map_arrays(lambda array: Outline(array.shape, array.dtype), arguments)
    bound = op.bind(**arguments)
    given = (
        (outlines if p.kind not in ("shape", "axes") else {}).get(p.name, bound[p.name])
        for p in operation.parameters
    )
    try:
        declared = as_tuple(Outliner().run(operation, tuple(given)))
    except DependsOnDataError:
        return
    found = tuple(Outline(result.shape, result.dtype) for result in results)
    assert found == declared, f"its shape rule gives {declared}, but it returns {found}"
