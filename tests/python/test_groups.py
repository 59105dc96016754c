"""Scatter, and work within groups, against NumPy."""

import math

import numpy as np
import pytest
import support
from hypothesis import given
from hypothesis import strategies as st
from support import same

import kvtool

rows = st.integers(0, 60)
row_shapes = st.sampled_from([(), (3,), (2, 2)])


def drawn_keys(count):
    return support.values(count, np.int64, 7) % 6 * 2


def by_group(keys, values, compute, dtype):
    """`compute` gives a row for each row of a group."""
    result = np.zeros(values.shape, dtype)
    for key in np.unique(keys):
        result[keys == key] = compute(values[keys == key])
    return result


@given(rows, support.number_types, st.sampled_from(list(support.OPERATIONS)), row_shapes)
def test_dense_reduce(lib, count, dtype, op, row_shape):
    keys, values = drawn_keys(count), support.values((count, *row_shape), dtype)
    present, results = kvtool.reduce(keys, values, op)
    expected = np.full((12, *row_shape), -1 if op.startswith("arg") else 0, results.dtype)
    expected[present] = results
    given = lib.put(keys), lib.put(values), op
    same(lib.get(kvtool.dense_reduce(*given)), expected[: keys.max(initial=-1) + 1])
    same(lib.get(kvtool.dense_reduce(*given, 12)), expected)
    cut = kvtool.dense_reduce(*given, min=2, drop_outside=True, size=5)
    cut.check()
    same(lib.get(cut.values), expected[2:7])


@pytest.mark.parametrize(
    ("width", "dtype"), [(7, "f4"), (8, "f4"), (12, "i8"), (17, "f2"), (333, "u1"), (520, "f4")]
)
def test_expand_gives_wide_rows_to_each_member(lib, width, dtype):
    keys = np.random.default_rng(1).zipf(1.3, 1001) % 97
    distinct, inverse = np.unique(keys, return_inverse=True)
    values = (np.arange(len(distinct) * width) % 251).astype(dtype).reshape(-1, width)
    same(lib.get(kvtool.group_by(lib.put(keys)).expand(lib.put(values))), values[inverse])


def test_a_key_with_no_bin(lib):
    keys = lib.put(np.array([0, 3]))
    with pytest.raises(kvtool.KeyOutOfRange, match="key 3"):
        kvtool.dense_reduce(keys, keys, bins=3)
    with pytest.raises(kvtool.KeyOutOfRange, match="key 3"):
        kvtool.dense_reduce(keys, keys, "max", size=3).check()


@pytest.mark.parametrize("dtype", [np.float32, "float16"])
def test_a_sum_in_another_type_is_rounded_once(lib, dtype):
    # Rounded to float32 first, the float16 sum would fall on a tie, and so go down.
    step = np.finfo(dtype).eps.item()
    keys, values = lib.put(np.zeros(3, np.int64)), lib.put(np.array([1, step / 2, 2.0**-50]))
    g = kvtool.group_by(keys)
    for result in (
        kvtool.reduce(keys, values, dtype=dtype).values,
        kvtool.dense_reduce(keys, values, dtype=dtype),
        kvtool.dense_histogram(keys, values, dtype=dtype),
        g.sum(values, dtype=dtype),
        g.mean(values * 3, dtype=dtype),
        g.cumsum(values, dtype=dtype)[2:],
    ):
        same(lib.get(result), np.array([1 + step], dtype))


def test_types_that_a_result_cannot_have(lib):
    keys, values = lib.put(np.array([1, 1])), lib.put(np.array([100, 100]))
    same(lib.get(kvtool.reduce(keys, values, dtype=np.uint8).values), np.uint8([200]))
    with pytest.raises(kvtool.Overflow):
        kvtool.group_by(keys).sum(values, dtype=np.int8)
    for op, dtype in (("max", "float32"), ("sum", "complex64"), ("sum", "large")):
        with pytest.raises(kvtool.Error, match="type"):
            kvtool.reduce(keys, values, op, dtype=dtype)


def test_an_extreme_s_row_is_the_first_or_the_first_nan(lib):
    g = kvtool.group_by(lib.put(np.array([1, 0, 0, 1, 1, 0])))
    values = lib.put(np.array([1, 5, 5, np.nan, np.nan, 2]))
    assert (lib.get(g.argmax(values)).tolist(), lib.get(g.argmin(values)).tolist()) == ([1, 3], [5, 3])


