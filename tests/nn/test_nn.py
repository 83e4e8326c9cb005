"""What no comparison with PyTorch shows: memory, dropout, state, other devices and refusals."""

import re
import sys
from operator import attrgetter

import numpy as np
import pytest

import opweave as ow
from opweave import nn
from opweave._testing.targets import TARGETS
from opweave.codegen.compiler import OWN_SPEC
from opweave.codegen.problems import Report
from opweave.codegen.spec.reader import read_spec
from runtime_support import PEAK, output_of

MEASURE = """
    import opweave as ow
    def total(given): return ow.sum(ow.nn.{name}(*given, **{options}) ** 2)
    def slope(given): return ow.sum(ow.grad(total)(given)[0])
    given = [ow.ones(shape, dtype="float32") for shape in {shapes}]
    ow.grad(ow.grad(lambda x: ow.sum(x * ow.ones((300, 300)) @ ow.eye(300)) ** 2))(1.0)  # It loads.
    before = peak_megabytes()
    {derivative}
    print(peak_megabytes() - before)
"""
GRADIENT = "ow.grad(total)(given)"
FURTHER = "ow.grad(slope)(given), ow.jvp(total, [given], [given]), ow.jvp(slope, [given], [given])"


@pytest.mark.counts_memory
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("name", "shapes", "options", "derivative"),
    [
        # The scores of the first, and the windows of the others, would take about 250 MB.
        ("scaled_dot_product_attention", [(8192, 4)] * 3, {}, GRADIENT),
        ("conv2d", [(1, 520, 520), (1, 1, 16, 16)], {}, GRADIENT),
        ("conv2d", [(1, 160, 160), (16, 1, 64, 64)], {}, GRADIENT),
        ("conv2d", [(2, 520, 520), (2, 1, 11, 11)], {"groups": 2}, FURTHER),
        ("conv2d", [(256, 44, 44), (256, 1, 20, 20)], {"groups": 256}, FURTHER),
    ],
    ids=["attention", "copied", "in place", "depthwise by rows", "depthwise by pixels"],
)
def test_scratch_memory_is_bounded(name, shapes, options, derivative):
    code = MEASURE.format(name=name, shapes=shapes, options=options, derivative=derivative)
    assert int(output_of(PEAK + code)) < 100


@pytest.mark.parametrize("device", TARGETS)
def test_attention_drops_the_same_weights_in_its_gradient(device):
    x, values = ow.zeros((300, 1), device=device), ow.eye(8, device=device)

    def attend(values):
        return nn.scaled_dot_product_attention(x, x[:8], values, dropout_p=0.25, seed=1)

    result, pullback = ow.vjp(attend, values)
    weights = result.to_numpy()
    assert np.unique(weights) == pytest.approx([0, 1 / 8 / 0.75])
    assert np.mean(weights == 0) == pytest.approx(0.25, abs=0.04)
    assert not np.array_equal(weights[:44], weights[256:]), "two slabs drew the same numbers"
    [gradient] = pullback(ow.ones_like(result))
    np.testing.assert_allclose(gradient.to_numpy()[:, 0], weights.sum(0))


def test_dropout_keeps_the_mean():
    dropped = np.asarray(nn.dropout(ow.ones(20_000), 0.2, seed=0))
    assert np.unique(dropped).tolist() == [0, 1.25]
    assert dropped.mean() == pytest.approx(1, abs=0.02)


def test_batch_norm_moves_its_statistics_inside_a_derivative():
    x, mean, variance = ow.asarray([[1.0], [3.0]]), ow.zeros(1), ow.ones(1)
    ow.grad(lambda x: nn.batch_norm(x, mean, variance, training=True, momentum=0.5)[0, 0])(x)
    assert (mean.tolist(), variance.tolist()) == ([1], [1.5])


def test_max_pool_never_chooses_the_padding():
    x = ow.asarray([[-np.inf, -np.inf, 1, np.nan, 5, 5]])
    values, indices = nn.max_pool1d(x, 2, padding=1, return_indices=True)
    np.testing.assert_array_equal(values, [[-np.inf, 1, np.nan, 5]])
    assert indices.tolist() == [[0, 2, 3, 5]]


def test_a_window_of_padding_alone_gives_minus_infinity_and_no_gradient():
    y, pullback = ow.vjp(lambda x: nn.max_pool1d(x, 2, 1, 1, 3), ow.ones((1, 2)))
    assert (y.tolist(), pullback(ow.ones((1, 1)))[0].tolist()) == ([[-np.inf]], [[0, 0]])


