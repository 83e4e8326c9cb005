"""Where JAX's types differ from opweave's: weak types, 32 bits, keys and the axes of a mesh."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core.primitives import convert_element_type_p

from ... import _core
from ..._operation import DType, Operation, Parameter, as_tuple
from ..._outlines import DependsOnDataError, Outline, Outliner

_NARROWER = {"int64": "int32", "uint64": "uint32", "float64": "float32", "complex128": "complex64"}
_NUMBERS = {"b": False, "i": 0, "u": 0, "c": 0j}  # By kind. Any other is floating.


def converted(value: Any, dtype: DType | None = None, *, weak: bool = False) -> Any:
    """As a JAX array. Unlike `astype`, it never narrows the dtype that it is given."""
    own = jax.typeof(value)
    dtype = own.dtype if dtype is None else dtype
    if isinstance(value, jax.Array) and (own.dtype, own.weak_type) == (dtype, weak):
        return value
    return convert_element_type_p.bind(value, new_dtype=dtype, weak_type=weak, sharding=None)


def narrow_dtype(dtype: DType) -> DType:
    return np.dtype(_NARROWER.get(dtype.name, dtype))


def narrowed(array: Any) -> Any:
    return converted(array, narrow_dtype(array.dtype))


def is_weak(value: Any) -> bool:
    return isinstance(value, jax.Array) and bool(value.weak_type)


def result_type(operands: Sequence[Any]) -> DType:
    """A weak array counts as a Python number, if another operand has a dtype."""
    has_dtype = any(hasattr(each, "dtype") and not is_weak(each) for each in operands)

    def stand_in(operand: Any) -> Any:
        if has_dtype and is_weak(operand):
            return _NUMBERS.get(operand.dtype.kind, 0.0)
        return operand.dtype.type(0) if hasattr(operand, "dtype") else operand

    return _core._result_type(tuple(map(stand_in, operands)))


def with_weak_types_promoted(op: Operation, arguments: Sequence[Any]) -> tuple[Any, ...]:
    """Each weak operand has the dtype that the op would give a Python number in its place."""
    given = list(arguments)
    for number, parameter in enumerate(op.parameters):
        value = arguments[number]
        if (
            parameter.kind == "tensors"
            and isinstance(value, list | tuple)
            and any(map(is_weak, value))
        ):
            common = jax.dtypes.canonicalize_dtype(result_type(value))
            given[number] = [converted(x, common) if is_weak(x) else x for x in value]
        if not (parameter.is_array and is_weak(value)):
            continue
        if parameter.promotes:
            pairs = zip(op.parameters, arguments, strict=True)
            others = [each for p, each in pairs if p.promotes and each is not None]
        else:
            others = [value] if parameter.dtype is None else [value, parameter.dtype.type(0)]
        dtype = jax.dtypes.canonicalize_dtype(result_type(others))
        # The op itself finds the nearest value for a limit, which a conversion would wrap.
        if op.has_limits and value is not others[0] and not is_weak(others[0]):
            dtype = value.dtype if dtype.kind in "iu" else dtype
        elif dtype.kind in "iu" and not np.can_cast(value.dtype, dtype):
            dtype = _unwrapped(op, arguments, dtype) or value.dtype
        given[number] = value if dtype == value.dtype else converted(value, dtype)
    return tuple(given)


def _unwrapped(op: Operation, arguments: Sequence[Any], promoted: DType) -> DType | None:
    """For a weak integer that may not fit. It wraps only where a result would, as in JAX.

    Beside int16, 32768 becomes a float for a quotient, and stays as it is for a comparison.
    """

    def outline(parameter: Parameter, value: Any) -> Any:
        if not isinstance(value, jax.Array):
            return value
        is_narrowed = is_weak(value) and value.dtype.kind in "iu" and parameter.promotes
        return Outline(value.shape, promoted if is_narrowed else value.dtype)

    try:
        results = as_tuple(Outliner().run(op, tuple(map(outline, op.parameters, arguments))))
    except DependsOnDataError:
        return promoted
    dtypes = [result.dtype for result in results]
    if promoted in dtypes and not op.keeps_dtypes:
        return promoted
    return next((jax.dtypes.canonicalize_dtype(d) for d in dtypes if d.kind not in "biu"), None)


def with_numbers_read(op: Operation, arguments: Sequence[Any]) -> tuple[Any, ...]:
    """A composition may use an attribute as an operand, and it must promote as a number does."""
    return tuple(
        value.item() if is_number(parameter, value) and value.size == 1 else value
        for parameter, value in zip(op.parameters, arguments, strict=True)
    )


def is_number(parameter: Parameter, value: Any) -> bool:
    """Whether it is an array that stands for a `float` or an `int`."""
    return parameter.kind in ("float", "int") and isinstance(value, jax.Array | Outline)


def with_seeds_of_keys(op: Operation, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    if not op.seed_numbers:
        return arguments
    return tuple(_seed_of(a) if n in op.seed_numbers else a for n, a in enumerate(arguments))


def _seed_of(given: Any) -> Any:
    """For `jax.random.key(n)`, it is n."""
    if not isinstance(given, jax.Array):
        return given
    is_typed = jax.numpy.issubdtype(given.dtype, jax.dtypes.prng_key)
    words = jax.random.key_data(given) if is_typed else given
    if words.dtype != np.uint32 or words.ndim != 1 or words.size < 2:
        return words
    with jax.enable_x64():
        return jax.lax.bitcast_convert_type(jax.lax.rev(words[-2:], [0]), np.uint64)


def varying_alike(arrays: Sequence[Any]) -> list[Any]:
    """Inside `shard_map`, each varies along all the axes of the mesh that one of them does."""
    axes = frozenset().union(*(jax.typeof(array).manual_axis_type.varying for array in arrays))
    return [_varying(array, axes) for array in arrays]


def conformed(array: Any, like: Any) -> Any:
    """With exactly the abstract value `like`, whose shape it has. None stands for zeros."""
    if array is None:
        array = jax.numpy.zeros(like.shape, like.dtype)
    array = _varying(converted(array, like.dtype), like.manual_axis_type.varying)
    is_placed = jax.typeof(array).sharding.spec == like.sharding.spec
    return array if is_placed else jax.sharding.reshard(array, like.sharding)


def _varying(array: Any, axes: frozenset[Any]) -> Any:
    missing = axes - jax.typeof(array).manual_axis_type.varying
    return jax.lax.pcast(array, tuple(sorted(missing, key=str)), to="varying") if missing else array
