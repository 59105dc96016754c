"""A table that stays sorted between look-ups."""

from __future__ import annotations

from . import _core
from ._arguments import Keys, Operand, Operation, choice, read, read_keys
from ._calls import look_up
from ._errors import InvalidArgument, UnsupportedType
from ._library import ON_HOST, Array
from ._numpy_arrays import NUMPY
from ._results import Lookup
from ._sizing import Room


class SortedMap:
    """Keys in ascending order, each with one value, searched and changed in batches.

    Of rows that share a key the last is kept. A change costs time in proportion to the whole map, and
    one that raises leaves the map as it was.
    """

    def __init__(self, keys: Keys, values: Array) -> None:
        table = read_keys(keys)
        self._keep(table, read(values, "values").flat().along(table), _core.Op.last)

    def _keep(self, keys: Operand, values: Operand, op: _core.Op) -> None:
        if values.columns[0].type == "str":
            raise UnsupportedType("values: it must hold numbers or times, not strings")
        room = Room(keys.library, None)
        found = room.site.reduce(keys.columns, values.columns[0], op, None)
        self._keys = Operand("the map's keys", found.keys, keys.forms, keys.is_tuple)
        self._values = Operand("the map's values", [room.fit(found.values)], values.forms, False)

    def _joined(self, ours: Operand, batch: Operand) -> Operand:
        batch.comparable_to(ours, same_types=True)
        site = ours.library.site()
        return ours.holding(
            [site.concatenate(pair, None) for pair in zip(ours.columns, batch.columns, strict=True)]
        )

    def _insert(self, keys: Keys, values: Array, op: _core.Op) -> None:
        batch = read_keys(keys)
        entries = read(values, "values").flat().along(batch)
        self._keep(self._joined(self._keys, batch), self._joined(self._values, entries), op)

    def _copy(self, part: Operand) -> Array:
        return part.restore([part.library.site().concatenate([column], None) for column in part.columns])

    def __len__(self) -> int:
        return self._keys.rows

    @property
    def keys(self) -> Keys:
        """A copy of the keys, in ascending order."""
        return self._copy(self._keys)

    @property
    def values(self) -> Array:
        """A copy of the values, in the keys' order."""
        return self._copy(self._values)

    def find(self, queries: Keys) -> Lookup:
        """For each query its value, or zero, and whether the map has that key."""
        wanted = read_keys(queries, "queries")
        room = Room(self._keys.library, None)
        found = look_up(self._keys, self._values, wanted, room)
        return Lookup(
            self._values.restore([room.fit(found.values)]), wanted.library.wrap(room.fit(found.found))
        )

    def contains(self, queries: Keys) -> Array:
        """For each query, whether the map has that key."""
        return self.find(queries).found

    def insert_or_assign(self, keys: Keys, values: Array) -> None:
        """Gives each key its last value in the batch."""
        self._insert(keys, values, _core.Op.last)

    def insert_or_reduce(self, keys: Keys, values: Array, op: Operation = "sum") -> None:
        """Folds the batch into the map by "sum", "min", "max", "first" or "last".

        A sum needs values of a type that sums keep: int64, uint64 or float64.
        """
        operation = choice(_core.Op, op, "op")
        if op not in ("sum", "min", "max", "first", "last"):
            raise InvalidArgument(f"op: a map cannot fold its values by {op}")
        if op not in ("first", "last"):
            self._values.of_numbers()
        if op == "sum" and self._values.columns[0].type not in ("i64", "u64", "f64"):
            raise UnsupportedType("values: a map sums only int64, uint64 and float64")
        self._insert(keys, values, operation)

    def erase(self, keys: Keys) -> int:
        """Removes these keys, and returns how many of them were there."""
        gone = read_keys(keys).comparable_to(self._keys, same_types=True)
        room = Room(self._keys.library, None)
        zeros = room.site.concatenate([self._values.columns[0].slice(0, 0)], gone.rows)
        asked = room.fit(look_up(gone, self._values.holding([zeros]), self._keys, room).found)
        library = NUMPY if self._keys.library.device == ON_HOST else self._keys.library
        # As counts of an expansion, these keep a row once or not at all.
        stays = read(~library.wrap(asked), "keys").columns[0]
        kept = [
            part.holding([room.fit(room.site.expand(column, stays, None).values) for column in part.columns])
            for part in (self._keys, self._values)
        ]
        before = len(self)
        self._keys, self._values = kept
        return before - len(self)
