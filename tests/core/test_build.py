"""What the build leaves behind: the C++ library, the kernel objects and the stubs."""

import subprocess
import sys
from pathlib import Path

import pytest

from opweave._testing.targets import ISAS

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build" / "cmake"


def output_of(*command):
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("isa", ISAS)
def test_the_cpp_api_passes_its_own_test(isa, monkeypatch):
    monkeypatch.setenv("OPWEAVE_ISA", isa)
    assert ", 0 did not" in output_of(BUILD / "api_test")


def test_the_cpp_api_links_no_python():
    libraries = [line.split()[0] for line in output_of("ldd", BUILD / "api_test").splitlines()]
    assert not [name for name in libraries if "python" in name]
    symbols = output_of("nm", "--format=just-symbols", BUILD / "api_test").split()
    assert "main" in symbols
    assert not [name for name in symbols if name.startswith(("Py", "_Py")) or "pybind" in name]


def kernel_symbols():
    """The type and name of each symbol in the objects built once for each instruction set."""
    objects = sorted(BUILD.glob("CMakeFiles/kernels_*.dir/**/*.o"))
    assert objects, "run `make build` first"
    lines = output_of("nm", "--portability", "--print-file-name", *objects).splitlines()
    return [(kind, name) for name, kind, *_ in (line.split(": ")[-1].split() for line in lines)]


def test_the_linker_has_no_function_to_merge_across_instruction_sets():
    assert [name for kind, name in kernel_symbols() if kind == "W"] == []


def test_kernels_run_no_code_at_load_before_an_instruction_set_is_chosen():
    assert [name for _, name in kernel_symbols() if name.startswith("_GLOBAL__sub_I")] == []


def test_the_stubs_agree_with_the_built_module():
    config = ("--mypy-config-file", "pyproject.toml")
    assert "Success" in output_of(sys.executable, "-m", "mypy.stubtest", *config, "opweave._core")
