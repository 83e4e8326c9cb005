"""Each way that a convolution is computed, beside PyTorch."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

import opweave as ow
from nn.pytorch_support import normal, with_gradients
from opweave._testing.targets import ISAS, running_on
from runtime_support import on_threads

pytestmark = pytest.mark.xdist_group("pytorch")

# With enough channels and windows to be multiplied in place. They end in parts of every tile.
IN_PLACE = [
    ("conv1d", (2, 16, 131), (17, 16, 3), {}),
    ("conv1d", (1, 16, 9001), (16, 16, 2), {"stride": 2}),
    ("conv1d", (3, 17, 90), (16, 17, 1), {}),
    ("conv2d", (1, 67, 17, 18), (83, 67, 3, 2), {"padding": 1}),
    ("conv2d", (3, 34, 21, 23), (50, 17, 2, 3), {"stride": (2, 1), "dilation": 2, "groups": 2}),
    ("conv2d", (5, 3, 32, 32), (48, 3, 4, 4), {"stride": 4}),
    ("conv2d", (1, 400, 1, 1), (131, 400, 1, 1), {}),
    ("conv3d", (2, 16, 5, 6, 11), (32, 16, 2, 1, 3), {"stride": (1, 1, 2), "padding": 1}),
    ("conv_transpose2d", (2, 32, 11, 12), (32, 19, 3, 3), {"stride": 2, "groups": 2}),
]


def whole_numbers(*shape):
    """Their sums of products are exact in float32, in any order."""
    return (2 * normal(*shape)).round()


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize(("name", "image", "weight", "options"), IN_PLACE)
def test_windows_are_multiplied_in_place(name, image, weight, options, dtype, isa):
    arguments = whole_numbers(*image).to(dtype), whole_numbers(*weight).to(dtype)
    with running_on(isa):
        found = with_gradients(getattr(ow.nn, name), arguments, options)
    assert_close(found, with_gradients(getattr(F, name), arguments, options), rtol=0, atol=0)


def unaligned(x):
    shifted = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    shifted[...] = x
    return shifted


LAYOUTS = {
    "columns first": np.asfortranarray,
    "backwards": lambda x: np.flip(np.flip(x).copy()),
    "spread": lambda x: x.repeat(2, -1)[..., ::2],
    "unaligned": unaligned,
    "halves": lambda x: x.astype(np.float16),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_operands_in_place_can_lie_anyhow(layout):
    shapes = (2, 16, 13, 14), (25, 16, 2, 3), (2, 25, 12, 12)
    arrays = [whole_numbers(*shape).float().numpy() for shape in shapes]

    def products(x, weight, y):
        steps = (1, 1), (1, 1), 1
        return (
            ow.primitives.convolve(x, weight, *steps),
            ow.primitives.convolve_transposed(y, weight, x.shape[2:], *steps),
            ow.primitives.convolve_filters(x, y, weight.shape[2:], *steps),
        )

    laid_out = [LAYOUTS[layout](array) for array in arrays]
    for found, expected in zip(products(*laid_out), products(*arrays), strict=True):
        np.testing.assert_array_equal(found, np.asarray(expected).astype(laid_out[0].dtype))


@pytest.mark.parametrize("channels", [3, 16])
@pytest.mark.parametrize("threads", [2, 3, 7])
@pytest.mark.parametrize("examples", [1, 6, 25])
def test_threads_share_a_convolution_by_examples_or_by_rows(threads, examples, channels):
    image = normal(examples, 2 * channels, 96 // min(examples, 4), 50)
    arguments = image, normal(2 * channels + 2, channels, 3, 3)
    with on_threads(threads):
        found = with_gradients(ow.nn.conv2d, arguments, {"groups": 2, "padding": 1})
    assert_close(found, with_gradients(F.conv2d, arguments, {"groups": 2, "padding": 1}))


@pytest.mark.parametrize("stride", [1, 2, 3])
@pytest.mark.parametrize("channels", [5, 37])
@pytest.mark.parametrize(
    ("name", "lengths", "kernel"),
    [
        ("conv1d", (700,), (4,)),
        ("conv1d", (2,), (4,)),
        ("conv2d", (19, 45), (3, 3)),
        ("conv2d", (5, 300), (7, 2)),
        ("conv2d", (7, 6), (5, 5)),
    ],
)
def test_a_depthwise_convolution(name, lengths, kernel, channels, stride):
    arguments = normal(3, channels, *lengths), normal(channels, 1, *kernel), normal(channels)
    strides = (1, stride) if kernel == (7, 2) else stride
    settings = {"groups": channels, "padding": 1, "stride": strides}
    found = with_gradients(getattr(ow.nn, name), arguments, settings)
    assert_close(found, with_gradients(getattr(F, name), arguments, settings))
