"""The methods through which NumPy sees a Tensor.

A call that an op can answer gives a Tensor. NumPy answers any other, on views of the tensors.
The usual calls do not come this far: see csrc/python/tensor/numpy_calls.h.
"""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from . import _aliases, _core
from ._core import Tensor

# A ufunc needs no alias if any of its names is an op's: np.abs is np.absolute.
OPS: dict[object, Callable[..., Any]] = {
    ufunc: getattr(_core, name)
    for name in _core.__all__
    if isinstance(ufunc := vars(np).get(name), np.ufunc)
} | _aliases.FUNCTIONS

# How an op refuses a call, or an alias a list in place of a tensor. NumPy may take more, and
# otherwise raises what its users expect.
REFUSALS = (TypeError, ValueError, IndexError, OverflowError, AttributeError)
_CONTAINERS = (tuple, list, deque)
OUR_ARRAYS = frozenset((Tensor, np.ndarray))
_ANY_ARRAY = np.empty(0)


def to_array(
    tensor: Tensor, /, dtype: Any = None, copy: bool | None = None
) -> np.ndarray[Any, Any]:
    return np.array(tensor._numpy_view(), dtype=dtype, copy=copy)


# Without a method of this name, matplotlib reads a matrix by rows where it reads arrays by columns.
def to_numpy(self: Tensor) -> np.ndarray[Any, Any]:
    """The elements as a NumPy array: a view on the CPU, and a copy from a CUDA device."""
    return self.to_device("cpu")._numpy_view()


def to_list(self: Tensor) -> Any:
    """The elements, as nested lists of Python numbers."""
    return to_numpy(self).tolist()


def apply_ufunc(_: Tensor, /, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
    outs = kwargs.get("out", ())
    op = OPS.get(ufunc if method == "__call__" else getattr(ufunc, method))
    if method == "outer" and ufunc in OPS and OUR_ARRAYS.issuperset(map(type, inputs)):
        op = partial(_outer, OPS[ufunc])
    # An array is written by NumPy's rules, under which a reduction may compute in its dtype.
    if op and all(map(_is_operand, inputs)) and np.ndarray not in map(type, outs):
        try:
            keywords = kwargs | {"out": outs[0]} if len(outs) == 1 else kwargs
            if method == "__call__" and "dtype" in keywords:
                return _in_dtype(op, inputs, **keywords)
            return op(*inputs, **keywords)
        except REFUSALS:
            if _is_on_device((*inputs, *outs)):
                raise
    if _is_on_device((*inputs, *kwargs.values())):
        raise _beyond_numpy(ufunc.__name__)
    result = getattr(ufunc, method)(*_viewed(inputs), **_viewed_keywords(kwargs))
    if len(outs) > 1:
        return tuple(made if out is None else out for out, made in zip(outs, result, strict=True))
    return outs[0] if outs else result


def apply_function(
    tensor: Tensor,
    /,
    func: Callable[..., Any],
    types: Collection[type],
    args: tuple[Any, ...],
    kwargs: Mapping[str, Any],
) -> Any:
    is_ours = OUR_ARRAYS.issuperset(types)
    if is_ours and (op := OPS.get(func)):
        try:
            result = op(*args, **kwargs)
        except REFUSALS:
            if _is_on_device((*args, *kwargs.values())):
                raise
        else:
            if (args and args[0] is tensor) or tensor.device == "cpu":
                return result
            is_like = all(t is not tensor for t in _tensors_in((*args, *kwargs.values())))
            return result.to_device(tensor.device) if is_like else result

    if is_ours:
        # Without another dispatch, since tensors on a device stay, as `np.shape` can read them.
        viewed = _viewed(args), _viewed_keywords(kwargs)
        result = _ANY_ARRAY.__array_function__(func, (np.ndarray,), *viewed)
    elif _is_on_device((*args, *kwargs.values())):
        return NotImplemented
    else:
        result = func(*_viewed(args), **_viewed_keywords(kwargs))
    return kwargs["out"] if isinstance(kwargs.get("out"), Tensor) else result


def _outer(op: Callable[..., Tensor], first: Any, second: Any, **keywords: Any) -> Tensor:
    return op(first[(..., *[None] * second.ndim)], second, **keywords)


def _in_dtype(op: Callable[..., Tensor], inputs: tuple[Any, ...], dtype: Any, **rest: Any) -> Any:
    """A ufunc's `dtype`, where it is that of the operands once cast, and of the result."""
    if dtype is None:
        return op(*inputs, **rest)
    if rest:
        raise TypeError(f"{op.__name__} cannot take `dtype` together with {', '.join(rest)}")
    if all(np.can_cast(x.dtype, dtype, "same_kind") for x in inputs if hasattr(x, "dtype")):
        result = op(*(x.astype(dtype, copy=False) if hasattr(x, "dtype") else x for x in inputs))
        if result.dtype == dtype:
            return result
    raise TypeError(f"{op.__name__} cannot compute in {np.dtype(dtype)} from these operands")


def _is_operand(value: object) -> bool:
    # A subclass of ndarray, such as a masked array, means more than its elements.
    return type(value) is np.ndarray or isinstance(
        value, Tensor | np.generic | int | float | complex
    )


def _tensors_in(values: Iterable[Any]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, _CONTAINERS):
            yield from _tensors_in(value)


def _is_on_device(values: Iterable[Any]) -> bool:
    return any(tensor.device != "cpu" for tensor in _tensors_in(values))


def _beyond_numpy(name: str) -> TypeError:
    return TypeError(
        f"opweave has no op for this call of {name}, and NumPy cannot read a tensor on a CUDA "
        "device; use .to_device('cpu')"
    )


def _viewed(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value._numpy_view() if value.device == "cpu" else value
    for container in _CONTAINERS:
        if isinstance(value, container) and any(True for _ in _tensors_in(value)):
            return container(map(_viewed, value))
    return value


def _viewed_keywords(keywords: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _viewed(value) for name, value in keywords.items()}
