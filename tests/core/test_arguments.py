"""Bad calls raise an error that names the op and the cause, and leave `out` untouched."""

import inspect
import operator

import numpy as np
import pytest
from numpy.exceptions import AxisError

import opweave as ow
from opweave import asarray as A
from runtime_support import assert_same

X = ow.ones((2, 3))
HUGE = ow.broadcast_to(A(1.0), (2**28, 2**28))


def call(name, *arguments, **keywords):
    return name, arguments, keywords


BAD_CALLS = [
    (call("zeros", (2, -1)), ValueError, r"\(2, -1\) has a negative"),
    (call("zeros", (2**32, 2**32)), ValueError, "too large"),
    (call("zeros", (0, 2**62, 2**62)), ValueError, "too large"),
    (call("zeros", 2**64), OverflowError, "out of range"),
    (call("zeros", (1,) * 65), ValueError, "at most 64"),
    (call("zeros", 2.0), TypeError, "'shape'.*float"),
    (call("zeros", None), TypeError, "'shape'"),
    (call("zeros", (2, True)), TypeError, "integer, not True"),
    (call("zeros", [[2]]), TypeError, "integer"),
    (call("zeros", A([2.0])), TypeError, "float64"),
    (call("zeros", A([[2]])), ValueError, "1-D"),
    (call("zeros", [A([2, 3])]), ValueError, "one element"),
    (call("zeros", (2, 3), dtype="float128"), TypeError, "float128.*bfloat16"),
    (call("zeros", (2, 3), dtype="flaot32"), TypeError, "flaot32"),
    (call("zeros", (2, 3), dtype=">f8"), TypeError, "dtypes"),
    (call("zeros", (2, 3), dtype=X), TypeError, "dtypes"),
    (call("zeros", (2, 3), "float64"), TypeError, "at most 1 positional"),
    (call("zeros", (2, 3), shape=2), TypeError, "'shape' is given twice"),
    (call("zeros", (2, 3), dtpye=None), TypeError, "unexpected keyword.*'dtpye'"),
    (call("fill_constant", (2, 3), None, 1), TypeError, "None"),
    (call("full", (2, 3)), TypeError, "missing.*'fill_value'"),
    (call("full", (2, 3), "1"), TypeError, "'fill_value'.*str"),
    (call("full", (2, 3), X), ValueError, "one element"),
    (call("full", (2, 3), 1j, dtype="float64"), TypeError, "imaginary"),
    (call("full", (2, 3), 10**400, dtype="float64"), OverflowError, "too large"),
    (call("ones_like", [1]), TypeError, "'x'.*list"),
    (call("add", X, ow.ones(2)), ValueError, r"\(2, 3\) and \(2,\)"),
    (call("add", X, [1]), TypeError, "'x2'.*asarray"),
    (call("add", X, None), TypeError, "'x2'"),
    (call("add", X, x2=X), TypeError, "'x2'.*position"),
    (call("add", ow.ones((2, 3), dtype="int8"), 128), OverflowError, "128.*int8"),
    (call("subtract", A(True), True), TypeError, "bool.*int8.*complex128"),
    (call("negative", A([True])), TypeError, "bool"),
    (call("sum", X, axis=2), AxisError, "axis 2.*2-D"),
    (call("sum", X, axis=(0, -3)), AxisError, "axis -3"),
    (call("sum", X, axis=2**32), AxisError, "axis 4294967296"),
    (call("sum", A(1), axis=0), AxisError, "0-D"),
    (call("sum", X, axis=(1, -1)), ValueError, "repeated"),
    (call("sum", X, axis=1.0), TypeError, "'axis'"),
    (call("sum", X, axis=True), TypeError, "'axis'"),
    (call("sum", X, keepdims="no"), TypeError, "'keepdims'"),
    (call("sum", A([1j]), dtype="float64"), TypeError, "imaginary"),
    (call("reduce_as", X, (3,)), TypeError, "'target'"),
    (call("reshape", X, (4, -1)), ValueError, "cannot reshape"),
    (call("reshape", X, (-1, -1)), ValueError, "more than one -1"),
    (call("reshape", X, (-2, -3)), ValueError, "negative"),
    (call("reshape", X, (2**63 - 1, 2**63 - 1, 6)), ValueError, "too large"),
    (call("reshape", ow.ones(0), (0, -1)), ValueError, "any length"),
    (call("permute_dims", X, (0,)), ValueError, "each of the 2"),
    (call("permute_dims", X, (0, 0)), ValueError, "repeated"),
    (call("permute_dims", X, (0, 2)), AxisError, "axis 2"),
    (call("broadcast_to", X, (3,)), ValueError, "cannot broadcast"),
    (call("broadcast_to", X, (-1, 2, 3)), ValueError, "negative"),
    (call("broadcast_to", X, (2**62, 2, 3)), ValueError, "too large"),
]


