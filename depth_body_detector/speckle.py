"""Speckle, from sunlight or another depth camera: noticing it, and filtering it out."""

from __future__ import annotations

import cv2
import numpy as np

from .arrays import Array
from .depth import INVALID

OUTLIER = 0.5  # metres from the median of its neighbours; a lone hole is one too
MOST_OUTLIERS = 0.16  # share of an overview; below it, filtering loses more detail than it gains
FILTER_FOCAL = 280.0  # pixels; finer frames are filtered at about this resolution


def needs_filtering(overview: Array) -> bool:
    outliers = cv2.absdiff(overview, cv2.medianBlur(overview, 3)) > OUTLIER
    return bool(np.count_nonzero(outliers) > MOST_OUTLIERS * overview.size)


def filter_stride(focal: float) -> int:
    return min(max(round(focal / FILTER_FOCAL), 1), 8)


def median_of_readings(millimetres: Array, focal: float) -> Array:
    """A median filter that passes over holes: half of them count as nearest and half as farthest, so they cancel."""
    extremes = np.zeros(millimetres.shape, np.uint16)
    extremes[::2, ::2] = extremes[1::2, 1::2] = INVALID
    filtered = cv2.medianBlur(np.where(millimetres == 0, extremes, millimetres), 5 if focal > FILTER_FOCAL / 2 else 3)
    filtered[filtered == INVALID] = 0
    return filtered
