"""Every way in which the CPU brings operands to a kernel: shuffles, panels and fixed operands."""

import itertools

import numpy as np
import pytest

import opweave as ow
from opweave._testing.targets import ISAS, running_on
from runtime_support import FLOATS, HALVES, INTEGERS, assert_same

A = ow.asarray
ONE_OF_EACH_SIZE = ["uint8", "int16", "int32", "int64", "complex128"]
# Either side of a shuffle's step, a vector, a tile and a panel.
SHAPES = [(1, 700), (2, 301), (3, 2100), (4, 301), (5, 111), (17, 33), (67, 270)]
LAYOUTS = {
    "rows": lambda memory, n, m: memory[: n * m].reshape(n, m),
    "padded": lambda memory, n, m: memory[: n * (m + 1)].reshape(n, m + 1)[:, 1:],
    "transposed": lambda memory, n, m: memory[: n * m].reshape(m, n).T,
    "every second": lambda memory, n, m: memory[: 2 * n * m].reshape(n, 2 * m)[:, 1::2],
    "reversed": lambda memory, n, m: memory[: n * m].reshape(n, m)[:, ::-1],
    "rotated": lambda memory, n, m: memory[: n * m].reshape(m, n)[::-1].T,
}


def numbers(count, dtype, offset=0):
    """Random ones, which start `offset` bytes past an aligned address."""
    values = np.random.default_rng(count).integers(1, 2**31, count).astype(dtype)
    return np.frombuffer(bytearray(offset) + values.tobytes(), dtype, offset=offset)


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_copies_and_sums_between_any_two_layouts(dtype, isa):
    with running_on(isa):
        for case, shape in enumerate([*SHAPES, *(shape[::-1] for shape in SHAPES)]):
            memory = numbers(2 * shape[0] * shape[1], dtype, offset=case % 3 == 0)
            sources = [layout(memory, *shape) for layout in LAYOUTS.values()]
            sources += [np.broadcast_to(x, shape) for x in (sources[0][0], sources[1][:, :1])]
            sources.append(np.broadcast_to(memory[: shape[0], None], shape))
            for x, layout in itertools.product(sources, list(LAYOUTS.values())[:4]):
                found, expected = np.zeros_like(memory), np.zeros_like(memory)
                out = A(layout(found, *shape))
                out[...] = A(x)
                layout(expected, *shape)[...] = x
                assert found.tobytes() == expected.tobytes()
                out += A(x)
                assert found.tobytes() == (expected + expected).tobytes()


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_operands_of_other_dtypes_whose_axes_are_in_other_orders(order):
    shape = (150, 5, 270)
    size = np.prod(shape)
    x = numbers(size, "int8").reshape([shape[axis] for axis in order]).transpose(np.argsort(order))
    y = numbers(size, "int32").reshape(shape[::-1]).T
    assert_same(ow.subtract(A(x), A(y), out=A(np.zeros(shape, "int64"))), x - y, "int64")


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE[:4])
@pytest.mark.parametrize("shape", [(512, 600), (1025, 1023), (3, 257, 256)])
def test_transposes_whose_lines_share_sets_of_the_cache(shape, dtype):
    x = numbers(np.prod(shape), dtype).reshape(shape).swapaxes(-1, -2)
    assert_same(ow.reshape(A(x), (-1,)), x.ravel())


def test_panels_of_more_axes_than_merge():
    x = numbers(4**10, "int32").reshape([4] * 10)[(slice(3),) * 10]
    assert_same(ow.reshape(A(x), (-1,)), x.ravel())
    assert_same(A(x) + A(x.T), x + x.T)


