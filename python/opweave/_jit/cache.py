"""Compiled kernels on disk.

An entry is the SHA-256 of the rest, the kernel's symbol, a newline, and the cubin. It appears by
one rename, so processes need no lock, and one that fails its checksum is compiled again.
"""

import hashlib
import tempfile
import warnings
from pathlib import Path

from .._directories import cache_directory
from . import nvrtc
from .nvrtc import Binary
from .source import load_source

_FORMAT = 1
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def directory() -> Path:
    return cache_directory("cuda")


def cached_binary(source_name: str, expression: str, architecture: int) -> Binary:
    source = load_source(source_name)
    options = nvrtc.options_for(architecture)
    key = repr((_FORMAT, source, expression, options, nvrtc.version()))
    path = directory() / hashlib.sha256(key.encode()).hexdigest()
    if binary := _read(path):
        return binary

    (binary,) = nvrtc.compile_kernels(source, [expression], options)
    try:
        _write(path, binary)
    except OSError as error:
        warnings.warn(
            f"cannot cache CUDA kernels in {path.parent} ({error.strerror}); set OPWEAVE_CACHE_DIR",
            RuntimeWarning,
            stacklevel=1,
        )
    return binary


def _read(path: Path) -> Binary | None:
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    checksum, content = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
    if hashlib.sha256(content).digest() != checksum:
        return None
    symbol, _, cubin = content.partition(b"\n")
    return Binary(cubin, symbol.decode())


def _write(path: Path, binary: Binary) -> None:
    content = binary.symbol.encode() + b"\n" + binary.cubin
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix="partial-") as staging:
        partial = Path(staging, path.name)
        partial.write_bytes(hashlib.sha256(content).digest() + content)
        partial.replace(path)
