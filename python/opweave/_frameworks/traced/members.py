"""Gives TracedTensor the members of a Tensor."""

import functools
import operator
from collections.abc import Callable, Iterator, Mapping
from types import FunctionType
from typing import Any, NoReturn

import numpy as np

from ... import _aliases, _core, _numpy
from ..._core import Tensor
from ..._derivatives.arrays import call
from ..._operation import builtins
from ..framework import InPlace
from .calls import FRAMEWORK, get_item, set_item
from .memory import CALLS
from .tensor import TracedTensor

_OPERANDS = (*FRAMEWORK.array_types, np.generic, int, float, complex)
# These tell nothing that has a slope.
_PROPERTIES = ("shape", "ndim", "size", "dtype", "device", "itemsize", "nbytes")
_READERS = ("__bool__", "__int__", "__str__", "__format__", "__array_namespace__")
# These give the elements to what cannot follow them.
_EXITS = (
    *("item", "tolist", "to_numpy", "__float__", "__complex__", "__round__"),
    *("__reduce_ex__",),
)


def _reader(name: str) -> Callable[..., Any]:
    return lambda self, *args, **keywords: getattr(self.elements, name)(*args, **keywords)


def _exit(name: str) -> Callable[..., Any]:
    use = "pickling" if name == "__reduce_ex__" else f"{name.strip('_')}()"
    return lambda self, *args, **keywords: getattr(self.constant(use), name)(*args, **keywords)


def _to_array(self: TracedTensor, dtype: Any = None, copy: bool | None = None) -> Any:
    array = _numpy.to_array(self.constant("NumPy"), dtype, copy)
    array.flags.writeable = bool(copy)  # A write would not reach the tensor.
    return array


def _refuse_export(self: TracedTensor, **_: Any) -> NoReturn:
    raise TypeError("a tensor that is being differentiated cannot become a plain one, or fill one")


def _operators(method: str, name: str) -> dict[str, Callable[..., Any]]:
    def apply(*operands: Any, out: Any = None) -> Any:
        if not all(isinstance(operand, _OPERANDS) for operand in operands):
            return NotImplemented
        return FRAMEWORK.call(builtins()[name], operands, out)

    def update(self: TracedTensor, other: Any) -> Any:
        writes = self.in_place is InPlace.ALWAYS or (
            self.in_place is InPlace.WITH_AXES and self.ndim
        )
        return apply(self, other, out=self if writes else None)

    forms: dict[str, Callable[..., Any]] = {
        f"__{method}__": apply,
        f"__r{method}__": lambda self, other: apply(other, self),
        f"__i{method}__": update,
    }
    return {form: function for form, function in forms.items() if form in vars(Tensor)}


def _rows(self: TracedTensor) -> Iterator[TracedTensor]:
    return map(functools.partial(get_item, self), range(len(self.model)))


def _transposed(self: Any) -> Any:
    if self.ndim != 2:
        raise ValueError(".T needs a 2-D tensor; use permute_dims")
    return _core.matrix_transpose(self)


def _part(name: str) -> property:
    """It follows writes to the tensor, and refuses those to itself."""

    def part_of(self: TracedTensor) -> TracedTensor:
        if name == "real" and self.dtype.kind != "c":
            return self
        return self.viewed(lambda array: call(CALLS, name, array))

    return property(part_of)


def _apply_ufunc(_: Any, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
    if len(outs := keywords.get("out", ())) == 1:
        keywords["out"] = outs[0]
    return _op_for(ufunc if method == "__call__" else getattr(ufunc, method))(*inputs, **keywords)


def _apply_function(_: Any, func: Any, __: Any, args: Any, keywords: Mapping[str, Any]) -> Any:
    if func in (np.shape, np.ndim, np.size, np.result_type, np.iscomplexobj, np.isrealobj):
        return func(*(a.elements if type(a) is TracedTensor else a for a in args), **keywords)
    return _op_for(func)(*args, **keywords)


def _op_for(function: Any) -> Callable[..., Any]:
    if function not in _numpy.OPS:
        cause = "opweave has no op for it, and NumPy cannot follow a derivative"
        raise TypeError(f"{function.__name__} cannot take a TracedTensor: {cause}")
    return _numpy.OPS[function]


_MEMBERS: dict[str, Any] = {
    **{n: m for n, m in vars(_aliases.Members).items() if isinstance(m, FunctionType | property)},
    **{name: property(operator.attrgetter(f"model.{name}")) for name in _PROPERTIES},
    **{name: _reader(name) for name in _READERS},
    **{name: _exit(name) for name in _EXITS},
    **{k: v for pair in _aliases.OPERATORS.items() for k, v in _operators(*pair).items()},
    "__getitem__": get_item,
    "__setitem__": set_item,
    "__len__": lambda self: len(self.model),
    "__iter__": _rows,
    "__hash__": None,
    "__repr__": lambda self: f"Traced{self.elements!r}".replace("\n ", "\n       "),
    "__copy__": lambda self: TracedTensor(self.value, self.in_place),
    "__deepcopy__": lambda self, _: TracedTensor(self.value, self.in_place),
    "__array__": _to_array,
    "__dlpack__": _refuse_export,
    "__dlpack_device__": _refuse_export,
    "__array_ufunc__": _apply_ufunc,
    "__array_function__": _apply_function,
    "T": property(_transposed),
    "to_device": lambda self, device, /: _core.asarray(self, device=device),
    # A Tensor's own look at its memory.
    "real": _part("real"),
    "imag": _part("imag"),
    "ravel": lambda self, order="C": self.reshape(-1, order=order),
}

for _name, _member in _MEMBERS.items():
    setattr(TracedTensor, _name, _member)
