"""Dask arrays. A call becomes a task for each chunk, so each row must lie within one."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import dask.array as da
import numpy as np

from .._core import Tensor
from .._operation import Operation, as_tuple
from .._outlines import Outline, Outliner
from .._row_rule import axis_number, keeps_axes, rows_of
from .ufunc import Ufunc

Axes = tuple[int, ...]  # Counted from the end.


def call(
    op: Operation,
    arguments: Sequence[Any],
    places: Sequence[int],
    *,
    elementwise: bool,
    out: tuple[Any, ...] = (),
) -> Any:
    """`places` has the numbers of the arguments that are arrays."""
    has_positions = any(p.kind in ("seed", "shape") for p in op.parameters)
    if not elementwise and (has_positions or not op.is_formula):
        cause = "its results may depend on the whole array, and so cannot be computed by chunks"
        remedy = "use map_blocks if each chunk is to be taken by itself, or compute the array"
        raise TypeError(f"{op.name}: {cause}; {remedy}")
    arrays = {n: arguments[n] for n in places}
    # A wrong call raises the op's own error, and now, not when the graph is computed.
    outlines = (_outline(a) if n in arrays else a for n, a in enumerate(arguments))
    results = as_tuple(Outliner().run(op, tuple(outlines)))
    if elementwise and len(results) == 1:
        owner = next(a for a in (*arrays.values(), *out) if isinstance(a, da.Array))
        ufunc = Ufunc(op, arguments, places)
        return ufunc.offered_to(owner, list(arrays.values()), dtype=results[0].dtype, out=out)
    if out:
        cause = "with Dask arrays, only an elementwise op with one output takes `out`"
        raise TypeError(f"{op.name}: {cause}")
    given = list(arguments)
    if elementwise:
        cores: Mapping[int, Axes] = dict.fromkeys(arrays, ())
        result_cores: list[Axes] = [()] * len(results)
    elif op.form == "indexed":
        cores, result_cores = _indexed_cores(op, arrays, results)
    else:
        cores, result_cores = _row_cores(op, given, arrays)
    for number, array in arrays.items():
        _check_whole(op, number, array, cores[number])
    made = _by_chunks(Ufunc(op, given, places), arrays, cores, results, result_cores)
    return made if op.returns_tuple else made[0]


def _outline(array: Any) -> Outline:
    """A length that Dask does not know is taken for 1, which broadcasts with any."""
    return Outline(tuple(1 if math.isnan(n) else n for n in array.shape), array.dtype)


def _last(count: int) -> Axes:
    return tuple(range(-count, 0))


def _indexed_cores(
    op: Operation, arrays: Mapping[int, Any], results: Sequence[Outline]
) -> tuple[Mapping[int, Axes], list[Axes]]:
    """The axes that a task needs whole: of each array, and of each result."""
    cores = {n: _last(op.ranks[op.parameters[n].name].axes) for n in arrays}
    batch = max(array.ndim - len(cores[n]) for n, array in arrays.items())
    return cores, [_last(result.ndim - batch) for result in results]


def _row_cores(
    op: Operation, arguments: list[Any], arrays: dict[int, Any]
) -> tuple[Mapping[int, Axes], list[Axes]]:
    """As above. A task gets those axes last, so `arguments` and `arrays` are changed to suit."""
    elements = [n for n in arrays if op.parameters[n].kind != "per_row"]
    shapes = {number: _outline(array).shape for number, array in arrays.items()}
    full, axes = rows_of(op, arguments, shapes, Outliner().checks_of(op.name).integers)
    if (place := axis_number(op)) is not None and arguments[place] is not None:
        arguments[place] = _last(len(axes)) if op.parameters[place].kind == "axes" else -1
    # With fewer axes than the per-row operands imply, a chunk of one row would be refused.
    rank = len(full) if any(arrays[n].ndim > len(axes) for n in elements) else len(axes)
    for number in elements:
        if missing := rank - arrays[number].ndim:
            arrays[number] = arrays[number][(None,) * missing]
    keeps = keeps_axes(op, arguments)
    cores = {n: axes if n in elements else () for n in arrays}
    return cores, [() if per_row and not keeps else axes for per_row in op.per_row]


def _check_whole(op: Operation, number: int, array: Any, core: Axes) -> None:
    for axis in core if isinstance(array, da.Array) else ():
        name = f"axis {axis} of '{op.parameters[number].name}'"
        if math.isnan(array.shape[axis]):
            raise ValueError(f"{op.name}: {name} has no known length; call compute_chunk_sizes()")
        if (count := array.numblocks[axis]) > 1:
            cause = f"{name} must be in one chunk, not {count}"
            raise ValueError(f"{op.name}: {cause}; call rechunk({{{axis}: -1}})")


def _by_chunks(
    ufunc: Ufunc,
    arrays: Mapping[int, Any],
    cores: Mapping[int, Axes],
    results: Sequence[Outline],
    result_cores: Sequence[Axes],
) -> tuple[Any, ...]:
    # Each axis has a name of its own, since the op has checked their lengths, and broadcasts them.
    taken = [[f"in{n}_{-axis}" for axis in cores[n]] for n in arrays]
    given = [
        {f"out{n}_{-axis}": result.shape[axis] for axis in core}
        for n, (result, core) in enumerate(zip(results, result_cores, strict=True))
    ]
    sides = (",".join(f"({','.join(names)})" for names in side) for side in (taken, given))
    samples = [getattr(array, "_meta", array) for array in arrays.values()]
    sample = next((each for each in samples if isinstance(each, Tensor)), np.empty(0))
    made = da.apply_gufunc(
        ufunc,
        "->".join(sides),
        *(_moved(array, cores[n], _last(len(cores[n]))) for n, array in arrays.items()),
        meta=tuple(da.utils.meta_from_array(sample, 1, result.dtype) for result in results),
        output_sizes={name: length for own in given for name, length in own.items()},
        # Operands may be cut differently. But with this, Dask divides by an empty axis's length.
        allow_rechunk=all(0 not in array.shape for array in arrays.values()),
    )
    pairs = zip(as_tuple(made), result_cores, strict=True)
    return tuple(_moved(result, _last(len(core)), core) for result, core in pairs)


def _moved(array: Any, source: Axes, destination: Axes) -> Any:
    return array if source == destination else np.moveaxis(array, source, destination)