@given(rows, row_shapes, st.sampled_from([0, 0.1, 0.5, 0.95, 1, [0.25, 0.75]]))
def test_quantile(lib, count, row_shape, q):
    keys, values = drawn_keys(count + 1), support.values((count + 1, *row_shape))
    expected = np.stack([np.quantile(values[keys == key], q, axis=0) for key in np.unique(keys)], np.ndim(q))
    actual = lib.get(kvtool.group_by(lib.put(keys)).quantile(lib.put(values), q))
    np.testing.assert_allclose(actual, expected, rtol=1e-14, strict=True)


@pytest.mark.parametrize("q", [-0.1, 95, np.nan, "a", [], [[0.5]]])
def test_a_share_outside_0_to_1(q):
    with pytest.raises(kvtool.Error, match="q: "):
        kvtool.group_by([1]).quantile([1], q)


@given(rows, st.sampled_from(["i1", "u8", "f4"]), st.booleans())
def test_rank(lib, count, dtype, descending):
    keys, by = drawn_keys(count), (support.values(count, np.int8) % 4).astype(dtype)
    g, sign = kvtool.group_by(lib.put(keys)), -1.0 if descending else 1.0
    same(lib.get(g.rank()), by_group(keys, keys, lambda group: np.arange(len(group)), np.int64))
    expected = by_group(keys, by, lambda group: (sign * group).argsort(kind="stable").argsort(), np.int64)
    same(lib.get(g.rank(lib.put(by), descending)), expected)


@given(rows, support.number_types, row_shapes)
def test_cumsum(lib, count, dtype, row_shape):
    keys, values = drawn_keys(count), support.values((count, *row_shape), dtype)

    def running(group):
        return [np.apply_along_axis(math.fsum, 0, group[: i + 1]) for i in range(len(group))]

    expected = by_group(keys, values, running, support.result_type("sum", dtype))
    same(lib.get(kvtool.group_by(lib.put(keys)).cumsum(lib.put(values))), expected)


@given(rows, st.sampled_from(["i2", "f2", "f4", "f8"]), row_shapes)
def test_softmax(lib, count, dtype, row_shape):
    keys, values = drawn_keys(count), (support.values((count, *row_shape), np.int8) % 8).astype(dtype) + 1000

    def shares(group):
        powers = np.exp(group.astype(float) - 1000)
        return powers / powers.sum(0)

    expected = by_group(keys, values, shares, "f8" if dtype == "i2" else dtype)
    actual = lib.get(kvtool.group_by(lib.put(keys)).softmax(lib.put(values)))
    np.testing.assert_allclose(actual, expected, rtol=8 * np.finfo(expected.dtype).eps, strict=True)


@given(support.keys())
def test_first_seen(lib, keys):
    distinct, first_rows, inverse, counts = np.unique(keys, True, True, True)
    order = first_rows.argsort()
    found = kvtool.unique(lib.put(keys), counts=True, inverse=True, first_rows=True, first_seen=True)
    expected = distinct[order], counts[order], order.argsort()[inverse], first_rows[order]
    for actual, wanted in zip(found, expected, strict=True):
        same(lib.get(actual), wanted)
    cut = kvtool.unique(lib.put(keys), first_seen=True, size=2).keys
    same(lib.get(cut)[: len(order)], distinct[order][:2])


def test_strings_and_times_as_values():
    keys, words = [0, 0, 0, 2, 2], ["b", "c", "a", "é", "z"]
    g = kvtool.group_by(keys)
    assert (g.min(words), g.max(words), g.last(words)) == (["a", "z"], ["c", "é"], ["a", "z"])
    assert (g.distinct(words).tolist(), g.rank(words).tolist()) == ([3, 2], [1, 2, 0, 1, 0])
    times = np.array([4, -9, 7, 1, "NaT"], "M8[s]")
    assert (g.argmax(times).tolist(), g.rank(times).tolist()) == ([2, 4], [1, 0, 2, 0, 1])
    for op, extreme in (("min", -9), ("max", 7)):
        expected = np.array([extreme, "NaT"], "M8[s]")
        same(g.reduce(times, op), expected)
        same(kvtool.reduce(keys, times, op, size=3).values, np.append(expected, np.zeros(1, "M8[s]")))
        same(kvtool.dense_reduce(keys, times, op), np.insert(expected, 1, 0))
        batches = kvtool.Accumulator(op)
        batches.add(keys, times)
        same(batches.finish().values, expected)


@pytest.mark.parametrize("first", [1700000000000000001, -(2**63), 2**64 - 3])
def test_the_deviation_of_large_integers(lib, first):
    values = lib.put(np.array([first, first + 1, first + 2], np.uint64 if first > 2**63 else np.int64))
    keys = lib.put(np.zeros(3, np.int64))
    for result in (kvtool.reduce(keys, values, "stddev").values, kvtool.group_by(keys).stddev(values)):
        assert lib.get(result).tolist() == [1]
