"""Times opweave beside NumPy and PyTorch, after checking that all three agree."""

import argparse
import platform
import re
import statistics
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from workloads import OTHER_DTYPES, WORKLOADS, Workload, namespace

import opweave
from opweave._bench.timing import duration, take_turns

SHAPES = [(4, 4), (256, 256), (4096, 8192)]
LIBRARIES: dict[str, Any] = {"opweave": opweave, "NumPy": np, "PyTorch": torch}
SECONDS_PER_TURN = 0.03
# OpenMP's workers spin for a while after a job, and would take a core from the next library.
SECONDS_TO_SETTLE = 0.01


def statement_for(workload: Workload, scope: dict[str, Any]) -> str:
    return workload.statement(scope["xp"].__name__)


def check(workload: Workload, scopes: list[dict[str, Any]]) -> None:
    ours, *peers = (np.asarray(eval(statement_for(workload, scope), scope)) for scope in scopes)
    for peer in peers:
        # PyTorch sums unsigned integers to int64, so only the sizes of dtypes are compared.
        assert (ours.shape, ours.itemsize) == (peer.shape, peer.itemsize), workload.name
        np.testing.assert_allclose(ours, peer, rtol=2e-5, err_msg=workload.name)


def measure(workload: Workload, scopes: list[dict[str, Any]]) -> list[float]:
    timers = [timeit.Timer(statement_for(workload, scope), globals=scope) for scope in scopes]
    return take_turns(timers, SECONDS_PER_TURN, SECONDS_TO_SETTLE)


def describe_machine() -> str:
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu_info.read_text() if cpu_info.exists() else "")
    info = opweave._core._runtime_info()
    return (
        f"{model[1] if model else platform.machine()}, {info['isa']}, {info['threads']} threads "
        f"(PyTorch {torch.get_num_threads()}); NumPy {np.__version__}, PyTorch {torch.__version__}"
    )


def report(shape: tuple[int, int]) -> None:
    scopes = [namespace(xp, shape, partial(xp.asarray, copy=True)) for xp in LIBRARIES.values()]
    for workload in WORKLOADS + OTHER_DTYPES:
        check(workload, scopes)
    print(f"\n### {shape[0]}\N{MULTIPLICATION SIGN}{shape[1]}\n")
    print(f"| Workload | {' | '.join(LIBRARIES)} | Times as fast |\n|---|--:|--:|--:|--:|")
    ratios = []
    for workloads, covered in (WORKLOADS, "the rows above"), (OTHER_DTYPES, "all rows"):
        for workload in workloads:
            times = measure(workload, scopes)
            ratios.append(min(times[1:]) / times[0])
            shown = " | ".join(map(duration, times))
            print(f"| `{workload.name}` | {shown} | {ratios[-1]:.2f} |", flush=True)
        mean = statistics.geometric_mean(ratios)
        print(f"| **Geometric mean of {covered}** | | | | **{mean:.2f}** |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=int, nargs=2, metavar=("ROWS", "COLUMNS"))
    shape = parser.parse_args().shape
    print(describe_machine())
    for rows, columns in [shape] if shape else SHAPES:
        report((rows, columns))


if __name__ == "__main__":
    main()
