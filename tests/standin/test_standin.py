"""The stand-in is as strict as it claims to be.

Preloading and sticky errors last for the life of a process, so each test gets one of its own. The
kernels are compiled once, in yet another, and reach the tests through a file.
"""

import ctypes
import inspect
import os
import pickle
import re
import signal
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from standin.client import (
    LEGACY,
    OPTIONS,
    PER_THREAD,
    Client,
    CompileError,
    Program,
    compile_program,
    needs_gcc,
)

HERE = Path(__file__).parent
KERNELS = (HERE / "kernels.cu").read_text()
JUNK = 0x7B7B7B7B
GIB = 2**30


def run_python(statement):
    return subprocess.run(
        [sys.executable, "-c", f"from standin.test_standin import *; {statement}"],
        env={**os.environ, "PYTHONPATH": str(HERE.parent)},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


def save_program(path):
    names = re.findall(r"^KERNEL\((\w+)\)", KERNELS, re.MULTILINE)
    Path(path).write_bytes(pickle.dumps(compile_program(KERNELS, names)))


def connect(path):
    return Client(pickle.loads(Path(path).read_bytes()))


@pytest.fixture(scope="module")
def program_file(tmp_path_factory):
    path = str(tmp_path_factory.mktemp("standin") / "program")
    result = run_python(f"save_program({path!r})")
    assert result.returncode == 0, result.stderr
    return path


def isolated(body):
    """Run a test in a new process, with a `Client` as its first argument."""

    def test(program_file, **parameters):
        result = run_python(f"{body.__name__}.body(connect({program_file!r}), **{parameters!r})")
        assert result.returncode == 0, result.stderr

    client, *rest = inspect.signature(body).parameters.values()
    test.__signature__ = inspect.Signature([client.replace(name="program_file"), *rest])
    test.body = body
    return test


# Loading and compiling


@isolated
def test_the_usual_loaders_find_the_stand_in(gpu):
    assert ctypes.CDLL(Path(gpu.standin.nvrtc._name).name)._handle == gpu.standin.nvrtc._handle
    assert ctypes.CDLL("libcuda.so.1").standin_launches() == 0
    assert gpu.create("cuDeviceGetCount") == 2
    assert [gpu.create("cuDeviceGetAttribute", attribute, 1) for attribute in (75, 76)] == [9, 0]


@isolated
def test_bad_programs_do_not_compile(gpu):
    with pytest.raises(CompileError, match=r"(?s)COMPILATION.*test\.cu:2.*cstdint"):
        compile_program("\n#include <cstdint>", [])
    with pytest.raises(CompileError, match="INVALID_OPTION"):
        compile_program("", [], ["--gpu-architecture=sm_11"])
    oversized = """#include "testing/arguments.cuh"
        struct Big { char bytes[4097]; };
        template <class> __global__ void big(Big) {}"""
    with pytest.raises(CompileError, match="parameter space"):
        compile_program(oversized, ["big"])


@isolated
def test_bad_images_do_not_load(gpu):
    cubin = compile_program("", []).cubin
    with pytest.raises(RuntimeError, match="INVALID_IMAGE"):
        gpu.load(Program(cubin[:-1] + bytes([cubin[-1] ^ 1]), {}))
    with pytest.raises(RuntimeError, match="NOT_FOUND"):
        gpu.load(Program(cubin, {"missing": b"missing"}))
    with pytest.raises(RuntimeError, match="NO_BINARY_FOR_GPU"):
        gpu.load(compile_program("", [], ["-arch=sm_80"]))


@pytest.mark.skipif(" fma " not in Path("/proc/cpuinfo").read_text(), reason="the host has no FMA")
@isolated
def test_products_are_fused_unless_fmad_is_off(gpu):
    x = 1 + 2**-12
    operands = gpu.upload(struct.unpack("3i", struct.pack("3f", x, x, -(1 + 2**-11))))
    out = gpu.empty(1)
    gpu.launch("multiply_add", out, operands)
    assert gpu.read(out) == [0]
    gpu.load(compile_program(KERNELS, ["multiply_add"], OPTIONS[:2]))
    gpu.launch("multiply_add", out, operands)
    assert struct.pack("i", *gpu.read(out)) == struct.pack("f", 2**-24)


# Threads


@isolated
def test_every_thread_runs_once_in_a_fixed_unnatural_order(gpu):
    out = gpu.empty(24 * 105)
    gpu.launch("coordinates", out, grid=(2, 3, 4), block=(7, 5, 3))
    assert gpu.read(out, 24 * 105) == list(range(24 * 105))

    orders = []
    for _ in range(2):
        counter = gpu.upload([0] * 513)
        gpu.launch("arrival", counter, grid=(8,), block=(64,))
        orders.append(gpu.read(counter + 4, 512))
    order = orders[0]
    assert order == orders[1]
    assert sorted(order) == list(range(512))
    for neighbours in order[:32], order[::64]:
        assert neighbours not in (sorted(neighbours), sorted(neighbours, reverse=True))


@isolated
def test_shuffles_and_barriers(gpu):
    values, out = gpu.upload(range(4096)), gpu.empty(32)
    sums = [sum(range(start, start + 1024)) for start in range(0, 4096, 1024)]
    gpu.launch("block_sum", out, values, grid=(4,), block=(1024,))
    assert gpu.read(out, 4) == sums
    gpu.launch("block_sum", out, values, n=0, grid=(4,), block=(1024,))
    assert all(racy != right for racy, right in zip(gpu.read(out, 4), sums, strict=True))
    gpu.launch("shift_half_warps", out, block=(32,))
    assert gpu.read(out, 32) == [*range(1, 16), 15, *range(17, 32), 31]
    gpu.launch("vote_thirds", out, block=(32,))
    assert gpu.read(out, 4) == [0x49249249] * 4


@pytest.mark.parametrize("kernel", ["partial_barrier", "split_barrier", "partial_shuffle"])
@isolated
def test_divergent_synchronisation_faults(gpu, kernel):
    assert gpu.launch(kernel, block=(64,)) == "SUCCESS"
    assert gpu.synchronize() == "LAUNCH_FAILED"


@isolated
def test_launch_limits(gpu):
    for block in (0,), (1025,), (33, 32), (1, 1, 65):
        assert gpu.launch("copy", block=block) == "INVALID_VALUE"
    for grid in (0,), (2**31,), (1, 65536), (1, 1, 65536):
        assert gpu.launch("copy", grid=grid) == "INVALID_VALUE"
    assert gpu.standin.launches == 0
    assert gpu.synchronize() == "SUCCESS"


@isolated
def test_contexts_belong_to_threads_and_handles_to_contexts(gpu):
    with ThreadPoolExecutor(1) as other_thread:
        assert other_thread.submit(gpu.launch, "copy").result() == "INVALID_CONTEXT"
    stream, event = gpu.stream(), gpu.record(0)
    gpu.call("cuCtxPushCurrent_v2", gpu.contexts[1])
    foreign_stream = gpu.stream()
    assert gpu.launch("copy") == "INVALID_HANDLE"
    assert gpu.status("cuEventRecord", event, 0) == "INVALID_HANDLE"
    assert gpu.status("cuStreamWaitEvent", 0, event, 0) == "SUCCESS"
    assert gpu.create("cuCtxPopCurrent_v2") == gpu.contexts[1]
    assert gpu.launch("copy", stream=foreign_stream) == "INVALID_HANDLE"
    gpu.call("cuStreamDestroy_v2", stream)
    assert gpu.launch("copy", stream=stream) == "INVALID_HANDLE"


@isolated
def test_host_threads_share_the_driver(gpu):
    def count_to_50(_):
        gpu.use(0)
        cell = gpu.upload([0] * 32)
        for _ in range(50):
            gpu.launch("increment", cell, cell, stream=PER_THREAD)
            gpu.launch("block_sum", cell, cell, block=(32,), stream=PER_THREAD)
            gpu.call("cuStreamSynchronize", PER_THREAD)
        return gpu.read(cell, 1, PER_THREAD)

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(count_to_50, range(4))) == [[50]] * 4


