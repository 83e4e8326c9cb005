"""Takes a caller's arrays into a derivative, and its results back out as arrays of their kind."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from .. import _core, _frameworks
from .._abi import operation_of
from .._core import Tensor
from .._derivatives.arrays import call, cast, is_inexact, loses_imaginary_part, zeros_like
from .._derivatives.traces import Tracer, Values, bare, open_traces
from .._frameworks import traced
from .._frameworks.containers import without_lists
from .._frameworks.framework import OPWEAVE, Framework, InPlace
from .._frameworks.traced import CALLS, TracedTensor, without_closed
from .._operation import Operation, as_tuple
from .trees import BRANCHES, leaves_of, rebuilt

_NUMBERS = (int, float, complex, np.generic)


class Crossing:
    """A call of a function or an op. `inputs` has a value for each leaf of its arguments."""

    def __init__(
        self,
        function: Callable[..., Any],
        args: Sequence[Any],
        keywords: dict[str, Any],
        numbers: Sequence[int] | None = None,
        has_aux: bool = False,
    ) -> None:
        """Only the arguments with these `numbers` are differentiated, or else all."""
        if not callable(function):
            raise TypeError(f"expected an op or a function, not {type(function).__name__}")
        self.function, self.args, self.keywords, self.has_aux = function, args, keywords, has_aux
        self.op = op = operation_of(function)
        self.name = op.name if op else getattr(function, "__name__", "the function")
        self.leaves = leaves_of((args, keywords))
        self.nesting = rebuilt(tuple(args), self.leaves)  # The function may change a list or dict.
        self.framework = _frameworks.framework_of(self.name, self.leaves)
        self.framework.check_untracked(self.name, self.leaves)
        chosen = [numbers is None or number in numbers for number in range(len(args))]
        if op:
            op.check_differentiable()
            chosen = [c and can for c, can in zip(chosen, self._can_vary(op), strict=True)]
        marks = [c for c, arg in zip(chosen, args, strict=True) for _ in leaves_of(arg)]
        marks += [False] * (len(self.leaves) - len(marks))
        self.varied = [m and is_floating(leaf) for m, leaf in zip(marks, self.leaves, strict=True)]
        with self.stream():
            self.inputs = list(map(self._imported, self.leaves, self.varied))
            if op:
                self._convert_for(op)
        self.returned: Any = None  # What the function gave, for its structure.
        self.aux: Any = None

    def stream(self) -> AbstractContextManager[Any]:
        return self.framework.stream_of(self.leaves)

    def run(self, inputs: Values) -> Values:
        """The leaves of what the function returns."""
        if self.op and not self.has_aux:
            results = CALLS.run(self.op, self._bound(self.op, inputs))
            self.returned = results
            return as_tuple(results)
        triples = zip(inputs, self.leaves, self.varied, strict=True)
        handed = (_handed(*each) for each in triples)
        args = [_refilled(arg, handed) for arg in self.args]
        keywords = {name: _refilled(value, handed) for name, value in self.keywords.items()}
        self.returned = self.function(*args, **keywords)
        if self.has_aux:
            if not isinstance(self.returned, tuple | list) or len(self.returned) != 2:
                raise TypeError(f"{self.name} must return a pair, since has_aux is true")
            self.returned, self.aux = self.returned
        return list(map(self._output, leaves_of(self.returned)))

    def drop_copies(self) -> None:
        """Of each differentiated input, only the shape, dtype and device stay."""
        with self.stream():
            self.inputs = [
                _hollow(value) if is_varied and type(value) is Tensor else value
                for value, is_varied in zip(self.inputs, self.varied, strict=True)
            ]

    def like(self, given: Any, value: Any, what: str, whose: str) -> Any:
        """A tangent or cotangent that goes with `value`. The words name the two."""
        if given is None or not CALLS.is_array(value) or not is_inexact(CALLS.dtype(value)):
            return None
        place, model = f"{self.name}: {what}", bare(value)
        if owner := _frameworks.owner_of(given):
            _frameworks.framework_of(self.name, (*self.leaves, given)).check_untracked(
                self.name, [given]
            )
            found = given.value if type(given) is TracedTensor else _guarded(owner.to_tensor(given))
        elif isinstance(given, _NUMBERS):
            found = _core.asarray(given, device=model.device)
        else:
            raise TypeError(f"{place} must be an array or None, not {type(given).__name__}")
        if loses_imaginary_part(bare(found).dtype, model.dtype):
            raise TypeError(f"{place} must be real, not {bare(found).dtype}")
        for key in ("shape", "device"):
            if (own := getattr(bare(found), key)) != (expected := getattr(model, key)):
                raise ValueError(f"{place} has {key} {own}, but its {whose} has {expected}")
        return cast(CALLS, found, model.dtype)

    def in_convention(self, gradient: Any) -> Any:
        """To or from the framework's own for complex gradients."""
        if gradient is None or not self.framework.conjugates_gradients:
            return gradient
        return call(CALLS, "conj", gradient) if CALLS.dtype(gradient).kind == "c" else gradient

    def exported(self, values: Values, taken: Values, likes: Values | None = None) -> list[Any]:
        """Each shares memory with nothing else. It is of the kind of its like, or of the call's."""
        others, exported = [*map(bare, (*self.inputs, *taken))], []
        for value, like in zip(map(without_closed, values), likes or values, strict=True):
            kind = self._kind_of(like if likes else None)
            if type(value) is Tensor:
                others.append(_core._unshared(_guarded(value), others))
                value = kind.from_tensor(others[-1])
            exported.append(TracedTensor(value, kind.in_place) if type(value) is Tracer else value)
        return exported

    def exported_aux(self) -> Any:
        def exported(leaf: Any) -> Any:
            is_traced = type(leaf) is TracedTensor
            return self.exported([leaf.value], [leaf.value])[0] if is_traced else leaf

        return rebuilt(self.aux, map(exported, leaves_of(self.aux)))

    def _kind_of(self, like: Any) -> Framework:
        kind = _frameworks.owner_of(like) or self.framework
        return OPWEAVE if kind is traced.FRAMEWORK else kind

    def _imported(self, leaf: Any, is_varied: bool) -> Any:
        if type(leaf) is TracedTensor:
            return leaf.value
        if type(leaf) is np.ndarray and not (is_varied or self.op):
            return leaf
        if owner := _frameworks.owner_of(leaf):
            tensor = owner.to_tensor(leaf)
            return _core._snapshot(tensor) if is_varied or self.op else tensor
        return _core.asarray(leaf) if is_varied else leaf

    def _output(self, leaf: Any) -> Any:
        if _frameworks.owner_of(leaf) is None and not isinstance(leaf, _NUMBERS):
            if leaf is not None:
                raise TypeError(f"{self.name} must return tensors, not {type(leaf).__name__}")
            return None
        return traced.calls.value_of(leaf if type(leaf) is TracedTensor else _core.asarray(leaf))

    # An op is called on values, and knows what its numbers are.

    def _can_vary(self, op: Operation) -> list[bool]:
        self._arguments(op, self.leaves)
        if op.parameters[0].is_variadic:
            return [True] * len(self.args)
        # A list that stands for an array is a constant.
        pairs = zip(op.parameters, self.args, strict=False)
        return [p.can_vary and not (p.is_array and isinstance(a, BRANCHES)) for p, a in pairs]

    def _arguments(self, op: Operation, values: Values) -> tuple[Any, ...]:
        args, keywords = rebuilt((self.args, self.keywords), values)
        given = op.bind([args] if op.parameters[0].is_variadic else args, keywords)
        return without_lists(op, given) if op.spec else given

    def _bound(self, op: Operation, values: Values) -> tuple[Any, ...]:
        pairs = zip(op.parameters, self._arguments(op, values), strict=True)
        given = [
            _core.asarray(a) if type(a) is np.ndarray else self.framework.to_attribute(p.kind, a)
            for p, a in pairs
        ]
        return self.framework.seeded(op, given)

    def _convert_for(self, op: Operation) -> None:
        """A number gets the dtype and the device that the op would give it."""
        pairs = zip(self.leaves, self.inputs, strict=True)
        plain = [leaf if isinstance(leaf, _NUMBERS) else value for leaf, value in pairs]
        device = next((CALLS.device(each) for each in plain if CALLS.is_array(each)), "cpu")
        pairs = zip(op.parameters, self._arguments(op, plain), strict=True)
        operands = [a for p, a in pairs if p.promotes and a is not None]
        owners = (
            p for p, arg in zip(op.parameters, self.args, strict=False) for _ in leaves_of(arg)
        )
        for number, (parameter, leaf) in enumerate(zip(owners, self.leaves, strict=False)):
            if self.varied[number] and isinstance(leaf, _NUMBERS):
                dtype = getattr(leaf, "dtype", None) or parameter.dtype
                if dtype is None or not is_inexact(dtype):
                    dtype = CALLS.result_type(*operands if parameter.promotes else [leaf])
                self.inputs[number] = _core.asarray(leaf, dtype=dtype, device=device)


