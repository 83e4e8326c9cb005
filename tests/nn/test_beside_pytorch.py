"""What PyTorch's sample inputs leave out: other options, large calls, halves and the optimizers."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

import opweave as ow
from nn.pytorch_support import GENERATOR, normal, with_gradients

pytestmark = [
    pytest.mark.xdist_group("pytorch"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning:torch"),
]


def share(*shape):
    return torch.rand(shape, dtype=torch.float64, generator=GENERATOR)


LABELS = torch.tensor([[0, 2], [1, -100], [2, 2]])
IDS, PAIR = torch.tensor([3, 0, 3, 1, 1, 3]), (normal(3, 4), normal(3, 4))
BLIND = (share(2, 1, 5, 6) < 0.6) & (torch.arange(5) != 2)[:, None]
ATTENTION = "scaled_dot_product_attention"
CALLS = [
    *((f"{loss}_loss", PAIR, {"weight": share(3, 4)}) for loss in ("mse", "l1", "huber")),
    ("cross_entropy", (normal(3, 3, 2), LABELS), {"weight": share(3), "label_smoothing": 0.2}),
    ("cross_entropy", (normal(2, 3), share(2, 3)), {"weight": share(3), "label_smoothing": 0.2}),
    ("cross_entropy", (normal(3), torch.tensor(1)), {"label_smoothing": 0.1}),
    ("ctc_loss", (normal(6, 2, 4).log_softmax(2), torch.tensor([1, 1, 3]), [6, 4], [3, 0]), {}),
    (
        "ctc_loss",
        (normal(6, 3, 4), torch.tensor([1, 0, 2, 2]), (6, 5, 1), (1, 1, 2)),
        {"blank": 3, "zero_infinity": True},
    ),
    ("ctc_loss", (normal(5, 3), torch.tensor([1, 2]), torch.tensor(5), torch.tensor(2)), {}),
    ("celu", (normal(9), 0.25), {}),
    ("fold", (normal(2, 12, 7), (4, 5), (2, 3)), {"padding": (0, 2), "stride": (3, 1)}),
    ("fold", (normal(4, 9), 4, 2), {}),
    ("embedding", (IDS, normal(4, 2), -1), {"scale_grad_by_freq": True}),
    ("embedding_bag", (IDS, normal(4, 2), torch.tensor([0, 0, 4])), {"mode": "max"}),
    ("pad", (normal(1, 2, 4, 5), (3, -1, 2, 2), "circular"), {}),
    *(
        ("interpolate", (normal(1, 2, 11, 7),), {"mode": mode, "antialias": True} | size)
        for mode in ("bilinear", "bicubic")
        for size in ({"size": (4, 9)}, {"scale_factor": (0.3, 0.75)})
    ),
    *(
        ("interpolate", (normal(1, 1, 49, 6), (14, 41)), {"mode": mode})
        for mode in ("nearest", "nearest-exact", "area")
    ),
    (
        "grid_sample",
        (normal(1, 2, 1, 3), 3 * normal(1, 4, 4, 2), "bicubic", "reflection", True),
        {},
    ),
    (ATTENTION, (normal(2, 3, 5, 4), normal(2, 3, 6, 4), normal(2, 3, 6, 2), BLIND), {}),
    (ATTENTION, (normal(5, 4), normal(6, 4), normal(6, 2), normal(6)), {"scale": 2.0}),
    (ATTENTION, (normal(1, 4, 5, 3), normal(1, 2, 6, 3), normal(1, 2, 6, 3)), {"enable_gqa": True}),
    # These are cut into slabs: of rows, of examples, and along each axis of a convolution.
    (ATTENTION, (normal(1, 300, 2), normal(1, 280, 2), normal(1, 280, 3)), {"is_causal": True}),
    (ATTENTION, (normal(3, 260, 2), normal(1, 3000, 2), normal(3, 3000, 1), normal(260, 1)), {}),
    ("conv1d", (normal(5, 8, 2100), normal(2, 4, 32)), {"groups": 2, "padding": 3}),
    ("conv2d", (normal(1, 2, 18, 4500), normal(1, 2, 16, 16)), {"stride": (2, 1)}),
]


@pytest.mark.parametrize(("name", "arguments", "options"), CALLS, ids=[c[0] for c in CALLS])
def test_values_and_gradients(name, arguments, options):
    found, expected = (with_gradients(getattr(m, name), arguments, options) for m in (ow.nn, F))
    assert_close(found, expected, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize(
    "call",
    [
        lambda nn, x: nn.pixel_shuffle(x, 1),
        lambda nn, x: nn.pad(x, (0, 0)),
        lambda nn, x: nn.interpolate(x, scale_factor=1),
        lambda nn, x: nn.mse_loss(x, torch.zeros_like(x), reduction="sum"),
        lambda nn, x: nn.group_norm(x, 2),
        lambda nn, x: nn.linear(x, x[0, 0], x[0, 0, :, 0]),
    ],
)
def test_views_inside_a_composition_reach_no_result_or_gradient(call):
    x = normal(2, 2, 3, 4).transpose(0, 1).requires_grad_()
    y = call(ow.nn, x)
    cotangent = normal(*y.shape)
    [gradient] = torch.autograd.grad(y, x, cotangent)
    assert_close(gradient, torch.autograd.grad(call(F, x), x, cotangent)[0])
    before = x.detach().clone()
    y.detach().add_(1)
    assert torch.equal(x, before)
    call(ow.nn, x).backward(cotangent)
    x.grad.add_(1)
    assert_close(x.grad, gradient + 1)


@pytest.mark.parametrize(
    "call",
    [lambda x: ow.nn.pixel_shuffle(x, 2), lambda x: ow.split(x, 1)[0], lambda x: ow.pad(x, 0)],
)
def test_leaves_share_no_gradient_with_each_other_or_the_cotangent(call):
    a, b = (normal(2, 4, 1, 1).requires_grad_() for _ in "ab")
    cotangent = torch.ones_like(call(a))
    for _ in range(3):
        (call(a) + call(b * 1)).backward(cotangent)
    assert [x.unique().tolist() for x in (a.grad, b.grad, cotangent)] == [[3], [3], [1]]


def test_reshaped_operands_of_one_sum_get_gradients_of_their_own(tmp_path):
    steps = "reshape(a, (-1,)) + reshape(b, (-1,))"
    entry = f'signature: "(a, b)", dtypes: [float64], doc: Add., compose: "{steps}"'
    (tmp_path / "ops.yaml").write_text(f"version: 1\npackage: flat\nops:\n  total: {{{entry}}}\n")
    a, b = (torch.ones(2, 3, dtype=torch.float64, requires_grad=True) for _ in "ab")
    for _ in range(3):
        ow.load(tmp_path / "ops.yaml").total(a, b).sum().backward()
    assert [x.grad.unique().tolist() for x in (a, b)] == [[3], [3]]


def test_a_reshaped_result_can_be_changed_in_place():
    arguments = normal(2, 4, 3), 2, normal(4), normal(4)
    found, expected = (
        with_gradients(lambda *a, nn=nn: nn.group_norm(*a).relu_(), arguments, {})
        for nn in (ow.nn, F)
    )
    assert_close(found, expected)


@pytest.mark.parametrize("name", ["huber_loss", "smooth_l1_loss", "l1_loss"])
def test_a_nan_in_the_data_reaches_the_gradient(name):
    x = torch.full((3,), 5.0, requires_grad=True)
    getattr(ow.nn, name)(x, torch.tensor([torch.nan, -torch.nan, 0]), reduction="sum").backward()
    assert_close(x.grad, torch.tensor([torch.nan, torch.nan, 1]), equal_nan=True)


def test_losses_of_halves_do_not_overflow_on_the_way():
    x = torch.tensor([300.0, *[0] * 99], dtype=torch.float16)
    assert_close(ow.nn.mse_loss(x, 0), torch.tensor(900, dtype=torch.float16))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {"lr": 0.1}),
        ("SGD", {"lr": 0.1, "momentum": 0.9, "dampening": 0.2, "weight_decay": 0.1}),
        ("SGD", {"lr": 0.1, "momentum": 0.9, "nesterov": True}),
        ("Adam", {}),
        ("Adam", {"lr": 0.1, "weight_decay": 0.1, "eps": 0.01}),
        ("AdamW", {"lr": 0.1}),
        ("RMSprop", {"alpha": 0.9, "weight_decay": 0.1}),
        ("Adagrad", {"lr_decay": 0.1, "weight_decay": 0.1}),
    ],
)
def test_an_optimizer_follows_pytorch_in_place(name, options):
    ours = normal(37)
    theirs, step_once = ours.clone(), getattr(ow.optim, name.lower())
    optimizer = getattr(torch.optim, name)([theirs], **options)
    state = [torch.zeros_like(ours) for _ in range(1 + name.startswith("Adam"))]
    for step in range(1, 20):
        theirs.grad = normal(37)
        optimizer.step()
        given = [None] if (name, step) == ("SGD", 1) else state
        counted = [step] * name.startswith("Ada")
        step_once(ours, theirs.grad, *given, *counted, **options, out=(ours, *state))
    assert_close(ours, theirs, rtol=1e-12, atol=1e-12)


def test_adam_corrects_a_late_step():
    step, beta = 3_000_000_123, 1 - 2.0**-32
    moved, *_ = ow.optim.adam(0.0, 1.0, 0.0, 0.0, step, lr=1, beta1=beta, beta2=0, eps=0)
    assert float(moved) == pytest.approx(-(1 - beta) / (1 - beta**step), rel=1e-6)


def test_a_network_is_one_compiled_graph():
    def network(nn, x, weight, table):
        y = nn.max_pool2d(nn.gelu(nn.conv2d(x, weight, padding="same")), 2).flatten(2)
        attended = nn.scaled_dot_product_attention(y, y, y, is_causal=True)
        return nn.cross_entropy(nn.linear(attended[:, 0], table), torch.tensor([0, 2]))

    arguments = normal(2, 1, 4, 4), normal(3, 1, 3, 3), normal(3, 4)
    compiled = torch.compile(lambda *x: network(ow.nn, *x), fullgraph=True, backend="aot_eager")
    expected = with_gradients(lambda *x: network(F, *x), arguments, {})
    assert_close(with_gradients(compiled, arguments, {}), expected)
