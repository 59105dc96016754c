"""The calls on rows that were grouped once, for arrays as they lie in memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._aggregates import Operation, aggregate
from ._arguments import Keys, Operand, read, read_keys, type_name
from ._errors import InvalidArgument, UnsupportedType
from ._frameworks import TorchArrays
from ._library import (
    ON_HOST,
    Array,
    Form,
    Home,
    by_columns,
    column_of,
    in_key_order,
    missing_of,
    with_missing,
)
from ._numpy_arrays import NUMPY


class Held(NamedTuple):
    grouped: _core.Grouped
    keys: Operand
    """The distinct ones, with the labels of the rows."""
    rows: int
    home: Home
    inverse: list[Array]
    """On a GPU, once `expand` has needed it."""


class Grouping(NamedTuple):
    tensors: tuple[Array, ...]
    """For PyTorch's operators, if the keys were tensors.

    They are the groups' offsets, a number for each row whose meaning is the site's, and the distinct keys.
    """
    held: Held | None = None
    """None if an operator made the tensors."""


def group_rows(keys: Keys) -> Grouping:
    source = read_keys(keys)
    library = source.library
    grouped = library.site().group_by(source.columns)
    distinct = Operand("keys", grouped.keys(), source.forms, source.is_tuple, source.labels)
    held = Held(grouped, distinct, source.rows, Home(library), [])
    if not isinstance(library, TorchArrays) or any(form.library is not library for form in source.forms):
        return Grouping((), held)
    (offsets, numbers), plain = grouped.parts(), library.plain
    keys = map(library.write, distinct.columns, distinct.forms)
    return Grouping((library.write(offsets, plain), library.write(numbers, plain), *keys), held)


def _held(groups: Grouping) -> Held:
    if groups.held is not None:
        return groups.held
    parts = [read(part, "groups") for part in groups.tensors]
    home = Home(parts[0].library)
    if home.stream is not None:
        for part in groups.tensors:
            part.record_stream(home.stream)
    grouped = _core.Grouped.of_parts([part.columns[0] for part in parts])
    return Held(grouped, parts[2], parts[1].rows, home, [])


def _values(held: Held, values: Array, name: str = "values", *, keep_codes: bool = False) -> Operand:
    operand = read(values, name, keep_codes=keep_codes).beside(held.keys)
    if operand.rows != held.rows:
        raise InvalidArgument(f"{name} has {operand.rows} rows but there are {held.rows} rows of keys")
    return operand if operand.labels is None else operand.labelled_like(held.keys)


def describe_groups(groups: Grouping, fact: str) -> Array:
    held = _held(groups)
    with held.home as site:
        return held.keys.library.wrap(held.grouped.describe(site, _core.Fact[fact]))


def reduce_groups(groups: Grouping, values: Array, op: Operation, dtype: Any) -> Array:
    held = _held(groups)
    amounts = _values(held, values, keep_codes=True)
    how = amounts.ready_for(aggregate(op))
    with held.home as site:
        results = by_columns(
            amounts.columns[0], lambda own: held.grouped.reduce(site, own, how.code, type_name(dtype))
        )
        return amounts.result(results, how)


def expand_groups(groups: Grouping, values: Array) -> Array:
    held = _held(groups)
    entries = read(values, "values", keep_codes=True).beside(held.keys)
    library, home = entries.library, held.home
    if entries.rows != held.keys.rows:
        raise InvalidArgument(f"values has {entries.rows} rows but there are {held.keys.rows} groups")
    with home as site:
        if library.device == ON_HOST or groups.held is None or values.nbytes >= 32 * entries.rows:
            return entries.forms[0].restore(held.grouped.expand(site, entries.columns[0]))
        # On a GPU, narrow rows are fetched by a kept inverse, since scattered writes cost five times as much.
        inverse = held.inverse[0] if held.inverse else describe_groups(groups, "inverse")
        # What another stream allocated is not safe to keep, and a graph has not computed it yet.
        if not held.inverse and library.stream() == home.stream and not library.is_capturing():
            held.inverse.append(inverse)
        return library.take(values if values.ndim else values.reshape(1), inverse)


def quantile_in_groups(groups: Grouping, values: Array, q: float | Sequence[float]) -> Array:
    held = _held(groups)
    amounts = _values(held, values).of_numbers()
    library, form = amounts.library, amounts.forms[0]
    shares = np.asarray(q)
    if shares.dtype.kind not in "iuf" or shares.ndim > 1 or not shares.size:
        raise UnsupportedType("q: it must be a number, or a sequence of them")
    if not ((shares >= 0) & (shares <= 1)).all():
        raise InvalidArgument(f"q: it must be from 0 to 1, not {q}")
    median = _core.Op.median
    with held.home as site:
        results = [
            by_columns(
                amounts.columns[0], lambda own: held.grouped.reduce(site, own, median, None, float(share))
            )
            for share in shares.flat
        ]
    if shares.ndim == 0:
        return form.derive(results[0])
    form = Form(NUMPY if library.has_tables else library, form.row_shape)
    return form.library.module.stack([form.restore(each) for each in results])


def rank_in_groups(groups: Grouping, by: Array, descending: bool) -> Array:
    held = _held(groups)
    column, library = None, held.keys.library
    if by is not None:
        order = _values(held, by, "by", keep_codes=True).flat()
        column, _ = in_key_order(order.columns[0], order.forms[0])
        # A missing value has no rank, which only its own library may be able to say.
        library = order.library if order.library.has_tables else library
    with held.home as site:
        return library.wrap(held.grouped.rank(site, column, bool(descending)))


def cumsum_in_groups(groups: Grouping, values: Array, dtype: Any) -> Array:
    held = _held(groups)
    amounts = _values(held, values).of_numbers()
    with held.home as site:
        sums = by_columns(amounts.columns[0], lambda own: held.grouped.cumsum(site, own, type_name(dtype)))
        return amounts.forms[0].derive(sums)


def softmax_of(values: Array, exp: Callable[[Array], Array], for_each_row: Callable[..., Array]) -> Array:
    """`for_each_row(values, op, dtype)` gives each row the aggregate of its group."""
    powers = exp(values - for_each_row(values, "max", None))
    return powers / for_each_row(powers, "sum", powers.dtype)


def softmax_in_groups(groups: Grouping, values: Array) -> Array:
    amounts = _values(_held(groups), values).of_numbers()
    column, form, library = amounts.columns[0], amounts.forms[0], amounts.library
    missing = missing_of(column) if library.has_tables else None
    if library.has_tables or library is NUMPY:
        library, values = NUMPY, NUMPY.write(column.with_validity(None), Form(NUMPY, form.row_shape))
    result_type = values.dtype if column.type[0] == "f" or column.type == "bf16" else "float64"
    wide = library.astype(values, "float32" if column.type in ("f16", "bf16") else result_type)
    if missing is not None:
        wide = np.where(missing.reshape(wide.shape), -np.inf, wide)
    with np.errstate(invalid="ignore"):
        shares = softmax_of(
            wide, library.module.exp, lambda *fold: expand_groups(groups, reduce_groups(groups, *fold))
        )
    shares = library.astype(shares, result_type)
    return form.derive(with_missing(column_of(shares), missing)) if amounts.library.has_tables else shares
