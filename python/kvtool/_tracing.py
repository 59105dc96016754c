"""When a call has to go through PyTorch's operators."""

from __future__ import annotations

import sys

from ._library import Array


def is_traced(keys: Array, *values: Array) -> bool:
    """True while torch.compile traces the call, or if the values need a gradient."""
    torch = sys.modules.get("torch")
    if torch is None:
        return False
    if torch.compiler.is_compiling():
        return isinstance(keys[0] if isinstance(keys, tuple) else keys, torch.Tensor)
    for array in values:
        if (
            array is not None
            and isinstance(array, torch.Tensor)
            and array.requires_grad
            and torch.is_grad_enabled()
        ):
            return True
    return False
