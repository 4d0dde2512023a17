"""Check the device that models would run on, for `evenhand doctor`."""

import time

import numpy as np
import torch
import torchvision

from evenhand_engine.models.networks.network import Network
from evenhand_engine.models.networks.running.device import device_name, has_bfloat16, pick_device, seeded
from evenhand_engine.models.networks.running.parallel_batches import run_in_parallel

_BATCHES, _BATCH, _SIDE = 4, 32, 64
_MOST_DIFFERENCE = 1e-3


def check_device(*, requires_gpu: bool, driver_lists_gpu: bool) -> str:
    """Describe the device, or raise an error. A GPU must give the CPU's predictions."""
    device = pick_device()
    if device.type == "cpu":
        if driver_lists_gpu:
            raise RuntimeError(
                f"This machine has a GPU, but torch {torch.__version__} cannot use it, so models would run on the CPU. "
                "Check that the driver is as new as torch's CUDA needs."
            )
        if requires_gpu:
            raise RuntimeError("A GPU is required, and the driver lists none. Check what `nvidia-smi` says.")
        bfloat16 = "has" if has_bfloat16(device) else "keeps to single precision, since it has no"
        return f"There is no GPU. Models run on the CPU, which {bfloat16} bfloat16 instructions."
    with seeded(0):
        network = Network(torchvision.models.resnet18(num_classes=10), [0.5], [0.25]).eval()
        images = torch.randint(256, (_BATCHES * _BATCH, 3, _SIDE, _SIDE), dtype=torch.uint8)
    cpu_seconds, expected = _timed_predictions(network, images)
    gpu_seconds, found = _timed_predictions(network.to(device), images)
    difference = float((found - expected).abs().max())
    if not difference <= _MOST_DIFFERENCE:
        raise RuntimeError(f"ResNet-18's probabilities on {device_name()} differ from the CPU's by {difference:.2g}.")
    return (
        f"Models run on {device_name()}. ResNet-18's probabilities are within {difference:.1g} of the CPU's, "
        f"and it runs {cpu_seconds / gpu_seconds:.1f} times as fast."
    )


def _timed_predictions(network: Network, images: torch.Tensor) -> tuple[float, torch.Tensor]:
    """Only the second pass is timed, since the first loads the device's kernels."""
    found: list[torch.Tensor] = []
    for _ in range(2):
        found.clear()
        began = time.perf_counter()
        batches = ((rows, images[rows].numpy()) for rows in np.arange(len(images)).reshape(_BATCHES, _BATCH))
        run_in_parallel(
            network,
            batches,
            len(images),
            lambda own, batch: own(own.encode(batch)).softmax(1).cpu(),
            lambda _, part: found.append(part),
        )
    return time.perf_counter() - began, torch.cat(found)
