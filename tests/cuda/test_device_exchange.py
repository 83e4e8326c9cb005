"""The CUDA Array Interface and DLPack on a device, with a bare driver client as the other side."""

import ctypes
import weakref
from ctypes import c_size_t, c_uint64
from types import SimpleNamespace

import numpy as np
import pytest
from devices import gpu, host, offering

import opweave as ow
from opweave.cuda import Stream
from runtime_support import needs_cuda

pytestmark = needs_cuda


def read_on(stream, address, count):
    """What another library sees on its stream, unknown to opweave."""
    driver, values = ctypes.CDLL("libcuda.so.1"), np.empty(count, np.int64)
    arguments = c_uint64(values.ctypes.data), c_uint64(address), c_size_t(values.nbytes)
    assert driver.cuMemcpyDtoHAsync_v2(*arguments, c_uint64(stream)) == 0
    assert driver.cuStreamSynchronize(c_uint64(stream)) == 0
    return values.tolist()


def clear_on(stream, address, count):
    driver = ctypes.CDLL("libcuda.so.1")
    assert driver.cuMemsetD8Async(c_uint64(address), 0, c_size_t(8 * count), c_uint64(stream)) == 0


def managed_in(capsule):
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")


def address_in(capsule):
    return c_uint64.from_address(managed_in(capsule)).value


class Owner(SimpleNamespace):
    """Can be weakly referenced."""


def test_interface_fields():
    tensor = ow.zeros((2, 3), dtype=ow.float32, device="cuda")
    interface = tensor.__cuda_array_interface__
    address = interface["data"][0]
    assert interface == {
        "version": 3,
        "shape": (2, 3),
        "typestr": "<f4",
        "data": (address, False),
        "strides": None,
        "stream": 1,
    }
    flipped = tensor[:, ::-1].__cuda_array_interface__
    assert (flipped["data"], flipped["strides"]) == ((address + 8, False), (12, -4))
    assert ow.broadcast_to(tensor, (4, 2, 3)).__cuda_array_interface__["data"] == (address, True)
    assert tensor[:0].__cuda_array_interface__["data"][0] == 0
    assert not hasattr(ow.zeros(1), "__cuda_array_interface__")


def test_bfloat16_is_not_passed_off_as_float16():
    tensor = ow.ones(2, dtype=ow.bfloat16, device="cuda")
    assert tensor.__cuda_array_interface__["typestr"] == "<V2"
    back = ow.asarray(offering(tensor.__cuda_array_interface__))
    assert (back.dtype, back.tolist()) == (ow.bfloat16, [1, 1])


def test_the_exported_stream_covers_pending_work():
    tensor = ow.full(50, 1, device="cuda")
    with Stream():
        tensor += 1
    interface = tensor.__cuda_array_interface__
    assert read_on(interface["stream"], interface["data"][0], 50) == [2] * 50


def test_import_shares_memory_and_takes_version_2():
    tensor = gpu([1, 2, 3])
    interface = {**tensor.__cuda_array_interface__, "version": 2}
    del interface["strides"], interface["stream"]
    ow.asarray(offering(interface))[1] = 9
    assert tensor.tolist() == [1, 9, 3]


def test_import_waits_for_the_producers_stream():
    tensor, producer = ow.full(50, 1, device="cuda"), Stream()
    interface = tensor.__cuda_array_interface__
    ow.cuda.synchronize()
    clear_on(producer.handle, interface["data"][0], 50)
    assert ow.asarray(offering(interface, stream=producer.handle)).tolist() == [0] * 50


def test_imported_memory_is_kept_until_queued_work_has_run(simulated):
    tensor = gpu([1, 2, 3])
    owner = Owner(__cuda_array_interface__=tensor.__cuda_array_interface__)
    alive, waits = weakref.ref(owner), simulated.host_waits
    result = ow.asarray(owner) + 1
    del owner
    assert alive() is not None
    assert simulated.host_waits == waits
    assert result.tolist() == [2, 3, 4]
    assert alive() is None


def test_memory_lent_to_unknown_streams_is_freed_at_the_next_wait(simulated):
    ow.cuda.synchronize()
    before, waits, consumer = simulated.live_bytes, simulated.host_waits, Stream()
    tensor = ow.zeros(100, device="cuda")
    interface = tensor.__cuda_array_interface__
    ow.cuda.current_stream().synchronize()
    clear_on(consumer.handle, interface["data"][0], 100)
    del tensor
    assert (simulated.live_bytes, simulated.host_waits) == (before + 800, waits + 1)
    ow.cuda.empty_cache()
    assert simulated.live_bytes == before


def test_such_memory_does_not_gather_without_limit(simulated):
    ow.cuda.synchronize()
    before = simulated.live_allocations
    for _ in range(1100):
        assert hasattr(gpu([1]), "__cuda_array_interface__")
    assert simulated.live_allocations - before < 1024


