"""Each bad spec marks the lines that must get an error with `#!` and a part of the message."""

import re
import textwrap

import pytest

from opweave.codegen.problems import SpecError
from opweave.codegen.spec import load_spec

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


def problems_of(text):
    with pytest.raises(SpecError) as caught:
        load_spec(text.encode() if isinstance(text, str) else text)
    return caught.value.problems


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
        "version: 1\npackage: mine #! packs are not supported yet\nops: {}",
        "version: 1\npackage: opweave\nopps: {} #! did you mean 'ops'?",
        "version: 1 #! needs the key `package`\nops: {}",
        "version: 1\nversion: 1 #! also on line 1\npackage: opweave\nops: {}",
        "version: 1\nops:\n\tadd: #! spaces, not tabs",
        "version: 1\npackage: opweave\nops: &all #! merges itself\n  <<: *all",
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
        {"name": "op: #! needs the key `doc`", "doc": None},
        {"name": "op: #! exactly one of", "formula": None},
        {"name": "op: #! needs the key `reference`", "formula": None, "native": "op"},
        {"formula": None, "formla": "x #! did you mean 'formula'?"},
        {"dtypes": "[flaots, int7] #! did you mean 'floats'? #! did you mean 'int8'?"},
        {"dtypes": "[] #! is empty"},
        {"doc": "Note: this #! quote text that holds a colon"},
        {"doc": "'>>>op(1)' #! bad example"},
        {"operator": "* #! put quotes around"},
        {"operator": "'%' #! unknown operator"},
        {"operator": "'+' #! does not fit", "signature": "(x)", "formula": "x"},
        {"domain": "[2, 1] #! low below high"},
        {"domain": "[a, b] #! not 'a' #! not 'b'"},
        {"tolerance": "-1 #! cannot be negative"},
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
    ("signature", "marks"),
    [
        ("x, y", "starts with its parentheses"),
        ("(x, y", "bad signature"),
        ("(x, x)", "duplicate argument 'x'"),
        ("(x, y, a: flaot, b: Shap)", "did you mean 'float'? #! did you mean 'Shape'?"),
        ("(x, y, out)", "the generator adds it"),
        ("(x, y, np)", "references need"),
        ("(x, y=1)", "cannot have a default"),
        ("(x, y, n: int = 1.5)", "cannot be the default"),
        ("(x, y, kind: DType)", "`dtype: DType`"),
        ("(x, y, like: Tensor)", "leave it bare"),
        ("(x, y, axis: Axis)", "needs a formula that reduces"),
        ("(x: float, y: float)", "needs operands"),
        ("(x, y) -> (a, b)", "not supported yet"),
        ("(x, y: PerRow[int64])", "not supported yet"),
        ("(x, y: Tensor[bool])", "not supported yet"),
        ("(x, y: float | None)", "not supported yet"),
        ("(x, y, *more)", "not supported yet"),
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
        "x ** y #! not supported in a formula",
        "x if y else 0 #! not supported in a formula",
        "where(x > 0, x, y) #! where() is not supported yet",
        "sum(x) + sum(y) #! more than one reduction",
        "x - sum(x) #! only inside the reduction",
        "sum(sum(x)) #! another reduction",
        "x / count() #! need an operand to reduce",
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
        block("a, b = x, y #! several outputs", "print(a) #! each line", "_c = 1 #! letter", "a"),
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
        {"compose": "x #! ends with a call"},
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
