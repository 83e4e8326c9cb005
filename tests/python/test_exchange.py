"""Sharing memory with NumPy, PyTorch, DLPack producers and the buffer protocol."""

import array
import ctypes
import hashlib
import io
import sys
import threading
import weakref
from functools import partial

import numpy as np
import pytest
import torch

import opweave as ow
from dlpack_producer import Deleter, Legacy, Producer, Versioned, int64s, opened
from opweave import asarray as A
from runtime_support import DTYPES, assert_same, each_device, output_of

NUMPY_DTYPES = [name for name in DTYPES if name != "bfloat16"]
READ_ONLY, COPIED = 1, 2


@pytest.mark.parametrize("dtype", DTYPES)
def test_numpy_shares_memory_both_ways(dtype):
    x = np.zeros((3, 4), dtype)
    back = np.asarray(A(x).T[::-2])
    back[0, 1] = 1
    assert (back.dtype, back.shape) == (x.dtype, (2, 3))
    assert np.argwhere(x).tolist() == [[1, 3]]


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_numpy_shares_memory_both_ways_by_dlpack(dtype):
    x = np.zeros((3, 4), dtype).T[::2]
    assert np.from_dlpack(ow.from_dlpack(x)).__array_interface__ == x.__array_interface__


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("load", [A, ow.from_dlpack])
def test_torch_shares_memory_both_ways(load, dtype):
    source = torch.zeros(3, 4, dtype=getattr(torch, dtype)).T[1::2]
    tensor = load(source)
    tensor[1, 0] = 1
    assert_same(tensor, [[0, 0, 0], [1, 0, 0]], dtype)
    back = torch.from_dlpack(tensor)
    assert back.tolist() == source.tolist() == [[0, 0, 0], [1, 0, 0]]
    assert (back.dtype, back.data_ptr()) == (source.dtype, source.data_ptr())


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (1, 1)])
@pytest.mark.parametrize("library", [np, torch])
def test_degenerate_shapes_cross_by_dlpack(library, shape):
    tensor = ow.from_dlpack(library.ones(shape, dtype=library.float32))
    assert_same(tensor, np.ones(shape, np.float32))
    assert library.from_dlpack(tensor).shape == shape


def test_a_reversed_array_is_imported_reversed():
    assert_same(ow.from_dlpack(np.arange(4.0)[::-1]), [3.0, 2, 1, 0])


def test_a_lazily_negated_torch_tensor_keeps_its_sign():
    assert A(torch.tensor([1j]).conj().imag).tolist() == [-1]


@pytest.mark.parametrize("load", [A, ow.from_dlpack])
def test_torchs_zeros_without_memory_are_zeros(load):
    zeros = torch._efficientzerotensor(5)
    assert (load(zeros).tolist(), load(zeros[2:]).tolist()) == ([0] * 5, [0] * 3)
    with pytest.raises(ValueError, match="copy=False"):
        load(zeros[2:], copy=False)


@pytest.mark.parametrize("load", [A, ow.from_dlpack, lambda x: A([x])])
@pytest.mark.parametrize("bytes_left", [0, 36])
def test_a_torch_view_of_freed_memory_is_refused(load, bytes_left):
    view = torch.ones(10)[2:]
    view.untyped_storage().resize_(bytes_left)
    with pytest.raises(ValueError, match="no memory for its elements"):
        load(view)


@pytest.mark.filterwarnings("ignore:Accessing the data pointer")
def test_a_fake_torch_tensor_is_refused():
    with torch._subclasses.FakeTensorMode():
        fake = torch.ones(10)[2:]
    with pytest.raises(ValueError, match="no memory for its elements"):
        A(fake)


@pytest.mark.parametrize("load", [A, ow.from_dlpack])
def test_torch_cannot_free_memory_that_a_tensor_views(load):
    shared, copied = torch.ones(2, dtype=torch.bfloat16), torch.ones(2)
    tensors = load(shared), load(copied, copy=True)
    copied.resize_(10_000)
    indices = torch.tensor([1])
    assert tensors[0][indices].tolist() == [1]
    indices.resize_(10_000)
    with pytest.raises(RuntimeError, match="not resizable"):
        shared.resize_(10_000)
    assert [tensor.tolist() for tensor in tensors] == [[1, 1], [1, 1]]