# Memory


def test_the_host_cannot_touch_device_memory(program_file):
    result = run_python(
        f"gpu = connect({program_file!r}); cell = gpu.upload([1]);"
        "gpu.launch('increment', cell, cell); print(gpu.read(cell), flush=True);"
        "ctypes.string_at(cell, 1)"
    )
    assert (result.stdout, result.returncode) == ("[2]\n", -signal.SIGSEGV)


@pytest.mark.parametrize(
    ("count", "write_at", "read_at"),
    [(64, 64, 0), (64, 0, 64), (1024, 0, -1), (3, 3, 0), (3, -1, 0), (3, 3, 3)],
)
@isolated
def test_overruns_fault(gpu, count, write_at, read_at):
    out, source = gpu.empty(count), gpu.empty(count)
    assert out % 256 == 0
    gpu.launch("copy", out, source, block=(count,))
    assert gpu.synchronize() == "SUCCESS"
    gpu.launch("copy", out + 4 * write_at, source + 4 * read_at)
    assert gpu.synchronize() == "ILLEGAL_ADDRESS"


@pytest.mark.parametrize(
    ("kernel", "inside", "outside"), [("write_shared_at", 7, 8), ("read_shared_at", 0, -1)]
)
@isolated
def test_overruns_of_shared_memory_fault(gpu, kernel, inside, outside):
    gpu.launch(kernel, gpu.empty(1), n=inside)
    assert gpu.synchronize() == "SUCCESS"
    gpu.launch(kernel, gpu.empty(1), n=outside)
    assert gpu.synchronize() == "MISALIGNED_ADDRESS"  # The compiler has one trap for both.


