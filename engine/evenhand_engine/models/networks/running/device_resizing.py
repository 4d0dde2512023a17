"""Resize images with torchvision on the model's device, for `preprocess.on_device`."""

import numpy as np
import simplejpeg
import torch
from numpy.typing import NDArray
from torchvision.transforms import v2

from evenhand_engine.models.inputs.images import Resizing
from evenhand_engine.models.inputs.jpeg import decode_jpegs
from evenhand_engine.models.networks.running.device import pick_device


class DeviceResizing(Resizing):
    """Its pixels differ a little from Pillow's. Files are still decoded on the CPU, where decoding is thread-safe."""

    def resize_jpegs(self, files: list[bytes], sizes: set[tuple[int, int]]) -> NDArray[np.uint8] | None:
        if any(self.is_too_thin(*size) for size in sizes):
            return None
        method = v2.InterpolationMode("nearest-exact" if self.interpolation == "nearest" else self.interpolation)
        size, resized = [self.height, self.width], []
        for data in files:
            if (pixels := decode_jpegs([data], *simplejpeg.decode_jpeg_header(data)[:2])) is None:
                return None
            image = torch.from_numpy(pixels[0]).to(pick_device())
            image = v2.functional.resize(image, size if self.shorter_side is None else [self.shorter_side], method)
            resized.append(v2.functional.center_crop(image, size))
        return torch.stack(resized).cpu().numpy()
