"""Candidate recall: whether the classifier gets to see a person at all."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..camera import Camera
from ..detections import Detections
from ..detector import Detector
from ..frame import Frame, read_ignore_mask
from ..io.coco import Label

BESIDE = 0.25  # metres by which a window's centre may lie outside the person's box
BEFORE_OR_BEHIND = 0.5  # metres by which its distance may differ from theirs


def distance_of(label: Label) -> float:
    """Metres along the optical axis; NaN if the label does not say."""
    if label.distance_m is not None:
        return label.distance_m
    return label.position[2] if label.position else math.nan


class Coverage:
    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._ignored = read_ignore_mask(detector.settings.ignore_mask)

    def __call__(self, depth: Array, camera: Camera, labels: Sequence[Label]) -> list[bool]:
        """For each label, whether a proposed window is centred on it at about its distance, where that is known."""
        if not labels:
            return []
        frame = Frame(depth, camera, self._detector.settings, self._ignored)
        windows = self._detector.model.propose(frame)
        points = Detections(np.tile(windows.centres, 2), windows.distances, np.ones((len(windows), 3)))
        centres = frame.restore(points).boxes[:, :2]
        margins = BESIDE * np.array([camera.fx, camera.fy]) / windows.distances[:, None]
        boxes = np.array([label.box for label in labels])[:, None]
        is_on = ((centres >= boxes[..., :2] - margins) & (centres <= boxes[..., 2:] + margins)).all(axis=2)
        is_apart = np.abs(np.array([[distance_of(label)] for label in labels]) - windows.distances) > BEFORE_OR_BEHIND
        return [bool(covered) for covered in (is_on & ~is_apart).any(axis=1)]
