"""The accumulators that release 0.1.0 pickled. Run with that release, this writes them to pickles/."""

import pickle
from pathlib import Path

import numpy as np

import kvtool

FOLDER = Path(__file__).parent / "pickles"
OPS = ["count", "sum", "min", "max", "mean"]
# Rows 0, 2 and 4 share the greatest key, and rows 1 and 3 the least.
ROWS = [1, 0, 1, 0, 1]
KEYS = {
    "integers": np.array([-3, 2**62])[ROWS],
    "halves": np.array([0.5, np.nan], np.float16)[ROWS],
    "list": [["a\0", "é"][row] for row in ROWS],
    "bytes": np.array([b"", b"\xff"])[ROWS],
    "text": np.array(["a", "bc"], "T")[ROWS],
    "times": np.array(["2020-01-02", "NaT"], "M8[s]")[ROWS],
    "compound": (np.uint8([7, 7])[ROWS], np.array(["a", "b"])[ROWS], np.array([5, 4], "m8[D]")[ROWS]),
}
# The floats' sums are right only if no part was rounded.
VALUES = {
    "f64": np.array([1e16, 0.25, 1.0, 0.5, -1e16]),
    "f32": np.float32([1.5, -2, 3, 4, 5]),
    "i64": np.array([2**62, -5, 2**62, 3, -(2**62)]),
    "u8": np.uint8([200, 1, 200, 2, 200]),
}


def filled(op, keys, values):
    rows = kvtool.Accumulator(op, memory_limit="1M")
    rows.add(keys, values)
    return rows


def of_library(name):
    if name == "pyarrow":
        import pyarrow as pa

        days = pa.array(ROWS, pa.int32()).cast(pa.date32())
        return (pa.array(KEYS["list"]), days), pa.array(VALUES["f32"])
    if name == "polars":
        import polars

        return polars.Series(KEYS["list"]), polars.Series(VALUES["f32"])
    if name == "pandas":
        import pandas

        return pandas.Series(KEYS["list"]), pandas.Series(VALUES["f32"])
    if name == "torch":
        import torch

        return torch.tensor(ROWS), torch.tensor(VALUES["f32"])
    import jax

    return jax.device_put((np.int32(ROWS), VALUES["f32"]), jax.devices("cpu")[0])


LIBRARIES = ["pyarrow", "polars", "pandas", "torch", "jax"]

if __name__ == "__main__":
    for op in OPS:
        made = {(k, v): filled(op, KEYS[k], VALUES[v]) for k in KEYS for v in VALUES}
        made["empty"] = kvtool.Accumulator(op)
        made["finished"] = filled(op, KEYS["integers"], VALUES["f64"])
        made["finished"].finish()
        (FOLDER / f"{op}.pickle").write_bytes(pickle.dumps(made))
    for name in LIBRARIES:
        (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(filled("sum", *of_library(name))))
