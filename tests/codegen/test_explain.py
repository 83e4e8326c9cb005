"""`opweave explain`, and the lines that name ops without a gradient."""

import sys
from unittest.mock import patch

import pytest

import opweave as ow
from opweave._cli import main

SPEC = """\
version: 1
package: explained
ops:
  centred:
    signature: "(x, *, shift: float = 0)"
    dtypes: [int8, float16, float32]
    formula: |
      top = max(x)
      cumulative_sum(x - top) + shift
    doc: A formula.
  doubled:
    signature: "(x)"
    compose: multiply(centred(x), 2)
    doc: A composition.
  summed:
    signature: "(x, *, times: int)"
    dtypes: [float32]
    formula: "for _ in range(times):\\n  x = cumulative_sum(x)\\nx"
    doc: It has no gradient.
  ranked:
    signature: "(x)"
    dtypes: [float32]
    compose: negative(declined(x))
    doc: Nor has this.
  guarded:
    signature: "(x)"
    dtypes: [float32]
    compose: add(x, zeros_like(declined(x)))
    doc: But this does, since only a shape comes from the call that has none.
  declined:
    signature: "(x)"
    dtypes: [float32]
    compose: sort(x)
    gradient: none
    doc: And this one says so.
  weighted:
    signature: "(x)"
    dtypes: [float32]
    compose: multiply(x, sum(argsort(x)))
    doc: Positions are integers, and need no gradient.
  joined:
    signature: "(arrays: list[Tensor])"
    dtypes: [float32]
    compose: concat([declined(x)[1:] for x in arrays])
    doc: The way goes through lists and slices.
"""


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "ops.yaml").write_text(SPEC)
    return tmp_path / "ops.yaml"


@pytest.fixture
def opweave(capsys):
    def run(*arguments):
        with patch.object(sys, "argv", ["opweave", *map(str, arguments)]):
            return main(), *capsys.readouterr()

    return run


def sections(text):
    return dict(part.split("\n", 1) for part in f"\n{text}".split("\n# ")[1:])


def test_a_formula_shows_its_graph_its_gradient_and_its_passes(opweave, spec):
    status, out, _ = opweave("explain", "centred", "--spec", spec)
    program, shapes, gradient, kernels = sections(out).values()
    assert status == 0 and "operands broadcast" in shapes
    assert "kernel centred(x: float32, shift: float64 for the call):" in program
    assert "float32 for the row = max(x)" in program
    assert "suffix_sum1 = suffix_sum(kernel centred_Gradient(x, shift, grad))" in gradient
    assert "return summed_like(gradient1, x)" in gradient
    assert "top = fold max(x)" in kernels and "may refuse: the rows are empty" in kernels
    assert "centred_Gradient2_float32, in cpu/ops_gradients.cpp" in kernels


def test_the_dtype_can_be_chosen(opweave, spec):
    found = sections(opweave("explain", "centred", "--spec", spec, "--dtype", "int8")[1])
    assert "kernel centred(x: int8," in found["Program"]
    assert found["Gradient"].strip().startswith("None: in int8")
    assert "Gradient" not in found["Kernels"]


def test_a_composition_shows_its_calls(opweave, spec):
    found = sections(opweave("explain", "doubled", "--spec", spec)[1])
    assert "multiply(x1=beside(centred(x=x), x), x2=2)" in found["Program"]
    assert found["Gradient"].strip().splitlines() == [
        "program gradient of doubled(x, grad):",
        "    v2 = centred(x=x)",
        "    grad_v2 = pullback(multiply(x1=beside(v2, x), x2=2) for x1)(grad)",
        "    grad_x = pullback(centred(x=x) for x)(grad_v2)",
        "    return grad_x",
    ]
    assert "Kernels" not in found


def test_it_claims_no_gradient_that_a_composition_lacks(opweave, spec):
    def gradient(*arguments):
        return sections(opweave("explain", *arguments, "--spec", spec)[1])["Gradient"].strip()

    assert gradient("ranked").endswith("But declined has none.")
    assert gradient("weighted").count("pullback(") == 1 and "But" not in gradient("weighted")
    assert "    program turn(i):\n        v4 = declined(x=arrays[i])" in gradient("joined")
    assert gradient("doubled", "--dtype", "int8").startswith("None: in int8")


def test_the_built_in_ops_need_no_spec(opweave):
    found = sections(opweave("explain", "reshape")[1])
    assert "hand-written C++ function `reshape`" in found["Program"]
    assert found["Shapes"].strip().startswith("shape:")
    assert "reshape(x=grad, shape=x.shape)" in found["Gradient"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["centered"], "unknown op 'centered'; did you mean 'centred'?"),
        (["centred", "--dtype", "f8"], "does not take f8; it takes int8, float16, float32"),
        (["centred", "--spec", "missing.yaml"], "missing.yaml: No such file"),
    ],
)
def test_a_mistake_gets_a_message(opweave, spec, arguments, complaint):
    status, out, err = opweave("explain", "--spec", spec, *arguments)
    assert (status, out) == (1, "") and complaint in err


def named(errors):
    return [line.partition("ops.yaml:")[2] for line in errors.splitlines() if "no gradient" in line]


OMISSIONS = [
    "15: 'summed' has no gradient: a loop that is not unrolled has a running total, or reads at "
    "positions; write a `gradient` for it, or `gradient: none`",
    "20: 'ranked' has no gradient: it calls declined, which has none; "
    "write a `gradient` for it, or `gradient: none`",
    "41: 'joined' has no gradient: it calls declined, which has none; "
    "write a `gradient` for it, or `gradient: none`",
]


def test_generate_names_the_ops_that_lack_a_gradient(opweave, spec):
    status, _, err = opweave("generate", spec)
    assert (status, named(err)) == (0, OMISSIONS)


def test_so_does_load(spec, capsys, monkeypatch):
    monkeypatch.setenv("OPWEAVE_CACHE_DIR", str(spec.parent / "cache"))
    ow.load(spec)
    assert named(capsys.readouterr().err) == OMISSIONS
