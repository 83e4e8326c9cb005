"""The memory that opweave keeps for reuse."""

from . import _core, cuda


def empty_cache() -> None:
    """Give back the memory of deleted tensors now, on the host and on each CUDA device in use."""
    for device in _core._cuda_devices_in_use():
        cuda.empty_cache(device)
    _core._free_cached_memory()
