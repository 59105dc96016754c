"""PyTorch, CuPy and JAX. None is imported before one of its arrays arrives."""

from __future__ import annotations

import importlib
import sys
from typing import Any, NoReturn

import numpy as np

from . import _core
from ._errors import OutOfMemory, Overflow, UnsupportedType
from ._library import CPU, NUMPY_NAMES, ON_HOST, Array, Field, Form, Library, column_of, shaped
from ._numpy_arrays import NUMPY

# As DLPack numbers them.
LEGACY_DEFAULT_STREAM = 1
_DO_NOT_SYNCHRONISE = -1


class _LendingLibrary(Library):
    """A library that lends its current stream and its allocator."""

    lends_stream = True

    def __init__(self, device: int) -> None:
        super().__init__()
        self.device = device
        self._latest: tuple[int, Any, _core.Site] | None = None

    def _current_stream(self) -> Any:
        raise NotImplementedError

    def _stream_handle(self) -> int:
        raise NotImplementedError

    def allocate(self, size: int, type: str) -> tuple[Array, int]:
        raise NotImplementedError

    def _current(self) -> tuple[int, Any, _core.Site]:
        handle, latest = self._stream_handle(), self._latest
        if latest is None or latest[0] != handle:
            site = _core.gpu_site(self.device, handle, self.allocate)
            latest = self._latest = (handle, self._current_stream(), site)
        return latest

    def site(self) -> _core.Site:
        return CPU if self.device == ON_HOST else self._current()[2]

    def stream(self) -> Any:
        return None if self.device == ON_HOST else self._current()[1]

    def write(self, column: _core.Column, form: Form) -> Array:
        made = column.allocated
        if made is None:
            made = self.site().concatenate([column], None).allocated
        elif made.shape[0] != (size := column.rows * column.width):
            made = made[:size]
        return shaped(made, column, form)


def needs_derivative(torch: Any, tensor: Any) -> bool:
    return (tensor.requires_grad and torch.is_grad_enabled()) or (
        torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None
    )


def refuse(name: str, taker: str) -> NoReturn:
    raise UnsupportedType(f"{name}: {taker} has no gradient; pass {name}.detach()")


def require_constant(array: object, name: str, taker: str) -> None:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(array, torch.Tensor) and needs_derivative(torch, array):
        refuse(name, taker)


def with_memory(tensor: Array) -> Array:
    """A subclass of PyTorch's tensor that handles operators itself need have no memory to read."""
    if type(tensor).__name__ == "AsyncCollectiveTensor":
        return tensor.wait()
    if type(tensor).__torch_dispatch__ is not importlib.import_module("torch").Tensor.__torch_dispatch__:
        raise UnsupportedType(f"it must be a plain tensor, not a {type(tensor).__name__}")
    return tensor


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

    def _current_stream(self) -> Any:
        return self.module.cuda.current_stream(self.device)

    def is_capturing(self) -> bool:
        return bool(self.module.cuda.is_current_stream_capturing())

    def order(self, first: Any, then: Any) -> None:
        then.wait_stream(first)

    def wait_for_all_streams(self) -> None:
        self.module.cuda.synchronize(self.device)

    def _stream_handle(self) -> int:
        # What PyTorch's compiled kernels call. The public form builds a Stream, for 5 µs.
        return int(self.module._C._cuda_getCurrentRawStream(self.device))

    def allocate(self, size: int, type: str) -> tuple[Array, int]:
        try:
            made = self.module.empty(size, dtype=self._types[type], device=self._place)
        except RuntimeError as problem:
            raise OutOfMemory(str(problem)) from problem
        return made, made.data_ptr()

    def read(self, array: Array) -> Field:
        if type(array) is not self.module.Tensor:
            array = with_memory(array)
        try:
            capsule = self._export((array.resolve_neg() if array.is_neg() else array).contiguous())
        except (RuntimeError, BufferError) as problem:
            raise UnsupportedType(f"it must be a dense tensor: {problem}") from problem
        return column_of(capsule), self.plain if array.ndim < 2 else self.form_of(array.shape)

    def write(self, column: _core.Column, form: Form) -> Array:
        if self.device != ON_HOST:
            return super().write(column, form)
        if not column.rows:
            flat = self.module.empty(0, dtype=self._types[column.type], device=self._place)
        elif column.missing() is None:
            flat = self.module.frombuffer(column, dtype=self._types[column.type])
        else:
            flat = self.module.from_numpy(NUMPY.wrap(column))
        return shaped(flat, column, form) if form.row_shape else flat

    def from_numpy(self, array: Array) -> Array:
        return self.module.tensor(array, device=self._place)

    def to_numpy(self, array: Array) -> Array:
        return (array.float() if array.dtype == self.module.bfloat16 else array).numpy(force=True)

    @staticmethod
    def take(rows: Array, numbers: Array) -> Array:
        if rows.dtype.is_signed or rows.dtype.itemsize == 1:
            return rows.index_select(0, numbers)
        # A GPU indexes no wider unsigned type.
        signed = getattr(importlib.import_module("torch"), f"int{8 * rows.dtype.itemsize}")
        return rows.view(signed).index_select(0, numbers).view(rows.dtype)

    def astype(self, array: Array, dtype: Any) -> Array:
        return array.to(getattr(self.module, dtype) if isinstance(dtype, str) else dtype)


