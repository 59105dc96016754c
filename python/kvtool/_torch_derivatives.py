"""The few linear maps that are the derivatives of all operators. Each has the same bits on every run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ._aggregates import aggregate
from ._frameworks import refuse
from ._torch_operators import Linear

_ops = torch.ops.kvtool


def counted(rows: Tensor) -> Tensor:
    """The rows' numbers from 1, so that padding and absent keys, which give 0, come out as row -1."""
    return torch.arange(1, rows.shape[0] + 1, device=rows.device)


def _by_row(numbers: Tensor, rows: Tensor) -> Tensor:
    return numbers.reshape(numbers.shape + (1,) * (rows.ndim - numbers.ndim))


def after_zeros(rows: Tensor) -> Tensor:
    return torch.cat([rows.new_zeros((1, *rows.shape[1:])), rows])


def _fold(
    rows: Tensor, op: str, bins: Any, index: Sequence[Tensor], dtype: torch.dtype | None = None
) -> Tensor:
    if len(index) > 1:
        return _ops.reduce_groups_async(index, rows, op, dtype)[0]
    return _ops.dense_reduce_async(index[0], rows, op, 0, None, True, dtype, bins)[0]


def _take(rows: Tensor, bins: Any, index: Sequence[Tensor]) -> Tensor:
    if len(index) > 1:
        return _ops.expand_groups_async(index, rows)[0]
    return _ops.take_async(rows, index[0], bins)[0]


def summing(bins: Any, *index: Tensor) -> Linear:
    """Adds each row to its bin, if it has one. `index` is each row's place, or the parts of a grouping."""
    return Linear(
        lambda rows, dtype, *index: _fold(rows, "sum", bins, index, dtype),
        lambda rows, dtype, *index: _take(rows.to(dtype), bins, index),
        index,
    )


def taking(bins: Any, *index: Tensor) -> Linear:
    """Gives each row that of its bin, or zeros."""
    adding = summing(bins, *index)
    return Linear(adding.pull, adding.push, adding.indexes)


def divided(inner: Linear, divisors: Tensor) -> Linear:
    def quotient(rows: Tensor, divisors: Tensor) -> Tensor:
        # A 16-bit float would round a count.
        return rows.to(torch.promote_types(rows.dtype, torch.float32)) / _by_row(divisors, rows)

    push, pull = inner.push, inner.pull
    return Linear(
        lambda rows, dtype, divisors, *rest: quotient(push(rows, torch.float64, *rest), divisors).to(dtype),
        lambda rows, dtype, divisors, *rest: pull(quotient(rows, divisors), dtype, *rest),
        (divisors, *inner.indexes),
    )


def picking(size: Any, picked: Tensor) -> Linear:
    """Gives each result the element in row `picked - 1` of `size`, or zero. No row is picked twice."""

    def push(rows: Tensor, dtype: torch.dtype, picked: Tensor) -> Tensor:
        return after_zeros(rows).gather(0, _by_row(picked, rows).expand(-1, *rows.shape[1:]))

    def pull(rows: Tensor, dtype: torch.dtype, picked: Tensor) -> Tensor:
        zeros = rows.new_zeros((size + 1, *rows.shape[1:]))
        # Inductor cannot slice to an open end if the data chose the size.
        return zeros.scatter(0, _by_row(picked, rows).expand(-1, *rows.shape[1:]), rows)[1 : size + 1]

    return Linear(push, pull, (picked,))


def running(groups: Sequence[Tensor]) -> Linear:
    """That of running sums. Its adjoint runs the other way, and so sums each group in reverse."""

    def push(rows: Tensor, dtype: torch.dtype, *groups: Tensor) -> Tensor:
        return _ops.cumsum_in_groups_async(groups, rows, dtype)[0]

    def pull(rows: Tensor, dtype: torch.dtype, *groups: Tensor) -> Tensor:
        order, inverse = (_ops.describe_groups_async(groups, fact)[0] for fact in ("order", "inverse"))
        ends = groups[0][inverse[order]] + groups[0][inverse[order] + 1]
        mirror = torch.empty_like(order).scatter(0, order, order[ends - counted(order)])
        return push(rows.index_select(0, mirror), dtype, *groups).index_select(0, mirror)

    return Linear(push, pull, tuple(groups))


def reducing(values: Tensor, op: str, bins: Any, *index: Tensor) -> Linear:
    """That of an aggregate of the rows in each bin."""
    how = aggregate(op)
    if how.gives == "total":
        return summing(bins, *index)
    if how.gives == "average":
        of_rows = index[0] if len(index) == 1 else index[1]
        counts = _fold(of_rows, "count", bins, index)
        return divided(summing(bins, *index), counts.clamp(min=1))
    if how.picked_by == op:
        return picking(values.shape[0], _fold(counted(values), op, bins, index))
    if how.picked_by:
        return picking(values.shape[0], _fold(values.detach(), how.picked_by, bins, index) + 1)
    refuse("values", op)
