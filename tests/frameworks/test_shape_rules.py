"""The built-in ops' shape rules, on calls that their generated tests do not make."""

import math

import numpy as np
import pytest

import opweave as ow
from opweave._operation import builtins
from opweave._outlines import DependsOnDataError, Outline, Outliner

X = np.ones((2, 3), np.int8)


def outline(value):
    if isinstance(value, list):
        return list(map(outline, value))
    return Outline(value.shape, value.dtype) if hasattr(value, "device") and value.ndim else value


def by_rule(name, *positional, **keywords):
    named = {key: outline(value) for key, value in keywords.items()}
    return Outliner().call(builtins()[name], *map(outline, positional), **named)


@pytest.mark.parametrize(
    ("name", "positional", "keywords"),
    [
        ("arange", (0, 2**60 + 1, 2**60), {}),
        ("arange", (2, 3, math.inf), {}),
        ("arange", (5, 0.5, -2), {}),
        ("arange", (0, 1, 0.1), {}),
        ("arange", (-3,), {}),
        ("arange", (np.float32(3),), {}),
        ("linspace", (0, 1j, 3), {}),
        ("eye", (2,), {}),
        ("concat", ([X, np.uint8(X)],), {"axis": None}),
        ("diff", (X,), {"n": 9, "prepend": 0.5}),
        ("matmul", (np.ones((4, 1, 5, 2)), np.ones((3, 2, 1), np.float32)), {}),
        ("vecdot", (X, np.ones((5, 1, 3), np.float16)), {}),
        ("take_along_axis", (X[:1], np.zeros((4, 2), int)), {}),
        ("isin", (X, 2**70), {}),
        ("reduce_as", (np.uint8(X), X[0]), {}),
        ("clip", (X, -1000, np.ones((4, 1, 1), int)), {}),
        ("clip", (X, 0.5), {}),
        ("sum", (X,), {"axis": 0, "dtype": "float32", "keepdims": True}),
    ],
)
def test_a_rule_gives_what_the_op_returns(name, positional, keywords):
    result = getattr(ow, name)(*positional, **keywords)
    assert by_rule(name, *positional, **keywords) == Outline(result.shape, result.dtype)


@pytest.mark.parametrize(
    ("name", "positional", "keywords"),
    [
        ("arange", (0, 1, 0), {}),
        ("empty", ((-1,),), {}),
        ("reshape", (X, (4, -1)), {}),
        ("reshape", (X, (-1, -1)), {}),
        ("reshape", (X[:0], (0, -1)), {}),
        ("squeeze", (X, 0), {}),
        ("permute_dims", (X, (0, 0)), {}),
        ("broadcast_to", (X, (3,)), {}),
        ("concat", ([X, X.T],), {}),
        ("stack", ([],), {}),
        ("sort", (X,), {"axis": 2}),
        ("arange", (0, np.nan), {}),
        ("arange", (0, np.inf), {}),
        ("flip", (X,), {"axis": (0, 0)}),
        ("roll", (X, 1), {"axis": 2}),
        ("roll", (X, (1, 2, 3)), {"axis": (0, 1)}),
        ("diff", (X,), {"append": X[0]}),
        ("take_along_axis", (X, np.zeros((5, 1), int)), {}),
        ("matmul", (X, X), {}),
        ("tensordot", (X, X), {"axes": -1}),
        ("sum", (X,), {"axis": 2}),
        ("cumulative_sum", (X,), {}),
        ("add", (X, X.T), {}),
    ],
)
def test_a_rule_refuses_shapes_that_the_op_does(name, positional, keywords):
    with pytest.raises(ValueError, match=f"^{name}: "):
        getattr(ow, name)(*positional, **keywords)
    with pytest.raises(ValueError, match=rf"^{name}: |broadcast"):
        by_rule(name, *positional, **keywords)


def test_only_ops_that_read_their_data_lack_a_rule():
    lacking = {name for name, op in builtins().items() if op.form == "native" and not op.shape_rule}
    unique = {f"unique_{what}" for what in ("values", "counts", "inverse", "all")}
    assert lacking == {"asarray", "bincount", "from_dlpack", "nonzero", *unique}
    with pytest.raises(DependsOnDataError, match=r"^repeat: "):
        by_rule("repeat", X, np.ones(6, int))
