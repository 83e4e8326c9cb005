"""A call of an op as a function of its arrays alone, which is how other libraries take a ufunc."""

import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._calls import Calls
from .._checked import Key
from .._operation import DType, Operation, as_tuple


class Ufunc:
    """It has what `__array_ufunc__` reads of a ufunc. Numbers stay inside, and so stay weak."""

    signature = None

    def __init__(self, op: Operation, arguments: Sequence[Any], places: Sequence[int]) -> None:
        """`places` has the numbers of the arguments that each call gives anew."""
        self.op, self.places = op, tuple(places)
        self.others = [None if n in places else value for n, value in enumerate(arguments)]
        self.nin, self.nout = len(places), op.output_count
        # For a bare name such as "add", pandas would apply its own operator.
        self.__name__ = f"{op.package}.{op.name}"

    def __call__(self, *arrays: Any, out: tuple[Any, ...] | None = None) -> Any:
        arguments = list(self.others)
        for place, array in zip(self.places, arrays, strict=True):
            arguments[place] = array
        # A library may hand back what it holds, as xarray does a Dask array.
        results = self.op.call(*arguments, out[0] if out and self.nout == 1 else out)
        if arrays and all(map(np.isscalar, arrays)):  # Such as the fill value of a sparse Series.
            scalars = tuple(np.asarray(result)[()] for result in as_tuple(results))
            return scalars if self.op.returns_tuple else scalars[0]
        return results

    def __repr__(self) -> str:
        return self.__name__

    def __reduce__(self) -> tuple[Any, ...]:
        op = self.op
        return _restore, (op.module, op.name, op.digest, self.others, self.places)

    def offered_to(self, owner: Any, arrays: Sequence[Any], **keywords: Any) -> Any:
        """What the owner's library makes of the call, which may be NotImplemented."""
        return owner.__array_ufunc__(self, "__call__", *arrays, **keywords)


def _restore(module: str, name: str, _: str, others: list[Any], places: tuple[int, ...]) -> Ufunc:
    """The digest is pickled only so that Dask gives another build's tasks other names."""
    return Ufunc(importlib.import_module(f"{module}._operations")._ops[name], others, places)


def is_elementwise(op: Operation, arguments: Sequence[Any], places: Sequence[int]) -> bool:
    """Whether each element of each result depends only on the same element of every array."""
    given = [frozenset([n]) if n in places else value for n, value in enumerate(arguments)]
    try:
        results = as_tuple(_Sources().run(op, tuple(given)))
    except _NotElementwiseError:
        return False
    return all(result == {*places} for result in results)


class _NotElementwiseError(Exception):
    pass


class _Sources(Calls):
    """Its arrays are sets: the numbers of the arguments that a value is made from."""

    def run(self, op: Operation, arguments: tuple[Any, ...]) -> Any:
        if op.returns_list or op.list_numbers:
            raise _NotElementwiseError
        if op.composition:
            return op.composition(self, *arguments)
        pairs = list(zip(op.parameters, arguments, strict=True))
        knows_positions = any(p.kind in ("seed", "shape") for p in op.parameters)
        reads_element = any(self.is_array(a) and not p.is_array for p, a in pairs)
        if op.form != "map" or knows_positions or reads_element:
            raise _NotElementwiseError
        sources = frozenset[int]().union(*filter(self.is_array, arguments))
        return (sources,) * op.output_count if op.returns_tuple else sources

    def is_array(self, value: object) -> bool:
        return isinstance(value, frozenset)

    def view(self, array: Any, key: Key) -> Any:
        raise _NotElementwiseError

    def shape(self, operand: Any) -> tuple[int, ...]:
        raise _NotElementwiseError

    # The rest cannot change which calls a composition makes.

    def device(self, operand: Any) -> str:
        return "cpu"

    def result_type(self, *operands: Any) -> DType:
        return np.dtype(np.float64)

    def checked(self, op: Operation, dtype: Any) -> Any:
        return dtype

    def typed(self, *operands: Any) -> tuple[Any, ...]:
        return operands

    def as_array(self, operand: Any) -> Any:
        return operand if self.is_array(operand) else frozenset()
