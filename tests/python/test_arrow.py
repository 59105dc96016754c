import datetime
from decimal import Decimal

import numpy as np
import pytest

import kvtool

pa = pytest.importorskip("pyarrow")
WORDS = ["pear", "", "a string of more than twelve bytes", "pear", "é", ""]


def layouts(elements, type):
    whole = pa.array(elements, type)
    yield whole
    yield pa.array([None, None, None, *elements, None], type)[3:-1]
    yield pa.chunked_array([whole[:1], whole[1:1], whole[1:]])


@pytest.mark.parametrize(
    ("elements", "type"),
    [
        *[(WORDS, type) for type in (pa.string(), pa.large_string(), pa.string_view())],
        *[([word.encode() for word in WORDS], type) for type in (pa.binary(), pa.large_binary())],
        *[([3, 1, 3, 2], type) for type in (pa.int8(), pa.uint16(), pa.int64(), pa.float32(), pa.float16())],
        ([True, False] * 6 + [True], pa.bool_()),
        ([datetime.date(2020, 1, day) for day in (9, 1, 9)], pa.date32()),
        ([5, -5, 5], pa.timestamp("ms", "UTC")),
        ([b"b\0", b"a\xff", b"b\0"], pa.binary(2)),
        *[
            ([Decimal(each) for each in ("2.56", "-0.01", "0", "-300", "2.56", "2.55")], type(9, 2))
            for type in (pa.decimal32, pa.decimal128, pa.decimal256)
        ],
        ([], pa.string()),
    ],
)
def test_keys_of_each_type_and_layout(elements, type):
    plain = pa.array(elements, type).to_pylist()
    for keys in layouts(elements, type):
        distinct, counts = kvtool.histogram(keys)
        distinct.validate(full=True)
        assert distinct.type == (pa.large_string() if type == pa.string_view() else type)
        assert distinct.to_pylist() == sorted(set(plain))
        assert counts.to_pylist() == [plain.count(key) for key in distinct.to_pylist()]
        assert kvtool.expand(distinct, counts).to_pylist() == sorted(plain)


def test_dictionaries_and_tables():
    assert kvtool.unique(pa.array(WORDS).dictionary_encode()[1:]).keys.to_pylist() == sorted(set(WORDS))
    table = pa.table({"name": ["b", "a", "b", "b"], "n": [2, 1, 1, 2]})
    for keys in (table, table.to_batches()[0], pa.concat_tables([table, table]).slice(3, 4)):
        (names, numbers), counts = kvtool.histogram(keys)
        assert [part.to_pylist() for part in (names, numbers, counts)] == [
            ["a", "b", "b"],
            [1, 1, 2],
            [1, 1, 2],
        ]


@pytest.mark.parametrize("type", [pa.int8(), pa.bool_(), pa.string_view(), pa.string(), pa.decimal128(5)])
def test_a_null_is_the_last_key(type):
    elements = pa.array([None, 1, 0] * 4, pa.int8()).cast(pa.string()).cast(type).to_pylist()
    for keys in layouts(elements, type):
        distinct, counts = kvtool.histogram(keys)
        distinct.validate(full=True)
        assert (distinct.to_pylist(), counts.to_pylist()) == (elements[2::-1], [4, 4, 4])


@pytest.mark.parametrize("ordered", [False, True])
def test_chunks_with_their_own_dictionaries(ordered):
    parts = [([1, 0, None, 2], ["z", "b", "z"]), ([0, 1], ["a", "b"])]
    keys = pa.chunked_array(
        [
            pa.DictionaryArray.from_arrays(pa.array(codes, pa.int8()), names, ordered=ordered)
            for codes, names in parts
        ]
    )
    distinct, counts = kvtool.histogram(keys)
    assert distinct.type == keys.type
    assert distinct.to_pylist() == (["z", "b", "a", None] if ordered else ["a", "b", "z", None])
    assert counts.to_pylist() == ([2, 2, 1, 1] if ordered else [1, 2, 2, 1])


def test_a_code_with_no_category():
    with pytest.raises(kvtool.InvalidArgument, match="no category"):
        kvtool.unique(pa.DictionaryArray.from_arrays([0, 5], ["b", "a"], safe=False))


def test_nulls_where_they_have_no_meaning():
    holes = pa.array([1, None])
    for call in (lambda: kvtool.expand([1, 2], holes), lambda: kvtool.dense_histogram(holes)):
        with pytest.raises(kvtool.Error, match="missing"):
            call()
    assert kvtool.dense_histogram(holes, drop_outside=True).to_pylist() == [0, 1]
    with pytest.raises(kvtool.InvalidArgument, match="whole row"):
        kvtool.unique(pa.array([{"a": 1}, None]))


