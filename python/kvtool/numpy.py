"""Drop-ins for NumPy's functions, for arrays of NumPy, PyTorch, CuPy, JAX and Arrow.

They have NumPy's signatures, result types and rules. Results have the library and device of the first
argument. What they do not support raises `kvtool.UnsupportedType`.
"""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import _calls
from ._arguments import library_of, named, read, require_same_labels, whole_number
from ._errors import Error, InvalidArgument, OutOfMemory, Overflow, UnsupportedType
from ._frameworks import require_constant
from ._library import ON_HOST, Array, Library, missing_of, numpy_of
from ._numpy_arrays import NUMPY, NumpyArrays
from ._tracing import traceable, untraceable

__all__ = [
    "bincount",
    "histogram",
    "isin",
    "repeat",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]


_dense_histogram = traceable(_calls.dense_histogram)
_binned_histogram = traceable(_calls.binned_histogram)
_expand = traceable(_calls.expand)


def _unchanged(result: Array) -> Array:
    return result


class _Source:
    """The first argument, as an array that can be reshaped, and the ways back to its library."""

    def __init__(self, array: Any, name: str) -> None:
        library = library_of(array, name)
        self.name, self.labels = name, library.labels(array) if library.has_tables else None
        self.library: Library = library
        self.meaning = ""
        self.same: Callable[[Array], Array] = _unchanged
        self.other: Callable[[Array], Array] = _unchanged
        if library.has_tables and not (
            isinstance(getattr(array, "dtype", None), np.dtype) or getattr(array, "ndim", 1) > 1
        ):
            operand = read(array, name)
            column, meaning = operand.columns[0], operand.forms[0].meaning
            if (missing := missing_of(column)) is not None:
                raise InvalidArgument(
                    f"{name}: row {missing.argmax() + 1} is null; fill or drop the nulls first"
                )
            is_string, self.meaning = column.type == "str", meaning
            array = np.array(column.to_strings(meaning == "text"), object) if is_string else numpy_of(column)
            self.library = NUMPY
            self.same = lambda result: operand.restore(read(result, name).columns)
            self.other = lambda result: library.wrap(read(result, name).columns[0])
        elif isinstance(library, NumpyArrays) and type(array) is not np.ndarray:
            if isinstance(array, np.ndarray) and not isinstance(array, np.matrix):
                subclass = type(array)
                self.same = lambda result: result.view(subclass)
            try:
                self.library, array = NUMPY, library.to_numpy(array)
            except Error as problem:
                raise named(name, problem) from None
        self.array: Array = array

    def adopt(self, array: Any, name: str) -> Array:
        """Another argument. Lists and NumPy's arrays move to this one's library and device."""
        theirs = _Source(array, name)
        require_same_labels(theirs.labels, self.labels, name, self.name)
        if theirs.library is self.library or (
            theirs.library is not NUMPY and theirs.library.device != self.library.device
        ):
            return theirs.array
        require_constant(array, name, f"a result for {self.library.name}")
        return self.library.from_numpy(theirs.library.to_numpy(theirs.array))


@functools.lru_cache(maxsize=64)
def _kind_of_type(dtype: Any) -> str:
    if isinstance(dtype, np.dtype):
        return "f" if dtype.name == "bfloat16" else dtype.kind
    if dtype.is_floating_point or dtype.is_complex:
        return "c" if dtype.is_complex else "f"
    return "b" if str(dtype) == "torch.bool" else "i" if dtype.is_signed else "u"


def _kind(array: Array) -> str:
    """As NumPy's dtype.kind."""
    return _kind_of_type(array.dtype)


def _key_columns(rows: Array) -> list[Array]:
    """The columns of 1-D or 2-D rows, with the fields of records taken apart."""
    names = getattr(rows.dtype, "names", None)
    if rows.ndim > 1:
        flat = rows.reshape(len(rows), math.prod(rows.shape[1:]))
        return [column for i in range(flat.shape[1]) for column in _key_columns(flat[:, i])]
    if names is not None:
        return [column for name in names for column in _key_columns(rows[name])]
    return [rows]


def _group_rows(library: Library, rows: Array, nans_apart: bool, **wanted: bool) -> Any:
    if library is NUMPY and _kind(rows) == "b":
        rows = rows.view(np.uint8) != 0
    if 0 not in rows.shape[1:] and _kind(rows) != "V" and (rows.ndim == 1 or _kind(rows) not in "SUTO"):
        if not (nans_apart and _kind(rows) in "fmM" and bool((rows != rows).any())):
            return _calls.unique(rows, **wanted)
    columns = _key_columns(rows)
    # A last column that is the row's number where the row has a NaN makes each such row its own key.
    last = library.full(len(rows), 0)
    for column in columns:
        if nans_apart and _kind(column) in "fmM":
            last = library.module.where(column != column, library.arange(len(rows)), last)
    found = _calls.unique((*columns, last), **(wanted | {"first_rows": True}))
    return found._replace(keys=library.take(rows, found.first_rows))


