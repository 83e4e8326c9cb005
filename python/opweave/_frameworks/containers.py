"""Lists, and the arrays of pandas, xarray and Dask, which an op takes as a NumPy ufunc does."""

import functools
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._operation import Operation
from .ufunc import Ufunc, is_elementwise

_LIBRARIES = (
    ("pandas", "pandas", ("Series", "DataFrame")),
    ("pandas", "pandas.api.extensions", ("ExtensionArray",)),  # What a nullable Series holds.
    ("xarray", "xarray", ("DataArray", "Dataset", "Variable")),
    ("Dask", "dask.array", ("Array",)),
)
_ADVICE = {
    "pandas": "call it on `.to_numpy()`",
    "xarray": "name its axes with xarray.apply_ufunc, or call it on `.data`",
}
_SEQUENCES = (list, tuple, range)


@functools.cache
def _library_of(kind: type) -> str | None:
    for library, module, names in _LIBRARIES:
        if any(issubclass(kind, getattr(sys.modules.get(module), name, ())) for name in names):
            return library
    return None


def library_of(value: object) -> str | None:
    """None unless it is a container."""
    kind: type = type(value)
    return _library_of(kind)


def holds_container(op: Operation, arguments: Sequence[Any]) -> bool:
    """`arguments` has every parameter, and then `out`."""
    return any(map(library_of, _arrays_in(op, arguments)))


def without_lists(op: Operation, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """With a NumPy array in the place of each list that is given for an array."""
    given = list(arguments)
    for number in op.array_numbers:
        if isinstance(given[number], _SEQUENCES):
            try:
                given[number] = np.asarray(_core.asarray(given[number]))
            except (TypeError, ValueError) as error:
                name = op.parameters[number].name
                raise type(error)(f"{op.name}: argument '{name}' is no array ({error})") from None
    return tuple(given)


def call_on_containers(op: Operation, arguments: tuple[Any, ...]) -> Any:
    """Labels come before chunks, as xarray can hold a Dask array."""
    given, out = arguments[:-1], arguments[-1]
    _refuse_subclasses(op, given)
    places = [n for n in op.array_numbers if _is_array(given[n])]
    outs = {} if out is None else {"out": out if isinstance(out, tuple) else (out,)}
    containers = list(filter(library_of, _arrays_in(op, arguments)))
    labelled = [each for each in containers if library_of(each) in _ADVICE]
    elementwise = is_elementwise(op, given, places)
    if not labelled:
        from . import dask

        results = dask.call(op, given, places, elementwise=elementwise, **outs)
    elif not elementwise:
        library = str(library_of(labelled[0]))
        cause = f"it is not elementwise, so {library}'s labels might not fit its results"
        raise TypeError(f"{op.name}: {cause}; {_ADVICE[library]}")
    else:
        ufunc, arrays = Ufunc(op, given, places), [given[n] for n in places]
        if library_of(labelled[0]) == "pandas":  # It cannot hold a Tensor.
            arrays = [np.asarray(a) if isinstance(a, _core.Tensor) else a for a in arrays]
        offers = (ufunc.offered_to(owner, arrays, **outs) for owner in labelled)
        results = next((each for each in offers if each is not NotImplemented), NotImplemented)
    if results is NotImplemented:
        kinds = {_kind_of(each): None for each in _arrays_in(op, arguments) if _is_array(each)}
        raise TypeError(f"{op.name}: cannot mix {' and '.join(kinds)}; convert them to one kind")
    return results


def _arrays_in(op: Operation, arguments: Sequence[Any]) -> Iterable[Any]:
    """What is given where an array may be."""
    found, out = [arguments[n] for n in op.array_numbers], arguments[-1]
    for number in op.list_numbers:
        found += arguments[number] if isinstance(arguments[number], list | tuple) else ()
    return (*found, *out) if isinstance(out, tuple) else (*found, out)


def _is_array(value: object) -> bool:
    return isinstance(value, _core.Tensor | np.ndarray) or library_of(value) is not None


def _kind_of(value: object) -> str:
    return f"{type(value).__module__.partition('.')[0]}.{type(value).__name__}"


def _refuse_subclasses(op: Operation, arguments: Sequence[Any]) -> None:
    """The op's own refusal must come first: pandas would drop a mask before the op saw it."""
    if any(isinstance(a, np.ndarray) and type(a) is not np.ndarray for a in arguments):
        op.run(*(np.empty(0) if library_of(each) else each for each in arguments))
