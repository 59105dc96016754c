"""The columns and frames of pandas and Polars."""

import pickle

import numpy as np
import pytest

import kvtool

pd = pytest.importorskip("pandas")
B = 2**53


def elements(array):
    return [None if pd.isna(each) else each for each in array]


@pytest.mark.parametrize("dtype", ["Int64", "UInt64", "int64[pyarrow]", "category"])
def test_a_null_merges_no_ids(dtype):
    ids = pd.Series([B, B + 1, None], dtype="Int64").astype(dtype)
    for given in (ids, ids.array, pd.Index(ids)):
        assert elements(kvtool.histogram(given).keys) == [B, B + 1, None]
        assert elements(kvtool.reduce([1, 2, 3], given).values) == [B, B + 1, None]
        assert kvtool.isin(given, np.uint64([B + 1]) if dtype == "UInt64" else [B + 1]).tolist() == [
            False,
            True,
            False,
        ]
        with pytest.raises(kvtool.InvalidArgument, match="row 3 is null"):
            kvtool.numpy.unique(given)


TIMES = pd.to_datetime(["2020-01-03", "2020-01-01", None, "2020-01-03"])
PANDAS_COLUMNS = {
    **{name: pd.Series([3, 1, None, 3], dtype=name) for name in ("Int8", "UInt64", "Float32", "float32")},
    **{
        name: pd.Series(["c", "a", None, "c"], dtype=name)
        for name in ("object", "str", "string[python]", "string[pyarrow]", "category")
    },
    "bytes": pd.Series([b"c", b"a", np.nan, b"c"]),
    "boolean": pd.Series([True, False, None, True], dtype="boolean"),
    "arrow": pd.Series([3, 1, None, 3], dtype="double[pyarrow]"),
    "times": pd.Series(TIMES),
    "durations": pd.Series(TIMES - TIMES[0]),
    "zoned": pd.Series(TIMES.tz_localize("Asia/Tokyo")),
    "periods": pd.Series(TIMES.to_period("D")),
    "time categories": pd.Series(TIMES).astype("category"),
    "unsorted categories": pd.Series(["c", "a", None, "c"], dtype=pd.CategoricalDtype(["c", "x", "a"])),
    "ordered": pd.Series(["a", "c", None, "a"], dtype=pd.CategoricalDtype(["c", "x", "a"], ordered=True)),
    "intervals": pd.cut(pd.Series([20, 3, None, 11]), [2, 10, 50]),
}


@pytest.mark.parametrize("name", PANDAS_COLUMNS)
def test_pandas_keys_come_back_in_their_own_type(name):
    keys = PANDAS_COLUMNS[name]
    distinct, counts = kvtool.histogram(keys)
    assert isinstance(distinct, np.ndarray) == isinstance(keys.dtype, np.dtype)
    assert distinct.dtype == keys.dtype
    assert (elements(distinct), counts.tolist()) == ([keys[1], keys[0], None], [1, 2, 1])
    assert elements(kvtool.expand(pd.Series(distinct, dtype=keys.dtype), counts)[:3]) == [
        keys[1],
        keys[0],
        keys[0],
    ]
    assert kvtool.isin(keys, keys[1:3]).tolist() == [False, True, False, False]
    assert elements(kvtool.reduce([0, 0, 1, 2], keys, "max").values) == [keys[0], None, keys[0]]
    assert kvtool.histogram(keys[:0]).keys.dtype == keys.dtype
    assert kvtool.histogram(keys[2:3]).counts.tolist() == [1]


def test_polars_keys_come_back_in_their_own_type():
    pl = pytest.importorskip("polars")
    words, numbers = pl.Series(["c", "a", None, "c"]), pl.Series([3, 0, None, 3])
    number_types = [pl.UInt8, pl.Int128, pl.Float32, pl.Boolean, pl.Decimal(9, 2), pl.Date, pl.Time]
    for keys in (
        *(words.cast(type) for type in (pl.String, pl.Binary, pl.Categorical)),
        words.cast(pl.Categorical(pl.Categories("few"))),
        words.replace({"a": "z"}).cast(pl.Enum(["z", "x", "c"])),
        *(numbers.cast(type) for type in (*number_types, pl.Duration("ms"), pl.Datetime("us", "Asia/Tokyo"))),
    ):
        distinct, counts = kvtool.histogram(keys)
        assert distinct.dtype == keys.dtype
        assert (distinct.to_list(), counts.to_list()) == ([keys[1], keys[0], None], [1, 2, 1])
        assert kvtool.isin(keys, keys[1:3]).to_list() == [False, True, False, False]
        assert kvtool.unique(pl.DataFrame({"a": keys, "b": numbers})).keys[0].equals(distinct)
        assert kvtool.histogram(keys[:0]).keys.dtype == keys.dtype


