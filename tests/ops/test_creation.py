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
@pytest.mark.parametrize(
    ("ends", "expected"),
    [
        ((2**60 + 1, 2**60 + 4, 1.0), range(2**60 + 1, 2**60 + 4)),
        ((0.0, 2**53 + 1, 2**53), [0, 2**53]),
        ((2.0**53, 2**53 + 3), range(2**53, 2**53 + 3)),
        ((2**60 + 1, 0.5, -(2**59)), [2**60 + 1, 2**59 + 1, 1]),
    ],
)
def test_a_float_among_the_arguments_does_not_round_the_integers(ends, expected, device):
    assert ow.arange(*ends, dtype="int64", device=device).tolist() == list(expected)
    assert ow.arange(*ends, device=device).shape == (len(expected),)


@each_device
@pytest.mark.parametrize("endpoint", [True, False])
@pytest.mark.parametrize(
    ("start", "stop", "num", "dtype"),
    [
        (0, 2**53 + 1, 2, "uint64"),
        (2**64 - 1, 0, 8, "uint64"),
        (-(2**63), 2**63 - 1, 40_001, "int64"),
        (2**62 + 1, 2**62 + 4, 10, "int64"),
        (0.0, 1e18, 4, "int64"),
        (127, -128, 50, "int8"),
        (0, 1, 50, "uint8"),
        (2**53 + 1, 2**64 - 1, 1, "int64"),
        (0, 300, 0, "int8"),
    ],
)
def test_an_integer_linspace_is_exact(start, stop, num, dtype, endpoint, device):
    result = ow.linspace(start, stop, num, dtype=dtype, endpoint=endpoint, device=device)
    span, steps = int(stop) - int(start), max(num - endpoint, 1)
    assert result.tolist() == [int(start) + i * span // steps for i in range(num)]


def test_linspace_divides_all_of_uint64_exactly():
    thirds = ow.linspace(0, 2**64, 3, dtype="uint64", endpoint=False)
    assert thirds.tolist() == [0, 2**64 // 3, 2**65 // 3]


def test_a_fractional_end_does_not_round_the_other():
    assert ow.linspace(0.5, 2**53 + 1, 2, dtype="int64").tolist() == [0, 2**53 + 1]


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
        (lambda: ow.arange(2**60 + 1, 2**60 + 3, 0.5, dtype="int64"), ValueError, "exactly"),
        (lambda: ow.arange(0, 1e20, 1e19, dtype="uint64"), OverflowError, "does not fit"),
        (lambda: ow.linspace(0, 2**63, 3, dtype="int64"), OverflowError, "out of range"),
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
