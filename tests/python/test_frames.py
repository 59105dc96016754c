"""The columns and frames of pandas and Polars."""

import numpy as np
import pytest

import kvtool

pd = pytest.importorskip("pandas")
B = 2**53


@pytest.mark.parametrize("dtype", ["Int64", "UInt64", "int64[pyarrow]", "category", "Sparse[object]"])
def test_a_null_merges_no_ids(dtype):
    ids = pd.Series([B, B + 1, None], dtype=object).astype(dtype)
    for call in (kvtool.histogram, kvtool.numpy.unique, lambda v: kvtool.reduce([1, 2, 3], v)):
        for given in (ids, ids.array, pd.Index(ids)):
            with pytest.raises(kvtool.InvalidArgument, match=r"row 3 \(index 2\) is null"):
                call(given)
    if "Sparse" not in dtype:
        assert kvtool.histogram(ids[:2]).keys.tolist() == [B, B + 1]


def test_a_frame_s_columns_keep_their_types():
    frame = pd.DataFrame({"id": [B, B + 1], "w": [0.5, 0.5]})
    for keys in (frame, frame.set_index(["id", "w"]).index):
        ids, weights = kvtool.histogram(keys).keys
        assert (ids.tolist(), weights.tolist()) == ([B, B + 1], [0.5, 0.5])
    assert kvtool.reduce([1], frame[:1]).values.tolist() == [[B, 0.5]]
    for call in (lambda: kvtool.reduce([1, 2], frame), lambda: kvtool.numpy.unique(frame, axis=0)):
        with pytest.raises(kvtool.UnsupportedType, match="float64 cannot hold"):
            call()


@pytest.mark.parametrize(
    "call",
    [
        lambda k, v: kvtool.reduce(k, v),
        lambda k, v: kvtool.reduce((k.array, k), v.to_frame()),
        lambda k, v: kvtool.unique((k.array, k, v)),
        lambda k, v: kvtool.group_by(k.to_frame()).sum(v),
        lambda k, v: kvtool.diff(k, k, k, v),
        lambda k, v: kvtool.expand(k, v),
        lambda k, v: kvtool.lookup(k, v, k),
        lambda k, v: kvtool.dense_histogram(k, v),
        lambda k, v: kvtool.binned_histogram(k, 2, (0, 9), v),
        lambda k, v: kvtool.SortedMap(k, v),
        lambda k, v: kvtool.Accumulator("sum").add(k, v),
        lambda k, v: kvtool.numpy.bincount(k, v),
        lambda k, v: kvtool.numpy.histogram(k, weights=v),
        lambda k, v: kvtool.numpy.repeat(k, v),
    ],
)
def test_rows_with_other_labels_are_not_paired(call):
    frame = pd.DataFrame({"k": [1, 2, 1], "v": [3, 2, 1]})
    call(frame.k, frame.v)
    with pytest.raises(kvtool.InvalidArgument, match="different indexes"):
        call(frame.k, frame.v.sort_values())


def test_zoned_times_and_periods():
    times = pd.Series(pd.to_datetime(["2020-01-02", "2020-01-01", "2020-01-02"]))
    for keys in (times.dt.tz_localize("Europe/Paris"), times.dt.to_period("D")):
        distinct, counts = kvtool.histogram(keys)
        assert distinct.dtype == keys.dtype
        assert (distinct.tolist(), counts.tolist()) == ([keys[1], keys[0]], [1, 2])
    paris = times.dt.tz_localize("Europe/Paris")
    assert kvtool.lookup(paris, np.arange(3), paris.dt.tz_convert("UTC")).values.tolist() == [0, 1, 0]
    for a, b in ((paris, times), (times.dt.to_period("D"), times.dt.to_period("M"))):
        with pytest.raises(kvtool.UnsupportedType, match="give both one type"):
            kvtool.lookup(a, np.arange(3), b)
