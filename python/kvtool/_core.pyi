import enum
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

version: str
status_words: int

class Op(enum.Enum):
    sum = 0
    min = 1
    max = 2
    mean = 3
    count = 4
    first = 5
    last = 6
    stddev = 7
    median = 8
    distinct = 9
    argmin = 10
    argmax = 11

class Join(enum.Enum):
    outer = 0
    inner = 1
    left = 2

class Fact(enum.Enum):
    counts = 0
    inverse = 1
    first_rows = 2
    offsets = 3
    order = 4

class Column:
    type: str
    rows: int
    width: int
    device: int
    allocated: Any
    @staticmethod
    def from_dlpack(source: object, as_type: str | None = None) -> Column: ...
    @staticmethod
    def from_strings(strings: list[Any], is_text: bool, /) -> Column: ...
    def slice(self, first: int, size: int, /) -> Column: ...
    def missing(self) -> Column | None: ...
    def with_validity(self, bits: Column | None, /) -> Column: ...
    def take(self, codes: Column, /) -> Column: ...
    def to_strings(self, is_text: bool, /) -> list[Any]: ...
    def to_dlpack(self) -> object: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...

class Outcome:
    keys: list[Column]
    values: Column | None
    inverse: Column | None
    first_rows: Column | None
    found: Column | None
    status: Column | None

class Grouped:
    def parts(self) -> list[Column]: ...
    def keys(self) -> list[Column]: ...
    def describe(self, site: Site, fact: Fact, /) -> Column: ...
    def reduce(self, site: Site, values: Column, op: Op, dtype: str | None = None, /) -> Column: ...
    def quantile(self, site: Site, values: Column, q: float, /) -> Column: ...
    def rank(self, site: Site, by: Column | None, descending: bool, /) -> Column: ...
    def cumsum(self, site: Site, values: Column, dtype: str | None = None, /) -> Column: ...
    def expand(self, site: Site, of_groups: Column, /) -> Column: ...

class Site:
    def unique(
        self,
        keys: Sequence[Column],
        counts: bool,
        inverse: bool,
        first_rows: bool,
        size: int | None,
        first_seen: bool = False,
        /,
    ) -> Outcome: ...
    def group_by(self, keys: Sequence[Column], /) -> Grouped: ...
    def regroup(self, parts: Sequence[Column], /) -> Grouped: ...
    def top(self, keys: Sequence[Column], wanted: int, /) -> Outcome: ...
    def reduce(
        self, keys: Sequence[Column], values: Column, op: Op, size: int | None, dtype: str | None = None, /
    ) -> Outcome: ...
    def diff(
        self,
        a_keys: Sequence[Column],
        a_values: Column,
        b_keys: Sequence[Column],
        b_values: Column,
        join: Join,
        size: int | None,
        /,
    ) -> Outcome: ...
    def expand(self, values: Column, counts: Column, size: int | None, /) -> Outcome: ...
    def search(
        self,
        keys: Sequence[Column],
        values: Column | None,
        queries: Sequence[Column],
        size: int | None,
        default: Column | None = None,
        is_sorted: bool = False,
        /,
    ) -> Outcome: ...
    def join(
        self, left: Sequence[Column], right: Sequence[Column], how: Join, size: int | None, /
    ) -> Outcome: ...
    def dense_reduce(
        self,
        keys: Column,
        values: Column | None,
        op: Op,
        min_bits: int,
        min_is_negative: bool,
        bins: int | None,
        drop_outside: bool,
        size: int | None,
        dtype: str | None = None,
        /,
    ) -> Outcome: ...
    def binned_histogram(
        self,
        values: Column,
        weights: Column | None,
        low: float,
        high: float,
        bins: int,
        drop_outside: bool,
        dtype: str | None,
        /,
    ) -> Column: ...
    def concatenate(self, parts: Sequence[Column], size: int | None, /) -> Column: ...
    def check(self, status: Column, /) -> None: ...

ArrowField: TypeAlias = tuple[str, Column, tuple[Column, bool] | None]

class ArrowStream:
    def __init__(self, capsule: object, /) -> None: ...
    def empty(self, names: Sequence[str] | None) -> list[ArrowField]: ...
    def next(self, names: Sequence[str] | None) -> list[ArrowField] | None: ...

class Accumulator:
    def __init__(
        self, op: Op, memory_limit: int | None, temp_directory: str, dtype: str | None, /
    ) -> None: ...
    def add(self, keys: Column, values: Column | None, /) -> None: ...
    def merge(self, other: Accumulator, /) -> None: ...
    def finish(self) -> tuple[Column, Column]: ...
    def finish_into(self, consume: Callable[[Column, Column], object], /) -> None: ...
    def save(self) -> tuple[Column, Column]: ...
    def restore(self, keys: Column, states: Column, value_type: str, /) -> None: ...

def built_with_cuda() -> bool: ...
def cpu_site() -> Site: ...
def gpu_site(device: int, stream: int, allocate: Callable[[int, str], tuple[Any, int]] | None, /) -> Site: ...
def read_arrow(schema: object, array: object, /) -> list[ArrowField]: ...
def export_arrow(column: Column, format: str, /) -> tuple[object, object]: ...
def run_command(words: Sequence[bytes], /) -> int: ...
def parse_quantity(text: str, /) -> int | None: ...
def pack_keys(parts: Sequence[Column], /) -> Column: ...
def unpack_keys(packed: Column, types: Sequence[str], has_flags: bool, /) -> list[Column]: ...
