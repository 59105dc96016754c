"""From the arguments of a call to columns, with errors that name the argument."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from . import _core
from ._aggregates import Aggregate
from ._arrow_arrays import ArrowArrays, is_arrow
from ._errors import Error, InvalidArgument, UnsupportedType
from ._frameworks import CupyArrays, JaxArrays, TorchArrays
from ._library import ON_HOST, Array, Fit, Form, Library
from ._numpy_arrays import NUMPY, UNTYPED, in_key_order
from ._pandas_arrays import PandasArrays

Keys: TypeAlias = Any
"""A 1-D array, an array whose rows are the keys, a tuple of columns, a table, or strings."""

Join: TypeAlias = Literal["outer", "inner", "left"]

_torch_on = functools.cache(TorchArrays)
_cupy_on = functools.cache(CupyArrays)
_jax_on = functools.cache(JaxArrays)
_pandas = functools.cache(PandasArrays)
_arrow_from = functools.cache(ArrowArrays)


def _jax_of(array: Array) -> Library:
    if any(base.__name__ == "Tracer" for base in type(array).__mro__):
        raise UnsupportedType("it is being traced; call kvtool outside jax.jit, or through jax.pure_callback")
    device, *others = array.devices()
    if others:
        raise UnsupportedType("it is sharded over several devices; gather it on one")
    return _jax_on(device)


@functools.cache
def _finder(array_type: type) -> Callable[[Array], Library]:
    packages = [base.__module__.partition(".")[0] for base in array_type.__mro__]
    if "torch" in packages and hasattr(array_type, "data_ptr"):
        return lambda array: _torch_on(array.device)
    if "cupy" in packages and hasattr(array_type, "__dlpack__"):
        return lambda array: _cupy_on(array.device.id)
    if "jax" in packages or "jaxlib" in packages:
        return _jax_of
    if "pandas" in packages and hasattr(array_type, "ndim"):
        return lambda array: _pandas()
    if is_arrow(array_type):
        return lambda array: _arrow_from(packages[0])
    return lambda array: NUMPY


def named(name: str, problem: Error) -> Error:
    return type(problem)(f"{name}: {problem}")


def library_of(array: Array, name: str) -> Library:
    try:
        return _finder(type(array))(array)  # type: ignore[arg-type]
    except Error as problem:
        raise named(name, problem) from None


def require_same_labels(ours: Any, theirs: Any, our_name: str, their_name: str) -> None:
    if ours is not None and theirs is not None and not ours.equals(theirs):
        raise InvalidArgument(
            f"{our_name} and {their_name} have different indexes; "
            "reindex one of them, or pass its .array to pair their rows by position"
        )


class Operand:
    """One argument: its columns, and the way back to arrays like it. Pickled accumulators hold one."""

    __slots__ = ("columns", "forms", "is_tuple", "labels", "name")

    def __init__(
        self, name: str, columns: list[_core.Column], forms: list[Form], is_tuple: bool, labels: Any = None
    ) -> None:
        self.name = name
        self.columns = columns
        self.forms = forms
        self.is_tuple = is_tuple
        self.labels = labels

    @property
    def library(self) -> Library:
        return self.forms[0].library

    @property
    def rows(self) -> int:
        return self.columns[0].rows

    @property
    def is_one_column(self) -> bool:
        return len(self.columns) == 1 and self.columns[0].width == 1

    @property
    def is_untyped(self) -> bool:
        return all(form is UNTYPED for form in self.forms)

    def restore(self, columns: Sequence[_core.Column], fit: Fit | None = None) -> Any:
        if self.is_tuple:
            return tuple(form.restore(column, fit) for form, column in zip(self.forms, columns, strict=True))
        return self.forms[0].restore(columns[0], fit)

    def holding(self, columns: list[_core.Column]) -> Operand:
        return Operand(self.name, columns, self.forms, self.is_tuple)

    def typed_like(self, other: Operand) -> Operand:
        """An empty list has no type of its own, and takes the other's."""
        if self.rows or not self.is_untyped:
            return self
        self.beside(other)
        return Operand(self.name, [part.slice(0, 0) for part in other.columns], other.forms, other.is_tuple)

    def beside(self, other: Operand) -> Operand:
        """Requires that one call can take both."""
        ours, theirs = self.forms[0].library, other.forms[0].library
        if ours is not theirs and not ours.device == theirs.device == ON_HOST:
            raise InvalidArgument(
                f"{self.name} is from {ours.place()} but {other.name} from {theirs.place()}; move one of them"
            )
        return self

    def along(self, other: Operand) -> Operand:
        """Requires that, and a row for each of the other's."""
        if self.columns[0].rows != other.columns[0].rows:
            raise InvalidArgument(f"{self.name} has {self.rows} rows but {other.name} has {other.rows}")
        return (self if self.labels is None else self.labelled_like(other)).beside(other)

    def labelled_like(self, other: Operand) -> Operand:
        require_same_labels(self.labels, other.labels, self.name, other.name)
        return self

    def comparable_to(self, other: Operand, *, same_types: bool = False) -> Operand:
        """Only the CPU compares numbers of two types."""
        self.beside(other)
        if len(self.forms) != len(other.forms) or self.forms[0].row_shape != other.forms[0].row_shape:
            raise InvalidArgument(f"{self.name} and {other.name} must have rows of one shape")
        same_types = same_types or self.library.device != ON_HOST
        for i, (ours, theirs) in enumerate(zip(self.columns, other.columns, strict=True)):
            our_meaning, their_meaning = self.forms[i].meaning, other.forms[i].meaning
            if our_meaning != their_meaning or (same_types and ours.type != theirs.type):
                raise UnsupportedType(
                    f"{self.name} holds {our_meaning or ours.type} but {other.name} holds "
                    f"{their_meaning or theirs.type}; give both one type"
                )
        return self

    def of_numbers(self) -> Operand:
        if self.forms[0].meaning:
            raise UnsupportedType(f"{self.name}: it must hold numbers, not {self.forms[0].meaning}")
        return self

    def flat(self) -> Operand:
        if self.forms[0].row_shape:
            raise InvalidArgument(f"{self.name}: it must have one dimension")
        return self

    def reduced_by(self, op: Aggregate) -> Callable[[_core.Column], Array]:
        """Checks that `op` takes these values, and gives the way from its result to an array."""
        form = self.forms[0]
        if form.meaning in ("text", "bytes") or not (op.picks_by_place or op.gives == "integer"):
            self.of_numbers()
        return form.restore if op.picks_by_place else form.derive


