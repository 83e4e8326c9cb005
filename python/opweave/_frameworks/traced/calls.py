"""Ops and subscripts on TracedTensors."""

import math
from collections.abc import Sequence
from typing import Any, SupportsIndex
from weakref import WeakValueDictionary

import numpy as np

from ... import _core
from ..._core import Tensor
from ..._derivatives.arrays import call, cast, is_inexact, loses_imaginary_part
from ..._derivatives.traces import Tracer, bare
from ..._operation import Operation, as_tuple
from ..framework import Framework, InPlace, check_place, listed_outs
from .memory import CALLS
from .tensor import TracedTensor

_LARGE_BYTES = 1 << 16
_snapshots: WeakValueDictionary[int, Tensor] = WeakValueDictionary()  # By the original's id.


class _Traced(Framework):
    name = "opweave"
    array_types = (TracedTensor, Tensor, np.ndarray)

    def call(self, op: Operation, arguments: Sequence[Any], out: Any) -> Any:
        pairs = zip(op.parameters, arguments, strict=True)
        given = [_stacked(a) if p.kind == "object" else a for p, a in pairs]
        values = _with_numbers_promoted(op, given, tuple(map(value_of, given)))
        results = as_tuple(CALLS.run(op, values))
        if out is None:
            made = [_result(op, given, values, *pair) for pair in enumerate(results)]
        else:
            made = _written(op, listed_outs(op, out, self), results)
        return tuple(made) if op.returns_tuple else made[0]


def value_of(given: Any) -> Any:
    """With a copy of each plain array, to which the caller may write before a tape is rewound."""
    if type(given) is TracedTensor:
        return given.value
    if type(given) is Tensor or type(given) is np.ndarray:
        return _snapshot(given)
    return tuple(map(value_of, given)) if isinstance(given, list | tuple) else given


def _snapshot(array: Any) -> Tensor:
    """A large constant that is used again and again, as in a loop, is kept once."""
    tensor = _core.asarray(array)
    if tensor.nbytes < _LARGE_BYTES or tensor.dtype.kind == "c":
        return _core._snapshot(tensor)
    kept = _snapshots.get(id(array))
    if kept is None or not _is_same(kept, tensor):
        # Several tapes may hold it. As a read-only view, it is copied before a caller gets it.
        kept = _snapshots[id(array)] = _core.broadcast_to(_core._snapshot(tensor), tensor.shape)
    return kept


def _is_same(first: Tensor, second: Tensor) -> bool:
    if any(getattr(first, what) != getattr(second, what) for what in ("shape", "dtype", "device")):
        return False
    is_equal = first == second
    if not is_inexact(first.dtype):
        return bool(_core.all(is_equal))
    # NaN does not equal itself, and -0 equals 0.
    return bool(
        (_core.all(is_equal) or _core.all(is_equal | (_core.isnan(first) & _core.isnan(second))))
        and _core.all(_core.signbit(first) == _core.signbit(second))
    )


def holds_traced(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(holds_traced, value))
    return type(value) is TracedTensor


def _stacked(nested: Any) -> Any:
    """Nested lists as one tensor, if something in them is differentiated."""
    if not isinstance(nested, list | tuple) or not holds_traced(nested):
        return nested
    items = list(map(_stacked, nested))
    device = next(item.device for item in items if type(item) is TracedTensor)
    return _core.stack([_core.asarray(item, device=device) for item in items])


def _with_numbers_promoted(op: Operation, given: Sequence[Any], values: Any) -> tuple[Any, ...]:
    operands = [n for n, p in enumerate(op.parameters) if p.promotes and given[n] is not None]
    numbers = [n for n in operands if getattr(given[n], "is_number", False)]
    arrays = [values[n] for n in operands if n not in numbers and CALLS.is_array(values[n])]
    if not numbers or not arrays:
        return tuple(values)
    dtype = CALLS.result_type(
        *(bare(values[n]).item() if n in numbers else values[n] for n in operands)
    )
    return tuple(
        CALLS.moved(cast(CALLS, value, dtype), CALLS.device(arrays[0])) if n in numbers else value
        for n, value in enumerate(values)
    )


def _result(op: Operation, given: Sequence[Any], values: Any, number: int, result: Any) -> Any:
    elements = bare(result)
    if not is_inexact(elements.dtype):  # It is a plain Tensor, and a rule may read the original.
        return elements if op.is_formula else _core._snapshot(elements)
    flat = op.flattened(given)
    for place, source in enumerate(() if op.is_formula else flat):
        if type(source) is TracedTensor and _core._may_share(elements, source.elements):
            return source.viewed(_Replay(op, values, place, number), result)
    arrays = [each for each in flat if isinstance(each, FRAMEWORK.array_types)]
    is_number = not elements.ndim and all(getattr(each, "is_number", False) for each in arrays)
    is_number = is_number and elements.dtype.itemsize >= 8
    return TracedTensor(result, _in_place_of(arrays), is_number=is_number)


