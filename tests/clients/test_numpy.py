"""NumPy's functions and an ndarray's methods, called on tensors."""

import collections
import operator
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import opweave as ow
from opweave import _aliases
from runtime_support import assert_same, needs_cuda

A = ow.asarray

# Each line of the file is a call that must keep the type, and the kinds of dtype for which.
CALLS = [
    tuple(line.split(maxsplit=1))
    for line in Path(__file__).with_name("numpy_calls.txt").read_text().splitlines()
    if line and not line.startswith("#")
]
DTYPES = {"b": ["bool"], "i": ["uint8", "int32"], "f": ["float16", "float32"], "c": ["complex128"]}


def inputs(dtype):
    x = np.random.default_rng(0).uniform(0.5, 3.5, (2, 3, 4))
    x = (x > 2 if dtype == "bool" else x * (1 + 2j) if dtype == "complex128" else x).astype(dtype)
    gaps = x.copy()
    if x.dtype.kind in "fc":
        gaps[0, 1] = gaps[1, :2, 2] = np.nan
    return {"x": x, "m": x[0].copy(), "v": x[1, 0].copy(), "gaps": gaps, "i": np.array([2, 0, -1])}


def evaluate(call, arrays):
    result = eval(f"({call})", {"np": np, **arrays})
    return list(result) if isinstance(result, tuple | list) else [result]


def check(call, dtype, device="cpu"):
    tensors = {name: A(array, device=device) for name, array in inputs(dtype).items()}
    arrays = inputs(dtype)
    results = evaluate(call, tensors)
    for result, expected in zip(results, evaluate(call, arrays), strict=True):
        assert isinstance(result, ow.Tensor) and result.device.startswith(device), dtype
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype), dtype
        tolerance = 8 * np.finfo(result.dtype).eps if result.dtype.kind in "fc" else 0
        np.testing.assert_allclose(result.to_device("cpu"), expected, tolerance, err_msg=dtype)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, for rows that are all NaN.
@pytest.mark.parametrize(("kinds", "call"), CALLS, ids=[call for _, call in CALLS])
def test_a_call_gives_tensors_with_numpys_values(kinds, call):
    for kind in kinds:
        for dtype in DTYPES[kind]:
            check(call, dtype)


def test_the_calls_try_every_alias():
    text = "\n".join(call for _, call in CALLS)
    tried = {operator.attrgetter(name)(np) for name in re.findall(r"np\.([\w.]+)\(", text)}
    assert _aliases.FUNCTIONS.keys() <= tried
    members = {name for name in vars(_aliases.Members) if not name.startswith("_")}
    assert members <= set(re.findall(r"(?<!np)\.(\w+)", text))


@pytest.mark.parametrize(
    "call", ["np.sum(x, 1)", "np.add(v, v, out=v)", "x.real.transpose()", "np.zeros(2, like=x)"]
)
@needs_cuda
def test_a_tensor_on_a_device_stays_there(call):
    check(call, "float32", "cuda")


@needs_cuda
def test_numpy_reads_only_the_shape_and_dtype_of_a_tensor_on_a_device():
    x = A(np.ones((2, 3), np.float32), device="cuda")
    assert (np.shape(x), np.ndim(x), np.size(x), np.result_type(x)) == ((2, 3), 2, 6, np.float32)
    for function in (np.median, np.spacing):
        with pytest.raises(TypeError, match=r"to_device\('cpu'\)"):
            function(x)
    with pytest.raises(TypeError, match="where"):
        np.sum(x, where=True)


@pytest.mark.parametrize(
    "call",
    [
        "np.median(x, axis=1)",
        "np.linalg.svd(m)",
        "np.linalg.inv(m[:, :3])",
        "np.fft.fft(v)",
        "np.einsum('ij,j', m, v)",
        "np.block([[m, m], [m, m]])",
        "np.append(v, v)",
        "np.sum(x, 1, where=x > 1, initial=3)",
        "np.mean(x, 0, dtype=int)",
        "np.mean(x, 0, dtype=bool)",
        "np.max(x * 1j, 0)",
        "np.reshape(x, -1, order='F')",
        "np.zeros_like(x, order='F')",
        "np.zeros_like(x, dtype=object)",
        "np.where(v > 2)",
        "np.clip([1, 2, 3, 4], v, 3)",
        "np.subtract.reduce(x)",
        "np.add.outer(v, [1, 2])",
        "np.add(v, v, dtype=int, casting='unsafe')",
        "np.less(v, 2, dtype=bool)",
    ],
)
def test_numpy_answers_any_other_call(call):
    results = evaluate(call, {name: A(array) for name, array in inputs("float32").items()})
    for result, expected in zip(results, evaluate(call, inputs("float32")), strict=True):
        assert type(result) is np.ndarray
        np.testing.assert_array_equal(result, expected, strict=True)


def test_a_bad_call_raises_what_numpy_raises():
    with pytest.raises(np.exceptions.AxisError):
        np.sum(A([1, 2]), axis=3)
    with pytest.raises(ValueError, match="cannot reshape array"):
        np.reshape(A([1, 2]), 3)
    with pytest.raises(ValueError, match="All-NaN"):
        np.nanargmax(A([np.nan]))
    for function in np.linalg.inv, np.linalg.cholesky:
        with pytest.raises(np.linalg.LinAlgError):
            function(ow.zeros((2, 2)))


