"""Pictures of frames and the people in them."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from .arrays import Array
from .depth import readings
from .detections import Detections
from .tracking import NO_TRACK

Colour = tuple[int, int, int]  # blue, green, red

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE: tuple[Colour, ...] = ((0, 159, 230), (233, 180, 86), (66, 228, 240), (167, 121, 204), (115, 158, 0))
HALF_BRIGHT = 3.0  # metres; fixed, so that a video does not flicker


def depth_picture(depth: Array, depth_scale: float = 0.0) -> Array:
    """Depth as BGR: near is bright, far is dark and holes are black."""
    metres = readings(depth, depth_scale)
    brightness = cv2.convertScaleAbs(1 / (1 + np.square(metres / HALF_BRIGHT)), alpha=225, beta=30)
    brightness[metres == 0] = 0
    return cv2.applyColorMap(brightness, cv2.COLORMAP_BONE)


def draw(image: Array, people: Detections, depth_scale: float = 0.0) -> Array:
    """A new BGR picture of a depth frame or BGR image, with each person's box, mask, id, score and distance."""
    picture = depth_picture(image, depth_scale) if image.ndim == 2 else image.copy()
    for index in reversed(range(len(people))):
        track = NO_TRACK if people.track_ids is None else int(people.track_ids[index])
        colour, distance = PALETTE[max(track, 0) % len(PALETTE)], people.positions[index, 2]
        if people.masks is not None:
            picture[people.masks[index]] = picture[people.masks[index]] // 2 + np.array(colour, np.uint8) // 2
        caption = f"#{track} " * (track != NO_TRACK) + f"{people.scores[index]:.2f}"
        draw_box(picture, people.boxes[index], colour, caption + (f" {distance:.1f}m" if distance > 0 else ""))
    return picture


def draw_box(
    picture: Array, box: Array | Sequence[float], colour: Colour, caption: str = "", thickness: int = 0
) -> None:
    """Without a thickness, it follows the picture's size."""
    left, top, right, bottom = (round(float(edge)) for edge in np.clip(box, -1, 2 * max(picture.shape)))
    cv2.rectangle(
        picture, (left, top), (right - 1, bottom - 1), colour, thickness or max(round(picture.shape[1] / 400), 1)
    )
    if caption:
        draw_caption(picture, (left, top), colour, caption)


def draw_caption(picture: Array, corner: tuple[int, int], colour: Colour, text: str) -> None:
    """Black text on a coloured tab above `corner`, moved into the picture where it would leave it."""
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, max(picture.shape[1] / 1300, 0.35)
    (width, height), _ = cv2.getTextSize(text, font, scale, 1)
    left, bottom = max(min(corner[0], picture.shape[1] - width - 4), 0), max(corner[1], height + 6)
    cv2.rectangle(picture, (left, bottom - height - 6), (left + width + 3, bottom), colour, cv2.FILLED)
    cv2.putText(picture, text, (left + 2, bottom - 3), font, scale, (0, 0, 0), 1, cv2.LINE_AA)
