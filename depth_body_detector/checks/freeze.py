"""Notice a driver that repeats its last frame."""

from __future__ import annotations

import zlib

import numpy as np

from ..arrays import Array

PATIENCE = 5.0  # seconds
FROZEN = f"the camera has sent the same image with the same stamp for over {PATIENCE:g} s; restart its driver"


class FreezeWatch:
    """A simulator repeats images, and some drivers have no stamps, so only both together mean a fault."""

    def __init__(self) -> None:
        self._stamp: float | None = None
        self._checksum: int | None = None
        self._since = 0.0

    def is_frozen(self, image: Array, stamp: float, received: float) -> bool:
        # A checksum, since callers reuse buffers; and only of repeated stamps, so that a sound stream pays nothing.
        checksum = zlib.crc32(np.asarray(image).tobytes()) if stamp == self._stamp else None
        if checksum is None or self._checksum not in (None, checksum) or received < self._since:
            self._since = received
        self._stamp, self._checksum = stamp, checksum
        return received - self._since >= PATIENCE
