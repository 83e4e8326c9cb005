"""The disk cache of compiled kernels."""

import dataclasses
import signal

import pytest
from devices import output_of, run_python, start_python

from opweave._jit import cache, nvrtc

SOURCE = "cuda/kernels/convert.cu"
KERNEL = (
    "opweave::cuda::map_kernel<opweave::kernels::Identity<float>, "
    "opweave::cuda::Access<int32_t, 1, true, float, int8_t>>"
)
WORK = "print((ow.asarray([1.0, 2.0], device='cuda') * 3).tolist())"


@pytest.fixture
def compiles(simulated, tmp_path, monkeypatch):
    """An empty cache, and a list of what has been compiled since."""
    monkeypatch.setenv("OPWEAVE_CACHE_DIR", str(tmp_path))
    seen, compile_kernels = [], nvrtc.compile_kernels

    def record(source, expressions, options):
        seen.extend(expressions)
        return compile_kernels(source, expressions, options)

    monkeypatch.setattr(nvrtc, "compile_kernels", record)
    return seen


def entries():
    return [path for path in cache.directory().iterdir() if path.is_file()]


def test_a_kernel_is_compiled_once(compiles):
    assert cache.cached_binary(SOURCE, KERNEL, 90) == cache.cached_binary(SOURCE, KERNEL, 90)
    assert compiles == [KERNEL]


@pytest.mark.parametrize(
    "changed", ["source", "header", "options", "architecture", "compiler", "kernel"]
)
def test_each_input_is_part_of_the_key(compiles, monkeypatch, changed):
    cache.cached_binary(SOURCE, KERNEL, 90)
    source, options = cache.load_source(SOURCE), nvrtc.options_for(90)
    if changed == "source":
        source = dataclasses.replace(source, text=source.text + b"\n")
    if changed == "header":
        *others, (name, text) = source.headers
        source = dataclasses.replace(source, headers=(*others, (name, text + b"\n")))
    if changed == "options":
        monkeypatch.setattr(nvrtc, "options_for", lambda _: [*options, "-DEXTRA"])
    if changed == "compiler":
        monkeypatch.setattr(nvrtc, "version", lambda: (99, 0))
    monkeypatch.setattr(cache, "load_source", lambda _: source)
    kernel = KERNEL.replace("float", "double") if changed == "kernel" else KERNEL
    cache.cached_binary(SOURCE, kernel, 80 if changed == "architecture" else 90)
    assert len(compiles) == len(entries()) == 2


@pytest.mark.parametrize(
    "damage",
    [lambda entry: b"", lambda entry: entry[:-1], lambda entry: entry[:99] + b"?" + entry[100:]],
)
def test_a_damaged_entry_is_replaced(compiles, damage):
    cache.cached_binary(SOURCE, KERNEL, 90)
    (entry,) = entries()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.cached_binary(SOURCE, KERNEL, 90) == cache.cached_binary(SOURCE, KERNEL, 90)
    assert len(compiles) == 2


def test_an_unwritable_cache_only_warns(compiles, tmp_path):
    (tmp_path / "cuda").touch()
    with pytest.warns(RuntimeWarning, match="set OPWEAVE_CACHE_DIR"):
        assert cache.cached_binary(SOURCE, KERNEL, 90).cubin


def test_processes_share_the_cache_after_a_writer_is_killed(compiles):
    dying = f"""
        import os, pathlib, signal
        write = pathlib.Path.write_bytes
        def write_half_and_die(path, data):
            write(path, data[: len(data) // 2])
            os.kill(os.getpid(), signal.SIGKILL)
        pathlib.Path.write_bytes = write_half_and_die
        {WORK}
    """
    writer = start_python(dying, simulated=True)
    writer.communicate()
    assert (writer.returncode, entries()) == (-signal.SIGKILL, [])

    racing = [start_python(WORK, simulated=True) for _ in range(4)]
    assert [output_of(process) for process in racing] == ["[3.0, 6.0]"] * 4
    assert len(entries()) == 1

    without_compiler = f"from opweave._jit import nvrtc; del nvrtc.compile_kernels; {WORK}"
    assert run_python(without_compiler, simulated=True) == "[3.0, 6.0]"
