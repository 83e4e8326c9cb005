"""`opweave new`, and what the other commands do in its project. against_wheel.sh installs one."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

import opweave as ow
from opweave._cli import main
from opweave._packs.own_code import TakenNameError, add_own_files, read_own_files

MANUAL = Path(__file__).parents[2] / "docs" / "packs.md"


@pytest.fixture
def opweave(tmp_path, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["opweave", *arguments])
        return main(), "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    return run


def test_a_new_project_is_fresh_until_its_spec_changes(opweave):
    assert opweave("new", "my-ops")[0] == 0
    spec = Path("my-ops/ops.yaml")
    assert "package: my_ops" in spec.read_text()
    assert opweave("generate", str(spec), "--check") == (0, "")

    spec.write_text(spec.read_text().replace("* up", "+ up"))
    status, printed = opweave("generate", str(spec), "--check")
    assert status == 1 and "stale: my-ops/generated/formulas/ops.h" in printed
    assert opweave("generate", str(spec))[0] == opweave("generate", str(spec), "--check")[0] == 0


@pytest.mark.parametrize(
    ("folder", "message"),
    [("math", "would hide"), ("2fast", "letter first"), ("class", "keyword"), ("used", "exists")],
)
def test_new_refuses_and_writes_nothing(opweave, folder, message):
    Path("used").mkdir()
    Path("used/ops.yaml").write_text("mine")
    status, printed = opweave("new", folder)
    assert status == 1 and message in printed
    assert sorted(map(str, Path().rglob("*"))) == ["used", "used/ops.yaml"]
    assert Path("used/ops.yaml").read_text() == "mine"


def test_a_new_project_has_a_workflow(opweave):
    opweave("new", "mine")
    workflow = yaml.safe_load(Path("mine/.github/workflows/ci.yml").read_text())
    install, *steps = (step for step in workflow["jobs"]["checks"]["steps"] if "run" in step)
    assert install["env"] == {"OPWEAVE_URL": "${{ vars.OPWEAVE_URL }}"}
    assert {"opweave generate --check", "pytest"} <= {step["run"] for step in steps}


@pytest.mark.parametrize("folder", ["mine", "src/mine"])
def test_own_code_is_found_without_its_litter(tmp_path, folder):
    for name in "__init__.py", "a/__init__.py", "a/table.csv", "__pycache__/a.pyc", ".a.swp":
        (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / name).touch()
    found = read_own_files(tmp_path, "mine")
    assert set(map(str, found)) == {"_own.py", "a/__init__.py", "a/table.csv"}


@pytest.mark.parametrize(
    ("listing", "names"), [("", ["op", "Gate", "SIZE"]), ("__all__ = ['Gate']", ["op", "Gate"])]
)
def test_the_package_exports_its_own_names_and_version(tmp_path, listing, names):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/__init__.py").write_text("op = 1\n__all__ = ['op']\n")
    own = f"from . import op\nGate = SIZE = _hidden = 2\n__version__ = '1.2'\n{listing}"
    add_own_files(tmp_path / "mine", {Path("_own.py"): own.encode()}, ["op"])
    program = "import mine; from mine import *; print(mine.__all__, mine.__version__, Gate)"
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed == f"{names} 1.2 2\n"


@pytest.mark.parametrize("name", ["swiglu.py", "nn/__init__.py", "_operations.py"])
def test_own_code_cannot_hide_what_is_generated(tmp_path, name):
    (tmp_path / "_operations.py").touch()
    with pytest.raises(TakenNameError, match="rename one of them"):
        add_own_files(tmp_path, {Path(name): b""}, ["swiglu", "nn.relu"])


def test_an_op_has_a_loose_bound_unless_it_states_one(opweave):
    entry = 'signature: "(x)", dtypes: [float64], formula: x, doc: The same.'
    ops = f"loose: {{{entry}}}, strict: {{{entry}, tolerance: 0}}"
    Path("ops.yaml").write_text(f"version: 1\npackage: mine\nops: {{{ops}}}\n")
    assert opweave("generate")[0] == 0
    assert "within 1e-10 absolute" in Path("generated/docs/loose.md").read_text()
    assert "the same bits" in Path("generated/docs/strict.md").read_text()
    assert Path("generated/tests/described/ops.py").read_text().count(" tolerance=") == 1


def test_docs_needs_a_sound_spec(opweave):
    assert opweave("docs") == (1, "ops.yaml: No such file or directory\n")
    Path("ops.yaml").write_text("version: 1\npackage: mine\n")
    assert opweave("docs") == (1, "ops.yaml:1: the spec needs the key `ops`\n")


def test_the_manuals_native_op_works(tmp_path):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", MANUAL.read_text(), re.DOTALL))
    (tmp_path / "ops.yaml").write_text(blocks["yaml"])
    (tmp_path / "native").mkdir()
    (tmp_path / "native" / "sorting.cpp").write_text(blocks["cpp"])
    result = ow.load(tmp_path).sorted_values(np.array([[2, 9], [4, 1]]), descending=True)
    assert result.tolist() == [9, 4, 2, 1]
