"""Calls with `size=` while JAX traces them. Each becomes a callback on XLA's buffers.

On a GPU it runs on XLA's stream, with one more of its outputs for a workspace.
"""

from __future__ import annotations

import contextlib
import inspect
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from . import _calls, _core
from ._aggregates import aggregate
from ._arguments import read
from ._errors import Error, OutOfMemory, UnsupportedType
from ._frameworks import LEGACY_DEFAULT_STREAM
from ._library import NUMPY_NAMES, ON_HOST, Array, Field, Form, Lent, Library, column_of
from ._numpy_arrays import exact_array
from ._results import Checked, Padded, with_status

_ALIGNMENT = 256
_SUMMING = (_calls.reduce, _calls.dense_reduce, _calls.dense_histogram)
_VALUES = ("values", "weights", "a_values", "b_values")
_ARRAYS = (*_VALUES, "keys", "a_keys", "b_keys", "counts", "queries", "left", "right")

Arrays = dict[str, Any]


def _parts(result: Any) -> tuple[tuple[Any, ...], tuple[Any, int]]:
    return (tuple(result), result._status, result._fits), (type(result), result._room)


def _whole(kind: tuple[Any, int], parts: tuple[Any, ...]) -> Any:
    result = with_status(kind[0](*parts[0]), parts[1], kind[1])
    result._fits = parts[2]
    return result


# As plain named tuples, results would lose their status on the way out of a traced function.
for _kind in Checked.__subclasses__():
    jax.tree_util.register_pytree_node(_kind, _parts, _whole)


