"""The named tuples that calls return, and the room that `size=` gives them."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeVar

import numpy as np

from . import _core
from ._arguments import Keys, Operand, library_of, read, whole_number
from ._errors import InvalidArgument
from ._library import ON_HOST, Array, Home, Library, in_own_order


class Checked:
    """What a result has beside its fields."""

    _status: Array = None
    """Integers of which the first is the number of rows. On a GPU they are the library's status."""
    _room: int = 0
    _home: Home | None = None
    """The call's stream. Compiled code does not tell it."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_home"}

    @property
    def size(self) -> Any:
        """The result's true number of rows: an int or, after `size=`, a 0-d array on the device."""
        if self._status is not None:
            return self._status[0]
        leading = self[0]  # type: ignore[index]
        return len(leading[0] if isinstance(leading, tuple) else leading)

    def check(self) -> None:
        """After `size=`, waits for the call and raises its error, if it had one."""
        if self._status is None:
            return
        library = library_of(self._status, "status")
        if library.device != ON_HOST and len(self._status) > 1:
            if self._home is None:
                library.wait_for_all_streams()
            with self._home or Home(library) as site:
                site.check(read(self._status, "status").columns[0])
        elif (rows := int(self._status[0])) > self._room:
            raise InvalidArgument(f"the result has {rows} rows, but size= leaves room for {self._room}")


_Result = TypeVar("_Result", bound=Checked)


def with_status(result: _Result, status: Array, room: int) -> _Result:
    result._status = status
    result._room = room
    return result


class Room:
    """The `size=` of one call. A GPU writes results of that size itself, and the CPU's are cut or padded."""

    __slots__ = ("_library", "_rows", "for_site", "site", "size")

    def __init__(self, library: Library, size: object = None) -> None:
        self._library = library
        self._rows = 0
        self.site = library.site()
        self.size: int | None = None
        self.for_site: int | None = None
        if size is not None:
            self.size = whole_number(size, "size")
            self.for_site = self.size if library.lends_stream and library.device != ON_HOST else None

    def fit(self, column: _core.Column | None) -> _core.Column:
        assert column is not None
        if self.size == self.for_site:
            return column
        self._rows = column.rows
        return self.site.concatenate([column], self.size)

    def keys(self, source: Operand, outcome: _core.Outcome) -> Keys:
        if self.size == self.for_site:
            return source.restore(outcome.keys)
        # Padding must be zeros among the keys' own elements.
        fields = [in_own_order(*field) for field in zip(outcome.keys, source.forms, strict=True)]
        parts = tuple(form.restore(self.fit(column)) for column, form in fields)
        return parts if source.is_tuple else parts[0]

    def wrap(self, column: _core.Column | None) -> Array:
        return self._library.write(self.fit(column), self._library.plain)

    def alone(self, array: Array, outcome: _core.Outcome) -> Array:
        """The one array of a result."""
        return array if self.size is None else self.finish(Padded(array), outcome)

    def finish(self, result: _Result, outcome: _core.Outcome) -> _Result:
        if self.size is None:
            return result
        if (status := outcome.status) is None:
            return with_status(result, self._library.from_numpy(np.array([self._rows])), self.size)
        result._home = Home(self._library)
        return with_status(result, self._library.wrap(status), self.size)


class _Unique(NamedTuple):
    keys: Keys
    counts: Array = None
    inverse: Array = None
    first_rows: Array = None


class Unique(_Unique, Checked):
    """The distinct keys in ascending order. Parts that were not asked for are None."""


class _Histogram(NamedTuple):
    keys: Keys
    counts: Array


class Histogram(_Histogram, Checked):
    """Distinct keys, and how many rows have each."""


class _Table(NamedTuple):
    keys: Keys
    values: Array


class Table(_Table, Checked):
    """Distinct keys in ascending order, and a value or a row of values for each."""


class _Lookup(NamedTuple):
    values: Array
    found: Array


class Lookup(_Lookup, Checked):
    """A value for each query, which is the default where `found` is False."""


class _Pairs(NamedTuple):
    left_rows: Array
    right_rows: Array


class Pairs(_Pairs, Checked):
    """The rows of a join. A row with no partner has -1 for it."""


class _Padded(NamedTuple):
    values: Array


class Padded(_Padded, Checked):
    """The one array of a call with `size=`."""
