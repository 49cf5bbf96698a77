"""Tracked people at one instant, as parallel arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Array
from .detections import Columns

NO_DETECTION = -1


@dataclass(frozen=True, eq=False)
class Tracks(Columns):
    """Confirmed tracks in rising order of id, those of briefly hidden people included.

    All is in metres and seconds: in the fixed frame if there is a pose, otherwise in the optical frame.
    """

    ids: Array  # (N,) as in `Detections.track_ids`
    scores: Array  # (N,) of the last detection
    positions: Array  # (N, 3) filtered centre of the body's 3D bounding box
    velocities: Array  # (N, 3)
    position_covariances: Array  # (N, 3, 3)
    velocity_covariances: Array  # (N, 3, 3)
    rotations: Array  # (N, 3, 3) the box's axes as columns: z is up, and x is `facing` where that is known
    sizes: Array  # (N, 3) along those axes
    floor_positions: Array  # (N, 3) under `positions`; NaN without a floor
    heights: Array  # (N,) of the body's top above the floor, smoothed; NaN until it has been seen
    nearest: Array  # (N, 3) the point nearest to the camera; it moves with a predicted track
    facing: Array  # (N, 3) unit vectors, smoothed; NaN without keypoints
    postures: Array  # (N,) str, smoothed; "" without keypoints
    ages: Array  # (N,) seconds since the first detection
    unseen: Array  # (N,) seconds since the last one
    detection_indices: Array  # (N,) rows of this frame's `Detections`, or `NO_DETECTION`

    @property
    def predicted(self) -> Array:
        """(N,) bool: whether the person was not detected this time."""
        return self.unseen > 0

    @classmethod
    def from_rows(cls, rows: list[dict[str, Any]]) -> Tracks:
        """From one dictionary a person, by column name. What is left out is unknown."""
        if not rows:
            return _NO_TRACKS
        columns = {
            name: np.array([row.get(name, unknown) for row in rows], unknown.dtype.type)
            for name, unknown in _UNKNOWN.items()
        }
        return cls(**columns)

    def rows(self) -> list[dict[str, Any]]:
        """The reverse of `from_rows`."""
        return [{name: column[index] for name, column in vars(self).items()} for index in range(len(self))]

    @classmethod
    def empty(cls) -> Tracks:
        return _NO_TRACKS


_UNKNOWN: dict[str, Array] = {
    "ids": np.array(-1, np.int64),
    "detection_indices": np.array(NO_DETECTION, np.int64),
    "postures": np.array(""),
    "rotations": np.eye(3),
    **dict.fromkeys(("ages", "unseen"), np.array(0.0)),
    **dict.fromkeys(("scores", "heights"), np.array(np.nan)),
    **dict.fromkeys(("positions", "velocities", "sizes", "floor_positions", "nearest", "facing"), np.full(3, np.nan)),
    **dict.fromkeys(("position_covariances", "velocity_covariances"), np.full((3, 3), np.nan)),
}
_NO_TRACKS = Tracks(**{name: np.empty((0, *unknown.shape), unknown.dtype) for name, unknown in _UNKNOWN.items()})
