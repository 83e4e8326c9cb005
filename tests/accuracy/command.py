"""`make accuracy`: every half and float32 input of the unary ops, and a sample of the rest."""

import argparse
import json
import multiprocessing
import os
import sys
from dataclasses import asdict
from pathlib import Path

from described import OPS

from . import survey
from .survey import Finding

_PARTS = 16  # Of each float32 sweep, so that no process is left alone with a long task.
_COLUMNS = ("float16", "bfloat16", "float32", "float64", "complex64", "complex128")
_WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    # Or glibc would return each chunk's temporaries to the system, and fault them in again.
    "MALLOC_MMAP_THRESHOLD_": str(1 << 25),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 28),
}


def main():
    options = _parse_options()
    tasks = [task for task in _tasks(options) if not options.ops or task[1] in options.ops]
    findings = _findings(tasks, options)
    for (name, dtype), found in findings.items():
        bound = OPS[name].tolerance.get(dtype) or "the same bits"
        worst = _error(name, dtype, found) + (f" at {found.at}" if found.at else "")
        verdict = "FAIL" if found.share > 1 else "ok"
        print(f"{verdict:4} {name} {dtype}: {worst}; {found.count} against {found.oracle}, {bound}")
    table = options.folder / "table.md"
    table.write_text(_table(findings))
    print(f"wrote {table}")
    return any(found.share > 1 for found in findings.values())


def _parse_options():
    parser = argparse.ArgumentParser(prog="accuracy", description=__doc__)
    parser.add_argument("ops", nargs="*", metavar="OP", help="only these ops")
    parser.add_argument("--stride", type=int, default=1, help="try every n-th float32 input")
    parser.add_argument("--samples", type=int, default=20_000, help="for mpmath, per op and dtype")
    parser.add_argument("--resume", action="store_true", help="keep what the last run measured")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--folder", type=Path, default=Path("build/accuracy"))
    options = parser.parse_args()
    if unknown := [name for name in options.ops if name not in OPS]:
        parser.error(f"no op is named {', '.join(unknown)}")
    if not 0 < options.stride < 1 << 28 or options.jobs < 1 or options.samples < 100:
        parser.error("--stride is from 1 to 2**28, --jobs at least 1, and --samples at least 100")
    return options


def _tasks(options):
    """Each is a function and its arguments, which start with the op's name and the dtype."""
    swept = survey.sweepable("float16", "bfloat16", "float32")
    for name, dtype in swept:
        patterns = range(0, 1 << 32, options.stride) if dtype == "float32" else range(1 << 16)
        size = -(-len(patterns) // (_PARTS if dtype == "float32" else 1))
        for start in range(0, len(patterns), size):
            yield survey.sweep, name, dtype, patterns[start : start + size]
    for name, dtype in survey.cases("map", bounded=True):
        if (name, dtype) not in swept:
            # mpmath takes ten times as long over a complex number.
            yield survey.sample, name, dtype, options.samples // (4 if "complex" in dtype else 1)
    for name, dtype in survey.cases("rows", bounded=True):
        yield survey.sample_rows, name, dtype, max(4096, 20 * options.samples)


def _key(task):
    return repr((task[0].__name__, *task[1:]))


def _run(task):
    return _key(task), task[0](*task[1:])


def _findings(tasks, options):
    journal = options.folder / "journal.jsonl"
    options.folder.mkdir(parents=True, exist_ok=True)
    kept = journal.read_text().splitlines() if options.resume and journal.exists() else []
    done = {key: Finding(**fields) for key, fields in map(json.loads, kept)}
    pending = [task for task in tasks if _key(task) not in done]

    os.environ.update(_WORKER_ENVIRONMENT)
    workers = multiprocessing.get_context("spawn").Pool(options.jobs)
    with workers, journal.open("a" if options.resume else "w", buffering=1) as file:
        for count, (key, found) in enumerate(workers.imap_unordered(_run, pending), start=1):
            done[key] = found
            file.write(json.dumps([key, asdict(found)]) + "\n")
            if sys.stderr.isatty():
                print(f"{count} of {len(pending)} tasks", end="\r", file=sys.stderr)

    findings = {}
    for task in sorted(tasks, key=lambda task: (task[1], _COLUMNS.index(task[2]))):
        case, found = task[1:3], done[_key(task)]
        findings[case] = findings[case].joined(found) if case in findings else found
    return findings


def _error(name, dtype, found):
    bound = OPS[name].tolerance.get(dtype)
    if not bound:
        return "wrong" if found.share else "exact"
    return f"{found.share:.0%}" if bound.absolute or bound.relative else f"{found.ulps:.2f}"


def _table(findings):
    """Errors in ULP, or as a share of a bound that has other terms."""
    names = dict.fromkeys(name for name, _ in findings)
    rows = [["Op", *_COLUMNS, "Worst float32 input"], ["---"] * (len(_COLUMNS) + 2)]
    exact = []
    for name in names:
        cells = [
            _error(name, dtype, findings[name, dtype]) if (name, dtype) in findings else ""
            for dtype in _COLUMNS
        ]
        if set(cells) <= {"exact", ""}:
            exact.append(f"`{name}`")
        else:
            rows.append([f"`{name}`", *cells, findings.get((name, "float32"), Finding()).at])
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return table + (f"\nExact for each input tried: {', '.join(exact)}.\n" if exact else "")
