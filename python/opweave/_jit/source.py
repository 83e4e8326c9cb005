"""A kernel's source and the headers that it includes, as shipped in the package."""

import functools
import re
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
    files: dict[str, bytes] = {}
    wanted = [name]
    while wanted:
        if (path := wanted.pop()) not in files:
            files[path] = read_file(path)
            wanted += re.findall(r'^#include "(.+)"', files[path].decode(), re.MULTILINE)
    return Source(name, files.pop(name), tuple(sorted(files.items())))


def read_file(name: str) -> bytes:
    # Both csrc/ and generated/ have a cuda folder, so the hand-written kernels ship beside it.
    return (_SHIPPED / name.replace("cuda/kernels/", "kernels/")).read_bytes()