def test_torch_survives_reversed_and_misaligned_tensors():
    code = """
        import torch, opweave as ow
        x = ow.arange(4.0)
        for view in ow.flip(x), ow.reshape(x, (2, 2))[:, ::-1], x[:1][::-1], x[::-1][:0]:
            assert torch.from_dlpack(view).tolist() == view.tolist()
        z = ow.asarray(np.ones(2001)[1:].view(complex))
        print((torch.from_dlpack(z) * torch.from_dlpack(z)).sum().item())
    """
    assert output_of(code) == "2000j"


@pytest.mark.parametrize("dtype", DTYPES)
def test_torch_asarray_does_not_read_raw_bytes(dtype):
    x = ow.ones(4, dtype=dtype)
    with pytest.raises(RuntimeError, match="could not retrieve buffer"):
        torch.asarray(x)
    assert torch.as_tensor(x).tolist() == torch.tensor(x).tolist() == [1] * 4


class Remote(Producer):
    """On a device that opweave does not know, from which it can copy."""

    def __dlpack__(self, **keywords):
        if keywords.get("dl_device") != (1, 0) or keywords.get("copy") is False:
            raise BufferError("the elements are elsewhere")
        return super().__dlpack__(**keywords)

    def __dlpack_device__(self):
        return 8, 0


@each_device
@pytest.mark.parametrize("load", [A, ow.from_dlpack])
def test_a_producer_on_an_unknown_device_is_asked_for_a_copy(load, device):
    assert load(Remote(), device=device).tolist() == [[0, 1, 2], [3, 4, 5]]
    with pytest.raises(BufferError, match="pass device='cpu'"):
        load(Remote())
    with pytest.raises(BufferError, match="elsewhere"):
        load(Remote(), device=device, copy=False)


class Metres(np.ndarray):
    pass


@pytest.mark.parametrize(
    ("array", "advice"),
    [(np.ma.array([1, 2], mask=[0, 1]), "x.filled"), (np.ones(2).view(Metres), "such as units")],
)
@pytest.mark.parametrize(
    "use",
    [
        ow.negative,
        lambda x: ow.concat([x]),
        ow.ones(2).__iadd__,
        partial(ow.ones(2).__setitem__, ...),
    ],
)
def test_the_advice_for_an_array_subclass_keeps_what_it_adds(use, array, advice):
    with pytest.raises(TypeError, match=advice) as raised:
        use(array)
    assert "asarray" not in str(raised.value)


@pytest.mark.parametrize("load", [A, ow.from_dlpack, lambda x: A([x])[0]])
def test_masked_elements_are_never_taken_for_values(load):
    with pytest.raises(ValueError, match="has masked elements"):
        load(np.ma.array([1, 2], mask=[0, 1]))
    assert_same(load(np.ma.array([1, 2], mask=[0, 0])), [1, 2])


@pytest.mark.parametrize("load", [A, ow.from_dlpack, lambda x: A(memoryview(x))])
def test_an_imported_read_only_array_stays_read_only(load):
    source = np.arange(3)
    source.flags.writeable = False
    tensor = load(source)
    with pytest.raises(ValueError, match="read-only"):
        tensor += 1
    with pytest.raises(ValueError, match="read-only"):
        tensor[0] = 1
    assert source.tolist() == [0, 1, 2]
    assert memoryview(tensor).readonly
    for exported in (np.asarray(tensor), tensor.__array__(), np.from_dlpack(tensor)):
        with pytest.raises(ValueError, match="WRITEABLE"):
            exported.flags.writeable = True


def test_dunder_array_copies_and_converts_on_request():
    x = A([1, 2])
    assert not np.shares_memory(x.__array__(copy=True), x)
    assert x.__array__(np.float32).dtype == np.float32
    with pytest.raises(ValueError, match="copy"):
        x.__array__(np.float32, copy=False)


