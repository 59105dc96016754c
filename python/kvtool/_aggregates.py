"""The aggregates. Only this file says what each takes and gives."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from . import _core
from ._errors import InvalidArgument
from ._library import Array

Operation: TypeAlias = Literal[
    "sum", "min", "max", "mean", "count", "first", "last", "stddev", "median", "distinct"
]


class Aggregate(NamedTuple):
    code: _core.Op
    gives: Literal["total", "average", "value", "float", "integer"]
    """A "value" is one of the group's own. Those and integers can be had of more than numbers."""
    accumulates: bool = False
    """An `Accumulator` takes it."""
    picks_by_place: bool = False
    """Its value is that of the row which it would pick from the rows' numbers."""

    @property
    def folds_again(self) -> bool:
        """Whether it may take its own result for a value, as a `SortedMap` does."""
        return self.gives in ("total", "value")


AGGREGATES = {
    each.code.name: each
    for each in (
        Aggregate(_core.Op.count, "integer", accumulates=True),
        Aggregate(_core.Op.sum, "total", accumulates=True),
        Aggregate(_core.Op.min, "value", accumulates=True),
        Aggregate(_core.Op.max, "value", accumulates=True),
        Aggregate(_core.Op.mean, "average", accumulates=True),
        Aggregate(_core.Op.first, "value", picks_by_place=True),
        Aggregate(_core.Op.last, "value", picks_by_place=True),
        Aggregate(_core.Op.stddev, "float"),
        Aggregate(_core.Op.median, "float"),
        Aggregate(_core.Op.distinct, "integer"),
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

    def reduce(self, values: Array, op: Operation) -> Array:
        raise NotImplementedError

    def sum(self, values: Array) -> Array:
        """Exact for integers. For floats a float64, with the same bits on every run and device."""
        return self.reduce(values, "sum")

    def mean(self, values: Array) -> Array:
        """That sum over the count, as a float64."""
        return self.reduce(values, "mean")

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
