"""The aggregates. Only this file says what each takes and gives."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, TypeAlias

from . import _core
from ._errors import InvalidArgument
from ._library import Array

Operation: TypeAlias = Literal[
    "sum", "min", "max", "mean", "count", "first", "last", "stddev", "median", "distinct", "argmin", "argmax"
]


class Aggregate(NamedTuple):
    code: _core.Op
    gives: Literal["total", "average", "value", "float", "integer"]
    """A "value" is one of the group's own. Those and integers can be had of more than numbers."""
    accumulates: bool = False
    """An `Accumulator` takes it."""
    picked_by: str = ""
    """The aggregate that names the row of its value. If that is this one, it does so of row numbers."""
    opposite: str = ""
    """The aggregate that gives the same for negated values, if this one seeks the greatest."""
    is_negated: bool = False
    """It stands in for its opposite, and so its values were negated."""

    @property
    def folds_again(self) -> bool:
        """Whether it may take its own result for a value, as a `SortedMap` does."""
        return self.gives in ("total", "value")


AGGREGATES = {
    each.code.name: each
    for each in (
        Aggregate(_core.Op.count, "integer", accumulates=True),
        Aggregate(_core.Op.sum, "total", accumulates=True),
        Aggregate(_core.Op.min, "value", accumulates=True, picked_by="argmin"),
        Aggregate(_core.Op.max, "value", accumulates=True, picked_by="argmax", opposite="min"),
        Aggregate(_core.Op.mean, "average", accumulates=True),
        Aggregate(_core.Op.first, "value", picked_by="first"),
        Aggregate(_core.Op.last, "value", picked_by="last"),
        Aggregate(_core.Op.stddev, "float"),
        Aggregate(_core.Op.median, "float"),
        Aggregate(_core.Op.distinct, "integer"),
        Aggregate(_core.Op.argmin, "integer"),
        Aggregate(_core.Op.argmax, "integer", opposite="argmin"),
    )
}


def aggregate(op: str, trait: Literal["code", "accumulates", "folds_again"] = "code") -> Aggregate:
    """The one named `op`, which must have `trait`."""
    found = AGGREGATES.get(op) if isinstance(op, str) else None
    if found is None or getattr(found, trait) is False:
        names = ", ".join(name for name, each in AGGREGATES.items() if getattr(each, trait) is not False)
        raise InvalidArgument(f"op: it must be one of {names}, not {op!r}")
    return found


class Reductions:
    """Each aggregate as a method of a `GroupBy`."""

    def reduce(self, values: Array, op: Operation, *, dtype: Any = None) -> Array:
        raise NotImplementedError

    def sum(self, values: Array, *, dtype: Any = None) -> Array:
        """Exact for integers. For floats a float64 or `dtype`, with the same bits on every run and device."""
        return self.reduce(values, "sum", dtype=dtype)

    def mean(self, values: Array, *, dtype: Any = None) -> Array:
        """That sum over the count, as a float64 or `dtype`."""
        return self.reduce(values, "mean", dtype=dtype)

    def min(self, values: Array) -> Array:
        """The least value, or NaN if there is one."""
        return self.reduce(values, "min")

    def max(self, values: Array) -> Array:
        """The greatest value, or NaN if there is one."""
        return self.reduce(values, "max")

    def first(self, values: Array) -> Array:
        """The value of the first row."""
        return self.reduce(values, "first")

    def last(self, values: Array) -> Array:
        """The value of the last row."""
        return self.reduce(values, "last")

    def stddev(self, values: Array) -> Array:
        """The standard deviation of a sample, which is NaN for one row."""
        return self.reduce(values, "stddev")

    def median(self, values: Array) -> Array:
        """The middle value, or the mean of the middle two, as a float64."""
        return self.reduce(values, "median")

    def distinct(self, values: Array) -> Array:
        """How many different values there are."""
        return self.reduce(values, "distinct")

    def argmin(self, values: Array) -> Array:
        """The first row that holds the least value, or a NaN."""
        return self.reduce(values, "argmin")

    def argmax(self, values: Array) -> Array:
        """The first row that holds the greatest value, or a NaN."""
        return self.reduce(values, "argmax")