def alike(a: Operand, b: Operand, *, same_types: bool = False) -> tuple[Operand, Operand]:
    """Two sets of keys that one call compares."""
    if not (a.rows and b.rows):
        a = a.typed_like(b)
        b = b.typed_like(a)
    return a, b.comparable_to(a, same_types=same_types)


def read(array: Array, name: str) -> Operand:
    try:
        library = _finder(type(array))(array)  # type: ignore[arg-type]
        column, form = library.read(array)
    except Error as problem:
        raise named(name, problem) from problem.__cause__
    return Operand(name, [column], [form], False, library.labels(array) if library.has_tables else None)


def read_columns(keys: Keys, name: str) -> Operand:
    """Takes a tuple or a table too."""
    if isinstance(keys, tuple):
        parts = [read(part, f"{name}[{i}]").flat() for i, part in enumerate(keys)]
        if any(np.isscalar(part) for part in keys):
            raise UnsupportedType(f"{name}: a tuple holds the columns of a key; give one column as a list")
        labelled = [part for part in parts if part.labels is not None]
        labels = labelled[0].labels if labelled else None
        for part in labelled[1:]:
            part.labelled_like(labelled[0])
        fields = [(part.along(parts[0]).columns[0], part.forms[0]) for part in parts]
    else:
        try:
            library = _finder(type(keys))(keys)  # type: ignore[arg-type]
            if not library.has_tables:
                column, form = library.read(keys)
                return Operand(name, [column], [form], False)
            fields, labels = library.read_columns(keys), library.labels(keys)
        except Error as problem:
            raise named(name, problem) from problem.__cause__
    if not fields:
        raise InvalidArgument(f"{name}: it must have at least one column")
    is_tuple = isinstance(keys, tuple) or len(fields) > 1
    return Operand(name, [column for column, _ in fields], [form for _, form in fields], is_tuple, labels)


def read_keys(keys: Keys, name: str = "keys") -> Operand:
    source = read_columns(keys, name)
    for i, form in enumerate(source.forms):
        if form.meaning:
            source.columns[i], source.forms[i] = in_key_order(source.columns[i], form)
    return source


def whole_number(value: object, name: str, least: int = 0, limit: int = 2**63) -> int:
    try:
        number = operator.index(value)  # type: ignore[arg-type]
    except TypeError as problem:
        raise UnsupportedType(f"{name}: {problem}") from None
    if not least <= number < limit:
        bound = "negative" if number < least == 0 else f"outside {least} to {limit - 1}"
        raise InvalidArgument(f"{name}: it must not be {bound}")
    return number


def join_kind(word: str, name: str) -> _core.Join:
    try:
        return _core.Join[word]
    except (KeyError, TypeError):
        raise InvalidArgument(
            f"{name}: it must be one of {', '.join(_core.Join.__members__)}, not {word!r}"
        ) from None
