"""A cheap first look: drop what is plainly not a person, and fit a finer window to each proposal."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..frame import Frame
from .network import Network
from .suppression import Suppression
from .windows import Windows

GATE_OUTPUTS = ("scores", "boxes", "distances")
ZOOM = 1.15  # a fitted window is this many times its box,
MARGIN = 0.45  # plus this many metres of surroundings
PROPOSAL_NMS = Suppression(overlap=0.5, containment=1.0, separation=0.3)


def fitted_windows(frame: Frame, boxes: Array, distances: Array) -> Windows:
    """Windows around (N, 4) boxes in pixel edges."""
    sizes = (boxes[:, 2:] - boxes[:, :2]) * ZOOM + MARGIN * frame.focal / distances[:, None]
    return Windows((boxes[:, :2] + boxes[:, 2:]) / 2, sizes, distances)


def inside(frame: Frame, boxes: Array) -> Array:
    return np.minimum(np.maximum(boxes, 0), frame.shape[::-1] * 2)


@dataclass(frozen=True)
class Gate:
    """Its network gives `scores` (N, P), `boxes` (N, P, 4) in window units and `distances` (N, P) in metres.

    P is the count of proposals for each window: two people at one depth and in one column make only one candidate.
    """

    network: Network
    threshold: float

    def __call__(self, frame: Frame, windows: Windows) -> Windows:
        if not len(windows):
            return windows
        outputs = self.network(frame, windows)
        return fitted_windows(frame, *self.survivors(frame, windows, *(outputs[name] for name in GATE_OUTPUTS)))

    def survivors(
        self, frame: Frame, windows: Windows, scores: Array, boxes: Array, distances: Array
    ) -> tuple[Array, Array]:
        """From the network's outputs, one box in pixel edges and one distance for each proposal that passes."""
        passed = (scores >= self.threshold).nonzero()
        boxes, distances = inside(frame, windows[passed[0]].to_pixels(boxes[passed])), distances[passed]
        kept = PROPOSAL_NMS(boxes, scores[passed], distances)
        return boxes[kept], distances[kept]
