"""opweave.grad, value_and_grad, vjp and jvp on Python functions."""

import collections
import copy
import math
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import small_network
from numpy.testing import assert_allclose, assert_array_equal

import opweave as ow

RNG = np.random.default_rng(0)


def differences(f, x, step=1e-6):
    units = np.eye(x.size).reshape(-1, *x.shape) * step
    slopes = [(f(ow.asarray(x + unit)) - f(ow.asarray(x - unit))).item() for unit in units]
    return np.reshape(slopes, x.shape) / (2 * step)


def check(f, x):
    """In both modes and to second order, and that the value is that of a plain call."""
    direction = RNG.standard_normal(x.shape)
    value, gradient = ow.value_and_grad(f)(x)
    assert_allclose(value, f(ow.asarray(x.copy())).item())
    assert_allclose(gradient, differences(f, x), atol=1e-6)
    assert_allclose(ow.jvp(f, (x,), (direction,))[1], np.sum(gradient * direction), atol=1e-12)

    def along(y):
        return ow.sum(ow.grad(f)(y) * direction)

    assert_allclose(ow.grad(along)(x), differences(along, x), atol=1e-5)
    assert_allclose(ow.jvp(ow.grad(f), (x,), (direction,))[1], ow.grad(along)(x), atol=1e-10)


def forward(f):
    return lambda x: ow.jvp(f, (x,), (1.0,))[1]


@pytest.mark.parametrize(
    ("f", "x", "expected"),
    [
        (ow.sin, 0.3, [math.cos(0.3), -math.sin(0.3), -math.cos(0.3), math.sin(0.3)]),
        (ow.tanh, 0.0, [1, 0, -2, 0]),
        (ow.silu, 0.0, [0.5, 0.5, 0, -0.5]),
        (lambda x: x**3, 0.0, [0, 0, 6, 0]),
        (lambda x: ow.logaddexp(x, 0), 0.0, [0.5, 0.25, 0, -0.125]),
        (lambda x: ow.logsumexp(ow.stack([x, 0 * x])), 0.0, [0.5, 0.25, 0, -0.125]),
        (lambda x: ow.prod(ow.stack([x, x, x, x + 1])), 0.0, [0, 0, 6, 24]),
        (lambda x: ow.where(x > 0, ow.sqrt(x), x * x), 0.0, [0, 2, 0, 0]),
        (lambda x: ow.where(x > 0, ow.log(x), x * x), -1.0, [-2, 2, 0, 0]),
        (lambda x: ow.where(x < 10, ow.log1p(ow.exp(x)), x), 1000.0, [1, 0, 0, 0]),
        (lambda x: ow.where(x > 0, ow.exp(-1 / x) + 2 * ow.sqrt(x) ** 3, x), 0.0, [1, 0, 0, 0]),
    ],
)
@pytest.mark.parametrize("modes", ["rrrr", "ffff", "rfrf", "frfr"])
def test_derivatives_nest_to_any_order(f, x, expected, modes):
    for mode, value in zip(modes, expected, strict=True):
        f = ow.grad(f) if mode == "r" else forward(f)
        assert f(x).item() == pytest.approx(value, abs=1e-14)


@pytest.mark.parametrize("outer", [ow.grad, forward])
@pytest.mark.parametrize("inner", [ow.grad, forward])
def test_an_inner_derivative_takes_an_outer_variable_for_a_constant(outer, inner):
    assert outer(lambda x: x * inner(lambda y: x + y)(1.0))(1.0) == 1
    assert outer(lambda x: x * inner(lambda y: x * y)(x))(3.0) == 6


def test_the_curvature_at_a_perfect_fit_is_not_lost():
    a, w = RNG.standard_normal((5, 3)), RNG.standard_normal(3)
    target = ow.cumulative_sum(ow.tanh(ow.asarray(a) @ w))

    def loss(w):
        return ow.sum((ow.cumulative_sum(ow.tanh(a @ w)) - target) ** 2)

    jacobian = np.cumsum(a / np.cosh(a @ w)[:, None] ** 2, axis=0)
    rows = [ow.grad(lambda w, n=n: ow.grad(loss)(w)[n])(w) for n in range(3)]
    assert_allclose(rows, 2 * jacobian.T @ jacobian)


