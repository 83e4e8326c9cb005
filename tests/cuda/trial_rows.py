"""Row formulas that no built-in op has, on every plan. The rebuild test runs this in a copy of the
checkout that has the ops of tests/codegen/new_ops.yaml."""

import numpy as np
from devices import each_row_plan, gpu, host

import opweave as ow
from runtime_support import needs_cuda

pytestmark = needs_cuda


def uniform(shape, low, high, dtype):
    return np.random.default_rng(0).uniform(low, high, shape).astype(dtype)


def assert_matches_cpu(op, *operands, axis, rtol=0):
    actual = op(*map(gpu, operands), axis=axis)
    expected = op(*map(ow.asarray, operands), axis=axis)
    pairs = zip(actual, expected, strict=True) if type(actual) is tuple else [(actual, expected)]
    for ours, theirs in pairs:
        np.testing.assert_allclose(host(ours), np.asarray(theirs), rtol=rtol, strict=True)


@each_row_plan
def test_gathers_and_positions(shape, axis):
    assert_matches_cpu(ow.steps, uniform(shape, -999, 999, np.int16), axis=axis)


def test_gathers_over_several_axes():
    for shape in (5, 3, 48), (5, 3, 50), (2,) * 11:
        x = uniform(shape, -999, 999, np.int16)
        assert_matches_cpu(ow.steps, x, axis=tuple(range(0, x.ndim, 2)))


@each_row_plan
def test_outputs_of_two_shapes(shape, axis):
    assert_matches_cpu(ow.quantised, uniform(shape, -4, 4, np.float32), axis=axis)


@each_row_plan
def test_per_row_operands(shape, axis):
    rows = shape[:axis] + shape[axis + 1 :]
    target = uniform(rows, -1, shape[axis] + 1, np.int64)
    logits, weight = uniform(shape, -4, 4, np.float64), uniform(rows, 1, 2, np.float64)
    assert_matches_cpu(ow.picked_loss, logits, target, weight, axis=axis, rtol=1e-12)


@each_row_plan
def test_scans_that_depend_on_each_other(shape, axis):
    assert_matches_cpu(ow.distribution, uniform(shape, 0, 1, np.float32), axis=axis, rtol=1e-5)
