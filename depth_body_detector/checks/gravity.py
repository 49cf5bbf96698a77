"""The turn of the image that a pose implies."""

from __future__ import annotations

import math

from ..arrays import Array
from .orientation import UPS

STRAIGHT = (0.88, 0.92)  # sines of the tilt; between them the last answer holds, so that a shaking camera keeps one
KEPT_ROLL = math.cos(math.radians(49))  # likewise, a turn holds a little beyond 45 degrees


def gravity_turns(pose: Array | None, before: int | None) -> int | None:
    """The nearest quarter turn; 0 for a camera that looks straight down; None where the pose does not tell.

    A camera that seems to look straight up mostly has a target frame that is itself an optical frame.
    """
    if pose is None:
        return None
    x, y, z = pose[2, :3].tolist()
    if abs(z) > STRAIGHT[1] or (abs(z) > STRAIGHT[0] and before == (0 if z < 0 else None)):
        return 0 if z < 0 else None
    alignments = [x * up[0] + y * up[1] for up in UPS]
    if before is not None and alignments[before] > KEPT_ROLL * math.hypot(x, y):
        return before
    return alignments.index(max(alignments))