def test_numpy_functions_take_tensors():
    x, total = A([1.0, 4.0]), np.ones(2)
    total += x
    assert total.tolist() == [2, 5]
    assert np.sqrt(x).tolist() == [1, 2]
    assert np.add.reduce(x) == 5


def test_a_ufunc_returns_the_tensor_given_as_out():
    out = ow.zeros(2)
    result = np.sqrt(A([1.0, 4.0]), out=out)
    assert out.tolist() == [1, 2]
    assert result is out


@pytest.mark.parametrize("form", [Versioned, Legacy])
def test_the_deleter_runs_once_after_the_last_view(form):
    producer = Producer(form)
    tensor = ow.from_dlpack(producer)
    assert_same(tensor, [[0, 1, 2], [3, 4, 5]], "int32")
    holders = [tensor[1], np.asarray(tensor), memoryview(tensor)]
    holders.append(tensor.__dlpack__(max_version=(1, 0)))
    del tensor
    while holders:
        assert producer.deletions == 0
        holders.pop(0)
    assert producer.deletions == 1


def test_the_deleter_runs_once_when_another_thread_drops_the_tensor():
    producer = Producer()
    holder = [ow.from_dlpack(producer)]
    thread = threading.Thread(target=holder.clear)
    thread.start()
    thread.join()
    assert producer.deletions == 1


def test_a_consumer_may_delete_from_a_thread_that_python_never_saw():
    source = np.arange(3)
    watcher = weakref.ref(source)
    managed = opened(A(source).__dlpack__(max_version=(1, 0)), Versioned)
    del source
    used = b"used_dltensor_versioned"
    ctypes.pythonapi.PyCapsule_SetName(ctypes.py_object(managed.capsule), used)
    assert watcher() is not None
    libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
    libc.pthread_create(ctypes.byref(thread), None, managed.deleter, ctypes.byref(managed))
    libc.pthread_join(thread, None)
    assert watcher() is None


def test_a_deleter_that_runs_python_leaves_a_pending_error_alone():
    producer = Producer()
    with pytest.raises(IndexError):
        ow.from_dlpack(producer)[5]
    assert producer.deletions == 1


def test_a_copy_lets_the_producer_go_at_once():
    producer = Producer()
    copied = ow.from_dlpack(producer, copy=True)
    producer.memory[:] = 0
    assert producer.deletions == 1
    assert_same(copied, [[0, 1, 2], [3, 4, 5]], "int32")


def test_the_versioned_form_is_asked_for_and_copy_false_passed_on():
    producer = Producer()
    ow.from_dlpack(producer, copy=False)
    assert producer.keywords["max_version"][0] == 1
    assert producer.keywords["copy"] is False


def test_a_capsule_is_used_only_once():
    producer = Producer()
    ow.from_dlpack(producer)
    with pytest.raises(TypeError, match="unused"):
        ow.from_dlpack(producer)
    assert producer.deletions == 1


def test_a_null_deleter_is_allowed():
    producer = Producer()
    producer.managed.deleter = Deleter()
    assert ow.sum(ow.from_dlpack(producer)).item() == 15


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"strides": int64s(1, 2)}, [[0, 2, 4], [1, 3, 5]]),
        ({"strides": int64s(-3, -1), "byte_offset": 20}, [[5, 4, 3], [2, 1, 0]]),
        ({"shape": int64s(1, 2), "strides": int64s(2**63 - 1, 1)}, [[0, 1]]),
        ({"shape": int64s(1, 2), "byte_offset": 3}, [[1 << 8, 2 << 8]]),
        ({"ndim": 0, "shape": None, "byte_offset": 8}, 2),
        ({"shape": int64s(2, 0), "data": None}, [[], []]),
    ],
    ids=["strides", "reversed", "unused stride", "unaligned", "0-D", "empty"],
)
def test_unusual_capsules_are_read(fields, expected):
    assert_same(ow.from_dlpack(Producer(**fields)) * 1, expected, "int32")


