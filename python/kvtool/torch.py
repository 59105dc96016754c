"""kvtool's calls as PyTorch operators, under `torch.ops.kvtool`.

kvtool's own functions come here by themselves while they are traced, and when their values need a
derivative. Each has a function that does so, and after it the operator.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor

from . import _calls, _grouping
from ._aggregates import Operation, aggregate
from ._arguments import Join, Keys, library_of, named, type_name
from ._errors import Error, InvalidArgument, UnsupportedType
from ._frameworks import TorchArrays, with_memory
from ._grouping import Grouping
from ._library import NUMPY_NAMES, ON_HOST
from ._results import Checked, Histogram, Lookup, Padded, Pairs, Table, Unique, with_status
from ._torch_derivatives import after_zeros, counted, divided, reducing, refuse, running, summing, taking
from ._torch_operators import Arguments, Linear, operator

_ops = torch.ops.kvtool
_Result = TypeVar("_Result", bound=Checked)


@torch.compiler.disable  # type: ignore[misc]
def _converted(array: Any, name: str) -> Tensor:
    library = library_of(array, name)
    numbers = library.to_numpy(array) if library.device == ON_HOST else None
    if numbers is None or numbers.dtype.kind not in "biuf":
        raise UnsupportedType(f"{name}: it must be a tensor, since this call is traced or needs a gradient")
    return torch.tensor(numbers, device="cpu")


def _tensor(array: object, name: str) -> Tensor:
    tensor = array if isinstance(array, Tensor) else _converted(array, name)
    if type(tensor).__name__ not in ("Tensor", "Parameter", "FakeTensor", "FunctionalTensor"):
        try:
            tensor = with_memory(tensor)
        except Error as problem:
            raise named(name, problem) from None
    return tensor if tensor.ndim else tensor.reshape(1)


def _optional(array: object, name: str) -> Tensor | None:
    return None if array is None else _tensor(array, name)


def _listed(keys: Keys, name: str = "keys") -> list[Tensor]:
    return [_tensor(part, name).detach() for part in (keys if isinstance(keys, tuple) else (keys,))]


def _keys(outputs: list[Tensor], keys: Keys) -> Keys:
    return tuple(outputs[: len(keys)]) if isinstance(keys, tuple) else outputs[0]


def _dtype(dtype: Any) -> torch.dtype | None:
    if dtype is None or isinstance(dtype, torch.dtype):
        return dtype
    return getattr(torch, NUMPY_NAMES[type_name(dtype) or ""])


def _op(name: str, size: int | None) -> Any:
    return getattr(_ops, name if size is None else f"{name}_async")


def _sized(result: _Result, outputs: list[Tensor], size: int | None) -> _Result:
    return result if size is None else with_status(result, outputs[-1], size)


def _padded(outputs: list[Tensor], size: int | None) -> Any:
    return outputs[0] if size is None else with_status(Padded(outputs[0]), outputs[-1], size)


def _table(outputs: list[Tensor], keys: Keys, size: int | None) -> Table:
    return _sized(Table(_keys(outputs, keys), outputs[-1 if size is None else -2]), outputs, size)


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


def _places(keys: list[Tensor], outputs: list[Tensor], size: int | None) -> Tensor:
    """For each of `keys`, its row among those that `outputs` start with, or -1."""
    numbers = counted(outputs[0])
    if size is not None:
        numbers = numbers * (numbers <= outputs[-1][0])
    rows = None if size is None else keys[0].shape[0]
    return _op("lookup", size)(outputs[: len(keys)], numbers, keys, rows)[0] - 1


def unique(
    keys: Keys,
    *,
    counts: bool = False,
    inverse: bool = False,
    first_rows: bool = False,
    first_seen: bool = False,
    size: int | None = None,
) -> Unique:
    """See `kvtool.unique`."""
    columns, wanted = _listed(keys), [bool(counts), bool(inverse), bool(first_rows)]
    outputs = _op("unique", size)(columns, *wanted, size, bool(first_seen))
    facts = [outputs[len(columns) + wanted[:i].count(True)] if wanted[i] else None for i in range(3)]
    return _sized(Unique(_keys(outputs, keys), *facts), outputs, size)


def _unique_shapes(a: Arguments) -> list[Tensor]:
    rows = _rows(a.size)
    wanted = [(a.counts, rows), (a.inverse, a.keys[0].shape[0]), (a.first_rows, rows)]
    numbers = [_numbers(a.keys[0], length) for asked, length in wanted if asked]
    return [*(_like(part, rows) for part in a.keys), *numbers]


operator(
    "unique(Tensor[] keys, bool counts, bool inverse, bool first_rows, SymInt? size, bool first_seen=False)",
    _calls.unique,
    _unique_shapes,
)


def histogram(keys: Keys, *, size: int | None = None) -> Histogram:
    """See `kvtool.histogram`."""
    found = unique(keys, counts=True, size=size)
    return _sized(Histogram(found.keys, found.counts), [found._status], size)


def top(keys: Keys, n: int) -> Histogram:
    """See `kvtool.top`."""
    outputs = _ops.top(_listed(keys), n)
    return Histogram(_keys(outputs, keys), outputs[-1])


operator(
    "top(Tensor[] keys, SymInt n)", _calls.top, lambda a: _with_keys(a.keys, _numbers(a.keys[0], _rows(None)))
)


def reduce(
    keys: Keys, values: Tensor, op: Operation = "sum", *, dtype: Any = None, size: int | None = None
) -> Table:
    """See `kvtool.reduce`."""
    outputs = _op("reduce", size)(_listed(keys), _tensor(values, "values"), op, size, _dtype(dtype))
    return _table(outputs, keys, size)


operator(
    "reduce(Tensor[] keys, Tensor values, str op, SymInt? size, ScalarType? dtype=None)",
    _calls.reduce,
    lambda a: _with_keys(a.keys, _reduced(a.values, _rows(a.size), a.op, a.dtype)),
    values=lambda a, outputs: reducing(a.values, a.op, outputs[0].shape[0], _places(a.keys, outputs, a.size)),
)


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
    a = _listed(a_keys, "a_keys"), _tensor(a_values, "a_values")
    b = _listed(b_keys, "b_keys"), _tensor(b_values, "b_values")
    return _table(_op("diff", size)(*a, *b, join, size), a_keys, size)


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


operator(
    "diff(Tensor[] a_keys, Tensor a_values, Tensor[] b_keys, Tensor b_values, str join, SymInt? size)",
    _calls.diff,
    _diff_shapes,
    a_values=lambda a, outputs: _side(a.a_keys, outputs, a.size),
    b_values=lambda a, outputs: divided(_side(a.b_keys, outputs, a.size), a.b_values.new_full((1,), -1)),
)


def expand(values: Keys, counts: Tensor, *, size: int | None = None) -> Any:
    """See `kvtool.expand`."""
    columns = values if isinstance(values, tuple) else (values,)
    repeats = _tensor(counts, "counts")
    parts = [_op("expand", size)(_tensor(column, "values"), repeats, size) for column in columns]
    return _padded([_keys([part[0] for part in parts], values), parts[0][-1]], size)


operator(
    "expand(Tensor values, Tensor counts, SymInt? size)",
    _calls.expand,
    lambda a: [_like(a.values, _rows(a.size))],
    values=lambda a, outputs: taking(
        a.values.shape[0], _ops.expand_async(counted(a.values), a.counts, outputs[0].shape[0])[0] - 1
    ),
)


def lookup(keys: Keys, values: Tensor, queries: Keys, *, default: Any = 0, size: int | None = None) -> Lookup:
    """See `kvtool.lookup`."""
    if isinstance(default, Tensor):
        raise UnsupportedType("default: in a call that is traced or needs a gradient it must be a number")
    table = _listed(keys), _tensor(values, "values")
    outputs = _op("lookup", size)(*table, _listed(queries, "queries"), size, default)
    return _sized(Lookup(outputs[0], outputs[1]), outputs, size)


def _found(a: Arguments) -> Tensor:
    return a.queries[0].new_empty((a.queries[0].shape[0] if a.size is None else a.size,), dtype=torch.bool)


operator(
    "lookup(Tensor[] keys, Tensor values, Tensor[] queries, SymInt? size, Scalar default=0)",
    _calls.lookup,
    lambda a: [_like(a.values, _found(a).shape[0]), _found(a)],
    place=-2,
    values=lambda a, outputs: taking(
        a.values.shape[0], _op("lookup", a.size)(a.keys, counted(a.values), a.queries, a.size)[0] - 1
    ),
)


def isin(queries: Keys, keys: Keys, *, size: int | None = None) -> Any:
    """See `kvtool.isin`."""
    return _padded(_op("isin", size)(_listed(queries, "queries"), _listed(keys), size), size)


operator("isin(Tensor[] queries, Tensor[] keys, SymInt? size)", _calls.isin, lambda a: [_found(a)])


def join(left: Keys, right: Keys, how: Join = "inner", *, size: int | None = None) -> Pairs:
    """See `kvtool.join`."""
    outputs = _op("join", size)(_listed(left, "left"), _listed(right, "right"), how, size)
    return _sized(Pairs(outputs[0], outputs[1]), outputs, size)


operator(
    "join(Tensor[] left, Tensor[] right, str how, SymInt? size)",
    _calls.join,
    lambda a: [_numbers(a.left[0], rows := _rows(a.size)), _numbers(a.left[0], rows)],
)


def dense_reduce(
    keys: Tensor,
    values: Tensor,
    op: Operation = "sum",
    bins: int | None = None,
    *,
    min: int = 0,
    drop_outside: bool = False,
    dtype: Any = None,
    size: int | None = None,
) -> Any:
    """See `kvtool.dense_reduce`."""
    rows = _listed(keys)[0], _tensor(values, "values")
    return _padded(
        _op("dense_reduce", size)(*rows, op, min, bins, bool(drop_outside), _dtype(dtype), size), size
    )


def _bins(a: Arguments) -> Any:
    return _rows(a.bins if a.size is None else a.size)


def _bins_of(keys: Tensor, least: int) -> Tensor:
    places = keys.long() - least if least else keys.long()
    return torch.where(keys == keys.floor(), places, -1) if keys.is_floating_point() else places


operator(
    "dense_reduce(Tensor keys, Tensor values, str op, int min, SymInt? bins, bool drop_outside, "
    "ScalarType? dtype, SymInt? size)",
    _calls.dense_reduce,
    lambda a: [_reduced(a.values, _bins(a), a.op, a.dtype)],
    values=lambda a, outputs: reducing(a.values, a.op, outputs[0].shape[0], _bins_of(a.keys, a.min)),
)


def dense_histogram(
    keys: Tensor,
    weights: Tensor | None = None,
    *,
    min: int = 0,
    bins: int | None = None,
    drop_outside: bool = False,
    dtype: Any = None,
    size: int | None = None,
) -> Any:
    """See `kvtool.dense_histogram`."""
    rows = _listed(keys)[0], _optional(weights, "weights")
    return _padded(
        _op("dense_histogram", size)(*rows, min, bins, bool(drop_outside), size, _dtype(dtype)), size
    )


def _totals(a: Arguments, keys: Tensor, bins: Any) -> list[Tensor]:
    return [_numbers(keys, bins) if a.weights is None else _reduced(a.weights, bins, "sum", a.dtype)]


operator(
    "dense_histogram(Tensor keys, Tensor? weights, int min, SymInt? bins, bool drop_outside, SymInt? size, "
    "ScalarType? dtype=None)",
    _calls.dense_histogram,
    lambda a: _totals(a, a.keys, _bins(a)),
    weights=lambda a, outputs: summing(outputs[0].shape[0], _bins_of(a.keys, a.min)),
)


def binned_histogram(
    values: Tensor,
    bins: int,
    range: tuple[float, float],
    weights: Tensor | None = None,
    *,
    drop_outside: bool = False,
    dtype: Any = None,
) -> Tensor:
    """See `kvtool.binned_histogram`."""
    low, high = float(range[0]), float(range[1])
    numbers, amounts = _listed(values, "values")[0], _optional(weights, "weights")
    return _ops.binned_histogram(numbers, bins, low, high, amounts, drop_outside, _dtype(dtype))[0]


operator(
    "binned_histogram(Tensor values, SymInt bins, float low, float high, Tensor? weights, bool drop_outside, "
    "ScalarType? dtype=None)",
    lambda low, high, **others: _calls.binned_histogram(range=(low, high), **others),
    lambda a: _totals(a, a.values, a.bins),
    weights=lambda a, outputs: refuse("weights", "binned_histogram"),
)


def fold(values: Tensor, inverse: Tensor, counts: Tensor, op: Operation) -> Tensor:
    """`op` of each group's values, for the `inverse` and `counts` that `unique` gave."""
    return _ops.fold(values, inverse, counts, op)


