"""Calls of indexed ops that are refused, with a message that names the cause."""

import numpy as np
import pytest

import opweave as ow
from runtime_support import each_device


def ones(*shape, device="cpu", dtype=ow.float32):
    return ow.ones(shape, dtype=dtype, device=device)


def ids(*positions, device="cpu"):
    return ow.asarray(positions, dtype=ow.int64, device=device)


@each_device
@pytest.mark.parametrize("position", [-1, 5, 2**40, -(2**63), 2**63 - 1])
def test_a_position_outside_names_the_op_and_the_operand(examples, nests, device, position):
    x, good, bad = (
        ones(5, 40, device=device),
        ids(0, 1, device=device),
        ids(0, position, device=device),
    )
    weight = ones(2, device=device)
    for op, operands, name in [
        (examples.propagate, (x, weight, bad, good), "x"),
        (examples.propagate, (x, weight, good, bad), "y"),
        (examples.bag_sum, (x, bad, ids(0, 2, device=device)), "table"),
        (nests.lookup, (x, bad), "table"),
    ]:
        message = f"^{op.__name__}: position {position} is outside '{name}', on an axis of length 5"
        with pytest.raises(IndexError, match=message):
            op(*operands)
    with pytest.raises(IndexError, match=r"^highest: .* is outside 'y'"):
        nests.highest(weight, bad, bins=5)


@each_device
@pytest.mark.parametrize("offsets", [(0, 3), (-1, 1), (2**62, 2**63 - 1), (-(2**63), 2**63 - 1)])
def test_a_range_from_data_is_checked_where_it_is_used(examples, device, offsets):
    with pytest.raises(IndexError, match="is outside 'ids'"):
        examples.bag_sum(
            ones(5, 4, device=device), ids(0, 1, device=device), ids(*offsets, device=device)
        )


@each_device
def test_an_update_of_an_empty_output_is_outside_it(nests, device):
    with pytest.raises(IndexError, match="length 0"):
        nests.highest(ones(1, device=device), ids(0, device=device), bins=0)


@each_device
@pytest.mark.parametrize(("start", "step"), [(0, 2), (1, 1), (-1, 1), (298, -1), (0, 2**40)])
def test_attributes_that_walk_off_leave_out_untouched(nests, device, start, step):
    x, out = (ones(300, device=device, dtype=ow.uint8) * n for n in (1, 7))
    with pytest.raises(IndexError, match="is outside 'x'"):
        nests.every_nth(x, length=300, start=start, step=step, out=out)
    assert ow.all(out == 7)
    assert ow.all(nests.every_nth(x, length=300, start=299, step=-1, out=out) == 1)


def test_a_step_that_would_wrap_back_inside_is_refused(nests):
    with pytest.raises(OverflowError, match="positions could pass"):
        nests.every_nth(np.ones(9, np.uint8), length=3, step=-(2**63))


def test_the_host_waits_only_for_a_check_that_may_fail(examples, nests, simulated):
    def waits(op, *operands, **attributes):
        op(*operands, **attributes)
        before = simulated.host_waits
        op(*operands, **attributes)
        return simulated.host_waits - before

    x = ones(9, 9, device="cuda")
    assert waits(examples.window_max, x, size=2, stride=3) == 0
    assert waits(examples.heat_step, x[None]) == 0
    assert waits(nests.lookup, x, ids(0, device="cuda")) > 0


@pytest.mark.parametrize(
    ("name", "shapes", "attributes", "message"),
    [
        ("gravity", [(4, 3), (5,)], {}, "0 of 'mass' has length 5, .* where N is 4 in 'position'"),
        ("gravity", [(4, 3), (1,)], {}, "has length 1, but it must be N"),
        ("gravity", [(4, 2), (4,)], {}, "axis 1 of 'position' has length 2, but it must be 3"),
        ("gravity", [(2, 4, 3), (4,)], {}, r"'position' must have 2 axes, .* \(2, 4, 3\)"),
        ("nearest", [(3,), (4, 3)], {}, "'a' must have at least 2 axes"),
        ("nearest", [(2, 4, 3), (3, 4, 3)], {}, "broadcast"),
        ("nearest", [(4, 3), (0, 3)], {}, r"min\(\) has no terms"),
        ("silu_and_mul", [(7,)], {}, "has length 7, which does not split into 2 times D"),
        ("quantize_blocks", [(8,)], {"block": 0}, "does not split .* where block is 0"),
        ("quantize_blocks", [(8,)], {"block": -2}, "does not split .* where block is -2"),
        ("window_max", [(5, 5)], {"stride": 0}, "divides by 0"),
        ("window_max", [(5, 5)], {"size": 9}, "which is -1, where H is 5 in 'x' and size is 9"),
    ],
)
def test_shapes_that_do_not_fit(examples, name, shapes, attributes, message):
    with pytest.raises(ValueError, match=f"^{name}: .*{message}"):
        getattr(examples, name)(*(ones(*shape) for shape in shapes), **attributes)
