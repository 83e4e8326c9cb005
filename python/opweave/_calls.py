"""What the generated code of a composition or a gradient rule is made of.

Built packs call these methods, so their names and meanings are part of the ABI.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._checked import Checks, Key
from ._gradients import pull_back_kernels
from ._operation import DType, Operation


class Calls:
    """Works on Tensors. A subclass serves another kind of array, or records what is called."""

    symbols: tuple[type, ...] = ()  # The types in which a compiler gives numbers.

    def run(self, op: Operation, arguments: tuple[Any, ...]) -> Any:
        # A call on NumPy scalars alone gives NumPy's arrays.
        results = op.run(*arguments)
        if op.returns_tuple:
            return tuple(map(_as_tensor, results))
        return _as_tensor(results)

    def gradients(
        self,
        op: Operation,
        arguments: Sequence[Any],
        cotangents: Sequence[Any],
        wanted: Sequence[bool],
    ) -> Sequence[Any]:
        """A formula's fused gradient, as `pull_back_kernels` gives it."""
        return pull_back_kernels(op, arguments, cotangents, wanted)

    def known(self, array: Any) -> Any:
        """Its only element as a number, or None if a compiler is tracing it."""
        return array.item()

    def is_array(self, value: object) -> bool:
        return isinstance(value, _core.Tensor)

    def call(self, op: Operation, /, *positional: Any, **keywords: Any) -> Any:
        return self.run(op, op.bind(positional, keywords))

    def checks_of(self, op: str) -> Checks:
        return Checks(op, self)

    def view(self, array: Any, key: Key) -> Any:
        return array[key]

    def added_to_views(self, total: Any, keys: Sequence[Key], parts: Sequence[Any]) -> Any:
        """`total`, with each part added in place. None for arrays that cannot be written to."""
        if not all(isinstance(part, _core.Tensor) for part in parts):
            return None
        for key, part in zip(keys, parts, strict=True):
            total[key] += part
        return total

    # An operand may be a number.

    def shape(self, operand: Any) -> tuple[int, ...]:
        return tuple(operand.shape) if self.is_array(operand) else ()

    def size(self, operand: Any) -> int:
        return math.prod(self.shape(operand))

    def dtype(self, operand: Any) -> DType:
        return self.result_type(operand)

    def device(self, operand: Any) -> str:
        return str(operand.device) if self.is_array(operand) else "cpu"

    def result_type(self, *operands: Any) -> DType:
        return _core._result_type(operands)

    def checked(self, op: Operation, dtype: Any) -> Any:
        """Return `dtype`, which may be None, unless the op does not take it."""
        if dtype is not None and np.dtype(dtype) not in op.dtypes:
            takes = ", ".join(map(str, op.dtypes))
            raise TypeError(
                f"{op.name}: dtype {np.dtype(dtype)} is not supported; it takes {takes}"
            )
        return dtype

    def typed(self, *operands: Any) -> tuple[Any, ...]:
        """Give numbers the promoted dtype. In a call by itself, one would become 64 bits wide."""
        dtype = self.result_type(*operands)
        return tuple(x if self.is_array(x) else self.number(x, dtype) for x in operands)

    def number(self, value: Any, dtype: DType) -> Any:
        return np.asarray(_core.asarray(value, dtype=dtype))[()]

    def as_array(self, operand: Any) -> Any:
        return operand if self.is_array(operand) else _core.asarray(operand)

    def beside(self, result: Any, *operands: Any) -> Any:
        """The result of a call on numbers alone, moved to the device of the op's arrays."""
        devices = {self.device(x) for x in operands if self.is_array(x)}
        # If there are several, the next call refuses the mix.
        return self.moved(result, devices.pop()) if len(devices) == 1 else result

    def moved(self, array: Any, device: str) -> Any:
        return array if self.device(array) == device else array.to_device(device)


def is_transparent(op: Operation) -> bool:
    """Whether it is differentiated call by call."""
    return op.composition is not None and not (op.gradient.obstacle or op.gradient.is_of_calls)


def run_composition(op: Operation, calls: Calls, arguments: Sequence[Any]) -> Any:
    assert op.composition
    pairs = zip(op.parameters, arguments, strict=True)
    if operands := [a for parameter, a in pairs if parameter.promotes and a is not None]:
        calls.checked(op, calls.result_type(*operands))
    for number in op.list_numbers:
        items = arguments[number]
        if not (isinstance(items, list | tuple) and all(map(calls.is_array, items))):
            name = op.parameters[number].name
            raise TypeError(f"{op.name}: argument '{name}' must be a list or tuple of tensors")
        for item in items:
            calls.checked(op, calls.dtype(item))
    results = op.composition(calls, *arguments)
    return tuple(results) if op.returns_list else results


def _as_tensor(result: Any) -> Any:
    return _core.asarray(result) if type(result) is np.ndarray else result
