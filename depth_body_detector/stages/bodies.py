"""From the body that a model marks in a window to its position in space and its mask in the frame."""

from __future__ import annotations

import math
from functools import cache
from itertools import combinations
from typing import Any

import cv2
import numpy as np

from ..arrays import Array
from ..depth import INVALID
from ..frame import Frame
from .windows import Windows

BODY_DEPTH = 0.9  # metres before and behind its position that a body, even a lying one, may reach
NOTHING = np.float32(0)
NEAREST_READING = 0.02  # metres; more than half of any integer unit, so that 0 is never within range


def body_points(frame: Frame, windows: Windows, bodies: Array) -> list[Array]:
    """Each window's (M, 3) visible points, from the top down; `bodies` is (N, rows, columns), positive on the body."""
    camera, cells, cuts = frame.camera, _cells(*bodies.shape[1:]), windows.cut(frame, bodies.shape[1:])
    on_bodies, points = np.minimum(bodies, cuts) > NOTHING, []
    for index, (x, y, width, height, distance) in enumerate(windows.table.tolist()):
        chosen, depths = on_bodies[index].ravel().nonzero()[0], cuts[index]
        if not len(chosen):  # no reading is clearly body, so the likeliest stand in
            evidence = np.where(depths > 0, bodies[index], -np.inf)
            chosen, depths = np.flatnonzero(evidence == evidence.max()), np.where(depths > 0, depths, distance)
        to_rays = [
            [width / camera.fx, 0.0, (x - 0.5 - camera.cx) / camera.fx],
            [0.0, height / camera.fy, (y - 0.5 - camera.cy) / camera.fy],
            [0.0, 0.0, 1.0],
        ]
        points.append((np.array(to_rays).dot(cells.take(chosen, axis=1)) * depths.take(chosen)).T)
    return points


@cache
def _cells(rows: int, columns: int) -> Array:
    """(3, rows * columns): the centre of each cell of a cut in window units, and 1."""
    down, across = (np.indices((rows, columns)).reshape(2, -1) + 0.5) / [[rows], [columns]] - 0.5
    return np.array([across, down, np.ones_like(down)])


def median(points: Array) -> list[float]:
    """Along each axis of (M, 3) points."""
    middle = len(points) // 2
    position: list[float] = np.partition(points.T, middle)[:, middle].tolist()
    return position


def body_masks(frame: Frame, windows: Windows, bodies: Array, boxes: Array, distances: Array) -> Array:
    """(N, rows, columns) masks at the frame's resolution. Depth sharpens their edges; no pixel has two owners."""
    masks = np.zeros((len(windows), *frame.shape), bool)
    corners, unit = np.rint(boxes).astype(int).tolist(), frame.unit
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
        found: Array = cv2.inRange(frame.values[region], *limits)
        levels = np.clip(body * (127 / max(body.max(), 1e-6)) + 128, 0, 255).astype(np.uint8)  # bytes resize faster
        found &= _enlarged(levels, size, (left - origin[0], top - origin[1]), found.shape)
        np.greater(found, 127, out=mask[region])
    for (better, first), (mask, second) in combinations(zip(masks, corners, strict=True), 2):
        left, top, right, bottom = (*map(max, first[:2], second[:2]), *map(min, first[2:], second[2:]))
        if left < right and top < bottom:
            mask[top:bottom, left:right] &= ~better[top:bottom, left:right]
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
