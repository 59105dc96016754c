"""A table that stays sorted between look-ups."""

from __future__ import annotations

import threading
from typing import NamedTuple

from . import _core
from ._aggregates import Aggregate, Operation, aggregate
from ._arguments import Keys, Operand, alike, read, read_keys
from ._calls import look_up
from ._errors import UnsupportedType
from ._library import ON_HOST, Array, Home
from ._numpy_arrays import NUMPY
from ._results import Lookup, Room
from ._tracing import require_constant, untraceable

_ASSIGN = aggregate("last")


class _Rows(NamedTuple):
    """A change replaces all of this at once, so a reader needs no lock."""

    keys: Operand
    values: Operand
    home: Home


def _batch(keys: Keys, values: Array) -> tuple[Operand, Operand]:
    require_constant(values, "values", "a SortedMap")
    batch = read_keys(keys)
    return batch, read(values, "values").flat().along(batch)


def _folded(keys: Operand, values: Operand, how: Aggregate) -> _Rows:
    if values.columns[0].type == "str":
        raise UnsupportedType("values: it must hold numbers or times, not strings")
    room = Room(keys.library)
    found = room.site.reduce(keys.columns, values.columns[0], how.code, None)
    return _Rows(
        Operand("the map's keys", found.keys, keys.forms, keys.is_tuple),
        Operand("the map's values", [room.fit(found.values)], values.forms, False),
        Home(keys.library),
    )


def _joined(site: _core.Site, ours: Operand, batch: Operand) -> Operand:
    ours, batch = alike(ours, batch, same_types=True)
    return ours.holding(
        [site.concatenate(pair, None) for pair in zip(ours.columns, batch.columns, strict=True)]
    )


def _copy(part: Operand, home: Home) -> Array:
    with home as site:
        return part.restore([site.concatenate([column], None) for column in part.columns])


class SortedMap:
    """Keys in ascending order, each with one value, searched and changed in batches.

    Of rows that share a key the last is kept. A change costs time in proportion to the whole map, and
    one that raises leaves the map as it was. Threads may share a map.
    """

    @untraceable
    def __init__(self, keys: Keys, values: Array) -> None:
        self._rows = _folded(*_batch(keys, values), _ASSIGN)
        self._changing = threading.Lock()

    def _insert(self, keys: Keys, values: Array, how: Aggregate) -> None:
        batch, entries = _batch(keys, values)
        with self._changing, (old := self._rows).home as site:
            both = _joined(site, old.values, entries)
            both.reduced_by(how)
            if how.gives == "total" and both.columns[0].type not in ("i64", "u64", "f64"):
                raise UnsupportedType("values: a map sums only int64, uint64 and float64")
            self._rows = _folded(_joined(site, old.keys, batch), both, how)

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
    def find(self, queries: Keys) -> Lookup:
        """For each query its value, or zero, and whether the map has that key."""
        keys, values, home = self._rows
        wanted = read_keys(queries, "queries")
        room = Room(keys.library)
        with home:
            found = look_up(keys, values, wanted, room)
        return Lookup(values.restore([room.fit(found.values)]), wanted.library.wrap(room.fit(found.found)))

    def contains(self, queries: Keys) -> Array:
        """For each query, whether the map has that key."""
        return self.find(queries).found

    @untraceable
    def insert_or_assign(self, keys: Keys, values: Array) -> None:
        """Gives each key its last value in the batch."""
        self._insert(keys, values, _ASSIGN)

    @untraceable
    def insert_or_reduce(self, keys: Keys, values: Array, op: Operation = "sum") -> None:
        """Folds the batch into the map, by a sum or by an `op` that picks one of the values.

        A sum needs values of a type that sums keep: int64, uint64 or float64.
        """
        self._insert(keys, values, aggregate(op, "folds_again"))

    @untraceable
    def erase(self, keys: Keys) -> int:
        """Removes these keys, and returns how many of them were there."""
        given = read_keys(keys)
        with self._changing, (old := self._rows).home as site:
            ours, gone = alike(old.keys, given, same_types=True)
            room = Room(ours.library)
            zeros = site.concatenate([old.values.columns[0].slice(0, 0)], gone.rows)
            asked = room.fit(look_up(gone, old.values.holding([zeros]), ours, room).found)
            library = NUMPY if ours.library.device == ON_HOST else ours.library
            # As counts of an expansion, these keep a row once or not at all.
            stays = read(~library.wrap(asked), "keys").columns[0]
            kept_keys, kept_values = (
                part.holding([room.fit(site.expand(column, stays, None).values) for column in part.columns])
                for part in (old.keys, old.values)
            )
            self._rows = _Rows(kept_keys, kept_values, Home(ours.library))
        return old.keys.rows - kept_keys.rows
