"""Parquet and Arrow files for the command, which has no NumPy. python/src/command.hpp is the other side."""

from __future__ import annotations

import importlib
import io
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

# The class behind ParquetFile. Importing that loads three cloud file systems, a third of a short run.
from pyarrow._parquet import ParquetReader

from . import _core

if int(pa.__version__.split(".")[0]) < 21:
    raise ImportError("this pyarrow takes a UUID in Parquet for plain bytes")

# For each of kvtool's types, pyarrow's name and Arrow's format string.
_TYPES = {
    **{f"i{8 << i}": (f"int{8 << i}", format) for i, format in enumerate("csil")},
    **{f"u{8 << i}": (f"uint{8 << i}", format) for i, format in enumerate("CSIL")},
    **{"f16": ("halffloat", "e"), "f32": ("float", "f"), "f64": ("double", "g")},
    **{"bool": ("bool", "b"), "str": ("string", "z")},
}
_DTYPES = {name: dtype for dtype, (name, _) in _TYPES.items()}
_STRINGS = ("string", "large_string", "binary", "large_binary")
_SECONDS = {"W": 7 * 86400, "D": 86400, "h": 3600, "m": 60}
_F64_DIGITS = 15
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


class Column(NamedTuple):
    """How a column of a file is read. The last four are those of the command's `field`."""

    place: int
    steps: list[Any]
    """Types to cast it to, or functions, in turn."""
    dtype: str
    is_binary: bool
    time_type: str
    decimal: str


def _compute() -> Any:
    """Most runs do without it, and it is slow to import."""
    return importlib.import_module("pyarrow.compute")


def _converted(rows: Any, steps: Sequence[Any]) -> Any:
    for step in steps:
        rows = step(rows) if callable(step) else rows.cast(step)
    return rows


def _exact_floats(decimals: Any) -> Any:
    """Raises if f64 could not tell them apart. Arrow's own cast makes 0.3 into 0.30000000000000004."""
    whole = decimals.cast(pa.decimal128(_F64_DIGITS, decimals.type.scale)).view(pa.decimal128(_F64_DIGITS))
    return _compute().divide(whole.cast(pa.float64()), 10.0**decimals.type.scale)


def _nearest_floats(decimals: Any) -> Any:
    try:
        return _exact_floats(decimals)
    except pa.ArrowInvalid:
        return decimals.cast(pa.string()).cast(pa.float64())


def _uuid_texts(rows: Any) -> Any:
    return pa.array([each and str(each) for each in rows.to_pylist()], pa.string())


def _reading(kind: Any, use: str, given: str | None) -> tuple[list[Any], str, str]:
    """The steps that bring a column to a type of kvtool's, then its `time_type` and its `decimal`."""
    if pa.types.is_dictionary(kind):
        # Arrow cannot gather string views, so the entries are converted first.
        steps, time_type, decimal = _reading(kind.value_type, use, given)
        return [lambda rows: _converted(rows.dictionary, steps).take(rows.indices)], time_type, decimal
    if str(kind) == "extension<arrow.uuid>":
        return [_uuid_texts], "", ""
    if str(kind) == "extension<arrow.json>":
        return [lambda rows: rows.storage, pa.large_string()], "", ""
    if given is not None:
        floats = [_nearest_floats] if pa.types.is_decimal(kind) and given[0] == "f" else []
        return [*floats, pa.type_for_alias(_TYPES[given][0])] if given in _TYPES else [], "", ""
    if pa.types.is_decimal(kind):
        if use == "passed" or (use == "picked" and kind.precision > _F64_DIGITS):
            return [pa.string()], "", f"{kind.precision},{kind.scale}"
        return [pa.int64() if kind.scale <= 0 else _exact_floats if use == "key" else _nearest_floats], "", ""
    if pa.types.is_date(kind):
        return [pa.date32(), pa.int32(), pa.int64()], "M8[D]", ""
    if pa.types.is_time(kind) or pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        steps = [pa.int32(), pa.int64()] if kind.bit_width == 32 else [lambda rows: rows.view(pa.int64())]
        detail = "of day" if pa.types.is_time(kind) else getattr(kind, "tz", None) or ""
        return steps, f"{'m' if pa.types.is_duration(kind) else 'M'}8[{kind.unit}] {detail}".strip(), ""
    if pa.types.is_null(kind):
        return [pa.int64() if use == "computed" else pa.string()], "", ""
    if pa.types.is_string_view(kind):
        return [pa.large_string()], "", ""
    if pa.types.is_binary_view(kind) or pa.types.is_fixed_size_binary(kind):
        return [pa.large_binary()], "", ""
    return [], "", ""


