"""Non-maximum suppression (NMS) that knows depth: one bounding box a person."""

from __future__ import annotations

from dataclasses import dataclass

from ..arrays import Array


@dataclass(frozen=True)
class Suppression:
    """Overlapping boxes are the same person only at about the same distance."""

    overlap: float = 0.45  # IoU
    containment: float = 0.8  # intersection over the smaller box
    separation: float = 0.35  # metres

    def __call__(self, boxes: Array, scores: Array, distances: Array) -> list[int]:
        """Indices of the boxes to keep, best first."""
        # Plain floats: for the handful of boxes in a frame, arrays cost more than they save.
        corners, depths = boxes.tolist(), distances.tolist()
        kept: list[int] = []
        for index in (-scores).argsort(kind="stable").tolist():
            for better in kept:
                if self._same(corners[index], corners[better], abs(depths[index] - depths[better])):
                    break
            else:
                kept.append(index)
        return kept

    def _same(self, a: list[float], b: list[float], gap: float) -> bool:
        width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
        if width <= 0 or height <= 0 or gap > self.separation:
            return False
        intersection, area_a, area_b = width * height, (a[2] - a[0]) * (a[3] - a[1]), (b[2] - b[0]) * (b[3] - b[1])
        return intersection > self.overlap * (area_a + area_b - intersection) or intersection > self.containment * min(
            area_a, area_b
        )
