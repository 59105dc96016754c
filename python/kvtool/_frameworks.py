"""PyTorch, CuPy and JAX. None is imported before one of its arrays arrives."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

from . import _core
from ._errors import OutOfMemory, Overflow, UnsupportedType
from ._library import CPU, NUMPY_NAMES, ON_HOST, Array, Form, Library, numpy_of, shaped
from ._numpy_arrays import NUMPY

# As DLPack numbers them.
_LEGACY_DEFAULT_STREAM = 1
_DO_NOT_SYNCHRONISE = -1


class _LendingLibrary(Library):
    """A library that lends its current stream and its allocator."""

    def __init__(self, device: int) -> None:
        super().__init__()
        self.device = device
        self._latest: tuple[int, _core.Site] | None = None

    def stream(self) -> int:
        raise NotImplementedError

    def allocate(self, size: int, type: str) -> tuple[Array, int]:
        raise NotImplementedError

    def site(self) -> _core.Site:
        if self.device == ON_HOST:
            return CPU
        stream, latest = self.stream(), self._latest
        if latest is None or latest[0] != stream:
            latest = self._latest = (stream, _core.gpu_site(self.device, stream, self.allocate))
        return latest[1]

    def write(self, column: _core.Column, form: Form) -> Array:
        made = column.allocated
        if made is None:
            made = self.site().concatenate([column], None).allocated
        elif made.shape[0] != (size := column.rows * column.width):
            made = made[:size]
        return shaped(made, column, form)


class TorchArrays(_LendingLibrary):
    name = "PyTorch"

    def __init__(self, device: Any) -> None:
        if device.type not in ("cpu", "cuda"):
            raise UnsupportedType(f"it must be on the CPU or a CUDA device, not {device}")
        super().__init__(ON_HOST if device.type == "cpu" else device.index)
        self.module = torch = importlib.import_module("torch")
        self._place = device
        self._types = {ours: getattr(torch, theirs) for ours, theirs in NUMPY_NAMES.items()}
        # Unlike __dlpack__, this one orders no streams, and a call on the current one needs none.
        self._export = torch.utils.dlpack.to_dlpack

    def __reduce__(self) -> tuple[Any, ...]:
        return TorchArrays, (self._place,)

    def stream(self) -> int:
        # What PyTorch's compiled kernels call. The public form builds a Stream, for 5 µs.
        return int(self.module._C._cuda_getCurrentRawStream(self.device))

    def allocate(self, size: int, type: str) -> tuple[Array, int]:
        try:
            made = self.module.empty(size, dtype=self._types[type], device=self._place)
        except RuntimeError as problem:
            raise OutOfMemory(str(problem)) from problem
        return made, made.data_ptr()

    def read(self, array: Array) -> tuple[_core.Column, Form]:
        try:
            capsule = self._export((array.resolve_neg() if array.is_neg() else array).contiguous())
        except (RuntimeError, BufferError) as problem:
            raise UnsupportedType(f"it must be a dense tensor: {problem}") from problem
        return _core.Column.from_dlpack(capsule), self.form_of(array.shape)

    def write(self, column: _core.Column, form: Form) -> Array:
        if self.device != ON_HOST:
            return super().write(column, form)
        flat = self.module.from_numpy(numpy_of(column))
        return shaped(flat.view(self.module.bfloat16) if column.type == "bf16" else flat, column, form)

    def from_numpy(self, array: Array) -> Array:
        return self.module.tensor(array, device=self._place)

    def to_numpy(self, array: Array) -> Array:
        return (array.float() if array.dtype == self.module.bfloat16 else array).numpy(force=True)

    def take(self, rows: Array, numbers: Array) -> Array:
        if rows.dtype.is_signed or rows.dtype.itemsize == 1:
            return rows[numbers]
        # A GPU indexes no wider unsigned type.
        return rows.view(self._types[f"i{8 * rows.dtype.itemsize}"])[numbers].view(rows.dtype)

    def arange(self, size: int) -> Array:
        return self.module.arange(size, device=self._place)

    def full(self, size: int, value: int) -> Array:
        return self.module.full((size,), value, device=self._place)

    def astype(self, array: Array, dtype: Any) -> Array:
        return array.to(getattr(self.module, dtype) if isinstance(dtype, str) else dtype)


class CupyArrays(_LendingLibrary):
    name = "CuPy"

    def __init__(self, device: int) -> None:
        super().__init__(device)
        self.module = importlib.import_module("cupy")

    def _here(self) -> Any:
        return self.module.cuda.Device(self.device)

    def stream(self) -> int:
        return int(self.module.cuda.get_current_stream(self.device).ptr)

    def allocate(self, size: int, type: str) -> tuple[Array, int]:
        try:
            with self._here():
                made = self.module.empty(size, NUMPY_NAMES[type])
        except (MemoryError, ValueError) as problem:
            raise OutOfMemory(str(problem)) from problem
        return made, made.data.ptr

    def read(self, array: Array) -> tuple[_core.Column, Form]:
        if not array.flags.c_contiguous:
            with self._here():
                array = array.copy()
        try:
            capsule = array.__dlpack__(stream=_DO_NOT_SYNCHRONISE)
        except (BufferError, ValueError) as problem:
            raise UnsupportedType(f"CuPy cannot export it: {problem}") from problem
        return _core.Column.from_dlpack(capsule), self.form_of(array.shape)

    def from_numpy(self, array: Array) -> Array:
        with self._here():
            return self.module.asarray(array)

    def to_numpy(self, array: Array) -> Array:
        return array.get()

    def arange(self, size: int) -> Array:
        with self._here():
            return self.module.arange(size)

    def full(self, size: int, value: int) -> Array:
        with self._here():
            return self.module.full(size, value, np.int64)


class JaxArrays(Library):
    """JAX lends no stream and no allocator, so calls take the default stream and CUDA's memory."""

    name = "JAX"

    def __init__(self, device: Any) -> None:
        super().__init__()
        if device.platform not in ("cpu", "gpu"):
            raise UnsupportedType(f"it must be on the CPU or a CUDA device, not {device}")
        self.device = ON_HOST if device.platform == "cpu" else device.local_hardware_id
        self.module = importlib.import_module("jax.numpy")
        self._jax = importlib.import_module("jax")
        self._place = device

    def __reduce__(self) -> tuple[Any, ...]:
        return _jax_on_the_cpu, ()

    def site(self) -> _core.Site:
        return CPU if self.device == ON_HOST else _core.gpu_site(self.device, _LEGACY_DEFAULT_STREAM, None)

    def read(self, array: Array) -> tuple[_core.Column, Form]:
        if self.device == ON_HOST:
            return NUMPY.read(np.asarray(array))[0], self.form_of(array.shape)
        capsule = array.__dlpack__(stream=_LEGACY_DEFAULT_STREAM)
        return _core.Column.from_dlpack(capsule), self.form_of(array.shape)

    def write(self, column: _core.Column, form: Form) -> Array:
        wanted = self._jax.dtypes.canonicalize_dtype(np.dtype(NUMPY_NAMES[column.type]))
        with self._jax.enable_x64(True):
            if self.device == ON_HOST or column.rows == 0:
                on_host = NUMPY.wrap(column) if self.device == ON_HOST else np.empty(0, wanted)
                flat = self._jax.device_put(on_host, self._place)
            else:
                flat = self._jax.dlpack.from_dlpack(column.to_dlpack())
            if flat.dtype != wanted:
                narrow = flat.astype(wanted)
                if wanted.kind != "f" and bool((narrow != flat).any()):
                    raise Overflow(f"a result does not fit {wanted}; turn on jax_enable_x64")
                flat = narrow
        return shaped(flat, column, form)

    def from_numpy(self, array: Array) -> Array:
        return self._jax.device_put(array, self._place)

    def arange(self, size: int) -> Array:
        return self.module.arange(size, device=self._place)

    def full(self, size: int, value: int) -> Array:
        return self.module.full(size, value, device=self._place)

    def astype(self, array: Array, dtype: Any) -> Array:
        return array.astype(self._jax.dtypes.canonicalize_dtype(np.dtype(dtype)))


def _jax_on_the_cpu() -> JaxArrays:
    """Only accumulators pickle a library, and they work in host memory."""
    return JaxArrays(importlib.import_module("jax").devices("cpu")[0])
