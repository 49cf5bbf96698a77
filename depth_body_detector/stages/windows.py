"""Windows: rectangles of the frame at a distance, cut to the size that a network takes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ..arrays import Array
from ..depth import reading_table
from ..frame import Frame
from ..sampling import sampled

OUTSIDE = -1.0  # in a cut window; a hole is 0
MARK, FLOAT_MARK = 1, -(2.0**100)  # stand for it until the values are metres; no camera measures either

# Plain floats: for the handful of boxes in a frame, arrays cost more than they save.
Box = list[float]  # left, top, right, bottom
Window = list[float]  # the centre's x and y in pixel edges, width and height in pixels, and the distance in metres


def to_pixels(window: Window, box: Box) -> Box:
    """A box from window units, in which the window spans -0.5 to 0.5, to pixel edges."""
    (x, y, width, height, _), (left, top, right, bottom) = window, box
    return [x + left * width, y + top * height, x + right * width, y + bottom * height]


def from_pixels(window: Window, box: Box) -> Box:
    (x, y, width, height, _), (left, top, right, bottom) = window, box
    return [(left - x) / width, (top - y) / height, (right - x) / width, (bottom - y) / height]


def inside(frame: Frame, box: Box) -> Box:
    (rows, columns), (left, top, right, bottom) = frame.shape, box
    return [
        0.0 if left < 0 else columns if left > columns else left,
        0.0 if top < 0 else rows if top > rows else top,
        0.0 if right < 0 else columns if right > columns else right,
        0.0 if bottom < 0 else rows if bottom > rows else bottom,
    ]


def has_area(box: Box) -> bool:
    return box[2] > box[0] and box[3] > box[1]


@dataclass(frozen=True, eq=False)
class Windows:
    table: Array  # (N, 5), a `Window` a row

    @classmethod
    def of(cls, rows: Iterable[Window]) -> Windows:
        return cls(np.array(list(rows), float).reshape(-1, 5))

    @classmethod
    def around(cls, centres: Array, sizes: Array, distances: Array) -> Windows:
        return cls(np.concatenate([centres, sizes, distances[:, None]], axis=1, dtype=float))

    @property
    def centres(self) -> Array:
        return self.table[:, :2]

    @property
    def sizes(self) -> Array:
        return self.table[:, 2:4]

    @property
    def distances(self) -> Array:
        return self.table[:, 4]

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, index: Any) -> Windows:
        return Windows(self.table[index])

    def geometry(self, frame: Frame) -> Array:
        """(N, 3) `float32` width, height and distance in metres."""
        geometry = self.table[:, 2:].astype(np.float32)
        geometry[:, :2] = self.sizes * self.table[:, 4:] / frame.focal
        return geometry

    def pixel_boxes(self, frame: Frame, boxes: Array) -> list[Box]:
        """Each window's box, from (N, 4) in window units to pixel edges within the frame."""
        return [inside(frame, to_pixels(*row)) for row in zip(self.table.tolist(), boxes.tolist(), strict=True)]

    def from_pixels(self, boxes: Array) -> Array:
        rows = zip(self.table.tolist(), boxes.tolist(), strict=True)
        return np.array([from_pixels(*row) for row in rows]).reshape(-1, 4)

    def grid(self, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """Where a cut of `shape` samples the frame: (N, rows) and (N, columns) in pixel edges."""
        places = self.table.dot(_sampling(*shape))
        return places[:, : shape[0]], places[:, shape[0] :]

    def cut_from(self, image: Array, shape: tuple[int, ...], outside: float = 0, turns: int = 0) -> Array:
        """(N, rows, columns) of any image's own values after clockwise quarter turns, with `outside` where it ends."""
        if not len(self.table):
            return np.empty((0, *shape), image.dtype)
        places = (self.table.dot(_sampling(*shape)) + 1.0).astype(np.intp)
        return sampled(image, turns, places[:, : shape[0]], places[:, shape[0] :], outside)

    def cut(self, frame: Frame, shape: tuple[int, ...]) -> Array:
        """(N, rows, columns) `float32` metres; 0 in holes, `OUTSIDE` beyond the frame."""
        if frame.unturned.dtype.kind != "f":
            values = self.cut_from(frame.unturned, shape, MARK, frame.turns)
            return _marked_readings(frame.depth_scale).take(values, mode="wrap")
        values = self.cut_from(frame.unturned, shape, FLOAT_MARK, frame.turns)
        metres = frame.metres(values)
        np.putmask(metres, values == FLOAT_MARK, OUTSIDE)
        return metres


@lru_cache(maxsize=8)
def _marked_readings(depth_scale: float) -> Array:
    table = reading_table(depth_scale).copy()
    table[MARK] = OUTSIDE
    return table


@cache
def _sampling(rows: int, columns: int) -> Array:
    """The matrix that takes a `Window` to the places of a cut's rows, and then of its columns."""
    matrix = np.zeros((5, rows + columns))
    matrix[1, :rows], matrix[3, :rows] = 1, (np.arange(rows) + 0.5) / rows - 0.5
    matrix[0, rows:], matrix[2, rows:] = 1, (np.arange(columns) + 0.5) / columns - 0.5
    return matrix


@dataclass(frozen=True)
class WindowSizes:
    """The windows that are laid around every candidate."""

    metres: tuple[tuple[float, float], ...]  # width and height of each
    shrink_within: float = 0.0  # nearer than this, little of a body is in view, so windows shrink with distance

    def __call__(self, frame: Frame, centres: Array, distances: Array) -> Windows:
        table = np.empty((len(distances), len(self.metres), 5))
        table[..., :2], table[..., 4] = centres[:, None], distances[:, None]
        table[..., 2:4] = (frame.focal * self.metres) / np.maximum(distances, self.shrink_within)[:, None, None]
        return Windows(table.reshape(-1, 5))
