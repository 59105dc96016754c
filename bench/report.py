"""Rewrites the GPU figures of the README and docs/performance.md from one run's JSON file.

Usage: python3 bench/report.py results.json

A page receives each block between the lines `<!-- NAME -->` and `<!-- end -->`. The names are the
keys of what `blocks` returns. A block whose part of the benchmark did not run is left alone.
"""

import json
import math
import re
import sys
from collections.abc import Iterable
from html import escape
from pathlib import Path
from statistics import geometric_mean
from typing import TypedDict

ROOT = Path(__file__).resolve().parent.parent
PEERS = {
    "cub_true_bits": "CUB, true bits",
    "scans": "Scans",
    "pytorch": "PyTorch",
    "cupy": "CuPy",
}
README_JOBS = ("counts", "inverse", "sum", "diff", "top", "lookup", "expand")
README_SIZES = (10**4, 10**6, 10**8)


class Result(TypedDict):
    workload: str
    kvtool_ms: float
    baseline_ms: float
    floor_ms: float
    verified: bool
    target: float
    meets_target: bool
    scratch_bytes: int
    peer_ms: dict[str, float]


class Case(TypedDict):
    shape: str
    kvtool_us: float
    baseline_us: float
    verified: bool


class Line(TypedDict):
    """One job at one size."""

    job: str
    title: str
    rows: int
    ratio: float
    target: float
    least_target: float
    meets_target: bool
    cases: list[Case]


class Report(TypedDict, total=False):
    device: str
    everyday: list[Line]
    groupings: list[Line]
    results: list[Result]
    sweep: list[Result]


def ratios(line: Line) -> list[float]:
    return [case["baseline_us"] / case["kvtool_us"] for case in line["cases"]]


def size_name(rows: int) -> str:
    power = round(math.log10(rows))
    return f"10^{power}" if rows == 10**power else f"{rows:,}"


def by_title(lines: list[Line]) -> dict[str, list[Line]]:
    jobs: dict[str, list[Line]] = {}
    for line in lines:
        jobs.setdefault(line["title"], []).append(line)
    return jobs


def markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    rule = ["---"] + ["---:"] * (len(header) - 1)
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])


def grid_table(lines: list[Line], cells: list[str]) -> str:
    """One row for each job and one column for each size. `cells` has one for each line."""
    sizes = sorted({line["rows"] for line in lines})
    found = {(line["title"], line["rows"]): cell for line, cell in zip(lines, cells, strict=True)}
    return markdown(
        ["Job", *(f"{size_name(rows)} rows" for rows in sizes)],
        ([title, *(found.get((title, rows), "") for rows in sizes)] for title in by_title(lines)),
    )


def ratio_table(lines: list[Line]) -> str:
    """The mean ratio, the least of any shape, and the target where it was missed."""

    def cell(line: Line) -> str:
        least = f" ({min(ratios(line)):.2f})" if len(line["cases"]) > 1 else ""
        missed = "" if line["ratio"] >= line["target"] else f", **below {line['target']:g}**"
        return f"{line['ratio']:.2f}{least}{missed}"

    return grid_table(lines, [cell(line) for line in lines])


def microseconds(line: Line) -> str:
    return f"{geometric_mean(case['kvtool_us'] for case in line['cases']):,.0f}"


def summary(lines: list[Line]) -> str:
    cases = [ratio for line in lines for ratio in ratios(line)]
    return (
        f"Over all {len(cases)} cases kvtool is {geometric_mean(cases):.1f} times as fast in the "
        f"geometric mean. It is slower than the baseline\nin {sum(ratio < 1 for ratio in cases)} "
        f"of them, and the least ratio is {min(cases):.2f}.\n"
    )


def readme_table(lines: list[Line]) -> str:
    shown = [line for line in lines if line["job"] in README_JOBS and line["rows"] in README_SIZES]
    return grid_table(shown, [f"{line['ratio']:.1f}× ({microseconds(line)} µs)" for line in shown])


def fastest_peer_ms(result: Result) -> float:
    return min([result["baseline_ms"], *(ms for name, ms in result["peer_ms"].items() if name in PEERS)])


def large_table(results: list[Result]) -> str:
    peers = [name for name in PEERS if any(name in result["peer_ms"] for result in results)]
    header = ["Workload", "kvtool", "Baseline", "Ratio", "Target", "× floor", "Scratch MiB"]
    return markdown(
        header + [PEERS[name] for name in peers],
        (
            [
                result["workload"],
                f"{result['kvtool_ms']:.2f}",
                f"{result['baseline_ms']:.2f}",
                f"{fastest_peer_ms(result) / result['kvtool_ms']:.2f}",
                f"{result['target']:g}" + ("" if result["meets_target"] else ", **missed**"),
                f"{result['kvtool_ms'] / result['floor_ms']:.1f}",
                str(result["scratch_bytes"] >> 20),
                *(f"{result['peer_ms'][name]:.2f}" if name in result["peer_ms"] else "" for name in peers),
            ]
            for result in results
        ),
    )


