"""matmul, tensordot and vecdot."""

import subprocess
import sys
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opweave as ow
from runtime_support import each_device


def small_integers(random, shape, dtype):
    """Their products and sums are exact in any order."""
    x = random.integers(-9, 10, shape).astype(dtype)
    return x + 1j * random.integers(-9, 10, shape).astype(dtype) if x.dtype.kind == "c" else x


def check(name, x1, x2, device="cpu", **keywords):
    expected = getattr(np, name)(x1, x2, **keywords)
    tensors = (ow.asarray(x, device=device) for x in (x1, x2))
    result = getattr(ow, name)(*tensors, **keywords).to_device("cpu")
    assert_array_equal(np.asarray(result), expected, strict=True)


SHAPES = [
    ((3,), (3,)),
    ((3,), (2, 3, 4)),
    ((2, 4, 3), (3,)),
    ((33, 65), (65, 34)),
    ((2, 5, 3), (3, 4)),
    ((5, 3), (2, 3, 4)),
    ((2, 1, 4, 1), (3, 1, 5)),
    ((2, 1, 1, 7), (3, 7, 1)),
    ((2, 0), (0, 3)),
    ((0, 2, 3), (1, 3, 4)),
    ((2, 3), (3, 0)),
]


@each_device
@pytest.mark.parametrize("dtype", ["int8", "float32", "complex128"])
def test_matmul_of_every_kind_of_shape(device, dtype):
    random = np.random.default_rng(0)
    for shapes in SHAPES:
        check("matmul", *(small_integers(random, shape, dtype) for shape in shapes), device)


VIEWS = [
    lambda x: x[:, :6, :6].mT,
    lambda x: x[::-1, 5::-1, 5::-1],
    lambda x: x[:, ::2, ::2],
    lambda x: np.broadcast_to(x[:1, :1, :6], (2, 6, 6)),
    lambda x: np.frombuffer(b"." + x.tobytes(), x.dtype, 72, offset=1).reshape(2, 6, 6),
]


@pytest.mark.parametrize("dtype", ["int32", "float64"])
def test_matmul_of_views(dtype):
    x = small_integers(np.random.default_rng(1), (2, 12, 12), dtype)
    for first in VIEWS:
        for second in VIEWS:
            check("matmul", first(x), second(x))


@each_device
def test_matmul_of_views_made_on_the_device(device):
    x = small_integers(np.random.default_rng(2), (2, 40, 40), "float32")
    t = ow.asarray(x, device=device)
    result = ow.permute_dims(t, (0, 2, 1))[:, ::-1] @ t[::-1, :, ::3]
    assert_array_equal(result.to_device("cpu"), x.mT[:, ::-1] @ x[::-1, :, ::3])


@pytest.mark.parametrize("shapes", [((3, 7, 900), (3, 900, 45)), ((1, 9000), (9000, 21))])
def test_integer_products_wrap_across_panels_and_threads(shapes):
    random = np.random.default_rng(3)
    check("matmul", *(random.integers(-(2**63), 2**63, shape) for shape in shapes))


@each_device
@pytest.mark.parametrize("dtype", [ow.float16, ow.bfloat16])
def test_halves_round_once(device, dtype):
    ones = ow.ones((2, 4096), dtype=dtype, device=device)
    for result in (ones @ ones[0], ow.vecdot(ones, ones), ow.tensordot(ones, ones[0], axes=1)):
        assert result.dtype == dtype and np.all(np.asarray(result.to_device("cpu")) == 4096)


@pytest.mark.parametrize("name", ["matmul", "tensordot", "vecdot"])
def test_operands_promote(name):
    x = np.array([[100, 100], [1, 2]])
    for first, second in [("i1", "u1"), ("i8", "f4"), ("f8", "c8"), ("?", "i2")]:
        check(name, x.astype(first), x.astype(second))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_small_shape_in_stacks_that_broadcast(dtype):
    random = np.random.default_rng(5)
    for depth in range(1, 6):
        for columns in range(1, 6):
            x1 = small_integers(random, (2, 1, depth, 3), dtype).mT
            check("matmul", x1, small_integers(random, (3, depth, columns), dtype)[..., ::-1])


def test_overflow_does_not_warn_or_raise():
    x = ow.asarray([[1e300, np.inf], [1e300, 0.0]])
    with warnings.catch_warnings(action="error"), np.errstate(all="raise"):
        result = x @ x
        assert np.geterr()["over"] == "raise"
    assert_array_equal(result, [[np.inf, np.nan], [np.inf, np.inf]])


@pytest.mark.parametrize("size", [64, 600])
def test_exit_while_another_thread_multiplies(size):
    code = f"""
import threading, time, opweave as ow
def multiply(x=ow.ones(({size}, {size}))):
    while True: x @ x
threading.Thread(target=multiply, daemon=True).start()
time.sleep(0.05)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@each_device
def test_operators(device):
    x = np.array([[1.0, 2.0], [3.0, 4.0]])
    t = same = ow.asarray(x, device=device, copy=True)
    t @= t
    assert t is same
    with pytest.raises(ValueError, match="shape"):
        t @= t[:, :1]
    assert_array_equal(t.to_device("cpu"), x @ x)


def test_a_numpy_array_on_either_side():
    x = np.array([[1, 2], [3, 4]])
    for result in (x.T @ ow.asarray(x), ow.asarray(x.T) @ x):
        assert isinstance(result, ow.Tensor)
        assert_array_equal(result, x.T @ x)


@each_device
def test_tensordot_and_vecdot_along_any_axes(device):
    random = np.random.default_rng(4)
    x, y = (small_integers(random, shape, "complex128") for shape in [(2, 3, 4), (3, 4, 2)])
    for axes in (0, 2, ([], []), ([0], [-1]), ((2, 0, -2), (1, 2, 0))):
        check("tensordot", x, y, device, axes=axes)
    check("tensordot", x[:, :0], y[:0], device)
    check("tensordot", x[0, 0, 0, ...], y, device, axes=0)
    check("vecdot", x, y[..., 0], device)
    check("vecdot", x, y[:, :1, 0], device, axis=-2)
    check("vecdot", x, y[0, 0], device, axis=0)


@pytest.mark.parametrize(
    ("name", "shapes", "keywords", "message"),
    [
        ("matmul", [(), (1,)], {}, r"cannot multiply shapes \(\) and \(1,\)"),
        ("matmul", [(2, 1), (3, 2)], {}, "cannot multiply"),
        ("matmul", [(2, 1, 1), (3, 1, 1)], {}, "broadcast"),
        ("tensordot", [(2,), (2,)], {}, "cannot sum over 2 axes"),
        ("tensordot", [(2,), (2,)], {"axes": -1}, "cannot pair -1 axes"),
        ("tensordot", [(2, 3), (3, 2)], {}, r"lengths \(2, 3\) in x1, but \(3, 2\)"),
        ("tensordot", [(2, 2), (2, 2)], {"axes": ([0], [0, 1])}, "lengths"),
        ("tensordot", [(2, 2), (2, 2)], {"axes": ([0, -2], [0, 1])}, "axis"),
        ("tensordot", [(2,), (2,)], {"axes": ([1], [0])}, "axis 1"),
        ("vecdot", [(3,), (1,)], {}, "differ along axis -1"),
        ("vecdot", [(3, 3), (3,)], {"axis": -2}, "axis -2"),
    ],
)
def test_shapes_that_do_not_fit(name, shapes, keywords, message):
    with pytest.raises(ValueError, match=message):
        getattr(ow, name)(*map(ow.ones, shapes), **keywords)
