"""Inputs on which array libraries have been wrong, and the exact integer operations."""

import itertools
import math
import operator
from fractions import Fraction

import numpy as np
import pytest

import opweave as ow
from opweave._testing.targets import ISAS, TARGETS, running_on, to_array
from runtime_support import INTEGERS


@pytest.fixture(params=ISAS + ["cuda"] * ("cuda" in TARGETS))
def tensor(request):
    """`asarray` for each target in turn."""
    with running_on(request.param) as device:
        yield lambda values, dtype=None: ow.asarray(np.array(values, dtype), device=device)


def listed(result):
    return to_array(result).tolist()


def test_a_scalar_on_the_left_stays_exact(tensor):
    assert listed(3 ** tensor([39])) == [4052555153018976267]
    assert listed((2**62 + 1) // tensor([1])) == [2**62 + 1]
    assert listed((2**62 + 1) % tensor([2])) == [1]
    assert listed(256 > tensor([3], "uint8")) == [True]  # noqa: SIM300


def test_a_vector_s_body_and_tail_agree(tensor):
    zeros = tensor(np.zeros(35), "float32")
    for pair in itertools.permutations([zeros, -zeros]):
        assert np.signbit(to_array(ow.minimum(*pair))).all()
        assert not np.signbit(to_array(ow.maximum(*pair))).any()
    assert listed(tensor([1] * 7, "int32") << 32) == [0] * 7


def test_nextafter_steps_at_half_precision(tensor):
    assert listed(ow.nextafter(tensor([1], "float16"), 2)) == [1.0009765625]
    assert listed(ow.nextafter(tensor([1, 0], "bfloat16"), -2)) == [1 - 2**-8, -(2.0**-133)]


def test_the_sine_of_a_huge_angle(tensor):
    assert to_array(ow.sin(tensor([1e10], "float32")))[0] == np.float32(-0.48750603)


def test_integer_division_never_traps(tensor):
    x1, x2 = tensor([-(2**31), 1], "int32"), tensor([-1, 0], "int32")
    assert listed(x1 // x2) == [-(2**31), 0]
    assert listed(x1 % x2) == [0, 0]


def test_int64_and_uint64_compare_exactly(tensor):
    signed, unsigned = [-1, 2**63 - 1, 2**53 + 1, 5], [2**64 - 1, 2**63, 2**53, 5]
    x1, x2 = tensor(signed, "int64"), tensor(unsigned, "uint64")
    for compare in (operator.lt, operator.le, operator.eq):
        assert listed(compare(x1, x2)) == list(map(compare, signed, unsigned))
        assert listed(compare(x2, x1)) == list(map(compare, unsigned, signed))


def whole_power(base, exponent):
    if exponent < 0:
        return base ** (exponent % 2) if abs(base) == 1 else 0
    return pow(base, exponent, 2**64)


# In Python's unbounded integers, before wrapping.
EXACT = {
    "floor_divide": lambda x, y: x // y if y else 0,
    "remainder": lambda x, y: x % y if y else 0,
    "pow": whole_power,
    "bitwise_left_shift": lambda x, y: x << (y if 0 <= y < 64 else 64),
    "bitwise_right_shift": lambda x, y: x >> (y if 0 <= y < 64 else 64),
}


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("name", EXACT)
def test_integer_operations_beside_every_threshold(name, dtype):
    limits = np.iinfo(dtype)
    powers = [sign * 2**bit for bit in (1, 3, 4, 5, 6, 7, 15, 31, 50, 51, 63) for sign in (1, -1)]
    edges = {power + step for power in [0, limits.max, *powers] for step in (-1, 0, 1)}
    # One large operand sends its neighbours down the slow path too, so the rest also go alone.
    for limit in (64, 2**50, 2**64):
        values = sorted(
            v for v in edges if max(limits.min, -limit) <= v <= min(limits.max, limit - 1)
        )
        pairs = list(itertools.product(values, repeat=2))
        expected = np.array([EXACT[name](*pair) % 2**64 for pair in pairs], "uint64").astype(dtype)
        for isa in ISAS:
            with running_on(isa):
                result = getattr(ow, name)(*map(ow.asarray, np.array(pairs, dtype).T))
            np.testing.assert_array_equal(to_array(result), expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_float_division_is_exact_where_the_quotient_rounds_up_to_a_whole_number(dtype):
    random = np.random.default_rng(0)
    x2 = random.uniform(-2, 2, 500).astype(dtype)
    digits = np.finfo(dtype).nmant + 1
    x1 = (np.floor(2 ** random.uniform(0, digits + 3, 500)) * x2).astype(dtype)
    x1[::2] *= -1
    pairs = [(Fraction(a), Fraction(b)) for a, b in zip(x1.tolist(), x2.tolist(), strict=True)]
    quotients, remainders = listed(ow.asarray(x1) // x2), listed(ow.asarray(x1) % x2)
    for (a, b), quotient, remainder in zip(pairs, quotients, remainders, strict=True):
        assert remainder == np.array(float(a % b), dtype)
        assert quotient == math.floor(a / b) or abs(a / b) > 2**digits
