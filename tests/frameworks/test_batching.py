"""The rule for vmap, on plain Tensors and against a loop."""

import itertools

import numpy as np
import pytest

import opweave as ow
from opweave._batching import batched, batched_gradients
from opweave._calls import Calls
from opweave._derivatives import Differentiating
from opweave._described import OPS
from opweave._operation import as_tuple, builtins
from opweave._testing.inputs import Layout, calls_in

SIZE = 3
CALLS = Calls()
RANDOM = np.random.default_rng(0)


class Counting(Calls):
    def __init__(self, op):
        self.op, self.count = op, 0

    def run(self, op, arguments):
        self.count += op is self.op
        return super().run(op, arguments)


def normal(*shape):
    return RANDOM.normal(size=shape)


def tensor(value):
    return ow.asarray(value) if isinstance(value, np.ndarray) else value


def examples_of(value):
    """Different ones, of which each is as valid an argument."""
    if value.dtype.kind == "f":
        return [np.asarray(value * scale) for scale in (1, 0.5, 0.75)]
    return [np.roll(value, shift) for shift in range(SIZE)]


def spread_out(values, axes):
    """The values with their batches, and then those of each example."""
    each = [[v] * SIZE if a is None else examples_of(v) for v, a in zip(values, axes, strict=True)]
    whole = [own[0] if a is None else np.stack(own, a) for own, a in zip(each, axes, strict=True)]
    return [list(map(tensor, listed)) for listed in (whole, *zip(*each, strict=True))]


def choices_of_axes(values):
    """Each array alone with its batch last, and all of them with it first."""
    arrays = [n for n, value in enumerate(values) if isinstance(value, np.ndarray)]
    for number in arrays:
        yield [value.ndim if n == number else None for n, value in enumerate(values)]
    if len(arrays) > 1:
        yield [0 if n in arrays else None for n in range(len(values))]


def assert_stacked(found, examples, note):
    for result, parts in zip(found, zip(*examples, strict=True), strict=True):
        if parts[0] is None:
            assert result is None, note
        else:
            expected = np.stack([np.asarray(part) for part in parts])
            assert (result.shape, result.dtype) == (expected.shape, expected.dtype), note
            np.testing.assert_allclose(np.asarray(result), expected, 1e-9, 1e-12, err_msg=note)


def check(op, arguments):
    """Return whether each choice of axes was served by one call."""
    flat, served = op.flattened(arguments), []
    for axes in choices_of_axes(flat):
        note = f"{op.name} of {[getattr(v, 'shape', v) for v in flat]} along {axes}"
        whole, *examples = (tuple(op.regrouped(v, arguments)) for v in spread_out(flat, axes))
        try:
            expected = [as_tuple(CALLS.run(op, example)) for example in examples]
        except (ValueError, IndexError):
            with pytest.raises((ValueError, IndexError)):
                if batched(CALLS, op, whole, axes, SIZE) is None:
                    raise ValueError("the loop will raise") from None
            continue
        calls = Counting(op)
        found = batched(calls, op, whole, axes, SIZE)
        served.append(found is not None)
        if found is not None:
            assert calls.count == 1 or not op.is_formula, note
            assert_stacked(found, expected, note)
        if op.gradient.kernels and all(result.dtype.kind != "c" for result in expected[0]):
            served.append(check_gradients(op, flat, axes, expected[0], note))
    return served


def check_gradients(op, arguments, axes, results, note):
    pairs = zip(op.parameters, arguments, strict=True)
    wanted = [p.is_array and isinstance(a, np.ndarray) and a.dtype.kind == "f" for p, a in pairs]
    if op.form == "indexed":
        wanted = [
            w and op.ranks[p.name].has_batch for w, p in zip(wanted, op.parameters, strict=True)
        ]
    cotangents = [normal(*r.shape) if r.dtype.kind == "f" else None for r in results]
    is_shared = RANDOM.integers(2)
    axes = [*axes, *(None if c is None or is_shared else c.ndim for c in cotangents)]
    whole, *examples = spread_out([*arguments, *cotangents], axes)
    count = len(arguments)
    found = batched_gradients(CALLS, op, whole[:count], whole[count:], wanted, axes, SIZE)
    if found is not None:
        expected = [CALLS.gradients(op, e[:count], e[count:], wanted) for e in examples]
        assert_stacked(found, expected, f"the gradient of {note}")
    return found is not None


def takes_a_batch(op):
    has_arrays = any(p.is_array for p in op.parameters) or op.list_numbers
    return has_arrays and not op.seed_numbers and (op.form in ("map", "rows") or op.batched)


def described_calls(name):
    described, op = OPS[name], builtins()[name]
    dtype = np.dtype("float64" if "float64" in described.dtypes else described.dtypes[-1])
    layouts = [Layout((2, 1, 4), (3, 1)), Layout(())]
    if op.form != "map":
        layouts += [Layout((2, 3, 4)), Layout((4,))]
    for layout in (each for each in layouts if len(each.first) >= described.min_dimensions):
        for given in calls_in(described, dtype, layout, lambda _, shape: normal(*shape)):
            yield tuple(described.bind(**given).values())


