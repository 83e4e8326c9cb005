"""What the backward pass lets go of, and what it may write to."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opweave as ow
from opweave._frameworks.traced.calls import value_of
from runtime_support import PEAK, output_of

MEASURE = """
    import opweave as ow
    def loss(weights):
        x = ow.ones(2048, dtype="float32")
        for number in {order}:
            x = ow.nn.linear(x, weights[number])
        return ow.sum(x)
    weights = [ow.full((2048, 2048), 1 / 2048, dtype="float32") for _ in range(max({order}) + 1)]
    ow.grad(lambda w: ow.sum(ow.nn.linear(w, w)))(ow.ones((300, 300), dtype="float32"))
    before = peak_megabytes()
    gradients = ow.grad(loss)(weights)
    print((peak_megabytes() - before) / 16, float(gradients[0][5, 7]))
"""


@pytest.mark.counts_memory
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("order", "most_matrices"),
    [(list(range(12)), 12 + 1), ([0] * 5, 1 + 2)],
    ids=["gradients take the place of copies", "a shared weight's are added in place"],
)
def test_the_peak_of_memory(order, most_matrices):
    printed = output_of(PEAK + MEASURE.format(order=order), OMP_NUM_THREADS="2")
    matrices, slope = map(float, printed.split())
    assert slope == order.count(0)
    assert matrices < most_matrices + 0.75


# Each passes on its cotangent itself, or a view of it, to several places.
SHARING = {
    "twice": (lambda x, y: (x + x) + y, 2, 1),
    "before another's turn": (lambda x, y: 3 * x + 5 * y + (x + y), 4, 6),
    "as views": (lambda x, y: 3 * x + 5 * y + (x.T + y.T).T, 4, 6),
    "through a step": (lambda x, y: 2 * ((z := 3 * y) + 5 * x + (x + z)), 12, 12),
    "reshaped": (lambda x, y: 2 * (3 * x + y + x.reshape(-1).reshape(x.shape)), 8, 2),
    "flipped": (lambda x, y: 2 * (3 * x + y + ow.flip(ow.flip(x))), 8, 2),
}


@pytest.mark.parametrize("kind", [np.array, ow.asarray], ids=["NumPy", "opweave"])
@pytest.mark.parametrize("name", SHARING)
def test_a_cotangent_that_something_else_has_is_not_added_to(name, kind):
    f, *slopes = SHARING[name]
    values = np.arange(1600.0).reshape(40, 40)
    x, cotangent = kind(np.ones((40, 40))), kind(values.copy())
    _, pullback = ow.vjp(f, x, x)
    at_once = ow.grad(lambda x, y: ow.sum(f(x, y) * cotangent), (0, 1))(x, x)
    for gradients in pullback(cotangent), pullback(cotangent), at_once:
        assert_array_equal(gradients, [slope * values for slope in slopes])
    assert_array_equal(cotangent, values)


def test_an_outer_derivative_keeps_the_cotangents_that_it_has_read():
    values = np.arange(100.0)

    def slope(c):
        return ow.sum(ow.grad(lambda x: ow.sum((2 * x + 3 * (x * c) + x) * values))(np.ones(100)))

    assert_array_equal(ow.grad(slope)(np.ones(100)), 3 * values)


@pytest.mark.parametrize("element", [1.0, -0.0, np.nan])
def test_a_large_constant_is_kept_once_until_it_changes(element):
    constant = np.full(10_000, element)
    kept = value_of(constant)
    assert value_of(constant) is kept
    constant[-1] = 0.0
    assert value_of(constant) is not kept