def test_the_functions_that_entries_name_exist():
    _, entries = read_spec(OWN_SPEC.read_bytes(), Report())
    named = {name for entry in entries.values() for name in entry.functions}
    assert all(attrgetter(name)(ow).__doc__ for name in named)
    public = {f"nn.{name}" for name, value in vars(nn).items() if callable(value)}
    assert public <= named | entries.keys()


X, IMAGE, LABELS = ow.ones((2, 3)), ow.ones((1, 2, 4, 4)), ow.asarray([0, 1])
REFUSALS = [
    (lambda: nn.cross_entropy(X, ow.asarray([0, -1])), IndexError, "-1 is outside the range"),
    (lambda: nn.nll_loss(X, ow.asarray([0, 3])), IndexError, "3 is outside the range from 0 to 2"),
    (lambda: nn.nll_loss(X, ow.ones(2)), (TypeError, IndexError), "float64"),
    (lambda: nn.embedding(ow.asarray([-1]), X), IndexError, "-1 is outside the range"),
    (lambda: nn.embedding_bag(LABELS, X, ow.asarray([0, 1, 0])), IndexError, "-1 is outside"),
    (lambda: nn.one_hot(LABELS, 1), IndexError, "1 is outside the range from 0 to 0"),
    (lambda: nn.mse_loss(X[:, :1], X[:, 0]), ValueError, "must broadcast to (2, 1)"),
    (lambda: nn.binary_cross_entropy(2 * X, X), ValueError, "outside the range from 0 to 1"),
    (lambda: nn.conv2d(IMAGE, ow.ones((2, 3, 1, 1))), ValueError, "does not fit 2 channel(s)"),
    (lambda: nn.conv2d(IMAGE, ow.ones((2, 2, 5, 1))), ValueError, "is larger than (4, 4)"),
    (lambda: nn.conv2d(IMAGE, IMAGE, padding=-1), ValueError, "padding must be"),
    (lambda: nn.conv2d(IMAGE, IMAGE, None, 2, "same"), ValueError, "with a stride of 1"),
    (lambda: nn.conv2d(IMAGE, IMAGE, stride=(1, 1, 1)), ValueError, "one value or 2"),
    (lambda: nn.conv2d(X, IMAGE), ValueError, "expected channels and 2 more axes"),
    (lambda: nn.max_pool2d(IMAGE, 2, padding=2), ValueError, "half of the kernel"),
    (lambda: nn.max_pool1d(X, 2**40, 1, 2**39), ValueError, "longer than the input"),
    (lambda: nn.avg_pool2d(IMAGE, 5), ValueError, "no window of (5, 5) fits"),
    (lambda: nn.interpolate(IMAGE, 2, 2.0), ValueError, "one of size and scale_factor"),
    (lambda: nn.interpolate(IMAGE, 2, mode="linear"), ValueError, "channels and 1 more axes"),
    (lambda: nn.batch_norm(X, None, None), ValueError, "needs both running_mean and running_var"),
    (lambda: nn.batch_norm(X[:1], None, None, training=True), ValueError, "more than one value"),
    (lambda: nn.scaled_dot_product_attention(X, X, X, X), ValueError, "attn_mask must broadcast"),
    (lambda: nn.ctc_loss(X, LABELS, 3, 2), IndexError, "3 is outside the range from 0 to 2"),
    (lambda: ow.optim.adam(X, X, X, X, 0), ValueError, "step must be at least 1"),
]


@pytest.mark.parametrize(("call", "error", "message"), REFUSALS)
def test_bad_input_gets_a_clear_error(call, error, message):
    with pytest.raises(error, match=re.escape(message)):
        call()


def test_a_probability_at_an_end_has_a_finite_slope():
    p, target = np.float32([1e-40, 0, 1]), np.float32([1, 0, 1])
    slope = ow.grad(lambda p: nn.binary_cross_entropy(p, target, reduction="sum"))(p)
    np.testing.assert_allclose(slope, [-1e12, 0, 0], rtol=1e-6)


def test_norms_keep_a_half_beside_wider_parameters():
    x, ones = ow.ones((2, 3, 3), dtype="bfloat16"), ow.ones(3, dtype="float32")
    for y in (
        nn.batch_norm(x, ones, ones, ones),
        nn.group_norm(x, 1, ones),
        nn.layer_norm(x, 3, ones),
        nn.rms_norm(x, 3, ones),
    ):
        assert y.dtype == ow.bfloat16


def test_the_first_bag_starts_at_0():
    with pytest.raises(IndexError, match="outside the range from 0 to 0"):
        nn.embedding_bag(ow.arange(3), ow.ones((3, 1)), ow.asarray([1, 2]))


def test_a_share_of_0_does_not_hide_nan():
    assert ow.isnan(nn.kl_div(ow.asarray([ow.nan, 1]), ow.asarray([0.0, 1])))
