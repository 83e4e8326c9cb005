"""What belongs to the process: settings, threads, forks, the block cache and exit."""

import ast
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import opweave as ow
from opweave._testing.targets import ISAS
from runtime_support import assert_same, output_of, run_python


def runtime_info(**environment):
    code = "import opweave; print(opweave._core._runtime_info())"
    return ast.literal_eval(output_of(code, **environment))


def test_the_default_is_the_best_instruction_set_and_a_cache_of_at_most_a_gibibyte():
    info = runtime_info()
    assert info["isa"] == info["available_isas"][-1]
    assert 0 < info["cache_cap_bytes"] <= 2**30


@pytest.mark.parametrize("isa", ISAS)
def test_info_prints_what_the_environment_chose(isa, monkeypatch):
    monkeypatch.setenv("OPWEAVE_ISA", isa)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setenv("OPWEAVE_CACHE_MB", "5")
    text = subprocess.check_output([sys.executable, "-m", "opweave", "info"], text=True)
    assert f"instruction set: {isa} " in text
    assert "threads: 3\n" in text
    assert "at most 5 MiB" in text


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OPWEAVE_ISA", "sse9"),
        *[("OPWEAVE_ISA", isa) for isa in ("avx2", "avx512") if isa not in ISAS],
        ("OPWEAVE_CACHE_MB", "-1"),
        ("OPWEAVE_CACHE_MB", "1G"),
    ],
)
def test_a_bad_setting_fails_the_import_and_is_named(name, value):
    last_line = run_python("import opweave", **{name: value}).stderr.splitlines()[-1]
    assert last_line.startswith(f"ImportError: {name}")
    assert value in last_line


@pytest.mark.parametrize("threads", [1, 3])
def test_only_large_work_starts_threads_and_as_many_as_asked(threads):
    code = """
        import os, opweave as ow
        before = len(os.listdir("/proc/self/task"))
        for size in (1000, 1_000_000):
            ow.ones(size) + 1
            print(len(os.listdir("/proc/self/task")) - before)
    """
    assert output_of(code, OMP_NUM_THREADS=str(threads)).split() == ["0", str(threads - 1)]


def test_a_team_grows_with_the_work_and_shrinks_after_many_small_jobs():
    code = """
        import os, time, opweave as ow
        def threads(): return len(os.listdir("/proc/self/task")) - before + 1
        before, small = len(os.listdir("/proc/self/task")), ow.asarray(np.ones(2**15))
        small + small
        print(threads())
        ow.exp(ow.ones(2**21))
        print(threads())
        for _ in range(2100):
            small + small
        deadline = time.monotonic() + 30  # Dismissed threads end in their own time.
        while threads() > 8 and time.monotonic() < deadline:
            time.sleep(0.01)
        print(threads())
    """
    first, grown, last = map(int, output_of(code, OMP_NUM_THREADS="64").split())
    assert (first <= 4, grown >= 64, last <= 8) == (True, True, True), (first, grown, last)


@cache
def digests(isa, threads):
    code = """
        import hashlib, opweave as ow
        rng = np.random.default_rng(0)
        for shape in [(300_007,), (100_003, 3), (5, 60_001), (517, 613), (37, 41, 199), (2**18,)]:
            real, other = rng.standard_normal((2, *shape))
            for dtype in ["float16", "bfloat16", "float32", "float64", "complex64", "complex128"]:
                x = ow.asarray(real + 1j * other if "complex" in dtype else real, dtype=dtype)
                y = x[::-1]
                results = {"product": x * y, "quotient": x / y, "sum": ow.sum(y)}
                for axis in {*range(x.ndim), (0, -1) if x.ndim > 1 else 0}:
                    results[f"sum{axis}"] = ow.sum(x, axis=axis)
                    results[f"stepped{axis}"] = ow.sum(y[..., ::2], axis=axis)
                for name, result in sorted(results.items()):
                    digest = hashlib.sha256(np.asarray(result).tobytes()).hexdigest()
                    print(shape, dtype, name, digest)
    """
    return output_of(code, OPWEAVE_ISA=isa, OMP_NUM_THREADS=str(threads)).splitlines()


@pytest.mark.parametrize(
    ("isa", "threads"), [*[(isa, 2) for isa in ISAS], (ISAS[-1], 3), (ISAS[-1], 16)]
)
def test_bits_do_not_depend_on_instruction_set_or_threads(isa, threads):
    assert digests(isa, threads) == digests(ISAS[-1], 1)


