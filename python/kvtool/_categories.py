"""Columns of codes into a list of categories. Calls compare the codes, so those are put in key order."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from . import _core
from ._library import (
    CPU,
    Array,
    Categories,
    Field,
    Form,
    column_of,
    in_key_order,
    missing_of,
    numpy_of,
    with_missing,
)


def _codes_like(codes: _core.Column, numbers: Array, count: int) -> _core.Column:
    """In the type of `codes`, if that holds the numbers up to `count`."""
    dtype = numpy_of(codes).dtype
    return column_of(numbers.astype(dtype if count <= np.iinfo(dtype).max else np.int64))


def ranked(
    chunks: Sequence[tuple[_core.Column, _core.Column]], form: Form, is_ordered: bool
) -> tuple[_core.Column, Categories]:
    """One column from chunks of codes, each with entries of `form`, which may repeat or be missing."""
    entries = CPU.concatenate([each for _, each in chunks], None)
    ranks, places = map(numpy_of, CPU.unique([entries], False, True, True, None)[1])
    missing = missing_of(entries)
    if missing is not None:
        places = places[:-1]
    if is_ordered:
        ranks, places = np.append(places.argsort().argsort(), 0)[ranks], np.sort(places)
    categories = Categories(entries.take(column_of(places)), form, is_ordered, places)
    if len(chunks) == 1 and missing is None and np.array_equal(ranks, np.arange(len(ranks))):
        return chunks[0][0], categories
    table = with_missing(_codes_like(chunks[0][0], ranks, len(places)), missing)
    starts = np.cumsum([0, *(each.rows for _, each in chunks)]).tolist()
    parts = [table.slice(first, each.rows).take(codes) for first, (codes, each) in zip(starts, chunks)]
    return (parts[0] if len(parts) == 1 else CPU.concatenate(parts, None)), categories


def decoded(column: _core.Column, form: Form) -> Field:
    categories = form.categories
    return (column, form) if categories is None else (categories.entries.take(column), categories.form)


def in_codes_of(ours: Field, theirs: Field, *, may_lack: bool) -> _core.Column | None:
    """Their column in our codes, or None if it has an element that our categories lack.

    If they `may_lack` it, such an element gets a code that none of ours has.
    """
    (codes, form), (column, their_form) = ours, theirs
    assert form.categories is not None
    their_categories = their_form.categories
    if their_categories is not None:
        column, their_form = in_key_order(their_categories.entries, their_categories.form)
    entries, entry_form = in_key_order(form.categories.entries, form.categories.form)
    if entry_form.meaning != their_form.meaning or their_form.row_shape:
        return None
    count = entries.rows
    found = CPU.search([entries], column_of(np.arange(count)), [column], None, column_of(np.array([count])))
    numbers, missing = numpy_of(found[1][0]), missing_of(column)
    if not may_lack and np.count_nonzero(numbers == count) > (0 if missing is None else missing.sum()):
        return None
    table = with_missing(_codes_like(codes, numbers, count), missing)
    return table if their_categories is None else table.take(theirs[0])
