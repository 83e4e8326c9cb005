"""The `bench` command."""

import argparse
import importlib
import re

DESCRIPTION = "Time ops on the CPU against their `reference`."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ops", nargs="*", metavar="OP", help="default: all")
    parser.add_argument(
        "--dtype",
        action="extend",
        default=[],
        type=lambda names: names.split(","),
        metavar="NAME[,NAME...]",
        help="default: all that each op takes",
    )
    parser.add_argument("--shape", type=_read_shape, default="256x256", help="default: %(default)s")


def run(options: argparse.Namespace) -> int:
    # Imported late, since the checkers look for a GPU and no other command should pay for that.
    from .table import bench

    spec = importlib.import_module("opweave._described").OPS
    return bench(spec, options.ops, options.dtype, options.shape)


def _read_shape(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[1-9][0-9]*(x[1-9][0-9]*)*", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not positive lengths, as in 256x256")
    return tuple(map(int, text.split("x")))