operator(
    "fold(Tensor values, Tensor inverse, Tensor counts, str op) -> Tensor",
    lambda values, inverse, counts, op: _calls.dense_reduce(
        inverse, values, op, len(counts), drop_outside=True
    ),
    lambda a: [_reduced(a.values, a.counts.shape[0], a.op)],
    values=lambda a, outputs: reducing(a.values, a.op, a.counts.shape[0], a.inverse),
)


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
    return Grouping(tuple(_ops.group_rows(_listed(keys))))


def _grouping_shapes(a: Arguments) -> list[Tensor]:
    first, groups = a.keys[0], _rows(None)
    is_narrow = first.is_cuda and first.shape[0] < 2**31
    numbers = first.new_empty((first.shape[0],), dtype=torch.int32 if is_narrow else torch.int64)
    return [_numbers(first, groups + 1), numbers, *(_like(part, groups) for part in a.keys)]


operator("group_rows(Tensor[] keys)", lambda keys: _grouping.group_rows(keys).tensors, _grouping_shapes)


def _tensors(groups: Grouping) -> list[Tensor]:
    """Keys that were no tensors are on the CPU, and the groups' numbers stand in for them."""
    if groups.held is None or len(groups.tensors) > 0:
        return list(groups.tensors)
    if groups.held.keys.library.device != ON_HOST:
        raise InvalidArgument(f"values is a tensor but keys is from {groups.held.keys.library.place()}")
    parts = [TorchArrays(torch.device("cpu")).wrap(part) for part in groups.held.grouped.parts()]
    return [*parts, torch.arange(groups.held.keys.rows, device="cpu")]