@pytest.mark.parametrize(
    "fields",
    [
        {"lanes": 4},
        {"bits": 24},
        {"code": 3},
        {"device_type": 4},
        {"ndim": -1},
        {"ndim": 65},
        {"shape": None},
        {"data": None},
        {"shape": int64s(2, -3)},
        {"shape": int64s(2**62, 2**62)},
        {"strides": int64s(2**62, 1)},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_a_bad_capsule_is_refused_and_still_deleted_once(fields):
    producer = Producer(**fields)
    with pytest.raises((BufferError, ValueError)):
        ow.from_dlpack(producer)
    assert producer.deletions == 1


def test_a_later_major_version_is_refused_and_deleted():
    producer = Producer()
    producer.managed.major = 2
    with pytest.raises(BufferError, match="version"):
        ow.from_dlpack(producer)
    assert producer.deletions == 1


@pytest.mark.parametrize("form", [Versioned, Legacy])
def test_flagged_and_old_style_capsules_are_read_only(form):
    producer = Producer(form)
    producer.managed.flags = READ_ONLY
    with pytest.raises(ValueError, match="read-only"):
        ow.from_dlpack(producer)[0] = 9
    assert producer.memory.tolist() == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("version", "form"),
    [(None, Legacy), ((0, 8), Legacy), ((1, 0), Versioned), ((2, 0), Versioned)],
)
def test_exports_follow_max_version_and_count_strides_in_elements(version, form):
    x = np.zeros((4, 6), np.float32)[1:, ::2]
    managed = opened(A(x).__dlpack__(max_version=version), form)
    view = managed.view
    assert view.data + view.byte_offset == x.ctypes.data
    assert (view.ndim, view.shape[:2], view.strides[:2]) == (2, [3, 3], [6, 2])
    assert (view.code, view.bits, view.lanes) == (2, 32, 1)
    assert (view.device_type, view.device_id) == A(x).__dlpack_device__() == (1, 0)


@pytest.mark.parametrize(
    ("writable", "copy", "flags"),
    [(True, None, 0), (True, True, COPIED), (False, False, READ_ONLY), (False, True, COPIED)],
)
def test_exports_flag_read_only_and_copied_data(writable, copy, flags):
    x = np.zeros(3)
    x.flags.writeable = writable
    managed = opened(A(x).__dlpack__(max_version=(1, 0), copy=copy), Versioned)
    assert (managed.major, managed.flags) == (1, flags)
    assert (managed.view.data == x.ctypes.data) == (not copy)


@pytest.mark.parametrize(
    "source",
    [np.arange(3.0)[::-1], np.ones(3, "f4,u1")["f0"], np.ndarray(3, "i4", bytearray(range(13)), 1)],
    ids=["reversed", "strides of part elements", "misaligned"],
)
def test_what_cannot_be_shared_is_exported_as_a_read_only_copy(source):
    exported = np.from_dlpack(A(source))
    assert (exported.tolist(), exported.flags.writeable) == (source.tolist(), False)
    assert opened(A(source).__dlpack__(max_version=(1, 0)), Versioned).flags == COPIED | READ_ONLY
    with pytest.raises(BufferError, match="copy=False"):
        np.from_dlpack(A(source), copy=False)
    assert np.shares_memory(ow.from_dlpack(A(source), copy=False), source)


def test_the_old_form_gets_a_copy_of_read_only_memory():
    source = np.broadcast_to(1.0, 3)
    assert opened(A(source).__dlpack__(), Legacy).view.data != source.ctypes.data
    with pytest.raises(BufferError, match="read-only"):
        A(source).__dlpack__(copy=False)


def test_an_export_to_an_unknown_device_is_refused():
    with pytest.raises(BufferError, match="device type 4"):
        ow.zeros(3).__dlpack__(dl_device=(4, 0))


def test_from_dlpack_with_copy_true_takes_what_only_a_copy_can_export():
    field = A(np.ones(3, "f4,u1")["f0"])
    assert_same(ow.from_dlpack(field, copy=True), [1, 1, 1], "float32")


@pytest.mark.parametrize("stream", [-1, 0, 1, 2])
def test_the_cpu_takes_no_stream(stream):
    with pytest.raises(ValueError, match="stream"):
        ow.ones(1).__dlpack__(stream=stream)


@pytest.mark.parametrize("version", [None, (1, 0)])
def test_an_unused_capsule_releases_its_memory(version):
    source = np.arange(3)
    watcher = weakref.ref(source)
    capsule = A(source).__dlpack__(max_version=version)
    del source
    assert watcher() is not None
    del capsule
    assert watcher() is None


def test_a_cpu_tensor_has_no_cuda_array_interface():
    assert not hasattr(ow.ones(1), "__cuda_array_interface__")


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_a_memoryview_describes_the_tensor_as_numpy_would(dtype):
    x = np.arange(12).astype(dtype).reshape(3, 4)[::-1, ::2]
    ours, theirs = memoryview(A(x)), memoryview(x)
    for name in ("format", "itemsize", "shape", "strides", "nbytes", "readonly"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert ours.tobytes() == x.tobytes()


def test_bfloat16_has_no_buffer():
    with pytest.raises(BufferError, match="bfloat16"):
        memoryview(ow.ones(2, dtype="bfloat16"))


def test_a_consumer_of_plain_bytes_needs_a_memoryview():
    x = A([[1, 2], [3, 4]], dtype="uint8")
    assert hashlib.sha256(memoryview(x)).digest() == hashlib.sha256(b"\1\2\3\4").digest()
    with pytest.raises(BufferError, match=r"pass memoryview\(tensor\)"):
        hashlib.sha256(x)


def test_a_writer_of_bytes_gets_only_writable_tensors():
    x = ow.zeros(2, dtype="uint8")
    io.BytesIO(b"\1\2").readinto(memoryview(x))
    with pytest.raises(TypeError, match="read-write"):
        io.BytesIO(b"\3\4").readinto(memoryview(ow.broadcast_to(x, 2)))
    assert x.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("source", "dtype"),
    [
        (b"\1\2", "uint8"),
        (array.array("h", [1, 2]), "int16"),
        (array.array("q", [1, 2]), "int64"),
        ((ctypes.c_float * 2)(1, 2), "float32"),
    ],
)
def test_buffers_are_imported_with_their_format(source, dtype):
    assert_same(A(source, copy=False), [1, 2], dtype)


def test_a_buffer_cannot_be_resized_while_a_tensor_views_it():
    source = bytearray(b"\1\2")
    tensor = A(source)
    with pytest.raises(BufferError):
        source.clear()
    del tensor
    source.clear()


def test_exchange_leaks_no_references():
    source = np.arange(4.0)
    before = sys.getrefcount(source)
    for _ in range(10):
        np.from_dlpack(A(source)), np.asarray(ow.from_dlpack(source)), A([source]) + source
        with pytest.raises(ValueError, match="broadcast"):
            ow.add(source, np.ones(3))
    assert sys.getrefcount(source) == before


def test_imported_memory_still_held_at_exit_is_freed_once():
    code = """
        import os, sys, types, opweave as ow
        class Noisy(np.ndarray):
            def __del__(self, write=os.write):
                write(1, b"freed ")
        holder = sys.modules["holder"] = types.ModuleType("holder")
        holder.shared = ow.asarray(Noisy(3))
        holder.exported = np.from_dlpack(ow.asarray(Noisy(3)))
        holder.capsule = ow.asarray(Noisy(3)).__dlpack__()
    """
    assert output_of(code).split() == ["freed"] * 3


@pytest.mark.parametrize("step", ["ow.asarray(np.asarray(x))", "ow.from_dlpack(np.from_dlpack(x))"])
def test_a_tensor_survives_any_number_of_round_trips(step):
    code = f"""
        import opweave as ow
        x = ow.zeros(2)
        for _ in range(200_000):
            x = {step}
            x += 1
        total = x.tolist()
        del x
        print(total)
    """
    assert output_of(code) == "[200000.0, 200000.0]"
