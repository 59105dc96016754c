"""What kvtool needs of an array library: to read its arrays, make new ones, and find its stream."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _core

Array: TypeAlias = Any
"""An array of NumPy, PyTorch, CuPy, JAX or Arrow."""

CPU = _core.cpu_site()
ON_HOST = -1
column_of = _core.Column.from_dlpack
"""For a contiguous array, perhaps as another type of the same size."""

NUMPY_NAMES = {
    "bool": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
}


class Categories(NamedTuple):
    entries: _core.Column
    """Distinct, and ascending unless they have an order of their own."""
    form: Form
    is_ordered: bool
    places: Array
    """Where each entry stood among those that were given."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_categories, (stored(self.entries), *self[1:])


def _load_categories(entries: tuple[str, Any], form: Form, is_ordered: bool, places: Array) -> Categories:
    return Categories(from_stored(*entries), form, is_ordered, places)


@dataclasses.dataclass(slots=True, eq=False)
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
    categories: Categories | None = None
    """The column holds codes into these."""

    @property
    def holds_numpy_times(self) -> bool:
        return isinstance(self.kind, np.dtype) and self.kind.kind in "mM"

    def __getstate__(self) -> list[Any]:
        return [getattr(self, field.name) for field in dataclasses.fields(self)]

    def __setstate__(self, fields: list[Any]) -> None:
        Form.__init__(self, *fields)

    def restore(self, column: _core.Column) -> Array:
        return self.library.write(*in_own_order(column, self) if self.is_shifted else (column, self))

    def derive(self, column: _core.Column) -> Array:
        """For a result with another type but the same shape of row."""
        library = self.library
        return library.write(column, self if self is library.plain else library.derived(self))


Field: TypeAlias = tuple[_core.Column, Form]


class Library:
    """One library on one device. The defaults are NumPy's."""

    name = "NumPy"
    device = ON_HOST
    module: Any = np
    _place: Any = None
    """Its own name for the device."""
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

    def is_capturing(self) -> bool:
        """Whether work on the current stream goes into a CUDA graph."""
        return False

    def order(self, first: Any, then: Any) -> None:
        """Makes the stream `then` wait for the work that `first` has now."""

    def wait_for_all_streams(self) -> None:
        pass

    def read(self, array: Array) -> Field:
        raise NotImplementedError

    def read_columns(self, source: Array) -> list[Field]:
        """Takes a table too, if the library has them."""
        return [self.read(source)]

    def batches(self, source: Array, names: Sequence[str] | None = None) -> Iterator[list[Field]]:
        """The columns of a table or a stream, or those with these names, for some rows at a time."""
        raise NotImplementedError

    def labels(self, array: Array) -> Any:
        """The index of its rows, if it has one."""
        return None

    def write(self, column: _core.Column, form: Form) -> Array:
        raise NotImplementedError

    def wrap(self, column: _core.Column) -> Array:
        return self.write(column, self.plain)

    def form_of(self, shape: tuple[int, ...]) -> Form:
        return self.plain if len(shape) < 2 else Form(self, tuple(shape[1:]))

    def derived(self, form: Form) -> Form:
        return Form(self, form.row_shape)

    def array_of(self, element: object, like: Array) -> Array:
        """An array of one element, with the type of `like`."""
        array = np.array([element])
        converted = array.astype(like.dtype)
        return converted if converted == array or converted != converted else array

    def from_numpy(self, array: Array) -> Array:
        return array

    def to_numpy(self, array: Array) -> Array:
        return np.asarray(array)

    @staticmethod
    def take(rows: Array, numbers: Array) -> Array:
        return rows[numbers]

    def arange(self, size: int) -> Array:
        return self.module.arange(size, device=self._place)

    def full(self, size: int, value: int) -> Array:
        return self.module.full((size,), value, device=self._place)

    def astype(self, array: Array, dtype: Any) -> Array:
        """`dtype` is the library's own, or NumPy's name for it."""
        return array.astype(dtype, copy=False)


