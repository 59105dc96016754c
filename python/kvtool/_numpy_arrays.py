"""NumPy's arrays, and Python's lists of strings."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from . import _core
from ._errors import UnsupportedType
from ._library import Array, Form, Library, numpy_of, shaped


def _read_strings(
    library: Library, strings: list[Any], kind: Any, is_text: bool
) -> tuple[_core.Column, Form]:
    return _core.Column.from_strings(strings, is_text), Form(
        library, (), kind, "text" if is_text else "bytes"
    )


class NumpyArrays(Library):
    def read(self, array: Array) -> tuple[_core.Column, Form]:
        if type(array) is not np.ndarray:
            if isinstance(array, list) and array and isinstance(array[0], str | bytes):
                return _read_strings(self, array, list, isinstance(array[0], str))
            was_list, array = isinstance(array, list), _plain(array)
            if was_list and array.dtype.kind in "SU":
                raise UnsupportedType("a list must hold only numbers or only strings")
        dtype = array.dtype
        if dtype.kind in "biuf" and dtype.isnative:
            if not (array.flags.c_contiguous and array.flags.aligned):
                array = array.copy()
            return _core.Column.from_dlpack(array), self.form_of(array.shape)
        if dtype.kind in "SUTO":
            if array.ndim > 1:
                raise UnsupportedType("strings must be one column; give several as a tuple")
            strings = array.reshape(-1).tolist()
            is_text = not isinstance(strings[0], bytes) if strings else dtype.kind != "S"
            return _read_strings(self, strings, dtype, is_text)
        is_brain_float = dtype.name == "bfloat16"
        if dtype.kind not in "iufmM" and not is_brain_float:
            raise UnsupportedType(f"its elements must be numbers, times or strings, not {dtype}")
        native = np.require(array, dtype.newbyteorder("="), ["C", "A"])
        row_shape = array.shape[1:]
        if is_brain_float:
            return _core.Column.from_dlpack(native.view(np.int16), "bf16"), Form(self, row_shape, dtype)
        if dtype.kind in "iuf":
            return _core.Column.from_dlpack(native), Form(self, row_shape, dtype)
        return _core.Column.from_dlpack(native.view(np.int64)), Form(
            self, row_shape, dtype, native.dtype.name
        )

    def write(self, column: _core.Column, form: Form) -> Array:
        kind = form.kind
        if column.type == "str":
            strings = column.to_strings(form.meaning == "text")
            if kind is list:
                return strings
            longest = max(map(len, strings), default=0) if kind.kind in "SU" else 0
            fits = longest * (4 if kind.kind == "U" else 1) <= kind.itemsize
            return np.array(strings, kind if fits else kind.kind)
        flat = numpy_of(column)
        if column.type == "bf16":
            flat = flat.view("bfloat16")
        elif form.meaning:
            flat = (
                (flat + 1 if form.is_shifted else flat).view(kind.newbyteorder("=")).astype(kind, copy=False)
            )
        elif kind is not None and flat.dtype == kind.newbyteorder("="):
            flat = flat.astype(kind)
        return shaped(flat, column, form)


def in_key_order(column: _core.Column, form: Form) -> tuple[_core.Column, Form]:
    """NaT is stored as the least integer but sorts last. One tick less, it wraps round to the greatest."""
    if not (isinstance(form.kind, np.dtype) and form.kind.kind in "mM"):
        return column, form
    ticks = shaped(numpy_of(column), column, form) - 1
    return _core.Column.from_dlpack(ticks), dataclasses.replace(form, is_shifted=True)


def _plain(array: object) -> Array:
    if isinstance(array, np.ndarray) and hasattr(array, "mask"):
        raise UnsupportedType("masked arrays are not supported; pass its compressed() or filled()")
    try:
        return np.asarray(array)
    except (ValueError, TypeError) as problem:
        raise UnsupportedType(f"it is not an array: {problem}") from problem


NUMPY = NumpyArrays()
