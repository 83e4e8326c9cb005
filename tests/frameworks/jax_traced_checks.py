"""Ops under JAX's transformations. test_jax.py runs these, and on a GPU too if there is one."""

import itertools
import re
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import jax_training
import numpy as np
import pytest

import opweave as ow
from opweave._operation import builtins

jax.config.update("jax_num_cpu_devices", 2)
jax.config.update("jax_disable_most_optimizations", True)  # It halves the time to compile.

ROOT = Path(__file__).parents[2]
RANDOM = np.random.default_rng(0)


def normal(*shape, dtype="float32"):
    return RANDOM.normal(size=shape).astype(dtype)


def assert_close(found, expected, tolerance=1e-4):
    for ours, theirs in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        pair = np.asarray(ours), np.asarray(theirs)
        np.testing.assert_allclose(*pair, rtol=tolerance, atol=tolerance, strict=True)


def targets(function, *arguments):
    text = jax.jit(function).lower(*arguments).as_text()
    return [re.sub(r" [0-9a-f]{32}$", "", name) for name in re.findall(r' target = "(.*?)"', text)]


@pytest.fixture(scope="module")
def indexed():
    return ow.load(ROOT / "examples" / "indexed_ops" / "ops.yaml")


@pytest.fixture(scope="module")
def pair(fused):
    """A loss in formulas and native ops, and the same in plain JAX."""

    def ours(x, w):
        y, total = fused.add_rms_norm(ow.matmul(x, w), x, w[0])
        picked = ow.take(ow.sort(fused.swiglu(y, total)), jnp.array([2, 0, 2]), axis=1)
        return ow.sum(fused.cross_entropy(ow.cumulative_sum(picked, axis=1), jnp.array([1, 0])))

    def plain(x, w):
        total = x @ w + x
        y = total * jax.lax.rsqrt(jnp.mean(total**2, -1, keepdims=True) + 1e-6) * w[0]
        picked = jnp.sort(jax.nn.silu(y) * total)[:, jnp.array([2, 0, 2])]
        return -jax.nn.log_softmax(picked.cumsum(1))[jnp.arange(2), jnp.array([1, 0])].sum()

    return ours, plain


def scanned(f):
    def turn(w, x):
        loss = jax.checkpoint(f)(x, w)
        return w * jnp.cos(loss), loss

    return lambda x, w: jax.lax.scan(turn, w, jnp.stack([x, x / 2]))[1].sum()