def test_categories_meet_others_by_value():
    sizes = pd.Series(["L", "S"], dtype=pd.CategoricalDtype(["S", "M", "L"], ordered=True))
    for other in (["XL", "S"], pd.Series(["XL", "S"], dtype="category")):
        assert [rows.tolist() for rows in kvtool.join(sizes, other, "outer")] == [[0, 1, -1], [-1, 1, 0]]
        assert kvtool.isin(other, sizes).tolist() == [False, True]
        assert elements(kvtool.diff(sizes, [1, 2], other, [1, 1]).keys) == ["L", "S", "XL"]
    assert elements(kvtool.diff(sizes, [1, 2], ["M"], [1]).keys) == ["S", "M", "L"]
    table = kvtool.SortedMap(sizes, [1, 2])
    table.insert_or_assign(["M"], [3])
    assert (elements(table.keys), table.find(["XL", "L"]).values.tolist()) == (["S", "M", "L"], [0, 1])
    assert table.number(["XL", "S"]).tolist() == [3, 2]
    assert (table.erase(sizes), table.find(["M"]).values.tolist()) == (2, [3])
    counts = kvtool.Accumulator()
    counts.add(sizes)
    with pytest.raises(kvtool.UnsupportedType, match="ordered categories"):
        counts.add(sizes.cat.reorder_categories(["L", "M", "S"]))
    assert elements(pickle.loads(pickle.dumps(counts)).finish().keys) == ["S", "L"]


def test_a_nan_is_missing_only_in_pandas():
    values = np.array([1, np.nan, np.nan])
    assert elements(kvtool.reduce([1, 1, 2], values).values) == [None, None]
    g, series = kvtool.group_by([1, 1, 2]), pd.Series(values)
    assert (elements(g.sum(series)), elements(g.argmax(series))) == ([1, None], [0, None])
    assert elements(g.softmax(series)) == [1, None, None]
    assert elements(kvtool.dense_reduce([0, 0, 2], series)) == [1, 0, None]
    assert elements(kvtool.diff([1], [1], pd.array([None, 1]), pd.array([2, None])).values) == [None, -2]
    with pytest.raises(kvtool.InvalidArgument, match="no number"):
        kvtool.SortedMap().number(series)


def test_a_frame_is_a_stream():
    totals, frame = kvtool.Accumulator("sum"), pd.DataFrame({"k": ["b", "a"], "v": [1, 2]})
    totals.add_stream(frame)
    totals.add_stream(frame[["v", "k"]], "k", "v")
    assert [part.tolist() for part in totals.finish()] == [["a", "b"], [4, 2]]
    with pytest.raises(kvtool.InvalidArgument, match="stream: .*one column named 'w'"):
        totals.add_stream(frame, "k", "w")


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
        lambda k, v: kvtool.dense_reduce(k, v),
        lambda k, v: kvtool.group_by(k).rank(v),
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
        assert kvtool.numpy.unique(keys).tolist() == distinct.tolist()
        assert kvtool.lookup([1], keys[:1], [2], default=keys[1]).values[0] == keys[1]
    paris = times.dt.tz_localize("Europe/Paris")
    assert kvtool.lookup(paris, np.arange(3), paris.dt.tz_convert("UTC")).values.tolist() == [0, 1, 0]
    for a, b in ((paris, times), (times.dt.to_period("D"), times.dt.to_period("M"))):
        with pytest.raises(kvtool.UnsupportedType, match="give both one type"):
            kvtool.lookup(a, np.arange(3), b)


@pytest.mark.parametrize("dtype", ["float32", "Int64"])
def test_each_column_of_a_frame_passes_over_its_own_missing_cells(dtype):
    keys = np.array([2, 0, 2, 0, 3])
    frame = pd.DataFrame({"a": [1, None, 4, None, 5], "b": [None, 2, 8, 3, 7], "c": range(5)}, dtype=dtype)
    groups = kvtool.group_by(keys)
    calls = [groups.cumsum, groups.softmax, lambda values: groups.quantile(values, 0.25)]
    for op in ("sum", "mean", "max", "count", "first", "median", "argmin"):
        calls += [
            lambda values, op=op: kvtool.reduce(keys, values, op).values,
            lambda values, op=op: kvtool.reduce(keys, values, op, size=4).values[:3],
            lambda values, op=op: kvtool.dense_reduce(keys, values, op),
            lambda values, op=op: groups.reduce(values, op),
        ]
    for call in calls:
        together = call(frame)
        for i, name in enumerate(frame):
            assert elements(together[:, i]) == elements(call(frame[name]))
    assert [elements(row) for row in kvtool.reduce(keys, frame).values] == [
        [None, 5, 4],
        [5, 8, 2],
        [5, 7, 4],
    ]
    with pytest.raises(kvtool.InvalidArgument, match="one by one"):
        kvtool.diff(keys, frame, keys, frame)
