"""The columns and frames of pandas, which is not imported before one of them arrives."""

from __future__ import annotations

import dataclasses
import importlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from . import _core
from ._arrow_arrays import ArrowArrays
from ._categories import ranked
from ._errors import InvalidArgument, UnsupportedType
from ._library import Array, Field, Form, column_of, missing_of, numpy_of, with_missing
from ._numpy_arrays import NumpyArrays, exact_array

_PYARROW = ArrowArrays("pyarrow")
_NOT_A_TIME = -(2**63)


class PandasArrays(NumpyArrays):
    """Columns of NumPy's types give NumPy's arrays, as counts do. Others give pandas' own arrays."""

    name = "pandas"
    has_tables = True

    def __init__(self) -> None:
        super().__init__()
        self._pandas = importlib.import_module("pandas")

    def labels(self, array: Array) -> Any:
        return array.index if isinstance(array, self._pandas.Series | self._pandas.DataFrame) else None

    def _columns(self, array: Array) -> list[Array]:
        if isinstance(array, self._pandas.DataFrame):
            return [column for _, column in array.items()]
        if isinstance(array, self._pandas.MultiIndex):
            return [array.get_level_values(level) for level in range(array.nlevels)]
        return [array]

    def read_columns(self, source: Array) -> list[Field]:
        return [self.read(column) for column in self._columns(source)]

    def batches(self, source: Array, names: Sequence[str] | None = None) -> Iterator[list[Field]]:
        for name in names or ():
            if list(getattr(source, "columns", ())).count(name) != 1:
                raise InvalidArgument(f"it must have exactly one column named {name!r}")
        yield self.read_columns(source) if names is None else [self.read(source[name]) for name in names]

    def to_numpy(self, array: Array) -> Array:
        """`numpy.asarray` would take integers through float64 to make room for a null or a float."""
        columns = self._columns(array)
        if any(not isinstance(each.dtype, np.dtype) and each.isna().any() for each in columns):
            raise InvalidArgument("it has a null; fill or drop those first, or give its columns one by one")
        if array.ndim == 1:
            return np.asarray(array)
        columns = [np.asarray(column) for column in columns]
        if len({column.dtype for column in columns}) != 1:
            if not columns or any(column.dtype.kind not in "biuf" for column in columns):
                raise UnsupportedType("a frame's rows are values only if they are numbers, or have one type")
        matrix = np.stack(columns, axis=1)
        for given, held in zip(columns, matrix.T, strict=True):
            with np.errstate(invalid="ignore"):
                if given.dtype.kind in "iu" and (held.astype(given.dtype) != given).any():
                    raise UnsupportedType(f"{matrix.dtype} cannot hold its column of {given.dtype} exactly")
        return matrix

    def _read_plain(self, array: Array) -> Field:
        missing = None
        if array.dtype.kind in "fmM" and array.size and (least := array.min()) != least:
            missing = array != array
        try:
            column, form = super().read(array)
        except UnsupportedType:
            # Looking for nulls among objects costs as much as reading them, so it comes second.
            if not (missing := self._pandas.isna(array)).any():
                raise
            is_bytes = isinstance(array.flat[missing.argmin()], bytes)
            column, form = super().read(np.where(missing, b"" if is_bytes else "", array))
        return with_missing(column, missing), form

    def _read_categorical(self, array: Array) -> Field:
        is_ordered = bool(array.ordered)
        try:
            entries, form = self.read(array.categories)
        except UnsupportedType:
            # Such as the intervals of pandas.cut. They keep their places, and are known by their names.
            entries = _core.Column.from_strings([repr(each) for each in array.categories], True)
            form, is_ordered = Form(self, meaning=f"categories of {array.categories.dtype}"), True
        codes = array.codes
        column = with_missing(super().read(codes)[0], codes < 0 if len(codes) and codes.min() < 0 else None)
        column, categories = ranked([(column, entries)], form, is_ordered)
        return column, Form(self, (), array.dtype, "categories", categories=categories)

    def read(self, array: Array) -> Field:
        pandas, arrays = self._pandas, self._pandas.arrays
        if array.ndim > 1 and all(each.kind in "iuf" for each in array.dtypes):
            if not all(isinstance(each, np.dtype) for each in array.dtypes):
                column, form = super().read(self.to_numpy(array.fillna(0)))
                return with_missing(column, array.isna().to_numpy()), form
        if array.ndim > 1 or isinstance(array.dtype, np.dtype):
            return self._read_plain(self.to_numpy(array))
        array = getattr(array, "array", array)
        dtype = array.dtype
        if isinstance(array, pandas.Categorical):
            return self._read_categorical(array)
        if isinstance(array, arrays.ArrowExtensionArray):
            column, form = _PYARROW.read(array.__arrow_array__())
        elif isinstance(dtype, pandas.StringDtype):
            column, form = self._read_plain(np.asarray(array))
        elif isinstance(array, arrays.IntegerArray | arrays.FloatingArray | arrays.BooleanArray):
            column, form = super().read(array.to_numpy(dtype.numpy_dtype, na_value=dtype.type(0)))
            column = with_missing(column, array.isna())
        elif isinstance(dtype, pandas.DatetimeTZDtype | pandas.PeriodDtype):
            column = with_missing(super().read(array.asi8)[0], array.isna())
            # Zoned times are instants, which compare whatever their zones.
            form = Form(
                self, meaning=f"zoned datetime64[{dtype.unit}]" if hasattr(dtype, "tz") else dtype.name
            )
        elif isinstance(array, arrays.NumpyExtensionArray):
            return self._read_plain(array.to_numpy())
        else:
            elements = exact_array(array.tolist())
            if elements.dtype.kind == "O":
                raise UnsupportedType(f"its elements must be numbers, times or strings, not {dtype}")
            return self._read_plain(elements)
        return column, dataclasses.replace(form, library=self, kind=dtype)

    def derived(self, form: Form) -> Form:
        is_nullable = not (form.meaning or form.kind is None or isinstance(form.kind, np.dtype))
        return form if is_nullable else super().derived(form)

    def array_of(self, element: object, like: Array) -> Array:
        return self._pandas.Series([element], dtype=like.dtype)

    def with_nulls(self, numbers: Array, missing: Array) -> Array:
        arrays = self._pandas.arrays
        nullable = {"b": arrays.BooleanArray, "f": arrays.FloatingArray}.get(numbers.dtype.kind)
        return (nullable or arrays.IntegerArray)(numbers, missing)

    def write(self, column: _core.Column, form: Form) -> Array:
        pandas, kind = self._pandas, form.kind
        if kind is None and form.meaning:
            raise UnsupportedType(f"a result cannot hold {form.meaning} here; pass their codes")
        if not isinstance(kind, pandas.api.extensions.ExtensionDtype):
            return super().write(column, form)
        if getattr(kind, "storage", "python") != "python":
            like = _PYARROW.read(pandas.array([], kind).__arrow_array__())[1]
            result = _PYARROW.write(column, dataclasses.replace(like, categories=form.categories))
            is_string = isinstance(kind, pandas.StringDtype)
            return kind.__from_arrow__(result) if is_string else pandas.arrays.ArrowExtensionArray(result)
        if column.type == "str":
            return pandas.array(column.to_strings(True), kind)
        missing = missing_of(column)
        if missing is None:
            missing = np.zeros(column.rows, bool)
        if form.categories is not None:
            codes = numpy_of(column_of(form.categories.places).take(column))
            return pandas.Categorical.from_codes(np.where(missing, -1, codes), dtype=kind)
        if not form.meaning:
            return self.with_nulls(numpy_of(column), missing)
        ticks = np.where(missing, _NOT_A_TIME, numpy_of(column))
        if isinstance(kind, pandas.PeriodDtype):
            return pandas.arrays.PeriodArray(ticks, kind)
        return pandas.array(ticks.view(f"M8[{kind.unit}]")).tz_localize("UTC").tz_convert(kind.tz)
