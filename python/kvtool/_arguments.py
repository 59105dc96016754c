"""From the arguments of a call to columns, with errors that name the argument."""

from __future__ import annotations

import contextlib
import functools
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from . import _core
from ._aggregates import Aggregate, aggregate
from ._arrow_arrays import ArrowArrays, is_arrow
from ._categories import decoded, in_codes_of
from ._errors import Error, InvalidArgument, TracedByJax, UnsupportedType
from ._frameworks import CupyArrays, JaxArrays, TorchArrays
from ._library import (
    NUMPY_NAMES,
    ON_HOST,
    Array,
    Field,
    Form,
    Lent,
    Library,
    in_key_order,
    mapped,
    missing_of,
)
from ._numpy_arrays import NUMPY, UNTYPED, number_as
from ._pandas_arrays import PandasArrays

Keys: TypeAlias = Any
"""A 1-D array, an array whose rows are the keys, a tuple of columns, a table, or strings."""

Join: TypeAlias = Literal["outer", "inner", "left"]

_TYPE_NAMES = {theirs: ours for ours, theirs in NUMPY_NAMES.items()}

_torch_on = functools.cache(TorchArrays)
_cupy_on = functools.cache(CupyArrays)
_jax_on = functools.cache(JaxArrays)
_pandas = functools.cache(PandasArrays)
_arrow_from = functools.cache(ArrowArrays)


def _jax_of(array: Array) -> Library:
    if any(base.__name__ == "Tracer" for base in type(array).__mro__):
        raise TracedByJax("it is being traced by JAX, which only a call that is given size= can be")
    device, *others = array.devices()
    if others:
        raise UnsupportedType("it is sharded over several devices; gather it on one")
    return _jax_on(device)


@functools.cache
def _finder(array_type: type) -> Callable[[Array], Library]:
    if array_type is Lent:
        return operator.attrgetter("library")
    packages = [base.__module__.partition(".")[0] for base in array_type.__mro__]
    if "torch" in packages and hasattr(array_type, "data_ptr"):
        on_cpu = _torch_on(sys.modules["torch"].device("cpu"))
        return lambda array: on_cpu if array.is_cpu else _torch_on(array.device)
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

    __slots__ = ("columns", "forms", "is_tuple", "labels", "library", "name")

    def __init__(
        self, name: str, columns: list[_core.Column], forms: list[Form], is_tuple: bool, labels: Any = None
    ) -> None:
        self.name = name
        self.columns = columns
        self.forms = forms
        self.is_tuple = is_tuple
        self.labels = labels
        self.library = forms[0].library

    @property
    def rows(self) -> int:
        return self.columns[0].rows

    @property
    def is_untyped(self) -> bool:
        return all(form is UNTYPED for form in self.forms)

    def restore(self, columns: Sequence[_core.Column]) -> Any:
        if self.is_tuple:
            return tuple(form.restore(column) for form, column in zip(self.forms, columns, strict=True))
        return self.forms[0].restore(columns[0])

    def holding(self, columns: list[_core.Column]) -> Operand:
        return Operand(self.name, columns, self.forms, self.is_tuple)

    def with_field(self, i: int, field: Field) -> Operand:
        changed = Operand(self.name, [*self.columns], [*self.forms], self.is_tuple, self.labels)
        changed.columns[i], changed.forms[i] = field
        return changed

    def typed_like(self, other: Operand) -> Operand:
        """An empty list has no type of its own, and takes the other's."""
        if self.rows or not self.is_untyped:
            return self
        self.beside(other)
        return Operand(self.name, [part.slice(0, 0) for part in other.columns], other.forms, other.is_tuple)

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
        if self.columns[0].rows != other.columns[0].rows:
            raise InvalidArgument(f"{self.name} has {self.rows} rows but {other.name} has {other.rows}")
        return (self if self.labels is None else self.labelled_like(other)).beside(other)

    def labelled_like(self, other: Operand) -> Operand:
        require_same_labels(self.labels, other.labels, self.name, other.name)
        return self

    def of_numbers(self) -> Operand:
        if self.forms[0].meaning:
            raise UnsupportedType(f"{self.name}: it must hold numbers, not {self.forms[0].meaning}")
        return self

    def flat(self) -> Operand:
        if self.forms[0].row_shape:
            raise InvalidArgument(f"{self.name}: it must have one dimension")
        return self

    def ready_for(self, how: Aggregate) -> Aggregate:
        """Changes these values into what `how` takes, and gives the aggregate to fold them by."""
        form = self.forms[0]
        if form.meaning and how.gives not in ("value", "integer"):
            self.columns[0], self.forms[0] = decoded(self.columns[0], form)
            self.of_numbers()
        elif form.meaning and how.opposite and form.holds_numpy_times:
            # NaT must win as NaN does. It is the least integer, and negating leaves it so.
            self.columns[0] = mapped(self.columns[0], np.negative)
            return aggregate(how.opposite)._replace(is_negated=True)
        return how

    def result(self, column: _core.Column, how: Aggregate) -> Array:
        """The array for what the aggregate that `ready_for` gave has made of these values."""
        if how.gives != "value":
            return self.forms[0].derive(column)
        return self.forms[0].restore(mapped(column, np.negative) if how.is_negated else column)


