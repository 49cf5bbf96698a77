"""Images of frames and the people in them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from .arrays import Array
from .depth import reading_table, readings
from .detections import Detections
from .skeleton import SKELETON, VISIBLE
from .tracking import NO_TRACK

Colour = tuple[int, int, int]  # blue, green, red

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE: tuple[Colour, ...] = ((0, 159, 230), (233, 180, 86), (66, 228, 240), (167, 121, 204), (115, 158, 0))
HALF_BRIGHT = 3.0  # metres; fixed, so that a video does not flicker


def depth_image(depth: Array, depth_scale: float = 0.0) -> Array:
    """Depth as BGR: near is bright, far is dark and holes are black."""
    if depth.dtype != np.uint16:
        return _shaded(readings(depth, depth_scale))
    pixels = _colour_table(depth_scale).take(depth, mode="wrap")
    return cv2.cvtColor(pixels.view(np.uint8).reshape(*depth.shape, 4), cv2.COLOR_BGRA2BGR)


@lru_cache(maxsize=2)
def _colour_table(depth_scale: float) -> Array:
    """The BGRA of every `uint16` reading, as one number each."""
    colours = _shaded(reading_table(depth_scale)[None])
    return cv2.cvtColor(colours, cv2.COLOR_BGR2BGRA).view(np.uint32).ravel()


def _shaded(metres: Array) -> Array:
    brightness = cv2.convertScaleAbs(1 / (1 + np.square(metres / HALF_BRIGHT)), alpha=225, beta=30)
    brightness[metres == 0] = 0
    return cv2.applyColorMap(brightness, cv2.COLORMAP_BONE)


def draw(image: Array, people: Detections, depth_scale: float = 0.0) -> Array:
    """A new BGR rendering of a depth frame or BGR image, with each person's box, mask, skeleton and caption."""
    canvas = depth_image(image, depth_scale) if image.ndim == 2 else image.copy()
    for index in reversed(range(len(people))):
        track = NO_TRACK if people.track_ids is None else int(people.track_ids[index])
        colour, distance = PALETTE[max(track, 0) % len(PALETTE)], people.positions[index, 2]
        if people.masks is not None:
            _tint(canvas, people.masks[index], colour)
        if people.keypoints is not None:
            draw_skeleton(canvas, people.keypoints[index], colour)
        words = [
            "" if track == NO_TRACK else f"#{track}",
            f"{people.scores[index]:.2f}",
            f"{distance:.1f}m" if distance > 0 else "",
            "" if people.postures is None else str(people.postures[index]),
        ]
        draw_box(canvas, people.boxes[index], colour, " ".join(filter(None, words)))
    return canvas


def _tint(canvas: Array, mask: Array, colour: Colour) -> None:
    flags = np.ascontiguousarray(mask).view(np.uint8)
    left, top, width, height = cv2.boundingRect(flags)
    if width:
        region = np.s_[top : top + height, left : left + width]
        half_colour: Any = (*(channel // 2 for channel in colour), 0)  # OpenCV's annotations lack plain numbers
        cv2.add(canvas[region] >> 1, half_colour, canvas[region], flags[region])


def draw_skeleton(canvas: Array, keypoints: Array, colour: Colour) -> None:
    """The limbs between the visible ones of (K, 3) keypoints. The person's left has white dots, the right black."""
    places = np.floor(keypoints[:, :2]).clip(-1, 2 * max(canvas.shape)).astype(np.int32)
    visible, thickness = keypoints[:, 2] >= VISIBLE, max(round(canvas.shape[1] / 250), 1)
    limbs = [places[[start, end]] for start, end in SKELETON if visible[start] and visible[end]]
    cv2.polylines(canvas, limbs, False, colour, thickness + 1)
    for index in np.flatnonzero(visible):
        cv2.circle(canvas, places[index].tolist(), thickness, (255, 255, 255) if index % 2 else (0, 0, 0), cv2.FILLED)


def draw_box(
    canvas: Array, box: Array | Sequence[float], colour: Colour, caption: str = "", thickness: int = 0
) -> None:
    """Without a thickness, it follows the canvas's size."""
    left, top, right, bottom = (round(float(edge)) for edge in np.clip(box, -1, 2 * max(canvas.shape)))
    cv2.rectangle(
        canvas, (left, top), (right - 1, bottom - 1), colour, thickness or max(round(canvas.shape[1] / 400), 1)
    )
    if caption:
        draw_caption(canvas, (left, top), colour, caption)


def draw_caption(canvas: Array, corner: tuple[int, int], colour: Colour, text: str) -> None:
    """Black text on a coloured tab above `corner`, moved into the canvas where it would leave it."""
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, max(canvas.shape[1] / 1300, 0.35)
    (width, height), _ = cv2.getTextSize(text, font, scale, 1)
    left, bottom = max(min(corner[0], canvas.shape[1] - width - 4), 0), max(corner[1], height + 6)
    cv2.rectangle(canvas, (left, bottom - height - 6), (left + width + 3, bottom), colour, cv2.FILLED)
    cv2.putText(canvas, text, (left + 2, bottom - 3), font, scale, (0, 0, 0), 1, cv2.LINE_AA)
