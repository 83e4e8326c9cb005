"""The same-bits promise, for every formula in the spec."""

import dataclasses
import itertools

import numpy as np
import pytest

import opweave as ow
from opweave._described import OPS
from opweave._testing.accuracy import assert_equal
from opweave._testing.inputs import Layout, calls_in
from opweave._testing.targets import ISAS, running_on
from runtime_support import on_threads, scattered

# A random number does depend on its position. tests/language has the tests of those.
MAPS = [n for n, op in OPS.items() if op.form == "map" and op.promoted and not op.named("Seed")]
ROWS = [name for name, op in OPS.items() if op.form == "rows"]


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def results(op, arguments):
    returned = op.call(arguments)
    return [np.asarray(result) for result in (returned if len(op.outputs) > 1 else [returned])]


def assert_all_equal(actual, expected, complaint):
    for pair in zip(actual, expected, strict=True):
        assert_equal(*pair, complaint)


def assert_machine_does_not_matter(op, arguments):
    with on_threads(1):
        expected = results(op, arguments)
    for threads, isa in zip([2, 3, 7], itertools.cycle(ISAS)):
        with on_threads(threads), running_on(isa):
            assert_all_equal(results(op, arguments), expected, f"change on {threads} {isa} threads")


def with_arrays(arguments, change):
    return {
        name: change(value) if isinstance(value, np.ndarray) else value
        for name, value in arguments.items()
    }


@pytest.mark.parametrize("name", MAPS)
def test_an_element_does_not_depend_on_its_position_or_layout(name):
    op, rng = OPS[name], np.random.default_rng(0)
    order = rng.permutation(300)
    moves = {
        "order": lambda x: x[order],
        "offset": lambda x: x[3:-2],
        "length": lambda x: x[40:47],
        "rank": lambda x: x[5, ...],
        "transposition": lambda x: x.reshape(20, 15).T,
        "broadcasting": lambda x: np.broadcast_to(x[:9, None], (9, 33)),
    }
    for dtype in op.dtypes:
        arguments = next(calls_in(op, np.dtype(dtype), Layout((300,))))
        expected = results(op, arguments)
        for label, move in moves.items():
            actual = results(op, with_arrays(arguments, move))
            assert_all_equal(actual, map(move, expected), f"of {dtype} change with {label}")
        actual = results(op, with_arrays(arguments, lambda x: scattered(rng, x)))
        assert_all_equal(actual, expected, f"of {dtype} change with strides")


@pytest.mark.parametrize("name", MAPS)
def test_an_elementwise_op_does_not_depend_on_threads_or_instruction_set(name):
    op = OPS[name]
    # The generated tests try every dtype on every instruction set, with too little for threads.
    dtype = np.dtype(next(d for d in ["float32", "int32", *op.dtypes] if d in op.dtypes))
    arguments = next(calls_in(op, dtype, Layout((1013,))))
    copies = 700 // dtype.itemsize
    large = with_arrays(arguments, lambda x: np.tile(x, (copies, 1)))
    assert_machine_does_not_matter(op, large)


@pytest.mark.parametrize("name", ROWS)
@pytest.mark.parametrize("shape", [(120_007, 3), (599, 601), (3, 120_007)], ids=str)
def test_a_row_op_does_not_depend_on_threads_or_instruction_set(name, shape):
    op, seen = OPS[name], []
    dtype = np.dtype("float32" if "float32" in op.dtypes else op.dtypes[-1])
    # Near 1, neither a long product nor a long sum loses its low bits to an extreme.
    tame = dataclasses.replace(op, domain={dtype.name: (0.999, 1.001)})
    for arguments in calls_in(tame, dtype, Layout(shape)):
        if (axes := op.axes(arguments, 2)) and axes not in seen:
            seen.append(axes)
            assert_machine_does_not_matter(op, arguments)
    assert seen


@pytest.mark.parametrize("name", ROWS)
def test_a_row_op_does_not_depend_on_out(name):
    op, rng = OPS[name], np.random.default_rng(0)
    for arguments in calls_in(op, np.dtype(op.dtypes[-1]), Layout((70, 9, 5), view=np.transpose)):
        expected = results(op, arguments)
        for make in (np.empty_like, lambda x: scattered(rng, np.zeros_like(x))):
            outs = tuple(ow.asarray(make(array)) for array in expected)
            actual = results(op, arguments | {"out": outs if len(outs) > 1 else outs[0]})
            assert_all_equal(actual, expected, "change with `out`")


@pytest.mark.parametrize("name", ["sum", "prod", "max", "argmin", "any", "var", "logsumexp"])
@pytest.mark.parametrize("shape", [(7,), (4, 4), (50, 3), (2, 3, 40), (0, 5), (300, 70)])
@pytest.mark.parametrize("order", "CF")
def test_a_reduction_does_not_depend_on_keepdims(name, shape, order):
    x = ow.asarray(np.asarray(np.random.default_rng(0).standard_normal(shape), order=order))
    dropped, kept = (np.asarray(getattr(ow, name)(x, axis=-1, keepdims=k)) for k in (False, True))
    np.testing.assert_array_equal(dropped, kept[..., 0], strict=True)