@dataclasses.dataclass
class Lent:
    """An array that is a column already, for a library that lasts only one call."""

    library: Library
    column: _core.Column
    shape: tuple[int, ...]


class Home:
    """The stream on which memory was allocated and written, and in whose order it will be reused.

    Within `with home`, the current stream may read that memory, whichever stream it is.
    """

    __slots__ = ("library", "stream")

    def __init__(self, library: Library) -> None:
        self.library = library
        self.stream = library.stream()

    def __enter__(self) -> _core.Site:
        if self.stream is not None and (current := self._other_stream()) is not None:
            self.library.order(self.stream, current)
        return self.library.site()

    def __exit__(self, *problem: object) -> None:
        if self.stream is not None and (current := self._other_stream()) is not None:
            self.library.order(current, self.stream)

    def _other_stream(self) -> Any:
        # A graph cannot wait for work outside it, and is replayed only while its inputs live.
        current = self.library.stream()
        return (
            None
            if current is self.stream or current == self.stream or self.library.is_capturing()
            else current
        )


_VIEWS = {ours: np.dtype("int16" if ours == "bf16" else theirs) for ours, theirs in NUMPY_NAMES.items()}


def numpy_of(column: _core.Column) -> Array:
    """Flat, with int16 for bfloat16."""
    return np.frombuffer(column, _VIEWS[column.type])  # type: ignore[call-overload, unused-ignore]


def shaped(flat: Array, column: _core.Column, form: Form) -> Array:
    return flat.reshape((column.rows, *form.row_shape)) if form.row_shape else flat


def missing_of(column: _core.Column) -> Array:
    """True for each missing element, or None if there is none."""
    mask = column.missing()
    return None if mask is None else numpy_of(mask)


def with_missing(column: _core.Column, missing: Array) -> _core.Column:
    if missing is None or not missing.any():
        return column
    return column.with_validity(column_of(~np.packbits(missing, bitorder="little")))


def mapped(column: _core.Column, change: Callable[[Array], Array]) -> _core.Column:
    """Changes each element, in a copy. Those that are missing stay so."""
    return with_missing(column_of(change(numpy_of(column).reshape(-1, column.width))), missing_of(column))


def by_columns(values: _core.Column, fold: Callable[[_core.Column], _core.Column]) -> _core.Column:
    """`fold(values)`. Each column of a matrix with missing cells has rows of its own, and is folded alone."""
    if values.width == 1 or (missing := missing_of(values)) is None:
        return fold(values)
    cells, missing = (each.reshape(-1, values.width).T for each in (numpy_of(values), missing))
    parts = [
        fold(with_missing(column_of(own.copy()), lacks)) for own, lacks in zip(cells, missing, strict=True)
    ]
    places = np.arange(parts[0].rows * len(parts)).reshape(len(parts), -1).T
    results = CPU.concatenate(parts, None).take(column_of(places.ravel()))
    matrix = column_of(numpy_of(results).reshape(places.shape), results.type)
    return with_missing(matrix, missing_of(results))


def in_key_order(column: _core.Column, form: Form) -> Field:
    """NaT is stored as the least integer but sorts last. One tick less, it wraps round to the greatest."""
    if not form.holds_numpy_times:
        return column, form
    return mapped(column, lambda ticks: ticks - 1), dataclasses.replace(form, is_shifted=True)


def in_own_order(column: _core.Column, form: Form) -> Field:
    if not form.is_shifted:
        return column, form
    return mapped(column, lambda ticks: ticks + 1), dataclasses.replace(form, is_shifted=False)


def stored(column: _core.Column) -> tuple[str, Any]:
    """The type and the elements, as a pickle holds them. None may be missing."""
    return column.type, column.to_strings(False) if column.type == "str" else numpy_of(column)


def from_stored(type: str, elements: Any) -> _core.Column:
    return _core.Column.from_strings(elements, False) if type == "str" else column_of(elements, type)
