"""What compositions and derivatives need of PyTorch tensors, besides calls of ops."""

from typing import Any

import torch

from ..._calls import Calls
from ..._checked import Key, span_of
from ..._operation import DType
from .modes import is_autograd_batch, is_plain_eager
from .schemas import SYMBOLS, number_as_tensor, result_type


class TorchArrays(Calls):
    symbols = SYMBOLS

    def __init__(self, home: torch.device) -> None:
        self.home = home  # Where a number becomes a tensor.

    def known(self, array: Any) -> Any:
        if not is_plain_eager([array]):
            return None
        try:
            return array.item()
        except RuntimeError:  # Under vmap, there is one for each example.
            return None

    def view(self, array: Any, key: Key) -> Any:
        """PyTorch's slices cannot go backwards."""
        lengths, forwards, flipped = iter(array.shape), list[Any](), []
        for index in (index for index in key if index is not ...):
            length = 1 if index is None else next(lengths)
            if isinstance(index, slice) and index.step is not None:
                start, count, step = span_of(index, length)
                last = start + (count - 1) * step
                if step < 0:
                    flipped.append(sum(i is None or isinstance(i, slice) for i in forwards))
                    start, last, step = last, start, -step
                index = slice(start, last + 1, step if count > 1 else 1) if count > 0 else slice(0)
            forwards.append(index)
        is_whole = is_autograd_batch(array) and all(map(_is_all, forwards, array.shape))
        # Such a batch has no rule for a view of everything.
        part = array if is_whole and len(forwards) <= array.ndim else array[tuple(forwards)]
        return part.flip(flipped) if flipped else part

    def is_array(self, value: object) -> bool:
        return isinstance(value, torch.Tensor)

    def result_type(self, *operands: Any) -> DType:
        return result_type(operands)

    def number(self, value: Any, dtype: DType) -> Any:
        if isinstance(value, SYMBOLS):
            return number_as_tensor(value, dtype, self.home)
        return super().number(value, dtype)

    def as_array(self, operand: Any) -> Any:
        if self.is_array(operand):
            return operand
        return number_as_tensor(operand, self.dtype(operand), self.home)

    def moved(self, array: Any, device: str) -> Any:
        return array.to(device)


def _is_all(index: Any, length: int) -> bool:
    return isinstance(index, slice) and index.indices(length) == (0, length, 1)
