"""The aggregates. Only this file says what each takes and gives."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from . import _core
from ._errors import InvalidArgument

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