@pytest.mark.parametrize(
    "imports",
    [
        "import opweave as ow",
        "import torch, opweave as ow; torch.ones(2**20).sum()",
        "import opweave as ow, torch; torch.ones(2**20).sum()",
    ],
    ids=["alone", "after torch", "before torch"],
)
def test_threaded_ops_work_on_both_sides_of_a_fork(imports):
    code = f"""
        import os, signal
        {imports}
        def work():
            return ow.sum(ow.ones(2**20) + 1).item() == 2**21
        def in_child(function):
            pid = os.fork()
            if pid == 0:
                signal.alarm(60)
                os._exit(0 if function() else 1)
            return os.waitpid(pid, 0)[1] == 0
        print(work(), in_child(lambda: work() and in_child(work)), work())
    """
    assert output_of(code, OMP_NUM_THREADS="2") == "True True True"


def test_a_fork_while_another_thread_computes():
    code = """
        import os, signal, threading, opweave as ow
        def work():
            return ow.sum(ow.ones(2**19) + 1).item() == 2**20
        def keep_working():
            while work():
                started.set()
        started = threading.Event()
        threading.Thread(target=keep_working, daemon=True).start()
        started.wait()
        for _ in range(10):
            pid = os.fork()
            if pid == 0:
                signal.alarm(10)
                os._exit(0 if work() else 1)
            print(os.waitpid(pid, 0)[1])
    """
    assert output_of(code, OMP_NUM_THREADS="2").split() == ["0"] * 10


@pytest.mark.counts_memory
@pytest.mark.parametrize("cap", [0, 16])
def test_ever_larger_tensors_leave_no_more_than_the_cap_behind(cap):
    code = """
        import os, opweave as ow
        def resident():
            with open("/proc/self/statm") as file:
                return int(file.read().split()[1]) * os.sysconf("SC_PAGESIZE")
        before, cached = resident(), []
        for step in range(90):
            ow.ones(int(1000 * 1.13**step), dtype="uint8")
            cached.append(ow._core._runtime_info()["cached_bytes"])
        print(max(cached), resident() - before)
    """
    cached, grown = map(
        int, output_of(code, OPWEAVE_CACHE_MB=str(cap), OMP_NUM_THREADS="2").split()
    )
    assert cap << 19 <= cached <= cap << 20
    assert grown < (cap + 16) << 20


@pytest.mark.counts_memory
@pytest.mark.parametrize(("limit", "column"), [("RLIMIT_AS", 0), ("RLIMIT_DATA", 5)])
@pytest.mark.parametrize(("count", "megabytes"), [(4, 200), (80, 10)])
def test_the_cache_leaves_a_limited_process_its_memory(limit, column, count, megabytes):
    code = f"""
        import os, resource, opweave as ow
        ballast = np.empty(4 << 30, "uint8")
        with open("/proc/self/statm") as file:
            used = int(file.read().split()[{column}]) * os.sysconf("SC_PAGESIZE")
        resource.setrlimit(resource.{limit}, (used + 1000 * 10**6,) * 2)
        tensors = [ow.empty({megabytes} * 10**6, dtype="uint8") for _ in range({count})]
        del tensors
        print(np.empty(700 * 10**6, "uint8").size)
    """
    assert output_of(code, OMP_NUM_THREADS="1") == "700000000"


@pytest.mark.parametrize("limit_file", ["memory.max", "memory/memory.limit_in_bytes"])
def test_the_cap_follows_the_containers_limit(limit_file):
    """In a mount namespace of its own, the process sees made-up control groups."""
    groups = Path("/proc/self/cgroup").read_text()
    if ("0::" if limit_file == "memory.max" else ":memory:") not in groups:
        pytest.skip("this version of control groups is not in use")
    private = "unshare -rm sh -c 'mount -t tmpfs none /sys/fs/cgroup && {}'"
    if subprocess.run(private.format("true"), shell=True, capture_output=True).returncode != 0:
        pytest.skip("needs user namespaces")
    limit = f"mkdir /sys/fs/cgroup/memory && echo {800 << 20} > /sys/fs/cgroup/{limit_file}"
    command = private.format(f'{limit} && OPWEAVE_CACHE_MB= "{sys.executable}" -m opweave info')
    assert "at most 100 MiB" in subprocess.check_output(command, shell=True, text=True)


def test_many_small_blocks_do_not_push_a_large_one_out_of_the_cache():
    code = """
        import opweave as ow
        small = [ow.empty(1000, dtype="uint8") for _ in range(1000)]
        ow.empty(16 << 20, dtype="uint8")
        del small
        print(ow._core._runtime_info()["cached_bytes"] >> 20)
    """
    assert output_of(code, OPWEAVE_CACHE_MB="256") == "16"


