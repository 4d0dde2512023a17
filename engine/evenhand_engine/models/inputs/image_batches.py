"""Turn a run of image files into one batch, by the quickest way that the spec and the files allow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand_engine.models.inputs.images import PrepareImage, Resizing, decode_image
from evenhand_engine.models.inputs.jpeg import plain_sizes
from evenhand_schemas.errors import InputError

Decoded = tuple[NDArray[Any] | None, dict[int, InputError]]
"""The readable images, and the fault of each other file by its position."""


def decode_batch(files: list[bytes | InputError], prepare: PrepareImage, max_pixels: int) -> Decoded:
    readable = [data for data in files if isinstance(data, bytes)]
    if isinstance(prepare, Resizing) and len(readable) == len(files) and (sizes := plain_sizes(readable)):
        within_limit = all(height * width <= max_pixels for height, width in sizes)
        if within_limit and (batch := prepare.resize_jpegs(readable, sizes)) is not None:
            return batch, {}
    images, faults = [], {}
    for place, data in enumerate(files):
        try:
            if isinstance(data, InputError):
                raise data
            images.append(prepare(decode_image(data, max_pixels)))
        except InputError as error:
            faults[place] = error
    return np.stack(images) if images else None, faults
