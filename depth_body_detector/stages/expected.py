"""Windows where tracked people are expected, so that neither the candidates nor the gate can drop them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..frame import Frame
from .gate import fitted_windows, inside
from .windows import Windows

if TYPE_CHECKING:
    from ..model import Model
    from ..tracking import Expectation

NEAREST = 0.2  # metres
COVERED = (0.3, 0.6, 0.35)  # metres across, down and in depth within which a window serves a person already


def with_expected(model: Model, frame: Frame, windows: Windows, expected: Sequence[Expectation]) -> Windows:
    """Add a window for each expected person who is in view and has none."""
    expected = [person for person in expected if person.position[2] > NEAREST]
    if not expected:
        return windows
    positions = np.array([person.position for person in expected])
    pixels = frame.upright_pixels(positions)
    present, (rows, columns) = list(zip(windows.centres.tolist(), windows.distances.tolist(), strict=True)), frame.shape
    missing = []
    for index, ((x, y), z) in enumerate(zip(pixels.tolist(), positions[:, 2].tolist(), strict=True)):
        across, down = COVERED[0] * frame.camera.fx / z, COVERED[1] * frame.camera.fy / z
        if (0 < x < columns and 0 < y < rows) and not any(
            abs(column - x) < across and abs(row - y) < down and abs(distance - z) < COVERED[2]
            for (column, row), distance in present
        ):
            missing.append(index)
    if not missing:
        return windows

    pixels, distances = pixels[missing], positions[missing, 2]
    if model.gate:  # the classifier behind a gate takes windows that are fitted to a box
        seen_at = np.array([expected[index].seen_at for index in missing])
        boxes = frame.upright_boxes(np.array([expected[index].box for index in missing]))
        around = (boxes - np.tile(frame.upright_pixels(seen_at), 2)) * (seen_at[:, 2] / distances)[:, None]
        added = fitted_windows(frame, inside(frame, np.tile(pixels, 2) + around), distances)
    else:
        added = model.windows(frame, pixels, distances)
    return Windows(*(np.concatenate([column, getattr(added, name)]) for name, column in vars(windows).items()))
