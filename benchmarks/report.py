"""The benchmark's figures, as tables and a chart."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

from workloads import AWKWARD, LAYOUTS

from opweave._bench.timing import duration


@dataclass(frozen=True)
class Row:
    workload: str
    times: dict[str, float]  # By library.

    @property
    def ratio(self) -> float:
        """How many times as fast as its fastest peer opweave is."""
        peers = [seconds for name, seconds in self.times.items() if name != "opweave"]
        return min(peers, default=float("nan")) / self.times["opweave"]


@dataclass(frozen=True)
class Reuse:
    usual: Row
    first_call: Row
    with_out: Row
    bandwidth: float  # In bytes a second.
    plain_bandwidth: float


@dataclass
class Costs:
    tenfold: dict[str, float] = field(default_factory=dict)
    extra_bytes: dict[str, int] = field(default_factory=dict)
    import_seconds: float | None = None


@dataclass
class Figures:
    machine: str
    libraries: list[str]
    rows: dict[str, list[Row]] = field(default_factory=dict)  # By layout.
    reuse: list[Reuse] = field(default_factory=list)
    costs: Costs = field(default_factory=Costs)

    def groups(self) -> dict[str, list[Row]]:
        """The rows of each input, and of the large one in other conditions."""
        groups = {}
        for name, rows in self.rows.items():
            title = LAYOUTS[name].name
            groups[title] = rows
            if name == "large" and self.reuse:
                groups[f"{title}, out= on both sides"] = [row.with_out for row in self.reuse]
                groups[f"{title}, first call"] = [row.first_call for row in self.reuse]
        if set(AWKWARD) <= self.rows.keys():
            groups["All four awkward inputs"] = [row for x in AWKWARD for row in self.rows[x]]
        return groups


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def mean_ratio(rows: Iterable[Row]) -> float:
    return geometric_mean(row.ratio for row in rows)


def summary(figures: Figures) -> str:
    def cells(title: str, rows: list[Row]) -> list[str]:
        worst = min(rows, key=lambda row: row.ratio)
        return [title, f"{mean_ratio(rows):.2f}", f"`{worst.workload}` {worst.ratio:.2f}"]

    groups = figures.groups().items()
    return table(["Input", "Geometric mean", "Worst row"], (cells(*group) for group in groups))


def times_table(figures: Figures, layout: str) -> str:
    def cells(row: Row) -> list[str]:
        times = [duration(row.times[x]) if x in row.times else "" for x in figures.libraries]
        return [f"`{row.workload}`", *times, f"{row.ratio:.2f}"]

    header = ["Workload", *figures.libraries, "Times as fast"]
    return f"\n### {LAYOUTS[layout].name}\n" + table(header, map(cells, figures.rows[layout]))


def reuse_table(rows: Sequence[Reuse]) -> str:
    def cells(row: Reuse) -> list[str]:
        ratios = [f"{case.ratio:.2f}" for case in (row.usual, row.with_out, row.first_call)]
        speeds = [f"{speed / 1e9:.1f}" for speed in (row.bandwidth, row.plain_bandwidth)]
        share = f"{row.bandwidth / row.plain_bandwidth:.0%}"
        return [f"`{row.usual.workload}`", *ratios, *speeds, share]

    header = [
        "Workload",
        "Times as fast",
        "With `out=`",
        "First call",
        "GB/s",
        "Plain GB/s",
        "Share",
    ]
    return f"\n### Reuse and bandwidth at {LAYOUTS['large'].name}\n" + table(
        header, map(cells, rows)
    )


def costs_table(costs: Costs) -> str:
    columns = {
        "Time for ten times the elements": {x: f"{y:.1f}" for x, y in costs.tenfold.items()},
        "KiB beyond the output": {x: f"{y / 1024:.0f}" for x, y in costs.extra_bytes.items()},
    }
    columns = {title: cells for title, cells in columns.items() if cells}
    text = ""
    if columns:
        names = costs.tenfold or costs.extra_bytes
        rows = ([f"`{name}`", *(cells[name] for cells in columns.values())] for name in names)
        text += "\n### Scaling and memory\n" + table(["Workload", *columns], rows)
    if costs.import_seconds:
        text += f"\n`import opweave` adds {costs.import_seconds * 1e3:.0f} ms to NumPy's import.\n"
    return text


def draw_chart(figures: Figures, path: Path) -> None:
    # Imported late: the example pack's benchmark comes through here, and does not install it.
    import matplotlib
    from matplotlib.figure import Figure

    groups = figures.groups()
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
    axes.set_xlabel("Times as fast as the fastest of " + ", ".join(figures.libraries[1:]))
    axes.set_yticks(range(len(groups)), list(groups))
    axes.set_ylim(len(groups) - 0.5, -0.5)
    axes.spines[["top", "right"]].set_visible(False)
    labels = ["One workload", "Geometric mean"]
    figure.legend([dots, bar], labels, loc="outside upper right", ncols=2, frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "opweave"}):
        figure.savefig(path, metadata={"Date": None})


def write_page(figures: Figures, page: Path) -> None:
    """Replaces the text of two of the page's sections."""
    chart = page.with_suffix(".svg")
    draw_chart(figures, chart)
    picture = f"![Each workload's lead over its fastest peer]({chart.name})"
    tables = [times_table(figures, layout) for layout in figures.rows]
    tables += [reuse_table(figures.reuse)] if figures.reuse else []
    headline = f"\n{figures.machine}.\n\n{picture}\n{summary(figures)}"
    sections = {
        "Times as fast as the fastest peer": headline,
        "Every figure": "".join(tables) + costs_table(figures.costs),
    }
    section = re.compile(rf"^## ({'|'.join(sections)})\n.*?(?=\n## |\Z)", re.DOTALL | re.MULTILINE)
    page.write_text(section.sub(lambda at: f"## {at[1]}\n{sections[at[1]]}", page.read_text()))
