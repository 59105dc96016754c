import itertools

import numpy as np
import pytest

import kvtool

THREE = np.arange(3)


@pytest.mark.parametrize(
    ("call", "builtin", "words"),
    [
        (lambda a: kvtool.reduce(a, a[:2]), ValueError, "values has 2 rows but keys has 3"),
        (lambda a: kvtool.unique((a, a[:2])), ValueError, r"keys\[1\] has 2 rows"),
        (lambda a: kvtool.unique(()), ValueError, "keys: "),
        (lambda a: kvtool.unique(a * 1j), TypeError, "keys: "),
        (lambda a: kvtool.unique(a.reshape(3, 1)[:, :0]), ValueError, "keys: "),
        (lambda a: kvtool.unique(a, size=-1), ValueError, "size: "),
        (lambda a: kvtool.unique(a, size=2**62), MemoryError, ""),
        (lambda a: kvtool.reduce(a, a, "total"), ValueError, "op: .*sum"),
        (lambda a: kvtool.diff(a, a, a, a, join="right"), ValueError, "join: "),
        (lambda a: kvtool.diff(a, a, a, a.reshape(3, 1)), ValueError, "b_values"),
        (lambda a: kvtool.expand(a, a - 1), ValueError, "row 1 is negative"),
        (lambda a: kvtool.expand(a, a / 1), TypeError, "counts: "),
        (lambda a: kvtool.expand(a, a * 2**58), MemoryError, ""),
        (lambda a: kvtool.reduce(a * 0, a + 2**62), OverflowError, "key 0 overflows"),
        (lambda a: kvtool.dense_histogram(a, bins=2), ValueError, "key 2 has no bin"),
        (lambda a: kvtool.dense_histogram(a * 2**40), ValueError, "bins"),
        (lambda a: kvtool.binned_histogram(a, 0, (0, 1)), ValueError, "at least one bin"),
        (lambda a: kvtool.binned_histogram(a, 2, (0, 9), dtype="int32"), ValueError, "needs weights"),
        (lambda a: kvtool.dense_histogram(a, dtype="float32"), ValueError, "needs weights"),
        (lambda a: kvtool.group_by(a).sum(a[:1]), ValueError, "values has 1 rows"),
        (lambda a: kvtool.group_by(a).expand(a[:1]), ValueError, "3 groups"),
    ],
)
def test_in_each_library(lib, call, builtin, words):
    with pytest.raises(builtin, match=words or None) as caught:
        call(lib.put(THREE))
    assert isinstance(caught.value, kvtool.Error)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: kvtool.unique(["a", None]), "keys: the element at index 1 is not str"),
        (lambda: kvtool.unique(["a", b"b"]), "keys: .* not str"),
        (lambda: kvtool.unique([1, "a"]), "keys: "),
        (lambda: kvtool.unique(["\ud800"]), "keys: .*UTF-8"),
        (lambda: kvtool.unique([[1], [2, 3]]), "keys: it is not an array"),
        (lambda: kvtool.unique((1, 2)), "keys: a tuple holds"),
        (lambda: kvtool.unique(np.ma.array([1, 2], mask=[0, 1])), "keys: masked"),
        (lambda: kvtool.unique(np.zeros(2, np.longdouble)), "keys: "),
        (lambda: kvtool.reduce(THREE, list("abc")), "values: it must hold numbers"),
        (lambda: kvtool.reduce(THREE, THREE.astype("M8[D]")), "values: it must hold numbers"),
        (lambda: kvtool.lookup(THREE, THREE, ["a"]), "queries holds text but keys holds i64"),
        (lambda: kvtool.lookup(THREE.astype("M8[D]"), THREE, THREE.astype("M8[s]")), "queries holds"),
    ],
)
def test_types_that_are_refused(call, words):
    with pytest.raises(kvtool.Error, match=words):
        call()


ODD = [
    None,
    3,
    2.5,
    "ab",
    b"",
    object(),
    [],
    [[]],
    ["a", "b", ""],
    [2**70],
    [0, 9],
    {},
    THREE,
    THREE[::-1],
    -THREE,
    THREE > 1,
    np.zeros((3, 2), np.float16),
    np.zeros((0, 4)),
    np.zeros((3, 1, 2), ">u2"),
    (THREE, ["a", "b", "c"]),
    (THREE,),
    np.zeros(25, np.uint8)[1:].view(np.float64),
    np.broadcast_to(1, 3),
    np.zeros(3, "i4,f4"),
    np.zeros(3, "M8"),
    np.array([np.nan, np.inf, -0.0]),
    np.array(["a", "", "b"], "T"),
    np.array([], object),
]
CALLS = [
    lambda a, b, c: kvtool.unique(a, counts=True, inverse=True, size=b),
    lambda a, b, c: kvtool.top(a, b),
    lambda a, b, c: kvtool.reduce(a, b, "median"),
    lambda a, b, c: kvtool.diff(a, b, c, b),
    lambda a, b, c: kvtool.expand(a, b),
    lambda a, b, c: kvtool.lookup(a, b, c),
    lambda a, b, c: kvtool.dense_histogram(a, b, bins=c),
    lambda a, b, c: kvtool.binned_histogram(a, 3, b, c),
    lambda a, b, c: kvtool.group_by(a).expand(b),
    lambda a, b, c: kvtool.join(a, c, "outer", size=b),
    lambda a, b, c: kvtool.isin(a, b),
    lambda a, b, c: kvtool.lookup(a, b, a, default=c),
    lambda a, b, c: kvtool.dense_reduce(a, b, "max", c),
    lambda a, b, c: kvtool.group_by(a).quantile(b, c),
    lambda a, b, c: kvtool.group_by(a).rank(b),
    lambda a, b, c: kvtool.group_by(a).cumsum(b, dtype=c),
    lambda a, b, c: kvtool.group_by(a).softmax(b),
    lambda a, b, c: kvtool.SortedMap(a, b).number(c),
    lambda a, b, c: kvtool.SortedMap(a, b).erase(c),
    lambda a, b, c: kvtool.SortedMap(a, b).insert_or_assign(c, b),
    lambda a, b, c: kvtool.Accumulator("mean").add(a, b),
]


@pytest.mark.parametrize("call", CALLS)
def test_odd_arguments_give_a_result_or_one_of_our_errors(call):
    outcomes = set()
    for a, b, c in itertools.product(ODD, ODD, ODD[::3]):
        try:
            call(a, b, c)
            outcomes.add("result")
        except kvtool.Error:
            outcomes.add("error")
    assert outcomes == {"result", "error"}
