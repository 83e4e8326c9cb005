"""Numbers, positions, dtypes and branches in formulas."""

import numpy as np
import pytest

import opweave as ow

pytestmark = pytest.mark.xdist_group("hard_cases")


def described(*tensors):
    return [(tensor.tolist(), tensor.dtype.name) for tensor in tensors]


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint64"])
def test_positions_do_not_wrap(pack, put, dtype):
    assert pack.centroid(put(np.ones(640), dtype)).item() == 319.5


def test_a_length_or_a_negative_position_widens_what_it_meets(pack, put):
    x = np.full(300, -1)
    assert described(pack.phase(put(x, "int8"))) == [([299] * 300, "int64")]
    assert pack.phase(put([0, 0, 7], "uint64")).tolist() == [0, 0, 1]
    assert pack.bits(put([1] + [0] * 9, "uint8")).item() == 512
    assert pack.bits(put([1] * 64, "uint64")).item() == 2**64 - 1


def test_a_choice_of_numbers_widens_only_a_dtype_that_cannot_hold_it(pack, put):
    assert described(*pack.signs(put([0, 9], "int8"))) == [
        ([0, 200], "int64"),
        ([0, 9], "int8"),
        ([0, 10], "int8"),
    ]
    assert described(*pack.signs(put([1, 9], "uint8"))) == [
        ([200, 200], "uint8"),
        ([-1, 9], "int64"),
        ([1, 10], "uint8"),
    ]
    with pytest.raises(OverflowError, match="'step' is out of range for int8"):
        pack.signs(put([0, 9], "int8"), step=200)


@pytest.mark.parametrize(("dtype", "limit"), [("uint8", 300), ("uint8", -1), ("uint64", -1)])
def test_an_attribute_must_fit_where_it_is_used(pack, put, dtype, limit):
    x, out = put([10, 100], dtype), put([7, 7], dtype)
    with pytest.raises(OverflowError, match=f"capped: 'limit' is out of range for {dtype}"):
        pack.capped(x, limit=limit, out=out)
    assert out.tolist() == [7, 7]
    assert pack.capped(x, limit=limit, applies=False).tolist() == [10, 100]
    assert described(pack.capped(x, limit=255)) == [([10, 100], dtype)]


def test_what_is_computed_from_attributes_must_fit_too(pack, put):
    assert described(*pack.scaled(put([1], "int8"), n=6)) == [([37], "int8"), ([64], "int8")]
    for dtype, n in [("int8", 7), ("int64", 64), ("int64", 2**32)]:
        with pytest.raises(OverflowError, match="computed from 'n' is out of range"):
            pack.scaled(put([1], dtype), n=n)
    assert [t.item() for t in pack.scaled(put([1]), n=70)] == [4901, 2.0**70]
    assert [t.item() for t in pack.scaled(put([1]), n=-3)] == [10, 0.125]


def test_a_mask_is_a_pattern_of_bits(pack, put):
    assert [t.item() for t in pack.masked(put([0b10111], "uint8"))] == [0b10000, 0b111, 0b11111]
    assert [t.item() for t in pack.masked(put([77], "uint64"), k=63)] == [0, 77, 2**63 + 77]
    for dtype, k in [("uint8", 8), ("uint64", 65)]:
        with pytest.raises(OverflowError, match=f"computed from 'k' is out of range for {dtype}"):
            pack.masked(put([1], dtype), k=k)


def test_numbers_along_a_row_may_leave_64_bits(pack, put):
    x = np.arange(1, 31)
    compared, largest, mirrored = (t.tolist() for t in pack.powers(put(x)))
    assert (compared, mirrored) == ([0, *x[1:]], [*x[::-1]])
    np.testing.assert_allclose(largest, x * 10.0 ** (x - 1), 1e-6)


def test_a_position_is_not_rounded_to_a_half(pack, put):
    assert pack.counted(put(np.ones(1100), ow.bfloat16), put(1024, ow.bfloat16)).item() == 1024


def test_numbers_meet_each_other_in_float64(pack, put):
    plain, called, counted = (t.tolist() for t in pack.decayed(put([1, 1])))
    np.testing.assert_allclose([plain, called], 1e-6, 1e-7)
    np.testing.assert_allclose(counted, [1e-6, 1 - 0.999999**2], 1e-7)


@pytest.mark.parametrize("dtype", [ow.float16, ow.bfloat16])
def test_a_half_equals_the_number_that_it_was_made_from(pack, put, dtype):
    assert pack.filled(put([0.1, -9999, 0.2], dtype)).tolist() == [True, True, False]


