"""The one-shot calls, on arrays as they lie in memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, overload

import numpy as np

from . import _core
from ._aggregates import Aggregate, Operation, aggregate
from ._arguments import (
    Join,
    Keys,
    Operand,
    alike,
    join_kind,
    read,
    read_columns,
    read_default,
    read_keys,
    type_name,
    whole_number,
)
from ._errors import InvalidArgument, UnsupportedType
from ._library import ON_HOST, Array, Home, Library, by_columns, in_own_order
from ._results import Histogram, Lookup, Padded, Pairs, Result, Table, Unique, with_status


class Room:
    """The `size=` of one call. A GPU writes results of that size itself, and the CPU's are cut or padded."""

    __slots__ = ("_keys", "_library", "_rows", "_status", "for_site", "site", "size")

    def __init__(self, library: Library, size: object) -> None:
        self._library = library
        self.site = library.site()
        self.size: int | None = None
        self.for_site: int | None = None
        if size is not None:
            self.size = whole_number(size, "size")
            self.for_site = self.size if library.lends_stream and library.device != ON_HOST else None

    def _fit(self, column: _core.Column) -> _core.Column:
        self._rows = column.rows
        return self.site.concatenate([column], self.size)

    def take(self, outcome: _core.Outcome) -> list[_core.Column]:
        """Its results but the keys, which are kept for `keys`, as the status is for `finish`."""
        self._keys, results, self._status = outcome
        return results if self.size == self.for_site else [self._fit(column) for column in results]

    def fold(self, values: Operand, how: Aggregate, call: Callable[..., _core.Outcome]) -> Array:
        results = by_columns(values.columns[0], lambda own: self.take(call(own, how.code))[0])
        return values.result(results, how)

    def keys(self, source: Operand) -> Keys:
        if self.size == self.for_site:
            return source.restore(self._keys)
        # Padding must be zeros among the keys' own elements.
        fields = [in_own_order(*field) for field in zip(self._keys, source.forms, strict=True)]
        parts = tuple(form.restore(self._fit(column)) for column, form in fields)
        return parts if source.is_tuple else parts[0]

    def alone(self, array: Array) -> Array:
        """The one array of a result."""
        return array if self.size is None else self.finish(Padded(array))

    def finish(self, result: Result) -> Result:
        if self.size is None:
            return result
        if self._status is None:
            return with_status(result, self._library.from_numpy(np.array([self._rows])), self.size)
        result._home = Home(self._library)
        return with_status(result, self._library.wrap(self._status), self.size)


def unique(
    keys: Keys,
    *,
    counts: bool = False,
    inverse: bool = False,
    first_rows: bool = False,
    first_seen: bool = False,
    size: int | None = None,
) -> Unique:
    """The distinct keys in ascending order, or with `first_seen` in the order in which they appear.

    On request also how many rows have each (`counts`), each row's place among them (`inverse`), and
    the first row that has each (`first_rows`).

    With `size`, here and in the other calls, results are cut or padded with zeros to that many rows,
    and a GPU call does not wait. The result's `size` and `check()` then tell what happened.
    """
    source = read_keys(keys)
    room, wrap = Room(source.library, size), source.library.wrap
    found = room.site.unique(
        source.columns, bool(counts), bool(inverse), bool(first_rows), room.for_site, bool(first_seen)
    )
    # No size cuts the inverse.
    numbers = wrap(found[1].pop(1 if counts else 0)) if inverse else None
    facts = room.take(found)
    tallies, rows = wrap(facts[0]) if counts else None, wrap(facts[-1]) if first_rows else None
    return room.finish(Unique(room.keys(source), tallies, numbers, rows))


def histogram(keys: Keys, *, size: int | None = None) -> Histogram:
    """The distinct keys in ascending order, and how many rows have each."""
    source = read_keys(keys)
    room = Room(source.library, size)
    (counts,) = room.take(room.site.unique(source.columns, True, False, False, room.for_site))
    return room.finish(Histogram(room.keys(source), source.library.wrap(counts)))


def top(keys: Keys, n: int) -> Histogram:
    """The `n` most frequent keys, by falling count and then by key."""
    source = read_keys(keys)
    found, (counts,), _ = source.library.site().top(source.columns, whole_number(n, "n"))
    return Histogram(source.restore(found), source.library.wrap(counts))


