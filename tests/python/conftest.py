import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import kvtool

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@dataclass
class Library:
    """Moves NumPy's arrays to a library and back. The way back checks the library and the device."""

    name: str
    put: Any
    is_ours: Any
    to_numpy: Any

    def get(self, array):
        assert self.is_ours(array), f"{type(array)} is not from {self.name}"
        return self.to_numpy(array)


def require_cuda_build():
    if not kvtool.built_with_cuda():
        pytest.skip("built without CUDA")


def torch_on(device):
    torch = pytest.importorskip("torch")
    if device == "cuda":
        require_cuda_build()
        if not torch.cuda.is_available():
            pytest.skip("no GPU")
    return Library(
        f"torch-{device}",
        lambda array: torch.from_numpy(np.array(array)).to(device),
        lambda array: isinstance(array, torch.Tensor) and array.device.type == device,
        lambda array: array.cpu().numpy(),
    )


def cupy():
    module = pytest.importorskip("cupy")
    require_cuda_build()
    if not module.cuda.is_available():
        pytest.skip("no GPU")
    return Library("cupy", module.asarray, lambda array: isinstance(array, module.ndarray), module.asnumpy)


def jax():
    module = pytest.importorskip("jax")
    module.config.update("jax_enable_x64", True)
    device = module.devices()[0] if kvtool.built_with_cuda() else module.devices("cpu")[0]
    return Library(
        "jax",
        lambda array: module.device_put(array, device),
        lambda array: isinstance(array, module.Array) and array.devices() == {device},
        np.asarray,
    )


LIBRARIES = {
    "numpy": lambda: Library("numpy", np.array, lambda array: isinstance(array, np.ndarray), np.asarray),
    "torch-cpu": lambda: torch_on("cpu"),
    "torch-cuda": lambda: torch_on("cuda"),
    "cupy": cupy,
    "jax": jax,
}


@pytest.fixture(params=LIBRARIES, scope="session")
def lib(request):
    return LIBRARIES[request.param]()


@pytest.fixture(params=["cpu", "cuda"], scope="session")
def device(request):
    """For PyTorch."""
    torch_on(request.param)
    return request.param


@pytest.fixture(scope="session")
def torch_cuda():
    torch_on("cuda")
    return pytest.importorskip("torch")


@pytest.fixture(scope="session")
def cupy_cuda():
    cupy()
    return pytest.importorskip("cupy")
