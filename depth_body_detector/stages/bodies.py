"""From the body that a model marks in a window to its position in space and its mask in the frame."""

from __future__ import annotations

import cv2
import numpy as np

from ..arrays import Array
from ..frame import Frame
from .windows import Windows

BODY_DEPTH = 0.9  # metres before and behind its position that a body, even a lying one, may reach


def body_positions(frame: Frame, windows: Windows, bodies: Array) -> Array:
    """(N, 3) medians of the visible points; `bodies` is (N, rows, columns), positive on the body."""
    depths = windows.cut(frame, bodies.shape[1:])
    rows, columns = windows.grid(bodies.shape[1:])
    camera, on_body = frame.camera, (bodies > 0) & (depths > 0)
    across, down = (columns - (camera.cx + 0.5)) / camera.fx, (rows - (camera.cy + 0.5)) / camera.fy
    positions = np.empty((len(windows), 3))
    for index in range(len(windows)):
        row, column = on_body[index].nonzero()
        if not len(row):  # no reading is clearly body, so the likeliest ones stand in
            evidence = np.where(depths[index] > 0, bodies[index], -np.inf)
            row, column = (evidence == evidence.max()).nonzero()
            depths[index][depths[index] <= 0] = windows.distances[index]
        z = depths[index, row, column]
        points = np.array([across[index, column] * z, down[index, row] * z, z])
        points.partition(len(z) // 2)
        positions[index] = points[:, len(z) // 2]
    return positions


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
