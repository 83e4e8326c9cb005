"""Compiled kernels on disk. An entry holds the kernel's symbol, a newline, and the cubin."""

import hashlib
import warnings
from pathlib import Path

from .._checked_files import read_checked, write_checked
from .._directories import cache_directory
from . import nvrtc
from .nvrtc import Binary
from .source import load_source

_FORMAT = 1


def directory() -> Path:
    return cache_directory("cuda")


def cached_binary(source_name: str, expression: str, architecture: int) -> Binary:
    source = load_source(source_name)
    options = nvrtc.options_for(architecture)
    key = repr((_FORMAT, source, expression, options, nvrtc.version()))
    path = directory() / hashlib.sha256(key.encode()).hexdigest()
    if content := read_checked(path):
        symbol, _, cubin = content.partition(b"\n")
        return Binary(cubin, symbol.decode())

    (binary,) = nvrtc.compile_kernels(source, [expression], options)
    try:
        write_checked(path, binary.symbol.encode() + b"\n" + binary.cubin)
    except OSError as error:
        warnings.warn(
            f"cannot cache CUDA kernels in {path.parent} ({error.strerror}); set OPWEAVE_CACHE_DIR",
            RuntimeWarning,
            stacklevel=1,
        )
    return binary
