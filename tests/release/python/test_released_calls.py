"""Each call in the manual of release 0.1.0. A later release must pass this file unchanged."""

import numpy as np
import pytest

import kvtool

SHOPS = np.array([7, 3, 7, 7])
SALES = np.array([1.5, 2.0, 4.0, 0.5], np.float32)
REDUCED = {
    "sum": np.array([2.0, 6]),
    "min": np.float32([2, 0.5]),
    "max": np.float32([2, 4]),
    "mean": np.array([2.0, 2]),
    "count": np.array([1, 3]),
    "first": np.float32([2, 1.5]),
    "last": np.float32([2, 0.5]),
    "stddev": np.array([np.nan, 3.25**0.5]),
    "median": np.array([2, 1.5]),
    "distinct": np.array([1, 3]),
}


def lists(result):
    return [None if part is None else part.tolist() for part in result]


def test_counting():
    found = kvtool.unique(keys=SHOPS, counts=True, inverse=True, first_rows=True)
    assert isinstance(found, kvtool.Unique) and found._fields == ("keys", "counts", "inverse", "first_rows")
    assert lists(found) == [[3, 7], [1, 3], [1, 0, 1, 1], [1, 0]] and found.size == 2
    assert lists(kvtool.unique(SHOPS)) == [[3, 7], None, None, None]
    counted = kvtool.histogram(keys=SHOPS)
    assert isinstance(counted, kvtool.Histogram) and lists((counted.keys, counted.counts)) == [[3, 7], [1, 3]]
    assert lists(kvtool.top(keys=SHOPS, n=1)) == [[7], [3]]
    assert kvtool.expand(values=counted.keys, counts=counted.counts).tolist() == [3, 7, 7, 7]


@pytest.mark.parametrize("op", REDUCED)
def test_reductions(op):
    table = kvtool.reduce(keys=SHOPS, values=SALES, op=op)
    assert isinstance(table, kvtool.Table) and table.keys.tolist() == [3, 7]
    np.testing.assert_array_equal(table.values, REDUCED[op], strict=True)
    rows = kvtool.reduce(SHOPS, np.stack([SALES, SALES], 1), op).values
    np.testing.assert_array_equal(rows[:, 1], REDUCED[op], strict=True)
    if op != "count":
        np.testing.assert_array_equal(getattr(kvtool.group_by(SHOPS), op)(SALES), REDUCED[op], strict=True)


def test_group_by():
    g = kvtool.group_by(keys=SHOPS)
    assert isinstance(g, kvtool.GroupBy)
    assert lists((g.keys, g.counts, g.inverse)) == [[3, 7], [1, 3], [1, 0, 1, 1]]
    assert lists((g.first_rows, g.offsets, g.order)) == [[1, 0], [0, 1, 4], [1, 0, 2, 3]]
    assert (SALES - g.expand(g.mean(SALES))).tolist() == [-0.5, 0.0, 2.0, -1.5]


def test_diff_and_lookup():
    sides = {"a_keys": [1, 2], "a_values": [10, 20], "b_keys": np.int8([2, 3]), "b_values": [5, 7]}
    assert lists(kvtool.diff(**sides)) == [[1, 2, 3], [10, 15, -7]]
    assert lists(kvtool.diff(**sides, join="inner")) == [[2], [15]]
    assert lists(kvtool.diff(**sides, join="left")) == [[1, 2], [10, 15]]
    answer = kvtool.lookup(keys=SHOPS, values=SALES, queries=[7, 5])
    assert isinstance(answer, kvtool.Lookup) and lists((answer.values, answer.found)) == [[1.5, 0], [1, 0]]


def test_bins():
    assert kvtool.dense_histogram(SHOPS).tolist() == [0, 0, 0, 1, 0, 0, 0, 3]
    assert kvtool.dense_histogram(keys=SHOPS, weights=SALES, min=6, bins=2, drop_outside=True).tolist() == [
        0,
        6,
    ]
    assert kvtool.binned_histogram(SHOPS, 2, (3, 7)).tolist() == [1, 3]
    totals = kvtool.binned_histogram(values=SHOPS, bins=1, range=(0, 4), weights=SALES, drop_outside=True)
    assert totals.tolist() == [2]


def test_fixed_sizes():
    found = kvtool.unique(SHOPS, inverse=True, size=3)
    found.check()
    assert found.keys.tolist() == [3, 7, 0] and found.size.ndim == 0 and found.size == 2
    assert lists(kvtool.reduce(SHOPS, SALES, size=3)) == [[3, 7, 0], [2, 6, 0]]
    assert lists(kvtool.diff([1], [5], [2], [1], size=3)) == [[1, 2, 0], [5, -1, 0]]
    assert lists(kvtool.lookup(SHOPS, SALES, [3], size=2)) == [[2, 0], [True, False]]
    assert kvtool.dense_histogram([1], size=3).values.tolist() == [0, 1, 0]
    rows = kvtool.expand([4], [2], size=3)
    assert isinstance(rows, kvtool.Padded) and rows.values.tolist() == [4, 4, 0]
    cut = kvtool.histogram(SHOPS, size=1)
    assert lists(cut) == [[3], [1]]
    with pytest.raises(kvtool.InvalidArgument):
        cut.check()