TRANSFORMS = {
    "grad": lambda f: jax.value_and_grad(f, (0, 1)),
    "jvp": lambda f: lambda x, w: jax.jvp(f, (x, w), (x, w.T)),
    "vmap of grad": lambda f: (
        lambda x, w: jax.vmap(jax.grad(f, 1), (2, None))(jnp.stack([x, -x], 2), w)
    ),
    "grad of vmap": lambda f: jax.grad(
        lambda x, w: jax.vmap(f, (None, 0))(x, jnp.stack([w, w.T])).sum(), (0, 1)
    ),
    "grad of scan": lambda f: jax.grad(scanned(f), (0, 1)),
    "hessian": jax.hessian,
    "grad of jvp": lambda f: jax.grad(lambda x, w: jax.jvp(partial(f, x), (w,), (w,))[1], 1),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transformation_agrees_with_plain_jax(pair, name):
    arguments = normal(2, 3), normal(3, 3)
    assert_close(*(jax.jit(TRANSFORMS[name](f))(*arguments) for f in pair))


def test_complex_gradients_follow_jaxs_convention():
    def gradient(xp):
        return jax.grad(lambda z, x: xp.abs(xp.sin(xp.multiply(z, x))).sum(), (0, 1))

    arguments = normal(2, 3) + 1j * normal(2, 3), normal(3)
    assert_close(*(jax.jit(gradient(xp))(*arguments) for xp in (ow, jnp)))


def test_derivatives_need_no_jit():
    assert_close(jax.jacfwd(jax.jacfwd(ow.sin))(1.0), -jnp.sin(1.0))
    gradient = jax.grad(lambda x: (ow.unique_values(x) ** 2).sum())(jnp.array([3.0, 1.0, 2.0]))
    assert gradient.tolist() == [6, 2, 4]


def test_a_gradient_is_one_fused_call_and_so_is_a_batch(fused):
    x = normal(4, 2, 3)
    gradient = jax.grad(lambda gate, up: fused.swiglu(gate, up).sum(), (0, 1))
    assert targets(gradient, x, x) == ["fused_ops.swiglu gradient"]
    assert "while" not in jax.jit(jax.vmap(gradient)).lower(x, x).as_text()


def test_a_linear_op_can_be_transposed():
    w, x = jnp.asarray(normal(3, 2)), normal(3)
    transposed = jax.linear_transpose(lambda x: ow.matmul(x, w), x)
    assert_close(jax.jit(transposed)(x[:2]), w @ x[:2])


def test_shard_map_sums_the_gradient_of_what_is_shared(fused):
    mesh = jax.make_mesh((2,), ("rows",), devices=jax.devices("cpu"))

    def loss(x, w):
        return (fused.add_rms_norm(x, 1, w)[0] * ow.flip(x, axis=1)).sum()

    @partial(jax.shard_map, in_specs=(jax.P("rows"), jax.P()), out_specs=jax.P())
    def shared(x, w):
        return jax.lax.psum(loss(x, w), "rows")

    x, w = normal(4, 3), normal(3)
    expected = jax.jit(jax.value_and_grad(loss, (0, 1)))(x, w)
    with jax.set_mesh(mesh):
        x = jax.device_put(x, jax.P("rows"))
        for function in shared, loss:
            assert_close(jax.jit(jax.value_and_grad(function, (0, 1)))(x, w), expected)
        assert_close(ow.negative(x), -x)


def test_every_kind_of_argument_reaches_the_op():
    def calls(x, positions):
        return [
            ow.concat([x, x[:1]], axis=None),
            ow.meshgrid(x[0], positions, indexing="ij"),
            ow.tensordot(x, x, axes=((0, 1), (0, 1))),
            ow.tensordot(x[0], x[1], axes=0),
            ow.searchsorted(x[0], 0.25, side="right", sorter=ow.argsort(x[0])),
            ow.repeat(x, 2, axis=0),
            ow.roll(x, (1, 2), axis=(0, 1)),
            ow.diff(x, prepend=-0.5),
            ow.astype(x, "float16"),
            ow.reshape(x, [3, 2], copy=True),
            ow.index_add(x, positions, x, axis=1),
            ow.full_like(x, 1 - 2j, dtype="complex64"),
            ow.copysign(x, -0.0),
            ow.copysign(x, 0.0),
            ow.multiply(x, 2**70),
            ow.multiply(x, np.float16(0.1)),
            ow.less(positions, 2**63),
            ow.clip(positions, -(2**40), 1),
            ow.std(x, axis=(0, 1), correction=1, keepdims=True),
        ]

    arguments = normal(2, 3), np.int32([2, 0, 2])
    with jax.enable_x64():
        expected = calls(*map(ow.asarray, arguments))
        assert_close(jax.jit(calls)(*arguments), expected, 1e-6)


def test_every_native_op_with_a_shape_rule_can_be_called_without_python():
    natives = [op for op in builtins().values() if op.form == "native" and op.shape_rule]
    assert len(natives) > 20
    for op in natives:
        ow._core._xla_add_target(f"opweave.{op.name}", op.name, (op.run,))
    with pytest.raises(TypeError, match="asarray: it cannot run without Python"):
        ow._core._xla_add_target("opweave.asarray", "asarray", (builtins()["asarray"].run,))


def test_products_of_every_layout_and_dtype():
    def products(x, y):
        return [
            ow.matmul(x, ow.matrix_transpose(y)),
            ow.tensordot(x, y, axes=((0, 2), (0, 2))),
            ow.tensordot(x[0], y[0, :3], axes=((0,), (0,))),
            ow.matmul(x, y[0, 0]),
            ow.matmul(x[0, :, 0], x),
            ow.matmul(x[0, :, :1], y[:, :1]),
            ow.vecdot(x, x, axis=1),
        ]

    x, y = (RANDOM.integers(-3, 4, (2, rows, 4)) for rows in (3, 5))
    dtypes = ["int32", "float16", "float32", "float64", "complex64", "complex128"]
    pairs = [[(a + 1j * a[::-1] if "x" in d else a).astype(d) for a in (x, y)] for d in dtypes]
    with jax.enable_x64():
        found = jax.jit(lambda pairs: [*itertools.starmap(products, pairs)])(pairs)
    assert_close(found, [products(*map(ow.asarray, pair)) for pair in pairs], 0)


def test_large_gradients_and_indexed_ops(fused, indexed):
    x, edges = normal(300, 1000), RANDOM.integers(0, 300, (2, 50), np.int32)
    cases = [
        (fused.swiglu, (x, x[::-1].copy()), ()),
        (ow.add, (x, x), ()),
        (fused.add_rms_norm, (x, x[:, :1].copy(), x[0]), ()),
        (indexed.rope, (normal(2, 3, 8), normal(3, 4), normal(3, 4)), ()),
        (indexed.propagate, (x, normal(50)), edges),
    ]
    for op, varied, others in cases:

        def both(varied, others, op=op):
            results, pullback = jax.vjp(lambda *given: op(*given, *others), *varied)
            return results, pullback(results)

        results, pullback = ow.vjp(op, *varied, *others)
        assert_close(jax.jit(both)(varied, others), (results, pullback(results)[: len(varied)]))


def test_results_and_gradients_are_written_in_place_on_the_cpu(fused, indexed):
    def cached_after(function):
        ow._core._free_cached_memory()
        jax.block_until_ready(jax.jit(function)(x, x))
        return ow._core._runtime_info()["cached_bytes"]

    x, edges = normal(1000, 1000), jnp.arange(1000)
    assert cached_after(lambda x, y: indexed.propagate(x, y[0], edges, edges)) < x.nbytes
    assert cached_after(lambda x, y: ow.concat([x, y])) > x.nbytes  # It is copied from there.
    assert cached_after(lambda x, y: jax.vjp(fused.swiglu, x, y)[1](fused.swiglu(x, y))) < x.nbytes


def test_the_gradients_of_row_settings(odd):
    x, weight = normal(3, 4), normal(3)
    weigh = partial(odd.weigh, axis=0, keepdims=True)
    running = partial(ow.cumulative_prod, axis=1, include_initial=True)
    for function in lambda x, w: weigh(x[:, :3], w)[1], lambda x, w: running(x):
        results, pullback = ow.vjp(function, x, weight)
        found = jax.jit(lambda *given, f=function: jax.vjp(f, *given)[1](f(*given)))(x, weight)
        assert_close(found, pullback(results))


def test_attributes_may_be_traced(fused, odd):
    x, traces = jnp.asarray(normal(2, 3), jnp.bfloat16), []

    def calls(eps, factor, descending):
        traces.append(eps)
        y = fused.add_rms_norm(x, x, 1, eps=eps)[0]
        shifted = odd.affine(x.astype(jnp.float32), factor=factor)
        return y, shifted, ow.sort(x, descending=descending), ow.full_like(x, eps)

    compiled, settings = jax.jit(calls), [(0.5, 2, True), (4.0, -3, False)]
    found = [compiled(*each) for each in settings]
    assert len(traces) == 1
    assert jax.tree.all(jax.tree.map(np.array_equal, found, [calls(*each) for each in settings]))
    with pytest.raises(NotImplementedError, match="'eps' is an attribute"):
        jax.grad(lambda eps: calls(eps, 1, False)[0].sum())(0.5)
    for name in "axis", "keepdims":
        with pytest.raises(TypeError, match=f"sum: argument '{name}' decides a shape"):
            jax.jit(lambda value, name=name: ow.sum(x, **{name: value}))(1)


def test_a_key_is_a_seed(odd):
    x, numbers = jnp.ones(5), [7, 8]
    expected = np.stack([odd.dither(np.ones(5, np.float32), seed=n) for n in numbers])
    keys = jnp.stack([jax.random.key(n) for n in numbers])

    def draw(seed, x=x):
        return odd.dither(x, seed=seed)

    assert_close(draw(keys[0]), expected[0], 0)
    for seeds in keys, jax.random.key_data(keys), jnp.array(numbers):
        assert_close(jax.jit(jax.vmap(draw))(seeds), expected, 0)
    gradient = jax.grad(lambda x: (jax.lax.map(partial(draw, x=x), keys) ** 2).sum())
    assert_close(jax.jit(gradient)(x), 2 * expected.sum(0))
    with pytest.raises(TypeError, match="dither: JAX has no generator"):
        jax.jit(odd.dither)(x)


def test_results_have_32_bits_in_and_out_of_jit():
    def calls(n):
        return [
            ow.divide(n, n),
            ow.sum(n),
            ow.argmax(n),
            ow.argsort(n),
            ow.numel(n),
            ow.sum(n, dtype="float64"),
            jax.vmap(ow.sqrt)(n),
        ]

    n = jnp.array([2**30, 2**30 + 1, 1])
    eager = calls(n)
    assert "".join(result.dtype.char for result in eager) == "fiiiiff"
    assert eager[1] == n.sum() < 0
    assert_close(jax.jit(calls)(n), eager, 0)
    with jax.enable_x64():
        assert jax.jit(ow.sum)(n).item() == 2**31 + 2


def test_a_weak_array_promotes_as_a_python_number():
    def calls(real, whole):
        return ow.multiply(halves, real), ow.add(small, whole), ow.clip(small, max=whole * 100)

    halves, small = jnp.ones(2, jnp.float16), jnp.array([1, 100], jnp.int8)
    expected = calls(0.5, 3)
    assert [result.dtype for result in expected] == ["float16", "int8", "int8"]
    assert_close(jax.jit(calls)(0.5, 3), expected, 0)
    assert_close(calls(jnp.asarray(0.5), jnp.asarray(3)), expected, 0)
    assert jax.jit(jax.grad(lambda real: calls(real, 3)[0].sum()))(0.5) == 2


def test_a_weak_integer_wraps_only_where_a_result_would():
    def calls(number):
        return ow.divide(small, number), ow.hypot(small, number), ow.less(small, number)

    small = jnp.array([44, 128], jnp.uint8)
    assert_close(jax.jit(calls)(300), calls(300), 0)
    assert ow.concat([jnp.ones(1, jnp.bfloat16), jnp.full(1, 2.0)]).dtype == jnp.bfloat16


def test_an_array_as_an_attribute_promotes_as_a_number(odd):
    with jax.enable_x64():
        x, by = jnp.ones(2, jnp.float32), jnp.float64(3)
        for call in odd.scaled, jax.jit(odd.scaled):
            assert_close(call(x, by=by), np.full(2, 3, np.float32), 0)


def test_a_composition_keeps_its_own_gradient(odd):
    with jax.enable_x64():
        assert jax.jit(jax.value_and_grad(odd.halve))(3.0) == (1.5, 1.5)


def test_what_cannot_be_traced_says_why():
    with pytest.raises(NotImplementedError, match=r"unique_values: .* depends on the data"):
        jax.jit(ow.unique_values)(np.ones(2))
    with pytest.raises(TypeError, match="tril: argument 'k' must be an int"):
        jax.jit(lambda x, k: ow.tril(x, k=k))(np.ones((2, 2)), 0.5)


def test_an_error_on_the_cpu_names_the_op(indexed):
    edges = np.array([9])
    with pytest.raises(jax.errors.JaxRuntimeError, match="propagate: position 9 is outside"):
        jax.jit(indexed.propagate)(normal(2, 2), normal(1), edges, edges).block_until_ready()
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"OUT_OF_RANGE: take: .*7"):
        jax.jit(ow.take)(np.ones(2), np.array([7])).block_until_ready()


