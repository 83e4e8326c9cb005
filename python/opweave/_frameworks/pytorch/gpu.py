"""On a GPU, an op works as one of PyTorch's own does: on its stream, and in its memory."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any, TypeVar

import torch

from ... import _core, _dtypes
from ..._operation import DType

TORCH_DTYPES = {getattr(_dtypes, name): getattr(torch, name) for name in _dtypes.__all__}
DEVICE_TYPES = (torch.device, str)  # A call may have a `device` and no tensor.
Result = TypeVar("Result")


def devices_among(values: Iterable[Any]) -> list[torch.device]:
    found = []
    for value in values:
        if isinstance(value, torch.Tensor):
            if value.is_cuda:
                found.append(value.device)
        elif type(value) in DEVICE_TYPES and str(value).startswith("cuda"):
            found.append(torch.device("cuda", torch.device(value).index or 0))
    return found and list(dict.fromkeys(found))


def as_guest(values: Iterable[Any], work: Callable[[], Result]) -> Result:
    """No opweave Tensor on one of these values' devices may come into `work`, or out of it."""
    for device in devices_among(values):
        work = partial(visit, device.index, work)
    return work()


def visit(gpu: int, work: Callable[..., Result], *arguments: Any) -> Result:
    """As `as_guest`, on the GPU of that number."""
    # This is many times quicker than `torch.cuda.current_stream`.
    stream = torch._C._cuda_getCurrentRawStream(gpu)
    result: Result = _core._as_guest(gpu, stream, _allocator(gpu), work, *arguments)
    return result


@cache
def _allocator(gpu: int) -> Callable[[Sequence[int], DType], torch.Tensor]:
    device = torch.device("cuda", gpu)
    return lambda shape, dtype: torch.empty(shape, dtype=TORCH_DTYPES[dtype], device=device)


def from_tensor(tensor: _core.Tensor) -> Any:
    """A guest's result lies on the very storage that it was given, which `record_stream` knows."""
    match _core._claim_block(tensor):
        case None:
            return torch._C._from_dlpack(_core._to_capsule(tensor))
        case (block,):
            return block
        case block, offset, strides:
            made = block.new_empty(0, dtype=TORCH_DTYPES[tensor.dtype])
            made.set_(block.untyped_storage(), offset, tensor.shape, strides)
            # Another result may have the start of the block, and compiled code counts on alignment.
            return made.clone() if offset else made


def is_capturing() -> bool:
    return torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()
