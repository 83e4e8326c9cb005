"""The four functions that take derivatives."""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from .._derivatives.arrays import is_inexact
from .._derivatives.traces import Function
from .._frameworks import owner_of
from .._frameworks.traced import CALLS
from .crossing import Crossing, is_floating, or_zeros
from .trees import BRANCHES, leaves_of, matching, rebuilt


def grad(
    f: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Return a function that gives the gradient of `f`, which returns one real number.

    It is taken by the argument `argnums`, or for a tuple of those by each. An argument may be
    nested tuples, lists and dicts, and its gradient is nested alike. With `has_aux`, `f` returns
    a pair, whose second item comes back beside the gradient.

    >>> grad(lambda x: sum(x**3))(asarray([1.0, 2.0]))
    Tensor([ 3., 12.], dtype=float64)
    >>> grad(grad(sin))(0.0)
    Tensor(0., dtype=float64)
    """
    both = value_and_grad(f, argnums, has_aux)

    @functools.wraps(f, assigned=("__name__",), updated=())
    def gradient(*args: Any, **keywords: Any) -> Any:
        value, gradients = both(*args, **keywords)
        return (gradients, value[1]) if has_aux else gradients

    return gradient


def value_and_grad(
    f: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """As `grad`, but the function returns what `f` does, and then the gradient.

    >>> value_and_grad(multiply, argnums=(0, 1))(2.0, 5.0)
    (Tensor(10., dtype=float64), (Tensor(5., dtype=float64), Tensor(2., dtype=float64)))
    """
    is_several = isinstance(argnums, Sequence)
    listed = list(map(operator.index, argnums if isinstance(argnums, Sequence) else [argnums]))

    @functools.wraps(f, assigned=("__name__",), updated=())
    def value_and_gradient(*args: Any, **keywords: Any) -> tuple[Any, Any]:
        numbers = [_checked_number(number, args) for number in listed]
        pullback = Pullback(Crossing(f, args, keywords, numbers, has_aux))
        pullback.check_is_one_number()
        value = pullback.outputs()
        gradients = pullback.once(1.0)
        chosen = tuple(gradients[number] for number in numbers)
        value = (value, pullback.crossing.exported_aux()) if has_aux else value
        return value, chosen if is_several else chosen[0]

    return value_and_gradient


def vjp(
    f: Callable[..., Any], /, *args: Any, **keywords: Any
) -> tuple[Any, Callable[..., tuple[Any, ...]]]:
    """Return `f(*args, **keywords)`, and a function from its cotangents to the gradients of `args`.

    That function takes one cotangent for each output, or for each floating output, or all of them
    nested as the outputs are. It returns a tuple with an entry for each of `args`: an array of that
    argument's kind, shape and dtype, or None for an attribute or for an integer or bool argument.
    It keeps copies of the arguments.

    >>> product, pullback = vjp(multiply, asarray([1.0, 2.0]), 3)
    >>> pullback(ones(2))
    (Tensor([3., 3.], dtype=float64), None)
    """
    pullback = Pullback(Crossing(f, args, keywords))
    return pullback.outputs(), pullback


def jvp(f: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
    """Return `f(*primals)`, and its derivative in the direction of `tangents`.

    `tangents` is nested as `primals` is, and None in it stands for zeros. An output that is not
    floating has None for its tangent.

    >>> jvp(lambda x, y: x * y, (2.0, 5.0), (1.0, None))
    (Tensor(10., dtype=float64), Tensor(5., dtype=float64))
    """
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise TypeError(
            "jvp takes the primals and the tangents as tuples, with one for each argument"
        )
    crossing = Crossing(f, primals, {})
    given = list(matching(primals, tangents, "jvp: `tangents`"))
    for leaf, tangent, is_varied in zip(crossing.leaves, given, crossing.varied, strict=True):
        if tangent is not None and not is_varied:
            found = "an attribute" if is_floating(leaf) else _described(leaf)
            raise TypeError(f"jvp: only floating values have tangents; give None for {found}")
    with crossing.stream():
        pairs = enumerate(zip(given, crossing.inputs, strict=True))
        seeds = [crossing.like(*pair, f"tangent {number}", "argument") for number, pair in pairs]
        outputs, pushed = CALLS.jvp(crossing.run, crossing.inputs, seeds)
        filled = [
            or_zeros(*pair) if _has_derivative(pair[1]) else None
            for pair in zip(pushed, outputs, strict=True)
        ]
        exported = crossing.exported([*outputs, *filled], seeds)
    like = crossing.returned
    return rebuilt(like, exported), rebuilt(like, exported[len(outputs) :])


class Pullback:
    def __init__(self, crossing: Crossing) -> None:
        self.crossing = crossing
        with crossing.stream():
            self.results, self.back = CALLS.vjp(crossing.run, crossing.inputs, crossing.varied)

    def outputs(self) -> Any:
        # The caller may have written to its own results by the time that rules read them.
        with self.crossing.stream():
            exported = self.crossing.exported(self.results, self.back.read_again())
        return rebuilt(self.crossing.returned, exported)

    def check_is_one_number(self) -> None:
        returned, name = self.crossing.returned, self.crossing.name
        if isinstance(returned, BRANCHES) or returned is None:
            found = f"a {type(returned).__name__}"
        elif CALLS.shape(self.results[0]) or CALLS.dtype(self.results[0]).kind in "biuc":
            found = f"{CALLS.dtype(self.results[0])} of shape {CALLS.shape(self.results[0])}"
        else:
            return
        remedy = "sum it, or use vjp"
        raise TypeError(f"grad needs one real floating number, but {name} gives {found}; {remedy}")

    def __call__(self, *cotangents: Any) -> tuple[Any, ...]:
        return self._gradients_by(self.back, cotangents)

    def once(self, *cotangents: Any) -> tuple[Any, ...]:
        """Each array goes after its last use, so the gradients can take its memory."""
        self.crossing.drop_copies()
        self.back = replace(self.back, inputs=self.crossing.inputs)
        return self._gradients_by(self.back.once, cotangents)

    def _gradients_by(self, back: Function, cotangents: tuple[Any, ...]) -> tuple[Any, ...]:
        crossing = self.crossing
        with crossing.stream():
            given = enumerate(zip(self._for_each_result(cotangents), self.results, strict=True))
            seeds = [
                crossing.like(*pair, f"cotangent {number}", "output") for number, pair in given
            ]
            found = back(list(map(crossing.in_convention, seeds)))
            gradients = [
                crossing.in_convention(or_zeros(gradient, value)) if is_varied else None
                for gradient, value, is_varied in zip(
                    found, crossing.inputs, crossing.varied, strict=True
                )
            ]
            taken = [*seeds, *self.back.read_again()]
            return self._nested(crossing.exported(gradients, taken, crossing.leaves))

    def _for_each_result(self, cotangents: tuple[Any, ...]) -> list[Any]:
        returned, name = self.crossing.returned, self.crossing.name
        is_nested = len(cotangents) == 1 and isinstance(cotangents[0], BRANCHES)
        if is_nested and isinstance(returned, BRANCHES):
            return list(matching(returned, cotangents[0], f"{name}: the cotangent"))
        floating = [n for n, result in enumerate(self.results) if _has_derivative(result)]
        if len(cotangents) == len(floating):
            return [
                dict(zip(floating, cotangents, strict=True)).get(n)
                for n in range(len(self.results))
            ]
        if len(cotangents) != len(self.results):
            expected = f"one cotangent for each of its {len(self.results)} output(s)"
            raise TypeError(f"{name}: the pullback takes {expected}, not {len(cotangents)}")
        return list(cotangents)

    def _nested(self, gradients: list[Any]) -> tuple[Any, ...]:
        op, nested = self.crossing.op, rebuilt(self.crossing.nesting, gradients)
        if op is None or op.parameters[0].is_variadic:
            return tuple(nested)
        # An attribute has one None, even if it is a shape.
        pairs = zip(op.parameters, nested, strict=False)
        return tuple(
            list(g) if p.kind == "tensors" else None if isinstance(g, BRANCHES) else g
            for p, g in pairs
        )


def _has_derivative(value: Any) -> bool:
    return value is not None and is_inexact(CALLS.dtype(value))


def _described(leaf: Any) -> str:
    return str(leaf.dtype) if owner_of(leaf) else type(leaf).__name__


def _checked_number(number: int, args: Sequence[Any]) -> int:
    if not -len(args) <= number < len(args):
        raise TypeError(f"argnums has {number}, but {len(args)} positional argument(s) were given")
    for leaf in leaves_of(args[number]):
        if leaf is not None and not is_floating(leaf):
            takes = "floating arrays and numbers, also in tuples, lists and dicts"
            raise TypeError(
                f"grad is taken by {takes}, but argument {number} has {_described(leaf)}"
            )
    return number % len(args)