def test_a_pullback_can_be_differentiated_after_its_function_has_returned():
    _, pullback = ow.vjp(lambda x: ow.exp(x) * x, 0.0)
    assert ow.grad(lambda c: pullback(c * c)[0])(3.0) == 6


KEYS = [
    *(1, -1, (1, 2), np.s_[::-1, 1:3], np.s_[..., None, ::2], np.s_[2:1], (), ...),
    *([0, 2, 0], ([0, 0, 1], [3, 3, -1]), np.s_[:, [1, 1]], np.s_[[[0], [2]], [1, 3]], True),
    *(np.array([True, False, True]), np.arange(12).reshape(3, 4) % 5 == 0, np.int64(1)),
    *(ow.asarray(2), ow.asarray([2, 2]), np.s_[None, [1], ..., 1:], []),
]


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_any_key(key):
    check(lambda x: ow.sum(ow.sin(x[key]) * (x * x)[key]), RNG.standard_normal((3, 4)))


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_a_write_with_any_key(key):
    def f(x):
        y = ow.sin(x)
        y[key] = x[key] * x[0, 0]
        return ow.sum(y * ow.exp(y))

    check(f, RNG.standard_normal((3, 4)))


def updates(x):
    y = ow.exp(x)
    kept = y * y
    y += x
    y[1:] *= y[:-1]
    y[0, 0], y[0, 1] = y[0, 1], y[0, 0]
    ow.multiply(y, x, out=y)
    return ow.sum(y * kept)


def views(x):
    y = x * x
    row, flat, turned, same = y[1], y.reshape(-1), y.T[::-1], ow.asarray(y)
    row[:2] = ow.sin(x[0, :2])
    flat[-1] = 7
    turned[0] *= x[:, 0]
    same -= 1
    return ow.sum(y**3) + ow.sum(row * x[2]) + ow.sum(flat[::2]) * ow.sum(turned[1])


def filled(x):
    y = ow.zeros_like(x)
    for i, row in enumerate(x):
        y[i] = ow.tanh(row + y[i - 1])
    y[y > 0.5] = 0.25
    return ow.sum(y * x)


def constants_change(x):
    tensor, array, ids = ow.ones(4), np.ones((20_000, 1)), ow.asarray([0, 1])
    total = 0
    for _ in range(3):
        total = total + ow.sum(ow.sin(x * tensor)[ids]) + ow.mean(array * x[0] ** 2)
        tensor += 1
        array[-1] *= -900
        ids += 1
        ids %= 3
    return total


def numpy_style(x):
    z = np.concatenate([np.sin(x), 2 * x.T.T]) @ np.ones((4, 2))
    pair = ow.asarray([[x[0, 0], 1.0], [x.mean(), x.std(ddof=1)]])
    return np.sum(abs(z) ** 1.5) + np.dot(x.ravel(), x.flatten()) + (pair @ pair).max()


def reordered(x):
    rows = ow.sort(x, axis=0, descending=True) * ow.repeat(x[:1], 3, axis=0)
    joined = ow.diff(ow.tile(rows, (2, 1)), n=2, prepend=x[0, 0], append=x[1, 1] ** 2)
    return ow.sum(ow.sin(joined)) + ow.tensordot(x, rows) + ow.sum(ow.unique_values(x)[:2] ** 2)


@pytest.mark.parametrize("f", [updates, views, filled, constants_change, numpy_style, reordered])
def test_functions_as_people_write_them(f):
    check(f, RNG.standard_normal((3, 4)))


def test_later_writes_do_not_reach_a_pullback():
    x, w = ow.asarray([1.0, 2]), np.array([3.0, 4])
    out, pullback = ow.vjp(lambda x: ow.sort(x * x * w), x)
    x += 1
    w[:] = out[:] = 0
    assert pullback(ow.ones(2))[0].tolist() == [6, 16]


def test_an_outer_derivative_does_not_see_a_direction_change():
    def divergence(x):
        unit, total = np.zeros(2), 0
        for axis in range(2):
            unit[axis] = 1
            total = (
                total + ow.jvp(ow.exp, (x,), (unit,))[1][axis] + ow.vjp(ow.sin, x)[1](unit)[0][axis]
            )
            unit[axis] = 0
        return total

    x = np.array([0.5, 1.0])
    assert_allclose(ow.grad(divergence)(x), np.exp(x) - np.sin(x))


