"""Each call that draws random numbers needs a seed of its own. `^` marks a mistake."""

import pytest

from opweave.codegen.compiler import load_spec
from opweave.codegen.problems import SpecError

SPEC = """\
version: 1
package: mine
ops:
  drop:
    signature: "(x, seed: Seed = None)"
    dtypes: [float32]
    formula: where(uniform(seed) >= 0.5, 2 * x, 0)
    doc: Text.
  op:
    signature: "(x, n: int = None, seed: Seed = None)"
    doc: Text.
    compose: |
      {}
    gradient:
      x: |
        {}
"""
SOUND = "drop(x, seed) if n is None else drop(x * n, seed)"
MISSING, SHARED = "give this op a `seed: Seed` and pass it on", "a `Seed` parameter for each call"
MISTAKES = {
    "^drop(x)": MISSING,
    "drop(x, ^None)": MISSING,
    "drop(x, ^n)": MISSING,
    "drop(drop(x, seed), ^seed)": SHARED,
    "same = seed; drop(x, seed) + drop(x, ^same)": SHARED,
    "(drop(x, seed) if n is None else x) + drop(x, ^seed)": SHARED,
    "drop(x, seed) + (x if n is None else drop(x, ^seed))": SHARED,
    "stack([drop(row, ^seed) for row in unstack(x)])": SHARED,
}


@pytest.mark.parametrize("marked", MISTAKES)
@pytest.mark.parametrize("is_rule", [False, True])
def test_mistake(marked: str, is_rule: bool) -> None:
    text = SPEC.format(SOUND, marked) if is_rule else SPEC.format(marked, "grad")
    with pytest.raises(SpecError) as caught:
        load_spec(text.replace("^", "").encode())
    [problem] = caught.value.problems
    before = text.partition("^")[0].split("\n")
    assert (problem.line, problem.column) == (len(before), len(before[-1]) + 1)
    assert MISTAKES[marked] in problem.cause


def test_two_sides_and_a_rule_may_share_a_seed() -> None:
    rule = "stack([row for row in unstack(drop(grad, seed))])"
    assert load_spec(SPEC.format(SOUND, rule).encode()).ops[-1].gradient.rules
