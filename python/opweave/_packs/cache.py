"""Built packs on disk.

An entry is a package named PACKAGE_DIGEST_ISA. It appears by one rename, so a killed build leaves
none, and one that fails its checksum is built again. A lock saves processes from doing work twice.
"""

import contextlib
import importlib
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from .. import _core, _frameworks, _loaded
from .._directories import cache_directory
from .project import Project, digest_of

_CHECKSUM = "checksum"


def load_pack(path: str | os.PathLike[str]) -> ModuleType:
    project = Project.read(Path(path))
    folder, isa = cache_directory("packs"), _core._runtime_info()["isa"]
    entry = _find(folder, f"{project.digest}_{isa}") or _add(folder, project, isa)
    name = f"{_loaded.__name__}.{entry.name.removesuffix(f'_{isa}')}"
    _loaded.chosen[name] = entry
    pack = importlib.import_module(name)
    _frameworks.announce(pack._ops.values())  # It may have been loaded before, and replaced since.
    return pack


def _find(folder: Path, key: str) -> Path | None:
    for entry in folder.glob(f"*_{key}"):
        with contextlib.suppress(OSError):
            if (entry / _CHECKSUM).read_bytes() == _checksum(entry):
                return entry
    return None


def _checksum(entry: Path) -> bytes:
    files = [path for path in sorted(entry.rglob("*")) if path.is_file()]
    built = [p for p in files if p.name != _CHECKSUM and p.parent.name != "__pycache__"]
    return digest_of((path.relative_to(entry), path.read_bytes()) for path in built).encode()


def _add(folder: Path, project: Project, isa: str) -> Path:
    from .build import build

    key = f"{project.digest}_{isa}"
    with _locked(folder, key, project):
        if entry := _find(folder, key):
            return entry
        for left in [*folder.glob(f"{key}.partial-*"), *folder.glob(f"*_{key}")]:
            shutil.rmtree(left, ignore_errors=True)

        with (
            tempfile.TemporaryDirectory(dir=folder, prefix=f"{key}.partial-") as scratch,
            contextlib.closing(_Progress(project)) as progress,
        ):
            package = build(project, Path(scratch), isa, folder / "objects", progress.show)
            (package / _CHECKSUM).write_bytes(_checksum(package))
            entry = folder / f"{package.name}_{key}"
            try:
                package.rename(entry)
            except OSError:
                if not _find(folder, key):
                    raise
            progress.finish()
        return entry


@contextlib.contextmanager
def _locked(folder: Path, key: str, project: Project) -> Iterator[None]:
    import filelock  # Slow to import, and a cached pack needs no lock.

    lock = filelock.FileLock(folder / f"{key}.lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        _say(f"opweave: waiting for another build of {project.spec_path}\n")
        lock.acquire()
    except OSError as error:
        cause = f"cannot keep built packs in {folder} ({error.strerror}); set OPWEAVE_CACHE_DIR"
        raise OSError(error.errno, cause) from None
    try:
        yield
    finally:
        lock.release()


class _Progress:
    """One line that only grows, which suits terminals, logs and notebooks alike."""

    def __init__(self, project: Project) -> None:
        self._opening = f"opweave: building {project.spec_path} "
        self._start = time.monotonic()
        self._is_open = False

    def show(self, done: int, total: int) -> None:
        _say("." if done else f"{self._opening}in {total} part{'s' * (total != 1)} ")
        self._is_open = True

    def finish(self) -> None:
        _say(f" {time.monotonic() - self._start:.1f} s")

    def close(self) -> None:
        _say("\n" * self._is_open)


def _say(text: str) -> None:
    if sys.stderr:
        print(text, end="", file=sys.stderr, flush=True)