def test_an_array_that_is_given_as_out_is_written_and_returned():
    array = total = np.array([1.0, 2.0])
    total += A([3, 4])
    assert total is array
    assert np.add.reduce(A([[1.0, 2.0], [5.0, 6.0]]), out=array[::-1]).tolist() == [6, 8]
    assert array.tolist() == [8, 6]
    swapped = array.astype(">f8")
    assert np.multiply(A([1.0, 2.0]), 2, out=swapped).tolist() == [2, 4]
    with pytest.raises(TypeError, match="Cannot cast"):
        np.add(A([1.5]), 1, out=np.zeros(1, int))
    assert np.add(A([1.0, 2.0]), 1, out=array, dtype=None) is array


def test_an_array_that_is_given_as_out_is_written_by_numpys_rules():
    assert np.add.reduce(A([60000, 60000], dtype=ow.float16), out=np.zeros(())) == 120000
    assert np.multiply.accumulate(A([2**40, 2**40]), out=np.zeros(2)).tolist() == [2**40, 2**80]
    array = np.array([2, 2])
    with pytest.raises(ValueError, match="negative integer powers"):
        array **= A([1, -1])


def test_a_method_refuses_what_its_op_cannot_do():
    with pytest.raises(TypeError, match=r"Tensor\.reshape needs order == 'C'"):
        A([1, 2]).reshape(2, 1, order="F")
    with pytest.raises(TypeError, match="can_cast"):
        A([1.5]).astype(int, casting="safe")
    with pytest.raises(TypeError, match="complex128 is not supported"):
        A([1j]).clip(0, 1)


def test_out_is_filled_and_returned_whoever_answers():
    x = A([[1.0, 2.0], [3.0, 6.0]])
    for function, expected in (np.sum, [4, 8]), (np.add.reduce, [4, 8]), (np.median, [2, 4]):
        for out in ow.zeros(2), np.zeros(2):
            assert function(x, axis=0, out=out) is out
            assert out.tolist() == expected


def test_numpy_writes_through_to_the_tensor():
    x = A([[1j, 2], [3, 4]])
    np.fill_diagonal(x, 7)
    np.imag(x)[0] = 1
    x.real[1, 0] = 5
    np.transpose(x)[1, 1] = 0
    assert x.tolist() == [[7 + 1j, 2 + 1j], [5, 0]]


def test_copies_share_no_memory():
    x = A([[1.0, 2.0]])
    for copy in x.copy(), x.flatten(), x.astype(float), np.copy(x), np.array(x, like=x):
        assert not np.shares_memory(copy, x)
    assert x.astype(float, copy=False) is x


def test_ravel_and_copy_give_contiguous_elements():
    x = A([[1, 2], [3, 4]])
    assert np.shares_memory(np.ravel(x), x)
    for view in x[:, 0], x[0, ::-1], ow.broadcast_to(x[0, 0], (2,)):
        np.ravel(view)[0] = 9
    assert x.tolist() == [[1, 2], [3, 4]]
    for copy in x.T.copy(), x.T.astype(float, order="C"):
        assert np.asarray(copy).flags.c_contiguous


def test_a_methods_errors_name_the_fault():
    x = A([[1, 2]])
    with pytest.raises(TypeError, match=r"Tensor\.max\(\) got an unexpected keyword"):
        x.max(initial=0)
    for call in (lambda: x.take(0, 2), lambda: x.swapaxes(0, 2)):
        with pytest.raises(np.exceptions.AxisError, match="axis 2"):
            call()


def test_bfloat16_is_clipped_and_rounded_as_a_float():
    x = A([0.25, 1.5, 3], dtype="bfloat16")
    assert_same(x.clip(0.5, 2.5), [0.5, 1.5, 2.5], "bfloat16")
    assert_same(x[1:].round(1), [1.5, 3], "bfloat16")


def test_other_kinds_of_array_keep_their_meaning():
    class Other:
        def __array_function__(self, function, types, arguments, keywords):
            return "answered" if set(types) <= {Other, np.ndarray} else NotImplemented

    x = A([1, 2])
    assert np.concatenate([x, Other()]) == np.concatenate([Other(), x]) == "answered"
    assert np.ma.is_masked(np.clip(np.ma.array([1, 0], mask=[False, True]), x, 5))
    assert np.vstack(collections.deque([x, x])).tolist() == [[1, 2], [1, 2]]


def test_a_reduction_serves_where_numpys_scalar_did():
    mean = np.mean(A([1.0, 1.125]))
    assert (round(mean), round(mean, 2), f"{mean:.1f}") == (1, 1.06, "1.1")
    assert "ab"[np.argmax(A([1, 2]))] == "b"


def test_the_namespace_is_opweave():
    x = A(1)
    assert x.__array_namespace__() is x.__array_namespace__(api_version="2025.12") is ow
    with pytest.raises(ValueError, match=r"not '2030\.12'"):
        x.__array_namespace__(api_version="2030.12")


def test_sizes_in_bytes():
    x = ow.zeros((100, 50), dtype="int16")
    assert (x.itemsize, x.nbytes) == (2, 10_000)
    assert sys.getsizeof(x) - sys.getsizeof(x[:0]) == 10_000
    assert sys.getsizeof(ow.broadcast_to(x, (1000, 100, 50))) == sys.getsizeof(x)


def test_bfloat16_takes_the_functions_that_skip_nan():
    x = A([1, np.nan, 3], dtype="bfloat16")
    for function, value in (np.nansum, 4), (np.nanmean, 2), (np.nanmin, 1), (np.nanstd, 1):
        assert_same(function(x), value, "bfloat16")
