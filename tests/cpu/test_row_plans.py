"""Every plan of the CPU's row engine: right values, and the same bits however it is run."""

import math
import zlib
from pathlib import Path

import numpy as np
import pytest

import opweave as ow
from opweave import asarray as A
from row_plans import ONE_AXIS, PLANS, as_rows
from runtime_support import COMPLEX, DTYPES, INTEGERS, assert_same, on_threads, output_of, scattered

REAL = ["bool", *INTEGERS, "float16", "float32", "float64"]


def rng_for(plan):
    return np.random.default_rng(zlib.crc32(plan.encode()))


def any_values(rng, shape, dtype):
    """Integers from the whole range, and bools whose bytes are not only 0 and 1."""
    if dtype.startswith("float"):
        return rng.standard_normal(shape, np.float32).astype(dtype)
    values = np.frombuffer(rng.bytes(math.prod(shape) * np.dtype(dtype).itemsize), np.uint8)
    if dtype == "bool":
        values = values * (values % 4 == 0)
    return values.view(dtype).reshape(shape)


def plain(x):
    return x.view(np.uint8) != 0 if x.dtype == bool else x


@pytest.mark.parametrize("plan", PLANS)
def test_extremes_and_their_positions(plan):
    rng, (shape, axis) = rng_for(plan), PLANS[plan]
    for dtype in REAL:
        x = any_values(rng, shape, dtype)
        for name in ["max", "min", *["argmax", "argmin"] * (plan in ONE_AXIS)]:
            assert_same(getattr(ow, name)(A(x), axis=axis), getattr(np, name)(plain(x), axis))


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("dtype", ["bool", "int8", "float32"])
def test_one_element_anywhere_decides_its_row(plan, dtype):
    rng, (shape, axis) = rng_for(plan), PLANS[plan]
    length = as_rows(np.empty(shape, bool), axis).shape[-1]
    marks = rng.random(shape) < 1 / length
    for x in (marks.astype(dtype), (~marks).astype(dtype)):
        for name in ["any", "all", "count_nonzero", *["argmax", "argmin"] * (plan in ONE_AXIS)]:
            assert_same(getattr(ow, name)(A(x), axis=axis), getattr(np, name)(x, axis))


@pytest.mark.parametrize("plan", PLANS)
def test_integer_sums_and_products_wrap(plan):
    rng, (shape, axis) = rng_for(plan), PLANS[plan]
    for dtype in ["bool", *INTEGERS]:
        x = any_values(rng, shape, dtype)
        odd = x if dtype == "bool" else x | 1
        for name, values in [("sum", x), ("prod", odd)]:
            for op in [name, *[f"cumulative_{name}"] * (plan in ONE_AXIS)]:
                keywords = {"axis": axis, "dtype": rng.choice([None, None, dtype])}
                expected = getattr(np, op)(plain(values), **keywords)
                assert_same(getattr(ow, op)(A(values), **keywords), expected)


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize(("shape", "axis"), [((70_000,), 0), ((300, 200), 0), ((30_000, 2), 0)])
def test_narrow_lanes_do_not_overflow(dtype, shape, axis):
    for value in (np.iinfo(dtype).min, np.iinfo(dtype).max):
        x = np.full(shape, value, dtype)
        assert_same(ow.sum(A(x), axis=axis), x.sum(axis))
        assert_same(ow.count_nonzero(A(x), axis=axis), np.count_nonzero(x, axis))


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("dtype", ["float32", "float64", *COMPLEX])
def test_float_sums_and_products_that_are_exact(plan, dtype):
    rng, (shape, axis) = rng_for(plan), PLANS[plan]
    length = as_rows(np.empty(shape, bool), axis).shape[-1]
    signs = rng.choice([1, -1, 1j, -1j] if dtype in COMPLEX else [1, -1], shape)
    x = (signs * np.where(rng.random(shape) < 10 / length, 2, 1)).astype(dtype)
    for op in ["sum", "prod", *["cumulative_sum", "cumulative_prod"] * (plan in ONE_AXIS)]:
        result, expected = getattr(ow, op)(A(x), axis=axis), getattr(np, op)(x, axis=axis)
        np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize("plan", ONE_AXIS)
