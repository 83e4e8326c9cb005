"""Ops on a stream that a CUDA graph captures."""

import ctypes
import functools
from contextlib import contextmanager
from ctypes import byref, c_uint64, c_void_p
from types import SimpleNamespace

import numpy as np
import pytest
from devices import gpu, host, offering, run_python

import opweave as ow
from opweave.cuda import Stream
from runtime_support import needs_cuda

pytestmark = needs_cuda


def call(function, *arguments):
    assert ctypes.CDLL("libcuda.so.1")[function](*arguments) == 0, function


def foreign_stream(*, blocking=False):
    gpu([0])  # Gives this thread a context.
    handle = c_void_p()
    call("cuStreamCreate", byref(handle), 0 if blocking else 1)
    return Stream(handle=handle.value)


@contextmanager
def capturing(stream):
    """Gives a function that runs the graph. Fails if anything has ruined the capture."""
    handle, graph, runnable = c_void_p(stream.handle), c_void_p(), c_void_p()

    def replay():
        ow.cuda.synchronize()
        call("cuGraphLaunch", runnable, handle)
        call("cuStreamSynchronize", handle)

    call("cuStreamBeginCapture_v2", handle, 0)
    try:
        yield replay
    finally:
        call("cuStreamEndCapture", handle, byref(graph))
    call("cuGraphInstantiateWithFlags", byref(runnable), graph, c_uint64(0))


def imported(tensor):
    """As another library's array is, anew for each op."""
    return ow.asarray(offering(tensor.__cuda_array_interface__, stream=None))


def test_a_draw_is_captured_only_with_its_seed():
    stream, x = Stream(), gpu(np.ones(64, np.float32))
    with stream:
        expected = ow.nn.dropout(x, 0.5, seed=3)
        dropped = ow.zeros_like(x)
    with stream, capturing(stream) as replay:
        with pytest.raises(RuntimeError, match="cannot draw a seed while a CUDA graph captures"):
            ow.nn.dropout(x, 0.5, out=dropped)
        ow.nn.dropout(x, 0.5, seed=3, out=dropped)
    replay()
    np.testing.assert_array_equal(host(dropped), host(expected))


@pytest.mark.parametrize("make_stream", [Stream, foreign_stream])
@pytest.mark.parametrize("length", [100, 40_000], ids=["whole rows", "split rows"])
def test_ops_with_out_are_captured(make_stream, length):
    stream, x = make_stream(), gpu(np.ones(length, np.float32))
    doubled, total = ow.empty_like(x), gpu(0, ow.float32)

    def step():
        ow.sum(ow.add(x, x, out=doubled), out=total)

    step()
    x += 1  # Still pending on another stream when the capture starts.
    with capturing(stream) as replay, stream:
        step()
    assert float(total) == 2 * length
    for value in 2, 3:
        replay()
        assert float(total) == 2 * value * length
        x += 1


def test_imported_operands_are_captured_however_many_they_are():
    stream, x = foreign_stream(), gpu([1.0])
    interface = {**x.__cuda_array_interface__, "stream": stream.handle}

    def increment():
        with stream:
            operand = ow.asarray(offering(interface))
            ow.add(operand, 1, out=operand)

    ow.cuda.synchronize()
    increment()
    with capturing(stream) as replay:
        for _ in range(1100):  # Outside a capture, so many would be waited for.
            increment()
    replay()
    assert x.tolist() == [1102]


@pytest.mark.parametrize("blocking", [False, True])
def test_tensors_may_be_deleted_during_a_capture(simulated, blocking):
    stream, kept = foreign_stream(blocking=blocking), gpu([1.0])
    ow.cuda.synchronize()
    before = simulated.live_allocations
    elsewhere = [kept + 1, imported(kept), imported(kept)]
    elsewhere.pop()  # Leaves an event to be queried.
    with stream:
        here = [kept + 1, imported(kept)]
        with capturing(stream):
            here.clear()
    with capturing(stream):
        elsewhere.clear()
    ow.cuda.empty_cache()
    assert simulated.live_allocations == before


