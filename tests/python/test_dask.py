import os

import numpy as np
import pytest
import support
from support import same

import kvtool

dask, da = pytest.importorskip("dask"), pytest.importorskip("dask.array")
pytest.importorskip("kvtool.dask")

KEYS = np.random.default_rng(1).integers(300, size=5000) * 2**50
VALUES = support.values(len(KEYS))


@pytest.mark.parametrize("op", ["count", "sum", "min", "max", "mean"])
def test_arrays_give_the_bits_of_one_call(op):
    keys, values = da.from_array(KEYS, 70), da.from_array(VALUES, 999)
    table = kvtool.dask.reduce((keys, keys % 3), values, op).compute()
    expected = kvtool.reduce((KEYS, KEYS % 3), VALUES, op)
    for actual, wanted in zip((*table.keys, table.values), (*expected.keys, expected.values), strict=True):
        same(actual, wanted)


def test_only_the_last_total_is_rounded_to_a_dtype():
    table = kvtool.dask.reduce(da.from_array(KEYS, 70), da.from_array(VALUES, 70), dtype="float32").compute()
    same(table.values, kvtool.reduce(KEYS, VALUES, dtype="float32").values)


def test_unknown_lengths_and_empty_partitions():
    keys = da.from_array(np.sort(KEYS), 1000)
    for least in (200 * 2**50, 2**62):
        counted = kvtool.dask.histogram(keys[keys > least]).compute()
        expected = kvtool.histogram(KEYS[KEYS > least])
        same(counted.keys, expected.keys)
        same(counted.counts, expected.counts)


def test_series_and_frames_with_holes():
    pd, dd = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame(
        {"shop": ["b", None, "a", "b"] * 5, "day": [1, 2] * 10, "amount": [1, 2, np.nan, 4] * 5}
    )
    parts = dd.from_pandas(frame, npartitions=3)
    shops, totals = kvtool.dask.reduce(parts.shop, parts.amount).compute()
    assert (shops[:2].tolist(), shops.isna().tolist()) == (["a", "b"], [False, False, True])
    same(totals, np.array([np.nan, 25, 10]))
    assert kvtool.dask.histogram(parts[["shop", "day"]]).compute().counts.tolist() == [5] * 4
    with pytest.raises(kvtool.InvalidArgument, match="different indexes"):
        kvtool.dask.reduce(parts.day, parts.amount.map_partitions(lambda part: part[::-1])).compute()


def test_arguments_that_are_refused():
    keys = da.from_array(KEYS, 1000)
    for arguments, words in [
        ((keys, keys, "median"), "op: "),
        ((KEYS, keys), "keys: .*Dask"),
        ((keys, keys[:, None]), "values: .*one dimension"),
        ((keys, keys[:2000]), "same partitions"),
    ]:
        with pytest.raises(kvtool.Error, match=words):
            kvtool.dask.reduce(*arguments)


def test_a_worker_that_stops_changes_no_bit(tmp_path):
    distributed = pytest.importorskip("distributed")

    def stop_once(block, block_id=None):
        if block_id == (12,) and not (tmp_path / "stopped").exists():
            (tmp_path / "stopped").touch()
            os._exit(1)
        return block

    values = da.from_array(VALUES, 250).map_blocks(stop_once, meta=VALUES[:0])
    job = kvtool.dask.reduce(da.from_array(KEYS, 250), values, "mean")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": None,
        "local_directory": tmp_path,
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster):
        table = job.compute()
    assert (tmp_path / "stopped").exists()
    same(table.values, kvtool.reduce(KEYS, VALUES, "mean").values)
