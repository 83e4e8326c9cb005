"""Runs the code blocks of the README and the written pages, as a reader would from the top down."""

import doctest
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml

import opweave as ow
from opweave._cli import main
from opweave.codegen.compiler import load_spec
from opweave.codegen.spec.entries import KEYS
from opweave.codegen.spec.yaml_tree import parse_document

ROOT = Path(__file__).parents[1]


def blocks(page):
    return re.findall(r"^```(\S*)\n(.*?)^```$", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def pages(*, building):
    """Those that build a pack, which takes long, or else the others that have code."""
    return [
        pytest.param(page, id=page.name)
        for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
        if blocks(page) and building == any(_builds(*block) for block in blocks(page))
    ]


def _builds(language, code):
    return ">>>" in code if language == "yaml" else bool(re.search(r"\b(ow|opweave)\.load\(", code))


def _opweave(*arguments):
    with patch.object(sys, "argv", ["opweave", *arguments]):
        try:
            return main()
        except SystemExit as stop:
            return stop.code


class Reader:
    """Works in the current folder. A block of a language that has no method here fails."""

    def __init__(self):
        self.names = {}
        Path("examples").symlink_to(ROOT / "examples")

    def follow(self, page):
        if 'device="cuda"' in str(blocks(page)) and ow.cuda.device_count() == 0:
            pytest.skip("no CUDA device or stand-in")
        for language, code in blocks(page):
            if language != "text" and not language.startswith("{"):
                getattr(self, language)(code)

    def python(self, code):
        exec(code, self.names)

    def pycon(self, code):
        examples = doctest.DocTestParser().get_doctest(code, self.names, "page", None, 0)
        outcome = doctest.DocTestRunner().run(examples, clear_globs=False)
        assert outcome.attempted and not outcome.failed
        self.names = examples.globs

    def yaml(self, code):
        """A whole spec, some ops, or some keys of one op."""
        keys = {key.value: node for key, node in parse_document(code.encode()).value}
        if keys.keys() == {"signature", "formula"}:
            code = "op:\n" + textwrap.indent(f"{code}dtypes: [float32]\ndoc: An op.", "  ")
        elif keys.keys() <= KEYS.keys():
            for key, node in keys.items():
                KEYS[key].read(node)
            return
        if "version" not in keys:
            code = "version: 1\npackage: mine\nops:\n" + textwrap.indent(code, "  ")
        load_spec(code.encode())
        Path("ops.yaml").write_text(code.replace("package: opweave", "package: mine"), "utf-8")
        if ">>>" in code:
            self.names |= vars(ow) | vars(ow.load("ops.yaml"))
            for op in yaml.safe_load(code)["ops"].values():
                self.pycon(op["doc"])

    def sh(self, code):
        """`.ci/run` installs and tests, and benchmarks take long, so those need only exist."""
        for line in code.splitlines():
            match shlex.split(line, comments=True):
                case ["make", *arguments]:
                    subprocess.run(["make", "--dry-run", *arguments], cwd=ROOT, check=True)
                case ["cat", path]:
                    assert Path(path).read_text()
                case ["opweave", "generate", *arguments] if Path("ops.yaml").exists():
                    assert _opweave("generate", *arguments) == 0
                case ["opweave", command, *_]:
                    assert _opweave(command, "--help") == 0

    def console(self, code):
        """A synopsis, or the commands of a new project's README, which `make pack-test` runs."""
        for command in re.findall(r"^\$ opweave (\w+)", code, re.MULTILINE):
            assert _opweave(command, "--help") == 0

    def cpp(self, code):
        """tests/packs builds the native op. Anything else is part of the test of the C++ API."""
        if "opweave::native::" not in code:
            tested = {
                line.strip() for line in (ROOT / "tests/api_test.cpp").read_text().split("\n")
            }
            assert {line.strip() for line in code.split("\n")} <= tested
