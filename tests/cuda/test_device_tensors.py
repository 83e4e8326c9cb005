"""Tensors on a device: moving them, mixing them, and what they refuse."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from devices import gpu, host, needs_two_devices

import opweave as ow
from runtime_support import needs_cuda

pytestmark = needs_cuda


def test_strided_tensors_move_both_ways():
    values = np.arange(24, dtype=np.int16).reshape(4, 6)
    tensor = ow.asarray(values)[::-1, 1::2].to_device("cuda")
    assert tensor.device == "cuda:0"
    np.testing.assert_array_equal(host(tensor.T), values[::-1, 1::2].T)


def test_to_its_own_device_shares_memory():
    tensor = gpu([1, 2])
    tensor.to_device("cuda:0")[0] = 9
    assert tensor.tolist() == [9, 2]


def test_an_upload_does_not_read_the_source_later():
    values = np.ones(100)
    tensor = gpu(values)
    values[:] = 0
    assert tensor.tolist() == [1] * 100


def test_ops_follow_their_tensors_to_the_device():
    x = gpu([1.0, 2.0])
    made = [ow.zeros_like(x), ow.numel(x), ow.sum(x), 2 - x, ow.asarray([x, x]), ow.ones(2, out=x)]
    assert {tensor.device for tensor in made} == {"cuda:0"}
    assert ow.zeros_like(x, device="cpu").device == "cpu"
    assert ow.astype(x, ow.int8, device="cpu").tolist() == [1, 1]


def test_device_tensors_serve_as_shape_and_value():
    filled = ow.fill_constant(gpu([1, 2]), "int8", gpu([7]), device="cuda")
    assert filled.tolist() == [[7, 7]]
    with pytest.raises(OverflowError, match="300"):
        ow.fill_constant([gpu(2)], "int8", gpu(300), device="cuda")


def test_repr_and_pickles_keep_the_device():
    tensor = pickle.loads(pickle.dumps(gpu([1, 2], ow.int8)))
    assert repr(tensor) == "Tensor([1, 2], dtype=int8, device='cuda:0')"


def test_overlapping_operands_are_read_before_they_are_written():
    a = gpu([[0, 1], [2, 3]])
    a += a.T
    assert a.tolist() == [[0, 3], [3, 6]]


@pytest.mark.parametrize(
    "mix",
    [
        lambda cpu, cuda: cpu + cuda,
        lambda cpu, cuda: cuda * np.ones(2),
        lambda cpu, cuda: ow.negative(cpu, out=cuda),
        lambda cpu, cuda: ow.sum(cuda, axis=(), out=cpu),
        lambda cpu, cuda: ow.zeros(2, device="cpu", out=cuda),
        lambda cpu, cuda: cuda.__setitem__(..., cpu),
        lambda cpu, cuda: ow.asarray([cpu, cuda]),
    ],
)
def test_mixed_devices_are_refused(mix):
    cpu, cuda = ow.ones(2), ow.ones(2, device="cuda")
    with pytest.raises(ValueError, match=r"on both .* move one with \.to_device"):
        mix(cpu, cuda)
    assert cpu.tolist() == cuda.tolist() == [1, 1]


def test_the_host_is_not_handed_device_memory():
    with pytest.raises(TypeError, match=r"to_device\('cpu'\)"):
        np.asarray(gpu([1.0]))
    with pytest.raises(BufferError, match="cuda:0"):
        memoryview(gpu([1.0]))
    with pytest.raises(ValueError, match="copy=False"):
        ow.asarray(gpu([1.0]), device="cpu", copy=False)


@pytest.mark.parametrize("name", ["cuda:63", "cuda:64", "cuda:-1", "cuda:", "cuda:0x", "gpu"])
def test_a_missing_device_is_named(name):
    with pytest.raises(ValueError, match=f"device '{name}'"):
        ow.zeros(1, device=name)


def test_running_out_of_memory_is_survivable():
    with pytest.raises(MemoryError, match=r"cannot allocate \d+ bytes on cuda:0.*delete tensors"):
        ow.zeros(2**42, dtype=ow.uint8, device="cuda")
    assert ow.ones(2, device="cuda").tolist() == [1, 1]


@needs_two_devices
def test_two_devices():
    first = ow.full(1000, 2.0, device="cuda:0")
    second = (first + 1).to_device("cuda:1") * 2
    assert second.device == "cuda:1"
    assert (second.to_device("cuda:0") - first).tolist() == [4] * 1000
    with pytest.raises(ValueError, match="both cuda:0 and cuda:1"):
        first + second


def test_threads_need_no_setup():
    shared = gpu(np.arange(100))
    with ThreadPoolExecutor(4) as pool:
        totals = pool.map(lambda k: int(ow.sum(shared * k)), range(16))
    assert list(totals) == [4950 * k for k in range(16)]


def test_ops_launch_kernels_and_never_wait(simulated):
    x = gpu(np.ones((300, 300), np.float32))
    launches, waits = simulated.launches, simulated.host_waits
    y = ow.astype(2 - x.T, ow.float16)
    y[0] = 5
    results = [y, ow.sum(x), ow.reduce_as(x, x[0]), ow.numel(x), ow.zeros_like(x)]
    del results
    assert simulated.launches - launches >= 7
    assert simulated.host_waits == waits


def test_memory_is_freed_with_its_last_view(simulated):
    ow.cuda.synchronize()
    before = simulated.live_bytes
    view = ow.zeros(100_000, device="cuda")[5:]
    assert float(ow.sum(view)) == 0
    assert simulated.live_bytes == before + 800_000
    del view
    assert simulated.live_bytes == before
