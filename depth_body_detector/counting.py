"""Count the people who cross a line on the floor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .errors import InputError
from .tracks import Tracks

REMEMBERED = 1000  # ids; a hidden person is missing from `Tracks` for a while, and may come back across the line


class Crossing(NamedTuple):
    track_id: int
    direction: int  # 1 for in, -1 for out


class LineCounter:
    """The line runs from `start` to `end`, (x, y) in the tracks' frame, whose z is up. "In" is to its left.

    A person has changed sides only once they are `margin` metres beyond it, so that standing on it counts nothing.
    """

    def __init__(self, start: Sequence[float], end: Sequence[float], margin: float = 0.1) -> None:
        if len(start) != 2 or len(end) != 2 or not np.isfinite([start, end]).all() or tuple(start) == tuple(end):
            raise InputError(f"a counting line needs two different points (x, y), not {start} and {end}")
        if not 0 < margin < np.inf:
            raise InputError(f"margin must be a positive number of metres, not {margin}")
        self._start, self._margin = np.array(start, float), margin
        along = np.array(end) - self._start
        self._length = float(np.hypot(*along))
        self._axes = np.array([along, (-along[1], along[0])]).T / self._length
        self._last_clear: dict[int, tuple[float, float]] = {}  # along and across the line, least recent id first
        self.entered = self.left = 0

    def update(self, tracks: Tracks) -> list[Crossing]:
        """The crossings that these tracks complete. A prediction completes none."""
        seen, crossings = ~tracks.predicted, []
        places = (tracks.positions[seen, :2] - self._start) @ self._axes
        for track_id, (along, across) in zip(tracks.ids[seen].tolist(), places.tolist(), strict=True):
            if not abs(across) >= self._margin:
                continue
            along_before, across_before = self._last_clear.pop(track_id, (along, across))
            self._last_clear[track_id] = along, across
            if across * across_before < 0:
                where = along_before + (along - along_before) * across_before / (across_before - across)
                if 0 <= where <= self._length:
                    crossings.append(Crossing(track_id, 1 if across > 0 else -1))
        while len(self._last_clear) > REMEMBERED:
            del self._last_clear[next(iter(self._last_clear))]
        self.entered += sum(crossing.direction > 0 for crossing in crossings)
        self.left += sum(crossing.direction < 0 for crossing in crossings)
        return crossings
