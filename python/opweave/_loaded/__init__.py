"""The parent of every module that `opweave.load` returns.

Each is a package in the cache, so another process can import it by name, as unpickling does.
"""

import sys

from .._directories import cache_directory

__path__ = [str(cache_directory("packs"))]


class _Missing:
    """The last finder, which explains what no other has found."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        parent, _, entry = name.rpartition(".")
        if parent == __name__:
            raise ModuleNotFoundError(
                f"this build of the pack {entry.rpartition('_')[0]} is not in {__path__[0]}; call "
                "opweave.load on the same spec first, with the same release of opweave, or install "
                "the pack on both sides",
                name=name,
            )


sys.meta_path.append(_Missing)
