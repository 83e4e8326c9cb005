"""Mistakes under the `aliases` key."""

import pytest

from opweave.codegen.problems import SpecError
from opweave.codegen.spec import load_spec

SPEC = """\
version: 1
package: {package}
ops:
  twice:
    signature: (x)
    dtypes: [floats]
    formula: x + x
    doc: Double.
    aliases:
      np.double: same
      {alias}
"""


def problems(alias, package="opweave"):
    with pytest.raises(SpecError) as raised:
        load_spec(SPEC.format(alias=alias, package=package).encode())
    return [str(problem) for problem in raised.value.problems]


@pytest.mark.parametrize(
    ("alias", "cause"),
    [
        ("twice: (a)", "aliases are named as in"),
        ("np.twice np.double: (a)", "the alias np.double is repeated"),
        ("np.twice: twice(a)", "starts with `same`, `property` or its parameters"),
        ("np.twice: (a b)", "bad alias"),
        ("np.twice: (*a)", "needs a positional parameter"),
        ("np.twice: (a, b)", "never uses 'b'"),
        ('np.twice: "(a)\\ntwise(a)"', "did you mean 'twice'?"),
        ("Tensor.twice: same", "a member needs its parameters"),
    ],
)
def test_a_mistake_is_reported_on_its_line(alias, cause):
    [problem] = problems(alias)
    assert problem.startswith("11:") and cause in problem


def test_a_pack_has_no_aliases():
    assert problems("", "mine") == ["9: a pack cannot claim aliases"]
