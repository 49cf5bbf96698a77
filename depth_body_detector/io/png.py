"""PNG files of drawings of depth. With a palette they take a third of OpenCV's time and space."""

from __future__ import annotations

import struct
import zlib
from functools import cache

import cv2
import numpy as np

from ..arrays import Array
from ..drawing import PALETTE, depth_image

SIGNATURE = b"\x89PNG\r\n\x1a\n"
INDEXED, RGB = 3, 2  # PNG's colour types
DEPTH_SHADES, TEXT_SHADES = 160, 12
WARNING = (0, 94, 213)  # the caption of a frame without a result
UNKNOWN = 255  # no colour has this index


def encode_drawing(image: Array, software: str, *, indexed: bool) -> bytes:
    """A BGR image as PNG. With `indexed`, each pixel takes the nearest of the colours that `drawing` uses."""
    pixels = _indices(image)[..., None] if indexed else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
    rows, columns, channels = pixels.shape
    flat, lines = pixels.reshape(rows, -1), np.empty((rows, 1 + columns * channels), np.uint8)
    lines[:, 0], lines[:, 1 : 1 + channels] = 1, flat[:, :channels]  # filter 1: less the pixel to the left
    np.subtract(flat[:, channels:], flat[:, :-channels], out=lines[:, 1 + channels :])
    deflate = zlib.compressobj(1, strategy=zlib.Z_RLE)
    chunks = [
        b"IHDR" + struct.pack(">IIBB3x", columns, rows, 8, INDEXED if indexed else RGB),
        b"tEXtSoftware\0" + software.encode(),
        *([b"PLTE" + _palette()[0][:, ::-1].tobytes()] if indexed else []),
        b"IDAT" + deflate.compress(lines.data) + deflate.flush(),
        b"IEND",
    ]
    return SIGNATURE + b"".join(
        struct.pack(">I", len(it) - 4) + it + struct.pack(">I", zlib.crc32(it)) for it in chunks
    )


def _indices(image: Array) -> Array:
    colours, table = _palette()
    keys = cv2.cvtColor(image, cv2.COLOR_BGR2BGR565).view(np.uint16)[..., 0]
    indices = table.take(keys)
    if indices.max() == UNKNOWN:
        new = np.unique(keys[indices == UNKNOWN])
        wanted = cv2.cvtColor(new.view(np.uint8).reshape(-1, 1, 2), cv2.COLOR_BGR5652BGR) + np.array([4, 2, 4])
        table[new] = np.square(wanted - colours).sum(axis=2).argmin(axis=1)
        indices = table.take(keys)
    return indices


@cache
def _palette() -> tuple[Array, Array]:
    """(N, 3) BGR colours, and the index for each 16-bit colour, filled in as they occur."""
    ramp = np.unique(depth_image(np.arange(2**14, dtype=np.uint16).reshape(128, 128)).reshape(-1, 3), axis=0)
    ramp = ramp[np.linspace(0, len(ramp) - 1, DEPTH_SHADES).round().astype(int)]
    shades = np.linspace(1, 0, TEXT_SHADES, endpoint=False)[:, None, None] * [*PALETTE, WARNING, (255, 255, 255)]
    table = np.full(2**16, UNKNOWN, np.uint8)
    table[0] = 0  # holes are black
    return np.vstack([ramp, shades.reshape(-1, 3).round().astype(np.uint8)]), table
