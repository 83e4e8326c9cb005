"""What is checked of every op."""

import doctest
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from zlib import crc32

import numpy as np

from .. import _core, _dtypes
from .._abi import operation_of
from .._core import Tensor
from .._operation import as_tuple
from .._outlines import DependsOnDataError, Outline, Outliner
from .accuracy import assert_alike, assert_equal
from .comparison import compare
from .description import Arguments, Op, map_arrays
from .dtypes import DType
from .expected import Results, rounded_results
from .hard_rows import hard_calls
from .inputs import calls, contiguous_calls
from .targets import ISAS, quietly, running_on, to_array, to_tensor

_REFUSALS = (ValueError, OverflowError)


def matches_reference(op: Op, dtype: str, device: str) -> None:
    # On CUDA each layout costs a compilation, so one dtype of each op meets them all.
    is_thorough = device == "cpu" or dtype == op.dtypes[crc32(op.name.encode()) % len(op.dtypes)]
    tested = np.dtype(dtype)
    with quietly():
        for layout, arguments in (calls if is_thorough else contiguous_calls)(op, tested):
            with _noting(f"layout: {layout}", arguments):
                _check_call(op, tested, arguments, device, with_out=is_thorough)
        for kind, arguments in hard_calls(op, tested, across=is_thorough):
            with _noting(f"rows with {kind.name}", arguments):
                if results := _results_unless_refused(op, arguments, device):
                    compare(op, tested, arguments, results, kind)


def refuses(op: Op, dtype: str) -> None:
    _, arguments = next(calls(op, np.dtype(dtype)))
    try:
        _call(op, arguments, "cpu")
    except TypeError as error:
        taken = ", ".join(op.dtypes)
        assert str(error) == f"{op.name}: dtype {dtype} is not supported; it takes {taken}", error
    else:
        raise AssertionError(f"{op.name} takes {dtype}, which it does not list")


def has_signature(op: Op, expected: str) -> None:
    assert str(op.signature) == expected, f"the signature is {op.signature}, not {expected}"


def examples_run(op: Op, package: ModuleType) -> None:
    names = {**vars(_dtypes), **vars(_core), **vars(package)}
    text = op.function.__doc__ or ""
    examples = doctest.DocTestParser().get_doctest(text, names, op.name, None, 0)
    report: list[str] = []
    outcome = doctest.DocTestRunner(verbose=False).run(examples, out=report.append)
    assert outcome.attempted, "the built docstring has no examples"
    assert not outcome.failed, "".join(report)


@contextmanager
def _noting(label: str, arguments: Arguments) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"{label}; arguments: {arguments | map_arrays(np.shape, arguments)}")
        raise


def _check_call(op: Op, dtype: DType, arguments: Arguments, device: str, *, with_out: bool) -> None:
    if (results := _results_unless_refused(op, arguments, device)) is None:
        return
    if device == "cpu":
        _check_shape_rule(op, arguments, results)
    if op.leaves_unset:
        return compare(op, dtype, arguments, results)
    (_check_on_cpu if device == "cpu" else _check_on_cuda)(op, dtype, arguments, results)
    if with_out and "out" in op.signature.parameters:
        _check_out(op, arguments, device, results)


def _check_shape_rule(op: Op, arguments: Arguments, results: Results) -> None:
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


def _check_on_cpu(op: Op, dtype: DType, arguments: Arguments, results: Results) -> None:
    compare(op, dtype, arguments, results)
    for isa in ISAS:
        with running_on(isa):
            for actual, first in zip(_results(op, arguments, "cpu"), results, strict=True):
                assert_equal(actual, first, f"change with the instruction set {isa}")


def _check_on_cuda(op: Op, dtype: DType, arguments: Arguments, results: Results) -> None:
    if op.form == "map":
        for actual, on_cpu in zip(results, _results(op, arguments, "cpu"), strict=True):
            assert_alike(actual, on_cpu)
            assert_equal(actual, on_cpu, "differ from the CPU's")
    else:
        compare(op, dtype, arguments, results)


def _results_unless_refused(op: Op, arguments: Arguments, device: str) -> Results | None:
    """None if the op refuses the call, as its reference then must."""
    try:
        return _results(op, arguments, device)
    except _REFUSALS as error:
        refusal = error
    try:
        rounded_results(op, arguments)
    except _REFUSALS:
        return None
    judge = "reference" if op.reference else "definition"
    raise AssertionError(f"{op.name} refuses a call that its {judge} answers: {refusal}")


def _call(op: Op, arguments: Arguments, device: str) -> tuple[Tensor, ...]:
    tensors = map_arrays(lambda array: to_tensor(array, device), arguments)
    place = {} if tensors else dict.fromkeys(op.named("Device"), device)
    returned = op.call(arguments | tensors | place)
    results = op.as_tuple(returned)
    assert isinstance(returned, tuple | Tensor) and all(isinstance(r, Tensor) for r in results)
    assert getattr(returned, "_fields", tuple(op.outputs)) == tuple(op.outputs)
    expected = device if tensors or place or "out" in arguments else "cpu"
    assert all(result.device.startswith(expected) for result in results), "on the wrong device"
    return results


def _results(op: Op, arguments: Arguments, device: str) -> Results:
    return tuple(map(to_array, _call(op, arguments, device)))


def _check_out(op: Op, arguments: Arguments, device: str, expected: Results) -> None:
    """The same bits reach a strided `out`, and the memory between its elements stays."""
    memories = [to_tensor(np.ones((*array.shape, 2), array.dtype), device) for array in expected]
    outs = tuple(memory[..., 1] for memory in memories)
    returned = _call(op, arguments | {"out": outs if len(outs) > 1 else outs[0]}, device)
    assert all(result is out for result, out in zip(returned, outs, strict=True))
    for written, array in zip(map(to_array, memories), expected, strict=True):
        assert_equal(written[..., 1], array, "change with `out`")
        assert np.all(written[..., 0] == 1), "the op wrote outside `out`"
