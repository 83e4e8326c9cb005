"""`python -m codegen`: the same as `opweave generate`, with nothing built."""

import argparse
import sys

from . import command

parser = argparse.ArgumentParser(prog="python -m codegen", description=command.DESCRIPTION)
command.add_arguments(parser)
sys.exit(command.run(parser.parse_args()))