def _in_common_codes(ours: Field, theirs: Field, only_matches: bool) -> tuple[Field, Field]:
    if ours[1].categories is not None:
        if (codes := in_codes_of(ours, theirs, may_lack=only_matches)) is not None:
            return ours, (codes, ours[1])
    return decoded_keys(*ours), decoded_keys(*theirs)


def decoded_keys(column: _core.Column, form: Form) -> Field:
    return (column, form) if form.categories is None else in_key_order(*decoded(column, form))


def alike(
    a: Operand, b: Operand, *, same_types: bool = False, only_matches: bool = False
) -> tuple[Operand, Operand]:
    """Two sets of keys that one call compares. If it `only_matches` them, it gives back none of b's."""
    if not (a.rows and b.rows):
        a = a.typed_like(b)
        b = b.typed_like(a)
    b.beside(a)
    if len(a.forms) != len(b.forms) or a.forms[0].row_shape != b.forms[0].row_shape:
        raise InvalidArgument(f"{b.name} and {a.name} must have rows of one shape")
    for i, ours in enumerate(a.forms):
        if ours.categories is not b.forms[i].categories:
            first, second = _in_common_codes((a.columns[i], ours), (b.columns[i], b.forms[i]), only_matches)
            a, b = a.with_field(i, first), b.with_field(i, second)
        our_meaning, their_meaning = a.forms[i].meaning, b.forms[i].meaning
        our_type, their_type = a.columns[i].type, b.columns[i].type
        # Only the CPU compares numbers of two types.
        if our_meaning != their_meaning or (
            our_type != their_type and (same_types or a.library.device != ON_HOST)
        ):
            raise UnsupportedType(
                f"{b.name} holds {their_meaning or their_type} but {a.name} holds "
                f"{our_meaning or our_type}; give both one type"
            )
    return a, b


def read(array: Array, name: str, *, keep_codes: bool = False) -> Operand:
    try:
        library = _finder(type(array))(array)  # type: ignore[arg-type]
        column, form = library.read(array)
        if not library.has_tables:
            return Operand(name, [column], [form], False)
        if not keep_codes:
            column, form = decoded(column, form)
    except Error as problem:
        raise named(name, problem) from problem.__cause__
    return Operand(name, [column], [form], False, library.labels(array))


def read_columns(keys: Keys, name: str) -> Operand:
    """Takes a tuple or a table too. Categories stay codes."""
    if isinstance(keys, tuple):
        parts = [read(part, f"{name}[{i}]", keep_codes=True).flat() for i, part in enumerate(keys)]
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


def read_default(default: object, values: Operand) -> _core.Column | None:
    """One element in host memory with the type of `values`, or None for zero."""
    if type(default) is int and default == 0:
        return None
    column, form = values.columns[0], values.forms[0]
    if not form.meaning:
        return number_as(default, column.type)
    try:
        is_string = form.meaning in ("text", "bytes")
        array = [default] if is_string else form.library.array_of(default, form.restore(column.slice(0, 0)))
    except (TypeError, ValueError, OverflowError) as problem:
        raise UnsupportedType(f"default: {problem}") from None
    element = read(array, "default")
    if (
        element.forms[0].meaning != form.meaning
        or element.rows != 1
        or missing_of(element.columns[0]) is not None
    ):
        raise UnsupportedType(f"default: it must be one element of {form.meaning}")
    return element.columns[0]


def type_name(dtype: Any) -> str | None:
    """Ours for a type of NumPy, PyTorch, CuPy or JAX, or for its name."""
    if dtype is None:
        return None
    name = str(dtype).removeprefix("torch.") if type(dtype).__module__ == "torch" else ""
    with contextlib.suppress(TypeError, ValueError):
        name = name or (dtype if isinstance(dtype, str) and dtype in _TYPE_NAMES else np.dtype(dtype).name)
    if name not in _TYPE_NAMES:
        raise UnsupportedType("dtype: it must be a type of integers or floats, such as float32")
    return _TYPE_NAMES[name]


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
