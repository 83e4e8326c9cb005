"""What opweave takes beside time: memory beyond an op's output, and its import."""

import json
import os
import re
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from libraries import ours
from workloads import LAYOUTS, WORKLOADS

# Nothing that is freed is kept, so whatever an op allocates and touches is new to the process.
NO_REUSE = {"OPWEAVE_CACHE_MB": "0", "MALLOC_MMAP_THRESHOLD_": "16384"}


def import_seconds() -> float:
    """What `import opweave` adds to NumPy's import."""
    script = "import numpy, time; t = time.time(); import opweave; print(time.time() - t)"
    with TemporaryDirectory() as bytecode:  # An installed package has it, but a checkout may not.
        command = [sys.executable, "-E", "-X", f"pycache_prefix={bytecode}", "-c", script]
        return statistics.median(float(subprocess.check_output(command)) for _ in range(7))


def extra_bytes(layouts: Sequence[str], workloads: Sequence[str]) -> dict[str, int]:
    """For each workload, the most that the process grows by on any of those inputs."""
    command = [sys.executable, __file__, json.dumps([layouts, workloads])]
    found: dict[str, int] = json.loads(subprocess.check_output(command, env=os.environ | NO_REUSE))
    return found


def peak_bytes() -> int:
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    assert peak
    return 1024 * int(peak[1])


def main(layouts: Sequence[str], names: Sequence[str]) -> None:
    library = ours()
    most = dict.fromkeys(names, 0)
    for layout in map(LAYOUTS.__getitem__, layouts):
        for workload in (workload for workload in WORKLOADS if workload.name in names):
            # With `out=` the result takes no new memory, and huge pages cannot round it up.
            result = library.result(workload, layout)
            allowed = 0 if workload.into else result.size * result.dtype.itemsize
            timer = (
                library.timer_into(workload, layout)[0]
                if workload.into
                else library.timer(workload, layout)
            )
            Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
            before = peak_bytes()
            timer.timeit(1)
            most[workload.name] = max(most[workload.name], peak_bytes() - before - allowed)
    print(json.dumps(most))


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
