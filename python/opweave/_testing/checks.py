"""What is checked of every op."""

import doctest
import warnings
from dataclasses import replace
from types import ModuleType
from zlib import crc32

import numpy as np

from .. import _core, _dtypes
from .._core import Tensor
from .accuracy import assert_equal, assert_none, differs, has_wrong_zero, measure
from .description import Arguments, Op, map_arrays
from .dtypes import Array, DType, is_exact, wider
from .expected import Results, precise_results, rounded_results
from .inputs import calls, contiguous_calls, row_length
from .targets import ISAS, running_on, to_array, to_tensor

# The relative error granted to a reference that has no more precision than a float64 result.
_REFERENCE_ERROR = 1e-12


def matches_reference(op: Op, dtype: str, device: str) -> None:
    # On CUDA each layout costs a compilation, so one dtype of each op meets them all.
    is_thorough = device == "cpu" or dtype == op.dtypes[crc32(op.name.encode()) % len(op.dtypes)]
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # NumPy warns of an empty row's mean.
        for layout, arguments in (calls if is_thorough else contiguous_calls)(op, np.dtype(dtype)):
            try:
                if op.needs_elements and row_length(op, arguments) == 0:
                    _refuses_empty_rows(op, arguments, device)
                    continue
                results = _results(op, arguments, device)
                if op.leaves_unset:
                    compare(op, np.dtype(dtype), arguments, results)
                    continue
                check = _check_on_cpu if device == "cpu" else _check_on_cuda
                check(op, np.dtype(dtype), arguments, results)
                if is_thorough and "out" in op.signature.parameters:
                    _check_out(op, arguments, device, results)
            except Exception as error:
                shown = arguments | map_arrays(np.shape, arguments)
                error.add_note(f"layout: {layout}; arguments: {shown}")
                raise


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


def _check_on_cpu(op: Op, dtype: DType, arguments: Arguments, results: Results) -> None:
    compare(op, dtype, arguments, results)
    for isa in ISAS:
        with running_on(isa):
            for actual, first in zip(_results(op, arguments, "cpu"), results, strict=True):
                assert_equal(actual, first, f"change with the instruction set {isa}")


def _check_on_cuda(op: Op, dtype: DType, arguments: Arguments, results: Results) -> None:
    if op.form == "map":
        for actual, on_cpu in zip(results, _results(op, arguments, "cpu"), strict=True):
            _assert_alike(actual, on_cpu)
            assert_equal(actual, on_cpu, "differ from the CPU's")
    else:
        compare(op, dtype, arguments, results)


def _refuses_empty_rows(op: Op, arguments: Arguments, device: str) -> None:
    try:
        results = _call(op, arguments, device)
    except ValueError:
        return
    assert not any(result.size for result in results), f"{op.name} takes an empty row"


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


def _assert_alike(actual: Array, expected: Array) -> None:
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), (
        f"got {actual.dtype} {actual.shape}, expected {expected.dtype} {expected.shape}"
    )


def compare(op: Op, dtype: DType, arguments: Arguments, results: Results) -> None:
    """Hold the `results` of a call to the op's reference and bound."""
    try:
        rounded = rounded_results(op, arguments)
    except ValueError:
        if op.form == "rows" and op.reference and row_length(op, arguments) == 0:
            return  # The reference takes a maximum on the way, and so has no answer.
        raise
    if op.promoted and arguments.get("dtype") is not None:
        dtype = np.dtype(arguments["dtype"]) if op.formula else dtype
    is_bounded = op.tolerance.get(dtype.name)
    precise = precise_results(op, arguments) if is_bounded else rounded
    for output in zip(results, rounded, precise, strict=True):
        _compare_output(op, dtype, *output)


def _compare_output(op: Op, dtype: DType, actual: Array, rounded: Array, precise: Array) -> None:
    _assert_alike(actual, rounded)
    if op.leaves_unset:
        return
    bound = op.bound(dtype, actual.dtype)
    # The sign of a row's zero can depend on the order of its terms.
    is_signed = op.form == "map" and not bound.absolute
    if is_exact(actual.dtype) or not bound:
        wrong = differs(actual, rounded)
        wrong &= op.form != "rows" or actual != rounded
        hint = "" if is_exact(actual.dtype) else "; an op that rounds its own way needs `tolerance`"
        assert_none(wrong, actual, rounded, f"differ{hint}")
        return

    def breaks_bound(truth: Array) -> Array:
        is_coarse = truth.real.dtype == np.float64 != wider(actual.real.dtype)
        allowed = replace(bound, relative=bound.relative + is_coarse * _REFERENCE_ERROR)
        is_far = measure(actual, truth).share_of(allowed) > 1
        return np.asarray(is_far | (is_signed & has_wrong_zero(actual, truth)))

    wrong = breaks_bound(precise)
    if op.reference is None and wrong.any():
        # In its own precision, a definition may overflow or cancel on the way.
        wrong = wrong & breaks_bound(rounded)
    assert_none(wrong, actual, precise, f"are not {bound}")


def _check_out(op: Op, arguments: Arguments, device: str, expected: Results) -> None:
    """The same bits reach a strided `out`, and the memory between its elements stays."""
    memories = [to_tensor(np.ones((*array.shape, 2), array.dtype), device) for array in expected]
    outs = tuple(memory[..., 1] for memory in memories)
    returned = _call(op, arguments | {"out": outs if len(outs) > 1 else outs[0]}, device)
    assert all(result is out for result, out in zip(returned, outs, strict=True))
    for written, array in zip(map(to_array, memories), expected, strict=True):
        assert_equal(written[..., 1], array, "change with `out`")
        assert np.all(written[..., 0] == 1), "the op wrote outside `out`"
