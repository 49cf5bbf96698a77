"""Candidate centres: cut depth into planes, project each onto its floor line, and take what stands out."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..arrays import Array
from ..frame import Frame

ACROSS_PLANES = np.array([0.5, 1, 0.5], np.float32)  # a body is thicker than one plane
NEIGHBOURS = np.ones((3, 5), np.uint8)  # planes and columns that a peak must top
STEPS_DOWN, STEPS_RIGHT = np.mgrid[-1:2, -2:3].reshape(2, -1)  # to each of them


def project(planes: Array, columns: Array, shape: tuple[int, int], weights: Array | None = None) -> Array:
    """The vertical projection of every plane's mask at once: (planes, columns) sums over the given pixels."""
    cells = planes * shape[1] + columns
    return np.bincount(cells, weights, minlength=shape[0] * shape[1]).reshape(shape)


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
        deepest = float(depths.max())
        middle = int(columns / 2 * stride * deepest) + 6  # with room for the filter
        shape = (self._planes_to(deepest), 2 * middle + 1)

        planes = (np.log(depths * (1 / self.plane_offset) + 1) * (1 / self.plane_growth)).astype(np.int32).ravel()
        bearings = np.arange(0.5 - columns / 2, columns / 2, dtype=np.float32) * stride
        cells = (depths * bearings + (middle + 0.5)).astype(np.int32).ravel()
        shares = depths * depths * (stride * pixel_height / frame.camera.fy)  # each pixel's metres of height
        heights = project(planes, cells, shape, shares.ravel()).astype(np.float32)
        row_sums = project(planes, cells, shape, (shares * np.arange(0.5, rows)[:, None]).ravel())

        ridges = cv2.sepFilter2D(heights, -1, self._ridge_filter, ACROSS_PLANES, borderType=cv2.BORDER_CONSTANT)
        peaks = (
            (ridges >= np.maximum(cv2.dilate(ridges, NEIGHBOURS), self._min_heights[: shape[0]])).ravel().nonzero()[0]
        )
        plane, cell = np.divmod(peaks, shape[1])
        distances = self._distances[plane]
        around = peaks[:, None] + (STEPS_DOWN * shape[1] + STEPS_RIGHT)
        centres = np.empty((len(peaks), 2))
        centres[:, 0] = ((cell - middle) / (distances * stride) + columns / 2) * pixel_width
        centres[:, 1] = (
            row_sums.take(around, mode="clip").sum(1) / heights.take(around, mode="clip").sum(1) * pixel_height
        )
        return centres, distances

    def _planes_to(self, depth: float) -> int:
        """How many planes reach this far, with room for the filter."""
        return int(math.log1p(depth / self.plane_offset) / self.plane_growth) + 3

    @cached_property
    def _distances(self) -> Array:
        return np.expm1((np.arange(self._planes_to(self.farthest)) + 0.5) * self.plane_growth) * self.plane_offset

    @cached_property
    def _min_heights(self) -> Array:
        beyond = np.maximum(self._distances - self.noise_from, 0)
        return (self.min_height + self.noise_growth * beyond).astype(np.float32)[:, None]

    @cached_property
    def _ridge_filter(self) -> Array:
        kernel = np.full(9, -self.surround_weight / 9, np.float32)
        kernel[2:7] += np.array([1, 2, 3, 2, 1]) / 9
        return kernel
