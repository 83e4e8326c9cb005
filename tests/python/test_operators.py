"""Python's operators, exact comparisons, and the calls that NumPy hands back to opweave."""

import itertools
import operator
from collections import deque
from unittest import mock

import numpy as np
import pytest

import opweave as ow
from runtime_support import INTEGERS, assert_same

A = ow.asarray
ARITHMETIC = "add sub mul truediv floordiv mod pow and or xor lshift rshift".split()  # noqa: SIM905
COMPARISONS = ["lt", "le", "gt", "ge", "eq", "ne"]
LEFT, RIGHT = np.array([1, 2, 5, 3], np.int32), np.array([4, 2, 1, 3], np.int32)


def function(name):
    return getattr(operator, f"__{name}__")


@pytest.mark.parametrize("name", ARITHMETIC + COMPARISONS)
@pytest.mark.parametrize("other", [RIGHT, 2, np.int8(2)], ids=["array", "number", "NumPy scalar"])
def test_an_operator_gives_a_tensor_from_either_side(name, other):
    apply = function(name)
    assert_same(apply(A(LEFT), other), apply(LEFT, other))
    assert_same(apply(other, A(LEFT)), apply(other, LEFT))
    assert_same(apply(A(LEFT), A(other)), apply(LEFT, np.asarray(other)))


@pytest.mark.parametrize("name", ARITHMETIC)
def test_an_operator_works_in_place(name):
    left = LEFT.astype("float64" if name == "truediv" else "int32")
    tensor = A(left, copy=True)
    assert function(f"i{name}")(tensor, A(RIGHT)) is tensor
    assert_same(tensor, function(name)(left, RIGHT))
    with pytest.raises(TypeError, match="the operand must be"):
        function(f"i{name}")(tensor, "2")


@pytest.mark.parametrize("name", ["neg", "pos", "abs", "invert"])
def test_unary_operators(name):
    assert_same(function(name)(A(LEFT - 3)), function(name)(LEFT - 3))


def test_pow_takes_no_modulus():
    assert_same(pow(A([3]), 2, None), [9])
    with pytest.raises(TypeError, match="unsupported operand"):
        pow(A([3]), 2, 5)


@pytest.mark.parametrize(
    "stranger", [None, "1", object(), {1}, ...], ids=lambda x: type(x).__name__
)
def test_a_stranger_is_unequal_and_has_no_order(stranger):
    assert (A([1]) == stranger, stranger != A([1])) == (False, True)
    for name in ["lt", "ge", "pow", "and"]:
        with pytest.raises(TypeError):
            function(name)(A([1]), stranger)


@pytest.mark.parametrize("name", [*ARITHMETIC, "matmul"])
@pytest.mark.parametrize("sequence", [[1, 2], (1, 2), deque([1, 2])], ids=type)
def test_a_sequence_is_refused_by_name(name, sequence):
    message = rf"\(see asarray\), not \S*{type(sequence).__name__}$"
    for apply in function(name), function(f"i{name}"):
        for operands in (A([1, 2]), sequence), (sequence, A([1, 2])), (A(2), sequence):
            with pytest.raises(TypeError, match=message):
                apply(*operands)


def test_an_integer_element_repeats_a_sequence_as_numpys_does():
    count = A([2])[0]
    assert ([0] * count, "-" * count) == ([0, 0], "--")


def test_a_sequence_with_arithmetic_of_its_own_gets_its_turn():
    class Vector(tuple):
        def __rmul__(self, _):
            return "scaled"

    assert A([1]) * Vector() == "scaled"


class OtherArray:
    def __array__(self):
        return np.ones(1)


@pytest.mark.parametrize("name", ["eq", "ne", "lt"])
@pytest.mark.parametrize("other", [[1], (1,), OtherArray()], ids=["list", "tuple", "array"])
def test_other_containers_are_never_compared_by_identity(name, other):
    for operands in itertools.permutations([A([1]), other]):
        with pytest.raises(TypeError):
            function(name)(*operands)


def test_the_other_type_gets_its_turn_to_compare():
    assert (A([1]) == mock.ANY) is True
    masked = A([1, 2]) == np.ma.array([1, 0], mask=[False, True])
    assert masked.tolist() == [True, None]


def edges(dtype):
    if dtype == "bool":
        return [False, True]
    limits = np.iinfo(dtype)
    near = [limits.min, -1, 0, 1, 2**53 + 1, 2**63 - 2, 2**63 - 1, 2**63, limits.max]
    return sorted({value for value in near if limits.min <= value <= limits.max})


@pytest.mark.parametrize("name", COMPARISONS)
def test_integers_of_any_two_dtypes_compare_exactly(name):
    compare = function(name)
    for first, second in itertools.product(["bool", *INTEGERS], repeat=2):
        left, right = A(edges(first), dtype=first), A(edges(second), dtype=second)
        expected = [[compare(x, y) for y in edges(second)] for x in edges(first)]
        assert_same(compare(left[:, None], right), expected)
        last = np.dtype(second).type(edges(second)[-1])
        assert_same(compare(left, last), [row[-1] for row in expected])


@pytest.mark.parametrize("name", ["less", "less_equal", "greater", "equal", "not_equal"])
@pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
def test_a_python_int_need_not_fit_to_be_compared(name, dtype):
    ours, exact = getattr(ow, name), getattr(np, name)
    tensor, values = A(edges(dtype), dtype=dtype), np.array(edges(dtype), object)
    for size in [1, 128, 129, 256, 2**63 - 1, 2**63, 2**63 + 1, 2**64 - 1, 2**64, 10**400]:
        for number in (size, -size):
            assert_same(ours(tensor, number), exact(values, np.array(number, object)))
            assert_same(ours(number, tensor), exact(np.array(number, object), values))


def test_two_python_ints_compare_exactly_or_not_at_all():
    assert ow.less(2**63, 2**63 + 1) and ow.less(-1, 2**64 - 1) and ow.less(2**64 - 1, 2**64)
    with pytest.raises(OverflowError, match="at most one"):
        ow.less(2**70, 2**71)


def test_every_ufunc_that_opweave_has_by_any_name_gives_a_tensor():
    names = [name for name in ow._core.__all__ if isinstance(vars(np).get(name), np.ufunc)]
    assert {"abs", "pow", "bitwise_invert", "acos", "conj"} <= set(names)
    for name in names:
        ufunc = getattr(np, name)
        dtype = "bool" if name.startswith(("logical", "bitwise")) else "float32"
        operands = [A([1, 1], dtype="int8" if "shift" in name else dtype)] * ufunc.nin
        assert_same(ufunc(*operands), getattr(ow, name)(*operands))


def test_other_ufuncs_compute_in_numpy():
    assert type(np.spacing(A([8.0]))) is np.ndarray
    assert [part.tolist() for part in np.divmod(A([7]), 2)] == [[3], [1]]
