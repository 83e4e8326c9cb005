"""Builds opweave with no network, proves it on a real GPU, and reports each result at once."""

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
LIMIT_SECONDS = 8 * 60

# For each part: where its tests are, and what their names must match besides a device.
TESTS = {
    "runtime": ("tests/cuda tests/python", "not (graphs or products or sort or two_to_the_31)"),
    "ops": (
        "generated/tests tests/ops tests/math tests/hard_cases tests/clients",
        "not (gradient or derivatives or products or sort)",
    ),
    "gradients": ("generated/tests tests/hard_cases tests/derivatives", "gradient or derivatives"),
    "products": ("generated/tests tests/ops tests/cuda", "products and not gradient"),
    "sorting": ("generated/tests tests/ops tests/cuda", "sort and not gradient"),
    "packs": ("tests/packs tests/language tests/composed", ""),
    "indexed": ("tests/indexed", ""),
    "frameworks": ("tests/frameworks", "not (jax or xla or cuda_graph)"),
    "jax": ("tests/frameworks", "jax or xla"),
    "graphs": ("tests/cuda tests/frameworks", "graphs or cuda_graph"),
    "as-large": ("--as-large generated/tests tests/indexed tests/language", "not (int or complex)"),
    "large": ("tests/cuda", "two_to_the_31 and not products"),
}
NEED_DASK = ("clients/test_dask", "frameworks/test_containers")  # Neither uses a GPU.
ON_A_DEVICE = "cuda or device or gpu"
BENCHMARKS = {
    "benchmark": "gpu_operators",
    "benchmark-packs": "gpu_packs",
    "benchmark-layers": "gpu_layers",
}
SANITIZERS = ["memcheck", "racecheck"]
SANITIZED_TESTS = [f"tests/cuda/test_device_{name}.py" for name in ("kernels", "rows", "sorting")]
SANITIZED_TESTS += [
    "tests/indexed/test_shared_on_cuda.py",
    "-k",
    "anywhere or unaligned or transposed or dependent_reductions or test_scans or long_rows_sort"
    " or team or updates",
]
PARTS = [*TESTS, *BENCHMARKS, *SANITIZERS]

ON_STANDIN = (
    "import runpy, sys; sys.path[:0] = ['tests', 'benchmarks']; import os, standin; "
    "os.environ['OPWEAVE_CACHE_DIR'] = str(standin.install().directory); "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__')"
)


@dataclass(frozen=True)
class Step:
    name: str
    command: list[str]
    quoted_lines: int  # How much of the end of its output goes in the report.
    limit_seconds: int = LIMIT_SECONDS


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


def plan(parts: list[str], rehearse: bool) -> list[Step]:
    """The build comes first each time, so that no part tries an old one."""
    install = [PYTHON, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-deps"]
    install += ["--ignore-installed", ".", f"--config-settings=build-dir={WORK / 'cmake'}"]
    install += ["--config-settings=cmake.define.OPWEAVE_FFT=OFF"]  # Its library is a download.
    steps = [Step("build", install, 1), Step("machine", [PYTHON, "-m", "opweave", "info"], 20)]
    steps += [step_for(part, rehearse) for part in parts]
    return [replace(step, limit_seconds=10 * LIMIT_SECONDS) if rehearse else step for step in steps]


def step_for(part: str, rehearse: bool) -> Step:
    pytest = [PYTHON, "-m", "pytest", "-p", "xdist", "-v", "-rfEs", "--failures-at-once"]
    pytest += [f"--ignore=tests/{file}.py" for file in NEED_DASK]
    pytest += [] if rehearse else ["--gpu"]
    if part in TESTS:
        folders, names = TESTS[part]
        workers = ["-n", str(min(os.cpu_count() or 1, 14)), "--dist", "loadgroup"]
        chosen = f"({ON_A_DEVICE}) and ({names})" if names else ON_A_DEVICE
        return Step(part, [*pytest, *workers, *folders.split(), "-k", chosen], 20)
    if part in BENCHMARKS:
        simulated = ["-c", ON_STANDIN, BENCHMARKS[part], "--rehearse"]
        real = [f"benchmarks/{BENCHMARKS[part]}.py"]
        return Step(part, [PYTHON, *(simulated if rehearse else real)], 0 if rehearse else 120)
    sanitizer = shutil.which("compute-sanitizer") or "/usr/local/cuda/bin/compute-sanitizer"
    # Asking the driver about a pointer that turns out to be the host's counts as an API error.
    sanitize = [sanitizer, "--error-exitcode=1", "--report-api-errors=no", f"--tool={part}"]
    return Step(part, [*([] if rehearse else sanitize), *pytest, *SANITIZED_TESTS], 2)


@dataclass(frozen=True)
class Report:
    """A folder with a log and a section for each step, and `report.md` with all the sections."""

    folder: Path
    is_rehearsal: bool

    def note(self, step: str, outcome: str, lines: list[str]) -> str:
        remark = ". Simulated, not run on a GPU" if self.is_rehearsal else ""
        heading = f"## {step}: {outcome}\n\n{time.strftime('%Y-%m-%d %H:%M %Z')}{remark}.\n"
        section = "\n".join([heading, *(f"    {line}" for line in lines), ""])
        (self.folder / f"{step}.md").write_text(section)
        files = [self.folder / f"{name}.md" for name in ("build", "machine", *PARTS)]
        sections = [file.read_text() for file in files if file.exists()]
        (self.folder / "report.md").write_text("\n".join(["# GPU check\n", *sections]))
        return section


def run(step: Step, report: Report) -> bool:
    """Whether the step ran to a good end."""
    log = report.folder / f"{step.name}.log"
    # Other projects' pytest plugins can warn, and our tests take warnings for errors.
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONUNBUFFERED": "1"}
    environment["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # Or one worker takes most of the GPU.
    environment |= {"OPWEAVE_TEST_BUILD": str(WORK / "cmake"), "PYTHONPATH": str(ROOT / "examples")}
    command = ["timeout", "--verbose", "--kill-after=2", str(step.limit_seconds), *step.command]
    report.note(step.name, f"NOT FINISHED; see {log.name}", [])
    start = time.monotonic()
    with log.open("w") as output:
        status = subprocess.call(command, cwd=ROOT, env=environment, stdout=output, stderr=output)
    outcome = f"{'FAILED' if status else 'done'} in {time.monotonic() - start:.0f} s"
    lines = log.read_text(errors="replace").strip().splitlines()
    quoted = lines[::-1][: max(step.quoted_lines, 40 if status else 0)][::-1]
    print(report.note(step.name, outcome, quoted), flush=True)
    return status == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"all by default: {', '.join(PARTS)}")
    parser.add_argument("--report", type=Path, default=WORK, help="the folder for the results")
    parser.add_argument("--rehearse", action="store_true", help="use the stand-in, with no GPU")
    options = parser.parse_args()
    if unknown := [part for part in options.parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; choose from {', '.join(PARTS)}")
    report = Report(options.report.resolve(), options.rehearse)
    report.folder.mkdir(parents=True, exist_ok=True)
    make_environment()

    build, *others = plan(options.parts or PARTS, options.rehearse)
    outcomes = [run(step, report) for step in others] if run(build, report) else [False]
    print(f"The report and logs are in {report.folder}")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
