"""The C++ compiler, and the flags that opweave itself was built with."""

import contextlib
import os
import platform
import shlex
import shutil
import signal
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path

from .project import INCLUDE

_USUAL_NAMES = ("c++", "g++", "clang++")


class BuildError(RuntimeError):
    pass


class Compiler:
    """Threads may share it. Its temporary files go in `scratch`, as a killed one leaves them."""

    def __init__(self, scratch: Path) -> None:
        self._environment = os.environ | {"TMPDIR": str(scratch)}
        self._running: set[subprocess.Popen[str]] = set()
        self._is_stopped = False
        self._lock = threading.Lock()
        self._command = _find()
        self._flags = _read_flags()
        version = self._run(["--version"], "asking for its version")
        self.identity = shlex.join([*self._command, version])
        self._family = "Clang" if "clang" in version else "GNU"

    @property
    def instruction_sets(self) -> list[str]:
        return ["baseline", *self._flags.get(platform.machine(), [])]

    def kernel_flags(self, isa: str) -> list[str]:
        own = [f"-DOPWEAVE_ISA={isa}", *self._flags.get(isa, [])]
        return own + self._flags[f"kernels_{self._family}"]

    def compile(self, source: Path, flags: Sequence[str], target: Path, label: str) -> None:
        common = [*self._flags["pack"], *self._flags["all"], f"-I{INCLUDE}"]
        self._run([*common, *flags, "-c", source, "-o", target], f"compiling {label}")

    def link(self, objects: Sequence[Path], target: Path) -> None:
        # A missing native function should fail here, and not at import.
        strict = ["-Wl,--no-undefined"] * (platform.system() == "Linux")
        self._run(["-shared", *strict, *objects, "-o", target], "linking")

    def stop(self) -> None:
        """Kill what is running, and start nothing more."""
        with self._lock:
            self._is_stopped = True
            for process in self._running:
                _kill(process)

    def _run(self, arguments: Sequence[str | Path], doing: str) -> str:
        failed = f"`{shlex.join(self._command)}` failed while {doing}"
        try:
            process = self._start(arguments)
        except OSError as error:
            raise BuildError(f"{failed}: {error.strerror}") from None
        with process:
            try:
                output, _ = process.communicate()
            finally:
                with self._lock:
                    self._running.remove(process)
                    _kill(process)
        if process.returncode != 0:
            raise BuildError(f"{failed}, with status {process.returncode}:\n{output}".rstrip())
        return output

    def _start(self, arguments: Sequence[str | Path]) -> subprocess.Popen[str]:
        with self._lock:
            if self._is_stopped:
                raise BuildError("the build was stopped")
            process = subprocess.Popen(
                [*self._command, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                env=self._environment,
                process_group=0,
            )
            self._running.add(process)
            return process


def _kill(process: subprocess.Popen[str]) -> None:
    """With its group, since a compiler's work is done by its children."""
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _find() -> list[str]:
    need = "building a pack needs a C++20 compiler, such as g++ 12"
    if chosen := shlex.split(os.environ.get("CXX", "")):
        if shutil.which(chosen[0]):
            return chosen
        raise BuildError(f"{need}, but CXX names '{chosen[0]}', which was not found")
    if found := next(filter(shutil.which, _USUAL_NAMES), None):
        return [found]
    names = ", ".join(_USUAL_NAMES)
    raise BuildError(f"{need}, but none of {names} is on PATH; install one, or name it in CXX")


def _read_flags() -> dict[str, list[str]]:
    lines = (INCLUDE / "flags.cfg").read_text().splitlines()
    settings = (line.split(" = ") for line in lines if line[:1].isalpha())
    return {name: flags.split() for name, flags in settings}
