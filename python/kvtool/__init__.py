"""Exact, ordered key-value analytics without hash tables, on the GPU or the CPU.

Arrays come from NumPy, PyTorch, CuPy, JAX, Arrow, Polars or pandas, and results have their library and
device. `kvtool.numpy` has drop-ins for NumPy's functions, `kvtool.torch` PyTorch's operators, and
`kvtool.dask` calls for Dask's collections.
"""

from . import _calls
from . import numpy as numpy
from ._accumulator import Accumulator
from ._arrow_arrays import ArrowArray
from ._core import built_with_cuda
from ._core import version as _version
from ._errors import (
    DeviceError,
    Error,
    InvalidArgument,
    IoError,
    KeyOutOfRange,
    NegativeCount,
    OutOfMemory,
    Overflow,
    TooManyBins,
    UnsupportedType,
)
from ._group_by import GroupBy, group_by
from ._results import Histogram, Lookup, Padded, Pairs, Table, Unique
from ._sorted_map import SortedMap
from ._tracing import traceable as _traceable

__version__ = _version

binned_histogram = _traceable(_calls.binned_histogram)
dense_histogram = _traceable(_calls.dense_histogram)
dense_reduce = _traceable(_calls.dense_reduce)
diff = _traceable(_calls.diff)
expand = _traceable(_calls.expand)
histogram = _traceable(_calls.histogram)
isin = _traceable(_calls.isin)
join = _traceable(_calls.join)
lookup = _traceable(_calls.lookup)
reduce = _traceable(_calls.reduce)
top = _traceable(_calls.top)
unique = _traceable(_calls.unique)

__all__ = [
    "Accumulator",
    "ArrowArray",
    "DeviceError",
    "Error",
    "GroupBy",
    "Histogram",
    "InvalidArgument",
    "IoError",
    "KeyOutOfRange",
    "Lookup",
    "NegativeCount",
    "OutOfMemory",
    "Overflow",
    "Padded",
    "Pairs",
    "SortedMap",
    "Table",
    "TooManyBins",
    "Unique",
    "UnsupportedType",
    "binned_histogram",
    "built_with_cuda",
    "dense_histogram",
    "dense_reduce",
    "diff",
    "expand",
    "group_by",
    "histogram",
    "isin",
    "join",
    "lookup",
    "reduce",
    "top",
    "unique",
]
