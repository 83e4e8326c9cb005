"""The Tensor type: attributes, repr, conversions, iteration and pickling."""

import copy
import csv
import io
import math
import operator
import pickle
import weakref

import numpy as np
import pytest

import opweave as ow
from opweave import asarray as A
from runtime_support import DTYPES, assert_same, each_device, output_of, scattered, small_integers


@pytest.mark.parametrize("dtype", DTYPES)
def test_attributes(dtype):
    x = ow.zeros((2, 3), dtype=dtype)
    assert (x.shape, x.ndim, x.size, len(x), x.device) == ((2, 3), 2, 6, 2, "cpu")
    assert isinstance(x.dtype, np.dtype)
    assert x.dtype == getattr(ow, dtype) == np.dtype(dtype)


@pytest.mark.parametrize("name", ["shape", "dtype", "size", "anything"])
def test_attributes_cannot_be_set(name):
    with pytest.raises(AttributeError):
        setattr(A([1]), name, 1)


@pytest.mark.parametrize(
    "make",
    [ow.Tensor, lambda: object.__new__(ow.Tensor), lambda: type("Child", (ow.Tensor,), {})],
    ids=["call", "object.__new__", "subclass"],
)
def test_a_tensor_without_memory_cannot_be_made(make):
    with pytest.raises(TypeError):
        make()


@pytest.mark.parametrize(
    ("x", "text"),
    [
        (A(6), "Tensor(6, dtype=int64)"),
        (A([True, False]), "Tensor([ True, False], dtype=bool)"),
        (A([0.1, math.nan], dtype="float32"), "Tensor([0.1, nan], dtype=float32)"),
        (A([1.5, -math.inf], dtype="bfloat16"), "Tensor([1.5, -inf], dtype=bfloat16)"),
        (A([1 - 2j]), "Tensor([1.-2.j], dtype=complex128)"),
        (A([[1, 2], [3, 4]]).T, "Tensor([[1, 3],\n        [2, 4]], dtype=int64)"),
        (A([]), "Tensor([], dtype=float64)"),
        (ow.zeros((0, 3)), "Tensor([], shape=(0, 3), dtype=float64)"),
        (
            ow.broadcast_to(A(1), 10**15),
            "Tensor([1, 1, 1, ..., 1, 1, 1], shape=(1000000000000000,), dtype=int64)",
        ),
    ],
)
def test_repr(x, text):
    assert repr(x) == text
    assert x.ndim == 0 or str(x) == f"{x}" == text


def test_repr_follows_the_print_options_of_numpy():
    with np.printoptions(precision=2):
        assert repr(A([math.pi])) == "Tensor([3.14], dtype=float64)"


@each_device
@pytest.mark.parametrize(
    ("value", "dtype"),
    [(2.5, "float64"), (0.1, "float32"), (1.5, "bfloat16"), (2**64 - 1, "uint64"), (True, "bool")],
)
def test_a_0d_tensor_as_text_is_its_number(value, dtype, device):
    x, file = A(value, dtype=dtype, device=device), io.StringIO()
    csv.writer(file).writerow([x])
    assert f"{x}" == str(x) == file.getvalue().strip() == str(value)


def test_a_0d_tensor_formats_as_its_number():
    assert f"{ow.sum(A([1.0, 0.5])):.2f}" == "1.50"


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (True, "bool"),
        (-(2**63), "int64"),
        (2**64 - 1, "uint64"),
        (1.5, "float16"),
        (-1.5, "bfloat16"),
        (1 - 2j, "complex64"),
    ],
)
def test_elements_become_python_numbers_exactly(value, dtype):
    x = A([value], dtype=dtype)
    for result in (x.item(), x[0].tolist(), x.tolist()[0], type(value)(x[0])):
        assert type(result) is type(value)
        assert result == value


