"""Decode an image of any usual kind to upright RGB, and bring it to a model's size."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from evenhand_engine.models.inputs.jpeg import decode_jpegs
from evenhand_schemas.errors import InputError

PrepareImage = Callable[[Image.Image], NDArray[Any]]

# Pillow would also hand PostScript to an outside interpreter.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF")
_LONGEST_RESIZED_SIDE = 50_000

# The limit is the operator's, checked below before any pixel is decoded.
Image.MAX_IMAGE_PIXELS = None


def decode_image(data: bytes, max_pixels: int) -> Image.Image:
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
        if image.width * image.height > max_pixels:
            raise InputError(f"it is {image.width} × {image.height}, past the limit of {max_pixels:,} pixels")
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "F":
            raise InputError("its pixels are floating point, whose range is unknown; save it with 8 or 16 bits")
        if image.mode.startswith("I"):
            # Pillow's own conversion clips 16 bits at 255, which turns a photograph white.
            image = Image.fromarray(np.rint(np.asarray(image).clip(0, 65535) / 257).astype(np.uint8))
        if image.mode == "P":
            image = image.convert("RGBA")
        return image.convert("RGB")
    except UnidentifiedImageError as error:
        raise InputError(f"it is not an image in any of these formats: {', '.join(_FORMATS)}") from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise InputError(f"the image is damaged ({error})") from error


@dataclass(frozen=True)
class Resizing:
    """Squashes an image to `height` × `width` or, given `shorter_side`, scales it to that and crops the centre."""

    height: int
    width: int
    shorter_side: int | None = None
    interpolation: str = "bilinear"

    def __call__(self, image: Image.Image) -> NDArray[Any]:
        """Return 8-bit pixels, ordered by channel, row and column."""
        method = Image.Resampling[self.interpolation.upper()]
        if self.shorter_side is None:
            return np.asarray(image.resize((self.width, self.height), method)).transpose(2, 0, 1)
        if self.is_too_thin(*image.size):
            raise InputError(f"it is {image.width} × {image.height}, too thin to resize and crop")
        width, height = (int(self.shorter_side * side / min(image.size)) for side in image.size)
        left, top = _margin(width, self.width), _margin(height, self.height)
        image = image.resize((width, height), method).crop((left, top, left + self.width, top + self.height))
        return np.asarray(image).transpose(2, 0, 1)

    def resize_jpegs(self, files: list[bytes], sizes: set[tuple[int, int]]) -> NDArray[np.uint8] | None:
        """Decode plain JPEG files of these sizes without Pillow, where that gives the same result. Else return None."""
        if sizes != {(self.height, self.width)} or self.shorter_side not in (None, min(self.height, self.width)):
            return None
        return decode_jpegs(files, self.height, self.width)

    def is_too_thin(self, *sides: int) -> bool:
        return (self.shorter_side or 0) * max(sides) / min(sides) > _LONGEST_RESIZED_SIDE


def _margin(length: int, kept: int) -> int:
    return round((length - kept) / 2) if length >= kept else -((kept - length) // 2)
