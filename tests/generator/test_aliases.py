"""Mistakes under the `aliases` key."""

import pytest
from spec_problems import problems_of

from opweave.codegen.compiler import load_spec
from opweave.codegen.emit.alias_api import alias_function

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
    return [str(problem) for problem in problems_of(SPEC.format(alias=alias, package=package))]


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


def test_long_and_nested_lines_keep_their_meaning():
    words = tuple(f"word, number {n}" for n in range(8))
    lines = [
        "(a, b)",
        "if b:",
        f"    assert a in {words}",
        f"b = len({words[:4]}) + len({words[4:]})",
        "b.bit_length()",
        f"max(b, len({words}))",
    ]
    alias = "\n        ".join(["np.twice: |", *lines])
    [op] = load_spec(SPEC.format(alias=alias, package="opweave").encode()).ops
    scope = {}
    exec(alias_function(op.entry.aliases[1], {}), scope)
    assert scope["_np_twice"](words[0], True) == 8
    with pytest.raises(TypeError, match=r"np\.twice needs a in \('word, number 0'.*7'\)$"):
        scope["_np_twice"]("other", True)


def test_a_pack_has_no_aliases():
    assert problems("", "mine") == ["9: a pack cannot claim aliases"]
