"""The shapes and dtypes of an op's results, from its shape rule. Nothing is run.

A formula's rule follows from its signature and is the runtime's own, a composition's follows from
its calls, and a native op declares one.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core, _shape_rules
from ._calls import Calls, run_composition
from ._checked import Key, span_of
from ._operation import DType, Operation, Parameter

Shape = tuple[Any, ...]  # Its lengths may be symbols.


@dataclass(frozen=True)
class Outline:
    """An array without its elements."""

    shape: Shape
    dtype: DType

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
        unknown = {p.name for p, a in pairs if not p.is_array and self.is_array(a)}
        if not op.shape_rule or unknown & _shape_rules.names_in(op.shape_rule):
            raise DependsOnDataError(op)
        promoted = self._promoted(op, pairs)
        values = {"broadcast": self.broadcast, "result_type": self.result_type}
        values |= {p.name: self._for_rule(op, p, a, promoted) for p, a in pairs}
        asked = next((values[p.name] for p, _ in pairs if p.kind == "dtype"), None)
        self.checked(op, asked)
        try:
            shapes = _shape_rules.evaluate(op.shape_rule, values)
            dtypes = _shape_rules.evaluate(op.dtype_rule, values) if op.dtype_rule else asked
        except (ArithmeticError, LookupError, ValueError) as error:
            raise ValueError(f"{op.name}: {error}") from error
        except (AttributeError, TypeError) as error:
            raise TypeError(f"{op.name}: its shape rule is at fault: {error}") from error
        if shapes is None:
            raise DependsOnDataError(op)
        return _paired(op, shapes, promoted if dtypes is None else dtypes)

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
            case "axis_pairs" if isinstance(value, Sequence):
                return tuple(map(_lengths, value))
            case "axis_pairs":
                if value < 0:
                    raise ValueError(f"{op.name}: {parameter.name} cannot be negative")
                return tuple(range(-value, 0)), tuple(range(value))
            case "dtype":
                return np.dtype(value)
        number = self.stand_in(value) if self.is_array(value) else value
        return number.item() if isinstance(number, np.generic) else number


def _lengths(given: Any) -> Shape:
    plain = given.tolist() if isinstance(given, np.ndarray) else given
    listed = plain if isinstance(plain, Sequence) else [plain]
    return tuple(int(n) if isinstance(n, np.integer) else n for n in listed)


def _paired(op: Operation, shapes: Any, dtypes: Any) -> list[Outline]:
    """What the rules have given, as an Outline for each result."""
    listed = shapes if op.returns_tuple else [shapes]
    are_shapes = isinstance(listed, tuple | list) and all(map(_is_shape, listed))
    if not are_shapes or not (op.returns_list or len(listed) == op.output_count):
        wanted = "a tuple of ints" + " for each output" * op.returns_tuple
        raise TypeError(f"{op.name}: its `shape` must give {wanted}, not {shapes!r}")
    each = dtypes if isinstance(dtypes, tuple | list) else [dtypes] * len(listed)
    if len(each) != len(listed) or not all(isinstance(dtype, np.dtype) for dtype in each):
        wanted = "a dtype, or one for each output"
        raise TypeError(f"{op.name}: its `result_dtype` must give {wanted}, not {dtypes!r}")
    return [Outline(tuple(shape), dtype) for shape, dtype in zip(listed, each, strict=True)]


def _is_shape(value: object) -> bool:
    return isinstance(value, tuple | list) and all(hasattr(n, "__index__") for n in value)
