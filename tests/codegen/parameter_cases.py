"""Tests of the ops in parameter_ops.yaml. test_rebuild.py runs them in a copy that has those."""

import numpy as np
import pytest

import opweave as ow
from composed.composition_cases import check_devices
from runtime_support import assert_same, scattered

A = ow.asarray


def floats(*shape):
    return np.random.default_rng(0).integers(-99, 99, shape).astype(np.float32)


@pytest.mark.parametrize("shape", [(), (0, 2), (5,), (301, 403)])
@pytest.mark.parametrize("given", [(0, 0), (1, 0), (0, 1), (1, 1)])
def test_any_of_several_outs_may_be_given(shape, given):
    x, rng = floats(*shape), np.random.default_rng(0)
    buffers = [A(scattered(rng, np.zeros(shape, dtype))) for dtype in ("float64", "bool")]
    outs = tuple(buffer if wanted else None for buffer, wanted in zip(buffers, given, strict=True))
    results = ow.sum_and_order(x, 3, out=outs)
    assert type(results) is tuple
    assert [result is out for result, out in zip(results, outs, strict=True)] == list(given)
    assert_same(results[0], x + 3, "float64" if given[0] else "float32")
    assert_same(results[1], x < 3)


def test_a_half_result_is_rounded_before_it_reaches_a_wider_out():
    total, _ = ow.sum_and_order(A([2048], dtype="float16"), 1, out=(ow.zeros(1), None))
    assert_same(total, [2048.0])


@pytest.mark.parametrize("length", [3, 5000])
def test_outs_may_be_the_operands_in_any_order(length):
    x, y = floats(2, length)
    for op, expected in (ow.both_ways, (x - y, x + y)), (ow.sum_and_order, (x + y, x < y)):
        first, second = A(x, copy=True), A(y, copy=True)
        op(first, second, out=(second, first[::-1]))
        assert_same(second, expected[0])
        assert_same(first[::-1], expected[1], "float32")


def test_a_rare_input_is_still_there_to_be_read_again_when_out_is_the_operand():
    x = floats(1000)
    x[[0, 500, 999]] = 1e10
    tensor = A(x, copy=True)
    sine, same = ow.sine_and_self(tensor, out=(tensor, None))
    assert_same(sine, ow.sine_and_self(x)[0])
    assert_same(same, x)
    assert sine[500].item() == pytest.approx(-0.48750603, rel=2e-7)


@pytest.mark.parametrize("op", [ow.sum_and_order, ow.both_ways])
@pytest.mark.parametrize(
    ("second", "error", "message"),
    [
        (lambda first: first, ValueError, r"out\[0\] and out\[1\] may share"),
        (lambda first: first[::-1], ValueError, "may share"),
        (lambda _: ow.zeros(5), ValueError, "shape"),
        (lambda _: A(np.broadcast_to(0.0, 4)), ValueError, "read-only"),
        (lambda _: np.zeros(4), TypeError, r"out\[1\] must be None or a tensor"),
    ],
)
def test_nothing_is_written_if_a_later_out_is_refused(op, second, error, message):
    first = ow.zeros(4)
    with pytest.raises(error, match=message):
        op(floats(4), 1, out=(first, second(first)))
    assert_same(first, np.zeros(4))


def test_several_outs_are_a_tuple_of_the_right_length():
    out = ow.zeros(4)
    for bad, error in (out, TypeError), ([out, None], TypeError), ((out,), ValueError):
        with pytest.raises(error, match="out"):
            ow.sum_and_order(floats(4), 1, out=bad)


