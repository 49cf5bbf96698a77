"""Picture files and payloads. Their stated size is checked before they are unpacked."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ..arrays import Array
from ..depth import MAX_SIDE, check_size, checked_depth
from ..errors import InputError

DEPTH_SUFFIXES = (".png", ".tif", ".tiff", ".npy")
SUFFIXES = (*DEPTH_SUFFIXES, ".jpg", ".jpeg", ".bmp")
FORMATS = ("PNG", "TIFF", "JPEG", "BMP")


def decode_depth_image(data: bytes) -> Array:
    """A 16-bit or floating-point picture as a depth frame."""
    with _opened(data) as image:
        if not image.mode.startswith(("I", "F")):
            kind = "8-bit grey" if image.mode in ("1", "L", "LA") else "colour"
            raise InputError(f"the picture is {kind}, not depth; depth is 16-bit millimetres or float metres")
        values = np.asarray(image)
        # Before version 10, Pillow widens 16-bit PNG to 32 bits.
        return checked_depth(values.astype(np.uint16, copy=False) if image.format == "PNG" else values)


def decode_colour_image(data: bytes) -> Array:
    """An 8-bit picture as BGR."""
    with _opened(data) as image:
        if image.mode.startswith(("I", "F")):
            raise InputError("the picture holds depth, but this model takes colour")
        return cv2.cvtColor(np.asarray(ImageOps.exif_transpose(image).convert("RGB")), cv2.COLOR_RGB2BGR)


def read_depth(path: Path) -> Array:
    """A PNG, TIFF or `.npy` file as a depth frame."""
    if path.suffix.lower() != ".npy":
        return decode_depth_image(path.read_bytes())
    try:
        values = np.lib.format.open_memmap(path, "r")  # mapped, so that the size is known first
    except (ValueError, EOFError, SyntaxError) as error:
        raise InputError(f"not a whole .npy file of numbers ({error})") from error
    return checked_depth(values[..., 0] if values.shape[2:] == (1,) else values).copy()


def read_colour(path: Path) -> Array:
    return decode_colour_image(path.read_bytes())


def read_mask(path: Path) -> Array:
    """A picture of whole numbers, as they are."""
    with _opened(path.read_bytes()) as image:
        return np.asarray(image)


def encode_image(image: Array, suffix: str = ".png") -> bytes:
    return cv2.imencode(suffix, image)[1].tobytes()


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    # Pillow rather than OpenCV, which cannot tell a size without unpacking and prints its errors itself.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with Image.open(io.BytesIO(data), formats=FORMATS) as image:
                check_size(image.height, image.width)
                image.verify()
            with Image.open(io.BytesIO(data), formats=FORMATS) as image:
                if image.format == "TIFF" and getattr(image, "is_animated", False):
                    raise InputError("the TIFF file has several pages; save one frame a file")
                yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"the picture is far larger than the limit of {MAX_SIDE}x{MAX_SIDE} pixels") from error
    except UnidentifiedImageError as error:
        raise InputError(
            "not a PNG, TIFF (up to 32 bits), JPEG or BMP picture" if data else "the picture is empty"
        ) from error
    except Exception as error:  # Pillow reports damage in many types
        raise InputError(f"the picture is cut off or damaged ({error})") from error
