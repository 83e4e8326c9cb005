"""Mistakes in indexed formulas: each has its line, its column and a remedy."""

import textwrap

import pytest
from spec_problems import problems_of

SPEC = """\
version: 1
package: pack
ops:
  op:
    signature: "{}"
    dtypes: [floats]
    doc: An op.
    formula: |
{}
"""
PLAIN = "(x: [..., N], w: [K], ids: int64[K], bias: [N] = None) -> y[..., N]"


def check(signature, formula, message):
    """A `^` stands before the place that the message must point to."""
    marked = SPEC.format(signature, textwrap.indent(formula, " " * 6))
    *above, before = marked.partition("^")[0].split("\n")
    (problem,) = problems_of(marked.replace("^", ""))
    assert message in problem.cause
    if "^" in marked:
        assert (problem.line, problem.column) == (len(above) + 1, len(before) + 1)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y[i] = ^x[i, 0]", "'x' takes 1 subscript, as in `x[i]`, not 2"),
        ("^y[i, j] = x[i]", "'y' takes 1 subscript"),
        ("y[^i + 1] = x[i]", "a new name stands alone"),
        ("y[i] = x[i] / ^len(x)", "the name that the signature gives it"),
        ("y[i] = sum(x[i] for ^a, b in ((0, 1), (1, 2)))", "a loop has one name"),
        ("y[i] = ^x", "'x' needs 1 subscript"),
        ("y[i] = x[^j]", "unknown name 'j'"),
        ("y[i] = ^x[..., i]", "leave `...` out"),
        ("y[i] = sum(^x[0:i])", "has no slices"),
        ("y[i] = x[^i / 2]", "divide with //"),
        ("y[i] = ^bias[i]", "may be None here"),
        ("y[i] = ^softmax(x[i])", "name the positions"),
        ("y[i] = ^sum(x[i])", "name the positions"),
        ("y[i] = sum(v for v in ^w)", "a loop goes over `range(...)`"),
        ("y[i] = sum(w[k] for k in range(0, K, ^N))", "step is a literal"),
        ("y[i] = ^max((w[k] for k in range(K)), default=0)", "only the keyword `initial`"),
        ("^z[i] = x[i]", "'y' is not covered; add `y[i] = ...`"),
        ("h: [N, 3]\n^h[i, 0] = 1\nh[i, 2] = 2\ny[i] = h[i, 1]", "add `h[i, 1] = ...`"),
        ("y[i] = x[i]\n^y[j] = 0", "an earlier equation defines these elements"),
        ("y[^0] = 1", "as in `... if i == 0 else ...`"),
        ("h: [2]\nh[^2] = 1\ny[i] = h[0]", "has only 2 positions"),
        ("h: [^M]\ny[i] = x[i]", "'M' is not a length; the signature has N, K"),
        ("y[^N] = 1", "the name 'N' is already taken"),
        ("y[ids[^e]] += 1", "a position is named by the left of `=`, or a `for`"),
        ("y[i] = x[^w[0]]", "as in `ids: int64[N]`"),
        ("for i in range(N):\n  ^y[i] = max(y[i], 1)", "`y[i] = maximum(y[i], ...)`"),
        ("^y[i] = x[i] + y[i]", "'y' reads itself"),
        ("^y[i] = y[i] * x[i]", "'y' reads itself in an order that is not supported"),
        ("y[i] = x[i + 1] if ^i + 1 in range(N) else 0", "write `0 <= i + 1 < N`"),
        ("y[i] = max(^w[k] for k in range(K), initial=0)", "as in `max((x[i] for i"),
        ("^y[i] = y[i - 1] + y[i + 1]", "as in `h[t - 1]`"),
        ("^y[i] = y[ids[0]]", "is not supported"),
        ("h: [N]\n^h[i] = y[i]\ny[i] = h[i]", "'h' and 'y' read each other"),
        ("s[i] = ^s[i - 1] + x[i]\ny[i] = s[i]", "declare it first, as in `s: [T]`"),
        ("for k in range(K):\n    ^y[k] = w[k]", "leave the loop out"),
        ("for k in range(K):\n    ^y[ids[k]] *= w[k]", "an update is `+=`"),
        ("y[i] = 0\nfor k in range(K):\n    ^z[ids[k]] += w[k]", "declare it first"),
        ("y[i] = 1\n^s = y[0]\ny[i] += s", "read here, before its last update"),
        ("y[i] += 1\n^y[i] = maximum(y[i], 0)", "must be of one kind"),
        ("s = 0\nfor k in range(K):\n    ^s += w[k]\n    y[ids[k]] += s", "cannot be carried"),
        ("^x[i] = 0\ny[i] = 0", "the operand 'x' cannot be written"),
        ("y[i] = x[i]\n^y", "each line of an indexed formula"),
    ],
)
def test_a_mistake_in_the_formula(formula, message):
    check(PLAIN, formula, message)


@pytest.mark.parametrize(
    ("signature", "message"),
    [
        ("(x: [N]) -> y[^M]", "nothing fixes the length 'M'"),
        ("(x: [^N + 1]) -> y[2]", "nothing fixes the length 'N'"),
        ("(x: [N], n: float) -> y[^n]", "write `n: int`"),
        ("(x: [..., N]) -> ^y[N]", "write `y[..., ` before its lengths"),
        ("(x: [N, ^...]) -> y[N]", "so it comes first"),
        ("(x: [N]) -> y[^N / 2]", "divide with //"),
        ("(x: [N]) -> y[]", "with no axes, write `y[()]`"),
        ("(x: [N]) -> y: [N]", "no colon, as in `-> y[N]`"),
        ("(x: [N])", "an indexed op names its outputs"),
        ("(x: [N]) -> x[N]", "has the name of a parameter"),
        ("(x: [N], axis: Axis = 0) -> y[N]", "cannot take 'axis: Axis'"),
    ],
)
def test_a_mistake_in_the_signature(signature, message):
    check(signature, "y[i] = 0" if "-> x" not in signature else "x[i] = 0", message)


def test_subscripts_without_shapes_get_the_remedy():
    check("(x)", "^y[i] = x[i]", "give the signature shapes")
