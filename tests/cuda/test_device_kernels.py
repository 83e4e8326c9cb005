"""The forms of the kernels that the generated tests' small inputs do not reach."""

import numpy as np
import pytest
from devices import gpu, host, offering, view_at

import opweave as ow
from opweave._testing.accuracy import assert_equal
from opweave._testing.inputs import Op, Values
from opweave._testing.targets import to_tensor
from opweave.codegen.ir.dtypes import BY_NAME
from runtime_support import needs_cuda

pytestmark = needs_cuda


def integers(shape, dtype=np.int32):
    return np.random.default_rng(0).integers(0, 100, shape).astype(dtype)


@pytest.mark.parametrize("source", BY_NAME)
def test_casts_match_the_cpu(source):
    any_op = Op(ow.astype, np.astype, {}, [])
    values = ow.asarray(Values(any_op, np.dtype(source)).array((203,)))
    for target in BY_NAME:
        if not source.startswith("complex") or target.startswith(("complex", "bool")):
            assert_equal(
                host(ow.astype(gpu(values), target)), np.asarray(ow.astype(values, target))
            )


@pytest.mark.parametrize(
    "dtypes",
    [("int8", "float32"), ("uint64", "int8"), ("bfloat16", "float16"), ("bool", "complex64")],
)
def test_mixed_dtypes_match_the_cpu(dtypes):
    x, y = (ow.astype(ow.asarray(integers((9, 48)) + 1), dtype) for dtype in dtypes)
    assert_equal(host(gpu(x) / gpu(y)[0]), np.asarray(x / y[0]))


def test_any_non_zero_byte_is_true():
    flags = np.array([0, 1, 2, 255] * 10, np.uint8).view(bool)
    assert int(ow.sum(gpu(flags))) == 30


@pytest.mark.parametrize("start", [0, 1, 4, 16])
@pytest.mark.parametrize("length", [15, 16, 17, 4097])
def test_vectors_start_and_end_anywhere(start, length):
    memory = ow.zeros(start + length + 20, dtype=ow.uint8, device="cuda")
    memory[start : start + length] += 3
    assert memory.tolist() == [0] * start + [3] * length + [0] * 20
    assert int(ow.sum(memory[start : start + length - 1])) == 3 * (length - 1)


@pytest.mark.parametrize(("dtype", "length"), [("uint8", 259), ("int32", 65), ("int32", 1030)])
def test_lines_that_start_anywhere_within_a_vector(dtype, length):
    values, bias = integers((18, length + 2), dtype), integers(length, dtype)
    memory = gpu(values)
    memory[1:, 1:-1] += gpu(bias)
    values[1:, 1:-1] += bias
    np.testing.assert_array_equal(host(memory), values)
    # Results of another width, and then operands whose lines do not start alike.
    np.testing.assert_array_equal(host(memory < memory[0]), values < values[0])
    np.testing.assert_array_equal(
        host(memory[:, 1:] + memory[:, :-1]), values[:, 1:] + values[:, :-1]
    )


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        *((shape, "int32") for shape in [(32, 32), (33, 95), (3, 40, 2, 65)]),
        *(((131, 145), dtype) for dtype in ["int8", "int16", "int64", "complex128"]),
    ],
)
def test_transposed_operands(shape, dtype):
    x, y = integers(shape, dtype), integers(shape[::-1], dtype)[::-1]
    crossed = np.ascontiguousarray(x.swapaxes(1, -1)).swapaxes(1, -1)
    for first, second in (x, y.T), (crossed, y.T), (crossed[..., ::-1], x[..., :1]):
        # The result has a border, which must stay as it is.
        framed = ow.zeros([length + 2 for length in shape], dtype=dtype, device="cuda")
        inside = framed[(slice(1, -1),) * len(shape)]
        ow.subtract(to_tensor(first, "cuda"), to_tensor(second, "cuda"), out=inside)
        np.testing.assert_array_equal(host(framed), np.pad(first - second, 1))


@pytest.mark.parametrize(("dtype", "offset"), [("float32", 1), ("complex64", 4), ("int64", 2)])
def test_unaligned_memory(dtype, offset):
    values = integers(50, dtype)
    memory = gpu(np.concatenate([np.zeros(offset, np.uint8), values.view(np.uint8)]))
    interface = memory[offset:].__cuda_array_interface__
    tensor = ow.asarray(offering(interface, shape=(50,), typestr=values.dtype.str))
    tensor += tensor
    np.testing.assert_array_equal(host(tensor), 2 * values)
    assert ow.sum(tensor).item() == 2 * values.sum()


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((70_001,), None),
        ((3, 40_003), 1),
        ((20_001, 3), 0),
        ((20_001, 3), 1),
        ((1031, 132), 0),
        ((1031, 133), 0),
        ((5, 700, 3, 8), (1, 3)),
        ((300, 6, 2, 12), (0, 2)),
    ],
)
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_reductions_of_many_blocks(shape, axis, dtype):
    values = integers(shape, dtype)
    expected = values.sum(axis, np.int64)
    np.testing.assert_array_equal(host(ow.sum(gpu(values), axis=axis)), expected)


