"""Other libraries' GPU arrays: imitated on the stand-in, and real where there is a GPU."""

import contextlib
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import opweave as ow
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


@pytest.mark.xdist_group("pytorch")
def test_imitated_pytorch_cuda_tensors(odd, simulated, monkeypatch):
    torch = pytest.importorskip("torch")
    from opweave._frameworks.pytorch import tensors

    class OnDevice(torch.Tensor):
        is_cuda, device = True, torch.device("cuda:1")

    stream, memory, x = ow.cuda.Stream("cuda:1"), ow.full(16, 3.0, device="cuda:1"), OnDevice()
    current = {x.device: SimpleNamespace(cuda_stream=stream.handle)}
    monkeypatch.setattr(torch.cuda, "current_stream", current.get)
    monkeypatch.setattr(torch._C, "_to_dlpack", lambda _: memory.__dlpack__(stream=stream.handle))
    monkeypatch.setattr(
        torch._C, "_from_dlpack", lambda capsule: ow._core._from_capsule(capsule, True)
    )
    monkeypatch.setattr(ow._core, "_check_torch_memory", lambda *_: None)
    result = tensors.MEMORY.run(odd._ops["affine"], (x, 1, None, 2))
    assert (result.device, stream_that_made(result)) == ("cuda:1", stream.handle)
    assert result.tolist() == [7] * 16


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
