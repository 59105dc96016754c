"""Times the Python package beside PyTorch, PyTorch Geometric, CuPy, NumPy, pandas and Polars.

Usage: python3 bench/from_python.py [--jobs PATTERN] [--rows N,N,...] [--shapes PATTERN]

Each call is timed by the wall clock from Python, with its allocations, until the GPU is idle. A time is
the median of the calls that fit 50 ms, and of at least three, after one that is not counted. On the CPU a
call that takes over half a second is made only once. Every peer's result is compared with kvtool's. Jobs
and peers that this machine lacks are left out.
"""

import argparse
import functools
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
MOST_VALUE_BYTES = 2_600_000_000
# Odd, so that multiplying by it permutes 64-bit words, and prime to the ranges below.
SCATTER = 0x9E3779B97F4A7C15 - 2**64
PRIME = 7_368_787


@functools.cache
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
    error: float = 0
    """What a peer's floats may differ by, as a share of the largest."""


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


def drawn_bins(rows: int, bins: int, device: str) -> Iterator[tuple[str, Array]]:
    torch = optional("torch")
    torch.manual_seed(1)
    shares = torch.rand(rows, device=device, dtype=torch.float64)
    yield "even", (shares * bins).long()
    yield "skewed", ((bins + 1) ** shares - 1).long() * PRIME % bins