def test_memory_that_a_graph_may_be_using_is_not_freed_at_once(simulated):
    stream, x, y = Stream(), gpu([1.0]), gpu([0.0])
    ow.add(x, x, out=y)
    with capturing(stream), stream:
        ow.add(x, x, out=y)
    before = simulated.live_allocations
    del x
    assert simulated.live_allocations == before


def test_work_on_another_stream_leaves_a_capture_whole(simulated):
    """In a process of its own, where the second device, the kernel and cuBLAS are all new."""
    code = """
        import ctypes
        stream, driver = ow.cuda.Stream(), ctypes.CDLL("libcuda.so.1")
        handle = ctypes.c_void_p(stream.handle)
        driver.cuStreamBeginCapture_v2(handle, 0)
        for device in "cuda:0", "cuda:1":
            x = ow.asarray([[3.0]], device=device)
            print((x @ x + x).item())
        print(driver.cuStreamEndCapture(handle, ctypes.byref(ctypes.c_void_p())))
    """
    assert run_python(code, simulated=True).split() == ["12.0", "12.0", "0"]


REFUSED = {
    "a new result": (lambda x: x + x, "allocate a tensor.*out="),
    "a product": (lambda x: x @ x, "allocate a tensor"),
    "a download": (lambda x: x.tolist(), "copy to or from the device"),
    "an upload": (lambda x: gpu([1.0]), "allocate a tensor"),
    "a wait for the stream": (lambda x: ow.cuda.current_stream().synchronize(), "cannot wait"),
    "a wait for the device": (lambda x: ow.cuda.empty_cache(), "wait for the device"),
    "another stream": (lambda x: x.__dlpack__(stream=1), "another stream cannot wait"),
}


@pytest.mark.parametrize(("action", "message"), REFUSED.values(), ids=REFUSED)
def test_what_cannot_be_captured_says_so_and_leaves_the_capture_whole(action, message):
    with Stream() as stream:
        x = gpu([1.0, 2.0])
        x += x
        with capturing(stream) as replay:
            x += x
            with pytest.raises(RuntimeError, match=message):
                action(x)
        replay()
        assert x.tolist() == [4, 8]


def test_a_stream_that_has_run_work_is_not_left_within_a_capture():
    stream = foreign_stream()
    with stream, capturing(stream):
        with pytest.raises(RuntimeError, match="one non-blocking stream"), Stream():
            pass
        assert ow.cuda.current_stream() == stream


def test_a_first_call_says_to_make_it_earlier(simulated):
    code = """
        import ctypes
        x, driver = ow.asarray([[1.0]], device="cuda"), ctypes.CDLL("libcuda.so.1")
        block = type("Block", (), {"data_ptr": lambda _: address})
        address, stream = x.__cuda_array_interface__["data"][0], ow.cuda.Stream()
        driver.cuStreamBeginCapture_v2(ctypes.c_void_p(stream.handle), 0)
        for work in lambda: x + x, lambda: x @ x:
            try:
                ow._core._as_guest(0, stream.handle, lambda *_: block(), work)
            except RuntimeError as error:
                print(error)
    """
    kernel, product = run_python(code, simulated=True).splitlines()
    assert "load a kernel" in kernel and "start cuBLAS" in product
    assert all(message.endswith("once before the capture") for message in (kernel, product))


def test_a_guests_product_is_captured():
    stream, x = Stream(), gpu(np.eye(3) * 2)
    blocks = {x.shape: ow.empty_like(x), None: ow.empty(32 << 20, dtype=ow.uint8, device="cuda")}
    addresses = {key: each.__cuda_array_interface__["data"][0] for key, each in blocks.items()}
    operand = offering(x.__cuda_array_interface__, stream=None)

    def new_block(shape, _):
        return SimpleNamespace(data_ptr=functools.partial(addresses.get, shape, addresses[None]))

    def square():
        ow.asarray(operand) @ ow.asarray(operand)

    x @ x
    with capturing(stream) as replay:
        ow._core._as_guest(0, stream.handle, new_block, square)
    x += x
    replay()
    np.testing.assert_array_equal(host(blocks[x.shape]), np.eye(3) * 16)
