"""Ops called from a table: a pack's, and opweave's own through the same door."""

import inspect
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opweave as ow
from opweave import _abi
from opweave._calls import Calls
from opweave._jit import cache
from runtime_support import needs_cuda

pytestmark = pytest.mark.xdist_group("trial_pack")
X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(scope="module")
def ops():
    return ow.load(Path(__file__).parent / "trial" / "ops.yaml")


def assert_same(result, expected):
    assert type(result) is np.ndarray
    assert_array_equal(result, expected, strict=True)


def test_numpy_arrays_give_numpy_arrays_and_tensors_give_tensors(ops):
    assert_same(ops.blend(X, X[0]), X + X[0])
    assert_same(ops.blend(X.astype(ow.bfloat16), 2), (X + 2).astype(ow.bfloat16))
    assert_same(ops.blend(X.astype(">f4")[:, ::-1], np.float64(2)), X[:, ::-1] + np.float64(2))
    assert_same(ops.blend(np.int32(1), 2), np.array(3, np.int32))
    assert type(ops.blend(ow.asarray(X), X)) is type(ops.blend(1.0, 2)) is ow.Tensor
    assert ops.blend(X, 1).flags.writeable


def test_optional_and_fixed_parameters(ops):
    mask = np.array([True, False, True])
    assert_same(ops.blend(X, 1, mask, weight=3), np.where(mask, X + 3, X))
    assert_same(ops.blend(X, 1, weight=0), X)


def test_rows_and_several_outputs(ops):
    y, m = ops.centre(X, X[0], axis=0, keepdims=True)
    assert_same(m, X[1:] + X[0])
    assert_same(y, X - m)


def test_out_is_written_in_place_and_returned(ops):
    x, m = X.copy(), ow.zeros(2, dtype="float64")
    assert ops.blend(x, 1, out=x) is x
    y, same = ops.centre(x, out=(None, m))
    assert same is m and m.tolist() == [3, 6] and y.tolist() == [[-2, -1, 0]] * 2
    total = np.zeros(3, np.float32)
    assert ops.sum(X, 0, axis=0, out=(total, None))[0] is total
    assert total.tolist() == [8, 12, 16]


def test_a_composition_keeps_the_promoted_dtype_of_a_number(ops):
    total, doubled = ops.sum(2, X)
    assert_same(doubled, (X + 2) * 2)
    assert_same(total, np.array(60, np.float32))
    with pytest.raises(TypeError, match=r"^sum: dtype bfloat16 is not supported"):
        ops.sum(X.astype(ow.bfloat16), 1)


BAD_CALLS = [
    ("add", (X, [1]), {}),
    ("add", (X, None), {}),
    ("add", (X, X.T), {}),
    ("add", (X.astype("uint8"), 300), {}),
    ("add", (X, np.ma.array(X)), {}),
    ("add", (X, X), {"out": ow.zeros(2)}),
    ("add", (X, X), {"out": ow.zeros((2, 3), dtype="int8")}),
    ("add", (X, X), {"out": 3}),
    ("negative", (True,), {}),
    ("sum", (X,), {"axis": 2}),
    ("sum", (X,), {"axis": "0"}),
    ("sum", (X,), {"keepdims": 1}),
    ("sum", (X,), {"dtype": "flo"}),
    ("max", (X[:0],), {}),
    ("cumulative_sum", (X,), {}),
    ("fill_constant", ((-1,), "int8", 1), {}),
    ("fill_constant", ((1,), "int8", "1"), {}),
    ("fill_constant", ((1,), "int8", 1), {"device": "gpu"}),
    ("reshape", (X, (4,)), {}),
]


def run_from_table(name, positional, keywords):
    op = _abi.builtins()[name]
    parameters = {key: value for key, value in keywords.items() if key != "out"}
    return op.run(*op.bind(positional, parameters), keywords.get("out"))


@pytest.mark.parametrize(("name", "positional", "keywords"), BAD_CALLS)
def test_a_table_refuses_what_a_binding_does_in_the_same_words(name, positional, keywords):
    with pytest.raises((TypeError, ValueError, OverflowError)) as expected:
        getattr(ow, name)(*positional, **keywords)
    with pytest.raises(expected.type) as raised:
        run_from_table(name, positional, keywords)
    assert str(raised.value) == str(expected.value)


@pytest.mark.parametrize(
    ("name", "positional", "keywords"),
    [
        ("cumulative_prod", (X + 1,), {"axis": 1, "include_initial": True, "dtype": "float64"}),
        ("var", (X,), {"axis": (0, 1), "correction": 1, "keepdims": True}),
        ("fill_constant", ((2, 1), "uint64", 2**64 - 1), {}),
        ("full_like", (X, 7), {"dtype": "int8"}),
        ("reduce_as", (X, X[0]), {}),
    ],
)
def test_a_table_computes_what_a_binding_does(name, positional, keywords):
    expected = np.asarray(getattr(ow, name)(*positional, **keywords))
    assert_same(np.asarray(run_from_table(name, positional, keywords)), expected)


