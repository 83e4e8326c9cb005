"""Where a generated test runs: on each instruction set that this machine has."""

from collections.abc import Iterator
from contextlib import contextmanager

from .. import _core

TARGETS: list[str] = _core._runtime_info()["available_isas"]


@contextmanager
def running_on(target: str) -> Iterator[None]:
    before = _core._runtime_info()["isa"]
    _core._select_isa(target)
    try:
        yield
    finally:
        _core._select_isa(before)
