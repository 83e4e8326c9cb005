"""A pack's ops as torch.library has them, and under torch.compile."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from test_pytorch import random
from torch._subclasses import FakeTensorMode
from torch.testing import assert_close

import opweave as ow

pytestmark = [
    pytest.mark.xdist_group("pytorch"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning:torch"),
]


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend="aot_eager", **options)


def with_gradients(function, *inputs):
    results = function(*inputs)
    total = sum(result.square().sum() for result in results if result.requires_grad)
    return results, torch.autograd.grad(total, inputs)


# opcheck itself reads .grad of a call's result.
@pytest.mark.filterwarnings("ignore:The .grad attribute of a Tensor that is not a leaf")
def test_opcheck(odd):
    x, ops = random(3, 2).detach().T.requires_grad_(), torch.ops.odd_ops
    torch.library.opcheck(ops.weigh.default, (x, random(3)), {"axis": 0, "keepdims": True})
    torch.library.opcheck(ops.layer.default, (x, random(3)))


LAYOUTS = [
    lambda: torch.ones(2, 3, 4),
    lambda: torch.ones(4, 2, 3).permute(1, 2, 0),
    lambda: torch.ones(4, 6, 2).permute(2, 1, 0)[:, ::2],
    lambda: torch.ones(4, 3).T.expand(2, 3, 4),
    lambda: torch.ones(4, 3).T,
    lambda: torch.ones(0, 1, 4),
    lambda: torch.ones(()),
]


def test_fake_results_are_like_real_ones(odd):
    def facts(call, *arguments, **keywords):
        results = call(*arguments, **keywords)
        return [
            (r.shape, r.dtype, [s for s, n in zip(r.stride(), r.shape, strict=True) if n > 1])
            for r in (results if isinstance(results, tuple) else [results])
            if r.numel()
        ]

    def check(op, *tensors, **keywords):
        with FakeTensorMode() as mode:
            fake = facts(op, *map(mode.from_tensor, tensors), **keywords)
        assert fake == facts(op, *tensors, **keywords)

    tensors = [layout() for layout in LAYOUTS]
    for x in tensors:
        for other in tensors[:5] if x.numel() else ():
            check(odd.affine, x, other)
        check(odd.running, x.to(torch.float64), include_initial=True)
        check(odd.running, x.to(torch.float64))
        check(odd.flatten, x)
        for axis in (-1, (1, 0), ()) if x.numel() > 1 else ():
            for keepdims in False, True:
                check(odd.weigh, x, torch.ones(5, 1, 1, 1), axis=axis, keepdims=keepdims)
                check(odd.weigh, x, torch.ones(()).double(), axis=axis, keepdims=keepdims)


def test_every_kind_of_argument_and_op(odd):
    def model(x, w):
        y = odd.affine(x, 0.1, keep=x > -1, factor=3)
        y, total = odd.layer(odd.affine(np.float32(2), y), w)
        written = odd.affine(x.detach(), out=torch.empty_like(x))
        return odd.flatten(y) + 1, odd.halve(total), *odd.weigh(x, 2, axis=(0, 1)), written

    inputs = random(2, 3), random(3)
    assert_close(with_gradients(compiled(model), *inputs), with_gradients(model, *inputs))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_types(fused, dtype):
    def model(x, w):
        y, s = fused.add_rms_norm(x, 0.1, w)
        return (fused.swiglu(y, s),)

    inputs = random(2, 3, dtype=dtype), random(3, dtype=dtype)
    assert_close(with_gradients(compiled(model), *inputs), with_gradients(model, *inputs))


def test_dynamic_shapes_need_one_graph(fused, odd):
    def model(x, w):
        y, s = fused.add_rms_norm(x, x.shape[0], w, eps=0.5)
        return fused.cross_entropy(y, s.argmax(-1)), odd.running(s.T, include_initial=True)

    dynamic = compiled(model, dynamic=True)
    for stance, rows, columns in ("default", 2, 3), ("fail_on_recompile", 7, 5):
        inputs = random(rows, columns), random(columns)
        with torch.compiler.set_stance(stance):
            assert_close(with_gradients(dynamic, *inputs), with_gradients(model, *inputs))


def test_an_op_with_no_gradient_raises_only_if_one_is_needed(fused):
    model, x = compiled(lambda x: (2 * x, fused.quantize(x)[1])), random(3)
    model(x)[0].sum().backward()
    assert x.grad.tolist() == [2] * 3
    with pytest.raises(NotImplementedError, match="quantize has no gradient"):
        model(x)[1].backward()


@pytest.mark.parametrize("name", ["distinct", "distinct_counts"])
def test_a_shape_that_depends_on_the_data_is_refused(odd, name):
    op, x = getattr(odd, name), torch.tensor([[3.0, 1.0, 3.0]])
    with pytest.raises(NotImplementedError, match="depends on the data"):
        op(x.to("meta"))
    with pytest.raises(RuntimeError, match="depends on the data"):
        compiled(lambda x: op(x))(x)


def test_an_op_that_breaks_the_graph_runs_eagerly(odd):
    torch.compiler.reset()
    count = torch.compile(lambda op, x: op(x).shape[0], backend="aot_eager")
    assert count(odd.distinct, torch.tensor([3.0, 1.0, 3.0])) == 2
    with pytest.raises(RuntimeError, match="safe_root: dtype int64 is not supported"):
        count(odd.safe_root, torch.tensor([1]))


def test_native_calls_have_their_own_shapes(odd):
    x, rows = random(1, 3), torch.tensor([0, 0])
    result = compiled(lambda x, rows: odd.ranked_rows(x, rows).flatten())(x, rows)
    expected = (x[rows].sort().values @ x.T).flatten()
    assert_close(*((r, torch.autograd.grad(r.sum(), x)) for r in (result, expected)))


def test_built_in_ops():
    def model(x, w):
        y = ow.softmax(ow.matmul(x, w), axis=0) * ow.random.bernoulli(x[:, :1] * 0 + 0.5, seed=1)
        first, second = ow.unstack(ow.concat([y, ow.astype(x, ow.float64)], axis=1))
        return ow.add(first, 2), ow.sum(second, dtype=torch.float32), *ow.broadcast_arrays(x, x[0])

    inputs = random(2, 3), random(3, 4)
    assert_close(with_gradients(compiled(model), *inputs), with_gradients(model, *inputs))


def test_a_built_in_op_that_cannot_be_in_a_graph_runs_eagerly():
    def model(x):
        return ow.unique_counts(x + 1).counts, ow.sum(np.arange(4))

    torch.compiler.reset()
    counts, total = torch.compile(model, backend="aot_eager")(torch.tensor([3.0, 1, 3]))
    assert_close(counts, torch.tensor([1, 2]))
    assert (type(total), total.item()) == (type(ow.sum(np.arange(4))), 6)


def test_a_float_that_changes_is_not_compiled_again(fused, odd):
    def model(x, rate):
        y, _ = fused.add_rms_norm(x, rate, 1, eps=rate)
        return (odd.affine(y, factor=rate / 2),)

    run, x = compiled(model), random(2, 3)
    for step in range(1, 5):
        with torch.compiler.set_stance("default" if step < 3 else "fail_on_recompile"):
            ours, eager = (with_gradients(partial(f, rate=0.1 * step), x) for f in (run, model))
        assert_close(ours, eager, rtol=1e-13, atol=1e-13)
    rate = torch.tensor(0.25)
    assert_close(run(x, rate), model(x, rate))


def test_an_exported_program_outlasts_the_build(tmp_path):
    def write(formula):
        (tmp_path / "ops.yaml").write_text(f"""
            version: 1
            package: exported
            ops:
              f: {{signature: (x), dtypes: [float64], formula: {formula}, doc: Edited.}}
        """)

    class Model(torch.nn.Module):
        def forward(self, x):
            return ow.cumulative_sum(pack.f(x))

    write("2 * x")
    pack, shapes = ow.load(tmp_path / "ops.yaml"), [{0: torch.export.Dim.DYNAMIC}]
    program = torch.export.export(Model(), (torch.ones(2).double(),), dynamic_shapes=shapes)
    assert "opweave_build" not in str(program.graph)
    torch.export.save(program, tmp_path / "model.pt2")
    write("3 * x")
    code = """if True:
        import opweave
        opweave.load("ops.yaml")
        import torch
        x = torch.ones(3).double().requires_grad_()
        result = torch.export.load("model.pt2").module()(x)
        assert result.tolist() == [3, 6, 9]
        assert torch.autograd.grad(result.sum(), x)[0].tolist() == [9, 6, 3]
    """
    subprocess.run([sys.executable, "-c", code], check=True, timeout=600, cwd=tmp_path)
    # As in a program that an earlier opweave saved.
    assert torch.ops.exported.f(torch.ones(1).double(), opweave_build="gone").tolist() == [2]


def test_an_edited_pack_replaces_the_old_one(tmp_path):
    def load(formula, signature, scaled):
        (tmp_path / "ops.yaml").write_text(f"""
            version: 1
            package: edited
            ops:
              f: {{signature: (x), dtypes: [float64], formula: {formula}, doc: Edited.}}
              g: {{signature: "{signature}", dtypes: [float64], compose: {scaled}, doc: Edited.}}
        """)
        return ow.load(tmp_path / "ops.yaml")

    x, model = torch.ones(2).double().requires_grad_(), compiled(lambda pack, x: (pack.g(x),))
    first, second = load("2 * x", "(x)", "f(x)"), load("sum(3 * x)", "(x, k: int = 2)", "k * f(x)")
    assert (torch.ops.edited.f(x).tolist(), torch.ops.edited.g.v2(x).tolist()) == (6, 12)
    for pack, value, slope in (first, [2, 2], 8), (second, 12, 144):
        [result], [gradient] = with_gradients(lambda x, pack=pack: model(pack, x), x)
        assert (result.tolist(), gradient.tolist()) == (value, [slope] * 2)
    load("2 * x", "(x)", "f(x)")
    assert torch.ops.edited.f(x).tolist() == [2, 2]


def test_inductor_as_the_very_first_call(fused):
    spec = Path(__file__).parents[2] / "examples" / "fused_ops" / "ops.yaml"
    code = f"""if True:
        import sys
        import numpy, opweave
        pack = opweave.load({str(spec)!r})
        pack.swiglu(numpy.ones(2), numpy.float32(1))
        opweave.vjp(pack.swiglu, numpy.ones(2), 1)[1](numpy.ones(2))
        assert not {{"torch", "jax", "cupy"}} & set(sys.modules)

        import torch
        def model(x, w):
            y, s = pack.add_rms_norm(x.T, 1.0, w)
            return opweave.tanh(pack.swiglu(y, s))
        inputs = [torch.randn(shape, requires_grad=True) for shape in ((5, 3), (5,))]
        results = [f(*inputs) for f in (torch.compile(model, fullgraph=True), model)]
        ours, eager = ((r, r.stride(), torch.autograd.grad(r, inputs, r)) for r in results)
        torch.testing.assert_close(ours, eager)
    """
    subprocess.run([sys.executable, "-c", code], check=True, timeout=600)
