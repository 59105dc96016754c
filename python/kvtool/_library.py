"""What kvtool needs of an array library: to read its arrays, make new ones, and find its stream."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from . import _core

Array: TypeAlias = Any
"""An array of NumPy, PyTorch, CuPy, JAX or Arrow."""

CPU = _core.cpu_site()
ON_HOST = -1

NUMPY_NAMES = {
    "bool": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
}


@dataclass(frozen=True, slots=True)
class Form:
    """What a column does not say about the array it came from, and a result of its type gets back.

    Pickled accumulators hold these, so new fields come last and have a default.
    """

    library: Library
    row_shape: tuple[int, ...] = ()
    kind: Any = None
    """The library's own name for the elements, where the column's type does not tell it."""
    meaning: str = ""
    """Columns can be compared only if this is equal: empty for numbers, else text, bytes or a time."""
    is_shifted: bool = False
    """The column holds NumPy's times less one tick."""

    def __setstate__(self, fields: list[Any]) -> None:
        Form.__init__(self, *fields)

    def restore(self, column: _core.Column, fit: Fit | None = None) -> Array:
        """`fit` cuts or pads the column once it holds the array's own elements."""
        if self.is_shifted:
            column = shifted(column, 1)
        return self.library.write(column if fit is None else fit(column), self)

    def derive(self, column: _core.Column) -> Array:
        """For a result with another type but the same shape of row."""
        library = self.library
        return library.write(column, Form(library, self.row_shape) if self.row_shape else library.plain)


Field: TypeAlias = tuple[_core.Column, Form]
Fit: TypeAlias = Callable[[_core.Column], _core.Column]


class Library:
    """One library on one device. The defaults are NumPy's."""

    name = "NumPy"
    device = ON_HOST
    module: Any = np
    has_tables = False
    lends_stream = False

    def __init__(self) -> None:
        self.plain = Form(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def place(self) -> str:
        return f"{self.name} on " + ("the CPU" if self.device == ON_HOST else f"GPU {self.device}")

    def site(self) -> _core.Site:
        """Where a call runs now, which on a GPU is the library's current stream."""
        return CPU

    def stream(self) -> Any:
        """The current stream, if the library lends it."""
        return None

    def order(self, first: Any, then: Any) -> None:
        """Makes the stream `then` wait for the work that `first` has now."""

    def wait_for_all_streams(self) -> None:
        pass

    def read(self, array: Array) -> Field:
        raise NotImplementedError

    def read_columns(self, source: Array) -> list[Field]:
        """Takes a table too, if the library has them."""
        return [self.read(source)]

    def labels(self, array: Array) -> Any:
        """The index of its rows, if it has one."""
        return None

    def write(self, column: _core.Column, form: Form) -> Array:
        raise NotImplementedError

    def wrap(self, column: _core.Column) -> Array:
        return self.write(column, self.plain)

    def form_of(self, shape: tuple[int, ...]) -> Form:
        return self.plain if len(shape) < 2 else Form(self, tuple(shape[1:]))

    def from_numpy(self, array: Array) -> Array:
        return array

    def to_numpy(self, array: Array) -> Array:
        return np.asarray(array)

    @staticmethod
    def take(rows: Array, numbers: Array) -> Array:
        return rows[numbers]

    def arange(self, size: int) -> Array:
        return np.arange(size)

    def full(self, size: int, value: int) -> Array:
        return np.full(size, value, np.int64)

    def astype(self, array: Array, dtype: Any) -> Array:
        """`dtype` is the library's own, or NumPy's name for it."""
        return array.astype(dtype, copy=False)


class Home:
    """The stream on which memory was allocated and written, and in whose order it will be reused.

    Within `with home`, the current stream may read that memory, whichever stream it is.
    """

    __slots__ = ("library", "stream")

    def __init__(self, library: Library) -> None:
        self.library = library
        self.stream = library.stream()

    def __enter__(self) -> _core.Site:
        if self.stream is not None:
            self.library.order(self.stream, self.library.stream())
        return self.library.site()

    def __exit__(self, *problem: object) -> None:
        if self.stream is not None:
            self.library.order(self.library.stream(), self.stream)


_VIEWS = {ours: np.dtype("int16" if ours == "bf16" else theirs) for ours, theirs in NUMPY_NAMES.items()}


def numpy_of(column: _core.Column) -> Array:
    """Flat, with int16 for bfloat16."""
    return np.frombuffer(column, _VIEWS[column.type])  # type: ignore[call-overload, unused-ignore]


def shaped(flat: Array, column: _core.Column, form: Form) -> Array:
    return flat.reshape((column.rows, *form.row_shape)) if form.row_shape else flat


def shifted(ticks: _core.Column, step: int) -> _core.Column:
    return _core.Column.from_dlpack(numpy_of(ticks).reshape(-1, ticks.width) + step)
