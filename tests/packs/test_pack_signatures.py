"""A pack's signatures, compositions and shape rules can say what the built-in ops' can."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import opweave as ow

pytestmark = [
    pytest.mark.xdist_group("pytorch"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning:torch"),
]
FOLDER = Path(__file__).parent / "signatures"
X = np.arange(6).reshape(2, 3)
ORDER = np.array([1, 2, 0])

# A call on arrays that `a` makes, and its results.
CALLS = {
    "list": (lambda ops, a: ops.join([a(X), a(X / 2)], axis=1), np.concat([X, X / 2], 1)),
    "variadic": (lambda ops, a: ops.layers(a(X), a(-X)), np.stack([X, -X], -1)),
    "made list": (lambda ops, a: ops.twice(a(X / 1)), np.concat([X / 1, -X], None)),
    "word": (lambda ops, a: ops.place(a(X[0]), a(X[0]), side="right"), X[0] + 1),
    "optional tensor": (
        lambda ops, a: ops.place(a(ORDER[ORDER] * 2), 3, sorter=a(ORDER)),
        np.array(2),
    ),
    "count of axes": (lambda ops, a: ops.contract(a(X), a(X.T)), X @ X.T),
    "pairs of axes": (lambda ops, a: ops.contract(a(X), a(X), axes=([0], [0])), X.T @ X),
    "count": (lambda ops, a: ops.stretch(a(X), 2, axis=1), X[::-1].repeat(2, 1)),
    "limit": (lambda ops, a: ops.cap(a(np.int8(X)), 300), np.int8(X)),
    "wider limit": (
        lambda ops, a: ops.cap(a(np.int8(X)), a(X * -100)),
        np.int8(np.maximum(X * -100, -128)),
    ),
    "called limit": (lambda ops, a: ops.capped(a(np.int8(X)), a(X * 100)), np.int8(X)),
    "outputs": (lambda ops, a: ops.halves(a(X + 2**32)), (np.uint32(X), np.ones((2, 3), np.int32))),
    "any outputs": (lambda ops, a: ops.flat(a(X), a(X[0]), order="reversed"), (X[0], X.ravel())),
    "exact": (lambda ops, a: ops.widths(a(np.int8(X)), a(X)), np.array([1, 8])),
    "absent operand": (lambda ops, a: ops.widths(a(X)), np.array([8, 0])),
}
DATA_DEPENDENT = {
    "counts": (lambda ops, a: ops.stretch(a(X[0]), a(ORDER)), np.array([2, 1, 1])),
    "defaults": (lambda ops, a: ops.echo(a(X), 3), np.array([3, 2, 1, 7, 0])),
    "no defaults": (
        lambda ops, a: ops.echo(
            a(X), a(np.int8(ORDER)), ((4, 5), (6, 7)), None, value=8, device="cpu"
        ),
        np.array([1, 2, 0, 4, 5, 6, 7, -9, 8, 1]),
    ),
}


@pytest.fixture(scope="module")
def ops():
    return ow.load(FOLDER)


def paired(results, expected):
    assert isinstance(results, tuple) == isinstance(expected, tuple)
    return (
        zip(results, expected, strict=True) if isinstance(results, tuple) else [(results, expected)]
    )


def assert_same(results, expected, kind):
    for result, array in paired(results, expected):
        assert type(result) is kind
        np.testing.assert_array_equal(np.asarray(result), array, strict=True)


@pytest.mark.parametrize("name", CALLS | DATA_DEPENDENT)
@pytest.mark.parametrize("make", [np.array, ow.asarray, torch.tensor])
def test_each_kind_of_array(ops, make, name):
    call, expected = (CALLS | DATA_DEPENDENT)[name]
    assert_same(call(ops, make), expected, type(make(X)))


@pytest.mark.parametrize("name", CALLS)
def test_meta_tensors_get_the_shape_rule(ops, name):
    call, expected = CALLS[name]
    for result, array in paired(call(ops, lambda x: torch.tensor(x).to("meta")), expected):
        assert result.is_meta
        assert (result.shape, result.dtype) == (array.shape, torch.tensor(array).dtype)


@pytest.mark.parametrize("name", CALLS)
def test_a_whole_graph(ops, name):
    call, expected = CALLS[name]
    tensors = []
    call(ops, lambda x: tensors.append(torch.tensor(x)) or tensors[-1])

    def model(given):
        each = iter(given)
        return call(ops, lambda _: next(each))

    traced = make_fx(model, tracing_mode="symbolic")
    assert_same(traced(tensors)(tensors), expected, torch.Tensor)


@pytest.mark.parametrize("name", DATA_DEPENDENT)
def test_no_op_is_run_to_learn_its_shape(ops, name):
    with pytest.raises(NotImplementedError, match="depends on the data"):
        DATA_DEPENDENT[name][0](ops, lambda x: torch.tensor(x).to("meta"))


def test_declared_shapes_need_one_graph_for_all_sizes(ops):
    def model(x, y):
        first, _ = ops.flat(ops.join([x, y]), x)
        return ops.halves(first).high + 1

    torch.compiler.reset()
    dynamic = torch.compile(model, fullgraph=True, backend="aot_eager", dynamic=True)
    for stance, rows, columns in ("default", 2, 3), ("fail_on_recompile", 7, 5):
        inputs = torch.full((rows, columns), 2**33), torch.full((rows + 2, columns), 2**34)
        with torch.compiler.set_stance(stance):
            assert dynamic(*inputs).tolist() == model(*inputs).tolist()


@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_list_is_not_cut_off_from_autograd_in_silence(ops, is_compiled):
    def model(x):
        return ops.join([x.detach(), x]) + ops.flat(x.detach(), x)[1].sum()

    torch.compiler.reset()
    run = torch.compile(model, fullgraph=True, backend="aot_eager") if is_compiled else model
    result = run(torch.ones(2, dtype=torch.float64, requires_grad=True))
    with pytest.raises(NotImplementedError, match="has no gradient"):
        result.sum().backward()


def test_a_limit_gets_a_gradient_of_its_own_dtype(ops):
    x, top = (
        torch.tensor([1.0, 3.0], requires_grad=True),
        torch.tensor(2.0).double().requires_grad_(),
    )
    result = ops.cap(x, top)
    result.sum().backward()
    assert (result.dtype, x.grad.tolist(), top.grad.item()) == (torch.float32, [1, 0], 1)


def test_a_wrong_shape_rule_is_caught_by_any_call(ops):
    with pytest.raises(RuntimeError, match=r"liar: its shape rule gives int64\[7\], but it made"):
        ops.liar(X)
    with pytest.raises(RuntimeError, match=r"liar: its shape rule gives int64\[7\], but it made"):
        torch.ops.signature_ops.liar(torch.tensor(X))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda ops: ops.place(X[0], 1, side="up"),
            ValueError,
            "must be 'left' or 'right', not 'up'",
        ),
        (lambda ops: ops.join(X), TypeError, "a list or tuple of tensors"),
        (lambda ops: ops.join([X, 1]), TypeError, "item 1"),
        (lambda ops: ops.join([X, torch.tensor(X)]), TypeError, "cannot mix"),
        (lambda ops: ops.flat(X, np.int8(X)), TypeError, "dtype int8 is not supported"),
        (lambda ops: ops.halves(np.int64(1)), ValueError, r"halves: shape \(\) has no axis"),
        (lambda ops: ops.echo(X, 1.5), TypeError, "counts must be integers"),
        (lambda ops: ops.contract(*[torch.tensor(X).to("meta")] * 2), ValueError, "have lengths"),
    ],
)
def test_bad_calls(ops, call, error, message):
    with pytest.raises(error, match=message):
        call(ops)


def test_generated_tests_pass_except_for_the_wrong_shape_rule(ops, tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    subprocess.run([sys.executable, "-m", "opweave", "generate"], cwd=tmp_path, check=True)
    (tmp_path / "conftest.py").write_text(
        f"import sys, opweave\nsys.modules['signature_ops'] = opweave.load({str(FOLDER)!r})"
    )
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-k",
        "not cuda",
        "generated/tests/test_ops_ops.py",
    ]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    failed = [line.split("::")[1] for line in ran.stdout.splitlines() if line.startswith("FAILED")]
    assert [name.partition("[")[0] for name in failed] == ["test_liar_matches_reference"], (
        ran.stdout
    )
    assert "its shape rule gives" in ran.stdout


def test_stubs(ops):
    stub = " ".join(Path(ops.__path__[0], "__init__.pyi").read_text().split())
    assert "def layers(*arrays: _Array, axis: _SupportsIndex = -1," in stub
    assert "side: _Literal['left', 'right'] = 'left'," in stub
    assert "sorter: _AnyArray | _Sequence[_Any] | None = None" in stub
    assert "-> HalvesResult[_Array]:" in stub and "-> tuple[_Array, ...]:" in stub
