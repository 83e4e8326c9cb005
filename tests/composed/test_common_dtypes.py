"""Which calls limit the dtypes of a composition that lists none."""

import pytest

from opweave.codegen.compiler import load_spec
from opweave.codegen.ir import dtypes

SPEC = """\
version: 1
package: mine
ops:
  op:
    signature: "(x, seed: Seed = None)"
    doc: Text.
    compose: take(x, random.permutation(x.shape[0], seed=seed{}), axis=0)
"""


@pytest.mark.parametrize(
    ("more", "takes_floats"), [("", True), (", dtype=int32", True), (", dtype=x.dtype", False)]
)
def test_only_a_call_that_the_dtype_reaches_counts(more: str, takes_floats: bool) -> None:
    [op] = load_spec(SPEC.format(more).encode()).ops
    assert (dtypes.FLOAT64 in op.dtypes) == takes_floats
