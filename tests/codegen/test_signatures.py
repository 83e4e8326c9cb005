"""The signatures and keys that only native and composed ops can have."""

import inspect

import pytest
from spec_problems import problems_of

from opweave.codegen.autodiff.composition import pulled_calls
from opweave.codegen.compiler import load_spec
from opweave.codegen.emit.cpp_compositions import cpp_statements
from opweave.codegen.emit.text import text_signature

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


def test_the_text_of_a_reference_says_nothing_of_its_op():
    body = "native: f, dtypes: [all], reference: 'np.empty_like(x) * 0 + np.nextafter(x, x)'"
    op = load_spec(spec("pack", "(x)", body)).ops[-1]
    assert not (op.leaves_unset or op.depends_on_precision)
    flags = "leaves_unset: true, depends_on_precision: true"
    op = load_spec(spec("pack", "(x)", f"{NATIVE}, {flags}")).ops[-1]
    assert op.leaves_unset and op.depends_on_precision


@pytest.mark.parametrize(
    ("package", "signature", "body", "message"),
    [
        ("pack", "(x: object)", NATIVE, "its C++ has no Python"),
        ("pack", "(x)", f"{NATIVE}, shape: y.shape", "unknown name 'y'"),
        ("pack", "(x)", f"{NATIVE}, shape: x.shap", "did you mean 'shape'"),
        ("pack", "(x)", f"{NATIVE}, shape: open(x)", "unknown function 'open'"),
        ("pack", "(x)", f"{NATIVE}, shape: (x + x).shape", "this would call add"),
        ("pack", "(x) -> (a, b)", f"{NATIVE}, shape: x.shape", "give 2 shapes"),
        ("pack", "(x) -> tuple[Tensor, ...]", f"{NATIVE}, shape: x.shape", "a comprehension"),
        ("pack", "(x)", f"{NATIVE}, shape: without(x.shape)", "expected without(shape, axes)"),
        ("pack", "(x, n: Counts)", f"{NATIVE}, shape: '(n,)'", "`... if n is None else ...`"),
        ("pack", "(x)", f"{NATIVE}, shape: x.shape, result_dtype: x", "takes DType, not operand"),
        ("pack", "(x)", f"{NATIVE}, shape: assert x.ndim; x.shape", "needs a message"),
        ("pack", "(x)", f"{NATIVE}, shape: 'lambda: 1'", "is not supported"),
        ("pack", "(x)", f"{NATIVE}, shape: x.size", "a tuple, such as `(x.size,)`"),
        ("opweave", "(x, e: Literal['a', 'c'])", "compose: 'join([x], e)'", "'e' can be 'c'"),
        ("pack", "(x)", f"{NATIVE}, result_dtype: int64", "`result_dtype` needs `shape`"),
        ("pack", "(x)", "compose: x + x, shape: x.shape", "`shape` needs `native`"),
        ("pack", "(x)", "formula: x, dtypes: [real], batched: x", "`batched` needs `compose`"),
        ("pack", "(x)", f"{NATIVE}, batched: x + y", "unknown name 'y'"),
        ("pack", "(x)", f"{NATIVE}, header: mine", "need no `header`"),
        ("pack", "(x, y)", f"{NATIVE}, promote: first", "`promote` needs `formula`"),
        ("opweave", "(x, y)", "formula: x @ y, dtypes: [real]", "not part of the formula language"),
        ("opweave", "(x)", "compose: split(x)", "end the signature with `-> tuple[Tensor, ...]`"),
        ("opweave", "(x)", "compose: \"join([x], 'c')\"", "unknown end 'c'"),
        ("opweave", "(x, y=None)", "compose: x @ y", "cannot be None"),
        ("opweave", "(x) -> tuple[Tensor, ...]", "compose: x @ x", "takes list[Tensor]"),
        ("pack", "(x) -> tuple[Tensor, ...]", "formula: x, dtypes: [real]", "only `compose` and"),
        ("opweave", "(x, end: Literal['a'] = 'b')", NATIVE, "cannot be the default"),
        ("opweave", "(x, end: Literal[1])", NATIVE, "a Literal lists words"),
        ("opweave", "(x, axes: Axes = (0.5,))", NATIVE, "cannot be the default"),
        ("opweave", "(x, **more)", NATIVE, "**kwargs"),
        ("opweave", "(x, xs: list[Tensor])", f"{NATIVE}, gradient: {{x: grad}}", "a rule for 'xs'"),
    ],
)
def test_mistakes(package, signature, body, message):
    assert_refused(spec(package, signature, body), message)


def test_a_gradient_goes_through_a_list():
    op = load_spec(spec("opweave", "(x)", "compose: \"join([x, x @ x], end='b')\"")).ops[-1]
    assert (
        'Tensors{x.to_tensor(), beside(opweave::product(x, x), {x})}, "b"'
        in cpp_statements(op.program, op.has_out)[-1]
    )
    through = [call.callee.name for call in pulled_calls(op.gradient.program)]
    assert (through, op.gradient.gap) == (["join", "product"], "join")


def test_a_built_in_op_shows_a_default_of_one_length():
    op = load_spec(spec("opweave", "(x, /, shape: Shape = (-1,))", NATIVE)).ops[-1]
    # A class reads its signature from its docstring, as a built-in function does.
    documented = type("op", (), {"__doc__": text_signature(op)})
    assert str(inspect.signature(documented)) == "(x, /, shape=(-1,))"
