"""Results of a fixed size. A GPU writes them so itself, and the CPU's are cut or padded."""

from __future__ import annotations

from typing import TypeVar

import numpy as np

from . import _core
from ._frameworks import JaxArrays
from ._library import ON_HOST, Library
from ._results import Checked, with_status

_Result = TypeVar("_Result", bound=Checked)


class Room:
    """The `size=` of one call."""

    __slots__ = ("_library", "_rows", "for_site", "site", "size")

    def __init__(self, library: Library, size: int | None) -> None:
        self._library = library
        self._rows = 0
        self.site = library.site()
        self.size = size
        # JAX lends no stream that a call could leave work on.
        is_enqueued = size is not None and library.device != ON_HOST and not isinstance(library, JaxArrays)
        self.for_site = size if is_enqueued else None

    def fit(self, column: _core.Column | None) -> _core.Column:
        assert column is not None
        if self.size == self.for_site:
            return column
        self._rows = column.rows
        return self.site.concatenate([column], self.size)

    def fit_all(self, columns: list[_core.Column]) -> list[_core.Column]:
        return columns if self.size == self.for_site else [self.fit(column) for column in columns]

    def finish(self, result: _Result, outcome: _core.Outcome) -> _Result:
        if self.size is None:
            return result
        status = outcome.status
        words = (
            self._library.from_numpy(np.array([self._rows])) if status is None else self._library.wrap(status)
        )
        return with_status(result, words, self.size)
