"""Builds opweave with no network, proves it on a real GPU, and writes a short report."""

import argparse
import os
import shutil
import site
import subprocess
import sys
import time
import venv
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build" / "gpu-check"
PYTHON = str(WORK / "venv" / "bin" / "python")

CUDA_TESTS = ["generated/tests", "tests/device", "-k", "not (baseline or avx)"]
SANITIZED_TESTS = ["tests/device/test_device_kernels.py", "-k", "anywhere or blocks or unaligned"]
ON_STANDIN = (
    "import runpy, sys; sys.path[:0] = ['tests', 'benchmarks']; import os, standin; "
    "os.environ['OPWEAVE_CACHE_DIR'] = str(standin.install().directory); "
    "runpy.run_module('gpu_operators', run_name='__main__')"
)


@dataclass(frozen=True)
class Step:
    name: str
    command: list[str]
    quoted_lines: int = 1  # How much of the end of its output goes in the report.


def make_environment() -> None:
    """A venv that sees this interpreter's packages, but not an opweave installed among them."""
    venv.create(WORK / "venv", clear=True, symlinks=True)
    (packages,) = (WORK / "venv").glob("lib/*/site-packages")
    # cuda-pathfinder looks for NVIDIA's wheels under the prefixes, and not on the path.
    lines = [*site.getsitepackages(), f"import site; site.PREFIXES.append({sys.prefix!r})"]
    (packages / "installed.pth").write_text("\n".join(lines))


def plan(rehearse: bool) -> list[Step]:
    install = [PYTHON, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-deps"]
    install += ["--ignore-installed", ".", f"--config-settings=build-dir={WORK / 'cmake'}"]
    pytest = [PYTHON, "-m", "pytest", "-q", "-rfEs", *["--gpu"] * (not rehearse)]
    workers = str(min(os.cpu_count() or 1, 12))
    steps = [
        Step("Build", install),
        Step("Machine", [PYTHON, "-m", "opweave", "info"], 20),
        Step("Tests", [*pytest, "-n", workers, "--dist", "loadgroup", *CUDA_TESTS], 20),
    ]
    if rehearse:
        return [*steps, Step("Benchmark", [PYTHON, "-c", ON_STANDIN, "--rehearse"], 0)]
    sanitizer = shutil.which("compute-sanitizer") or "/usr/local/cuda/bin/compute-sanitizer"
    # Asking the driver about a pointer that turns out to be the host's counts as an API error.
    sanitize = [sanitizer, "--error-exitcode=1", "--report-api-errors=no"]
    steps += [
        Step(tool, [*sanitize, f"--tool={tool}", *pytest, *SANITIZED_TESTS], 2)
        for tool in ("memcheck", "racecheck")
    ]
    return [*steps, Step("Benchmark", [PYTHON, "benchmarks/gpu_operators.py"], 60)]


def run(step: Step) -> tuple[bool, str]:
    """Whether the step passed, and its part of the report."""
    start = time.monotonic()
    try:
        result = subprocess.run(
            step.command,
            cwd=ROOT,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        passed, output = result.returncode == 0, result.stdout
    except FileNotFoundError as error:
        passed, output = False, str(error)
    (WORK / f"{step.name.lower()}.log").write_text(output)
    lines = output.strip().splitlines()[::-1][: step.quoted_lines if passed else 40][::-1]
    heading = (
        f"## {step.name}: {'passed' if passed else 'FAILED'} in {time.monotonic() - start:.0f} s"
    )
    return passed, "\n".join([heading, "", *(f"    {line}" for line in lines), "", ""])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true", help="use the stand-in, with no GPU")
    rehearse = parser.parse_args().rehearse
    make_environment()

    all_passed = True
    with (WORK / "report.md").open("w") as report:
        report.write(
            "# Rehearsal: simulated, not run on a GPU\n\n" if rehearse else "# GPU check\n\n"
        )
        for step in plan(rehearse):
            passed, text = run(step)
            for stream in report, sys.stdout:
                print(text, end="", file=stream, flush=True)
            all_passed &= passed
            if not passed and step.name == "Build":
                break
    print(f"The report and logs are in {WORK}")
    return 0 if all_passed else 1


if __name__ == "__main__":
    sys.exit(main())
