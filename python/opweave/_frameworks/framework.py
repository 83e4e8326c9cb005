"""What an adapter tells opweave about one library's arrays."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from enum import IntEnum, auto
from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor
from .._operation import Operation

NO_STREAM = nullcontext()


class InPlace(IntEnum):
    """Where `a += b` writes to `a`. Elsewhere it makes a new array. A later one decides a mix."""

    WITH_AXES = auto()  # NumPy's 0-D results are scalars, as Python's numbers are.
    ALWAYS = auto()
    NEVER = auto()


class Framework:
    """As it stands, it serves opweave's own tensors."""

    name = "opweave"
    array_types: tuple[type, ...] = (Tensor, np.ndarray)
    in_place = InPlace.ALWAYS
    conjugates_gradients = False  # Its gradient of a complex value is the conjugate of opweave's.

    def to_tensor(self, array: Any) -> Tensor:
        # Ops refuse a subclass of ndarray, which means more than its elements.
        tensor: Tensor = _core.asarray(array) if type(array) is np.ndarray else array
        return tensor

    def from_tensor(self, tensor: Tensor) -> Any:
        return tensor

    def to_attribute(self, kind: str, value: Any) -> Any:
        """opweave's name for the library's own dtype or device."""
        return value

    def stream_of(self, arguments: Sequence[Any]) -> AbstractContextManager[Any]:
        """Makes the library's current stream ours, on the arrays' device."""
        return NO_STREAM

    def check_untracked(self, name: str, values: Sequence[Any]) -> None:
        """Raise if the library's own differentiation is following one of them."""

    def next_seed(self, op: Operation) -> Any:
        return _core._next_seed()

    def seeded(self, op: Operation, arguments: Sequence[Any]) -> tuple[Any, ...]:
        return op.seeded(arguments, lambda: self.next_seed(op))

    def imported(self, op: Operation, arguments: Sequence[Any]) -> list[Any]:
        imported = [
            self.to_tensor(argument)
            if isinstance(argument, self.array_types)
            else self.to_attribute(parameter.kind, argument)
            for parameter, argument in zip(op.parameters, arguments, strict=True)
        ]
        for number in op.list_numbers:
            if isinstance(items := imported[number], list | tuple):
                own = self.array_types
                imported[number] = [self.to_tensor(x) if isinstance(x, own) else x for x in items]
        return imported

    def shortcut(self, op: Operation, arguments: tuple[Any, ...]) -> Any:
        """The results of a call that needs no further look, or else None."""
        return None

    def call(self, op: Operation, arguments: Sequence[Any], out: Any) -> Any:
        return self.run(op, arguments) if out is None else self.run_into(op, arguments, out)

    def run(self, op: Operation, arguments: Sequence[Any]) -> Any:
        with self.stream_of(op.flattened(arguments)):
            tensors = self.imported(op, arguments)
            results = op.run(*tensors)
            if not op.is_formula:
                results = apart_from(op.flattened(tensors), op, results)
            if op.returns_tuple:
                return tuple(map(self.from_tensor, results))
            return self.from_tensor(results)

    def run_into(self, op: Operation, arguments: Sequence[Any], out: Any) -> Any:
        outs = listed_outs(op, out, self)
        with self.stream_of((*op.flattened(arguments), *outs)):
            targets = tuple(None if array is None else self.to_target(array) for array in outs)
            several = op.output_count > 1
            results = op.run(*self.imported(op, arguments), targets if several else targets[0])
            # Exporting an `out` too is what makes the library's stream wait for ours.
            made = [self.from_tensor(result) for result in (results if several else (results,))]
        chosen = [new if array is None else array for array, new in zip(outs, made, strict=True)]
        return tuple(chosen) if several else chosen[0]

    def to_target(self, array: Any) -> Tensor:
        """The array as a Tensor that can be written to."""
        return _core.asarray(array, copy=False)


def apart_from(inputs: Sequence[Any], op: Operation, results: Any) -> Any:
    """With copies of those that are views, of whose sharing another library would not know."""
    if not op.returns_tuple:
        return _core._unshared(results, inputs)
    taken = list(inputs)
    for result in results:
        taken.append(_core._unshared(result, taken))
    return taken[len(inputs) :]


def listed_outs(op: Operation, out: Any, framework: Framework) -> tuple[Any, ...]:
    """An array or None for each output."""
    if op.output_count > 1 and not isinstance(out, tuple):
        raise TypeError(f"{op.name}: argument 'out' must be a tuple with an entry for each output")
    outs = out if op.output_count > 1 else (out,)
    if len(outs) != op.output_count:
        raise ValueError(f"{op.name}: out must have {op.output_count} entries, not {len(outs)}")
    for array in outs:
        if array is not None and not isinstance(array, framework.array_types):
            expected = f"a {framework.name} array, not {type(array).__name__}"
            raise TypeError(f"{op.name}: out must be {expected}")
    return tuple(outs)


def check_place(op: Operation, out: Any, result: Any) -> None:
    for what in ("shape", "device"):
        if (found := getattr(out, what)) != (expected := getattr(result, what)):
            raise ValueError(f"{op.name}: the result has {what} {expected}, but out has {found}")


class _NumPy(Framework):
    name = "NumPy"
    in_place = InPlace.WITH_AXES

    def from_tensor(self, tensor: Tensor) -> Any:
        return tensor._numpy_view()


OPWEAVE = Framework()
NUMPY = _NumPy()