@isolated
def test_dynamic_shared_memory_is_limited_and_guarded(gpu):
    assert gpu.launch("write_dynamic_at", shared_bytes=65536) == "INVALID_VALUE"
    gpu.call("cuFuncSetAttribute", gpu.functions["write_dynamic_at"], 8, 65536)
    for index, outcome in (65535, "SUCCESS"), (65536, "ILLEGAL_ADDRESS"):
        gpu.launch("write_dynamic_at", n=index, shared_bytes=65536)
        assert gpu.synchronize() == outcome


@needs_gcc
@isolated
def test_sectors_are_counted_for_each_request_of_a_warp(gpu):
    kernels = ["copy", "increment", "read_twice", "skip_once"]
    gpu.load(compile_program(KERNELS, kernels, [*OPTIONS, "--count-sectors"]))

    def read_and_written(kernel, offset=0, step=1):
        out, source = gpu.empty(1024), gpu.empty(1024)
        gpu.launch(kernel, out, source + offset, step, grid=(2,), block=(64,))
        gpu.synchronize()
        return gpu.standin.sectors(source), gpu.standin.sectors(out)

    assert read_and_written("copy") == (16, 16)
    assert read_and_written("copy", offset=4) == (20, 16)
    assert read_and_written("read_twice") == (32, 16)
    assert read_and_written("skip_once") == (48, 16)
    assert read_and_written("increment", step=8) == (128, 128)
    assert read_and_written("increment", step=0) == (4, 4)

    gpu.launch("copy", gpu.empty(64), gpu.empty(63), block=(64,))
    assert gpu.synchronize() == "ILLEGAL_ADDRESS"


@pytest.mark.parametrize(("write_at", "read_at"), [(4, 0), (0, 8)])
@isolated
def test_misaligned_vectors_fault(gpu, write_at, read_at):
    out, source = gpu.empty(8), gpu.upload(range(8))
    gpu.launch("copy_quad", out, source + 16)
    assert gpu.read(out, 4) == [4, 5, 6, 7]
    gpu.launch("copy_quad", out + write_at, source + read_at)
    assert gpu.synchronize() == "MISALIGNED_ADDRESS"


@isolated
def test_a_fault_comes_late_and_sticks_to_its_context(gpu):
    cell = gpu.empty(1)
    gpu.call("cuMemFree_v2", cell)
    assert gpu.launch("copy", cell, cell) == "SUCCESS"
    assert gpu.synchronize() == "ILLEGAL_ADDRESS"
    assert gpu.launch("copy") == "ILLEGAL_ADDRESS"
    gpu.use(1)
    assert gpu.read(gpu.upload([7])) == [7]


@isolated
def test_only_copies_reach_another_device(gpu):
    near = gpu.empty(1)
    gpu.use(1)
    far = gpu.upload([7])
    gpu.use(0)
    assert gpu.create("cuPointerGetAttribute", 9, far) == 1
    gpu.call("cuMemcpyPeerAsync", near, gpu.contexts[0], far, gpu.contexts[1], 4, 0)
    assert gpu.read(near) == [7]
    assert gpu.status("cuMemsetD8Async", near, 0, 5, 0) == "INVALID_VALUE"
    gpu.launch("copy", near, far)
    assert gpu.synchronize() == "ILLEGAL_ADDRESS"


@isolated
def test_fresh_memory_holds_junk(gpu):
    assert gpu.read(gpu.empty(2), 2) == [JUNK] * 2
    out = gpu.upload([0, 0])
    gpu.launch("read_fresh_shared", out, grid=(2,))
    assert gpu.read(out, 2) == [JUNK] * 2


