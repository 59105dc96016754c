"""NumPy's arrays, and Python's lists of strings."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np

from . import _core
from ._errors import InvalidArgument, UnsupportedType
from ._library import NUMPY_NAMES, Array, Field, Form, Library, column_of, missing_of, numpy_of, shaped

_PLAIN_CODES = "?bBhHiIlLqQefd"
_NOT_ALL_INTEGERS = 2.0**53
"""From here on, float64 lacks some."""


class NumpyArrays(Library):
    def _read_strings(self, strings: list[Any], kind: Any, is_text: bool) -> Field:
        meaning = "text" if is_text else "bytes"
        return _core.Column.from_strings(strings, is_text), Form(self, (), kind, meaning)

    def read(self, array: Array) -> Field:
        if type(array) is not np.ndarray:
            if isinstance(array, list) and array and isinstance(array[0], str | bytes):
                return self._read_strings(array, list, isinstance(array[0], str))
            if isinstance(array, list) and not array:
                return column_of(np.empty(0)), UNTYPED
            array = exact_array(array)
        dtype = array.dtype
        if dtype.char in _PLAIN_CODES and dtype.isnative:
            # NumPy calls an empty array aligned wherever it starts.
            if not (array.flags.carray and array.size):
                array = np.require(array, None, ["C", "A"]) if array.size else array.copy()
            form = self.plain if array.ndim < 2 else self.form_of(array.shape)
            return column_of(array), form
        if dtype.char == "g":
            raise UnsupportedType(f"its floats must have at most 64 bits, but are longdouble ({dtype})")
        if dtype.kind in "SUTO":
            if array.ndim > 1:
                raise UnsupportedType("strings must be one column; give several as a tuple")
            strings = array.reshape(-1).tolist()
            is_text = not isinstance(strings[0], bytes) if strings else dtype.kind != "S"
            return self._read_strings(strings, dtype, is_text)
        is_brain_float = dtype.name == "bfloat16"
        if dtype.kind not in "iufmM" and not is_brain_float:
            raise UnsupportedType(f"its elements must be numbers, times or strings, not {dtype}")
        native = np.require(array if array.size else array.copy(), dtype.newbyteorder("="), ["C", "A"])
        row_shape = array.shape[1:]
        if is_brain_float:
            return column_of(native.view(np.int16), "bf16"), Form(self, row_shape, dtype)
        if dtype.kind in "iuf":
            return column_of(native), Form(self, row_shape, dtype)
        return column_of(native.view(np.int64)), Form(self, row_shape, dtype, native.dtype.name)

    def write(self, column: _core.Column, form: Form) -> Array:
        kind, type, has_missing = form.kind, column.type, column.missing() is not None
        if form is self.plain and type != "bf16" and not has_missing:
            return numpy_of(column)
        if type == "str":
            strings = column.to_strings(form.meaning == "text")
            if kind is list or has_missing:
                return strings if kind is list else np.array(strings, object)
            longest = max(map(len, strings), default=0) if kind.kind in "SU" else 0
            fits = longest * (4 if kind.kind == "U" else 1) <= kind.itemsize
            return np.array(strings, kind if fits else kind.kind)
        flat = numpy_of(column)
        if type == "bf16":
            flat = flat.view("bfloat16")
        elif form.meaning:
            flat = flat.view(kind.newbyteorder("=")).astype(kind, copy=False)
        elif kind is not None and flat.dtype == kind.newbyteorder("="):
            flat = flat.astype(kind)
        if has_missing and flat.dtype.kind in "biu":
            flat = self.with_nulls(flat, missing_of(column))
        elif has_missing:
            flat = np.where(missing_of(column), np.array("NaT" if form.meaning else np.nan, flat.dtype), flat)
        return shaped(flat, column, form)

    def with_nulls(self, numbers: Array, missing: Array) -> Array:
        raise InvalidArgument(
            f"row {missing.argmax() + 1} of a result is missing, which {numbers.dtype} cannot hold"
        )

    def to_numpy(self, array: Array) -> Array:
        return exact_array(array)


def number_as(number: Any, type: str) -> _core.Column:
    """A default as one element. A float is rounded to its type, but no integer is changed."""
    value = number.item() if getattr(number, "ndim", None) == 0 else number
    if not isinstance(value, int | float):
        raise UnsupportedType(f"default: it must be a number, not a {number.__class__.__name__}")
    with contextlib.suppress(OverflowError, ValueError, FloatingPointError), np.errstate(over="raise"):
        if type == "bf16":
            bits = np.array([value], np.float32).view(np.uint32)
            return column_of(((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16), type)
        element = np.array([value], NUMPY_NAMES[type])
        if type[0] == "f" or element.item() == value:
            return column_of(element)
    raise InvalidArgument(f"default: {NUMPY_NAMES[type]} cannot hold {value!r}")


def _exact_numbers(elements: Array, rounded: Array) -> Array:
    given = [int(each) if isinstance(each, np.integer) else each for each in elements.ravel().tolist()]
    if all(isinstance(each, int) for each in given):
        if min(given) < 0 and max(given) >= 2**63:
            raise UnsupportedType(f"no 64-bit type holds both {min(given)} and {max(given)}")
        return np.array(given, np.int64 if max(given) < 2**63 else np.uint64).reshape(rounded.shape)
    for each in given:
        if isinstance(each, int) and each != float(each):
            raise UnsupportedType(f"it has floats, and float64 cannot hold its integer {each} exactly")
    return rounded


def exact_array(source: Any) -> Array:
    """What `numpy.asarray` makes of it, but with no element changed to suit the others."""
    if isinstance(source, np.ndarray) and hasattr(source, "mask"):
        raise UnsupportedType("masked arrays are not supported; pass its compressed() or filled()")
    is_array = hasattr(source, "__array__") or hasattr(source, "__array_interface__")
    try:
        if not is_array and hasattr(source, "__dlpack__"):
            return np.from_dlpack(source)
        array = np.asarray(source)
    except (ValueError, TypeError, BufferError, RuntimeError) as problem:
        raise UnsupportedType(f"it is not an array in host memory: {problem}") from problem
    if is_array or array.ndim == 0:
        return array
    if array.dtype == np.float64 and (abs(array) >= _NOT_ALL_INTEGERS).any():
        return _exact_numbers(np.asarray(source, object), array)
    if array.dtype.kind in "SU":
        elements = np.asarray(source, object)
        if not all(isinstance(each, str if array.dtype.kind == "U" else bytes) for each in elements.flat):
            raise UnsupportedType("a list must hold only numbers, only str or only bytes")
        # NumPy's strings of fixed width lose the NULs at their end.
        return array if (array.astype(object) == elements).all() else elements
    return array


NUMPY = NumpyArrays()
UNTYPED = Form(NUMPY)
"""That of an empty list, which is float64 unless it stands beside a column with a type."""
