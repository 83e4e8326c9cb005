"""Other libraries' GPU arrays: imitated on the stand-in, and real where there is a GPU."""

import contextlib
import ctypes
import math
import sys
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import opweave as ow
from dlpack_producer import Legacy, Producer, int64s, new_capsule
from opweave import _frameworks

BUSY_CYCLES = 200_000_000  # Long enough that work queued behind it has not run when we look.


def stream_that_made(tensor):
    return tensor.__cuda_array_interface__["stream"]


@pytest.fixture
def cupy(simulated, monkeypatch):
    """As much of CuPy as the adapter uses, with a current stream for each device."""
    streams = {number: ow.cuda.Stream(f"cuda:{number}") for number in (0, 1)}
    devices = [0]

    class Array:
        def __init__(self, tensor):
            self.tensor = tensor
            self.device = SimpleNamespace(id=tensor.__dlpack_device__()[1])
            self.__dlpack__ = tensor.__dlpack__
            self.__dlpack_device__ = tensor.__dlpack_device__

    @contextlib.contextmanager
    def device(number):
        devices.append(number)
        yield
        devices.pop()

    def from_dlpack(tensor):
        assert tensor.device == f"cuda:{devices[-1]}"
        return Array(tensor)

    def get_current_stream():
        return SimpleNamespace(ptr=streams[devices[-1]].handle)

    cuda = SimpleNamespace(Device=device, get_current_stream=get_current_stream)
    module = SimpleNamespace(ndarray=Array, from_dlpack=from_dlpack, cuda=cuda, streams=streams)
    monkeypatch.setitem(sys.modules, "cupy", module)
    yield module
    sys.modules.pop(f"{_frameworks.__name__}.cupy", None)


def test_imitated_cupy_arrays(odd, cupy):
    x, out = (cupy.ndarray(ow.full(16, value, device="cuda:1")) for value in (3.0, 0.0))
    result = odd.affine(x, 1)
    assert (type(result), result.tensor.device) == (cupy.ndarray, "cuda:1")
    assert stream_that_made(result.tensor) == cupy.streams[1].handle
    assert ow.cuda.current_stream("cuda:1").handle == 1
    assert result.tensor.tolist() == [7] * 16

    assert odd.affine(x, out=out) is out
    cupy.streams[1].synchronize()
    assert out.tensor.tolist() == [6] * 16

    for_x, for_shift = ow.vjp(odd.affine, x, 1.0)[1](x)
    assert stream_that_made(for_x.tensor) == cupy.streams[1].handle
    assert (for_x.tensor.tolist(), for_shift.tensor.tolist()) == ([6] * 16, 48)
    with pytest.raises(TypeError, match="cannot mix CuPy and opweave"):
        odd.affine(x, x.tensor)


def test_built_in_ops_take_imitated_cupy_arrays(cupy):
    x, out = (cupy.ndarray(ow.full(16, value, device="cuda:1")) for value in (3.0, 0.0))
    # A formula, a composition, a view, a list, and several outputs.
    results = (
        ow.add(1, x),
        ow.ones_like(x),
        ow.flip(x),
        ow.concat([x, x]),
        *ow.broadcast_arrays(x, x),
    )
    assert {(type(r), r.tensor.device) for r in results} == {(cupy.ndarray, "cuda:1")}
    assert stream_that_made(results[0].tensor) == cupy.streams[1].handle
    assert ow.multiply(x, x, out=out) is out
    cupy.streams[1].synchronize()
    assert [r.tensor.tolist()[0] for r in (*results, out)] == [4, 1, 3, 3, 3, 3, 9]
    assert not ow._core._may_share(results[2].tensor, x.tensor)
    assert type(ow.asarray(x)) is ow.Tensor


def test_a_mix_with_imitated_cupy_arrays_names_both_kinds(cupy):
    x = cupy.ndarray(ow.full(16, 3.0, device="cuda:1"))
    with pytest.raises(TypeError, match="add: cannot mix NumPy and CuPy arrays"):
        ow.add(np.ones(16), x)
    with pytest.raises(TypeError, match="concat: cannot mix CuPy and opweave arrays"):
        ow.concat([x, x.tensor])
    with pytest.raises(TypeError, match="exp: cannot mix opweave and CuPy arrays"):
        ow.exp(x.tensor, out=x)


