"""Rewrites the table in docs/performance.md, and its chart, from the benchmark's JSON file.

Usage: python3 bench/report.py results.json
"""

import json
import re
import sys
from html import escape
from pathlib import Path
from typing import TypedDict

DOCS = Path(__file__).resolve().parent.parent / "docs"
PEERS = {
    "cub_true_bits": "CUB, true bits",
    "scans": "Scans",
    "pytorch": "PyTorch",
    "cupy": "CuPy",
}


class Result(TypedDict):
    workload: str
    kvtool_ms: float
    baseline_ms: float
    floor_ms: float
    target: float
    meets_target: bool
    scratch_bytes: int
    peer_ms: dict[str, float]


def ratio(result: Result) -> float:
    return result["baseline_ms"] / result["kvtool_ms"]


def table(results: list[Result]) -> str:
    header = ["Workload", "kvtool", "Baseline", "Ratio", "Target", "× floor", "Scratch MiB"]
    rows = [header + list(PEERS.values()), ["---"] + ["---:"] * (len(header) + len(PEERS) - 1)]
    for result in results:
        peers = result["peer_ms"]
        rows.append(
            [
                result["workload"],
                f"{result['kvtool_ms']:.2f}",
                f"{result['baseline_ms']:.2f}",
                f"{ratio(result):.2f}",
                f"{result['target']:g}" + ("" if result["meets_target"] else ", **missed**"),
                f"{result['kvtool_ms'] / result['floor_ms']:.1f}",
                str(result["scratch_bytes"] >> 20),
                *(f"{peers[name]:.2f}" if name in peers else "" for name in PEERS),
            ]
        )
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def chart(results: list[Result], device: str) -> str:
    left, width, pitch = 170, 480, 20
    scale = width / max(map(ratio, results))
    bottom = 40 + pitch * len(results)
    parts = [
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + width + 60}" '
            f'height="{bottom + 25}" font-family="sans-serif" font-size="12">'
        ),
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="22" font-size="14">Times as fast as Thrust or CUB, {escape(device)}</text>',
    ]
    for index, result in enumerate(results):
        y, length = 40 + pitch * index, ratio(result) * scale
        parts += [
            f'<text x="{left - 8}" y="{y + 12}" text-anchor="end">{escape(result["workload"])}</text>',
            f'<rect x="{left}" y="{y}" width="{length:.1f}" height="15" fill="#3b75af"/>',
            f'<text x="{left + length + 5:.1f}" y="{y + 12}">{ratio(result):.1f}</text>',
        ]
    parts += [
        f'<path d="M{left + scale:.1f} 35V{bottom}" stroke="black" stroke-dasharray="3"/>',
        f'<text x="{left + scale:.1f}" y="{bottom + 15}" text-anchor="middle">baseline</text>',
        "</svg>\n",
    ]
    return "\n".join(parts)


def main(path: Path) -> None:
    report = json.loads(path.read_text())
    page = DOCS / "performance.md"
    between_marks = re.compile(r"(?<=<!-- table -->\n).*?(?=<!-- end -->)", re.DOTALL)
    page.write_text(between_marks.sub(lambda _: table(report["results"]), page.read_text()))
    (DOCS / "performance.svg").write_text(chart(report["results"], report["device"]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