@pytest.mark.parametrize("form", ["map", "rows", "native", "composed"])
def test_built_in_ops_serve_a_batch_in_one_call(form):
    ops = [op for op in builtins().values() if op.name in OPS and op.form == form]
    assert any(map(takes_a_batch, ops))
    for op in filter(takes_a_batch, ops):
        served = [s for arguments in described_calls(op.name) for s in check(op, arguments)]
        assert served and all(served), op.name


def test_matmul_of_any_ranks():
    for left, right in itertools.product([(4,), (2, 4), (5, 1, 2, 4)], [(4,), (4, 6), (2, 4, 6)]):
        assert check(builtins()["matmul"], (normal(*left), normal(*right))) == [True] * 3


@pytest.mark.parametrize(
    "values", [2.5, normal(), normal(2), normal(4, 1)], ids=lambda v: str(np.shape(v))
)
def test_scattered_values_broadcast_within_an_example(values):
    for name, indices in ("index_add", [2, 2]), ("scatter_add", [[2, 0]]):
        served = check(builtins()[name], (normal(4, 3), np.array(indices), values, 1))
        assert served and all(served)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("matmul", (normal(2, 4), normal(4))),
        ("take", (normal(2, 4), np.array([3, 0, 3]), 1)),
        ("take_along_axis", (normal(2, 4), np.array([[3, 0, 3]]), 1)),
        ("index_add", (normal(2, 4), np.array([3, 0, 3]), normal(3), 1)),
    ],
)
def test_derivatives_go_through_a_batch(name, arguments):
    op, calls = builtins()[name], Differentiating(CALLS)
    wanted = [isinstance(a, np.ndarray) and a.dtype.kind == "f" for a in arguments]
    for axes in choices_of_axes(arguments):
        whole, *examples = spread_out(arguments, axes)
        [result], pull = calls.vjp(lambda x, a=axes: batched(calls, op, x, a, SIZE), whole, wanted)
        found = pull([cotangent := ow.asarray(normal(*result.shape))])
        looped = [
            calls.vjp(lambda x: [calls.run(op, tuple(x))], example, wanted)[1]([part])
            for example, part in zip(examples, cotangent, strict=True)
        ]
        for number in np.flatnonzero(wanted):
            parts, axis = [np.asarray(each[number]) for each in looped], axes[number]
            expected = sum(parts) if axis is None else np.stack(parts, axis)
            np.testing.assert_allclose(np.asarray(found[number]), expected, 1e-9, strict=True)


def test_a_batch_can_be_empty():
    x = ow.ones((0, 2, 3))
    [flat] = batched(CALLS, builtins()["reshape"], (x, -1, None), (0, None, None), 0)
    [product] = batched(CALLS, builtins()["matmul"], (x, ow.ones(3)), (0, None), 0)
    assert (flat.shape, product.shape) == ((0, 6), (0, 2))


@pytest.mark.parametrize("name", ["weigh", "ramp", "running_total"])
def test_per_row_operands_of_any_rank(odd, name):
    op, served = odd._ops[name], []
    settings = itertools.product([(), (4,), (2, 4)], [(), (2,), (5, 2), (2, 1)], [None, 0, -1])
    for shape, per_row, axis in settings:
        served += check(op, (normal(*shape), normal(*per_row), axis, len(per_row) == 1))
    assert sum(served) > 0.9 * len(served)


def test_a_per_row_operand_that_keeps_its_axis_is_refused(odd):
    arguments = ow.ones((SIZE, 4, 8)), ow.zeros((SIZE, 4, 1), dtype=ow.int64)
    with pytest.raises(ValueError, match=r"pick: .* has shape \(4, 1\)"):
        batched(CALLS, odd._ops["pick"], arguments, (0, 0), SIZE)


@pytest.mark.parametrize("name", ["softmax", "flip"])
def test_an_axis_cannot_reach_the_batch(name):
    op = builtins()[name]
    with pytest.raises(np.exceptions.AxisError, match=f"{name}: axis -2"):
        batched(CALLS, op, (ow.ones((SIZE, 4)), -2), (0, None), SIZE)


def test_indexed_ops_take_a_batch_where_they_have_one(odd):
    op = odd._ops["weighed_gaps"]
    for x, level in ((4,), ()), ((4,), (2, 5)), ((5, 4), ()):
        assert check(op, (normal(*x), normal(*level), normal(4))) == [True] * 4 + [False] * 4
    assert check(op, (normal(), normal(), normal(SIZE))) == []
    arguments, wanted = (ow.ones((SIZE, 4)), 1.0, ow.ones(4)), (False, False, True)
    axes = 0, None, None, None
    assert batched_gradients(CALLS, op, arguments, [ow.ones(4)], wanted, axes, SIZE) is None


def test_a_packs_composition_with_rules_needs_the_key(odd):
    assert check(odd._ops["mirrored"], (normal(2, 4),)) == [True]
    assert check(odd._ops["halve"], (normal(2, 4),)) == [False]


def test_seeds_and_batched_attributes_need_a_loop(odd):
    x = ow.ones((SIZE, 4))
    assert batched(CALLS, odd._ops["dither"], (x, 1), (0, None), SIZE) is None
    arguments = x, None, None, ow.ones(SIZE)
    assert batched(CALLS, odd._ops["affine"], arguments, (0, None, None, 0), SIZE) is None