def test_a_write_to_an_argument_stays_inside():
    def f(x):
        x *= x
        return ow.sum(x)

    x = np.array([3.0])
    assert (ow.grad(f)(x), x) == (6, 3)


@pytest.mark.parametrize("a", [2.0, np.float64(2)])
def test_an_update_of_a_number_makes_a_new_one(a):
    def newton(a):
        root = a
        for _ in range(6):
            root -= (root * root - a) / (2 * root)
        return root

    assert_allclose(ow.value_and_grad(newton)(a), [2**0.5, 8**-0.5])


@pytest.mark.parametrize(("kind", "expected"), [(np.array, 42), (ow.asarray, 49)])
def test_an_update_of_a_total_is_as_for_its_kind_of_array(kind, expected):
    def f(x):
        total = same = x.sum()
        same += 1
        return total * same

    x = kind([2.0, 4.0])
    assert ow.value_and_grad(f)(x)[0] == f(x) == expected


def test_filling_by_rows_keeps_no_copy_for_each_row():
    def f(x):
        y = ow.zeros_like(x)
        for i in range(1, len(x)):
            y[i] = ow.tanh(y[i - 1] + x[i])
        return ow.sum(y)

    x = np.ones((50, 8))
    _, pullback = ow.vjp(f, x)
    steps = (applied for applied, _ in pullback.back.tape.steps)
    arrays = {
        id(a): a for step in steps for a in (*step.inputs, *step.outputs) if hasattr(a, "size")
    }
    assert sum(array.size for array in arrays.values()) < 15 * x.size
    check(f, RNG.standard_normal((4, 2)))


def test_what_is_not_differentiated_is_passed_as_it_is():
    log, cache = [], {}

    def f(x, log, *, cache):
        log.append("called")
        return x * cache.setdefault("scale", 3)

    assert (ow.grad(f)(1.0, log, cache=cache), log, cache) == (3, ["called"], {"scale": 3})


def write_to_a_part(x):
    (x * 1j).real[0] = 5


def write_to_plain(x):
    ow.zeros(2)[:] = x


def add_to_plain(x):
    total = ow.zeros(2)
    total += x


def write_to_broadcast(x):
    ow.broadcast_to(x * x, (3, 2))[0] = x


@pytest.mark.parametrize(
    ("use", "error", "message"),
    [
        (write_to_plain, TypeError, "zeros_like"),
        (add_to_plain, TypeError, r"a = a \+ b"),
        (lambda x: ow.exp(x, out=ow.zeros(2)), TypeError, "cannot be written"),
        (lambda x: np.zeros(2).__iadd__(x), TypeError, "cannot be written"),
        (write_to_a_part, ValueError, "cannot follow a write to this view"),
        (write_to_broadcast, ValueError, "read-only"),
        (lambda x: math.sin(x[0]), TypeError, "stop_gradient"),
        (lambda x: x.tolist(), TypeError, "would lose the derivative"),
        (np.asarray, TypeError, "would lose the derivative"),
        (pickle.dumps, TypeError, "pickling"),
        (np.linalg.norm, TypeError, "no op for it"),
        (lambda x: ow.layer_norm(x, eps=x[0])[0], NotImplementedError, "'eps' is an attribute"),
        (lambda x: ow.full(2, x[0])[0], NotImplementedError, "is an attribute"),
        (lambda x: x, TypeError, r"one real floating number, but .* float64 of shape \(2,\)"),
        (lambda x: ow.argmax(x), TypeError, "int64"),
        (lambda x: "loss", TypeError, "must return tensors, not str"),
    ],
)
def test_what_would_lose_a_derivative_is_refused(use, error, message):
    with pytest.raises(error, match=message):
        ow.grad(use)(ow.asarray([1.0, 2]))


