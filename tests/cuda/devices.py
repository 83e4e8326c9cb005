"""What the CUDA tests share."""

import subprocess
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import opweave as ow

ROOT = Path(__file__).parents[2]

needs_two_devices = pytest.mark.skipif(ow.cuda.device_count() < 2, reason="needs two devices")


def gpu(values, dtype=None, device="cuda"):
    return ow.asarray(values, dtype=dtype, device=device)


def host(tensor):
    return np.asarray(tensor.to_device("cpu"))


def view_at(address, dtype, shape, strides):
    interface = {"version": 3, "typestr": np.dtype(dtype).str, "data": (address, False)}
    return ow.asarray(offering(interface, shape=shape, strides=strides))


def offering(interface, **changes):
    """An object of another library, known only by its CUDA Array Interface."""
    return SimpleNamespace(__cuda_array_interface__={**interface, **changes})


def start_python(code, *, simulated, env=None):
    """Run code in a process of its own, since libraries and device faults stay for good."""
    setup = f"import sys; sys.path.insert(0, {str(ROOT / 'tests')!r})\n"
    setup += "import standin; standin.install()\n" * simulated
    command = [sys.executable, "-c", f"{setup}import opweave as ow\n{textwrap.dedent(code)}"]
    return subprocess.Popen(
        command, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )


def output_of(process, timeout=600):
    output, errors = process.communicate(timeout=timeout)
    assert process.returncode == 0, errors
    return output.strip()


def run_python(code, *, simulated, env=None, timeout=600):
    return output_of(start_python(code, simulated=simulated, env=env), timeout)


# A shape and an axis for each way in which a row kernel shares out four-byte elements.
ROW_PLANS = {
    "held, short": ((70, 3), 1),
    "held, within a warp": ((70, 52), 1),
    "held, in equal shares": ((50, 768), 1),
    "held, in whole vectors": ((40, 1000), 1),
    "held, odd": ((9, 1027), 1),
    "held, odd and many": ((33, 1027), 1),
    "held, by a wide block": ((2, 20_000), 1),
    "kept": ((1, 36_000), 1),
    "kept, odd": ((3, 33_001), 1),
    "along, split": ((1, 150_003), 1),
    "along, split and unaligned": ((2, 60_001), 1),
    "across": ((100, 136), 0),
    "across, split": ((1031, 132), 0),
    "across, split and narrow": ((20_001, 3), 0),
    "across, between kept axes": ((3, 300, 40), 1),
}
each_row_plan = pytest.mark.parametrize(("shape", "axis"), ROW_PLANS.values(), ids=ROW_PLANS)