@untraceable
def unique(
    ar: Array,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """As `numpy.unique`. The result is always sorted."""
    source = _Source(ar, "ar")
    array, library = source.array, source.library
    if axis is not None:
        axis = normalize_axis_index(axis, array.ndim)
    is_flat = axis is None or array.ndim == 1
    if not is_flat and _kind(array) in "OT":
        raise UnsupportedType(f"ar: the axis argument is not supported for dtype {array.dtype}")
    rows = array
    if array.ndim != 1:
        rows = array.reshape(-1) if is_flat else library.module.moveaxis(array, axis, 0)
    # NumPy compares rows and records field by field, where no NaN equals another.
    nans_apart = not (equal_nan and is_flat) or _kind(array) == "V"
    found = _group_rows(
        library, rows, nans_apart, counts=return_counts, inverse=return_inverse, first_rows=return_index
    )
    results = [source.same(found.keys if is_flat else library.module.moveaxis(found.keys, 0, axis))]
    if return_index:
        results.append(source.other(found.first_rows))
    if return_inverse:
        is_reshaped = axis is None and array.ndim != 1
        results.append(source.other(found.inverse.reshape(array.shape) if is_reshaped else found.inverse))
    if return_counts:
        results.append(source.other(found.counts))
    return results[0] if len(results) == 1 else tuple(results)


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


def unique_values(x: Array) -> Array:
    """As `numpy.unique_values`, which keeps every NaN apart."""
    return unique(x, equal_nan=False)


def unique_counts(x: Array) -> UniqueCountsResult:
    """As `numpy.unique_counts`, which keeps every NaN apart."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: Array) -> UniqueInverseResult:
    """As `numpy.unique_inverse`, which keeps every NaN apart."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_all(x: Array) -> UniqueAllResult:
    """As `numpy.unique_all`, which keeps every NaN apart."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def _kept_as(library: Library, candidates: Array, dtype: Any) -> Array:
    """Those that have an exact equal in `dtype`, which alone can equal an element of that type."""
    with np.errstate(invalid="ignore", over="ignore"):
        converted = library.astype(candidates, dtype)
        is_exact = library.astype(converted, candidates.dtype) == candidates
    if _kind(candidates) in "iuf" and _kind(converted) in "iu" and _kind(candidates) != _kind(converted):
        # An integer that wraps round comes back the same, but with the other sign.
        is_exact &= (library.astype(converted, "float64") < 0) == (library.astype(candidates, "float64") < 0)
    return _calls.expand(converted, is_exact)


@untraceable
def isin(
    element: Array,
    test_elements: Array,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """As `numpy.isin`, but numbers of two types are compared exactly. The two hints change nothing."""
    if kind not in (None, "sort", "table"):
        raise InvalidArgument(f"kind: it must be None, 'sort' or 'table', not {kind!r}")
    source, theirs = _Source(element, "element"), _Source(test_elements, "test_elements")
    library, queries = source.library, source.array.reshape(-1)
    known = source.adopt(theirs.array, "test_elements").reshape(-1)
    kinds = {_kind(queries), _kind(known)}
    if source.meaning != theirs.meaning and "O" not in kinds and len(known):
        raise UnsupportedType("test_elements and element must have one type")
    if not len(known):
        known = queries[:0]
    elif kinds <= set("biuf") or kinds in ({"m"}, {"M"}):
        # This also drops NaN and NaT, which equal nothing in NumPy.
        known = _kept_as(library, known, queries.dtype)
    found = _calls.isin(queries, known).reshape(source.array.shape)
    return source.other(~found if invert else found)


@untraceable
def bincount(x: Array, /, weights: Array = None, minlength: int = 0) -> Array:
    """As `numpy.bincount`. Sums of weights have the same bits on every run."""
    source = _Source(x, "x")
    keys, library = source.array, source.library
    least = whole_number(minlength, "minlength")
    if keys.ndim != 1:
        raise InvalidArgument(f"x: it must have one dimension, not {keys.ndim}")
    if _kind(keys) not in "biu":
        if len(keys) or hasattr(x, "dtype"):
            raise UnsupportedType(f"x: it must hold integers, not {keys.dtype}")
        keys = keys.astype(np.intp)
    if weights is not None:
        weights = source.adopt(weights, "weights")
        if _kind(weights) in "biu":
            weights = library.astype(weights, "float64")
    totals = _calls.dense_histogram(keys) if weights is None else _dense_histogram(keys, weights)
    if least and len(totals) < least:
        zeros = library.astype(library.full(least - len(totals), 0), totals.dtype)
        totals = library.module.concatenate([totals, zeros])
    return source.other(totals)


def _edges(source: _Source, values: Array, bins: Any, range: Any, weights: Array) -> Array:
    """NumPy chooses and checks the edges, in host memory."""
    library = source.library
    if not isinstance(bins, str | int):
        bins = library_of(bins, "bins").to_numpy(bins)
    if library.device == ON_HOST:
        weights = None if weights is None else library.to_numpy(weights)
        return np.histogram_bin_edges(library.to_numpy(values), bins, range, weights)
    if isinstance(bins, str):
        raise UnsupportedType(f"bins: on a GPU it must be a number or edges, not {bins!r}")
    needs_ends = range is None and np.ndim(bins) == 0 and len(values)
    ends = library.module.stack([values.min(), values.max()]) if needs_ends else values[:0]
    return np.histogram_bin_edges(library.to_numpy(ends), bins, range)


def _has_equal_bins(values: Array, edges: Array) -> bool:
    """Whether `binned_histogram` would compute exactly these edges."""
    precision = np.float32 if _kind(values) == "f" and values.dtype.itemsize <= 4 else np.float64
    if edges.dtype != precision or len(edges) < 2:
        return False
    low, high, bins = float(edges[0]), float(edges[-1]), len(edges) - 1
    if not (math.isfinite(high - low) and low < high):
        return False
    return np.array_equal((np.arange(bins) * ((high - low) / bins) + low).astype(precision), edges[:-1])


@untraceable
def histogram(
    a: Array, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Array = None
) -> tuple[Array, Array]:
    """As `numpy.histogram`."""
    source = _Source(a, "a")
    library, values = source.library, source.array
    if _kind(values) not in "biufmM" or values.dtype.itemsize > 8:
        raise UnsupportedType(f"a: it must hold real numbers of up to 64 bits or times, not {values.dtype}")
    if _kind(values) == "b":
        warnings.warn("Converting input from bool to uint8 for compatibility.", RuntimeWarning, stacklevel=2)
        values = library.astype(values, "uint8")
    if weights is not None:
        weights = source.adopt(weights, "weights")
        if tuple(weights.shape) != tuple(values.shape):
            raise InvalidArgument("weights should have the same shape as a")
        weights = weights.reshape(-1)
    values = values.reshape(-1)
    edges = _edges(source, values, bins, range, weights)
    count = max(len(edges) - 1, 0)
    placed = library.from_numpy(edges)
    if _has_equal_bins(values, edges):
        totals = _binned_histogram(values, count, (edges[0], edges[-1]), weights, drop_outside=True)
    else:
        compared = placed
        if library is not NUMPY:
            common = np.result_type(edges.dtype, library.to_numpy(values[:0]).dtype).name
            values, compared = library.astype(values, common), library.astype(placed, common)
        numbers = library.module.searchsorted(compared, values, side="right")
        # The last bin holds its right edge too.
        numbers = library.module.where(values == compared[-1], count, numbers)
        totals = _dense_histogram(numbers, weights, min=1, bins=count, drop_outside=True)
    if weights is not None:
        totals = library.astype(totals, weights.dtype)
    if density:
        totals = totals / library.from_numpy(np.diff(edges).astype(float)) / totals.sum()
    return source.other(totals), source.other(placed)


@untraceable
def repeat(a: Array, repeats: Any, axis: int | None = None) -> Array:
    """As `numpy.repeat`."""
    source = _Source(a, "a")
    library, array = source.library, source.array
    if axis is None or array.ndim == 0:
        array, axis = array if array.ndim == 1 else array.reshape(-1), 0 if axis is None else axis
    axis = normalize_axis_index(axis, array.ndim)
    rows = library.module.moveaxis(array, axis, 0) if axis else array
    size = rows.shape[0]
    if isinstance(repeats, int):
        counts = library.full(size, whole_number(repeats, "repeats"))
    else:
        counts = source.adopt(repeats, "repeats")
        if counts.ndim > 1 or (counts.ndim == 1 and counts.shape[0] not in (1, size)):
            raise InvalidArgument(
                f"repeats: it must be one number or {size}, not of shape {tuple(counts.shape)}"
            )
        if counts.ndim == 0 or counts.shape[0] != size:
            counts = library.full(size, whole_number(counts.item(), "repeats"))
        elif not size:
            counts = library.full(0, 0)
    try:
        if _kind(rows) in "biuf" and rows.dtype.itemsize <= 8 and 0 not in rows.shape[1:]:
            result = _expand(rows, counts)
        else:
            result = library.take(rows, _expand(library.arange(size), counts))
    except (OutOfMemory, Overflow) as problem:
        total = library.to_numpy(counts).sum(dtype=float)
        if total * math.prod(rows.shape[1:]) * rows.dtype.itemsize < 2**63:
            raise
        raise InvalidArgument(f"repeats: no array can hold {total:.3g} rows") from problem
    return source.same(library.module.moveaxis(result, 0, axis) if axis else result)
