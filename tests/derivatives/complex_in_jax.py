"""Compares complex gradients with JAX's. test_complex.py runs this in a process of its own."""

import jax
import jax.numpy as jnp
import numpy as np

import opweave as ow

jax.config.update("jax_enable_x64", True)

# Not acosh: in the left half-plane, JAX's gradient has the wrong sign.
UNARY = ["abs", "real", "imag", "conj", "sqrt", "log", "tan", "asin", "asinh", "std", "prod"]


def results(xp, z, w, x):
    return (*(getattr(xp, name)(z) for name in UNARY), z**w, x * z, xp.vecdot(z, w))


def gradients(vjp, xp, operands, cotangents):
    return vjp(lambda *given: results(xp, *given), *operands)[1](cotangents)


def main():
    random = np.random.default_rng(0)

    def drawn_like(like):
        re, im = random.uniform(-2, 2, (2, *like.shape))
        return np.asarray(re + 1j * im if like.dtype.kind == "c" else re)

    operands = [drawn_like(np.empty(5, dtype)) for dtype in (complex, complex, float)]
    cotangents = tuple(map(drawn_like, results(np, *operands)))
    expected = jax.jit(lambda *given: gradients(jax.vjp, jnp, *given))(operands, cotangents)
    for own, other in zip(gradients(ow.vjp, ow, operands, cotangents), expected, strict=True):
        np.testing.assert_allclose(own, other, rtol=1e-11, strict=True)


if __name__ == "__main__":
    main()
