"""The orientation network: from the shapes in a whole frame, whatever their unit, which way is up and how far it is."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..camera import Camera
from ..depth import INVALID
from ..manifest import ORIENTATION, SHIPPED, ModelFolder
from ..sampling import resized
from ..settings import Settings
from ..stages.network import Network

GRAPH = "orientation.onnx"
OUTPUTS = ("turns", "distance")
SIDE = 48  # pixels. Thumbnails are square, so that a frame's proportions say nothing about which way is up
FROM_ABOVE = 4  # the class after the four quarter turns
# Where up lies in the optical frame, for an image that needs each number of clockwise quarter turns.
UPS = ((0, -1, 0), (-1, 0, 0), (0, 1, 0), (1, 0, 0))


def thumbnail(values: Array, camera: Camera) -> tuple[Array, Array]:
    """(SIDE, SIDE) `float32` in the frame's own unit, 0 without a reading; and the view's width and height at 1 m."""
    small = resized(values, (SIDE, SIDE)).astype(np.float32)
    small[~((small > 0) & (small < INVALID))] = 0
    return small, np.array([values.shape[1] / camera.fx, values.shape[0] / camera.fy], np.float32)


@dataclass(frozen=True)
class Orientation:
    turns: Array  # (5,) logits of the clockwise quarter turns that bring the image upright, and of `FROM_ABOVE`
    log_scale: float  # of the metres per unit
    spread: float  # the mean absolute error of `log_scale` that the network expects

    def odds(self, turns: int, against: int) -> float:
        """Log odds that the image needs `turns`, against needing `against` or no particular turn."""
        return float(self.turns[turns] - np.logaddexp(self.turns[against], self.turns[FROM_ABOVE]))


class OrientationNetwork:
    """Takes `depth` (N, 1, SIDE, SIDE) and `geometry` (N, 2) from `thumbnail`."""

    def __init__(self, graph: bytes | None = None) -> None:
        self._network = Network(graph or ModelFolder.open(SHIPPED / ORIENTATION).read(GRAPH), Settings(), OUTPUTS)

    def __call__(self, small: Array, extent: Array, views: tuple[int, ...] = (0, 1, 2, 3)) -> Orientation:
        """The mean opinion on a thumbnail that is shown after each of `views` clockwise quarter turns."""
        turns, distance = self._network.run(
            np.stack([np.rot90(small, -view) for view in views]),
            np.stack([extent[::-1] if view % 2 else extent for view in views]),
        )
        for row, view in zip(turns, views, strict=True):
            row[:FROM_ABOVE] = row[(np.arange(4) - view) % 4]
        log_scale, log_spread = distance.mean(axis=0).tolist()
        return Orientation(turns.mean(axis=0), log_scale, math.exp(log_spread))