def sweep_summary(results: list[Result]) -> str:
    missed = [
        f"`{result['workload']}` ({result['baseline_ms'] / result['kvtool_ms']:.2f})"
        for result in results
        if not result["meets_target"]
    ]
    exceptions = f" The others are {', '.join(missed)}." if missed else ""
    return f"It does in {len(results) - len(missed)} of the {len(results)} cases.{exceptions}\n"


class Axes:
    """Places rows and ratios in a panel. Both scales are logarithmic, and all panels share them."""

    WIDTH = 160
    HEIGHT = 110

    def __init__(self, lines: list[Line]) -> None:
        cases = [ratio for line in lines for ratio in ratios(line)]
        self.sizes = sorted({line["rows"] for line in lines})
        self.low = math.floor(math.log2(min(0.5, *cases)))
        self.high = math.ceil(math.log2(max(4, *cases)))

    def x(self, rows: int) -> float:
        span = math.log(self.sizes[-1] / self.sizes[0]) or 1
        return round(self.WIDTH * math.log(rows / self.sizes[0]) / span, 1)

    def y(self, ratio: float) -> float:
        return round(self.HEIGHT * (self.high - math.log2(ratio)) / (self.high - self.low), 1)

    def points(self, pairs: Iterable[tuple[int, float]]) -> str:
        return " ".join(f"{self.x(rows)},{self.y(ratio)}" for rows, ratio in pairs)


def panel(title: str, lines: list[Line], axes: Axes) -> list[str]:
    parts = [f'<text y="-9" font-size="12" font-weight="bold">{escape(title)}</text>']
    for power in range(axes.low, axes.high + 1):
        y, colour = axes.y(2**power), "black" if power == 0 else "#ddd"
        parts += [
            f'<path d="M0 {y}H{axes.WIDTH}" stroke="{colour}"/>',
            f'<text x="-5" y="{y}" dy="3" text-anchor="end">{2**power:.3g}</text>',
        ]
    for rows in axes.sizes:
        label = re.sub(r"\^(\d+)", r'<tspan dy="-4" font-size="8">\1</tspan>', size_name(rows))
        parts.append(f'<text x="{axes.x(rows)}" y="{axes.HEIGHT + 16}" text-anchor="middle">{label}</text>')
    band = [(line["rows"], max(ratios(line))) for line in lines]
    band += [(line["rows"], min(ratios(line))) for line in reversed(lines)]
    means = axes.points((line["rows"], line["ratio"]) for line in lines)
    return [
        *parts,
        f'<polygon points="{axes.points(band)}" fill="#3b75af" opacity="0.2"/>',
        f'<polyline points="{means}" fill="none" stroke="#3b75af" stroke-width="2"/>',
    ]


def chart(lines: list[Line], device: str) -> str:
    across, pitch_x, pitch_y, top = 4, Axes.WIDTH + 55, Axes.HEIGHT + 58, 80
    jobs, axes = by_title(lines), Axes(lines)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{across * pitch_x + 10}" '
        f'height="{top - 25 + math.ceil(len(jobs) / across) * pitch_y}" '
        'font-family="sans-serif" font-size="10">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="22" font-size="15">'
        f"Times as fast as the baseline, against rows, on an {escape(device)}</text>",
        '<text x="10" y="42" font-size="12">The line is the geometric mean over the shapes of keys. '
        "The band runs from the slowest shape to the fastest.</text>",
    ]
    for index, (title, own) in enumerate(jobs.items()):
        x, y = 40 + index % across * pitch_x, top + index // across * pitch_y
        parts += [f'<g transform="translate({x} {y})">', *panel(title, own, axes), "</g>"]
    return "\n".join([*parts, "</svg>\n"])


def blocks(report: Report) -> dict[str, str]:
    found = {}
    if lines := report.get("everyday"):
        found["summary"] = summary(lines)
        found["headline"] = readme_table(lines)
        found["everyday"] = ratio_table(lines)
        found["everyday times"] = grid_table(lines, [microseconds(line) for line in lines])
    if lines := report.get("groupings"):
        found["groupings"] = ratio_table(lines)
        found["groupings times"] = grid_table(lines, [microseconds(line) for line in lines])
    if results := report.get("results"):
        found["table"] = large_table(results)
    if results := report.get("sweep"):
        found["sweep"] = sweep_summary(results)
    return found


def main(path: Path) -> None:
    report: Report = json.loads(path.read_text())
    lines = report.get("everyday", []) + report.get("groupings", [])
    checks = [case["verified"] for line in lines for case in line["cases"]]
    checks += [result["verified"] for result in report.get("results", []) + report.get("sweep", [])]
    if not all(checks):
        sys.exit(f"{path} has a case that failed, so its figures are not to be shown")
    texts = blocks(report)
    marked = re.compile(r"(<!-- (?!end)([a-z ]+) -->\n)(.*?)(?=<!-- end -->)", re.DOTALL)
    for page in (ROOT / "README.md", ROOT / "docs" / "performance.md"):
        page.write_text(
            marked.sub(
                lambda block: block[1] + texts.get(block[2], block[3]),
                page.read_text(),
            )
        )
    if "everyday" in texts:
        (ROOT / "docs" / "performance.svg").write_text(chart(report["everyday"], report["device"]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
