"""The parent of every module that `opweave.load` returns.

Each is a package in the cache, so another process can import it by name, as unpickling does. A name
does not say which instruction set a build is for, so it means the same pack on every processor.
"""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path

from .. import _core
from .._directories import cache_directory

__path__ = []

# The builds that `load` has chosen, by module name.
chosen: dict[str, Path] = {}


class _Finder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        parent, _, stem = name.rpartition(".")
        if parent != __name__:
            return None
        return spec_from_file_location(name, (chosen.get(name) or _cached(stem)) / "__init__.py")


def _cached(stem: str) -> Path:
    """The best build that this process may run."""
    folder, info = cache_directory("packs"), _core._runtime_info()
    isas = info["available_isas"]
    for isa in reversed(isas[: isas.index(info["isa"]) + 1]):
        if (entry := folder / f"{stem}_{isa}").is_dir():
            return entry
    raise ModuleNotFoundError(
        f"the pack {stem.rpartition('_')[0]} is not in {folder}, built for this processor; call "
        "opweave.load on the same spec first, with the same release of opweave, or install the "
        "pack on both sides",
        name=f"{__name__}.{stem}",
    )


sys.meta_path.append(_Finder)
