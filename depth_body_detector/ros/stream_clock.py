"""The time of frames whose stamps may be zero or stand still."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ..arrays import Array


class StreamClock:
    """After `advance`, `seconds` is the frame's time for tracking, and `output_ns` the stamp of its 3D outputs."""

    def __init__(self, now_ns: Callable[[], int]) -> None:
        self._now_ns = now_ns
        self._stamp, self._received_at = 0, math.nan
        self._image: Array | None = None
        self.seconds, self.output_ns, self.has_usable_stamp = 0.0, 0, False

    def advance(self, stamp: int, received_at: float, image: Array) -> None:
        self.has_usable_stamp = stamp not in (0, self._stamp)
        if self.has_usable_stamp:
            self.seconds, self.output_ns = stamp / 1e9, stamp
        else:
            if received_at > self._received_at:
                self.seconds += received_at - self._received_at
            # A frozen camera's outputs keep their stamp, so that consumers see them grow old.
            if self._image is None or not np.array_equal(image[::4], self._image[::4], equal_nan=True):
                self.output_ns = round(self.seconds * 1e9) if stamp else self._now_ns()
        self._stamp, self._received_at, self._image = stamp, received_at, image