def _on_groups(call: Callable[..., Any]) -> Callable[..., Any]:
    return lambda groups, **others: call(Grouping(groups), **others)


def describe_groups(groups: Grouping, fact: str) -> Tensor:
    return _ops.describe_groups_async(_tensors(groups), fact)[0]


def _fact_shapes(a: Arguments) -> list[Tensor]:
    part = {"offsets": 0, "inverse": 1, "order": 1}.get(a.fact, 2)
    return [_numbers(a.groups[0], a.groups[part].shape[0])]


operator("describe_groups(Tensor[] groups, str fact)", _on_groups(_grouping.describe_groups), _fact_shapes)


def _summing_op(name: str, values: Tensor, dtype: torch.dtype | None) -> Any:
    """Only integers can overflow, which a call must wait to learn."""
    return getattr(_ops, f"{name}_async" if (dtype or values.dtype).is_floating_point else name)


def reduce_groups(groups: Grouping, values: Tensor, op: Operation, dtype: Any) -> Tensor:
    amounts, dtype = _tensor(values, "values"), _dtype(dtype)
    return _summing_op("reduce_groups", amounts, dtype)(_tensors(groups), amounts, op, dtype)[0]


operator(
    "reduce_groups(Tensor[] groups, Tensor values, str op, ScalarType? dtype)",
    _on_groups(_grouping.reduce_groups),
    lambda a: [_reduced(a.values, a.groups[2].shape[0], a.op, a.dtype)],
    values=lambda a, outputs: reducing(a.values, a.op, outputs[0].shape[0], *a.groups),
)


