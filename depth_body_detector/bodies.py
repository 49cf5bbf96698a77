"""From the body that a model marks in a window to its position in space and its mask in the frame."""

from __future__ import annotations

import cv2
import numpy as np

from .arrays import Array
from .frame import Frame
from .windows import Windows

BODY_DEPTH = 0.9  # metres before and behind its position that a body, even a lying one, may reach


def body_positions(frame: Frame, windows: Windows, bodies: Array) -> Array:
    """(N, 3) medians of the visible points; `bodies` is (N, rows, columns), positive on the body."""
    depths = windows.cut(frame, bodies.shape[1:])
    rows, columns = windows.grid(bodies.shape[1:])
    camera = frame.camera
    positions = np.empty((len(windows), 3))
    for index, (depth, body) in enumerate(zip(depths, bodies, strict=True)):
        evidence = np.where(depth > 0, body, -np.inf)
        # Where no reading is clearly body, the likeliest ones stand in.
        row, column = np.nonzero(evidence >= min(evidence.max(), 0))
        z = depth[row, column] if depth.max() > 0 else np.full(len(row), windows.distances[index])
        x = (columns[index, column] - (camera.cx + 0.5)) * z / camera.fx
        y = (rows[index, row] - (camera.cy + 0.5)) * z / camera.fy
        positions[index] = np.sort([x, y, z])[:, len(z) // 2]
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
        depth = frame.sample(np.arange(top, bottom)[:, None] * frame.shape[1] + np.arange(left, right))
        region = np.s_[top:bottom, left:right]
        mask = (evidence > 0) & (depth > 0) & (np.abs(depth - distances[index]) < BODY_DEPTH) & ~taken[region]
        masks[index][region] = mask
        taken[region] |= mask
    return masks
