"""Times the command on the CPU beside NumPy and `sort | uniq -c`, file in and file out.

Usage: python3 bench/cpu.py KVTOOL DIRECTORY [PATTERN]

kvtool is timed as a whole process. NumPy is timed inside this one, from `load` to `save`, and may
write keys and counts as two plain arrays. Every result is compared.

The frame workloads time the Python package beside pandas and Polars in this process, with sorted results
from all. They need those three installed.
"""

import importlib
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROWS = 2**26
REPEATS = 3
FRAME_ROWS = 10**7
TEXT_BYTES = 520_000_000
Array = NDArray[Any]

# Each is a shape, a type and the number of distinct keys.
HISTOGRAMS = {
    "hist-u32-range-1k": "range u32 1K",
    "hist-u32-range-1m": "range u32 1M",
    "hist-u32-uniform": "uniform u32 1",
    "hist-u32-zipf": "zipf u32 16M",
    "hist-u32-equal": "equal u32 1",
    "hist-u32-sorted": "sorted u32 1M",
    "hist-f32-normal": "normal f32 1",
    "hist-u64-few": "scattered u64 1K",
    "hist-u64-1m": "scattered u64 1M",
    "hist-u64-uniform": "uniform u64 1",
    "hist-u64-sparse-bits": "sparse-bits u64 1",
    "dense-256": "range u32 256",
    "dense-64k": "range u32 64K",
    "dense-16m": "range u32 16M",
}


def shell(command: str) -> None:
    subprocess.run(command, shell=True, check=True, cwd=DIRECTORY)


def median_seconds(work: Callable[[], object], output: str) -> float:
    times = []
    for _ in range(REPEATS):
        shell(f"rm -f {output}")
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def report(name: str, ours: float, theirs: float, same: bool) -> None:
    print(f"| {name} | {ours:.3f} | {theirs:.3f} | {theirs / ours:.1f} |", flush=True)
    if not same:
        sys.exit(f"{name}: the results differ")


def beside_numpy(name: str, command: str, compute: Callable[[Array], dict[str, Array]]) -> None:
    """`compute` gives the fields of the result by name, or a plain array under an empty name."""
    expected: dict[str, Array] = {}

    def with_numpy() -> None:
        expected.update(compute(np.load(DIRECTORY / "in.npy")))
        for field, array in expected.items():
            np.save(DIRECTORY / f"numpy-{field}.npy", array)

    theirs = median_seconds(with_numpy, "numpy-*.npy")
    line = f"{KVTOOL} {command} in.npy --backend cpu -o out.npy"
    ours = median_seconds(lambda: shell(line), "out.npy numpy-*.npy")
    actual = np.load(DIRECTORY / "out.npy", mmap_mode="r")
    same = all(np.array_equal(actual[f] if f else actual, array) for f, array in expected.items())
    report(name, ours, theirs, same)
    shell("rm in.npy out.npy")


def unique(keys: Array) -> dict[str, Array]:
    return dict(zip(["key", "count"], np.unique(keys, return_counts=True), strict=True))


def histogram(name: str) -> None:
    shape, key_type, distinct = HISTOGRAMS[name].split()
    shell(
        f"{KVTOOL} generate --shape {shape} --key-type {key_type} --distinct {distinct} --rows {ROWS} -o in.npy"
    )
    if name.startswith("dense"):
        beside_numpy(name, "histogram --dense", lambda keys: {"count": np.bincount(keys)})
    else:
        beside_numpy(name, "histogram", unique)


def expansion(name: str) -> None:
    mean = int(name.split("-")[1])
    shell(f"{KVTOOL} generate --rows {ROWS // mean} --value-type u32 --max-value {2 * mean} -o in.npy")
    beside_numpy(name, "expand", lambda table: {"": np.repeat(table["key"], table["value"])})


def text_chunks(kind: str) -> Iterator[bytes]:
    """Lines of 2^20 Zipf words or 60-byte URLs, or of 32 random letters."""
    random = np.random.default_rng(1)

    def letters(rows: int, width: int) -> list[bytes]:
        codes = random.integers(ord("a"), ord("z") + 1, (rows, width), dtype=np.uint8)
        return list(codes.view(f"S{width}").ravel())

    size = 2**20
    if kind == "words":
        lines = [word[: 2 + i % 11] for i, word in enumerate(letters(size, 12))]
    else:
        shelves, start = letters(16, 12), b"https://www.example.com/catalog/items/a"
        lines = [start + shelves[i % 16] + b"/" + item for i, item in enumerate(letters(size, 8))]
    while True:
        ranks = ((size + 1) ** random.random(size)).astype(int) - 1
        chunk = letters(size, 32) if kind == "distinct" else [lines[i] for i in ranks.tolist()]
        yield b"\n".join(chunk) + b"\n"


def lines(name: str) -> None:
    with (DIRECTORY / "in.txt").open("wb") as file:
        for chunk in text_chunks(name.split("-")[1]):
            if file.tell() + file.write(chunk) >= TEXT_BYTES:
                break
    theirs = median_seconds(lambda: shell("export LC_ALL=C; sort in.txt | uniq -c > uniq"), "uniq")
    line = f"{KVTOOL} histogram in.txt --backend cpu -o out.csv"
    ours = median_seconds(lambda: shell(line), "out.csv")
    compare = """awk 'BEGIN { print "key,count" } { print $2 "," $1 }' uniq | cmp - out.csv"""
    report(name, ours, theirs, subprocess.call(compare, shell=True, cwd=DIRECTORY) == 0)
    shell("rm in.txt uniq out.csv")


def frame_counts(name: str) -> None:
    _, library, kind, distinct = name.split("-")
    kvtool, module = importlib.import_module("kvtool"), importlib.import_module(library)
    random = np.random.default_rng(1)
    names = [f"shop {number}" for number in random.permutation(int(distinct))]
    codes = random.integers(len(names), size=FRAME_ROWS)
    results: dict[str, Any] = {}
    if library == "polars":
        column = module.Series("key", names, module.Categorical).gather(codes)
    else:
        column = module.Series(module.Categorical.from_codes(codes, names))
        column = column.astype("str") if kind == "strings" else column.cat.reorder_categories(sorted(names))

    def with_peer() -> None:
        counted = column.value_counts(sort=False)
        results["peer"] = (
            counted.sort("key").get_columns()
            if library == "polars"
            else ((each := counted.sort_index()).index, each)
        )

    theirs = median_seconds(with_peer, "")
    ours = median_seconds(lambda: results.update(kvtool=kvtool.histogram(column)), "")
    report(name, ours, theirs, all(list(a) == list(b) for a, b in zip(*results.values(), strict=True)))


if __name__ == "__main__":
    KVTOOL, DIRECTORY = (Path(word).resolve() for word in sys.argv[1:3])
    workloads: dict[str, Callable[[str], None]] = {
        **dict.fromkeys(HISTOGRAMS, histogram),
        **dict.fromkeys(["expand-1", "expand-16", "expand-4096"], expansion),
        **dict.fromkeys(["lines-words", "lines-urls", "lines-distinct"], lines),
        **{
            f"frame-{kind}-{distinct}": frame_counts
            for kind in ("pandas-categories", "polars-categories", "pandas-strings")
            for distinct in (100, 100_000)
        },
    }
    print(f"NumPy {np.__version__}\n| Workload | kvtool | Peer | Ratio |")
    for workload, run in workloads.items():
        if re.search(sys.argv[3] if len(sys.argv) > 3 else "", workload):
            run(workload)
