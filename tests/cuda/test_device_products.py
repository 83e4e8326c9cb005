"""Floating products, which go to cuBLAS."""

import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from devices import gpu, host, needs_two_devices, run_python, view_at
from numpy.testing import assert_array_equal

import opweave as ow
from opweave._testing.targets import to_tensor
from runtime_support import COMPLEX, FLOATS, HALVES, needs_cuda, scattered, small_integers

pytestmark = needs_cuda


def values(shape, dtype="float32"):
    return small_integers(np.random.default_rng(sum(shape)), shape, dtype)


def work_of(simulated, x1, x2):
    """Checks the product, and gives its kernel launches and calls to cuBLAS."""
    tensors = to_tensor(x1, "cuda"), to_tensor(x2, "cuda")
    launches, products, waits = simulated.launches, simulated.products, simulated.host_waits
    result = ow.matmul(*tensors)
    work = simulated.launches - launches, simulated.products - products
    assert simulated.host_waits == waits
    exact = np.matmul(x1.astype(np.complex128), x2.astype(np.complex128))
    assert result.dtype == x1.dtype
    assert_array_equal(
        host(result), (exact if x1.dtype.kind == "c" else exact.real).astype(x1.dtype)
    )
    return work


@pytest.mark.parametrize("dtype", FLOATS + COMPLEX)
def test_each_floating_dtype_goes_to_cublas_as_it_is(simulated, dtype):
    assert work_of(simulated, values((2, 5, 7), dtype), values((2, 7, 3), dtype)) == (0, 1)


def test_integers_keep_their_kernel(simulated):
    assert work_of(simulated, values((5, 7), "int8"), values((7, 3), "int8")) == (1, 0)


X = values((6, 8, 8))


@pytest.mark.parametrize(
    ("x1", "x2", "launches", "calls"),
    [
        pytest.param(X.mT, X, 0, 1, id="transposed"),
        pytest.param(X[:, 1:6, 2:], X.mT[:, 2:, 1:4], 0, 1, id="parts of matrices"),
        pytest.param(X[::2, ::2], np.broadcast_to(X[0], (3, 8, 8)), 0, 1, id="repeated"),
        pytest.param(X[0, :, 0], X[1, ::2].ravel()[:8], 0, 1, id="two vectors"),
        pytest.param(X[:2, None], X, 0, 2, id="a call for the longer axis"),
        pytest.param(X[:, None], X[:2], 0, 2, id="the longer axis outermost"),
        pytest.param(X[:, :, ::2], X[:, :4], 1, 1, id="no dense axis"),
        pytest.param(X[::-1], X[:, ::-1], 2, 1, id="reversed"),
        pytest.param(np.broadcast_to(X[0, 0], (8, 8)), X, 1, 1, id="a repeated row"),
        pytest.param(values((20, 1, 2, 2)), values((30, 2, 2)), 2, 1, id="many small calls"),
    ],
)
def test_only_what_cublas_cannot_read_is_copied(simulated, x1, x2, launches, calls):
    assert work_of(simulated, x1, x2) == (launches, calls)


def test_random_layouts():
    random = np.random.default_rng(0)
    for _ in range(150):
        rows, depth, columns, *stack = random.choice([1, 1, 2, 3, 5], random.integers(3, 7))
        x1, x2 = (
            scattered(random, values((*np.where(random.random(len(stack)) < 0.3, 1, stack), *last)))
            for last in ((rows, depth), (depth, columns))
        )
        assert_array_equal(
            host(to_tensor(x1, "cuda") @ to_tensor(x2, "cuda")), x1 @ x2, strict=True
        )


def test_complex_numbers_that_are_aligned_only_as_their_parts():
    x = values((33,)).astype(np.float32)
    memory = gpu(x)
    address = memory.__cuda_array_interface__["data"][0]
    tensor, array = view_at(address + 4, "c8", (4, 4), (32, 8)), x[1:].view("c8").reshape(4, 4)
    assert_array_equal(host(tensor @ tensor), array @ array)


@pytest.mark.parametrize("dtype", HALVES)
def test_the_parts_of_a_long_sum_are_not_rounded(dtype):
    # A half has no room for the ones while the total is large.
    row = np.array([32768, *[0] * 63, *[1, *[0] * 63] * 100, -32768], dtype)
    assert host(gpu(np.stack([row, row])) @ gpu(np.ones((len(row), 2), dtype)))[0, 0] == 100


def test_the_environment_cannot_turn_tf32_on(request):
    code = """
        import numpy as np
        for dtype in "float32", "complex64":
            x, eye = np.full((128, 128), 1 + 2**-23, dtype), np.eye(128, dtype=dtype)
            product = ow.asarray(x, device="cuda") @ ow.asarray(eye, device="cuda")
            print(product.tolist() == x.tolist(), end=" ")
    """
    environment = {**os.environ, "NVIDIA_TF32_OVERRIDE": "1"}
    simulated = not request.config.getoption("--gpu")
    assert run_python(code, simulated=simulated, env=environment) == "True True"


@pytest.mark.parametrize("strides", [(2**32 + 8, 8, 2), (8, 2**32 + 8, 2), (8, 2, 2**32 + 8)])
def test_strides_past_32_bits(simulated, sparse_memory, strides):
    x = values((3, 3, 3), "float16")
    view = view_at(sparse_memory, x.dtype, x.shape, [s * (4 if s == 8 else 1) for s in strides])
    view[...] = gpu(x)
    launches = simulated.launches
    assert_array_equal(host(view @ view), x @ x)
    assert simulated.launches == launches


def test_products_follow_their_operands_from_stream_to_stream():
    x = values((4, 4))
    with ow.cuda.Stream():
        square = gpu(x) @ gpu(x)
    with ow.cuda.Stream() as stream:
        fourth = square @ square
        assert fourth.__cuda_array_interface__["stream"] == stream.handle
    del square
    assert_array_equal(host(fourth @ gpu(x)), np.linalg.matrix_power(x, 5))


@needs_two_devices
def test_threads_and_devices_share_cublas():
    def product(number):
        device = f"cuda:{number % 2}"
        with ow.cuda.Stream(device):
            x = gpu(np.full((3, 3), float(number)), device=device)
            return (x @ x).tolist()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(product, range(32))) == [[[3 * n * n] * 3] * 3 for n in range(32)]


def test_a_guest_takes_the_workspace_from_its_host(simulated):
    x, stream, asked = values((4, 4)), ow.cuda.Stream(), []
    with stream:
        memory = [gpu(x), gpu(x), ow.empty(32 << 20, dtype=ow.uint8, device="cuda")]
    operand, *spare = (each.__cuda_array_interface__["data"][0] for each in memory)

    def new_block(shape, dtype):
        asked.append((shape, dtype))
        return SimpleNamespace(data_ptr=spare.pop(0).__int__)

    def work():
        matrix = view_at(operand, x.dtype, x.shape, x.strides)
        matrix @ matrix

    before = simulated.live_allocations, simulated.events
    ow._core._as_guest(0, stream.handle, new_block, work)
    assert (simulated.live_allocations, simulated.events) == before
    assert asked == [(x.shape, x.dtype), ((32 << 20,), ow.uint8)]
    assert_array_equal(host(memory[1]), x @ x)
