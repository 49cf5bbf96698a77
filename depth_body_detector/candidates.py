"""Candidate centres: cut depth into planes, project each onto its floor line, and take what stands out."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from .arrays import Array
from .frame import Frame

ACROSS_PLANES = np.array([0.5, 1, 0.5], np.float32)  # a body is thicker than one plane


def project(planes: Array, columns: Array, shape: tuple[int, int], weights: Array | None = None) -> Array:
    """The vertical projection of every plane's mask at once: (planes, columns) sums over the given pixels."""
    cells = planes * shape[1] + columns
    return np.bincount(cells, weights, minlength=shape[0] * shape[1]).reshape(shape)


@dataclass(frozen=True)
class RidgeCandidates:
    """Finds narrow, tall things. Walls and floors project to flat lines, which the filter cancels."""

    focal: float = 64.0  # pixels; the frame is shrunk to this
    plane_growth: float = 0.04  # planes are this share of (depth + plane_offset) thick
    plane_offset: float = 2.0  # metres
    farthest: float = 11.0  # metres
    column_width: float = 0.08  # metres
    surround_weight: float = 0.9
    min_height: float = 0.1  # metres by which a ridge must stand out

    def __call__(self, frame: Frame) -> tuple[Array, Array]:
        """Return (N, 2) centres in pixel edges and their (N,) distances."""
        metres = frame.overview(self.focal)
        rows, columns = np.nonzero((metres > 0) & (metres < self.farthest))
        depths = metres[rows, columns]
        pixel = np.divide(frame.shape[::-1], metres.shape[::-1])
        slope = pixel / frame.focal  # metres that a pixel spans at a depth of one metre
        middle = int(metres.shape[1] / 2 * slope[0] * self.farthest / self.column_width) + 2

        planes = (np.log1p(depths / self.plane_offset) / self.plane_growth).astype(np.intp)
        across = (columns + (0.5 - metres.shape[1] / 2)) * depths * (slope[0] / self.column_width)
        cells = (across + (middle + 0.5)).astype(np.intp)
        shape = (int(np.log1p(self.farthest / self.plane_offset) / self.plane_growth) + 2, 2 * middle + 1)
        shares = depths * depths * (slope[0] * slope[1] / self.column_width)
        heights = project(planes, cells, shape, shares).astype(np.float32)
        row_sums = project(planes, cells, shape, shares * (rows + 0.5)).astype(np.float32)

        ridges = cv2.sepFilter2D(heights, -1, self._ridge_filter, ACROSS_PLANES, borderType=cv2.BORDER_CONSTANT)
        peaks = (ridges >= cv2.dilate(ridges, np.ones((3, 5), np.uint8))) & (ridges > self.min_height)
        plane, cell = np.nonzero(peaks)
        distances = np.expm1((plane + 0.5) * self.plane_growth) * self.plane_offset
        row = cv2.blur(row_sums, (5, 3))[plane, cell] / np.maximum(cv2.blur(heights, (5, 3))[plane, cell], 1e-6)
        column = (cell - middle) * self.column_width / (distances * slope[0]) + metres.shape[1] / 2
        return np.column_stack([column, row]) * pixel, distances

    @cached_property
    def _ridge_filter(self) -> Array:
        kernel = np.full(15, -self.surround_weight / 15, np.float32)
        kernel[5:10] += np.array([1, 2, 3, 2, 1]) / 9
        return kernel
