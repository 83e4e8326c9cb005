"""Streams. The stand-in runs work as late as it may, so a missing wait gives a wrong answer."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from devices import gpu, needs_two_devices, offering

import opweave as ow
from opweave.cuda import Stream, current_stream
from runtime_support import needs_cuda

pytestmark = needs_cuda


def test_with_sets_and_restores_the_current_stream():
    default = current_stream()
    assert default == Stream(handle=0) == Stream("cuda:0", handle=1)
    with Stream() as outer:
        with pytest.raises(ZeroDivisionError), Stream() as inner:
            assert current_stream() == inner != outer
            raise ZeroDivisionError
        assert current_stream() is outer
    assert current_stream() == default


def test_each_thread_has_its_own_current_stream():
    with Stream(), ThreadPoolExecutor(1) as pool:
        assert pool.submit(current_stream).result().handle == 1


@needs_two_devices
def test_each_device_has_its_own_current_stream():
    with Stream("cuda:1") as stream:
        assert (current_stream("cuda:1"), current_stream().handle) == (stream, 1)
        assert (gpu([1]).to_device("cuda:1") + 1).tolist() == [2]


def test_work_goes_to_the_current_stream():
    with Stream() as stream:
        assert ow.ones(2, device="cuda").__cuda_array_interface__["stream"] == stream.handle
    assert (
        ow.ones(2).to_device("cuda", stream=stream).__cuda_array_interface__["stream"]
        == stream.handle
    )


def test_a_read_waits_for_a_write_on_another_stream():
    with Stream():
        x = ow.full(1000, 3, device="cuda")
    assert (x + 1).tolist() == [4] * 1000


def test_a_write_waits_for_a_read_on_another_stream():
    x = ow.full(1000, 3, device="cuda")
    with Stream():
        doubled = x * 2
    x -= 3
    assert x.tolist() == [0] * 1000
    assert doubled.tolist() == [6] * 1000


def test_memory_outlasts_its_use_on_another_stream():
    x = ow.full(1000, 3, device="cuda")
    with Stream():
        doubled = x * 2
    del x
    assert ow.full(1000, 9, device="cuda").tolist() == [9] * 1000
    assert doubled.tolist() == [6] * 1000


@contextmanager
def short_lived_stream():
    """Another library's, which that library destroys."""
    driver, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    gpu([0])  # Gives this thread a context.
    assert driver.cuStreamCreate(ctypes.byref(handle), 1) == 0
    with Stream(handle=handle.value):
        yield
    assert driver.cuStreamDestroy_v2(handle) == 0


def test_tensors_outlive_another_librarys_stream():
    with short_lived_stream():
        x, y, z = (ow.full(1000, value, device="cuda") for value in (1, 2, 3))
    with short_lived_stream():
        doubled = y * 2
    assert (x + 1).tolist() == [2] * 1000
    assert doubled.tolist() == [4] * 1000
    assert ow.asarray(offering(z.__cuda_array_interface__)).tolist() == [3] * 1000


def test_another_thread_waits_for_another_librarys_stream_while_it_is_current():
    with short_lived_stream(), ThreadPoolExecutor(1) as pool:
        x = ow.full(1000, 3, device="cuda")
        assert pool.submit(x.tolist).result() == [3] * 1000


def test_memory_is_freed_after_its_stream_was_destroyed(simulated):
    ow.empty_cache()
    before = simulated.live_bytes
    with short_lived_stream():
        x = ow.ones(100_000, device="cuda")
    assert simulated.live_bytes > before
    del x
    ow.empty_cache()
    assert simulated.live_bytes <= before  # What earlier tests left may have gone too.


def test_synchronize_waits(simulated):
    before = simulated.host_waits
    Stream().synchronize()
    ow.cuda.synchronize("cuda:1")
    assert simulated.host_waits == before + 2


def test_dropped_streams_are_reused():
    assert len({Stream().handle for _ in range(100)}) == 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: Stream("cpu"),
        lambda: Stream(handle=2),
        lambda: Stream(handle=-1),
        lambda: ow.cuda.synchronize("cpu"),
        lambda: current_stream("cuda:63"),
    ],
)
def test_bad_streams_are_refused(make):
    with pytest.raises(ValueError, match=r"device|handle"):
        make()


def test_a_first_use_of_another_device_does_not_make_it_the_threads_own(simulated):
    def context_after_a_fill():
        ow.ones(2, device="cuda:1")
        context = ctypes.c_void_p()
        assert simulated.driver.cuCtxGetCurrent(ctypes.byref(context)) == 0
        return context.value

    with ThreadPoolExecutor(1) as fresh_thread:
        assert fresh_thread.submit(context_after_a_fill).result() is None
