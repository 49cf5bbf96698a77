"""Windows: rectangles of the frame at a distance, cut to the size that a network takes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Array
from .frame import Frame

OUTSIDE = -1.0  # in a cut window; a hole is 0


@dataclass(frozen=True, eq=False)
class Windows:
    centres: Array  # (N, 2) pixel edges
    sizes: Array  # (N, 2) width and height in pixels
    distances: Array  # (N,) metres

    @classmethod
    def around(cls, frame: Frame, centres: Array, metres: Array, distances: Array) -> Windows:
        """Windows whose (N, 2) width and height are given in metres."""
        return cls(centres, metres * frame.focal / distances[:, None], distances)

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
        rows, columns = (
            self.centres[:, axis, None] + self.sizes[:, axis, None] * ((np.arange(count) + 0.5) / count - 0.5)
            for axis, count in ((1, shape[0]), (0, shape[1]))
        )
        return rows, columns

    def indices(self, frame_shape: tuple[int, ...], shape: tuple[int, ...]) -> Array:
        """(N, rows, columns) indices into the flattened frame; negative outside it."""
        rows, columns = (np.floor(places).astype(np.intp) for places in self.grid(shape))
        height, width = frame_shape
        rows[(rows < 0) | (rows >= height)] = -height
        columns[(columns < 0) | (columns >= width)] = -height * width
        return (rows * width)[:, :, None] + columns[:, None, :]

    def cut(self, frame: Frame, shape: tuple[int, ...]) -> Array:
        """(N, rows, columns) `float32` metres; 0 in holes, `OUTSIDE` beyond the frame."""
        indices = self.indices(frame.shape, shape)
        metres = frame.sample(indices)
        metres[indices < 0] = OUTSIDE
        return metres


@dataclass(frozen=True)
class WindowSizes:
    """The windows that are laid around every candidate."""

    metres: tuple[tuple[float, float], ...]  # width and height of each
    shrink_within: float = 0.0  # nearer than this, little of a body is in view, so windows shrink with distance

    def __call__(self, frame: Frame, centres: Array, distances: Array) -> Windows:
        sizes = np.array(self.metres)[None].repeat(len(distances), axis=0)
        if self.shrink_within:
            sizes *= np.minimum(distances / self.shrink_within, 1)[:, None, None]
        count = len(self.metres)
        return Windows.around(frame, centres.repeat(count, axis=0), sizes.reshape(-1, 2), distances.repeat(count))
