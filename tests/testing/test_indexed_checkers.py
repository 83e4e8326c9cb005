"""The checkers of indexed ops pass what is right, and notice each kind of wrong result.

A fault is planted by describing a built op with a formula that differs a little from its own.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from test_checkers import check_everything, described

from opweave._testing import gradient_is_right, matches_reference, refuses
from opweave._testing.pullbacks import Call

SOUND = Path(__file__).with_name("sound_indexed_ops.yaml")
pytestmark = pytest.mark.xdist_group("indexed_checkers")

# An op, some text of its formula with what replaces it, and the complaint.
WRONG_VALUES = {
    "past a vector": ("optional_bias", "w[k]", "(w[k] if k != 32 else 0)", "not within"),
    "past a strip": ("window_mean", "x[t + k]", "x[minimum(t + k, 255)]", "not within"),
    "an absent operand": ("optional_bias", "(1 if", "(2 if", "not within"),
    "an empty range": ("run_sum", "y[r] =", "y[r] = (count[r] == 0) +", "not within"),
    "a dtype": ("histogram", "int64(1)", "int32(1)", "expected int32"),
    "a count": ("histogram", "range(N)", "range(1, N)", "differ"),
    "a tie": ("log_spread", "argmax(x[i]", "N - 1 - argmax(x[N - 1 - i]", "differ"),
    "a missing refusal": ("padded_lookup", "ids[l] >= 0", "ids[l] >= -1", "answers where"),
    "a needless refusal": ("run_sum", "x[j]", "(x[j] if 0 <= j < N else 0)", "formula answers"),
}
WRONG_GRADIENTS = {
    "one element": ("optional_bias", "w[k]", "(w[k] if k != 32 else 0)", r"of [xw]\[.*32\] is"),
    "a small error": ("run_sum", "x[j]", "x[j] * 1.0000001", "finite differences give"),
    "NaN everywhere": ("run_sum", "y[r] =", "y[r] = nan +", "too few points"),
    "steps everywhere": ("run_sum", "x[j]", "floor(x[j] * 1e7) / 1e7", "too few points"),
}


def misdescribed(name, old, new):
    op = described(SOUND)[name]
    assert all(old in text for text in op.formula.values())
    return replace(
        op, formula={dtype: text.replace(old, new) for dtype, text in op.formula.items()}
    )


@pytest.mark.parametrize("name", yaml.safe_load(SOUND.read_bytes())["ops"])
def test_a_sound_op_passes(name):
    check_everything(described(SOUND)[name])
    refuses(described(SOUND)[name], "complex64")


@pytest.mark.parametrize("fault", WRONG_VALUES)
def test_a_fault_in_a_result_is_found(fault):
    *change, complaint = WRONG_VALUES[fault]
    op = misdescribed(*change)
    with pytest.raises(AssertionError, match=complaint):
        for dtype in op.dtypes[::-1]:
            matches_reference(op, dtype, "cpu")


def test_a_reference_is_what_judges():
    op = replace(described(SOUND)["padded_lookup"], reference=lambda table, ids: -table[ids])
    with pytest.raises(AssertionError, match="not within"):
        matches_reference(op, "float64", "cpu")


def test_an_op_that_answers_nothing_does_not_pass():
    op = replace(described(SOUND)["window_mean"], samples=[lambda x: {"size": 1000}])
    with pytest.raises(AssertionError, match="no call was found"):
        matches_reference(op, "float64", "cpu")


@pytest.mark.parametrize("fault", WRONG_GRADIENTS)
def test_a_fault_in_a_gradient_is_found(fault):
    *change, complaint = WRONG_GRADIENTS[fault]
    with pytest.raises(AssertionError, match=complaint):
        gradient_is_right(misdescribed(*change), "cpu")


def test_a_fault_in_a_narrower_gradient_is_found(monkeypatch):
    true_gradients = Call.gradients.func

    def gradients(call):
        error = 0.02 * (call.dtype == np.float16)
        return {name: each * (1 + error) for name, each in true_gradients(call).items()}

    monkeypatch.setattr(Call, "gradients", property(gradients))
    with pytest.raises(AssertionError, match="not as in float64"):
        gradient_is_right(described(SOUND)["log_spread"], "cpu")
