"""Rows that are grouped once and reduced as often as needed."""

from __future__ import annotations

from functools import cached_property

from . import _core
from ._arguments import Keys, Operand, Operation, choice, read, read_keys, reduced
from ._errors import InvalidArgument
from ._library import ON_HOST, Array
from ._tracing import is_traced


class GroupBy:
    """Rows grouped by key. Each attribute is computed when it is first read.

    The reductions take one value, or one row of values, for each row that was grouped, and give one for
    each key.
    """

    def __init__(self, keys: Keys) -> None:
        source = read_keys(keys)
        self._groups = source.library.site().group_by(source.columns)
        self._rows = source.rows
        # The keys themselves may be freed or changed from here on.
        self._source = source.holding([])

    def _describe(self, fact: str) -> Array:
        library = self._source.library
        return library.wrap(self._groups.describe(library.site(), _core.Fact[fact]))

    def _read(self, values: Array, rows: int, of: str) -> Operand:
        operand = read(values, "values").beside(self._source)
        if operand.rows != rows:
            raise InvalidArgument(f"values has {operand.rows} rows but there are {rows} {of}")
        return operand

    @property
    def size(self) -> int:
        """The number of groups."""
        return self._groups.size

    def __len__(self) -> int:
        return self.size

    @cached_property
    def keys(self) -> Keys:
        """The distinct keys in ascending order."""
        return self._source.restore(self._groups.keys(self._source.library.site()))

    @cached_property
    def counts(self) -> Array:
        """The number of rows in each group."""
        return self._describe("counts")

    @cached_property
    def inverse(self) -> Array:
        """Each row's group."""
        return self._describe("inverse")

    @cached_property
    def first_rows(self) -> Array:
        """Each group's first row."""
        return self._describe("first_rows")

    @cached_property
    def offsets(self) -> Array:
        """Where each group starts in `order`, and then the number of rows."""
        return self._describe("offsets")

    @cached_property
    def order(self) -> Array:
        """The rows in key order, and otherwise as they came."""
        return self._describe("order")

    def reduce(self, values: Array, op: Operation) -> Array:
        """`op` of each group's values."""
        if is_traced(values, values):
            from . import torch

            return torch.fold(values, self.inverse, self.counts, op)
        amounts = self._read(values, self._rows, "rows of keys")
        operation = choice(_core.Op, op, "op")
        to_array = reduced(amounts, operation)
        return to_array(self._groups.reduce(self._source.library.site(), amounts.columns[0], operation))

    def expand(self, values: Array) -> Array:
        """For each row, its group's entry in `values`."""
        if is_traced(values, values):
            if not is_traced(values):
                self._read(values, self.size, "groups")
            return values[self.inverse]
        entries = self._read(values, self.size, "groups")
        if entries.library.device != ON_HOST:
            return entries.library.take(values if values.ndim else values.reshape(1), self.inverse)
        return entries.restore([self._groups.expand(entries.columns[0])])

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


def group_by(keys: Keys) -> GroupBy:
    """Groups rows by key, once, for any number of reductions."""
    if is_traced(keys):
        from . import torch

        return torch.TracedGroupBy(keys)
    return GroupBy(keys)
