"""Windows where tracked people are expected, so that neither the candidates nor the gate can drop them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..frame import Frame
from .gate import fitted_window
from .windows import Window, Windows, inside

if TYPE_CHECKING:
    from ..model import Model
    from ..tracking import Expectation

NEAREST = 0.2  # metres
COVERED = 0.8  # the IoU from which a proposal's window serves for an expected one,
SAME_DISTANCE = 0.35  # at a distance within this many metres


def with_expected(model: Model, frame: Frame, windows: Windows, expected: Sequence[Expectation]) -> Windows:
    """Add a window for each expected person who is in view and has none."""
    expected = [person for person in expected if person.position[2] > NEAREST]
    if not expected:
        return windows
    points = np.array([(person.seen_at, person.position) for person in expected]).reshape(-1, 3)
    pixels, depths = frame.upright_pixels(points).tolist(), points[:, 2].tolist()
    boxes = np.array([person.box for person in expected])
    (rows, columns), added = frame.shape, []
    for index, (left, top, right, bottom) in enumerate((frame.upright_boxes(boxes) if frame.turns else boxes).tolist()):
        (old_x, old_y), (x, y) = pixels[2 * index : 2 * index + 2]
        depth = depths[2 * index + 1]
        zoom = depths[2 * index] / depth
        if 0 < x < columns and 0 < y < rows:
            moved = [x + (left - old_x) * zoom, y + (top - old_y) * zoom]
            moved += [x + (right - old_x) * zoom, y + (bottom - old_y) * zoom]
            added.append(fitted_window(frame, inside(frame, moved), depth))
    if added and not model.gate:  # only the classifier behind a gate takes windows that are fitted to a box
        fitted = Windows.of(added)
        added = model.windows(frame, fitted.centres, fitted.distances).table.tolist()
    present = windows.table.tolist()
    missing = [window for window in added if not any(_serves(other, window) for other in present)]
    return Windows.of(present + missing) if missing else windows


def _serves(first: Window, second: Window) -> bool:
    x, y, width, height, distance = first
    other_x, other_y, other_width, other_height, other_distance = second
    shared_width = min(width, other_width, (width + other_width) / 2 - abs(x - other_x))
    shared = max(shared_width, 0) * min(height, other_height, (height + other_height) / 2 - abs(y - other_y))
    union = width * height + other_width * other_height - shared
    return shared > COVERED * union and abs(distance - other_distance) < SAME_DISTANCE
