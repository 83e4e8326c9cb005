"""Each bad spec marks the lines that must get an error with `#!` and a part of the message."""

import re
import textwrap

import pytest
from spec_problems import problems_of

from opweave.codegen.compiler import load_spec

HEADER = """\
version: 1
package: opweave
ops:
  scale:
    signature: "(x, /, *, by: float = 2, times: int = 1)"
    dtypes: [real]
    formula: x * by * times
    doc: Scale.
  fill:
    signature: "(shape: Shape, dtype: DType, value: Scalar)"
    dtypes: [bool, floats]
    formula: value
    doc: Fill.
"""
SOUND = {"signature": '"(x, y)"', "dtypes": "[floats]", "formula": "x + y", "doc": "Text."}


def assert_marked_errors(text):
    expected = [
        (number, part.strip())
        for number, line in enumerate(text.splitlines(), start=1)
        for part in line.split("#!")[1:]
    ]
    problems = problems_of(re.sub(r" *#!.*", "", text))
    assert [problem.line for problem in problems] == [line for line, _ in expected], problems
    for line, part in expected:
        assert any(p.line == line and part in p.cause for p in problems), (part, problems)


def with_op(name="op:", **keys):
    """A sound op after HEADER, but for `keys`. None removes a key."""
    if "compose" in keys:
        keys = {"formula": None, **keys}
    lines = [f"{key}: {value}" for key, value in (SOUND | keys).items() if value is not None]
    return f"{HEADER}  {name}\n" + textwrap.indent("\n".join(lines), "    ") + "\n"


def block(*lines):
    return "\n  ".join(["|", *lines])


def test_the_spec_that_the_others_spoil_is_sound():
    assert [op.name for op in load_spec(with_op().encode()).ops] == ["scale", "fill", "op"]


@pytest.mark.parametrize(
    "text",
    [
        "#! the spec is empty",
        "- version #! must be a mapping",
        "version: 2 #! reads spec version 1\npackage: opweave\nops: {}",
        "version: 1\npackage: json #! would hide another module\nops: {}",
        "version: 1\npackage: opweave\nopps: {} #! did you mean 'ops'?",
        "version: 1 #! needs the key `package`\nops: {}",
        "version: 1\nversion: 1 #! also on line 1\npackage: opweave\nops: {}",
        "version: 1\nops:\n\tadd: #! spaces, not tabs",
        "version: 1\npackage: opweave\nops: &all\n  <<: *all #! holds itself",
    ],
)
def test_document(text):
    assert_marked_errors(text)


def test_bytes_that_are_not_text():
    (problem,) = problems_of(b"version: 1\npackage: \xe9\xe9\n")
    assert (problem.line, problem.cause[:15]) == (2, "not valid UTF-8")


