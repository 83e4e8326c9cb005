"""The common call, in as little Python as it can take: a formula on real, plain CPU tensors.

Between two kernels each line misses the cache, so on small tensors it costs more than they do.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import _C
from torch._C import _from_dlpack
from torch.autograd import forward_ad

from ..._core import _exported, _plain_torch_values
from ..._operation import Operation

PLAIN_TYPES = frozenset((torch.Tensor, torch.nn.Parameter))
_EXCHANGE_API = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)


def is_intercepted() -> bool:
    """Whether a mode or tracer is waiting to see each op."""
    return bool(
        _C._len_torch_dispatch_stack() or _C._is_torch_function_mode_enabled() or _C._is_tracing()
    )


def imported(values: tuple[Any, ...]) -> list[Any] | None:
    """The values with Tensors for PyTorch's, or None if the call must take the general way."""
    if is_intercepted() or _C._are_functorch_transforms_active() or forward_ad._current_level >= 0:
        return None
    return _plain_torch_values(values, PLAIN_TYPES, _EXCHANGE_API)


def run(op: Operation, tensors: Sequence[Any]) -> Any:
    return _exported(op.run(*tensors), _from_dlpack)
