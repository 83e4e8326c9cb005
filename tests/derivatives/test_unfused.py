"""Formulas as separate ops keep their rules, their constants and their branches."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opweave as ow
from runtime_support import needs_cuda

pytestmark = pytest.mark.xdist_group("ruled_ops")


@pytest.fixture(scope="module")
def ruled():
    return ow.load(Path(__file__).with_name("ops.yaml"))


def curvatures(op, x):
    """The sums of the rows of the Hessian of the result's sum, in each order of the two modes."""
    ones = ow.ones_like(ow.asarray(x))
    gradient = ow.grad(lambda x: ow.sum(op(x)))
    found = [
        ow.grad(lambda x: ow.sum(gradient(x)))(x),
        ow.jvp(gradient, (x,), (ones,))[1],
        ow.grad(lambda x: ow.sum(ow.jvp(op, (x,), (ones,))[1]))(x),
    ]
    return [ow.asarray(each).to_numpy() for each in found]


def test_an_inlined_rule_holds_at_every_order(ruled):
    x = np.array([1.7, -2.2])
    for found in curvatures(ruled.cubed_snap, x):
        assert_array_equal(found, 24 * np.floor(x) + [4, 0])
    third = ow.grad(
        lambda x: ow.sum(ow.grad(lambda x: ow.grad(lambda x: ruled.cubed_snap(x)[1])(x)[1])(x))
    )
    assert_array_equal(third(x), [0, 48])


def test_a_rule_draws_what_its_formula_drew(ruled):
    p = np.full((4, 5), 0.5)
    drawn = np.cbrt(ruled.cubed_coin(p, seed=1))
    assert set(drawn.ravel()) == {1, 2}
    for found in curvatures(lambda p: ruled.cubed_coin(p, seed=1), p):
        assert_array_equal(found, 6 * drawn)


def test_a_constant_stays_one(ruled):
    x = np.array([1.5, -3.0])
    for found in curvatures(ruled.half_constant, x):
        assert_array_equal(found, 2 * x + 2)


def test_what_is_not_chosen_adds_no_nan(ruled):
    for found in curvatures(ruled.roots, np.array([0.0, -1, 4, 0, 0])):
        assert_allclose(found, [2, 2, 2 - 1 / 32, 0, 2])


def test_the_deviation_of_single_elements_is_flat():
    for found in curvatures(lambda x: ow.std(x, axis=1), np.array([[1.0], [2.0]])):
        assert_array_equal(found, 0)


@needs_cuda
def test_on_cuda():
    def f(x):
        return ow.softmax(x[::-1] * x, axis=0)[ow.asarray([1, 1], device=x.device)] ** 2

    x = np.array([[0.5, 1], [2, -1], [0, 3]])
    on_device = curvatures(f, ow.asarray(x, device="cuda"))
    assert_allclose(on_device, curvatures(f, x), rtol=1e-12, atol=1e-16)


@pytest.mark.parametrize("size", [3, 10_000])
def test_a_gradient_that_is_an_operand_shares_nothing_with_another_pullback(ruled, size):
    constant = np.ones(size)
    _, pullback = ow.vjp(lambda x: x * constant, np.ones(size))
    gradient = ow.grad(lambda x: ruled.along(x, constant))(np.ones(size))
    gradient *= 5
    assert_array_equal([*pullback(np.ones(size)), constant], np.ones((2, size)))