def test_a_row_that_ends_within_a_vector():
    values = integers((600, 136))
    view = gpu(values)[:, :134]
    np.testing.assert_array_equal(host(ow.sum(view, axis=0)), values[:, :134].sum(0))
    assert int(ow.sum(view)) == values[:, :134].sum()


def test_many_subtotals_are_merged():
    rows = ow.broadcast_to(gpu(np.arange(32, dtype=np.float64)), (20_000, 32))
    assert ow.sum(rows, axis=0).tolist() == [20_000 * k for k in range(32)]


def test_long_sums_stay_exact():
    ones = ow.broadcast_to(ow.ones(2, dtype=ow.float32, device="cuda"), (2**24 + 1000, 2))
    assert ow.sum(ones, axis=0).tolist() == [16778216, 16778216]


def test_a_sum_has_the_same_bits_each_time():
    values = gpu(np.random.default_rng(0).standard_normal(100_000, np.float32))
    with ow.cuda.Stream():
        on_another_stream = float(ow.sum(values))
    assert {float(ow.sum(values)) for _ in range(3)} == {on_another_stream}


def test_more_dimensions_than_a_kernel_has():
    values = integers((2,) * 11)
    tensor = gpu(values)
    np.testing.assert_array_equal(host(tensor - ow.permute_dims(tensor, None)), values - values.T)
    axes = tuple(range(0, 11, 2))
    total = ow.sum(tensor, axis=axes, keepdims=True)
    np.testing.assert_array_equal(host(total), values.sum(axes, keepdims=True))


@pytest.mark.parametrize("seed", range(40))
def test_random_views(seed):
    random = np.random.default_rng(seed)
    base = integers(random.choice([1, 2, 4, 9, 40], random.integers(1, 5)))
    steps = random.choice([1, 1, 1, 2, -1], base.ndim)
    values = base[tuple(slice(None, None, step) for step in steps)].transpose(
        random.permutation(base.ndim)
    )
    axes = tuple(np.flatnonzero(random.random(base.ndim) < 0.5).tolist())
    tensor = to_tensor(values, "cuda")
    total = ow.sum(tensor, axis=axes, keepdims=True, dtype=ow.int32)
    np.testing.assert_array_equal(host(tensor - total), values - values.sum(axes, keepdims=True))


@pytest.mark.parametrize("step", [2**29, 2**31 + 16, -(2**31) - 16])
def test_byte_offsets_past_32_bits(sparse_memory, step):
    first = sparse_memory + (2**34 - 64 if step < 0 else 0)
    view = view_at(first, np.int32, (7, 8), (step, 4))
    values = integers((7, 8))
    view[...] = gpu(values)
    view[:, 1] += 1
    values[:, 1] += 1

    last_row = view_at(first + 6 * step, np.int32, (8,), (4,))
    np.testing.assert_array_equal(host(last_row), values[6])
    np.testing.assert_array_equal(host(-view), -values)
    for axis in (None, 0, 1):
        np.testing.assert_array_equal(host(ow.sum(view, axis=axis)), values.sum(axis))
    for axis in (0, 1):
        np.testing.assert_array_equal(host(ow.cumulative_sum(view, axis=axis)), values.cumsum(axis))


def test_peeled_tiled_and_held_rows_past_32_bits(sparse_memory):
    view = view_at(sparse_memory, np.float32, (33, 67), (2**27 + 12, 4))
    values = integers((67, 33), np.float32).T
    view[...] = to_tensor(values, "cuda")
    np.testing.assert_array_equal(host(view + view), 2 * values)
    np.testing.assert_allclose(host(ow.var(view, axis=1)), values.var(1), rtol=1e-5)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "int64"])
@pytest.mark.parametrize("start", [0, 1, 3])
def test_columns_of_lines_that_start_anywhere(dtype, start):
    values = integers((2, 9, 32 * 16 // np.dtype(dtype).itemsize + 37), dtype)
    part = (..., slice(start, None))
    np.testing.assert_array_equal(host(ow.max(gpu(values)[part], axis=1)), values[part].max(1))
    np.testing.assert_array_equal(
        host(ow.argmin(gpu(values)[part], axis=1)), values[part].argmin(1)
    )


def test_a_rare_column_gets_the_elements_that_its_neighbour_no_longer_loads():
    values = integers((9, 133), np.float32)
    values[:, [6, 7, 132]] *= 1e30
    found = host(ow.std(gpu(values), axis=0))
    np.testing.assert_allclose(found, values.astype(float).std(0), rtol=1e-5)


@pytest.mark.parametrize("shape", [(700, 3), (37, 67), (1, 5), (19, 257)])
def test_short_rows_go_through_shared_memory_and_leave_their_neighbours_alone(shape):
    values = integers(shape, np.float32) / 50
    framed = ow.zeros(values.size + 2, dtype=ow.float32, device="cuda")
    inside = ow.reshape(framed[1:-1], shape)
    inside[...] = gpu(values)
    ow.softmax(inside, out=inside)
    expected = np.pad(np.asarray(ow.softmax(ow.asarray(values))).ravel(), 1)
    np.testing.assert_allclose(host(framed), expected, rtol=1e-5)
