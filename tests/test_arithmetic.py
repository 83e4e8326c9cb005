"""Promotion, scalars, rounding, overlap and strided operands of the arithmetic ops."""

import itertools
import math
import operator
from fractions import Fraction

import numpy as np
import pytest

import opweave as ow
from opweave import asarray as A
from opweave._testing.targets import ISAS, running_on
from opweave.codegen.ir import dtypes as model
from runtime_support import (
    COMPLEX,
    DTYPES,
    FLOATS,
    HALVES,
    INTEGERS,
    NUMERIC,
    assert_same,
    random_shape,
    rounded,
    scattered,
    small_integers,
)

RING = [operator.add, operator.sub, operator.mul]
OPERATORS = [*RING, operator.truediv]
IN_PLACE = [operator.iadd, operator.isub, operator.imul, operator.itruediv]


def promoted(first, second):
    """NumPy's rule, with bfloat16 in float16's place unless the two meet."""
    if {first, second} == set(HALVES):
        return "float32"
    if "bfloat16" not in (first, second):
        return np.promote_types(first, second).name
    other = second if first == "bfloat16" else first
    result = np.promote_types("float16", "float16" if other == "bfloat16" else other).name
    return "bfloat16" if result == "float16" else result


@pytest.mark.parametrize("first", DTYPES)
def test_every_pair_of_dtypes_promotes_as_in_numpy(first):
    for second in NUMERIC:
        x, y = A([1, 0], dtype=first), A([4, 2], dtype=second)
        dtype = promoted(first, second)
        assert_same(x + y, [5, 2], dtype)
        assert_same(y - x, [3, 2], dtype)
        assert_same(x * y, [4, 0], dtype)
        assert_same(x / y, [0.25, 0], "float64" if dtype in INTEGERS else dtype)


@pytest.mark.parametrize("first", DTYPES)
def test_the_generator_promotes_as_the_runtime_does(first):
    for second in NUMERIC:
        result = ow.ones(1, dtype=first) + ow.ones(1, dtype=second)
        assert model.promote(model.BY_NAME[first], model.BY_NAME[second]).name == result.dtype.name


@pytest.mark.parametrize(
    ("dtypes", "number", "expected"),
    [
        (NUMERIC, True, None),
        (NUMERIC, 1, None),
        (FLOATS + COMPLEX, 1.0, None),
        (COMPLEX, 1 + 0j, None),
        (["bool"], 1, "int64"),
        (["bool", *INTEGERS], 1.0, "float64"),
        (["bool", *INTEGERS, "float64"], 1 + 0j, "complex128"),
        ([*HALVES, "float32"], 1 + 0j, "complex64"),
    ],
)
def test_a_python_scalar_widens_only_a_lower_kind(dtypes, number, expected):
    kind = model.Kind([bool, int, float, complex].index(type(number)))
    for dtype in dtypes:
        x, result = ow.ones(2, dtype=dtype), expected or dtype
        assert_same(x + number, [2, 2], result)
        assert_same(number + x, [2, 2], result)
        assert model.promote_with_number(model.BY_NAME[dtype], kind).name == result


@pytest.mark.parametrize("other", [np.float64(2), np.array(2.0), A(2.0)])
def test_numpy_scalars_and_0d_tensors_keep_their_dtype(other):
    x = A([1], dtype="float32")
    assert_same(x - other, [-1], "float64")
    assert_same(other - x, [1], "float64")


@pytest.mark.parametrize("left", [np.float32(2), np.full(1, 2, np.float32)])
def test_numpy_on_the_left_gives_a_tensor(left):
    assert_same(left - A([0.5], dtype="float32"), [1.5], "float32")


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_scalar_on_either_side_is_divided_without_a_reciprocal(dtype):
    x = A(np.arange(1, 129), dtype=dtype)
    assert (41 / x)[40].item() == 1
    assert_same(41 / x, [rounded(Fraction(41, n), dtype) for n in range(1, 129)], dtype)
    assert_same(x / 41, [rounded(Fraction(n, 41), dtype) for n in range(1, 129)], dtype)


def test_scalars_beside_uint8():
    u = A([3], dtype=ow.uint8)
    assert_same(2 - u, [255], "uint8")
    assert_same(u / 256, [0.01171875])
    assert_same(-300 / u, [-100.0])


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("op", RING)
def test_an_integer_that_does_not_fit_is_refused_on_either_side(op, dtype):
    x = A([3], dtype=dtype)
    for number in (np.iinfo(dtype).min - 1, np.iinfo(dtype).max + 1):
        for operands in [(x, number), (number, x)]:
            with pytest.raises(OverflowError, match=dtype):
                op(*operands)


def test_an_integer_scalar_never_passes_through_a_double():
    assert ((2**63 - 1) - A([2])).item() == 2**63 - 3
    assert (A([1], dtype="uint64") * (2**64 - 3)).item() == 2**64 - 3
    assert (A([0], dtype="float32") + (2**60 + 2**36 + 1)).item() == 2**60 + 2**37


