"""Decode and resize images with torchvision on the model's device, for `preprocess.on_device`."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import simplejpeg
import torch
from numpy.typing import NDArray
from torch import Tensor
from torchvision import io
from torchvision.transforms import v2

from evenhand_engine.models.inputs.images import Resizing
from evenhand_engine.models.networks.running.device import pick_device

# A process has one decoder on the GPU, and it is not safe for several threads.
_DEVICE_THREAD = ThreadPoolExecutor(1)
_PIXELS_AT_ONCE = 2**25
_END_OF_IMAGE = b"\xff\xd9"


class DeviceResizing(Resizing):
    """Its pixels differ a little from Pillow's."""

    def resize_jpegs(self, files: list[bytes], sizes: set[tuple[int, int]]) -> NDArray[np.uint8] | None:
        # The GPU's decoder may fill in a file that was cut short, where Pillow refuses it.
        if any(self.is_too_thin(*size) for size in sizes) or not all(data.endswith(_END_OF_IMAGE) for data in files):
            return None
        step, parts = max(1, _PIXELS_AT_ONCE // max(height * width for height, width in sizes)), []
        for some in (files[start : start + step] for start in range(0, len(files), step)):
            on_gpu = pick_device().type != "cpu"
            part = _DEVICE_THREAD.submit(self._resized, some).result() if on_gpu else self._resized(some)
            if part is None:
                return None
            parts.append(part)
        return np.concatenate(parts)

    def _resized(self, files: list[bytes]) -> NDArray[np.uint8] | None:
        try:
            images = _decoded(files)
        except torch.OutOfMemoryError:
            raise
        except (RuntimeError, ValueError):
            # Pillow then says which file is damaged, and how.
            return None
        method = v2.InterpolationMode("nearest-exact" if self.interpolation == "nearest" else self.interpolation)
        size, alike = [self.height, self.width], defaultdict(list)
        for place, image in enumerate(images):
            alike[image.shape].append(place)
        resized = torch.empty(len(files), 3, *size, dtype=torch.uint8, device=pick_device())
        for places in alike.values():
            stack = torch.stack([images[place] for place in places]).to(pick_device())
            stack = v2.functional.resize(stack, size if self.shorter_side is None else [self.shorter_side], method)
            resized[places] = v2.functional.center_crop(stack, size)
        return resized.cpu().numpy()


def _decoded(files: list[bytes]) -> list[Tensor]:
    if pick_device().type == "cpu":
        return [torch.from_numpy(simplejpeg.decode_jpeg(data)).permute(2, 0, 1) for data in files]
    encoded = [torch.frombuffer(bytearray(data), dtype=torch.uint8) for data in files]
    return list(io.decode_jpeg(encoded, io.ImageReadMode.RGB, pick_device()))