def test_outs_that_interleave_are_taken_and_no_others():
    rng, taken = np.random.default_rng(0), 0
    memory = np.zeros((6, 8), np.float32)

    def cut():
        rows, columns = (slice(rng.integers(4), None, rng.choice([1, 2, -1])) for _ in range(2))
        view = memory[rows, columns][:2, :2]
        return view.T if rng.random() < 0.3 else view

    for first, second in ((cut(), cut()) for _ in range(1000)):
        try:
            ow.sum_and_order(floats(*first.shape), 1, out=(A(first), A(second)))
        except ValueError:
            continue
        assert not np.shares_memory(first, second)
        taken += 1
    assert taken > 100
    for left, right in (memory[:, 0], memory[:, 1]), (memory[:, :4], memory[:, 4:]):
        ow.sum_and_order(np.ones_like(left), 2, out=(A(left), A(right)))
        assert np.all(left == 3) and np.all(right == 1)


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [0, (0, 2), None])
def test_outputs_have_shapes_of_their_own_and_may_overwrite_the_operand(axis, keepdims):
    x = floats(7, 5, 300).T
    tensor = A(x.copy("K"))
    offset, _ = ow.offset_and_peak(tensor, axis=axis)
    assert np.asarray(offset).strides == x.strides
    offset, peak = ow.offset_and_peak(tensor, axis=axis, keepdims=keepdims, out=(tensor, None))
    assert_same(offset, x - x.max(axis, keepdims=True))
    assert_same(peak, x.max(axis, keepdims=keepdims))


def test_empty_rows_are_refused_before_anything_is_written():
    peak = ow.ones(2, dtype="float32")
    with pytest.raises(ValueError, match="empty"):
        ow.offset_and_peak(floats(2, 0), out=(None, peak))
    assert peak.tolist() == [1, 1]


def test_a_fixed_operand_takes_what_casts_safely_and_does_not_promote():
    x = A([10, 20], dtype="int16")
    for step in (1, True, np.int8(1), np.ones(2, np.uint8), A([1], dtype="int16")):
        assert_same(ow.masked_step(x, step), [11, 21], "int16")
    for step in (1.0, np.int32(1), np.ones(2, np.uint16)):
        with pytest.raises(TypeError, match="'step' must cast safely to int16"):
            ow.masked_step(x, step)
    with pytest.raises(OverflowError, match="int16"):
        ow.masked_step(A(x, dtype="int32"), 40000)
    with pytest.raises(TypeError, match="'mask' must cast safely to bool"):
        ow.masked_step(x, 1, 1)


def test_an_optional_argument_broadcasts_and_promotes_only_if_given():
    x = A([10, 20], dtype="int16")
    assert_same(ow.masked_step(x, 1, None, None, shift=None), [11, 21], "int16")
    assert_same(ow.masked_step(x, 1, scale=0, shift=5), [6, 6], "int16")
    assert_same(ow.masked_step(x, 1, False), [10, 20], "int16")
    mask, scale = np.array([[True], [False]]), np.array([2, 3], np.int32)
    assert_same(ow.masked_step(x, 1, mask, scale), [[21, 61], [10, 20]], "int32")


def test_a_per_row_operand_broadcasts_against_the_rows_and_may_add_some():
    x = np.arange(6, dtype=np.int32).reshape(2, 3)
    assert_same(ow.pick(x, 1), [1, 4], "int32")
    assert_same(ow.pick(x, A([2, 0], dtype="uint8")), [2, 3], "int32")
    assert_same(ow.pick(x, A([1, -1, 2]), axis=0), [3, 0, 0], "int32")
    assert_same(ow.pick(x, A([[0], [1]]), axis=0), x)
    assert_same(ow.pick(x[:1], A([2, 1, 0, 2])), [2, 1, 0, 2], "int32")
    assert_same(ow.pick(x, A([5, 1]), axis=None), [5, 1], "int32")
    assert_same(ow.pick(x, 1, A([[[10]], [[20]]])), [[[11, 14]], [[21, 24]]], "int64")
    with pytest.raises(ValueError, match="broadcast"):
        ow.pick(x, A([0, 1, 2]))
    with pytest.raises(ValueError, match="at most 64 dimensions"):
        ow.pick(x, ow.zeros((1,) * 64, dtype="int64"))


def test_a_number_joins_an_optional_tensor_on_its_device():
    check_devices(ow)
