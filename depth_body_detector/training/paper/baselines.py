"""The hand-made depth descriptors that the FV-SCNN paper compares with. Each takes (N, 120, 64) windows."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...arrays import Array

CELL = 8  # pixels
ORIENTATIONS = 9
BLOCK_FLOOR = 0.01  # keeps the noise of flat blocks from being normalised into edges
TERNARY_THRESHOLD = 0.04  # of the windows' range of 0 to 1
DEPTH_BINS = 16


def hod(windows: Array) -> Array:
    """Histograms of oriented depths: HOG on depth, with 9 orientations over 180 degrees."""
    return _oriented_histograms(windows, np.pi)


def hdd(windows: Array) -> Array:
    """Histograms of depth difference: 9 orientations over 360 degrees, which tells near from far."""
    return _oriented_histograms(windows, 2 * np.pi)


def sltp(windows: Array) -> Array:
    """Simplified local ternary patterns: each cell's shares of the nine pairs of signs of the two differences."""
    down, across = (
        1 + (difference > TERNARY_THRESHOLD) - (difference < -TERNARY_THRESHOLD) for difference in _differences(windows)
    )
    return _cell_histograms(3 * down + across, 9).reshape(len(windows), -1)


def rdsf(windows: Array) -> Array:
    """Relational depth similarity: the Bhattacharyya coefficient of the depth histograms of each pair of cells."""
    bins = np.minimum(windows * DEPTH_BINS, DEPTH_BINS - 1).astype(np.intp)
    roots = np.sqrt(_cell_histograms(bins, DEPTH_BINS)).reshape(len(windows), -1, DEPTH_BINS)
    first, second = np.triu_indices(roots.shape[1], 1)
    return (roots @ roots.transpose(0, 2, 1))[:, first, second]


DESCRIPTORS: dict[str, Callable[[Array], Array]] = {"HOD": hod, "HDD": hdd, "RDSF": rdsf, "SLTP": sltp}


def _differences(windows: Array) -> tuple[Array, Array]:
    """Central differences down and across."""
    padded = np.pad(windows, ((0, 0), (1, 1), (1, 1)), "edge")
    return padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1], padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2]


def _cell_histograms(bins: Array, count: int, weights: Array | None = None) -> Array:
    """(N, cell rows, cell columns, count) means over each cell."""
    shape = (len(bins), bins.shape[1] // CELL, bins.shape[2] // CELL, count)
    window, row, column = np.indices(bins.shape, sparse=True)
    places = ((window * shape[1] + row // CELL) * shape[2] + column // CELL) * count + bins
    sums = np.bincount(places.ravel(), None if weights is None else weights.ravel(), int(np.prod(shape)))
    return (sums / CELL**2).astype(np.float32).reshape(shape)


def _oriented_histograms(windows: Array, turn: float) -> Array:
    down, across = _differences(windows)
    strength, place = np.hypot(down, across), np.arctan2(down, across) * np.float32(ORIENTATIONS / turn)
    lower = np.floor(place)
    share, bins = place - lower, lower.astype(np.intp)
    cells = _cell_histograms(bins % ORIENTATIONS, ORIENTATIONS, strength * (1 - share))
    cells += _cell_histograms((bins + 1) % ORIENTATIONS, ORIENTATIONS, strength * share)
    blocks = sliding_window_view(cells, (1, 2, 2, ORIENTATIONS)).reshape(len(windows), -1, 4 * ORIENTATIONS)
    lengths = np.sqrt(np.square(blocks).sum(axis=2, keepdims=True) + BLOCK_FLOOR**2)
    return (blocks / lengths).reshape(len(windows), -1)
