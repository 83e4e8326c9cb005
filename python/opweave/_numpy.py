"""The methods through which NumPy sees a Tensor."""

import contextlib
from typing import Any

import numpy as np

from . import _core
from ._core import Tensor

# By any of a ufunc's names: np.abs is np.absolute.
_OPS = {
    ufunc: getattr(_core, name)
    for name in _core.__all__
    if isinstance(ufunc := vars(np).get(name), np.ufunc)
}


def to_array(tensor: Tensor, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
    return np.array(tensor._numpy_view(), dtype=dtype, copy=copy)


def to_list(tensor: Tensor) -> Any:
    return tensor.to_device("cpu")._numpy_view().tolist()


def apply_ufunc(_: Tensor, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
    """Run our op for that ufunc, so that `np.float32(2) - t` is a Tensor, or else NumPy's."""
    is_plain_call = method == "__call__" and not keywords
    if is_plain_call and ufunc in _OPS and all(map(_is_operand, inputs)):
        with contextlib.suppress(TypeError):  # NumPy has dtypes that our op does not take.
            return _OPS[ufunc](*inputs)
    viewed = {name: _viewed(value) for name, value in keywords.items()}
    result = getattr(ufunc, method)(*_viewed(inputs), **viewed)
    match keywords.get("out"):
        case None:
            return result
        case (out,):
            return out
        case outs:
            return tuple(
                made if out is None else out for out, made in zip(outs, result, strict=True)
            )


def _is_operand(value: object) -> bool:
    # A subclass of ndarray, such as a masked array, means more than its elements.
    return type(value) is np.ndarray or isinstance(
        value, Tensor | np.generic | int | float | complex
    )


def _viewed(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_viewed, value))
    return value._numpy_view() if isinstance(value, Tensor) else value
