"""Exact, ordered key-value analytics without hash tables, on the GPU or the CPU.

Arrays come from NumPy, PyTorch, CuPy, JAX or Arrow, and results have their library and device.
`kvtool.numpy` has drop-ins for NumPy's functions, and `kvtool.torch` PyTorch's operators.
"""

from . import numpy as numpy
from ._accumulator import Accumulator
from ._arrow_arrays import ArrowArray
from ._calls import binned_histogram, dense_histogram, diff, expand, histogram, lookup, reduce, top, unique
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
from ._results import Histogram, Lookup, Padded, Table, Unique
from ._sorted_map import SortedMap

__version__ = _version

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
    "SortedMap",
    "Table",
    "TooManyBins",
    "Unique",
    "UnsupportedType",
    "binned_histogram",
    "built_with_cuda",
    "dense_histogram",
    "diff",
    "expand",
    "group_by",
    "histogram",
    "lookup",
    "reduce",
    "top",
    "unique",
]