def is_floating(leaf: Any) -> bool:
    if isinstance(leaf, float | complex):
        return True
    if type(leaf) is TracedTensor or isinstance(leaf, np.generic):
        return is_inexact(leaf.dtype) and leaf.dtype.kind in "fcV"
    owner = _frameworks.owner_of(leaf)
    return owner is not None and is_inexact(owner.to_tensor(leaf).dtype)


def _guarded(tensor: Any) -> Any:
    """An outer derivative's tape may hold it, and must not see the caller's later writes."""
    return _core._snapshot(tensor) if open_traces else tensor


def _hollow(like: Tensor) -> Tensor:
    return _core.broadcast_to(_core.empty((), dtype=like.dtype, device=like.device), like.shape)


def _handed(value: Any, leaf: Any, is_varied: bool) -> Any:
    """As the function gets it."""
    if not is_varied:
        return leaf if type(leaf) is TracedTensor else value
    is_number = type(leaf) in (float, complex) or getattr(leaf, "is_number", False)
    source = leaf if type(leaf) is TracedTensor else _frameworks.owner_of(leaf)
    in_place = InPlace.WITH_AXES if source is None else source.in_place
    return TracedTensor(value, in_place, is_number=is_number)


def _refilled(tree: Any, leaves: Iterator[Any]) -> Any:
    """The same object if it has those leaves, so that the function's changes to it last."""
    pairs = [(old, next(leaves)) for old in leaves_of(tree)]
    return (
        tree if all(old is new for old, new in pairs) else rebuilt(tree, (new for _, new in pairs))
    )


def or_zeros(value: Any, like: Any) -> Any:
    return zeros_like(CALLS, like) if value is None else value