@pytest.mark.parametrize("convert", [bool, int, float, complex, operator.index])
@pytest.mark.parametrize("value", [0, 7, -2.9, -0.0, 1e300, math.inf, math.nan, 1j, 0j])
def test_conversions_act_as_on_the_python_number(convert, value):
    def outcome(x):
        try:
            return repr(convert(x))
        except (TypeError, ValueError, OverflowError) as error:
            return type(error)

    assert outcome(A(value)) == outcome(value)


@pytest.mark.parametrize("convert", [bool, int, float, complex, ow.Tensor.item])
@pytest.mark.parametrize("size", [0, 2])
def test_only_one_element_converts_to_a_number(convert, size):
    with pytest.raises(ValueError, match="one element"):
        convert(ow.ones(size))


def test_iteration_gives_views_of_the_rows():
    x = A([[1, 2], [3, 4]])
    for row in x:
        row *= 2
    assert [row.tolist() for row in reversed(x)] == [[6, 8], [2, 4]]


@pytest.mark.parametrize("function", [len, iter])
def test_a_0d_tensor_has_no_rows(function):
    with pytest.raises(TypeError, match="0-D"):
        function(A(1))


def test_a_tensor_is_unhashable():
    with pytest.raises(TypeError, match="unhashable"):
        hash(A(1))


def test_a_weak_reference_dies_with_the_tensor():
    x = A([1])
    reference = weakref.ref(x)
    assert reference() is x
    del x
    assert reference() is None


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
@pytest.mark.parametrize("dtype", DTYPES)
def test_pickling_keeps_shape_dtype_and_values(dtype, protocol):
    rng = np.random.default_rng(protocol)
    for shape in [(), (1,), (0,), (2, 0, 3), (7,), (3, 4, 5)]:
        x = scattered(rng, small_integers(rng, shape, dtype))
        assert_same(pickle.loads(pickle.dumps(A(x), protocol)), x)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
@pytest.mark.parametrize("shape", [(2,), (3, 2)])
def test_an_unpickled_read_only_view_is_a_writable_copy(shape, protocol):
    x = A([1, 2])
    restored = pickle.loads(pickle.dumps(ow.broadcast_to(x, shape), protocol))
    restored += 1
    assert_same(restored, np.broadcast_to([2, 3], shape))
    assert_same(x, [1, 2])


def test_a_pickled_view_leaves_out_the_rest_of_its_memory():
    assert len(pickle.dumps(ow.zeros(100_000)[::50_000])) < 1000


def test_protocol_5_passes_memory_out_of_band():
    x, buffers = A(np.arange(1000.0)), []
    restored = pickle.loads(pickle.dumps(x, 5, buffer_callback=buffers.append), buffers=buffers)
    assert_same(restored, np.arange(1000.0))
    assert np.shares_memory(restored, x)


def test_a_pickle_loads_where_opweave_is_not_yet_imported():
    data = pickle.dumps(A([1.5], dtype="bfloat16"))
    code = f"import pickle; print(pickle.loads({data!r}))"
    assert output_of(code) == "Tensor([1.5], dtype=bfloat16)"


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_has_its_own_memory(duplicate):
    x = A([1, 2])
    copied = duplicate(x)
    copied += 1
    assert (x.tolist(), copied.tolist()) == ([1, 2], [2, 3])


# Written by the first release. Every later one must open it.
VERSION_1_PICKLE = bytes.fromhex(
    "80049546000000000000008c116f7077656176652e5f7069636b6c696e67948c07726573746f726594939428"
    "4b018c0862666c6f61743136944b014b0286948c03637075944304c03f00c094749452942e"
)


def test_a_version_1_pickle_opens():
    assert_same(pickle.loads(VERSION_1_PICKLE), [[1.5, -2]], "bfloat16")


@pytest.mark.parametrize(
    ("fields", "message"),
    [((2, "anything"), "upgrade opweave"), ((1, "int8", (3,), "cpu", b"ab"), "2 bytes are not")],
)
def test_a_newer_or_damaged_pickle_is_refused(fields, message):
    restore, _ = A(1).__reduce_ex__(4)
    with pytest.raises(pickle.UnpicklingError, match=message):
        restore(*fields)
