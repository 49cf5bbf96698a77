"""Windows: rectangles of the frame at a distance, cut to the size that a network takes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ..arrays import Array
from ..frame import Frame

OUTSIDE = -1.0  # in a cut window; a hole is 0


@dataclass(frozen=True, eq=False)
class Windows:
    centres: Array  # (N, 2) pixel edges
    sizes: Array  # (N, 2) width and height in pixels
    distances: Array  # (N,) metres

    def __len__(self) -> int:
        return len(self.distances)

    def __getitem__(self, index: Any) -> Windows:
        return Windows(self.centres[index], self.sizes[index], self.distances[index])

    def geometry(self, frame: Frame) -> Array:
        """(N, 3) `float32` width, height and distance in metres."""
        distances = self.distances[:, None]
        return np.concatenate([self.sizes * distances / frame.focal, distances], axis=1, dtype=np.float32)

    def to_pixels(self, boxes: Array) -> Array:
        """(N, 4) boxes from window units, in which the window spans -0.5 to 0.5, to pixel edges."""
        return (boxes.reshape(-1, 2, 2) * self.sizes[:, None] + self.centres[:, None]).reshape(-1, 4)

    def from_pixels(self, boxes: Array) -> Array:
        return ((boxes.reshape(-1, 2, 2) - self.centres[:, None]) / self.sizes[:, None]).reshape(-1, 4)

    def grid(self, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """Where a cut of `shape` samples the frame: (N, rows) and (N, columns) in pixel edges."""
        places = self._places(shape)
        return places[:, : shape[0]], places[:, shape[0] :]

    def cut_from(self, image: Array, shape: tuple[int, ...]) -> Array:
        """(N, rows, columns) of any image's own values, with 0 where it ends."""
        indices = self._indices(image.shape, shape)
        return image.take(indices, mode="clip") * (indices >= 0)

    def cut(self, frame: Frame, shape: tuple[int, ...]) -> Array:
        """(N, rows, columns) `float32` metres; 0 in holes, `OUTSIDE` beyond the frame."""
        indices = self._indices(frame.shape, shape)
        metres = frame.metres(frame.values.take(indices, mode="clip"))
        metres[indices < 0] = OUTSIDE
        return metres

    def _indices(self, image_shape: tuple[int, ...], shape: tuple[int, ...]) -> Array:
        """(N, rows, columns) indices into the flattened image; negative outside it."""
        axes, (height, width) = _sampling(*shape)[0], image_shape
        pixels = np.floor(self._places(shape)).astype(np.intp)
        pixels[(pixels < 0) | (pixels >= np.array([width, height])[axes])] = -height * width
        return pixels[:, : shape[0], None] * width + pixels[:, None, shape[0] :]

    def _places(self, shape: tuple[int, ...]) -> Array:
        axes, steps = _sampling(*shape)
        return self.centres.take(axes, axis=1) + self.sizes.take(axes, axis=1) * steps


@cache
def _sampling(rows: int, columns: int) -> tuple[Array, Array]:
    """For the rows and then the columns of a cut: the axis of each, and its place in window units."""
    steps = [(np.arange(count) + 0.5) / count - 0.5 for count in (rows, columns)]
    return np.repeat([1, 0], [rows, columns]), np.concatenate(steps)


@dataclass(frozen=True)
class WindowSizes:
    """The windows that are laid around every candidate."""

    metres: tuple[tuple[float, float], ...]  # width and height of each
    shrink_within: float = 0.0  # nearer than this, little of a body is in view, so windows shrink with distance

    def __call__(self, frame: Frame, centres: Array, distances: Array) -> Windows:
        sizes = (frame.focal * self.metres) / np.maximum(distances, self.shrink_within)[:, None, None]
        count = len(self.metres)
        return Windows(centres.repeat(count, axis=0), sizes.reshape(-1, 2), distances.repeat(count))