def reduce(
    keys: Keys, values: Array, op: Operation = "sum", *, dtype: Any = None, size: int | None = None
) -> Table:
    """Each distinct key, and `op` of its values. `values` may have a row of values for each key.

    Integer sums are exact, or an error. Float sums are float64 or `dtype`, with the same bits on every
    run and device. To reduce several arrays by the same keys, use `group_by`.
    """
    source = read_keys(keys)
    amounts = read(values, "values", keep_codes=True).along(source)
    how, room, total = amounts.ready_for(aggregate(op)), Room(source.library, size), type_name(dtype)
    results = room.fold(
        amounts, how, lambda own, code: room.site.reduce(source.columns, own, code, room.for_site, total)
    )
    return room.finish(Table(room.keys(source), results))


def _roomier(a: Operand, b: Operand) -> Operand:
    """The side whose library a result has. That is a's, unless only b's can hold what b lacks."""
    if a.library.has_tables or not b.library.has_tables:
        return a
    return b if any(column.missing() is not None for column in b.columns) else a


def diff(
    a_keys: Keys,
    a_values: Array,
    b_keys: Keys,
    b_values: Array,
    *,
    join: Join = "outer",
    size: int | None = None,
) -> Table:
    """a minus b by key. Rows that share a key are summed first, and a missing side counts as 0.

    `join` keeps the keys of either side ("outer"), of both ("inner") or of a ("left").
    """
    a, b = read_keys(a_keys, "a_keys"), read_keys(b_keys, "b_keys")
    left = read(a_values, "a_values").along(a).of_numbers()
    right = read(b_values, "b_values").along(b).of_numbers()
    (a, b), left, right = alike(a, b), left.typed_like(right), right.typed_like(left)
    if left.forms[0].row_shape != right.forms[0].row_shape:
        raise InvalidArgument("b_values and a_values must have rows of one shape")
    room = Room(a.library, size)
    found = room.site.diff(
        a.columns, left.columns[0], b.columns, right.columns[0], join_kind(join, "join"), room.for_site
    )
    change = _roomier(left, right).forms[0].derive(room.take(found)[0])
    return room.finish(Table(room.keys(_roomier(a, b)), change))


@overload
def expand(values: Keys, counts: Array, *, size: None = None) -> Array: ...
@overload
def expand(values: Keys, counts: Array, *, size: int) -> Padded: ...
def expand(values: Keys, counts: Array, *, size: int | None = None) -> Array:
    """Each row of `values`, as many times as its count says. This undoes `histogram`."""
    source = read_columns(values, "values")
    given = read(counts, "counts").flat().along(source).of_numbers()
    repeats = (read(np.empty(0, np.int64), "counts") if given.is_untyped else given).columns[0]
    if repeats.type[0] not in "iu" and repeats.type != "bool":
        raise UnsupportedType(f"counts: it must hold integers, not {repeats.type}")
    room = Room(source.library, size)
    parts = [room.take(room.site.expand(column, repeats, room.for_site))[0] for column in source.columns]
    return room.alone(source.restore(parts))


def look_up(
    table: Operand, values: Operand, wanted: Operand, default: object, size: int | None, *, is_sorted: bool
) -> Lookup:
    known, asked = alike(table, wanted, only_matches=True)
    room = Room(table.library, size)
    fill = read_default(default, values)
    found = room.site.search(known.columns, values.columns[0], asked.columns, room.for_site, fill, is_sorted)
    answers, flags = room.take(found)
    return room.finish(Lookup(values.forms[0].restore(answers), wanted.library.wrap(flags)))


def lookup(keys: Keys, values: Array, queries: Keys, *, default: Any = 0, size: int | None = None) -> Lookup:
    """For each query, the value of the first row with that key or else `default`, and whether there was one.

    The table need not be sorted. For many look-ups in one table, use `SortedMap`.
    """
    table = read_keys(keys)
    entries = read(values, "values").along(table)
    return look_up(table, entries, read_keys(queries, "queries"), default, size, is_sorted=False)


@overload
def isin(queries: Keys, keys: Keys, *, size: None = None) -> Array: ...
@overload
def isin(queries: Keys, keys: Keys, *, size: int) -> Padded: ...
def isin(queries: Keys, keys: Keys, *, size: int | None = None) -> Array:
    """For each query, whether it is among `keys`."""
    wanted = read_keys(queries, "queries")
    asked, known = alike(wanted, read_keys(keys), only_matches=True)
    room = Room(wanted.library, size)
    (flags,) = room.take(room.site.search(known.columns, None, asked.columns, room.for_site))
    return room.alone(wanted.library.wrap(flags))


