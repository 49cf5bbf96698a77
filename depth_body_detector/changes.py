"""Whether a still camera's view has changed, so that an empty room is not searched again for every frame."""

from __future__ import annotations

import cv2
import numpy as np

from .arrays import Array
from .frame import OVERVIEW_FOCAL, Frame
from .tracking import FRAME_TIME

LEARNING = 0.5  # seconds after a change for which every frame is searched, and teaches the sensor's noise
FOLLOW_UP = 0.15  # likewise after a small change: somebody far and slow changes few pixels a frame
RENEWAL = 0.5  # seconds after which a frame is searched and joins the background, whatever has changed
LEAST_NOISE, MOST_NOISE = np.float32(1.02), np.float32(1.1)  # factors by which a reading may leave those around it
LEAST_CLUSTER = 4  # of a pixel and its eight neighbours; fewer changed ones are the sensor's flicker
LARGE_CHANGE = 10  # pixels in clusters
AROUND = np.ones((3, 3), np.uint8)
FAR = np.float32(1000)  # metres


class ChangeDetector:
    """A background model: for each pixel of the overview, the range of depths seen around it in empty frames."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._view: tuple[object, ...] = ()
        self._seconds = self._age = self._unrenewed = self._follow_up = 0.0

    def needs_search(self, frame: Frame, seconds: float) -> bool:
        """If it does and shows somebody, call `reset`: a frame that is searched may join the background."""
        metres, view = frame.overview(OVERVIEW_FOCAL), (frame.shape, frame.camera, frame.settings)
        elapsed, self._seconds = abs(seconds - self._seconds) or FRAME_TIME, seconds
        self._age, self._unrenewed = self._age + elapsed, self._unrenewed + elapsed
        changed = LARGE_CHANGE if view != self._view else self._changed(metres) if self._age > LEARNING else 1
        self._follow_up = FOLLOW_UP if changed and self._age > LEARNING else self._follow_up - elapsed
        if not changed and self._follow_up <= 0 and self._unrenewed < RENEWAL:
            return False
        if changed >= LARGE_CHANGE:
            self._view, self._age = view, 0.0
            self._nearest, self._farthest = np.full_like(metres, FAR), np.zeros_like(metres)
        if self._age <= LEARNING or self._unrenewed >= RENEWAL:  # not sooner, or one who edges in becomes background
            self._learn(metres)
            self._unrenewed = 0.0
        return True

    def _changed(self, metres: Array) -> int:
        """Holes do not count: somebody who returns nothing cannot be found."""
        differs = ((metres < self._nearest) | (metres > self._farthest)) & (metres > 0)
        counts = cv2.boxFilter(differs.view(np.uint8), -1, AROUND.shape, normalize=False)
        return int(np.count_nonzero(counts >= LEAST_CLUSTER))

    def _learn(self, metres: Array) -> None:
        """Ranges stay close to this frame's depths, so that one who passed unrecognised leaves no blind spot."""
        nearest, farthest = cv2.erode(np.where(metres > 0, metres, FAR), AROUND), cv2.dilate(metres, AROUND)
        seen = farthest > 0
        np.maximum(
            np.minimum(self._nearest, nearest / LEAST_NOISE), nearest / MOST_NOISE, out=self._nearest, where=seen
        )
        np.minimum(
            np.maximum(self._farthest, farthest * LEAST_NOISE), farthest * MOST_NOISE, out=self._farthest, where=seen
        )
