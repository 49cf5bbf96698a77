"""Keypoint metrics: COCO's object keypoint similarity (OKS), and the errors of 3D joints, facing and posture."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..arrays import Array
from ..detections import Detections
from ..io.labels import Label
from ..skeleton import KEYPOINTS, POSTURES
from .metrics import Matches, match_similarities

# COCO's deviations of its own labels, as shares of a person's size: the nose, then each pair from eyes to ankles.
SIGMAS = np.repeat([0.026, 0.025, 0.035, 0.079, 0.072, 0.062, 0.107, 0.087, 0.089], 2)[1:]
MOST_DETECTIONS = 20  # a frame, as in COCO


def has_keypoints(label: Label) -> bool:
    return any(flag for *_, flag in label.keypoints or ())


def needs_keypoints(label: Label) -> bool:
    """Whether the label has anything to compare with the keypoint network's outputs."""
    return has_keypoints(label) or bool(label.joints or label.facing) or label.posture in POSTURES


def match_keypoints(people: Detections, labels: Sequence[Label]) -> Matches:
    """Match by OKS. A person whose keypoints are not labelled is ignored."""
    points = (
        np.full((len(people), len(KEYPOINTS), 2), np.nan) if people.keypoints is None else people.keypoints[..., :2]
    )
    similarities = np.array([oks(points, label) for label in labels]).reshape(len(labels), len(people)).T
    ignored = np.array([label.ignored or not has_keypoints(label) for label in labels], bool)
    return match_similarities(np.nan_to_num(similarities), people.scores, ignored, MOST_DETECTIONS)


def oks(points: Array, label: Label) -> Array:
    """(N,) from 0 to 1, for (N, K, 2) keypoints."""
    low, high = np.reshape(label.box, (2, 2))
    if has_keypoints(label):
        truth = np.array(label.keypoints)
        counted, offsets = truth[:, 2] > 0, points - truth[:, :2]
    else:  # COCO then takes the distance from the box, grown threefold
        counted, offsets = np.ones(len(SIGMAS), bool), points - points.clip(2 * low - high, 2 * high - low)
    errors = np.square(offsets).sum(axis=2) / (8 * SIGMAS**2 * (label.area or np.prod(high - low)))
    return np.exp(-errors[:, counted]).mean(axis=1)


def pose_errors(people: Detections, index: int, label: Label) -> Iterator[tuple[str, float]]:
    """Of one detection against the person whom it found, as far as both tell."""
    if people.postures is not None and people.postures[index] and label.posture in POSTURES:
        yield "posture_accuracy", float(people.postures[index] == label.posture)
    if people.facing is not None and label.facing:
        ours = people.facing[index]
        angle = math.atan2(np.linalg.norm(np.cross(ours, label.facing)), ours @ label.facing)
        yield "facing_error_deg", math.degrees(angle)
    if people.joints is not None and label.joints:
        counted = np.array(label.keypoints)[:, 2] == 2 if label.keypoints else np.ones(len(KEYPOINTS), bool)
        if counted.any():
            yield "joint_error_m", float(np.linalg.norm(people.joints[index] - label.joints, axis=1)[counted].mean())
