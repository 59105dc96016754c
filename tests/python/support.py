"""Strategies, and the plain way to do each operation."""

import math

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

NUMBERS = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split()]
number_types = st.sampled_from(NUMBERS)


@st.composite
def keys(draw, dtypes=number_types, rows=st.integers(0, 60)):
    """Rows drawn from a few elements, so that they repeat."""
    pool = draw(arrays.arrays(draw(dtypes), st.integers(1, 12), fill=st.nothing()))
    return pool[np.random.default_rng(draw(st.integers(0, 99))).integers(len(pool), size=draw(rows))]


def values(rows, dtype=np.float64, seed=0):
    """Floats whose sums round."""
    random = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return (random.normal(size=rows) * 10.0 ** random.integers(-2, 3, rows)).astype(dtype)
    return random.integers(0, 2 if dtype == np.bool_ else 100, rows).astype(dtype)


def same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def _sum(group):
    return math.fsum(group.astype(float)) if group.dtype.kind == "f" else int(group.astype(object).sum())


OPERATIONS = {
    "sum": _sum,
    "mean": lambda group: _sum(group) / len(group),
    "min": np.min,
    "max": np.max,
    "count": len,
    "first": lambda group: group[0],
    "last": lambda group: group[-1],
    "stddev": lambda group: group.astype(float).std(ddof=1) if len(group) > 1 else np.nan,
    "median": lambda group: np.median(group.astype(float)),
    "distinct": lambda group: len(np.unique(group)),
    "argmin": np.argmin,
    "argmax": np.argmax,
}


def result_type(op, dtype):
    if op == "sum":
        return np.dtype({"f": "f8", "i": "i8"}.get(dtype.kind, "u8"))
    return (
        dtype
        if op in ("min", "max", "first", "last")
        else np.dtype("i8" if op in ("count", "distinct", "argmin", "argmax") else "f8")
    )


def check_reduced(actual, inverse, amounts, op):
    columns = amounts.reshape(len(amounts), math.prod(amounts.shape[1:])).T
    groups = inverse.max(initial=-1) + 1
    rows = [[OPERATIONS[op](column[inverse == group]) for column in columns] for group in range(groups)]
    if op.startswith("arg"):
        rows = [np.flatnonzero(inverse == group)[places] for group, places in enumerate(rows)]
    expected = np.array(rows, result_type(op, amounts.dtype)).reshape(groups, *amounts.shape[1:])
    if op == "stddev":
        np.testing.assert_allclose(actual, expected, rtol=1e-13, strict=True)
    else:
        same(actual, expected)