def test_running_extremes_of_a_walk(plan):
    rng, (shape, axis) = rng_for(plan), PLANS[plan]
    walk = np.cumsum(rng.integers(-9, 10, shape), axis)
    spoilt = walk.astype(np.float32)
    spoilt.flat[spoilt.size * 3 // 4] = np.nan
    for x in (spoilt, walk.astype(np.int16)):
        with on_threads(3):
            assert_same(ow.cumulative_max(A(x), axis=axis), np.maximum.accumulate(x, axis))
        assert_same(ow.cumulative_min(A(x), axis=axis), np.minimum.accumulate(x, axis))


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize(("dtype", "rtol"), [("float16", 1e-3), ("float32", 1e-5)])
def test_several_passes_in_any_layout(plan, dtype, rtol):
    rng, (shape, axis) = rng_for(plan), PLANS[plan]
    x = any_values(rng, shape, dtype)
    weight = any_values(rng, shape[-1:], "float16")
    wide = x.astype(np.float64)
    softmax = np.exp(wide) / np.exp(wide).sum(axis, keepdims=True)
    centred = wide - wide.mean(axis, keepdims=True)
    normal = centred / np.sqrt(wide.var(axis, keepdims=True) + 0.5) * weight + 2
    for tensor in (A(x), A(scattered(rng, x)), A(scattered(rng, x))):
        np.testing.assert_allclose(ow.softmax(tensor, axis=axis), softmax, rtol, 1e-7)
        result = ow.layer_norm(tensor, A(weight), 2, eps=0.5, axis=axis)
        np.testing.assert_allclose(result, normal, rtol, 1e-5)


@pytest.mark.parametrize("plan", PLANS)
def test_neither_out_nor_alignment_changes_a_bit(plan):
    rng, (shape, axis) = rng_for(plan), PLANS[plan]
    x = any_values(rng, shape, "float32")
    unaligned = np.ndarray(shape, x.dtype, np.zeros(x.nbytes + 1, np.uint8), 1)
    unaligned[...] = x
    for op in [ow.sum, ow.var, ow.softmax, *[ow.cumulative_sum] * (plan in ONE_AXIS)]:
        expected = np.asarray(op(A(x), axis=axis))
        assert_same(op(A(unaligned), axis=axis), expected)
        for dtype in ("float32", "complex128"):
            out = scattered(rng, np.zeros(expected.shape, dtype))
            assert_same(op(A(x), axis=axis, out=A(out)), expected, dtype)
            out[...] = 0
            assert not out.base.any(), "wrote outside the view"


@pytest.mark.parametrize(
    ("shape", "axis"), [((1030, 4099), 1), ((1030, 4099), 0), ((1_400_000, 3), 1), ((1, 2**22), 1)]
)
def test_outputs_that_are_written_around_the_cache(shape, axis):
    x = np.random.default_rng(0).integers(0, 4, shape, np.uint8).astype(np.float32)
    assert_same(ow.cumulative_sum(A(x), axis=axis), np.cumsum(x, axis))


@pytest.mark.parametrize("shape", [(11_000, 192), (900, 2500)])
def test_rows_that_are_fetched_ahead(shape, either_fetching):
    x = np.random.default_rng(0).standard_normal(shape)
    expected = np.exp(x) / np.exp(x).sum(1, keepdims=True)
    np.testing.assert_allclose(ow.softmax(A(x)), expected, 1e-13)


@pytest.mark.parametrize("shape", [(301, 192), (3, 20_000)])
@pytest.mark.parametrize("name", ["softmax", "logsumexp", "layer_norm", "std", "prod", "max"])
def test_gradients_along_long_rows_are_those_across_them(name, shape):
    rng = np.random.default_rng(0)
    x = 1 + rng.standard_normal(shape) / 99
    result, along = ow.vjp(getattr(ow, name), x, axis=1)
    across = ow.vjp(getattr(ow, name), x.T.copy(), axis=0)[1]
    cotangent = rng.standard_normal(result.shape)
    expected = across(cotangent.T.copy())[0].T
    np.testing.assert_allclose(along(cotangent)[0], expected, 0, 1e-11 * abs(expected).max())


@pytest.mark.parametrize("dtype", DTYPES)
def test_rows_of_no_elements(dtype):
    for shape, axis in [((0, 3000), 0), ((3000, 0), 1), ((5, 0, 7), (0, 1))]:
        x = np.zeros(shape, dtype)
        for name in ("any", "all", "count_nonzero", "prod"):
            expected = getattr(np, name)(x, axis)
            assert_same(getattr(ow, name)(A(x), axis=axis), expected)


def test_neither_threads_nor_the_instruction_set_change_a_bit():
    code = f"""
        import sys, zlib
        sys.path.insert(0, {str(Path(__file__).parents[1])!r})
        import opweave as ow
        from opweave._testing.targets import ISAS, running_on
        from row_plans import ONE_AXIS, PLANS

        def digest(plan, isa):
            shape, axis = PLANS[plan]
            noise = np.random.default_rng(0).standard_normal(shape)
            ops = [ow.sum, ow.prod, ow.max, ow.var, ow.softmax]
            ops += [ow.argmin, ow.cumulative_sum, ow.cumulative_prod] * (plan in ONE_AXIS)
            near_one = [(1 + noise / 999).astype(dtype) for dtype in ("float32", "float64")]
            calls = [(op, x) for op in ops for x in near_one]
            calls += [(op, (noise * 9).astype("int32") | 1) for op in ops if op is not ow.softmax]
            calls += [(op, noise > 4) for op in (ow.any, ow.count_nonzero)]
            with running_on(isa):
                results = [np.asarray(op(ow.asarray(x), axis=axis)) for op, x in calls]
            return [zlib.crc32(result.tobytes()) for result in results]

        for plan in PLANS:
            print(plan, digest(plan, ISAS[{{}}]))
    """
    settings = [(1, -1), (2, 0), (3, -1), (7, "len(ISAS) // 2")]
    first, *others = (
        output_of(code.format(isa), OMP_NUM_THREADS=str(threads)).splitlines()
        for threads, isa in settings
    )
    assert len(first) == len(PLANS)
    assert others == [first] * len(others)
