"""The columns and frames of pandas, which is not imported before one of them arrives."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

from . import _core
from ._errors import InvalidArgument, UnsupportedType
from ._library import Array, Field, Form, numpy_of
from ._numpy_arrays import NUMPY, NumpyArrays


class PandasArrays(NumpyArrays):
    """A column of one of NumPy's types is read as NumPy's array, and counts are NumPy's too."""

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

    def to_numpy(self, array: Array) -> Array:
        """`numpy.asarray` would take integers through float64 to make room for a null or a float."""
        if array.ndim > 1:
            return self._matrix([self.to_numpy(column) for column in self._columns(array)])
        if isinstance(array.dtype, np.dtype):
            return np.asarray(array)
        self._require_no_nulls(array)
        return np.asarray(array)

    def _require_no_nulls(self, array: Array) -> None:
        if len(nulls := np.flatnonzero(array.isna())):
            raise InvalidArgument(
                f"row {nulls[0] + 1} (index {nulls[0]}) is null; fill or drop the nulls first"
            )

    def _matrix(self, columns: list[Array]) -> Array:
        if len({column.dtype for column in columns}) == 1:
            return np.stack(columns, axis=1)
        if not columns or any(column.dtype.kind not in "biuf" for column in columns):
            raise UnsupportedType("a frame's rows are values only if they are numbers, or have one type")
        matrix = np.stack(columns, axis=1)
        for given, held in zip(columns, matrix.T, strict=True):
            with np.errstate(invalid="ignore"):
                if given.dtype.kind in "iu" and (held.astype(given.dtype) != given).any():
                    raise UnsupportedType(f"{matrix.dtype} cannot hold its column of {given.dtype} exactly")
        return matrix

    def read(self, array: Array) -> Field:
        dtype = getattr(array, "dtype", None)
        if isinstance(dtype, self._pandas.DatetimeTZDtype | self._pandas.PeriodDtype):
            self._require_no_nulls(array)
            # Zoned times are instants, which compare whatever their zones.
            meaning = f"zoned datetime64[{dtype.unit}]" if hasattr(dtype, "tz") else dtype.name
            ticks = np.ascontiguousarray(array.astype("int64"))
            return _core.Column.from_dlpack(ticks), Form(self, (), dtype, meaning)
        return NUMPY.read(self.to_numpy(array))

    def write(self, column: _core.Column, form: Form) -> Array:
        if form.kind is None:
            return NUMPY.write(column, form)
        ticks = numpy_of(column)
        if isinstance(form.kind, self._pandas.PeriodDtype):
            return self._pandas.arrays.PeriodArray(ticks, form.kind)
        instants = self._pandas.array(ticks.view(f"M8[{form.kind.unit}]"))
        return instants.tz_localize("UTC").tz_convert(form.kind.tz)