@pytest.fixture
def on_gpu(simulated, monkeypatch):
    """PyTorch's stream and allocator on cuda:1. Its tensors are CPU ones, over device memory."""
    torch = pytest.importorskip("torch")
    from opweave._frameworks.pytorch.tensors import MEMORY

    stream = ow.cuda.Stream("cuda:1")
    memories, live, inputs = {}, weakref.WeakSet(), []

    class OnDevice(torch.Tensor):
        is_cuda, device = True, torch.device("cuda:1")

    def new_block(shape, *, dtype, device):
        assert str(device) == "cuda:1"
        size = math.prod(shape) * dtype.itemsize
        if size > 1 << 20:
            raise torch.OutOfMemoryError("CUDA out of memory")
        memory = spare.pop()
        address = memory.__cuda_array_interface__["data"][0]
        block = torch._C._construct_storage_from_data_pointer(address, torch.device("cpu"), size)
        memories[address] = memory
        live.add(block)
        return torch.zeros(0, dtype=dtype).set_(block, 0, shape)

    def tensor(value, length=16):
        made = OnDevice()
        with stream:
            made.memory, made.length = ow.full((), value, device="cuda:1"), length
        return made

    def capsule_of(x):
        place = {"data": x.memory.__cuda_array_interface__["data"][0], "device_type": 2}
        layout = {"ndim": 1, "shape": int64s(x.length), "strides": int64s(0)}
        inputs.append(Producer(Legacy, **place, device_id=1, **layout, code=2, bits=64))
        return inputs[-1].capsule

    def elements(result):
        with stream:
            return memories[result.untyped_storage().data_ptr()][: result.numel()].tolist()

    with stream:
        spare = [ow.zeros(64, device="cuda:1") for _ in range(32)]
    monkeypatch.setattr(torch._C, "_cuda_getCurrentRawStream", {1: stream.handle}.get, False)
    monkeypatch.setattr(torch, "empty", new_block)
    monkeypatch.setattr(torch._C, "_to_dlpack", capsule_of)
    monkeypatch.setattr(ow._core, "_check_torch_memory", lambda *_: None)
    return SimpleNamespace(
        adapter=MEMORY, tensor=tensor, elements=elements, blocks=live, inputs=inputs, torch=torch
    )


@pytest.mark.xdist_group("pytorch")
def test_imitated_pytorch_allocates_results_and_gradients(odd, on_gpu, simulated):
    x, affine = on_gpu.tensor(3.0), odd._ops["affine"]
    before = simulated.live_allocations, simulated.host_waits, simulated.events
    result = on_gpu.adapter.run(affine, (x, 1, None, 2))
    wanted = [True, False, False, False]
    gradient, *_ = on_gpu.adapter.pull_back(affine, (x, 1, None, 2), (), [x], wanted)
    # A CUDA graph could capture none of these.
    assert (simulated.live_allocations, simulated.host_waits, simulated.events) == before
    assert {result.untyped_storage(), gradient.untyped_storage()} == set(on_gpu.blocks)
    assert (on_gpu.elements(result), on_gpu.elements(gradient)) == ([7] * 16, [6] * 16)
    assert ow.cuda.current_stream("cuda:1").handle == 1
    del result, gradient
    assert not on_gpu.blocks


@pytest.mark.xdist_group("pytorch")
def test_imitated_pytorch_gets_back_inputs_and_temporaries_at_once(odd, on_gpu):
    x = on_gpu.tensor(3.0)
    results = on_gpu.adapter.run(odd._ops["layer"], (x, x))
    assert [producer.deletions for producer in on_gpu.inputs] == [1, 1]
    assert len(on_gpu.blocks) == len(results)
    assert on_gpu.elements(results[0]) == [12] * 16


