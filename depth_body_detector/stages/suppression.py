"""Non-maximum suppression (NMS) that knows depth: one bounding box a person."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Suppression:
    """Overlapping boxes are the same person only at about the same distance."""

    overlap: float = 0.45  # IoU
    containment: float = 0.8  # intersection over the smaller box
    separation: float = 0.35  # metres

    def __call__(self, boxes: Sequence[list[float]], scores: Sequence[float], distances: Sequence[float]) -> list[int]:
        """Indices of the boxes to keep, best first."""
        kept: list[int] = []
        for index in sorted(range(len(scores)), key=scores.__getitem__, reverse=True):
            box, distance = boxes[index], distances[index]
            for better in kept:
                if abs(distances[better] - distance) <= self.separation and self._overlap(box, boxes[better]):
                    break
            else:
                kept.append(index)
        return kept

    def _overlap(self, a: list[float], b: list[float]) -> bool:
        if a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]:
            return False
        shared = (min(a[2], b[2]) - max(a[0], b[0])) * (min(a[3], b[3]) - max(a[1], b[1]))
        area_a, area_b = (a[2] - a[0]) * (a[3] - a[1]), (b[2] - b[0]) * (b[3] - b[1])
        return shared > self.overlap * (area_a + area_b - shared) or shared > self.containment * min(area_a, area_b)
