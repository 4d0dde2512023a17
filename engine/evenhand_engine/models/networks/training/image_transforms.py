"""Random geometric transforms, which make new images from real ones."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from evenhand_engine.models.inputs.readers import Batch
from evenhand_schemas.specs.remediation import Augmentation


def augmented(images: Batch, settings: Augmentation, random: np.random.Generator) -> Batch:
    """Transform any number of images, a few at a time."""
    parts = torch.split(torch.from_numpy(images), 256)
    return torch.cat([transform_images(part, settings, random) for part in parts]).numpy()


def transform_images(images: Tensor, settings: Augmentation, random: np.random.Generator) -> Tensor:
    """Give each image its own random flip, rotation, shift and zoom, on the device that it is on."""
    angle, across, down, zoom, flip = random.uniform(-1, 1, (5, len(images)))
    angle, scale = np.radians(angle * settings.rotation), 1 + zoom * settings.zoom
    mirror = np.where(settings.flip & (flip < 0), -1, 1)
    cos, sin = np.cos(angle) * scale, np.sin(angle) * scale
    matrices = np.array(
        [[cos * mirror, -sin, 2 * across * settings.shift], [sin * mirror, cos, 2 * down * settings.shift]]
    )
    theta = torch.tensor(matrices.transpose(2, 0, 1), dtype=torch.float32, device=images.device)
    grid = functional.affine_grid(theta, list(images.shape), align_corners=False)
    # Interpolating would blur, and the model would learn the blur of the sample instead of its skew.
    moved = functional.grid_sample(images.float(), grid, "nearest", "reflection", align_corners=False)
    return moved.to(images.dtype)