class _OnStream(Library):
    """One call on a GPU. It cuts all its memory from what `take(bytes)` gives, and its results are columns."""

    name = "JAX"
    lends_stream = True

    def __init__(self, device: int, stream: int, take: Callable[[int], int]) -> None:
        super().__init__()
        self.device = device

        def allocate(size: int, type: str) -> tuple[None, int]:
            return None, take(-(-size * jnp.dtype(NUMPY_NAMES[type]).itemsize // _ALIGNMENT) * _ALIGNMENT)

        self._site = _core.gpu_site(device, stream, allocate)

    def site(self) -> _core.Site:
        return self._site

    def read(self, array: Lent) -> Field:
        return array.column, self.form_of(array.shape)

    def write(self, column: _core.Column, form: Form) -> Array:
        return column


def _leaves(result: Any) -> list[Any]:
    return [*jax.tree.leaves(tuple(result)), result._status]


def _workspace_bytes(call: Callable[..., Any], arrays: Arrays) -> int:
    """A call that never waits cannot see its data, so it takes for any what it takes for zeros."""
    blocks = []

    def take(size: int) -> int:
        blocks.append(jnp.zeros(size + _ALIGNMENT, np.uint8).block_until_ready())
        return int(blocks[-1].unsafe_buffer_pointer())

    with jax.ensure_compile_time_eval():
        library = _OnStream(read(jnp.zeros(1), "keys").library.device, LEGACY_DEFAULT_STREAM, take)
        zeros = jax.tree.map(lambda each: jnp.zeros(each.shape, each.dtype).block_until_ready(), arrays)
        lent = jax.tree.map(lambda each: Lent(library, read(each, "keys").columns[0], each.shape), zeros)
        status = call(**lent)._status
        # This waits until the blocks may be freed.
        with contextlib.suppress(Error):
            library.site().check(status)
    return sum(block.size for block in blocks)


def _run(call: Callable[..., Any], context: Any, outputs: list[Any], arrays: Arrays) -> None:
    """The outputs are the bytes of each result, of the status, and of the workspace."""
    *results, workspace = outputs
    device = column_of(workspace).device
    if device == ON_HOST:
        for output, array in zip(results, _leaves(call(**jax.tree.map(np.asarray, arrays))), strict=True):
            np.asarray(output)[: array.nbytes] = array.reshape(-1).view(np.uint8)
        return
    start = workspace.__cuda_array_interface__["data"][0]
    used = -start % _ALIGNMENT

    def take(size: int) -> int:
        nonlocal used
        used += size
        if used > workspace.shape[0]:
            raise OutOfMemory("the call needs more memory here than on JAX's default device")
        return int(start + used - size)

    library = _OnStream(device, context.stream, take)
    lent = jax.tree.map(lambda each: Lent(library, column_of(each), tuple(each.shape)), arrays)
    for output, column in zip(results, _leaves(call(**lent)), strict=True):
        if column.rows:
            address = output.__cuda_array_interface__["data"][0]
            _OnStream(device, context.stream, lambda size: address).site().concatenate([column], None)


def _typed(data: Array, shape: tuple[int, ...], dtype: Any) -> Array:
    if dtype.itemsize == 1:
        return data.astype(dtype).reshape(shape)
    return jax.lax.bitcast_convert_type(data.reshape(*shape, dtype.itemsize), dtype)


def _enqueued(call: Callable[..., Any], arrays: Arrays) -> Any:
    # The same call on no rows checks the arguments, and tells the results' types and shapes.
    empty = call(**jax.tree.map(lambda each: np.zeros((0, *each.shape[1:]), each.dtype), arrays))
    if getattr(empty, "inverse", None) is not None:
        rows = math.prod(jax.tree.leaves(arrays)[0].shape[:1])
        empty = with_status(empty._replace(inverse=np.broadcast_to(np.int64(0), rows)), None, empty._room)
    likes, structure = jax.tree.flatten(tuple(empty))
    workspace = _ALIGNMENT + (_workspace_bytes(call, arrays) if jax.default_backend() == "gpu" else 0)
    sizes = [*(each.nbytes for each in likes), 8 * _core.status_words, workspace]
    *outputs, status, _ = buffer_callback(
        lambda context, outputs, arrays: _run(call, context, outputs, arrays),
        [jax.ShapeDtypeStruct((size,), np.uint8) for size in sizes],
        vmap_method="sequential",
    )(arrays)
    types, fits, results = [jax.dtypes.canonicalize_dtype(each.dtype) for each in likes], jnp.array(True), []
    with jax.enable_x64(True):
        for data, like, dtype in zip(outputs, likes, types, strict=True):
            wide = _typed(data, like.shape, like.dtype)
            results.append(wide.astype(dtype))
            if dtype != like.dtype and dtype.kind in "iu":
                fits &= (results[-1] == wide).all()
    word = jax.dtypes.canonicalize_dtype(np.int64)
    words = _typed(status, (len(status) // word.itemsize,), word)
    return _whole((type(empty), empty._room), (structure.unflatten(results), words, fits))


def _sum_tangent(given: Arrays, result: Any, tangent: Array) -> Array:
    """Linear, and made of JAX's own operations, so that it has a transpose and further derivatives."""
    totals, keys = result.values, given["keys"]
    if isinstance(result, Padded):
        signed, least = keys.astype(int), given["min"]
        # These keys have no bin, but could wrap round into one.
        wraps = (signed < 0) & (least < 0 if keys.dtype.kind == "u" else least > 0)
        places = signed - least
        # JAX may cut an index to 32 bits before it checks its range.
        has_bin = (keys == jnp.floor(keys)) & ~wraps & (places >= 0) & (places < len(totals))
        places = jnp.where(has_bin, places, -1)
    else:
        numbers = jnp.arange(len(totals))
        places = traced(_calls.lookup, result.keys, numbers, keys, default=-1, size=len(tangent)).values
    sums = jax.ops.segment_sum(tangent.astype(totals.dtype), places, len(totals))
    if aggregate(given.get("op", "sum")).gives == "total":
        return sums
    counts = jax.ops.segment_sum(jnp.ones_like(places), places, len(totals))
    divisors = jnp.maximum(counts, 1).astype(jnp.promote_types(sums.dtype, np.float32))
    return (sums.T / divisors).T.astype(sums.dtype)


def _as_jax(array: Any, name: str) -> Array:
    if isinstance(array, jax.Array):
        return array
    numbers = exact_array(array)
    dtype = jax.dtypes.canonicalize_dtype(numbers.dtype) if numbers.dtype.kind in "biuf" else None
    if dtype is None or not np.array_equal(numbers.astype(dtype), numbers, equal_nan=True):
        raise UnsupportedType(f"{name}: in a traced call it must hold numbers that JAX's types hold exactly")
    return jnp.asarray(numbers, dtype)


def traced(call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    bound = inspect.signature(call).bind(*arguments, **options)
    bound.apply_defaults()
    given = dict(bound.arguments)
    names = [name for name in _ARRAYS if not isinstance(given.get(name), bool | None)]
    gives = aggregate(given.get("op", "sum")).gives
    for name in names:
        array = jax.tree.map(
            lambda each: _as_jax(each, name), given[name], is_leaf=lambda each: type(each) is not tuple
        )
        given[name] = array if name in _VALUES and gives != "integer" else jax.lax.stop_gradient(array)
    settings = {name: each for name, each in given.items() if name not in names}

    @jax.custom_jvp  # type: ignore[misc]
    def run(arrays: Arrays) -> Any:
        return _enqueued(lambda **lent: call(**lent, **settings), arrays)

    @run.defjvp  # type: ignore[misc]
    def differentiate(primals: tuple[Arrays], tangents: tuple[Arrays]) -> tuple[Any, Any]:
        if call not in _SUMMING or gives not in ("total", "average"):
            raise UnsupportedType("under JAX only sums and means have a gradient; use jax.lax.stop_gradient")
        result, tangent = run(*primals), tangents[0].get("values", tangents[0].get("weights"))
        zeros = jax.tree.map(jax.custom_derivatives.zero_from_primal, result)
        changed = zeros._replace(values=_sum_tangent(settings | primals[0], result, tangent))
        return result, _whole(_parts(zeros)[1], (changed, zeros._status, zeros._fits))

    return run({name: given[name] for name in names})
