"""The part of a view that is to be ignored, such as the robot's own body."""

from __future__ import annotations

import cv2
import numpy as np

from .arrays import Array
from .errors import InputError
from .sampling import resized


class IgnoreMask:
    """From an image of the frames' proportions. `pixels` is `uint8`: 1 where the frame is ignored."""

    def __init__(self, path: str) -> None:
        try:
            data = np.fromfile(path, np.uint8)
        except OSError as error:
            raise InputError(f"ignore_mask {path}: {error.strerror}") from error
        image = cv2.imdecode(data, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH) if len(data) else None
        if image is None:
            raise InputError(f"ignore_mask {path}: not an image")
        self._path, self.pixels = path, image.any(axis=2).astype(np.uint8)
        self.share = np.count_nonzero(self.pixels) / self.pixels.size
        if self.share == 1:
            raise InputError(f"ignore_mask {path}: it has no black pixel, so it would hide the whole frame")
        self._watched = 1 - self.pixels  # at the size of the last frame

    @classmethod
    def of(cls, path: str) -> IgnoreMask | None:
        """For the setting `ignore_mask`, which may be empty."""
        return cls(path) if path else None

    def applied(self, values: Array) -> Array:
        """A copy of a frame, without readings where it is ignored."""
        watched = self._watched
        if watched.shape != values.shape:
            watched = self._watched = 1 - self._at_size(*values.shape)
        return cv2.copyTo(values, watched, np.zeros_like(values))

    def _at_size(self, rows: int, columns: int) -> Array:
        mask_rows, mask_columns = self.pixels.shape
        if abs(mask_columns * rows / (mask_rows * columns) - 1) > 0.02:
            raise InputError(
                f"ignore_mask {self._path} is {mask_columns}x{mask_rows}, which does not fit {columns}x{rows} frames"
            )
        return resized(self.pixels, (rows, columns))
