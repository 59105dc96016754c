"""A reduction of more rows than memory holds."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core
from ._aggregates import Operation, aggregate
from ._arguments import (
    Keys,
    Operand,
    decoded_keys,
    library_of,
    named,
    read,
    read_keys,
    type_name,
    whole_number,
)
from ._categories import decoded
from ._errors import Error, InvalidArgument, UnsupportedType
from ._frameworks import require_constant
from ._library import CPU, ON_HOST, Array, Field, Form, column_of, from_stored, in_key_order, numpy_of, stored
from ._numpy_arrays import NUMPY
from ._results import Table
from ._tracing import untraceable

_FORMAT = 2
"""Of a pickle. It changes with the layout of the saved keys or totals, and every earlier one must load.

The first, which has the version "0.1.0" for a number, knew no missing keys.
"""


@dataclass(frozen=True)
class _Layout:
    """What the first batch fixes for all."""

    key_types: tuple[str, ...]
    key_meanings: tuple[str, ...]
    value_type: str
    value_meaning: str = ""

    def __str__(self) -> str:
        keys = ", ".join(
            meaning or type for meaning, type in zip(self.key_meanings, self.key_types, strict=True)
        )
        return f"keys of {keys}" + (
            f" with values of {self.value_meaning or self.value_type}" if self.value_type else ""
        )


def _lasting(column: _core.Column, form: Form) -> Field:
    """Each batch may have other categories, unless their order must be kept."""
    if form.categories is None:
        return (column, form) if form.is_shifted else in_key_order(column, form)
    return (column, form) if form.categories.is_ordered else decoded_keys(column, form)


def _meaning(form: Form) -> str:
    if form.categories is None:
        return form.meaning
    return f"the ordered categories {np.asarray(stored(form.categories.entries)[1]).tolist()}"


class Accumulator:
    """Counts or reduces batches of rows in host memory, and spills to disk beyond `memory_limit`.

    The result has the bits that one call on all the rows would give, however they were batched or
    merged. An accumulator pickles with its unrounded totals, so worker processes can return theirs.

    `memory_limit` is a number of bytes or a size such as "1G". The default is a share of what is free.
    A sum or a mean is rounded once to `dtype`, if that is given.
    """

    _dtype: str | None = None
    """Some pickles lack it."""

    def __init__(
        self,
        op: Operation = "count",
        *,
        dtype: Any = None,
        memory_limit: int | str | None = None,
        temp_directory: str | os.PathLike[str] | None = None,
    ) -> None:
        code = aggregate(op, "accumulates").code
        limit = _core.parse_quantity(memory_limit) if isinstance(memory_limit, str) else memory_limit
        if limit is None and memory_limit is not None:
            raise InvalidArgument(f"memory_limit: {memory_limit!r} is not a size such as 512M or 1G")
        self._op, self._dtype = op, type_name(dtype)
        self._limit = None if limit is None else whole_number(limit, "memory_limit")
        self._directory = os.fspath(temp_directory or "")
        self._rows = _core.Accumulator(code, self._limit, self._directory, self._dtype)
        self._guard = threading.Lock()
        self._layout: _Layout | None = None
        self._keys: Operand | None = None
        self._values: Form = NUMPY.plain

    def _adopt(self, layout: _Layout, keys: Operand | None, values: Form, name: str) -> None:
        with self._guard:
            if self._layout is None:
                if self._dtype is not None:
                    # The same reduction of no rows refuses a type that does not suit it.
                    nothing = column_of(np.empty(0, float if "f" in layout.value_type else int))
                    CPU.reduce([nothing], nothing, _core.Op[self._op], None, self._dtype)
                self._layout, self._keys, self._values = layout, keys, values
        if self._layout != layout:
            raise UnsupportedType(f"{name}: it has {layout}, but earlier batches had {self._layout}")

    def _amounts(self, values: Operand) -> Field:
        """Their column, and the form of its results."""
        how, (column, form) = aggregate(self._op), decoded(values.columns[0], values.forms[0])
        if how.gives == "value" and form.meaning and column.type != "str":
            # NaT wins a maximum only as the greatest integer.
            return in_key_order(column, form) if how.opposite else (column, form)
        if how.gives != "integer":
            values.with_field(0, (column, form)).of_numbers()
        return column, form.library.derived(form)

    def _add(self, keys: Operand, values: Operand | None) -> None:
        if keys.library.device != ON_HOST:
            raise InvalidArgument(
                f"keys: an accumulator works in host memory, but it is from {keys.library.place()}"
            )
        if keys.forms[0].row_shape:
            raise UnsupportedType("keys: an accumulator takes several columns as a tuple")
        if values is None and self._op != "count":
            raise InvalidArgument(f"values: a {self._op} needs a value for each key")
        if keys.is_untyped:
            return
        for i, field in enumerate(zip(keys.columns, keys.forms, strict=True)):
            keys = keys.with_field(i, _lasting(*field))
        column, form = (
            (None, keys.library.plain) if values is None else self._amounts(values.flat().along(keys))
        )
        layout = _Layout(
            tuple(part.type for part in keys.columns),
            tuple(map(_meaning, keys.forms)),
            "" if column is None or self._op == "count" else column.type,
            form.meaning,
        )
        self._adopt(layout, keys.holding([]), form, "this batch")
        self._rows.add(keys.columns[0] if len(keys.columns) == 1 else _core.pack_keys(keys.columns), column)

    @untraceable
    def add(self, keys: Keys, values: Array = None) -> None:
        """Adds a batch. A count needs no values. All batches must have the same types."""
        if self._op != "count":
            require_constant(values, "values", "an Accumulator")
        self._add(read_keys(keys), None if values is None else read(values, "values"))

    def add_stream(
        self, stream: object, key: str | Sequence[str] | None = None, value: str | None = None
    ) -> None:
        """Adds every batch of an Arrow stream, such as a reader of a Parquet file, or a frame.

        `key` names one column or several, and `value` another. Without names, the last column is the
        value, unless this is a count, and the others are the key.
        """
        library = library_of(stream, "stream")
        if not library.has_tables:
            raise UnsupportedType(f"stream: a {type(stream).__name__} is not an Arrow stream or a frame")
        has_value = self._op != "count" or value is not None
        names = None if key is None else [key] if isinstance(key, str) else list(key)
        if has_value and (names is None) != (value is None):
            raise InvalidArgument("key and value: name both columns, or neither")
        batches = library.batches(
            stream, None if names is None else names + ([] if value is None else [value])
        )
        while True:
            try:
                fields = next(batches, None)
            except Error as problem:
                raise named("stream", problem) from None
            if fields is None:
                return
            if len(fields) <= has_value:
                raise InvalidArgument("stream: it has no column for the key")
            columns, forms = [column for column, _ in fields], [form for _, form in fields]
            values = Operand("value", [columns.pop()], [forms.pop()], False) if has_value else None
            self._add(Operand("key", columns, forms, len(columns) > 1), values)

    def merge(self, other: Accumulator) -> None:
        """Takes over the rows of `other`, which must have the same operation, and leaves it empty."""
        if not isinstance(other, Accumulator) or other._op != self._op:
            raise InvalidArgument(f"other: it must be an Accumulator of a {self._op} too")
        if other._layout is not None:
            self._adopt(other._layout, other._keys, other._values, "other")
        self._rows.merge(other._rows)

    def _table(self, keys: _core.Column, values: _core.Column) -> Table:
        assert self._layout is not None and self._keys is not None
        types = self._layout.key_types
        parts = [keys] if len(types) == 1 else _core.unpack_keys(keys, types, True)
        return Table(self._keys.restore(parts), self._values.restore(values))

    @untraceable
    def finish(self) -> Table:
        """All keys in ascending order with their results. This leaves the accumulator empty."""
        if self._layout is None:
            return Table(np.empty(0, np.int64), np.empty(0, np.int64))
        return self._table(*self._rows.finish())

    def finish_into(self, consume: Callable[[Table], object]) -> None:
        """The same in ascending batches that fit the memory limit, for a result that does not."""
        self._rows.finish_into(lambda keys, values: consume(self._table(keys, values)))

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name not in ("_rows", "_guard")}
        if self._layout is not None:
            keys, words = self._rows.save()
            state["saved"] = (_FORMAT, *stored(keys), numpy_of(words))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update((name, value) for name, value in state.items() if name != "saved")
        self._rows = _core.Accumulator(_core.Op[self._op], self._limit, self._directory, self._dtype)
        self._guard = threading.Lock()
        if self._layout is None:
            return
        format, key_type, elements, words = state["saved"]
        if format not in ("0.1.0", _FORMAT):
            raise InvalidArgument(f"this accumulator was pickled in format {format}, by a later kvtool")
        keys, types = from_stored(key_type, elements), self._layout.key_types
        if format != _FORMAT and len(types) > 1:
            keys = _core.pack_keys(_core.unpack_keys(keys, types, False))
        self._rows.restore(keys, column_of(words), self._layout.value_type or "i64")