def test_a_scalar_is_promoted_with_integers(pack, put):
    assert described(pack.leaky(put([3], "int8"), 0.5)) == [([1.5], "float16")]


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_a_negative_number_counts_from_the_end(pack, put, dtype):
    literal, computed, attribute, before = pack.from_last(put([1, 2, 5], dtype), k=-3)
    assert (literal.tolist(), computed.item(), attribute.item()) == ([-4, -3, 0], 2, 1)
    np.testing.assert_equal(before.tolist(), [np.nan if dtype == "float32" else 0, 1, 2])


def test_so_does_its_gradient(pack, put):
    _, pullback = ow.vjp(pack.from_last, put([1, 2, 5]), k=-3)
    assert pullback(put([1, 1, 1]), put(10), put(100), None)[0].tolist() == [101, 11, -2]


@pytest.mark.parametrize(
    ("shape", "kept", "axis"),
    [
        ((4, 8), (4, 1), -1),
        ((4, 4, 8), (4, 4, 1), 2),
        ((8, 4), (1, 4), 0),
        ((1, 8), (1, 1), 1),
        ((4, 8, 3), (4, 1), (1, 2)),
    ],
)
def test_a_per_row_operand_must_drop_its_axis(pack, put, shape, kept, axis):
    with pytest.raises(ValueError, match="drop the axis"):
        pack.picked(put(np.ones(shape)), put(np.zeros(kept), "int64"), axis=axis)


def test_it_can_still_add_rows(pack, put):
    x = put(np.arange(8).reshape(2, 4))
    assert pack.picked(x, put([[0], [1], [3]], "int64")).tolist() == [[0, 4], [1, 5], [3, 7]]


def test_pytorch_refuses_a_kept_axis_without_data(pack):
    import torch

    x, at = torch.ones(4, 8, device="meta"), torch.zeros(4, 1, dtype=torch.int64, device="meta")
    with pytest.raises(ValueError, match="drop the axis"):
        pack.picked(x, at)
    assert pack.picked(x, at[:3]).shape == (3, 4)


@pytest.mark.parametrize(
    ("own", "other", "promoted"),
    [
        (ow.bfloat16, ow.float32, ow.float32),
        (ow.float16, ow.bfloat16, ow.float32),
        (ow.float32, ow.float16, ow.float32),
        (ow.int32, ow.float32, ow.float64),
    ],
)
def test_an_operand_keeps_its_own_dtype(pack, put, own, other, promoted):
    product, staged = pack.like_first(put([7], own), put([1.5], other))
    third = np.array(7 / 3).astype(own).astype(promoted)
    assert described(product, staged) == [
        ([np.array(10.5).astype(own).item()], own.name),
        ([(third * promoted.type(1.5)).item()], promoted.name),
    ]


def test_so_does_its_gradient_kernel(pack, put):
    _, pullback = ow.vjp(pack.like_first, put([7], ow.bfloat16), put([1.5]))
    assert described(*pullback(None, put([1]))) == [([0.5], "bfloat16"), ([2.328125], "float32")]


def test_an_own_dtype_must_be_one_that_the_op_takes(pack):
    with pytest.raises(TypeError, match="cast the operands to float32"):
        pack.like_first(np.ones(1, np.int8), np.ones(1, np.float32))


def test_a_branch_that_is_ruled_out_refuses_nothing(pack, put):
    empty = put(np.ones((2, 0)))
    assert pack.norm(empty, p=1).tolist() == pack.norm(empty, p=-1).tolist() == [0, 0]
    with pytest.raises(ValueError, match="rows are empty"):
        pack.norm(empty, p=np.inf)


@pytest.mark.parametrize(("shape", "axis"), [((6, 9), 1), ((300, 70), 0), ((3, 40_001), 1)])
def test_rare_rows_leave_the_others_as_they_are(pack, put, shape, axis):
    ordinary = np.moveaxis(np.random.default_rng(0).standard_normal(shape, np.float32), axis, -1)
    mixed = ordinary.copy(order="K")
    mixed[1] = np.abs(mixed[1]) * np.float32(2.0**125)

    def run(rows):
        y, centre = pack.chained(put(np.moveaxis(rows, -1, axis)), axis=axis)
        return np.moveaxis(np.array(y.tolist()), axis, -1), np.array(centre.tolist())

    for found, unmixed in zip(run(mixed), run(ordinary), strict=True):
        np.testing.assert_array_equal(np.delete(found, 1, 0), np.delete(unmixed, 1, 0))
    y, centre = run(mixed)
    row = np.float64(mixed[1])
    np.testing.assert_allclose(centre[1], row.mean(), 1e-6)
    standard = (row - row.mean()) / row.std()
    np.testing.assert_allclose(y[1], np.cumsum((standard + 1) ** 2 / 2), 1e-5, 1e-5)
