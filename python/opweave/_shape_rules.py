"""Evaluates a native op's `shape` and `result_dtype`. Built packs rely on the functions' names."""

import ast
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from types import CodeType
from typing import Any

from . import _dtypes


def axis_indices(axes: int | Sequence[int] | None, ndim: int) -> tuple[int, ...]:
    """The axes counted from the start, in their order. None stands for all."""
    listed = range(ndim) if axes is None else axes if isinstance(axes, Sequence) else [axes]
    for axis in listed:
        if not -ndim <= axis < ndim:
            raise ValueError(f"axis {axis} is out of range for {ndim} dimension(s)")
    indices = tuple(int(axis) % ndim for axis in listed)
    if len(set(indices)) < len(indices):
        raise ValueError(f"an axis is repeated in {tuple(listed)}")
    return indices


def replaced(shape: Sequence[Any], axis: int, *lengths: Any) -> tuple[Any, ...]:
    """`shape` with any number of lengths in the place of that axis."""
    [index] = axis_indices(axis, len(shape))
    return (*shape[:index], *lengths, *shape[index + 1 :])


def _refuse(message: object) -> None:
    raise ValueError(message)


# The caller adds `broadcast` and `result_type`, which must know its kind of symbols.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        *(abs, all, any, enumerate, len, max, min, range, sorted, sum, tuple, zip),
        *(axis_indices, math.ceil, math.prod, replaced),
    )
}
_NAMES = {
    **{name: getattr(_dtypes, name) for name in _dtypes.__all__},
    **FUNCTIONS,
    "_refuse": _refuse,
    "__builtins__": {},
}


def evaluate(rule: str, values: Mapping[str, Any]) -> Any:
    """The generator has checked that it is only arithmetic on these values."""
    scope = _NAMES | dict(values)
    exec(_compiled(rule), scope)
    return scope["_value"]


@functools.cache
def names_in(rule: str) -> frozenset[str]:
    return frozenset(node.id for node in ast.walk(ast.parse(rule)) if isinstance(node, ast.Name))


@functools.cache
def _compiled(rule: str) -> CodeType:
    *lines, last = ast.parse(rule).body
    # Python's own `assert` does nothing under -O.
    written = [
        f"({ast.unparse(line.test)}) or _refuse({ast.unparse(line.msg)})"
        if isinstance(line, ast.Assert) and line.msg
        else ast.unparse(line)
        for line in lines
    ]
    return compile("\n".join([*written, f"_value = {ast.unparse(last)}"]), "<shape rule>", "exec")
