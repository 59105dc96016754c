"""No conversion of an argument changes a value, and no ordinary argument is refused."""

import collections

import numpy as np
import pytest
from support import same

import kvtool

B = 2**53


@pytest.mark.parametrize("container", [list, collections.deque])
@pytest.mark.parametrize(
    ("elements", "dtype"),
    [
        ([1, 2**63 + 1, 2**63 + 2], np.uint64),
        ([np.int64(-1), np.uint64(B), np.uint64(B + 1)], np.int64),
        ([0.5, B, 2.0**70], np.float64),
    ],
)
def test_a_sequence_keeps_each_number(container, elements, dtype):
    expected = np.array([each if isinstance(each, float) else int(each) for each in elements], dtype)
    given = container(elements)
    same(kvtool.histogram(given).keys, expected)
    same(kvtool.numpy.unique(given), expected)
    same(kvtool.reduce([1, 2, 3], given, "first").values, expected)
    same(kvtool.unique([[each] for each in elements]).keys, expected[:, None])


@pytest.mark.parametrize("elements", [[-1, 2**63 + 1], [0.5, B + 1], [np.nan, np.int64(B + 1)], (1, "a")])
def test_a_sequence_that_no_type_holds_is_refused(elements):
    for call in (kvtool.numpy.unique, lambda given: kvtool.lookup([1, 2], given, [1])):
        with pytest.raises(kvtool.UnsupportedType):
            call(elements)


def test_a_sequence_keeps_the_end_of_each_string():
    assert kvtool.unique(collections.deque(["a\0", "a"])).keys.tolist() == ["a", "a\0"]
    assert kvtool.numpy.unique([b"a\0", b"a"]).tolist() == [b"a", b"a\0"]


def test_an_empty_field_of_a_packed_record():
    rows = np.zeros(0, "u1,i8,M8[s]")
    assert kvtool.reduce(rows["f1"], rows["f1"]).size == kvtool.unique(rows["f2"]).size == 0


def test_an_object_with_only_dlpack():
    class Producer:
        def __dlpack__(self, **options):
            return np.array([2, 1, 2]).__dlpack__(**options)

    assert kvtool.histogram(Producer()).counts.tolist() == [1, 2]
    assert kvtool.numpy.unique(Producer()).tolist() == [1, 2]


@pytest.mark.parametrize("keys", [[B + 1], ["a"], np.array([3], "M8[D]"), ([1], ["a"]), np.array([[1, 2]])])
def test_an_empty_list_takes_the_type_beside_it(keys):
    assert kvtool.lookup(keys, [5], []).values.tolist() == []
    assert kvtool.lookup([], [], keys).found.tolist() == [False]
    for table, change in ((kvtool.diff(keys, [B + 1], [], []), 1), (kvtool.diff([], [], keys, [B + 1]), -1)):
        np.testing.assert_equal(table.keys, keys)
        same(table.values, np.array([change * (B + 1)]))
    table = kvtool.SortedMap([], [])
    assert table.erase(keys) == 0
    table.insert_or_reduce(keys, [B + 1])
    table.insert_or_assign([], [])
    assert (table.erase([]), table.find(keys).values.tolist()) == (0, [B + 1])


def test_empty_lists_as_counts_and_batches():
    assert kvtool.expand([], []).tolist() == []
    counts = kvtool.Accumulator()
    for batch in ([], ["a"], []):
        counts.add(batch)
    assert counts.finish().keys == ["a"]


def test_long_doubles_are_named():
    with pytest.raises(kvtool.UnsupportedType, match="keys: .*longdouble"):
        kvtool.unique(np.zeros(2, np.longdouble))


@pytest.mark.parametrize("dtype", ["M8[D]", "m8[s]"])
def test_times_are_padded_with_zeros(dtype):
    times, expected = np.array([5], dtype), np.array([5, 0], dtype)
    same(kvtool.unique(times, size=2).keys, expected)
    same(kvtool.histogram((times, [1]), size=2).keys[0], expected)
    same(kvtool.reduce(times[:, None], [1], size=2).keys, expected[:, None])
    same(kvtool.diff(times, [1], times, [1], size=2).keys, expected)
    same(kvtool.expand(times, [1], size=2).values, expected)


def test_an_old_jax_is_named(monkeypatch):
    jax = pytest.importorskip("jax")
    monkeypatch.delattr(jax, "enable_x64")
    with pytest.raises(kvtool.UnsupportedType, match="JAX 0.8 or later"):
        kvtool._frameworks.JaxArrays(jax.devices()[0])


def test_repeat_raises_as_numpy_does():
    for repeats in (2**62, [2**63 - 1, 2**63 - 1, 2], 2**60, -1):
        with pytest.raises(ValueError):
            kvtool.numpy.repeat(np.arange(3), repeats)
    with pytest.raises(MemoryError):
        kvtool.numpy.repeat(np.arange(3), 2**56)
