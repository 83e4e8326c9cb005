"""Takes a benchmark's rows to the manual: a data file, a chart and a short table."""

import csv
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

import opweave
from opweave._bench.timing import duration

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
PACKAGES = {"NumPy": "numpy", "PyTorch": "torch", "Paddle": "paddlepaddle", "jax.jit": "jax"}


def fastest_peer(times: Mapping[str, float]) -> float:
    peers = (seconds for name, seconds in times.items() if name != "opweave")
    return min(peers, default=float("nan"))


@dataclass(frozen=True)
class Row:
    workload: str
    times: dict[str, float]  # In seconds, by library.

    @property
    def ratio(self) -> float:
        """How many times as fast as its fastest peer opweave is."""
        return fastest_peer(self.times) / self.times["opweave"]

    def __str__(self) -> str:
        times = ", ".join(f"{name} {duration(seconds)}" for name, seconds in self.times.items())
        return f"{self.ratio:6.2f}  {self.workload}: {times}"


Groups = Mapping[str, Sequence[Row]]


def record(groups: dict[str, list[Row]], group: str, row: Row) -> None:
    """It is printed at once, since a run may be cut short."""
    groups.setdefault(group, []).append(row)
    print(f"{row} ({group.lower()})", flush=True)


def describe_machine(libraries: Iterable[str] = ("NumPy", "PyTorch"), machine: str = "") -> str:
    """Unless a `machine` is given, the processor."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor, info = model[1] if model else platform.machine(), opweave._core._runtime_info()
    peers = ", ".join(f"{name} {version(PACKAGES[name])}" for name in libraries if name in PACKAGES)
    machine = machine or f"{processor}, {info['isa']}, {info['threads']} threads"
    return machine + f"; {peers}" * bool(peers)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def mean_ratio(rows: Iterable[Row]) -> float:
    return geometric_mean(row.ratio for row in rows)


def libraries_of(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.times))


def summary(groups: Groups) -> str:
    def cells(title: str, rows: Sequence[Row]) -> list[str]:
        worst = min(rows, key=lambda row: row.ratio)
        return [title, f"{mean_ratio(rows):.2f}", f"`{worst.workload}` {worst.ratio:.2f}"]

    return table(["Rows", "Geometric mean", "Worst row"], (cells(*each) for each in groups.items()))


def times_table(rows: Sequence[Row]) -> str:
    def cells(row: Row) -> list[str]:
        times = [duration(row.times[name]) if name in row.times else "" for name in libraries]
        return [row.workload, *times, f"{row.ratio:.2f}"]

    libraries = libraries_of(rows)
    return table(["Work", *libraries, "Times as fast"], map(cells, rows))


def publish(suite: str, groups: Groups, page: Path = PAGE, machine: str = "") -> None:
    """Rewrites the page between `[begin suite]: #` and `[end suite]: #`, which no reader sees.

    A lone group of rows is listed. Several are charted, with their means.
    """
    folder, rows = page.parent / "figures", [row for each in groups.values() for row in each]
    folder.mkdir(exist_ok=True)
    _write_data(groups, libraries_of(rows), folder / f"{suite}.csv")
    text = times_table(rows)
    if len(groups) > 1:
        _draw_chart(groups, libraries_of(rows), folder / f"{suite}.svg")
        text = f"\n![Each row's lead over its fastest peer](figures/{suite}.svg)\n{summary(groups)}"
    machine = describe_machine(libraries_of(rows), machine)
    text += f"\n{machine}. [Every row](figures/{suite}.csv).\n\n"
    before, start, rest = page.read_text().partition(f"[begin {suite}]: #\n")
    page.write_text(before + start + text + rest[rest.index(f"[end {suite}]: #") :])


def _write_data(groups: Groups, libraries: Sequence[str], path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["group", "row", *(f"{name}, s" for name in libraries), "times as fast"])
        for title, rows in groups.items():
            for row in rows:
                times = [f"{row.times[x]:.3e}" if x in row.times else "" for x in libraries]
                writer.writerow([title, row.workload, *times, f"{row.ratio:.2f}"])


def _draw_chart(groups: Groups, libraries: Sequence[str], path: Path) -> None:
    # Imported late, since only a whole run draws.
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.3 + 0.36 * len(groups)), layout="constrained")
    axes = figure.subplots()
    for line, rows in enumerate(groups.values()):
        ratios, mean = [row.ratio for row in rows], mean_ratio(rows)
        (dots,) = axes.plot(ratios, [line] * len(rows), "o", color="#2962ff", alpha=0.35, mew=0)
        (bar,) = axes.plot(mean, line, "|", color="black", markersize=18, mew=2.5)
        beside = axes.get_yaxis_transform()
        axes.text(1.02, line, f"{mean:.2f}", transform=beside, va="center", weight="bold")
    axes.axvline(1, color="grey", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    peers = "the fastest of " * (len(libraries) > 2) + ", ".join(libraries[1:])
    axes.set_xlabel(f"Times as fast as {peers}")
    axes.set_yticks(range(len(groups)), list(groups))
    axes.set_ylim(len(groups) - 0.5, -0.5)
    axes.spines[["top", "right"]].set_visible(False)
    labels = ["One row", "Geometric mean"]
    figure.legend([dots, bar], labels, loc="outside upper right", ncols=2, frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "opweave"}):
        figure.savefig(path, metadata={"Date": None})