def test_a_bad_out_is_refused_and_left_alone(ops):
    for out in (np.broadcast_to(X[0], X.shape), X.astype(">f4")):
        with pytest.raises(ValueError, match=r"^blend: "):
            ops.blend(X, 1, out=out)
    kept = X.copy()
    with pytest.raises(TypeError, match=r"out\[1\] must be None or a tensor"):
        ops.centre(X, out=(kept, 1))
    with pytest.raises(ValueError, match="out must have 2 entries, not 1"):
        ops.centre(X, out=(kept,))
    assert_same(kept, X)


def test_a_native_op_sees_dense_arrays(ops):
    assert_same(ops.window_sums(X.astype("int32").T, 2), np.array([3, 4, 5, 6, 7], np.int32))
    assert_same(ops.window_sums(np.ones(3), 3, scale=0.5), np.array([1.5]))
    assert_same(ops.window_sums(np.ones(3), 4), np.zeros(0))


def test_a_native_op_gets_each_type_of_parameter(ops):
    seen = ops.echo(np.uint8([1]), np.int8([-5]), X, (7, 8), None, True)
    assert seen.tolist() == [2, -5, 4, 1, -1, 7, 8, -9]
    assert ops.echo(np.int16([1]), 6, X, (), (0, -1), False, "int64").tolist() == [
        2,
        6,
        4,
        0,
        8,
        0,
        -1,
    ]


@pytest.mark.parametrize(
    ("x", "width", "error", "message"),
    [
        (np.ones(3), 0, ValueError, "width must not be 0"),
        (np.ones(3), -1, RuntimeError, "the native function allocated no result"),
        (np.ones(3), 9, ValueError, ".*negative"),
        (np.ones(3), -(2**56), MemoryError, ""),
        (X, 1, TypeError, "the native function has no code for float32"),
        (X > 0, 1, TypeError, "dtype bool is not supported"),
    ],
)
def test_a_native_op_fails_with_a_python_error(ops, x, width, error, message):
    with pytest.raises(error, match=f"^window_sums: {message}"):
        ops.window_sums(x, width)


@needs_cuda
def test_cuda_tensors_run_the_packs_own_kernels(ops, monkeypatch):
    asked, compiled = [], cache.cached_binary
    monkeypatch.setattr(cache, "cached_binary", lambda *key: asked.append(key) or compiled(*key))
    x = ow.asarray(X, device="cuda")
    results = (ops.blend(x, 1, weight=2), ops.centre(x)[1], ops.sum(x, 1)[0])
    assert [result.device for result in results] == ["cuda:0"] * 3
    assert [result.tolist() for result in results] == [(X + 2).tolist(), [2, 5], 48]
    # Built packs depend on these spellings.
    source = str(Path(ops.__path__[0], "sources/cuda/ops.cu"))
    assert [expression for name, expression, _ in asked if name == source][:2] == [
        "opweave::cuda::map_kernel<opweave::kernels::blend_float32, "
        "opweave::cuda::Access<int32_t, 4, true, float, float, float, bool>>",
        "opweave::cuda::row_kernel<opweave::kernels::centre_float32, "
        "opweave::cuda::Access<int32_t, 1, true, float, float, float, float>, "
        "opweave::cuda::Form::held, 256, 1, 4, opweave::cuda::Fit::ragged, 0>",
    ]
    with pytest.raises(TypeError, match="runs only on the CPU"):
        ops.window_sums(x)


def test_the_description_has_kernels_and_rules(ops):
    gradient = _abi.operation_of(ops.centre).gradient
    assert gradient.outputs.keys() == {"x", "shift"}
    (kernel,) = gradient.kernels
    by_x = kernel.run(X, 0, -1, 0, np.float32([1, 2]))[gradient.outputs["x"]]
    assert by_x.tolist() == [[0, 0, 1], [0, 0, 2]]

    rule = _abi.operation_of(ops.window_sums).gradient.rules["x"]
    assert rule(Calls(), ow.asarray(X), 1, None, None, ow.ones(6)).shape == (2, 3)
    assert _abi.operation_of(ow.add).name == "add"
    assert _abi.operation_of(len) is _abi.operation_of(None) is None


def test_ops_are_plain_functions_that_another_process_can_unpickle(ops):
    assert str(inspect.signature(ops.blend)) == "(x, y, /, mask=None, *, weight=None, out=None)"
    assert ops.blend.__doc__.startswith("Add `y` to `x`")
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)(1.5, 2).item())"
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(ops.blend))
    assert printed.strip() == b"3.5"


def test_the_library_exports_one_function_and_needs_no_python(ops):
    def symbols(which):
        library = Path(ops.__path__[0], _abi.LIBRARY)
        command = ["nm", "--dynamic", which, "--format=just-symbols", library]
        return subprocess.check_output(command, text=True).split()

    assert [name for name in symbols("--defined-only") if "opweave" in name] == ["opweave_pack"]
    assert not [name for name in symbols("--undefined-only") if "Py" in name or "opweave" in name]


def test_a_call_can_leave_out_an_optional_operand():
    diff, x = _abi.builtins()["diff"], ow.asarray([1, 4, 9])
    assert Calls().call(diff, x).tolist() == [3, 5]
    assert Calls().call(diff, x, append=x[:1]).tolist() == [3, 5, -8]
