"""Takes the memory of real, plain tensors in one call, if nothing in PyTorch is watching."""

from typing import Any

import torch
from torch.autograd import forward_ad

from ..._core import _plain_torch_values
from .gpu import visit
from .modes import INTERCEPTORS, PLAIN_TYPES, is_profiling, is_transforming

_EXCHANGE_API = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
OBSTACLES = (*INTERCEPTORS, is_transforming, is_profiling)
BACKWARD_OBSTACLES = (*OBSTACLES, torch.is_grad_enabled)


def imported(values: tuple[Any, ...], obstacles: tuple[Any, ...]) -> tuple[list[Any] | None, int]:
    """With Tensors for PyTorch's, or else None. And the number of their GPU, or -1."""
    if forward_ad._current_level >= 0:
        return None, -1
    found = _plain_torch_values(values, PLAIN_TYPES, _EXCHANGE_API, obstacles, -1)
    if type(found) is not int:
        return found, -1
    return visit(found, _plain_torch_values, values, PLAIN_TYPES, _EXCHANGE_API, (), found), found
