"""kvtool's calls as PyTorch operators, under `torch.ops.kvtool`.

kvtool's own functions come here by themselves while torch.compile traces them, and when their values
need a gradient. Sums, means and `expand` have one.
"""

from __future__ import annotations

from typing import Any, TypeVar

import torch
from torch import Tensor

from . import _torch_operators  # noqa: F401
from ._arguments import Join, Keys, Operation
from ._errors import UnsupportedType
from ._group_by import GroupBy
from ._results import Checked, Histogram, Lookup, Padded, Table, Unique, with_status

_ops = torch.ops.kvtool
_Result = TypeVar("_Result", bound=Checked)


def _tensor(array: object, name: str) -> Tensor:
    if not isinstance(array, Tensor):
        raise UnsupportedType(f"{name}: it must be a tensor, since this call is traced or needs a gradient")
    return array


def _listed(keys: Keys, name: str = "keys") -> list[Tensor]:
    return [_tensor(part, name).detach() for part in (keys if isinstance(keys, tuple) else (keys,))]


def _split(outputs: list[Tensor], keys: Keys) -> tuple[Keys, list[Tensor]]:
    if isinstance(keys, tuple):
        return tuple(outputs[: len(keys)]), outputs[len(keys) :]
    return outputs[0], outputs[1:]


def _sized(result: _Result, outputs: list[Tensor], size: int | None) -> _Result:
    return result if size is None else with_status(result, outputs[-1], size)


def _needs_gradient(values: Tensor | None) -> bool:
    return values is not None and values.requires_grad and torch.is_grad_enabled()


def _constant(values: Any, name: str, call: str) -> Any:
    if values is not None and _needs_gradient(_tensor(values, name)):
        raise UnsupportedType(f"{name}: {call} has no gradient; pass {name}.detach()")
    return values


def unique(
    keys: Keys,
    *,
    counts: bool = False,
    inverse: bool = False,
    first_rows: bool = False,
    size: int | None = None,
) -> Unique:
    """See `kvtool.unique`."""
    found, rest = _split(_ops.unique(_listed(keys), counts, inverse, first_rows, size), keys)
    result = Unique(
        found,
        rest[0] if counts else None,
        rest[int(counts)] if inverse else None,
        rest[int(counts) + int(inverse)] if first_rows else None,
    )
    return _sized(result, rest, size)


def top(keys: Keys, n: int) -> Histogram:
    """See `kvtool.top`."""
    found, rest = _split(_ops.top(_listed(keys), n), keys)
    return Histogram(found, rest[0])


def fold(values: Tensor, inverse: Tensor, counts: Tensor, op: Operation) -> Tensor:
    """`op` of each group's values, for the `inverse` and `counts` that `unique` gave."""
    if op in ("count", "distinct"):
        values = values.detach()
    elif op not in ("sum", "mean"):
        _constant(values, "values", op)
    folded: Tensor = _ops.fold(values, _tensor(inverse, "keys"), counts, op)
    return folded


def reduce(keys: Keys, values: Tensor, op: Operation = "sum", *, size: int | None = None) -> Table:
    """See `kvtool.reduce`."""
    if _needs_gradient(_tensor(values, "values")):
        found, rest = _split(_ops.unique(_listed(keys), True, True, False, size), keys)
        return _sized(Table(found, fold(values, rest[1], rest[0], op)), rest, size)
    found, rest = _split(_ops.reduce(_listed(keys), values, op, size), keys)
    return _sized(Table(found, rest[0]), rest, size)


def diff(
    a_keys: Keys,
    a_values: Tensor,
    b_keys: Keys,
    b_values: Tensor,
    *,
    join: Join = "outer",
    size: int | None = None,
) -> Table:
    """See `kvtool.diff`."""
    left, right = _constant(a_values, "a_values", "diff"), _constant(b_values, "b_values", "diff")
    outputs = _ops.diff(_listed(a_keys, "a_keys"), left, _listed(b_keys, "b_keys"), right, join, size)
    found, rest = _split(outputs, a_keys)
    return _sized(Table(found, rest[0]), rest, size)


def expand(values: Keys, counts: Tensor, *, size: int | None = None) -> Any:
    """See `kvtool.expand`."""
    columns = values if isinstance(values, tuple) else (values,)
    parts = [_ops.expand(_tensor(column, "values"), _tensor(counts, "counts"), size) for column in columns]
    rows, _ = _split([part[0] for part in parts], values)
    return rows if size is None else _sized(Padded(rows), parts[0], size)


def lookup(keys: Keys, values: Tensor, queries: Keys, *, size: int | None = None) -> Lookup:
    """See `kvtool.lookup`."""
    outputs = _ops.lookup(
        _listed(keys), _constant(values, "values", "lookup"), _listed(queries, "queries"), size
    )
    return _sized(Lookup(outputs[0], outputs[1]), outputs, size)


def dense_histogram(
    keys: Tensor,
    weights: Tensor | None = None,
    *,
    min: int = 0,
    bins: int | None = None,
    drop_outside: bool = False,
    size: int | None = None,
) -> Any:
    """See `kvtool.dense_histogram`."""
    weights = _constant(weights, "weights", "dense_histogram")
    outputs = _ops.dense_histogram(_listed(keys)[0], weights, min, bins, drop_outside, size)
    return outputs[0] if size is None else _sized(Padded(outputs[0]), outputs, size)


def binned_histogram(
    values: Tensor,
    bins: int,
    range: tuple[float, float],
    weights: Tensor | None = None,
    *,
    drop_outside: bool = False,
) -> Tensor:
    """See `kvtool.binned_histogram`."""
    weights = _constant(weights, "weights", "binned_histogram")
    totals: Tensor = _ops.binned_histogram(
        _listed(values, "values")[0], bins, float(range[0]), float(range[1]), weights, drop_outside
    )[0]
    return totals


class TracedGroupBy(GroupBy):
    """What `kvtool.group_by` gives under torch.compile. Its reductions group by the inverse."""

    def __init__(self, keys: Keys) -> None:
        self._found = unique(keys, counts=True, inverse=True, first_rows=True)

    @property
    def size(self) -> int:
        return self._found.counts.shape[0]  # type: ignore[no-any-return]

    keys = property(lambda self: self._found.keys)
    counts = property(lambda self: self._found.counts)
    inverse = property(lambda self: self._found.inverse)
    first_rows = property(lambda self: self._found.first_rows)
    offsets = property(lambda self: torch.cat([self.counts.new_zeros(1), self.counts.cumsum(0)]))
    order = property(lambda self: self.inverse.argsort(stable=True))

    def reduce(self, values: Tensor, op: Operation) -> Tensor:
        return fold(values, self.inverse, self.counts, op)

    def expand(self, values: Tensor) -> Tensor:
        return values[self.inverse]