@pytest.mark.xdist_group("pytorch")
def test_imitated_plain_tensors_take_the_shortcut(odd, on_gpu, simulated, monkeypatch):
    from opweave._frameworks.pytorch import calls, plain

    @ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.POINTER(ctypes.c_void_p))
    def export(x, managed):
        place = {"data": x.data_ptr(), "device_type": 2, "device_id": 1}
        producer = Producer(**place, ndim=1, shape=int64s(len(x)), code=2, bits=64)
        managed[0] = ctypes.addressof(producer.managed)
        return 0

    # DLPack's table of functions: its version, two that are not used, and the export.
    table = int64s(1, 0, 0, ctypes.cast(export, ctypes.c_void_p).value)
    api = new_capsule(ctypes.addressof(table), b"dlpack_exchange_api", None)
    x = on_gpu.adapter.run(odd._ops["affine"], (on_gpu.tensor(3.0), 1, None, 2)).requires_grad_()
    assert _frameworks.owners.adapts(x)  # The shortcut is for types that have been met.
    monkeypatch.setattr(plain, "_EXCHANGE_API", api)
    monkeypatch.setattr(calls._PyTorch, "call", None)  # The general way would fail.

    before = simulated.live_allocations, simulated.host_waits, simulated.events
    plain, tracked = odd.affine(x.detach(), 1), odd.affine(x, 2)
    (gradient,) = on_gpu.torch.autograd.grad(tracked, x, plain)
    assert (simulated.live_allocations, simulated.host_waits, simulated.events) == before
    assert [on_gpu.elements(t) for t in (plain, tracked, gradient)] == [
        [n] * 16 for n in (15, 16, 30)
    ]


@pytest.mark.xdist_group("pytorch")
@pytest.mark.parametrize("name", ["squared_halves", "flat_halve"])
def test_a_plan_keeps_its_tensors_in_imitated_pytorchs_memory(
    odd, on_gpu, simulated, monkeypatch, name
):
    from opweave._frameworks.pytorch import gpu, planned
    from opweave._plans import Slot, plan_of

    def capsule_of(x):
        place = {"data": x.data_ptr(), "device_type": 2, "device_id": 1, "code": 2, "bits": 64}
        layout = {"ndim": x.ndim, "shape": int64s(*x.shape), "strides": int64s(*x.stride())}
        on_gpu.inputs.append(Producer(Legacy, **place, **layout))
        return on_gpu.inputs[-1].capsule

    x = on_gpu.adapter.run(odd._ops["running"], (on_gpu.tensor(0.25, 6), -1, False)).view(2, 3)
    value, pullback = ow.vjp(getattr(odd, name), np.reshape(on_gpu.elements(x), (2, 3)))
    monkeypatch.setattr(on_gpu.torch._C, "_to_dlpack", capsule_of)
    plan = plan_of(odd._ops[name], [Slot((2, 3), ow.float64, "cuda:1", 0)], [True])

    before = simulated.live_allocations, simulated.host_waits, simulated.events
    (result,), kept = gpu.visit(1, planned._run_forward, plan, [x])
    (gradient,) = gpu.visit(1, planned._run_backward, plan, [x, *kept, result])
    assert (simulated.live_allocations, simulated.host_waits, simulated.events) == before
    assert all(each.untyped_storage() in on_gpu.blocks for each in (result, *kept, gradient))
    assert on_gpu.elements(gradient) == pytest.approx(pullback(value)[0].ravel())


@pytest.mark.xdist_group("pytorch")
def test_imitated_pytorch_runs_out_of_memory(odd, on_gpu):
    with pytest.raises(on_gpu.torch.OutOfMemoryError):
        on_gpu.adapter.run(odd._ops["affine"], (on_gpu.tensor(3.0, 1 << 20), 1, None, 2))
    assert ow.ones(2, device="cuda:1").tolist() == [1, 1]


@pytest.mark.xdist_group("pytorch")
def test_asarray_of_an_imitated_pytorch_tensor_on_another_gpu(on_gpu, monkeypatch):
    torch, current = on_gpu.torch, [0]
    x = on_gpu.tensor(3.0)
    ow.cuda.synchronize("cuda:1")

    def exchange(index):
        previous, current[0] = current[0], index
        return previous

    # PyTorch's own `__dlpack__` and `torch.cuda.device` run on these.
    monkeypatch.setattr(torch.cuda, "current_device", lambda: current[0])
    monkeypatch.setattr(torch.cuda, "_exchange_device", exchange)
    monkeypatch.setattr(torch.cuda, "_maybe_exchange_device", exchange)
    for name in "current_stream", "default_stream":
        monkeypatch.setattr(torch.cuda, name, lambda: None)
    monkeypatch.setattr(torch._C, "_to_dlpack_versioned", lambda x, **_: torch._C._to_dlpack(x))
    address = x.memory.__cuda_array_interface__["data"][0]
    x.untyped_storage = lambda: SimpleNamespace(data_ptr=lambda: address, nbytes=lambda: 8)

    assert (ow.asarray(x).tolist(), current) == ([3] * 16, [0])
    with pytest.raises(BufferError, match="require gradient"):
        ow.asarray(x.requires_grad_())
    assert current == [0]


