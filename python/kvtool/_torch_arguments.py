"""From the arguments of a call to those of its operator. torch.compile traces this code."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ._arguments import Keys, library_of, named, type_name
from ._errors import Error, InvalidArgument, UnsupportedType
from ._frameworks import TorchArrays, with_memory
from ._grouping import Grouping
from ._library import NUMPY_NAMES, ON_HOST


@torch.compiler.disable  # type: ignore[misc]
def _converted(array: Any, name: str) -> Tensor:
    library = library_of(array, name)
    numbers = library.to_numpy(array) if library.device == ON_HOST else None
    if numbers is None or numbers.dtype.kind not in "biuf":
        raise UnsupportedType(f"{name}: it must be a tensor, since this call is traced or needs a gradient")
    return torch.tensor(numbers, device="cpu")


def as_tensor(array: object, name: str) -> Tensor:
    tensor = array if isinstance(array, Tensor) else _converted(array, name)
    if type(tensor).__name__ not in ("Tensor", "Parameter", "FakeTensor", "FunctionalTensor"):
        try:
            tensor = with_memory(tensor)
        except Error as problem:
            raise named(name, problem) from None
    return tensor if tensor.ndim else tensor.reshape(1)


def listed(keys: Keys, name: str) -> list[Tensor]:
    if not isinstance(keys, Grouping):
        return [as_tensor(part, name) for part in (keys if isinstance(keys, tuple) else (keys,))]
    if keys.held is None or len(keys.tensors) > 0:
        return list(keys.tensors)
    # Keys that were no tensors are on the CPU, and the groups' numbers stand in for them.
    if keys.held.keys.library.device != ON_HOST:
        raise InvalidArgument(f"values is a tensor but keys is from {keys.held.keys.library.place()}")
    parts = [TorchArrays(torch.device("cpu")).wrap(part) for part in keys.held.grouped.parts()]
    return [*parts, torch.arange(keys.held.keys.rows, device="cpu")]


def _dtype(dtype: Any, name: str) -> torch.dtype | None:
    if dtype is None or isinstance(dtype, torch.dtype):
        return dtype
    return getattr(torch, NUMPY_NAMES[type_name(dtype) or ""])


def _number(number: object, name: str) -> object:
    if isinstance(number, Tensor):
        raise UnsupportedType(f"{name}: in a call that is traced or needs a gradient it must be a number")
    return number


CONVERSIONS: dict[str, Callable[[Any, str], Any]] = {
    "Tensor": as_tensor,
    "List[Tensor]": listed,
    "Optional[Tensor]": lambda array, name: None if array is None else as_tensor(array, name),
    "Optional[ScalarType]": _dtype,
    "number": _number,
    "bool": lambda flag, name: bool(flag),
}
"""By the type in a schema. Other arguments pass as they are."""