@pytest.mark.parametrize(
    "keys",
    [
        {"name": "lambda: #! is a Python keyword"},
        {"name": "my-op: #! must be ASCII letters"},
        {"name": "float32: #! is reserved"},
        {"name": "Scale: #! only in case"},
        {"name": "scale: #! is repeated"},
        {"name": "a.b.op: #! only one namespace; write 'a_b.op'"},
        {"name": "class.op: #! namespace 'class' is a Python keyword"},
        {"name": "nn.: #! op name '' must be ASCII letters"},
        {"name": "cuda.op: #! 'cuda' is reserved"},
        {"name": "load.op: #! 'load' is reserved"},
        {"name": "nn.Tensor: #! 'Tensor' is reserved"},
        {"name": "scale.op: #! 'scale' is also an op, on line 4; rename"},
        {"name": "nn.op:", "formula": "nn.op(x, y) #! nn.op -> nn.op"},
        {"name": "nn.op:", "formula": "nn.opp(x, y) #! did you mean 'nn.op'?"},
        {"name": "nn.op:", "formula": "opweave.nn.op(x, y) #! write nn.op(...) without"},
        {"formula": "nn.op(x, y) #! no op is in a namespace 'nn'"},
        {"formula": "x.sum() #! no methods, so write sum(x, ...)"},
        {"compose": "x.scale(y) #! no methods, so write scale(x, ...)"},
        {"name": "op: #! needs the key `doc`", "doc": None},
        {"name": "op: #! exactly one of", "formula": None},
        {"name": "op: #! needs the key `reference`", "formula": None, "native": "op"},
        {"formula": None, "formla": "x #! did you mean 'formula'?"},
        {"dtypes": "[flaots, int7] #! did you mean 'floats'? #! did you mean 'int8'?"},
        {"dtypes": "[] #! is empty"},
        {"dtypes": "float32, float64 #! as in [float32, float64]"},
        {"doc": "Note: this #! quote text that holds a colon"},
        {"doc": "'>>>op(1)' #! bad example"},
        {"operator": "* #! put quotes around"},
        {"operator": "'=>' #! unknown operator"},
        {"operator": "'*' #! does not fit", "signature": "(x)", "formula": "x"},
        {"promote": "float #! did you mean 'floats'?"},
        {"promote": "exact #! needs two bare operands"},
        {"compose": "scale(x)", "signature": "(x)", "promote": "floats #! needs `formula`"},
        {"gradient": "zero #! is `none`, or maps"},
        {"gradient": "{x: grad} #! needs a rule for 'y'"},
        {"gradient": "{x: grad, y: grad, z: grad} #! unknown floating operand 'z'"},
        {"gradient": "{x: grad, y: grda} #! did you mean 'grad'?"},
        {"gradient": "{x: {complex: grad}, y: grad} #! 'x' needs a rule for float64"},
        {"gradient": "{x: {complx: grad}, y: grad} #! did you mean 'complex'?"},
        {
            "dtypes": "[complex]",
            "gradient": "{x: {complex: grad < 0}, y: {complex: 0}} #! does not take complex",
        },
        {
            "compose": "scale(x)",
            "signature": "(x)",
            "gradient": "{x: {floats: grad}} #! only a formula's rules can depend on the dtype",
        },
        {"domain": "[2, 1] #! low below high"},
        {"domain": "[a, b] #! not 'a' #! not 'b'"},
        {"tolerance": "-1 #! cannot be negative"},
        {"gradient_tolerance": "-1 #! `gradient_tolerance` cannot be negative"},
        {"scale": "np.abs(xx) #! did you mean 'x'?"},
        {"surrogate": "true #! needs rules under `gradient`"},
        {"gradient": "{x: grad, y: 0}", "surrogate": "maybe #! is true or false"},
        {"reference": "np.add(x, yy) #! did you mean 'y'?"},
        {"reference": "numpy.add(x, y) #! unknown name 'numpy'"},
        {"reference": "(yield x) #! bad reference"},
        {"samples": "[z=1] #! unknown parameter 'z'"},
        {"samples": "[y=z] #! unknown name 'z'"},
        {"samples": "['y=x', ''] #! every sample must"},
        {"samples": "['y=x, y=x'] #! repeated"},
    ],
    ids=str,
)
def test_entry(keys):
    assert_marked_errors(with_op(**keys))


@pytest.mark.parametrize(
    "name",
    [
        "nn_op: #! 'nn_op' and 'nn.op' would both be nn_op in C++",
        "NN.other: #! namespace 'NN' differs from 'nn' only in case",
        "nn_op_Gradient: #! for the gradient of 'nn.op'",
    ],
)
def test_a_name_that_clashes_with_a_namespace(name):
    assert_marked_errors(with_op("nn.op:") + with_op(name).removeprefix(HEADER))


@pytest.mark.parametrize(
    ("signature", "marks"),
    [
        ("x, y", "starts with its parentheses"),
        ("(x, y", "bad signature"),
        ("(x, x)", "duplicate argument 'x'"),
        ("(x, y, a: flaot, b: Shap)", "did you mean 'float'? #! did you mean 'Shape'?"),
        ("(x, y, out)", "the generator adds it"),
        ("(x, y, np)", "references need"),
        ("(x, y=1.5)", "write `y: float = 1.5`"),
        ("(x, y, axis=-1)", "write `axis: Axis = -1`"),
        ("(x, y='a')", "cannot be the default"),
        ("(x, y, n: int = 1.5)", "cannot be the default"),
        ("(x, y, kind: DType)", "`dtype: DType`"),
        ("(x, y, like: Tensor)", "leave it bare"),
        ("(x, y, axis: Axis)", "needs a formula that reduces"),
        ("(x: float, y: float)", "needs operands"),
        (
            "(x: Tensor[int8], y: Tensor[int8])",
            "one bare and required",
        ),
        ("(x, y) -> (a, a)", "is repeated"),
        ("(x, y) -> list[a]", "outputs are named"),
        ("(x, y: PerRow[int])", "did you mean 'int8'?"),
        ("(x, y: float | None)", "needs `compose` or `native`"),
        ("(x, y, *more)", "*args comes first"),
    ],
)
def test_signature(signature, marks):
    assert_marked_errors(with_op(signature=f'"{signature}" #! {marks}'))


