"""Lists, pandas, xarray and Dask. A NumPy ufunc of the same meaning says what should come back."""

import os
import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import opweave as ow
from runtime_support import output_of

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(4, 6))
FRAME = pd.DataFrame(X, index=[*"abcd"], columns=[*"uvwxyz"])
GRID = xr.DataArray(X, {"day": [1, 2, 3, 4], "place": [*"uvwxyz"]}, name="rain")


@pytest.fixture
def add(odd):
    return lambda x, y, **keywords: odd.affine(x, y, factor=1, **keywords)


def lazy(array, chunks):
    return da.from_array(array, chunks=chunks)


def assert_computes(found, expected):
    """Each must be lazy, know its shape and dtype, and pickle."""
    listed = (each if isinstance(each, tuple) else (each,) for each in (found, expected))
    for result, array in zip(*listed, strict=True):
        assert (type(result), result.shape, result.dtype) == (da.Array, array.shape, array.dtype)
        computed = pickle.loads(pickle.dumps(result)).compute(scheduler="sync")
        np.testing.assert_allclose(computed, array, 1e-12, strict=True)


@pytest.mark.parametrize(
    "operands",
    [([1.0, 2.0], 3), (1.5, (1, 2)), ([[1.0], [2.0]], range(3)), (X.astype("f"), [1.0]), ([], 1.0)],
    ids=range(5),
)
def test_lists_are_numpy_arrays(add, operands):
    result = add(*operands)
    assert type(result) is np.ndarray
    np.testing.assert_array_equal(result, np.add(*operands), strict=True)


def test_lists_beside_tensors_and_in_any_kind_of_op(odd, add):
    assert type(add(ow.ones(2), [1, 2])) is ow.Tensor
    assert ow.grad(lambda x: ow.sum(odd.layer(x, [2.0, 3.0])[0]))(ow.ones(2)).shape == (2,)
    assert odd.pick([[1.0, 2.0], [3.0, 4.0]], [1, 0]).tolist() == [4, 9]
    assert odd.flatten([[1.0], [2.0]]).tolist() == [1, 2]
    assert add([1.0, 2.0], 1, out=(out := np.zeros(2))) is out
    assert out.tolist() == [2, 3]
    with pytest.raises(ValueError, match="affine: argument 'shift' is no array"):
        add(X, [[1.0], [1.0, 2.0]])
    with pytest.raises(ValueError, match="masked elements"):
        add([np.ma.array([1.0, 2.0], mask=[True, False])], 1)


PANDAS = {
    "a number": (FRAME.u.astype("float32"), 1.5),
    "aligned": (FRAME.u, FRAME.v.iloc[:0:-1]),
    "second": (X[:, 0], FRAME.u),
    "a list": (FRAME.u, [1, 2, 3, 4]),
    "nullable": (pd.Series([1.0, None], dtype="Float64"), 2),
    "sparse": (pd.Series([1.0, 0.0], dtype=pd.SparseDtype(float, 0.0)), 2),
    "mixed columns": (FRAME.astype({"v": "float32", "w": "Float64"}), 1),
    "frames": (FRAME, FRAME.iloc[1:, ::-1]),
    "a row": (FRAME, X[0]),
}


@pytest.mark.parametrize("operands", PANDAS.values(), ids=PANDAS)
def test_pandas(add, operands):
    expected = np.add(*operands)
    check = pd.testing.assert_series_equal if expected.ndim == 1 else pd.testing.assert_frame_equal
    check(add(*operands), expected)


XARRAY = {
    "a number": (GRID.astype("float32"), 1.5),
    "by name": (GRID, GRID.T.isel(day=[2, 0])),
    "outer": (GRID.isel(day=0, drop=True), GRID.isel(place=0, drop=True)),
    "second": (X[0], GRID),
    "a dataset": (xr.Dataset({"a": GRID, "b": GRID.sum("day")}), GRID[1:]),
}


@pytest.mark.parametrize("operands", XARRAY.values(), ids=XARRAY)
def test_xarray(add, operands):
    xr.testing.assert_identical(add(*operands), np.add(*operands))


def test_what_a_labelled_array_holds(add):
    pd.testing.assert_series_equal(add(ow.ones(4), FRAME.u), 1 + FRAME.u)
    assert_computes(add(GRID.chunk(day=2), GRID).data, 2 * X)
    assert type(add(GRID.copy(data=ow.asarray(X)), 1).data) is ow.Tensor


def test_out(add):
    series, array, chunked = FRAME.u * 0, np.zeros_like(X), da.zeros_like(X)
    pd.testing.assert_series_equal(add(FRAME.u, 1, out=series), FRAME.u + 1)
    assert add(lazy(X, 2), 1, out=chunked) is chunked
    assert add(GRID, 1, out=array).dims == GRID.dims
    pd.testing.assert_series_equal(series, FRAME.u + 1)
    assert_computes(chunked, X + 1)
    np.testing.assert_array_equal(array, X + 1)
    with pytest.raises(TypeError, match="only an elementwise op with one output takes `out`"):
        ow.softmax(lazy(X, -1), out=chunked)


