"""Checks and times each case, and prints the table."""

import statistics
import sys
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from timeit import Timer

import numpy as np

from .. import _core
from .._testing.description import Op
from .._testing.values import Shape
from .cases import Case, cases
from .timing import duration, take_turns

_SECONDS_PER_TURN = 0.002


@dataclass(frozen=True)
class _Row:
    label: str
    dtype: str
    ours: float
    reference: float

    @property
    def ratio(self) -> float:
        return self.reference / self.ours

    def __str__(self) -> str:
        times = duration(self.ours), duration(self.reference)
        return _line(self.label, self.dtype, *times, f"{self.ratio:.2f}")


def bench(spec: Mapping[str, Op], names: list[str], dtypes: list[str], shape: Shape) -> int:
    """Return 2 for a bad request, and 1 if some result is wrong. Being slow is no failure."""
    if complaint := _complaint(spec, names, dtypes):
        print(f"opweave bench: {complaint}", file=sys.stderr)
        return 2
    info = _core._runtime_info()
    lengths = "x".join(map(str, shape))
    print(f"{lengths}, {info['isa']}, {info['threads']} thread(s), NumPy {np.__version__}\n")
    print(_line("op", "dtype", "opweave", "reference", "times as fast"))

    rows: list[_Row] = []
    wrong = 0
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        for name in names or spec:
            for case in _cases_of(spec[name], dtypes, shape):
                try:
                    case.check()
                except AssertionError as error:
                    print(_line(case.label, case.dtype.name), f"WRONG: {error}")
                    wrong += 1
                    continue
                times = take_turns([Timer(case.ours()), Timer(case.reference())], _SECONDS_PER_TURN)
                rows.append(_Row(case.label, case.dtype.name, *times))
                print(rows[-1], flush=True)
    _summarise(rows, wrong)
    return int(wrong > 0)


def _complaint(spec: Mapping[str, Op], names: list[str], dtypes: list[str]) -> str | None:
    if strangers := [name for name in names if name not in spec]:
        return f"no op is named {', '.join(strangers)}"
    taken = dict.fromkeys(dtype for name in names or spec for dtype in spec[name].dtypes)
    if strangers := [dtype for dtype in dtypes if dtype not in taken]:
        return f"dtype {', '.join(strangers)} is not among {', '.join(taken)}"
    return None


def _cases_of(op: Op, wanted: list[str], shape: Shape) -> Iterator[Case]:
    """Also prints what cannot be timed, and why."""
    if op.reference is None:
        print(_line(op.name, ""), "not timed: it has no `reference`")
        return
    if len(shape) < op.min_dimensions:
        print(_line(op.name, ""), f"not timed: it needs {op.min_dimensions} dimensions")
        return
    for dtype in (dtype for dtype in op.dtypes if not wanted or dtype in wanted):
        try:
            made = cases(op, np.dtype(dtype), shape)
            for case in made:
                case.reference()()
        except (TypeError, ValueError, ImportError) as error:
            print(_line(op.name, dtype), f"not timed: its reference raises {error!r}")
        else:
            yield from made


def _line(label: str, dtype: str, *figures: str) -> str:
    return f"{label:28} {dtype:10}" + "".join(f"{figure:>15}" for figure in figures)


def _summarise(rows: list[_Row], wrong: int) -> None:
    if wrong:
        print(f"\n{wrong} result(s) were WRONG, and were not timed.")
    if not rows:
        return
    mean = statistics.geometric_mean(row.ratio for row in rows)
    slower = sorted((row for row in rows if row.ratio < 1), key=lambda row: row.ratio)
    print(f"\nGeometric mean: {mean:.2f} times as fast.")
    print(f"Slower than the reference: {len(slower)} of {len(rows)}", *slower, sep="\n")
