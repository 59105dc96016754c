"""The operators under `torch.ops.kvtool`.

Each returns a list: its columns of keys, its other results, and with `size` a status.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from . import _calls, _core
from ._arguments import Join, Keys, Operation
from ._errors import UnsupportedType

_LIBRARY = torch.library.Library("kvtool", "DEF")
_ops = torch.ops.kvtool


def _operator(schema: str, fake: Callable[..., Any]) -> Callable[[Callable[..., Any]], None]:
    def register(real: Callable[..., Any]) -> None:
        def detached(*arguments: Any) -> Any:
            with torch.no_grad():
                return real(*arguments)

        name = _LIBRARY.define(schema)
        _LIBRARY.impl(name, detached, "CompositeExplicitAutograd")
        torch.library.register_fake(f"kvtool::{name}", fake, lib=_LIBRARY)

    return register


def _unlisted(parts: Sequence[Tensor]) -> Keys:
    return tuple(parts) if len(parts) > 1 else parts[0]


def _flattened(result: Any) -> list[Tensor]:
    if isinstance(result, Tensor):
        return [result]
    parts = [part for field in result if field is not None for part in _flattened(field)]
    status = getattr(result, "_status", None)
    return parts if status is None else [*parts, status]


def _rows(size: int | None) -> Any:
    return torch.library.get_ctx().new_dynamic_size() if size is None else size


def _like(source: Tensor, rows: Any, dtype: torch.dtype | None = None) -> Tensor:
    return source.new_empty((rows, *source.shape[1:]), dtype=dtype)


def _numbers(beside: Tensor, rows: Any) -> Tensor:
    return beside.new_empty((rows,), dtype=torch.int64)


def _status(beside: Tensor, size: int | None) -> list[Tensor]:
    return [] if size is None else [_numbers(beside, _core.status_words if beside.is_cuda else 1)]


def _reduced_type(values: Tensor | None, op: str) -> torch.dtype:
    if values is None or op in ("count", "distinct"):
        return torch.int64
    if op in ("min", "max", "first", "last"):
        return values.dtype
    if op != "sum" or values.is_floating_point():
        return torch.float64
    return torch.int64 if values.dtype.is_signed else torch.uint64


def _fake_unique(
    keys: list[Tensor], counts: bool, inverse: bool, first_rows: bool, size: int | None
) -> list[Tensor]:
    rows = _rows(size)
    wanted = [(counts, rows), (inverse, keys[0].shape[0]), (first_rows, rows)]
    numbers = [_numbers(keys[0], length) for asked, length in wanted if asked]
    return [*(_like(part, rows) for part in keys), *numbers, *_status(keys[0], size)]


@_operator(
    "unique(Tensor[] keys, bool counts, bool inverse, bool first_rows, SymInt? size) -> Tensor[]",
    _fake_unique,
)
def _unique(
    keys: list[Tensor], counts: bool, inverse: bool, first_rows: bool, size: int | None
) -> list[Tensor]:
    return _flattened(
        _calls.unique(_unlisted(keys), counts=counts, inverse=inverse, first_rows=first_rows, size=size)
    )


@_operator(
    "top(Tensor[] keys, SymInt n) -> Tensor[]", lambda keys, n: _fake_unique(keys, True, False, False, None)
)
def _top(keys: list[Tensor], n: int) -> list[Tensor]:
    return _flattened(_calls.top(_unlisted(keys), n))


def _fake_table(keys: list[Tensor], values: Tensor, dtype: torch.dtype, size: int | None) -> list[Tensor]:
    rows = _rows(size)
    return [*(_like(part, rows) for part in keys), _like(values, rows, dtype), *_status(values, size)]


@_operator(
    "reduce(Tensor[] keys, Tensor values, str op, SymInt? size) -> Tensor[]",
    lambda keys, values, op, size: _fake_table(keys, values, _reduced_type(values, op), size),
)
def _reduce(keys: list[Tensor], values: Tensor, op: Operation, size: int | None) -> list[Tensor]:
    return _flattened(_calls.reduce(_unlisted(keys), values, op, size=size))


@_operator(
    "fold(Tensor values, Tensor inverse, Tensor counts, str op) -> Tensor",
    lambda values, inverse, counts, op: _like(values, counts.shape[0], _reduced_type(values, op)),
)
def _fold(values: Tensor, inverse: Tensor, counts: Tensor, op: Operation) -> Tensor:
    result = _calls.reduce(inverse, values, op, size=len(counts))
    if op == "sum" and not values.is_floating_point():
        result.check()
    return result.values


def _fold_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    values, inverse, counts, ctx.op = inputs
    ctx.dtype = values.dtype
    ctx.save_for_backward(inverse, counts)


def _fold_backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    inverse, counts = ctx.saved_tensors
    if ctx.op == "mean":
        gradient = gradient / counts.clamp(min=1).reshape(-1, *[1] * (gradient.ndim - 1))
    # Rows whose key had no room get the zeros in this last row.
    padded = torch.cat(
        [gradient.to(ctx.dtype), gradient.new_zeros((1, *gradient.shape[1:]), dtype=ctx.dtype)]
    )
    return padded[inverse.clamp(max=counts.shape[0])], None, None, None


torch.library.register_autograd("kvtool::fold", _fold_backward, setup_context=_fold_context, lib=_LIBRARY)


def _fake_diff(
    a_keys: list[Tensor],
    a_values: Tensor,
    b_keys: list[Tensor],
    b_values: Tensor,
    join: str,
    size: int | None,
) -> list[Tensor]:
    if [part.dtype for part in a_keys] != [part.dtype for part in b_keys]:
        raise UnsupportedType("b_keys: a traced call needs the types of a_keys")
    floats = a_values.is_floating_point() + b_values.is_floating_point()
    dtype = (
        torch.int64,
        torch.float64,
        torch.promote_types(a_values.dtype, b_values.dtype) if floats == 2 else torch.float64,
    )[floats]
    return _fake_table(a_keys, a_values, dtype, size)


@_operator(
    "diff(Tensor[] a_keys, Tensor a_values, Tensor[] b_keys, Tensor b_values, str join, SymInt? size) -> Tensor[]",
    _fake_diff,
)
def _diff(
    a_keys: list[Tensor],
    a_values: Tensor,
    b_keys: list[Tensor],
    b_values: Tensor,
    join: Join,
    size: int | None,
) -> list[Tensor]:
    return _flattened(
        _calls.diff(_unlisted(a_keys), a_values, _unlisted(b_keys), b_values, join=join, size=size)
    )


@_operator(
    "expand(Tensor values, Tensor counts, SymInt? size) -> Tensor[]",
    lambda values, counts, size: [_like(values, _rows(size)), *_status(values, size)],
)
def _expand(values: Tensor, counts: Tensor, size: int | None) -> list[Tensor]:
    return _flattened(_calls.expand(values, counts, size=size))


@_operator(
    "sum_runs(Tensor rows, Tensor counts) -> Tensor", lambda rows, counts: _like(rows, counts.shape[0])
)
def _sum_runs(rows: Tensor, counts: Tensor) -> Tensor:
    """The adjoint of an expansion, with the same bits on every run."""
    runs = len(counts)
    # Padding comes out of this as run 0, which is dropped.
    numbers = _calls.expand(torch.arange(1, runs + 1, device=counts.device), counts, size=len(rows)).values
    present, sums = _calls.reduce(numbers, rows, "sum", size=runs + 1)
    totals = rows.new_zeros((runs + 1, *rows.shape[1:]))
    totals[present] = sums.to(rows.dtype)
    return totals[1:].clone()


def _expand_context(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    ctx.save_for_backward(inputs[1])


def _expand_backward(ctx: Any, gradients: list[Tensor]) -> tuple[Tensor | None, ...]:
    return _ops.sum_runs(gradients[0], *ctx.saved_tensors), None, None


torch.library.register_autograd(
    "kvtool::expand", _expand_backward, setup_context=_expand_context, lib=_LIBRARY
)


def _fake_lookup(keys: list[Tensor], values: Tensor, queries: list[Tensor], size: int | None) -> list[Tensor]:
    rows = queries[0].shape[0] if size is None else size
    return [_like(values, rows), _like(values, rows, torch.bool), *_status(values, size)]


@_operator("lookup(Tensor[] keys, Tensor values, Tensor[] queries, SymInt? size) -> Tensor[]", _fake_lookup)
def _lookup(keys: list[Tensor], values: Tensor, queries: list[Tensor], size: int | None) -> list[Tensor]:
    return _flattened(_calls.lookup(_unlisted(keys), values, _unlisted(queries), size=size))


@_operator(
    "dense_histogram(Tensor keys, Tensor? weights, int min, SymInt? bins, bool drop_outside, SymInt? size) -> Tensor[]",
    lambda keys, weights, min, bins, drop_outside, size: [
        _like(keys, _rows(bins if size is None else size), _reduced_type(weights, "sum")),
        *_status(keys, size),
    ],
)
def _dense_histogram(
    keys: Tensor, weights: Tensor | None, min: int, bins: int | None, drop_outside: bool, size: Any
) -> list[Tensor]:
    return _flattened(
        _calls.dense_histogram(keys, weights, min=min, bins=bins, drop_outside=drop_outside, size=size)
    )


@_operator(
    "binned_histogram(Tensor values, SymInt bins, float low, float high, Tensor? weights, bool drop_outside) -> Tensor[]",
    lambda values, bins, low, high, weights, drop_outside: [
        _like(values, bins, _reduced_type(weights, "sum"))
    ],
)
def _binned_histogram(
    values: Tensor, bins: int, low: float, high: float, weights: Tensor | None, drop_outside: bool
) -> list[Tensor]:
    return [_calls.binned_histogram(values, bins, (low, high), weights, drop_outside=drop_outside)]