def test_sorted_map():
    table = kvtool.SortedMap(keys=[7, 3, 7], values=[1, 2, 3])
    table.insert_or_assign([5], [50])
    table.insert_or_reduce([5, 9], [1, 90])
    table.insert_or_reduce([9], [99], op="max")
    assert table.erase([3, 4]) == 1 and len(table) == 3
    assert lists((table.keys, table.values)) == [[5, 7, 9], [51, 3, 99]]
    assert lists(table.find([7, 8])) == [[3, 0], [True, False]]
    assert table.contains([8, 9]).tolist() == [False, True]


def test_forms_of_keys():
    assert kvtool.unique(np.array([[2, 1], [1, 9], [2, 1]])).keys.tolist() == [[1, 9], [2, 1]]
    names, numbers = kvtool.unique((["b", "a", "b"], [1, 2, 1])).keys
    assert (names, numbers.tolist()) == (["a", "b"], [2, 1])
    assert kvtool.unique([b"b", b"a"]).keys == [b"a", b"b"]
    times = np.array(["NaT", "2020-01-02"], "M8[D]")
    np.testing.assert_array_equal(kvtool.unique(times).keys, times[::-1], strict=True)
    np.testing.assert_array_equal(kvtool.reduce([1, 1], times, "last").values, times[1:], strict=True)


def test_accumulator(tmp_path):
    first, second = (kvtool.Accumulator("sum", memory_limit="1M", temp_directory=tmp_path) for _ in range(2))
    first.add(keys=SHOPS, values=SALES)
    second.add(SHOPS, SALES)
    first.merge(second)
    batches = []
    first.finish_into(batches.append)
    assert [lists(batch) for batch in batches] == [[[3, 7], [4, 12]]] and first.finish().size == 0


def test_arrow_polars_and_pandas():
    pa, polars, pandas = map(pytest.importorskip, ("pyarrow", "polars", "pandas"))
    table = pa.table({"shop": ["b", "a", "b"], "amount": [1, 2, 3]})
    assert [part.to_pylist() for part in kvtool.unique(table).keys] == [["a", "b", "b"], [2, 1, 3]]
    assert kvtool.unique(table["shop"].dictionary_encode()).keys.to_pylist() == ["a", "b"]
    totals = kvtool.Accumulator("sum")
    totals.add_stream(stream=table.to_reader(), key="shop", value="amount")
    assert [part.to_pylist() for part in totals.finish()] == [["a", "b"], [2, 4]]
    assert kvtool.histogram(polars.Series(SHOPS)).counts.to_list() == [1, 3]
    frame = table.to_pandas()
    assert lists(kvtool.reduce(frame.shop, frame.amount)) == [["a", "b"], [2, 4]]
    assert type(kvtool.unique(frame.amount).keys) is np.ndarray

    class Producer:
        __arrow_c_array__ = staticmethod(pa.array([2, 1]).__arrow_c_array__)

    keys = kvtool.unique(Producer()).keys
    assert isinstance(keys, kvtool.ArrowArray) and pa.array(keys).to_pylist() == [1, 2]


def test_drop_ins_for_numpy():
    for name in ("unique_counts", "unique_inverse", "unique_all", "histogram"):
        assert lists(getattr(kvtool.numpy, name)(SHOPS)) == lists(getattr(np, name)(SHOPS))
    assert kvtool.numpy.unique(SHOPS).tolist() == kvtool.numpy.unique_values(SHOPS).tolist() == [3, 7]
    assert kvtool.numpy.bincount([1], [2], minlength=3).tolist() == [0, 2, 0]
    assert kvtool.numpy.repeat([4, 5], [2, 1]).tolist() == [4, 4, 5]


def test_errors():
    for error, builtin, call in [
        (kvtool.InvalidArgument, ValueError, lambda: kvtool.reduce([1], [1, 2])),
        (kvtool.UnsupportedType, TypeError, lambda: kvtool.unique([1j])),
        (kvtool.NegativeCount, ValueError, lambda: kvtool.expand([1], [-1])),
        (kvtool.KeyOutOfRange, ValueError, lambda: kvtool.dense_histogram([-1])),
        (kvtool.TooManyBins, ValueError, lambda: kvtool.dense_histogram([2**40])),
        (kvtool.Overflow, OverflowError, lambda: kvtool.reduce([1, 1], [2**62, 2**62])),
        (kvtool.OutOfMemory, MemoryError, lambda: kvtool.expand([1], [2**59])),
    ]:
        assert issubclass(error, builtin) and issubclass(error, kvtool.Error)
        with pytest.raises(error):
            call()
    assert issubclass(kvtool.DeviceError, RuntimeError) and issubclass(kvtool.IoError, OSError)
    assert isinstance(kvtool.built_with_cuda(), bool) and isinstance(kvtool.__version__, str)


def test_pytorch():
    torch = pytest.importorskip("torch")

    @torch.compile(fullgraph=True, backend="aot_eager")
    def centroids(cells, points):
        return kvtool.group_by(cells).mean(points).float()

    cells, points = torch.tensor([7, 3, 7]), torch.tensor([1.0, 2, 3], requires_grad=True)
    assert centroids(cells, points).tolist() == [2, 2]
    for result, gradient in [
        (centroids(cells, points), [0.5, 1, 0.5]),
        (kvtool.reduce(cells, points).values, [1, 1, 1]),
        (kvtool.expand(points, cells), [7, 3, 7]),
    ]:
        assert torch.autograd.grad(result.sum(), points)[0].tolist() == gradient
    assert lists(torch.ops.kvtool.unique([cells], True, False, False, None)) == [[3, 7], [1, 2]]
    assert lists(torch.ops.kvtool.reduce([cells], points.detach(), "max", None)) == [[3, 7], [2, 3]]
