"""Encoded images, from files and messages. Their stated size is checked before they are unpacked."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ..arrays import Array
from ..depth import INVALID, MAX_SIDE, MIN_SIDE, REACH, check_size, checked_depth
from ..errors import InputError

FORMATS = ("PNG", "TIFF", "JPEG", "BMP", "PPM", "WEBP")
DEPTH_MODES = ("I", "F")  # how Pillow's names begin
PNG_BITS = 24  # the byte of a PNG file that holds its bits a channel
WHAT_DEPTH_IS = "depth is 16-bit millimetres or float metres"
LFS_POINTER = b"version https://git-lfs"


class NotDepthError(InputError):
    """A sound file holds something else, such as colour."""


def decode_depth_image(data: bytes) -> Array:
    """An image of 16 or 32 bits as a depth frame."""
    with _opened(data) as image:
        if image.mode.startswith(DEPTH_MODES):
            return as_depth(np.asarray(image))
        if image.format == "PNG" and data[PNG_BITS] == 16:  # Pillow cuts several channels to 8 bits
            return decode_with_opencv(data)
        kind = "8-bit grey" if image.mode in ("1", "L", "LA") else "colour"
        cause = "JPEG keeps only 8 bits" if image.format == "JPEG" else WHAT_DEPTH_IS
        raise NotDepthError(f"the image is {kind}, not depth; {cause}")


def decode_with_opencv(data: bytes) -> Array:
    """The depth in an image whose size has been checked."""
    with suppress(cv2.error):
        if (values := cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)) is not None:
            return as_depth(values)
    raise InputError("the image is cut off or damaged, or this OpenCV lacks its codec")


def as_depth(values: Array) -> Array:
    """A frame as programs save it, in wider integers or with spare channels, as `uint16` or `float32`."""
    values = values.squeeze()
    if values.ndim < 2 or max(values.shape) < MIN_SIDE:
        raise NotDepthError(f"the array has the shape {values.shape}, not that of a frame")
    if values.dtype.itemsize == 1 or values.dtype.kind not in "iuf":
        raise NotDepthError(f"the values are 8-bit or not numbers ({values.dtype.name}); {WHAT_DEPTH_IS}")
    if values.ndim == 3 and values.shape[2] in (3, 4):
        check_size(*values.shape[:2])
        if not all(np.array_equal(values[..., 0], values[..., other], equal_nan=True) for other in (1, 2)):
            raise NotDepthError("the image has channels that differ, so it is colour or points, not depth")
        values = values[..., 0]
    if values.ndim > 2:
        raise InputError(f"the array has the shape {values.shape}; save one frame of (rows, columns) a file")
    check_size(*values.shape)
    if values.dtype.kind != "f" and (values.dtype.kind, values.dtype.itemsize) != ("u", 2):
        values = np.where((values > 0) & (values < np.iinfo(values.dtype).max), values, 0)
        is_finer = values.max() > INVALID and np.median(values[values > 0]) > 1000 * REACH[1]  # than millimetres
        values = values.astype(np.float32) if is_finer else (values * (values <= INVALID)).astype(np.uint16)
    return checked_depth(values)


def decode_colour_image(data: bytes) -> Array:
    """An 8-bit image as BGR."""
    with _opened(data) as image:
        if image.mode.startswith(DEPTH_MODES):
            raise InputError("the image holds depth, but this model takes colour")
        return cv2.cvtColor(np.asarray(ImageOps.exif_transpose(image).convert("RGB")), cv2.COLOR_RGB2BGR)


def read_colour(path: Path) -> Array:
    return decode_colour_image(path.read_bytes())


def read_mask(path: Path) -> Array:
    """An image of whole numbers, as they are."""
    with _opened(path.read_bytes()) as image:
        return np.asarray(image)


def header_says_depth(path: Path) -> bool:
    with _decoding_errors(path.stat().st_size > 0), Image.open(path, formats=FORMATS) as image:
        return image.mode.startswith(DEPTH_MODES)


def encode_image(image: Array, suffix: str = ".png") -> bytes:
    return cv2.imencode(suffix, image)[1].tobytes()


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    # Pillow rather than OpenCV, which cannot tell a size without unpacking and prints its errors itself.
    if data.startswith(LFS_POINTER):
        raise InputError("the file is only a Git LFS pointer; run 'git lfs pull'")
    with _decoding_errors(bool(data)):
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            check_size(image.height, image.width)
            image.verify()
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            if image.format == "TIFF" and getattr(image, "is_animated", False):
                raise InputError("the TIFF file has several pages; save one frame a file")
            yield image


@contextmanager
def _decoding_errors(has_data: bool) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"the image is far larger than the limit of {MAX_SIDE}x{MAX_SIDE} pixels") from error
    except UnidentifiedImageError as error:
        known = "not a PNG, TIFF (up to 32 bits), JPEG, BMP, PPM or WebP image"
        raise InputError(known if has_data else "the image is empty") from error
    except Exception as error:  # Pillow reports damage in many types
        raise InputError(f"the image is cut off or damaged ({error})") from error
