"""What a type checker makes of calls to built-in ops."""

import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[2] / "python" / "opweave"
PROGRAM = """
from typing import Any, assert_type

import numpy as np
from opweave._core import Tensor, add, concat, sum, take, unique_counts, unstack

class Foreign:
    shape: tuple[int, ...]
    dtype: object

def calls(t: Tensor, n: np.ndarray[Any, Any], f: Foreign, unknown: Any) -> None:
    assert_type(sum(t, axis=unknown, dtype=unknown), Tensor)
    assert_type(add(t, 1), Tensor)
    assert_type(add(1.5, t, out=t), Tensor)
    assert_type(concat([t, t]), Tensor)
    assert_type(unique_counts(t).counts, Tensor)
    assert_type(add(f, f, out=f), Foreign)
    assert_type(add(2, f), Foreign)
    assert_type(add(np.float32(2), f), Foreign)
    assert_type(add(n, f), Foreign)
    assert_type(take(f, f), Foreign)
    assert_type(concat([f, f]), Foreign)
    assert_type(unstack(f), tuple[Foreign, ...])
    # Under --strict, it is an error if one of these is accepted.
    add(t, "1")  # type: ignore
    sum(t, dtype=3)  # type: ignore
    sum(f, axis="0")  # type: ignore
"""


def test_results_have_the_kind_of_the_arguments(tmp_path):
    # Only the stubs, or mypy would read every framework that an adapter imports.
    (package := tmp_path / "opweave").mkdir()
    for name in "_core.pyi", "_typing.py":
        (package / name).write_text((PACKAGE / name).read_text())
    (package / "__init__.py").touch()
    (package / "cuda.py").write_text("class Stream: ...")
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "program.py"]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stdout
