"""The signatures that only opweave's own native and composed ops can have."""

import pytest
from spec_problems import problems_of

from opweave.codegen.compiler import load_spec
from opweave.codegen.emit.compositions import cpp_statements

NATIVE = "native: f, dtypes: [all], reference: '0'"
JOIN = f"""
  join: {{signature: "(xs: list[Tensor], end: Literal['a', 'b'] = 'a')", {NATIVE}, doc: Join.}}
  split: {{signature: "(x) -> tuple[Tensor, ...]", {NATIVE}, doc: Split.}}
  product: {{signature: "(x, y)", operator: "@", {NATIVE}, doc: Multiply.}}"""


def spec(package, signature, body):
    op = f'\n  op: {{signature: "{signature}", {body}, doc: Text.}}'
    return f"version: 1\npackage: {package}\nops:{JOIN * (package == 'opweave')}{op}".encode()


def assert_refused(text, message):
    causes = [problem.cause for problem in problems_of(text)]
    assert any(message in cause for cause in causes), causes


@pytest.mark.parametrize(
    ("signature", "message"),
    [
        ("(xs: list[Tensor])", "only opweave's own ops"),
        ("(*xs: Tensor)", "only opweave's own ops"),
        ("(x, end: Literal['a', 'b'])", "only opweave's own ops"),
        ("(x, n: int | None = 1)", "only opweave's own ops"),
        ("(x, axes: Axes = (0, 1))", "only opweave's own ops"),
        ("(x, axes: AxisPairs = 2)", "only opweave's own ops"),
        ("(x, y=None)", "optional only with `formula`"),
        ("(x, y: Tensor | None = None)", "optional only with `formula`"),
        ("(x) -> (a, b)", "has one output"),
        ("(x) -> tuple[Tensor, ...]", "has one output"),
    ],
)
def test_what_a_pack_s_table_cannot_describe_is_refused_only_there(signature, message):
    assert load_spec(spec("opweave", signature, NATIVE)).ops[-1].name == "op"
    assert_refused(spec("pack", signature, NATIVE), message)


@pytest.mark.parametrize(
    ("package", "signature", "body", "message"),
    [
        ("pack", "(x)", "compose: 'concat([x, x])'", "a pack cannot call concat()"),
        ("pack", "(x)", f"{NATIVE}, header: mine", "need no `header`"),
        ("pack", "(x, y)", f"{NATIVE}, promote: exact", "`promote` needs `formula`"),
        ("pack", "(x, y)", "formula: x + y, dtypes: [real], promote: first", "promote: first"),
        ("opweave", "(x, y)", "formula: x @ y, dtypes: [real]", "not part of the formula language"),
        ("opweave", "(x)", "compose: split(x)", "vary in number"),
        ("opweave", "(x)", "compose: \"join([x], 'c')\"", "unknown end 'c'"),
        ("opweave", "(x, y=None)", "compose: x @ y", "cannot be None"),
        ("opweave", "(x) -> tuple[Tensor, ...]", "compose: x @ x", "only `native` can return"),
        ("opweave", "(x, end: Literal['a'] = 'b')", NATIVE, "cannot be the default"),
        ("opweave", "(x, end: Literal[1])", NATIVE, "a Literal lists words"),
        ("opweave", "(x, axes: Axes = (0.5,))", NATIVE, "cannot be the default"),
        ("opweave", "(x, **more)", NATIVE, "**kwargs"),
        ("opweave", "(x, xs: list[Tensor])", f"{NATIVE}, gradient: {{x: grad}}", "list of tensors"),
    ],
)
def test_mistakes(package, signature, body, message):
    assert_refused(spec(package, signature, body), message)


def test_a_composition_that_makes_a_list_has_no_gradient():
    """The tape would not see into the list, and so would give zeros."""
    op = load_spec(spec("opweave", "(x)", "compose: \"join([x, x @ x], end='b')\"")).ops[-1]
    assert (
        'Tensors{x.to_tensor(), beside(opweave::product(x, x), {x})}, "b"'
        in cpp_statements(op.program)[-1]
    )
    assert op.gradient.obstacle == "it works on a list of tensors"