class Decoder:
    """One file. It is open only while a stream of it is being read."""

    def __init__(self, format: str, path: bytes) -> None:
        self._is_parquet = format == "parquet"
        self._path = path
        self._columns: list[Column] = []
        self._read: list[Any] = []
        self._problem: Exception | None = None
        try:
            with pa.OSFile(path) as file:
                reader = self._open(file)
                self._schema = reader.schema_arrow if self._is_parquet else reader.schema
                self.names: list[str] = self._schema.names
                self.rows: int | None = reader.metadata.num_rows if self._is_parquet else None
        except Exception as problem:
            self._note(problem)
        self.check()

    def add(self, place: int, use: str, given: str | None) -> Column:
        """Adds a column to the streams. It is a `key`, or `computed` with, `picked` from or `passed` on."""
        field = self._schema[place]
        steps, time_type, decimal = _reading(field.type, use, given)
        kind = _converted(pa.nulls(0, field.type), steps).type
        dtype = "str" if str(kind) in _STRINGS else _DTYPES.get(str(kind))
        if dtype is None or given not in (None, dtype):
            raise TypeError(
                f"column {field.name!r} is of type {kind}, which kvtool cannot read so; leave it out"
            )
        self._read.append(pa.field(field.name, kind))
        self._columns.append(Column(place, steps, dtype, "binary" in str(kind), time_type, decimal))
        return self._columns[-1]

    def streams(self, count: int, batch_bytes: int) -> list[object]:
        """Each takes the next row group when it needs one. One that fails ends early, so `check` at its end."""
        turns, schema = itertools.count(), pa.schema(self._read)
        shares = [self._batches(turns, schema, batch_bytes, count == 1) for _ in range(count)]
        return [pa.RecordBatchReader.from_batches(schema, each).__arrow_c_stream__() for each in shares]

    def check(self) -> None:
        if self._problem is not None:
            raise self._problem

    def _note(self, problem: Exception) -> None:
        what = "Parquet" if self._is_parquet else "Arrow"
        cause = " ".join(str(problem).split())
        self._problem = self._problem or (
            problem if isinstance(problem, MemoryError) else ValueError(f"cannot read it as {what}: {cause}")
        )

    def _open(self, file: Any, places: Sequence[int] = ()) -> Any:
        if self._is_parquet:
            reader = ParquetReader()
            reader.open(
                file,
                buffer_size=1 << 16,
                pre_buffer=False,
                page_checksum_verification=True,
                arrow_extensions_enabled=True,
                binary_type=pa.large_binary(),
            )
            return reader
        options = pa.ipc.IpcReadOptions(included_fields=list(places), use_threads=False)
        if file.read_at(6, 0) == b"ARROW1":
            return pa.ipc.open_file(file, options=options)
        if file.read_at(8, max(file.size() - 8, 0)) != _END_OF_STREAM:
            raise ValueError("it lacks the mark that ends a stream, and may be cut short")
        file.seek(0)
        return pa.ipc.open_stream(file, options=options)

    def _record_batches(self, reader: Any, turns: Iterator[int]) -> Iterator[Any]:
        if isinstance(reader, pa.ipc.RecordBatchFileReader):
            batches = map(reader.get_batch, itertools.takewhile(reader.num_record_batches.__gt__, turns))
        else:
            batches = reader if next(turns) == 0 else iter(())
        for batch in batches:
            # These bytes come straight from the file, and may point anywhere.
            batch.validate(full=True)
            yield batch

    def _leaves(self, reader: Any, places: list[int]) -> list[int]:
        """Parquet numbers the leaves of nested columns. A flat column's path is its name alone."""
        leaves: dict[str, list[int]] = {}
        for leaf, path in enumerate(reader.column_paths):
            leaves.setdefault(path[0], []).extend([leaf] if len(path) == 1 else [])
        return [leaves[self.names[i]][self.names[:i].count(self.names[i])] for i in places]

    def _convert(self, rows: Any, column: Column) -> Any:
        try:
            return _converted(rows, column.steps)
        except pa.ArrowInvalid as problem:
            self._problem = ValueError(
                f"column {self.names[column.place]!r} cannot be read as {column.dtype} ({problem}); "
                "give another type with --key-type or --value-type"
            )
            raise

    def _batches(self, turns: Iterator[int], schema: Any, batch_bytes: int, is_alone: bool) -> Iterator[Any]:
        places = sorted({column.place for column in self._columns})
        sources = [(places.index(column.place), column) for column in self._columns]
        # Only rows that have been decoded show how wide rows are.
        rows = 64

        def row_groups(reader: Any) -> Iterator[Any]:
            leaves = self._leaves(reader, places)
            for group in itertools.takewhile(reader.num_row_groups.__gt__, turns):
                left = reader.metadata.row_group(group).num_rows
                for batch in reader.iter_batches(rows, [group], leaves, use_threads=is_alone):
                    left -= batch.num_rows
                    yield batch
                    reader.set_batch_size(rows)
                if left != 0:
                    raise ValueError("it does not have the rows that its footer promises")

        try:
            with pa.OSFile(self._path) as file:
                reader = self._open(file, places)
                for batch in row_groups(reader) if self._is_parquet else self._record_batches(reader, turns):
                    first = 0
                    while first < batch.num_rows:
                        part = batch.slice(first, rows)
                        first += part.num_rows
                        columns = [self._convert(part[at], column) for at, column in sources]
                        part = pa.RecordBatch.from_arrays(columns, schema=schema)
                        width = part.nbytes / part.num_rows + 4 * len(columns)
                        rows = min(16 * rows, int(batch_bytes / width) + 1)
                        yield part
        except Exception as problem:
            self._note(problem)


