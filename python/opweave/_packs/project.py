"""What a pack is built from: its spec, the C++ beside it, and opweave's generator and headers."""

import functools
import hashlib
import platform
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from .._abi import DIGEST, SPEC
from .own_code import read_own_files

if TYPE_CHECKING:
    from ..codegen.compiler import Entries
    from ..codegen.emit.model import Spec

INCLUDE = Path(__file__).parent / "include"
NATIVE = "native"
COMPILED = (".cpp", ".cc", ".cxx")
_INCLUDED = (".h", ".hh", ".hpp", ".inc")
_DIGITS = 16


class BadSpecError(ValueError):
    """Each line is `file:line:column: cause`."""


@dataclass(frozen=True)
class Project:
    """Files are read once, so that an edit during a build cannot give it the wrong digest."""

    spec_path: Path
    spec_text: bytes
    native: Mapping[Path, bytes]  # By their paths from the spec's folder.

    @classmethod
    def read(cls, spec_path: Path) -> "Project":
        spec_path = spec_path / SPEC if spec_path.is_dir() else spec_path
        files = _files(spec_path.parent / NATIVE, COMPILED + _INCLUDED)
        native = {path.relative_to(spec_path.parent): path.read_bytes() for path in files}
        return cls(spec_path, spec_path.read_bytes(), native)

    @property
    def digest(self) -> str:
        """One for the project, and then one for the opweave that builds it."""
        return digest_of([(SPEC, self.spec_text), *self.native.items()]) + digest_of_opweave()

    def load_spec(self, own: "Entries | None" = None) -> "Spec":
        from ..codegen.compiler import load_spec
        from ..codegen.problems import SpecError

        try:
            return load_spec(self.spec_text, own=own)
        except SpecError as error:
            lines = (f"{self.spec_path}:{problem}" for problem in error.problems)
            raise BadSpecError("\n".join(lines)) from None

    def has_stale_files(self) -> bool:
        from ..codegen.emit.output import compare
        from ..codegen.emit.render import render

        return bool(compare(self.spec_path.parent / "generated", render(self.load_spec())))

    def is_source_of(self, pack: ModuleType) -> bool:
        installed = Path(pack.__path__[0])
        own = read_own_files(self.spec_path.parent, pack.__name__)
        return (installed / DIGEST).read_text()[:_DIGITS] == self.digest[:_DIGITS] and all(
            (installed / place).is_file() and (installed / place).read_bytes() == content
            for place, content in own.items()
        )


def digest_of(named: Iterable[tuple[object, bytes]]) -> str:
    total = hashlib.sha256()
    for name, content in named:
        total.update(repr((str(name), len(content))).encode() + content)
    return total.hexdigest()[:_DIGITS]


@functools.cache
def digest_of_opweave() -> str:
    package = Path(__file__).parent.parent
    files = [
        package / SPEC,
        *_files(package / "codegen", (".py", ".yaml")),
        *_files(package / "templates", (".j2",)),
        *sorted(Path(__file__).parent.glob("*.py")),
        *_files(INCLUDE, (".h", ".cuh", ".cfg")),
    ]
    # Machines that share a home folder may differ.
    system = repr((platform.system(), platform.machine(), platform.libc_ver())).encode()
    return digest_of([("", system), *((path.name, path.read_bytes()) for path in files)])


def _files(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix in suffixes and path.is_file())
