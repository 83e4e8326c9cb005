"""JAX gets a process of its own: once it has started its threads, it warns of every fork."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
pytestmark = pytest.mark.skipif(not importlib.util.find_spec("jax"), reason="needs JAX")


def run_checks(*arguments, **settings):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    env = os.environ | settings
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, env=env)
    assert done.returncode == 0, done.stdout + done.stderr


def test_jax_arrays(request, fused, odd):
    options = ["--gpu"] * request.config.getoption("--gpu")
    files = HERE / "jax_checks.py", HERE / "jax_traced_checks.py"
    run_checks(*files, *options, JAX_PLATFORMS="cpu")


def test_jax_transformations_on_cuda(real_gpu, fused, odd):
    if not any(importlib.util.find_spec(f"jax_cuda{version}_plugin") for version in (12, 13)):
        pytest.skip("needs JAX's CUDA plugin")
    run_checks(
        *(HERE / "jax_traced_checks.py", "--gpu", "-k", "not on_the_cpu"),
        JAX_PLATFORMS="cuda,cpu",
        JAX_DEFAULT_MATMUL_PRECISION="highest",
        XLA_PYTHON_CLIENT_PREALLOCATE="false",
    )
