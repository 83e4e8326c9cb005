"""Linear algebra on stacks of matrices: the Array API standard's extension."""

import typing as _t

from . import _core
from ._namespaced import linalg as _ops
from ._namespaced.linalg import *  # noqa: F403

matmul = _core.matmul
matrix_transpose = _core.matrix_transpose
tensordot = _core.tensordot
vecdot = _core.vecdot


def matrix_norm(
    x: _t.Any, /, *, keepdims: bool = False, ord: float | _t.Literal["fro", "nuc"] | None = "fro"
) -> _t.Any:
    """Return a norm of each matrix in the last two axes of `x`.

    It is `vector_norm` over both axes for `ord="fro"`, `nuclear_norm` for `"nuc"`, and
    `operator_norm` for a number.

    >>> matrix_norm(_core.asarray([[3.0, 0.0], [0.0, 4.0]]))
    Tensor(5., dtype=float64)
    """
    if ord is None or ord == "fro":
        return _ops.vector_norm(x, axis=(-2, -1), keepdims=keepdims)
    if ord == "nuc":
        return _ops.nuclear_norm(x, keepdims=keepdims)
    if isinstance(ord, str):
        raise ValueError(f"linalg.matrix_norm: ord must be 'fro', 'nuc' or a number, not {ord!r}")
    return _ops.operator_norm(x, keepdims=keepdims, ord=ord)
