"""The way from a call to PyTorch's operators or JAX's callbacks, for arrays that are traced."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from ._errors import TracedByJax, UnsupportedType

Call = TypeVar("Call", bound=Callable[..., Any])


def is_watched(torch: Any) -> bool:
    """Whether a tracer, a transform or forward differentiation may have to see each operator."""
    state = torch._C
    return bool(
        state._len_torch_dispatch_stack()
        or state._are_functorch_transforms_active()
        or state._is_tracing()
        or torch.autograd.forward_ad._current_level >= 0
        or (
            state._is_torch_function_mode_enabled()
            and state._dispatch_tls_is_dispatch_key_included(state.DispatchKey.PreDispatch)
        )
    )


def _has_tensor(torch: Any, arguments: Iterable[object]) -> bool:
    return any(
        _has_tensor(torch, each) if isinstance(each, tuple) else isinstance(each, torch.Tensor)
        for each in arguments
    )


def _has_gradient(torch: Any, arguments: Iterable[Any]) -> bool:
    for each in arguments:
        if (
            _has_gradient(torch, each)
            if type(each) is tuple
            else isinstance(each, torch.Tensor) and each.requires_grad
        ):
            return True
    return False


def named_like(door: Any, call: Call) -> Call:
    functools.update_wrapper(door, call)
    # torch.compile keeps a limited number of graphs for each code object.
    door.__code__ = door.__code__.replace(co_name=call.__name__)
    return cast(Call, door)


def traceable(call: Call) -> Call:
    """`call`, or its traced form. For PyTorch that is the function of the same name in `kvtool.torch`."""
    name, leading = call.__name__, call.__code__.co_varnames[0]

    def door(*arguments: Any, **options: Any) -> Any:
        torch = sys.modules.get("torch")
        if torch is None:
            needs_operator = False
        elif torch.compiler.is_dynamo_compiling():
            first = arguments[0] if arguments else options.get(leading)
            while isinstance(first, tuple) and len(first) > 0:
                first = first[0]
            if not isinstance(first, torch.Tensor):
                return torch.compiler.disable(door)(*arguments, **options)
            needs_operator = True
        else:
            given = (*arguments, *options.values()) if options else arguments
            if is_watched(torch):
                needs_operator = _has_tensor(torch, given)
            else:
                needs_operator = _has_gradient(torch, given) and torch.is_grad_enabled()
        if needs_operator:
            from . import torch as operators

            return getattr(operators, name)(*arguments, **options)
        try:
            return call(*arguments, **options)
        except TracedByJax:
            if options.get("size") is None:
                raise
        from . import _jax_calls

        return _jax_calls.traced(call, *arguments, **options)

    public = named_like(door, call)
    public.__module__ = "kvtool"
    return public


def untraceable(call: Call) -> Call:
    """A call that has no operator. torch.compile runs it between two graphs.

    Other tracers would keep its result as a constant, so it refuses them.
    """

    def door(*arguments: Any, **options: Any) -> Any:
        torch = sys.modules.get("torch")
        if torch is None:
            return call(*arguments, **options)
        if torch.compiler.is_dynamo_compiling():
            return torch.compiler.disable(door)(*arguments, **options)
        if is_watched(torch) and _has_tensor(torch, (*arguments, *options.values())):
            from torch.fx.experimental.proxy_tensor import get_proxy_mode

            if torch.jit.is_tracing() or torch._C._are_functorch_transforms_active() or get_proxy_mode():
                raise UnsupportedType(f"{call.__qualname__} is no operator, so PyTorch cannot trace it")
        return call(*arguments, **options)

    return named_like(door, call)
