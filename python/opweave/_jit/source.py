"""A kernel's source and the headers that it includes, as shipped in the package."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

_SHIPPED = Path(__file__).parent / "sources"


@dataclass(frozen=True)
class Source:
    name: str
    text: bytes
    headers: tuple[tuple[str, bytes], ...]  # Each as it is written in #include.


@functools.cache
def load_source(name: str) -> Source:
    """An absolute name is a pack's `cuda/GROUP.cu`, which carries its own headers."""
    if (path := Path(name)).is_absolute():
        return gather(f"cuda/{path.name}", lambda file: (path.parents[1] / file).read_bytes())
    return gather(name, read_file)


def gather(name: str, read: Callable[[str], bytes]) -> Source:
    files: dict[str, bytes] = {}
    wanted = [name]
    while wanted:
        if (path := wanted.pop()) not in files:
            files[path] = read(path)
            wanted += re.findall(r'^#include "(.+)"', files[path].decode(), re.MULTILINE)
    return Source(name, files.pop(name), tuple(sorted(files.items())))


def read_file(name: str) -> bytes:
    # Both csrc/ and generated/ have a cuda folder, so the hand-written kernels ship beside it.
    return (_SHIPPED / name.replace("cuda/kernels/", "kernels/")).read_bytes()