def _time_steps(time_type: str) -> list[Any]:
    """From ticks in an i64 to the Arrow type for a `time_type`."""
    is_date = time_type[0] == "M"
    unit, _, detail = time_type[3:].partition("]")
    if is_date and unit == "D":
        return [pa.int32(), pa.date32()]
    steps: list[Any] = []
    if unit in _SECONDS:
        seconds, unit = _SECONDS[unit], "s"
        steps = [lambda ticks: _compute().multiply_checked(ticks, seconds)]
    if unit not in ("s", "ms", "us", "ns"):
        raise TypeError(f"Arrow has no type for times of type {time_type}; write CSV or .npy")
    if is_date and detail == " of day":
        return [pa.int32(), pa.time32(unit)] if unit in ("s", "ms") else [pa.time64(unit)]
    return [*steps, pa.timestamp(unit, detail.strip() or None) if is_date else pa.duration(unit)]


class _Exported(NamedTuple):
    capsules: tuple[object, object]

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.capsules


class Encoder(io.RawIOBase):
    """Makes the bytes of a file from groups of rows. It is pyarrow's sink too, so the command does the writing."""

    def __init__(self, format: str, fields: Sequence[tuple[bytes, bool, str, str]]) -> None:
        self._is_parquet = format == "parquet"
        self._fields = fields
        self._writer: Any = None
        self._parts: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, part: Any) -> int:
        self._parts.append(bytes(part))
        return len(self._parts[-1])

    def encode(self, columns: Sequence[_core.Column], is_last: bool) -> list[bytes]:
        named = [self._array(column, *field) for column, field in zip(columns, self._fields, strict=True)]
        group = pa.RecordBatch.from_arrays([rows for _, rows in named], [name for name, _ in named])
        if self._writer is None and self._is_parquet:
            # A dictionary would be built by hashing the keys.
            self._writer = importlib.import_module("pyarrow.parquet").ParquetWriter(
                self, group.schema, compression="zstd", use_dictionary=False, write_page_checksum=True
            )
        elif self._writer is None:
            self._writer = pa.ipc.new_file(self, group.schema)
        if group.num_rows != 0:
            self._writer.write_batch(group)
        if is_last:
            self._writer.close()
        parts, self._parts = self._parts, []
        return parts

    @staticmethod
    def _array(
        column: _core.Column, name: bytes, is_binary: bool, time_type: str, decimal: str
    ) -> tuple[str, Any]:
        rows = pa.array(_Exported(_core.export_arrow(column, _TYPES[column.type][1])))
        try:
            label = name.decode()
            if column.type == "str" and not is_binary:
                rows = rows.view(pa.string())
                rows.validate(full=True)
        except ValueError:
            shown = name.decode(errors="replace")
            raise ValueError(f"column {shown!r} has text that is not UTF-8; give --encoding") from None
        if decimal:
            precision, scale = map(int, decimal.split(","))
            rows = rows.cast((pa.decimal128 if precision <= 38 else pa.decimal256)(precision, scale))
        return label, _converted(rows, _time_steps(time_type)) if time_type else rows
