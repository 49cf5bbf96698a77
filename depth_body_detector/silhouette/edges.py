"""The edge map of an image, and the features of its edges (Eq. 8)."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array

WINDOW = (128, 64)  # rows, columns
BODY_ROWS = 96  # a person's height in a window
CANNY_THRESHOLDS = (40, 100)
ENTROPY_SIDE, DEVIATION_SIDE = 7, 5
ENTROPY_LEVELS = 16  # 49 pixels cannot fill more

_shares = np.arange(256).clip(1) / ENTROPY_SIDE**2
_ENTROPY_OF_COUNT = (-np.arange(256) / ENTROPY_SIDE**2 * np.log2(_shares)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Edges:
    """The edge pixels of one window."""

    rows: Array  # (N,)
    columns: Array  # (N,)
    angles: Array  # (N,) of the gradient, in radians
    features: Array  # (N, D)

    def __getitem__(self, index: Array) -> Edges:
        return Edges(self.rows[index], self.columns[index], self.angles[index], self.features[index])


@dataclass(frozen=True, eq=False)
class EdgeMap:
    """The edges of a whole image, computed once for all its windows."""

    strength: Array  # (rows, columns); 0 where there is no edge
    angles: Array  # (rows, columns)
    features: Array  # (rows, columns, D)

    @classmethod
    def of(cls, image: Array, features: Array) -> EdgeMap:
        """Canny's edges of a `uint8` image."""
        across, down = gradients(image)
        found = cv2.Canny(across, down, *CANNY_THRESHOLDS, L2gradient=True) > 0
        strength, angles = np.zeros((2, *found.shape), np.float32)
        strength[found], angles[found] = np.hypot(across[found], down[found]), np.arctan2(down[found], across[found])
        return cls(strength, angles, features)

    def strongest(self, count: int, top: int = 0, left: int = 0) -> Edges:
        """At most `count` edges of the window with this corner. The limit bounds the kernel matrix."""
        window = np.s_[top : top + WINDOW[0], left : left + WINDOW[1]]
        strength = self.strength[window].ravel()
        places = np.flatnonzero(strength > 0)
        if len(places) > count:
            places = places[np.argsort(-strength[places], kind="stable")[:count]]
        rows, columns = np.divmod(places, WINDOW[1])
        return Edges(rows, columns, self.angles[window][rows, columns], self.features[window][rows, columns])


def colour_edges(bgr: Array) -> EdgeMap:
    """Edges with L*, a*, b* and the texture of L*."""
    lab = cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab)
    return EdgeMap.of(bgr, np.dstack([lab, *texture(cv2.extractChannel(lab, 0))]))


def gradients(image: Array) -> tuple[Array, Array]:
    """`int16` slopes across and down, each pixel's from the channel that is steepest there."""
    smooth = cv2.GaussianBlur(image, (0, 0), 1)
    across, down, steepest = np.zeros((3, *image.shape[:2]), np.int16)
    for channel in cv2.split(smooth):
        slopes = cv2.Sobel(channel, cv2.CV_16S, 1, 0), cv2.Sobel(channel, cv2.CV_16S, 0, 1)
        steepness = np.abs(slopes[0]) + np.abs(slopes[1])
        steeper = (steepness > steepest).view(np.uint8)
        for source, target in zip((*slopes, steepness), (across, down, steepest), strict=True):
            cv2.copyTo(source, steeper, target)
    return across, down


def texture(grey: Array) -> tuple[Array, Array]:
    """The local entropy, in bits, and the local standard deviation of a `uint8` image."""
    levels = grey // (256 // ENTROPY_LEVELS)
    entropy = np.zeros(grey.shape, np.float32)
    for level in range(ENTROPY_LEVELS):
        counts = cv2.boxFilter((levels == level).view(np.uint8), -1, (ENTROPY_SIDE,) * 2, normalize=False)
        entropy += cv2.LUT(counts, _ENTROPY_OF_COUNT)
    values, side = grey.astype(np.float32), (DEVIATION_SIDE,) * 2
    variance = cv2.blur(values * values, side) - cv2.blur(values, side) ** 2
    return entropy, np.sqrt(np.maximum(variance, 0))
