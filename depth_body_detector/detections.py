"""The people in one frame, as parallel arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .arrays import Array

Table = TypeVar("Table", bound="Columns")


class Columns:
    """A dataclass of parallel arrays, one row a person. Indexing selects rows: `people[people.scores > 0.9]`."""

    scores: Array

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self: Table, index: Any) -> Table:
        chosen = np.atleast_1d(np.arange(len(self))[index])
        return self.with_columns(**{name: array[chosen] for name, array in vars(self).items() if array is not None})

    def with_columns(self: Table, **columns: Array | None) -> Table:
        """A copy in which these take the place of its own, made without the slow constructor of a frozen dataclass."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **columns)
        return copy


@dataclass(frozen=True, eq=False)
class Detections(Columns):
    """People in falling order of score. All but `velocities` is in the optical frame, in metres."""

    boxes: Array  # (N, 4) x1, y1, x2, y2 in pixel edges, around the visible body
    scores: Array  # (N,) 0 to 1
    positions: Array  # (N, 3) median of the visible body; NaN for people found in colour
    masks: Array | None = None  # (N, rows, columns) bool, when asked for
    track_ids: Array | None = None  # (N,) from a Tracker
    velocities: Array | None = None  # (N, 3) metres a second, from a Tracker; in the fixed frame if it has a pose
    points: Array | None = None  # (N,) of objects: each an (M, 3) sample of the visible body, M >= 1

    # Body geometry, from a Pipeline.
    nearest: Array | None = None  # (N, 3) the point of the body that is nearest to the camera
    floor_positions: Array | None = None  # (N, 3) on the floor, under the body's centre; NaN without a floor
    heights: Array | None = None  # (N,) of the body's top above the floor; NaN without a floor or a top in view
    box_poses: Array | None = None  # (N, 4, 4) of the 3D bounding box: its centre, and its axes with z up
    box_sizes: Array | None = None  # (N, 3) along those axes
    covariances: Array | None = None  # (N, 3, 3) of `positions`, about the body's true centre
    truncated: Array | None = None  # (N, 4) bool: whether the upright view's left, top, right, bottom cuts the body
    occluded: Array | None = None  # (N,) bool: whether somebody nearer covers a good part of the body's top

    # When keypoints are asked for.
    keypoints: Array | None = None  # (N, K, 3) x and y in pixels, and confidence
    joints: Array | None = None  # (N, K, 3)
    facing: Array | None = None  # (N, 3) unit vectors
    postures: Array | None = None  # (N,) str

    @classmethod
    def empty(cls) -> Detections:
        return cls(np.zeros((0, 4)), np.zeros(0), np.zeros((0, 3)))


def box_overlaps(first: Array, second: Array) -> Array:
    """Intersection over union of (..., 4) boxes, which broadcast: `box_overlaps(a[:, None], b)` pairs all."""
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    shared = sides.clip(0).prod(axis=-1)
    areas = (first[..., 2:] - first[..., :2]).prod(axis=-1) + (second[..., 2:] - second[..., :2]).prod(axis=-1)
    return shared / np.maximum(areas - shared, 1e-9)
