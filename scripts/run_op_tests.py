"""Runs one op's tests on the CPU, with none of the packages that other tests need."""

import difflib
import os
import re
import sys
from pathlib import Path

import pytest

import opweave

ROOT = Path(__file__).parent.parent
TESTS = ROOT / "generated" / "tests"
DEMANDS = ROOT / "tests" / "ops" / "test_entries.py"  # Each of its tests takes an op's name.


class OneOp:
    """A pytest plugin that drops the tests of other ops, and those on CUDA."""

    def __init__(self, op: str, ops_of_file: list[str]) -> None:
        self.op = op
        self.ops_of_file = ops_of_file

    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        items[:] = [item for item in items if self.owner_of(item) == self.op and is_on_cpu(item)]

    def owner_of(self, item: pytest.Function) -> str:
        if item.path == DEMANDS:
            return str(item.callspec.params["name"])
        # The longest that fits, or `floor` would have the tests of `floor_divide`.
        starts = {op: f"test_{op.replace('.', '_')}_" for op in self.ops_of_file}
        return max((op for op, start in starts.items() if item.name.startswith(start)), key=len)


def is_on_cpu(item: pytest.Function) -> bool:
    return not hasattr(item, "callspec") or item.callspec.params.get("target") != "cuda"


def main(op: str) -> int | str:
    ops_by_file = {
        file: re.findall(r'has_signature\(\s*OPS\["(.+?)"\]', file.read_text("utf-8"))
        for file in TESTS.glob("test_*.py")
    }
    for file, ops in ops_by_file.items():
        if op in ops:
            namespace = op.rpartition(".")[0]
            if namespace and not hasattr(opweave, namespace):
                return (
                    f"opweave has no module '{namespace}' yet; write python/opweave/{namespace}.py "
                    'as "Adding a namespace" in docs/architecture.md says'
                )
            os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
            # conftest.py would build the stand-in for CUDA.
            return pytest.main(
                ["-q", "--noconftest", str(file), str(DEMANDS)], plugins=[OneOp(op, ops)]
            )
    close = difflib.get_close_matches(op, [name for ops in ops_by_file.values() for name in ops])
    return f"ops.yaml has no op '{op}'" + (f"; did you mean '{close[0]}'?" if close else "")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
