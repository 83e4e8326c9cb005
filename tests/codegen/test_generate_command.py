"""The generate command, and the folder that it owns."""

import os
import shutil
import subprocess
import sys

import pytest
from checkout_copy import ROOT, contents

from opweave.codegen import limits
from opweave.codegen.compiler import load_spec
from opweave.codegen.emit.render import render
from opweave.codegen.problems import SpecError

SPEC = """\
version: 1
package: opweave
ops:
  twice:
    group: first
    signature: (x)
    dtypes: [int8, floats]
    formula: x + x
    doc: Double é.
"""
THRICE = """\
  thrice:
    group: second
    signature: (x)
    dtypes: [floats]
    formula: twice(x) + x
    doc: Triple.
"""


def generate(spec, *options, **environment):
    command = [sys.executable, "-m", "codegen", spec, *options]
    return subprocess.run(
        command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True
    )


def with_new_ops():
    new_ops = (ROOT / "tests/codegen/new_ops.yaml").read_bytes()
    return (ROOT / "ops.yaml").read_bytes() + new_ops.partition(b"\nops:")[2]


@pytest.fixture
def spec(tmp_path):
    path = tmp_path / "ops.yaml"
    path.write_text(SPEC + THRICE, "utf-8")
    assert generate(path).returncode == 0
    return path


@pytest.fixture
def generated(spec):
    return spec.with_name("generated")


@pytest.fixture(scope="module")
def whole_outputs(tmp_path_factory):
    outputs = []
    for seed, locale in [("0", "C.UTF-8"), ("1", "C"), ("4242", "C.UTF-8")]:
        spec = tmp_path_factory.mktemp(seed) / "ops.yaml"
        spec.write_bytes(with_new_ops())
        assert generate(spec, PYTHONHASHSEED=seed, LC_ALL=locale, PYTHONUTF8="0").returncode == 0
        outputs.append(contents(spec.with_name("generated")))
    return outputs


@pytest.mark.xdist_group("whole_outputs")
def test_output_depends_only_on_the_spec(whole_outputs):
    first, second, third = whole_outputs
    assert first and first == second == third


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_spec_saved_on_windows_means_the_same(encoding):
    saved = SPEC.replace("\n", "\r\n").encode(encoding)
    assert render(load_spec(saved)) == render(load_spec(SPEC.encode()))


@pytest.mark.xdist_group("whole_outputs")
def test_generated_cpp_fits_the_line_length(whole_outputs):
    too_long = [
        f"{path}: {line}"
        for path, text in whole_outputs[0].items()
        for line in text.decode().splitlines()
        if path.endswith((".h", ".cpp")) and len(line) > 100
    ]
    assert not too_long


def test_only_changed_files_are_rewritten(spec, generated):
    before = contents(generated)
    for path in before:
        os.utime(generated / path, (0, 0))
    spec.write_text(SPEC + THRICE.replace("[floats]", "[float32]"), "utf-8")
    generate(spec)

    after = contents(generated)
    rewritten = {path for path in after if (generated / path).stat().st_mtime != 0}
    assert rewritten == {path for path in after if after[path] != before[path]}
    assert "cpu/second.cpp" in rewritten and "cpu/first.cpp" not in rewritten


def test_a_removed_ops_files_go_and_a_strangers_stay(spec, generated):
    (generated / "docs/notes.md").write_text("Mine.\n")
    spec.write_text(SPEC, "utf-8")
    done = generate(spec)

    assert done.returncode == 0 and "notes.md" in done.stderr
    expected = {
        path.as_posix(): text.encode() for path, text in render(load_spec(SPEC.encode())).items()
    }
    assert contents(generated) == expected | {"docs/notes.md": b"Mine.\n"}


def test_check_names_each_difference_and_writes_nothing(spec, generated):
    assert generate(spec, "--check").returncode == 0
    shutil.copy(generated / "docs/twice.md", generated / "docs/gone.md")
    (generated / "notes.txt").write_text("Mine.\n")
    (generated / "cpu/first.cpp").write_text("// Edited.\n")
    (generated / "cuda/second.cu").unlink()
    before = contents(spec.parent)

    done = generate(spec, "--check")
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        f"stale: {generated}/cpu/first.cpp",
        f"missing: {generated}/cuda/second.cu",
        f"extra: {generated}/docs/gone.md",
        f"extra: {generated}/notes.txt",
    ]
    assert contents(spec.parent) == before


@pytest.mark.parametrize("options", [[], ["--check"]])
def test_a_bad_spec_gets_its_lines_and_nothing_is_written(spec, options):
    spec.write_text(SPEC.replace("int8", "itn8") + THRICE.replace("twice", "twise"), "utf-8")
    before = contents(spec.parent)
    done = generate(spec, *options)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.splitlines() == [
        f"{spec}:7: unknown dtype 'itn8'; did you mean 'int8'?",
        f"{spec}:14:14: unknown function 'twise'; did you mean 'twice'?",
    ]
    assert contents(spec.parent) == before


def test_a_missing_spec_is_named(tmp_path):
    done = generate(tmp_path / "ops.yaml")
    assert (done.returncode, done.stderr) == (
        1,
        f"{tmp_path}/ops.yaml: No such file or directory\n",
    )
    assert not list(tmp_path.iterdir())


def test_it_works_with_nothing_built_and_the_installed_command_agrees(tmp_path):
    for folder in ("codegen", "templates"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "ops.yaml", tmp_path)
    (tmp_path / "opweave.py").write_text("raise ImportError('nothing is built')")
    # Without `site`, the editable install cannot supply the built package.
    subprocess.run(
        [sys.executable, "-S", "-m", "codegen"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        check=True,
    )
    assert contents(tmp_path / "generated") == contents(ROOT / "generated")

    (tmp_path / "opweave.py").unlink()
    subprocess.run(
        [sys.executable, "-m", "opweave", "generate", "--check"], cwd=tmp_path, check=True
    )


# Beside x.
@pytest.mark.parametrize(
    ("room", "parameter"),
    [(limits.MAX_OPERANDS - 1, "a{}"), (limits.MAX_ATTRIBUTES, "a{}: int")],
)
def test_a_formula_past_a_limit_is_refused(room, parameter):
    def load_with(count):
        parameters = ["x"] + [parameter.format(number) for number in range(count)]
        return load_spec(SPEC.replace("(x)", f'"({", ".join(parameters)})"').encode())

    load_with(room)
    with pytest.raises(SpecError, match="has at most"):
        load_with(room + 1)
