"""Training windows are kept as one byte a pixel: finely near their plane, coarsely away from it."""

from __future__ import annotations

import numpy as np

from ...arrays import Array
from ...stages.windows import OUTSIDE

OUTSIDE_CODE, HOLE_CODE, PLANE_CODE = 0, 1, 129
STEPS, SPAN = 126, 1.8  # codes and metres on either side of the plane
_SIGNED = (np.arange(256) - PLANE_CODE) / STEPS
OFFSETS = (SPAN * _SIGNED * np.abs(_SIGNED)).astype(np.float32)  # metres from the plane, by code


def packed(depth: Array, distances: Array) -> Array:
    offsets = np.clip((depth - distances[:, None, None].astype(np.float32)) / SPAN, -1, 1)
    codes = (np.copysign(np.sqrt(np.abs(offsets)), offsets) * STEPS + (PLANE_CODE + 0.5)).astype(np.uint8)
    codes[depth == 0], codes[depth == OUTSIDE] = HOLE_CODE, OUTSIDE_CODE
    return codes


def unpacked(codes: Array, distances: Array) -> Array:
    depth = OFFSETS[codes] + distances[:, None, None]
    depth[codes == HOLE_CODE], depth[codes == OUTSIDE_CODE] = 0, OUTSIDE
    return depth
