"""These get a process of their own: SciPy reads SCIPY_ARRAY_API once, and references use SciPy."""

import os
import subprocess
import sys
from pathlib import Path


def test_they_compute_on_tensors():
    checks = Path(__file__).with_name("scipy_and_sklearn_checks.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", checks]
    environment = os.environ | {"SCIPY_ARRAY_API": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