@pytest.mark.parametrize(
    ("bad_call", "error", "cause"),
    BAD_CALLS,
    ids=[f"{name}: {cause}" for (name, _, _), _, cause in BAD_CALLS],
)
def test_a_bad_call_names_the_op_and_the_cause_and_leaves_out_untouched(bad_call, error, cause):
    name, arguments, keywords = bad_call
    op, out = getattr(ow, name), ow.full((2, 3), 7.0)
    with pytest.raises(error, match=f"(?s)^{name}: .*{cause}"):
        op(*arguments, **keywords)
    if "out" in inspect.signature(op).parameters:
        with pytest.raises(error):
            op(*arguments, **keywords, out=out)
        assert_same(out, np.full((2, 3), 7.0))


@pytest.mark.parametrize(
    "op",
    [
        lambda out: ow.ones(3, out=out),
        lambda out: ow.add(X[0], 1, out=out),
        lambda out: ow.sum(X, axis=0, out=out),
    ],
    ids=["fill", "elementwise", "reduction"],
)
@pytest.mark.parametrize(
    ("out", "error", "cause"),
    [
        (ow.full(4, 7.0), ValueError, r"\(3,\).*\(4,\)"),
        (ow.full((2, 3), 7.0), ValueError, r"\(3,\).*\(2, 3\)"),
        (ow.full(3, 7), TypeError, "float64.*int64"),
        (ow.broadcast_to(A(7.0), 3), ValueError, "read-only"),
        (np.full(3, 7.0), TypeError, "'out'"),
    ],
    ids=["length", "rank", "dtype", "read-only", "not a tensor"],
)
def test_a_bad_out_is_refused_untouched(op, out, error, cause):
    with pytest.raises(error, match=cause):
        op(out)
    assert (np.asarray(out) == 7).all()


@pytest.mark.parametrize(("op", "first"), [(ow.ones, ()), (ow.sum, X)])
def test_out_must_match_a_given_dtype_exactly(op, first):
    out = A(7.0)
    with pytest.raises(TypeError, match=r"float32.*float64"):
        op(first, dtype="float32", out=out)
    assert out.item() == 7


@pytest.mark.parametrize(
    ("op", "other", "error"),
    [
        (operator.iadd, 0.5, TypeError),
        (operator.itruediv, 2, TypeError),
        (operator.iadd, A([1], dtype="int8"), TypeError),
        (operator.imul, 256, OverflowError),
        (operator.isub, ow.ones((2, 2), dtype="uint8"), ValueError),
    ],
)
def test_a_refused_in_place_operator_changes_nothing(op, other, error):
    x = A([4, 6], dtype="uint8")
    with pytest.raises(error):
        op(x, other)
    assert_same(x, [4, 6], "uint8")


@pytest.mark.parametrize(
    "allocate",
    [
        lambda: ow.zeros(HUGE.shape),
        lambda: ow.zeros(2**63 - 1, dtype="uint8"),
        lambda: HUGE + 1,
        lambda: ow.astype(HUGE, "int8"),
        lambda: ow.reshape(HUGE, -1, copy=True),
        lambda: ow.sum(ow.zeros((0, 2**56)), axis=0),
    ],
    ids=["zeros", "largest", "add", "astype", "reshape", "sum"],
)
def test_an_impossible_allocation_raises_memory_error(allocate):
    with pytest.raises(MemoryError, match=r"cannot allocate \d+ bytes"):
        allocate()


@pytest.mark.parametrize("dtype", ["float64", "f8", "<f8", float, np.float64, ow.float64])
def test_ways_to_name_a_dtype(dtype):
    assert_same(ow.fill_constant(1, dtype, 1), [1.0])


def test_an_error_in_an_argument_reaches_the_caller():
    class Length:
        def __index__(self):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        ow.zeros([Length()])


def test_a_keyword_is_read_past_a_null_character():
    with pytest.raises(TypeError, match="unexpected keyword"):
        ow.sum(ow.ones(2), **{"axis\0z": 0})
