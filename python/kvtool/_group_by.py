"""Rows that are grouped once and reduced as often as needed."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from . import _grouping
from ._aggregates import Operation, Reductions
from ._arguments import Keys
from ._library import Array
from ._tracing import is_watched, traceable

_group = traceable(_grouping.group_rows)
_describe = traceable(_grouping.describe_groups)
_reduce = traceable(_grouping.reduce_groups)
_expand = traceable(_grouping.expand_groups)
_quantile = traceable(_grouping.quantile_in_groups)
_rank = traceable(_grouping.rank_in_groups)
_cumsum = traceable(_grouping.cumsum_in_groups)
_softmax = traceable(_grouping.softmax_in_groups)


class GroupBy(Reductions):
    """Rows grouped by key. Each attribute is computed when it is first read.

    The reductions take one value, or one row of values, for each row that was grouped, and give one for
    each key.
    """

    def __init__(self, keys: Keys) -> None:
        self._groups = _group(keys)
        self._is_tuple = isinstance(keys, tuple)
        self._facts: dict[str, Array] = {}

    def _fact(self, name: str) -> Array:
        torch = sys.modules.get("torch")
        # What a tracer gives must not outlive it, and what was kept is not in its graph.
        if torch is not None and (torch.compiler.is_dynamo_compiling() or is_watched(torch)):
            return _describe(self._groups, name)
        if name not in self._facts:
            self._facts[name] = _describe(self._groups, name)
        return self._facts[name]

    @property
    def size(self) -> int:
        """The number of groups."""
        tensors, held = self._groups
        return tensors[2].shape[0] if held is None or len(tensors) > 0 else held.keys.rows

    def __len__(self) -> int:
        return self.size

    @property
    def keys(self) -> Keys:
        """The distinct keys in ascending order."""
        tensors, held = self._groups
        if held is None or len(tensors) > 0:
            return tensors[2:] if self._is_tuple else tensors[2]
        if "keys" not in self._facts:
            self._facts["keys"] = held.keys.restore(held.keys.columns)
        return self._facts["keys"]

    @property
    def counts(self) -> Array:
        """The number of rows in each group."""
        return self._fact("counts")

    @property
    def inverse(self) -> Array:
        """Each row's group."""
        return self._fact("inverse")

    @property
    def first_rows(self) -> Array:
        """Each group's first row."""
        return self._fact("first_rows")

    @property
    def offsets(self) -> Array:
        """Where each group starts in `order`, and then the number of rows."""
        return self._fact("offsets")

    @property
    def order(self) -> Array:
        """The rows in key order, and otherwise as they came."""
        return self._fact("order")

    def reduce(self, values: Array, op: Operation, *, dtype: Any = None) -> Array:
        """`op` of each group's values."""
        return _reduce(self._groups, values, op, dtype)

    def quantile(self, values: Array, q: float | Sequence[float]) -> Array:
        """As `numpy.quantile` of each group's values, in float64. Several `q` make the first axis."""
        return _quantile(self._groups, values, q)

    def rank(self, by: Array = None, descending: bool = False) -> Array:
        """Each row's place in its group from 0: in input order, or by a value and then by row."""
        return _rank(self._groups, by, descending)

    def cumsum(self, values: Array, *, dtype: Any = None) -> Array:
        """For each row, the sum of its group's values up to and with its own."""
        return _cumsum(self._groups, values, dtype)

    def softmax(self, values: Array) -> Array:
        """For each row, its exponential over the sum of those in its group. Floats keep their type."""
        return _softmax(self._groups, values)

    def expand(self, values: Array) -> Array:
        """For each row, its group's entry in `values`."""
        return _expand(self._groups, values)


def group_by(keys: Keys) -> GroupBy:
    """Groups rows by key, once, for any number of reductions."""
    return GroupBy(keys)
