"""What is checked of every op."""

import doctest
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from .. import _core, _dtypes
from .._core import Tensor
from .accuracy import assert_equal, assert_within
from .inputs import Arguments, Array, DType, Op, calls, is_exact
from .targets import running_on, to_array, to_tensor


def matches_reference(op: Op, dtype: str, target: str) -> None:
    has_out = "out" in inspect.signature(op.function).parameters
    with running_on(target) as device, np.errstate(all="ignore"):
        for layout, arguments in calls(op, np.dtype(dtype)):
            try:
                result = to_array(_call_op(op, arguments, device))
                _compare(op, np.dtype(dtype), arguments, result)
                if has_out:
                    _check_out(op, arguments, device, result)
                if device != "cpu" and _is_elementwise(op, arguments, result):
                    assert_equal(result, to_array(_call_op(op, arguments, "cpu")))
            except Exception as error:
                shown = {
                    name: value.shape if isinstance(value, np.ndarray) else value
                    for name, value in arguments.items()
                }
                error.add_note(f"layout: {layout}; arguments: {shown}")
                raise


def refuses(op: Op, dtype: str) -> None:
    _, arguments = next(calls(op, np.dtype(dtype)))
    try:
        _call_op(op, arguments, "cpu")
    except TypeError as error:
        name, taken = op.function.__name__, ", ".join(op.dtypes)
        assert str(error) == f"{name}: dtype {dtype} is not supported; it takes {taken}", error
    else:
        raise AssertionError(f"{op.function.__name__} takes {dtype}, which it does not list")


def has_signature(op: Op, expected: str) -> None:
    actual = str(inspect.signature(op.function))
    assert actual == expected, f"the signature is {actual}, not {expected}"


def examples_run(op: Op, package: ModuleType) -> None:
    names = {**vars(_dtypes), **vars(_core), **vars(package)}
    text = op.function.__doc__ or ""
    examples = doctest.DocTestParser().get_doctest(text, names, op.function.__name__, None, 0)
    report: list[str] = []
    outcome = doctest.DocTestRunner(verbose=False).run(examples, out=report.append)
    assert outcome.attempted, "the built docstring has no examples"
    assert not outcome.failed, "".join(report)


def _call(function: Callable[..., Any], op: Op, arguments: Arguments, **extra: Any) -> Any:
    by_position = [
        name
        for name, parameter in inspect.signature(op.function).parameters.items()
        if parameter.kind == parameter.POSITIONAL_ONLY and name in arguments
    ]
    keywords = {name: value for name, value in arguments.items() if name not in by_position}
    return function(*(arguments[name] for name in by_position), **keywords, **extra)


def _call_op(op: Op, arguments: Arguments, device: str, **extra: Any) -> Tensor:
    tensors = {
        name: to_tensor(value, device)
        for name, value in arguments.items()
        if isinstance(value, np.ndarray)
    }
    place = {} if tensors else dict.fromkeys(op.named("Device"), device)
    result = _call(op.function, op, {**arguments, **tensors, **place}, **extra)
    assert isinstance(result, Tensor)
    expected = device if tensors or place or "out" in extra else "cpu"
    assert result.device.startswith(expected), f"the result is on {result.device}"
    return result


def _is_elementwise(op: Op, arguments: Arguments, result: Array) -> bool:
    return all(np.size(arguments[name]) <= result.size for name in op.named("operand"))


def _compare(op: Op, dtype: DType, arguments: Arguments, actual: Array) -> None:
    # A number that is an operand has the dtype under test.
    numbers = [name for name in op.named("operand") if not isinstance(arguments[name], np.ndarray)]
    arguments = {**arguments, **{name: np.array(arguments[name], dtype) for name in numbers}}

    def reference(precision: Callable[[DType], Any]) -> Array:
        operands = {name: arguments[name].astype(precision(dtype)) for name in op.named("operand")}
        if operands and "dtype" in arguments and not op.is_required("dtype"):
            operands["dtype"] = precision(np.dtype(arguments["dtype"]))
        return np.asarray(_call(op.reference, op, {**arguments, **operands}))

    plain = reference(lambda dtype: dtype)
    assert (actual.shape, actual.dtype) == (plain.shape, plain.dtype), (
        f"got {actual.dtype} {actual.shape}, expected {plain.dtype} {plain.shape}"
    )
    ulps = op.tolerance.get(dtype.name, 0)
    if ulps and not is_exact(actual.dtype):
        assert_within(actual, reference(_wider).astype(_wider(actual.dtype)), ulps)
    else:
        assert_equal(actual, reference(_computed_as).astype(actual.dtype))


def _computed_as(dtype: DType) -> Any:
    return np.float32 if not is_exact(dtype) and dtype.itemsize == 2 else dtype


def _wider(dtype: DType) -> Any:
    if dtype.kind == "c":
        return np.clongdouble
    return dtype if is_exact(dtype) else np.longdouble if dtype.itemsize == 8 else np.float64


def _check_out(op: Op, arguments: Arguments, device: str, expected: Array) -> None:
    """The same bits reach a strided `out`, and the memory between its elements stays."""
    memory = to_tensor(np.ones((*expected.shape, 2), expected.dtype), device)
    out = memory[..., 1]
    assert _call_op(op, arguments, device, out=out) is out
    written = to_array(memory)
    assert_equal(written[..., 1], expected)
    assert np.all(written[..., 0] == 1), "the op wrote outside `out`"
