"""A table that stays sorted between look-ups."""

from __future__ import annotations

import threading
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._aggregates import Aggregate, Operation, aggregate
from ._arguments import Keys, Operand, alike, read, read_keys
from ._calls import look_up
from ._errors import InvalidArgument, UnsupportedType
from ._frameworks import require_constant
from ._library import ON_HOST, Array, Home, mapped
from ._numpy_arrays import NUMPY
from ._results import Lookup
from ._tracing import untraceable

_ASSIGN = aggregate("last")


class _Rows(NamedTuple):
    """A change replaces all of this at once, so a reader needs no lock."""

    keys: Operand
    values: Operand
    home: Home

    def typed_like(self, keys: Operand, values: Operand | None = None) -> _Rows:
        """A map that has had no rows takes the types of a batch. Without values, it has int64."""
        if self.keys.rows or not self.keys.is_untyped or keys.is_untyped:
            return self
        values = values or Operand("values", _numbers(keys, 0, 0).columns, [keys.library.plain], False)
        no_keys, no_values = ([column.slice(0, 0) for column in part.columns] for part in (keys, values))
        return _Rows(keys.holding(no_keys), values.holding(no_values), Home(keys.library))


def _numbers(beside: Operand, first: int, count: int) -> Operand:
    library = NUMPY if beside.library.device == ON_HOST else beside.library
    return read(library.arange(count) + first, "values")


def _batch(keys: Keys, values: Array) -> tuple[Operand, Operand]:
    require_constant(values, "values", "a SortedMap")
    batch = read_keys(keys)
    return batch, read(values, "values").along(batch)


def _folded(keys: Operand, values: Operand, how: Aggregate) -> _Rows:
    how = values.ready_for(how)
    if how.gives == "total" and values.columns[0].type not in ("i64", "u64", "f64"):
        raise UnsupportedType("values: a map sums only int64, uint64 and float64")
    distinct, (results,), _ = keys.library.site().reduce(keys.columns, values.columns[0], how.code, None)
    results = mapped(results, np.negative) if how.is_negated else results
    return _Rows(
        Operand("the map's keys", distinct, keys.forms, keys.is_tuple),
        Operand("the map's values", [results], values.forms, False),
        Home(keys.library),
    )


def _joined(site: _core.Site, ours: Operand, batch: Operand) -> Operand:
    ours, batch = alike(ours, batch, same_types=True)
    return ours.holding(
        [site.concatenate(pair, None) for pair in zip(ours.columns, batch.columns, strict=True)]
    )


def _inserted(rows: _Rows, keys: Operand, values: Operand, how: Aggregate) -> _Rows:
    rows = rows.typed_like(keys, values)
    with rows.home as site:
        return _folded(_joined(site, rows.keys, keys), _joined(site, rows.values, values), how)


def _not_among(keys: Operand, others: Operand, parts: list[Operand], *, is_sorted: bool) -> list[Operand]:
    """The rows of `parts`, which go with `keys`, whose key is none of the others."""
    site = keys.library.site()
    known, asked = alike(others, keys, only_matches=True)
    (found,) = site.search(known.columns, None, asked.columns, None, None, is_sorted)[1]
    library = NUMPY if keys.library.device == ON_HOST else keys.library
    # As counts of an expansion, these keep a row once or not at all.
    stays = read(~library.wrap(found), "keys").columns[0]
    return [part.holding([site.expand(each, stays, None)[1][0] for each in part.columns]) for part in parts]


def _copy(part: Operand, home: Home) -> Array:
    with home as site:
        return part.restore([site.concatenate([column], None) for column in part.columns])


class SortedMap:
    """Keys in ascending order, each with a value or a row of values, searched and changed in batches.

    Of rows that share a key the last is kept. A change costs time in proportion to the whole map, and
    one that raises leaves the map as it was. Threads may share a map, and it pickles.
    """

    @untraceable
    def __init__(self, keys: Keys = None, values: Array = None) -> None:
        if keys is None and values is None:
            keys = values = []
        self._rows = _folded(*_batch(keys, values), _ASSIGN)
        self._changing = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        keys, values, home = self._rows
        return type(self), () if keys.is_untyped else (_copy(keys, home), _copy(values, home))

    def __len__(self) -> int:
        return self._rows.keys.rows

    @property
    @untraceable
    def keys(self) -> Keys:
        """A copy of the keys, in ascending order."""
        keys, _, home = self._rows
        return _copy(keys, home)

    @property
    @untraceable
    def values(self) -> Array:
        """A copy of the values, in the keys' order."""
        _, values, home = self._rows
        return _copy(values, home)

    @untraceable
    def find(self, queries: Keys, *, default: Any = 0) -> Lookup:
        """For each query its value or else `default`, and whether the map has that key."""
        wanted = read_keys(queries, "queries")
        keys, values, home = self._rows.typed_like(wanted)
        with home:
            return look_up(keys, values, wanted, default, None, is_sorted=True)

    @untraceable
    def number(self, keys: Keys) -> Array:
        """Each key's value. New keys get the values `len(self)`, `len(self) + 1` and so on, in key order."""
        wanted = read_keys(keys)
        if wanted.library.has_tables and any(column.missing() is not None for column in wanted.columns):
            raise InvalidArgument("keys: a missing key matches nothing, so it can have no number")
        with self._changing:
            rows = self._rows.typed_like(wanted)
            if rows.values.flat().of_numbers().columns[0].type[0] not in "iu" and not wanted.is_untyped:
                raise UnsupportedType("a map numbers keys only if its values are integers")
            with rows.home as site:
                (new,) = _not_among(wanted, rows.keys, [wanted], is_sorted=True)
                if new.rows:
                    new = new.holding(site.unique(new.columns, False, False, False, None)[0])
                    # Summing each number alone gives it the type of the map's values, or raises.
                    numbers = _numbers(new, rows.keys.rows, new.rows).columns
                    type = rows.values.columns[0].type
                    _, typed, _ = site.reduce(numbers, numbers[0], _core.Op.sum, None, type)
                    self._rows = rows = _inserted(rows, new, rows.values.holding(typed), _ASSIGN)
        with rows.home:
            return look_up(rows.keys, rows.values, wanted, 0, None, is_sorted=True).values

    def contains(self, queries: Keys) -> Array:
        """For each query, whether the map has that key."""
        return self.find(queries).found

    @untraceable
    def insert_or_assign(self, keys: Keys, values: Array) -> None:
        """Gives each key its last value in the batch."""
        self.insert_or_reduce(keys, values, "last")

    @untraceable
    def insert_or_reduce(self, keys: Keys, values: Array, op: Operation = "sum") -> None:
        """Folds the batch into the map, by a sum or by an `op` that picks one of the values.

        A sum needs values of a type that sums keep: int64, uint64 or float64.
        """
        how, batch = aggregate(op, "folds_again"), _batch(keys, values)
        with self._changing:
            self._rows = _inserted(self._rows, *batch, how)

    @untraceable
    def erase(self, keys: Keys) -> int:
        """Removes these keys, and returns how many of them were there."""
        given = read_keys(keys)
        with self._changing:
            old = self._rows.typed_like(given)
            with old.home:
                kept_keys, kept_values = _not_among(old.keys, given, [old.keys, old.values], is_sorted=False)
            if kept_keys.rows != old.keys.rows:
                self._rows = _Rows(kept_keys, kept_values, Home(old.keys.library))
        return old.keys.rows - kept_keys.rows