def test_the_interface_is_used_where_dlpack_is_garbled():
    tensor = gpu([1, 2, 3])[::-1]

    def garbled(**_):
        capsule = tensor.__dlpack__()
        strides = c_uint64.from_address(managed_in(capsule) + 32).value
        c_uint64.from_address(strides).value = (2**64 - 8) // 8
        return capsule

    producer = offering(tensor.__cuda_array_interface__)
    producer.__dlpack__ = garbled
    assert ow.asarray(producer).tolist() == [3, 2, 1]


def test_read_only_imports_are_not_written():
    tensor = gpu([1, 2])
    interface = tensor.__cuda_array_interface__
    view = ow.asarray(offering(interface, data=(interface["data"][0], True)))
    with pytest.raises(ValueError, match="read-only"):
        view += 1
    assert tensor.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"mask": object()}, ValueError, "masked"),
        ({"stream": 0}, ValueError, "stream 0"),
        ({"version": 1}, ValueError, "versions 2 and 3"),
        ({"typestr": ">i8"}, TypeError, "not one of the dtypes"),
        ({"shape": (-2,)}, ValueError, "negative"),
        ({"strides": (8, 8)}, ValueError, "do not suit"),
        ({"strides": (2**62,)}, ValueError, "do not suit"),
        ({"data": None}, TypeError, "no valid 'data'"),
        ({"data": (0, False)}, ValueError, "CUDA does not know"),
    ],
)
def test_bad_interfaces_are_refused(change, error, message):
    tensor = gpu([1, 2])
    with pytest.raises(error, match=message):
        ow.asarray(offering(tensor.__cuda_array_interface__, **change))


def test_dlpack_shares_memory_across_streams():
    with Stream():
        tensor = gpu([[1, 2], [3, 4]]) * 2
    assert tensor.__dlpack_device__() == (2, 0)
    with Stream():
        offered = {name: getattr(tensor.T, name) for name in ("__dlpack__", "__dlpack_device__")}
        view = ow.from_dlpack(SimpleNamespace(**offered))
        view[0] -= 1
        assert view.tolist() == [[1, 5], [4, 8]]
    assert tensor.tolist() == [[1, 4], [5, 8]]


@pytest.mark.parametrize("stream", [None, 1, 2, "its own"])
def test_dlpack_export_makes_the_consumers_stream_wait(stream):
    consumer = Stream()
    stream = consumer.handle if stream == "its own" else stream
    with Stream():
        tensor = ow.full(50, 7, device="cuda")
    capsule = tensor.__dlpack__(stream=stream)
    assert read_on(stream or 1, address_in(capsule), 50) == [7] * 50


@pytest.mark.parametrize("stream", [1, "its own"])
def test_exported_memory_is_freed_behind_the_consumers_work(stream):
    consumer = Stream()
    stream = consumer.handle if stream == "its own" else stream
    with Stream() as ours:
        capsule = ow.full(50, 7, device="cuda").__dlpack__(stream=stream)
        clear_on(stream, address_in(capsule), 50)
        del capsule
        reused = ow.full(50, 8, device="cuda")
        ours.synchronize()
    ow.cuda.synchronize()
    assert reused.tolist() == [8] * 50


def test_exported_memory_outlasts_a_consumer_that_goes_on_to_another_stream():
    later = Stream()
    capsule = ow.full(50, 7, device="cuda").__dlpack__(stream=1)
    ow.cuda.synchronize()
    clear_on(later.handle, address_in(capsule), 50)
    del capsule
    reused = ow.full(50, 8, device="cuda")
    ow.cuda.current_stream().synchronize()
    ow.cuda.synchronize()
    assert reused.tolist() == [8] * 50


def test_a_reversed_view_is_exported_in_order():
    capsule = gpu([1, 2, 3])[::-1].__dlpack__()
    assert read_on(1, address_in(capsule), 3) == [3, 2, 1]


def test_dlpack_import_names_its_stream_also_to_old_producers():
    tensor, asked = gpu([1, 2]), []

    def export(stream=None):
        asked.append(stream)
        return tensor.__dlpack__(stream=stream)

    producer = SimpleNamespace(__dlpack__=export, __dlpack_device__=tensor.__dlpack_device__)
    with Stream() as stream:
        assert ow.from_dlpack(producer).tolist() == [1, 2]
    assert asked == [stream.handle]


@pytest.mark.parametrize(
    ("stream", "error"), [(0, ValueError), (-2, ValueError), (2**64, ValueError), ("1", TypeError)]
)
def test_dlpack_refuses_bad_streams(stream, error):
    with pytest.raises(error, match="stream must be"):
        gpu([1]).__dlpack__(stream=stream)


def test_dlpack_copies_to_the_host_only_when_asked():
    tensor = gpu([1.0, 2.0])
    assert np.from_dlpack(tensor, device="cpu").tolist() == [1, 2]
    with pytest.raises(BufferError, match="copy=False"):
        tensor.__dlpack__(dl_device=(1, 0), copy=False)
    assert host(ow.from_dlpack(np.arange(2), device="cuda")).tolist() == [0, 1]
