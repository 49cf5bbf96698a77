"""Where a still camera's view has changed, so that an empty room is not searched again for every frame."""

from __future__ import annotations

import cv2
import numpy as np

from .arrays import Array
from .frame import OVERVIEW_FOCAL, Frame
from .model import Model
from .stages.windows import Windows

RENEWAL = 0.5  # seconds after which the whole frame is searched, whatever has changed
FRAME_TIME = 1 / 30  # seconds assumed between frames with the same stamp
TOLERANCE = 1.02  # the factor by which a reading may leave the depths around it
LEAST_CHANGED = 4  # of a pixel and its eight neighbours; fewer are the sensor's flicker
BUSY = 0.2  # with this share of the view changed, the camera moves, and comparing does not pay
MIDDLE = 0.6  # the share of a window's sides within which a change concerns it
AROUND = np.ones((3, 3), np.uint8)
FAR = 1000.0  # metres
NO_WINDOWS = Windows(np.zeros((0, 2)), np.zeros((0, 2)), np.zeros(0))


class ChangeDetector:
    """Compares frames with the last one that was searched whole."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Search everywhere, until a whole period has passed without a call of this."""
        self._reference: _Reference | None = None
        self._changing: Array | None = None  # just before the reference, and so perhaps too slowly to show since
        self._seconds = self._age = 0.0

    def changes(self, frame: Frame, seconds: float) -> Array | None:
        """A coarse `uint8` image, positive where the frame must be searched; None for everywhere."""
        self._age += abs(seconds - self._seconds) or FRAME_TIME
        self._seconds, reference = seconds, self._reference
        if reference is None or not reference.matches(frame):
            self._reference, self._changing, self._age = _Reference(frame), None, 0.0
            return None
        if self._age >= RENEWAL:
            changed = reference.changed(frame)
            self._changing = changed if cv2.countNonZero(changed) < BUSY * changed.size else None
            self._reference, self._age = _Reference(frame), 0.0
            return None
        return None if self._changing is None else reference.changed(frame) | self._changing


class _Reference:
    """For each pixel, the range of depths that count as unchanged: a frame's own, with a pixel's slack."""

    def __init__(self, frame: Frame) -> None:
        self._view = frame.shape, frame.camera, frame.settings
        metres = frame.overview(OVERVIEW_FOCAL)
        self._nearest = cv2.erode(np.where(metres > 0, metres, np.float32(FAR)), AROUND) / np.float32(TOLERANCE)
        self._farthest = cv2.dilate(metres, AROUND) * np.float32(TOLERANCE)
        self._near_holes = cv2.erode(metres, AROUND) == 0

    def matches(self, frame: Frame) -> bool:
        return self._view == (frame.shape, frame.camera, frame.settings)

    def changed(self, frame: Frame) -> Array:
        metres = frame.overview(OVERVIEW_FOCAL)
        differs = ((metres < self._nearest) | (metres > self._farthest)) > (self._near_holes & (metres == 0))
        counts = cv2.boxFilter(differs.view(np.uint8), -1, AROUND.shape, normalize=False)
        return cv2.threshold(counts, LEAST_CHANGED - 1, 1, cv2.THRESH_BINARY)[1]


def propose_where_changed(model: Model, frame: Frame, changes: Array | None) -> Windows:
    """As `Model.propose`, but without the candidates that `changes` leaves as they were."""
    if changes is None:
        return model.propose(frame)
    if not cv2.countNonZero(changes):
        return NO_WINDOWS
    windows = _windows_on(changes, frame, model.windows(frame, *model.candidates(frame)))
    return model.gate(frame, windows) if model.gate else windows


def _windows_on(changes: Array, frame: Frame, windows: Windows) -> Windows:
    """Those whose middle holds a change."""
    sides = np.array(changes.shape[::-1])
    corners = windows.centres + windows.sizes * np.array([-MIDDLE / 2, MIDDLE / 2])[:, None, None]
    (left, right), (top, bottom) = (
        (corners * (sides / frame.shape[::-1])).clip(0, sides).astype(np.intp).transpose(2, 0, 1)
    )
    sums = cv2.integral(changes)
    return windows[(sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]).nonzero()[0]]
