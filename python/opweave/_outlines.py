"""The shapes and dtypes of an op's results, from its shape rule. Nothing is run.

A formula's rule follows from its signature and is the runtime's own, a composition's follows from
its calls, and a native op declares one.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core
from ._calls import Calls, run_composition
from ._checked import Key, span_of
from ._operation import DType, Operation, Parameter, Program, as_tuple, names_read_by
from ._row_rule import Shape


@dataclass(frozen=True)
class Outline:
    """An array without its elements."""

    shape: Shape
    dtype: DType

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Any:
        return math.prod(self.shape)


class DependsOnDataError(NotImplementedError):
    def __init__(self, op: Operation) -> None:
        why = "" if op.shape_rule else ", as it declares no `shape`"
        super().__init__(f"{op.name}: the shape of its result depends on the data{why}")


class Outliner(Calls):
    """Its arrays are Outlines. A subclass knows a compiler's symbols."""

    def broadcast(self, *shapes: Sequence[Any]) -> Shape:
        lengths = []
        for along in itertools.zip_longest(*map(reversed, shapes), fillvalue=1):
            if len(others := set(along) - {1}) > 1:
                raise ValueError(f"shapes {' and '.join(map(str, shapes))} do not broadcast")
            lengths.append(others.pop() if others else 1)
        return tuple(reversed(lengths))

    def stand_in(self, value: Any) -> Any:
        """A number that promotes as `value` does."""
        return value.dtype.type(0) if isinstance(value, Outline) else value

    def run(self, op: Operation, arguments: tuple[Any, ...]) -> Any:
        if op.composition:
            return run_composition(op, self, arguments)
        outline = self._of_formula if op.is_formula else self._of_native
        results = outline(op, list(zip(op.parameters, arguments, strict=True)))
        for result in results:
            if any(length < 0 for length in result.shape):
                raise ValueError(f"{op.name}: shape {result.shape} has a negative length")
        return tuple(results) if op.returns_tuple else results[0]

    def is_array(self, value: object) -> bool:
        return isinstance(value, Outline)

    def view(self, array: Any, key: Key) -> Outline:
        lengths, shape = iter(array.shape), []
        for index in (index for index in key if index is not ...):
            length = 1 if index is None else next(lengths)
            if index is None or isinstance(index, slice):
                shape.append(span_of(index or slice(None), length).length)
        return Outline(tuple(shape), array.dtype)

    def device(self, operand: Any) -> str:
        return "cpu"

    def result_type(self, *operands: Any) -> DType:
        return super().result_type(*map(self.stand_in, operands))

    def number(self, value: Any, dtype: DType) -> Any:
        is_symbol = self.stand_in(value) is not value
        return Outline((), dtype) if is_symbol else super().number(value, dtype)

    def as_array(self, operand: Any) -> Any:
        return Outline(self.shape(operand), self.dtype(operand))

    def _of_formula(self, op: Operation, pairs: list[tuple[Parameter, Any]]) -> list[Outline]:
        given, shapes = [], []
        for parameter, argument in pairs:
            shape = self.shape(argument) if parameter.is_array else None
            if parameter.kind == "shape":
                shape, argument = _lengths(argument), ()
            elif parameter.kind == "device":
                argument = "cpu"
            elif parameter.kind == "seed":
                argument = 0
            elif parameter.kind == "int" and op.form == "indexed" and argument is not None:
                if self.is_array(argument):
                    raise DependsOnDataError(op)
                shape = _lengths(argument)  # It may be a length, and a symbol.
            given.append(self.stand_in(argument))
            shapes.append(shape)
        found = _core._formula_outlines(op.run, tuple(given), tuple(shapes), self.broadcast)
        return [Outline(*pair) for pair in found]

    def _of_native(self, op: Operation, pairs: list[tuple[Parameter, Any]]) -> list[Outline]:
        unknown = {
            p.name for p, a in pairs if not p.can_vary and p.kind != "counts" and self.is_array(a)
        }
        if not op.shape_rule or unknown.intersection(names_read_by(op.shape_rule)):
            raise DependsOnDataError(op)
        promoted = self._promoted(op, pairs)
        values = {p.name: self._for_rule(op, p, a, promoted) for p, a in pairs}
        asked = next((values[p.name] for p, _ in pairs if p.kind == "dtype"), None)
        self.checked(op, asked)

        def read(rule: Program) -> Any:
            return rule(self, *(values[name] for name in names_read_by(rule)))

        try:
            shapes = read(op.shape_rule)
        except np.exceptions.AxisError:
            raise
        except (OverflowError, ValueError) as error:
            raise ValueError(f"{op.name}: {str(error).removeprefix(f'{op.name}: ')}") from None
        if shapes is None:
            raise DependsOnDataError(op)
        listed = shapes if op.returns_tuple else [shapes]
        dtypes = read(op.dtype_rule) if op.dtype_rule else promoted if asked is None else asked
        each = dtypes if isinstance(dtypes, tuple) else [dtypes] * len(listed)
        if len(each) != len(listed):
            raise ValueError(
                f"{op.name}: its rules give {len(listed)} shapes and {len(each)} dtypes"
            )
        return [Outline(shape, np.dtype(dtype)) for shape, dtype in zip(listed, each, strict=True)]

    def _promoted(self, op: Operation, pairs: list[tuple[Parameter, Any]]) -> DType:
        operands = [a for p, a in pairs if p.promotes and a is not None]
        listed = [item for p, a in pairs if p.kind == "tensors" for item in a]
        for item in listed:
            self.checked(op, item.dtype)
        if operands:
            self.checked(op, self.result_type(*operands))
        return self.result_type(*(operands or listed or [0.0]))

    def _for_rule(self, op: Operation, parameter: Parameter, value: Any, promoted: DType) -> Any:
        """The one form in which a rule sees each type of parameter."""
        if value is None:
            return None
        match parameter.kind:
            case "operand" if not op.keeps_dtypes:
                return Outline(self.shape(value), promoted)
            case "operand" | "tensor":
                return self.as_array(value)
            case "tensors":
                return list(value)
            case "shape" | "axes":
                return _lengths(value)
            case "counts":
                return value
            case "dtype":
                return np.dtype(value)
        number = self.stand_in(value) if self.is_array(value) else value
        return number.item() if isinstance(number, np.generic) else number


def _lengths(given: Any) -> Shape:
    plain = given.tolist() if isinstance(given, np.ndarray) else given
    listed = plain if isinstance(plain, Sequence) else [plain]
    return tuple(int(n) if isinstance(n, np.integer) else n for n in listed)


def declared_results(op: Operation, arguments: Sequence[Any]) -> Callable[..., None] | None:
    """Read a native op's rule before a call on Tensors, and return a check of its results."""
    try:
        declared = as_tuple(Outliner().run(op, tuple(map(_outlined, arguments))))
    except DependsOnDataError:
        return None

    def check(results: Sequence[_core.Tensor]) -> None:
        # Compiled code would read past a result that is smaller than the rule has promised.
        if (found := _outlined(results)) != declared:
            said, got = (", ".join(map(str, outlines)) for outlines in (declared, found))
            remedy = "correct its `shape` or `result_dtype`"
            raise RuntimeError(
                f"{op.name}: its shape rule gives {said}, but it made {got}; {remedy}"
            )

    return check


def _outlined(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_outlined, value))
    return Outline(value.shape, value.dtype) if isinstance(value, _core.Tensor) else value
