"""How the keys `tolerance` and `gradient_tolerance` are read."""

import pytest
from spec_problems import problems_of

from opweave.codegen.compiler import load_spec


def spec(tolerance):
    return f"""{{version: 1, package: opweave, ops: {{twice: {{signature: (x), doc: Double.,
        dtypes: [floats], formula: x + x, tolerance: {tolerance}}}}}}}"""


def bounds(tolerance):
    (op,) = load_spec(spec(tolerance).encode()).ops
    return [str(op.tolerance[dtype]).removeprefix("within ") for dtype in op.dtypes]


@pytest.mark.parametrize(
    ("written", "float16", "bfloat16", "float32"),
    [
        ("2", "1 ULP", "1 ULP", "2 ULP"),
        ("100000", "13 ULP", "3 ULP", "100000 ULP"),
        ("{ulp: 3, reason: Two roundings.}", "1 ULP", "1 ULP", "3 ULP (Two roundings)"),
        ("{float16: 2, floats: {ulp: 3}}", "2 ULP", "1 ULP", "3 ULP"),
        ("{relative: 1e-5}", *["1 ULP plus 1e-5 relative"] * 2, "1e-5 relative"),
    ],
)
def test_a_half_types_bound_follows_from_that_of_float32(written, float16, bfloat16, float32):
    assert bounds(written) == [float16, bfloat16, float32, float32]


@pytest.mark.parametrize(
    ("written", "float16", "float64"),
    [
        ("0", "1 ULP plus 1e-37 absolute", "8 ULP plus 1e-307 absolute"),
        ("3", "1 ULP plus 1e-37 absolute", "12 ULP plus 1e-307 absolute"),
        ("{absolute: 1e-5}", "1 ULP plus 4e-5 absolute", "8 ULP plus 4e-5 absolute"),
        ("3, gradient_tolerance: {float64: 5}", "1 ULP plus 1e-37 absolute", "5 ULP"),
    ],
)
def test_a_gradients_bound_follows_from_that_of_the_results(written, float16, float64):
    (op,) = load_spec(spec(written).encode()).ops
    first, *_, last = op.gradient_tolerance.values()
    assert (str(first), str(last)) == (f"within {float16}", f"within {float64}")


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("{ulp: 2, reasn: x}", "unknown tolerance key 'reasn'; did you mean 'reason'?"),
        ("{reason: x}", "this tolerance needs `ulp`, `absolute` or `relative`"),
        ("{floats: {absolute: -1}}", "`tolerance` cannot be negative"),
    ],
)
def test_a_bad_tolerance_is_refused(written, cause):
    assert [problem.cause for problem in problems_of(spec(written))] == [cause]
