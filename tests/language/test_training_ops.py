"""The example pack for training against PyTorch."""

from functools import partial

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import opweave as ow

pytestmark = [
    pytest.mark.xdist_group("language"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning:torch"),
]


def leaves(*shapes):
    generator = torch.Generator().manual_seed(0)
    made = (torch.randn(shape, generator=generator, dtype=torch.float64) for shape in shapes)
    return [tensor.requires_grad_() for tensor in made]


def with_gradients(function, operands):
    operands = [operand.detach().requires_grad_() for operand in operands]
    result = function(*operands)
    result.backward(torch.arange(result.numel()).reshape(result.shape).double().cos())
    return [result, *(operand.grad for operand in operands)]


def compiled(function):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend="aot_eager")


BLOCK = (5, 37), (5, 37), (37,), (37,)


@pytest.mark.parametrize("p", [0, 0.3, 1])
def test_dropout(training_ops, p):
    kept = torch.from_dlpack(ow.random.uniform(BLOCK[0], seed=7)) >= p

    def plain(x, residual, weight, bias):
        dropped = x * kept / (1 - p or 1)
        return functional.layer_norm(dropped + residual, (37,), weight, bias)

    ours = partial(training_ops.dropout_add_layer_norm, p=p, seed=7)
    assert_close(with_gradients(ours, leaves(*BLOCK)), with_gradients(plain, leaves(*BLOCK)))


WRAPPERS = {
    "eager": lambda function: function,
    "reentrant checkpoint": lambda function: partial(checkpoint, function, use_reentrant=True),
    "checkpoint": lambda function: partial(checkpoint, function, use_reentrant=False),
    "compiled": compiled,
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_dropout_follows_pytorchs_generator(training_ops, wrapper):
    def twice(x, *others):
        op = training_ops.dropout_add_layer_norm
        return op(x, *others, p=0.5) * op(x, *others, p=0.5).exp()

    def plain(x, residual, weight, bias):
        def once():
            seed = torch.randint(2**63 - 1, ()).item()
            kept = torch.from_dlpack(ow.random.uniform(x.shape, seed=seed)) >= 0.5
            return functional.layer_norm(2 * x * kept + residual, (37,), weight, bias)

        return once() * once().exp()

    def two_steps(function):
        torch.manual_seed(3)
        return [with_gradients(function, leaves(*BLOCK)) for _ in range(2)]

    first, second = two_steps(WRAPPERS[wrapper](twice))
    assert_close([first, second], two_steps(plain))
    assert not torch.equal(first[0], second[0])


def test_dropout_saves_no_mask(training_ops):
    saved, operands = [], leaves(*BLOCK)
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x):
        training_ops.dropout_add_layer_norm(*operands)
    assert [x.data_ptr() for x in saved if x.numel() > 1] == [x.data_ptr() for x in operands]


def test_dropout_needs_a_probability(training_ops):
    with pytest.raises(ValueError, match="p must be a probability"):
        training_ops.dropout_add_layer_norm(*leaves(*BLOCK), p=1.5)


@pytest.mark.parametrize("wrapper", ["eager", "compiled"])
@pytest.mark.parametrize("training", [True, False])
def test_batch_norm_keeps_its_statistics_in_place(training_ops, training, wrapper):
    def ours(mean, var, x, weight, bias):
        settings = {"axis": (0, 2, 3), "training": training, "out": (None, mean, var)}
        return training_ops.batch_norm(x, weight, bias, mean, var, **settings)[0]

    def plain(mean, var, x, weight, bias):
        return functional.batch_norm(x, mean, var, weight, bias, training)

    def two_steps(function):
        statistics = torch.linspace(-1, 1, 3).double(), torch.linspace(1, 2, 3).double()
        operands = leaves((4, 3, 5, 7), (3,), (3,))
        steps = [with_gradients(partial(function, *statistics), operands) for _ in range(2)]
        assert not any(each.requires_grad for each in statistics)
        return steps, statistics

    assert_close(two_steps(WRAPPERS[wrapper](ours)), two_steps(plain))


def test_an_output_with_a_gradient_is_refused_in_out(training_ops):
    x, y, mean, var = leaves((4, 3), (4, 3), (3,), (3,))
    y, before = y.detach(), mean.detach().clone()
    with pytest.raises(RuntimeError, match="cannot follow `out=`; only an output"):
        training_ops.batch_norm(x, 1, 0, 0, 1, out=(y, mean.detach(), None))
    with pytest.raises(RuntimeError, match="cannot follow `out=`; only an output"):
        training_ops.batch_norm(x, 1, 0, 0, var, out=(None, mean.detach(), y[0]))
    with pytest.raises(RuntimeError, match="`out=`, which requires grad"):
        training_ops.batch_norm(x, 1, 0, mean, 1, out=(None, mean, None))
    assert torch.equal(mean, before)


def test_the_teacher_gets_no_gradient(training_ops):
    def plain(student, teacher):
        logs = (functional.log_softmax(x / 3, -1) for x in (student, teacher.detach()))
        return 9 * functional.kl_div(*logs, reduction="none", log_target=True).sum(-1)

    ours, operands = partial(training_ops.distillation_loss, temperature=3), leaves(*BLOCK[:2])
    *found, for_teacher = with_gradients(ours, operands)
    assert_close(found, with_gradients(plain, operands)[:2])
    assert for_teacher is None or not for_teacher.any()


@pytest.mark.parametrize("axis", [0, -1, (0, 1)])
@pytest.mark.parametrize("p", [1, 2, 3.5, 0.5, torch.inf])
def test_norm(training_ops, p, axis):
    ours = partial(training_ops.norm, p=p, axis=axis)
    plain = partial(torch.linalg.vector_norm, ord=p, dim=axis)
    assert_close(with_gradients(ours, leaves((5, 37))), with_gradients(plain, leaves((5, 37))))


def test_the_norm_of_zeros_has_pytorchs_gradient(training_ops):
    for p in 1, 2, 3.5, torch.inf:
        ours, plain = partial(training_ops.norm, p=p), partial(torch.linalg.vector_norm, ord=p)
        zeros = [torch.zeros(3, dtype=torch.float64)]
        assert_close(with_gradients(ours, zeros), with_gradients(plain, zeros))


def test_the_compiled_backward_pass_has_the_state_as_it_was(language):
    """Inductor, unlike the eager back ends, drops a plain copy."""
    torch.compiler.reset()
    step = torch.compile(lambda x, s: language.remembering(x, s, out=(None, s))[0], fullgraph=True)
    x, state = torch.ones(3, requires_grad=True), torch.ones(3)
    (step(x, state) + step(x, state)).sum().backward()
    assert x.grad.tolist() == state.tolist() == [3, 3, 3]