def _in_place_of(arrays: Sequence[Any]) -> InPlace:
    # Masks and positions are plain Tensors, whatever they were computed from.
    own = (each.in_place for each in arrays if type(each) is TracedTensor)
    return max(own, default=InPlace.ALWAYS)


class _Replay:
    """Makes an op's view again, of another array."""

    def __init__(self, op: Operation, values: Sequence[Any], place: int, number: int) -> None:
        self.op, self.values, self.place, self.number = op, values, place, number

    def __call__(self, array: Any) -> Any:
        op, flat = self.op, list(self.op.flattened(self.values))
        flat[self.place] = array
        pairs = zip(op.parameters, op.regrouped(flat, self.values), strict=True)
        # To give a view, a dtype can only have been the array's own.
        arguments = (CALLS.dtype(array) if p.kind == "dtype" else each for p, each in pairs)
        return as_tuple(CALLS.run(op, tuple(arguments)))[self.number]


def _written(op: Operation, outs: Sequence[Any], results: Sequence[Any]) -> list[Any]:
    pairs = [pair for pair in zip(outs, results, strict=True) if pair[0] is not None]
    for out, result in pairs:
        if type(out) is not TracedTensor and type(result) is Tracer:
            raise TypeError(f"{op.name}: the result {TracedTensor._opweave_refusal}")
        check_place(op, out, bare(result))
        if loses_imaginary_part(bare(result).dtype, out.dtype):
            raise TypeError(f"{op.name}: a complex result cannot be stored in {out.dtype}")
    for out, result in pairs:
        if type(out) is TracedTensor:
            out.write(..., cast(CALLS, result, out.dtype))
        else:
            out[...] = result
    made = (TracedTensor(r, InPlace.ALWAYS) if is_inexact(bare(r).dtype) else r for r in results)
    return [new if out is None else out for out, new in zip(outs, made, strict=True)]


def get_item(tensor: TracedTensor, key: Any) -> TracedTensor:
    items, model = key if type(key) is tuple else (key,), tensor.model
    if all(map(_is_basic, items)):
        plain = tuple(map(_plain, items))
        is_element = not model[plain].ndim and ... not in plain
        whole = (*plain, ...) if is_element else plain
        part = tensor.viewed(lambda array: CALLS.view(array, whole))
        return TracedTensor(part.value, tensor.in_place) if is_element else part
    if type(key) in (Tensor, np.ndarray) and key.dtype.kind == "i" and model.ndim:
        # Whole rows, as of an embedding, need no position for each element.
        rows = _core.asarray(key, device=model.device, copy=True)
        return TracedTensor(call(CALLS, "take", tensor.value, rows, axis=0), tensor.in_place)
    return TracedTensor(call(CALLS, "take", tensor.value, _positions(model, key)), tensor.in_place)


def set_item(tensor: TracedTensor, key: Any, given: Any) -> None:
    source = _stacked(given)
    if not isinstance(source, FRAMEWORK.array_types):
        source = _core.asarray(source, dtype=tensor.dtype, device=tensor.device)
    if loses_imaginary_part(source.dtype, tensor.dtype):
        raise TypeError(f"complex values cannot be stored in {tensor.dtype}; use real()")
    tensor.write(key, cast(CALLS, value_of(source), tensor.dtype))


def _is_basic(item: Any) -> bool:
    if item is None or item is ... or isinstance(item, slice):
        return True
    is_integer = isinstance(item, SupportsIndex) and not isinstance(item, bool)
    if hasattr(item, "dtype"):
        return is_integer and item.ndim == 0 and getattr(item.dtype, "kind", "") in ("i", "u")
    return is_integer


def _plain(item: Any) -> Any:
    """A tensor in a key could be written to."""
    if isinstance(item, slice):
        return slice(*map(_plain, (item.start, item.stop, item.step)))
    return item.__index__() if isinstance(item, SupportsIndex) else item


def _positions(tensor: Tensor, key: Any) -> Tensor:
    """Those of the elements that `key` picks, in row-major order. No grid of all is ever made."""
    shape, device = tensor.shape, tensor.device
    total = _core.broadcast_to(_core.zeros((), dtype="int64", device=device), shape)[key]
    for axis, length in enumerate(shape):
        offsets = _core.arange(length, device=device) * math.prod(shape[axis + 1 :])
        column = _core.reshape(offsets, (length, *[1] * (len(shape) - axis - 1)))
        total = total + _core.broadcast_to(column, shape)[key]
    return total


FRAMEWORK = _Traced()
