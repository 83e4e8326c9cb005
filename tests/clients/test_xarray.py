"""xarray objects whose data are tensors."""

import numpy as np
import pytest
import xarray as xr
from client_support import assert_matches

import opweave as ow


def labelled(convert):
    values = np.random.default_rng(0).standard_normal((4, 3))
    values[1, 2] = np.nan
    coordinates = {"time": [10, 20, 30, 40], "place": ["a", "b", "c"]}
    x = xr.DataArray(convert(values), coordinates, ("time", "place"))
    counts = xr.DataArray(convert(np.array([3, 1, 2])), dims="place")
    return {"np": np, "xr": xr, "x": x, "counts": counts}


@pytest.mark.parametrize(
    "expression",
    [
        "2 * x - x.T / counts**2",
        "np.sin(x) + abs(-x)",
        "(x > 0) & (counts != 1)",
        "x[:3] + x[1:]",
        "x.sum()",
        "x.prod('place')",
        "x.mean('time')",
        "x.mean('time', skipna=False)",
        "x.std('time', ddof=1)",
        "x.var()",
        "x.max('place') - x.min()",
        "x.argmax('place')",
        "x.count('time')",
        "x.cumsum('time')",
        "(x > 0).any('time')",
        "counts.sum() + counts.mean() + counts.max()",
        "x.weighted(counts).mean('place')",
        "x.where(x > 0)",
        "x.where(x > 0, -counts)",
        "counts.where(counts > 1)",
        "xr.where(x > 0, x, 0)",
        "x.fillna(0).clip(-1, 1).round(1).astype('float32')",
        "x.sel(place=['c', 'a']).isel(time=[2, 0])",
        "xr.concat([x, x], 'time')",
        "xr.Dataset({'x': x}).mean('time').x",
    ],
)
def test_results_hold_tensors_with_numpys_values(expression):
    result, expected = (eval(expression, labelled(convert)) for convert in (ow.asarray, np.asarray))
    assert result.dims == expected.dims
    assert_matches(result.data, expected.data)


def test_it_prints():
    assert "Tensor(" in repr(labelled(ow.asarray)["x"])
