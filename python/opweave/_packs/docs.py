"""The `docs` command."""

import argparse
import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path

from .._abi import SPEC
from ..codegen.emit.manual import sphinx_settings
from ..codegen.emit.render import render
from .build import write_files
from .project import BadSpecError, Project

DESCRIPTION = "Build a site with a page for each op, in build/docs beside the spec."

_NEEDED = ("sphinx", "myst_parser", "furo")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", nargs="?", type=Path, default=Path(SPEC), help=f"default: {SPEC}")


def run(options: argparse.Namespace) -> int:
    if missing := [name for name in _NEEDED if not importlib.util.find_spec(name)]:
        print(f"the site needs more packages: pip install {' '.join(missing)}", file=sys.stderr)
        return 1
    try:
        return _build_site(Project.read(options.spec))
    except BadSpecError as error:
        print(error, file=sys.stderr)
    except OSError as error:
        print(f"{error.filename or options.spec}: {error.strerror}", file=sys.stderr)
    return 1


def _build_site(project: Project) -> int:
    spec = project.load_spec()
    pages = {Path(p.name): t.encode() for p, t in render(spec).items() if p.parent.name == "docs"}
    settings = sphinx_settings(spec.package)
    configuration = "".join(f"{name} = {value!r}\n" for name, value in settings.items())
    site = project.spec_path.parent / "build" / "docs"
    with tempfile.TemporaryDirectory() as source:
        write_files(Path(source), pages | {Path("conf.py"): configuration.encode()})
        command = [sys.executable, "-m", "sphinx", "-q", "-d", f"{source}/.doctrees", source]
        status = subprocess.run([*command, str(site)]).returncode
    if status == 0:
        print(site / "index.html")
    return status
