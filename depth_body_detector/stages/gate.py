"""A cheap first look: drop what is plainly not a person, and fit a finer window to each proposal."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..frame import Frame
from .network import Network
from .suppression import Suppression
from .windows import Box, Window, Windows

GATE_OUTPUTS = ("scores", "boxes", "distances")
ZOOM = 1.15  # a fitted window is this many times its box,
MARGIN = 0.45  # plus this many metres of surroundings
PROPOSAL_NMS = Suppression(overlap=0.5, containment=1.0, separation=0.3)


def fitted_window(frame: Frame, box: Box, distance: float) -> Window:
    (left, top, right, bottom), margin = box, MARGIN / distance
    width, height = (right - left) * ZOOM + margin * frame.camera.fx, (bottom - top) * ZOOM + margin * frame.camera.fy
    return [(left + right) / 2, (top + bottom) / 2, width, height, distance]


def fitted_windows(frame: Frame, boxes: Iterable[Box], distances: Iterable[float]) -> Windows:
    """Windows around boxes in pixel edges."""
    return Windows.of([fitted_window(frame, *proposal) for proposal in zip(boxes, distances, strict=True)])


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
        proposals = self.survivors(frame, windows, outputs["scores"], outputs["boxes"], outputs["distances"])
        return fitted_windows(frame, *proposals)

    def survivors(
        self, frame: Frame, windows: Windows, scores: Array, boxes: Array, distances: Array
    ) -> tuple[list[Box], list[float]]:
        """From the network's outputs, one box in pixel edges and one distance for each proposal that passes."""
        each, threshold = scores.size // len(scores), self.threshold
        passed = {index: score for index, score in enumerate(scores.ravel().tolist()) if score >= threshold}
        rows = np.array(list(passed), np.intp)
        corners = windows[rows // each].pixel_boxes(frame, boxes.reshape(-1, 4)[rows])
        depths = distances.take(rows).tolist()
        kept = PROPOSAL_NMS(corners, list(passed.values()), depths)
        return [corners[index] for index in kept], [depths[index] for index in kept]
