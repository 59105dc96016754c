"""From the arguments of a call to columns, with errors that name the argument."""

from __future__ import annotations

import enum
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from . import _core
from ._arrow_arrays import ArrowArrays, is_arrow
from ._errors import Error, InvalidArgument, UnsupportedType
from ._frameworks import CupyArrays, JaxArrays, TorchArrays
from ._library import ON_HOST, Array, Form, Library
from ._numpy_arrays import NUMPY, in_key_order

Keys: TypeAlias = Any
"""A 1-D array, an array whose rows are the keys, a tuple of columns, an Arrow table, or strings."""

Operation: TypeAlias = Literal[
    "sum", "min", "max", "mean", "count", "first", "last", "stddev", "median", "distinct"
]
Join: TypeAlias = Literal["outer", "inner", "left"]

_Choice = TypeVar("_Choice", bound=enum.Enum)

_torch_on = functools.cache(TorchArrays)
_cupy_on = functools.cache(CupyArrays)
_jax_on = functools.cache(JaxArrays)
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
    # pandas would export each NaN as a null.
    if is_arrow(array_type) and "pandas" not in packages:
        return lambda array: _arrow_from(packages[0])
    return lambda array: NUMPY


def named(name: str, problem: Error) -> Error:
    return type(problem)(f"{name}: {problem}")


def library_of(array: Array, name: str) -> Library:
    try:
        return _finder(type(array))(array)  # type: ignore[arg-type]
    except Error as problem:
        raise named(name, problem) from None


class Operand:
    """One argument: its columns, and the way back to arrays like it."""

    __slots__ = ("columns", "forms", "is_tuple", "name")

    def __init__(self, name: str, columns: list[_core.Column], forms: list[Form], is_tuple: bool) -> None:
        self.name = name
        self.columns = columns
        self.forms = forms
        self.is_tuple = is_tuple

    @property
    def library(self) -> Library:
        return self.forms[0].library

    @property
    def rows(self) -> int:
        return self.columns[0].rows

    @property
    def is_one_column(self) -> bool:
        return len(self.columns) == 1 and self.columns[0].width == 1

    def restore(self, columns: Sequence[_core.Column]) -> Any:
        if self.is_tuple:
            return tuple(form.restore(column) for form, column in zip(self.forms, columns, strict=True))
        return self.forms[0].restore(columns[0])

    def holding(self, columns: list[_core.Column]) -> Operand:
        return Operand(self.name, columns, self.forms, self.is_tuple)

    def beside(self, other: Operand) -> Operand:
        """Requires that one call can take both."""
        ours, theirs = self.library, other.library
        if ours is not theirs and not ours.device == theirs.device == ON_HOST:
            raise InvalidArgument(
                f"{self.name} is from {ours.place()} but {other.name} from {theirs.place()}; move one of them"
            )
        return self

    def along(self, other: Operand) -> Operand:
        """Requires that, and a row for each of the other's."""
        if self.rows != other.rows:
            raise InvalidArgument(f"{self.name} has {self.rows} rows but {other.name} has {other.rows}")
        return self.beside(other)

    def comparable_to(self, other: Operand, *, same_types: bool = False) -> Operand:
        """Only the CPU compares numbers of two types."""
        self.beside(other)
        if [form.row_shape for form in self.forms] != [form.row_shape for form in other.forms]:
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


def read(array: Array, name: str) -> Operand:
    try:
        column, form = _finder(type(array))(array).read(array)  # type: ignore[arg-type]
    except Error as problem:
        raise named(name, problem) from problem.__cause__
    return Operand(name, [column], [form], False)


def read_columns(keys: Keys, name: str) -> Operand:
    """Takes a tuple or a table too."""
    if isinstance(keys, tuple):
        parts = [read(part, f"{name}[{i}]").flat() for i, part in enumerate(keys)]
        if any(np.isscalar(part) for part in keys):
            raise UnsupportedType(f"{name}: a tuple holds the columns of a key; give one column as a list")
        fields = [(part.along(parts[0]).columns[0], part.forms[0]) for part in parts]
    elif isinstance(library := library_of(keys, name), ArrowArrays):
        try:
            fields = library.read_columns(keys)
        except Error as problem:
            raise named(name, problem) from None
    else:
        return read(keys, name)
    if not fields:
        raise InvalidArgument(f"{name}: it must have at least one column")
    is_tuple = isinstance(keys, tuple) or len(fields) > 1
    return Operand(name, [column for column, _ in fields], [form for _, form in fields], is_tuple)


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


def optional_size(size: object, name: str = "size") -> int | None:
    return None if size is None else whole_number(size, name)


def choice(choices: type[_Choice], word: str, name: str) -> _Choice:
    try:
        return choices[word]
    except (KeyError, TypeError):
        raise InvalidArgument(
            f"{name}: it must be one of {', '.join(choices.__members__)}, not {word!r}"
        ) from None


def reduced(values: Operand, op: _core.Op) -> Callable[[_core.Column], Array]:
    """Checks that `op` takes these values, and gives the way from its result to an array."""
    form = values.forms[0]
    is_time = form.meaning not in ("", "text", "bytes")
    if op in (_core.Op.first, _core.Op.last):
        return (values if is_time else values.of_numbers()).forms[0].restore
    if not (is_time and op in (_core.Op.count, _core.Op.distinct)):
        values.of_numbers()
    return form.derive
