"""Times opweave beside NumPy and PyTorch, after checking that all three agree."""

import argparse
import platform
import re
import statistics
import time
import timeit
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

import opweave

SHAPES = [(4, 4), (256, 256), (4096, 8192)]
LIBRARIES = ("opweave", "NumPy", "PyTorch")
ROUNDS = 7
SECONDS_PER_TURN = 0.03
# OpenMP's workers spin for a while after a job, and would take a core from the next library.
SECONDS_TO_SETTLE = 0.01


@dataclass(frozen=True)
class Workload:
    name: str
    opweave: str
    numpy: str = ""  # By default, the same code.
    torch: str = ""

    @property
    def statements(self) -> tuple[str, str, str]:
        return self.opweave, self.numpy or self.opweave, self.torch or self.opweave


WORKLOADS = [
    Workload(
        "fill uint8",
        "xp.fill_constant(shape, uint8, 7)",
        "xp.full(shape, 7, uint8)",
        "xp.full(shape, 7, dtype=uint8)",
    ),
    Workload("ones", "xp.ones(shape, dtype=float32)"),
    Workload("x + y", "x + y"),
    Workload("x + row", "x + row"),
    Workload("x * y", "x * y"),
    Workload("2 - x", "2 - x"),
    Workload("3 / x", "3 / x"),
    Workload("-x", "-x"),
    Workload("z += y", "z.__iadd__(y)"),
    Workload("uint8 to float32", "xp.astype(u, float32)", "u.astype(float32)", "u.to(float32)"),
    Workload("sum of all", "xp.sum(x)", "x.sum()", "x.sum()"),
    Workload("sum of rows", "xp.sum(x, axis=1)", "x.sum(1)", "x.sum(1)"),
    Workload("reduce_as a row", "xp.reduce_as(x, row)", "x.sum(0)", "x.sum_to_size(row_shape)"),
    Workload("numel", "xp.numel(x)", "xp.array(x.size)", "xp.tensor(x.numel())"),
]


def namespaces(shape: tuple[int, int]) -> list[dict[str, Any]]:
    """The same values for each library, in memory that the library itself allocated."""
    random = np.random.default_rng(0)
    arrays: dict[str, Any] = {name: 1 + random.random(shape, np.float32) for name in "xyz"}
    arrays["row"] = random.random(shape[1], np.float32)
    arrays["u"] = random.integers(0, 256, shape, np.uint8)
    modules: list[Any] = [opweave, np, torch]
    return [
        {
            "xp": xp,
            "shape": shape,
            "row_shape": shape[1:],
            "uint8": xp.uint8,
            "float32": xp.float32,
            **{name: xp.asarray(array, copy=True) for name, array in arrays.items()},
        }
        for xp in modules
    ]


def check(workload: Workload, scopes: list[dict[str, Any]]) -> None:
    ours, *peers = (
        np.asarray(eval(statement, scope))
        for statement, scope in zip(workload.statements, scopes, strict=True)
    )
    for peer in peers:
        np.testing.assert_allclose(ours, peer, rtol=2e-5, strict=True, err_msg=workload.name)


def measure(workload: Workload, scopes: list[dict[str, Any]]) -> list[float]:
    """Each library's median time for a call. They take turns, so drift affects all alike."""
    timers = [
        timeit.Timer(statement, globals=scope)
        for statement, scope in zip(workload.statements, scopes, strict=True)
    ]
    counts = [max(2, int(SECONDS_PER_TURN / min(timer.repeat(3, 1)))) for timer in timers]
    times: list[list[float]] = [[] for _ in timers]
    for _ in range(ROUNDS):
        for timer, count, seen in zip(timers, counts, times, strict=True):
            time.sleep(SECONDS_TO_SETTLE)
            timer.timeit(1)
            seen.append(timer.timeit(count) / count)
    return [statistics.median(seen) for seen in times]


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.2f} µs"


def describe_machine() -> str:
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu_info.read_text() if cpu_info.exists() else "")
    info = opweave._core._runtime_info()
    return (
        f"{model[1] if model else platform.machine()}, {info['isa']}, {info['threads']} threads "
        f"(PyTorch {torch.get_num_threads()}); NumPy {np.__version__}, PyTorch {torch.__version__}"
    )


def report(shape: tuple[int, int]) -> None:
    scopes = namespaces(shape)
    print(f"\n### {shape[0]}\N{MULTIPLICATION SIGN}{shape[1]}\n")
    print(f"| Workload | {' | '.join(LIBRARIES)} | Times as fast |\n|---|--:|--:|--:|--:|")
    for workload in WORKLOADS:
        check(workload, scopes)
    ratios = []
    for workload in WORKLOADS:
        times = measure(workload, scopes)
        ratios.append(min(times[1:]) / times[0])
        print(
            f"| `{workload.name}` | {' | '.join(map(duration, times))} | {ratios[-1]:.2f} |",
            flush=True,
        )
    print(f"| **Geometric mean** | | | | **{statistics.geometric_mean(ratios):.2f}** |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=int, nargs=2, metavar=("ROWS", "COLUMNS"))
    shape = parser.parse_args().shape
    print(describe_machine())
    for rows, columns in [shape] if shape else SHAPES:
        report((rows, columns))


if __name__ == "__main__":
    main()
