"""Builds opweave with no network, proves it on a real GPU, and writes a short report."""

import argparse
import os
import shutil
import site
import subprocess
import sys
import time
import venv
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build" / "gpu-check"
PYTHON = str(WORK / "venv" / "bin" / "python")

ON_EACH_DEVICE = ["creation", "elementwise", "manipulation", "products", "sorting"]
CUDA_TESTS = ["generated/tests", "tests/cuda", "tests/frameworks/test_gpu_arrays.py"]
CUDA_TESTS += [
    "tests/frameworks/test_jax.py",
    "tests/frameworks/test_xla_handler.py",
    "tests/hard_cases",
    "tests/packs/test_pack_calls.py",
    "tests/python/test_indexing.py",
]
CUDA_TESTS += [f"tests/ops/test_{name}.py" for name in ON_EACH_DEVICE]
CUDA_TESTS += ["-k", "cuda or device or gpu_arrays"]
SANITIZED_TESTS = [f"tests/cuda/test_device_{name}.py" for name in ("kernels", "rows")]
SANITIZED_TESTS += ["-k", "anywhere or unaligned or dependent_reductions or test_scans"]
ON_STANDIN = (
    "import runpy, sys; sys.path[:0] = ['tests', 'benchmarks']; import os, standin; "
    "os.environ['OPWEAVE_CACHE_DIR'] = str(standin.install().directory); "
    "runpy.run_module('gpu_operators', run_name='__main__')"
)


@dataclass(frozen=True)
class Step:
    name: str
    command: list[str]
    limit_seconds: int
    quoted_lines: int = 1  # How much of the end of its output goes in the report.


def make_environment() -> None:
    """A venv that sees this interpreter's packages, but not an opweave installed among them."""
    venv.create(WORK / "venv", clear=True, symlinks=True)
    (packages,) = (WORK / "venv").glob("lib/*/site-packages")
    # cuda-pathfinder looks for NVIDIA's wheels under the prefixes, and not on the path.
    lines = [*site.getsitepackages(), f"import site; site.PREFIXES.append({sys.prefix!r})"]
    # Start-up files matter too: one of them makes `numba.cuda` NVIDIA's own.
    for folder in site.getsitepackages():
        names = [path.name for path in Path(folder).glob("*.pth") if "opweave" not in path.name]
        lines += [f"import site; site.addpackage({folder!r}, {name!r}, None)" for name in names]
    (packages / "installed.pth").write_text("\n".join(lines))


def plan(rehearse: bool) -> list[Step]:
    """The steps, most telling first. On a GPU their limits add up to under ten minutes."""
    install = [PYTHON, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-deps"]
    install += ["--ignore-installed", ".", f"--config-settings=build-dir={WORK / 'cmake'}"]
    pytest = [PYTHON, "-m", "pytest", "-p", "xdist", "-q", "-rfEs", *["--gpu"] * (not rehearse)]
    workers = str(min(os.cpu_count() or 1, 14))
    steps = [
        Step("Build", install, 180),
        Step("Machine", [PYTHON, "-m", "opweave", "info"], 10, 20),
        Step("Tests", [*pytest, "-n", workers, "--dist", "loadgroup", *CUDA_TESTS], 200, 20),
    ]
    if rehearse:
        steps.append(Step("Benchmark", [PYTHON, "-c", ON_STANDIN, "--rehearse"], 60, 0))
        return [replace(step, limit_seconds=10 * step.limit_seconds) for step in steps]

    steps.append(Step("Benchmark", [PYTHON, "benchmarks/gpu_operators.py"], 110, 80))
    sanitizer = shutil.which("compute-sanitizer") or "/usr/local/cuda/bin/compute-sanitizer"
    # Asking the driver about a pointer that turns out to be the host's counts as an API error.
    sanitize = [sanitizer, "--error-exitcode=1", "--report-api-errors=no"]
    for tool in "memcheck", "racecheck":
        steps.append(Step(tool, [*sanitize, f"--tool={tool}", *pytest, *SANITIZED_TESTS], 45, 2))
    return steps


def run(step: Step) -> tuple[bool, str]:
    """Whether the step ran to a good end, and its part of the report."""
    log = WORK / f"{step.name.lower()}.log"
    # Other projects' pytest plugins can warn, and our tests take warnings for errors.
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONUNBUFFERED": "1"}
    environment["OPWEAVE_TEST_BUILD"] = str(WORK / "cmake")
    command = ["timeout", "--verbose", "--kill-after=2", str(step.limit_seconds), *step.command]
    start = time.monotonic()
    with log.open("w") as output:
        status = subprocess.call(command, cwd=ROOT, env=environment, stdout=output, stderr=output)
    heading = (
        f"## {step.name}: {'FAILED' if status else 'done'} in {time.monotonic() - start:.0f} s"
    )
    lines = log.read_text().strip().splitlines()[::-1][: 40 if status else step.quoted_lines][::-1]
    return status == 0, "\n".join([heading, "", *(f"    {line}" for line in lines), "", ""])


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
