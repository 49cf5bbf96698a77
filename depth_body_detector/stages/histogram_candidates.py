"""Candidate centres as in section 2.4 of the FV-SCNN paper: histogram peaks, plane masks, and their projections."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..frame import Frame
from .candidates import project

FILTER_LENGTH = 8
MOST_CENTRES = 250  # several times what a cluttered room gives; each costs the paper's model three inversions


@dataclass(frozen=True)
class Planes:
    """The masks of all planes, without storing any: a plane holds the pixels within `spread` bins of its peak."""

    bins: Array  # (rows, columns) each pixel's bin of the histogram; 0 without a reading
    peaks: Array  # (P,) bins, all beyond `spread`
    spread: int
    count: int  # of bins

    def projections(self) -> Array:
        """(P, columns) counts of each mask's pixels."""
        width = self.bins.shape[1]
        shape = (self.count + self.spread, width)
        counts = project(self.bins.ravel().astype(np.intp) * width + _pixel_columns(*self.bins.shape), shape)
        return counts[self.peaks[:, None] + np.arange(-self.spread, self.spread + 1)].sum(axis=1)

    def columns(self, planes: Array, columns: Array) -> Array:
        """(N, rows) columns of these planes' masks."""
        return np.abs(self.bins.T[columns] - self.peaks[planes, None]) <= self.spread


def highest_columns(projections: Array, lowest: Array, reach: Array) -> tuple[Array, Array]:
    """(N,) planes and columns at which a projection has its maximum and is at least (P,) `lowest`.

    The maximum is that within (P,) `reach` columns. Of tied columns within reach of each other, the middle one stays.
    """
    width, heights = projections.shape[1], np.append(projections, 0)
    possible = projections >= lowest[:, None]
    possible[:, 1:] &= projections[:, 1:] >= projections[:, :-1]
    possible[:, :-1] &= projections[:, :-1] >= projections[:, 1:]
    places = possible.ravel().nonzero()[0]
    planes, columns = np.divmod(places, width)
    spans = np.empty(2 * len(places), np.intp)
    spans[::2] = places - np.minimum(reach[planes], columns)
    spans[1::2] = places + np.minimum(reach[planes] + 1, width - columns)
    highest = np.maximum.reduceat(heights, spans)[::2] == heights[places]
    planes, columns = planes[highest], columns[highest]

    starts = np.ones(len(planes) + 1, bool)
    starts[1:-1] = (planes[1:] != planes[:-1]) | (columns[1:] - columns[:-1] > reach[planes[1:]])
    edges = starts.nonzero()[0]
    middles = (edges[:-1] + edges[1:] - 1) // 2
    return planes[middles], columns[middles]


def centre_rows(columns: Array) -> Array:
    """(N,) places, in pixel edges, midway between the first and last maxima of (N, rows) averaged mask columns."""
    totals = np.zeros((len(columns), columns.shape[1] + 1), np.int16)
    np.cumsum(columns, axis=1, out=totals[:, 1:])
    responses = totals[:, FILTER_LENGTH:] - totals[:, :-FILTER_LENGTH]
    first, last = responses.argmax(axis=1), responses.shape[1] - 1 - responses[:, ::-1].argmax(axis=1)
    return (first + last + FILTER_LENGTH) / 2


@dataclass(frozen=True)
class HistogramCandidates:
    """The fields are the values that the paper leaves open."""

    focal: float = 125.0  # pixels; the frame is resampled to this, about 176 columns for 70 degrees
    bin_width: float = 0.1  # metres
    spread: int = 1  # bins on either side of a peak that belong to its plane
    farthest: float = 9.0  # metres
    min_height: float = 0.6  # metres that a column must hold
    reach: float = 0.4  # metres to either side within which a column must be the highest

    def __post_init__(self) -> None:
        if not min(self.focal, self.bin_width, self.farthest, self.min_height, self.reach) > 0:
            raise ValueError(f"the lengths of {self} must be positive")
        if not isinstance(self.spread, int) or self.spread < 0:
            raise ValueError(f"spread must be a whole number of bins, not {self.spread!r}")

    def __call__(self, frame: Frame) -> tuple[Array, Array]:
        """Return (N, 2) centres in pixel edges and their (N,) distances."""
        planes = self.planes(frame)
        centres, distances = self.centres(planes)
        if len(centres) > MOST_CENTRES:
            raise InputError(
                f"the frame gives {len(centres)} candidates, over the limit of {MOST_CENTRES}; is it noise?"
            )
        return centres * np.divide(frame.shape, planes.bins.shape)[::-1], distances

    def planes(self, frame: Frame) -> Planes:
        metres = frame.overview(self.focal)
        bins = (metres * (metres < self.farthest) / self.bin_width).astype(np.intp)
        counts = np.append(np.bincount(bins.ravel()), 0)
        counts[: self.spread + 1] = 0
        peaks = np.flatnonzero((counts[1:-1] > counts[:-2]) & (counts[1:-1] >= counts[2:])) + 1
        return Planes(bins, peaks, self.spread, len(counts))

    def distances(self, planes: Planes) -> Array:
        return (planes.peaks + 0.5) * self.bin_width

    def centres(self, planes: Planes) -> tuple[Array, Array]:
        """(N, 2) centres in the pixel edges of `planes`, and their (N,) distances."""
        distances = self.distances(planes)
        per_metre = self.focal / distances
        lowest = np.minimum(self.min_height * per_metre, len(planes.bins) / 2)
        reach = np.maximum(self.reach * per_metre, 1).astype(np.intp)
        found, columns = highest_columns(planes.projections(), lowest, reach)
        return np.column_stack([columns + 0.5, centre_rows(planes.columns(found, columns))]), distances[found]


@lru_cache(maxsize=2)
def _pixel_columns(rows: int, columns: int) -> Array:
    return np.tile(np.arange(columns), rows)
