"""The named tuples that calls return."""

from __future__ import annotations

from types import FunctionType
from typing import Any, NamedTuple, TypeVar

from ._arguments import Keys, library_of, read
from ._errors import InvalidArgument, Overflow
from ._library import ON_HOST, Array, Home


class Checked:
    """What a result has beside its fields. As a base it comes first: torch.compile fails past `tuple`."""

    _status: Array = None
    """Integers of which the first is the number of rows. On a GPU they are the library's status."""
    _room: int = 0
    _fits: Array = None
    """Under `jax.jit`, whether JAX's integer types held the results."""
    _home: Home | None = None
    """The call's stream. Compiled code does not tell it."""

    def __init_subclass__(cls) -> None:
        # torch.compile in PyTorch 2.11 drops the attributes of a named tuple that it is given, unless its class
        # has a __new__ of its own.
        new = cls.__new__
        own = FunctionType(new.__code__, new.__globals__, argdefs=new.__defaults__)
        cls.__new__ = staticmethod(own)  # type: ignore[method-assign]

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
        if self._fits is not None and not self._fits:
            raise Overflow("a result does not fit 32 bits; turn on jax_enable_x64")


Result = TypeVar("Result", bound=Checked)


def with_status(result: Result, status: Array, room: int) -> Result:
    result._status = status
    result._room = room
    return result


class _Unique(NamedTuple):
    keys: Keys
    counts: Array = None
    inverse: Array = None
    first_rows: Array = None


class Unique(Checked, _Unique):
    """The distinct keys in ascending order. Parts that were not asked for are None."""


class _Histogram(NamedTuple):
    keys: Keys
    counts: Array


class Histogram(Checked, _Histogram):
    """Distinct keys, and how many rows have each."""


class _Table(NamedTuple):
    keys: Keys
    values: Array


class Table(Checked, _Table):
    """Distinct keys in ascending order, and a value or a row of values for each."""


class _Lookup(NamedTuple):
    values: Array
    found: Array


class Lookup(Checked, _Lookup):
    """A value for each query, which is the default where `found` is False."""


class _Pairs(NamedTuple):
    left_rows: Array
    right_rows: Array


class Pairs(Checked, _Pairs):
    """The rows of a join. A row with no partner has -1 for it."""


class _Padded(NamedTuple):
    values: Array


class Padded(Checked, _Padded):
    """The one array of a call with `size=`."""