@isolated
def test_large_allocations_are_sparse_and_limited(gpu):
    blocks = [gpu.create("cuMemAllocFromPoolAsync", 16 * GIB, gpu.pool, 0) for _ in range(4)]
    assert (gpu.standin.live_allocations, gpu.standin.live_bytes) == (4, 64 * GIB)
    with pytest.raises(RuntimeError, match="OUT_OF_MEMORY"):
        gpu.empty(1)
    gpu.launch("increment", blocks[0], blocks[1], n=GIB // 4, block=(16,))
    assert gpu.read(blocks[0] + 15 * GIB, 2) == [1, 0]
    gpu.call("cuMemFreeAsync", blocks[0], 0)
    assert gpu.create("cuMemGetInfo_v2", None) == 16 * GIB


@isolated
def test_allocations_do_not_use_up_mappings(gpu):
    for value in range(3000):
        gpu.upload([value])
    assert len(Path("/proc/self/maps").read_text().splitlines()) < 1000


# Streams


@isolated
def test_a_missing_wait_gives_a_wrong_answer(gpu):
    for waits, expected in (False, 0), (True, 1):
        producer, consumer = gpu.stream(), gpu.stream()
        cell, out = gpu.upload([0]), gpu.empty(1)
        gpu.launch("increment", cell, cell, stream=producer)
        if waits:
            gpu.call("cuStreamWaitEvent", consumer, gpu.record(producer), 0)
        gpu.launch("copy", out, cell, stream=consumer)
        gpu.call("cuStreamDestroy_v2", producer)
        gpu.synchronize()
        assert gpu.read(out) + gpu.read(cell) == [expected, 1]


@isolated
def test_the_legacy_stream_orders_blocking_streams_only(gpu):
    def sees(writer, reader):
        cell = gpu.upload([0])
        gpu.write(cell, [1], writer)
        return gpu.read(cell, 1, reader) == [1]

    blocking, non_blocking = gpu.stream(blocking=True), gpu.stream()
    for legacy in 0, LEGACY:
        for other, ordered in (blocking, True), (PER_THREAD, True), (non_blocking, False):
            assert (sees(legacy, other), sees(other, legacy)) == (ordered, ordered)
    assert not sees(blocking, PER_THREAD)


@isolated
def test_a_query_is_no_wait_but_polling_ends(gpu):
    cell, stream = gpu.upload([0]), gpu.stream()
    gpu.launch("increment", cell, cell, stream=stream)
    event = gpu.record(stream)
    gpu.launch("increment", cell, cell, stream=stream)
    for done, (query, handle) in enumerate([("cuEventQuery", event), ("cuStreamQuery", stream)]):
        assert gpu.status(query, handle) == "NOT_READY"
        assert gpu.read(cell) == [done]
        assert any(gpu.status(query, handle) == "SUCCESS" for _ in range(100))
        assert gpu.read(cell) == [done + 1]


@isolated
def test_uploads_are_staged_and_only_downloads_wait(gpu):
    cell, host = gpu.empty(1), ctypes.c_int(5)
    gpu.call("cuMemcpyHtoDAsync_v2", cell, ctypes.byref(host), 4, 0)
    host.value = 9
    gpu.launch("increment", cell, cell)
    assert (gpu.standin.launches, gpu.standin.host_waits) == (1, 0)
    assert gpu.read(cell) == [6]
    assert gpu.standin.host_waits == 1


@pytest.mark.parametrize("missing", [None, "wait for the allocation", "wait before the free"])
@isolated
def test_stream_ordered_memory_needs_both_waits(gpu, missing):
    owner, user = gpu.stream(), gpu.stream()
    cell = gpu.create("cuMemAllocFromPoolAsync", 4, gpu.pool, owner)
    if missing != "wait for the allocation":
        gpu.call("cuStreamWaitEvent", user, gpu.record(owner), 0)
    gpu.launch("increment", cell, cell, stream=user)
    if missing != "wait before the free":
        gpu.call("cuStreamWaitEvent", owner, gpu.record(user), 0)
    gpu.call("cuMemFreeAsync", cell, owner)
    assert gpu.status("cuStreamSynchronize", user) == ("ILLEGAL_ADDRESS" if missing else "SUCCESS")


@isolated
def test_what_ruins_a_capture(gpu):
    stream, other = gpu.stream(blocking=True), gpu.stream()
    outside, cell = gpu.record(other), gpu.create("cuMemAllocFromPoolAsync", 4, gpu.pool, other)
    mistakes = [
        ("CAPTURED_EVENT", lambda: gpu.status("cuEventQuery", gpu.record(stream))),
        ("UNSUPPORTED", lambda: gpu.status("cuEventQuery", outside)),
        ("UNSUPPORTED", lambda: gpu.status("cuStreamSynchronize", stream)),
        ("UNSUPPORTED", lambda: gpu.status("cuMemFreeAsync", cell, other)),
        ("UNSUPPORTED", gpu.synchronize),
        ("INVALID_VALUE", lambda: gpu.status("cuMemFreeAsync", cell, stream)),
        ("ISOLATION", lambda: gpu.status("cuStreamWaitEvent", stream, outside, 0)),
        ("UNJOINED", lambda: gpu.status("cuStreamWaitEvent", other, gpu.record(stream), 0)),
        ("IMPLICIT", lambda: gpu.launch("copy", stream=LEGACY)),
    ]
    for error, mistake in mistakes:
        gpu.call("cuStreamBeginCapture_v2", stream, 0)
        assert mistake().endswith(error)
        assert gpu.status("cuStreamEndCapture", stream, None).endswith("INVALIDATED")