def test_a_float_scalar_takes_a_half_dtype_before_the_sum():
    # Unrounded, the scalar would lift the sum over the tie.
    assert (A([1], dtype="float16") + (2**-11 + 2**-30)).item() == 1


@pytest.mark.parametrize("target", ISAS)
@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_overflow_wraps(dtype, target):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    pairs = list(
        itertools.product([low, low + 1, 0, 1, 2, high // 2 + 1, high - 1, high], repeat=2)
    )
    x, y = (A(column, dtype=dtype) for column in zip(*pairs, strict=True))

    def wrapped(values):
        return [(value - low) % (high - low + 1) + low for value in values]

    with running_on(target):
        for op in RING:
            assert op(x, y).tolist() == wrapped(itertools.starmap(op, pairs))
        assert (-x).tolist() == wrapped(-a for a, _ in pairs)


def test_integer_division_never_traps():
    x, y = A([1, -1, 0, -(2**31)], dtype="int32"), A([0, 0, 0, -1], dtype="int32")
    assert_same(x / y, [math.inf, -math.inf, math.nan, 2.0**31])


@pytest.mark.parametrize("target", ISAS)
@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("op", OPERATORS)
def test_every_half_computes_in_float32_and_rounds_once(op, dtype, target):
    x = np.arange(2**16, dtype=np.uint16).view(dtype)
    y = np.random.default_rng(0).permutation(x)
    with np.errstate(all="ignore"):
        expected = op(x.astype(np.float32), y.astype(np.float32)).astype(dtype)
    with running_on(target):
        assert_same(op(A(x), A(y)), expected)


def test_a_wider_out_gets_the_result_rounded_to_its_own_dtype():
    out = ow.zeros(1, dtype="float32")
    ow.add(A([1], dtype="float16"), A([2**-12], dtype="float16"), out=out)
    assert out.item() == 1
    assert ow.add(A([100], dtype="int8"), 100, out=ow.zeros(1, dtype="int64")).item() == -56


@pytest.mark.parametrize("dtype", FLOATS)
def test_zeros_keep_one_sign_in_vector_body_and_tail(dtype):
    z = ow.zeros(35, dtype=dtype)
    assert_same(-z, [-0.0] * 35, dtype)
    assert_same(0 - z, [0.0] * 35, dtype)
    assert_same(-z + -z, [-0.0] * 35, dtype)
    assert_same(1 / -z, [-math.inf] * 35, dtype)


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("op", [operator.mul, operator.truediv])
def test_complex_bits_do_not_depend_on_position_layout_or_instruction_set(op, dtype):
    rng = np.random.default_rng(1)
    x, y = rng.standard_normal((2, 9, 11, 2)).view(np.complex128)[..., 0].astype(dtype)
    one_by_one = np.array([op(A(a), A(b)).item() for a, b in zip(x.flat, y.flat, strict=True)])
    for target in ISAS:
        with running_on(target):
            for a, b in [(x, y), (scattered(rng, x), scattered(rng, y))]:
                assert_same(op(A(a), A(b)), one_by_one.reshape(x.shape), dtype)


@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_division_is_accurate_at_the_ends_of_the_range(dtype):
    info = np.finfo(dtype)
    largest, least, eps = (
        Fraction(float(v)) for v in (info.max, info.smallest_subnormal, info.eps)
    )
    parts = [0, info.smallest_subnormal * 3, -info.tiny, 0.7, -np.sqrt(info.max) * 3, info.max]
    numbers = np.array([complex(a, b) for a in parts for b in parts], dtype)
    quotients = (A(numbers[:, None]) / A(numbers[1:])).tolist()
    for x, row in zip(numbers.tolist(), quotients, strict=True):
        for y, actual in zip(numbers[1:].tolist(), row, strict=True):
            a, b, c, d = map(Fraction, (x.real, x.imag, y.real, y.imag))
            exact = [(a * c + b * d) / (c * c + d * d), (b * c - a * d) / (c * c + d * d)]
            size = max(map(abs, exact))
            if size > 2 * largest:
                assert math.isinf(actual.real) or math.isinf(actual.imag), (x, y)
            elif size < largest * (1 - 4 * eps):
                for part, wanted in zip((actual.real, actual.imag), exact, strict=True):
                    assert abs(Fraction(part) - wanted) <= 4 * eps * size + least, (x, y)


@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_division_by_zero_and_infinity_follows_numpy(dtype):
    x = np.array([1 + 1j, -2 + 3j, 1, 0, math.nan], dtype)[:, None]
    y = np.array([0, math.inf, complex(1, -math.inf)], dtype)
    with np.errstate(all="ignore"):
        expected = x / y
    actual = np.asarray(A(x) / A(y))
    np.testing.assert_array_equal(actual.real, expected.real)
    np.testing.assert_array_equal(actual.imag, expected.imag)


@pytest.mark.parametrize(("in_place", "op"), list(zip(IN_PLACE, OPERATORS, strict=True)))
def test_in_place_operators_write_through_a_view(in_place, op):
    memory = np.arange(6, dtype=np.float32)
    view = A(memory)[::2]
    assert in_place(view, A([4.0])) is view
    assert memory.tolist() == [op(0, 4), 1, op(2, 4), 3, op(4, 4), 5]


@pytest.mark.parametrize("result", NUMERIC)
def test_out_takes_what_numpy_calls_the_same_kind(result):
    x = ow.ones(3, dtype=result)
    for dtype in DTYPES:
        out = ow.zeros(3, dtype=dtype)
        names = [name.replace("bfloat16", "float16") for name in (result, dtype)]
        if np.can_cast(*names, "same_kind"):
            assert_same(ow.add(x, x, out=out), [2, 2, 2], dtype)
        else:
            with pytest.raises(TypeError, match=f"{result}.*{dtype}"):
                ow.add(x, x, out=out)


def test_adding_the_transpose_in_place():
    a = A([[0, 1], [2, 3]])
    a += a.T
    assert_same(a, [[0, 3], [3, 6]])


def test_subtracting_one_of_its_own_rows_in_place():
    x = np.arange(300 * 400.0).reshape(300, 400)
    a = A(x, copy=True)
    a -= a[1]
    assert_same(a, x - x[1])


@pytest.mark.parametrize(("source", "result"), [("int16", "int64"), ("int64", "int16")])
def test_out_may_be_the_input_seen_as_another_dtype(source, result):
    memory = np.arange(40_000)
    x = memory.view(source)[:40_000]
    expected = (-x).astype(result)
    assert_same(ow.negative(A(x), out=A(memory.view(result)[:40_000])), expected)


@pytest.mark.parametrize("seed", range(6))
def test_overlapping_operands_act_as_if_read_first(seed):
    rng = np.random.default_rng(seed)
    for side in [2, 3, 9, 40, 200] * 5:
        memory = rng.integers(-1000, 1000, (2 * side + 2, 2 * side + 2))
        expected = memory.copy()

        def window(side=side):
            starts, steps = rng.integers(0, 3, 2), rng.choice([1, 1, 2, -1], 2)
            flip = rng.random() < 0.3
            key = tuple(slice(a, a + side * abs(s)) for a, s in zip(starts, steps, strict=True))
            stepped = tuple(slice(None, None, step) for step in steps)
            return lambda base: base[key][stepped].T if flip else base[key][stepped]

        x, y, out = window(), window(), window()
        x = out if rng.random() < 0.3 else x
        out(expected)[...] = x(expected).copy() - y(expected).copy()
        ow.subtract(x(A(memory)), y(A(memory)), out=out(A(memory)))
        np.testing.assert_array_equal(memory, expected)


@pytest.mark.parametrize("seed", range(12))
def test_random_layouts_dtypes_and_broadcasts(seed):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        shape = random_shape(rng, 100_000)
        names = [str(rng.choice(DTYPES)), str(rng.choice(NUMERIC))]
        partial = [n if rng.random() < 0.7 else 1 for n in shape][rng.integers(len(shape) + 1) :]
        shapes = [(shape, shape), (shape, partial), (partial, shape)][rng.integers(3)]
        x, y = (
            scattered(rng, small_integers(rng, *pair)) for pair in zip(shapes, names, strict=True)
        )
        dtype = promoted(*names)
        expected = np.subtract(x.astype(dtype), y.astype(dtype))
        assert_same(A(x) - A(y), expected)

        out = scattered(rng, np.zeros(shape, rng.choice([dtype, "complex128"])))
        assert_same(ow.subtract(A(x), A(y), out=A(out)), expected.astype(out.dtype))
        out[...] = 0
        assert not out.base.any(), "wrote outside the view"


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex128"])
def test_outputs_large_enough_to_bypass_the_cache(dtype):
    rng = np.random.default_rng(2)
    rows = (17 << 20) // np.dtype(dtype).itemsize // 1001
    column, row = small_integers(rng, (rows, 1), dtype), small_integers(rng, 1001, dtype)
    padded = np.zeros((rows, 1003), dtype)
    expected = column + row
    assert_same(A(column) + A(row), expected)
    assert_same(ow.add(A(column), A(row), out=A(padded)[:, 1:-1]), expected)
    assert not padded[:, [0, -1]].any()


def test_an_unknown_operand_gets_its_turn():
    class Other:
        def __rsub__(self, _):
            return "reflected"

    x = A([1])
    assert x - Other() == "reflected"
    with pytest.raises(TypeError, match=r"not test_arithmetic\.Other"):
        x -= Other()  # Rebinding x would look like a write to the tensor.


def test_a_masked_operand_does_not_lose_its_mask():
    result = A([1.0, 2.0]) + np.ma.array([10.0, 20.0], mask=[False, True])
    assert result.tolist() == [11.0, None]