def test_pytorch_on_a_gpu_that_is_not_current(real_gpu):
    torch = pytest.importorskip("torch")
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two devices")
    doubled = ow.asarray(torch.ones(2, 3, device="cuda:1")) * 2
    assert torch.cuda.current_device() == 0
    assert torch.from_dlpack(doubled).T.to("cuda:0", torch.float16).tolist() == [[2, 2]] * 3


def test_pytorch_owns_the_memory(real_gpu, fused):
    torch = pytest.importorskip("torch")
    x = torch.ones(1 << 20, device="cuda")
    fused.swiglu(x, 2)
    before = torch.cuda.memory_allocated()
    torch.cuda._sleep(BUSY_CYCLES)
    result = fused.swiglu(x + 1, 2)
    assert torch.cuda.memory_allocated() == before + x.nbytes

    # The block must not be given out again while another stream has work on it.
    address, side = result.data_ptr(), torch.cuda.Stream()
    with torch.cuda.stream(side):
        torch.cuda._sleep(BUSY_CYCLES)
    result.record_stream(side)
    del result
    assert address not in [t.data_ptr() for t in [torch.empty_like(x) for _ in range(8)]]
    with pytest.raises(torch.OutOfMemoryError):
        fused.swiglu(x[:, None], x)


def test_a_cuda_graph_captures_an_op_and_its_gradient(real_gpu, fused, odd):
    torch = pytest.importorskip("torch")
    x, graph = torch.ones(64, 64, device="cuda", requires_grad=True), torch.cuda.CUDAGraph()

    def step():
        y = fused.swiglu(*fused.add_rms_norm(x, x, x[0]))
        return y.detach(), *torch.autograd.grad(y.sum(), x)

    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step()  # Compiles and loads the kernels.
    with torch.cuda.graph(graph, stream=side):
        captured = step()
        with pytest.raises(RuntimeError, match="same numbers at each replay"):
            odd.dither(x)
    x.detach().normal_()
    graph.replay()
    torch.testing.assert_close(captured, step())


def test_pytorch_on_a_busy_stream(real_gpu, fused):
    torch = pytest.importorskip("torch")
    # The first round compiles and loads the kernels, which would outlast the delay.
    for value in (1, 2):
        with torch.cuda.stream(stream := torch.cuda.Stream()):
            gate = torch.zeros(1 << 20, dtype=torch.bfloat16, device="cuda")
            torch.cuda._sleep(BUSY_CYCLES)
            gate = (gate + value).requires_grad_()
            results = fused.swiglu(gate, 2), 2 * torch.nn.functional.silu(gate)
            ours, theirs = ((r, torch.autograd.grad(r.sum(), gate)) for r in results)
            was_busy = not stream.query()
            torch.testing.assert_close(ours, theirs)
    assert was_busy


def test_pytorch_checks_an_op_on_a_gpu(real_gpu, fused):
    torch = pytest.importorskip("torch")
    gate = torch.randn(4096, dtype=torch.bfloat16, device="cuda", requires_grad=True)
    torch.library.opcheck(torch.ops.fused_ops.swiglu.default, (gate, gate.detach().float()))


def test_cupy_on_its_own_streams(real_gpu, odd):
    cupy = pytest.importorskip("cupy")
    for stream in cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream.ptds:
        with stream:
            x = cupy.arange(1 << 20, dtype="float64")
            result, pullback = ow.vjp(odd.affine, x[::-1], 1)
            assert type(result) is cupy.ndarray
            assert (result == 2 * x[::-1] + 1).all()
            assert (pullback(x)[0] == odd.affine(x, out=result)).all()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_plain_pytorch_calls_on_a_gpu_agree_with_the_cpu(real_gpu, fused, dtype):
    torch = pytest.importorskip("torch")
    x = torch.randn(6, 8, dtype=getattr(torch, dtype))

    def results(x):
        x = x.clone().requires_grad_()
        made = ow.add(x, x), ow.exp(x.T), ow.sum(x, axis=0), ow.exp(x[:0])
        made += (*fused.add_rms_norm(x, x, x[0]), ow.nn.dropout(x, 0.0))
        assert all(result._base is None and result.device == x.device for result in made)
        return made, torch.autograd.grad(sum(result.sum() for result in made), x)

    torch.testing.assert_close(results(x.cuda()), results(x), check_device=False)
    with torch.autocast("cuda"):
        assert ow.softmax(x.cuda()).dtype == torch.float32
