"""The one-shot calls, on arrays as they lie in memory."""

from __future__ import annotations

from typing import overload

import numpy as np

from . import _core
from ._aggregates import Operation, aggregate
from ._arguments import Join, Keys, Operand, alike, join_kind, read, read_columns, read_keys, whole_number
from ._errors import InvalidArgument, UnsupportedType
from ._library import Array
from ._results import Histogram, Lookup, Padded, Room, Table, Unique


def unique(
    keys: Keys,
    *,
    counts: bool = False,
    inverse: bool = False,
    first_rows: bool = False,
    size: int | None = None,
) -> Unique:
    """The distinct keys in ascending order.

    On request also how many rows have each (`counts`), each row's place among them (`inverse`), and
    the first row that has each (`first_rows`).

    With `size`, here and in the other calls, results are cut or padded with zeros to that many rows,
    and a GPU call does not wait. The result's `size` and `check()` then tell what happened.
    """
    source = read_keys(keys)
    room = Room(source.library, size)
    found = room.site.unique(source.columns, bool(counts), bool(inverse), bool(first_rows), room.for_site)
    numbers = found.inverse
    result = Unique(
        source.restore(found.keys, room.fit),
        room.wrap(found.values) if counts else None,
        source.library.wrap(numbers) if numbers is not None else None,
        room.wrap(found.first_rows) if first_rows else None,
    )
    return room.finish(result, found)


def histogram(keys: Keys, *, size: int | None = None) -> Histogram:
    """The distinct keys in ascending order, and how many rows have each."""
    source = read_keys(keys)
    room = Room(source.library, size)
    found = room.site.unique(source.columns, True, False, False, room.for_site)
    return room.finish(Histogram(source.restore(found.keys, room.fit), room.wrap(found.values)), found)


def top(keys: Keys, n: int) -> Histogram:
    """The `n` most frequent keys, by falling count and then by key."""
    source = read_keys(keys)
    room = Room(source.library)
    found = room.site.top(source.columns, whole_number(n, "n"))
    return Histogram(source.restore(found.keys), room.wrap(found.values))


def reduce(keys: Keys, values: Array, op: Operation = "sum", *, size: int | None = None) -> Table:
    """Each distinct key, and `op` of its values. `values` may have a row of values for each key.

    Integer sums are exact, or an error. Float sums are float64, with the same bits on every run and
    device. To reduce several arrays by the same keys, use `group_by`.
    """
    source = read_keys(keys)
    amounts = read(values, "values").along(source)
    how = aggregate(op)
    to_array = amounts.reduced_by(how)
    room = Room(source.library, size)
    found = room.site.reduce(source.columns, amounts.columns[0], how.code, room.for_site)
    return room.finish(Table(source.restore(found.keys, room.fit), to_array(room.fit(found.values))), found)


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
    return room.finish(
        Table(a.restore(found.keys, room.fit), left.forms[0].derive(room.fit(found.values))), found
    )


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
    parts = [room.site.expand(column, repeats, room.for_site) for column in source.columns]
    rows = source.restore([room.fit(part.values) for part in parts])
    return rows if size is None else room.finish(Padded(rows), parts[0])


def look_up(table: Operand, values: Operand, queries: Operand, room: Room) -> _core.Outcome:
    table, queries = alike(table, queries, same_types=not table.is_one_column)
    if table.is_one_column:
        known, wanted = table.columns[0], queries.columns[0]
    elif room.for_site is not None:
        raise InvalidArgument("keys: with size=, a GPU takes keys of one column")
    else:
        both = [
            room.site.concatenate(pair, None) for pair in zip(table.columns, queries.columns, strict=True)
        ]
        ranks = room.site.unique(both, False, True, False, None).inverse
        assert ranks is not None
        known, wanted = ranks.slice(0, table.rows), ranks.slice(table.rows, queries.rows)
    return room.site.lookup(known, values.columns[0], wanted, room.for_site)


def lookup(keys: Keys, values: Array, queries: Keys, *, size: int | None = None) -> Lookup:
    """For each query, the value of the first row with that key, and whether there was one.

    The table need not be sorted. For many look-ups in one table, use `SortedMap`.
    """
    table = read_keys(keys)
    entries = read(values, "values").flat().along(table)
    wanted = read_keys(queries, "queries")
    room = Room(table.library, size)
    found = look_up(table, entries, wanted, room)
    return room.finish(
        Lookup(entries.restore([room.fit(found.values)]), wanted.library.wrap(room.fit(found.found))), found
    )


def _weights(weights: Array, source: Operand) -> _core.Column | None:
    return None if weights is None else read(weights, "weights").flat().along(source).of_numbers().columns[0]


@overload
def dense_histogram(
    keys: Array,
    weights: Array = None,
    *,
    min: int = 0,
    bins: int | None = None,
    drop_outside: bool = False,
    size: None = None,
) -> Array: ...
@overload
def dense_histogram(
    keys: Array, weights: Array = None, *, min: int = 0, drop_outside: bool = False, size: int
) -> Padded: ...
def dense_histogram(
    keys: Array,
    weights: Array = None,
    *,
    min: int = 0,
    bins: int | None = None,
    drop_outside: bool = False,
    size: int | None = None,
) -> Array:
    """A count, or a sum of `weights`, for each integer from `min` upwards.

    There are `bins` or `size` bins, or else as many as the largest key needs. A key with no bin is an
    error unless `drop_outside` is set.
    """
    if bins is not None and size is not None:
        raise InvalidArgument("size is the number of bins, so leave out bins")
    source = read(keys, "keys").flat().of_numbers()
    least = whole_number(min, "min", -(2**63), 2**64)
    room = Room(source.library, size)
    found = room.site.dense_histogram(
        source.columns[0],
        _weights(weights, source),
        least % 2**64,
        least < 0,
        room.size if bins is None else whole_number(bins, "bins"),
        bool(drop_outside),
        room.for_site,
    )
    totals = room.wrap(found.values)
    return totals if size is None else room.finish(Padded(totals), found)


def binned_histogram(
    values: Array, bins: int, range: tuple[float, float], weights: Array = None, *, drop_outside: bool = False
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
    totals = source.library.site().binned_histogram(
        source.columns[0],
        _weights(weights, source),
        low,
        high,
        whole_number(bins, "bins"),
        bool(drop_outside),
    )
    return source.library.wrap(totals)
