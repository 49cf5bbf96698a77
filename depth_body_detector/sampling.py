"""Nearest-neighbour sampling of an image as if it had been turned, without turning all of it."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from .arrays import Array

NO_FRACTIONS: Any = None  # the second half of a map for `cv2.remap`


def sampled(image: Array, turns: int, rows: Array, columns: Array, outside: float) -> Array:
    """(N, R, C) values at (N, R) rows and (N, C) columns, which count from 1, after clockwise quarter turns."""
    down, across = _axes(image.shape, turns)
    pixels = down.take(rows[:, :, None], mode="clip") + across.take(columns[:, None], mode="clip")
    return _remapped(image, pixels.reshape(len(pixels), -1), outside).reshape(pixels.shape)


def resampled(image: Array, turns: int, shape: tuple[int, ...]) -> Array:
    """The whole image after clockwise quarter turns, at this shape."""
    return _remapped(image, _even_pixels(image.shape, turns, shape), 0)


def resized(image: Array, shape: tuple[int, ...]) -> Array:
    return cv2.resize(image, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def _remapped(image: Array, pixels: Array, outside: float) -> Array:
    return cv2.remap(image, pixels[..., None].view(np.int16), NO_FRACTIONS, cv2.INTER_NEAREST, borderValue=(outside,))


@lru_cache(maxsize=16)
def _even_pixels(image_shape: tuple[int, ...], turns: int, shape: tuple[int, ...]) -> Array:
    down, across = (
        axis[resized(np.arange(1, len(axis) - 1, dtype=np.uint16)[None], (1, count))[0]]
        for axis, count in zip(_axes(image_shape, turns), shape, strict=True)
    )
    return down[:, None] + across


@lru_cache(maxsize=16)
def _axes(shape: tuple[int, ...], turns: int) -> tuple[Array, Array]:
    """Where the rows and the columns of a turned image, with one more at either end, lie in the image of this shape.

    Each entry is an x and a y of `int16`, one of them 0, so a row's plus a column's is a pixel of OpenCV's map.
    """
    down, across = np.outer(np.arange(-1, shape[0] + 1), [0, 1]), np.outer(np.arange(-1, shape[1] + 1), [1, 0])
    for _ in range(turns):
        down, across = across, down[::-1]
    return down.astype(np.int16).view(np.uint32).ravel(), across.astype(np.int16).view(np.uint32).ravel()