def test_transposed_operands_of_an_output_that_bypasses_the_cache():
    x = numbers(1500 * 1450, "int64").reshape(1500, 1450).T
    out = A(np.zeros(x.shape, "int64"))
    out[...] = A(x)
    assert_same(out, x)
    assert_same(out - A(x), np.zeros_like(x))


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("dtype", INTEGERS)
def test_dividing_by_a_number_is_exact_beside_every_multiple(dtype, isa):
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    divisors = {0, 1, 2, 3, 7, 10, 49, 127, high // 3, high // 2 + 1, high - 1, high}
    divisors |= {-y for y in divisors} | {low} if low else set()
    for y in divisors:
        ends = (low, 0, high)
        near = [(end // (y or 1) + k) * y for end in ends for k in range(-9, 10)] + list(ends)
        x = np.array([n + i for n in near for i in (-1, 0, 1) if low <= n + i <= high] * 10, dtype)
        with np.errstate(all="ignore"):
            quotient, rest = np.divmod(x, np.array(y, dtype))
        with running_on(isa):
            assert_same(A(x) // y, quotient)
            assert_same(A(x) % y, rest)
            assert_same(A(x[:50]) // y, quotient[:50])  # Too few for the loop of a fixed operand.


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
@pytest.mark.parametrize("exponent", [0, 2, 3, 70])
def test_a_fixed_exponent_gives_the_same_bits_as_one_among_others(dtype, exponent):
    x = numbers(300, "int8").astype(dtype)
    if dtype in FLOATS:
        x[:6] = [-0.0, 1, -1, 0.1, -np.inf, np.nan]
    exponents = np.resize(np.array([exponent, 1], dtype), 600)
    mixed = np.asarray(A(np.repeat(x, 2)) ** A(exponents))
    assert_same(A(x) ** exponent, mixed[::2])
    assert_same(A(mixed[1::2]), x)
    # Only the last exponent differs.
    assert_same((A(x) ** A(np.array([exponent] * 299 + [1], dtype)))[-1], x[-1])


@pytest.mark.parametrize("dtype", ["float16", "float32", "int64"])
def test_inputs_that_are_fetched_ahead(dtype, either_fetching):
    shape = (2**25 // np.dtype(dtype).itemsize // 4099 + 1, 4099)
    values = np.resize(np.arange(1, 998).astype(dtype), shape)
    x = ow.asarray(values)
    assert_same(x + x[::-1], values + values[::-1])
    assert_same(x - x[0], values - values[0])
    assert_same(x / x[:, :1], values / values[:, :1])
    assert_same(x[:, 1::2] + x[:, :-1:2], values[:, 1::2] + values[:, :-1:2])
    assert_same(2 - x[:, ::3], 2 - values[:, ::3])


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("dtype", HALVES)
def test_a_loop_that_converts_halves_itself_rounds_once(dtype, isa):
    rng = np.random.default_rng(0)
    every = np.arange(2**16 + 37).astype(np.uint16).view(dtype)
    x, y, mask = every, rng.permutation(every), rng.random(every.size) < 0.5
    with running_on(isa), np.errstate(all="ignore"):
        wide_x, wide_y = x.astype(np.float32), y.astype(np.float32)
        assert_same(A(x) * A(y), wide_x * wide_y, dtype)
        assert_same(A(x)[::2] - 0.75, wide_x[::2] - 0.75, dtype)
        assert_same(A(x) < A(y), wide_x < wide_y)
        assert_same(ow.where(A(mask), A(x), A(y)), np.where(mask, x, y))
        assert_same(A(x) + A(mask), wide_x + mask, dtype)
        in_place = A(x, copy=True)
        in_place[1:-1] += A(y[1:-1])
        assert_same(in_place[1:-1], (wide_x + wide_y)[1:-1], dtype)
        assert_same(in_place[[0, -1]], x[[0, -1]])


@pytest.mark.parametrize("count", [513, 1024, 2049, 9001])
@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex128"])
def test_runs_that_are_too_short_for_threads(count, dtype):
    array = (np.arange(count + 2) % 11).astype(dtype)
    x = ow.asarray(array, copy=True)
    assert_same(ow.where(x == 4, 7, x) * 3, np.where(array == 4, 7, array) * 3)
    for each in (x, array):
        each[1:-1] += each[2:]
        each[2:] = each[:-2]
        each *= 2
    assert_same(x, array)