@pytest.mark.parametrize(
    "formula",
    [
        "x + #! bad formula",
        "xx * yy #! did you mean 'x'? #! did you mean 'y'?",
        "scael(z) #! did you mean 'scale'? #! unknown name 'z'",
        "x @ y #! not part of the formula language",
        "x[1:] #! takes one position",
        "np.exp(x) * math.pi #! write exp(...) without `np.` #! write pi without `math.`",
        "x.sum() #! write sum(x, ...)",
        "x.shape[-1] + len(y) #! count() is the length #! 'len'; count() is",
        "cumsum(x) #! use cumulative_sum()",
        "x == None #! test for it with `is None`",
        "return x #! without `return`",
        "x.real #! write `real(z)`",
        "where(x, x, y) #! must be bool",
        "x and y > 0 #! `x` is not bool",
        "x & y #! `&` does not take float16",
        "complex(x, y) < 1 #! `<` does not take complex64",
        "max(complex(x, y)) #! has no order",
        "max(x, y) #! use maximum()",
        "exp(x, y) #! expected exp(x)",
        "x[y] #! must be an integer",
        "cumulative_sum(x)[index()] #! one position for each row",
        "x, y #! gives 2 value(s)",
        "x + (x, y) #! is several values",
        "x * 10**400 #! too large",
        "x * 2**64 #! more than 64 bits",
        "op(x, y) #! op -> op",
        "{float32: sum(x), all: x + y} #! must all reduce",
        "{float32: sum(x), all: x - sum(y)} #! must drop the axis in all",
        "sum(x, axis=0) #! expected sum(value)",
        "bool(x) + bool(y) #! does not take bool",
        "int8(x) + 300 #! 300 does not fit int8",
        "float32(complex64(x)) #! cannot be cast to a real",
        "astype(x, flaot32) #! did you mean 'float32'?",
        "scale(x, bye=1) #! did you mean 'by'?",
        "scale(x=x) #! only by position",
        "scale(x, by=y) #! takes a literal or attribute",
        "scale(x, times=1.5) #! of type int",
        "scale(complex64(x)) #! does not take complex64",
        "fill(x) #! use `compose`",
        "+".join("x" * 300) + " #! nested too deeply",
        "{float32: x} #! no formula for float16, bfloat16, float64",
        "{} #! is empty",
        "\n  all: x\n  floats: y #! never used",
        "\n  flaots: z #! did you mean 'floats'?\n  all: x + #! bad formula",
        block("x[0] = y #! only a name", "print(a) #! each line", "_c = 1 #! letter", "a"),
        block("a, b = x #! this line assigns 2", "a + b"),
        block("for _ in range(x): #! must be an integer", "  x = y", "x"),
        block("for _ in range(3): #! a last line must give", "  x = x * y"),
        block("for _ in range(3):", "  x = x * z #! unknown name 'z'", "x"),
        block("a = z #! unknown name 'z'", "b = a + 1", "b * w #! unknown name 'w'"),
    ],
    ids=lambda formula: formula[:40],
)
def test_formula(formula):
    assert_marked_errors(with_op(formula=formula))


@pytest.mark.parametrize(
    "keys",
    [
        {"compose": "scael(x) #! did you mean 'scale'?"},
        {"compose": "x.shape #! the result takes Tensor, not Shape"},
        {"compose": "op(x, y) #! op -> op"},
        {"compose": "x + y #! no op has `operator: +`"},
        {"compose": "fill(x.shap, flaot32, 1) #! 'shape'? #! 'float32'?"},
        {"compose": "fill(x.shape, x.dtype) #! needs its argument 'value'"},
        {"compose": "scale(x, by=y) #! takes float, not operand"},
        {"compose": block("a = z #! unknown name 'z'", "scale(a, by=w) #! unknown name 'w'")},
        {"compose": block("n = x.size #! never uses 'n'", "scale(x)"), "signature": "(x)"},
        {"compose": "scale(x)", "signature": "\"(x, by: float)\" #! never uses 'by'"},
        {"compose": "scale(x)", "signature": '"(x: Tensor)" #! needs a bare parameter'},
        {"compose": "fill(1, dtype, 1) #! cannot be None", "signature": '"(dtype: DType = None)"'},
    ],
    ids=str,
)
def test_composition(keys):
    assert_marked_errors(with_op(**keys))


