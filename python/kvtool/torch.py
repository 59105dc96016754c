"""kvtool's calls as PyTorch operators, under `torch.ops.kvtool`.

kvtool's own functions come to those of the same name here while they are traced, and when their values need
a derivative.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from . import _calls, _grouping
from ._aggregates import Operation, aggregate
from ._arguments import Keys
from ._errors import UnsupportedType
from ._frameworks import TorchArrays, refuse
from ._grouping import Grouping
from ._results import Histogram, Lookup, Padded, Pairs, Table, Unique, with_status
from ._torch_arguments import as_tensor, listed
from ._torch_derivatives import after_zeros, counted, divided, reducing, running, summing, taking
from ._torch_operators import LIBRARY, Arguments, Linear, operator

_ops = torch.ops.kvtool


def _rows(size: int | None) -> Any:
    return torch.library.get_ctx().new_dynamic_size() if size is None else size


def _like(source: Tensor, rows: Any, dtype: torch.dtype | None = None) -> Tensor:
    return source.new_empty((rows, *source.shape[1:]), dtype=dtype)


def _numbers(beside: Tensor, rows: Any) -> Tensor:
    return beside.new_empty((rows,), dtype=torch.int64)


def _reduced(values: Tensor, rows: Any, op: str, dtype: torch.dtype | None = None) -> Tensor:
    exact = torch.int64 if values.dtype.is_signed else torch.uint64
    types = {
        "total": torch.float64 if values.is_floating_point() else exact,
        "value": values.dtype,
        "integer": torch.int64,
    }
    return _like(values, rows, dtype or types.get(aggregate(op).gives, torch.float64))


def _with_keys(keys: list[Tensor], result: Tensor) -> list[Tensor]:
    return [*(_like(part, result.shape[0]) for part in keys), result]


def _rows_among(keys: list[Tensor], numbers: Tensor, queries: list[Tensor], size: int | None) -> Tensor:
    """For each query, the row that the `numbers` of `keys` count from 1, or -1."""
    return (_ops.lookup if size is None else _ops.lookup_async)(keys, numbers, queries, size)[0] - 1


def _places(keys: list[Tensor], outputs: list[Tensor], size: int | None) -> Tensor:
    """For each of `keys`, its row among those that `outputs` start with, or -1."""
    numbers = counted(outputs[0])
    if size is not None:
        numbers = numbers * (numbers <= outputs[-1][0])
    return _rows_among(outputs[: len(keys)], numbers, keys, None if size is None else keys[0].shape[0])


def _unique_shapes(a: Arguments) -> list[Tensor]:
    rows = _rows(a.size)
    wanted = [(a.counts, rows), (a.inverse, a.keys[0].shape[0]), (a.first_rows, rows)]
    numbers = [_numbers(a.keys[0], length) for asked, length in wanted if asked]
    return [*(_like(part, rows) for part in a.keys), *numbers]


unique = operator(
    "unique(Tensor[] keys, bool counts, bool inverse, bool first_rows, SymInt? size, bool first_seen=False)",
    _calls.unique,
    _unique_shapes,
    Unique,
)
histogram = operator(
    "histogram(Tensor[] keys, SymInt? size)",
    _calls.histogram,
    lambda a: _with_keys(a.keys, _numbers(a.keys[0], _rows(a.size))),
    Histogram,
)
top = operator(
    "top(Tensor[] keys, SymInt n)",
    _calls.top,
    lambda a: _with_keys(a.keys, _numbers(a.keys[0], _rows(None))),
    Histogram,
)
reduce = operator(
    "reduce(Tensor[] keys, Tensor values, str op, SymInt? size, ScalarType? dtype=None)",
    _calls.reduce,
    lambda a: _with_keys(a.keys, _reduced(a.values, _rows(a.size), a.op, a.dtype)),
    Table,
    values=lambda a, outputs: reducing(a.values, a.op, outputs[0].shape[0], _places(a.keys, outputs, a.size)),
)


def _diff_shapes(a: Arguments) -> list[Tensor]:
    if [part.dtype for part in a.a_keys] != [part.dtype for part in a.b_keys]:
        raise UnsupportedType("b_keys: a traced call needs the types of a_keys")
    floats = a.a_values.is_floating_point() + a.b_values.is_floating_point()
    dtype = torch.float64 if floats else torch.int64
    if floats == 2:
        dtype = torch.promote_types(a.a_values.dtype, a.b_values.dtype)
    return _with_keys(a.a_keys, _like(a.a_values, _rows(a.size), dtype))


def _side(keys: list[Tensor], outputs: list[Tensor], size: int | None) -> Linear:
    return summing(outputs[0].shape[0], _places(keys, outputs, size))


diff = operator(
    "diff(Tensor[] a_keys, Tensor a_values, Tensor[] b_keys, Tensor b_values, str join, SymInt? size)",
    _calls.diff,
    _diff_shapes,
    Table,
    a_values=lambda a, outputs: _side(a.a_keys, outputs, a.size),
    b_values=lambda a, outputs: divided(_side(a.b_keys, outputs, a.size), a.b_values.new_full((1,), -1)),
)
_expand_column = operator(
    "expand(Tensor values, Tensor counts, SymInt? size)",
    _calls.expand,
    lambda a: [_like(a.values, _rows(a.size))],
    values=lambda a, outputs: taking(
        a.values.shape[0], _ops.expand_async(counted(a.values), a.counts, outputs[0].shape[0])[0] - 1
    ),
)


def expand(values: Keys, counts: Tensor, *, size: int | None = None) -> Any:
    """See `kvtool.expand`."""
    if not isinstance(values, tuple):
        return _expand_column(values, counts, size=size)
    parts = tuple([_expand_column(column, counts, size=size) for column in values])
    if size is None:
        return parts
    return with_status(Padded(tuple([part.values for part in parts])), parts[0]._status, size)


def _found(a: Arguments) -> Tensor:
    return a.queries[0].new_empty((a.queries[0].shape[0] if a.size is None else a.size,), dtype=torch.bool)


lookup = operator(
    "lookup(Tensor[] keys, Tensor values, Tensor[] queries, SymInt? size, Scalar default=0)",
    _calls.lookup,
    lambda a: [_like(a.values, _found(a).shape[0]), _found(a)],
    Lookup,
    values=lambda a, _: taking(a.values.shape[0], _rows_among(a.keys, counted(a.values), a.queries, a.size)),
)
isin = operator("isin(Tensor[] queries, Tensor[] keys, SymInt? size)", _calls.isin, lambda a: [_found(a)])
join = operator(
    "join(Tensor[] left, Tensor[] right, str how, SymInt? size)",
    _calls.join,
    lambda a: [_numbers(a.left[0], rows := _rows(a.size)), _numbers(a.left[0], rows)],
    Pairs,
)


def _bins(a: Arguments) -> Any:
    return _rows(a.bins if a.size is None else a.size)


def _bins_of(keys: Tensor, least: int) -> Tensor:
    places = keys.long() - least if least else keys.long()
    if least > 2**62 if keys.dtype.is_signed else least < 0:
        # A key that is negative as an int64 has no bin, but could wrap round into one.
        places = torch.where(keys.long() < 0, -1, places)
    return torch.where(keys == keys.floor(), places, -1) if keys.is_floating_point() else places


def _totals(a: Arguments, keys: Tensor, bins: Any) -> list[Tensor]:
    return [_numbers(keys, bins) if a.weights is None else _reduced(a.weights, bins, "sum", a.dtype)]


dense_reduce = operator(
    "dense_reduce(Tensor keys, Tensor values, str op, int min, SymInt? bins, bool drop_outside, "
    "ScalarType? dtype, SymInt? size)",
    _calls.dense_reduce,
    lambda a: [_reduced(a.values, _bins(a), a.op, a.dtype)],
    values=lambda a, outputs: reducing(a.values, a.op, outputs[0].shape[0], _bins_of(a.keys, a.min)),
)
dense_histogram = operator(
    "dense_histogram(Tensor keys, Tensor? weights, int min, SymInt? bins, bool drop_outside, SymInt? size, "
    "ScalarType? dtype=None)",
    _calls.dense_histogram,
    lambda a: _totals(a, a.keys, _bins(a)),
    weights=lambda a, outputs: summing(outputs[0].shape[0], _bins_of(a.keys, a.min)),
)
_binned_between: Any = operator(
    "binned_histogram(Tensor values, SymInt bins, float low, float high, Tensor? weights, bool drop_outside, "
    "ScalarType? dtype=None)",
    lambda values, bins, low, high, weights, drop_outside=False, dtype=None: _calls.binned_histogram(
        values, bins, (low, high), weights, drop_outside=drop_outside, dtype=dtype
    ),
    lambda a: _totals(a, a.values, a.bins),
    weights=lambda a, outputs: refuse("weights", "binned_histogram"),
)


def binned_histogram(values: Tensor, bins: int, range: Any, weights: Any = None, **options: Any) -> Tensor:
    """See `kvtool.binned_histogram`."""
    low, high = range
    return _binned_between(values, bins, float(low), float(high), weights, **options)


def fold(values: Tensor, inverse: Tensor, counts: Tensor, op: Operation) -> Tensor:
    """`op` of each group's values, for the `inverse` and `counts` that `unique` gave."""
    return dense_reduce(inverse, values, op, counts.shape[0], drop_outside=True)


