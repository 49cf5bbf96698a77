"""From the body that a model marks in a window to its position in space and its mask in the frame."""

from __future__ import annotations

from itertools import pairwise

import cv2
import numpy as np

from ..arrays import Array
from ..frame import Frame
from .windows import Windows

BODY_DEPTH = 0.9  # metres before and behind its position that a body, even a lying one, may reach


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
    taken = np.zeros(frame.shape, bool)
    for index, (left, top, right, bottom) in enumerate(np.rint(boxes).astype(int)):
        if right <= left or bottom <= top:
            continue
        step = bodies.shape[:0:-1] / windows.sizes[index]
        origin = (np.array([left, top]) + 0.5 - windows.centres[index] + windows.sizes[index] / 2) * step - 0.5
        to_window = np.array([[step[0], 0, origin[0]], [0, step[1], origin[1]]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = (int(right - left), int(bottom - top))
        evidence = cv2.warpAffine(bodies[index], to_window, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        depth = frame.metres(frame.values[top:bottom, left:right])
        region = np.s_[top:bottom, left:right]
        mask = (evidence > 0) & (depth > 0) & (np.abs(depth - distances[index]) < BODY_DEPTH) & ~taken[region]
        masks[index][region] = mask
        taken[region] |= mask
    return masks
