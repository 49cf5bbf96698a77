"""From the body that a model marks in a window to its position in space and its mask in the frame."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from ..arrays import Array
from ..depth import INVALID
from ..frame import Frame
from .windows import Windows

BODY_DEPTH = 0.9  # metres before and behind its position that a body, even a lying one, may reach
NEAREST_READING = 0.02  # metres; more than half of any integer unit, so that 0 is never within range


def body_points(frame: Frame, windows: Windows, bodies: Array) -> list[Array]:
    """Each window's (M, 3) visible points, from the top down; `bodies` is (N, rows, columns), positive on the body."""
    count, height, width = bodies.shape
    depths = windows.cut(frame, (height, width))
    on_body = np.minimum(bodies, depths) > 0
    for index in (~on_body.any(axis=(1, 2))).nonzero()[0]:  # no reading is clearly body, so the likeliest stand in
        evidence = np.where(depths[index] > 0, bodies[index], -np.inf)
        on_body[index] = evidence == evidence.max()
        depths[index][depths[index] <= 0] = windows.distances[index]
    (rows, columns), camera = windows.grid((height, width)), frame.camera
    points = np.empty((3, count, height, width))
    points[2] = depths
    np.multiply(((columns - (camera.cx + 0.5)) / camera.fx)[:, None], points[2], out=points[0])
    np.multiply(((rows - (camera.cy + 0.5)) / camera.fy)[:, :, None], points[2], out=points[1])
    chosen = on_body.ravel().nonzero()[0]
    ends = chosen.searchsorted(np.arange(count + 1) * (height * width)).tolist()
    points = points.reshape(3, -1).take(chosen, axis=1).T
    return [points[start:end] for start, end in pairwise(ends)]


def medians(points: list[Array]) -> Array:
    """(N, 3) from N sets of points."""
    return np.array([np.partition(part.T, len(part) // 2)[:, len(part) // 2] for part in points])


def body_masks(frame: Frame, windows: Windows, bodies: Array, boxes: Array, distances: Array) -> Array:
    """(N, rows, columns) masks at the frame's resolution. Depth sharpens their edges; no pixel has two owners."""
    masks = np.zeros((len(windows), *frame.shape), bool)
    taken, unit = np.zeros(frame.shape, bool), frame.unit
    corners = np.rint(boxes).astype(int).tolist()
    places = zip(corners, (windows.centres - windows.sizes / 2).tolist(), windows.sizes.tolist(), strict=True)
    for mask, body, distance, ((left, top, right, bottom), origin, size) in zip(
        masks, bodies, distances.tolist(), places, strict=True
    ):
        if right <= left or bottom <= top:
            continue
        region = np.s_[top:bottom, left:right]
        # In the frame's own unit, which spares converting the pixels.
        nearest, farthest = max(distance - BODY_DEPTH, NEAREST_READING) / unit, (distance + BODY_DEPTH) / unit
        limits: Any = nearest, min(farthest, INVALID - 1)  # OpenCV's annotations lack plain numbers
        found = cv2.inRange(frame.values[region], *limits) > 0
        found &= _enlarged(body, size, (left - origin[0], top - origin[1]), found.shape) > 0
        np.greater(found, taken[region], out=mask[region])
        taken[region] |= found
    return masks


def _enlarged(body: Array, size: list[float], start: tuple[float, float], shape: tuple[int, ...]) -> Array:
    """A window's `body` at `size` pixels, cut to `shape` from `start`. Resizing is far faster than warping."""
    cells, pixels, factors = [], [], []
    for count, side, first, length in zip(body.shape, size[::-1], start[::-1], shape, strict=True):
        factor = side / count
        low, high = math.floor(first / factor) - 1, math.ceil((first + length + 2) / factor) + 1
        offset = round(first - low * factor)
        cells.append(np.arange(low, high))
        pixels.append(slice(offset, offset + length))
        factors.append(factor)
    part = body.take(cells[0], axis=0, mode="clip").take(cells[1], axis=1, mode="clip")
    return cv2.resize(part, None, fx=factors[1], fy=factors[0])[tuple(pixels)]
