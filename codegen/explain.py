"""The `explain` command."""

import argparse
import sys
from pathlib import Path

from .command import read_spec_file, reporting
from .compiler import OWN_SPEC, load_spec
from .emit.explanation import explain
from .problems import unknown

DESCRIPTION = "Print an op's program, its gradient and its kernels."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("op", help="its name in the spec")
    parser.add_argument("--spec", type=Path, default=OWN_SPEC, help="default: opweave's own")
    parser.add_argument("--dtype", help="default: float32, or else the first that the op takes")


def run(options: argparse.Namespace) -> int:
    with reporting(options.spec):
        ops = {op.name: op for op in load_spec(read_spec_file(options.spec)).ops}
        if options.op not in ops:
            return _refuse(unknown("op", options.op, ops))
        op = ops[options.op]
        taken = {dtype.name: dtype for dtype in op.dtypes}
        name = options.dtype or ("float32" if "float32" in taken else op.dtypes[0].name)
        if name not in taken:
            return _refuse(f"{op.name} does not take {name}; it takes {', '.join(taken)}")
        print(explain(op, taken[name]))
        return 0
    return 1


def _refuse(cause: str) -> int:
    print(cause, file=sys.stderr)
    return 1
