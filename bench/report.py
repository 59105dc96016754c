"""Rewrites the GPU figures of the README and docs/performance.md from one run's JSON file.

Usage: python3 bench/report.py results.json

A page receives each block between the lines `<!-- NAME -->` and `<!-- end -->`. The names are the
keys of what `blocks` returns. A block whose part of the benchmark did not run is left alone.
"""

import json
import math
import re
import sys
from collections.abc import Callable, Iterable
from html import escape
from pathlib import Path
from statistics import geometric_mean
from typing import TypedDict

ROOT = Path(__file__).resolve().parent.parent
PEERS = {
    "cub_true_bits": "CUB, true bits",
    "pytorch": "PyTorch",
    "cupy": "CuPy",
}
README_SIZES = (20_000, 1_000_000, 150_000_000)
UNSORTED_PEERS = ("hash-unsorted", "growing-hash-unsorted")


class Result(TypedDict):
    workload: str
    kvtool_ms: float
    baseline_ms: float
    floor_ms: float
    verified: bool
    scratch_bytes: int
    peer_ms: dict[str, float]


class Case(TypedDict):
    shape: str
    kvtool_us: float
    baseline_us: float
    peer_us: dict[str, float]
    verified: bool


class Line(TypedDict):
    """One job at one size."""

    job: str
    title: str
    rows: int
    ratio: float
    cases: list[Case]


class Report(TypedDict, total=False):
    device: str
    headline: list[Line]
    everyday: list[Line]
    groupings: list[Line]
    tails: list[Line]
    scaling: list[Line]
    results: list[Result]
    sweep: list[Result]


def ratios(line: Line) -> list[float]:
    return [case["baseline_us"] / case["kvtool_us"] for case in line["cases"]]


def size_name(rows: int) -> str:
    if rows.bit_count() == 1:
        return f"2^{rows.bit_length() - 1}"
    power = len(str(rows)) - 1
    return f"10^{power}" if rows == 10**power else f"{rows / 10**power:.2g}×10^{power}"


def by_title(lines: list[Line]) -> dict[str, list[Line]]:
    jobs: dict[str, list[Line]] = {}
    for line in lines:
        jobs.setdefault(line["title"], []).append(line)
    return jobs


def markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    rule = ["---"] + ["---:"] * (len(header) - 1)
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])


def grid_table(lines: list[Line], cell: Callable[[Line], str]) -> str:
    """One row for each job and one column for each size."""
    sizes = sorted({line["rows"] for line in lines})
    found = {(line["title"], line["rows"]): cell(line) for line in lines}
    return markdown(
        ["Job", *(f"{size_name(rows)} rows" for rows in sizes)],
        ([title, *(found.get((title, rows), "") for rows in sizes)] for title in by_title(lines)),
    )


def mean_and_least(each: list[float]) -> str:
    return f"{geometric_mean(each):.2f}" + (f" ({min(each):.2f})" if len(each) > 1 else "")


def ratio_table(lines: list[Line]) -> str:
    return grid_table(lines, lambda line: mean_and_least(ratios(line)))


def unsorted_table(lines: list[Line]) -> str:
    """Against a hash table that leaves its keys in any order."""

    def cell(line: Line) -> str:
        return mean_and_least(
            [
                min(case["peer_us"][peer] for peer in UNSORTED_PEERS) / case["kvtool_us"]
                for case in line["cases"]
            ]
        )

    return grid_table([line for line in lines if UNSORTED_PEERS[0] in line["cases"][0]["peer_us"]], cell)


def per_row(line: Line) -> str:
    return f"{1e6 * line['cases'][0]['kvtool_us'] / line['rows']:.0f} ({line['ratio']:.1f})"


def tail_summary(lines: list[Line]) -> str:
    each = sorted(1 / ratio for line in lines for ratio in ratios(line))
    return (
        f"Over {len(each)} cases the 99th percentile is {each[len(each) // 2]:.2f} times the median in the middle "
        f"case, and {each[-1]:.2f} times in the worst.\n"
    )


def microseconds(line: Line) -> str:
    return f"{geometric_mean(case['kvtool_us'] for case in line['cases']):,.0f}"


def summary(lines: list[Line]) -> str:
    cases = [ratio for line in lines for ratio in ratios(line)]
    return (
        f"Over the {len(cases)} cases of counts, inverse and sum, kvtool is {geometric_mean(cases):.1f} times as "
        f"fast in the geometric mean.\nIt is slower than the baseline in {sum(ratio < 1 for ratio in cases)} "
        f"of them, and the least ratio is {min(cases):.2f}.\n"
    )


def readme_table(lines: list[Line]) -> str:
    shown = [line for line in lines if line["rows"] in README_SIZES]
    return grid_table(shown, lambda line: f"{line['ratio']:.1f}× ({microseconds(line)} µs)")


def fastest_peer_ms(result: Result) -> float:
    return min([result["baseline_ms"], *(ms for name, ms in result["peer_ms"].items() if name in PEERS)])


def large_table(results: list[Result]) -> str:
    peers = [name for name in PEERS if any(name in result["peer_ms"] for result in results)]
    header = ["Workload", "kvtool", "Baseline", "Ratio", "× floor", "Scratch MiB"]
    return markdown(
        header + [PEERS[name] for name in peers],
        (
            [
                result["workload"],
                f"{result['kvtool_ms']:.2f}",
                f"{result['baseline_ms']:.2f}",
                f"{fastest_peer_ms(result) / result['kvtool_ms']:.2f}",
                f"{result['kvtool_ms'] / result['floor_ms']:.1f}",
                str(result["scratch_bytes"] >> 20),
                *(f"{result['peer_ms'][name]:.2f}" if name in result["peer_ms"] else "" for name in peers),
            ]
            for result in results
        ),
    )


class Axes:
    """Places rows and ratios in a panel. Both scales are logarithmic, and all panels share them."""

    WIDTH = 220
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
    across, pitch_x, pitch_y, top = 3, Axes.WIDTH + 75, Axes.HEIGHT + 58, 80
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
    if lines := report.get("headline"):
        found["summary"] = summary([line for line in lines if line["job"] in ("counts", "inverse", "sum")])
        found["headline"] = readme_table(lines)
        found["ratios"] = ratio_table(lines)
        found["times"] = grid_table(lines, microseconds)
        found["unsorted"] = unsorted_table(lines)
    if lines := report.get("everyday", []) + report.get("groupings", []):
        found["others"] = ratio_table(lines)
    if lines := report.get("tails"):
        found["tails"] = tail_summary(lines)
    if lines := report.get("scaling"):
        found["scaling"] = grid_table(lines, per_row)
    if results := report.get("results"):
        # The texts start in host memory, which the table's method does not cover.
        found["table"] = large_table([each for each in results if not each["workload"].endswith("-1g")])
    return found


def main(path: Path) -> None:
    report: Report = json.loads(path.read_text())
    lines = report.get("headline", []) + report.get("everyday", []) + report.get("groupings", [])
    lines += report.get("tails", []) + report.get("scaling", [])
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
    if "headline" in texts:
        (ROOT / "docs" / "performance.svg").write_text(chart(report["headline"], report["device"]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
