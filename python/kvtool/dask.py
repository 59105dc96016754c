"""Counts and reductions of Dask's arrays, series and frames.

Each partition is folded into an `Accumulator`, whose totals are not rounded. So the result has the bits of
one call on all the rows, however Dask cuts, orders or repeats the work.
"""

from __future__ import annotations

import copy
from typing import Any

import dask

from ._accumulator import Accumulator
from ._aggregates import Operation, aggregate
from ._arguments import Keys
from ._errors import InvalidArgument, UnsupportedType
from ._library import Array
from ._results import Histogram, Table

__all__ = ["histogram", "reduce"]

_MERGED_AT_ONCE = 8


def _partitions(columns: dict[str, Any]) -> list[tuple[Any, ...]]:
    """For each partition, the delayed part of each column."""
    first_name, first = next(iter(columns.items()))
    parts = []
    for name, column in columns.items():
        if not hasattr(column, "to_delayed") or not hasattr(column, "ndim"):
            raise UnsupportedType(f"{name}: it must be an array, a series or a frame of Dask's")
        if hasattr(column, "chunks") and column.ndim != 1:
            raise UnsupportedType(f"{name}: it must have one dimension; give several columns as a tuple")
        # An array whose length is not known has NaN for it, which equals nothing.
        if hasattr(column, "chunks") and hasattr(first, "chunks") and column.shape[0] == first.shape[0]:
            column = column.rechunk(first.chunks)
        if column.npartitions != first.npartitions:
            raise InvalidArgument(f"{name} and {first_name} must have the same rows in the same partitions")
        parts.append(list(column.to_delayed()))
    return list(zip(*parts, strict=True))


def _folded(op: Operation, keys: Keys, values: Array) -> Accumulator:
    totals = Accumulator(op)
    totals.add(keys, values)
    return totals


def _merged(op: Operation, parts: list[Accumulator], dtype: Any = None) -> Accumulator:
    totals = Accumulator(op, dtype=dtype)
    for part in parts:
        # Merging empties a part, and Dask may run a task again on the same ones.
        totals.merge(copy.copy(part))
    return totals


def _finished(
    op: Operation, parts: list[Accumulator], result: type[Table | Histogram], dtype: Any
) -> Table | Histogram:
    return result(*_merged(op, parts, dtype).finish())


def _delayed(op: Operation, keys: Keys, values: Array, result: type[Table | Histogram], dtype: Any) -> Any:
    aggregate(op, "accumulates")
    is_tuple = isinstance(keys, tuple)
    columns = {f"keys[{i}]": part for i, part in enumerate(keys)} if is_tuple else {"keys": keys}
    if not columns:
        raise InvalidArgument("keys: it must have at least one column")
    parts = [
        dask.delayed(_folded)(
            op, part[: len(columns)] if is_tuple else part[0], None if values is None else part[-1]
        )
        for part in _partitions(columns if values is None else {**columns, "values": values})
    ]
    while len(parts) > _MERGED_AT_ONCE:
        starts = range(0, len(parts), _MERGED_AT_ONCE)
        parts = [dask.delayed(_merged)(op, parts[start : start + _MERGED_AT_ONCE]) for start in starts]
    return dask.delayed(_finished)(op, parts, result, dtype)


def histogram(keys: Keys) -> Any:
    """A delayed `kvtool.histogram`. The keys are one column, a tuple of columns or a frame."""
    return _delayed("count", keys, None, Histogram, None)


def reduce(keys: Keys, values: Array, op: Operation = "sum", *, dtype: Any = None) -> Any:
    """A delayed `kvtool.reduce`, for each `op` that an `Accumulator` takes."""
    return _delayed(op, keys, values, Table, dtype)
