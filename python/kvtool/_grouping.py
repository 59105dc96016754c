"""The calls on rows that were grouped once, for arrays as they lie in memory."""

from __future__ import annotations

from typing import NamedTuple

from . import _core
from ._aggregates import Operation, aggregate
from ._arguments import Keys, Operand, read, read_keys
from ._errors import InvalidArgument
from ._frameworks import TorchArrays
from ._library import ON_HOST, Array, Home


class Held(NamedTuple):
    grouped: _core.Grouped
    keys: Operand
    """The distinct ones, with the labels of the rows."""
    parts: list[_core.Column]
    """The groups' offsets, and a number for each row whose meaning is the site's."""
    home: Home


class Grouping(NamedTuple):
    tensors: tuple[Array, ...]
    """For PyTorch's operators, if the keys were tensors: the two parts, and then the distinct keys."""
    held: Held | None = None
    """None if an operator made the tensors."""


def group_rows(keys: Keys) -> Grouping:
    source = read_keys(keys)
    library = source.library
    site = library.site()
    grouped = site.group_by(source.columns)
    parts = [grouped.describe(site, fact) for fact in (_core.Fact.offsets, _core.Fact.inverse)]
    distinct = Operand("keys", grouped.keys(site), source.forms, source.is_tuple, source.labels)
    held = Held(grouped, distinct, parts, Home(library))
    if not isinstance(library, TorchArrays):
        return Grouping((), held)
    columns = map(library.write, distinct.columns, distinct.forms)
    return Grouping((*map(library.wrap, parts), *columns), held)


def _held(groups: Grouping) -> Held:
    if groups.held is not None:
        return groups.held
    keys = [read(part, "keys") for part in groups.tensors[2:]]
    distinct = Operand("keys", [part.columns[0] for part in keys], [part.forms[0] for part in keys], True)
    parts = [read(part, "groups").columns[0] for part in groups.tensors[:2]]
    home = Home(distinct.library)
    if home.stream is not None:
        for part in groups.tensors:
            part.record_stream(home.stream)
    return Held(distinct.library.site().group_by(parts[1:]), distinct, parts, home)


def _values(held: Held, values: Array, name: str, *, of_groups: bool = False) -> Operand:
    operand = read(values, name).beside(held.keys)
    rows, of = (held.keys.rows, "groups") if of_groups else (held.parts[1].rows, "rows of keys")
    if operand.rows != rows:
        raise InvalidArgument(f"{name} has {operand.rows} rows but there are {rows} {of}")
    return operand if of_groups or operand.labels is None else operand.labelled_like(held.keys)


def describe_groups(groups: Grouping, fact: str) -> Array:
    held = _held(groups)
    with held.home as site:
        if fact == "keys":
            return held.keys.restore([site.concatenate([part], None) for part in held.keys.columns])
        return held.keys.library.wrap(held.grouped.describe(site, _core.Fact[fact]))


def reduce_groups(groups: Grouping, values: Array, op: Operation) -> Array:
    held, how = _held(groups), aggregate(op)
    amounts = _values(held, values, "values")
    to_array = amounts.reduced_by(how)
    with held.home as site:
        return to_array(held.grouped.reduce(site, amounts.columns[0], how.code))


def expand_groups(groups: Grouping, values: Array) -> Array:
    held = _held(groups)
    entries = _values(held, values, "values", of_groups=True)
    if entries.library.device == ON_HOST:
        return entries.restore([held.grouped.expand(entries.columns[0])])
    return entries.library.take(
        values if values.ndim else values.reshape(1), describe_groups(groups, "inverse")
    )
