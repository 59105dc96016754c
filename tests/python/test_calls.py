"""Each call in each library, against NumPy."""

import numpy as np
import pytest
import support
from hypothesis import given
from hypothesis import strategies as st
from support import same

import kvtool


@given(support.keys())
def test_unique_histogram_and_top(lib, keys):
    distinct, first_rows, inverse, counts = np.unique(keys, True, True, True)
    found = kvtool.unique(lib.put(keys), counts=True, inverse=True, first_rows=True)
    for actual, expected in zip(found, (distinct, counts, inverse, first_rows), strict=True):
        same(lib.get(actual), expected)
    assert found.size == len(distinct)
    assert kvtool.unique(lib.put(keys))[1:] == (None, None, None)
    same(lib.get(kvtool.expand(*kvtool.histogram(lib.put(keys)))), np.sort(keys))
    best = np.argsort(-counts, kind="stable")[:3]
    top = kvtool.top(lib.put(keys), 3)
    same(lib.get(top.keys), distinct[best])
    same(lib.get(top.counts), counts[best])


@pytest.mark.parametrize("rows", [5_000, 300_000])
@pytest.mark.parametrize("distinct", [1, 100, 20_000, 2**40])
@pytest.mark.parametrize("spread", [1, 2**23 + 9])
def test_larger_inputs(lib, rows, distinct, spread):
    keys = np.random.default_rng(1).integers(distinct, size=rows) * spread
    amounts = support.values(rows, np.int32)
    expected, inverse = np.unique(keys, return_inverse=True)
    found = kvtool.unique(lib.put(keys), inverse=True)
    same(lib.get(found.keys), expected)
    same(lib.get(found.inverse), inverse)
    same(
        lib.get(kvtool.reduce(lib.put(keys), lib.put(amounts)).values),
        np.bincount(inverse, amounts).astype(np.int64),
    )


@given(
    support.keys(),
    support.number_types,
    st.sampled_from(list(support.OPERATIONS)),
    st.sampled_from([(), (1,), (3,), (2, 2)]),
)
def test_reductions(lib, keys, dtype, op, row_shape):
    amounts = support.values((len(keys), *row_shape), dtype)
    distinct, inverse = np.unique(keys, return_inverse=True)
    table = kvtool.reduce(lib.put(keys), lib.put(amounts), op)
    same(lib.get(table.keys), distinct)
    support.check_reduced(lib.get(table.values), inverse, amounts, op)
    same(lib.get(kvtool.group_by(lib.put(keys)).reduce(lib.put(amounts), op)), lib.get(table.values))


@given(st.integers(0, 50), st.integers(1, 8), st.booleans())
def test_groupings_of_compound_keys(lib, rows, width, as_tuple):
    matrix = np.random.default_rng(rows).integers(-1, 1, (rows, width)) * 2**62 + 1
    distinct, first_rows, inverse, counts = np.unique(matrix, True, True, True, axis=0)
    keys = tuple(lib.put(column) for column in matrix.T) if as_tuple else lib.put(matrix)
    groups = kvtool.group_by(keys)
    same(np.stack([lib.get(part) for part in groups.keys], 1) if as_tuple else lib.get(groups.keys), distinct)
    same(lib.get(groups.counts), counts)
    same(lib.get(groups.inverse), inverse)
    same(lib.get(groups.first_rows), first_rows)
    same(lib.get(groups.offsets), np.cumsum([0, *counts]))
    same(lib.get(groups.order), np.argsort(inverse, kind="stable"))
    same(lib.get(groups.expand(lib.put(distinct))), matrix)
    same(lib.get(kvtool.unique(keys, inverse=True).inverse), inverse)
    same(lib.get(kvtool.top(keys, 2).counts), np.sort(counts)[::-1][:2])
    same(lib.get(kvtool.lookup(keys, lib.put(np.arange(rows)), keys).values), first_rows[inverse])
    assert len(groups) == groups.size == len(distinct)


@given(
    st.integers(0, 30),
    st.integers(0, 30),
    st.sampled_from(["outer", "inner", "left"]),
    st.sampled_from([(), (2,)]),
)
def test_diff(lib, a_rows, b_rows, join, row_shape):
    a, b = support.values(a_rows, np.int16, 1) % 20, support.values(b_rows, np.int16, 2) % 20
    left, right = (
        support.values((a_rows, *row_shape), np.int32),
        support.values((b_rows, *row_shape), np.uint8),
    )
    kept = {"outer": np.union1d, "inner": np.intersect1d, "left": lambda a, b: np.unique(a)}[join](a, b)
    totals = np.zeros((20, *row_shape), np.int64)
    np.add.at(totals, a, left)
    np.subtract.at(totals, b, right)
    keys, change = kvtool.diff(*map(lib.put, (a, left, b, right)), join=join)
    same(lib.get(keys), kept)
    same(lib.get(change), totals[kept])


def test_lookup_takes_the_first_row(lib):
    values, found = kvtool.lookup(
        *map(lib.put, (np.array([5, 1, 5]), np.float32([1, 2, 3]), np.array([5, 7, 1])))
    )
    same(lib.get(values), np.float32([1, 0, 2]))
    same(lib.get(found), np.array([True, False, True]))


