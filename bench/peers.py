"""Times PyTorch and CuPy on the benchmark's workloads, and adds them to its JSON file.

Usage: python3 bench/peers.py results.json

The data has the shapes that kvtool-bench uses, drawn afresh. Keys are signed, since PyTorch sorts
no unsigned type wider than a byte.
"""

import json
import statistics
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import cupy
import torch

REPEATS = 7
Calls = dict[str, Callable[[], object]]


def median_ms(call: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS + 1):
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        call()
        stop.record()
        stop.synchronize()
        times.append(float(start.elapsed_time(stop)))
    return statistics.median(times[1:])


def below(limit: int, rows: int) -> torch.Tensor:
    return torch.randint(limit, (rows,), device="cuda", dtype=torch.int32)


def random_bits(rows: int, dtype: torch.dtype) -> torch.Tensor:
    shape = (rows * dtype.itemsize,)
    return torch.randint(256, shape, device="cuda", dtype=torch.uint8).view(dtype)


def histogram(keys: torch.Tensor) -> Calls:
    return {
        "pytorch": lambda: torch.unique(keys, return_counts=True),
        "cupy": lambda: cupy.unique(cupy.asarray(keys), return_counts=True),
    }


def dense(keys: torch.Tensor) -> Calls:
    return {
        "pytorch": lambda: torch.bincount(keys),
        "cupy": lambda: cupy.bincount(cupy.asarray(keys)),
    }


def expansion(counts: torch.Tensor) -> Calls:
    keys = random_bits(len(counts), torch.int32)
    return {"pytorch": lambda: torch.repeat_interleave(keys, counts)}


def workloads(rows: int) -> Iterator[tuple[str, Calls]]:
    def scattered(distinct: int, dtype: torch.dtype) -> torch.Tensor:
        return random_bits(distinct, dtype)[below(distinct, rows)]

    def words() -> torch.Tensor:
        return random_bits(rows, torch.int64)

    yield "hist-u32-range-1k", histogram(below(1 << 10, rows))
    yield "hist-u32-range-1m", histogram(below(1 << 20, rows))
    yield "hist-u32-uniform", histogram(random_bits(rows, torch.int32))
    ranks = torch.exp2(24 * torch.rand(rows, device="cuda", dtype=torch.float64)).long()
    yield "hist-u32-zipf", histogram(random_bits(1 << 24, torch.int32)[ranks])
    yield "hist-u32-equal", histogram(below(1, rows))
    yield "hist-f32-normal", histogram(torch.randn(rows, device="cuda"))
    yield "hist-u64-few", histogram(scattered(1 << 10, torch.int64))
    yield "hist-u64-1m", histogram(scattered(1 << 20, torch.int64))
    yield "hist-u64-uniform", histogram(words())
    yield "hist-u64-sparse-bits", histogram(words() & words() & words())
    for name, bins in (("256", 1 << 8), ("64k", 1 << 16), ("16m", 1 << 24)):
        yield f"dense-{name}", dense(below(bins, rows))
    for mean in (1, 16, 4096):
        yield f"expand-{mean}", expansion(below(2 * mean + 1, rows // mean))


def main(path: Path) -> None:
    report = json.loads(path.read_text())
    peers = {row["workload"]: row["peer_ms"] for row in report["results"]}
    for name, calls in workloads(report["rows"]):
        times = {library: median_ms(call) for library, call in calls.items()}
        print(name, times)
        peers.get(name, {}).update(times)
    report["peer_versions"] = {"pytorch": torch.__version__, "cupy": cupy.__version__}
    path.write_text(json.dumps(report, indent=1))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
