"""Pose estimation: a second network gives each detected person's keypoints, facing and posture."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..frame import QUARTER_TURNS, Frame
from ..skeleton import KEYPOINTS, POSTURES
from .network import Network
from .windows import Windows

FILE = "keypoints.onnx"
# `keypoints` (N, K, 4): x and y in window units, metres behind the window's plane, and a confidence;
# `facing` (N, 3) in the window's axes (see `bearings`); `postures` (N, 4) logits.
KEYPOINT_OUTPUTS = ("keypoints", "facing", "postures")
ZOOM, MARGIN = 1.08, 0.32  # a window is this many times its box, plus this many metres
NEAREST_JOINT = 0.05  # metres
POSTURE_NAMES = np.array(POSTURES)


def pose_windows(frame: Frame, boxes: Array, distances: Array) -> Windows:
    sizes = (boxes[:, 2:] - boxes[:, :2]) * ZOOM + MARGIN * frame.focal / np.maximum(distances, 1)[:, None]
    return Windows.around((boxes[:, :2] + boxes[:, 2:]) / 2, sizes, distances)


def bearings(frame: Frame, pixels: Array) -> Array:
    """(..., 2) x/z and y/z of pixel edges.

    A window off the optical axis shows space sheared by its centre's bearing, and the network cannot know that.
    So it gives facing as the chest's normal in the sheared space, whose z is the true z plus bearing . (x, y).
    """
    return (pixels - (frame.camera.cx + 0.5, frame.camera.cy + 0.5)) / frame.focal


@dataclass(frozen=True)
class PoseEstimator:
    network: Network

    def __call__(self, frame: Frame, boxes: Array, distances: Array) -> dict[str, Array]:
        """From boxes in the upright frame, columns of `Detections` for the original image and its optical frame."""
        shape = (len(boxes), len(KEYPOINTS), 3)
        if not len(boxes):
            nothing = np.zeros(shape)
            return {"keypoints": nothing, "joints": nothing, "facing": nothing[:, 0], "postures": POSTURE_NAMES[:0]}
        windows = pose_windows(frame, boxes, distances)
        outputs = self.network(frame, windows)
        estimates, facing = outputs["keypoints"], outputs["facing"].astype(float)
        pixels = (estimates[..., :2] * windows.sizes[:, None] + windows.centres[:, None]).reshape(-1, 2)
        depths = np.maximum(estimates[..., 2] + distances[:, None], NEAREST_JOINT).reshape(-1, 1)
        joints = frame.restore_points(np.hstack([bearings(frame, pixels) * depths, depths]))
        pixels = frame.original_boxes(np.hstack([pixels, pixels]))[:, :2]
        facing[:, 2] -= (facing[:, :2] * bearings(frame, windows.centres)).sum(axis=1)
        return {
            "keypoints": np.hstack([pixels, estimates[..., 3].reshape(-1, 1)]).reshape(shape),
            "joints": joints.reshape(shape),
            "facing": facing @ QUARTER_TURNS[frame.turns] / np.linalg.norm(facing, axis=1, keepdims=True).clip(1e-9),
            "postures": POSTURE_NAMES[outputs["postures"].argmax(axis=1)],
        }
