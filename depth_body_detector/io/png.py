"""PNG files of drawings of depth. With a palette they take a third of OpenCV's time and space."""

from __future__ import annotations

import struct
import zlib
from functools import cache

import cv2
import numpy as np

from ..arrays import Array
from ..drawing import PALETTE, depth_image
from .images import encode_image

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER_END = 33  # bytes
INDEXED = 3  # PNG's colour type
DEPTH_SHADES, TEXT_SHADES = 160, 12
WARNING = (0, 94, 213)  # the caption of a frame without a result
UNKNOWN = 255  # no colour has this index


def encode_drawing(image: Array, software: str, *, indexed: bool) -> bytes:
    """A BGR image as PNG. With `indexed`, each pixel takes the nearest of the colours that `drawing` uses."""
    text = _chunk(b"tEXtSoftware\0" + software.encode())
    if not indexed:
        data = encode_image(image)
        return data[:HEADER_END] + text + data[HEADER_END:]
    rows, columns = image.shape[:2]
    lines = np.zeros((rows, 1 + columns), np.uint8)  # each starts with its filter: none
    lines[:, 1:] = _indices(image)
    deflate = zlib.compressobj(1, strategy=zlib.Z_RLE)
    header = _chunk(b"IHDR" + struct.pack(">IIBB3x", columns, rows, 8, INDEXED))
    palette = _chunk(b"PLTE" + _palette()[0][:, ::-1].tobytes())
    pixels = _chunk(b"IDAT" + deflate.compress(lines.data) + deflate.flush())
    return b"".join([SIGNATURE, header, text, palette, pixels, _chunk(b"IEND")])


def _chunk(typed: bytes) -> bytes:
    return struct.pack(">I", len(typed) - 4) + typed + struct.pack(">I", zlib.crc32(typed))


def _indices(image: Array) -> Array:
    colours, table = _palette()
    keys = cv2.cvtColor(image, cv2.COLOR_BGR2BGR565).view(np.uint16)[..., 0]
    indices = table.take(keys, mode="wrap")
    if indices.max() == UNKNOWN:
        new = np.unique(keys[indices == UNKNOWN])
        wanted = cv2.cvtColor(new.view(np.uint8).reshape(-1, 1, 2), cv2.COLOR_BGR5652BGR) + np.array([4, 2, 4])
        table[new] = np.square(wanted - colours).sum(axis=2).argmin(axis=1)
        indices = table.take(keys, mode="wrap")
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
