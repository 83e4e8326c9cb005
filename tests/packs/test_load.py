"""`opweave.load`: its cache, its errors, and builds that meet or are killed."""

import inspect
import os
import pickle
import re
import select
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import opweave as ow
from opweave import _abi, _core
from opweave._calls import Calls
from opweave._operation import Operation
from opweave._packs.project import INCLUDE
from opweave._testing.targets import ISAS
from opweave.codegen.emit.render import ABI_VERSION
from runtime_support import COMPILER

SPEC = """\
version: 1
package: tiny
ops:
  f:
    signature: (x)
    dtypes: [int64]
    doc: An op.
    {body}
"""
NATIVE = """\
#include "native.h"
void opweave::native::f(Array, Result& result) {{ result.allocate<int64_t>({{}})[0] = {value}; }}
"""
LOAD = "import opweave, sys; print(opweave.load('ops.yaml').f(1).item(), 'yaml' in sys.modules)"
# As on a busy machine, the interrupt comes before Popen has handed over the running compiler.
INTERRUPTIBLE = """\
import signal, subprocess, time
signal.signal(signal.SIGINT, signal.default_int_handler)
class Slow(subprocess.Popen):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        time.sleep(0.3)
subprocess.Popen = Slow
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPWEAVE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "packs"


def write(body):
    Path("ops.yaml").write_text(SPEC.format(body=body))


def write_native(value):
    write("native: f\n    reference: x")
    Path("native").mkdir(exist_ok=True)
    Path("native/f.cpp").write_text(NATIVE.format(value=value))


def start(code=LOAD, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", code], **pipes, **options)


def test_an_edit_gives_new_ops_and_the_old_ones_keep_working(capsys, monkeypatch):
    write("formula: x + 1")
    first = ow.load("ops.yaml")
    assert "building ops.yaml" in capsys.readouterr().err
    write("formula: x + 2")
    second = ow.load("ops.yaml")
    assert (first.f(1).item(), second.f(1).item()) == (2, 3)

    monkeypatch.setenv("CXX", "no-such-compiler")
    assert ow.load(Path.cwd()) is second
    assert start().communicate() == ("3 False\n", "")


def test_only_the_edited_op_is_compiled_and_only_for_this_processor(cache, monkeypatch):
    Path("logged.sh").write_text(f'echo "$*" >> log\nexec {shlex.join(COMPILER)} "$@"\n')
    monkeypatch.setenv("CXX", "sh logged.sh")

    def load(formula):
        write(
            f"formula: x + 10\n  g: {{signature: (x), dtypes: int64, doc: G., formula: {formula}}}"
        )
        Path("log").write_text("")
        pack = ow.load("ops.yaml")
        built_for = re.findall(r"-DOPWEAVE_ISA=(\w+)", Path("log").read_text())
        return pack.f(1).item(), pack.g(1).item(), built_for

    isa = _core._runtime_info()["isa"]
    assert load("x * 2") == (11, 2, [isa, isa])
    assert load("x * 3") == (11, 3, [isa])
    assert load("x * 2, tolerance: 0") == (11, 2, [])
    for kept in cache.glob("objects/*"):
        os.truncate(kept, 100)
    assert load("x * 3, tolerance: 0") == (11, 3, [isa, isa])


@pytest.mark.skipif(len(ISAS) == 1, reason="needs several instruction sets")
def test_a_process_never_runs_a_build_for_a_better_processor(monkeypatch):
    write("formula: x + 11")
    monkeypatch.setenv("OPWEAVE_ISA", ISAS[-1])
    dump = "import opweave, pickle; open('op', 'wb').write(pickle.dumps(opweave.load().f))"
    use = "import pickle; print(pickle.load(open('op', 'rb'))(1))"
    start(dump).communicate()
    assert start(use).communicate()[0] == "12\n"
    monkeypatch.setenv("OPWEAVE_ISA", "baseline")
    assert "built for this processor" in start(use).communicate()[1]
    out, err = start(f"import opweave; opweave.load(); {use}").communicate()
    assert out == "12\n" and "building" in err


def test_an_edit_of_native_code_is_seen_and_a_mistake_in_it_is_shown():
    write_native(7)
    assert ow.load("ops.yaml").f(1).item() == 7
    write_native("seven")
    with pytest.raises(RuntimeError, match=r"(?m)^native/f\.cpp:2:\d+: error: .*seven"):
        ow.load("ops.yaml")
    Path("native/f.cpp").unlink()
    with pytest.raises(RuntimeError, match=r"'f' is a native op, but native has no \.cpp file"):
        ow.load("ops.yaml")


def test_after_a_killed_build_two_processes_both_load_and_one_builds(cache):
    write("formula: x + 3")
    with start(start_new_session=True) as killed:
        assert killed.stderr.read(17) == "opweave: building"
        os.killpg(killed.pid, signal.SIGKILL)
    assert list(cache.glob("*.partial-*"))

    printed = [process.communicate() for process in [start(), start()]]
    assert [out.split()[0] for out, _ in printed] == ["4", "4"]
    assert sum("building" in err for _, err in printed) == 1
    assert not list(cache.glob("*.partial-*"))

    (library,) = cache.glob(f"*/{_abi.LIBRARY}")
    os.truncate(library, 5000)
    assert start().communicate()[0] == "4 True\n"


@pytest.mark.parametrize("kernel", ["-c", "-shared"], ids=["compiling", "linking"])
def test_an_interrupt_ends_the_build_and_its_compilers(kernel, cache, monkeypatch):
    write("formula: x + 7")
    os.mkfifo("alive")
    # This compiler's child would never finish, and holds the pipe open for as long as it lives.
    hang = f'case " $* " in *" {kernel} "*) (echo; exec sleep 600) > alive;; esac'
    Path("hang.sh").write_text(f"{hang}\nexit 0\n")
    monkeypatch.setenv("CXX", "sh hang.sh")
    with start(INTERRUPTIBLE + LOAD) as loading, open("alive") as alive:
        alive.readline()
        loading.send_signal(signal.SIGINT)
        assert loading.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")
        assert select.select([alive], [], [], 60)[0]
        assert alive.read().strip() == ""
    assert [path for path in cache.iterdir() if path.is_dir()] == []


def test_a_cache_folder_that_cannot_be_made_is_named(monkeypatch):
    write("formula: x + 9")
    monkeypatch.setenv("OPWEAVE_CACHE_DIR", "ops.yaml")
    with pytest.raises(OSError, match=r"cannot keep built packs in .* set OPWEAVE_CACHE_DIR"):
        ow.load("ops.yaml")


def test_an_op_unpickled_without_its_pack_says_how_to_get_it(monkeypatch):
    write("compose: add(x, 8)")
    Path("op.pickle").write_bytes(pickle.dumps(ow.load("ops.yaml").f))
    monkeypatch.setenv("OPWEAVE_CACHE_DIR", "elsewhere")
    use = "import pickle; print(pickle.load(open('op.pickle', 'rb'))(1))"
    assert re.search(
        r"pack tiny is not in .* opweave\.load .* install", start(use).communicate()[1]
    )
    assert start(f"import opweave; opweave.load(); {use}").communicate()[0] == "9\n"


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("CXX", "no-such-compiler", "CXX names 'no-such-compiler', which was not found"),
        ("CXX", "false", "`false` failed"),
        ("PATH", "", r"needs a C\+\+20 compiler"),
    ],
)
def test_a_missing_compiler_is_named(name, value, message, monkeypatch, cache):
    write("formula: x + 4")
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv(name, value)
    with pytest.raises(RuntimeError, match=message):
        ow.load("ops.yaml")
    assert [path for path in cache.iterdir() if path.is_dir()] == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("x + 5", "x + why", "ops.yaml:8:18: unknown name 'why'"),
        (
            "formula: x + 5",
            "compose: ad(x, 5)",
            "ops.yaml:8:14: unknown op 'ad'; did you mean 'add'",
        ),
        ("formula: x + 5", "compose: f(x)", "ops.yaml:8:14: ops call each other in a circle"),
        ("doc:", "operator: '-'\n    doc:", "ops.yaml:7: a pack cannot claim an operator"),
        ("tiny", "json", "ops.yaml:2: the package name 'json' would hide another module"),
        ("tiny", "NumPy", "ops.yaml:2: the package name 'NumPy' would hide another module"),
        ("tiny", "my-ops", "ops.yaml:2: package name 'my-ops' must be ASCII letters"),
        ("tiny", "opweave", "ops.yaml: a pack needs a `package` name of its own"),
    ],
)
def test_a_bad_spec_says_where(old, new, message):
    Path("ops.yaml").write_text(SPEC.format(body="formula: x + 5").replace(old, new))
    with pytest.raises(ValueError, match=f"^{re.escape(message)}"):
        ow.load("ops.yaml")


def test_a_pack_of_another_abi_version_says_what_to_do(monkeypatch):
    write("compose: add(x, 6)")
    shutil.copytree(ow.load("ops.yaml").__path__[0], "tiny")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    shutil.rmtree("tiny/__pycache__", ignore_errors=True)
    operations = Path("tiny/_operations.py")
    text = operations.read_text()

    operations.write_text(text.replace(f"open_pack({ABI_VERSION},", "open_pack(99,"))
    with pytest.raises(ImportError, match=r"tiny was built for .* version 99, .* rebuild it"):
        import tiny

    operations.write_text(text)
    library = Path("tiny", _abi.LIBRARY)
    library.unlink()
    with pytest.raises(ImportError, match=r"tiny cannot be opened .* install it again"):
        import tiny

    Path("old.cpp").write_text('extern "C" const int* opweave_pack() { static int v; return &v; }')
    subprocess.run([*COMPILER, "-shared", "-fPIC", "old.cpp", "-o", library], check=True)
    with pytest.raises(ImportError, match=r"version 0, .* rebuild it"):
        import tiny  # noqa: F401


def test_the_abi_is_as_it_was_released():
    assert ABI_VERSION == _core._ABI_VERSION == 4
    layout = Path(__file__).parent / "abi_layout.cpp"
    subprocess.run([*COMPILER, "-std=c++20", "-fsyntax-only", f"-I{INCLUDE}", layout], check=True)


def test_the_python_that_built_packs_call_is_as_it_was_released():
    released = {
        _abi.open_pack: "version package place",
        _abi.builtins: "",
        _abi.define: (
            "op composition obstacle complex_obstacle kernels cotangents outputs sources rules "
            "results_read recomputes shape result_dtype autocast scans ranks batched"
        ),
        **dict.fromkeys([Operation.call, Operation.call_with_lists], "self arguments"),
        Calls.call: "self op positional keywords",
        Calls.checked: "self op dtype",
        Calls.beside: "self result operands",
        **dict.fromkeys([Calls.typed, Calls.result_type], "self operands"),
        **dict.fromkeys([Calls.shape, Calls.size, Calls.dtype, Calls.device], "self operand"),
        Calls.as_array: "self operand",
    }
    assert {f: " ".join(inspect.signature(f).parameters) for f in released} == released
    assert ow.Tensor in _abi.PLAIN_TYPES
