"""Test-time augmentation, only for the detections that it could decide."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..frame import Frame
from .gate import fitted_windows, inside
from .network import Network
from .suppression import Suppression
from .windows import Windows

MIRRORED_EDGES, MIRROR = [2, 1, 0, 3], np.array([-1, 1, -1, 1], np.float32)
SUREST = 1e-4  # the nearest that a score comes to 0 or 1, so that its odds are finite


@dataclass(frozen=True)
class Refinement:
    """The range of scores that get a second pass."""

    low: float = 0.3
    high: float = 0.9


@dataclass(frozen=True)
class RefiningClassifier:
    """Classifies an uncertain detection again, mirrored and in a window fitted to its own box, and averages both."""

    network: Network
    refinement: Refinement
    suppress: Suppression

    def __call__(self, frame: Frame, windows: Windows) -> dict[str, Array]:
        outputs, low, high = self.network(frame, windows), self.refinement.low, self.refinement.high
        scores = outputs["scores"].tolist()
        if not any(low < score < high for score in scores):
            return outputs
        boxes = inside(frame, windows.to_pixels(outputs["boxes"]))
        kept = self.suppress(boxes, outputs["scores"], windows.distances)
        uncertain = np.array([index for index in kept if low < scores[index] < high], np.intp)
        if len(uncertain):
            windows = windows[uncertain]
            fitted = fitted_windows(frame, boxes[uncertain], windows.distances)
            again = self.network(frame, fitted, mirrored=True)
            boxes = windows.from_pixels(fitted.to_pixels(again["boxes"][:, MIRRORED_EDGES] * MIRROR))
            outputs["boxes"][uncertain] = (outputs["boxes"][uncertain] + boxes) / 2
            both = np.clip([outputs["scores"][uncertain], again["scores"]], SUREST, 1 - SUREST)
            outputs["scores"][uncertain] = 1 / (1 + np.sqrt((1 / both - 1).prod(axis=0)))  # the mean of the logits
            # A duplicate that NMS would have dropped must not win now that its better has been marked down.
            outputs["scores"][[index for index in range(len(scores)) if index not in kept and scores[index] < high]] = 0
        return outputs
