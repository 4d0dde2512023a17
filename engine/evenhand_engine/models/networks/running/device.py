"""Where models run."""

import functools
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from types import ModuleType

import torch

GPU = "cuda"
"""The type of device that counts as a GPU. Tests put a stand-in here, so nothing else names `torch.cuda`."""


def gpu() -> ModuleType:
    module: ModuleType = getattr(torch, GPU)
    return module


@functools.cache
def pick_device() -> torch.device:
    """Pick the GPU where there is one, set to be repeatable and to keep full precision. Otherwise pick the CPU."""
    if not gpu().is_available():
        return torch.device("cpu")
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    # An operation that has no repeatable kernel warns, and a worker copies that warning into the result.
    torch.use_deterministic_algorithms(True, warn_only=True)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    torch.backends.cudnn.deterministic = True
    torch.backends.cudnn.allow_tf32 = False
    return torch.device(GPU)


def require_gpu() -> None:
    if pick_device().type == "cpu":
        raise RuntimeError(f"torch {torch.__version__} finds no GPU that it can use.")
    # A GPU that is too old for this build of torch is found, and fails only when it computes.
    torch.ones(2, device=pick_device()).sum().item()


def release_unused_memory() -> None:
    """torch keeps the GPU memory of dead tensors, and the driver counts that as used."""
    if pick_device().type != "cpu":
        gpu().empty_cache()


def device_kind(device: torch.device) -> str:
    return "cpu" if device.type == "cpu" else "gpu"


def device_name() -> str:
    return "cpu" if pick_device().type == "cpu" else f"{GPU} ({gpu().get_device_name()})"


@functools.cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether the device has instructions for bfloat16. Emulating them is slower than single precision."""
    if device.type != "cpu":
        return bool(gpu().is_bf16_supported(including_emulation=False))
    return any(found for name, found in torch.cpu.get_capabilities().items() if name.endswith("bf16"))


def quick_precisions() -> list[torch.dtype]:
    """List the half precisions that the device is quick at. float16 rounds an eighth as much, but may overflow."""
    return [dtype for dtype in (torch.float16, torch.bfloat16) if runs_natively(dtype)]


def precision_for(*, mixed_precision: bool) -> torch.dtype | None:
    """bfloat16 has single precision's range, so training needs no loss scaling."""
    return torch.bfloat16 if mixed_precision and has_bfloat16(pick_device()) else None


def arithmetic(device: torch.device, lower_precision: torch.dtype | None) -> AbstractContextManager[object]:
    return nullcontext() if lower_precision is None else torch.autocast(device.type, lower_precision)


def runs_natively(dtype: torch.dtype) -> bool:
    """Whether the device has instructions for a half precision. Every GPU has them for float16."""
    if dtype == torch.float16:
        return pick_device().type != "cpu"
    return dtype == torch.bfloat16 and has_bfloat16(pick_device())


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch within a block. Layers take no generator, so the global one is borrowed and then put back."""
    with torch.random.fork_rng([] if pick_device().type == "cpu" else [gpu().current_device()], device_type=GPU):
        torch.manual_seed(seed)
        yield
