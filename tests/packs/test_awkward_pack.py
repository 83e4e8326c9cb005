"""Names that C++ has taken work, and a doc stays text. tests/site checks the same pack's HTML."""

import ast
import inspect
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml

import opweave as ow
from opweave.codegen.compiler import load_spec
from opweave.codegen.emit.manual import markdown
from opweave.codegen.emit.render import render
from opweave.codegen.ir.names import cpp_name
from runtime_support import COMPILER

SPEC = Path(__file__).with_name("awkward") / "ops.yaml"
DOC = yaml.load(SPEC.read_bytes(), yaml.BaseLoader)["ops"]["on"]["doc"].strip()
COMPILE = [*COMPILER, "-std=gnu++20", "-xc++"]
X = np.array([0.5, -1.0, 2.0], np.float32)


@pytest.fixture(scope="module")
def pack():
    return ow.load(SPEC)


@pytest.mark.xdist_group("awkward")
class TestBuilt:
    def test_the_ops_work(self, pack):
        wanted = 2 * np.sin(X * 3)
        np.testing.assert_allclose(
            pack.on(X, 3, NULL=4, self=5, htole32=True), -2 * wanted - 5, 1e-6
        )
        np.testing.assert_allclose(pack.search(unix=X, main=3), wanted, 1e-6)
        np.testing.assert_allclose(pack.type(list=X, len=3), wanted, 1e-6)
        total, running = pack.template(rows=X, tile=X, i=X, T=2, count=2)
        assert (total, running.tolist()) == (10.5, [21.5, 20.5, 22.5])

    def test_so_does_a_gradient(self, pack):
        _, pullback = ow.vjp(pack.on, X, X, self=3)
        np.testing.assert_allclose(pullback(np.ones_like(X))[0], 2 * X * np.cos(X * X), 1e-6)

    def test_the_doc_stays_text_in_python(self, pack):
        assert inspect.getdoc(pack.on) == f"{DOC}\n\nDtypes: float32."


def test_the_doc_stays_text_in_the_other_python_files():
    files = render(load_spec(SPEC.read_bytes()))
    trees = {path.name: ast.parse(text) for path, text in files.items() if ".py" in path.suffix}
    stub = next(node for node in trees["__init__.pyi"].body if isinstance(node, ast.FunctionDef))
    assert ast.get_docstring(stub).startswith(DOC)


def test_the_doc_stays_text_in_cpp(tmp_path):
    files = render(load_spec(SPEC.read_bytes().replace(b"package: awkward", b"package: opweave")))
    source = files[Path("bindings/docstrings.cpp")]
    literal = re.search(r'\[\] =(.*?");\n', source, re.DOTALL)[1]
    program = f'extern "C" int puts(const char*); int main() {{ puts({literal}); }}'
    subprocess.run([*COMPILE, "-", "-o", tmp_path / "show"], input=program.encode(), check=True)
    assert DOC in subprocess.check_output(tmp_path / "show").decode()


@pytest.mark.parametrize(
    ("doc", "page"),
    [
        (r"a/*b*/c <i> \n &lt; *so*", r"a/\*b\*/c \<i> \\n \&lt; *so*"),
        (r"`<i> \n */` ``a ` <b>`` <https://a.b> x < y", None),
        ("A.\n\n```pycon\n>>> '<i>'\n\n```", None),
        ("A.\n\n    <i>\\", None),
        ("A.\n\n>>> '<i>'\n1\n\n<i>", "A.\n\n```pycon\n>>> '<i>'\n1\n```\n\n\\<i>"),
        ("```{include} secret\n```", "```text {include} secret\n```"),
    ],
)
def test_a_page_escapes_prose_and_leaves_code(doc, page):
    assert markdown(doc) == (page or doc)


def test_no_name_is_left_as_a_macro_of_the_headers():
    headers = '#include "cpu/kernels/loops.h"\n#include "pack/native_entry.h"'
    command = [
        *COMPILE,
        f"-I{SPEC.parents[3] / 'csrc'}",
        "-DOPWEAVE_ISA=baseline",
        "-E",
        "-dM",
        "-",
    ]
    defined = subprocess.check_output(command, input=headers, text=True)
    # One that stands for itself is harmless, and Python has `assert` too.
    macros = set(re.findall(r"^#define ([A-Za-z]\w*)\b(?! \1$)", defined, re.M)) - {"assert"}
    assert {"errno", "NULL"} <= macros
    assert not macros & set(map(cpp_name, macros))
