"""Ops on concrete JAX arrays. test_jax.py runs these."""

from pathlib import Path

import jax
import jax.extend.random
import jax.numpy as jnp
import numpy as np
import pytest

import opweave as ow

jax.config.update("jax_num_cpu_devices", 2)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_results_are_jax_arrays(fused, dtype):
    x = jnp.array([[127, -3], [0, 254]], dtype)
    q, scale = fused.quantize(x)
    assert isinstance(q, jax.Array)
    assert (q.dtype, q.tolist()) == ("int8", [[127, -3], [0, 127]])
    assert (scale.dtype, scale.tolist(), scale.devices()) == (dtype, [1, 2], x.devices())


def test_memory_is_shared_both_ways(odd, address_spy):
    addresses, x = address_spy(odd, "affine"), jnp.ones((40, 60))
    result = odd.affine(x, np.float32(1))
    assert addresses == [x.unsafe_buffer_pointer(), result.unsafe_buffer_pointer()]
    assert result.sum() == 7200


def test_a_draw_needs_a_seed(odd):
    x = jnp.ones(50)
    for call in odd.dither, lambda x: ow.vjp(odd.dither, x):
        with pytest.raises(TypeError, match="dither: JAX has no generator"):
            call(x)
    expected = odd.dither(np.ones(50, np.float32), seed=7).tolist()
    assert odd.dither(x, seed=7).tolist() == odd.dither(x, seed=jnp.array(7)).tolist() == expected


def test_the_generator_is_jaxs():
    """But for how each stream gets its key."""

    def threefry(key, counters):
        words = jax.extend.random.threefry_2x32(key, jnp.concatenate([counters, 0 * counters]))
        return np.asarray(words).reshape(2, -1)

    seed = 0x0123456789ABCDEF
    key = threefry(jnp.uint32(divmod(seed, 2**32)[::-1]), jnp.zeros(1, "uint32"))[:, 0]
    low, high = threefry(key, jnp.arange(1000, dtype="uint32")).astype(np.uint64)
    expected = ((high << 32 | low) >> 11) / 2**53
    assert ow.random.uniform(1000, seed=seed).tolist() == expected.tolist()


def test_a_composition_may_end_in_a_view(odd):
    assert odd.flatten(jnp.eye(2)).tolist() == [1, 0, 0, 1]


def test_a_composition_may_slice_and_give_a_list():
    composed = ow.load(Path(__file__).parents[1] / "composed")
    assert composed.rotate_half(jnp.arange(4.0)).tolist() == [-2, -3, 0, 1]
    with jax.enable_x64():
        parts = composed.split(jnp.arange(3.0), 2)
    assert [(isinstance(p, jax.Array), p.tolist()) for p in parts] == [(True, [0, 1]), (True, [2])]


def test_vjp_agrees_with_jax(fused):
    gate, up = jnp.linspace(-2, 2, 6).reshape(2, 3), jnp.arange(3.0)
    out, pullback = ow.vjp(fused.swiglu, gate, up)
    expected, their_pullback = jax.vjp(lambda gate, up: jax.nn.silu(gate) * up, gate, up)
    for ours, theirs in zip((out, *pullback(gate)), (expected, *their_pullback(gate)), strict=True):
        assert isinstance(ours, jax.Array)
        np.testing.assert_allclose(np.asarray(ours), theirs, rtol=1e-5, strict=True)


def test_out_and_other_kinds_of_array_are_refused(odd):
    x = jnp.ones(2)
    with pytest.raises(TypeError, match="immutable"):
        odd.affine(x, out=x)
    with pytest.raises(TypeError, match="cannot mix JAX and NumPy"):
        odd.affine(x, np.ones(2))


def test_results_and_gradients_stay_on_their_device(odd, address_spy):
    first, second = jax.devices("cpu")
    addresses, x = address_spy(odd, "affine"), jax.device_put(jnp.ones((40, 60)), second)
    result = odd.affine(x, np.float32(1))
    assert addresses == [x.unsafe_buffer_pointer(), result.unsafe_buffer_pointer()]
    out, pullback = ow.vjp(odd.affine, x)
    for array in result, odd.affine(jnp.ones(60), x), odd.flatten(x), out, pullback(x)[0]:
        assert array.devices() == {second}
    with pytest.raises(ValueError, match=r"move them to one with jax\.device_put"):
        odd.affine(x, jax.device_put(x, first))


def test_a_read_only_or_reversed_tensor_goes_back_to_jax():
    tensor = ow.asarray(jnp.arange(3.0))
    assert jnp.from_dlpack(tensor).tolist() == [0, 1, 2]
    assert jnp.from_dlpack(ow.flip(tensor)).tolist() == [2, 1, 0]


def test_opweaves_own_derivatives_refuse_tracers(odd):
    pullback = ow.vjp(odd.affine, jnp.ones(2))[1]
    for function in lambda x: ow.vjp(odd.affine, x), pullback:
        with pytest.raises(TypeError, match="not the tracers"):
            jax.jit(function)(jnp.ones(2))
