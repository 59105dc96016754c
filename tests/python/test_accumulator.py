import pickle

import numpy as np
import pytest
import support
from support import same

import kvtool


@pytest.mark.parametrize("op", ["count", "sum", "min", "max", "mean"])
@pytest.mark.parametrize("key_type", ["i8", "f2", "U5", "M8[s]"])
def test_batches_spills_and_pickles_change_no_bit(op, key_type, tmp_path):
    keys = np.random.default_rng(1).integers(5000, size=20000).astype(key_type)
    amounts = support.values(len(keys), np.float16 if key_type == "f2" else np.float64)
    parts = [kvtool.Accumulator(op, memory_limit="64K", temp_directory=tmp_path) for _ in range(3)]
    for first in range(0, len(keys), 2500):
        parts[first // 2500 % 2].add(keys[first : first + 2500], amounts[first : first + 2500])
    total = kvtool.Accumulator(op)
    for part in parts:
        total.merge(pickle.loads(pickle.dumps(part)))
    parts[0].merge(parts[1])
    expected = kvtool.reduce(keys, amounts, op)
    for result in (total.finish(), parts[0].finish()):
        same(result.keys, expected.keys)
        same(result.values, expected.values)
    assert len(pickle.loads(pickle.dumps(total)).finish().keys) == 0


def test_a_sum_is_rounded_once_to_its_dtype():
    totals = kvtool.Accumulator("sum", dtype=np.float32)
    for term in (1.0, 2.0**-24, 2.0**-60):
        totals.add([7], [term])
    # A float64 in between would lie on a tie, and round down.
    expected, batches = np.float32([1 + 2.0**-23]), []
    same(pickle.loads(pickle.dumps(totals)).finish().values, expected)
    totals.finish_into(batches.append)
    same(batches[0].values, expected)
    totals.add([7], [0.5])
    same(totals.finish().values, np.float32([0.5]))

    means = kvtool.Accumulator("mean", dtype="float16")
    means.add([7, 7], [1, 2])
    same(means.finish().values, np.float16([1.5]))
    small = kvtool.Accumulator("sum", dtype="int8")
    with pytest.raises(kvtool.InvalidArgument, match="needs a float type"):
        small.add([7], [0.5])
    small.add([7, 7], [100, 100])
    with pytest.raises(kvtool.Overflow, match="key 7 overflows i8"):
        small.finish()
    with pytest.raises(kvtool.InvalidArgument, match="only a sum or a mean"):
        kvtool.Accumulator("max", dtype="float32").add([7], [1])


def test_a_result_may_come_in_batches():
    keys = (np.arange(30000) // 2, ["a", "b"] * 15000)
    counts = kvtool.Accumulator(memory_limit="64K")
    counts.add(keys)
    batches = []
    counts.finish_into(batches.append)
    assert len(batches) > 1
    same(np.concatenate([batch.keys[0] for batch in batches]), keys[0])
    assert [name for batch in batches for name in batch.keys[1]] == keys[1]
    assert counts.finish().size == 0


def test_a_batch_that_does_not_fit_loses_nothing():
    totals = kvtool.Accumulator("sum")
    totals.add([1], [2])
    with pytest.raises(kvtool.UnsupportedType, match="values of f64, but earlier batches had"):
        totals.add([1], [2.5])
    with pytest.raises(kvtool.InvalidArgument, match="values: "):
        totals.add([1])
    with pytest.raises(kvtool.InvalidArgument, match="other: "):
        totals.merge(totals)
    with pytest.raises(kvtool.InvalidArgument, match="memory_limit: "):
        kvtool.Accumulator(memory_limit="lots")
    assert totals.finish().values.tolist() == [2]


def test_a_later_format_is_refused():
    counts = kvtool.Accumulator()
    counts.add([1])
    state = counts.__getstate__()
    state["saved"] = (state["saved"][0] + 1, *state["saved"][1:])
    with pytest.raises(kvtool.InvalidArgument, match="a later kvtool"):
        kvtool.Accumulator().__setstate__(state)
