"""The `opweave` command."""

import argparse
from importlib.metadata import version

from . import _core, cuda
from ._bench import command as bench
from ._packs import docs, new
from .codegen import command as generate
from .codegen import explain


def main() -> int:
    parser = argparse.ArgumentParser(prog="opweave")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    modules = {"new": new, "generate": generate, "explain": explain, "docs": docs, "bench": bench}
    for name, command in modules.items():
        subparser = commands.add_parser(
            name, help=command.DESCRIPTION, description=command.DESCRIPTION
        )
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    info_parser = commands.add_parser("info", help="Print what opweave chose on this machine.")
    info_parser.set_defaults(run=print_info)
    options = parser.parse_args()
    status: int = options.run(options)
    return status


def print_info(_: argparse.Namespace) -> int:
    info = _core._runtime_info()
    print(f"opweave {version('opweave')}")
    print(f"instruction set: {info['isa']} (available: {', '.join(info['available_isas'])})")
    print(f"threads: {info['threads']}")
    print(f"block cache: at most {info['cache_cap_bytes'] >> 20} MiB")
    for index in range(cuda.device_count()):
        print(f"cuda:{index}: {_core._cuda_device_name(f'cuda:{index}')}")
    if cuda.device_count() == 0:
        print("cuda: no device")
    return 0
