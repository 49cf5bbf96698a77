"""Hold on to one person, and say so when they are lost."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from .arrays import Array
from .tracks import Tracks


class Target(NamedTuple):
    state: Literal["searching", "following", "predicted", "lost"]
    track_id: int | None = None
    position: Array | None = None  # once lost, where the person was last seen
    velocity: Array | None = None  # None once lost
    unseen: float = 0.0  # seconds


class TargetLock:
    """Locks on to the nearest person within `reach` metres, and never takes another for them.

    A lost target stays lost until the same id is back, or until `release` or `lock`.
    """

    def __init__(self, reach: float = 3.0) -> None:
        self.reach = reach
        self.release()

    def lock(self, track_id: int | None) -> None:
        self._id = track_id
        self._last_position: Array | None = None
        self._last_seen: float | None = None

    def release(self) -> None:
        self.lock(None)

    def update(self, tracks: Tracks, seconds: float, robot_xy: Sequence[float] = (0.0, 0.0)) -> Target:
        """`robot_xy` is in the tracks' frame, whose z is up. Pass `Tracks.empty()` while no tracks arrive."""
        if self._id is None:
            distances = np.where(tracks.predicted, np.inf, np.linalg.norm(tracks.positions[:, :2] - robot_xy, axis=1))
            if not (distances <= self.reach).any():
                return Target("searching")
            self._id = int(tracks.ids[np.nanargmin(distances)])
        if self._last_seen is None:
            self._last_seen = seconds
        for index in np.flatnonzero(tracks.ids == self._id):
            position, velocity, unseen = tracks.positions[index], tracks.velocities[index], float(tracks.unseen[index])
            if unseen:
                return Target("predicted", self._id, position, velocity, unseen)
            self._last_position, self._last_seen = position, seconds
            return Target("following", self._id, position, velocity)
        return Target("lost", self._id, self._last_position, None, max(seconds - self._last_seen, 0.0))