def expand_groups(groups: Grouping, values: Tensor) -> Tensor:
    tensors, entries = _tensors(groups), _tensor(values, "values")
    rows, wanted = entries.shape[0], tensors[2].shape[0]
    if torch.compiler.is_compiling():
        torch._check(rows == wanted)
    elif isinstance(wanted, int) and rows != wanted:
        raise InvalidArgument(f"values has {rows} rows but there are {wanted} groups")
    return _ops.expand_groups_async(tensors, entries)[0]


operator(
    "expand_groups(Tensor[] groups, Tensor values)",
    _on_groups(_grouping.spread_groups),
    lambda a: [_like(a.values, a.groups[1].shape[0])],
    values=lambda a, outputs: taking(a.values.shape[0], *a.groups),
)


def quantile_in_groups(groups: Grouping, values: Tensor, q: Any) -> Tensor:
    if isinstance(q, (int, float)) or getattr(q, "ndim", 1) == 0:
        return _ops.quantile_in_groups_async(_tensors(groups), _tensor(values, "values"), float(q))[0]
    return torch.stack([quantile_in_groups(groups, values, share) for share in q])


operator(
    "quantile_in_groups(Tensor[] groups, Tensor values, float q)",
    _on_groups(_grouping.quantile_in_groups),
    lambda a: [_like(a.values, a.groups[2].shape[0], torch.float64)],
    values=lambda a, outputs: refuse("values", "quantile"),
)


