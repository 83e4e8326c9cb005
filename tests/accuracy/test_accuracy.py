"""A seeded share of `make accuracy`, the limits on bounds, and the measuring itself."""

from dataclasses import replace

import numpy as np
import pytest
from described import OPS

import opweave
from opweave._testing import Bound, Op
from opweave._testing.accuracy import measure

from . import survey
from .arbitrary import true_values

HALVES = survey.sweepable("float16", "bfloat16")
SAMPLED = [case for case in survey.cases("map", bounded=True) if case not in HALVES]
LARGEST = float(np.finfo(np.float32).max)


@pytest.mark.parametrize(("name", "dtype"), HALVES)
def test_every_half_input_is_within_the_bound(name, dtype):
    worst = survey.sweep(name, dtype, range(1 << 16))
    assert worst.count and worst.share <= 1, worst


@pytest.mark.parametrize(("name", "dtype"), survey.sweepable("float32"))
def test_float32_inputs_of_every_exponent_are_within_the_bound(name, dtype):
    worst = survey.sweep(name, dtype, range(0, 1 << 32, 16_411))
    assert worst.count and worst.share <= 1, worst


@pytest.mark.parametrize(("name", "dtype"), SAMPLED)
def test_a_sample_of_the_whole_range_is_within_the_bound(name, dtype):
    worst = survey.sample(name, dtype, 400 if "complex" in dtype else 1000)
    assert worst.count and worst.share <= 1, worst


@pytest.mark.parametrize(
    ("actual", "true", "ulps"),
    [
        (1, 1 + 2**-22, 2),
        (1, 1 - 2**-24, 1),
        (0, 2**-148, 2),
        (np.inf, 2.0**128 - 2.0**105, 2),
        (LARGEST, 2.0**128, 0.5),
        (np.inf, 1e300, 0),
        (-np.inf, -np.inf, 0),
        (np.nan, np.nan, 0),
        (LARGEST, np.inf, np.inf),
        (np.nan, 1, np.inf),
        (1, np.nan, np.inf),
        (np.inf, np.nan, np.inf),
    ],
)
def test_errors_are_in_units_of_the_true_value(actual, true, ulps):
    with np.errstate(all="ignore"):
        assert measure(np.array(actual, np.float32), np.array(true, np.float64)).ulps == ulps


def test_mpmath_keeps_the_digits_that_numpy_loses():
    op = Op(opweave.negative, lambda x: np.log1p(x), {"x": "operand"}, [])
    assert true_values(op, [np.array([1e-300 + 1e-300j])]).astype(complex) == 1e-300 + 1e-300j
    assert np.isnan(true_values(op, [np.array([-2.0])]))
    assert true_values(replace(op, reference=lambda x: np.sinc(x)), [np.ones(1)]) is None


@pytest.mark.parametrize(("claimed", "is_broken"), [(2, True), (5, False)])
def test_a_broken_bound_is_found(monkeypatch, claimed, is_broken):
    # Against this reference, the op is from 2 to 4 ULP off, and only for small inputs.
    planted = replace(
        OPS["negative"],
        reference=lambda x: np.where(abs(x) < 1e-30, -x * (1 + 2.0**-22), -x),
        tolerance={"float32": Bound(claimed)},
    )
    monkeypatch.setitem(OPS, "negative", planted)
    sampled = survey.sample("negative", "float32", 200)
    swept = survey.sweep("negative", "float32", range(0, 1 << 32, 65_537))
    assert sampled.oracle == "mpmath"
    assert (sampled.share > 1, swept.share > 1) == (is_broken, is_broken)