def test_a_traced_tensor_can_steer_and_be_shown():
    seen = []

    def f(x):
        while x < 10:
            x = x * x
        seen.extend([x, f"{x:.1f}", repr(x), int(x), float(ow.stop_gradient(x)), copy.copy(x)])
        return x

    assert ow.grad(f)(2.0) == 32
    assert seen[1:5] == ["16.0", "TracedTensor(16., dtype=float64)", 16, 16.0]
    assert (seen[0].item(), float(seen[-1] + 1)) == (16, 17)  # Afterwards they are constants.


def test_arguments_and_results_nest():
    Pair = collections.namedtuple("Pair", "first second")
    x = {"w": [np.array([1.0, 2]), None], "b": Pair(ow.asarray(3.0), 4.0)}

    def f(scale, x, *, power):
        return scale * ow.sum(x["w"][0] ** power) * x["b"].first, {"seen": x["b"].second, "n": 1}

    (value, aux), (found,) = ow.value_and_grad(f, (-1,), has_aux=True)(2, x, power=2)
    assert (value, aux, type(aux["seen"])) == (30, {"seen": 4, "n": 1}, ow.Tensor)
    assert (found["w"][0].tolist(), found["w"][1], found["b"]) == ([12, 24], None, Pair(10, 0))
    assert (type(found["w"][0]), type(found["b"])) == (np.ndarray, Pair)

    out, pullback = ow.vjp(lambda x: {"a": x * x, "b": (x > 0, 3 * x)}, 2.0)
    assert out == {"a": 4, "b": (True, 6)}
    assert pullback({"b": (None, 1.0), "a": 10.0}) == pullback(10.0, 1.0) == (43,)
    assert ow.jvp(
        lambda x: [x["a"] * x["b"], x["a"] > 0], ({"a": 2.0, "b": 3.0},), ({"b": 1.0, "a": None},)
    ) == ([6, True], [2, None])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ow.grad(ow.sin)(1), TypeError, "argument 0 has int"),
        (lambda: ow.grad(ow.sin, 1)(1.0), TypeError, "argnums has 1"),
        (lambda: ow.grad(ow.sin, has_aux=True)(1.0), TypeError, "must return a pair"),
        (lambda: ow.grad("sin")(1.0), TypeError, "an op or a function"),
        (lambda: ow.jvp(ow.sin, (3,), (1.0,)), TypeError, "give None for int"),
        (lambda: ow.jvp(ow.sin, 1.0, 1.0), TypeError, "as tuples"),
        (lambda: ow.jvp(ow.add, (1.0, 2.0), (1.0,)), TypeError, "a tuple of 1, where a tuple of 2"),
        (lambda: ow.jvp(ow.sin, (np.ones(2),), (1.0,)), ValueError, "its argument has"),
    ],
)
def test_misuse_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("dtype", [ow.bfloat16, ow.float16, ow.float32])
def test_a_python_float_does_not_widen_a_tensor(dtype):
    x = ow.asarray([1, 2], dtype=dtype)
    value, (for_x, for_a) = ow.value_and_grad(lambda x, a: ow.sum(x * (a * a)), (0, 1))(x, 3.0)
    assert (value.dtype, for_x.dtype, for_x.tolist(), for_a) == (dtype, dtype, [9, 9], 18)
    curvature = ow.jvp(ow.grad(lambda x: ow.sum(x**3)), (x,), (ow.ones(2),))[1]
    assert (curvature.dtype, curvature.tolist()) == (dtype, [6, 12])


def test_a_draw_is_the_same_in_every_derivative():
    def f(x):
        return ow.sum(ow.random.normal(x.shape, seed=3) * x * x)

    assert_array_equal(
        ow.jvp(ow.grad(f), (np.ones(4),), (np.ones(4),))[1], 2 * ow.random.normal(4, seed=3)
    )


def test_no_compiler_is_needed():
    program = "import opweave as ow; print(ow.grad(ow.grad(lambda x: ow.sum(ow.exp(x))))(0.0))"
    environment = os.environ | {"PATH": "", "CXX": "no-such-compiler"}
    ran = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    assert (ran.stdout, ran.stderr) == (b"1.0\n", b"")


def test_the_small_network_follows_its_hand_written_gradient():
    ours, plain = small_network.main()
    assert_allclose(ours, plain, rtol=1e-7)
    assert ours[-1] < ours[0] / 4