@pytest.mark.parametrize("array", [pa.array([[1]]), pa.array([None]), pa.array([{"a": {"b": 1}}])])
def test_other_types_are_refused(array):
    with pytest.raises(kvtool.UnsupportedType, match="keys: Arrow's format"):
        kvtool.unique(array)


def test_any_producer_gets_a_result_that_any_consumer_takes():
    class Producer:
        def __arrow_c_array__(self, requested_schema=None):
            return pa.array([2, 1]).__arrow_c_array__()

    keys = kvtool.unique(Producer()).keys
    assert isinstance(keys, kvtool.ArrowArray)
    assert pa.array(keys).to_pylist() == [1, 2]
    assert len(kvtool.unique(keys).keys) == 2


def test_polars_and_pandas():
    polars, pandas = pytest.importorskip("polars"), pytest.importorskip("pandas")
    assert kvtool.unique(polars.Series(WORDS)).keys.to_list() == sorted(set(WORDS))
    assert kvtool.unique(pandas.Series(WORDS)).keys.tolist() == sorted(set(WORDS))
    assert kvtool.histogram(pandas.Series([np.nan, 1, np.nan])).counts.tolist() == [1, 2]


def test_drop_ins_take_arrow():
    keys, inverse = kvtool.numpy.unique(pa.array(WORDS), return_inverse=True)
    assert keys.take(inverse).to_pylist() == WORDS
    assert kvtool.numpy.bincount(pa.array([2, 2]), pa.array([1, 3])).to_pylist() == [0, 0, 4]
    assert kvtool.numpy.repeat(pa.array(["a", "b"]), [0, 2]).to_pylist() == ["b", "b"]
    assert kvtool.numpy.histogram(pa.array([1.0, 2, 2]), 2)[0].to_pylist() == [1, 2]


def test_an_accumulator_reads_parquet_in_batches(tmp_path):
    dataset = pytest.importorskip("pyarrow.dataset")
    rows = np.arange(5000)
    table = pa.table({"note": [None] * 5000, "shop": (rows % 3).astype(str), "day": rows % 2, "amount": rows})
    pytest.importorskip("pyarrow.parquet").write_table(table, tmp_path / "t.parquet", row_group_size=700)
    totals = kvtool.Accumulator("sum")
    totals.add_stream(dataset.dataset(tmp_path).scanner().to_reader(), ["shop", "day"], "amount")
    (shops, days), sums = totals.finish()
    expected = (
        table.group_by(["shop", "day"])
        .aggregate([("amount", "sum")])
        .sort_by([("shop", "ascending"), ("day", "ascending")])
    )
    assert [part.to_pylist() for part in (shops, days, sums)] == list(expected.to_pydict().values())

    counts = kvtool.Accumulator()
    counts.add_stream(table.select(["day"]))
    assert counts.finish().values.to_pylist() == [2500, 2500]
    with pytest.raises(kvtool.InvalidArgument, match="stream: .*one column named .price."):
        totals.add_stream(table, "shop", "price")


def test_a_stream_that_fails_is_an_error():
    def batches():
        yield pa.record_batch({"k": [1]})
        raise RuntimeError("the disk is gone")

    reader = pa.RecordBatchReader.from_batches(pa.schema({"k": pa.int64()}), batches())
    with pytest.raises(kvtool.IoError, match="the disk is gone"):
        kvtool.Accumulator().add_stream(reader)


@pytest.mark.parametrize("type", [pa.string(), pa.string_view(), pa.int8()])
def test_a_dictionary_s_unused_null_is_no_row(type):
    entries = pa.array(["7", None]).cast(type)
    keys, counts = kvtool.histogram(pa.DictionaryArray.from_arrays([0, 0, 0], entries))
    assert (keys.to_pylist(), counts.to_pylist()) == (entries[:1].to_pylist(), [3])
    keys, counts = kvtool.histogram(pa.DictionaryArray.from_arrays([0, 0, 1], entries))
    assert (keys.to_pylist(), counts.to_pylist()) == (entries.to_pylist(), [2, 1])


def test_extension_types_are_not_taken_for_their_storage():
    pandas = pytest.importorskip("pandas")
    months = pa.array(pandas.Series([pandas.Period("2020-01", "M")]))
    for keys in (months, pa.chunked_array([months]), pa.table({"a": months})):
        with pytest.raises(kvtool.UnsupportedType, match="extension type .pandas.period"):
            kvtool.unique(keys)
