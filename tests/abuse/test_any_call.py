"""Every op, on seeded random shapes, strides, overlaps, dtypes and wrong arguments."""

import copy
import math
import warnings
from zlib import crc32

import numpy as np
import pytest
from described import OPS

import opweave as ow
from opweave._testing.comparison import compare
from opweave._testing.description import map_arrays
from opweave._testing.inputs import Layout, calls_in
from runtime_support import DTYPES, assert_same, random_shape, scattered

# An indexed op takes only the shapes of its signature. The compositions that call it stand for it.
TRIED = {name: op for name, op in OPS.items() if op.form != "indexed"}
every_op = pytest.mark.parametrize("op", TRIED.values(), ids=TRIED)
# The Array API has from_dlpack raise AttributeError.
REFUSALS = (TypeError, ValueError, IndexError, OverflowError, MemoryError, AttributeError)


class Spiteful:
    """Claims to be a number, a sequence and an array, and then raises."""

    def refuse(self, *_, **__):
        raise ValueError("no")

    __index__ = __float__ = __bool__ = __len__ = __iter__ = __dlpack__ = __array__ = refuse


# A length is either small or beyond any address space, since one between could really be filled.
WRONG = [
    *(None, ..., True, -1, 0, 1, 2, 64, -65, 2**62, 2**63, -(2**63), 2**64, 10**400),
    *(0.5, -0.0, math.nan, math.inf, 1j, "", "float32", "cpu", "cuda:-1", "\0", b"ab", "\ud800"),
    *((), (0, 0), (-1, -1), (1,) * 65, (2**62, 2**62), (2**63 - 1, 0), (1.5,), [[1], 2], [None]),
    *(np.dtype("O"), np.dtype(">f4"), np.dtype("U3"), np.int8(-128), np.uint64(2**64 - 1), int),
    *({}, slice(None), object(), Spiteful(), [Spiteful()], np.ma.ones(3), np.array(["a"])),
]


def valid_calls(op, rng, count):
    for _ in range(count):
        # A product's samples make it as large as the square of this.
        shape = random_shape(rng, 300 if op.samples else 3000)
        if len(shape) < op.fewest_axes or 0 in shape:
            shape = (2,) * op.min_dimensions + (3,)
        dtype = np.dtype(rng.choice(op.dtypes))
        settings = list(calls_in(op, dtype, Layout(shape)))
        yield dtype, settings[rng.integers(len(settings))]


def call(op, arguments, place=np.copy):
    tensors = map_arrays(lambda array: ow.asarray(place(array)), arguments)
    return op.as_tuple(op.call(arguments | tensors))


@pytest.fixture
def rng(op):
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        yield np.random.default_rng(crc32(op.name.encode()))


@every_op
def test_any_shape_and_strides_give_the_reference(op, rng):
    for dtype, arguments in valid_calls(op, rng, 8):
        arguments.pop("copy", None)  # Whether a view will do depends on the strides.
        results = call(op, arguments, lambda array: scattered(rng, array))
        compare(op, dtype, arguments, tuple(map(np.asarray, results)))


@pytest.mark.parametrize(
    "op", [op for op in TRIED.values() if "out" in op.signature.parameters], ids=lambda op: op.name
)
def test_an_out_that_overlaps_the_inputs_changes_nothing(op, rng):
    for _, arguments in valid_calls(op, rng, 4):
        memory = np.zeros(1 << 20, np.uint8)
        used = 0

        def next_in_memory(array, memory=memory):
            nonlocal used
            view = np.ndarray(array.shape, array.dtype, memory, used)
            view[...], used = array, used + array.nbytes + -array.nbytes % 16
            return view

        placed = arguments | map_arrays(next_in_memory, arguments)
        expected = [np.array(result) for result in call(op, placed, np.asarray)]
        if len(expected) > 1 or op.leaves_unset or expected[0].nbytes > memory.size // 2:
            continue
        [result] = expected
        start = rng.choice([0, result.itemsize, used // 32 * 16])
        out = np.ndarray(result.shape, result.dtype, memory, start)
        out = np.flip(out) if result.ndim and rng.random() < 0.3 else out
        assert_same(call(op, placed | {"out": out}, np.asarray)[0], result)


def wrong_tensor(rng):
    shape = [int(length) for length in rng.choice([0, 1, 1, 2, 3, 5], rng.integers(0, 4))]
    return rng.choice([-7, -1, 0, 1, 2, 3, 99], shape).astype(rng.choice(DTYPES))


def outcome(op, arguments, place):
    """The results, or the type of the refusal. Either way, no input has changed."""
    placed = arguments | map_arrays(place, arguments)
    inputs = map_arrays(np.asarray, {k: v for k, v in placed.items() if k != "out"})
    before = copy.deepcopy(inputs)
    try:
        results = [np.array(result) for result in call(op, placed, np.asarray)]
    except REFUSALS as error:
        assert str(error), "the refusal does not say why"
        results = type(error)
    assert map_arrays(np.ndarray.tobytes, inputs) == map_arrays(np.ndarray.tobytes, before)
    return results


@every_op
def test_a_wrong_argument_is_refused_or_means_the_same_in_any_layout(op, rng):
    refusals = 0
    names = [name for name in op.signature.parameters if name != "copy"]
    dtype = np.dtype(rng.choice(op.dtypes))
    settings = list(calls_in(op, dtype, Layout((2,) * max(op.min_dimensions - 1, 1) + (3,))))
    for _ in range(40):
        arguments = dict(settings[rng.integers(len(settings))])
        for name in rng.choice(names, rng.integers(1, 3)):
            is_tensor = rng.random() < 0.4
            arguments[name] = wrong_tensor(rng) if is_tensor else WRONG[rng.integers(len(WRONG))]
        if any(isinstance(v, np.ndarray) and v.dtype.kind == "U" for v in arguments.values()):
            with pytest.raises(REFUSALS):
                op.call(arguments)
            continue
        plain = outcome(op, arguments, np.copy)
        strided = outcome(op, arguments, lambda array: scattered(rng, np.asarray(array)))
        if isinstance(plain, type):
            refusals += 1
            assert strided is plain, arguments
            continue
        for first, second in zip(plain, strided, strict=True):
            assert (first.shape, first.dtype) == (second.shape, second.dtype), arguments
            if not op.leaves_unset:
                wide = [array.astype(np.complex128) for array in (first, second)]
                np.testing.assert_allclose(*wide, rtol=0.02, atol=0.02, err_msg=str(arguments))
    assert refusals
