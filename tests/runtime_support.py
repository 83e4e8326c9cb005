"""What the runtime's tests share. Nothing here asks opweave for an expected value."""

import ctypes
import math
import os
import shlex
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import opweave as ow
from opweave._testing.targets import TARGETS

SIGNED = ["int8", "int16", "int32", "int64"]
UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]
INTEGERS = SIGNED + UNSIGNED
HALVES = ["float16", "bfloat16"]
FLOATS = [*HALVES, "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
NUMERIC = INTEGERS + FLOATS + COMPLEX
DTYPES = ["bool", *NUMERIC]

# For the code of another process. Unlike getrusage's figure, this one is not its parent's.
PEAK = r"""
    import re
    def peak_megabytes():
        return int(re.search(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[1]) >> 10
"""

COMPILER = shlex.split(os.environ.get("CXX") or "c++")

needs_cuda = pytest.mark.skipif("cuda" not in TARGETS, reason="no CUDA device or stand-in")
each_device = pytest.mark.parametrize("device", TARGETS)


def assert_same(tensor, expected, dtype=None):
    """Require a Tensor with this shape, dtype and values, down to the sign of zero."""
    assert isinstance(tensor, ow.Tensor)
    actual, expected = np.asarray(tensor), np.asarray(expected, dtype)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if actual.tobytes() == expected.tobytes():
        return
    if actual.dtype.name not in FLOATS + COMPLEX:
        np.testing.assert_array_equal(actual, expected)
        return
    with np.errstate(invalid="ignore"):
        actual, expected = (
            x.astype(np.complex128).ravel().view(np.float64) for x in (actual, expected)
        )
    np.testing.assert_array_equal(actual, expected)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(expected[numbers]))


def rounded(value, dtype):
    """The nearest `dtype` to a Python number, ties to even, by exact arithmetic."""
    if value == 0 or (isinstance(value, float) and not math.isfinite(value)):
        return float(value)
    info = ml_dtypes.finfo(np.dtype(dtype))
    size = abs(Fraction(value))
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= Fraction(2) ** exponent > size
    step = Fraction(2) ** (max(exponent, int(info.minexp)) - int(info.nmant))
    nearest = round(size / step) * step
    magnitude = math.inf if nearest > float(info.max) else float(nearest)
    return -magnitude if value < 0 else magnitude


def small_integers(rng, shape, dtype):
    """Values that every dtype holds, and whose sums are exact in any order."""
    values = rng.integers(0, 2 if dtype == "bool" else 8, shape)
    if dtype in COMPLEX:
        values = values + 1j * rng.integers(0, 8, shape)
    return np.asarray(values).astype(dtype)


def random_shape(rng, most_elements):
    """Lengths at and around those of vectors, blocks and tiles."""
    lengths = [1, 1, 2, 3, 4, 5, 7, 8, 15, 16, 17, 31, 32, 33, 65, 127, 513, 1024, 2049, 8193]
    while True:
        shape = [int(length) for length in rng.choice(lengths, rng.integers(0, 6))]
        if shape and rng.random() < 0.03:
            shape[rng.integers(len(shape))] = 0
        if math.prod(max(length, 1) for length in shape) <= most_elements:
            return tuple(shape)


def scattered(rng, values):
    """The same values in new memory: permuted, stepped, reversed and sometimes unaligned."""
    order = rng.permutation(values.ndim) if rng.random() < 0.6 else np.arange(values.ndim)
    steps = [int(step) for step in rng.choice([1, 1, 1, 1, -1, 2, -2], values.ndim)]
    shape = [values.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    offset = int(rng.choice([0, 0, 0, 1, 4]))
    memory = np.zeros(offset + math.prod(shape) * values.itemsize, np.uint8)
    view = np.ndarray(shape, values.dtype, memory, offset)
    view = view[(*(slice(None, None, step) for step in steps), ...)].transpose(np.argsort(order))
    view[...] = values
    return view


@contextmanager
def on_threads(count):
    before = ow._core._runtime_info()["threads"]
    # Looked up through the extension, since the process may hold another OpenMP library too.
    set_threads = ctypes.CDLL(ow._core.__file__).omp_set_num_threads
    set_threads(count)
    try:
        assert ow._core._runtime_info()["threads"] == count
        yield
    finally:
        set_threads(before)


def run_python(code, **environment):
    """Run code in a new interpreter that has only the given opweave and OpenMP settings."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("OPWEAVE_", "OMP_"))}
    # Threads that spin while they wait starve the others when there are more than cores.
    inherited["OMP_WAIT_POLICY"] = "passive"
    return subprocess.run(
        [sys.executable, "-c", "import numpy as np\n" + textwrap.dedent(code)],
        env=inherited | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )


def output_of(code, **environment):
    result = run_python(code, **environment)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
