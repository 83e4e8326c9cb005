"""Ranges and patterns at their edges. Ordinary calls are among the generated tests."""

import math

import numpy as np
import pytest

import opweave as ow
from opweave._testing.targets import to_array
from runtime_support import assert_same, each_device


@pytest.mark.parametrize(
    ("ends", "dtype"),
    [
        ((2**63 - 3, 2**63), "int64"),
        ((-(2**63), 2**63 - 1, 2**62 + 1), "int64"),
        ((2**64 - 1, 0, -(2**62)), "uint64"),
        ((0, 108086391056891901, 1080863910568919), "uint64"),
        ((127, -129, -1), "int8"),
        ((300, 300), "uint8"),
        ((3, 4, 2**63), "int8"),
    ],
)
def test_integer_ranges_are_exact(ends, dtype):
    assert ow.arange(*ends, dtype=dtype).tolist() == list(range(*ends))


@each_device
def test_a_long_range_of_floats_is_rounded_once(device):
    result = ow.arange(0.1, 7000, 0.1, dtype=ow.float32, device=device)
    assert np.array_equal(to_array(result), (np.arange(69999) * 0.1 + 0.1).astype(np.float32))


def test_a_range_holds_its_start_however_long_the_step():
    assert_same(ow.arange(0, 1e-300, 1e300), [0.0])
    assert_same(ow.arange(2, 3, math.inf), [2.0])
    assert_same(ow.arange(2, 3, -math.inf), np.empty(0))


def test_linspace_has_exact_ends_and_does_not_overflow():
    assert ow.linspace(0.1, 0.7, 70001)[::70000].tolist() == [0.1, 0.7]
    assert_same(ow.linspace(-(2.0**1023), 2.0**1023, 5), np.arange(-2, 3) * 2.0**1022)
    assert_same(ow.linspace(1j, 2, 3), [1j, 1 + 0.5j, 2])
    assert_same(ow.linspace(-1, 1, 4, dtype=ow.int8), [-1, -1, 0, 1], "int8")


@pytest.mark.parametrize("k", [2**63 - 1, -(2**63), 2**64 - 1, 2**200, -(2**200)])
def test_a_distant_diagonal_is_outside_the_matrix(k):
    assert_same(ow.eye(2, 3, k=k), np.zeros((2, 3)))
    if -(2**63) <= k < 2**63:
        assert_same(ow.tril(ow.ones((2, 3)), k=k), np.full((2, 3), float(k > 0)))
        assert_same(ow.triu(ow.ones((2, 3)), k=k), np.full((2, 3), float(k < 0)))


def test_linspace_climbs_even_if_its_step_underflows():
    assert_same(ow.linspace(0, 2e-323, 9), np.linspace(0, 2e-323, 9))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ow.arange(0, 1, 0), ValueError, "step cannot be zero"),
        (lambda: ow.arange(math.nan), ValueError, "cannot count"),
        (lambda: ow.arange(math.inf), ValueError, "cannot count"),
        (lambda: ow.arange(-(2**63), 2**64 - 1), ValueError, "cannot count"),
        (lambda: ow.arange(2**62), ValueError, "too large"),
        (lambda: ow.arange(1j), TypeError, "no order"),
        (lambda: ow.arange(257, dtype=ow.uint8), OverflowError, "256 is out of range for uint8"),
        (lambda: ow.arange(-1, 3, dtype=ow.uint8), OverflowError, "-1 is out of range"),
        (lambda: ow.arange(300.0, dtype=ow.uint8), OverflowError, "299 is out of range"),
        (lambda: ow.arange(2**70, 2**70 + 2), OverflowError, "64 bits"),
        (lambda: ow.linspace(0, 1, -1), ValueError, "negative"),
        (lambda: ow.linspace(0, 1j, 2, dtype=ow.float32), TypeError, "imaginary"),
        (lambda: ow.eye(-1), ValueError, "negative"),
        (lambda: ow.eye(2, k=0.5), TypeError, "k must be an integer"),
        (lambda: ow.tril(ow.ones(3)), ValueError, "expected matrices"),
        (lambda: ow.meshgrid(ow.ones(2), indexing="ji"), ValueError, "'xy' or 'ij', not 'ji'"),
        (lambda: ow.meshgrid(ow.ones(2), [1]), TypeError, "item 1 must be a tensor"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