def gpu_isin(rows: int, shapes: list[str]) -> Iterator[Case]:
    torch = optional("torch")
    for shape in shapes:
        queries, keys = torch.from_dlpack(Draws(optional("cupy"), rows + rows // 10).keys(shape)).split(rows)
        yield Case(
            shape, lambda: [kvtool.isin(queries, keys)], {"torch": lambda: [torch.isin(queries, keys)]}
        )


def rows_in_bins(rows: int) -> Iterator[tuple[str, Array, Array, int]]:
    for width in (1, 64, 512):
        count = min(rows, MOST_VALUE_BYTES // (4 * width))
        for name, keys in drawn_bins(count, count // 20, "cuda"):
            values = optional("torch").randn((count, width), device="cuda").squeeze(1)
            yield f"{count} of {width}, {name}", keys, values, count // 20


def index_add(keys: Array, values: Array, bins: int, is_deterministic: bool = False) -> list[Array]:
    torch = optional("torch")
    if not is_deterministic:
        return [values.new_zeros((bins, *values.shape[1:])).index_add_(0, keys, values)]
    torch.use_deterministic_algorithms(True)
    totals = index_add(keys, values, bins)
    torch.use_deterministic_algorithms(False)
    return totals


def gpu_dense_sum(rows: int, shapes: list[str]) -> Iterator[Case]:
    for name, keys, values, bins in rows_in_bins(rows):
        yield Case(
            name,
            lambda: kvtool.dense_reduce(keys, values, dtype=values.dtype, size=bins),
            {
                "index_add_": lambda: index_add(keys, values, bins),
                "deterministic": lambda: index_add(keys, values, bins, True),
            },
            error=1e-3,
        )


def gpu_dense_max(rows: int, shapes: list[str]) -> Iterator[Case]:
    for name, keys, values, bins in rows_in_bins(rows):
        shape, places = (
            (bins, *values.shape[1:]),
            keys if values.ndim == 1 else keys[:, None].expand_as(values),
        )
        yield Case(
            name,
            lambda: kvtool.dense_reduce(keys, values, "max", size=bins),
            {
                "scatter_reduce_": lambda: [
                    values.new_zeros(shape).scatter_reduce_(0, places, values, "amax", include_self=False)
                ]
            },
        )


def running_totals(keys: Array, values: Array | None) -> list[Array]:
    """PyTorch's recipe for a running sum within groups, or without values for a rank."""
    torch = optional("torch")
    in_order, order = keys.int().sort(stable=True)
    starts = torch.searchsorted(in_order, in_order)
    if values is None:
        running = torch.arange(len(keys), device=keys.device) - starts
    else:
        amounts = values[order].double()
        totals = amounts.cumsum(0)
        running = totals - (totals - amounts)[starts]
    return [torch.empty_like(running).scatter_(0, order, running)]


def scattered_softmax(keys: Array, values: Array, bins: int) -> list[Array]:
    peaks = values.new_full((bins,), -np.inf).scatter_reduce_(0, keys, values, "amax")
    powers = (values - peaks[keys]).exp()
    return [powers / index_add(keys, powers, bins)[0][keys]]


def gpu_within_groups(rows: int, shapes: list[str]) -> Iterator[Case]:
    """PyTorch's recipes are told that the keys are below `bins`."""
    bins = rows // 20
    for name, keys in drawn_bins(rows, bins, "cuda"):
        values = optional("torch").randn(rows, device="cuda")
        yield Case(
            name, lambda: [kvtool.group_by(keys).rank()], {"torch rank": lambda: running_totals(keys, None)}
        )
        yield Case(
            name,
            lambda: [kvtool.group_by(keys).cumsum(values)],
            {"torch cumsum": lambda: running_totals(keys, values)},
            error=1e-9,
        )
        yield Case(
            name,
            lambda: [kvtool.group_by(keys).softmax(values)],
            {"torch softmax": lambda: scattered_softmax(keys, values, bins)},
            error=1e-4,
        )


def gpu_graph_layer(rows: int, shapes: list[str]) -> Iterator[Case]:
    """The mean of each node's sources after a linear map, forward and backward. The graph is made once."""
    torch, nodes = optional("torch"), rows // 20
    if not optional("torch_geometric"):
        return
    scatter = importlib.import_module("torch_geometric.utils").scatter
    loops = torch.arange(nodes, device="cuda")
    features = torch.randn(nodes, 64, device="cuda", requires_grad=True)
    weights = torch.randn(64, 64, device="cuda", requires_grad=True)

    @torch.compile(fullgraph=True, dynamic=False)  # type: ignore[misc]
    def ours(by_source: kvtool.GroupBy, by_target: kvtool.GroupBy) -> Array:
        return by_target.mean(by_source.expand(features @ weights), dtype=torch.float32).tanh()

    @torch.compile(fullgraph=True, dynamic=False)  # type: ignore[misc]
    def theirs(sources: Array, targets: Array) -> Array:
        return scatter(
            (features @ weights).index_select(0, sources), targets, dim_size=nodes, reduce="mean"
        ).tanh()

    def step(layer: Callable[..., Array], *graph: object) -> list[Array]:
        result = layer(*graph)
        return [result.detach(), *torch.autograd.grad(result, (features, weights), result.detach())]

    for name, keys in drawn_bins(rows - nodes, nodes, "cuda"):
        edges = [torch.cat([ends, loops]) for ends in (torch.randint_like(keys, nodes), keys)]
        groups = [kvtool.group_by(ends) for ends in edges]
        yield Case(name, lambda: step(ours, *groups), {"geometric": lambda: step(theirs, *edges)}, error=1e-3)


def cpu_find(rows: int, shapes: list[str]) -> Iterator[Case]:
    keys = kvtool.unique(Draws(np, rows).keys("random")).keys
    values, queries = np.arange(len(keys)), np.random.default_rng(2).choice(keys, 1000)
    queries[::2] += 1
    table = kvtool.SortedMap(keys, values)

    def search() -> list[Array]:
        places = np.searchsorted(keys, queries).clip(max=len(keys) - 1)
        found = keys[places] == queries
        return [np.where(found, values[places], 0), found]

    yield Case("1000 queries", lambda: table.find(queries), {"searchsorted": search})


def cpu_dense_sum(rows: int, shapes: list[str]) -> Iterator[Case]:
    if not (torch := optional("torch")):
        return
    bins = rows // 20
    _, keys = next(drawn_bins(rows, bins, "cpu"))
    for width, dtype, error in ((64, torch.float32, 1e-5), (2048, torch.bfloat16, 0.1)):
        values = torch.randn(rows, width, dtype=dtype)
        yield Case(
            f"{width} of {dtype}",
            lambda: [kvtool.dense_reduce(keys, values, bins=bins, dtype=dtype)],
            {"index_add_": lambda: index_add(keys, values, bins)},
            error,
        )


Job = Callable[[int, list[str]], Iterator[Case]]
ROWS_OF_JOBS: dict[Job, str] = {
    **dict.fromkeys(
        [gpu_unique, gpu_unique_rows, gpu_bincount, gpu_repeat, cpu_unique], "1e4,1e5,1e6,1e7,1e8"
    ),
    **dict.fromkeys([gpu_isin, gpu_dense_sum, gpu_dense_max, gpu_within_groups, gpu_graph_layer], "1e5,1e7"),
    **dict.fromkeys([cpu_sum, cpu_find], "1e7"),
    cpu_dense_sum: "1e5",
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


def agree(ours: Array, theirs: Array, error: float) -> bool:
    if hasattr(theirs, "to_numpy"):
        theirs = theirs.to_numpy()
    if ours.shape != theirs.shape:
        return False
    if error:
        return bool(abs(ours - theirs).max() <= error * abs(ours).max())
    # A peer's float sums round as they go.
    return bool(np.allclose(ours, theirs, rtol=1e-9) if ours.dtype == np.float64 else (ours == theirs).all())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", default="")
    parser.add_argument("--shapes", default="")
    parser.add_argument("--rows", help="Each job has its own default")
    given = parser.parse_args()
    shapes = [shape for shape in SHAPES if re.search(given.shapes, shape)]
    summary = ["| Job | Peer | Rows | Mean ratio | Least |"]
    print("| Job | Peer | Rows | Shape | kvtool, ms | Peer, ms | Ratio |")
    for job, sizes in ROWS_OF_JOBS.items():
        if not re.search(given.jobs, name := job.__name__):
            continue
        torch = optional("torch") if name.startswith("gpu") else None
        if name.startswith("gpu") and not (torch and optional("cupy") and torch.cuda.is_available()):
            continue
        wait = torch.cuda.synchronize if torch else None
        for size in (given.rows or sizes).split(","):
            rows = int(float(size))
            ratios: dict[str, list[float]] = {}
            for case in job(rows, shapes):
                seconds, result = timed(case.ours, wait)
                for peer, call in case.peers.items():
                    theirs, expected = timed(call, wait)
                    if not all(agree(a, b, case.error) for a, b in zip(result, expected, strict=True)):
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