def join(left: Keys, right: Keys, how: Join = "inner", *, size: int | None = None) -> Pairs:
    """Every pair of rows with equal keys, by left row and then by right row.

    With "left" a left row that has no partner is paired with -1. With "outer" such right rows are too,
    and come last.
    """
    ours, theirs = read_keys(left, "left"), read_keys(right, "right")
    a, b = alike(ours, theirs, only_matches=True)
    room = Room(ours.library, size)
    rows = room.take(room.site.join(a.columns, b.columns, join_kind(how, "how"), room.for_site))
    return room.finish(Pairs(ours.library.wrap(rows[0]), theirs.library.wrap(rows[1])))


def _filling(
    source: Operand, bins: int | None, min: int, drop_outside: bool, dtype: Any, room: Room
) -> Callable[[_core.Column | None, _core.Op], _core.Outcome]:
    """The call that fills these bins with an aggregate of values."""
    if bins is not None and room.size is not None:
        raise InvalidArgument("size is the number of bins, so leave out bins")
    least = whole_number(min, "min", -(2**63), 2**64)
    keys = source.flat().of_numbers().columns[0]
    count = room.size if bins is None else whole_number(bins, "bins")
    return lambda values, op: room.site.dense_reduce(
        keys, values, op, least, count, bool(drop_outside), room.for_site, type_name(dtype)
    )


def dense_reduce(
    keys: Array,
    values: Array,
    op: Operation = "sum",
    bins: int | None = None,
    *,
    min: int = 0,
    drop_outside: bool = False,
    dtype: Any = None,
    size: int | None = None,
) -> Array:
    """`op` of the values of each integer from `min` upwards, and zeros where there are none.

    There are `bins` or `size` bins, or else as many as the largest key needs. A key with no bin is an
    error unless `drop_outside` is set. With `size` the result is `Padded`.
    """
    source = read(keys, "keys")
    amounts = read(values, "values", keep_codes=True).along(source)
    how, room = amounts.ready_for(aggregate(op)), Room(source.library, size)
    return room.alone(room.fold(amounts, how, _filling(source, bins, min, drop_outside, dtype, room)))


def _weights(weights: Array, source: Operand, dtype: Any) -> _core.Column | None:
    if weights is None and dtype is not None:
        raise InvalidArgument("dtype: only a sum or a mean can be given another type, so it needs weights")
    return None if weights is None else read(weights, "weights").flat().along(source).of_numbers().columns[0]


@overload
def dense_histogram(
    keys: Array,
    weights: Array = None,
    *,
    min: int = 0,
    bins: int | None = None,
    drop_outside: bool = False,
    dtype: Any = None,
    size: None = None,
) -> Array: ...
@overload
def dense_histogram(
    keys: Array,
    weights: Array = None,
    *,
    min: int = 0,
    drop_outside: bool = False,
    dtype: Any = None,
    size: int,
) -> Padded: ...
def dense_histogram(
    keys: Array,
    weights: Array = None,
    *,
    min: int = 0,
    bins: int | None = None,
    drop_outside: bool = False,
    dtype: Any = None,
    size: int | None = None,
) -> Array:
    """A count, or a sum of `weights`, for each bin of `dense_reduce`."""
    source = read(keys, "keys")
    room, amounts = Room(source.library, size), _weights(weights, source, dtype)
    (totals,) = room.take(_filling(source, bins, min, drop_outside, dtype, room)(amounts, _core.Op.sum))
    return room.alone(source.library.wrap(totals))


def binned_histogram(
    values: Array,
    bins: int,
    range: tuple[float, float],
    weights: Array = None,
    *,
    drop_outside: bool = False,
    dtype: Any = None,
) -> Array:
    """A count, or a sum of `weights`, for each of `bins` equal parts of `range`.

    A bin holds its left edge, and the last one its right edge too. A value outside, or NaN, is an error
    unless `drop_outside` is set.
    """
    source = read(values, "values").flat().of_numbers()
    try:
        low, high = map(float, range)
    except (TypeError, ValueError):
        raise InvalidArgument("range: it must be two numbers") from None
    amounts, count = _weights(weights, source, dtype), whole_number(bins, "bins")
    totals = source.library.site().binned_histogram(
        source.columns[0], amounts, low, high, count, bool(drop_outside), type_name(dtype)
    )
    return source.library.wrap(totals)