LIBRARY.define("fold(Tensor values, Tensor inverse, Tensor counts, str op) -> Tensor")
LIBRARY.impl("fold", fold, "CompositeImplicitAutograd")
LIBRARY.impl("fold", fold, "FuncTorchBatchedDecomposition")


def _take(values: Tensor, places: Tensor, bins: int) -> Tensor:
    """The rows at `places`, or zeros where there is none."""
    inside = (places >= 0) & (places < bins)
    return TorchArrays.take(after_zeros(values), torch.where(inside, places + 1, 0))


operator(
    "take(Tensor values, Tensor places, SymInt bins)",
    _take,
    lambda a: [_like(a.values, a.places.shape[0])],
    is_native=True,
    values=lambda a, outputs: taking(a.bins, a.places),
)


def group_rows(keys: Keys) -> Grouping:
    return Grouping(tuple(_ops.group_rows(listed(keys, "keys"))))


def _grouping_shapes(a: Arguments) -> list[Tensor]:
    first, groups = a.keys[0], _rows(None)
    is_narrow = first.is_cuda and first.shape[0] < 2**31
    numbers = first.new_empty((first.shape[0],), dtype=torch.int32 if is_narrow else torch.int64)
    return [_numbers(first, groups + 1), numbers, *(_like(part, groups) for part in a.keys)]


