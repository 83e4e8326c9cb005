"""matplotlib reads a tensor as it reads the same NumPy array."""

import numpy as np
from matplotlib.figure import Figure

import opweave as ow
from runtime_support import each_device


@each_device
def test_a_matrix_is_read_by_columns(device):
    values = np.random.default_rng(0).random((60, 4))
    x, axes = ow.asarray(values, device=device), Figure().subplots()
    medians = [line.get_ydata()[0] for line in axes.boxplot(x)["medians"]]
    np.testing.assert_allclose(medians, np.median(values, axis=0))
    assert len(axes.violinplot(x)["bodies"]) == len(axes.plot(x)) == 4
    np.testing.assert_array_equal(axes.hist(x)[0], axes.hist(values)[0])