class CupyArrays(_LendingLibrary):
    name = "CuPy"

    def __init__(self, device: int) -> None:
        super().__init__(device)
        self.module = importlib.import_module("cupy")

    def _here(self) -> Any:
        return self.module.cuda.Device(self.device)

    def _current_stream(self) -> Any:
        return self.module.cuda.get_current_stream(self.device)

    def _stream_handle(self) -> int:
        return int(self._current_stream().ptr)

    def is_capturing(self) -> bool:
        return bool(self._current_stream().is_capturing())

    def order(self, first: Any, then: Any) -> None:
        with self._here():
            then.wait_event(first.record())

    def wait_for_all_streams(self) -> None:
        self._here().synchronize()

    def allocate(self, size: int, type: str) -> tuple[Array, int]:
        try:
            with self._here():
                made = self.module.empty(size, NUMPY_NAMES[type])
        except (MemoryError, ValueError) as problem:
            raise OutOfMemory(str(problem)) from problem
        return made, made.data.ptr

    def read(self, array: Array) -> Field:
        if not array.flags.c_contiguous:
            with self._here():
                array = array.copy()
        try:
            capsule = array.__dlpack__(stream=_DO_NOT_SYNCHRONISE)
        except (BufferError, ValueError) as problem:
            raise UnsupportedType(f"CuPy cannot export it: {problem}") from problem
        return column_of(capsule), self.form_of(array.shape)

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
        if not hasattr(self._jax, "enable_x64"):
            raise UnsupportedType(f"kvtool needs JAX 0.8 or later, not {self._jax.__version__}")

    def __reduce__(self) -> tuple[Any, ...]:
        return _jax_on_the_cpu, ()

    def site(self) -> _core.Site:
        return CPU if self.device == ON_HOST else _core.gpu_site(self.device, LEGACY_DEFAULT_STREAM, None)

    def read(self, array: Array) -> Field:
        if self.device == ON_HOST:
            return NUMPY.read(np.asarray(array))[0], self.form_of(array.shape)
        if array.ndim > 1 and array.format.layout.major_to_minor != tuple(range(array.ndim)):
            # The result of an operation has its rows one after another.
            array = array.reshape(-1).reshape(array.shape)
        capsule = array.__dlpack__(stream=LEGACY_DEFAULT_STREAM)
        return column_of(capsule), self.form_of(array.shape)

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
        wanted = self._jax.dtypes.canonicalize_dtype(array.dtype)
        if wanted.kind in "iu" and (array.astype(wanted) != array).any():
            raise Overflow(f"an integer does not fit {wanted}; turn on jax_enable_x64")
        return self._jax.device_put(array, self._place)

    def astype(self, array: Array, dtype: Any) -> Array:
        return array.astype(self._jax.dtypes.canonicalize_dtype(np.dtype(dtype)))


def _jax_on_the_cpu() -> JaxArrays:
    """Only accumulators pickle a library, and they work in host memory."""
    return JaxArrays(importlib.import_module("jax").devices("cpu")[0])
