"""Single elements take a short way, which must agree with that of any other tensor."""

import itertools
import operator
import weakref

import numpy as np
import pytest

import opweave as ow
from runtime_support import DTYPES, assert_same

A = ow.asarray
ARITHMETIC = "add sub mul truediv floordiv mod pow and or xor lshift rshift".split()  # noqa: SIM905
OPERATORS = [*ARITHMETIC, *(f"i{name}" for name in ARITHMETIC), "lt", "ge", "eq", "ne"]
NUMBERS = [0, 3, -1, 200, 2**24 + 1, 2**63 - 1, 2**63, 2**70, 0.1, -0.0, 1e300, np.nan, True, 2j]


def outcome(function, *operands):
    try:
        result = function(*operands)
    except (TypeError, ValueError, OverflowError) as error:
        return type(error)
    return result.dtype, np.asarray(result).tobytes(), result is operands[0]


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_operator_on_elements_is_that_on_tensors_of_one(dtype):
    values = A(np.array([7, 2, 0, -3]).astype(dtype))
    for name in OPERATORS:
        apply = getattr(operator, f"__{name}__")
        for i, j in itertools.product(range(4), repeat=2):
            expected = outcome(apply, values[i : i + 1].copy(), values[j : j + 1])
            assert outcome(apply, values[i], values[j]) == expected, (name, i, j)
        for number in NUMBERS:
            expected = outcome(apply, values[:1].copy(), number)
            assert outcome(apply, values[0], number) == expected, (name, number)
            expected = outcome(apply, number, values[1:2])
            assert outcome(apply, number, values[1]) == expected, (name, number)


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_element_is_set_as_a_slice_is(dtype):
    def assigned(key, value):
        x = ow.zeros(3, dtype=dtype)
        x[key] = value
        return x

    for value in [*NUMBERS, A(5), A(2.5), A(1, dtype=dtype)]:
        assert outcome(assigned, -2, value) == outcome(assigned, slice(1, 2), value), value


def test_a_read_only_element_is_not_written():
    x = ow.broadcast_to(A(1.0), (2,))
    with pytest.raises(ValueError, match="read-only"):
        x[0] = 2.0
    view = x[0, ...]
    with pytest.raises(ValueError, match="read-only"):
        view += 1.0


@pytest.mark.parametrize("view", [np.asarray, np.from_dlpack, memoryview, lambda x: x[None]])
def test_an_elements_memory_is_not_reused_while_something_views_it(view):
    x = ow.arange(40.0)
    views = [view(x[i] + 1.0) for i in range(40)]
    assert [np.asarray(each).item() for each in views] == list(range(1, 41))


def test_a_reused_element_has_no_earlier_references():
    x = A([1, 2])
    reference = weakref.ref(x[0])
    later = x[1]
    assert reference() is None
    assert weakref.getweakrefcount(later) == 0


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_numpy_scalar_keeps_its_value_and_dtype(dtype):
    scalar = np.array(-1.5 + 2j if "complex" in dtype else 101).astype(dtype)[()]
    assert_same(ow.zeros(2, dtype=bool) + scalar, [scalar] * 2)
