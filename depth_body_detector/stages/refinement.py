"""Test-time augmentation, only for the detections that it could decide."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ..arrays import Array
from ..frame import Frame
from .gate import fitted_windows
from .network import Network
from .suppression import Suppression
from .windows import Windows, from_pixels, to_pixels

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
        boxes, distances = windows.pixel_boxes(frame, outputs["boxes"]), windows.distances.tolist()
        kept = self.suppress(boxes, scores, distances)
        uncertain = [index for index in kept if low < scores[index] < high]
        if not uncertain:
            return outputs
        fitted = fitted_windows(frame, [boxes[index] for index in uncertain], [distances[index] for index in uncertain])
        again = self.network(frame, fitted, mirrored=True)
        rows = zip(uncertain, fitted.table.tolist(), again["scores"].tolist(), again["boxes"].tolist(), strict=True)
        for index, window, score, (left, top, right, bottom) in rows:
            box = from_pixels(windows.table[index].tolist(), to_pixels(window, [-right, top, -left, bottom]))
            outputs["boxes"][index] = [(a + b) / 2 for a, b in zip(outputs["boxes"][index].tolist(), box, strict=True)]
            outputs["scores"][index] = 1 / (1 + math.sqrt(_odds_against(scores[index]) * _odds_against(score)))
        for index, score in enumerate(scores):
            # A duplicate that NMS would have dropped must not win now that its better has been marked down.
            if score < high and index not in kept:
                outputs["scores"][index] = 0
        return outputs


def _odds_against(score: float) -> float:
    return 1 / min(max(score, SUREST), 1 - SUREST) - 1
