"""Times the Python package beside PyTorch, CuPy, NumPy, pandas and Polars.

Usage: python3 bench/from_python.py [--jobs PATTERN] [--rows N,N,...] [--shapes PATTERN]

Each call is timed by the wall clock from Python, with its allocations, until the GPU is idle. A time is
the median of the calls that fit 50 ms, and of at least three, after one that is not counted. On the CPU a
call that takes over half a second is made only once. Every peer's result is compared with kvtool's. Jobs
and peers that this machine lacks are left out.
"""

import argparse
import importlib
import importlib.util
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import kvtool

Array = Any
Call = Callable[[], Sequence[Array]]
SHAPES = ["ids", "rows", "degrees", "cells", "repeats", "words", "random"]
SECONDS_A_CALL = 0.05
# Odd, so that multiplying by it permutes 64-bit words, and prime to the ranges below.
SCATTER = 0x9E3779B97F4A7C15 - 2**64
PRIME = 7_368_787


def optional(name: str) -> Any:
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


class Draws:
    """Seeded keys of the everyday shapes. `xp` is NumPy, or CuPy to make them on the GPU."""

    def __init__(self, xp: Any, rows: int) -> None:
        self.xp, self.rows, self.random = xp, rows, xp.random.default_rng(1)

    def below(self, limit: int) -> Array:
        return (self.random.random(self.rows) * limit).astype(np.int64)

    def ranks(self, exponent: float, ids: int) -> Array:
        power = 1 - exponent
        return ((1 + self.random.random(self.rows) * ((ids + 1) ** power - 1)) ** (1 / power)).astype(
            np.int64
        )

    def scattered(self, ids: Array) -> Array:
        mixed = ids * SCATTER
        return (mixed ^ (mixed >> 32 & 0xFFFFFFFF)) * SCATTER

    def cells(self) -> Array:
        """Points on a sphere whose surface crosses about a quarter as many cells."""
        points = self.random.standard_normal((self.rows, 3), dtype=np.float32)
        points *= (self.rows / 4 / (6 * np.pi)) ** 0.5 / self.xp.linalg.norm(points, axis=1, keepdims=True)
        return self.xp.floor(points).astype(np.int64) + 2**20

    def keys(self, shape: str) -> Array:
        if shape == "cells":
            x, y, z = self.cells().T
            return x << 42 | y << 21 | z
        makers: dict[str, Callable[[], Array]] = {
            "ids": lambda: self.scattered(self.ranks(1.1, 2**25)),
            "rows": lambda: self.ranks(1.05, 10**7) * PRIME % 10**7,
            "degrees": lambda: self.below(2**24) & self.below(2**24),
            "repeats": lambda: self.scattered(self.below(self.rows // 16)),
            "words": lambda: self.ranks(1.1, 50_000) * PRIME % 50_000,
            "random": lambda: self.below(2**32) << 32 | self.below(2**32),
        }
        return makers[shape]()


@dataclass
class Case:
    name: str
    ours: Call
    peers: dict[str, Call]


def gpu_unique(rows: int, shapes: list[str]) -> Iterator[Case]:
    torch, cupy = optional("torch"), optional("cupy")
    for shape in shapes:
        keys = Draws(cupy, rows).keys(shape)
        tensor = torch.from_dlpack(keys)
        yield Case(
            shape,
            lambda: kvtool.unique(tensor, inverse=True)[::2],
            {"torch": lambda: torch.unique(tensor, return_inverse=True)},
        )
        yield Case(
            shape,
            lambda: kvtool.unique(keys, inverse=True)[::2],
            {"cupy": lambda: cupy.unique(keys, return_inverse=True)},
        )


def gpu_unique_rows(rows: int, shapes: list[str]) -> Iterator[Case]:
    torch, draws = optional("torch"), Draws(optional("cupy"), rows)
    for shape in shapes:
        made = draws.cells() if shape == "cells" else draws.xp.stack([draws.keys(shape) for _ in range(3)], 1)
        matrix = torch.from_dlpack(made)
        yield Case(
            shape,
            lambda: kvtool.unique(matrix, inverse=True)[::2],
            {"torch": lambda: torch.unique(matrix, dim=0, return_inverse=True)},
        )


def gpu_bincount(rows: int, shapes: list[str]) -> Iterator[Case]:
    torch, cupy = optional("torch"), optional("cupy")
    for shape in ["256", *(shape for shape in shapes if shape in ("rows", "degrees", "words"))]:
        keys = Draws(cupy, rows).below(256) if shape == "256" else Draws(cupy, rows).keys(shape)
        tensor = torch.from_dlpack(keys)
        yield Case(
            shape, lambda: [kvtool.numpy.bincount(tensor)], {"torch": lambda: [torch.bincount(tensor)]}
        )
        yield Case(shape, lambda: [kvtool.numpy.bincount(keys)], {"cupy": lambda: [cupy.bincount(keys)]})


def gpu_repeat(rows: int, shapes: list[str]) -> Iterator[Case]:
    torch, cupy = optional("torch"), optional("cupy")
    for shape in shapes:
        keys, counts = kvtool.histogram(Draws(cupy, rows).keys(shape))
        tensors = torch.from_dlpack(keys), torch.from_dlpack(counts)
        yield Case(
            shape,
            lambda: [kvtool.numpy.repeat(*tensors)],
            {"torch": lambda: [torch.repeat_interleave(*tensors)]},
        )
        yield Case(
            shape, lambda: [kvtool.numpy.repeat(keys, counts)], {"cupy": lambda: [cupy.repeat(keys, counts)]}
        )


def cpu_unique(rows: int, shapes: list[str]) -> Iterator[Case]:
    pandas = optional("pandas")
    for shape in shapes:
        keys = Draws(np, rows).keys(shape)
        peers: dict[str, Call] = {"numpy": lambda: np.unique(keys, return_inverse=True)}
        if pandas:
            peers["pandas"] = lambda: pandas.factorize(keys, sort=True)[::-1]
        yield Case(shape, lambda: kvtool.unique(keys, inverse=True)[::2], peers)


def cpu_sum(rows: int, shapes: list[str]) -> Iterator[Case]:
    polars, draws = optional("polars"), Draws(np, rows)
    values = draws.random.random(rows)
    for distinct in (10**power for power in range(2, 8) if polars and 10**power <= rows):
        ids = draws.below(distinct)
        for name, keys in (("dense", ids), ("scattered", draws.scattered(ids))):
            frame = polars.DataFrame({"key": keys, "value": values})
            yield Case(
                f"{distinct} {name}",
                lambda: kvtool.reduce(keys, values, "sum"),
                {
                    "polars": lambda: frame.group_by("key")
                    .agg(polars.col("value").sum())
                    .sort("key")
                    .get_columns()
                },
            )


JOBS = {
    job.__name__: job for job in (gpu_unique, gpu_unique_rows, gpu_bincount, gpu_repeat, cpu_unique, cpu_sum)
}


def timed(call: Call, wait: Callable[[], object] | None) -> tuple[float, Sequence[Array]]:
    start = time.perf_counter()
    result = call()
    if wait:
        wait()
    elif (seconds := time.perf_counter() - start) > 0.5:
        return seconds, result
    times: list[float] = []
    deadline = time.perf_counter() + SECONDS_A_CALL
    while len(times) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        if wait:
            wait()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def agree(ours: Array, theirs: Array) -> bool:
    if hasattr(theirs, "to_numpy"):
        theirs = theirs.to_numpy()
    if ours.shape != theirs.shape:
        return False
    # A peer's float sums round as they go.
    return bool(np.allclose(ours, theirs, rtol=1e-9) if ours.dtype == np.float64 else (ours == theirs).all())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", default="")
    parser.add_argument("--shapes", default="")
    parser.add_argument("--rows", help="The default is 10^4 to 10^8, and 10^7 for cpu_sum")
    given = parser.parse_args()
    shapes = [shape for shape in SHAPES if re.search(given.shapes, shape)]
    summary = ["| Job | Peer | Rows | Mean ratio | Least |"]
    print("| Job | Peer | Rows | Shape | kvtool, ms | Peer, ms | Ratio |")
    for name, job in JOBS.items():
        if not re.search(given.jobs, name):
            continue
        torch = optional("torch") if name.startswith("gpu") else None
        if name.startswith("gpu") and not (torch and optional("cupy") and torch.cuda.is_available()):
            continue
        wait = torch.cuda.synchronize if torch else None
        for size in (given.rows or ("1e7" if job is cpu_sum else "1e4,1e5,1e6,1e7,1e8")).split(","):
            rows = int(float(size))
            ratios: dict[str, list[float]] = {}
            for case in job(rows, shapes):
                seconds, result = timed(case.ours, wait)
                for peer, call in case.peers.items():
                    theirs, expected = timed(call, wait)
                    if not all(agree(*pair) for pair in zip(result, expected, strict=True)):
                        sys.exit(f"{name} of {rows} {case.name}: {peer}'s result differs")
                    ratios.setdefault(peer, []).append(theirs / seconds)
                    figures = f"{seconds * 1e3:.3f} | {theirs * 1e3:.3f} | {theirs / seconds:.2f}"
                    print(f"| {name} | {peer} | {rows} | {case.name} | {figures} |", flush=True)
            for peer, each in ratios.items():
                summary.append(
                    f"| {name} | {peer} | {rows} | {statistics.geometric_mean(each):.2f} | {min(each):.2f} |"
                )
    print("", *summary, sep="\n")


if __name__ == "__main__":
    main()