def test_bins(lib):
    keys, weights = lib.put(np.array([-1, 2, 2, 9])), lib.put(np.float32([1, 2, 3, 4]))
    same(lib.get(kvtool.dense_histogram(keys, min=-1))[:4], np.array([1, 0, 0, 2]))
    same(lib.get(kvtool.dense_histogram(keys, weights, bins=3, drop_outside=True)), np.array([0.0, 0, 5]))
    same(lib.get(kvtool.binned_histogram(keys, 2, (-1, 9))), np.array([3, 1]))
    same(lib.get(kvtool.binned_histogram(keys, 2, (0, 4), weights, drop_outside=True)), np.array([0.0, 5]))
    narrow = kvtool.binned_histogram(keys, 2, (0, 4), weights, drop_outside=True, dtype="float32")
    same(lib.get(narrow), np.float32([0, 5]))


def test_sorted_map(lib):
    def put(*elements):
        return lib.put(np.array(elements, np.int64))

    table = kvtool.SortedMap(put(7, 3, 7), put(1, 2, 3))
    table.insert_or_assign(put(5, 3), put(50, 30))
    table.insert_or_reduce(put(5, 9, 5), put(1, 90, 1))
    assert table.erase(put(7, 8, 7)) == 1
    assert table.erase(put()) == 0
    with pytest.raises(kvtool.Overflow):
        table.insert_or_reduce(put(9), put(2**63 - 1))
    assert (len(table), lib.get(table.keys).tolist(), lib.get(table.values).tolist()) == (
        3,
        [3, 5, 9],
        [30, 52, 90],
    )
    assert lib.get(table.find(put(9, 7)).values).tolist() == [90, 0]
    assert lib.get(table.contains(put(9, 7))).tolist() == [True, False]


@pytest.mark.parametrize("size", [0, 2, 3, 5])
def test_a_fixed_size_pads_or_cuts(lib, size):
    keys, amounts = lib.put(np.array([7, 3, 7, 9])), lib.put(np.array([1.0, 2, 3, 4]))
    three = lib.put(np.array([7, 4, 9]))
    for result, expected in [
        (kvtool.histogram(keys, size=size), ([3, 7, 9], [1, 2, 1])),
        (kvtool.reduce(keys, amounts, "max", size=size), ([3, 7, 9], [2, 3, 4])),
        (kvtool.diff(keys, amounts, keys[:1], amounts[:1], size=size), ([3, 7, 9], [2, 3, 4])),
        (kvtool.expand(amounts, lib.put(np.array([0, 2, 0, 1])), size=size), ([2, 2, 4],)),
        (kvtool.lookup(keys, amounts, three, size=size), ([1, 0, 4], [1, 0, 1])),
    ]:
        assert [lib.get(part).tolist() for part in result] == [(part + [0, 0])[:size] for part in expected]
        assert (result.size.ndim, int(result.size)) == (0, 3)
        if size >= 3:
            result.check()
        else:
            with pytest.raises(kvtool.InvalidArgument, match="room"):
                result.check()
    assert lib.get(kvtool.unique(keys, inverse=True, size=size).inverse).tolist() == [1, 0, 1, 2]
    bins = kvtool.dense_histogram(keys, min=3, drop_outside=True, size=size)
    bins.check()
    assert lib.get(bins.values).tolist() == [1, 0, 0, 0, 2][:size]


def test_strided_and_0d_arrays(lib):
    matrix = np.arange(24).reshape(4, 6) % 5
    same(lib.get(kvtool.unique(lib.put(matrix)[:, 1]).keys), np.unique(matrix[:, 1]))
    same(lib.get(kvtool.unique(lib.put(matrix).T).keys), np.unique(matrix.T, axis=0))
    same(lib.get(kvtool.unique(lib.put(matrix.ravel())[3:]).keys), np.arange(5))
    same(lib.get(kvtool.unique(lib.put(np.array(4))).keys), np.array([4]))


@pytest.mark.parametrize("dtype", [">i4", ">f8", "M8[ms]", ">m8[D]", "U3", "S3", "T", "O"])
def test_numpys_other_types_come_back(dtype):
    keys = np.array([30, 1, 200, 1]).astype(str if dtype in "TO" else dtype).astype(dtype)
    if keys.dtype.kind in "mM":
        keys[2] = "NaT"
    keys.flags.writeable = False
    distinct, inverse = np.unique(keys, return_inverse=True)
    groups = kvtool.group_by(keys)
    same(groups.keys, distinct)
    same(groups.inverse, inverse)
    same(groups.expand(groups.keys), keys)


def test_expand_takes_every_type(lib):
    groups = kvtool.group_by(lib.put(np.array([5, 2, 5])))
    for dtype in support.NUMBERS:
        same(lib.get(groups.expand(lib.put(np.array([0, 1], dtype)))), np.array([1, 0, 1], dtype))


def test_times_as_values():
    times = np.array(["2020-01-02", "NaT"], "M8[D]")
    same(kvtool.reduce([1, 1], times, "first").values, times[:1])
    same(
        kvtool.lookup([1, 2], times, [2, 1, 3]).values, np.array(["NaT", "2020-01-02", "1970-01-01"], "M8[D]")
    )


@given(st.lists(st.text(max_size=3), min_size=1))
def test_lists_of_strings(words):
    keys, counts = kvtool.histogram(words)
    assert keys == sorted(set(words))
    assert counts.tolist() == [words.count(key) for key in keys]
    encoded = [word.encode() for word in words]
    assert kvtool.unique((encoded, np.zeros(len(words)))).keys[0] == sorted(set(encoded))


def test_changing_a_grouping_s_arrays_changes_no_result():
    keys = np.array([4, 2, 4])
    groups = kvtool.group_by(keys)
    keys[:] = groups.inverse[:] = groups.order[:] = groups.offsets[:] = 10**12
    assert groups.median(np.array([1, 2, 3])).tolist() == [2, 2]
    assert groups.expand(np.array([5, 6])).tolist() == [6, 5, 6]
