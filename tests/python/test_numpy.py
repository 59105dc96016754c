"""kvtool.numpy against NumPy, and under NumPy's own tests as they are installed."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import support
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support import same

import kvtool
import kvtool.numpy as ours

shapes = arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4)


@st.composite
def arrays_and_axes(draw, dtypes=support.number_types):
    shape = draw(shapes)
    array = draw(support.keys(dtypes, st.just(int(np.prod(shape))))).reshape(shape)
    return array, draw(st.sampled_from([None, *range(-len(shape), len(shape))]))


@given(arrays_and_axes(), st.booleans())
def test_unique(lib, drawn, equal_nan):
    array, axis = drawn
    if array.dtype == np.float16 and array.ndim > 1 and axis is not None:
        # NumPy's order of records whose halves are NaN is not an order.
        array = np.nan_to_num(array)
    expected = np.unique(array, True, True, True, axis, equal_nan=equal_nan)
    actual = ours.unique(lib.put(array), True, True, True, axis, equal_nan=equal_nan)
    for part, wanted in zip(actual, expected, strict=True):
        same(lib.get(part), wanted)


@given(arrays_and_axes(), st.integers(0, 2))
def test_repeat(lib, drawn, form):
    array, axis = drawn
    counts = np.arange(array.size if axis is None else array.shape[axis]) % 3
    theirs, mine = [(2, 2), (counts, lib.put(counts)), ([3], [3])][form]
    same(lib.get(ours.repeat(lib.put(array), mine, axis)), np.repeat(array, theirs, axis))


@given(
    st.integers(1, 50),
    st.sampled_from("? u1 i2 i8".split()),
    st.sampled_from([None, "i4", "f4"]),
    st.integers(0, 200),
)
def test_bincount(lib, rows, dtype, weight_type, minlength):
    keys = support.values(rows, np.dtype(dtype))
    weights = weight_type and support.values(rows, np.int8, 1).astype(weight_type)
    actual = ours.bincount(lib.put(keys), weight_type and lib.put(weights), minlength)
    same(lib.get(actual), np.bincount(keys, weights, minlength))


@given(
    st.integers(0, 200),
    st.sampled_from("u1 i8 f2 f4 f8".split()),
    st.sampled_from([1, 7, 30, [-5, 0, 0.1, 1, 50]]),
    st.sampled_from([None, (0, 1), (-0.3, 70.1)]),
    st.booleans(),
)
def test_histogram(lib, rows, dtype, bins, range, weighted):
    values = support.values(rows, dtype, rows).round(1)
    weights = support.values(rows, np.int32) if weighted else None
    expected = np.histogram(values, bins, range, weights=weights)
    actual = ours.histogram(lib.put(values), bins, range, weights=lib.put(weights) if weighted else None)
    for part, wanted in zip(actual, expected, strict=True):
        same(lib.get(part), wanted)


@pytest.mark.parametrize("name", ours.__all__)
def test_signatures_are_numpys(name):
    def described(function):
        return [
            (each.name, each.kind, each.default) for each in inspect.signature(function).parameters.values()
        ]

    assert described(getattr(ours, name)) == described(getattr(np, name))


def test_numpys_own_tests(tmp_path):
    root = Path(np.__file__).parent
    suites = [
        "lib/tests/test_arraysetops.py::TestUnique",
        "lib/tests/test_arraysetops.py::TestSetOps",
        "lib/tests/test_function_base.py::TestBincount",
        "lib/tests/test_histograms.py::TestHistogram",
        "lib/tests/test_histograms.py::TestHistogramOptimBinNums",
        "_core/tests/test_multiarray.py::TestRepeat",
    ]
    path = os.pathsep.join([str(Path(__file__).parent), str(Path(kvtool.__file__).parents[1])])
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "in_numpys_place",
        "-p",
        "no:cacheprovider",
        "--assert=plain",
        # These test the limits of a method that kvtool does not use.
        "-k",
        "not (isin and (table or errors))",
    ]
    run = subprocess.run(
        command + [f"{root}/{suite}" for suite in suites],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    print(run.stdout[-6000:], run.stderr)
    assert run.returncode == 0
