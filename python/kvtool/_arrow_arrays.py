"""Arrow's arrays, tables and streams, by the PyCapsule interface."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Sequence
from typing import Any

from . import _core
from ._categories import decoded, ranked
from ._errors import UnsupportedType
from ._library import CPU, Array, Categories, Field, Form, Library
from ._numpy_arrays import NUMPY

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

    def _form(self, format: str) -> Form:
        if format in _FORMATS.values():
            return self.plain
        if format in _STRINGS or format.startswith("w:"):
            return Form(self, (), format, _STRINGS.get(format, "bytes"))
        return Form(self, (), format, f"Arrow's {'time' if format[0] == 't' else 'wide number'} {format}")

    def _joined(self, chunks: Sequence[_core.ArrowField], kind: Any = None) -> Field:
        format, column, dictionary = chunks[0]
        form = self._form(format)
        if dictionary is None:
            return (column if len(chunks) == 1 else CPU.concatenate([each[1] for each in chunks], None)), form
        column, categories = ranked(
            [(codes, each[0]) for _, codes, each in chunks if each], form, dictionary[1]
        )
        return column, Form(self, (), kind, "categories", categories=categories)

    def _chunks(self, source: Any, names: Sequence[str] | None = None) -> Iterator[list[_core.ArrowField]]:
        """A stream with no batch gives one with no rows, which tells its types."""
        stream = _core.ArrowStream(source.__arrow_c_stream__())
        batch: list[_core.ArrowField] | None = stream.next(names) or stream.empty(names)
        while batch is not None:
            yield batch
            batch = stream.next(names)

    def batches(self, source: Any, names: Sequence[str] | None = None) -> Iterator[list[Field]]:
        if not hasattr(source, "__arrow_c_stream__"):
            raise UnsupportedType(f"a {type(source).__name__} is not an Arrow stream")
        for batch in self._chunks(source, names):
            yield [self._joined([field]) for field in batch]

    def _read_all(self, source: Any, kind: Any = None) -> list[Field]:
        if hasattr(source, "__arrow_c_array__"):
            return [self._joined([field]) for field in _core.read_arrow(*source.__arrow_c_array__())]
        return [self._joined(chunks, kind) for chunks in zip(*self._chunks(source), strict=True)]

    def _read_polars(self, series: Any) -> list[Field]:
        # Polars would hash each code to export a dictionary of only the categories that occur.
        if series.dtype.base_type().__name__ == "Categorical" and hasattr(series.dtype, "categories"):
            entries = series.dtype.categories.to_series()
            if len(entries) <= len(series):
                codes, (names, form) = self.read(series.to_physical())[0], self.read(entries)
                return [self._joined([(form.kind, codes, (names, False))], series.dtype)]
        return self._read_all(series, series.dtype)

    def read_columns(self, source: Any) -> list[Field]:
        if self._package != "polars":
            return self._read_all(source)
        columns = source.get_columns() if hasattr(source, "get_columns") else [source]
        return [field for series in columns for field in self._read_polars(series)]

    def read(self, array: Array) -> Field:
        columns = self.read_columns(array)
        if len(columns) != 1:
            raise UnsupportedType(f"it must be one column, not a table of {len(columns)}")
        return columns[0]

    def write(self, column: _core.Column, form: Form) -> Array:
        if form.row_shape:
            return NUMPY.write(column, form)
        if (categories := form.categories) is not None:
            return self._write_categorical(column, form, categories)
        if column.type == "bf16":
            raise UnsupportedType("Arrow has no bfloat16")
        result = ArrowArray(column, form.kind or _FORMATS[column.type])
        if self._package == "pyarrow":
            return importlib.import_module("pyarrow").array(result)
        if self._package == "polars":
            return importlib.import_module("polars").Series(result)
        return result

    def array_of(self, element: object, like: Array) -> Array:
        if self._package == "polars":
            return type(like)([element], dtype=like.dtype)
        if self._package == "pyarrow":
            return importlib.import_module("pyarrow").array([element], like.type)
        return element

    def _write_categorical(self, codes: _core.Column, form: Form, categories: Categories) -> Array:
        if self._package == "pyarrow":
            entries = self.write(categories.entries, categories.form)
            from_arrays = importlib.import_module("pyarrow").DictionaryArray.from_arrays
            return from_arrays(self.wrap(codes), entries, ordered=categories.is_ordered)
        elements = self.write(*decoded(codes, form))
        if self._package != "polars":
            return elements
        polars = importlib.import_module("polars")
        if categories.is_ordered:
            return elements.cast(polars.Enum(self.write(categories.entries, categories.form)))
        return elements.cast(form.kind or polars.Categorical)
