"""Arrow's arrays, tables and streams, by the PyCapsule interface."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from typing import Any

from . import _core
from ._errors import UnsupportedType
from ._library import CPU, Array, Field, Form, Library, numpy_of, shaped

_FORMATS = dict(zip("bool i8 u8 i16 u16 i32 u32 i64 u64 f16 f32 f64".split(), "bcCsSiIlLefg", strict=True))
_STRINGS = {"u": "text", "U": "text", "vu": "text", "z": "bytes", "Z": "bytes", "vz": "bytes"}


class ArrowArray:
    """A result for any library that takes the Arrow PyCapsule interface."""

    def __init__(self, column: _core.Column, format: str) -> None:
        self._column = column
        self._format = format

    def __len__(self) -> int:
        return self._column.rows

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return _core.export_arrow(self._column, self._format)


def is_arrow(array: object) -> bool:
    return hasattr(array, "__arrow_c_array__") or hasattr(array, "__arrow_c_stream__")


class ArrowArrays(Library):
    name = "Arrow"
    has_tables = True

    def __init__(self, package: str) -> None:
        super().__init__()
        self._package = package

    def __reduce__(self) -> tuple[Any, ...]:
        return ArrowArrays, (self._package,)

    def _field(self, format: str, column: _core.Column) -> Field:
        if format in _FORMATS.values():
            return column, self.plain
        return column, Form(self, (), format, _STRINGS.get(format, f"Arrow's time {format}"))

    def batches(self, source: Any, names: list[str] | None = None) -> Iterator[list[Field]]:
        """The columns of each batch. The first batch has no rows, and so only tells the types."""
        stream = _core.ArrowStream(source.__arrow_c_stream__())
        batch: list[tuple[str, str, _core.Column]] | None = stream.empty(names)
        while batch is not None:
            yield [self._field(format, column) for _, format, column in batch]
            batch = stream.next(names)

    def read_columns(self, source: Any) -> list[Field]:
        if hasattr(source, "__arrow_c_array__"):
            fields = _core.read_arrow(*source.__arrow_c_array__())
            return [self._field(format, column) for _, format, column in fields]
        empty, *chunks = self.batches(source)
        if len(chunks) < 2:
            return chunks[0] if chunks else empty
        return [
            (CPU.concatenate([chunk[i][0] for chunk in chunks], None), form)
            for i, (_, form) in enumerate(empty)
        ]

    def read(self, array: Array) -> Field:
        columns = self.read_columns(array)
        if len(columns) != 1:
            raise UnsupportedType(f"it must be one column, not a table of {len(columns)}")
        return columns[0]

    def write(self, column: _core.Column, form: Form) -> Array:
        if form.row_shape:
            return shaped(numpy_of(column), column, form)
        result = ArrowArray(column, form.kind or _FORMATS[column.type])
        if self._package == "pyarrow":
            return importlib.import_module("pyarrow").array(result)
        if self._package == "polars":
            return importlib.import_module("polars").Series(result)
        return result