def _fact_shapes(a: Arguments) -> list[Tensor]:
    part = {"offsets": 0, "inverse": 1, "order": 1}.get(a.fact, 2)
    return [_numbers(a.groups[0], a.groups[part].shape[0])]


def _spread_shapes(a: Arguments) -> list[Tensor]:
    torch._check(a.values.shape[0] == a.groups[2].shape[0], lambda: "values must have a row for each group")
    return [_like(a.values, a.groups[1].shape[0])]


operator("group_rows(Tensor[] keys)", lambda keys: _grouping.group_rows(keys).tensors, _grouping_shapes)
describe_groups = operator(
    "describe_groups(Tensor[] groups, str fact)", _grouping.describe_groups, _fact_shapes
)
reduce_groups = operator(
    "reduce_groups(Tensor[] groups, Tensor values, str op, ScalarType? dtype)",
    _grouping.reduce_groups,
    lambda a: [_reduced(a.values, a.groups[2].shape[0], a.op, a.dtype)],
    values=lambda a, outputs: reducing(a.values, a.op, outputs[0].shape[0], *a.groups),
)
expand_groups = operator(
    "expand_groups(Tensor[] groups, Tensor values)",
    _grouping.expand_groups,
    _spread_shapes,
    values=lambda a, outputs: taking(a.values.shape[0], *a.groups),
)
rank_in_groups = operator(
    "rank_in_groups(Tensor[] groups, Tensor? by, bool descending)",
    _grouping.rank_in_groups,
    lambda a: [_numbers(a.groups[1], a.groups[1].shape[0])],
)
cumsum_in_groups = operator(
    "cumsum_in_groups(Tensor[] groups, Tensor values, ScalarType? dtype)",
    _grouping.cumsum_in_groups,
    lambda a: [_reduced(a.values, a.values.shape[0], "sum", a.dtype)],
    values=lambda a, outputs: running(a.groups),
)
_one_quantile = operator(
    "quantile_in_groups(Tensor[] groups, Tensor values, float q)",
    _grouping.quantile_in_groups,
    lambda a: [_like(a.values, a.groups[2].shape[0], torch.float64)],
    values=lambda a, outputs: refuse("values", "quantile"),
)


def quantile_in_groups(groups: Grouping, values: Tensor, q: Any) -> Tensor:
    if isinstance(q, (int, float)) or getattr(q, "ndim", 1) == 0:
        return _one_quantile(groups, values, float(q))
    return torch.stack([quantile_in_groups(groups, values, share) for share in q])


def softmax_in_groups(groups: Grouping, values: Tensor) -> Tensor:
    def for_each_row(rows: Tensor, op: Operation, dtype: torch.dtype | None) -> Tensor:
        # The result does not depend on what is subtracted from a whole group.
        totals = reduce_groups(groups, rows.detach() if dtype is None else rows, op, dtype)
        return expand_groups(groups, totals)

    amounts = as_tensor(values, "values")
    dtype = amounts.dtype if amounts.is_floating_point() else torch.float64
    wide = amounts.to(torch.promote_types(dtype, torch.float32))
    return _grouping.softmax_of(wide, torch.exp, for_each_row).to(dtype)