def rank_in_groups(groups: Grouping, by: Tensor | None, descending: bool) -> Tensor:
    return _ops.rank_in_groups_async(_tensors(groups), _optional(by, "by"), bool(descending))[0]


operator(
    "rank_in_groups(Tensor[] groups, Tensor? by, bool descending)",
    _on_groups(_grouping.rank_in_groups),
    lambda a: [_numbers(a.groups[1], a.groups[1].shape[0])],
)


def cumsum_in_groups(groups: Grouping, values: Tensor, dtype: Any) -> Tensor:
    amounts, dtype = _tensor(values, "values"), _dtype(dtype)
    return _summing_op("cumsum_in_groups", amounts, dtype)(_tensors(groups), amounts, dtype)[0]


operator(
    "cumsum_in_groups(Tensor[] groups, Tensor values, ScalarType? dtype)",
    _on_groups(_grouping.cumsum_in_groups),
    lambda a: [_reduced(a.values, a.values.shape[0], "sum", a.dtype)],
    values=lambda a, outputs: running(a.groups),
)


def softmax_in_groups(groups: Grouping, values: Tensor) -> Tensor:
    def for_each_row(rows: Tensor, op: Operation, dtype: torch.dtype | None) -> Tensor:
        # The result does not depend on what is subtracted from a whole group.
        return expand_groups(
            groups, reduce_groups(groups, rows.detach() if dtype is None else rows, op, dtype)
        )

    amounts = _tensor(values, "values")
    dtype = amounts.dtype if amounts.is_floating_point() else torch.float64
    wide = amounts.to(torch.promote_types(dtype, torch.float32))
    return _grouping.softmax_of(wide, torch.exp, for_each_row).to(dtype)
