"""Questions about dtypes, in the forms that go beyond the standard."""

import importlib.metadata

import numpy as np
import pytest

import opweave as ow


def test_the_half_types_are_floats():
    assert ow.isdtype(ow.bfloat16, "real floating") and not ow.isdtype(ow.bfloat16, "integral")
    assert (ow.finfo(ow.bfloat16).eps, ow.finfo(ow.float16).max) == (2**-7, 65504)
    assert ow.result_type(ow.bfloat16, ow.float16) == ow.float32
    assert ow.can_cast(ow.int8, ow.bfloat16) and not ow.can_cast(ow.bfloat16, ow.float16)


@pytest.mark.parametrize("double", [float, np.float64, "f8", "float64", np.dtype(">f8")])
def test_a_dtype_is_whatever_numpy_takes_for_one(double):
    assert ow.result_type(double, ow.float32) is ow.float64
    assert ow.finfo(double).bits == 64
    assert ow.isdtype(double, "real floating")
    assert ow.can_cast("f4", double)


def test_python_numbers_are_weak_and_numpy_scalars_are_not():
    assert ow.result_type(ow.float32, 1.0, 2**80) == ow.float32
    assert ow.result_type(ow.float32, np.float64(1)) == ow.float64
    assert ow.result_type(np.zeros(2, np.float32), 1j) == ow.complex64
    assert ow.result_type(1, True) == ow.int64


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ow.result_type(), ValueError, "at least one"),
        (lambda: ow.result_type(None), TypeError, "not None"),
        (lambda: ow.result_type(object), TypeError, "no dtype object"),
        (lambda: ow.finfo(ow.int8), ValueError, "not int8"),
        (lambda: ow.iinfo(ow.bool), ValueError, "not bool"),
        (lambda: ow.isdtype(ow.int8, ("integral", "integer")), ValueError, "unknown kind"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_the_version_is_the_distribution_s():
    assert ow.__version__ == importlib.metadata.version("opweave")


def test_no_op_is_hidden_by_another_name_of_the_package():
    assert [n for n in ow._core.__all__ if getattr(ow, n) is not getattr(ow._core, n)] == []
