"""A gradient rule holds wherever an indexed formula makes the call."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import opweave as ow

pytestmark = pytest.mark.xdist_group("ruled_nests")


@pytest.fixture(scope="module")
def ruled():
    return ow.load(Path(__file__).with_name("rules.yaml"))


def alignment(x):
    rows = [x[0]]
    for row in x[1:]:
        last = rows[-1]
        rows.append(row + torch.cat([last[:1], torch.logaddexp(last[1:], last[:-1])]))
    return torch.stack(rows)


def echoes(x):
    y = [x[0]]
    for t in range(1, len(x)):
        gates = torch.stack([y[t - k] for k in (1, 3) if k <= t]).sigmoid()
        y.append(x[t] + torch.stack(y[-2:]).logsumexp(0) * gates.prod())
    return torch.stack(y)


def gated_peaks(x):
    y, peaks = [], []
    for element in x:
        peaks.append(torch.stack([*y[-3:], x.new_tensor(0.25)]).max())
        y.append(torch.sigmoid(element - sum(peaks[-2:])))
    return torch.stack(y)


@pytest.mark.parametrize(
    ("name", "plain", "shape"),
    [
        ("prefix_logsumexp", lambda x: x.exp().cumsum(0).log(), (19,)),
        ("alignment", alignment, (4, 19)),
        ("echoes", echoes, (7,)),
        ("gated_peaks", gated_peaks, (9,)),
    ],
)
def test_values_and_both_modes(ruled, name, plain, shape):
    op, (x, direction) = getattr(ruled, name), np.random.default_rng(0).normal(size=(2, *shape))
    given = torch.from_numpy(x), torch.from_numpy(direction)
    assert_allclose(ow.jvp(op, [x], [direction]), torch.autograd.functional.jvp(plain, *given))
    assert_allclose(ow.vjp(op, x)[1](direction)[0], torch.autograd.functional.vjp(plain, *given)[1])


def test_a_rule_reads_a_counter_that_its_formula_does_not(ruled):
    [gradient] = ow.vjp(ruled.steep_copies, np.ones(4))[1](np.array([5.0, 1, 10, 100]))
    assert_array_equal(gradient, [321, 0, 0, 0])
    with pytest.raises(NotImplementedError, match="its 'factor' varies with a counter"):
        ow.jvp(ruled.steep_copies, [np.ones(4)], [np.ones(4)])


def test_a_rule_that_clips_its_cotangent_has_that_slope(ruled):
    def gradient(cotangent):
        return ow.grad(lambda x: ow.sum(ruled.limited_copy(x) * cotangent))(np.ones(2))

    assert_array_equal(
        ow.jvp(gradient, [np.array([0.5, 3])], [np.full(2, 5.0)]), [[0.5, 1], [5, 0]]
    )


def test_each_step_that_is_written_out_keeps_its_rule(ruled):
    [gradient] = ow.vjp(ruled.steep_echoes, np.ones(3))[1](np.array([0.0, 0, 1]))
    assert_array_equal(gradient, [10 * 10 + 20, 10, 1])
    assert_array_equal(ow.jvp(ruled.steep_echoes, [np.ones(3)], [np.eye(3)[0]])[1], [1, 10, 120])


@pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")
def test_forward_mode_bounds_a_range_that_it_cannot_see(ruled):
    x = torch.arange(5, dtype=torch.float64)

    def slope(start, count):
        total = partial(ruled.window_squares, short=x[:1], start=start, count=count)
        return torch.func.jvp(total, (x,), (torch.ones_like(x),))[1]

    assert torch.vmap(slope)(torch.tensor([0, 3]), torch.tensor([5, 1])).tolist() == [20, 6]
