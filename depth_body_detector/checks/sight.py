"""Whether a frame would have shown somebody who was not found in it."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ..arrays import Array
from ..frame import OVERVIEW_FOCAL, Frame
from .findings import Finding

LEAST_IN_SIGHT = 0.12  # share of the view
COVERED = 0.25  # metres within which a reading is of something on the lens
ARMS_LENGTH, MOST_BLOCKED = 0.5, 0.3  # metres, and the share of the view that may be filled from within them
GROUND_SLOPE = 0.4  # a surface that recedes this steeply towards the top of the image is a floor or a table
NEAR_RIM = 0.5  # a hole with this share of near readings around it is the same thing, under the sensor's range
# Shares of neighbouring readings. A cluttered room has up to a fifth of steps; speckle on a fifth of the pixels, more.
STEP, MOST_STEPS, MOST_GAPS = 1.1, 0.23, 0.68
AROUND = np.ones((3, 3), np.uint8)
WATCH_PERIOD = 0.5  # seconds
WITHIN_REACH = 1.0  # metres; somebody who is found this near may be what blocks or covers the view


class SightWatch:
    """While people are found, their frames are answered. This tells now and then whether others could be missed."""

    def __init__(self) -> None:
        self.finding: Finding | None = None
        self._checked_at = -math.inf

    def update(self, frame: Frame, distances: Array, seconds: float | None) -> None:
        """`distances` are those of the people who were found."""
        if not len(distances):
            self.finding, self._checked_at = None, -math.inf
        elif seconds is None or abs(seconds - self._checked_at) >= WATCH_PERIOD:
            cause = blindness(frame) if distances.min() > WITHIN_REACH else ""
            self.finding = Finding("warning", f"people are found, but others may be missed: {cause}") if cause else None
            self._checked_at = -math.inf if seconds is None else seconds


def blindness(frame: Frame) -> str:
    """Why the frame cannot tell that nobody is there; empty if it can."""
    metres = frame.unfiltered
    watched = metres.size * frame.watched_share
    near = cv2.countNonZero(cv2.inRange(metres, 0.001, ARMS_LENGTH))  # type: ignore[call-overload]
    if cv2.countNonZero(metres) - near < LEAST_IN_SIGHT * watched:
        clear = np.count_nonzero(metres > COVERED) + np.count_nonzero(frame.marked(metres.shape, np.inf))
        if clear < LEAST_IN_SIGHT * watched:
            return "nearly all of the view is blank or covered; is something over the lens, or is all out of range?"
    could_be_blocked = near > 0.01 * watched or frame.raw.dtype.kind == "f"
    if could_be_blocked and _blocked(frame, metres, near) > MOST_BLOCKED * watched:
        return (
            f"something within {ARMS_LENGTH} m fills much of the view and is not recognised; "
            "if it is part of the robot, cover it with `ignore_mask`"
        )
    if is_speckled(metres):
        return "the depth is too speckled to find people in; is there sunlight, or another depth camera?"
    return ""


def is_speckled(depths: Array) -> bool:
    """Whether a coarse depth image has too many false or scattered readings, both across and down."""
    return _is_rough(depths[::3]) and _is_rough(depths.T[::2])


def _is_rough(lines: Array) -> bool:
    lower, higher = np.minimum(lines[:, 1:], lines[:, :-1]), np.maximum(lines[:, 1:], lines[:, :-1])
    pairs, touched = cv2.countNonZero(lower), cv2.countNonZero(higher)
    steps = np.count_nonzero(higher > lower * STEP) - (touched - pairs)
    return bool(steps > MOST_STEPS * pairs or touched - pairs > MOST_GAPS * (touched + pairs))


def _blocked(frame: Frame, metres: Array, near_count: int) -> int:
    """The count of pixels that show something too near, other than the ground under a low camera."""
    too_near = frame.marked(metres.shape, -np.inf)
    if near_count < 0.01 * metres.size:
        return np.count_nonzero(too_near)
    reach = 2  # rows over which the slope is taken
    padded = np.pad(metres, ((reach, reach), (0, 0)), mode="reflect", reflect_type="odd")
    above, below = padded[: -2 * reach], padded[2 * reach :]
    slope = (above - below) / np.maximum(metres, 1e-3) * (OVERVIEW_FOCAL / (2 * reach))
    is_known = (above > 0) & (below > 0) & (slope < 5 * OVERVIEW_FOCAL / (2 * reach))
    faces = ((metres > 0) & (metres < 1.2 * ARMS_LENGTH) & is_known & (slope < GROUND_SLOPE)).view(np.uint8)
    faces = cv2.dilate(cv2.medianBlur(faces, 3), AROUND).view(bool) & (metres > 0) & (metres < 1.2 * ARMS_LENGTH)

    holes = (metres == 0) & frame.watched(metres.shape)
    # The default algorithm crashes OpenCV 4.5.5 on some images.
    count, labels = cv2.connectedComponentsWithAlgorithm(holes.view(np.uint8), 4, cv2.CV_32S, cv2.CCL_WU)
    rims = cv2.dilate(labels.astype(np.uint16), AROUND) * (metres > 0)
    whole, near = (np.bincount(part.ravel(), minlength=count) for part in (rims, rims * faces))
    hidden = (near > NEAR_RIM * whole)[labels] & holes
    return np.count_nonzero((faces & (metres < ARMS_LENGTH)) | hidden | too_near)