def test_elementwise_compositions_and_several_outputs(odd):
    expected = odd.both_ways(X, X[::-1])
    for result, array in zip(odd.both_ways(FRAME, X[::-1]), expected, strict=True):
        pd.testing.assert_frame_equal(result, pd.DataFrame(array, FRAME.index, FRAME.columns))
    for result, array in zip(odd.both_ways(GRID, X[::-1]), expected, strict=True):
        xr.testing.assert_identical(result, GRID.copy(data=array))
    assert_computes(odd.both_ways(lazy(X, 3), lazy(X[::-1], 2)), expected)


def test_built_in_ops_take_them_too():
    pd.testing.assert_series_equal(ow.add(FRAME.u, 1), FRAME.u + 1)
    xr.testing.assert_identical(ow.maximum(0, GRID), np.maximum(0, GRID))
    assert type(ow.asarray(FRAME.u)) is ow.Tensor


@pytest.mark.parametrize("labelled", [FRAME, FRAME.u, GRID], ids=lambda x: type(x).__name__)
@pytest.mark.parametrize("name", ["running", "flatten", "dither", "distinct"])
def test_labels_are_refused_unless_the_op_is_elementwise(odd, name, labelled):
    with pytest.raises(TypeError, match=f"{name}: it is not elementwise"):
        getattr(odd, name)(labelled)


def test_the_advice_for_xarray_works(odd):
    dims = {"input_core_dims": [["day"]], "output_core_dims": [["day"]]}
    result = xr.apply_ufunc(odd.running, GRID.chunk(place=2), dask="allowed", **dims)
    assert_computes(result.data, odd.running(X.T))


@pytest.mark.parametrize("other", [FRAME, GRID, lazy(X, 2)], ids=lambda x: type(x).__name__)
def test_masked_arrays_are_still_refused(add, other):
    with pytest.raises(TypeError, match=r"affine: argument 'shift'.*MaskedArray"):
        add(other, np.ma.masked_less(X, 0))


def test_mixes_that_a_ufunc_refuses(add):
    with pytest.raises(TypeError, match=r"cannot mix pandas\.Series and xarray\.DataArray"):
        add(FRAME.u, GRID[:, 0])


def test_dask_is_elementwise_on_any_chunks(add):
    def never(chunk):
        raise AssertionError("it was computed")

    assert add(lazy(X, 2).map_blocks(never, meta=X), 1).shape == X.shape
    assert_computes(add(lazy(X, (3, 2)), lazy(X[0], 4)), X + X[0])
    assert_computes(add(1.5, lazy(X.astype("f"), 2)), 1.5 + X.astype("f"))
    row = lazy(X[0], 2)
    assert add(row[row > 0], 1).compute().tolist() == (X[0][X[0] > 0] + 1).tolist()
    assert add(row, 1).name == add(row, 1).name != add(row, 2).name
    with pytest.raises(TypeError, match="affine: dtype complex128"):
        add(row, 1j)


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize(
    ("axis", "chunks", "weights"),
    [(-1, (2, 1, -1), (3, 4)), (0, (-1, 3, 4), (6,)), ((2, 0), (-1, 2, -1), (2, 4)), (None, -1, 5)],
)
def test_dask_along_rows(odd, axis, chunks, weights, keepdims):
    x, weight = RANDOM.normal(size=(3, 4, 6)), RANDOM.normal(size=weights)
    found = odd.weigh(lazy(x, chunks), lazy(weight, 1), axis=axis, keepdims=keepdims)
    assert_computes(found, odd.weigh(x, weight, axis=axis, keepdims=keepdims))


def test_dask_with_rows_that_grow_broadcast_or_are_empty(odd):
    settings = {"axis": 0, "include_initial": True}
    assert_computes(odd.running(lazy(X, (-1, 2)), **settings), odd.running(X, **settings))
    assert_computes(ow.sum(da.ones((4, 0), chunks=2), axis=1), np.zeros(4))
    expected = np.asarray(ow.rms_norm(X, X[0], axis=0))
    assert_computes(ow.rms_norm(lazy(X, (-1, 2)), X[0], axis=0), expected)


def test_dask_with_an_indexed_op():
    x, rows, values = RANDOM.normal(size=(5, 4, 6)), np.array([3, 0, 3]), X[:3]
    add_rows = ow.primitives.add_rows
    expected = np.asarray(add_rows(x, rows, values))
    assert_computes(add_rows(lazy(x, (2, -1, -1)), rows, lazy(values, -1)), expected)
    with pytest.raises(ValueError, match="axis -2 of 'x' must be in one chunk, not 2"):
        add_rows(lazy(x, (-1, 2, -1)), rows, values)


def test_dask_refuses_what_chunks_would_get_wrong(odd):
    with pytest.raises(ValueError, match=r"axis -1 of 'x' .* call rechunk\(\{-1: -1\}\)"):
        odd.running(lazy(X, 2))
    whole = lazy(X[0], -1)
    with pytest.raises(ValueError, match="no known length"):
        odd.running(whole[whole > 0])
    for op in odd.dither, odd.flatten, odd.distinct, ow.sort:
        with pytest.raises(TypeError, match="cannot be computed by chunks"):
            op(lazy(X, 2))


def test_no_library_is_imported_for_a_list(odd):
    code = f"""
import pickle, sys
pickle.loads({pickle.dumps(odd.affine)!r})([1.0])
print([name for name in ("pandas", "xarray", "dask") if name in sys.modules])
"""
    assert output_of(code, OPWEAVE_CACHE_DIR=os.environ.get("OPWEAVE_CACHE_DIR", "")) == "[]"
