"""Accumulators that release 0.1.0 pickled load whole, and take more rows."""

import pickle

import numpy as np
import pytest
from accumulators import FOLDER, KEYS, LIBRARIES, OPS, VALUES, of_library

import kvtool

RESULTS = {
    "count": dict.fromkeys(VALUES, [2, 3]),
    "sum": {"f64": [0.75, 1], "f32": [2, 9.5], "i64": [-2, 2**62], "u8": [3, 600]},
    "min": {"f64": [0.25, -1e16], "f32": [-2, 1.5], "i64": [-5, -(2**62)], "u8": [1, 200]},
    "max": {"f64": [0.5, 1e16], "f32": [4, 5], "i64": [3, 2**62], "u8": [2, 200]},
    "mean": {"f64": [0.375, 1 / 3], "f32": [1, 9.5 / 3], "i64": [-1, 2**62 / 3], "u8": [1.5, 200]},
}


def load(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def columns(keys):
    return keys if isinstance(keys, tuple) else (keys,)


@pytest.mark.parametrize("op", OPS)
def test_each_op_and_type(op):
    saved = load(op)
    for key_name, keys in KEYS.items():
        for value_name, expected in RESULTS[op].items():
            table = saved[key_name, value_name].finish()
            assert table.values.tolist() == expected
            for actual, given in zip(columns(table.keys), columns(keys), strict=True):
                assert type(actual) is type(given)
                np.testing.assert_array_equal(actual, given[1::-1], strict=True)


@pytest.mark.parametrize("op", OPS)
def test_more_rows_join_the_saved_ones(op):
    saved = load(op)
    for name, keys in KEYS.items():
        rows = saved[name, "f32"]
        rows.add(keys, VALUES["f32"])
        factor = 2 if op in ("count", "sum") else 1
        assert rows.finish().values.tolist() == [factor * each for each in RESULTS[op]["f32"]]


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("name", ["empty", "finished"])
def test_empty_ones(op, name):
    saved = load(op)
    assert saved[name].finish().size == 0
    saved[name].merge(saved["integers", "f64"])
    assert saved[name].finish().values.tolist() == RESULTS[op]["f64"]


@pytest.mark.parametrize("name", LIBRARIES)
def test_other_libraries(name):
    pytest.importorskip(name)
    keys, values = of_library(name)
    rows = load(name)
    rows.add(keys, values)
    table = rows.finish()
    assert np.asarray(table.values).tolist() == [4, 19]
    for actual, expected in zip(columns(table.keys), columns(kvtool.unique(keys).keys), strict=True):
        assert np.asarray(actual).tolist() == np.asarray(expected).tolist()
