"""Complex gradients: their convention, hard values, and formulas that only packs have."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import opweave as ow
from opweave._testing import complex_derivatives_are_right
from testing.test_checkers import described

pytestmark = pytest.mark.xdist_group("complex")

SPEC = Path(__file__).with_name("complex_ops.yaml")


@pytest.fixture(scope="module")
def ops():
    return described(SPEC)


def gradient(function, x):
    result, pullback = ow.vjp(function, np.asarray(x))
    return pullback(np.ones_like(result))[0]


def test_the_convention_is_jaxs():
    command = [sys.executable, Path(__file__).with_name("complex_in_jax.py")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("function", "z", "expected"),
    [
        (ow.tanh, [30 + 0j, 1000 + 1j], [np.cosh(30.0) ** -2, 0]),
        (ow.tan, [-30j], [np.cosh(30.0) ** -2]),
        (ow.expm1, [-50 + 0j], [np.exp(-50)]),
        (ow.asinh, [1e200 + 0j], [1e-200]),
        (ow.abs, [3e300 + 4e300j, 0], [0.6 - 0.8j, 0]),
        (ow.std, [0.1 + 0.7j] * 3, [0] * 3),
        (ow.std, [1e-200j, -1e-200j], [-0.5j, 0.5j]),
        (ow.prod, [2j, 0, 3], [0, 6j, 0]),
        (ow.prod, [0, 2j, 0], [0, 0, 0]),
        (ow.prod, [1e-200j, 1e-200], [1e-200, 1e-200j]),
        (ow.cumulative_prod, [2j, 0, 3, 0], [1, 8j, 0, 0]),
        (lambda z: z**2 + z**1 + z**0, [0j], [1]),
        (lambda z: ow.where(z == 0, 0, ow.log(z)), [0j, 2j], [0, -0.5j]),
    ],
)
def test_hard_values(function, z, expected):
    np.testing.assert_allclose(gradient(function, z), expected, rtol=1e-14)


def test_a_real_operand_takes_the_real_part():
    x = np.ones(3, np.float16)
    found = gradient(lambda x: ow.sum(x, dtype=ow.complex64) * (2 + 3j), x)
    np.testing.assert_array_equal(found, 2 * x, strict=True)
    # It is broadcast, and large enough to be summed in slabs.
    z = np.full((100_000, 3), 0.5 + 7j, np.complex64)
    np.testing.assert_array_equal(gradient(lambda x: x * z, x.astype("f")), [50_000] * 3)


@pytest.mark.parametrize("name", ["iterated", "picked", "products"])
def test_a_packs_gradient_is_derived(ops, name):
    complex_derivatives_are_right(ops[name], "cpu")


def test_a_real_operand_of_an_indexed_op(ops):
    found = gradient(lambda v: ops["products"].function(np.array([[1 + 1j, 2]]), v), [3.0, 5.0])
    np.testing.assert_array_equal(found, np.array([10.0, 6.0]), strict=True)


def test_a_rule_for_real_values_keeps_its_real_gradient(ops):
    function = ops["ordered"].function
    assert gradient(function, 3.0) == 6
    for derivative in ow.grad(lambda z: ow.real(function(z))), lambda z: ow.jvp(function, [z], [z]):
        with pytest.raises(NotImplementedError, match=r"ordered needs a rule under `complex`.*`<`"):
            derivative(1j)


@pytest.mark.parametrize(("name", "place"), [("squared_size", ""), ("lost_side", "-0j")])
def test_a_wrong_rule_is_found(ops, name, place):
    with pytest.raises(AssertionError, match=f"finite differences give.*{place}.*under `complex`"):
        complex_derivatives_are_right(ops[name], "cpu")