def test_a_packs_native_op_on_the_cpu():
    ops = ow.load(ROOT / "tests" / "packs" / "signatures")
    with jax.enable_x64():
        low, high = jax.jit(jax.vmap(ops.halves))(np.array([[2**32 + 5]]))
        assert (low.tolist(), high.tolist()) == ([[5]], [[1]])
        with pytest.raises(jax.errors.JaxRuntimeError, match=r"liar: .* its shape rule gave"):
            jax.jit(ops.liar)(np.arange(2)).block_until_ready()


def test_subnormal_numbers_survive_on_the_cpu():
    tiny = np.float32([1e-40])
    assert np.asarray(jax.jit(ow.add)(tiny, tiny)).tobytes() == (tiny + tiny).tobytes()


def test_a_compiled_call_runs_no_python_on_the_cpu(pair):
    x, w = jnp.asarray(normal(2, 3)), jnp.asarray(normal(3, 3))
    compiled, called = jax.jit(jax.grad(pair[0])), []
    compiled(x, w).block_until_ready()
    sys.setprofile(lambda frame, event, _: event == "call" and called.append(frame.f_code.co_name))
    try:
        compiled(x, w).block_until_ready()
    finally:
        sys.setprofile(None)
    assert called == []


def test_a_rebuilt_pack_is_another_target(odd):
    """Another op under the same name stands for the next build."""
    rebuilt = replace(odd._ops["snap"], name="safe_root", digest="0" * 32)
    with jax.enable_x64():
        found = jax.jit(lambda x: (odd.safe_root(x), rebuilt.call(x, None)))(-1.25)
    assert [each.item() for each in found] == [-3.75, -1]


def test_the_example_follows_the_plain_loss_curve(fused):
    ours, theirs = jax_training.train(fused, 40), jax_training.train(jax_training.Plain, 40)
    assert ours == pytest.approx(theirs, rel=1e-3)
    assert ours[-1] < ours[0] / 4
