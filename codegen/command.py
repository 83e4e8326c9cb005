"""The `generate` command."""

import argparse
import atexit
import gc
import sys
from pathlib import Path

from .limits import MAX_BYTES
from .output import compare, write
from .problems import SpecError
from .render import render
from .spec import load_spec

DESCRIPTION = "Turn a spec into the generated/ folder beside it."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "spec", nargs="?", type=Path, default=Path("ops.yaml"), help="default: ops.yaml"
    )
    parser.add_argument(
        "--check",
        action="store_true",
        help="write nothing; name each stale, missing or extra file and exit 1",
    )


def run(options: argparse.Namespace) -> int:
    # Graphs are many small objects that live to the end, so scanning them finds nothing.
    gc.disable()
    atexit.register(gc.freeze)
    try:
        return _generate(options.spec, check_only=options.check)
    except SpecError as error:
        for problem in error.problems:
            print(f"{options.spec}:{problem}", file=sys.stderr)
    except OSError as error:
        print(f"{error.filename or options.spec}: {error.strerror}", file=sys.stderr)
    finally:
        gc.enable()
    return 1


def _generate(spec_path: Path, *, check_only: bool) -> int:
    folder = spec_path.parent / "generated"
    with spec_path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)  # Enough to refuse a larger one.
    files = render(load_spec(content))
    changes = compare(folder, files)

    if check_only:
        for state, paths in changes.by_state():
            for path in paths:
                print(f"{state}: {folder / path}")
        if changes:
            remedy = "run `opweave generate` or `python -m codegen`"
            if changes.foreign:
                remedy += ", and move the extra files that it did not write"
            print(f"{folder} does not match {spec_path}; {remedy}", file=sys.stderr)
        return 1 if changes else 0

    write(folder, files, changes)
    for path in changes.foreign:
        print(f"left {folder / path}: the generator did not write it; move it", file=sys.stderr)
    written = len(changes.stale) + len(changes.missing)
    print(f"{folder}: {written} written, {len(changes.extra)} removed, {len(files) - written} same")
    return 0
