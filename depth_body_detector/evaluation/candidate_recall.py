"""Candidate recall: whether the classifier gets to see a person at all."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..camera import Camera
from ..io.labels import Label

BESIDE = 0.25  # metres by which a window's centre may lie outside the person's box
BEFORE_OR_BEHIND = 0.5  # metres by which its distance may differ from theirs


def distance_of(label: Label) -> float:
    """Metres along the optical axis; NaN if the label does not say."""
    if label.distance_m is not None:
        return label.distance_m
    return label.position[2] if label.position else math.nan


def covered_labels(proposals: Array, camera: Camera, labels: Sequence[Label]) -> list[bool]:
    """For each label, whether one of `Pipeline.proposals` is centred on it at about its distance, if that is known."""
    centres, distances = proposals[:, :2], proposals[:, 2]
    margins = BESIDE * np.array([camera.fx, camera.fy]) / distances[:, None]
    boxes = np.array([label.box for label in labels]).reshape(-1, 1, 4)
    is_on = ((centres >= boxes[..., :2] - margins) & (centres <= boxes[..., 2:] + margins)).all(axis=2)
    is_apart = np.abs(np.array([distance_of(label) for label in labels])[:, None] - distances) > BEFORE_OR_BEHIND
    return [bool(covered) for covered in (is_on & ~is_apart).any(axis=1)]
