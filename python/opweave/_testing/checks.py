"""What is checked of every op."""

import doctest
import math
from importlib import import_module
from types import ModuleType
from zlib import crc32

import numpy as np

from .. import _core, _dtypes
from .accuracy import assert_alike, assert_equal
from .calling import REFUSALS, check_out, check_shape_rule, noting, results_of, tensors_of
from .comparison import compare
from .definitions import has_assertion
from .description import Arguments, Op
from .dtypes import DType
from .expected import Results, fails_assertion, rounded_results
from .hard_rows import hard_calls
from .indexed import checks as indexed
from .inputs import calls, contiguous_calls
from .targets import ISAS, quietly, running_on


def matches_reference(op: Op, dtype: str, device: str) -> None:
    if op.form == "indexed":
        return indexed.matches_reference(op, np.dtype(dtype), device)
    # On CUDA each layout costs a compilation, so one dtype of each op meets them all.
    is_thorough = device == "cpu" or dtype == op.dtypes[crc32(op.name.encode()) % len(op.dtypes)]
    tested = np.dtype(dtype)
    with quietly():
        is_answered = False
        for layout, arguments in (calls if is_thorough else contiguous_calls)(op, tested):
            with noting(f"layout: {layout}", arguments):
                is_answered |= _check_call(op, tested, arguments, device, with_out=is_thorough)
        may_refuse_all = (op.compose and is_thorough) or (op.formula and has_assertion(op, tested))
        assert is_answered or not may_refuse_all, (
            f"{op.name} refuses every call that was tried; give it `samples` that it takes"
        )
        for kind, arguments in hard_calls(op, tested, across=is_thorough):
            with noting(f"rows with {kind.name}", arguments):
                if results := _results_unless_refused(op, tested, arguments, device):
                    compare(op, tested, arguments, results, kind)


def refuses(op: Op, dtype: str) -> None:
    if op.form == "indexed":
        arguments = indexed.call_in(op, np.dtype(dtype))
    else:
        _, arguments = next(calls(op, np.dtype(dtype)))
    try:
        tensors_of(op, arguments, "cpu")
    except TypeError as error:
        taken = ", ".join(op.dtypes)
        assert str(error) == f"{op.name}: dtype {dtype} is not supported; it takes {taken}", error
    else:
        raise AssertionError(f"{op.name} takes {dtype}, which it does not list")


def has_signature(op: Op, expected: str) -> None:
    assert str(op.signature) == expected, f"the signature is {op.signature}, not {expected}"


def examples_run(op: Op, package: ModuleType) -> None:
    namespaces = {name.rpartition(".")[0] for name in vars(_core)} - {""}
    modules = {name: import_module(f"opweave.{name}") for name in namespaces}
    constants = {"inf": math.inf, "nan": math.nan, "pi": math.pi}
    names = {**constants, **vars(_dtypes), **vars(_core), **modules, **vars(package)}
    text = op.function.__doc__ or ""
    examples = doctest.DocTestParser().get_doctest(text, names, op.name, None, 0)
    report: list[str] = []
    outcome = doctest.DocTestRunner(verbose=False).run(examples, out=report.append)
    assert outcome.attempted, "the built docstring has no examples"
    assert not outcome.failed, "".join(report)


def _check_call(op: Op, dtype: DType, arguments: Arguments, device: str, *, with_out: bool) -> bool:
    """Return whether the op has answered it."""
    if (results := _results_unless_refused(op, dtype, arguments, device)) is None:
        return False
    if device == "cpu":
        check_shape_rule(op, arguments, results)
    if op.leaves_unset:
        compare(op, dtype, arguments, results)
        return True
    (_check_on_cpu if device == "cpu" else _check_on_cuda)(op, dtype, arguments, results)
    if with_out and "out" in op.signature.parameters:
        check_out(op, arguments, device, results)
    # A formula's `assert` lets any call with no elements pass.
    return not op.formula or any(result.size for result in results)


def _check_on_cpu(op: Op, dtype: DType, arguments: Arguments, results: Results) -> None:
    compare(op, dtype, arguments, results)
    for isa in ISAS:
        with running_on(isa):
            for actual, first in zip(results_of(op, arguments, "cpu"), results, strict=True):
                assert_equal(actual, first, f"change with the instruction set {isa}")


def _check_on_cuda(op: Op, dtype: DType, arguments: Arguments, results: Results) -> None:
    if op.form == "map":
        for actual, on_cpu in zip(results, results_of(op, arguments, "cpu"), strict=True):
            assert_alike(actual, on_cpu)
            assert_equal(actual, on_cpu, "differ from the CPU's")
    else:
        compare(op, dtype, arguments, results)


def _results_unless_refused(
    op: Op, dtype: DType, arguments: Arguments, device: str
) -> Results | None:
    """None if the op refuses the call, as its reference or an `assert` then must."""
    is_ruled_out = fails_assertion(op, dtype, arguments)
    try:
        results = results_of(op, arguments, device)
    except REFUSALS as error:
        refusal = error
    else:
        assert not is_ruled_out, f"{op.name} answers a call that fails an `assert`"
        return results
    if is_ruled_out:
        return None
    try:
        rounded_results(op, arguments)
    except REFUSALS:
        return None
    judge = "reference" if op.reference else "definition"
    raise AssertionError(f"{op.name} refuses a call that its {judge} answers: {refusal}")
