"""On a GPU, an op works as one of PyTorch's own does: on its stream, and in its memory."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

import torch

from ... import _core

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
        stream = torch.cuda.current_stream(device).cuda_stream
        new_block = partial(torch.UntypedStorage, device=device)
        work = partial(_core._as_guest, str(device), stream, new_block, work)
    return work()


def on_block(
    block: Any, offset: int, strides: Sequence[int], shape: Sequence[int], dtype: torch.dtype
) -> torch.Tensor:
    """A tensor on the very storage that a guest was given, which `record_stream` then knows."""
    made = torch.empty(0, dtype=dtype, device=block.device).set_(block, offset, shape, strides)
    # Another result may have the start of the block, and compiled code counts on alignment.
    return made.clone() if offset else made


def is_capturing() -> bool:
    return torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()
