"""JAX gets a process of its own: once it has started its threads, it warns of every fork."""

import subprocess
import sys
from pathlib import Path


def test_jax_arrays(request, fused, odd):
    checks = Path(__file__).with_name("jax_checks.py")
    options = ["--gpu"] * request.config.getoption("--gpu")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", checks, *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
