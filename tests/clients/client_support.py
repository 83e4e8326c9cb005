"""What the tests of other libraries share."""

import numpy as np

import opweave as ow


def assert_matches(result, expected):
    """Require a Tensor with the shape, dtype and values that the library gives for NumPy arrays."""
    assert isinstance(result, ow.Tensor), type(result)
    tolerance = 1e-5 if result.dtype == np.float32 else 1e-11
    np.testing.assert_allclose(
        np.asarray(result), np.asarray(expected), tolerance, tolerance / 10, strict=True
    )
