"""How a call becomes an operator under `torch.ops.kvtool`, with its derivatives.

It returns a list: its columns of keys, its other results, and with `size` a status.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch._inductor import config as inductor
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from . import _core
from ._errors import UnsupportedType
from ._frameworks import needs_derivative
from ._grouping import Grouping
from ._results import Lookup, Padded, with_status
from ._torch_arguments import CONVERSIONS
from ._tracing import Call, named_like

LIBRARY = torch.library.Library("kvtool", "DEF")

Arguments: TypeAlias = SimpleNamespace
"""Those of one call, by their names in the schema."""


class Linear(NamedTuple):
    """How a result changes with one argument. Both ways take a tensor, the type to give, and `indexes`.

    They are made of differentiable operators, and so have derivatives of their own.
    """

    push: Callable[..., Tensor]
    pull: Callable[..., Tensor]
    indexes: tuple[Tensor, ...]


Derivative: TypeAlias = Callable[[Arguments, list[Tensor]], Linear]
_Run: TypeAlias = Callable[[dict[str, Any]], list[Tensor]]


class _Attach(_SingleLevelFunction):  # type: ignore[misc]
    """Gives a finished result its derivatives.

    `torch.library.register_autograd` knows neither forward mode nor `torch.func`. This base acts at one
    level of the dispatcher, as the derivatives of PyTorch's own operators do.
    """

    @staticmethod
    def forward(ctx: Any, result: list[Tensor], maps: list[Linear], *sources: Tensor) -> Tensor:
        indexes = [index for each in maps for index in each.indexes]
        ctx.save_for_backward(*indexes)
        ctx.save_for_forward(*indexes)
        ctx.maps = [(each.push, each.pull, len(each.indexes)) for each in maps]
        ctx.result_type, ctx.source_types = result[0].dtype, [source.dtype for source in sources]
        return result[0]

    @staticmethod
    def maps(ctx: Any) -> list[Linear]:
        saved = iter(ctx.saved_tensors)
        return [
            Linear(push, pull, tuple(next(saved) for _ in range(count))) for push, pull, count in ctx.maps
        ]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        pairs = zip(_Attach.maps(ctx), ctx.source_types, strict=True)
        return None, None, *(each.pull(gradient, dtype, *each.indexes) for each, dtype in pairs)

    @staticmethod
    def jvp(ctx: Any, _result: None, _maps: None, *tangents: Tensor) -> Tensor:
        # PyTorch turns forward mode off here, which would hide the tangents from an outer transform.
        with forward_ad._set_fwd_grad_enabled(True):
            pairs = zip(_Attach.maps(ctx), tangents, strict=True)
            first, *others = (each.push(tangent, ctx.result_type, *each.indexes) for each, tangent in pairs)
            return sum(others, first)


def _flattened(result: Any) -> list[Tensor]:
    if isinstance(result, Tensor):
        return [result]
    parts = [part for field in result if field is not None for part in _flattened(field)]
    status = getattr(result, "_status", None)
    return parts if status is None else [*parts, status]


def _unlisted(argument: list[Tensor], name: str) -> Any:
    if name == "groups":
        return Grouping(tuple(argument))
    return argument[0] if len(argument) == 1 else tuple(argument)


def _waits(given: dict[str, Any]) -> bool:
    if "groups" not in given:
        return given.get("size") is None
    # Only integers can overflow, which a call must wait to learn.
    return "dtype" in given and not (given["dtype"] or given["values"].dtype).is_floating_point


def _has_chosen_size(given: dict[str, Any]) -> bool:
    """Whether, in a trace, some size is one that the data will choose."""
    if not torch._C._len_torch_dispatch_stack():
        return False
    sized = [each for each in given.values() if isinstance(each, Tensor | list | torch.SymInt)]
    return bool(free_unbacked_symbols(sized))


class _Operator(NamedTuple):
    call: Callable[..., Any]
    shapes: Callable[[Arguments], list[Tensor]]
    derivatives: Mapping[str, Derivative]
    result: Any
    is_native: bool

    def define(self, schema: str, *tags: torch.Tag) -> Any:
        name = LIBRARY.define(f"{schema} -> Tensor[]", tags=tags)
        overload = getattr(torch.ops.kvtool, name).default
        outside_graphs = getattr(torch.ops.kvtool, name.removesuffix("_async")).default
        defaults = {each.name: each.default_value for each in overload._schema.arguments}

        def named(given: tuple[Any, ...]) -> dict[str, Any]:
            return defaults | dict(zip(defaults, given, strict=False))

        def op(given: dict[str, Any]) -> list[Tensor]:
            return list((outside_graphs if _has_chosen_size(given) else overload)(*given.values()))

        def kernel(*given: Any) -> Any:
            # Below this key a result is no view of the flat array that was allocated for it.
            with torch._C._AutoDispatchBelowADInplaceOrView():
                return self.run(named(given))

        def autograd(*given: Any) -> Any:
            return self.derive(self.run if self.is_native else op, named(given))

        def batched(info: Any, axes: Any, *given: Any) -> Any:
            return self.batch(op, named(given), axes, info.batch_size)

        LIBRARY.impl(name, torch.compiler.disable(kernel), "CompositeExplicitAutograd")
        LIBRARY.impl(name, torch.compiler.disable(autograd), "Autograd")
        torch.library.register_fake(overload, lambda *given: self.fake(named(given)), lib=LIBRARY)
        torch.library.register_vmap(overload, batched, lib=LIBRARY)
        return overload

    def run(self, given: dict[str, Any]) -> list[Tensor]:
        lists = {name: _unlisted(each, name) for name, each in given.items() if isinstance(each, list)}
        return _flattened(self.call(**given | lists))

    def fake(self, given: dict[str, Any]) -> list[Tensor]:
        outputs = self.shapes(Arguments(**given))
        if given.get("size") is None:
            return outputs
        words = _core.status_words if outputs[0].is_cuda else 1
        return [*outputs, outputs[0].new_empty(words, dtype=torch.int64)]

    def result_place(self, given: dict[str, Any]) -> int:
        return (-2 if self.result is Lookup else -1) - (given.get("size") is not None)

    def derive(self, op: _Run, given: dict[str, Any]) -> list[Tensor]:
        sources = {
            name: given[name]
            for name in self.derivatives
            if given[name] is not None and needs_derivative(torch, given[name])
        }
        place = self.result_place(given)
        with torch._C._AutoDispatchBelowAutograd():
            outputs = op(given)
        if not (sources and outputs[place].is_floating_point()):
            return outputs
        maps = [self.derivatives[name](Arguments(**given), outputs) for name in sources]
        with enable_single_level_autograd_function():
            outputs[place] = _Attach.apply([outputs[place]], maps, *sources.values())
        return outputs

    def batch(self, op: _Run, given: dict[str, Any], axes: Any, size: int) -> tuple[list[Tensor], list[Any]]:
        """A batch of values is one more axis of their rows."""
        for name, axis in zip(list(given), axes, strict=False):
            if name in self.derivatives and (rows := given[name]) is not None:
                given[name] = (
                    rows[..., None].expand(*rows.shape, size) if axis is None else rows.movedim(axis, -1)
                )
            elif any(each is not None for each in (axis if isinstance(axis, list) else [axis])):
                raise UnsupportedType(f"{name}: vmap can batch only values")
        outputs = op(given)
        result = outputs[self.result_place(given)]
        return outputs, [result.ndim - 1 if each is result else None for each in outputs]


def _calling(call: Call, result: Any, waiting: Any, enqueuing: Any) -> Call:
    """A function with the signature and the result of `call`, which runs one of its two operators."""
    signature, fields = inspect.signature(call), result._fields
    positional = call.__code__.co_varnames[: call.__code__.co_argcount]
    defaults = {name: p.default for name, p in signature.parameters.items() if p.default is not p.empty}
    types = {each.name: str(each.real_type) for each in waiting._schema.arguments}
    conversions = [(name, CONVERSIONS[type]) for name, type in types.items() if type in CONVERSIONS]

    def door(*arguments: Any, **options: Any) -> Any:
        passed = {**dict(zip(positional, arguments)), **options}
        given = {**defaults, **passed}
        if len(passed) != len(arguments) + len(options) or given.keys() != types.keys():
            # This says what is wrong, but is too slow for every call.
            signature.bind(*arguments, **options)
        keys, size = given[positional[0]], given.get("size")
        for name, convert in conversions:
            given[name] = convert(given[name], name)
        outputs = list((waiting if _waits(given) else enqueuing)(*[given[name] for name in types]))
        if result is Padded and size is None:
            return outputs[0]
        if fields[0] == "keys" and isinstance(keys, tuple):
            outputs = [tuple(outputs[: len(keys)]), *outputs[len(keys) :]]
        # A part that was not asked for has no output.
        made = result(*[None if given.get(name) is False else outputs.pop(0) for name in fields])
        return made if size is None else with_status(made, outputs[0], size)

    return named_like(door, call)


def operator(
    schema: str,
    call: Call,
    shapes: Callable[[Arguments], list[Tensor]],
    result: type[tuple[Any, ...]] = Padded,
    *,
    is_native: bool = False,
    **derivatives: Derivative,
) -> Call:
    """Defines an operator that passes its arguments to `call` by name, and gives `call` by way of it.

    `shapes` gives empty results like the real ones, without the status. `derivatives` are those of the
    `values` in its `result`, by argument. If `call` is native it uses only PyTorch's operators, which the
    compiler then sees and can fuse.

    A call may wait for the GPU, which a CUDA graph cannot capture. So there is a twin, with `_async`
    after its name, for the arguments with which it does not.
    """
    made = _Operator(call, shapes, derivatives, result, is_native)
    waiting = made.define(schema, torch.Tag.cudagraph_unsafe)
    # Nor is work on results of a size that the data chose put in a graph, here or by PyTorch. Inductor would
    # record one for each size, and fails if an operator's list lies on the other side of a graph's edge.
    getattr(inductor, "cudagraph_unsafe_unbacked_ops", []).append(f"kvtool::{schema.partition('(')[0]}")
    return _calling(call, result, waiting, made.define(schema.replace("(", "_async(", 1)))
