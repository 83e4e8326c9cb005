"""opweave.vjp, and the gradients that finite differences cannot check."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import opweave as ow

nan = np.nan


def gradients(op, *args, **attrs):
    """As lists, for cotangents of ones."""
    args = [np.array(arg) if isinstance(arg, list) else arg for arg in args]
    out, pullback = ow.vjp(op, *args, **attrs)
    found = pullback(*map(np.ones_like, out if isinstance(out, tuple) else [out]))
    return [None if gradient is None else gradient.tolist() for gradient in found]


def test_each_gradient_is_like_its_argument():
    x, y = ow.ones((2, 3), dtype=ow.bfloat16), np.full(3, 2, np.float32)
    out, pullback = ow.vjp(ow.multiply, x, y)
    assert (type(out), out.dtype) == (ow.Tensor, ow.float32)
    for_x, for_y = pullback(np.ones((2, 3)))
    assert (type(for_x), for_x.dtype, for_x.tolist()) == (ow.Tensor, ow.bfloat16, [[2] * 3] * 2)
    assert (type(for_y), for_y.dtype, for_y.tolist()) == (np.ndarray, ow.float32, [2] * 3)


@pytest.mark.parametrize(("number", "dtype"), [(3.0, "float16"), (np.float32(3), "float32")])
def test_a_float_gets_a_0d_gradient(number, dtype):
    _, pullback = ow.vjp(ow.multiply, np.array([1, 2], np.float16), number)
    gradient = pullback(np.ones(2))[1]
    assert (gradient.shape, gradient.dtype, gradient) == ((), dtype, 3)


def test_integers_bools_attributes_and_absent_operands_get_none(odd):
    assert gradients(ow.where, [True, False], [1.0, 2.0], [3, 4]) == [None, [1, 0], None]
    assert gradients(ow.add, [1], 2) == [None, None]
    assert gradients(ow.full_like, [1.0], np.array(2.0)) == [[0], None]
    assert gradients(odd.affine, [1.0], None) == [[2], None]
    assert gradients(odd.affine, [1.0, 1], shift=np.ones(2), keep=np.arange(2) > 0) == [[0, 2]]


def test_an_op_with_no_floating_output_has_zero_gradients():
    assert gradients(ow.less, [1.0], [2.0]) == [[0], [0]]


def test_a_tensor_given_twice_has_two_gradients():
    x = ow.asarray([3.0])
    assert gradients(ow.subtract, x, x) == [[1], [-1]]


def test_results_share_no_memory(odd):
    x, cotangent = np.ones(3), np.ones(3)
    for op, args in (ow.add, (x, x)), (ow.reduce_as, (x, x)), (odd.flatten, (x,)):
        out, pullback = ow.vjp(op, *args)
        arrays = [x, cotangent, out, *pullback(cotangent)]
        assert sum(np.shares_memory(a, b) for a in arrays for b in arrays) == len(arrays)
        assert all(array.flags.writeable for array in arrays)


def test_a_pullback_can_be_used_again_after_its_output_is_overwritten(odd):
    out, pullback = ow.vjp(odd.halve, np.array([6.0]))
    out[:] = 0
    assert [pullback(np.array([c]))[0].tolist() for c in (1.0, 2.0)] == [[3], [6]]


def test_the_branch_not_taken_contributes_exactly_zero(odd):
    assert gradients(odd.safe_root, [-1.0, 0, 1]) == [[3, 3, 1]]
    _, pullback = ow.vjp(ow.where, np.array([True, False]), np.ones(2), np.full(2, nan))
    assert pullback(np.array([nan, np.inf]))[2][0] == 0


def test_the_unread_end_of_a_running_total_contributes_exactly_zero(odd):
    assert gradients(odd.padded, [1.0, 2.0, 0.0, nan]) == [[5, 1.5, 0, 0]]


def test_a_rule_of_zero_stops_any_slope(odd):
    assert gradients(odd.plus_stopped_root, [0.0, -1.0, 4.0]) == [[1, 1, 1]]


def test_an_ignored_row_has_no_gradient_whatever_it_holds(fused):
    logits = [[nan, np.inf], [-np.inf, -np.inf], [0, 0], [0, -np.inf]]
    found = gradients(fused.cross_entropy, logits, [-100, -100, 0, 0])
    assert found == [[[0, 0], [0, 0], [-0.5, 0.5], [0, 0]], None]


def test_ties_are_split_evenly():
    assert gradients(ow.max, [[1.0, 5, 5, 5, 5]], axis=1) == [[[0, 0.25, 0.25, 0.25, 0.25]]]
    assert gradients(ow.min, [[0.0, 1], [-0.0, 2]]) == [[[0.5, 0], [0.5, 0]]]
    assert gradients(ow.maximum, [1.0, 2, 3], 2.0) == [[0, 0.5, 1], 1.5]
    assert gradients(ow.minimum, [1.0, 2, 3], 2.0) == [[1, 0.5, 0], 1.5]


def test_a_position_outside_the_row_has_no_gradient(odd):
    found = gradients(odd.pick, [[1.0, 2]] * 4, [1, -1, 2, 2**62])
    assert found == [[[0, 4], [0, 0], [0, 0], [0, 0]], None]


def test_equal_elements_have_no_slope_of_deviation():
    assert gradients(ow.std, [[2.0, 2], [1, 3]], axis=1) == [[[0, 0], [-0.5, 0.5]]]


def test_products_with_zeros():
    rows = [[2.0, 3, 4], [2, 0, 4], [0, 3, 0]]
    assert gradients(ow.prod, rows, axis=1) == [[[12, 8, 6], [0, 8, 0], [0, 0, 0]]]
    assert gradients(ow.cumulative_prod, rows, axis=1) == [[[16, 10, 6], [1, 10, 0], [4, 0, 0]]]


def test_the_initial_value_has_no_gradient():
    _, pullback = ow.vjp(ow.cumulative_sum, np.ones((2, 1)), axis=0, include_initial=True)
    assert pullback(np.array([[nan], [1], [10]]))[0].tolist() == [[11], [10]]


def test_empty_arguments():
    assert gradients(ow.multiply, np.ones((0, 2)), [1.0, 2]) == [[], [0, 0]]
    assert gradients(ow.sum, np.ones((2, 0)), axis=1) == [[[], []]]


def test_an_entry_can_give_its_own_rule(odd):
    assert gradients(odd.snap, [0.3, 7.5]) == [[1, 1]]
    assert gradients(ow.reduce_as, [[1.0, 2], [3, 4]], [0.0, 0]) == [[[1, 1], [1, 1]], [0, 0]]


def test_a_composition_is_differentiated_through_its_calls(odd):
    x, w = np.arange(6.0).reshape(2, 3), np.array([1.0, 2, 3])
    for_y = 1 + 2 * (3 * x + w)
    for_x, for_w = gradients(odd.layer, x, w)
    assert_allclose(for_x, 3 * for_y)
    assert_allclose(for_w, for_y.sum(0))


def test_cotangents_of_integer_outputs_are_optional_and_none_is_zero(odd):
    _, pullback = ow.vjp(odd.weigh, np.array([1.0, 2]), np.array(3.0))
    for cotangents in (None, 1.0), (np.zeros(2), 1, None), (None, np.float32(1), np.array(7)):
        assert [gradient.tolist() for gradient in pullback(*cotangents)] == [[6, 12], 5]


@pytest.mark.parametrize(
    ("name", "shape", "axis"),
    [
        *(("weigh", (2, 3), axis) for axis in (0, (0, 1), None)),
        ("weigh", (), None),
        *(("running_total", (2, 3), axis) for axis in (0, 1)),
        ("running_total", (3,), None),
        ("ramp", (2, 3), None),
    ],
)
@pytest.mark.parametrize("keepdims", [False, True])
def test_a_per_row_input_may_add_dimensions(odd, name, shape, axis, keepdims):
    op, weights = getattr(odd, name), np.array([[2.0], [5.0], [3.0]])
    x = np.random.default_rng(0).standard_normal(shape)
    together = gradients(op, x, weights, axis=axis, keepdims=keepdims)
    apart = [gradients(op, x, weight, axis=axis) for weight in weights]
    assert_allclose(together[0], np.sum([by_x for by_x, _ in apart], axis=0))
    assert_allclose(together[1], [by_weight for _, by_weight in apart])


def test_what_has_no_gradient_is_refused(fused, odd):
    x = np.ones(2)
    with pytest.raises(NotImplementedError, match=r"quantize has no gradient: .*gradient: none"):
        ow.vjp(fused.quantize, x)
    with pytest.raises(NotImplementedError, match="'value' is an attribute"):
        gradients(odd.spread, x, 2.0)
    with pytest.raises(TypeError, match="keyword argument 'out'"):
        ow.vjp(ow.exp, x, out=x)
    with pytest.raises(TypeError, match="MaskedArray"):
        ow.vjp(ow.exp, np.ma.array(x))


@pytest.mark.parametrize(
    ("cotangents", "error", "message"),
    [
        ((), TypeError, "one cotangent for each of its 1 output"),
        ((np.ones(2),) * 2, TypeError, "not 2"),
        ((np.ones(1),), ValueError, r"has shape \(1,\), but its output has \(2,\)"),
        ((1.0,), ValueError, "has shape"),
        ((np.ones(2, complex),), TypeError, "must be real"),
        (([1.0, 1.0],), TypeError, "must be an array or None, not list"),
    ],
)
def test_wrong_cotangents_are_refused(cotangents, error, message):
    _, pullback = ow.vjp(ow.exp, np.ones(2))
    with pytest.raises(error, match=message):
        pullback(*cotangents)


def test_an_unused_output_adds_exactly_nothing(odd):
    x, w = np.array([0.0, -1, 2]), np.array([1.0, 2, 3])
    _, pullback = ow.vjp(odd.with_root, x, w)
    for unused in (None, None), (np.zeros(3), np.zeros(())):
        assert [found.tolist() for found in pullback(np.ones(3), *unused)] == [
            [1, 2, 3],
            [0, -1, 2],
        ]


def test_a_per_row_operands_own_rule_is_summed_along_the_row(odd):
    q = np.array([[1, 2, 3], [4, 5, -6]], np.int8)
    assert gradients(odd.dequantize, q, [1.2, 2.4]) == [None, [6, 3]]


def test_a_rule_that_does_not_fit_is_refused_and_never_dropped(odd):
    assert gradients(odd.snapped_sum, [0.3, 1.6]) == [[1, 1]]
    for op in odd.centred_slope, odd.uses_centred_slope, odd.snapped_sum_of_mean:
        with pytest.raises(NotImplementedError, match="the `gradient` of"):
            gradients(op, [0.3, 1.6])


def test_a_list_for_a_packs_array_is_a_constant(odd):
    _, pullback = ow.vjp(odd.pick, np.array([[1.0, 2]]), [1])
    for_x, for_position = pullback(np.ones(1))
    assert (for_x.tolist(), for_position) == ([[0, 4]], None)