def test_idle_blocks_go_back_with_no_further_call_and_their_thread_ends():
    code = """
        import os, time, opweave as ow
        threads = len(os.listdir("/proc/self/task"))
        for _ in range(2):
            ow.empty(64 << 20, dtype="uint8")
            print(ow._core._runtime_info()["cached_bytes"] >> 20)
            while len(os.listdir("/proc/self/task")) > threads:
                time.sleep(0.05)
            print(ow._core._runtime_info()["cached_bytes"])
    """
    assert output_of(code, OPWEAVE_CACHE_MB="256").split() == ["64", "0"] * 2


def test_a_fork_leaves_both_sides_an_empty_cache_that_works():
    code = """
        import os, signal, opweave as ow
        def cached():
            return ow._core._runtime_info()["cached_bytes"] >> 20
        for _ in range(20):
            ow.empty(64 << 20, dtype="uint8")
            pid = os.fork()
            signal.alarm(60)
            before = cached()
            ow.empty(64 << 20, dtype="uint8")
            works = (before, cached()) == (0, 64)
            if pid == 0:
                os._exit(not works)
            print(works, os.waitpid(pid, 0)[1])
    """
    assert set(output_of(code, OPWEAVE_CACHE_MB="256").splitlines()) == {"True 0"}


def test_empty_cache_frees_every_cached_block():
    code = """
        import opweave as ow
        kept = ow.ones(1000)
        ow.empty(2**20), ow.empty(1000)
        print(ow._core._runtime_info()["cached_bytes"] > 2**23)
        ow.empty_cache()
        print(ow._core._runtime_info()["cached_bytes"], ow.sum(kept))
    """
    assert output_of(code).split() == ["True", "0", "1000.0"]


def test_the_cache_is_emptied_before_an_allocation_is_refused():
    code = """
        import os, resource, opweave as ow
        ow.ones(128 << 20, dtype="uint8")
        with open("/proc/self/statm") as file:
            mapped = int(file.read().split()[0]) * os.sysconf("SC_PAGESIZE")
        resource.setrlimit(resource.RLIMIT_AS, (mapped + (32 << 20),) * 2)
        print(ow.ones(96 << 20, dtype="uint8")[-1].item())
    """
    assert output_of(code, OPWEAVE_CACHE_MB="256", OMP_NUM_THREADS="1") == "1"


@pytest.mark.parametrize(
    "op",
    [ow.ones_like, ow.negative, ow.sum, lambda x: ow.astype(x, "int8")],
    ids=["fill", "elementwise", "reduction", "cast"],
)
def test_other_threads_run_during_large_work(op):
    x = ow.ones(2**22)
    go, ran = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: go.wait() and ran.set())
    interval = sys.getswitchinterval()
    # With no forced switches, the other thread runs only if the op lets go of the lock.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        ran_during_op = any(op(x) is not None and ran.is_set() for _ in range(500))
    finally:
        sys.setswitchinterval(interval)
        other.join()
    assert ran_during_op


def test_python_threads_compute_side_by_side():
    def work(n):
        x = ow.full((600, 500), n, dtype="int16")
        return [ow.sum(x.T * 0.5 + n, axis=1) for _ in range(5)]

    with ThreadPoolExecutor(4) as pool:
        for n, results in enumerate(pool.map(work, range(8))):
            for result in results:
                assert_same(result, np.full(500, 900.0 * n))


@pytest.mark.counts_memory
def test_ops_run_on_a_small_thread_stack():
    code = """
        import threading, opweave as ow
        threading.stack_size(1 << 15)
        x = ow.ones((700, 700), dtype="float16")
        threading.Thread(target=lambda: print(ow.sum(x.T + x, dtype="int64").item())).start()
        threading.Thread(target=ow.sum, args=[ow.ones(3)]).start()
        threading.Thread(target=ow.layer_norm, args=[x]).start()
    """
    assert output_of(code) == "980000"


@pytest.mark.parametrize("work", ["x + 1", "ow.sum(x)", "ow.from_dlpack(np.ones(2**19)) * 2"])
def test_daemon_threads_may_be_inside_an_op_at_exit(work):
    code = f"""
        import threading, opweave as ow
        x = ow.ones(2**20)
        started = threading.Semaphore(0)
        def keep_working():
            while True:
                {work}
                started.release()
        for _ in range(3):
            threading.Thread(target=keep_working, daemon=True).start()
        for _ in range(10):
            started.acquire()
    """
    result = run_python(code, OMP_NUM_THREADS="2")
    assert (result.returncode, result.stderr) == (0, "")


def test_ops_work_while_the_interpreter_shuts_down():
    code = """
        import os, sys, opweave as ow
        class Last:
            def __del__(self, x=ow.ones(2**20), total=ow.sum, write=os.write):
                write(1, b"%d" % total(x + 1).item())
        sys.last = Last()
    """
    assert output_of(code) == str(2**21)
