"""The people in one frame, as parallel arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Array


@dataclass(frozen=True, eq=False)
class Detections:
    """People in falling order of score. Indexing selects some: `people[people.scores > 0.9]`."""

    boxes: Array  # (N, 4) x1, y1, x2, y2 in pixel edges, around the visible body
    scores: Array  # (N,) 0 to 1
    positions: Array  # (N, 3) metres in the optical frame; NaN for people found in colour
    masks: Array | None = None  # (N, rows, columns) bool, when asked for
    track_ids: Array | None = None  # (N,) from a Tracker
    velocities: Array | None = None  # (N, 3) metres a second, from a Tracker

    @classmethod
    def empty(cls) -> Detections:
        return cls(np.zeros((0, 4)), np.zeros(0), np.zeros((0, 3)))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: Any) -> Detections:
        chosen = np.atleast_1d(np.arange(len(self))[index])
        columns: dict[str, Any] = {name: array[chosen] for name, array in vars(self).items() if array is not None}
        return Detections(**columns)


def box_overlaps(first: Array, second: Array) -> Array:
    """Intersection over union of (..., 4) boxes, which broadcast: `box_overlaps(a[:, None], b)` pairs all."""
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    shared = sides.clip(0).prod(axis=-1)
    areas = (first[..., 2:] - first[..., :2]).prod(axis=-1) + (second[..., 2:] - second[..., :2]).prod(axis=-1)
    return shared / np.maximum(areas - shared, 1e-9)
