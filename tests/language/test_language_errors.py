"""Each misuse of a loop, a choice, a word or a seed is told with its place and a remedy."""

import textwrap

import pytest

from opweave.codegen.compiler import load_spec
from opweave.codegen.problems import SpecError

SPEC = """\
version: 1
package: mistaken
ops:
  callee:
    signature: "(x, how: Literal['a', 'b'] = 'a', *, seed: Seed = None)"
    dtypes: [float32]
    doc: An op.
    formula: x * uniform(seed) if how == 'a' else x
  op:
    signature: "{}"
    dtypes: [float32]
    doc: An op.
    formula: |
{}
"""
PLAIN = "(x, n: int, mode: Literal['sum', 'max'], *, seed: Seed = None)"
INDEXED = "(x: [N], ids: int64[N], n: int, *, seed: Seed = None) -> y[N]"


def check(signature, formula, message):
    """A `^` stands before the place that the message must point to."""
    marked = SPEC.format(signature, textwrap.indent(formula, " " * 6))
    *above, before = marked.partition("^")[0].split("\n")
    with pytest.raises(SpecError) as caught:
        load_spec(marked.replace("^", "").encode())
    (problem,) = caught.value.problems
    assert message in problem.cause
    assert (problem.line, problem.column) == (len(above) + 1, len(before) + 1)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("^while x > 1: x = x / 2\nx", "`if done: break` can leave early"),
        ("^for i in (1, 2): x = x + i\nx", "a loop is `for _ in range(steps):`"),
        ("^for _ in range(n): x = -x\nelse: x = 0\nx", "a loop is `for _ in range(steps):`"),
        ("for _ in range(^x): x = -x\nx", "cast it, as in int64(v)"),
        ("for _ in range(0, 9, ^n): x = -x\nx", "a literal other than 0"),
        ("for _ in range(0, 9, ^0): x = -x\nx", "a literal other than 0"),
        ("for _ in range(n):\n  if x > 0: ^continue\nx", "put the rest of the loop under `if`"),
        ("if x > 0: ^break\nx", "'break' outside loop"),
        ("for _ in range(n): y = x\n^y", "give it one before line 14"),
        ("for _ in range(20):\n  if x > 0: break\n  y = x\n^y", "give it one before line 14"),
        ("for _ in range(n): x = x + ^y\nx", "unknown name 'y'"),
        ("if x > 0: y = x\n^y", "give it one before line 14"),
        ("^for _ in range(n): seed = 1\nx", "'seed', which is no plain value"),
        ("^assert x > 0, 'positive'\nx", "only attributes"),
        ("for i in range(n):\n  ^assert i < 3, 'few'\nx", "only attributes"),
        ("^assert n > 0\nx", 'as in `assert n > 0, "..."`'),
        ("assert n > 0, ^f'{n}'\nx", "a plain text"),
        ("x if ^mode == 'summ' else 0", "did you mean 'sum'?"),
        ("x if ^mode in ('sum', 'mean') else 0", "unknown mode 'mean'"),
        ("x * ^mode", "test it, as in `mode == 'mean'`"),
        ("x if ^n == 'sum' else 0", "`mode: Literal['a', 'b']` holds a word"),
        ("callee(x, ^mode, seed=seed)", "sum"),
        ("callee(x, ^'c', seed=seed)", "'c'"),
        ("x + ^seed", "draw with it, as in uniform(seed)"),
        ("x + uniform(^n)", "`seed: Seed`"),
        ("x + ^normal()", "expected normal(seed)"),
        ("x if ^seed is None else 0", "a seed is never None here"),
        ("callee(x, seed=^3)", "`seed: Seed`"),
        ("^callee(x)", "seed"),
        ("^stop_gradient(x, x)", "stop_gradient() takes at most 1"),
        ("^multiply_high(x, x)", "does not take float32"),
    ],
)
def test_a_mistake_in_a_formula(formula, message):
    check(PLAIN, formula, message)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("^if n > 0:\n  y[i] = x[i]", "write `y[i] = a if test else b`"),
        ("s = 0\n^for k in range(ids[0]): s += x[k]\ny[i] = s", "leave it with `break`"),
        (
            "s = 0\nfor j in range(n):\n  ^for k in range(N): s = s * x[k] + x[j]\ny[i] = s",
            "write a sum() over a generator",
        ),
        ("for k in range(N):\n  y[ids[k]] += 1\n  if k > n: ^break", "put the updates under `if`"),
        ("^assert x[0] > 0, 'positive'\ny[i] = x[i]", "only attributes"),
    ],
)
def test_a_mistake_in_an_indexed_formula(formula, message):
    check(INDEXED, formula, message)
