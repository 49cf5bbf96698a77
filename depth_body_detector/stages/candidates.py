"""Candidate centres: cut depth into planes, project each onto its floor line, and take what stands out."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from ..arrays import Array
from ..frame import Frame

ACROSS_PLANES = np.array([0.5, 1, 0.5], np.float32)  # a body is thicker than one plane
NEIGHBOURS = np.ones((3, 5), np.uint8)  # planes and columns that a peak must top
ONE = np.float32(1)


def project(cells: Array, shape: tuple[int, int], weights: Array | None = None) -> Array:
    """The vertical projection of every plane's mask at once: (planes, columns) sums, by each pixel's flat index."""
    return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)


@dataclass(frozen=True)
class RidgeCandidates:
    """Finds narrow, tall things. Walls and floors project to flat lines, which the filter cancels."""

    focal: float = 64.0  # pixels; the frame is shrunk to this
    plane_growth: float = 0.022  # planes are this share of (depth + plane_offset) thick
    plane_offset: float = 2.0  # metres
    farthest: float = 10.0  # metres
    column_width: float = 0.08  # metres
    surround_weight: float = 0.9
    min_height: float = 0.045  # metres by which a ridge must stand out,
    noise_from: float = 3.5  # and beyond this distance, where pixels are coarse,
    noise_growth: float = 0.018  # this much more for each metre

    def __call__(self, frame: Frame) -> tuple[Array, Array]:
        """Return (N, 2) centres in pixel edges and their (N,) distances."""
        # What lies beyond the range weighs nothing, like a hole.
        depths = cv2.threshold(frame.overview(self.focal), self.farthest - 0.0005, 0, cv2.THRESH_TOZERO_INV)[1]
        rows, columns = depths.shape
        pixel_width, pixel_height = frame.shape[1] / columns, frame.shape[0] / rows
        stride = pixel_width / frame.camera.fx / self.column_width  # columns that a pixel spans at one metre
        deepest = depths.item(depths.argmax())
        middle = int(columns / 2 * stride * deepest) + 6  # with room for the filter
        shape = (self._planes_to(deepest), 2 * middle + 1)

        planes = np.log(depths * np.float32(1 / self.plane_offset) + ONE)
        planes *= np.float32(1 / self.plane_growth)
        bearings, row_centres = _pixel_places(rows, columns, stride)
        cells = (depths * bearings + np.float32(middle + 0.5)).astype(np.int32)
        cells += planes.astype(np.int32) * np.int32(shape[1])
        cells = cells.astype(np.intp).ravel()
        shares = depths * depths * np.float32(stride * pixel_height / frame.camera.fy)  # each pixel's metres of height
        heights = project(cells, shape, shares.ravel()).astype(np.float32)
        row_sums = project(cells, shape, (shares * row_centres).ravel())

        ridges = cv2.sepFilter2D(heights, -1, self._ridge_filter, ACROSS_PLANES, borderType=cv2.BORDER_CONSTANT)
        least = np.maximum(cv2.dilate(ridges, NEIGHBOURS), self._min_heights[: shape[0]])
        peaks = (ridges >= least).ravel().nonzero()[0]
        around = peaks[:, None] + _neighbourhood(shape[1])
        totals, moments = (np.add.reduce(sums.take(around, mode="clip"), 1).tolist() for sums in (heights, row_sums))
        found: list[float] = []
        for peak, total, moment in zip(peaks.tolist(), totals, moments, strict=True):
            distance = self._distances[peak // shape[1]]
            column = (peak % shape[1] - middle) / (distance * stride) + columns / 2
            found += column * pixel_width, moment / total * pixel_height, distance
        table = np.array(found).reshape(-1, 3)
        return table[:, :2], table[:, 2]

    def _planes_to(self, depth: float) -> int:
        """How many planes reach this far, with room for the filter."""
        return int(math.log1p(depth / self.plane_offset) / self.plane_growth) + 3

    @cached_property
    def _distances(self) -> list[float]:
        planes = range(self._planes_to(self.farthest))
        return [math.expm1((plane + 0.5) * self.plane_growth) * self.plane_offset for plane in planes]

    @cached_property
    def _min_heights(self) -> Array:
        beyond = np.maximum(np.subtract(self._distances, self.noise_from), 0)
        return (self.min_height + self.noise_growth * beyond).astype(np.float32)[:, None]

    @cached_property
    def _ridge_filter(self) -> Array:
        kernel = np.full(9, -self.surround_weight / 9, np.float32)
        kernel[2:7] += np.array([1, 2, 3, 2, 1]) / 9
        return kernel


@lru_cache(maxsize=4)
def _pixel_places(rows: int, columns: int, stride: float) -> tuple[Array, Array]:
    """For each pixel: the columns of the projection by which it lies off the middle at one metre, and its row."""
    down, across = np.indices((rows, columns), np.float32) + np.float32(0.5)
    return (across - np.float32(columns / 2)) * np.float32(stride), down


@lru_cache(maxsize=512)
def _neighbourhood(columns: int) -> Array:
    """The steps to a peak's `NEIGHBOURS` in a flattened projection."""
    return np.add.outer([-columns, 0, columns], range(-2, 3)).ravel()
