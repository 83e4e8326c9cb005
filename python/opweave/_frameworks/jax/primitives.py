"""Two JAX primitives, which serve every op.

`opweave` is a step: a call of an op or of a fused gradient. Its derivative is `opweave_tangent`,
which stays whole until JAX either transposes it or needs its value. So `jax.grad` gets the fused
gradient, and never the separate ops that forward mode may take.

The rules run with 64-bit types enabled, since they compute with positions and seeds.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from ..._batching import batched, batched_gradients
from ..._calls import Calls, is_transparent, run_composition
from ..._derivatives import Differentiating
from ..._derivatives.arrays import is_inexact
from ..._operation import DType, Operation, as_tuple
from ..._outlines import DependsOnDataError, Outline
from . import arrays as jax_arrays
from .arrays import conformed, converted, narrowed, varying_alike
from .eager import Eager
from .ffi import custom_call
from .steps import Staged, staged_gradient, staged_op, with_known_shapes

Values = Sequence[Any]

_step_p = Primitive("opweave")
_tangent_p = Primitive("opweave_tangent")
_step_p.multiple_results = _tangent_p.multiple_results = True


class _JaxCalls(Calls):
    """An Outline stands for an array of which only the shape and dtype are needed."""

    def run(self, op: Operation, arguments: tuple[Any, ...], narrows: bool = False) -> Any:
        given = with_known_shapes(op, jax_arrays.with_weak_types_promoted(op, arguments))
        if is_transparent(op):
            return _composed(op, given)
        results = _bind(*staged_op(op, given, narrows))
        return tuple(results) if op.returns_tuple else results[0]

    def gradients(
        self, op: Operation, arguments: Values, cotangents: Values, wanted: Sequence[bool]
    ) -> Values:
        staged, arrays = staged_gradient(op, with_known_shapes(op, arguments), cotangents, wanted)
        return staged.per_output(_bind(staged, arrays) if staged.given_outputs else [])

    def known(self, array: Any) -> Any:
        try:
            return array.item()
        except jax.errors.ConcretizationTypeError:
            return None

    def is_array(self, value: object) -> bool:
        return isinstance(value, jax.Array | Outline)

    def device(self, operand: Any) -> str:
        return "cpu"  # XLA places every call.

    def result_type(self, *operands: Any) -> DType:
        return jax_arrays.result_type(operands)

    def typed(self, *operands: Any) -> tuple[Any, ...]:
        dtype = self.result_type(*operands)
        given = (converted(x, dtype) if jax_arrays.is_weak(x) else x for x in operands)
        return super().typed(*given)

    def as_array(self, operand: Any) -> Any:
        return operand if self.is_array(operand) else jnp.asarray(operand, self.dtype(operand))


CALLS = _JaxCalls()
_DIFFERENTIATING = Differentiating(CALLS)


def _composed(op: Operation, arguments: Values) -> Any:
    given = list(arguments)
    for number, parameter in enumerate(op.parameters):
        # A composition may use an attribute as an operand, and it must promote as a number does.
        if jax_arrays.is_number(parameter, given[number]):
            if parameter.kind == "int" and given[number].dtype.kind not in "iu":
                cause = f"must be an int, not {given[number].dtype}"
                raise TypeError(f"{op.name}: argument '{parameter.name}' {cause}")
            dtype = jnp.dtype("float64") if parameter.kind == "float" else None
            given[number] = converted(given[number].reshape(()), dtype, weak=True)
    return run_composition(op, CALLS, given)


def _bind(staged: Staged, arrays: Values) -> list[Any]:
    return list(_step_p.bind(*varying_alike([*map(converted, arrays)]), staged=staged))


def _stored(staged: Staged, results: Values) -> list[Any]:
    return [narrowed(result) if staged.narrows else result for result in results]


# A step


def _types(*avals: Any, staged: Staged) -> list[Any]:
    try:
        outlines = staged.outlines(avals)
    except DependsOnDataError as error:
        error.add_note("Call it outside jax.jit and jax.vmap, or give it Python numbers.")
        raise
    if not avals:
        return [jax.core.ShapedArray(each.shape, each.dtype) for each in outlines]
    # XLA cannot split a custom call, so each device computes all of it.
    model = min(avals, key=lambda aval: aval.sharding.mesh.empty)
    whole = model.sharding.update(spec=jax.P())
    return [
        model.update(shape=each.shape, dtype=each.dtype, weak_type=False, sharding=whole)
        for each in outlines
    ]


@partial(jax.jit, static_argnames="staged")
def _compiled(*arrays: Any, staged: Staged) -> Any:
    return _step_p.bind(*arrays, staged=staged)


def _evaluated(*arrays: Any, staged: Staged) -> Any:
    with jax.enable_x64(), jax.disable_jit(False):
        try:
            return _compiled(*arrays, staged=staged)
        except DependsOnDataError:
            results = Eager().run(staged.op, staged.arguments(map(converted, arrays)))
            return _stored(staged, as_tuple(results))


def _lowered(*arrays: Any, staged: Staged) -> Values:
    with jax.enable_x64():
        if staged.op.composition is None:
            return custom_call(staged, arrays)
        results = as_tuple(_composed(staged.op, staged.arguments(arrays)))
        return [
            converted(r, o.dtype) for r, o in zip(results, staged.outlines(arrays), strict=True)
        ]


def _mapped(arrays: Values, axes: Values, *, staged: Staged) -> tuple[Values, Values]:
    size = next(a.shape[axis] for a, axis in zip(arrays, axes, strict=True) if axis is not None)
    with jax.enable_x64():
        arrays = [*map(converted, arrays)]
        op, arguments, each = staged.op, staged.arguments(arrays), staged.per_input(axes)
        if staged.wanted is None:
            outputs = batched(CALLS, op, arguments, each, size)
        else:
            cotangents = staged.inputs(arrays)[len(arguments) :]
            outputs = batched_gradients(CALLS, op, arguments, cotangents, staged.wanted, each, size)
        if outputs is None:
            results = _looped(staged, arrays, axes)
        else:
            results = _stored(staged, staged.per_result(outputs))
    return results, [0] * len(results)


def _looped(staged: Staged, arrays: Values, axes: Values) -> Values:
    def for_one(own: dict[int, Any]) -> Values:
        return _bind(staged, [own.get(n, array) for n, array in enumerate(arrays)])

    mapped = {n: jnp.moveaxis(arrays[n], a, 0) for n, a in enumerate(axes) if a is not None}
    results: Values = jax.lax.map(for_one, mapped)
    return results


def _differentiated(arrays: Values, tangents: Values, *, staged: Staged) -> tuple[Values, Values]:
    results = _step_p.bind(*arrays, staged=staged)
    types = [jax.typeof(result).to_tangent_aval() for result in results]
    varied = [_is_nonzero(tangent) for tangent in tangents]
    marks = [bool(mark) for mark in staged.per_input(varied)]
    outputs = staged.per_result(range(len(staged.per_output(results))))
    varying = [
        is_inexact(result.dtype) and any(varied) and staged.step.varies(output, marks)
        for output, result in zip(outputs, results, strict=True)
    ]
    found: Values = []
    if any(varying):
        linear = _Linear(staged, varied, varying, results)
        kept = results if staged.step.reads_outputs else []
        given = [tangent for tangent in tangents if _is_nonzero(tangent)]
        found = _tangent_p.bind(*arrays, *kept, *given, linear=linear)
    rest = iter(found)
    return results, [next(rest) if v else ad.Zero(t) for v, t in zip(varying, types, strict=True)]


def _transposed(cotangents: Values, *arrays: Any, staged: Staged) -> Values:
    """The caller vouches that the step is linear, so its gradient is the same everywhere."""
    wanted = [ad.is_undefined_primal(array) for array in arrays]
    with jax.enable_x64():
        pairs = zip(arrays, wanted, strict=True)
        given = [conformed(None, a.aval) if is_wanted else converted(a) for a, is_wanted in pairs]
        return _pulled_back(staged, given, _bind(staged, given), cotangents, wanted)


def _pulled_back(
    staged: Staged, arrays: Values, results: Values, cotangents: Values, wanted: Sequence[bool]
) -> Values:
    """A gradient for each array, or None."""
    seeds = [converted(each) if _is_nonzero(each) else None for each in cotangents]
    if all(seed is None for seed in seeds):
        return [None] * len(arrays)
    found = staged.step.pull_back(
        _DIFFERENTIATING,
        staged.inputs(arrays),
        staged.per_output(results),
        staged.per_output(seeds),
        [bool(mark) for mark in staged.per_input(wanted)],
    )
    return [
        None if found[place] is None else conformed(found[place], jax.typeof(array))
        for place, array in zip(staged.places, arrays, strict=True)
    ]


def _is_nonzero(tangent: Any) -> bool:
    is_symbolic = tangent is None or type(tangent) is ad.Zero
    return not is_symbolic and jax.typeof(tangent).dtype != jax.dtypes.float0


# A step's derivative


class _Linear:
    """Its operands are the step's arrays, its results if those are read, and then tangents."""

    def __init__(
        self, staged: Staged, varied: Sequence[bool], varying: Sequence[bool], results: Values
    ) -> None:
        """`varied` marks the arrays that have a tangent, and `varying` the results."""
        self.staged, self.varied, self.varying = staged, varied, varying
        self.outlines = [Outline(result.shape, result.dtype) for result in results]
        self.types = [jax.typeof(r).to_tangent_aval() for r in _marked(results, varying)]

    def __repr__(self) -> str:
        return repr(self.staged)

    def _split(self, operands: Values) -> tuple[Values, Values, Values]:
        count, end = len(self.varied), len(operands) - sum(self.varied)
        kept = [*map(converted, operands[:end])]
        return kept[:count], kept[count:] or self.outlines, operands[end:]

    def apply(self, *operands: Any) -> Values:
        staged = self.staged
        with jax.enable_x64():
            arrays, results, tangents = self._split(operands)
            found = staged.step.push_forward(
                _DIFFERENTIATING,
                staged.inputs(arrays),
                staged.per_output(results),
                staged.per_input(_spread(map(converted, tangents), self.varied)),
            )
            return [*map(conformed, _marked(staged.per_result(found), self.varying), self.types)]

    def transposed(self, cotangents: Values, *operands: Any) -> Values:
        with jax.enable_x64():
            arrays, results, tangents = self._split(operands)
            wanted = [*map(ad.is_undefined_primal, _spread(tangents, self.varied))]
            seeds = _spread(cotangents, self.varying)
            found = _pulled_back(self.staged, arrays, results, seeds, wanted)
        return [*[None] * (len(operands) - len(tangents)), *_marked(found, self.varied)]

    def mapped(self, operands: Values, axes: Values) -> tuple[Values, Values]:
        with jax.enable_x64():
            return jax.vmap(self.apply, tuple(axes))(*operands), [0] * len(self.types)

    def differentiated(self, operands: Values, tangents: Values) -> Any:
        varied = {n: tangent for n, tangent in enumerate(tangents) if _is_nonzero(tangent)}

        def apply(own: dict[int, Any]) -> Values:
            return self.apply(*(own.get(n, operand) for n, operand in enumerate(operands)))

        with jax.enable_x64():
            return jax.jvp(apply, [{n: operands[n] for n in varied}], [varied])


def _marked(items: Values, marks: Sequence[bool]) -> list[Any]:
    return [item for item, mark in zip(items, marks, strict=True) if mark]


def _spread(items: Any, marks: Sequence[bool]) -> list[Any]:
    """The reverse of `_marked`, with None for the others."""
    rest = iter(items)
    return [next(rest) if mark else None for mark in marks]


def _of_linear(method: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments, linear: method(linear, *arguments)


_step_p.def_abstract_eval(_types)
_step_p.def_impl(_evaluated)
mlir.register_lowering(_step_p, mlir.lower_fun(_lowered))
batching.primitive_batchers[_step_p] = _mapped
ad.primitive_jvps[_step_p] = _differentiated
ad.primitive_transposes[_step_p] = _transposed

_tangent_p.def_abstract_eval(lambda *_, linear: linear.types)
_tangent_p.def_impl(_of_linear(_Linear.apply))
mlir.register_lowering(_tangent_p, mlir.lower_fun(_of_linear(_Linear.apply)))
batching.primitive_batchers[_tangent_p] = _of_linear(_Linear.mapped)
ad.primitive_jvps[_tangent_p] = _of_linear(_Linear.differentiated)
ad.primitive_transposes[_tangent_p] = _of_linear(_Linear.transposed)
