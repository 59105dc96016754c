"""Joins, membership and defaults, against loops."""

import pickle

import numpy as np
import pytest
import support
from hypothesis import given
from hypothesis import strategies as st
from support import same

import kvtool

sides = st.lists(st.integers(-3, 5), max_size=25)


def pairs(left, right, how):
    found = []
    for i, key in enumerate(left):
        partners = [j for j, other in enumerate(right) if other == key]
        found += [(i, j) for j in partners or ([] if how == "inner" else [-1])]
    return found + [(-1, j) for j, key in enumerate(right) if how == "outer" and key not in left]


@given(sides, sides, st.sampled_from(["inner", "left", "outer"]), st.sampled_from(["one", "tuple", "rows"]))
def test_join_and_isin(lib, left, right, how, form):
    def put(keys):
        keys = np.array(keys, np.int16)
        parts = keys // 2, keys % 2
        if form == "tuple":
            return tuple(map(lib.put, parts))
        return lib.put(keys if form == "one" else np.stack(parts, 1))

    expected = np.array(pairs(left, right, how), np.int64).reshape(-1, 2)
    rows = kvtool.join(put(left), put(right), how)
    same(np.stack([lib.get(rows.left_rows), lib.get(rows.right_rows)], 1), expected)
    same(lib.get(kvtool.isin(put(left), put(right))), np.isin(left, right))
    padded = kvtool.join(put(left), put(right), how, size=len(expected) + 1)
    padded.check()
    assert int(padded.size) == len(expected)
    assert lib.get(padded.right_rows).tolist() == [*expected[:, 1], 0]
    mask = kvtool.isin(put(left), put(right), size=len(left) + 1).values
    assert lib.get(mask).tolist() == [*np.isin(left, right), False]


def test_strings_join():
    left, right = ["b", "a", "c"], np.array(["a", "b", "a", "d"])
    assert list(zip(*kvtool.join(left, right, "outer"))) == pairs(left, list(right), "outer")
    assert kvtool.isin((left, [1, 2, 3]), (right, [2, 2, 2, 2])).tolist() == [False, True, False]


def test_a_join_that_cannot_fit_gives_its_size(lib):
    keys = lib.put(np.zeros(10**6, np.int8))
    with pytest.raises(kvtool.OutOfMemory, match="1000000000000"):
        kvtool.join(keys, keys)
    with pytest.raises(kvtool.InvalidArgument, match="how: "):
        kvtool.join(keys, keys, "right")


@pytest.mark.parametrize(
    ("dtype", "default"), [("i1", -128), ("u8", 2**64 - 1), ("f2", 0.1), ("f8", np.nan), ("?", True)]
)
@pytest.mark.parametrize("row_shape", [(), (2, 3)])
def test_a_default(lib, dtype, default, row_shape):
    values = support.values((2, *row_shape), np.dtype(dtype))
    answer = kvtool.lookup(*map(lib.put, (np.array([5, 1]), values, np.array([1, 7]))), default=default)
    same(lib.get(answer.values), np.stack([values[1], np.full(row_shape, default, dtype)]))
    assert lib.get(answer.found).tolist() == [True, False]


def test_defaults_of_other_types():
    assert kvtool.lookup([1], ["a"], [2, 1], default="none").values == ["none", "a"]
    days = np.array(["2020-01-02"], "M8[D]")
    assert np.isnat(kvtool.lookup([1], days, [2], default=np.datetime64("NaT", "s")).values[0])
    for values, default in [
        ([1], 0.5),
        ([1], np.nan),
        (np.uint8([1]), -1),
        (np.float16([1]), 1e9),
        ([1], "a"),
        ([1], None),
        (["a"], 1),
        (days, np.datetime64("2020-01-02T10:00")),
    ]:
        with pytest.raises(kvtool.Error, match="default: "):
            kvtool.lookup([1], values, [2], default=default)


@given(support.keys(), support.keys(), st.booleans())
def test_numpys_isin(lib, element, tests, invert):
    expected = np.array([(each in tests.tolist()) != invert for each in element.tolist()], bool)
    expected[element != element] = invert
    shaped = lib.put(element.reshape(1, -1))
    same(lib.get(kvtool.numpy.isin(shaped, lib.put(tests), invert=invert)), expected.reshape(1, -1))


def test_a_map_numbers_new_keys_in_key_order(lib):
    def number(*keys):
        return lib.get(table.number(lib.put(np.array(keys, np.int64)))).tolist()

    table = kvtool.SortedMap()
    assert (len(table), lib.get(table.contains(lib.put(np.array([1])))).tolist()) == (0, [False])
    assert number(50, 20, 50) == [1, 0, 1]
    assert number(90, 20, 10) == [3, 0, 2]
    rows = table._rows
    assert (number(10, 50), number()) == ([2, 1], [])
    assert table._rows is rows
    table = pickle.loads(pickle.dumps(table))
    assert number(30, 90) == [4, 3]
    assert lib.get(table.find(lib.put(np.array([7, 30])), default=-1).values).tolist() == [-1, 4]


def test_a_vocabulary_of_strings():
    words = pickle.loads(pickle.dumps(kvtool.SortedMap()))
    assert words.number([]).tolist() == []
    assert words.number(["to", "be", "to"]).tolist() == [1, 0, 1]
    assert pickle.loads(pickle.dumps(words)).number(["or", "be"]).tolist() == [2, 0]


def test_numbers_have_the_type_of_the_map_s_values():
    table = kvtool.SortedMap(np.arange(127), np.arange(127, dtype=np.int8))
    same(table.number([500, 3]), np.int8([127, 3]))
    with pytest.raises(kvtool.Overflow):
        table.number([501])
    assert len(table) == 128
    with pytest.raises(kvtool.UnsupportedType, match="integers"):
        kvtool.SortedMap([1], [0.5]).number([1])


def test_a_map_holds_rows_strings_and_times():
    table = kvtool.SortedMap([2, 1], np.array([[1.0, 2], [3, 4]]))
    table.insert_or_reduce([1, 3], np.ones((2, 2)))
    table.erase([2])
    assert table.find([1, 2, 3]).values.tolist() == [[4, 5], [0, 0], [1, 1]]
    assert kvtool.SortedMap([2, 1], ["b", "a"]).find([2, 3]).values == ["b", ""]
    latest = kvtool.SortedMap([1, 2], np.array([5, 5], "M8[D]"))
    latest.insert_or_reduce([1, 2], np.array([9, "NaT"], "M8[D]"), "max")
    same(latest.values, np.array([9, "NaT"], "M8[D]"))
