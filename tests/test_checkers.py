"""The checkers behind the generated tests notice each kind of wrong result."""

from dataclasses import replace

import numpy as np
import pytest
from described import OPS

from opweave._testing import TARGETS, Bound, matches_reference

FAULTS = {
    "a value": ("add", "int32", {"reference": lambda x1, x2: x1 + x2 + (x1 == 0)}, "differ"),
    "a zero's sign": ("negative", "float32", {"reference": lambda x: 0 - x}, "differ"),
    "a dtype": ("negative", "int8", {"reference": lambda x: -x.astype("i2")}, "expected int16"),
    "a shape": ("negative", "int8", {"reference": lambda x: -x[None]}, "expected int8"),
    "a bound": ("exp", "float32", {"tolerance": {"float32": Bound(0.25)}}, "not within 0.25"),
    "an infinity": ("exp", "float64", {"reference": lambda x: np.exp(x) + 0 * x}, "not within"),
    "a huge angle": (
        "sin",
        "float32",
        {"reference": lambda x: np.sin(x.clip(-1e30))},
        "not within",
    ),
    "a formula": ("sum", "int8", {"reference": None, "formula": {"int8": "prod(x)"}}, "differ"),
    "an empty row": ("sum", "int8", {"needs_elements": True}, "takes an empty row"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_found(fault):
    name, dtype, changes, complaint = FAULTS[fault]
    with pytest.raises(AssertionError, match=complaint):
        matches_reference(replace(OPS[name], **changes), dtype, "cpu")


@pytest.mark.parametrize("target", TARGETS)
def test_a_wrong_row_is_found_on_each_device(target):
    def smallest(x, axis, keepdims):
        return np.min(x, axis=axis, keepdims=keepdims)

    with pytest.raises(AssertionError, match="differ"):
        matches_reference(replace(OPS["max"], reference=smallest), "float32", target)


@pytest.mark.parametrize("name", ["clip", "sinh", "std", "cumulative_sum", "layer_norm"])
def test_numpy_can_stand_in_for_a_written_reference(name):
    matches_reference(replace(OPS[name], reference=None), "float32", "cpu")