@pytest.mark.parametrize("axis", ["axis: int = -1", "axis=None"])
def test_a_pack_cannot_take_an_axis_that_chooses_nothing(axis):
    spec = with_op(signature=f'"(x, {axis})" #! write `axis: Axis`', formula="sum(x)")
    assert_marked_errors(spec.replace("package: opweave", "package: mine"))


def test_an_optional_value_is_read_only_where_it_is_known_to_be_given():
    signature = '"(x, y=None, *, by: float = None)"'
    assert_marked_errors(with_op(signature=signature, formula="x * y #! `y` may be None"))
    wrong_branch = "x * by if by is None else x #! `by` may be None"
    assert_marked_errors(with_op(signature=signature, formula=wrong_branch))
    guarded = "x * y * by if y is not None and not (by is None or by < 0) else x"
    assert load_spec(with_op(signature=signature, formula=guarded).encode())


def test_each_named_output_is_assigned():
    signature = "\"(x, y) -> (a, b)\" #! never assigns the output 'b'"
    assert_marked_errors(with_op(signature=signature, formula="a = x + y"))


def test_a_formula_cannot_grow_without_bound():
    lines = [*(f"{' ' * depth}for _ in range(8):" for depth in range(6)), "      x = x * y", "x"]
    (problem,) = problems_of(with_op(formula=block(*lines)))
    assert "at most 20000 expressions" in problem.cause


@pytest.mark.parametrize(
    "formula",
    [
        "x + wrong",
        "'x  +  wrong'",
        '"x + \\x79 *\\t wrong"  # wrong',
        '"a = x\\na + wrong"',
        "&anchor x * wrong + y",
        "x +\n      y * wrong",
        ">\n  x + y\n  - wrong\n  + 1",
        "{float64: x, all: y * wrong}",
        block("a = x  # é, wrong", "", "for _ in range(2):", "  a = (a +", "   wrong)", "a"),
        "|-  # wrong\n     wrong + x\n\n# wrong",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_mistake_in_a_formula_has_its_line_and_column(formula, newline):
    lines = with_op(formula=formula).splitlines()
    (problem,) = problems_of(newline.join(lines))
    before = lines[problem.line - 1][: problem.column - 1]
    assert lines[problem.line - 1].removeprefix(before).startswith("wrong")
    assert "#" not in before


def test_a_type_error_points_at_the_expression_that_has_it():
    text = with_op(formula="x + (int8(y) & x)")
    (problem,) = problems_of(text)
    assert text.splitlines()[problem.line - 1][problem.column - 1 :] == "int8(y) & x)"


def test_one_run_reports_every_mistake_once():
    assert_marked_errors(
        textwrap.dedent("""\
        version: 3 #! spec version
        package: opweave
        ops:
          first:
            signature: "(x, like: Tensor)" #! leave it bare
            dtypes: [flaots] #! 'floats'?
            formula: x + z #! unknown name 'z'
            dock: Text. #! 'doc'?
          calls_the_broken_one:
            signature: (x)
            compose: first(x, x)
            doc: Text.
          ping:
            signature: (x)
            dtypes: floats
            formula: pong(x) #! pong -> ping -> pong
            doc: Text.
          pong:
            signature: (x)
            dtypes: floats
            formula: ping(x) #! ping -> pong -> ping
            doc: Text.
          last: 5 #! must be a mapping
        """)
    )


def test_an_op_cannot_have_the_name_of_a_gradient_kernel():
    entry = "{signature: (x), dtypes: floats, formula: x * x, doc: Text.}"
    spec = f"version: 1\npackage: my_ops\nops:\n  f: {entry}\n  f_Gradient: {entry}\n"
    assert any("f_Gradient" in problem.cause for problem in problems_of(spec))
