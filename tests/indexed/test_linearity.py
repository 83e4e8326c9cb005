"""In which operands a formula is found to be linear. The generated tests hold what follows."""

import pytest
import yaml

from opweave.codegen.autodiff.indexed.linearity import is_linear_in
from opweave.codegen.on_demand import formula_of

FORMULAS = {
    "y[i] = sum(a[j] * b[i - j] for j in range(i + 1))": "ab",
    "y[i] = -a[i] / b[i] - 2 * a[0]": "a",
    "y[i] = fma(a[i], exp(b[i]), float32(a[0]))": "a",
    "y[i] = a[i] if b[i] > 0 else 0": "a",
    "y[i] = a[i] * b[i] if i > 0 else 0": "ab",
    "y[i] = a[i] * b[i] if i > 0 else 1": "",
    "y[i] = a[i] * b[i] if a[i] > 0 else 0": "b",
    "y[i] = a[i] + b[i]": "",
    "y[i] = a[i] * a[0] * b[i]": "b",
    "y[i] = stop_gradient(a[i]) * b[i]": "b",
    "y[i] = max(a[j] * b[i] for j in range(N))": "",
    "y[i] = prod(a[j] for j in range(N)) * b[i]": "b",
    "y[i] = a[int64(b[i])]": "a",
    "y[i] = a[int64(a[i])] * b[i]": "b",
    "y[i] = sum(a[j] for j in range(int64(a[i]))) * b[i]": "b",
    "y[i] = a[i] + (b[i] * y[i - 1] if i > 0 else 0)": "a",
    "y[i] = a[i] * (b[i] * y[i - 1] if i > 0 else 1)": "",
    "for i in range(N): y[int64(b[i])] += a[i]": "a",
    "for i in range(N): y[int64(a[i])] += a[i] * b[i]": "b",
}


@pytest.mark.parametrize("formula", FORMULAS)
def test_the_operands(formula):
    entry = {"signature": "(a: [N], b: [N]) -> y[N]", "dtypes": ["float64"], "doc": "A test."}
    spec = {"version": 1, "package": "linear", "ops": {"f": entry | {"formula": formula}}}
    found = formula_of(yaml.safe_dump(spec).encode(), "f", "float64", ("float64", "float64"))
    assert "".join(n for n in "ab" if is_linear_in(found.graph.system, n)) == FORMULAS[formula]
