"""What derivatives do to arrays, in opweave's own ops."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._calls import Calls
from .._checked import Key
from .._dtypes import int64
from .._operation import DType, builtins
from .._row_rule import broadcast_shapes


class Placed(NamedTuple):
    """A cotangent that is 0 outside a view."""

    key: Key
    part: Any


def call(calls: Calls, name: str, /, *positional: Any, **keywords: Any) -> Any:
    return calls.call(builtins()[name], *positional, **keywords)


def is_inexact(dtype: DType) -> bool:
    return dtype.kind not in "biu"


def loses_imaginary_part(source: DType, target: DType) -> bool:
    return source.kind == "c" and target.kind != "c"


# These three call nothing if nothing would change.


def cast(calls: Calls, array: Any, dtype: DType) -> Any:
    return array if calls.dtype(array) == dtype else call(calls, "astype", array, dtype)


def reshaped(calls: Calls, array: Any, shape: Sequence[Any]) -> Any:
    is_same = calls.shape(array) == tuple(shape)
    return array if is_same else call(calls, "reshape", array, tuple(shape))


def spread(calls: Calls, value: Any, shape: Sequence[Any], device: str) -> Any:
    """An array or a number, broadcast."""
    if not calls.is_array(value):
        return call(calls, "full", tuple(shape), value, device=device)
    is_same = calls.shape(value) == tuple(shape)
    return value if is_same else call(calls, "broadcast_to", value, tuple(shape))


def added(calls: Calls, first: Any, second: Any) -> Any:
    """None stands for zeros."""
    if first is None or second is None:
        return second if first is None else first
    return call(calls, "add", first, second)


def zeros_like(calls: Calls, like: Any) -> Any:
    return call(
        calls, "zeros", calls.shape(like), dtype=calls.dtype(like), device=calls.device(like)
    )


def positions_in(calls: Calls, shape: Sequence[Any], device: str) -> Any:
    """Each element's place in row-major order."""
    count = calls.checks_of("arange").prod(tuple(shape))
    return reshaped(calls, call(calls, "arange", count, dtype=int64, device=device), shape)


def fitted(calls: Calls, gradient: Any, argument: Any) -> Any:
    """With the argument's shape, dtype and device. It may be anything that broadcasts with that."""
    shape, dtype, device = calls.shape(argument), calls.dtype(argument), calls.device(argument)
    whole = broadcast_shapes(calls.shape(gradient), shape)
    gradient = calls.moved(spread(calls, gradient, whole, device), device)
    if loses_imaginary_part(calls.dtype(gradient), dtype):
        gradient = call(calls, "real", gradient)
    if whole != shape:
        gradient = call(calls, "reduce_as", gradient, argument)
    return cast(calls, gradient, dtype)


def total_of(calls: Calls, like: Any, placed: Sequence[Placed]) -> Any:
    """All at once, or a loop over the rows of a tensor would take quadratic time."""
    total, (keys, parts) = zeros_like(calls, like), zip(*placed, strict=True)
    if (written := calls.added_to_views(total, keys, parts)) is not None:
        return written
    shape = calls.shape(like)
    grid = positions_in(calls, shape, calls.device(like))
    positions = _joined(calls, [calls.view(grid, key) for key in keys])
    terms = _joined(calls, list(parts))
    flat = reshaped(calls, total, [calls.size(like)])
    return reshaped(calls, call(calls, "index_add", flat, positions, terms), shape)


def _joined(calls: Calls, arrays: list[Any]) -> Any:
    if len(arrays) == 1:
        return reshaped(calls, arrays[0], [calls.size(arrays[0])])
    return call(calls, "concat", arrays, axis=None)
